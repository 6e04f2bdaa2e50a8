/* One zone: itself, its parents and its children. */
#include "tool/base/units.h"
#include "tool/serve/answers.h"
#include "tool/serve/event_lanes.h"

enum {
    MAX_PARENTS = 64,
    MAX_ANNOTATIONS = 200,
    MAX_CHILD_SITES = 200
};

/* The zones that are open at an instant. */
struct lookup {
    const struct trace *trace;
    int64_t time;
    uint32_t site; /* 0 for any */
    instance_list found;
};

static bool keep_covering(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                          size_t count) {
    (void)worker;
    struct lookup *lookup = context;
    for (const struct zone *zone = zones; zone < zones + count; zone++)
        if (zone->start <= lookup->time && zone->end >= lookup->time &&
            (!lookup->site || zone->site == lookup->site))
            array_push(&lookup->found, instance_of(lookup->trace, track, zone));
    return true;
}

static int by_depth_then_end(const void *first, const void *second) {
    const struct instance *a = first, *b = second;
    if (a->depth != b->depth)
        return COMPARE(a->depth, b->depth);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(b->start, a->start);
}

instance_list zones_at(const struct query *query, uint32_t track, int64_t time, uint32_t site) {
    struct lookup lookup = {query->trace, time, site, {0}};
    struct time_range instant = {subtract_clamped(time, 1), add_clamped(time, 1)};
    struct scan scan = query_track_scan(query, &track, &instant);
    scan.context = &lookup;
    scan_zones(query->trace, &scan, keep_covering);
    array_sort(&lookup.found, by_depth_then_end);
    size_t kept = 0;
    for (size_t i = 0; i < lookup.found.count; i++) {
        if (kept && lookup.found.items[kept - 1].depth == lookup.found.items[i].depth)
            instance_free(&lookup.found.items[i]);
        else
            lookup.found.items[kept++] = lookup.found.items[i];
    }
    lookup.found.count = kept;
    return lookup.found;
}

instance_list query_zone(const struct query *query) {
    uint32_t track = request_id(query->request, "track", trace_track_count(query->trace));
    uint32_t depth = request_id(query->request, "depth", UINT32_MAX);
    int64_t start = query_time(query, "start", 0);
    if (request_refused(query->request))
        return (instance_list){0};
    instance_list zones = zones_at(query, track, start, 0);
    while (zones.count &&
           (array_last(&zones)->depth != depth || array_last(&zones)->start != start))
        drop_last(&zones);
    return zones;
}

static bool nests(const struct query *query, const struct instance *zone) {
    return !trace_track(query->trace, zone->track)->overlapping;
}

static void write_annotations(const struct query *query, const struct instance *zone) {
    struct json *json = query->json;
    bool has_flows = trace_track(query->trace, zone->track)->kind == TRACK_GPU;
    json_array(json, "annotations");
    for (size_t i = 0; i < zone->annotations.count && i < MAX_ANNOTATIONS; i++) {
        const struct annotation *annotation = &zone->annotations.items[i];
        has_flows |= is_flow(annotation);
        if (is_flow(annotation))
            continue;
        json_object(json, NULL);
        write_name(json, "key", annotation->key);
        json_string(json, "text", annotation->text);
        json_end_object(json);
    }
    json_end_array(json);
    json_bool(json, "has_flows", has_flows);
}

static void write_zone(const struct query *query, const instance_list *zones) {
    struct json *json = query->json;
    const struct instance *zone = array_last(zones);
    json_object(json, "zone");
    write_place(query, zone);
    json_uint(json, "stack", zone->stack);
    json_bool(json, "unfinished", zone->flags & ZONE_UNFINISHED);
    json_bool(json, "skipped", zone->flags & ZONE_SKIPPED);
    write_annotations(query, zone);
    json_object(json, "site");
    write_site(query, zone->site);
    json_end_object(json);
    json_array(json, "parents");
    for (size_t i = zones->count - ZTRACE__MIN(zones->count, MAX_PARENTS);
         i + 1 < zones->count && nests(query, zone); i++) {
        json_object(json, NULL);
        write_place(query, &zones->items[i]);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void answer_zone(struct query *query) {
    instance_list zones = query_zone(query);
    if (zones.count)
        write_zone(query, &zones);
    else
        json_null(query->json, "zone");
    instances_free(&zones);
}

struct family {
    const struct instance *parent;
    struct map by_site; /* to the index plus one */
    ARRAY(struct child {
        struct instance slowest;
        uint64_t count;
        int64_t total;
    })
    children;
    int64_t self, covered, waited;
};

static void add_child(struct family *family, const struct zone *zone) {
    uint64_t *number = map_at(&family->by_site, zone->site);
    if (!*number) {
        array_extend(&family->children, family->children.count + 1);
        *number = family->children.count;
    }
    struct child *child = &family->children.items[*number - 1];
    if (!child->count++ || zone_duration(zone) > child->slowest.end - child->slowest.start)
        child->slowest = (struct instance){zone->start, zone->start + zone_duration(zone),
                                           .track = family->parent->track, .site = zone->site,
                                           .depth = zone->depth};
    child->total = add_clamped(child->total, zone_duration(zone));
    family->covered = add_clamped(family->covered, zone_duration(zone));
}

static bool add_children(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                         size_t count) {
    (void)worker, (void)track;
    struct family *family = context;
    const struct instance *parent = family->parent;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        if (zone->start < parent->start || zone->end > parent->end)
            continue;
        if (zone->depth == parent->depth + 1)
            add_child(family, zone);
        else if (zone->depth == parent->depth && zone->start == parent->start &&
                 zone->end == parent->end)
            family->self = zone->self;
    }
    return true;
}

static int by_total(const void *first, const void *second) {
    return COMPARE(((const struct child *)second)->total, ((const struct child *)first)->total);
}

static void add_wait(void *context, uint64_t lane, uint32_t level, const struct bar *bar) {
    (void)level;
    struct family *family = context;
    if (lane_kind(lane) == LANE_STATES && bar->label != LABEL_RUNNING)
        family->waited = add_clamped(family->waited, (int64_t)bar_length(bar));
}

/* A thread runs when it opens and closes a zone, so its waits lie wholly inside. */
static void write_waiting(const struct query *query, struct family *family,
                          struct time_range time) {
    uint64_t lane = lane_id(LANE_STATES, family->parent->track);
    if (!layer_find_lane(query->session->layers[LAYER_EVENTS], lane))
        return;
    events_replay(query->session, lane, &(range_list){&time, 1, 1}, add_wait, family);
    json_int(query->json, "waiting", family->waited);
}

static void write_family(const struct query *query, const struct instance *zone) {
    struct family family = {.parent = zone};
    struct time_range time = {zone->start, add_clamped(zone->end, 1)};
    struct scan scan = query_track_scan(query, &zone->track, &time);
    scan.context = &family;
    if (nests(query, zone))
        scan_zones(query->trace, &scan, add_children);
    else
        family.self = subtract_clamped(zone->end, zone->start);
    array_sort(&family.children, by_total);
    json_int(query->json, "self", family.self);
    json_int(query->json, "covered", family.covered);
    write_waiting(query, &family, time);
    json_array(query->json, "children");
    for (size_t i = 0; i < family.children.count && i < MAX_CHILD_SITES; i++) {
        json_object(query->json, NULL);
        write_place(query, &family.children.items[i].slowest);
        json_uint(query->json, "count", family.children.items[i].count);
        json_int(query->json, "total", family.children.items[i].total);
        json_end_object(query->json);
    }
    json_end_array(query->json);
    array_free(&family.children);
    map_free(&family.by_site);
}

void answer_children(struct query *query) {
    instance_list zones = query_zone(query);
    if (zones.count)
        write_family(query, array_last(&zones));
    else
        request_refuse(query->request, HTTP_NOT_FOUND, "this trace has no such zone");
    instances_free(&zones);
}
