/* The open traces and their index.
 *
 * One thread makes the index, with a helper for each layer, and follows running programs. Only they
 * change the session. Requests hold `lock` for reading; they hold it for writing only to refresh
 * the trace or to put a finished layer in place. The first layer of zones is shown as it fills,
 * under its lanes' locks.
 */
#ifndef TOOL_SERVE_SESSION_H
#define TOOL_SERVE_SESSION_H

#include "format/options.h"
#include "tool/analyse/frames.h"
#include "tool/analyse/stats.h"
#include "tool/serve/labels.h"
#include "tool/serve/layer.h"

enum {
    ACTIVITY_SLOTS = 4096,
    DEFAULT_RUNS = 4000000 /* of zones: 128 MB */
};

/* How many zones end in each of equal slots, which widen as a running program goes on. */
struct activity {
    pthread_mutex_t lock;
    unsigned shift; /* a slot is 2^shift ns */
    double slots[ACTIVITY_SLOTS];
};

struct session {
    struct trace *trace;
    struct filter filter; /* the command line's; the timeline ignores its ranges */
    size_t runs;          /* the index's allowance */
    const char *series;   /* the pattern for the series of frames to show first, or NULL */
    ARRAY(struct baseline {
        struct trace *trace;
        struct filter filter;
    })
    baselines; /* earlier runs to compare with */

    pthread_rwlock_t lock;
    pthread_mutex_t analysis_lock; /* one at a time, which bounds their memory */
    struct kept_stats {            /* under that lock: the whole trace's, and the last range's */
        struct stats stats;
        struct time_range range;
        int64_t trace_end;
        bool valid;
    } kept[2];
    int64_t origin; /* the page counts time from here */
    struct labels labels;
    struct activity activity;
    struct layer *layers[LAYER_KINDS];
    struct frames frames;
    atomic_bool zones_indexed, indexed, settled; /* settled: nothing will change again */
    atomic_uint version, permille;
};

/* Set the fields before `lock` first. Starts the thread that indexes. */
void session_start(struct session *session);

uint64_t session_zone_count(const struct session *session);

/* The command line's filter, at all times or in the ranges given. */
struct scan session_scan(const struct session *session, const struct time_range *ranges,
                         size_t range_count);

/* The same without the filters that are meant for zones. */
struct scan session_event_scan(const struct session *session, const struct time_range *ranges,
                               size_t range_count);

/* Gives every track its lanes. Nothing may be reading the layer. */
void zones_make_lanes(struct session *session, struct layer *layer);

/* Adds the zones that the layer lacks, of those that are open at or after `since`, or of all. */
void zones_index(struct session *session, struct layer *layer, const int64_t *since);

static inline struct bar zone_bar(const struct zone *zone) {
    struct bar bar = {zone->start, zone->end, zone->site, zone->flags & ZONE_INCOMPLETE, {0}};
    for (unsigned i = 0; i < zone->annotation_count; i++)
        if (zone->annotations[i].kind == ZTRACE__ZONE_COLOR)
            bar.extra = (uint32_t)ZTRACE_COLOR(event_value(&zone->annotations[i], 0));
    return bar;
}

#endif
