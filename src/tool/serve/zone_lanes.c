/* The layer of zones: a lane for each track, with a level for each depth, and one for its stalls.
 */
#include "tool/serve/session.h"

enum {
    ACTIVITY_PROBES = 64 /* zones looked at in each batch */
};

struct zone_pass {
    struct session *session;
    struct layer *layer;
    bool resumed, counts_activity;
};

static void widen_slots(struct activity *activity) {
    double *slots = activity->slots;
    for (size_t i = 0; i < ACTIVITY_SLOTS; i++)
        slots[i] = i < ACTIVITY_SLOTS / 2 ? slots[2 * i] + slots[2 * i + 1] : 0;
    activity->shift++;
}

static void count_activity(struct session *session, const struct zone *zones, size_t count) {
    struct activity *activity = &session->activity;
    size_t stride = count / ACTIVITY_PROBES + 1;
    pthread_mutex_lock(&activity->lock);
    for (size_t i = 0; i < count; i += stride) {
        if (zones[i].end < session->origin)
            continue;
        uint64_t time = (uint64_t)zones[i].end - (uint64_t)session->origin;
        while (time >> activity->shift >= ACTIVITY_SLOTS)
            widen_slots(activity);
        activity->slots[time >> activity->shift] +=
            (double)(count - i < stride ? count - i : stride);
    }
    pthread_mutex_unlock(&activity->lock);
}

static bool is_indexed(const struct lane *lane, uint32_t level, int64_t end) {
    const bar_array *runs = level < lane->levels.count ? &lane->levels.items[level] : NULL;
    return runs && runs->count && end <= array_last(runs)->end;
}

static void keep_open(struct lane *lane, const struct zone *zone) {
    if (zone->depth >= MAX_LEVELS)
        return;
    array_extend(&lane->levels, zone->depth + 1);
    array_extend(&lane->open, zone->depth + 1);
    lane->open.items[zone->depth] = zone_bar(zone);
}

/* The zone that was open at a depth is replaced when it, or any later one, has ended. */
static void add_growing(struct zone_pass *pass, struct lane *lane, const struct zone *zone) {
    if (zone->flags & ZONE_UNFINISHED) {
        keep_open(lane, zone);
    } else if (!is_indexed(lane, zone->depth, zone->end)) {
        struct bar bar = zone_bar(zone);
        if (zone->depth < lane->open.count)
            lane->open.items[zone->depth].flags = 0;
        lane_add(lane, zone->depth, &bar);
        if (pass->counts_activity)
            count_activity(pass->session, zone, 1);
    }
}

static bool add_batch(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    (void)worker;
    struct zone_pass *pass = context;
    struct lane *lane = layer_find_lane(pass->layer, lane_id(LANE_ZONES, track));
    const struct trace *trace = pass->session->trace;
    bool running = trace_process(trace, trace_track(trace, track)->process)->running;
    pthread_mutex_lock(&lane->lock);
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        if (pass->resumed || (running && zone->flags & ZONE_UNFINISHED)) {
            add_growing(pass, lane, zone);
        } else {
            struct bar bar = zone_bar(zone);
            lane_add(lane, zone->depth, &bar);
        }
    }
    pthread_mutex_unlock(&lane->lock);
    if (pass->counts_activity && !pass->resumed)
        count_activity(pass->session, zones, count);
    return true;
}

static void add_stall(void *context, uint32_t track, int64_t start, int64_t end) {
    const struct zone_pass *pass = context;
    struct lane *lane = layer_find_lane(pass->layer, lane_id(LANE_STALLS, track));
    if (!lane)
        return;
    pthread_mutex_lock(&lane->lock);
    if (!is_indexed(lane, 0, end))
        lane_add(lane, 0, &(struct bar){start, end, LABEL_STALL, 0, {0}});
    pthread_mutex_unlock(&lane->lock);
}

static void note_progress(void *context, double fraction) {
    const struct zone_pass *pass = context;
    if (!pass->session->zones_indexed)
        pass->session->permille = (unsigned)(fraction * 900);
}

void zones_make_lanes(struct session *session, struct layer *layer) {
    for (uint32_t track = 0; track < trace_track_count(session->trace); track++) {
        layer_lane(layer, lane_id(LANE_ZONES, track));
        if (trace_kinds(session->trace) & KIND_BIT(ZTRACE__STALL))
            layer_lane(layer, lane_id(LANE_STALLS, track));
    }
}

void zones_index(struct session *session, struct layer *layer, const int64_t *since) {
    struct zone_pass pass = {session, layer, since != NULL, layer == session->layers[LAYER_ZONES]};
    struct time_range rest = {since ? *since : 0, INT64_MAX};
    struct scan scan = session_scan(session, &rest, since != NULL);
    scan.context = &pass;
    scan.progress = note_progress;
    scan.stalled = add_stall;
    scan_zones(session->trace, &scan, add_batch);
}
