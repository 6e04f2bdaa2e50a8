/* Arrows are bound to the zone that is open at their own time, so their direction is right however
 * the zones overlap. Readers must be told which point of a flow is its first, and tracks are
 * written one after another, so a first pass works that out beforehand. */
#include "tool/analyse/ranges.h"
#include "tool/export/timeline.h"

static bool add_points(void *context, unsigned worker, uint32_t track, const struct step *steps,
                       size_t count) {
    struct timeline *timeline = context;
    (void)worker, (void)track;
    for (const struct step *step = steps; step < steps + count; step++) {
        if (step->type != STEP_EVENT)
            continue;
        struct flow_point point = {.id = event_value(step->event, 0),
                                   .time = step->time,
                                   .order = timeline->flow_points.count,
                                   .type = step->event->kind == ZTRACE__FLOW ? MARK_FLOW_STEP
                                                                             : MARK_FLOW_FINISH};
        array_push(&timeline->flow_points, point);
    }
    return true;
}

static int by_order(const void *a, const void *b) {
    return COMPARE(((const struct flow_point *)a)->order, ((const struct flow_point *)b)->order);
}

static int by_flow(const void *first, const void *second) {
    const struct flow_point *a = first, *b = second;
    if (a->id != b->id)
        return COMPARE(a->id, b->id);
    return a->time != b->time ? COMPARE(a->time, b->time) : by_order(a, b);
}

/* A program may use an id again after its end, so each flow gets a number of ours. */
static void number_flows(struct timeline *timeline) {
    struct flow_point *points = timeline->flow_points.items;
    for (size_t i = 0; i < timeline->flow_points.count; i++) {
        if (i && points[i - 1].id == points[i].id && points[i - 1].type != MARK_FLOW_FINISH) {
            points[i].number = points[i - 1].number;
        } else if (points[i].type == MARK_FLOW_STEP) {
            points[i].type = MARK_FLOW_START;
            points[i].number = ++timeline->flow_count;
        }
    }
}

void find_flows(struct timeline *timeline) {
    struct scan scan = scan_for(timeline->export->scan, timeline);
    scan.kinds = KIND_BIT(ZTRACE__FLOW) | KIND_BIT(ZTRACE__FLOW_END);
    scan.in_order = true;
    if (trace_kinds(timeline->trace) & scan.kinds)
        scan_steps(timeline->trace, &scan, add_points);
    array_sort(&timeline->flow_points, by_flow);
    number_flows(timeline);
    array_sort(&timeline->flow_points, by_order);
}

/* Outside any zone, a slice of no length gives the arrow something to hold. */
static void put_point(struct timeline *timeline, const struct event *event, enum mark_type type,
                      uint64_t flow) {
    const struct row_state *row = innermost_row(timeline);
    const enum mark_type alone[] = {MARK_BEGIN, type, MARK_END};
    for (size_t i = 0; i < ZTRACE__COUNT(alone); i++) {
        struct mark mark = named_mark("ztrace.flow", "flow");
        mark.type = alone[i];
        mark.time = event->time;
        mark.flow = flow;
        if (mark.type == type || !timeline->depth)
            put_mark(timeline, row, &mark);
    }
}

/* The points come in the order in which find_flows met them. */
void put_flow(struct timeline *timeline, const struct event *event) {
    if (timeline->flow_points_put == timeline->flow_points.count)
        return;
    const struct flow_point *point = &timeline->flow_points.items[timeline->flow_points_put++];
    if (point->number)
        put_point(timeline, event, point->type, point->number);
}

static uint64_t key_of(const struct event *call) {
    const uint64_t key[] = {call->kind, call->track, (uint64_t)call->time, event_value(call, 1)};
    return hash_bytes(key, sizeof key);
}

void put_submission(struct timeline *timeline, const struct event *event) {
    *map_at(&timeline->submissions, key_of(event)) = ++timeline->flow_count;
    put_point(timeline, event, MARK_FLOW_START, timeline->flow_count);
}

/* An arrow cannot point back in time, as it would after a poor calibration. */
void put_submitted(struct timeline *timeline, const struct row_state *row,
                   const struct step *begin) {
    uint64_t key = key_of(begin->event);
    struct mark mark = named_mark("ztrace.flow", "flow");
    mark.type = MARK_FLOW_FINISH;
    mark.time = begin->time;
    mark.flow = map_get(&timeline->submissions, key);
    if (map_remove(&timeline->submissions, key) && begin->time >= begin->event->time)
        put_mark(timeline, row, &mark);
}
