#include "tool/serve/raster.h"

#include "tool/base/units.h"

#include <math.h>

/* In columns. */
#define WIDE_BAR 3.0
#define COARSE_RUN 2.9

struct grid grid_of(int64_t origin, double from, double step, uint32_t columns) {
    double to = fmin(from + step * columns, 0x1p62);
    struct time_range range = {add_clamped(origin, (int64_t)floor(from)),
                               add_clamped(origin, (int64_t)ceil(to))};
    return (struct grid){origin, from, step, 1 / step, columns, range};
}

static void cover(struct cell *cell, float busy, float longest, uint32_t label) {
    cell->busy += busy;
    cell->runs++;
    keep_longest(&cell->longest, &cell->label, longest, label);
}

void raster_add(struct raster *raster, const struct grid *grid, const struct bar *bar) {
    double left = grid_position(grid, bar->start), right = grid_position(grid, bar->end);
    bool merged = bar->flags & BAR_MERGED;
    if ((left < 0 && right <= 0) || left >= grid->columns || right < left)
        return;
    if (!merged && right - left >= WIDE_BAR) {
        /* More than fit can only be bars that overlap, in a damaged trace. */
        if (raster->wide.count < grid->columns)
            array_push(&raster->wide, *bar);
        return;
    }
    if (!raster->cells)
        raster->cells = allocate(grid->columns, sizeof *raster->cells);
    float length = (float)bar_length(bar);
    float longest = 1 + run_longest(bar);
    float density = merged && length > 0 ? bar->busy / length : 1;
    left = left < 0 ? 0 : left;
    for (uint32_t column = (uint32_t)left; column < grid->columns; left = ++column) {
        bool last = right <= column + 1;
        cover(&raster->cells[column], density * (float)((last ? right : column + 1) - left),
              longest, bar->label);
        if (last)
            break;
    }
}

/* Far out, nearly all of millions of runs lie inside one column. Adds those that share the first
 * one's, and returns how many. */
static size_t add_within_column(struct raster *raster, const struct grid *grid,
                                const struct bar *runs, size_t count) {
    double left = grid_position(grid, runs->start);
    if (!raster->cells || left < 0 || left >= grid->columns)
        return 0;
    struct cell cell = raster->cells[(uint32_t)left];
    uint64_t room = (uint64_t)(((uint32_t)left + 1 - left) * grid->step);
    float per_ns = (float)grid->per_ns;
    const struct bar *run = runs;
    for (; run < runs + count && (uint64_t)run->end - (uint64_t)runs->start < room; run++) {
        bool merged = run->flags & BAR_MERGED;
        float length = (float)(int64_t)bar_length(run);
        cover(&cell, (merged ? run->busy : length) * per_ns, 1 + run_longest(run), run->label);
    }
    raster->cells[(uint32_t)left] = cell;
    return (size_t)(run - runs);
}

void raster_add_runs(struct raster *raster, const struct grid *grid, const bar_array *runs) {
    uint64_t widest = (uint64_t)fmin(COARSE_RUN * grid->step, 0x1p63);
    for (size_t i = first_ending_after(runs, grid->range.from);
         i < runs->count && runs->items[i].start <= grid->range.to; i++) {
        const struct bar *run = &runs->items[i];
        size_t added = add_within_column(raster, grid, run, runs->count - i);
        if (added)
            i += added - 1;
        else if (run->flags & BAR_MERGED && bar_length(run) > widest)
            array_push(&raster->coarse, *run);
        else
            raster_add(raster, grid, run);
    }
}

void raster_accept_coarse(struct raster *raster, const struct grid *grid) {
    for (size_t i = 0; i < raster->coarse.count; i++)
        raster_add(raster, grid, &raster->coarse.items[i]);
    raster->coarse.count = 0;
}

void raster_free(struct raster *raster) {
    array_free(&raster->wide);
    array_free(&raster->coarse);
    free(raster->cells);
}
