/* Waits for locks, how long they were held, and who blocked whom.
 *
 * The filter's names choose locks (by name, else by address), its tracks and conditions the threads
 * that wait or hold, and longer_than the waits and holds. */
#ifndef TOOL_ANALYSE_LOCKS_H
#define TOOL_ANALYSE_LOCKS_H

#include "tool/analyse/histogram.h"
#include "tool/analyse/ranges.h"
#include "tool/base/units.h"

struct lock_figures {
    uint64_t obtained;
    uint64_t contended;          /* waits during which another thread held it */
    uint64_t failed;             /* tries that failed and waits given up */
    struct histogram wait, hold; /* finished ones, cut to the filter's ranges */
};

/* An address that is used again after a destroy is another lock. */
struct lock {
    uint32_t id; /* `lock` elsewhere; from 0, as they first appear */
    uint32_t process;
    char *name; /* its address in hex if it was given none */
    bool selected;
};

struct lock_total {
    uint32_t lock;
    struct lock_figures figures;
};

/* Where a lock is taken: the event's site and stack, and the zone around it. */
struct lock_place {
    uint32_t site, stack, zone_site;
};

/* The waiter spent this time waiting while the holder had the lock. In a crowd the holder's
 * track is TRACE_NONE, for all that took it at that place. */
struct lock_blame {
    uint32_t lock, holder_track, waiter_track;
    struct lock_place holder, waiter;
    uint64_t count;
    int64_t time;
};

struct lock_interval {
    uint32_t lock, track;
    struct lock_place place;
    int64_t start, end;
    bool waiting, shared, unfinished, given_up;
    uint32_t blocker; /* of a wait: the track that held the lock last, or TRACE_NONE */
    struct lock_place blocker_place;
    uint32_t culprit;               /* of a wait: the track of the hold that took most of it, */
    struct time_range culprit_time; /* and that part of the wait; empty if there was none */
};

static inline int64_t lock_interval_length(const struct lock_interval *interval) {
    return subtract_clamped(interval->end, interval->start);
}

static inline bool lock_hold_blocks(const struct lock_interval *hold,
                                    const struct lock_interval *wait) {
    return hold->track != wait->track && !(hold->shared && wait->shared);
}

struct lock_site {
    uint32_t lock;
    struct lock_place place;
    struct lock_figures figures;
    struct lock_interval longest_wait; /* of the contended ones; all zero if there is none */
};

typedef ARRAY(struct lock_interval) lock_wait_list;

/* Each table has only as many rows as were asked for. */
struct locks {
    ARRAY(struct lock) locks;        /* by id: those in a table, or all if there was a visitor */
    ARRAY(struct lock_total) totals; /* longest wait first, then longest hold */
    ARRAY(struct lock_site) sites;   /* the same */
    ARRAY(struct lock_blame) blames; /* longest first */
    lock_wait_list longest_waits;    /* one for each site, as lock_waits_keep_longest has them */
    lock_wait_list stuck;            /* waits that never ended, earliest first */
    size_t total_count, site_count, blame_count, stuck_count; /* with the rows left out */
};

/* Told of each wait and hold as it ends, with scan->context. */
typedef void lock_interval_fn(void *context, const struct lock_interval *interval);

/* Knows of the waits and holds that begin at `since` or later, and of earlier holds only that they
 * blocked others up to their release. `rows` may be 0 or SIZE_MAX, and `visit` NULL. */
struct locks locks_collect_since(struct trace *trace, const struct scan *scan, int64_t since,
                                 size_t rows, lock_interval_fn *visit);

static inline struct locks locks_collect(struct trace *trace, const struct scan *scan, size_t rows,
                                         lock_interval_fn *visit) {
    return locks_collect_since(trace, scan, INT64_MIN, rows, visit);
}

const struct lock *lock_with_id(const struct locks *locks, uint32_t id);
void locks_free(struct locks *locks);

int lock_waits_by_start(const void *first, const void *second);

/* Keeps the longest of those that another thread caused, longest first. */
void lock_waits_keep_longest(lock_wait_list *waits, size_t limit);

/* The site of the zone in which the culprit spent most of its part of the wait, or 0. */
uint32_t lock_culprit_zone(struct trace *trace, const struct lock_interval *wait);

#endif
