/* Samples as a flame chart: a function's bar goes on while it stays on the stack. */
#include "tool/base/units.h"
#include "tool/serve/event_lanes.h"
#include "tool/symbols/stacks.h"

struct flame {
    bar_array open; /* by depth, outermost first */
    int64_t last;
};

struct sample_pass {
    struct session *session;
    bar_sink *sink;
    void *context;
    struct flame *flames; /* by track */
    struct map labels;    /* by the address of a location's label, plus one */
    struct named_stack named;
};

static uint32_t label_of(struct sample_pass *pass, const struct location *location) {
    uint64_t *known = map_at(&pass->labels, (uintptr_t)location->label);
    struct label label = {location->own ? TONE_NAMED : TONE_SUBDUED, 0, location->label};
    if (!*known)
        *known = label_number(&pass->session->labels, label) + 1ULL;
    return (uint32_t)(*known - 1);
}

static void close_down_to(struct sample_pass *pass, uint32_t track, size_t depth) {
    struct flame *flame = &pass->flames[track];
    for (; flame->open.count > depth; flame->open.count--) {
        array_last(&flame->open)->end = flame->last;
        pass->sink(pass->context, lane_id(LANE_SAMPLES, track), (uint32_t)flame->open.count - 1,
                   array_last(&flame->open));
    }
}

/* A sample stands for the time before it. After a gap, the thread was not running. */
static int64_t sample_start(struct sample_pass *pass, const struct event *event) {
    const struct flame *flame = &pass->flames[event->track];
    int64_t period = (int64_t)(event_value(event, 0) & INT64_MAX);
    int64_t start = subtract_clamped(event->time, period);
    if (flame->open.count && subtract_clamped(start, flame->last) <= period / 2)
        return flame->last;
    close_down_to(pass, event->track, 0);
    return start;
}

static bool add_sample(void *context, const struct event *event) {
    struct sample_pass *pass = context;
    struct flame *flame = &pass->flames[event->track];
    int64_t start = sample_start(pass, event);
    stack_expand(pass->session->trace, event->stack, &pass->named);
    size_t count = pass->named.count;
    for (size_t depth = 0; depth < count; depth++) {
        uint32_t label = label_of(pass, pass->named.locations[count - 1 - depth]);
        if (depth < flame->open.count && flame->open.items[depth].label == label)
            continue;
        close_down_to(pass, event->track, depth);
        array_push(&flame->open, (struct bar){.start = start, .label = label});
    }
    close_down_to(pass, event->track, count);
    flame->last = event->time;
    return true;
}

static void run_pass(struct session *session, struct scan scan, bar_sink *sink, void *context) {
    uint32_t tracks = trace_track_count(session->trace);
    struct sample_pass pass = {session, sink, context,
                               .flames = allocate(tracks, sizeof(struct flame))};
    scan.kinds = KIND_BIT(ZTRACE__SAMPLE);
    scan.context = &pass;
    scan_events(session->trace, &scan, add_sample);
    for (uint32_t track = 0; track < tracks; track++) {
        close_down_to(&pass, track, 0);
        array_free(&pass.flames[track].open);
    }
    free(pass.flames);
    free(pass.named.locations);
    map_free(&pass.labels);
}

struct layer *samples_index(struct session *session) {
    if (!(trace_kinds(session->trace) & KIND_BIT(ZTRACE__SAMPLE)))
        return NULL;
    struct layer *layer = event_layer_new(session);
    stacks_resolve(session->trace);
    run_pass(session, session_event_scan(session, NULL, 0), add_to_layer, layer);
    return layer;
}

void samples_replay(struct session *session, uint64_t lane, const range_list *ranges,
                    bar_sink *sink, void *context) {
    uint32_t track = lane_owner(lane);
    struct scan scan = session_event_scan(session, ranges->items, ranges->count);
    scan.filter.tracks = &track;
    scan.filter.track_count = 1;
    run_pass(session, scan, sink, context);
}
