/* The zones that one is linked to: by its flows, or as GPU work is to what submitted it. */
#include "tool/serve/answers.h"

enum {
    MAX_FLOWS = 16,
    MAX_FLOW_POINTS = 64
};

/* An id may be used again once its flow has ended: this is the use that touches the zone. */
struct flows {
    const struct instance *zone;
    size_t count, ended;
    struct flow {
        uint64_t id;
        bool ended;
        size_t count, later; /* points, and those from the zone on */
        struct event points[MAX_FLOW_POINTS];
    } each[MAX_FLOWS];
};

static bool add_flow_point(void *context, const struct event *event) {
    struct flows *flows = context;
    for (struct flow *flow = flows->each; flow < flows->each + flows->count; flow++) {
        if (flow->ended || flow->id != event_value(event, 0))
            continue;
        if (flow->count == MAX_FLOW_POINTS)
            memmove(flow->points, flow->points + 1, --flow->count * sizeof *event);
        flow->points[flow->count++] = *event;
        bool last = event->kind == ZTRACE__FLOW_END;
        if (last && event->time < flows->zone->start)
            flow->count = 0;
        else if (event->time >= flows->zone->start)
            flow->ended = last || ++flow->later == MAX_FLOW_POINTS / 2;
        flows->ended += flow->ended;
    }
    return flows->ended < flows->count;
}

static void write_flow(const struct query *query, const struct flow *flow) {
    json_array(query->json, NULL);
    for (const struct event *point = flow->points; point < flow->points + flow->count; point++) {
        if (point->track >= trace_track_count(query->trace) || !point->zone_site)
            continue;
        instance_list zones = zones_at(query, point->track, point->time, point->zone_site);
        if (zones.count) {
            json_object(query->json, NULL);
            write_place(query, array_last(&zones));
            write_time(query, "time", point->time);
            json_end_object(query->json);
        }
        instances_free(&zones);
    }
    json_end_array(query->json);
}

static void follow_flows(const struct query *query, struct flows *flows) {
    const struct instance *zone = flows->zone;
    for (size_t i = 0; i < zone->annotations.count && flows->count < MAX_FLOWS; i++)
        if (is_flow(&zone->annotations.items[i]))
            flows->each[flows->count++].id = strtoull(zone->annotations.items[i].text, NULL, 10);
    struct scan scan = scan_for(&query->scan, flows);
    scan.filter = (struct filter){0};
    scan.kinds = KIND_BIT(ZTRACE__FLOW) | KIND_BIT(ZTRACE__FLOW_END);
    scan_events(query->trace, &scan, add_flow_point);
}

/* A GPU zone's one annotation is the call that began it, on the thread that made the call. */
static bool add_submission(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                           size_t count) {
    (void)worker;
    struct flows *flows = context;
    for (const struct zone *zone = zones; zone < zones + count && !flows->count; zone++) {
        struct event start = {.time = zone->start, .track = track, .zone_site = zone->site};
        if (zone->start == flows->zone->start && zone->depth == flows->zone->depth &&
            zone->annotation_count)
            flows->each[flows->count++] =
                (struct flow){.count = 2, .points = {*zone->annotations, start}};
    }
    return true;
}

static void follow_submission(const struct query *query, struct flows *flows) {
    struct time_range start = {flows->zone->start, add_clamped(flows->zone->start, 1)};
    struct scan scan = query_track_scan(query, &flows->zone->track, &start);
    scan.context = flows;
    scan_zones(query->trace, &scan, add_submission);
}

void answer_flows(struct query *query) {
    instance_list zones = query_zone(query);
    struct flows *flows = allocate(1, sizeof *flows);
    if (zones.count) {
        flows->zone = array_last(&zones);
        bool on_gpu = trace_track(query->trace, flows->zone->track)->kind == TRACK_GPU;
        (on_gpu ? follow_submission : follow_flows)(query, flows);
    }
    json_array(query->json, "flows");
    for (size_t i = 0; i < flows->count; i++)
        write_flow(query, &flows->each[i]);
    json_end_array(query->json);
    free(flows);
    instances_free(&zones);
}
