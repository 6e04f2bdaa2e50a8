/* Statistics of zones, by site. Unfinished and skipped zones are counted apart and enter no other
 * figure. Under a time range, total and self are the parts inside it, while the durations are those
 * of whole zones. */
#ifndef TOOL_ANALYSE_STATS_H
#define TOOL_ANALYSE_STATS_H

#include "tool/analyse/histogram.h"
#include "tool/analyse/ranges.h"
#include "tool/base/map.h"

/* Each splits a site's row, except GROUP_CATEGORY, which joins the sites of a category. */
enum grouping {
    GROUP_NONE,
    GROUP_THREAD,
    GROUP_CATEGORY,
    GROUP_TEXT,
    GROUP_VALUE,
    GROUP_PARENT,
    GROUP_STACK
};

static inline bool grouping_has_labels(enum grouping grouping) {
    return grouping == GROUP_TEXT || grouping == GROUP_VALUE || grouping == GROUP_CATEGORY;
}

struct zone_stats {
    struct histogram durations; /* count, sum, min and max too */
    int64_t total;              /* counts recursion once */
    int64_t self;
    uint64_t clock_reads; /* the tracer's, within the total */
    int64_t stalled;      /* within the total too: the tracer made the thread wait or encode */
    uint32_t site;        /* 0 for a category */
    uint32_t group;       /* a track, the parent's site, a stack, or an id in stats.labels */
    uint32_t unfinished, skipped;
    int64_t incomplete_time;
};

struct stats {
    ARRAY(struct zone_stats) rows; /* in no order until they are sorted */
    enum grouping grouping;
    struct interner labels; /* categories, texts or values; 0 is "", for zones with none */
    int64_t self;           /* of all rows */
    uint64_t count;
};

enum stats_order {
    BY_TOTAL,
    BY_SELF,
    BY_COUNT,
    BY_MEAN,
    BY_MIN,
    BY_P50,
    BY_P90,
    BY_P99,
    BY_P999,
    BY_MAX,
    BY_NAME
};

/* `key` names the value for GROUP_VALUE. */
struct stats stats_collect(struct trace *trace, const struct scan *scan, enum grouping grouping,
                           const char *key);

/* Puts the first so many rows in order: the largest first, but names in alphabetical order. Rows
 * with no finished zone come last. */
void stats_sort(const struct trace *trace, struct stats *stats, enum stats_order order,
                size_t first);
void stats_free(struct stats *stats);

/* An estimate of the tracer's part of a total. A zone takes two clock reads. */
int64_t tracer_time(const struct trace *trace, uint64_t clock_reads, int64_t stalled,
                    int64_t total);

/* Whether time in a zone that is no zone's self time can be put down to the tracer's stalls. */
bool shows_stalls(const struct trace *trace, const struct filter *filter);

/* Whether the program itself timed the track's zones, which then hold none of the tracer's time. */
bool track_has_explicit_times(const struct track *track);

#endif
