#include "tool/commands/show_lock_waits.h"

#include "tool/commands/show.h"

static void json_wait(struct json *json, struct trace *trace, const struct lock *lock,
                      const struct lock_interval *wait) {
    uint32_t site = lock_culprit_zone(trace, wait);
    json_object(json, NULL);
    json_string(json, "lock", lock->name);
    json_track_members(json, trace, wait->track);
    json_int(json, "start_ns", wait->start);
    json_int(json, "time_ns", lock_interval_length(wait));
    json_object(json, "culprit");
    json_track_members(json, trace, wait->culprit);
    json_string(json, "zone", site ? trace_site(trace, site)->name : NULL);
    json_end_object(json);
    json_end_object(json);
}

static void add_wait(struct table *table, struct trace *trace, const struct lock *lock,
                     const struct lock_interval *wait) {
    uint32_t site = lock_culprit_zone(trace, wait);
    char *name = name_in_process(trace, lock->process, lock->name);
    table_text(table, name);
    table_duration(table, lock_interval_length(wait));
    table_text(table, show_moment(trace, wait->start).text);
    table_track(table, trace, wait->track);
    table_track(table, trace, wait->culprit);
    table_text(table, site ? trace_site(trace, site)->name : "(no zone)");
    table_source(table, trace_site(trace, site)->file, trace_site(trace, site)->line);
    free(name);
}

void show_lock_waits(struct trace *trace, const struct locks *locks, const lock_wait_list *waits,
                     struct json *json, const char *key, const char *title) {
    if (json) {
        json_array(json, key);
        for (size_t i = 0; i < waits->count; i++)
            json_wait(json, trace, lock_with_id(locks, waits->items[i].lock), &waits->items[i]);
        json_end_array(json);
    } else if (waits->count) {
        print_heading("%s", title);
        struct table table =
            table_start("Lock|>Waited|>Start|Waiter?|Holder|Holder was in|Source?");
        for (size_t i = 0; i < waits->count; i++)
            add_wait(&table, trace, lock_with_id(locks, waits->items[i].lock), &waits->items[i]);
        table_print(&table);
    }
}
