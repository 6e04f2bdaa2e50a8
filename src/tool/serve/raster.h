/* One level of a lane at the page's resolution: the bars that are wide enough to draw one by one,
 * and for each column a summary of the rest. Its size depends on the screen, not on the trace. */
#ifndef TOOL_SERVE_RASTER_H
#define TOOL_SERVE_RASTER_H

#include "tool/read/scan.h"
#include "tool/serve/lane.h"

enum {
    MAX_COLUMNS = 4096
};

struct grid {
    int64_t origin;    /* the trace's start */
    double from, step; /* from the origin to the first column; nanoseconds a column */
    double per_ns;
    uint32_t columns;
    struct time_range range; /* all the columns, in the trace's time */
};

struct grid grid_of(int64_t origin, double from, double step, uint32_t columns);

static inline double grid_position(const struct grid *grid, int64_t time) {
    return ((double)(int64_t)((uint64_t)time - (uint64_t)grid->origin) - grid->from) * grid->per_ns;
}

struct cell {
    float busy;     /* the share of the column that bars cover */
    float longest;  /* their greatest length, plus one; 0 if the column is empty */
    uint32_t label; /* the longest's */
    uint32_t runs;
};

struct raster {
    bar_array wide;
    struct cell *cells; /* NULL until one is needed */
    bar_array coarse;   /* merged runs that are too wide: their bars must be read again */
    size_t next_coarse;
};

void raster_add(struct raster *raster, const struct grid *grid, const struct bar *bar);

/* Adds the runs in view, setting aside those that are too coarse. */
void raster_add_runs(struct raster *raster, const struct grid *grid, const bar_array *runs);

/* Adds those runs as they are, after all. */
void raster_accept_coarse(struct raster *raster, const struct grid *grid);

/* Adds the bar if it is part of a run that was set aside. Bars must come in order. */
static inline void raster_refine(struct raster *raster, const struct grid *grid,
                                 const struct bar *bar) {
    const bar_array *coarse = &raster->coarse;
    while (raster->next_coarse < coarse->count && coarse->items[raster->next_coarse].end < bar->end)
        raster->next_coarse++;
    if (raster->next_coarse < coarse->count &&
        coarse->items[raster->next_coarse].start <= bar->start)
        raster_add(raster, grid, bar);
}

void raster_free(struct raster *raster);

#endif
