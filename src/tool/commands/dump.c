/* ztrace dump: every zone and event as a line of JSON. */
#include "tool/commands/command.h"
#include "tool/commands/dump_fields.h"
#include "tool/commands/show.h"
#include "tool/export/export.h"
#include "tool/export/spellings.h"

struct dump {
    struct export *export;
    const struct trace *trace;
    struct json json;
    struct spellings tracks, names, sources, stacks;
    struct named_stack stack;
};

static void spell_track(void *context, uint32_t id, struct buffer *out) {
    const struct trace *trace = ((struct dump *)context)->trace;
    const struct track *track = trace_track(trace, id);
    struct json json = {out, true};
    json_uint(&json, "pid", trace_process(trace, track->process)->pid);
    json_string(&json, "track", track->name);
    json_uint(&json, "track_id", id);
}

static void spell_name(void *context, uint32_t id, struct buffer *out) {
    const struct trace *trace = ((struct dump *)context)->trace;
    json_string(&(struct json){out, true}, "name", trace_site(trace, id)->name);
}

static void spell_source(void *context, uint32_t id, struct buffer *out) {
    const struct site *site = trace_site(((struct dump *)context)->trace, id);
    json_code_members(&(struct json){out, true}, site->function, site->file, site->line);
}

static void spell_stack(void *context, uint32_t id, struct buffer *out) {
    struct dump *dump = context;
    json_stack(&(struct json){out, true}, dump->trace, id, &dump->stack);
}

/* `type` needs no escaping. */
static inline struct buffer *begin_line(struct dump *dump, const char *type, uint32_t track) {
    struct buffer *out = dump->json.out;
    buffer_text(out, "{\"type\":\"");
    buffer_text(out, type);
    buffer_char(out, '"');
    add_spelling(out, &dump->tracks, track, spell_track, dump);
    dump->json.needs_comma = true;
    return out;
}

static void end_line(struct dump *dump) {
    buffer_text(dump->json.out, "}\n");
    export_flush_if_full(dump->export);
}

static void dump_zone(struct dump *dump, uint32_t track, const struct zone *zone) {
    const struct site *site = trace_site(dump->trace, zone->site);
    struct json *json = &dump->json;
    struct buffer *out = begin_line(dump, "zone", track);
    add_spelling(out, &dump->names, zone->site, spell_name, dump);
    add_spelling(out, &dump->sources, source_site(dump->trace, zone->site), spell_source, dump);
    if (*site->category)
        json_string(json, "category", site->category);
    dump_site_color(json, site);
    json_uint(json, "depth", zone->depth);
    json_int(json, "start_ns", zone->start);
    json_int(json, "duration_ns", zone->end - zone->start);
    if (zone->flags & ZONE_INCOMPLETE)
        json_bool(json, "unfinished", true);
    if (zone->flags & ZONE_SKIPPED)
        json_bool(json, "skipped", true);
    dump_annotations(json, dump->trace, zone);
    if (zone->stack)
        add_spelling(out, &dump->stacks, zone->stack, spell_stack, dump);
    end_line(dump);
}

static bool dump_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                       size_t count) {
    struct dump *dump = context;
    (void)worker;
    for (size_t i = 0; i < count; i++)
        dump_zone(dump, track, &zones[i]);
    return !dump->export->failed;
}

static bool dump_event(void *context, const struct event *event) {
    struct dump *dump = context;
    const char *type = event_kind_name(event->kind);
    if (!type || (event->zone_site && ztrace__has_trait(event->kind, ZTRACE__ANNOTATES)))
        return true;
    struct buffer *out = begin_line(dump, type, event->track);
    json_int(&dump->json, "time_ns", event->time);
    dump_event_fields(&dump->json, dump->trace, event);
    if (*trace_site(dump->trace, event->site)->file)
        add_spelling(out, &dump->sources, event->site, spell_source, dump);
    if (event->stack || event->kind == ZTRACE__SAMPLE || event->kind == ZTRACE__CRASH)
        add_spelling(out, &dump->stacks, event->stack, spell_stack, dump);
    end_line(dump);
    return !dump->export->failed;
}

static void write_lines(struct export *export) {
    struct dump dump = {.export = export, .trace = export->trace, .json.out = &export->out};
    struct scan scan = {.filter = export->scan->filter,
                        .kinds = ALL_KINDS & ~PLACING_KINDS,
                        .in_order = true,
                        .context = &dump};
    stacks_resolve(export->trace);
    scan_zones(export->trace, &scan, dump_zones);
    if (!scan.filter.longer_than && !export->failed)
        scan_events(export->trace, &scan, dump_event);
    spellings_free(&dump.tracks);
    spellings_free(&dump.names);
    spellings_free(&dump.sources);
    spellings_free(&dump.stacks);
    free(dump.stack.locations);
}

static int run(struct invocation *call) {
    export_run(&(struct export){.trace = call->input.trace, .scan = &call->input.scan}, write_lines,
               stdout);
    return STATUS_DONE;
}

const struct command dump_command = {
    .name = "dump",
    .summary = "Print every zone and event, one JSON object a line",
    .details = "Zones come first, track by track, in the order that they end. Other events follow\n"
               "in order of time. The output is JSON with or without --json.\n",
    .example = "  ztrace dump app.ztrace --name parse --longer-than 1ms\n"
               "  ztrace dump app.ztrace | jq -r 'select(.type == \"message\").text'\n",
    .run = run};
