/* Sums of what the replay in locks.c found. */
#include "tool/analyse/locks.h"

#include "tool/base/buffer.h"
#include "tool/base/map.h"

#include <inttypes.h>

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

static int by_start(const void *first, const void *second) {
    const struct lock_interval *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->track, b->track);
}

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
        if (locks[result->blames.items[i].lock].selected)
            result->blames.items[blames++] = result->blames.items[i];
    for (size_t i = 0; i < result->stuck.count; i++)
        if (locks[result->stuck.items[i].lock].selected)
            result->stuck.items[stuck++] = result->stuck.items[i];
    result->sites.count = sites;
    result->blames.count = blames;
    result->stuck.count = stuck;
}

void locks_finish(struct locks *locks, const struct filter *filter) {
    for (size_t i = 0; i < locks->locks.count; i++) {
        struct lock *lock = &locks->locks.items[i];
        if (!lock->name)
            lock->name = format_text("0x%" PRIx64, lock->address);
        lock->selected = filter_has_name(filter, lock->name);
    }
    keep_selected(locks);
    array_sort(&locks->sites, by_wait);
    array_sort(&locks->blames, by_time);
    array_sort(&locks->stuck, by_start);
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
