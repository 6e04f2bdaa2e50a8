/* One line for each zone, as RFC 4180 has it but ended by LF. Every text is quoted and stays on
 * its line. */
#include "tool/analyse/instances.h"
#include "tool/base/json.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/export/export.h"

#include <ctype.h>

static const char header[] =
    "host,process,pid,track,track_id,name,function,file,line,category,"
    "parent,depth,start_ns,wall_ns,duration_ns,self_ns,finished,text,values\n";

struct csv {
    struct export *export;
    uint32_t track;
    struct buffer track_fields;
    ARRAY(struct site_fields { struct buffer all, name; }) sites;
    struct buffer safe, text, values, number;
};

static void add_quoted(struct buffer *out, const char *lead, const struct buffer *text) {
    buffer_char(out, '"');
    buffer_text(out, lead);
    text_add_doubling(out, text->data, text->size, '"');
    buffer_char(out, '"');
}

/* An apostrophe keeps a spreadsheet from taking the text for a formula. */
static void add_text(struct csv *csv, struct buffer *out, const char *text, size_t size) {
    csv->safe.size = 0;
    text_add_safe(&csv->safe, text, size);
    const char *safe = buffer_string(&csv->safe), *first = safe + strspn(safe, " ");
    add_quoted(out, *first && strchr("=+-@", *first) ? "'" : "", &csv->safe);
    buffer_char(out, ',');
}

static void add_string(struct csv *csv, struct buffer *out, const char *text) {
    add_text(csv, out, text, strlen(text));
}

static void add_number(struct buffer *out, int64_t number) {
    buffer_signed(out, number);
    buffer_char(out, ',');
}

static void enter_track(struct csv *csv, uint32_t id) {
    const struct track *track = trace_track(csv->export->trace, id);
    const struct process *process = trace_process(csv->export->trace, track->process);
    csv->track = id;
    csv->track_fields.size = 0;
    add_string(csv, &csv->track_fields, process->host);
    add_string(csv, &csv->track_fields, process->name);
    add_number(&csv->track_fields, process->pid);
    add_string(csv, &csv->track_fields, track->name);
    add_number(&csv->track_fields, id);
}

static const struct site_fields *fields_of(struct csv *csv, uint32_t id) {
    array_extend(&csv->sites, (size_t)id + 1);
    struct site_fields *fields = &csv->sites.items[id];
    if (!fields->all.size) {
        const struct site *site = trace_site(csv->export->trace, id);
        add_string(csv, &fields->name, site->name);
        add_string(csv, &fields->all, site->name);
        add_string(csv, &fields->all, site->function);
        add_string(csv, &fields->all, site->file);
        add_number(&fields->all, site->line);
        add_string(csv, &fields->all, site->category);
    }
    return fields;
}

/* Ids, NaN and infinity are strings. */
static void add_value(struct csv *csv, struct json *values, const struct event *event) {
    csv->number.size = 0;
    const char *key = annotation_describe(csv->export->trace, event, &csv->number);
    if (!key)
        return;
    const char *number = buffer_string(&csv->number);
    json_key(values, key);
    if (event->kind == ZTRACE__ZONE_VALUE && isdigit((unsigned char)number[*number == '-']))
        buffer_text(json_raw(values, NULL), number);
    else
        json_string(values, NULL, number);
}

static void add_annotations(struct csv *csv, const struct zone *zone) {
    struct json values = {.out = &csv->values};
    csv->text.size = csv->values.size = 0;
    json_object(&values, NULL);
    for (size_t i = 0; i < zone->annotation_count; i++) {
        const struct event *event = &zone->annotations[i];
        if (event->kind != ZTRACE__ZONE_TEXT) {
            add_value(csv, &values, event);
            continue;
        }
        if (csv->text.size)
            buffer_char(&csv->text, '\n');
        event_add_text(csv->export->trace, event, &csv->text);
    }
    json_end_object(&values);
    add_text(csv, &csv->export->out, csv->text.data, csv->text.size);
    add_quoted(&csv->export->out, "", &csv->values);
}

static void add_part(struct buffer *out, const struct buffer *part) {
    buffer_add(out, part->data, part->size);
}

static void add_zone(struct csv *csv, const struct zone *zone, int64_t wall_offset) {
    struct buffer *out = &csv->export->out;
    add_part(out, &csv->track_fields);
    add_part(out, &fields_of(csv, zone->site)->all);
    add_part(out, &fields_of(csv, zone->parent_site)->name);
    add_number(out, zone->depth);
    add_number(out, zone->start);
    add_number(out, add_clamped(zone->start, wall_offset));
    add_number(out, zone_duration(zone));
    add_number(out, zone->self);
    buffer_text(out, zone->flags & ZONE_INCOMPLETE ? "false," : "true,");
    if (zone->annotation_count)
        add_annotations(csv, zone);
    else
        buffer_text(out, "\"\",\"{}\"");
    buffer_char(out, '\n');
    export_flush_if_full(csv->export);
}

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    struct csv *csv = context;
    const struct trace *trace = csv->export->trace;
    int64_t wall_offset = trace_process(trace, trace_track(trace, track)->process)->wall_offset;
    (void)worker;
    if (track != csv->track)
        enter_track(csv, track);
    for (size_t i = 0; i < count; i++)
        add_zone(csv, &zones[i], wall_offset);
    csv->export->items = csv->export->zones += count;
    return !csv->export->failed;
}

void export_csv(struct export *export) {
    struct csv csv = {.export = export, .track = TRACE_NONE};
    struct scan scan = scan_for(export->scan, &csv);
    scan.in_order = true;
    buffer_text(&export->out, header);
    scan_zones(export->trace, &scan, add_zones);
    for (size_t i = 0; i < csv.sites.count; i++) {
        buffer_free(&csv.sites.items[i].all);
        buffer_free(&csv.sites.items[i].name);
    }
    array_free(&csv.sites);
    struct buffer *buffers[] = {&csv.track_fields, &csv.safe, &csv.text, &csv.values, &csv.number};
    for (size_t i = 0; i < ZTRACE__COUNT(buffers); i++)
        buffer_free(buffers[i]);
}
