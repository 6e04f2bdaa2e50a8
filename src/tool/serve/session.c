#include "tool/base/message.h"
#include "tool/base/os.h"
#include "tool/base/units.h"
#include "tool/serve/event_lanes.h"
#include "tool/serve/os_net.h"

enum {
    FOLLOW_INTERVAL_MS = 200,
    LATE_NS = 500000000, /* a zone that is recorded later than this shows at the next rebuild */
    REST_FACTOR = 4 /* passes over a running program's whole trace rest this many times as long */
};

uint64_t session_zone_count(const struct session *session) {
    uint64_t zones = 0;
    for (uint32_t id = 0; id < trace_process_count(session->trace); id++)
        zones += trace_process(session->trace, id)->zones;
    return zones;
}

struct scan session_scan(const struct session *session, const struct time_range *ranges,
                         size_t range_count) {
    struct scan scan = {.filter = session->filter};
    scan.filter.ranges = range_count ? ranges : NULL;
    scan.filter.range_count = range_count;
    return scan;
}

struct scan session_event_scan(const struct session *session, const struct time_range *ranges,
                               size_t range_count) {
    struct scan scan = session_scan(session, ranges, range_count);
    scan.filter.name_count = scan.filter.condition_count = 0;
    scan.filter.longer_than = 0;
    return scan;
}

static void end_change(struct session *session) {
    session->version++;
    pthread_rwlock_unlock(&session->lock);
}

static void replace_layer(struct session *session, enum layer_kind kind, struct layer *layer) {
    struct layer *old = session->layers[kind];
    pthread_rwlock_wrlock(&session->lock);
    session->layers[kind] = layer;
    end_change(session);
    layer_free(old);
}

static void *index_frames(void *argument) {
    struct session *session = argument;
    struct frames old = session->frames, found = frames_find(session->trace, &(struct scan){0});
    pthread_rwlock_wrlock(&session->lock);
    session->frames = found;
    end_change(session);
    frames_free(&old);
    return NULL;
}

static void *index_memory(void *session) {
    replace_layer(session, LAYER_MEMORY, memory_index(session));
    return NULL;
}

static void *index_samples(void *session) {
    replace_layer(session, LAYER_SAMPLES, samples_index(session));
    return NULL;
}

static void *index_first_zones(void *argument) {
    struct session *session = argument;
    zones_index(session, session->layers[LAYER_ZONES], NULL);
    session->zones_indexed = true;
    session->version++;
    return NULL;
}

static pthread_t start_thread(struct session *session, void *(*work)(void *)) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, session))
        fatal("cannot start a thread");
    return thread;
}

/* A pass over events uses one core, so they all run at once. Returns when it is worth doing again.
 */
static int64_t index_events(struct session *session) {
    int64_t began = os_now();
    pthread_t passes[] = {start_thread(session, index_frames), start_thread(session, index_memory),
                          start_thread(session, index_samples)};
    replace_layer(session, LAYER_EVENTS, events_index(session));
    for (size_t i = 0; i < ZTRACE__COUNT(passes); i++)
        pthread_join(passes[i], NULL);
    return os_now() + (os_now() - began) * REST_FACTOR;
}

/* A growing trace gets a layer with room for twice its zones, and half the allowance, since for a
 * while the old layer and the new are both there. */
static struct layer *new_zone_layer(struct session *session) {
    bool growing = trace_is_running(session->trace);
    struct layer *layer = layer_new(session->runs / (growing ? 2 : 1) + 1,
                                    session_zone_count(session) * (growing ? 2 : 1),
                                    trace_track_count(session->trace));
    zones_make_lanes(session, layer);
    return layer;
}

static void rebuild_zones(struct session *session) {
    struct layer *layer = new_zone_layer(session);
    zones_index(session, layer, NULL);
    replace_layer(session, LAYER_ZONES, layer);
}

static bool take_in_news(struct session *session) {
    int64_t since = subtract_clamped(trace_end(session->trace), LATE_NS);
    struct layer *layer = session->layers[LAYER_ZONES];
    pthread_rwlock_wrlock(&session->lock);
    bool grown = trace_refresh(session->trace);
    zones_make_lanes(session, layer);
    pthread_rwlock_unlock(&session->lock);
    if (grown)
        zones_index(session, layer, &since);
    if (grown && layer->budget.used > layer->budget.runs + layer->budget.runs / 4)
        rebuild_zones(session);
    session->version += grown;
    return grown;
}

static void follow(struct session *session, int64_t events_due) {
    for (bool stale = false; trace_is_running(session->trace);) {
        os_sleep(FOLLOW_INTERVAL_MS * MILLISECOND);
        stale |= take_in_news(session);
        if (stale && os_now() >= events_due) {
            events_due = index_events(session);
            stale = false;
        }
    }
    rebuild_zones(session);
    index_events(session);
}

static void *keep_index(void *argument) {
    struct session *session = argument;
    os_lower_thread_priority();
    pthread_t zones = start_thread(session, index_first_zones);
    int64_t events_due = index_events(session);
    pthread_join(zones, NULL);
    session->indexed = true;
    if (trace_is_running(session->trace)) {
        session->version++;
        follow(session, events_due);
    }
    session->settled = true;
    session->version++;
    return NULL;
}

void session_start(struct session *session) {
    pthread_rwlock_init(&session->lock, NULL);
    pthread_mutex_init(&session->analysis_lock, NULL);
    pthread_mutex_init(&session->activity.lock, NULL);
    labels_start(&session->labels);
    session->origin = trace_start(session->trace);
    session->layers[LAYER_ZONES] = new_zone_layer(session);
    pthread_detach(start_thread(session, keep_index));
}
