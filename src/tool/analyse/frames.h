/* The series of frames in a trace. A frame runs from one mark to the next, or from a begin to its
 * end; what comes before the first mark, usually loading, is not a frame, nor is what
 * spans a pause. */
#ifndef TOOL_ANALYSE_FRAMES_H
#define TOOL_ANALYSE_FRAMES_H

#include "tool/analyse/ranges.h"

struct frame_series {
    const char *name;        /* empty for the main one */
    uint32_t process, track; /* the track of its first mark */
    range_list frames;       /* in order; users count them from 1 */
    int64_t open_since;
    bool open; /* a frame began at open_since and never ended */
};

struct frames {
    ARRAY(struct frame_series) series;
};

/* Ignores the scan's filter, so that a frame has one number in every view. */
struct frames frames_find(struct trace *trace, const struct scan *scan);
void frames_free(struct frames *frames);

/* The name for users: "main" for the main series. */
const char *frame_series_name(const struct frame_series *series);

/* The longest series that fits the pattern (NAME or PROCESS/NAME); without one, the longest main
 * series, else the longest. Returns NULL and a message for the caller to free if there is none. */
const struct frame_series *frames_choose(const struct trace *trace, const struct frames *frames,
                                         const char *pattern, char **problem);

#endif
