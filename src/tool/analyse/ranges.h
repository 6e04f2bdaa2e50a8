/* Sets of times, and the parts of a filter that analyses apply themselves. A range holds its
 * `from` and not its `to`. */
#ifndef TOOL_ANALYSE_RANGES_H
#define TOOL_ANALYSE_RANGES_H

#include "tool/base/alloc.h"
#include "tool/read/scan.h"

typedef ARRAY(struct time_range) range_list;

/* Sorts them and joins those that touch. */
void ranges_join(range_list *ranges);

/* Keeps what also lies in `other`, which is joined first. */
void ranges_intersect(range_list *ranges, range_list *other);

/* An index in joined ranges, or `count` if there is none. */
size_t ranges_first_ending_after(const struct time_range *ranges, size_t count, int64_t time);

/* For each track, when a zone that passes the filter was open. The caller frees each and all. */
range_list *ranges_of_zones(struct trace *trace, const struct scan *scan);

/* A filter's ranges, which it borrows, with running sums: a long zone may span a million. */
struct coverage {
    const struct time_range *ranges;
    size_t count;
    uint64_t *before;
};

struct coverage coverage_of(const struct filter *filter);
void coverage_free(struct coverage *coverage);

/* How much of [from, to) lies in the ranges: all of it, if there are none. */
int64_t covered(const struct coverage *coverage, int64_t from, int64_t to);

/* The same for a single question; it goes through all the ranges. */
int64_t filter_overlap(const struct filter *filter, int64_t from, int64_t to);

/* Whether any of [from, to), or its start if it is empty, lies in the filter's time. */
bool filter_touches(const struct filter *filter, int64_t from, int64_t to);

/* Whether a track's zones that pass come with all those inside them. */
static inline bool filter_keeps_children(const struct filter *filter) {
    return !filter->name_count && !filter->condition_count && !filter->longer_than;
}

static inline int64_t filter_end(const struct filter *filter) {
    return filter->range_count ? filter->ranges[filter->range_count - 1].to : INT64_MAX;
}

static inline bool filter_has_time(const struct filter *filter, int64_t time) {
    return !filter->range_count || filter_touches(filter, time, time);
}

/* What tells tracks of one name apart: "worker (1234)" or "plan (#5)". The caller frees it. */
char *track_name_with_number(const struct trace *trace, uint32_t id, const char *name);

/* Whether the pattern fits the name, or is PROCESS/NAME with the process's name or pid. */
bool name_fits_in_process(const struct process *process, const char *name, const char *pattern);

/* Locks and memory replay every event, since one depends on another, and count only those that
 * pass this: the filter's tracks and conditions. */
struct gate {
    bool *tracks;
    range_list *zones; /* by track; NULL without conditions */
    uint32_t track_count;
};

struct gate gate_open(struct trace *trace, const struct scan *scan);
bool gate_passes(const struct gate *gate, const struct event *event);
void gate_close(struct gate *gate);

/* The scan with another context. Analyses call `progress` with a context of their own. */
static inline struct scan scan_for(const struct scan *scan, void *context) {
    struct scan own = *scan;
    own.context = context;
    return own;
}

/* The same with no filter, for events of these kinds. */
static inline struct scan scan_unfiltered(const struct scan *scan, void *context, uint64_t kinds) {
    struct scan own = scan_for(scan, context);
    own.filter = (struct filter){0};
    own.kinds = kinds;
    return own;
}

#endif
