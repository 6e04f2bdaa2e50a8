#include "tool/serve/curve.h"

#include <math.h>
#include <string.h>

static void merge(struct point *into, const struct point *later) {
    into->low = fmin(into->low, later->low);
    into->high = fmax(into->high, later->high);
    into->last = later->last;
}

size_t curve_add(struct curve *curve, int64_t time, double value) {
    struct point point = {time, value, value, value};
    if (curve->room) {
        curve->room--;
        merge(array_last(&curve->points), &point);
        return 0;
    }
    array_push(&curve->points, point);
    curve->room = curve->stride - 1;
    return 1;
}

size_t curve_halve(struct curve *curve) {
    struct point *points = curve->points.items;
    size_t count = curve->points.count;
    if (count < 2)
        return 0;
    for (size_t i = 0; i < count; i++) {
        if (i % 2)
            merge(&points[i / 2], &points[i]);
        else
            points[i / 2] = points[i];
    }
    curve->stride *= 2;
    curve->points.count = (count + 1) / 2;
    return count / 2;
}

static size_t first_after(const point_array *points, int64_t time) {
    size_t low = 0, high = points->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (points->items[middle].time <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void curve_find(const struct curve *curve, struct time_range range, size_t *first, size_t *end) {
    *first = first_after(&curve->points, range.from);
    *first -= *first > 0;
    *end = first_after(&curve->points, range.to);
    *end += *end < curve->points.count;
}

void points_add(point_array *points, const struct grid *grid, struct point point) {
    double column = floor(grid_position(grid, point.time));
    double before = points->count ? floor(grid_position(grid, array_last(points)->time)) : NAN;
    if (column < 0 && before < 0)
        *array_last(points) = point;
    else if (column == before)
        merge(array_last(points), &point);
    else if (!(before >= grid->columns))
        array_push(points, point);
}

double plot_value(const struct event *event) {
    uint64_t bits = event_value(event, 0), type = event_value(event, 1);
    double value = double_of(bits);
    if (type == ZTRACE__NUMBER_DOUBLE)
        return isfinite(value) ? value : NAN;
    return type == ZTRACE__NUMBER_UNSIGNED ? (double)bits : (double)(int64_t)bits;
}
