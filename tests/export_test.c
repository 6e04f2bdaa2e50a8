/* The exports' structure. tests/full has them read by the tools that they are for. */
#include "format/bytes.h"
#include "format/kinds.h"
#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/base/map.h"
#include "tool/base/text.h"
#include "tool/export/sorter.h"

#include <stdlib.h>

static void write_app(void) {
    write_script("app.ztrace",
                 "main 0 zone frame@3; main 10 zone load@12#io; main 15 value size 100;"
                 "main 20 text - =a,b; main 40 end; main 50 zone draw@20; main 1055 end;"
                 "main 2000 end; pool 5 zone load@12#io; pool 305 end");
}

static char *export(const char *words) {
    return run_ok("ztrace export %s", words).out;
}

static void check_refused(const char *words, const char *cause) {
    struct result result = run("ztrace export %s", words);
    CHECK_EQ(result.status, 2);
    CHECK_HAS(result.err, cause);
}

struct field {
    uint64_t number, value;
    ztrace__in bytes;
};

static struct field next_field(ztrace__in *in) {
    uint64_t tag = ztrace__get_number(in);
    struct field field = {.number = tag >> 3};
    CHECK((tag & 7) == 0 || (tag & 7) == 2);
    if (tag & 7) {
        ztrace__text text = ztrace__get_text(in);
        field.bytes = ztrace__in_from(text.data, text.size);
    } else {
        field.value = ztrace__get_number(in);
    }
    CHECK(!in->failed);
    return field;
}

/* Its number is 0 if the message has none. */
static struct field field_in(ztrace__in message, uint64_t number) {
    while (message.at < message.end) {
        struct field field = next_field(&message);
        if (field.number == number)
            return field;
    }
    return (struct field){0};
}

static ztrace__in whole_file(const char *path) {
    size_t size;
    const char *bytes = read_whole_file(path, &size);
    return ztrace__in_from(bytes, size);
}

/* Each begin and end with its time, as "(0 )40". */
static char *perfetto_outline(const char *path) {
    struct buffer outline = {0};
    uint64_t clock = 0;
    for (ztrace__in file = whole_file(path); file.at < file.end;) {
        ztrace__in packet = next_field(&file).bytes;
        uint64_t time = field_in(packet, 8).value;
        uint64_t type = field_in(field_in(packet, 11).bytes, 9).value;
        CHECK(field_in(packet, 10).value != 0);
        if (field_in(packet, 6).number)
            clock = field_in(field_in(field_in(packet, 6).bytes, 1).bytes, 2).value;
        else if (!field_in(packet, 58).number)
            time = clock += time;
        if (type == 1 || type == 2)
            buffer_printf(&outline, "%c%d ", type == 1 ? '(' : ')', (int)(time - SCRIPT_START));
    }
    return buffer_string(&outline);
}

TEST(export_perfetto_has_every_begin_and_end) {
    write_app();
    CHECK_HAS(export("app.ztrace -o app.pftrace --json"), "\"zones\":4,");
    CHECK_TEXT(perfetto_outline("app.pftrace"), "(0 (10 )40 (50 )1055 )2000 (5 )305 ");
    export("app.ztrace -o app.pftrace --name draw");
    CHECK_TEXT(perfetto_outline("app.pftrace"), "(50 )1055 ");
}

TEST(export_perfetto_goes_back_in_time_for_locks) {
    write_script("app.ztrace", "main 10 lock_obtain - 1; main 20 lock_obtain - 2;"
                               "main 30 lock_release - 2; main 40 lock_release - 1");
    export("app.ztrace -o app.pftrace");
    CHECK_TEXT(perfetto_outline("app.pftrace"), "(20 )30 (10 )40 ");
}

TEST(export_chrome_has_times_and_arguments) {
    write_app();
    const char *json = export("app.ztrace --format chrome");
    CHECK_HAS(json, "\"tid\":101,\"ts\":0.010,\"name\":\"load\",\"cat\":\"io\"}");
    CHECK_HAS(json,
              "\"ts\":0.040,\"name\":\"load\",\"cat\":\"io\",\"args\":{\"size\":100,\"text\":");
    CHECK_HAS(json, "\"ts\":1.055,\"name\":\"draw\"}");
    CHECK_EQ(json_number_at(json, "origin_ns"), SCRIPT_START);
}

TEST(export_keeps_equal_ids_and_names_apart) {
    write_script("a.ztrace", "main 0 zone a; main 1 end");
    write_script("b.ztrace", "main 0 zone b; main 1 end");
    const char *json = export("a.ztrace b.ztrace --format chrome");
    CHECK_EQ(count_of(json, "\"tid\":101,"), 3);
    CHECK_EQ(count_of(json, "\"tid\":1000000001,"), 3);
    run_ok("ZTRACE_FILE=kinds.ztrace program exported kinds");
    CHECK_HAS(export("kinds.ztrace --format chrome"), "\"name\":\"twin (2)\"");
}

TEST(export_starts_a_flow_at_its_earliest_point_that_is_kept) {
    write_script("app.ztrace", "a 0 zone last; a 50 flow_end - 7; a 99 end;"
                               "b 0 zone middle; b 30 flow - 7; b 99 end;"
                               "c 5 zone first; c 10 flow - 7; c 15 end");
    const char *json = export("app.ztrace --format chrome | grep -o '\"ph\":\"[stf]' | cut -c7");
    CHECK_TEXT(json, "f\nt\ns\n");
    json = export(
        "app.ztrace --format chrome --longer-than 20ns | grep -o '\"ph\":\"[stf]' | cut -c7");
    CHECK_TEXT(json, "f\ns\n");
}

/* Three flows have the id 7, the last with no end; 8 only ends. */
TEST(export_numbers_each_use_of_a_flow_id_anew) {
    write_script("app.ztrace", "a 20 flow_end - 7; a 30 flow - 7; a 60 flow - 7; a 70 flow_end - 8;"
                               "b 10 flow - 7; b 40 flow_end - 7; b 50 flow - 7");
    const char *json = export("app.ztrace --format chrome | grep '\"ph\":\"[stf]' |"
                              "sed 's/.*\"ph\":\"\\(.\\).*\"id\":\\([0-9]*\\).*/\\1\\2/'");
    CHECK_TEXT(json, "f5\ns2\nt7\ns5\nf2\ns7\n");
}

/* Enough records for several runs, most of them in the temporary file. */
TEST(export_sorter_gives_back_every_record_in_order) {
    enum {
        RECORDS = 300007
    };
    struct sorter sorter = {0};
    struct sorted record, last = {0, INT64_MIN, 0};
    uint64_t seed = 1, sum = 0, count = 0;
    for (uint64_t i = 0; i < RECORDS; i++) {
        record.key = i % 3 ? i / 100 : next_random(&seed) % 4000;
        record.time = (int64_t)(next_random(&seed) % 9) - 4;
        record.value = 1 + i * 7919 % RECORDS;
        sum += hash_bytes(&record, sizeof record);
        sorter_add(&sorter, record);
    }
    for (; sorter_next(&sorter, &record); last = record, count++) {
        CHECK(record.key != last.key     ? record.key > last.key
              : record.time != last.time ? record.time > last.time
                                         : record.value > last.value);
        sum -= hash_bytes(&record, sizeof record);
    }
    CHECK(count == RECORDS && sum == 0 && sorter.spill.in_file > 0);
    sorter_free(&sorter);
}

/* More holds than stay in memory until the name comes. */
TEST(export_gives_a_lock_the_name_that_it_gets_last) {
    struct buffer script = {0};
    buffer_repeat(&script, "m 0 lock_obtain - 1; m 0 lock_release - 1;", 60000);
    buffer_text(&script, "m 1 lock_name - 1 =late; m 2 lock_destroy - 1; m 3 lock_obtain - 1");
    write_script("app.ztrace", buffer_string(&script));
    const char *json = export("app.ztrace --format chrome | grep -o 'hold [a-z0-9]*' | uniq -c");
    CHECK_HAS(json, "120000 hold late\n");
    CHECK_HAS(json, " 2 hold 0x1\n");
    buffer_free(&script);
}

TEST(export_of_a_range_starts_with_the_memory_then_live) {
    write_script("app.ztrace", "main 0 alloc - 16 100; main 10 alloc - 32 20; main 60 free - 16;"
                               "main 90 free - 32");
    const char *json = export("app.ztrace --format chrome --from 50ns --to 70ns");
    CHECK_EQ(count_of(json, "\"ph\":\"C\""), 2);
    CHECK_HAS(json, "\"ts\":0.050,\"name\":\"memory: heap\",\"args\":{\"value\":120}");
    CHECK_HAS(json, "\"ts\":0.060,\"name\":\"memory: heap\",\"args\":{\"value\":20}");
}

TEST(export_folded_has_self_times) {
    write_app();
    CHECK_TEXT(export("app.ztrace --format folded | sort"),
               "frame 965\nframe;draw 1005\nframe;load 30\nload 300\n");
    struct result cut = run_ok("ztrace export app.ztrace --format folded --depth 1 | sort");
    CHECK_TEXT(cut.out, "frame 2000\nload 300\n");
    CHECK_HAS(cut.err, "stacks were cut");
}

TEST(export_folded_joins_sites_of_one_name) {
    write_script("app.ztrace", "m 0 zone a@1; m 1 zone b; m 3 end; m 4 end;"
                               "m 5 zone a@2; m 6 zone b; m 9 end; m 9 end; m 9 zone b; m 16 end");
    CHECK_TEXT(export("app.ztrace --format folded | sort"), "a 3\na;b 5\nb 7\n");
}

TEST(export_csv_keeps_each_value_of_a_repeated_key) {
    write_script("app.ztrace", "m 0 zone a; m 1 value k 1; m 2 value k 2; m 3 end");
    CHECK_HAS(export("app.ztrace --format csv"), "{\"\"k\"\":1,\"\"k#2\"\":2}");
}

TEST(export_folded_weighs_memory_and_samples) {
    write_script("app.ztrace", "main 0 zone load; main 1 alloc - 16 100; main 2 alloc - 32 20;"
                               "main 3 free - 16; main 4 alloc - 48 7; main 5 end;"
                               "main 6 alloc arena 16 1; main 7 sample - 500");
    CHECK_TEXT(export("app.ztrace --format folded --profile memory"),
               "heap;load;work 127\narena;work 1\n");
    CHECK_HAS(export("app.ztrace --format folded --profile peak"), "work 120\n");
    CHECK_HAS(export("app.ztrace --format folded --profile leaks"), "work 27\n");
    CHECK_TEXT(export("app.ztrace --format folded --profile samples"), "[no stack] 500\n");
}

TEST(export_pprof_has_counts_and_times) {
    uint64_t count = 0, time = 0;
    write_app();
    export("app.ztrace -o app.pb.gz");
    const uint8_t *gzip = whole_file("app.pb.gz").at;
    CHECK(memcmp(gzip, "\x1f\x8b", 2) == 0);
    size_t size = (size_t)ztrace__load_short(gzip + 11, 2); /* of its one stored block */
    for (ztrace__in file = ztrace__in_from(gzip + 15, size); file.at < file.end;) {
        struct field field = next_field(&file);
        if (field.number != 2)
            continue;
        ztrace__in values = field_in(field.bytes, 2).bytes;
        count += ztrace__get_number(&values);
        time += ztrace__get_number(&values);
    }
    CHECK_EQ(count, 4);
    CHECK_EQ(time, 2300);
}

TEST(export_csv_has_a_row_for_each_zone) {
    write_app();
    const char *csv = export("app.ztrace --format csv");
    CHECK_EQ(count_of(csv, "\n"), 5);
    CHECK_HAS(csv, ",\"main\",0,\"load\",\"work\",\"app.c\",12,\"io\",\"frame\",1,1000000010,"
                   "1000000010,30,30,true,\"a,b\",\"{\"\"size\"\":100}\"\n");
}

static void check_harmless(const char *text) {
    uint32_t code;
    for (size_t size = strlen(text), length; size; size -= length, text += length) {
        length = utf8_decode(text, size, &code);
        CHECK(length && (code == '\n' || !is_control_code(code)));
    }
}

TEST(export_keeps_hostile_names_harmless) {
    run_ok("ZTRACE_FILE=names.ztrace program exported names");
    const char *csv = export("names.ztrace --format csv");
    const char *folded = export("names.ztrace --format folded");
    check_harmless(csv);
    check_harmless(folded);
    check_harmless(export("names.ztrace --format chrome"));
    CHECK_EQ(count_of(csv, "\n"), 13);
    CHECK_EQ(count_of(csv, ",\"=") + count_of(csv, ",\"@"), 0);
    CHECK_HAS(csv, ",\"say \"\"hi\"\", twice\",");
    CHECK_EQ(count_of(folded, "\n"), 12);
    CHECK_EQ(count_of(folded, ";"), 0);
    CHECK_HAS(folded, "\nlevel_2 ");
}

TEST(export_takes_the_format_from_the_name) {
    write_app();
    CHECK_HAS(export("app.ztrace --json -o A.JSON"), "\"format\":\"chrome\"");
    CHECK_HAS(export("app.ztrace --json -o a.perfetto-trace"), "\"format\":\"perfetto\"");
    CHECK_HAS(export("app.ztrace --json -o a.json --format CSV"), "\"format\":\"csv\"");
    check_refused("app.ztrace -o a.txt", "--format");
    check_refused("app.ztrace -o a.json.gz", "not compressed");
    check_refused("app.ztrace -o a.csv --profile leaks", "folded and pprof");
    check_refused("app.ztrace -o a.pprof --profile samples", "no samples");
    check_refused("app.ztrace -o a.pprof --profile leaks", "no allocations");
    check_refused("app.ztrace --format csv --json", "-o");
}

TEST(export_appears_whole_or_not_at_all) {
    run_ok("ZTRACE_FILE=app.ztrace program exported deep 300 && ln -s app.ztrace link.csv");
    check_refused("app.ztrace -o link.csv", "is an input");
    check_refused("app.ztrace --format csv -o other.ztrace", "a trace's name");
    write_whole_file("old.json", "old", 3);
    struct result full = run("trap '' XFSZ; ulimit -f 8; ztrace export app.ztrace -o old.json");
    CHECK_EQ(full.status, 2);
    CHECK_HAS(full.err, "File too large");
    CHECK_TEXT(read_whole_file("old.json", NULL), "old");
    CHECK_EQ(count_of(run_ok("ls -A").out, "old"), 1);
}

TEST(export_says_when_a_reader_has_too_little_room) {
    run_ok("ZTRACE_FILE=app.ztrace program exported many 1000001");
    struct result all = run_ok("ztrace export app.ztrace --format chrome -o /dev/null");
    CHECK_HAS(all.err, "chrome://tracing opens about 1,000,000. Cut it with --from and --to");
    run_ok("ZTRACE_FILE=deep.ztrace program exported deep 251");
    CHECK_HAS(run_ok("ztrace export deep.ztrace -o a.pftrace").err, "1 went on tracks named");
}

TEST(export_bounds_the_arguments_of_a_zone) {
    struct buffer script = {0};
    buffer_text(&script, "main 0 zone loop;");
    buffer_repeat(&script, "main 1 value size 1;", 1003);
    write_script("app.ztrace", buffer_string(&script));
    struct result result = run_ok("ztrace export app.ztrace --format chrome");
    CHECK_HAS(result.out, "\"size#1000\":1,\"unfinished\":true}");
    CHECK_HAS(result.err, "3 were left out");
    buffer_free(&script);
}

/* Any kinds in any order, with any values. */
static void write_random(const char *path, uint64_t *seed) {
#define KIND_NAME(number, constant, name, traits) name,
    static const char *const kinds[] = {ZTRACE__KINDS(KIND_NAME)};
    static const char *const values[] = {"0", "1", "2", "300", "0x7fffffffffffffff", "-1"};
    struct buffer script = {0};
    for (int time = 0; time < 600; time++) {
        const char *kind = kinds[next_random(seed) % ZTRACE__COUNT(kinds)];
        if (strcmp(kind, "time") == 0 || strcmp(kind, "entry") == 0 || strcmp(kind, "end") == 0)
            kind = "zone";
        buffer_printf(&script, "t%d %d %s", (int)(next_random(seed) % 3), time / 2, kind);
        if (strcmp(kind, "zone") != 0 || next_random(seed) % 2)
            buffer_printf(&script, " s%d", (int)(next_random(seed) % 3));
        for (int i = 0; i < 3 && strcmp(kind, "zone") != 0; i++)
            buffer_printf(&script, " %s", values[next_random(seed) % ZTRACE__COUNT(values)]);
        buffer_char(&script, ';');
    }
    write_script(path, buffer_string(&script));
    buffer_free(&script);
}

TEST(export_balances_its_slices_whatever_was_recorded) {
    uint64_t seed = 1;
    for (int round = 0; round < 10; round++) {
        write_random("app.ztrace", &seed);
        const char *json = export("app.ztrace --format chrome");
        CHECK(count_of(json, "\"ph\":\"B\"") > 0);
        CHECK_EQ(count_of(json, "\"ph\":\"B\""), count_of(json, "\"ph\":\"E\""));
        check_harmless(json);
        export("app.ztrace -o app.pftrace");
        export("app.ztrace -o app.csv");
        export("app.ztrace -o app.pprof --profile peak");
    }
}
