#include "tool/serve/layer.h"

#include <math.h>

struct layer *layer_new(size_t runs, uint64_t expected_bars, uint32_t expected_lanes) {
    struct layer *layer = allocate(1, sizeof *layer);
    layer->budget.runs = runs;
    layer->budget.exact = runs / 16 / ((size_t)expected_lanes + 1);
    layer->budget.ratio = fmax(1, (double)expected_bars / (double)runs);
    return layer;
}

void layer_free(struct layer *layer) {
    if (!layer)
        return;
    for (size_t i = 0; i < layer->lanes.count; i++)
        lane_free(layer->lanes.items[i]);
    for (size_t i = 0; i < layer->curves.count; i++)
        array_free(&layer->curves.items[i].points);
    array_free(&layer->lanes);
    array_free(&layer->curves);
    array_free(&layer->alerts);
    map_free(&layer->lane_by_id);
    map_free(&layer->curve_by_id);
    map_free(&layer->lock_names);
    free(layer);
}

struct lane *layer_find_lane(const struct layer *layer, uint64_t id) {
    uint64_t number = layer ? map_get(&layer->lane_by_id, id) : 0;
    return number ? layer->lanes.items[number - 1] : NULL;
}

const struct curve *layer_find_curve(const struct layer *layer, uint64_t id) {
    uint64_t number = layer ? map_get(&layer->curve_by_id, id) : 0;
    return number ? &layer->curves.items[number - 1] : NULL;
}

struct lane *layer_lane(struct layer *layer, uint64_t id) {
    uint64_t *number = map_at(&layer->lane_by_id, id);
    if (!*number) {
        array_push(&layer->lanes, lane_new(id, &layer->budget));
        *number = layer->lanes.count;
    }
    return layer->lanes.items[*number - 1];
}

/* Those with more than their share of the points give up half. */
static void thin_curves(struct layer *layer) {
    for (size_t i = 0; i < layer->curves.count; i++)
        if (layer->curves.items[i].points.count > layer->budget.runs / 2 / layer->curves.count)
            layer->points -= curve_halve(&layer->curves.items[i]);
}

void layer_add_point(struct layer *layer, const struct curve *which, int64_t time, double value) {
    uint64_t number = map_get(&layer->curve_by_id, curve_id(which));
    if (!number) {
        layer->too_many_curves |= layer->curves.count == MAX_CURVES;
        if (layer->too_many_curves)
            return;
        array_push(&layer->curves, *which);
        array_last(&layer->curves)->stride = 1;
        number = *map_at(&layer->curve_by_id, curve_id(which)) = layer->curves.count;
    }
    layer->points += curve_add(&layer->curves.items[number - 1], time, value);
    /* As many points as runs, and at least two for each curve. */
    if (layer->points > layer->budget.runs + 2 * layer->curves.count)
        thin_curves(layer);
}
