/* A plot, or the bytes in use in a pool, as points that are merged in pairs when there are too
 * many. A merged point keeps its extremes, so no spike is lost. */
#ifndef TOOL_SERVE_CURVE_H
#define TOOL_SERVE_CURVE_H

#include "tool/serve/raster.h"

struct point {
    int64_t time;           /* of the first value in it */
    double low, high, last; /* NaN for none */
};

typedef ARRAY(struct point) point_array;

struct curve {
    uint32_t process, site; /* for memory, the site is the pool's number */
    bool memory;
    const char *name;
    uint64_t options;
    point_array points;
    uint64_t stride, room; /* values to a point, and how many more the last point takes */
};

/* Returns how many points that added: 0 or 1. */
size_t curve_add(struct curve *curve, int64_t time, double value);

/* Returns how many points that removed. */
size_t curve_halve(struct curve *curve);

/* The points in the range, and one on either side: [*first, *end). */
void curve_find(const struct curve *curve, struct time_range range, size_t *first, size_t *end);

/* Appends a point, merging it with the last if they share a column. */
void points_add(point_array *points, const struct grid *grid, struct point point);

double plot_value(const struct event *event);

#endif
