/* A lane is one band of the timeline, such as a thread's zones: levels of bars that do not overlap.
 *
 * It keeps them as runs. A run is one bar, exactly, or neighbours merged as long as they span no
 * more than the lane's grain. The grain follows the data, so that a run stands for about the same
 * number of bars in a burst as in a lull. Hence memory is a set share of the number of bars, and
 * where runs are too wide to draw, few enough bars are in view to read them from the trace. */
#ifndef TOOL_SERVE_LANE_H
#define TOOL_SERVE_LANE_H

#include "tool/base/alloc.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum lane_kind {
    LANE_ZONES,
    LANE_MARKS,
    LANE_STALLS,
    LANE_LOCKS,
    LANE_STATES,
    LANE_FIBERS, /* which one a thread is running */
    LANE_SAMPLES,
    LANE_LEAVES, /* the samples in one level: the innermost of the user's functions */
    LANE_CPUS,   /* one for the whole trace, with a level for each CPU */
    LANE_FRAMES, /* its owner is a series, where the others' is a track */
    LANE_KINDS
};

enum {
    MAX_LEVELS = 65536,
    BAR_MERGED = 0x80 /* beside zone_flags */
};

struct bar {
    int64_t start, end;
    uint32_t label; /* a zone's site; else see labels.h. In a merged run, the longest bar's */
    uint32_t flags;
    union {
        uint32_t extra; /* a zone's own colour, a frame's number, or a lock's holder plus one */
        struct {
            float busy, longest; /* in a merged run */
        };
    };
};

/* Lanes that share an allowance of runs. */
struct lane_budget {
    size_t runs;
    size_t exact; /* each lane merges nothing until it has this many */
    double ratio; /* bars to a run that should fit; it rises if the allowance is passed anyway */
    atomic_size_t used;
};

typedef ARRAY(struct bar) bar_array;

struct lane {
    uint64_t id;
    pthread_mutex_t lock;
    ARRAY(bar_array) levels;
    bar_array open; /* by depth, a running program's open zones; the others have no flags */
    uint64_t too_deep;

    struct lane_budget *budget;
    uint64_t grain, runs;
    int64_t window_start;
    uint32_t window_bars, window_runs, bar_quota, run_quota;
};

static inline uint64_t lane_id(enum lane_kind kind, uint32_t owner) {
    return (uint64_t)owner * LANE_KINDS + kind;
}

static inline enum lane_kind lane_kind(uint64_t id) {
    return (enum lane_kind)(id % LANE_KINDS);
}

static inline uint32_t lane_owner(uint64_t id) {
    return (uint32_t)(id / LANE_KINDS);
}

static inline bool lane_is_sampled(uint64_t id) {
    return lane_kind(id) == LANE_SAMPLES || lane_kind(id) == LANE_LEAVES;
}

static inline uint64_t bar_length(const struct bar *bar) {
    return (uint64_t)bar->end - (uint64_t)bar->start;
}

static inline float run_longest(const struct bar *run) {
    return run->flags & BAR_MERGED ? run->longest : (float)(int64_t)bar_length(run);
}

struct lane *lane_new(uint64_t id, struct lane_budget *budget);
void lane_free(struct lane *lane);

/* Hold the lane's lock for the rest. */
void lane_start_run(struct lane *lane, uint32_t level, const struct bar *bar);
void lane_tune(struct lane *lane, int64_t now);

/* The index of the first run that ends at or after the time. */
size_t first_ending_after(const bar_array *runs, int64_t time);

/* Among marks, which have no length, the greater label is the graver. Lengths that are not negative
 * compare as their bits do, which saves a branch that no CPU can predict. */
static inline void keep_longest(float *longest, uint32_t *label, float length, uint32_t its_label) {
    uint32_t kept_bits, bits;
    memcpy(&kept_bits, longest, sizeof bits);
    memcpy(&bits, &length, sizeof bits);
    uint64_t kept = (uint64_t)kept_bits << 32 | *label, other = (uint64_t)bits << 32 | its_label;
    kept = other > kept ? other : kept;
    bits = (uint32_t)(kept >> 32);
    memcpy(longest, &bits, sizeof bits);
    *label = (uint32_t)kept;
}

/* Each level's bars must come in order. Inline, as it runs for every zone of the trace. */
static inline void lane_add(struct lane *lane, uint32_t level, const struct bar *bar) {
    bar_array *runs = level < lane->levels.count ? &lane->levels.items[level] : NULL;
    struct bar *run = runs && runs->count ? array_last(runs) : NULL;
    if (run && (uint64_t)bar->end - (uint64_t)run->start < lane->grain) {
        float length = (float)(int64_t)bar_length(bar);
        if (!(run->flags & BAR_MERGED)) {
            run->flags = BAR_MERGED;
            run->busy = run->longest = (float)bar_length(run);
        }
        keep_longest(&run->longest, &run->label, length, bar->label);
        run->busy += length;
        run->end = bar->end;
    } else {
        lane_start_run(lane, level, bar);
    }
    if (++lane->window_bars >= lane->bar_quota || lane->window_runs >= lane->run_quota)
        lane_tune(lane, bar->end);
}

#endif
