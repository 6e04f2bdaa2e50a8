#include "tool/serve/lane.h"

#include <math.h>

enum {
    MIN_WINDOW = 64,
    MAX_WINDOW = 2048,
    WINDOW_PER_LEVEL = 24,
    LEAST_PER_LEVEL = 4 /* else a window sees only part of one descent, which is no fair sample */
};

struct lane *lane_new(uint64_t id, struct lane_budget *budget) {
    struct lane *lane = allocate(1, sizeof *lane);
    *lane = (struct lane){.id = id, .budget = budget};
    pthread_mutex_init(&lane->lock, NULL);
    return lane;
}

void lane_free(struct lane *lane) {
    for (size_t level = 0; level < lane->levels.count; level++)
        array_free(&lane->levels.items[level]);
    array_free(&lane->levels);
    array_free(&lane->open);
    pthread_mutex_destroy(&lane->lock);
    free(lane);
}

void lane_start_run(struct lane *lane, uint32_t level, const struct bar *bar) {
    if (level >= MAX_LEVELS) {
        lane->too_deep++;
        return;
    }
    array_extend(&lane->levels, level + 1);
    bar_array *runs = &lane->levels.items[level];
    /* Thousands of these grow at once, and doubling would waste a third of the budget. */
    if (runs->count == runs->capacity) {
        runs->capacity += runs->capacity / 4 + 2;
        runs->items = reallocate(runs->items, runs->capacity, sizeof *runs->items);
    }
    runs->items[runs->count++] = *bar;
    lane->window_runs++;
}

/* Past the allowance, the ratio doubles with every further sixteenth of it. */
static double wanted_ratio(struct lane_budget *budget, size_t new_runs) {
    size_t used = atomic_fetch_add(&budget->used, new_runs) + new_runs;
    double excess = used > budget->runs ? (double)used / (double)budget->runs - 1 : 0;
    return fmin(budget->ratio * exp2(16 * excess), 1 << 20);
}

static double next_grain(const struct lane *lane, double ratio, int64_t now) {
    if (ratio <= 1 || lane->runs < lane->budget->exact)
        return 0;
    double error = (lane->window_runs + 1) * ratio / lane->window_bars;
    if (!lane->grain) {
        double elapsed = fabs((double)now - (double)lane->window_start);
        return 1 + elapsed * ratio * (double)lane->levels.count / lane->window_bars;
    }
    /* Small errors are mostly noise, and large ones a change of pace. */
    double damped = error > 4 ? error / 2 : error < 0.25 ? error * 2 : sqrt(error);
    return fmax(1, ceil((double)lane->grain * damped - 0.5) + (error > 1));
}

/* A window ends with its quota of runs or of bars, whichever comes first. */
void lane_tune(struct lane *lane, int64_t now) {
    double ratio = wanted_ratio(lane->budget, lane->window_runs);
    double levels = (double)lane->levels.count;
    double quota =
        fmax(fmin(MIN_WINDOW + WINDOW_PER_LEVEL * levels, MAX_WINDOW), LEAST_PER_LEVEL * levels);
    lane->runs += lane->window_runs;
    if (lane->run_quota)
        lane->grain = (uint64_t)fmin(next_grain(lane, ratio, now), 0x1p62);
    lane->run_quota = (uint32_t)quota;
    lane->bar_quota = (uint32_t)fmin(quota * fmax(1, ratio), INT32_MAX);
    lane->window_bars = lane->window_runs = 0;
    lane->window_start = now;
}

size_t first_ending_after(const bar_array *runs, int64_t time) {
    size_t low = 0, high = runs->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (runs->items[middle].end < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
