/* Arrows are bound to the zone that is open at their own time, so their direction is right however
 * the zones overlap. Readers must be told which point of a flow is its first, and tracks are
 * written one after another, so a pass in time order works that out beforehand. */
#include "tool/analyse/ranges.h"
#include "tool/export/timeline.h"

struct search {
    struct timeline *timeline;
    struct map open; /* the program's id -> ours; a program may use one again after its end */
};

static uint64_t key_of(const struct event *event, unsigned id_index) {
    const uint64_t key[] = {event->track, event->kind, (uint64_t)event->time,
                            event_value(event, id_index)};
    return hash_bytes(key, sizeof key);
}

static bool add_point(void *context, const struct event *event) {
    struct search *search = context;
    uint64_t id = event_value(event, 0), flow = map_get(&search->open, id);
    enum mark_type type = flow ? MARK_FLOW_STEP : MARK_FLOW_START;
    if (event->kind == ZTRACE__FLOW_END) {
        type = MARK_FLOW_FINISH;
        map_remove(&search->open, id);
    } else if (!flow) {
        flow = *map_at(&search->open, id) = ++search->timeline->flow_count;
    }
    uint64_t *point = flow ? map_at(&search->timeline->flow_points, key_of(event, 0)) : NULL;
    if (point && !*point)
        *point = flow << 3 | type;
    return true;
}

void find_flows(struct timeline *timeline) {
    struct search search = {.timeline = timeline};
    struct scan scan = scan_for(timeline->export->scan, &search);
    scan.kinds = KIND_BIT(ZTRACE__FLOW) | KIND_BIT(ZTRACE__FLOW_END);
    if (trace_kinds(timeline->trace) & scan.kinds)
        scan_events(timeline->trace, &scan, add_point);
    map_free(&search.open);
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

void put_flow(struct timeline *timeline, const struct event *event) {
    uint64_t key = key_of(event, 0), point = map_get(&timeline->flow_points, key);
    if (map_remove(&timeline->flow_points, key))
        put_point(timeline, event, (enum mark_type)(point & 7), point >> 3);
}

void put_submission(struct timeline *timeline, const struct event *event) {
    *map_at(&timeline->submissions, key_of(event, 1)) = ++timeline->flow_count;
    put_point(timeline, event, MARK_FLOW_START, timeline->flow_count);
}

/* An arrow cannot point back in time, as it would after a poor calibration. */
void put_submitted(struct timeline *timeline, const struct row_state *row,
                   const struct step *begin) {
    uint64_t key = key_of(begin->event, 1);
    struct mark mark = named_mark("ztrace.flow", "flow");
    mark.type = MARK_FLOW_FINISH;
    mark.time = begin->time;
    mark.flow = map_get(&timeline->submissions, key);
    if (map_remove(&timeline->submissions, key) && begin->time >= begin->event->time)
        put_mark(timeline, row, &mark);
}
