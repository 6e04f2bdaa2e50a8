#include "tool/analyse/locks.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"
#include "tool/commands/show_lock_waits.h"
#include "tool/symbols/stacks.h"

enum {
    USUAL_ROWS = 10
};

static uint64_t limit = LIMIT_NOT_GIVEN;

static const struct command_option options[] = {
    {"--limit", OPTION_COUNT, &limit, "N", "rows in each table (default 10; 0 for all)"}, {0}};

struct report {
    struct trace *trace;
    struct json *json;
    struct locks locks;
};

static void json_lock_members(const struct report *report, uint32_t id) {
    const struct lock *lock = lock_with_id(&report->locks, id);
    json_string(report->json, "lock", lock->name);
    json_uint(report->json, "lock_id", id);
    json_uint(report->json, "pid", trace_process(report->trace, lock->process)->pid);
}

static void json_times(struct json *json, const char *key, const struct histogram *times) {
    json_object(json, key);
    json_uint(json, "count", times->count);
    json_int(json, "total_ns", times->sum);
    json_spread_members(json, times);
    json_end_object(json);
}

static void json_figures_and_end(struct json *json, const struct lock_figures *figures) {
    json_uint(json, "obtained", figures->obtained);
    json_uint(json, "contended", figures->contended);
    json_uint(json, "failed", figures->failed);
    json_times(json, "wait", &figures->wait);
    json_times(json, "hold", &figures->hold);
    json_end_object(json);
}

static void json_where(const struct report *report, const struct lock_place *at) {
    struct place place = place_of(report->trace, at->site, at->stack);
    json_place_members(report->json, &place);
    json_string(report->json, "zone",
                at->zone_site ? trace_site(report->trace, at->zone_site)->name : NULL);
}

static const struct lock_place *blocker_place(const struct lock_interval *wait) {
    return wait->blocker == TRACE_NONE ? NULL : &wait->blocker_place;
}

static void json_party(const struct report *report, const char *key, uint32_t track,
                       const struct lock_place *at) {
    if (!at) {
        json_null(report->json, key);
        return;
    }
    json_object(report->json, key);
    if (track != TRACE_NONE)
        json_track_members(report->json, report->trace, track);
    json_where(report, at);
    json_end_object(report->json);
}

static void json_conflicts(const struct report *report) {
    struct json *json = report->json;
    const struct locks *locks = &report->locks;
    json_array(json, "blocked");
    for (size_t i = 0; i < locks->blames.count; i++) {
        const struct lock_blame *blame = &locks->blames.items[i];
        json_object(json, NULL);
        json_lock_members(report, blame->lock);
        json_party(report, "holder", blame->holder_track, &blame->holder);
        json_party(report, "waiter", blame->waiter_track, &blame->waiter);
        json_uint(json, "count", blame->count);
        json_int(json, "time_ns", blame->time);
        json_end_object(json);
    }
    json_end_array(json);
    json_array(json, "still_waiting");
    for (size_t i = 0; i < locks->stuck.count; i++) {
        const struct lock_interval *wait = &locks->stuck.items[i];
        json_object(json, NULL);
        json_lock_members(report, wait->lock);
        json_party(report, "holder", wait->blocker, blocker_place(wait));
        json_party(report, "waiter", wait->track, &wait->place);
        json_int(json, "start_ns", wait->start);
        json_int(json, "time_ns", subtract_clamped(wait->end, wait->start));
        json_end_object(json);
    }
    json_end_array(json);
}

static void show_longest_waits(const struct report *report) {
    lock_wait_list waits = report->locks.longest_waits;
    waits.count = rows_to_show(waits.count, limit, USUAL_ROWS, NULL);
    show_lock_waits(report->trace, &report->locks, &waits, report->json, "longest_waits",
                    "The longest wait at each call site");
}

static void print_json(const struct report *report) {
    struct json *json = report->json;
    json_object(json, NULL);
    json_array(json, "locks");
    for (size_t i = 0; i < report->locks.totals.count; i++) {
        json_object(json, NULL);
        json_lock_members(report, report->locks.totals.items[i].lock);
        json_figures_and_end(json, &report->locks.totals.items[i].figures);
    }
    json_end_array(json);
    json_array(json, "sites");
    for (size_t i = 0; i < report->locks.sites.count; i++) {
        const struct lock_site *site = &report->locks.sites.items[i];
        json_object(json, NULL);
        json_lock_members(report, site->lock);
        json_where(report, &site->place);
        json_figures_and_end(json, &site->figures);
    }
    json_end_array(json);
    json_conflicts(report);
    show_longest_waits(report);
    json_end_object(json);
    json_end_line(json);
}

static void add_lock(struct table *table, const struct report *report, uint32_t id) {
    const struct lock *lock = lock_with_id(&report->locks, id);
    char *name = name_in_process(report->trace, lock->process, lock->name);
    table_text(table, name);
    free(name);
}

#define FIGURE_TITLES ">Taken|>Contended|>Failed?|>Waited|>Longest|>Held|>Longest?"

static void add_figures(struct table *table, const struct lock_figures *figures) {
    table_count(table, figures->obtained);
    table_count(table, figures->contended);
    table_count(table, figures->failed);
    table_duration(table, figures->wait.sum);
    table_duration(table, figures->wait.max);
    table_duration(table, figures->hold.sum);
    table_duration(table, figures->hold.max);
}

static void add_where(struct table *table, const struct report *report,
                      const struct lock_place *at) {
    struct place place = place_of(report->trace, at->site, at->stack);
    struct buffer text = {0};
    if (place.line)
        buffer_printf(&text, "%s:%u", path_base_name(place.file), place.line);
    else
        buffer_text(&text, *place.function ? place.function : "(unknown)");
    if (at->zone_site)
        buffer_printf(&text, " in %s", trace_site(report->trace, at->zone_site)->name);
    table_text(table, buffer_string(&text));
    buffer_free(&text);
}

static void add_party(struct table *table, const struct report *report, uint32_t track,
                      const struct lock_place *at) {
    if (!at) {
        table_text(table, "(unknown)");
        table_text(table, "");
        return;
    }
    if (track == TRACE_NONE)
        table_text(table, "(many)");
    else
        table_track(table, report->trace, track);
    add_where(table, report, at);
}

static void end_table(struct table *table, size_t count, size_t shown) {
    table_print(table);
    print_rows_left_out(count, shown);
}

static void print_figures(const struct report *report) {
    struct table table = table_start("Lock|" FIGURE_TITLES);
    for (size_t i = 0; i < report->locks.totals.count; i++) {
        add_lock(&table, report, report->locks.totals.items[i].lock);
        add_figures(&table, &report->locks.totals.items[i].figures);
    }
    end_table(&table, report->locks.total_count, report->locks.totals.count);
    print_heading("By call site");
    table = table_start("Lock|Taken at|" FIGURE_TITLES);
    for (size_t i = 0; i < report->locks.sites.count; i++) {
        const struct lock_site *site = &report->locks.sites.items[i];
        add_lock(&table, report, site->lock);
        add_where(&table, report, &site->place);
        add_figures(&table, &site->figures);
    }
    end_table(&table, report->locks.site_count, report->locks.sites.count);
}

static void print_blames(const struct report *report) {
    print_heading("Who blocked whom");
    struct table table = table_start("Lock|>Waited|>Times|Holder|Taken at|Waiter|Waiting at?");
    for (size_t i = 0; i < report->locks.blames.count; i++) {
        const struct lock_blame *blame = &report->locks.blames.items[i];
        add_lock(&table, report, blame->lock);
        table_duration(&table, blame->time);
        table_count(&table, blame->count);
        add_party(&table, report, blame->holder_track, &blame->holder);
        add_party(&table, report, blame->waiter_track, &blame->waiter);
    }
    end_table(&table, report->locks.blame_count, report->locks.blames.count);
}

static void print_stuck(const struct report *report) {
    print_heading("Still waiting when the trace ends");
    struct table table = table_start("Lock|>Waited|Holder|Taken at|Waiter|Waiting at");
    for (size_t i = 0; i < report->locks.stuck.count; i++) {
        const struct lock_interval *wait = &report->locks.stuck.items[i];
        add_lock(&table, report, wait->lock);
        table_duration(&table, subtract_clamped(wait->end, wait->start));
        add_party(&table, report, wait->blocker, blocker_place(wait));
        add_party(&table, report, wait->track, &wait->place);
    }
    end_table(&table, report->locks.stuck_count, report->locks.stuck.count);
}

static void print_text(const struct report *report) {
    if (report->locks.totals.count)
        print_figures(report);
    else if (trace_kinds(report->trace) & KIND_BIT(ZTRACE__LOCK_OBTAIN))
        print_line(STYLE_PLAIN, "No locks pass the filters.");
    else
        print_line(STYLE_PLAIN, "The trace records no locks.");
    show_longest_waits(report);
    if (report->locks.blames.count)
        print_blames(report);
    if (report->locks.stuck.count)
        print_stuck(report);
}

static int run(struct invocation *call) {
    struct report report = {.trace = call->input.trace, .json = call->json};
    size_t rows = rows_to_show(SIZE_MAX, limit, USUAL_ROWS, call->json);
    report.locks = locks_collect(call->input.trace, &call->input.scan, rows, NULL);
    call->input.names_checked = true;
    stacks_resolve(report.trace);
    (call->json ? print_json : print_text)(&report);
    locks_free(&report.locks);
    return STATUS_DONE;
}

const struct command report_locks_command = {
    .name = "report locks",
    .summary = "Show the time spent waiting for and holding locks, and who blocked whom",
    .details = "--name chooses locks here, and --longer-than single waits and holds.\n",
    .example = "  ztrace report locks server.ztrace --longer-than 1ms\n",
    .options = options,
    .run = run};
