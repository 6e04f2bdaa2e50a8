/* A release is charged to each waiter in turn, unless there are many. Those that sat through all of
 * the hold then form a crowd, which is charged once. A member takes its part as it leaves: what
 * the crowd's sums have grown by since it joined. */
#include "tool/analyse/lock_queue.h"

enum {
    CROWD = 64 /* waiters; with more, a row for each pair of threads would be too many rows */
};

struct lock_crowd {
    size_t size; /* the members are the first in the queue */
    ARRAY(struct lock_debt) debts;
    ARRAY(struct lock_interval) longest; /* holds, each at least as long as all later ones */
    int64_t charged_until;
};

static uint32_t holder_of(struct lock_ledger *ledger, const struct lock_queue *queue,
                          const struct lock_interval *hold) {
    struct lock_holder holder = {queue->waits.count > CROWD ? TRACE_NONE : hold->track,
                                 hold->place};
    return intern(&ledger->holders, &holder, sizeof holder);
}

static void file_latest_debt(struct lock_wait *wait) {
    if (wait->latest.time)
        *map_at(&wait->debts, wait->latest.holder) += (uint64_t)wait->latest.time;
    wait->latest.time = 0;
}

static void add_debt(struct lock_wait *wait, struct lock_debt debt) {
    if (debt.holder != wait->latest.holder)
        file_latest_debt(wait);
    wait->latest = (struct lock_debt){debt.holder, add_clamped(wait->latest.time, debt.time)};
}

struct lock_debt wait_next_debt(struct lock_wait *wait, size_t *position) {
    if (!wait->debts.count)
        return (*position)++ ? (struct lock_debt){0} : wait->latest;
    file_latest_debt(wait);
    const struct map_entry *entry = map_next(&wait->debts, position);
    return entry ? (struct lock_debt){(uint32_t)entry->key, (int64_t)entry->value}
                 : (struct lock_debt){0};
}

static void suspect(struct lock_interval *wait, uint32_t track, struct time_range time) {
    struct time_range most = wait->culprit_time;
    if (subtract_clamped(time.to, time.from) > subtract_clamped(most.to, most.from)) {
        wait->culprit_time = time;
        wait->culprit = track;
    }
}

static void block(struct lock_wait *wait, const struct lock_interval *hold, int64_t until) {
    wait->charged_until = until;
    wait->interval.blocker = hold->track;
    wait->interval.blocker_place = hold->place;
}

static void charge(const struct lock_ledger *ledger, struct lock_wait *wait,
                   const struct lock_interval *hold, uint32_t holder, int64_t now) {
    int64_t from = ZTRACE__MAX(wait->charged_until, hold->start);
    if (from >= now || !lock_hold_blocks(hold, &wait->interval))
        return;
    block(wait, hold, now);
    suspect(&wait->interval, hold->track, (struct time_range){from, now});
    add_debt(wait, (struct lock_debt){holder, covered(&ledger->time, from, now)});
}

void queue_charge(struct lock_ledger *ledger, const struct lock_queue *queue,
                  struct lock_wait *wait, const struct lock_interval *hold, int64_t now) {
    charge(ledger, wait, hold, holder_of(ledger, queue, hold), now);
}

static void charge_crowd(const struct lock_ledger *ledger, struct lock_crowd *crowd,
                         struct lock_interval hold, uint32_t holder, int64_t now) {
    size_t index = 0;
    hold.start = ZTRACE__MAX(hold.start, crowd->charged_until);
    hold.end = now;
    if (hold.start >= now)
        return;
    while (index < crowd->debts.count && crowd->debts.items[index].holder != holder)
        index++;
    array_extend(&crowd->debts, index + 1);
    struct lock_debt *debt = &crowd->debts.items[index];
    *debt = (struct lock_debt){holder,
                               add_clamped(debt->time, covered(&ledger->time, hold.start, now))};
    while (crowd->longest.count &&
           lock_interval_length(array_last(&crowd->longest)) < lock_interval_length(&hold))
        crowd->longest.count--;
    array_push(&crowd->longest, hold);
}

static void join_crowd(struct lock_crowd *crowd, struct lock_wait *wait) {
    wait->charged_until = crowd->charged_until;
    wait->crowd_debts_before.count = 0;
    for (size_t i = 0; i < crowd->debts.count; i++)
        array_push(&wait->crowd_debts_before, crowd->debts.items[i].time);
}

/* NULL if there has been none. */
static const struct lock_interval *longest_since(const struct lock_crowd *crowd, int64_t time) {
    size_t low = 0;
    for (size_t high = crowd->longest.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (crowd->longest.items[middle].start < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < crowd->longest.count ? &crowd->longest.items[low] : NULL;
}

static void take_part(const struct lock_crowd *crowd, struct lock_wait *wait) {
    const struct lock_interval *longest = longest_since(crowd, wait->charged_until);
    if (!longest)
        return;
    suspect(&wait->interval, longest->track, (struct time_range){longest->start, longest->end});
    block(wait, array_last(&crowd->longest), array_last(&crowd->longest)->end);
    array_extend(&wait->crowd_debts_before, crowd->debts.count);
    for (size_t i = 0; i < crowd->debts.count; i++)
        add_debt(wait, (struct lock_debt){crowd->debts.items[i].holder,
                                          crowd->debts.items[i].time -
                                              wait->crowd_debts_before.items[i]});
}

static void break_up_crowd(struct lock_queue *queue) {
    if (!queue->crowd)
        return;
    for (size_t i = 0; i < queue->crowd->size; i++)
        take_part(queue->crowd, &queue->waits.items[i]);
    array_free(&queue->crowd->debts);
    array_free(&queue->crowd->longest);
    free(queue->crowd);
    queue->crowd = NULL;
}

/* A shared hold does not block all alike, and too many places make joining slow. */
void queue_release(struct lock_ledger *ledger, struct lock_queue *queue,
                   const struct lock_interval *hold, int64_t now) {
    bool is_crowded = queue->waits.count > CROWD && !hold->shared;
    if (!is_crowded || (queue->crowd && queue->crowd->debts.count > CROWD))
        break_up_crowd(queue);
    if (!queue->waits.count)
        return;
    uint32_t holder = holder_of(ledger, queue, hold);
    for (size_t i = queue->crowd ? queue->crowd->size : 0; i < queue->waits.count; i++)
        charge(ledger, &queue->waits.items[i], hold, holder, now);
    if (queue->crowd)
        charge_crowd(ledger, queue->crowd, *hold, holder, now);
    else if (is_crowded)
        queue->crowd = allocate(1, sizeof *queue->crowd);
    else
        return;
    queue->crowd->charged_until = now;
    while (queue->crowd->size < queue->waits.count)
        join_crowd(queue->crowd, &queue->waits.items[queue->crowd->size++]);
}

/* Exchanges it with the one at the index, and returns it there. */
static struct lock_wait *move_to(struct lock_ledger *ledger, struct lock_queue *queue,
                                 struct lock_wait *wait, size_t index) {
    swap_items(wait, &queue->waits.items[index], sizeof *wait);
    ledger->by_track[wait->interval.track].hint = (uint32_t)(wait - queue->waits.items);
    ledger->by_track[queue->waits.items[index].interval.track].hint = (uint32_t)index;
    return &queue->waits.items[index];
}

static struct lock_wait *leave_crowd(struct lock_ledger *ledger, struct lock_queue *queue,
                                     struct lock_wait *wait) {
    if (!queue->crowd || wait >= queue->waits.items + queue->crowd->size)
        return wait;
    take_part(queue->crowd, wait);
    return move_to(ledger, queue, wait, --queue->crowd->size);
}

struct lock_wait *queue_find(struct lock_ledger *ledger, struct lock_queue *queue, uint32_t track) {
    struct lock_waiter waiter = ledger->by_track[track];
    for (size_t tried = 0; waiter.waits && tried < queue->waits.count; tried++) {
        struct lock_wait *wait = &queue->waits.items[(waiter.hint + tried) % queue->waits.count];
        if (wait->interval.track == track)
            return leave_crowd(ledger, queue, wait);
    }
    return NULL;
}

void queue_add(struct lock_ledger *ledger, struct lock_queue *queue,
               const struct lock_interval *interval, bool counted) {
    ledger->by_track[interval->track].waits++;
    ledger->by_track[interval->track].hint = (uint32_t)queue->waits.count;
    array_push(&queue->waits, (struct lock_wait){.interval = *interval,
                                                 .counted = counted,
                                                 .charged_until = interval->start});
}

void queue_remove(struct lock_ledger *ledger, struct lock_queue *queue, struct lock_wait *wait) {
    wait = leave_crowd(ledger, queue, wait);
    wait = move_to(ledger, queue, wait, --queue->waits.count);
    ledger->by_track[wait->interval.track].waits--;
    map_free(&wait->debts);
    array_free(&wait->crowd_debts_before);
}

void queue_free(struct lock_queue *queue) {
    break_up_crowd(queue);
    array_free(&queue->waits);
}
