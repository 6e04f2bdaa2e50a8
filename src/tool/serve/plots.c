/* The visible part of a plot or a memory curve: at most a point a column. */
#include "tool/base/units.h"
#include "tool/serve/answers.h"

struct replot {
    const struct query *query;
    const struct grid *grid;
    const struct curve *curve;
    point_array points;
};

static bool add_value(void *context, const struct event *event) {
    struct replot *plot = context;
    double value = plot_value(event);
    if (event->site == plot->curve->site &&
        trace_track(plot->query->trace, event->track)->process == plot->curve->process)
        points_add(&plot->points, plot->grid, (struct point){event->time, value, value, value});
    return true;
}

static void read_again(struct replot *plot, size_t first, size_t end) {
    const point_array *points = &plot->curve->points;
    int64_t last = points->items[end - 1].time;
    struct time_range range = {points->items[first].time,
                               last > plot->grid->range.to ? add_clamped(last, 1) : INT64_MAX};
    struct scan scan = session_event_scan(plot->query->session, &range, 1);
    scan.kinds = KIND_BIT(ZTRACE__PLOT);
    scan.context = plot;
    scan_events(plot->query->trace, &scan, add_value);
}

static void write_points(const struct query *query, uint64_t id, const point_array *points) {
    struct buffer *bytes = &query->request->bytes;
    json_object(query->json, NULL);
    json_uint(query->json, "id", id);
    json_uint(query->json, "at", bytes->size);
    json_uint(query->json, "count", 4 * points->count);
    json_end_object(query->json);
    for (size_t i = 0; i < points->count; i++) {
        const struct point *point = &points->items[i];
        double fields[] = {(double)subtract_clamped(point->time, query->session->origin),
                           point->low, point->high, point->last};
        buffer_add(bytes, fields, sizeof fields);
    }
}

void write_plot(const struct query *query, const struct grid *grid, uint64_t id) {
    const struct curve *curve =
        layer_find_curve(query->session->layers[id & 1 ? LAYER_MEMORY : LAYER_EVENTS], id);
    if (!curve)
        return;
    struct replot plot = {query, grid, curve, {0}};
    size_t first, end;
    curve_find(curve, grid->range, &first, &end);
    /* Memory in use depends on all that came before, so it cannot be read again from the middle. */
    if (curve->stride > 1 && !curve->memory && end - first < grid->columns / 2)
        read_again(&plot, first, end);
    else
        for (size_t i = first; i < end; i++)
            points_add(&plot.points, grid, curve->points.items[i]);
    write_points(query, id, &plot.points);
    array_free(&plot.points);
}
