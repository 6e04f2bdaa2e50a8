/* One scan: its filter, made quick to apply, and what its workers share. */
#ifndef TOOL_READ_SEARCH_H
#define TOOL_READ_SEARCH_H

#include "tool/read/model.h"

enum search_mode {
    SEARCH_ZONES,
    SEARCH_STEPS,
    SEARCH_EVENTS
};

struct search_range {
    int64_t from, to;
    int64_t before; /* the time in the ranges before this one */
};

struct search {
    struct trace *trace;
    struct scan scan;
    enum search_mode mode;
    scan_zones_fn *visit_zones;
    scan_steps_fn *visit_steps;
    bool ranged;
    ARRAY(struct search_range) ranges; /* one for all time, unless `ranged` */
    bool *tracks;                      /* NULL for all */
    int64_t longer_than;               /* -1 for any */
    uint32_t all_conditions;           /* a bit each */
    bool needs_ends;                   /* whether a zone passes is asked at its begin */
    bool wants_open_zones;             /* those left at the end, though it is after events */
    uint64_t fateful_kinds;            /* those that change what a zone is known as at its begin */
    uint64_t passed_kinds;             /* those that a walk has no use for */
    uint8_t traits[ZTRACE__KIND_LIMIT];
    _Atomic bool stopped;
    pthread_mutex_t lock;
    struct map faults;
};

void search_start(struct search *search, struct trace *trace, const struct scan *scan,
                  enum search_mode mode);
void search_free(struct search *search);

/* The first range that ends after the time, or the end of the list. */
static inline const struct search_range *range_after(const struct search *search, int64_t time) {
    const struct search_range *low = search->ranges.items;
    for (size_t count = search->ranges.count; count;) {
        size_t half = count / 2;
        bool ended = low[half].to <= time;
        low += ended ? half + 1 : 0;
        count = ended ? count - half - 1 : half;
    }
    return low;
}

/* A zone of no length counts as a moment. */
static inline bool search_overlaps(const struct search *search, int64_t start, int64_t end) {
    if (!search->ranged)
        return true;
    const struct search_range *range = range_after(search, start);
    return range < search->ranges.items + search->ranges.count &&
           (range->from < end || range->from <= start);
}

static inline bool search_takes_span(const struct search *search, int64_t start, int64_t end) {
    return end - start > search->longer_than && search_overlaps(search, start, end);
}

int64_t search_time_until(const struct search *search, int64_t time);

/* How much of the span lies in the ranges. */
static inline int64_t search_time_in(const struct search *search, int64_t start, int64_t end) {
    return search->ranged ? search_time_until(search, end) - search_time_until(search, start)
                          : end - start;
}

static inline bool search_takes_track(const struct search *search, uint32_t track) {
    return !search->tracks || search->tracks[track];
}

bool search_takes_name(const struct search *search, uint32_t site);

/* A bit for each condition that the annotation meets. */
uint32_t conditions_met(const struct search *search, const struct event *annotation);

#endif
