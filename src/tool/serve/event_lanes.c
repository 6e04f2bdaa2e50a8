#include "tool/serve/event_lanes.h"

#include "tool/base/buffer.h"
#include "tool/base/units.h"

#define MARK_KINDS (KIND_BIT(ZTRACE__MESSAGE) | KIND_BIT(ZTRACE__INSTANT))
#define LOCK_KINDS                                                 \
    (KIND_BIT(ZTRACE__LOCK_WAIT) | KIND_BIT(ZTRACE__LOCK_OBTAIN) | \
     KIND_BIT(ZTRACE__LOCK_RELEASE) | KIND_BIT(ZTRACE__LOCK_FAIL))
#define SWITCH_KINDS \
    (KIND_BIT(ZTRACE__SWITCH_IN) | KIND_BIT(ZTRACE__SWITCH_OUT) | KIND_BIT(ZTRACE__UNWATCHED))
#define FIBER_KINDS (KIND_BIT(ZTRACE__FIBER_ENTER) | KIND_BIT(ZTRACE__FIBER_LEAVE))
#define ALERT_KINDS \
    (KIND_BIT(ZTRACE__DROPPED) | KIND_BIT(ZTRACE__CRASH) | KIND_BIT(ZTRACE__TRIGGER))

enum {
    MAX_HELD = 16,
    LEAST_WAIT_NS = 1000,
    MAX_LOCK_NAMES = 100000
};

static const uint64_t kinds_of_lane[LANE_KINDS] = {
    [LANE_MARKS] = MARK_KINDS,   [LANE_STALLS] = KIND_BIT(ZTRACE__STALL),
    [LANE_LOCKS] = LOCK_KINDS,   [LANE_STATES] = SWITCH_KINDS,
    [LANE_FIBERS] = FIBER_KINDS, [LANE_CPUS] = SWITCH_KINDS};

/* What a thread has been doing since some event: a bar, once the next event ends it. */
struct spell {
    struct bar bar;
    bool begun;
};

struct thread {
    struct spell locking, state, fiber;
    uint64_t held[MAX_HELD]; /* the innermost last; the lane shows that one */
    uint32_t held_count, cpu;
    bool waiting;
};

struct event_pass {
    struct session *session;
    struct layer *layer; /* changed only while it is being made */
    bar_sink *sink;
    void *context;
    struct thread *threads; /* by track */
    struct map holders;     /* by lock: the track plus one */
    uint64_t unnamed_lock;
};

void add_to_layer(void *layer, uint64_t lane, uint32_t level, const struct bar *bar) {
    lane_add(layer_lane(layer, lane), level, bar);
}

struct layer *event_layer_new(const struct session *session) {
    return layer_new(session->runs / 8 + 1, 0, trace_track_count(session->trace));
}

uint32_t mark_label(const struct trace *trace, const struct event *event) {
    uint64_t level = trace_site(trace, event->site)->options & ZTRACE__LEVEL_MASK;
    if (event->kind == ZTRACE__INSTANT)
        return LABEL_INSTANT;
    if (level == ZTRACE_ERROR || level == ZTRACE_WARNING)
        return level == ZTRACE_ERROR ? LABEL_ERROR : LABEL_WARNING;
    return level == ZTRACE_DEBUG ? LABEL_DEBUG : LABEL_MESSAGE;
}

static int64_t time_before(const struct event *event, unsigned value) {
    return subtract_clamped(event->time, (int64_t)(event_value(event, value) & INT64_MAX));
}

static void add_mark(struct event_pass *pass, const struct event *event) {
    struct bar bar = {.start = event->time, .end = event->time, .label = LABEL_STALL};
    if (event->kind == ZTRACE__STALL)
        bar.start = time_before(event, 0);
    else
        bar.label = mark_label(pass->session->trace, event);
    enum lane_kind kind = event->kind == ZTRACE__STALL ? LANE_STALLS : LANE_MARKS;
    pass->sink(pass->context, lane_id(kind, event->track), 0, &bar);
}

static void end_spell(struct event_pass *pass, struct spell *spell, uint64_t lane, int64_t time) {
    spell->bar.end = time;
    if (spell->begun && time >= spell->bar.start)
        pass->sink(pass->context, lane, 0, &spell->bar);
    spell->begun = false;
}

static struct spell new_spell(int64_t time, uint32_t label, uint32_t extra) {
    return (struct spell){{.start = time, .label = label, .extra = extra}, true};
}

/* The labels for waiting for a lock and for holding it. */
static uint64_t lock_labels(struct labels *labels, const char *name, size_t size) {
    char *waiting = format_text("wait for %.*s", (int)size, name);
    uint64_t both = pair_key(label_number(labels, (struct label){TONE_BAD, 0, waiting}),
                             label_number(labels, (struct label){TONE_SUBDUED, 0, waiting + 9}));
    free(waiting);
    return both;
}

static uint64_t lock_key(const struct event_pass *pass, const struct event *event) {
    uint64_t process = trace_track(pass->session->trace, event->track)->process;
    return event_value(event, 0) ^ process * 0x9e3779b97f4a7c15;
}

static void name_lock(struct event_pass *pass, const struct event *event) {
    if (event->text_size && pass->layer->lock_names.count < MAX_LOCK_NAMES)
        *map_at(&pass->layer->lock_names, lock_key(pass, event)) =
            lock_labels(&pass->session->labels, event->text, event->text_size);
}

static uint32_t lock_label(const struct event_pass *pass, uint64_t lock, bool waiting) {
    const uint64_t *named = map_find(&pass->layer->lock_names, lock);
    return (uint32_t)((named ? *named : pass->unnamed_lock) >> (waiting ? 32 : 0));
}

static void let_go(struct thread *thread, uint64_t lock) {
    for (uint32_t i = thread->held_count; i-- > 0;) {
        if (thread->held[i] == lock) {
            memmove(thread->held + i, thread->held + i + 1,
                    (--thread->held_count - i) * sizeof lock);
            return;
        }
    }
}

static void add_locking(struct event_pass *pass, const struct event *event) {
    struct thread *thread = &pass->threads[event->track];
    uint64_t lock = lock_key(pass, event);
    /* Even a free lock takes a moment to get, and that is not worth a red mark. */
    if (thread->waiting && subtract_clamped(event->time, thread->locking.bar.start) < LEAST_WAIT_NS)
        thread->locking.begun = false;
    thread->waiting = event->kind == ZTRACE__LOCK_WAIT;
    end_spell(pass, &thread->locking, lane_id(LANE_LOCKS, event->track), event->time);
    if (event->kind == ZTRACE__LOCK_OBTAIN && thread->held_count < MAX_HELD) {
        thread->held[thread->held_count++] = lock;
        *map_at(&pass->holders, lock) = event->track + 1;
    } else if (event->kind == ZTRACE__LOCK_RELEASE) {
        let_go(thread, lock);
        if (map_get(&pass->holders, lock) == event->track + 1)
            map_remove(&pass->holders, lock);
    }
    if (thread->waiting)
        thread->locking = new_spell(event->time, lock_label(pass, lock, true),
                                    (uint32_t)map_get(&pass->holders, lock));
    else if (thread->held_count)
        thread->locking = new_spell(
            event->time, lock_label(pass, thread->held[thread->held_count - 1], false), 0);
}

static uint32_t track_label(const struct event_pass *pass, uint32_t track) {
    struct label label = {TONE_NAMED, track, trace_track(pass->session->trace, track)->name};
    return label_number(&pass->session->labels, label);
}

static void add_fiber(struct event_pass *pass, const struct event *event) {
    struct spell *spell = &pass->threads[event->track].fiber;
    uint64_t fiber = event_value(event, 0);
    end_spell(pass, spell, lane_id(LANE_FIBERS, event->track), event->time);
    if (event->kind == ZTRACE__FIBER_ENTER && fiber < trace_track_count(pass->session->trace))
        *spell = new_spell(event->time, track_label(pass, (uint32_t)fiber), 0);
}

static void add_switch(struct event_pass *pass, const struct event *event) {
    struct thread *thread = &pass->threads[event->track];
    bool in = event->kind == ZTRACE__SWITCH_IN;
    if (event->kind == ZTRACE__SWITCH_OUT && thread->state.begun &&
        thread->state.bar.label == LABEL_RUNNING) {
        struct bar bar = {
            thread->state.bar.start, event->time, track_label(pass, event->track), 0, {0}};
        pass->sink(pass->context, lane_id(LANE_CPUS, 0), thread->cpu, &bar);
    }
    end_spell(pass, &thread->state, lane_id(LANE_STATES, event->track), event->time);
    uint32_t away = event_value(event, 1) ? LABEL_PREEMPTED : LABEL_BLOCKED;
    thread->state = new_spell(event->time, in ? LABEL_RUNNING : away, 0);
    thread->state.begun = event->kind != ZTRACE__UNWATCHED;
    thread->cpu = (uint32_t)event_value(event, 0);
}

static void add_alert(struct event_pass *pass, const struct event *event) {
    struct alert alert = {event->kind, event->track, event->site,
                          event->time, event->time,  event_value(event, 0)};
    if (event->kind == ZTRACE__DROPPED)
        alert.start = time_before(event, 1);
    if (event->kind == ZTRACE__TRIGGER) {
        alert.track = alert.value < trace_track_count(pass->session->trace) ? (uint32_t)alert.value
                                                                            : event->track;
        alert.start = ZTRACE__MIN((int64_t)event_value(event, 1), event->time);
        alert.value = event_value(event, 2);
    }
    if (pass->layer->alerts.count < MAX_ALERTS * (event->kind == ZTRACE__DROPPED ? 1u : 2u))
        array_push(&pass->layer->alerts, alert);
}

static void add_plot(struct event_pass *pass, const struct event *event) {
    const struct trace *trace = pass->session->trace;
    const struct site *site = trace_site(trace, event->site);
    struct curve which = {trace_track(trace, event->track)->process, event->site,
                          .name = site->name, .options = site->options};
    layer_add_point(pass->layer, &which, event->time, plot_value(event));
}

static bool add_event(void *context, const struct event *event) {
    uint64_t kind = KIND_BIT(event->kind);
    if (kind & (MARK_KINDS | KIND_BIT(ZTRACE__STALL)))
        add_mark(context, event);
    else if (kind & LOCK_KINDS)
        add_locking(context, event);
    else if (kind & SWITCH_KINDS)
        add_switch(context, event);
    else if (kind & FIBER_KINDS)
        add_fiber(context, event);
    else if (kind & ALERT_KINDS)
        add_alert(context, event);
    else if (event->kind == ZTRACE__PLOT)
        add_plot(context, event);
    else
        name_lock(context, event);
    return true;
}

static void run_pass(struct event_pass *pass, struct scan scan) {
    struct trace *trace = pass->session->trace;
    pass->threads = allocate(trace_track_count(trace), sizeof *pass->threads);
    pass->unnamed_lock = lock_labels(&pass->session->labels, "lock", 4);
    scan.context = pass;
    scan_events(trace, &scan, add_event);
    /* A wait that never ends is a deadlock, which is worth seeing. */
    for (uint32_t id = 0; !scan.filter.range_count && id < trace_track_count(trace); id++) {
        struct thread *thread = &pass->threads[id];
        int64_t end = trace_process(trace, trace_track(trace, id)->process)->end;
        thread->locking.bar.flags = thread->fiber.bar.flags = ZONE_UNFINISHED;
        end_spell(pass, &thread->locking, lane_id(LANE_LOCKS, id), end);
        end_spell(pass, &thread->fiber, lane_id(LANE_FIBERS, id), end);
    }
    map_free(&pass->holders);
    free(pass->threads);
}

struct layer *events_index(struct session *session) {
    struct layer *layer = event_layer_new(session);
    struct event_pass pass = {session, layer, .sink = add_to_layer, .context = layer};
    struct scan scan = session_event_scan(session, NULL, 0);
    scan.kinds = MARK_KINDS | LOCK_KINDS | SWITCH_KINDS | FIBER_KINDS | ALERT_KINDS |
                 KIND_BIT(ZTRACE__PLOT) | KIND_BIT(ZTRACE__LOCK_NAME);
    run_pass(&pass, scan);
    return layer;
}

void events_replay(struct session *session, uint64_t lane, const range_list *ranges, bar_sink *sink,
                   void *context) {
    struct event_pass pass = {session, session->layers[LAYER_EVENTS], .sink = sink,
                              .context = context};
    struct scan scan = session_event_scan(session, ranges->items, ranges->count);
    enum lane_kind kind = lane_kind(lane);
    uint32_t track = lane_owner(lane);
    scan.kinds = kinds_of_lane[kind];
    if (kind != LANE_CPUS) {
        scan.filter.tracks = &track;
        scan.filter.track_count = 1;
    }
    run_pass(&pass, scan);
}
