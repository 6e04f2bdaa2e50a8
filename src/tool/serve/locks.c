/* Locks, from the analysis that the command prints. */
#include "tool/analyse/locks.h"
#include "tool/serve/answers.h"

enum {
    MAX_ROWS = 2000
};

/* The longest wait for each lock, else its longest hold, is where its row leads. */
struct lock_examples {
    ARRAY(struct lock_interval) by_lock;
    struct map by_pair; /* lock and waiting track: an index in `waits`, plus one */
    ARRAY(struct lock_interval) waits;
};

static void keep_longer(struct lock_interval *kept, const struct lock_interval *interval) {
    bool longer = subtract_clamped(interval->end, interval->start) >=
                  subtract_clamped(kept->end, kept->start);
    if (interval->waiting != kept->waiting ? interval->waiting : longer)
        *kept = *interval;
}

static void keep_example(void *context, const struct lock_interval *interval) {
    struct lock_examples *examples = context;
    array_extend(&examples->by_lock, (size_t)interval->lock + 1);
    keep_longer(&examples->by_lock.items[interval->lock], interval);
    if (!interval->waiting || interval->blocker == TRACE_NONE)
        return;
    uint64_t *number = map_at(&examples->by_pair, pair_key(interval->lock, interval->track));
    if (!*number) {
        array_push(&examples->waits, *interval);
        *number = examples->waits.count;
    }
    keep_longer(&examples->waits.items[*number - 1], interval);
}

static void write_example(const struct query *query, const struct lock_interval *interval) {
    if (!interval || !interval->end)
        return;
    json_object(query->json, "example");
    json_uint(query->json, "track", interval->track);
    write_time(query, "from", interval->start);
    write_time(query, "to", interval->end);
    json_end_object(query->json);
}

static void write_lock(const struct query *query, const struct locks *locks,
                       const struct lock_total *total, const struct lock_interval *example) {
    struct json *json = query->json;
    json_object(json, NULL);
    write_name(json, "name", lock_with_id(locks, total->lock)->name);
    json_uint(json, "obtained", total->figures.obtained);
    json_uint(json, "contended", total->figures.contended);
    json_int(json, "wait_ns", total->figures.wait.sum);
    json_int(json, "max_wait_ns", total->figures.wait.max);
    json_int(json, "hold_ns", total->figures.hold.sum);
    write_example(query, example);
    json_end_object(json);
}

static void write_blame(const struct query *query, const struct locks *locks,
                        const struct lock_blame *blame, const struct lock_examples *examples) {
    struct json *json = query->json;
    uint64_t number = map_get(&examples->by_pair, pair_key(blame->lock, blame->waiter_track));
    json_object(json, NULL);
    write_name(json, "name", lock_with_id(locks, blame->lock)->name);
    json_uint(json, "holder", blame->holder_track);
    write_name(json, "zone", trace_site(query->trace, blame->holder.zone_site)->name);
    json_uint(json, "waiter", blame->waiter_track);
    json_uint(json, "count", blame->count);
    json_int(json, "time", blame->time);
    write_example(query, number ? &examples->waits.items[number - 1] : NULL);
    json_end_object(json);
}

static void write_locks(const struct query *query, const struct locks *locks,
                        const struct lock_examples *examples) {
    json_array(query->json, "locks");
    for (size_t i = 0; i < locks->totals.count; i++) {
        const struct lock_total *total = &locks->totals.items[i];
        if (total->figures.obtained || total->figures.wait.count)
            write_lock(query, locks, total,
                       total->lock < examples->by_lock.count ? &examples->by_lock.items[total->lock]
                                                             : NULL);
    }
    json_end_array(query->json);
}

void answer_locks(struct query *query) {
    struct lock_examples examples = {0};
    struct scan scan = query_event_scan(query);
    scan.context = &examples;
    struct locks locks = locks_collect(query->trace, &scan, MAX_ROWS, keep_example);
    write_locks(query, &locks, &examples);
    json_array(query->json, "blames");
    for (size_t i = 0; i < locks.blames.count; i++)
        write_blame(query, &locks, &locks.blames.items[i], &examples);
    json_end_array(query->json);
    locks_free(&locks);
    array_free(&examples.by_lock);
    array_free(&examples.waits);
    map_free(&examples.by_pair);
}
