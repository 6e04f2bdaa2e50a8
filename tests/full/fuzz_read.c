/* libFuzzer target for the readers of traces and live files, and for pack.
 *
 * An input is a trace, then the used part of any number of live blocks, each after BLOCK_MARK.
 * Unless its size is a multiple of 8, its checksums are put right, so that mutations get past them.
 * Symbols are not looked up: the paths in an input are not this test's to open. */
#include "format/file.h"
#include "format/live.h"
#include "tool/base/buffer.h"
#include "tool/symbols/stacks.h"
#include "tool/write/pack.h"

#include <stdlib.h>
#include <unistd.h>

#define BLOCK_MARK "<BLOCK>"
#define REQUIRE(condition) ((condition) ? (void)0 : abort())

enum {
    ITEM_BUDGET = 100000 /* for each scan; a chunk of 60 bytes can hold 65,536 events */
};

void symbols_remember(const struct module *module) {
    REQUIRE(strlen(module->build_id) % 2 == 0);
}

void symbols_resolve(const struct code_address *addresses, size_t count) {
    REQUIRE(!count || addresses[count - 1].module->path);
}

const struct location *symbols_function(const struct module *module, uint64_t address) {
    static const struct location location = {.label = "function"};
    (void)module, (void)address;
    return &location;
}

bool symbols_load(const void *blob, size_t size) {
    return ((const char *)blob)[size - 1];
}

void *symbols_save(const struct module *const *modules, size_t module_count,
                   const struct source_request *sources, size_t source_count, size_t *size) {
    (void)modules, (void)module_count, (void)sources, (void)source_count;
    return calloc(*size = 1, 1);
}

void *trace_save_symbols(const struct trace *trace, bool with_sources, size_t *size) {
    (void)trace, (void)with_sources;
    return calloc(*size = 1, 1);
}

static void reseal(uint8_t *bytes, size_t size) {
    ztrace__chunk_frame frame;
    for (size_t at = 0; at + ZTRACE__CHUNK_FRAME_SIZE <= size; at++)
        if (ztrace__get_chunk_frame(bytes + at, &frame) &&
            at + ZTRACE__CHUNK_FRAME_SIZE + frame.head_size + frame.body_size <= size)
            at += ztrace__seal_chunk(bytes + at, frame.run, frame.head_size, frame.body_size) - 1;
}

static size_t piece_size(const uint8_t *bytes, size_t size) {
    const uint8_t *mark = memmem(bytes, size, BLOCK_MARK, strlen(BLOCK_MARK));
    return mark ? (size_t)(mark - bytes) : size;
}

static void write_live_file(const uint8_t *bytes, size_t size, uint32_t run) {
    ztrace__live_header header = {.version = ZTRACE__MAJOR_VERSION, .run = run};
    FILE *file = fopen("f.ztrace.live", "wb");
    long blocks = 1;
    REQUIRE(file);
    memcpy(header.magic, ZTRACE__LIVE_MAGIC, sizeof header.magic);
    fwrite(&header, 1, sizeof header, file);
    for (size_t at = 0, piece; (at += strlen(BLOCK_MARK)) <= size; at += piece) {
        piece = piece_size(bytes + at, size - at);
        fseek(file, blocks++ * ZTRACE__BLOCK_SIZE, SEEK_SET);
        fwrite(bytes + at, 1, ZTRACE__MIN(piece, (size_t)ZTRACE__BLOCK_SIZE), file);
    }
    REQUIRE(fflush(file) == 0 && ftruncate(fileno(file), blocks * ZTRACE__BLOCK_SIZE) == 0);
    fclose(file);
}

static void write_files(const uint8_t *input, size_t size) {
    uint8_t *bytes = memcpy(calloc(size + 64, 1), input, size);
    size_t trace_size = piece_size(bytes, size);
    ztrace__chunk_frame first;
    if (size % 8)
        reseal(bytes, size);
    FILE *file = fopen("f.ztrace", "wb");
    REQUIRE(file && fwrite(bytes, 1, trace_size, file) == trace_size && fclose(file) == 0);
    ztrace__get_chunk_frame(bytes + ZTRACE__FILE_HEADER_SIZE, &first);
    if (trace_size < size)
        write_live_file(bytes + trace_size, size - trace_size, first.run);
    free(bytes);
}

/* What consumers rely on, whatever the file holds. */
struct watch {
    struct trace *trace;
    size_t items;
    uint32_t track;
    int64_t time, open;
};

static void check_place(const struct watch *watch, uint32_t site, uint32_t stack) {
    REQUIRE(site < trace_site_count(watch->trace) && stack < trace_stack_count(watch->trace));
    const struct stack *frames = trace_stack(watch->trace, stack);
    for (size_t i = 0; i < frames->count; i++)
        REQUIRE(frames->frames[i].site < trace_site_count(watch->trace) &&
                frames->frames[i].module + 1 <= trace_module_count(watch->trace));
}

static void check_event(const struct watch *watch, const struct event *event) {
    char text[64];
    check_place(watch, event->site, event->stack);
    REQUIRE(event->track < trace_track_count(watch->trace));
    REQUIRE(event->zone_site < trace_site_count(watch->trace));
    event_text(watch->trace, event, text, sizeof text);
}

static void check_time(struct watch *watch, int64_t time) {
    REQUIRE(time >= watch->time && time <= trace_end(watch->trace));
    watch->time = time;
}

static bool check_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                        size_t count) {
    struct watch *watch = context;
    REQUIRE(!worker && track < trace_track_count(watch->trace));
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        REQUIRE(zone->start >= trace_start(watch->trace) && zone->end <= trace_end(watch->trace));
        REQUIRE(zone->self >= 0 && zone->self <= zone->end - zone->start);
        REQUIRE(zone->site && trace_path(watch->trace, zone->path)->site == zone->site);
        check_place(watch, zone->parent_site, zone->stack);
        for (size_t i = 0; i < zone->annotation_count; i++)
            check_event(watch, &zone->annotations[i]);
    }
    return (watch->items += count) < ITEM_BUDGET;
}

static bool check_steps(void *context, unsigned worker, uint32_t track, const struct step *steps,
                        size_t count) {
    struct watch *watch = context;
    REQUIRE(!worker && (track == watch->track || !watch->open));
    watch->time = track == watch->track ? watch->time : trace_start(watch->trace);
    watch->track = track;
    for (const struct step *step = steps; step < steps + count; step++) {
        check_time(watch, step->time);
        check_place(watch, step->site, step->stack);
        watch->open += (step->type == STEP_BEGIN) - (step->type == STEP_END);
        REQUIRE(watch->open >= 0);
        if (step->event)
            check_event(watch, step->event);
    }
    return (watch->items += count) < ITEM_BUDGET;
}

static bool check_merged(void *context, const struct event *event) {
    struct watch *watch = context;
    check_time(watch, event->time);
    check_event(watch, event);
    return ++watch->items < ITEM_BUDGET;
}

/* Returns whether the trace was small enough to be read to its end. */
static bool scan_every_way(struct trace *trace, struct filter filter) {
    const struct watch fresh = {trace, .time = trace_start(trace)};
    struct watch watch = fresh;
    struct scan scan = {filter, ALL_KINDS, .paths = true, .in_order = true, .context = &watch};
    scan_zones(trace, &scan, check_zones);
    watch = fresh;
    scan_events(trace, &scan, check_merged);
    watch = fresh;
    scan_steps(trace, &scan, check_steps);
    return watch.items < ITEM_BUDGET;
}

static void check_trace(struct trace *trace, size_t choice) {
    int64_t start = trace_start(trace), span = trace_end(trace) - start;
    struct time_range range = {start + (span >> choice % 20), start + span / 2 + span / 4};
    struct filter filter = {.ranges = &range,
                            .range_count = choice % 3 != 0,
                            .conditions = &(struct condition){"bytes", "4*"},
                            .condition_count = choice % 7 == 0,
                            .longer_than = choice % 5 == 0};
    for (uint32_t id = 0; id < trace_track_count(trace); id++)
        for (uint32_t up = id, steps = 0; up != TRACE_NONE; up = trace_track(trace, up)->parent)
            REQUIRE(up < trace_track_count(trace) && steps++ < trace_track_count(trace));
    if (!scan_every_way(trace, filter))
        return;
    FILE *file = fopen("/dev/null", "wb");
    REQUIRE(file);
    pack_trace(trace, &(struct pack_options){.filter = filter}, file);
    fclose(file);
    if (choice % 4 == 0)
        trace_check(trace);
}

int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size) {
    char error[256];
    write_files(input, size);
    struct trace *trace = trace_open(&(const char *){"f.ztrace"}, 1, error, sizeof error);
    if (trace) {
        trace_refresh(trace);
        check_trace(trace, size);
    }
    trace_close(trace);
    unlink("f.ztrace");
    unlink("f.ztrace.live");
    return 0;
}
