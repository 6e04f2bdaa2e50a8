/* ztrace dump: every zone and event as a line of JSON. */
#include "tool/commands/command.h"
#include "tool/commands/dump_fields.h"
#include "tool/commands/show.h"

struct dump {
    struct trace *trace;
    struct json *json;
    struct named_stack stack;
};

static void begin_line(struct dump *dump, const char *type, uint32_t track_id) {
    const struct track *track = trace_track(dump->trace, track_id);
    json_object(dump->json, NULL);
    json_string(dump->json, "type", type);
    json_uint(dump->json, "pid", trace_process(dump->trace, track->process)->pid);
    json_string(dump->json, "track", track->name);
    json_uint(dump->json, "track_id", track_id);
}

static bool end_line(struct dump *dump) {
    json_end_object(dump->json);
    json_end_line(dump->json);
    return !ferror(stdout);
}

static bool dump_zone(struct dump *dump, uint32_t track, const struct zone *zone) {
    const struct site *site = trace_site(dump->trace, zone->site);
    struct json *json = dump->json;
    begin_line(dump, "zone", track);
    json_string(json, "name", site->name);
    json_code_members(json, site->function, site->file, site->line);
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
        json_stack(dump->json, dump->trace, zone->stack, &dump->stack);
    return end_line(dump);
}

static bool dump_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                       size_t count) {
    (void)worker;
    for (size_t i = 0; i < count; i++)
        if (!dump_zone(context, track, &zones[i]))
            return false;
    return true;
}

static bool dump_event(void *context, const struct event *event) {
    struct dump *dump = context;
    const struct site *site = trace_site(dump->trace, event->site);
    const char *type = event_kind_name(event->kind);
    if (!type || (event->zone_site && (ztrace__kind_traits(event->kind) & ZTRACE__ANNOTATES)))
        return true;
    begin_line(dump, type, event->track);
    json_int(dump->json, "time_ns", event->time);
    dump_event_fields(dump->json, dump->trace, event);
    if (*site->file)
        json_code_members(dump->json, site->function, site->file, site->line);
    if (event->stack || event->kind == ZTRACE__SAMPLE || event->kind == ZTRACE__CRASH)
        json_stack(dump->json, dump->trace, event->stack, &dump->stack);
    return end_line(dump);
}

static int run(struct invocation *call) {
    struct buffer out = {.file = stdout};
    struct dump dump = {.trace = call->input.trace, .json = &(struct json){.out = &out}};
    struct scan scan = {.filter = call->input.scan.filter,
                        .kinds = ALL_KINDS & ~PLACING_KINDS,
                        .in_order = true,
                        .context = &dump};
    stacks_resolve(dump.trace);
    scan_zones(dump.trace, &scan, dump_zones);
    if (!scan.filter.longer_than)
        scan_events(dump.trace, &scan, dump_event);
    buffer_free(&out);
    free(dump.stack.locations);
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
