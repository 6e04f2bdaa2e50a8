/* Frame times, and what made the worst frames slow. */
#ifndef TOOL_ANALYSE_FRAME_REPORT_H
#define TOOL_ANALYSE_FRAME_REPORT_H

#include "tool/analyse/frames.h"
#include "tool/analyse/histogram.h"

/* A zone with more self time in this frame than in a typical one. */
struct culprit {
    uint32_t site;
    int64_t self, typical_self;
    uint64_t count;
    double typical_count;
};

struct slow_frame {
    uint64_t number;
    struct time_range time;
    ARRAY(struct culprit) culprits; /* largest excess first */
};

struct frame_report {
    struct histogram durations;
    uint64_t over_budget;
    int64_t typical;                /* the median, of the frames that longer_than leaves out too */
    ARRAY(struct slow_frame) worst; /* slowest first */
};

/* The filter's ranges and longer_than choose the frames, and the rest of it the zones to blame.
 * A budget of 0 is none; with one, only frames over it are among the worst. */
struct frame_report frame_report_make(struct trace *trace, const struct scan *scan,
                                      const struct frame_series *series, int64_t budget,
                                      size_t worst_limit);

/* Only `typical`, and as the worst this one frame, if it is in the filter's ranges. */
struct frame_report frame_report_of_one(struct trace *trace, const struct scan *scan,
                                        const struct frame_series *series, size_t index);
void frame_report_free(struct frame_report *report);

#endif
