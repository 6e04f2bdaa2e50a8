/* Each thread's wait and hold is followed on its own, and nothing assumes that a lock has one
 * holder. So it does no harm when an obtain is timed just before the release that allowed it. */
#include "tool/analyse/lock_holds.h"
#include "tool/analyse/lock_queue.h"
#include "tool/analyse/lock_tally.h"
#include "tool/base/buffer.h"

#include <inttypes.h>

#define NAMING_KINDS (KIND_BIT(ZTRACE__LOCK_NAME) | KIND_BIT(ZTRACE__LOCK_DESTROY))
#define USING_KINDS                                                \
    (KIND_BIT(ZTRACE__LOCK_WAIT) | KIND_BIT(ZTRACE__LOCK_OBTAIN) | \
     KIND_BIT(ZTRACE__LOCK_RELEASE) | KIND_BIT(ZTRACE__LOCK_FAIL))
#define GAP_KINDS (KIND_BIT(ZTRACE__DROPPED) | KIND_BIT(ZTRACE__RESUMED))

struct lock_state {
    struct lock lock;
    uint64_t address;
    bool is_spare;
    struct lock_queue queue;
    struct hold_list holds;
    uint64_t gaps_seen;
};

struct replay {
    const struct trace *trace;
    const struct scan *scan;
    lock_interval_fn *visit;
    struct gate gate;
    struct lock_ledger ledger;
    struct hold_pool holds;
    struct lock_tally tally;
    ARRAY(struct lock_state) states;
    ARRAY(size_t) spare_states;
    struct map *numbers; /* by process: address -> 1 + the state's index */
    uint32_t lock_count;
    struct map gap_ends; /* process and track, or TRACE_NONE for all -> when the latest gap ended */
    uint64_t gaps;
    int64_t now, until; /* until: the end of the filter's time */
    uint64_t open;      /* waits and holds that began before that and count */
    bool stopped;
};

static struct lock_state *lock_at(struct replay *replay, uint32_t process, uint64_t address) {
    uint64_t *number = map_at(&replay->numbers[process], address);
    if (!*number) {
        size_t index = replay->spare_states.count
                           ? replay->spare_states.items[--replay->spare_states.count]
                           : replay->states.count;
        array_extend(&replay->states, index + 1);
        replay->states.items[index] = (struct lock_state){
            .lock = {.id = replay->lock_count++, .process = process}, .address = address};
        *number = index + 1;
    }
    return &replay->states.items[*number - 1];
}

static struct lock_site *site_of(struct replay *replay, const struct lock_interval *at) {
    return tally_site(&replay->tally, at->lock, at->place);
}

static void add_blame(struct replay *replay, const struct lock_interval *wait,
                      struct lock_debt debt) {
    const struct lock_holder *holder =
        (const void *)interned_text(&replay->ledger.holders, debt.holder);
    struct lock_blame *blame =
        tally_blame(&replay->tally, &(struct lock_blame){wait->lock, holder->track, wait->track,
                                                         holder->place, wait->place, 0, 0});
    blame->time = add_clamped(blame->time, debt.time);
    blame->count++;
}

static bool matters(const struct replay *replay, const struct lock_interval *interval,
                    bool counted) {
    return counted && interval->start < replay->until;
}

static void remove_hold(struct replay *replay, struct lock_state *state, struct lock_hold *hold) {
    replay->open -= matters(replay, &hold->interval, hold->counted);
    holds_remove(&replay->holds, &state->holds, hold);
}

static void remove_wait(struct replay *replay, struct lock_state *state, struct lock_wait *wait) {
    replay->open -= matters(replay, &wait->interval, wait->counted);
    queue_remove(&replay->ledger, &state->queue, wait);
}

static void charge_holder(struct replay *replay, const struct lock_state *state,
                          struct lock_wait *wait, int64_t now) {
    const struct lock_hold *hold = holds_blocking(&replay->holds, &state->holds, &wait->interval);
    if (hold)
        queue_charge(&replay->ledger, &state->queue, wait, &hold->interval, now);
}

/* Returns its time inside the ranges, or -1 if it is not to be tallied. */
static int64_t end_interval(struct replay *replay, struct lock_interval *interval, bool counted,
                            int64_t now) {
    const struct filter *filter = &replay->scan->filter;
    interval->end = ZTRACE__MAX(now, interval->start);
    if (!counted || !filter_touches(filter, interval->start, interval->end) ||
        (filter->longer_than && subtract_clamped(now, interval->start) <= filter->longer_than))
        return -1;
    if (replay->visit)
        replay->visit(replay->scan->context, interval);
    return replay->tally.rows ? covered(&replay->ledger.time, interval->start, interval->end) : -1;
}

static void count_wait(struct lock_site *site, const struct lock_interval *wait, int64_t time) {
    histogram_add(&site->figures.wait, time);
    if (wait->blocker == TRACE_NONE)
        return;
    site->figures.contended++;
    if (lock_interval_length(wait) > lock_interval_length(&site->longest_wait))
        site->longest_wait = *wait;
}

static void end_wait(struct replay *replay, struct lock_state *state, struct lock_wait *wait,
                     const struct event *event) {
    size_t position = 0;
    wait->interval.given_up = event->kind == ZTRACE__LOCK_FAIL;
    charge_holder(replay, state, wait, event->time);
    int64_t time = end_interval(replay, &wait->interval, wait->counted, event->time);
    if (time >= 0) {
        count_wait(site_of(replay, &wait->interval), &wait->interval, time);
        for (struct lock_debt debt; (debt = wait_next_debt(wait, &position)).time;)
            add_blame(replay, &wait->interval, debt);
    }
    remove_wait(replay, state, wait);
}

static struct lock_interval interval_from(uint32_t lock, const struct event *event) {
    return (struct lock_interval){.lock = lock,
                                  .track = event->track,
                                  .start = event->time,
                                  .place = {event->site, event->stack, event->zone_site},
                                  .waiting = event->kind == ZTRACE__LOCK_WAIT,
                                  .shared = event_value(event, 1) != 0,
                                  .blocker = TRACE_NONE};
}

/* One that was obtained before the record begins is blamed all the same, at its release's place. */
static void release(struct replay *replay, struct lock_state *state, const struct event *event) {
    struct lock_hold *hold = holds_find(&replay->holds, &state->holds, event->track);
    struct lock_hold *oldest = hold_at(&replay->holds, state->holds.oldest);
    if (!hold && oldest && !oldest->interval.shared)
        hold = oldest; /* a semaphore, released by another thread */
    if (!hold) {
        struct lock_interval held = interval_from(state->lock.id, event);
        held.start = INT64_MIN;
        queue_release(&replay->ledger, &state->queue, &held, event->time);
    } else if (!hold->extra_obtains--) {
        queue_release(&replay->ledger, &state->queue, &hold->interval, event->time);
        int64_t time = end_interval(replay, &hold->interval, hold->counted, event->time);
        if (time >= 0)
            histogram_add(&site_of(replay, &hold->interval)->figures.hold, time);
        remove_hold(replay, state, hold);
    }
}

static void obtain(struct replay *replay, struct lock_state *state, const struct lock_hold *hold) {
    struct lock_hold *held = holds_find(&replay->holds, &state->holds, hold->interval.track);
    if (held) {
        held->extra_obtains++;
        return;
    }
    holds_add(&replay->holds, &state->holds, *hold);
    replay->open += matters(replay, &hold->interval, hold->counted);
}

/* A wait, an obtain or a failure. */
static void attempt(struct replay *replay, struct lock_state *state, const struct event *event) {
    struct lock_interval interval = interval_from(state->lock.id, event);
    struct lock_wait *wait = queue_find(&replay->ledger, &state->queue, event->track);
    bool counted = gate_passes(&replay->gate, event);
    if (event->kind == ZTRACE__LOCK_WAIT) {
        if (wait)
            remove_wait(replay, state, wait);
        queue_add(&replay->ledger, &state->queue, &interval, counted);
        replay->open += matters(replay, &interval, counted);
        return;
    }
    if (wait) {
        interval.place = wait->interval.place; /* one row, though they are two lines */
        end_wait(replay, state, wait, event);
    }
    if (counted && replay->tally.rows && filter_has_time(&replay->scan->filter, event->time)) {
        struct lock_figures *figures = &site_of(replay, &interval)->figures;
        figures->obtained += event->kind == ZTRACE__LOCK_OBTAIN;
        figures->failed += event->kind == ZTRACE__LOCK_FAIL;
    }
    if (event->kind == ZTRACE__LOCK_OBTAIN)
        obtain(replay, state, &(struct lock_hold){interval, .counted = counted});
}

static bool began_before_gap(const struct replay *replay, uint32_t process,
                             const struct lock_interval *interval) {
    const uint64_t *own = map_find(&replay->gap_ends, pair_key(process, interval->track));
    const uint64_t *all = map_find(&replay->gap_ends, pair_key(process, TRACE_NONE));
    return (own && interval->start < (int64_t)*own) || (all && interval->start < (int64_t)*all);
}

/* They may have ended in the gap, and would then seem to last for ever. */
static void forget_before_gaps(struct replay *replay, struct lock_state *state) {
    if (state->gaps_seen == replay->gaps)
        return;
    state->gaps_seen = replay->gaps;
    for (size_t i = state->queue.waits.count; i-- > 0;)
        if (began_before_gap(replay, state->lock.process, &state->queue.waits.items[i].interval))
            remove_wait(replay, state, &state->queue.waits.items[i]);
    for (struct lock_hold *hold = hold_at(&replay->holds, state->holds.newest); hold;
         hold = hold_at(&replay->holds, hold->older))
        if (began_before_gap(replay, state->lock.process, &hold->interval))
            remove_hold(replay, state, hold);
}

static void close_unfinished(struct replay *replay, struct lock_state *state, int64_t now) {
    forget_before_gaps(replay, state);
    while (state->queue.waits.count) {
        struct lock_wait *wait = queue_find(&replay->ledger, &state->queue,
                                            array_last(&state->queue.waits)->interval.track);
        wait->interval.unfinished = true;
        charge_holder(replay, state, wait, add_clamped(now, 1));
        if (end_interval(replay, &wait->interval, wait->counted, now) >= 0)
            array_push(&replay->tally.open.stuck, wait->interval);
        remove_wait(replay, state, wait);
    }
    for (struct lock_hold *hold; (hold = hold_at(&replay->holds, state->holds.oldest));) {
        hold->interval.unfinished = true;
        end_interval(replay, &hold->interval, hold->counted, now);
        remove_hold(replay, state, hold);
    }
    queue_free(&state->queue);
}

static void end_lock(struct replay *replay, struct lock_state *state, int64_t now) {
    close_unfinished(replay, state, now);
    if (!state->lock.name)
        state->lock.name = format_text("0x%" PRIx64, state->address);
    tally_end_lock(&replay->tally, state->lock);
    state->is_spare = true;
}

static bool add_event(void *context, const struct event *event) {
    struct replay *replay = context;
    uint32_t process = trace_track(replay->trace, event->track)->process;
    if (KIND_BIT(event->kind) & GAP_KINDS) {
        uint32_t track = event->kind == ZTRACE__DROPPED ? event->track : TRACE_NONE;
        *map_at(&replay->gap_ends, pair_key(process, track)) = (uint64_t)event->time;
        replay->gaps++;
        return true;
    }
    struct lock_state *state = lock_at(replay, process, event_value(event, 0));
    forget_before_gaps(replay, state);
    if (event->kind == ZTRACE__LOCK_NAME) {
        free(state->lock.name);
        state->lock.name = copy_bytes(event->text, event->text_size);
    } else if (event->kind == ZTRACE__LOCK_DESTROY) {
        end_lock(replay, state, event->time);
        map_remove(&replay->numbers[process], state->address);
        array_push(&replay->spare_states, (size_t)(state - replay->states.items));
    } else if (event->kind == ZTRACE__LOCK_RELEASE) {
        release(replay, state, event);
    } else {
        attempt(replay, state, event);
    }
    return true;
}

/* It stops between two moments, so that another scan can go on from there. */
static bool add_event_while_it_matters(void *context, const struct event *event) {
    struct replay *replay = context;
    replay->stopped = event->time >= replay->until && event->time > replay->now && !replay->open;
    replay->now = event->time;
    return !replay->stopped && add_event(replay, event);
}

static void replay_between(struct trace *trace, struct replay *replay, struct time_range time,
                           uint64_t kinds, scan_events_fn *visit) {
    struct scan scan = scan_unfiltered(replay->scan, replay, kinds);
    scan.filter = (struct filter){.ranges = &time, .range_count = 1};
    if (time.from < time.to && trace_kinds(trace) & kinds)
        scan_events(trace, &scan, visit);
}

static void replay_free(struct replay *replay) {
    for (uint32_t process = 0; process < trace_process_count(replay->trace); process++)
        map_free(&replay->numbers[process]);
    free(replay->numbers);
    array_free(&replay->states);
    array_free(&replay->spare_states);
    map_free(&replay->gap_ends);
    gate_close(&replay->gate);
    coverage_free(&replay->ledger.time);
    interner_free(&replay->ledger.holders);
    free(replay->ledger.by_track);
    hold_pool_free(&replay->holds);
}

/* Outside the time that matters only the names are read, which few chunks have. */
struct locks locks_collect_since(struct trace *trace, const struct scan *scan, int64_t since,
                                 size_t rows, lock_interval_fn *visit) {
    struct replay replay = {
        .trace = trace,
        .scan = scan,
        .visit = visit,
        .gate = gate_open(trace, scan),
        .ledger.time = coverage_of(&scan->filter),
        .tally = {.filter = &scan->filter, .rows = rows, .keeps_every_lock = visit != NULL},
        .now = INT64_MIN,
        .until = filter_end(&scan->filter)};
    replay.numbers = allocate(trace_process_count(trace), sizeof *replay.numbers);
    replay.ledger.by_track = allocate(trace_track_count(trace), sizeof *replay.ledger.by_track);
    replay_between(trace, &replay, (struct time_range){INT64_MIN, since}, NAMING_KINDS, add_event);
    replay_between(trace, &replay, (struct time_range){since, INT64_MAX},
                   NAMING_KINDS | USING_KINDS | GAP_KINDS, add_event_while_it_matters);
    if (replay.stopped)
        replay_between(trace, &replay, (struct time_range){replay.now, INT64_MAX}, NAMING_KINDS,
                       add_event);
    for (size_t i = 0; i < replay.states.count; i++) {
        struct lock_state *state = &replay.states.items[i];
        if (!state->is_spare)
            end_lock(&replay, state, trace_process(trace, state->lock.process)->end);
    }
    replay_free(&replay);
    return tally_finish(&replay.tally);
}
