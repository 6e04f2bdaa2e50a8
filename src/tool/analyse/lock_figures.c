/* Questions about what the replay in locks.c found. */
#include "tool/analyse/locks.h"

#include "tool/base/map.h"

static int against_id(const void *id, const void *lock) {
    return COMPARE(*(const uint32_t *)id, ((const struct lock *)lock)->id);
}

const struct lock *lock_with_id(const struct locks *locks, uint32_t id) {
    if (id < locks->locks.count && locks->locks.items[id].id == id)
        return &locks->locks.items[id];
    return bsearch(&id, locks->locks.items, locks->locks.count, sizeof(struct lock), against_id);
}

static int by_length(const void *first, const void *second) {
    const struct lock_interval *a = first, *b = second;
    if (lock_interval_length(a) != lock_interval_length(b))
        return COMPARE(lock_interval_length(b), lock_interval_length(a));
    return lock_waits_by_start(a, b);
}

int lock_waits_by_start(const void *first, const void *second) {
    const struct lock_interval *a = first, *b = second;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return COMPARE(pair_key(a->track, a->lock), pair_key(b->track, b->lock));
}

void lock_waits_keep_longest(lock_wait_list *waits, size_t limit) {
    size_t kept = 0;
    for (size_t i = 0; i < waits->count; i++)
        if (waits->items[i].culprit_time.to > waits->items[i].culprit_time.from)
            waits->items[kept++] = waits->items[i];
    waits->count = kept;
    array_sort_first(waits, limit, by_length);
    waits->count = ZTRACE__MIN(kept, limit);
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
        if ((int64_t)entry->value > (int64_t)most.value ||
            (entry->value == most.value && entry->key < most.key))
            most = *entry;
    map_free(&times);
    return (uint32_t)most.key;
}
