#include "tool/commands/dump_fields.h"

#include "format/options.h"
#include "format/picture.h"
#include "format/word.h"
#include "tool/export/arguments.h"

enum field_type {
    UNSIGNED,
    SIGNED,
    FLAG,
    ADDRESS, /* as text: it may not fit the double that most readers of JSON use */
    TRACK
};

struct field {
    const char *key;
    enum field_type type;
};

struct layout {
    struct field values[4];
    const char *text;
};

#define LOCK_LAYOUT \
    { {{"lock", ADDRESS}, {"shared", FLAG}}, NULL }

/* A kind that is not here shows its values and text as they are. */
static const struct layout layouts[ZTRACE__KIND_LIMIT] = {
    [ZTRACE__DROPPED] = {{{"count", UNSIGNED}, {"duration_ns", UNSIGNED}}, NULL},
    [ZTRACE__STALL] = {{{"duration_ns", UNSIGNED}}, NULL},
    [ZTRACE__CRASH] = {{{"signal", UNSIGNED}, {"address", UNSIGNED}, {"code", SIGNED}}, NULL},
    [ZTRACE__APP_INFO] = {.text = "value"},
    [ZTRACE__PARAMETER] = {{{"value", SIGNED}}, NULL},
    [ZTRACE__FRAME_IMAGE] =
        {{{"width", UNSIGNED}, {"height", UNSIGNED}, {"row", UNSIGNED}, {"frames_ago", UNSIGNED}},
         NULL},
    [ZTRACE__LOCK_NAME] = {{{"lock", ADDRESS}}, "name"},
    [ZTRACE__LOCK_WAIT] = LOCK_LAYOUT,
    [ZTRACE__LOCK_OBTAIN] = LOCK_LAYOUT,
    [ZTRACE__LOCK_RELEASE] = {{{"lock", ADDRESS}}, NULL},
    [ZTRACE__LOCK_FAIL] = LOCK_LAYOUT,
    [ZTRACE__LOCK_DESTROY] = {{{"lock", ADDRESS}}, NULL},
    [ZTRACE__ALLOC] = {{{"address", ADDRESS}, {"size", UNSIGNED}}, NULL},
    [ZTRACE__FREE] = {{{"address", ADDRESS}}, NULL},
    [ZTRACE__REALLOC_FAILED] = {{{"address", ADDRESS}}, NULL},
    [ZTRACE__SPAN_BEGIN] = {{{"id", UNSIGNED}}, NULL},
    [ZTRACE__FLOW] = {{{"id", UNSIGNED}}, NULL},
    [ZTRACE__FLOW_END] = {{{"id", UNSIGNED}}, NULL},
    [ZTRACE__FIBER_ENTER] = {{{"fiber_track_id", TRACK}}, NULL},
    [ZTRACE__GPU_BEGIN] = {{{"gpu_track_id", TRACK}, {"query", UNSIGNED}}, NULL},
    [ZTRACE__GPU_CALIBRATE] = {{{"gpu_track_id", TRACK}, {"gpu_ns", UNSIGNED}, {"cpu_ns", SIGNED}},
                               NULL},
    [ZTRACE__SAMPLE] = {{{"weight_ns", UNSIGNED}, {"cpu", UNSIGNED}}, NULL},
    [ZTRACE__SWITCH_IN] = {{{"cpu", UNSIGNED}}, NULL},
    [ZTRACE__SWITCH_OUT] = {{{"cpu", UNSIGNED}, {"preempted", FLAG}, {"next_pid", UNSIGNED}},
                            "next_name"},
    [ZTRACE__WAKE] = {{{"waker_tid", UNSIGNED}}, NULL},
    [ZTRACE__TRIGGER] =
        {{{"culprit_track_id", TRACK}, {"start_ns", SIGNED}, {"limit_ns", UNSIGNED}}, NULL},
    [ZTRACE__COUNTED] = {{{"count", UNSIGNED}, {"cpu", UNSIGNED}}, NULL},
    [ZTRACE__CPU_TIME] = {{{"duration_ns", UNSIGNED}}, NULL}};

static void dump_number(struct json *json, const struct event *event) {
    json_key(json, "value");
    json_argument(json, &(struct argument){.type = number_type(event_value(event, 1)),
                                           .bits = event_value(event, 0)});
}

static void dump_message(struct json *json, const struct trace *trace, const struct event *event) {
    char usual[2 * ZTRACE__MAX_TEXT];
    size_t size = event_text(trace, event, usual, sizeof usual);
    char *text = size < sizeof usual ? usual : allocate(size + 1, 1);
    if (text != usual)
        event_text(trace, event, text, size + 1);
    json_bytes(json, "text", text, size);
    if (text != usual)
        free(text);
}

static void add_hex(struct buffer *out, uint64_t value, unsigned digits) {
    while (digits--)
        buffer_char(out, "0123456789abcdef"[value >> 4 * digits & 15]);
}

static void dump_hex(struct json *json, const char *key, const char *lead, uint64_t value,
                     unsigned digits) {
    struct buffer *out = json_raw(json, key);
    buffer_char(out, '"');
    buffer_text(out, lead);
    add_hex(out, value, digits);
    buffer_char(out, '"');
}

static void dump_field(struct json *json, const struct field *field, uint64_t value) {
    if (field->type == SIGNED)
        json_int(json, field->key, (int64_t)value);
    else if (field->type == FLAG)
        json_bool(json, field->key, value != 0);
    else if (field->type == ADDRESS)
        dump_hex(json, field->key, "0x", value, ZTRACE__HIGH_BIT(value | 1) / 4 + 1);
    else if (field->type == TRACK && value == TRACE_NONE)
        json_null(json, field->key);
    else
        json_uint(json, field->key, value);
}

static void dump_payload(struct json *json, const struct event *event) {
    const struct layout *layout = &layouts[event->kind];
    for (unsigned i = 0; i < ZTRACE__COUNT(layout->values) && layout->values[i].key; i++)
        dump_field(json, &layout->values[i], event_value(event, i));
    if (event->count && !layout->values->key) {
        json_array(json, "values");
        for (size_t i = 0; i < event->count; i++)
            json_uint(json, NULL, event->values[i]);
        json_end_array(json);
    }
    if (layout->text || (event->text_size && !layout->values->key))
        json_bytes(json, layout->text ? layout->text : "text", event->text, event->text_size);
}

static void dump_pixels(struct json *json, const struct event *event) {
    struct buffer *out = json_raw(json, "rgb");
    uint8_t rgb[ZTRACE__BAND_RGB_BYTES];
    size_t size =
        ztrace__get_band(ztrace__text_of(event->text, event->text_size), event_value(event, 0),
                         event_value(event, 1), event_value(event, 2), rgb);
    buffer_char(out, '"');
    for (size_t i = 0; i < size; i++)
        add_hex(out, rgb[i], 2);
    buffer_char(out, '"');
}

static void dump_rgb(struct json *json, uint64_t rgb) {
    dump_hex(json, "color", "#", rgb, 6);
}

void dump_site_color(struct json *json, const struct site *site) {
    if (site->options & ZTRACE__HAS_COLOR)
        dump_rgb(json, site->options);
}

static void dump_options(struct json *json, const struct site *site, unsigned kind) {
    static const char *const units[] = {"count", "bytes", "percent", "time"};
    if (kind == ZTRACE__MESSAGE)
        json_string(json, "level", level_name(site->options));
    if (kind == ZTRACE__PLOT) {
        json_string(json, "unit", units[(site->options & ZTRACE__UNIT_MASK) / ZTRACE_BYTES]);
        json_string(json, "shape", site->options & ZTRACE_STEP ? "step" : "line");
    }
    if (!(ztrace__kind_traits(kind) & ZTRACE__ANNOTATES))
        dump_site_color(json, site);
}

void dump_event_fields(struct json *json, const struct trace *trace, const struct event *event) {
    const struct site *site = trace_site(trace, event->site);
    unsigned kind = event->kind;
    bool is_formatted = kind == ZTRACE__MESSAGE || kind == ZTRACE__ZONE_TEXT;
    if (*site->name && !is_formatted && kind != ZTRACE__LOCK_NAME)
        json_string(json, "name", site->name);
    if (is_formatted)
        dump_message(json, trace, event);
    else if (kind == ZTRACE__PLOT || kind == ZTRACE__ZONE_VALUE)
        dump_number(json, event);
    else if (kind == ZTRACE__ZONE_COLOR)
        dump_rgb(json, event_value(event, 0));
    else
        dump_payload(json, event);
    if (kind == ZTRACE__FRAME_IMAGE)
        dump_pixels(json, event);
    dump_options(json, site, kind);
}

static void dump_submission(struct json *json, const struct trace *trace,
                            const struct event *call) {
    json_int(json, "time_ns", call->time);
    json_uint(json, "track_id", call->track);
    json_string(json, "zone", call->zone_site ? trace_site(trace, call->zone_site)->name : NULL);
}

void dump_annotations(struct json *json, const struct trace *trace, const struct zone *zone) {
    if (!zone->annotation_count)
        return;
    json_array(json, "annotations");
    for (const struct event *event = zone->annotations;
         event < zone->annotations + zone->annotation_count; event++) {
        json_object(json, NULL);
        json_string(json, "type", event_kind_name(event->kind));
        dump_event_fields(json, trace, event);
        if (event->kind == ZTRACE__GPU_BEGIN || event->kind == ZTRACE__SPAN_BEGIN)
            dump_submission(json, trace, event);
        json_end_object(json);
    }
    json_end_array(json);
}
