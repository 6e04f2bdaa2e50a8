/* Samples as a flame chart: a function's bar goes on while it stays on the stack. */
#include "tool/base/units.h"
#include "tool/serve/event_lanes.h"
#include "tool/symbols/stacks.h"

struct chart {
    bar_array open; /* by depth, outermost first */
    int64_t last;
};

struct sample_pass {
    struct session *session;
    bar_sink *sink;
    void *context;
    struct chart (*charts)[2]; /* by track: LANE_SAMPLES and LANE_LEAVES */
    struct map labels;         /* by the address of a location's label, plus one */
    struct named_stack named;
};

static uint32_t label_of(struct sample_pass *pass, const struct location *location) {
    uint64_t *known = map_at(&pass->labels, (uintptr_t)location->label);
    struct label label = {location->own ? TONE_NAMED : TONE_SUBDUED, 0, location->label};
    if (!*known)
        *known = label_number(&pass->session->labels, label) + 1ULL;
    return (uint32_t)(*known - 1);
}

static struct chart *chart_of(const struct sample_pass *pass, uint64_t lane) {
    return &pass->charts[lane_owner(lane)][lane_kind(lane) == LANE_LEAVES];
}

static void close_down_to(struct sample_pass *pass, uint64_t lane, size_t depth) {
    struct chart *chart = chart_of(pass, lane);
    for (; chart->open.count > depth; chart->open.count--) {
        array_last(&chart->open)->end = chart->last;
        pass->sink(pass->context, lane, (uint32_t)chart->open.count - 1, array_last(&chart->open));
    }
}

/* A sample stands for the time before it. After a gap, the thread was not running. */
static int64_t sample_start(struct sample_pass *pass, uint64_t lane, const struct event *event) {
    const struct chart *chart = chart_of(pass, lane);
    int64_t period = (int64_t)(event_value(event, 0) & INT64_MAX);
    int64_t start = subtract_clamped(event->time, period);
    if (chart->open.count && subtract_clamped(start, chart->last) <= period)
        return chart->last;
    close_down_to(pass, lane, 0);
    return start;
}

static void extend_chart(struct sample_pass *pass, uint64_t lane, const struct event *event,
                         const struct location *const *locations, size_t count) {
    struct chart *chart = chart_of(pass, lane);
    int64_t start = sample_start(pass, lane, event);
    for (size_t depth = 0; depth < count; depth++) {
        uint32_t label = label_of(pass, locations[count - 1 - depth]);
        if (depth < chart->open.count && chart->open.items[depth].label == label)
            continue;
        close_down_to(pass, lane, depth);
        array_push(&chart->open, (struct bar){.start = start, .label = label});
    }
    close_down_to(pass, lane, count);
    chart->last = event->time;
}

/* The libraries' code that leads to main or a thread's function is left out. */
static size_t count_from_own(const struct named_stack *named) {
    size_t count = named->count;
    while (count && !named->locations[count - 1]->own)
        count--;
    return count ? count : named->count;
}

static bool add_sample(void *context, const struct event *event) {
    struct sample_pass *pass = context;
    const struct location *leaf = stack_own_location(pass->session->trace, event->stack);
    stack_expand(pass->session->trace, event->stack, &pass->named);
    extend_chart(pass, lane_id(LANE_SAMPLES, event->track), event, pass->named.locations,
                 count_from_own(&pass->named));
    extend_chart(pass, lane_id(LANE_LEAVES, event->track), event, &leaf, leaf != NULL);
    return true;
}

static void finish_chart(struct sample_pass *pass, uint64_t lane) {
    close_down_to(pass, lane, 0);
    array_free(&chart_of(pass, lane)->open);
}

static void run_pass(struct session *session, struct scan scan, bar_sink *sink, void *context) {
    uint32_t tracks = trace_track_count(session->trace);
    struct sample_pass pass = {session, sink, context,
                               .charts = allocate(tracks, sizeof *pass.charts)};
    scan.kinds = KIND_BIT(ZTRACE__SAMPLE);
    scan.context = &pass;
    scan_events(session->trace, &scan, add_sample);
    for (uint32_t track = 0; track < tracks; track++) {
        finish_chart(&pass, lane_id(LANE_SAMPLES, track));
        finish_chart(&pass, lane_id(LANE_LEAVES, track));
    }
    free(pass.charts);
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
