/* More zones on custom and span tracks than the reader keeps in memory, far out of order. */
#include "support/test.h"
#include "tool/read/scan.h"
#include "tool/write/writer.h"

enum {
    ZONES = 200000, /* on each track */
    LATE = 30000,   /* how many spans later each thousandth one ends */
    STRIDE = 7919   /* has no factor in common with ZONES */
};

static void write_call(struct writer *writer, unsigned kind, uint64_t ticks, uint64_t first,
                       uint64_t second) {
    writer_event(writer,
                 &(struct raw_event){ticks, kind, 1, (uint64_t[]){first, second}, .count = 2});
}

static uint64_t length_of_span(uint64_t i) {
    return i % 1000 || i + LATE >= ZONES ? 50 : 100 * LATE + 50;
}

/* Zone i of each track starts at 100 i. */
static void write_zones(void) {
    FILE *file = fopen("t.ztrace", "wb");
    struct writer *writer = writer_open(file);
    writer_entry(writer,
                 &(ztrace__entry){ZTRACE__PROCESS_ENTRY,
                                  .numbers = {1, [ZTRACE__PROCESS_FLAGS] = ZTRACE__OS_CLOCK}});
    writer_entry(writer, &(ztrace__entry){ZTRACE__SITE_ENTRY, {1}, {ztrace__string("zone")}});
    writer_entry(writer, &(ztrace__entry){ZTRACE__TRACK_ENTRY, {1}, {ztrace__string("plan")}});
    writer_begin_stream(writer, &(ztrace__block_header){.stream = 1});
    for (uint64_t i = 0; i < ZONES; i++) {
        uint64_t shuffled = i * STRIDE % ZONES;
        write_call(writer, ZTRACE__SPAN_BEGIN, 100 * i, i * ZTRACE__GOLDEN, 0);
        write_call(writer, ZTRACE__TRACK_BEGIN, 100 * i, 1, 100 * shuffled);
        write_call(writer, ZTRACE__TRACK_END, 100 * i, 1, 100 * shuffled + 50);
        if (length_of_span(i) == 50)
            write_call(writer, ZTRACE__SPAN_END, 100 * i + 50, i * ZTRACE__GOLDEN, 0);
        if (i >= LATE && i % 1000 == 0)
            write_call(writer, ZTRACE__SPAN_END, 100 * i + 50, (i - LATE) * ZTRACE__GOLDEN, 0);
    }
    writer_close(writer);
    CHECK(fclose(file) == 0);
}

struct seen {
    const struct trace *trace;
    int64_t begins[2];
};

static bool check_begins(void *context, unsigned worker, uint32_t track, const struct step *steps,
                         size_t count) {
    struct seen *seen = context;
    int64_t *begins = &seen->begins[trace_track(seen->trace, track)->kind == TRACK_SPANS];
    (void)worker;
    for (const struct step *step = steps; step < steps + count; step++)
        CHECK(step->type == STEP_END || step->time == 100 * (*begins)++);
    return true;
}

static bool check_lengths(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                          size_t count) {
    struct seen *seen = context;
    bool are_spans = trace_track(seen->trace, track)->kind == TRACK_SPANS;
    (void)worker;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        uint64_t i = (uint64_t)zone->start / 100;
        CHECK_EQ(zone->end - zone->start, are_spans ? length_of_span(i) : 50);
        CHECK(!are_spans || zone->annotations->values[0] == i * ZTRACE__GOLDEN);
    }
    seen->begins[are_spans] += (int64_t)count;
    return true;
}

TEST(read_sorts_more_placed_zones_than_it_keeps_in_memory) {
    write_zones();
    struct trace *trace = trace_open(&(const char *){"t.ztrace"}, 1, NULL, 0);
    struct seen seen = {trace, {0}};
    struct scan scan = {.in_order = true, .context = &seen};
    scan_steps(trace, &scan, check_begins);
    CHECK(seen.begins[0] == ZONES && seen.begins[1] == ZONES);

    struct time_range range = {100 * 100000 + 60, 100 * 100010};
    seen = (struct seen){trace, {0}};
    scan.filter = (struct filter){.ranges = &range, .range_count = 1};
    scan_zones(trace, &scan, check_lengths);
    CHECK(seen.begins[0] == 9 && seen.begins[1] == 9 + LATE / 1000);

    const char *without_room = "trap '' XFSZ; ulimit -f 100; ztrace dump t.ztrace --to 1us";
    CHECK_EQ(count_of(run_ok("%s", without_room).out, "\n"), 20);
}
