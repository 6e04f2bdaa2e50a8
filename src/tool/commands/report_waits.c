#include "tool/commands/command.h"
#include "tool/commands/show.h"
#include "tool/commands/show_threads.h"

enum {
    USUAL_ROWS = 15
};

static uint64_t limit = LIMIT_NOT_GIVEN;

static const struct command_option options[] = {
    {"--limit", OPTION_COUNT, &limit, "N", "rows in each table (default 15; 0 for all)"}, {0}};

static const struct {
    const char *key, *title, *columns;
} cause_tables[] = {{"blocked_at", "Blocked at", ">Time|>Count|Line|In"},
                    {"preempted_by", "Preempted by", ">Time|>Count|Thread"},
                    {"woken_by", "Woken by", ">Time blocked|>Count|Thread"}};

struct report {
    const struct trace *trace;
    struct json *json;
    struct waits waits;
    zone_waits_list zones;
    busy_thread_list threads;
};

typedef ARRAY(const struct wait_cause *) cause_list;

static size_t shown_of(const struct report *report, size_t count) {
    return rows_to_show(count, limit, USUAL_ROWS, report->json);
}

static cause_list causes_of(const struct report *report, enum cause_kind kind) {
    cause_list causes = {0};
    for (size_t i = 0; i < report->waits.causes.count; i++) {
        const struct wait_cause *cause = &report->waits.causes.items[i];
        if (cause->kind == kind && cause->count)
            array_push(&causes, cause);
    }
    return causes;
}

static void json_times_members(struct json *json, struct state_times times) {
    json_int(json, "running_ns", times.in[THREAD_RUNNING]);
    json_int(json, "waiting_ns", waiting_time(&times));
    json_int(json, "blocked_ns", times.in[THREAD_BLOCKED]);
    json_int(json, "ready_ns", times.in[THREAD_READY]);
    json_int(json, "unwatched_ns", times.in[THREAD_UNWATCHED]);
}

static void json_zones(const struct report *report) {
    struct json *json = report->json;
    json_array(json, "zones");
    for (size_t i = 0; i < shown_of(report, report->zones.count); i++) {
        json_object(json, NULL);
        json_site_members(json, report->trace, report->zones.items[i].site);
        json_uint(json, "count", report->zones.items[i].count);
        json_times_members(json, report->zones.items[i].times);
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_threads(const struct report *report) {
    struct json *json = report->json;
    json_array(json, "threads");
    for (size_t i = 0; i < shown_of(report, report->threads.count); i++) {
        const struct busy_thread *busy = &report->threads.items[i];
        const struct thread_waits *thread = &report->waits.threads.items[busy->track];
        struct state_times times = thread->times;
        times.in[THREAD_RUNNING] = busy->running;
        json_object(json, NULL);
        json_track_members(json, report->trace, busy->track);
        json_times_members(json, times);
        json_uint(json, "blocks", thread->blocks);
        json_uint(json, "preemptions", thread->preemptions);
        json_end_object(json);
    }
    json_end_array(json);
}

static void json_causes(const struct report *report, enum cause_kind kind) {
    struct json *json = report->json;
    cause_list causes = causes_of(report, kind);
    json_array(json, cause_tables[kind].key);
    for (size_t i = 0; i < shown_of(report, causes.count); i++) {
        json_object(json, NULL);
        if (kind == BLOCKED_AT)
            json_place_members(json, &causes.items[i]->place);
        json_string(json, "name", causes.items[i]->name);
        json_uint(json, "count", causes.items[i]->count);
        json_int(json, "time_ns", causes.items[i]->time);
        json_end_object(json);
    }
    json_end_array(json);
    array_free(&causes);
}

static void print_json(const struct report *report) {
    json_object(report->json, NULL);
    json_zones(report);
    json_threads(report);
    for (int kind = 0; kind < CAUSE_KINDS; kind++)
        json_causes(report, (enum cause_kind)kind);
    json_end_object(report->json);
    json_end_line(report->json);
}

static void add_times(struct table *table, const struct state_times *times) {
    double waiting = (double)waiting_time(times);
    table_duration(table, times->in[THREAD_RUNNING]);
    table_duration(table, times->in[THREAD_BLOCKED]);
    table_duration(table, times->in[THREAD_READY]);
    table_percent(table, waiting, waiting + (double)times->in[THREAD_RUNNING]);
}

static void print_zones(const struct report *report) {
    size_t shown = shown_of(report, report->zones.count);
    struct table table =
        table_start("Zone|>Count|>Running|>Blocked|>Ready|>Waiting|>Unwatched?|Source?");
    for (const struct zone_waits *zone = report->zones.items; zone < report->zones.items + shown;
         zone++) {
        const struct site *site = trace_site(report->trace, zone->site);
        table_text(&table, site->name);
        table_count(&table, zone->count);
        add_times(&table, &zone->times);
        int64_t unwatched = zone->times.in[THREAD_UNWATCHED];
        table_text(&table, unwatched ? show_duration(unwatched).text : "");
        table_source(&table, site->file, site->line);
    }
    table_print(&table);
    print_rows_left_out(report->zones.count, shown);
}

static void print_threads(const struct report *report) {
    size_t shown = shown_of(report, report->threads.count);
    print_heading("Threads");
    struct table table =
        table_start("Thread|>Running|>Blocked|>Ready|>Waiting|>Blocks?|>Preemptions?");
    for (size_t i = 0; i < shown; i++) {
        uint32_t track = report->threads.items[i].track;
        const struct thread_waits *thread = &report->waits.threads.items[track];
        table_track(&table, report->trace, track);
        add_times(&table, &thread->times);
        table_count(&table, thread->blocks);
        table_count(&table, thread->preemptions);
    }
    table_print(&table);
    print_rows_left_out(report->threads.count, shown);
}

static void print_causes(const cause_list *causes, enum cause_kind kind, size_t shown) {
    print_heading("%s", cause_tables[kind].title);
    struct table table = table_start(cause_tables[kind].columns);
    for (size_t i = 0; i < shown; i++) {
        table_duration(&table, causes->items[i]->time);
        table_count(&table, causes->items[i]->count);
        if (kind == BLOCKED_AT)
            table_place(&table, &causes->items[i]->place);
        table_text(&table, causes->items[i]->name);
    }
    table_print(&table);
    print_rows_left_out(causes->count, shown);
}

static void print_missing_causes(const struct waits *waits) {
    for (size_t i = 0; i < waits->causes.count; i++)
        if (waits->causes.items[i].kind != BLOCKED_AT)
            return;
    putchar('\n');
    if (!waits->causes.count)
        print_line(STYLE_DIM, "Blocking stacks need kernel.perf_event_paranoid at 1 or less.");
    print_line(STYLE_DIM, "Wakers and preemptors need CAP_PERFMON and /sys/kernel/tracing.");
}

static void print_text(const struct report *report) {
    uint64_t kinds = trace_kinds(report->trace);
    if (!(kinds & (KIND_BIT(ZTRACE__SWITCH_IN) | KIND_BIT(ZTRACE__SAMPLE)))) {
        print_line(STYLE_PLAIN, "The trace has no context switches: set ZTRACE_SAMPLE_HZ=1000, or "
                                "use ztrace record.");
        print_cpu_times(report->trace, &report->waits, shown_of(report, SIZE_MAX));
        return;
    }
    if (report->zones.count)
        print_zones(report);
    print_threads(report);
    for (int kind = 0; kind < CAUSE_KINDS; kind++) {
        cause_list causes = causes_of(report, (enum cause_kind)kind);
        if (causes.count)
            print_causes(&causes, (enum cause_kind)kind, shown_of(report, causes.count));
        array_free(&causes);
    }
    print_missing_causes(&report->waits);
}

static int run(struct invocation *call) {
    struct input *input = &call->input;
    struct report report = {.trace = input->trace, .json = call->json};
    report.waits = waits_collect(input->trace, &input->scan);
    report.zones = waits_of_zones(input->trace, &input->scan, &report.waits);
    report.threads = threads_by_running_time(&report.waits);
    (call->json ? print_json : print_text)(&report);
    array_free(&report.zones);
    array_free(&report.threads);
    waits_free(&report.waits);
    return STATUS_DONE;
}

const struct command report_waits_command = {
    .name = "report waits",
    .summary = "Split each zone into running and waiting, and show what it waited for",
    .details =
        "Blocked is asleep in the kernel; ready is preempted or woken, and waiting for a CPU.\n",
    .example = "  ztrace report waits app.ztrace --name request --longer-than 50ms\n",
    .options = options,
    .run = run};
