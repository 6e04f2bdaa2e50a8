#include "tool/commands/info_ending.h"

#include "tool/commands/dump_fields.h"
#include "tool/commands/show.h"

enum {
    ZONES_PER_TRACK = 8, /* the innermost */
    ZONES_SHOWN = 40,
    MESSAGES_KEPT = 5,
    ALARMS_KEPT = 10
};

struct last_event {
    int64_t time;
    uint32_t track, site;
    unsigned kind;
    struct buffer text;
};

/* A ring. */
struct recent {
    struct last_event *events;
    size_t size, seen;
};

struct ending {
    struct trace *trace;
    instance_list open_zones;
    struct recent messages, alarms;
    ARRAY(struct last_event) events;
};

static bool exited_cleanly(const struct trace *trace, uint32_t track) {
    return trace_process(trace, trace_track(trace, track)->process)->clean_exit;
}

/* A track's open zones come innermost first. */
static bool take_open_zones(void *context, unsigned worker, uint32_t track,
                            const struct zone *zones, size_t count) {
    struct ending *ending = context;
    instance_list *open = &ending->open_zones;
    (void)worker;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        bool is_full = open->count >= ZONES_PER_TRACK &&
                       open->items[open->count - ZONES_PER_TRACK].track == track;
        if (zone->flags & ZONE_UNFINISHED && !is_full)
            array_push(open, instance_of(ending->trace, track, zone));
    }
    return true;
}

static void find_open_zones(struct ending *ending) {
    range_list ends = {0};
    ARRAY(uint32_t) tracks = {0};
    for (uint32_t track = 0; track < trace_track_count(ending->trace); track++) {
        int64_t end = trace_track(ending->trace, track)->end;
        if (exited_cleanly(ending->trace, track))
            continue;
        array_push(&tracks, track);
        array_push(&ends, (struct time_range){subtract_clamped(end, 1), add_clamped(end, 1)});
    }
    ranges_join(&ends);
    struct scan scan = {.filter = {.ranges = ends.items,
                                   .range_count = ends.count,
                                   .tracks = tracks.items,
                                   .track_count = tracks.count},
                        .in_order = true,
                        .context = ending};
    if (tracks.count)
        scan_zones(ending->trace, &scan, take_open_zones);
    array_free(&ends);
    array_free(&tracks);
}

static void describe(const struct trace *trace, const struct event *event, struct buffer *text) {
    if (event->kind == ZTRACE__MESSAGE)
        event_add_text(trace, event, text);
    else if (event->kind == ZTRACE__CRASH)
        buffer_printf(text, "signal %u; ztrace dump has its stack",
                      (unsigned)event_value(event, 0));
    else
        buffer_printf(text, "%s, from %s, took over %s",
                      *trace_site(trace, event->site)->name ? trace_site(trace, event->site)->name
                                                            : "frame",
                      show_moment(trace, (int64_t)event_value(event, 1)).text,
                      show_duration((int64_t)event_value(event, 2)).text);
}

static bool take_event(void *context, const struct event *event) {
    struct ending *ending = context;
    bool is_message = event->kind == ZTRACE__MESSAGE;
    if (is_message && exited_cleanly(ending->trace, event->track))
        return true;
    struct recent *recent = is_message ? &ending->messages : &ending->alarms;
    struct last_event *last = &recent->events[recent->seen++ % recent->size];
    *last = (struct last_event){event->time, event->track, event->site, event->kind, last->text};
    last->text.size = 0;
    describe(ending->trace, event, &last->text);
    return true;
}

static void move_events(struct ending *ending, struct recent *recent) {
    for (size_t i = recent->seen - ZTRACE__MIN(recent->seen, recent->size); i < recent->seen; i++)
        array_push(&ending->events, recent->events[i % recent->size]);
    free(recent->events);
}

static void find_events(struct ending *ending) {
    struct scan scan = {.kinds = KIND_BIT(ZTRACE__CRASH) | KIND_BIT(ZTRACE__TRIGGER),
                        .context = ending};
    for (uint32_t id = 0; id < trace_process_count(ending->trace); id++)
        scan.kinds |= trace_process(ending->trace, id)->clean_exit ? 0 : KIND_BIT(ZTRACE__MESSAGE);
    ending->messages =
        (struct recent){allocate(MESSAGES_KEPT, sizeof(struct last_event)), MESSAGES_KEPT, 0};
    ending->alarms =
        (struct recent){allocate(ALARMS_KEPT, sizeof(struct last_event)), ALARMS_KEPT, 0};
    scan_events(ending->trace, &scan, take_event);
    move_events(ending, &ending->messages);
    move_events(ending, &ending->alarms);
}

static void write_ending(struct json *json, const struct ending *ending) {
    json_array(json, "open_zones");
    for (size_t i = 0; i < ending->open_zones.count; i++)
        json_instance(json, NULL, ending->trace, &ending->open_zones.items[i]);
    json_end_array(json);
    json_array(json, "last_events");
    for (size_t i = 0; i < ending->events.count; i++) {
        struct last_event *event = &ending->events.items[i];
        json_object(json, NULL);
        json_string(json, "type", event_kind_name(event->kind));
        json_int(json, "time_ns", event->time);
        json_track_members(json, ending->trace, event->track);
        json_string(json, "text", buffer_string(&event->text));
        json_end_object(json);
    }
    json_end_array(json);
}

static void print_open_zones(const struct trace *trace, const instance_list *zones) {
    print_heading("Open when the trace ends, innermost first");
    struct table table = table_start("Track|Zone|>Start|>For at least|Source?|Annotations");
    for (size_t i = 0; i < zones->count && i < ZONES_SHOWN; i++) {
        const struct instance *zone = &zones->items[i];
        const struct site *site = trace_site(trace, zone->site);
        char *annotations = annotations_label(zone);
        table_track(&table, trace, zone->track);
        table_text(&table, site->name);
        table_text(&table, show_moment(trace, zone->start).text);
        table_duration(&table, subtract_clamped(zone->end, zone->start));
        table_source(&table, site->file, site->line);
        table_text(&table, annotations);
        free(annotations);
    }
    table_print(&table);
    if (zones->count > ZONES_SHOWN)
        print_line(STYLE_DIM, "--json lists more");
}

static void print_events(const struct ending *ending) {
    print_heading("Last messages, crashes and triggers");
    struct table table = table_start(">Time|Track|Kind|Text|Source?");
    for (size_t i = 0; i < ending->events.count; i++) {
        struct last_event *event = &ending->events.items[i];
        const struct site *site = trace_site(ending->trace, event->site);
        table_text(&table, show_moment(ending->trace, event->time).text);
        table_track(&table, ending->trace, event->track);
        table_text(&table, event_kind_name(event->kind));
        table_text(&table, buffer_string(&event->text));
        table_source(&table, site->file, site->line);
    }
    table_print(&table);
}

void show_ending(struct trace *trace, struct json *json) {
    struct ending ending = {.trace = trace};
    find_open_zones(&ending);
    find_events(&ending);
    if (json)
        write_ending(json, &ending);
    if (!json && ending.open_zones.count)
        print_open_zones(trace, &ending.open_zones);
    if (!json && ending.events.count)
        print_events(&ending);
    instances_free(&ending.open_zones);
    for (size_t i = 0; i < ending.events.count; i++)
        buffer_free(&ending.events.items[i].text);
    array_free(&ending.events);
}
