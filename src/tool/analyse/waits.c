#include "tool/analyse/waits.h"

#include "tool/analyse/samples.h"
#include "tool/base/buffer.h"
#include "tool/base/units.h"

struct cursor {
    enum thread_state state;
    int64_t since;
    uint32_t cause; /* 1 + its index, or 0 */
    bool is_chosen; /* it left its CPU inside a zone that the filter chooses */
};

struct replay {
    const struct trace *trace;
    const struct filter *filter;
    struct waits waits;
    struct gate gate;
    struct cursor *cursors;
    struct interner keys;
    struct map by_stack, by_thread; /* -> 1 + a cause; tid -> 1 + a track */
    struct named_stack named;
};

static uint32_t cause_of(struct replay *replay, enum cause_kind kind, struct place place,
                         char *name) {
    char *key = format_text("%d %u %s %s %s", kind, place.line, name, place.function, place.file);
    uint32_t index = intern_text(&replay->keys, key);
    if (index == replay->waits.causes.count)
        array_push(&replay->waits.causes, (struct wait_cause){kind, place, name, 0, 0});
    else
        free(name);
    free(key);
    return index + 1;
}

static uint32_t named_cause(struct replay *replay, enum cause_kind kind, char *name) {
    return cause_of(replay, kind, (struct place){"", "", 0}, name);
}

static uint32_t blocking_cause(struct replay *replay, uint32_t stack) {
    uint64_t *known = map_at(&replay->by_stack, stack);
    if (*known || !stack)
        return (uint32_t)*known;
    stack_expand(replay->trace, stack, &replay->named);
    char *call = copy_text(replay->named.count ? replay->named.locations[0]->label : "");
    return (uint32_t)(*known =
                          cause_of(replay, BLOCKED_AT, place_of(replay->trace, 0, stack), call));
}

static uint32_t waking_cause(struct replay *replay, const struct event *event) {
    uint32_t tid = (uint32_t)event_value(event, 0);
    uint64_t track = map_get(&replay->by_thread, tid);
    return named_cause(
        replay, WOKEN_BY,
        !tid    ? copy_text("(an interrupt or timer)")
        : track ? format_text("%s (%u)", trace_track(replay->trace, (uint32_t)track - 1)->name, tid)
                : format_text("thread %u", tid));
}

static uint32_t preempting_cause(struct replay *replay, const struct event *event) {
    if (!event->text_size)
        return 0;
    return named_cause(replay, PREEMPTED_BY,
                       format_text("%.*s (%u)", (int)event->text_size, event->text,
                                   (uint32_t)event_value(event, 2)));
}

static void charge(struct replay *replay, uint32_t number, int64_t time) {
    if (!number || time <= 0)
        return;
    struct wait_cause *cause = &replay->waits.causes.items[number - 1];
    cause->count++;
    cause->time = add_clamped(cause->time, time);
}

/* Ends the track's state, and returns how much of it counts. */
static int64_t change_state(struct replay *replay, uint32_t track, int64_t time,
                            enum thread_state next) {
    struct cursor *cursor = &replay->cursors[track];
    struct thread_waits *thread = &replay->waits.threads.items[track];
    enum thread_state state = cursor->state;
    time = ZTRACE__MAX(time, cursor->since);
    int64_t length = covered(&replay->waits.time, cursor->since, time);
    if (state != THREAD_RUNNING && length > 0)
        array_push(&thread->spells[state],
                   (struct state_spell){{cursor->since, time}, thread->times.in[state]});
    thread->times.in[state] = add_clamped(thread->times.in[state], length);
    if (state != THREAD_UNWATCHED)
        charge(replay, cursor->cause, length);
    *cursor = (struct cursor){next, time, 0, cursor->is_chosen};
    return length;
}

/* What only a running thread does shows that the record of its return was lost. */
static void expect_running(struct replay *replay, const struct event *event) {
    struct cursor *cursor = &replay->cursors[event->track];
    if (cursor->state == THREAD_RUNNING)
        return;
    cursor->state = THREAD_UNWATCHED;
    change_state(replay, event->track, event->time, THREAD_RUNNING);
}

static void switch_out(struct replay *replay, const struct event *event) {
    struct cursor *cursor = &replay->cursors[event->track];
    struct thread_waits *thread = &replay->waits.threads.items[event->track];
    bool preempted = event_value(event, 1) != 0;
    expect_running(replay, event);
    change_state(replay, event->track, event->time, preempted ? THREAD_READY : THREAD_BLOCKED);
    if (filter_has_time(replay->filter, event->time))
        ++*(preempted ? &thread->preemptions : &thread->blocks);
    cursor->is_chosen = gate_passes(&replay->gate, event);
    if (cursor->is_chosen)
        cursor->cause =
            preempted ? preempting_cause(replay, event) : blocking_cause(replay, event->stack);
}

static void wake(struct replay *replay, const struct event *event) {
    const struct cursor *cursor = &replay->cursors[event->track];
    if (cursor->state != THREAD_BLOCKED)
        return;
    int64_t length = change_state(replay, event->track, event->time, THREAD_READY);
    if (cursor->is_chosen && length > 0)
        charge(replay, waking_cause(replay, event), length);
}

static bool replay_event(void *context, const struct event *event) {
    struct replay *replay = context;
    struct thread_waits *thread = &replay->waits.threads.items[event->track];
    if (event->kind == ZTRACE__CPU_TIME) {
        if (filter_has_time(replay->filter, event->time))
            thread->cpu_time =
                add_clamped(thread->cpu_time, (int64_t)(event_value(event, 0) & INT64_MAX));
        return true;
    }
    /* A script's sample names no CPU, and does not show that switches were recorded. */
    if (event->kind == ZTRACE__SAMPLE && event->count < 2)
        return true;
    if (!thread->is_watched)
        replay->cursors[event->track] = (struct cursor){
            .state = THREAD_UNWATCHED,
            .since = ZTRACE__MIN(trace_track(replay->trace, event->track)->start, event->time)};
    thread->is_watched = true;
    if (event->kind == ZTRACE__SWITCH_OUT)
        switch_out(replay, event);
    else if (event->kind == ZTRACE__WAKE)
        wake(replay, event);
    else if (event->kind == ZTRACE__SAMPLE)
        expect_running(replay, event);
    else
        change_state(replay, event->track, event->time,
                     event->kind == ZTRACE__SWITCH_IN ? THREAD_RUNNING : THREAD_UNWATCHED);
    return true;
}

static int longest_cause_first(const void *first, const void *second) {
    const struct wait_cause *a = first, *b = second;
    return a->time != b->time ? COMPARE(b->time, a->time) : strcmp(a->name, b->name);
}

/* A thread that was off its CPU when the record ended stayed so to the end of its process. */
static void finish_track(struct replay *replay, uint32_t id) {
    const struct track *track = trace_track(replay->trace, id);
    bool is_waiting = replay->cursors[id].state < THREAD_UNWATCHED;
    if (replay->waits.threads.items[id].is_watched)
        change_state(replay, id,
                     is_waiting ? trace_process(replay->trace, track->process)->end : track->end,
                     THREAD_UNWATCHED);
}

struct waits waits_collect(struct trace *trace, const struct scan *scan) {
    uint32_t tracks = trace_track_count(trace);
    struct replay replay = {trace, &scan->filter, .waits.time = coverage_of(&scan->filter),
                            .gate = gate_of_zones(trace, scan),
                            .cursors = allocate(tracks, sizeof *replay.cursors)};
    array_extend(&replay.waits.threads, tracks);
    for (uint32_t id = 0; id < tracks; id++)
        if (trace_track(trace, id)->kind == TRACK_THREAD)
            *map_at(&replay.by_thread, trace_track(trace, id)->tid) = id + 1ULL;
    /* With no ranges: a wait that covers one has no event inside it. */
    struct scan own = scan_for(scan, &replay);
    own.filter =
        (struct filter){.tracks = scan->filter.tracks, .track_count = scan->filter.track_count};
    own.kinds = KIND_BIT(ZTRACE__SWITCH_IN) | KIND_BIT(ZTRACE__SWITCH_OUT) |
                KIND_BIT(ZTRACE__WAKE) | KIND_BIT(ZTRACE__SAMPLE) | KIND_BIT(ZTRACE__CPU_TIME) |
                KIND_BIT(ZTRACE__UNWATCHED);
    scan_events(trace, &own, replay_event);
    for (uint32_t id = 0; id < tracks; id++)
        finish_track(&replay, id);
    array_sort(&replay.waits.causes, longest_cause_first);
    gate_close(&replay.gate);
    free(replay.cursors);
    free(replay.named.locations);
    interner_free(&replay.keys);
    map_free(&replay.by_stack);
    map_free(&replay.by_thread);
    return replay.waits;
}

void waits_free(struct waits *waits) {
    for (size_t i = 0; i < waits->threads.count; i++)
        for (int state = 0; state < THREAD_RUNNING; state++)
            array_free(&waits->threads.items[i].spells[state]);
    for (size_t i = 0; i < waits->causes.count; i++)
        free(waits->causes.items[i].name);
    array_free(&waits->threads);
    array_free(&waits->causes);
    coverage_free(&waits->time);
}

/* How long the thread had spent in the state by then. */
static int64_t time_until(const struct waits *waits, const struct thread_waits *thread, int state,
                          int64_t time) {
    const struct state_spell *spells = thread->spells[state].items;
    size_t begun = 0;
    for (size_t high = thread->spells[state].count; begun < high;) {
        size_t middle = begun + (high - begun) / 2;
        if (spells[middle].range.from < time)
            begun = middle + 1;
        else
            high = middle;
    }
    if (!begun)
        return 0;
    const struct state_spell *last = &spells[begun - 1];
    return add_clamped(last->before,
                       covered(&waits->time, last->range.from, ZTRACE__MIN(last->range.to, time)));
}

/* What the track did in the part of [from, to) that lies in the filter's ranges. */
static struct state_times waits_between(const struct waits *waits, uint32_t track, int64_t from,
                                        int64_t to) {
    struct state_times times = {{0}};
    int64_t rest = covered(&waits->time, from, to);
    if (track >= waits->threads.count || !waits->threads.items[track].is_watched) {
        times.in[THREAD_UNWATCHED] = rest;
        return times;
    }
    for (int state = 0; state < THREAD_RUNNING && rest > 0; state++) {
        const struct thread_waits *thread = &waits->threads.items[track];
        times.in[state] = subtract_clamped(time_until(waits, thread, state, to),
                                           time_until(waits, thread, state, from));
        rest = subtract_clamped(rest, times.in[state]);
    }
    times.in[THREAD_RUNNING] = rest;
    return times;
}

int64_t waiting_time(const struct state_times *times) {
    return add_clamped(times->in[THREAD_BLOCKED], times->in[THREAD_READY]);
}

struct zone_pass {
    const struct waits *waits;
    zone_waits_list *by_worker; /* each by site */
};

static void add_zone_waits(zone_waits_list *by_site, const struct zone_waits *more) {
    array_extend(by_site, more->site + 1ULL);
    struct zone_waits *sum = &by_site->items[more->site];
    sum->site = more->site;
    sum->count += more->count;
    for (int state = 0; state < THREAD_STATES; state++)
        sum->times.in[state] = add_clamped(sum->times.in[state], more->times.in[state]);
}

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    const struct zone_pass *pass = context;
    if (track >= pass->waits->threads.count || !pass->waits->threads.items[track].is_watched)
        return true;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        struct zone_waits one = {zone->site, 1, {{0}}};
        if (!(zone->flags & ZONE_RECURSIVE))
            one.times = waits_between(pass->waits, track, zone->start, zone->end);
        if (!(zone->flags & ZONE_SKIPPED))
            add_zone_waits(&pass->by_worker[worker], &one);
    }
    return true;
}

static int longest_waiting_first(const void *first, const void *second) {
    const struct zone_waits *a = first, *b = second;
    if (!a->count != !b->count)
        return a->count ? -1 : 1;
    int order = COMPARE(waiting_time(&b->times), waiting_time(&a->times));
    return order ? order : COMPARE(a->site, b->site);
}

zone_waits_list waits_of_zones(struct trace *trace, const struct scan *scan,
                               const struct waits *waits) {
    struct zone_pass pass = {waits, allocate(scan_workers(), sizeof *pass.by_worker)};
    struct scan own = scan_for(scan, &pass);
    zone_waits_list rows = {0};
    scan_zones(trace, &own, add_zones);
    for (unsigned worker = 0; worker < scan_workers(); worker++) {
        for (size_t i = 0; i < pass.by_worker[worker].count; i++)
            add_zone_waits(&rows, &pass.by_worker[worker].items[i]);
        array_free(&pass.by_worker[worker]);
    }
    free(pass.by_worker);
    array_sort(&rows, longest_waiting_first);
    while (rows.count && !array_last(&rows)->count)
        rows.count--;
    return rows;
}
