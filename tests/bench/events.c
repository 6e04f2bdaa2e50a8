/* The bytes that each kind of event takes, beside zstd -3.
 * usage, in the folder of duktape-events: events SCRIPT */
#include "bench.h"

#include "format/decode.h"
#include "format/file.h"
#include "format/kinds.h"
#include "tool/base/alloc.h"

#define TRACED "rm -f e.ztrace; ZTRACE_FILE=e.ztrace exec "

typedef ARRAY(uint64_t) column;

/* A trace's events in whole-file columns, with ticks as steps and each kind's values apart. */
struct columns {
    column codes, steps, lengths, bytes, values[ZTRACE__KIND_LIMIT][4];
};

static void add_events(struct columns *columns, const ztrace__decoded *events) {
    const uint64_t *value = events->values, *text = events->texts;
    for (size_t i = 0; i < events->count; i++) {
        uint64_t code = events->codes[i];
        code = code < ZTRACE__SITE_LIMIT ? code : events->shapes[code - ZTRACE__SITE_LIMIT].code;
        array_push(&columns->codes, ZTRACE__CODE_KIND(code) * 4 + ZTRACE__CODE_SITE(code) % 4);
        array_push(&columns->steps, events->steps[i]);
        for (size_t k = 0; k < ZTRACE__CODE_VALUES(code); k++)
            array_push(&columns->values[ZTRACE__CODE_KIND(code)][k % 4], *value++);
        if (!(code & ZTRACE__WITH_TEXT))
            continue;
        ztrace__text bytes = events->distinct[*text++];
        array_push(&columns->lengths, bytes.size);
        for (size_t k = 0; k < bytes.size; k++)
            array_push(&columns->bytes, (uint8_t)bytes.data[k]);
    }
}

static void read_columns(const char *path, struct columns *columns) {
    static ztrace__decoder decoder;
    static ztrace__decoded events;
    static uint8_t bytes[8 << 20];
    FILE *file = fopen(path, "rb");
    ztrace__chunk_frame frame;
    ztrace__entry entry;
    if (!file || !fread(bytes, ZTRACE__FILE_HEADER_SIZE, 1, file))
        exit(1);
    while (fread(bytes, ZTRACE__CHUNK_FRAME_SIZE, 1, file) &&
           ztrace__get_chunk_frame(bytes, &frame) &&
           fread(bytes, 1, ZTRACE__MIN(frame.head_size + frame.body_size, sizeof bytes), file)) {
        for (ztrace__in in = ztrace__in_from(bytes, frame.head_size);
             ztrace__get_entry(&in, &entry);) {
            if (entry.tag != ZTRACE__EVENTS_ENTRY)
                continue;
            if (!ztrace__decode(&decoder, bytes + frame.head_size, frame.body_size,
                                entry.numbers[ZTRACE__EVENTS_COUNT], 0, &events))
                exit(1);
            add_events(columns, &events);
        }
    }
    fclose(file);
}

/* In the fewest of 1, 2, 4 or 8 bytes that hold every value. */
static double zstd_bytes(const column *values) {
    uint64_t any = 0;
    uint8_t bytes[8];
    FILE *file = fopen("column", "wb");
    for (size_t i = 0; i < values->count; i++)
        any |= values->items[i];
    size_t width = any >> 32 ? 8 : any >> 16 ? 4 : any >> 8 ? 2 : 1;
    for (size_t i = 0; i < values->count; i++) {
        ztrace__store64(bytes, values->items[i]);
        fwrite(bytes, width, 1, file);
    }
    fclose(file);
    return measure(1, "zstd -3 -qf --rm column && wc -c < column.zst").numbers[0];
}

/* zstd gets the better of the values and their differences. */
static double best_zstd_bytes(column *values) {
    if (!values->count)
        return 0;
    double plain = zstd_bytes(values);
    for (size_t i = values->count; i--;)
        values->items[i] = i ? ztrace__zigzag(values->items[i] - values->items[i - 1]) : 0;
    double differences = zstd_bytes(values);
    array_free(values);
    return ZTRACE__MIN(plain, differences);
}

static void bench_size(const char *script, const char *kind, const char *what) {
    struct columns columns = {0};
    measure(1, TRACED "./duktape-events %s \"$(cat '%s')\"", kind, script);
    read_columns("e.ztrace", &columns);
    double count = (double)columns.codes.count, ours = file_bytes("e.ztrace");
    double theirs = best_zstd_bytes(&columns.codes) + best_zstd_bytes(&columns.steps) +
                    best_zstd_bytes(&columns.lengths) + best_zstd_bytes(&columns.bytes);
    for (size_t i = 0; i < 4 * ZTRACE__KIND_LIMIT; i++)
        theirs += best_zstd_bytes(&columns.values[i / 4][i % 4]);
    print_figure(what, ours / count, "bytes an event");
    print_at_most("  against zstd -3 on columns", ours / theirs, "x", 1.25);
}

int main(int argc, char **argv) {
    static const char *const kinds[][2] = {{"memory", "Duktape's allocs and frees"},
                                           {"plot", "a plot of integers"},
                                           {"real_plot", "a plot of doubles"},
                                           {"value", "zones with a value"},
                                           {"message", "formatted messages"},
                                           {"text", "messages as text"},
                                           {"dynamic", "zones with run-time names"},
                                           {"frame", "frame marks"},
                                           {"lock", "locks"},
                                           {"span", "spans"},
                                           {"track", "zones on a track"},
                                           {"gpu", "GPU zones"}};
    if (argc < 2)
        return 2;

    for (size_t i = 0; i < ZTRACE__COUNT(kinds); i++)
        bench_size(argv[1], kinds[i][0], kinds[i][1]);
    remove("column.zst");
    return remove("e.ztrace") != 0;
}
