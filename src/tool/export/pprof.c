/* pprof's profile.proto, in the gzip file that it asks for. Each frame is a function and a location
 * of one id. */
#include "tool/analyse/ranges.h"
#include "tool/base/units.h"
#include "tool/export/gzip.h"
#include "tool/export/profile.h"
#include "tool/export/protobuf.h"

/* clang-format off */
enum {
    FILE_SAMPLE_TYPE = 1, FILE_SAMPLE = 2, FILE_MAPPING = 3, FILE_LOCATION = 4, FILE_FUNCTION = 5,
    FILE_STRING = 6, FILE_TIME = 9, FILE_DURATION = 10, FILE_DEFAULT_TYPE = 14,
    TYPE_NAME = 1, TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2,
    MAPPING_ID = 1, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4,
    LINE_FUNCTION = 1, LINE_NUMBER = 2,
    FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_FILE = 4
};
/* clang-format on */

struct pprof {
    struct export *export;
    struct profile profile;
    struct buffer message;
};

static void finish_message(struct pprof *pprof, unsigned field) {
    proto_bytes(&pprof->export->out, field, pprof->message.data, pprof->message.size);
    pprof->message.size = 0;
    export_flush_if_full(pprof->export);
}

static void add_text(struct pprof *pprof, unsigned field, const char *text) {
    proto_number(&pprof->message, field, intern_text(&pprof->profile.texts, text));
}

static void add_types(struct pprof *pprof) {
    static const struct {
        const char *count, *weight, *unit;
    } types[] = {[PROFILE_ZONES] = {"zones", "time", "nanoseconds"},
                 [PROFILE_SAMPLES] = {"samples", "cpu", "nanoseconds"},
                 [PROFILE_ALLOCATED] = {"alloc_objects", "alloc_space", "bytes"},
                 [PROFILE_PEAK] = {"peak_objects", "peak_space", "bytes"},
                 [PROFILE_LEAKED] = {"inuse_objects", "inuse_space", "bytes"}};
    enum profile_kind kind = pprof->export->profile;
    add_text(pprof, TYPE_NAME, types[kind].count);
    add_text(pprof, TYPE_UNIT, "count");
    finish_message(pprof, FILE_SAMPLE_TYPE);
    add_text(pprof, TYPE_NAME, types[kind].weight);
    add_text(pprof, TYPE_UNIT, types[kind].unit);
    finish_message(pprof, FILE_SAMPLE_TYPE);
    proto_number(&pprof->export->out, FILE_DEFAULT_TYPE,
                 intern_text(&pprof->profile.texts, types[kind].weight));
}

static void add_times(struct export *export) {
    const struct filter *filter = &export->scan->filter;
    int64_t start = trace_start(export->trace);
    if (filter->range_count)
        start = ZTRACE__MAX(start, filter->ranges->from);
    if (!trace_process_count(export->trace))
        return;
    proto_number(&export->out, FILE_TIME,
                 (uint64_t)add_clamped(start, trace_process(export->trace, 0)->wall_offset));
    proto_number(&export->out, FILE_DURATION,
                 (uint64_t)filter_overlap(filter, start, trace_end(export->trace)));
}

/* Says that the names are there, so that pprof looks for no binary. */
static void add_mapping(struct pprof *pprof) {
    proto_number(&pprof->message, MAPPING_ID, 1);
    proto_number(&pprof->message, MAPPING_HAS_FUNCTIONS, true);
    proto_number(&pprof->message, MAPPING_HAS_FILES, true);
    proto_number(&pprof->message, MAPPING_HAS_LINES, true);
    finish_message(pprof, FILE_MAPPING);
}

static void add_frame(struct pprof *pprof, uint64_t id, const struct profile_frame *frame) {
    struct buffer *message = &pprof->message;
    proto_number(message, FUNCTION_ID, id);
    proto_number(message, FUNCTION_NAME, frame->name);
    proto_number(message, FUNCTION_FILE, frame->file);
    finish_message(pprof, FILE_FUNCTION);
    proto_number(message, LOCATION_ID, id);
    proto_number(message, LOCATION_MAPPING, 1);
    size_t line = proto_open(message, LOCATION_LINE);
    proto_number(message, LINE_FUNCTION, id);
    proto_number(message, LINE_NUMBER, frame->line);
    proto_close(message, line);
    finish_message(pprof, FILE_LOCATION);
}

static void add_sample(struct pprof *pprof, const struct profile_node *node) {
    const struct profile_node *root = pprof->profile.nodes.items;
    size_t list = proto_open(&pprof->message, SAMPLE_LOCATIONS);
    for (const struct profile_node *at = node; at != root; at = root + at->parent)
        proto_varint(&pprof->message, (uint64_t)at->frame + 1);
    proto_close(&pprof->message, list);
    list = proto_open(&pprof->message, SAMPLE_VALUES);
    proto_varint(&pprof->message, node->count);
    proto_varint(&pprof->message, (uint64_t)node->weight);
    proto_close(&pprof->message, list);
    finish_message(pprof, FILE_SAMPLE);
    pprof->export->items++;
}

void export_pprof(struct export *export) {
    struct pprof pprof = {.export = export, .profile = profile_collect(export, true)};
    struct profile *profile = &pprof.profile;
    struct gzip gzip = {0};
    export->gzip = &gzip;
    add_types(&pprof);
    add_times(export);
    add_mapping(&pprof);
    for (size_t i = 0; i < profile->frames.count; i++)
        add_frame(&pprof, i + 1, &profile->frames.items[i]);
    for (size_t i = 1; i < profile->nodes.count; i++)
        if (profile->nodes.items[i].count)
            add_sample(&pprof, &profile->nodes.items[i]);
    for (size_t i = 0; i < profile->texts.strings.count; i++) {
        const struct interned *text = &profile->texts.strings.items[i];
        proto_bytes(&export->out, FILE_STRING, text->bytes, text->size);
        export_flush_if_full(export);
    }
    gzip.is_last = true;
    export_flush(export);
    export->gzip = NULL;
    buffer_free(&pprof.message);
    profile_free(profile);
}
