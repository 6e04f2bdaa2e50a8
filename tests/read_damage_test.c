/* Files that are not traces, or are cut, damaged or extreme. */
#include "support/load.h"
#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/write/writer.h"

enum {
    ZONES = 12
};

static void check_refused(const char *setup, const char *message) {
    struct result result = run("rm -rf bad; %s; ztrace info bad", setup);
    CHECK_EQ(result.status, 2);
    CHECK_HAS(result.err, message);
}

TEST(read_says_why_a_file_is_no_trace) {
    check_refused("true", "cannot open bad: No such file");
    check_refused(": > bad", "bad is empty");
    check_refused("echo hello > bad", "bad is not a ztrace trace");
    check_refused("printf '\\211ZTRACE\\n\\1' > bad", "cut short inside its header");
    check_refused("printf '\\211ZTRACE\\n\\2\\0\\0\\0\\0\\0\\0\\0' > bad", "from a newer ztrace");
    check_refused("printf '\\211ZTLIVE\\n' > bad", "is a live file");
    check_refused("mkdir bad", "holds no .ztrace files");
    check_refused("mkfifo bad", "not a regular file");
}

TEST(read_opens_a_folder_despite_one_bad_file) {
    write_script("a.ztrace", "m 0 zone a; m 1 end");
    run_ok("echo no > b.ztrace; echo no > other.txt");
    struct recording got = load(".");
    CHECK_TEXT(outline(&got), "a");
    CHECK_TEXT(got.notes, "./b.ztrace is not a ztrace trace\n");
}

/* Zone i lasts from 10 i to 10 i + 5, and each chunk ends inside one. */
static char *write_sample(size_t *size) {
    struct buffer script = {0};
    buffer_text(&script, "m 0 zone outer;");
    for (int i = 1; i <= ZONES; i++)
        buffer_printf(&script, "m %d zone z; %s m %d end;", i * 10, i % 3 ? "" : "m chunk;",
                      i * 10 + 5);
    buffer_text(&script, "m 999 end");
    write_script("whole.ztrace", buffer_string(&script));
    return read_whole_file("whole.ztrace", size);
}

TEST(read_gives_a_prefix_of_a_file_cut_at_any_offset) {
    size_t size, most = 0;
    const char *bytes = write_sample(&size);
    for (size_t cut = ZTRACE__FILE_HEADER_SIZE; cut <= size; cut++) {
        write_whole_file("cut.ztrace", bytes, cut);
        struct recording got = load("cut.ztrace");
        CHECK(remove("cut.ztrace") == 0 && got.zone_count >= most);
        most = got.zone_count;
        for (size_t i = 1; i < got.zone_count; i++) {
            CHECK_EQ(got.zones[i].start, SCRIPT_START + i * 10);
            CHECK(got.zones[i].end == got.zones[i].start + 5 ||
                  (i + 1 == most && got.zones[i].flags == ZONE_UNFINISHED));
        }
        CHECK_EQ(strstr(got.notes, "cut short") != NULL, cut < size);
        unload(&got);
    }
    CHECK_EQ(most, ZONES + 1);
}

TEST(read_notices_any_spoiled_byte_and_keeps_the_other_chunks) {
    size_t size;
    char *bytes = write_sample(&size);
    for (size_t at = ZTRACE__FILE_HEADER_SIZE; at < size; at++) {
        size_t right = 0;
        bytes[at] ^= 0x10;
        write_whole_file("bad.ztrace", bytes, size);
        bytes[at] ^= 0x10;
        struct recording got = load("bad.ztrace");
        CHECK(remove("bad.ztrace") == 0);
        CHECK_HAS(got.notes, "damaged");
        for (const struct seen_zone *zone = got.zones; zone < got.zones + got.zone_count; zone++) {
            CHECK(zone->flags || !zone->depth || zone->end == zone->start + 5);
            right += !zone->flags && zone->depth == 1;
        }
        CHECK(right >= ZONES - 4);
        unload(&got);
    }
}

TEST(read_finds_the_chunks_after_one_that_was_written_in_part) {
    size_t size;
    write_script("t.ztrace", "m 0 instant - =0123456789abcdefghijklmnopqrstuvwxyz; m chunk;"
                             "m 5 zone after; m 6 end");
    char *bytes = read_whole_file("t.ztrace", &size), *text = memmem(bytes, size, "abcdef", 6);
    CHECK(text);
    memmove(text, text + 20, size - (size_t)(text + 20 - bytes));
    write_whole_file("t.ztrace", bytes, size - 20);
    struct recording got = load("t.ztrace");
    CHECK_TEXT(outline(&got), "after");
    CHECK_HAS(run_ok("ztrace info t.ztrace").err, "is damaged: 1 events");
}

struct tally {
    uint64_t finished, unfinished;
    uint32_t deepest;
};

static bool count_all(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    struct tally *tally = context;
    (void)worker, (void)track;
    for (size_t i = 0; i < count; i++) {
        ++*(zones[i].flags & ZONE_UNFINISHED ? &tally->unfinished : &tally->finished);
        tally->deepest = ZTRACE__MAX(tally->deepest, zones[i].depth);
    }
    return true;
}

TEST(read_bounds_the_memory_of_zones_that_pile_up) {
    enum {
        LEAKS = 700000
    };
    FILE *file = fopen("t.ztrace", "wb");
    struct writer *writer = writer_open(file);
    writer_entry(writer, &(ztrace__entry){ZTRACE__SITE_ENTRY, {1}, {ztrace__string("leak")}});
    writer_entry(writer, &(ztrace__entry){ZTRACE__SITE_ENTRY, {2}, {ztrace__string("inner")}});
    writer_begin_stream(writer, &(ztrace__block_header){.stream = 1});
    for (uint64_t i = 0; i < 3 * LEAKS; i++)
        writer_event(writer, &(struct raw_event){.ticks = i, .site = (uint32_t)(i + 1) % 3});
    writer_close(writer);
    CHECK(fclose(file) == 0);
    struct trace *trace = trace_open(&(const char *){"t.ztrace"}, 1, NULL, 0);
    struct tally tally = {0};
    scan_zones(trace, &(struct scan){.context = &tally}, count_all);
    CHECK(tally.unfinished + tally.finished == 2 * LEAKS && tally.finished > LEAKS - 8);
    CHECK_BETWEEN(tally.deepest, 250000, 270000);
    const char *notes = run_ok("ztrace info t.ztrace").err;
    CHECK_HAS(notes, "zones nest more than 262144 deep");
    CHECK_HAS(notes, "zone \"leak\" was still open 700,000 times");
}
