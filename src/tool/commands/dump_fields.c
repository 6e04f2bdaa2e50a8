#include "tool/commands/dump_fields.h"

#include "format/word.h"

const char *event_kind_name(unsigned kind) {
#define KIND_NAME(number, constant, name, traits) [number] = (name),
    static const char *const names[ZTRACE__KIND_LIMIT] = {ZTRACE__KINDS(KIND_NAME)};
#undef KIND_NAME
    return names[kind];
}

static void dump_number(struct json *json, const char *key, const struct event *event) {
    uint64_t bits = event_value(event, 0);
    double real;
    memcpy(&real, &bits, sizeof real);
    if (event_value(event, 1) == ZTRACE__NUMBER_DOUBLE)
        json_double(json, key, real);
    else if (event_value(event, 1) == ZTRACE__NUMBER_UNSIGNED)
        json_uint(json, key, bits);
    else
        json_int(json, key, (int64_t)bits);
}

static void dump_message(struct json *json, const struct trace *trace, const struct event *event) {
    char text[2 * ZTRACE__MAX_TEXT];
    size_t size = event_text(trace, event, text, sizeof text);
    json_bytes(json, "text", text, ZTRACE__MIN(size, sizeof text - 1));
}

static void dump_payload(struct json *json, const struct event *event) {
    if (event->count) {
        json_array(json, "values");
        for (size_t i = 0; i < event->count; i++)
            json_uint(json, NULL, event->values[i]);
        json_end_array(json);
    }
    if (event->text_size)
        json_bytes(json, "text", event->text, event->text_size);
}

void dump_event_fields(struct json *json, const struct trace *trace, const struct event *event) {
    const char *name = trace_site(trace, event->site)->name;
    if (event->kind == ZTRACE__MESSAGE || event->kind == ZTRACE__ZONE_TEXT) {
        dump_message(json, trace, event);
        return;
    }
    if (*name)
        json_string(json, "name", name);
    if (event->kind == ZTRACE__PLOT || event->kind == ZTRACE__ZONE_VALUE) {
        dump_number(json, "value", event);
    } else if (event->kind == ZTRACE__CRASH) {
        json_uint(json, "signal", event_value(event, 0));
        json_uint(json, "address", event_value(event, 1));
        json_int(json, "code", (int64_t)event_value(event, 2));
    } else {
        dump_payload(json, event);
    }
}

void dump_annotations(struct json *json, const struct trace *trace, const struct zone *zone) {
    if (!zone->annotation_count)
        return;
    json_array(json, "annotations");
    for (size_t i = 0; i < zone->annotation_count; i++) {
        json_object(json, NULL);
        json_string(json, "type", event_kind_name(zone->annotations[i].kind));
        dump_event_fields(json, trace, &zone->annotations[i]);
        json_end_object(json);
    }
    json_end_array(json);
}
