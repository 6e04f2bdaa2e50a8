#include "tool/commands/show.h"

#include "tool/analyse/stats.h"
#include "tool/base/text.h"

enum {
    CHART_BARS = 16,
    BAR_WIDTH = 40,
    LARGE_SHARE = 4 /* a quarter */
};

void print_rows_left_out(size_t count, size_t shown) {
    if (count > shown)
        print_line(STYLE_DIM, "... and %s more; --limit 0 shows all",
                   show_count(count - shown).text);
}

const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

struct shown show_moment(const struct trace *trace, int64_t time) {
    return show_time(subtract_clamped(time, trace_start(trace)));
}

struct shown show_signed_duration(int64_t ns) {
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%s%.30s", ns > 0 ? "+" : "", show_duration(ns).text);
    return shown;
}

/* How often each name occurs: a track's in its process, a process's among them all. */
struct namesakes {
    const struct trace *trace;
    struct interner names;
    struct map counts;
};

static uint64_t *count_of(struct namesakes *all, uint32_t process, const char *name) {
    return map_at(&all->counts, pair_key(process, intern_text(&all->names, name)));
}

/* `process` is TRACE_NONE for the name of a process. */
static bool is_ambiguous(const struct trace *trace, uint32_t process, const char *name) {
    static struct namesakes all;
    if (all.trace != trace) {
        all.trace = trace;
        map_free(&all.counts);
        for (uint32_t id = 0; id < trace_process_count(trace); id++)
            ++*count_of(&all, TRACE_NONE, trace_process(trace, id)->name);
        for (uint32_t id = 0; id < trace_track_count(trace); id++)
            ++*count_of(&all, trace_track(trace, id)->process, trace_track(trace, id)->name);
    }
    return *count_of(&all, process, name) > 1;
}

char *name_in_process(const struct trace *trace, uint32_t process, const char *name) {
    const struct process *owner = trace_process(trace, process);
    if (trace_process_count(trace) == 1)
        return copy_text(name);
    if (is_ambiguous(trace, TRACE_NONE, owner->name))
        return format_text("%u/%s", owner->pid, name);
    return format_text("%s/%s", owner->name, name);
}

char *track_label(const struct trace *trace, uint32_t id) {
    const struct track *track = trace_track(trace, id);
    char *name = name_in_process(trace, track->process, track->name);
    if (!is_ambiguous(trace, track->process, track->name))
        return name;
    char *label = track_name_with_number(trace, id, name);
    free(name);
    return label;
}

bool tracer_is_large(int64_t tracer, int64_t total) {
    return total > 0 && tracer > total / LARGE_SHARE;
}

void print_tracer_footnote(const struct trace *trace) {
    print_line(STYLE_DIM,
               "* Over a quarter of this time is the tracer's own: a zone costs about %s%s.",
               show_duration(tracer_time(trace, 2, 0, INT64_MAX)).text,
               trace_kinds(trace) & KIND_BIT(ZTRACE__STALL) ? ", plus stalls" : "");
}

void table_track(struct table *table, const struct trace *trace, uint32_t track) {
    char *label = track_label(trace, track);
    table_text(table, label);
    free(label);
}

void table_source(struct table *table, const char *file, uint32_t line) {
    if (line)
        table_cell(table, "%s:%u", path_base_name(file), line);
    else
        table_text(table, path_base_name(file));
    table_style(table, STYLE_DIM);
}

void table_place(struct table *table, const struct place *place) {
    if (place->line)
        table_cell(table, "%s:%u %s", path_base_name(place->file), place->line, place->function);
    else
        table_text(table, *place->function ? place->function : "(unknown)");
}

void print_chart(const struct histogram *durations, const char *title) {
    bin_list bars = histogram_chart(durations, CHART_BARS);
    uint64_t tallest = 0;
    for (size_t i = 0; i < bars.count; i++)
        tallest = ZTRACE__MAX(tallest, bars.items[i].count);
    print_heading("%s", title);
    struct table table = table_start(">From|>To|>Count|");
    for (size_t i = 0; i < bars.count; i++) {
        table_duration(&table, bars.items[i].low);
        table_duration(&table, bars.items[i].high);
        table_count(&table, bars.items[i].count);
        table_bar(&table, (double)bars.items[i].count, (double)tallest, BAR_WIDTH);
    }
    table_print(&table);
    array_free(&bars);
}

char *annotations_label(const struct instance *instance) {
    struct buffer label = {0};
    for (size_t i = 0; i < instance->annotations.count; i++) {
        const struct annotation *annotation = &instance->annotations.items[i];
        buffer_text(&label, i ? "  " : "");
        if (annotation->kind != ZTRACE__ZONE_TEXT)
            buffer_printf(&label, "%s=", annotation->key);
        buffer_text(&label, annotation->text);
    }
    return buffer_string(&label);
}

void json_place_members(struct json *json, const struct place *place) {
    json_string(json, "function", place->function);
    json_string(json, "file", place->file);
    json_uint(json, "line", place->line);
}

void json_site_members(struct json *json, const struct trace *trace, uint32_t site) {
    struct place place = place_of(trace, site, 0);
    json_string(json, "name", trace_site(trace, site)->name);
    json_place_members(json, &place);
}

void json_track_members(struct json *json, const struct trace *trace, uint32_t track) {
    json_string(json, "track", trace_track(trace, track)->name);
    json_uint(json, "track_id", track);
    json_uint(json, "pid", trace_process(trace, trace_track(trace, track)->process)->pid);
}

void json_spread_members(struct json *json, const struct histogram *durations) {
    struct percentiles at = histogram_percentiles(durations);
    json_int(json, "mean_ns", histogram_mean(durations));
    json_int(json, "min_ns", durations->min);
    json_int(json, "p50_ns", at.p50);
    json_int(json, "p90_ns", at.p90);
    json_int(json, "p99_ns", at.p99);
    json_int(json, "p999_ns", at.p999);
    json_int(json, "max_ns", durations->max);
}

void json_code_members(struct json *json, const char *function, const char *file, uint32_t line) {
    json_string(json, "function", function && *function ? function : NULL);
    json_string(json, "file", file && *file ? file : NULL);
    if (line)
        json_uint(json, "line", line);
    else
        json_null(json, "line");
}

void json_stack(struct json *json, const struct trace *trace, uint32_t stack,
                struct named_stack *scratch) {
    stack_expand(trace, stack, scratch);
    json_array(json, "stack");
    for (size_t i = 0; i < scratch->count; i++) {
        const struct location *location = scratch->locations[i];
        json_object(json, NULL);
        json_code_members(json, location->function, location->file, location->line);
        json_string(json, "module", location->module);
        if (!location->function)
            json_string(json, "label", location->label);
        if (location->inlined)
            json_bool(json, "inlined", true);
        json_end_object(json);
    }
    json_end_array(json);
}

void json_chart(struct json *json, const char *key, const struct histogram *durations) {
    bin_list bars = histogram_chart(durations, CHART_BARS);
    json_array(json, key);
    for (size_t i = 0; i < bars.count; i++) {
        json_object(json, NULL);
        json_int(json, "from_ns", bars.items[i].low);
        json_int(json, "to_ns", bars.items[i].high);
        json_uint(json, "count", bars.items[i].count);
        json_end_object(json);
    }
    json_end_array(json);
    array_free(&bars);
}

void json_instance(struct json *json, const char *key, const struct trace *trace,
                   const struct instance *instance) {
    json_object(json, key);
    json_site_members(json, trace, instance->site);
    json_track_members(json, trace, instance->track);
    json_int(json, "start_ns", instance->start);
    json_int(json, "duration_ns", subtract_clamped(instance->end, instance->start));
    json_int(json, "self_ns", instance->self);
    json_array(json, "annotations");
    for (size_t i = 0; i < instance->annotations.count; i++) {
        json_object(json, NULL);
        json_string(json, "key", instance->annotations.items[i].key);
        json_string(json, "value", instance->annotations.items[i].text);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

void print_no_zones(const struct trace *trace, const struct filter *filter, const char *kind) {
    bool has_zones = trace_kinds(trace) & (KIND_BIT(ZTRACE__ZONE) | PLACING_KINDS);
    if (!has_zones && trace_kinds(trace) & KIND_BIT(ZTRACE__SAMPLE))
        print_line(STYLE_PLAIN, "No zones, but there are samples: see ztrace report samples.");
    else
        print_line(STYLE_PLAIN, "No %s%s.", kind,
                   filter_passes_all(trace, filter) ? "" : " pass the filters");
}
