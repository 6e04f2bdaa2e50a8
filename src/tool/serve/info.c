/* What the trace holds: enough for the page to lay out its rows. */
#include "tool/base/units.h"
#include "tool/serve/answers.h"
#include "tool/symbols/symbols.h"

#include <math.h>

static const char *const lane_kind_names[] = {"zones",  "marks",   "stalls", "locks", "states",
                                              "fibers", "samples", "leaves", "cpus",  "frames"};
static const char *const track_kind_names[] = {"thread", "handler", "fiber",
                                               "custom", "gpu",     "spans"};

static void write_processes(const struct query *query) {
    struct json *json = query->json;
    json_array(json, "processes");
    for (uint32_t id = 0; id < trace_process_count(query->trace); id++) {
        const struct process *process = trace_process(query->trace, id);
        const char *ending = process->clean_exit ? "exited" : "cut short";
        json_object(json, NULL);
        write_name(json, "name", process->name);
        write_name(json, "host", process->host);
        write_name(json, "path", process->path);
        json_uint(json, "pid", process->pid);
        json_int(json, "started", add_clamped(process->start, process->wall_offset) / 1000000);
        json_string(json, "ending", process->running ? "running" : ending);
        json_end_object(json);
    }
    json_end_array(json);
}

static void write_tracks(const struct query *query) {
    struct json *json = query->json;
    json_array(json, "tracks");
    for (uint32_t id = 0; id < trace_track_count(query->trace); id++) {
        const struct track *track = trace_track(query->trace, id);
        json_object(json, NULL);
        json_uint(json, "id", id);
        write_name(json, "name", track->name);
        json_string(json, "kind", track_kind_names[track->kind]);
        json_uint(json, "process", track->process);
        json_uint(json, "tid", track->tid);
        write_time(query, "start", track->start);
        write_time(query, "end", track->end);
        if (track->parent != TRACE_NONE)
            json_uint(json, "parent", track->parent);
        json_end_object(json);
    }
    json_end_array(json);
}

static void start_lane(struct json *json, uint64_t id, size_t levels) {
    json_object(json, NULL);
    json_uint(json, "id", id);
    json_string(json, "kind", lane_kind_names[lane_kind(id)]);
    json_uint(json, "levels", levels);
    if (lane_kind(id) < LANE_CPUS)
        json_uint(json, "track", lane_owner(id));
    else
        json_null(json, "track");
}

/* Returns how many bars lie too deep to show. */
static uint64_t write_layer_lanes(struct json *json, const struct layer *layer) {
    uint64_t too_deep = 0;
    for (size_t i = 0; layer && i < layer->lanes.count; i++) {
        struct lane *lane = layer->lanes.items[i];
        pthread_mutex_lock(&lane->lock);
        size_t levels = lane->levels.count;
        too_deep += lane->too_deep;
        pthread_mutex_unlock(&lane->lock);
        if (!levels)
            continue;
        start_lane(json, lane->id, levels);
        json_end_object(json);
    }
    return too_deep;
}

static void write_series(const struct query *query) {
    const struct frames *frames = &query->session->frames;
    char *problem = NULL;
    const struct frame_series *chosen =
        frames_choose(query->trace, frames, query->session->series, &problem);
    free(problem);
    json_uint(query->json, "first_series", chosen ? (size_t)(chosen - frames->series.items) : 0);
    json_array(query->json, "series");
    for (uint32_t id = 0; id < frames->series.count; id++) {
        const struct frame_series *series = &frames->series.items[id];
        const char *name = *series->name ? series->name : "Frames";
        char *full =
            format_text("%s: %s", trace_process(query->trace, series->process)->name, name);
        start_lane(query->json, lane_id(LANE_FRAMES, id), 1);
        write_name(query->json, "name", trace_process_count(query->trace) > 1 ? full : name);
        json_uint(query->json, "series", id);
        json_int(query->json, "budget", usual_budget(series));
        json_end_object(query->json);
        free(full);
    }
    json_end_array(query->json);
}

static const char *unit_name(uint64_t options) {
    uint64_t unit = options & ZTRACE__UNIT_MASK;
    if (unit == ZTRACE_BYTES || unit == ZTRACE_PERCENT)
        return unit == ZTRACE_BYTES ? "bytes" : "percent";
    return unit == ZTRACE_NANOSECONDS ? "time" : "count";
}

static void write_curves(const struct query *query, const struct layer *layer) {
    struct json *json = query->json;
    for (size_t i = 0; layer && i < layer->curves.count; i++) {
        const struct curve *curve = &layer->curves.items[i];
        json_object(json, NULL);
        json_uint(json, "id", curve_id(curve));
        write_name(json, "name", curve->name);
        json_uint(json, "process", curve->process);
        json_string(json, "unit", unit_name(curve->options));
        json_bool(json, "memory", curve->memory);
        json_bool(json, "stepped", curve->options & ZTRACE_STEP);
        write_time(query, "end", trace_process(query->trace, curve->process)->end);
        json_end_object(json);
    }
}

static void write_alert(const struct query *query, const struct alert *alert, const char *kind,
                        char *text) {
    json_object(query->json, NULL);
    json_string(query->json, "kind", kind);
    write_name(query->json, "text", text);
    json_uint(query->json, "track", alert->track);
    json_uint(query->json, "site", alert->site);
    write_time(query, "start", alert->start);
    json_int(query->json, "duration", subtract_clamped(alert->end, alert->start));
    json_end_object(query->json);
    free(text);
}

static void write_alerts(const struct query *query, const struct layer *layer) {
    json_array(query->json, "alerts");
    for (size_t i = 0; layer && i < layer->alerts.count; i++) {
        const struct alert *alert = &layer->alerts.items[i];
        const char *name = trace_site(query->trace, alert->site)->name;
        if (alert->kind == ZTRACE__CRASH)
            write_alert(query, alert, "crash",
                        format_text("Crashed: signal %u", (unsigned)alert->value));
        else if (alert->kind == ZTRACE__DROPPED)
            write_alert(query, alert, "dropped",
                        format_text("%s events dropped", show_count(alert->value).text));
        else
            write_alert(query, alert, "trigger",
                        format_text("Trigger: %s over %s", *name ? name : "frame",
                                    show_duration((int64_t)alert->value).text));
    }
    for (uint32_t id = 0; id < trace_track_count(query->trace); id++) {
        const struct track *track = trace_track(query->trace, id);
        struct alert alert = {.track = id, .start = query->session->origin, .end = track->start};
        if (track->history_cut)
            write_alert(query, &alert, "history", copy_text("History begins"));
    }
    json_end_array(query->json);
}

static void write_notes(const struct query *query, uint64_t too_deep) {
    const struct layer *events = query->session->layers[LAYER_EVENTS];
    json_array(query->json, "notes");
    for (uint32_t i = 0; i < trace_note_count(query->trace); i++)
        json_string(query->json, NULL, trace_note(query->trace, i));
    for (uint32_t i = 0; i < symbols_note_count(); i++)
        json_string(query->json, NULL, symbols_note(i));
    if (too_deep)
        buffer_printf(json_raw(query->json, NULL),
                      "\"%s zones lie deeper than the %d levels drawn\"", show_count(too_deep).text,
                      MAX_LEVELS);
    if (events && events->too_many_curves)
        buffer_printf(json_raw(query->json, NULL), "\"only the first %d plots are drawn\"",
                      MAX_CURVES);
    json_end_array(query->json);
}

static void write_panels(const struct query *query) {
    uint64_t kinds = trace_kinds(query->trace);
    const struct {
        const char *name;
        bool present;
    } panels[] = {
        {"zones", session_zone_count(query->session) > 0},
        {"frames", query->session->frames.series.count > 0},
        {"samples", kinds & KIND_BIT(ZTRACE__SAMPLE)},
        {"messages", kinds & (KIND_BIT(ZTRACE__MESSAGE) | KIND_BIT(ZTRACE__INSTANT))},
        {"locks", kinds & (KIND_BIT(ZTRACE__LOCK_WAIT) | KIND_BIT(ZTRACE__LOCK_OBTAIN))},
        {"memory", kinds & KIND_BIT(ZTRACE__ALLOC)},
    };
    json_array(query->json, "has");
    for (size_t i = 0; i < sizeof panels / sizeof *panels; i++)
        if (panels[i].present)
            json_string(query->json, NULL, panels[i].name);
    json_end_array(query->json);
}

/* The version is read first, so that a change during the answer leads to another. */
static void write_progress(const struct query *query) {
    const struct session *session = query->session;
    json_uint(query->json, "version", session->version);
    json_bool(query->json, "settled", session->settled);
    json_double(query->json, "progress", session->indexed ? 1 : session->permille / 1000.0);
    json_bool(query->json, "running", trace_is_running(session->trace));
    json_uint(query->json, "zones", session_zone_count(session));
    write_time(query, "duration", trace_end(query->trace));
    if (!query->ranges.count)
        return;
    json_object(query->json, "chosen");
    write_time(query, "from", ZTRACE__MAX(query->ranges.items->from, session->origin));
    write_time(query, "to", ZTRACE__MIN(array_last(&query->ranges)->to, trace_end(query->trace)));
    json_end_object(query->json);
}

void answer_info(struct query *query) {
    struct layer *const *layers = query->session->layers;
    uint64_t too_deep = 0;
    write_progress(query);
    write_processes(query);
    write_tracks(query);
    json_array(query->json, "lanes");
    for (int kind = 0; kind < LAYER_KINDS; kind++)
        too_deep += write_layer_lanes(query->json, layers[kind]);
    json_end_array(query->json);
    write_series(query);
    json_array(query->json, "plots");
    write_curves(query, layers[LAYER_EVENTS]);
    write_curves(query, layers[LAYER_MEMORY]);
    json_end_array(query->json);
    write_alerts(query, layers[LAYER_EVENTS]);
    write_notes(query, too_deep);
    write_panels(query);
}

/* The zones in slots [from, to), where either end may fall inside a slot. */
static double zones_between(const struct activity *activity, double from, double to) {
    double zones = 0;
    for (size_t slot = (size_t)fmin(from, ACTIVITY_SLOTS);
         slot < ACTIVITY_SLOTS && (double)slot < to; slot++)
        zones += activity->slots[slot] * (fmin(to, (double)slot + 1) - fmax(from, (double)slot));
    return zones;
}

void answer_overview(struct query *query) {
    struct activity *activity = &query->session->activity;
    uint32_t columns = request_id(query->request, "columns", MAX_COLUMNS);
    double whole =
        fmax(1, (double)subtract_clamped(trace_end(query->trace), query->session->origin));
    json_array(query->json, "activity");
    pthread_mutex_lock(&activity->lock);
    for (uint32_t i = 0; i < columns; i++) {
        double width = ldexp(whole / columns, -(int)activity->shift);
        json_uint(query->json, NULL,
                  (uint64_t)ceil(zones_between(activity, i * width, (i + 1) * width)));
    }
    pthread_mutex_unlock(&activity->lock);
    json_end_array(query->json);
}
