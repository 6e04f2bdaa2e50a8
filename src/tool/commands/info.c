/* ztrace info: what a trace holds, and how its programs ended. */
#include "tool/base/os.h"
#include "tool/base/table.h"
#include "tool/commands/command.h"
#include "tool/commands/dump_fields.h"
#include "tool/commands/info_ending.h"

#include <time.h>

enum {
    ROWS_SHOWN = 30
};

struct summary {
    struct trace *trace;
    uint64_t zones, events, dropped, bytes;
    bool clean_exit, running;
    uint64_t *zones_by_track; /* counted only under a filter */
    uint64_t *zones_by_process;
    ARRAY(struct fact {
        uint32_t process;
        const char *key;
        char *value;
    })
    facts;
};

static const char *const track_kinds[] = {"thread", "handler", "fiber", "custom", "gpu", "spans"};

static bool count_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                        size_t count) {
    (void)worker, (void)zones;
    ((struct summary *)context)->zones_by_track[track] += count;
    return true;
}

static bool take_fact(void *context, const struct event *event) {
    struct summary *summary = context;
    array_push(&summary->facts, (struct fact){trace_track(summary->trace, event->track)->process,
                                              trace_site(summary->trace, event->site)->name,
                                              copy_bytes(event->text, event->text_size)});
    return true;
}

static void count_filtered_zones(struct summary *summary, struct scan scan) {
    struct trace *trace = summary->trace;
    scan.context = summary;
    scan.without_annotations = true;
    summary->zones_by_track = allocate(trace_track_count(trace), sizeof(uint64_t));
    scan_zones(trace, &scan, count_zones);
    for (uint32_t id = 0; id < trace_track_count(trace); id++)
        summary->zones_by_process[trace_track(trace, id)->process] += summary->zones_by_track[id];
    free(summary->zones_by_track);
}

static struct summary summarise(const struct input *input) {
    struct trace *trace = input->trace;
    uint32_t processes = trace_process_count(trace);
    struct summary summary = {.trace = trace, .clean_exit = processes > 0};
    bool filtered = !filter_passes_all(trace, &input->scan.filter);
    summary.zones_by_process = allocate(processes, sizeof(uint64_t));
    trace_check(trace);
    scan_events(trace, &(struct scan){.kinds = KIND_BIT(ZTRACE__APP_INFO), .context = &summary},
                take_fact);
    if (filtered)
        count_filtered_zones(&summary, input->scan);
    for (uint32_t id = 0; id < processes; id++) {
        const struct process *process = trace_process(trace, id);
        summary.zones += summary.zones_by_process[id] += filtered ? 0 : process->zones;
        summary.events += process->events;
        summary.dropped += process->dropped;
        summary.clean_exit &= process->clean_exit;
        summary.running |= process->running;
    }
    for (uint32_t i = 0; i < trace_file_count(trace); i++) {
        struct file_stamp stamp;
        summary.bytes += os_file_stamp(trace_file(trace, i), &stamp) ? stamp.size : 0;
    }
    return summary;
}

/* Zones have a count of their own. */
static const char *other_kind_name(const struct trace *trace, unsigned kind) {
    bool occurs = trace_kinds(trace) & KIND_BIT(kind);
    return occurs && !(ztrace__kind_traits(kind) & (ZTRACE__OPENS | ZTRACE__CLOSES))
               ? event_kind_name(kind)
               : NULL;
}

static void write_process(struct json *json, const struct summary *summary, uint32_t id) {
    const struct process *process = trace_process(summary->trace, id);
    json_object(json, NULL);
    json_uint(json, "pid", process->pid);
    json_string(json, "name", process->name);
    json_string(json, "host", process->host);
    json_string(json, "path", process->path);
    json_int(json, "start_ns", process->start);
    json_int(json, "end_ns", process->end);
    json_int(json, "wall_offset_ns", process->wall_offset);
    json_uint(json, "zones", summary->zones_by_process[id]);
    json_uint(json, "events", process->events);
    json_uint(json, "dropped", process->dropped);
    json_bool(json, "clean_exit", process->clean_exit);
    json_bool(json, "running", process->running);
    json_int(json, "min_duration_ns", process->min_duration);
    json_double(json, "zone_cost_ns", process->zone_cost);
    json_end_object(json);
}

static void write_track(struct json *json, const struct trace *trace, uint32_t id) {
    const struct track *track = trace_track(trace, id);
    json_object(json, NULL);
    json_uint(json, "track_id", id);
    json_string(json, "name", track->name);
    json_string(json, "kind", track_kinds[track->kind]);
    json_uint(json, "pid", trace_process(trace, track->process)->pid);
    json_uint(json, "tid", track->tid);
    if (track->parent != TRACE_NONE)
        json_uint(json, "parent_id", track->parent);
    json_int(json, "start_ns", track->start);
    json_int(json, "end_ns", track->end);
    json_bool(json, "history_cut", track->history_cut);
    json_end_object(json);
}

static void write_lists(struct json *json, const struct summary *summary) {
    const struct trace *trace = summary->trace;
    json_array(json, "processes");
    for (uint32_t id = 0; id < trace_process_count(trace); id++)
        write_process(json, summary, id);
    json_end_array(json);
    json_array(json, "tracks");
    for (uint32_t id = 0; id < trace_track_count(trace); id++)
        write_track(json, trace, id);
    json_end_array(json);
    json_array(json, "modules");
    for (uint32_t id = 0; id < trace_module_count(trace); id++) {
        json_object(json, NULL);
        json_string(json, "path", trace_module(trace, id)->path);
        json_string(json, "build_id", trace_module(trace, id)->build_id);
        json_end_object(json);
    }
    json_end_array(json);
    json_array(json, "app_info");
    for (size_t i = 0; i < summary->facts.count; i++) {
        json_object(json, NULL);
        json_uint(json, "pid", trace_process(trace, summary->facts.items[i].process)->pid);
        json_string(json, "key", summary->facts.items[i].key);
        json_string(json, "value", summary->facts.items[i].value);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_summary(struct json *json, const struct summary *summary) {
    const struct trace *trace = summary->trace;
    json_object(json, NULL);
    json_uint(json, "zones", summary->zones);
    json_uint(json, "events", summary->events);
    json_uint(json, "dropped", summary->dropped);
    json_bool(json, "clean_exit", summary->clean_exit);
    json_bool(json, "running", summary->running);
    json_int(json, "start_ns", trace_start(trace));
    json_int(json, "duration_ns", trace_end(trace) - trace_start(trace));
    json_uint(json, "bytes", summary->bytes);
    json_array(json, "kinds");
    for (unsigned kind = 0; kind < ZTRACE__KIND_LIMIT; kind++)
        if (other_kind_name(trace, kind))
            json_string(json, NULL, other_kind_name(trace, kind));
    json_end_array(json);
    write_lists(json, summary);
    show_ending(summary->trace, json);
    json_array(json, "notes");
    for (uint32_t i = 0; i < trace_note_count(trace); i++)
        json_string(json, NULL, trace_note(trace, i));
    json_end_array(json);
    json_end_object(json);
    json_end_line(json);
}

static void print_totals(const struct summary *summary) {
    const struct trace *trace = summary->trace;
    struct table table = table_start("|");
    struct buffer kinds = {0};
    for (unsigned kind = 0; kind < ZTRACE__KIND_LIMIT; kind++)
        if (other_kind_name(trace, kind))
            buffer_printf(&kinds, "%s%s", kinds.size ? ", " : "", other_kind_name(trace, kind));
    table_text(&table, "Duration");
    table_duration(&table, trace_end(trace) - trace_start(trace));
    table_text(&table, "Zones");
    table_count(&table, summary->zones);
    table_text(&table, "Other events");
    table_text(&table, kinds.size ? buffer_string(&kinds) : "none");
    table_text(&table, "Dropped");
    table_count(&table, summary->dropped);
    table_style(&table, summary->dropped ? STYLE_RED : STYLE_PLAIN);
    table_text(&table, "Size");
    table_size(&table, summary->bytes);
    table_print(&table);
    buffer_free(&kinds);
}

static void add_date(struct table *table, int64_t wall_ns) {
    time_t seconds = (time_t)(wall_ns / 1000000000);
    const struct tm *parts = gmtime(&seconds);
    char date[40];
    bool known = seconds > 0 && parts && strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", parts);
    table_text(table, known ? date : "");
}

static void print_rest(uint32_t count) {
    if (count > ROWS_SHOWN)
        print_line(STYLE_DIM, "and %s more; --json lists them",
                   show_count(count - ROWS_SHOWN).text);
}

static void print_processes(const struct summary *summary) {
    uint32_t count = trace_process_count(summary->trace);
    struct table table = table_start("Process|>Pid|Host|Started (UTC)|>Duration|>Zones|Exit");
    for (uint32_t id = 0; id < count && id < ROWS_SHOWN; id++) {
        const struct process *process = trace_process(summary->trace, id);
        table_text(&table, process->name);
        table_cell(&table, "%u", process->pid);
        table_text(&table, process->host);
        add_date(&table, add_clamped(process->start, process->wall_offset));
        table_duration(&table, process->end - process->start);
        table_count(&table, summary->zones_by_process[id]);
        table_text(&table, process->running      ? "running"
                           : process->clean_exit ? "clean"
                                                 : "not seen");
    }
    print_line(STYLE_PLAIN, "%s", "");
    table_print(&table);
    print_rest(count);
}

static void print_tracks(const struct trace *trace) {
    uint32_t count = trace_track_count(trace);
    struct table table = table_start("Track|Kind|>Pid|>Thread|>From|>To");
    for (uint32_t id = 0; id < count && id < ROWS_SHOWN; id++) {
        const struct track *track = trace_track(trace, id);
        table_text(&table, track->name);
        table_text(&table, track_kinds[track->kind]);
        table_cell(&table, "%u", trace_process(trace, track->process)->pid);
        table_cell(&table, "%.0u", track->tid);
        table_text(&table, show_time(track->start - trace_start(trace)).text);
        table_text(&table, show_time(track->end - trace_start(trace)).text);
    }
    print_line(STYLE_PLAIN, "%s", "");
    table_print(&table);
    print_rest(count);
}

static void print_facts(const struct summary *summary) {
    if (!summary->facts.count)
        return;
    struct table table = table_start(">Pid|Application info|");
    for (size_t i = 0; i < summary->facts.count; i++) {
        const struct fact *fact = &summary->facts.items[i];
        table_cell(&table, "%u", trace_process(summary->trace, fact->process)->pid);
        table_text(&table, fact->key);
        table_text(&table, fact->value);
    }
    print_line(STYLE_PLAIN, "%s", "");
    table_print(&table);
}

static int run(struct invocation *call) {
    struct summary summary = summarise(&call->input);
    if (call->json) {
        write_summary(call->json, &summary);
    } else {
        print_totals(&summary);
        print_processes(&summary);
        print_tracks(summary.trace);
        print_facts(&summary);
        show_ending(summary.trace, NULL);
    }
    for (size_t i = 0; i < summary.facts.count; i++)
        free(summary.facts.items[i].value);
    array_free(&summary.facts);
    free(summary.zones_by_process);
    return STATUS_DONE;
}

const struct command info_command = {
    .name = "info",
    .summary = "Show what a trace holds, and whether anything is missing",
    .details = "Verifies every checksum, and shows what a program that died or hangs was doing.\n"
               "Filters apply to the counts of zones.\n",
    .example = "  ztrace info app.ztrace\n",
    .run = run};
