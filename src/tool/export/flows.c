/* Arrows are bound to the zone that is open at their own time, so their direction is right however
 * the zones overlap. Readers must be told which point of a flow is its first, and tracks are
 * written one after another, so a first pass works that out beforehand. It sorts the points by flow
 * to see what each is, and then back into the order in which the second pass will meet them. */
#include "tool/analyse/ranges.h"
#include "tool/export/timeline.h"

#define POINT_KINDS \
    (KIND_BIT(ZTRACE__FLOW) | KIND_BIT(ZTRACE__FLOW_END) | KIND_BIT(ZTRACE__GPU_BEGIN))

/* A point's value is a number times this, plus its mark's type. The number is first the point's
 * place in the pass, and then its flow's, or 0 for an end with nothing before it. */
enum {
    POINT_TYPES = 8
};

struct first_pass {
    struct sorter by_flow;
    uint64_t count;
};

/* An arrow cannot point back in time, as it would after a poor calibration. */
static bool ends_submission(const struct step *begin) {
    return begin->event->kind == ZTRACE__GPU_BEGIN && begin->time >= begin->event->time;
}

static uint64_t flow_key(const struct event *event) {
    if (event->kind != ZTRACE__GPU_BEGIN)
        return event_value(event, 0);
    const uint64_t call[] = {event->track, (uint64_t)event->time, event_value(event, 0),
                             event_value(event, 1)};
    return hash_bytes(call, sizeof call);
}

static enum mark_type point_type(const struct step *step) {
    if (step->type == STEP_BEGIN || step->event->kind == ZTRACE__FLOW_END)
        return MARK_FLOW_FINISH;
    return step->event->kind == ZTRACE__FLOW ? MARK_FLOW_STEP : MARK_FLOW_START;
}

static bool add_points(void *context, unsigned worker, uint32_t track, const struct step *steps,
                       size_t count) {
    struct first_pass *pass = context;
    (void)worker, (void)track;
    for (const struct step *step = steps; step < steps + count; step++)
        if (step->type == STEP_EVENT ||
            (step->type == STEP_BEGIN && step->event && ends_submission(step)))
            sorter_add(&pass->by_flow,
                       (struct sorted){flow_key(step->event), step->time,
                                       ++pass->count * POINT_TYPES + point_type(step)});
    return true;
}

/* A program may use an id again after its end, so each flow is numbered after its first point. */
static void number_flows(struct sorter *by_flow, struct sorter *by_place) {
    uint64_t key = 0, flow = 0;
    for (struct sorted point; sorter_next(by_flow, &point); key = point.key) {
        uint64_t place = point.value / POINT_TYPES, type = point.value % POINT_TYPES;
        flow = point.key == key ? flow : 0;
        if (type == MARK_FLOW_START || (type == MARK_FLOW_STEP && !flow)) {
            type = MARK_FLOW_START;
            flow = place;
        }
        sorter_add(by_place, (struct sorted){.key = place, .value = flow * POINT_TYPES + type});
        flow = type == MARK_FLOW_FINISH ? 0 : flow;
    }
}

void find_flows(struct timeline *timeline) {
    struct first_pass pass = {0};
    struct scan scan = scan_for(timeline->export->scan, &pass);
    scan.kinds = POINT_KINDS;
    scan.in_order = true;
    if (trace_kinds(timeline->trace) & scan.kinds)
        scan_steps(timeline->trace, &scan, add_points);
    number_flows(&pass.by_flow, &timeline->flow_points);
    sorter_free(&pass.by_flow);
}

/* Its flow is 0 if it is part of no arrow. */
static struct mark next_point(struct timeline *timeline, int64_t time) {
    struct mark mark = named_mark("ztrace.flow", "flow");
    struct sorted point = {0};
    sorter_next(&timeline->flow_points, &point);
    mark.type = (enum mark_type)(point.value % POINT_TYPES);
    mark.flow = point.value / POINT_TYPES;
    mark.time = time;
    return mark;
}

/* Outside any zone, a slice of no length gives the arrow something to hold. */
void put_flow(struct timeline *timeline, const struct event *event) {
    const struct row_state *row = innermost_row(timeline);
    const struct mark point = next_point(timeline, event->time);
    const enum mark_type alone[] = {MARK_BEGIN, point.type, MARK_END};
    for (size_t i = 0; point.flow && i < ZTRACE__COUNT(alone); i++) {
        struct mark mark = point;
        mark.type = alone[i];
        if (mark.type == point.type || !timeline->depth)
            put_mark(timeline, row, &mark);
    }
}

void put_submitted(struct timeline *timeline, const struct row_state *row,
                   const struct step *begin) {
    if (!ends_submission(begin))
        return;
    struct mark mark = next_point(timeline, begin->time);
    if (mark.flow)
        put_mark(timeline, row, &mark);
}
