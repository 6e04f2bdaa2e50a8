/* Each thread's wait and hold is followed on its own, and nothing assumes that a lock has one
 * holder. So it does no harm when an obtain is timed just before the release that allowed it. */
#include "tool/analyse/locks.h"

#include "tool/base/buffer.h"
#include "tool/base/map.h"

#include <inttypes.h>

/* A thread's wait or hold in progress. */
struct claim {
    struct lock_interval interval;
    bool counted;
    uint32_t extra_obtains; /* of a recursive lock */
    int64_t charged_until;  /* of a wait, so that shared holders do not count its time twice */
    struct map charges;     /* of a wait: a blame's index -> time */
};

typedef ARRAY(struct claim) claim_list;

struct lock_state {
    claim_list waits, holds;
};

struct replay {
    const struct trace *trace;
    const struct scan *scan;
    lock_interval_fn *visit;
    struct gate gate;
    struct locks result;
    ARRAY(struct lock_state) states;
    struct map *numbers; /* by process: address -> 1 + the lock's index */
    struct interner site_keys, blame_keys;
};

static uint32_t lock_at(struct replay *replay, uint32_t process, uint64_t address) {
    uint64_t *number = map_at(&replay->numbers[process], address);
    if (!*number) {
        array_push(&replay->result.locks, (struct lock){.process = process, .address = address});
        *number = replay->result.locks.count;
        array_extend(&replay->states, (size_t)*number);
    }
    return (uint32_t)*number - 1;
}

static struct lock_site *site_of(struct replay *replay, const struct lock_interval *at) {
    const uint32_t key[] = {at->lock, at->place.site, at->place.stack, at->place.zone_site};
    uint32_t index = intern(&replay->site_keys, key, sizeof key);
    if (index == replay->result.sites.count)
        array_push(&replay->result.sites, (struct lock_site){.lock = at->lock, .place = at->place});
    return &replay->result.sites.items[index];
}

static uint32_t blame_of(struct replay *replay, const struct lock_interval *hold,
                         const struct lock_interval *wait) {
    const uint32_t key[] = {hold->lock,        hold->track,           hold->place.site,
                            hold->place.stack, hold->place.zone_site, wait->track,
                            wait->place.site,  wait->place.stack,     wait->place.zone_site};
    uint32_t index = intern(&replay->blame_keys, key, sizeof key);
    if (index == replay->result.blames.count)
        array_push(&replay->result.blames, (struct lock_blame){hold->lock, hold->track, wait->track,
                                                               hold->place, wait->place, 0, 0});
    return index;
}

static struct claim *find_claim(const claim_list *claims, uint32_t track) {
    for (size_t i = 0; i < claims->count; i++)
        if (claims->items[i].interval.track == track)
            return &claims->items[i];
    return NULL;
}

/* Keeps the order, oldest first. */
static void remove_claim(claim_list *claims, struct claim *claim) {
    map_free(&claim->charges);
    memmove(claim, claim + 1, (size_t)(claims->items + --claims->count - claim) * sizeof *claim);
}

static void charge(struct replay *replay, struct claim *wait, const struct claim *hold,
                   int64_t now) {
    const struct lock_interval *held = &hold->interval;
    int64_t from = ZTRACE__MAX(wait->charged_until, held->start);
    if (from >= now || held->track == wait->interval.track ||
        (held->shared && wait->interval.shared))
        return;
    wait->charged_until = now;
    wait->interval.blocker = held->track;
    wait->interval.blocker_place = held->place;
    struct time_range *most = &wait->interval.culprit_time;
    if (subtract_clamped(now, from) > subtract_clamped(most->to, most->from)) {
        *most = (struct time_range){from, now};
        wait->interval.culprit = held->track;
    }
    int64_t time = filter_overlap(&replay->scan->filter, from, now);
    if (wait->counted && time > 0)
        *map_at(&wait->charges, blame_of(replay, held, &wait->interval)) += (uint64_t)time;
}

static void charge_holders(struct replay *replay, struct claim *wait, int64_t now) {
    const claim_list *holds = &replay->states.items[wait->interval.lock].holds;
    for (size_t i = 0; i < holds->count; i++)
        charge(replay, wait, &holds->items[i], now);
}

/* Ends the claim's interval. Returns its time inside the ranges, or -1 if it is filtered out. */
static int64_t close_claim(struct replay *replay, struct claim *claim, int64_t now) {
    const struct filter *filter = &replay->scan->filter;
    struct lock_interval *interval = &claim->interval;
    interval->end = ZTRACE__MAX(now, interval->start);
    int64_t inside = filter_overlap(filter, interval->start, interval->end);
    if (!claim->counted || (!inside && !filter_has_time(filter, interval->start)) ||
        (filter->longer_than && subtract_clamped(now, interval->start) <= filter->longer_than))
        return -1;
    if (replay->visit)
        replay->visit(replay->scan->context, interval);
    return inside;
}

static void count_wait(struct lock_site *site, const struct lock_interval *wait, int64_t time) {
    histogram_add(&site->figures.wait, time);
    if (wait->blocker == TRACE_NONE)
        return;
    site->figures.contended++;
    if (lock_interval_length(wait) > lock_interval_length(&site->longest_wait))
        site->longest_wait = *wait;
}

static void end_wait(struct replay *replay, struct claim *wait, int64_t now) {
    charge_holders(replay, wait, now);
    int64_t time = close_claim(replay, wait, now);
    if (time >= 0) {
        count_wait(site_of(replay, &wait->interval), &wait->interval, time);
        size_t position = 0;
        for (const struct map_entry *entry; (entry = map_next(&wait->charges, &position));) {
            struct lock_blame *blame = &replay->result.blames.items[entry->key];
            blame->time = add_clamped(blame->time, (int64_t)entry->value);
            blame->count++;
        }
    }
    remove_claim(&replay->states.items[wait->interval.lock].waits, wait);
}

static void release(struct replay *replay, struct lock_state *state, const struct event *event) {
    struct claim *hold = find_claim(&state->holds, event->track);
    if (!hold && state->holds.count && !state->holds.items->interval.shared)
        hold = state->holds.items; /* a semaphore, released by another thread */
    if (!hold || hold->extra_obtains--)
        return;
    for (size_t i = 0; i < state->waits.count; i++)
        charge(replay, &state->waits.items[i], hold, event->time);
    int64_t time = close_claim(replay, hold, event->time);
    if (time >= 0)
        histogram_add(&site_of(replay, &hold->interval)->figures.hold, time);
    remove_claim(&state->holds, hold);
}

static void obtain(struct lock_state *state, const struct claim *claim) {
    struct claim *held = find_claim(&state->holds, claim->interval.track);
    if (held)
        held->extra_obtains++;
    else
        array_push(&state->holds, *claim);
}

static struct claim claim_of(const struct replay *replay, uint32_t lock,
                             const struct event *event) {
    struct lock_interval interval = {.lock = lock,
                                     .track = event->track,
                                     .start = event->time,
                                     .place = {event->site, event->stack, event->zone_site},
                                     .waiting = event->kind == ZTRACE__LOCK_WAIT,
                                     .shared = event_value(event, 1) != 0,
                                     .blocker = TRACE_NONE};
    return (struct claim){.interval = interval,
                          .counted = gate_passes(&replay->gate, event),
                          .charged_until = event->time};
}

/* A wait, an obtain or a failure. */
static void attempt(struct replay *replay, uint32_t lock, const struct event *event) {
    struct lock_state *state = &replay->states.items[lock];
    struct claim claim = claim_of(replay, lock, event),
                 *wait = find_claim(&state->waits, event->track);
    if (event->kind == ZTRACE__LOCK_WAIT) {
        if (wait)
            remove_claim(&state->waits, wait);
        array_push(&state->waits, claim);
        return;
    }
    if (wait) {
        claim.interval.place = wait->interval.place; /* one row, though they are two lines */
        end_wait(replay, wait, event->time);
    }
    if (claim.counted && filter_has_time(&replay->scan->filter, event->time)) {
        struct lock_figures *figures = &site_of(replay, &claim.interval)->figures;
        figures->obtained += event->kind == ZTRACE__LOCK_OBTAIN;
        figures->failed += event->kind == ZTRACE__LOCK_FAIL;
    }
    if (event->kind == ZTRACE__LOCK_OBTAIN)
        obtain(state, &claim);
}

static void close_unfinished(struct replay *replay, uint32_t lock, int64_t now) {
    struct lock_state *state = &replay->states.items[lock];
    for (size_t i = 0; i < state->waits.count; i++) {
        struct claim *wait = &state->waits.items[i];
        wait->interval.unfinished = true;
        charge_holders(replay, wait, add_clamped(now, 1));
        if (close_claim(replay, wait, now) >= 0)
            array_push(&replay->result.stuck, wait->interval);
        map_free(&wait->charges);
    }
    for (size_t i = 0; i < state->holds.count; i++) {
        state->holds.items[i].interval.unfinished = true;
        close_claim(replay, &state->holds.items[i], now);
    }
    array_free(&state->waits);
    array_free(&state->holds);
}

static bool add_event(void *context, const struct event *event) {
    struct replay *replay = context;
    uint32_t process = trace_track(replay->trace, event->track)->process;
    uint32_t index = lock_at(replay, process, event_value(event, 0));
    struct lock *lock = &replay->result.locks.items[index];
    if (event->kind == ZTRACE__LOCK_NAME) {
        free(lock->name);
        lock->name = copy_bytes(event->text, event->text_size);
    } else if (event->kind == ZTRACE__LOCK_DESTROY) {
        close_unfinished(replay, index, event->time);
        map_remove(&replay->numbers[process], lock->address);
    } else if (event->kind == ZTRACE__LOCK_RELEASE) {
        release(replay, &replay->states.items[index], event);
    } else {
        attempt(replay, index, event);
    }
    return true;
}

static void lock_figures_add(struct lock_figures *into, const struct lock_figures *from) {
    into->obtained += from->obtained;
    into->contended += from->contended;
    into->failed += from->failed;
    histogram_add_all(&into->wait, &from->wait);
    histogram_add_all(&into->hold, &from->hold);
}

static void lock_figures_free(struct lock_figures *figures) {
    histogram_free(&figures->wait);
    histogram_free(&figures->hold);
}

int lock_figures_compare(const struct lock_figures *a, const struct lock_figures *b) {
    return a->wait.sum != b->wait.sum ? COMPARE(b->wait.sum, a->wait.sum)
                                      : COMPARE(b->hold.sum, a->hold.sum);
}

static int by_wait(const void *a, const void *b) {
    return lock_figures_compare(&((const struct lock_site *)a)->figures,
                                &((const struct lock_site *)b)->figures);
}

static int by_time(const void *a, const void *b) {
    return COMPARE(((const struct lock_blame *)b)->time, ((const struct lock_blame *)a)->time);
}

/* Only at the end is each lock's name known. */
static void keep_selected(struct locks *result) {
    size_t sites = 0, blames = 0, stuck = 0;
    struct lock *locks = result->locks.items;
    for (size_t i = 0; i < result->sites.count; i++) {
        struct lock_site *site = &result->sites.items[i];
        if (locks[site->lock].selected) {
            lock_figures_add(&locks[site->lock].figures, &site->figures);
            result->sites.items[sites++] = *site;
        } else {
            lock_figures_free(&site->figures);
        }
    }
    for (size_t i = 0; i < result->blames.count; i++)
        if (locks[result->blames.items[i].lock].selected && result->blames.items[i].count)
            result->blames.items[blames++] = result->blames.items[i];
    for (size_t i = 0; i < result->stuck.count; i++)
        if (locks[result->stuck.items[i].lock].selected)
            result->stuck.items[stuck++] = result->stuck.items[i];
    result->sites.count = sites;
    result->blames.count = blames;
    result->stuck.count = stuck;
}

static void finish(struct replay *replay) {
    for (uint32_t i = 0; i < replay->result.locks.count; i++) {
        struct lock *lock = &replay->result.locks.items[i];
        close_unfinished(replay, i, trace_process(replay->trace, lock->process)->end);
        if (!lock->name)
            lock->name = format_text("0x%" PRIx64, lock->address);
        lock->selected = filter_has_name(&replay->scan->filter, lock->name);
    }
    keep_selected(&replay->result);
    array_sort(&replay->result.sites, by_wait);
    array_sort(&replay->result.blames, by_time);
}

struct locks locks_collect(struct trace *trace, const struct scan *scan, lock_interval_fn *visit) {
    struct replay replay = {
        .trace = trace, .scan = scan, .visit = visit, .gate = gate_open(trace, scan)};
    struct scan all = scan_unfiltered(scan, &replay, 0);
    all.kinds = KIND_BIT(ZTRACE__LOCK_NAME) | KIND_BIT(ZTRACE__LOCK_WAIT) |
                KIND_BIT(ZTRACE__LOCK_OBTAIN) | KIND_BIT(ZTRACE__LOCK_RELEASE) |
                KIND_BIT(ZTRACE__LOCK_FAIL) | KIND_BIT(ZTRACE__LOCK_DESTROY);
    replay.numbers = allocate(trace_process_count(trace), sizeof *replay.numbers);
    scan_events(trace, &all, add_event);
    finish(&replay);
    for (uint32_t process = 0; process < trace_process_count(trace); process++)
        map_free(&replay.numbers[process]);
    free(replay.numbers);
    array_free(&replay.states);
    interner_free(&replay.site_keys);
    interner_free(&replay.blame_keys);
    gate_close(&replay.gate);
    return replay.result;
}

void locks_free(struct locks *locks) {
    for (size_t i = 0; i < locks->locks.count; i++) {
        free(locks->locks.items[i].name);
        lock_figures_free(&locks->locks.items[i].figures);
    }
    for (size_t i = 0; i < locks->sites.count; i++)
        lock_figures_free(&locks->sites.items[i].figures);
    array_free(&locks->locks);
    array_free(&locks->sites);
    array_free(&locks->blames);
    array_free(&locks->stuck);
}

/* Site 0 starts with all the time, and keeps what is in no zone. */
static bool add_self_times(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                           size_t count) {
    (void)worker, (void)track;
    for (size_t i = 0; i < count; i++) {
        *map_at(context, zones[i].site) += (uint64_t)zones[i].self;
        *map_at(context, 0) -= (uint64_t)zones[i].self;
    }
    return true;
}

uint32_t lock_culprit_zone(struct trace *trace, const struct lock_interval *wait) {
    struct map times = {0};
    struct filter filter = {.ranges = &wait->culprit_time,
                            .range_count = 1,
                            .tracks = &wait->culprit,
                            .track_count = 1};
    *map_at(&times, 0) = (uint64_t)subtract_clamped(wait->culprit_time.to, wait->culprit_time.from);
    scan_zones(trace, &(struct scan){.filter = filter, .context = &times}, add_self_times);
    struct map_entry most = {0};
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&times, &position));)
        if ((int64_t)entry->value > (int64_t)most.value)
            most = *entry;
    map_free(&times);
    return (uint32_t)most.key;
}
