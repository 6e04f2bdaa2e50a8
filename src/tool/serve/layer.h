/* The timeline's index comes in layers, each made by one pass over the trace, so that the first
 * can be shown while the others are still being made. */
#ifndef TOOL_SERVE_LAYER_H
#define TOOL_SERVE_LAYER_H

#include "tool/base/map.h"
#include "tool/serve/curve.h"

enum layer_kind {
    LAYER_ZONES,
    LAYER_EVENTS,
    LAYER_MEMORY,
    LAYER_SAMPLES,
    LAYER_KINDS
};

enum {
    MAX_CURVES = 4096,
    MAX_ALERTS = 2000 /* of lost events; the others are all kept */
};

/* A crash, a trigger or lost events: never merged, so that they show at any zoom. */
struct alert {
    uint8_t kind;
    uint32_t track, site;
    int64_t start, end;
    uint64_t value; /* the signal, the limit in nanoseconds, or the number lost */
};

struct layer {
    struct lane_budget budget;
    ARRAY(struct lane *) lanes;
    ARRAY(struct curve) curves;
    struct map lane_by_id, curve_by_id; /* to the index plus one */
    size_t points;
    bool too_many_curves;
    ARRAY(struct alert) alerts;
    struct map lock_names; /* see event_lanes.c */
};

struct layer *layer_new(size_t runs, uint64_t expected_bars, uint32_t expected_lanes);
void layer_free(struct layer *layer);

/* NULL if there is none, or no layer. */
struct lane *layer_find_lane(const struct layer *layer, uint64_t id);
const struct curve *layer_find_curve(const struct layer *layer, uint64_t id);

/* These add the lane or curve if it is new. */
struct lane *layer_lane(struct layer *layer, uint64_t id);
void layer_add_point(struct layer *layer, const struct curve *which, int64_t time, double value);

/* Stays the same when a layer is made again, and fits a double. */
static inline uint64_t curve_id(const struct curve *curve) {
    return (uint64_t)curve->site << 21 | (curve->memory ? 1 : (uint64_t)curve->process << 1);
}

#endif
