/* One line for each zone, as RFC 4180 has it but ended by LF. Every text is quoted and stays on
 * its line. */
#include "tool/analyse/instances.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/export/arguments.h"
#include "tool/export/export.h"
#include "tool/export/spellings.h"

static const char header[] =
    "host,process,pid,track,track_id,name,function,file,line,category,"
    "parent,depth,start_ns,wall_ns,duration_ns,self_ns,finished,text,values\n";

struct csv {
    struct export *export;
    struct spellings tracks, names, sources;
    struct arguments values;
    struct interner keys;
    struct buffer safe, text;
};

static void add_quoted(struct buffer *out, const char *lead, const struct buffer *text) {
    buffer_char(out, '"');
    buffer_text(out, lead);
    text_add_doubling(out, text->data, text->size, '"');
    buffer_char(out, '"');
}

/* An apostrophe keeps a spreadsheet from taking the text for a formula. */
static void text_field(struct csv *csv, struct buffer *out, const char *text, size_t size) {
    csv->safe.size = 0;
    text_add_safe(&csv->safe, text, size);
    const char *first = buffer_string(&csv->safe);
    while (*first == ' ')
        first++;
    bool is_formula = *first == '=' || *first == '+' || *first == '-' || *first == '@';
    add_quoted(out, is_formula ? "'" : "", &csv->safe);
    buffer_char(out, ',');
}

static void string_field(struct csv *csv, struct buffer *out, const char *text) {
    text_field(csv, out, text, strlen(text));
}

static void number_field(struct buffer *out, int64_t number) {
    buffer_signed(out, number);
    buffer_char(out, ',');
}

static void spell_track(void *context, uint32_t id, struct buffer *out) {
    struct csv *csv = context;
    const struct track *track = trace_track(csv->export->trace, id);
    const struct process *process = trace_process(csv->export->trace, track->process);
    string_field(csv, out, process->host);
    string_field(csv, out, process->name);
    number_field(out, process->pid);
    string_field(csv, out, track->name);
    number_field(out, id);
}

static void spell_name(void *context, uint32_t id, struct buffer *out) {
    struct csv *csv = context;
    string_field(csv, out, trace_site(csv->export->trace, id)->name);
}

static void spell_source(void *context, uint32_t id, struct buffer *out) {
    struct csv *csv = context;
    const struct site *site = trace_site(csv->export->trace, id);
    string_field(csv, out, site->function);
    string_field(csv, out, site->file);
    number_field(out, site->line);
    string_field(csv, out, site->category);
}

static void add_texts(struct csv *csv, const struct zone *zone) {
    size_t count = csv->text.size = 0;
    for (size_t i = 0; i < zone->annotation_count; i++) {
        if (zone->annotations[i].kind != ZTRACE__ZONE_TEXT)
            continue;
        if (count++)
            buffer_char(&csv->text, '\n');
        event_add_text(csv->export->trace, &zone->annotations[i], &csv->text);
    }
    text_field(csv, &csv->export->out, csv->text.data, csv->text.size);
}

static void add_values(struct csv *csv, const struct zone *zone) {
    struct json json = {.out = &csv->text};
    clear_arguments(&csv->values);
    for (size_t i = 0; i < zone->annotation_count; i++)
        if (zone->annotations[i].kind != ZTRACE__ZONE_TEXT)
            add_annotation(&csv->values, csv->export->trace, &zone->annotations[i]);
    finish_arguments(&csv->values, &csv->keys);
    csv->text.size = 0;
    json_object(&json, NULL);
    for (size_t i = 0; i < csv->values.list.count; i++) {
        json_key(&json, csv->values.list.items[i].key);
        json_argument(&json, &csv->values.list.items[i]);
    }
    json_end_object(&json);
    add_quoted(&csv->export->out, "", &csv->text);
}

static void add_zone(struct csv *csv, const struct zone *zone, int64_t wall_offset) {
    struct buffer *out = &csv->export->out;
    add_spelling(out, &csv->names, zone->site, spell_name, csv);
    add_spelling(out, &csv->sources, source_site(csv->export->trace, zone->site), spell_source,
                 csv);
    add_spelling(out, &csv->names, zone->parent_site, spell_name, csv);
    number_field(out, zone->depth);
    number_field(out, zone->start);
    number_field(out, add_clamped(zone->start, wall_offset));
    number_field(out, zone->end - zone->start);
    number_field(out, zone->self);
    buffer_text(out, zone->flags & ZONE_INCOMPLETE ? "false," : "true,");
    if (zone->annotation_count) {
        add_texts(csv, zone);
        add_values(csv, zone);
    } else {
        buffer_text(out, "\"\",\"{}\"");
    }
    buffer_char(out, '\n');
}

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    struct csv *csv = context;
    const struct trace *trace = csv->export->trace;
    int64_t wall_offset = trace_process(trace, trace_track(trace, track)->process)->wall_offset;
    (void)worker;
    for (size_t i = 0; i < count; i++) {
        add_spelling(&csv->export->out, &csv->tracks, track, spell_track, csv);
        add_zone(csv, &zones[i], wall_offset);
        export_flush_if_full(csv->export);
    }
    csv->export->items = csv->export->zones += count;
    return !csv->export->failed;
}

void export_csv(struct export *export) {
    struct csv csv = {.export = export};
    struct scan scan = scan_for(export->scan, &csv);
    scan.in_order = true;
    buffer_text(&export->out, header);
    scan_zones(export->trace, &scan, add_zones);
    spellings_free(&csv.tracks);
    spellings_free(&csv.names);
    spellings_free(&csv.sources);
    free_arguments(&csv.values);
    interner_free(&csv.keys);
    buffer_free(&csv.safe);
    buffer_free(&csv.text);
}
