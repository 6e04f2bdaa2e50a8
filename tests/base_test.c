/* The tool's base, and the histogram. */
#include "support/test.h"
#include "tool/analyse/histogram.h"
#include "tool/base/json.h"
#include "tool/base/map.h"
#include "tool/base/output.h"
#include "tool/base/text.h"

#include <math.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(base_map_agrees_with_an_array) {
    enum {
        KEYS = 300
    };
    uint64_t expected[KEYS] = {0}, seed = 1, sum = 0;
    struct map map = {0};
    for (uint64_t round = 1; round < 20000; round++) {
        uint64_t index = next_random(&seed) % KEYS, key = index << 40;
        CHECK_EQ(map_get(&map, key), expected[index]);
        if (next_random(&seed) % 2) {
            CHECK_EQ(map_remove(&map, key), expected[index] != 0);
            expected[index] = 0;
        } else {
            *map_at(&map, key) = expected[index] = round;
        }
    }
    *map_at(&map, 0) = expected[0] = 7;
    size_t position = 0, count = 0;
    for (const struct map_entry *entry; (entry = map_next(&map, &position)); count++)
        sum += entry->value;
    for (size_t i = 0; i < KEYS; i++)
        sum -= expected[i];
    CHECK(sum == 0 && count == map.count);
    map_free(&map);
}

static uint64_t inverse_of(uint64_t odd) {
    uint64_t inverse = odd;
    for (int i = 0; i < 5; i++)
        inverse *= 2 - odd * inverse;
    return inverse;
}

/* Undoes the mixing in map.c. */
static uint64_t unmixed(uint64_t hash) {
    hash = (hash ^ hash >> 32) * inverse_of(0xbf58476d1ce4e5b9U);
    hash = (hash ^ hash >> 29 ^ hash >> 58) * inverse_of(0x9e3779b97f4a7c15U);
    return hash ^ hash >> 32;
}

/* Without a seed these would all have one home, and lie in one run. */
TEST(base_map_scatters_keys_that_were_chosen_to_collide) {
    enum {
        KEYS = 3500,
        CAPACITY = 8192
    };
    struct map map = {0};
    size_t runs = 0;
    for (uint64_t i = 1; i <= KEYS; i++)
        map_at(&map, unmixed(i * CAPACITY) - CAPACITY);
    CHECK_EQ(map.capacity, CAPACITY);
    for (size_t i = 1; i < CAPACITY; i++)
        runs += map.entries[i].key && !map.entries[i - 1].key;
    CHECK(runs > KEYS / 8);
    map_free(&map);
}

TEST(base_interner_numbers_bytes) {
    struct interner names = {0};
    CHECK_EQ(intern(&names, "a\0b", 3), 0);
    CHECK_EQ(intern(&names, "a\0c", 3), 1);
    CHECK_EQ(intern(&names, NULL, 0), 2);
    CHECK_EQ(intern(&names, "a\0b", 3), 0);
    CHECK_EQ(interner_find(&names, "a", 1), NOT_INTERNED);
    const char *first = interned_text(&names, 0), *long_text = format_text("%5000d", 1);
    for (uint32_t size = 4; size < 2 * 5000 - 4; size++)
        CHECK_EQ(intern(&names, long_text, size < 5000 ? size : size - 4996),
                 size < 5000 ? size - 1 : size - 4997);
    CHECK(first == interned_text(&names, 0) && strlen(interned_text(&names, 99)) == 100);
    free((void *)long_text);
    interner_free(&names);
}

TEST(base_quantities_are_read_as_typed) {
    static const char *const ten_ms[] = {"10ms",  "10 ms",   " 10MS\r\n",      "0.01s",
                                         ".01 s", "10000us", "10000\xc2\xb5s", "9ms 1000us"};
    static const char *const refused[] = {
        "", "10", "ms", "-1s", "1e3s", "1,5s", "10 parsecs", "9999999999999s", "1s 5", "nan"};
    int64_t ns;
    uint64_t number;
    double fraction;
    for (size_t i = 0; i < ZTRACE__COUNT(ten_ms); i++)
        CHECK(parse_duration(ten_ms[i], &ns) && ns == 10000000);
    for (size_t i = 0; i < ZTRACE__COUNT(refused); i++)
        CHECK(!parse_duration(refused[i], &ns));
    CHECK(parse_duration("0", &ns) && ns == 0);
    CHECK(parse_duration("9007199254740993ns", &ns) && ns == 9007199254740993);
    CHECK(parse_size("1.5 KiB", &number) && number == 1536);
    CHECK(parse_percent("12.5 %", &fraction) && fraction == 0.125 &&
          !parse_percent("10", &fraction));
    CHECK(!parse_count("1.5", &number) && !parse_count("18446744073709551616", &number));
}

TEST(base_quantities_are_shown_in_three_digits) {
    CHECK_TEXT(show_duration(999).text, "999 ns");
    CHECK_TEXT(show_duration(999600).text, "1.00 ms");
    CHECK_TEXT(show_duration(-12345).text, "-12.3 us");
    CHECK_TEXT(show_duration(7200000000000).text, "7200 s");
    CHECK_TEXT(show_size(1536).text, "1.50 KiB");
    CHECK_TEXT(show_count(1234567).text, "1,234,567");
    CHECK_TEXT(show_time(1250032999).text, "1.250032s");
}

TEST(base_json_keeps_any_bytes_harmless) {
    struct buffer out = {0};
    struct json json = {.out = &out};
    json_array(&json, NULL);
    json_string(&json, NULL, "\"\\\n\033[2J\x7f\xc2\x9b</script>\xf0\x9f\x98\x80\xff\xed\xa0");
    json_int(&json, NULL, INT64_MIN);
    json_uint(&json, NULL, UINT64_MAX);
    json_double(&json, NULL, 0.1);
    json_double(&json, NULL, NAN);
    json_end_array(&json);
    CHECK_TEXT(buffer_string(&out),
               "[\"\\\"\\\\\\n\\u001b[2J\\u007f\\u009b<\\/script>\xf0\x9f\x98\x80" UTF8_REPLACEMENT
                   UTF8_REPLACEMENT UTF8_REPLACEMENT
               "\",-9223372036854775808,18446744073709551615,0.1,null]");
    buffer_free(&out);
}

TEST(base_safe_text_has_no_controls_whatever_went_in) {
    uint64_t seed = 3;
    for (int round = 0; round < 5000; round++) {
        uint64_t bytes = next_random(&seed);
        struct buffer out = {0};
        text_add_safe(&out, (const char *)&bytes, sizeof bytes);
        for (size_t at = 0, length; at < out.size; at += length) {
            uint32_t code;
            length = utf8_decode(out.data + at, out.size - at, &code);
            CHECK(length && code >= ' ' && (code < 0x7f || code >= 0xa0));
        }
        buffer_free(&out);
    }
    CHECK_EQ(text_width("a\xf0\x9f\x98\x80\xc3\xa9"), 4);
}

TEST(base_globs) {
    CHECK(glob_match("Load*", "load_file") && glob_match("*a*b", "aab") &&
          glob_match("caf?", "caf\xc3\xa9"));
    CHECK(glob_match("operator\\*", "operator*") && !glob_match("operator\\*", "operator+"));
    CHECK(!glob_match("*??b*", "\xe2\x82\xac"
                               "bc"));
    CHECK(!glob_match("load", "load_file") && !glob_match("?", "") && glob_match("*", ""));
}

static int write_output_then(int signal_number) {
    int status;
    if (fork() == 0) {
        struct output output = output_open("link", (const char *[]){"input"}, 1);
        fputs("new", output.file);
        fflush(output.file);
        raise(signal_number);
        output_finish(&output);
        _exit(0);
    }
    wait(&status);
    return status;
}

TEST(base_output_appears_whole_or_not_at_all) {
    run_ok("printf old > file && printf in > input && ln -s file link");
    CHECK(WIFSIGNALED(write_output_then(SIGINT)));
    CHECK_TEXT(run_ok("cat file; ls -A | grep -c part || :").out, "old0\n");
    CHECK_EQ(write_output_then(0), 0);
    CHECK_TEXT(run_ok("test -L link && cat file").out, "new");
    run_ok("rm link && ln input link");
    CHECK(freopen("errors", "w", stderr));
    CHECK_EQ(WEXITSTATUS(write_output_then(0)), 2);
    CHECK_TEXT(read_whole_file("input", NULL), "in");
}

TEST(base_output_keeps_the_permissions_of_what_it_replaces) {
    run_ok("printf old > link && chmod 664 link");
    umask(077);
    CHECK_EQ(write_output_then(0), 0);
    CHECK_HAS(run_ok("ls -l link").out, "-rw-rw-r--");
}

static int by_value(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

TEST(base_sort_first_agrees_with_a_whole_sort) {
    for (uint64_t round = 0, seed = 1; round < 300; round++) {
        int64_t part[200], whole[200];
        size_t count = (size_t)(next_random(&seed) % 200),
               first = (size_t)(next_random(&seed) % (round + 1));
        for (size_t i = 0; i < count; i++)
            part[i] = whole[i] = round % 3 ? (int64_t)(next_random(&seed) % 50) : -(int64_t)i;
        sort(whole, count, sizeof *whole, by_value);
        sort_first(part, count, sizeof *part, first, by_value);
        CHECK(memcmp(part, whole, ZTRACE__MIN(first, count) * sizeof *part) == 0);
        sort(part, count, sizeof *part, by_value);
        CHECK(memcmp(part, whole, count * sizeof *part) == 0);
    }
}

static void check_histogram(const struct histogram *histogram, int64_t *values, size_t count) {
    static const size_t per_thousand[] = {1, 500, 900, 990, 999, 1000};
    sort(values, count, sizeof *values, by_value);
    CHECK(histogram->count == count && histogram->min == values[0] &&
          histogram->max == values[count - 1]);
    for (size_t i = 0; i < ZTRACE__COUNT(per_thousand); i++) {
        int64_t exact = values[(count * per_thousand[i] + 999) / 1000 - 1];
        CHECK(llabs(histogram_percentile(histogram, (double)per_thousand[i] / 1000) - exact) <=
              exact / 100);
    }
    bin_list chart = histogram_chart(histogram, 10);
    size_t next = 0;
    for (size_t bar = 0; bar < chart.count; bar++) {
        size_t first = next;
        while (next < count && values[next] <= chart.items[bar].high)
            next++;
        CHECK_EQ(chart.items[bar].count, next - first);
    }
    CHECK(next == count && chart.count <= 10);
    array_free(&chart);
}

TEST(histogram_percentiles_are_within_one_percent) {
    static int64_t values[3000];
    for (uint64_t round = 0, seed = 1; round < 126; round++) {
        struct histogram halves[2] = {0};
        size_t count = 1 + (size_t)next_random(&seed) % (round % 2 ? ZTRACE__COUNT(values) : 5);
        for (size_t i = 0; i < count; i++) {
            values[i] = (int64_t)(next_random(&seed) >> (63 - round / 2) >>
                                  next_random(&seed) % (1 + round % 20));
            histogram_add(&halves[next_random(&seed) % 2], values[i]);
        }
        histogram_merge(&halves[0], &halves[1]);
        check_histogram(&halves[0], values, count);
        histogram_free(&halves[0]);
    }
}

TEST(base_writes_numbers_of_every_length_as_printf_does) {
    struct buffer got = {0}, wanted = {0};
    uint64_t seed = 1;
    for (uint64_t i = 0; i < 30000; i++) {
        uint64_t value = i < 10000 ? i * 10001 : next_random(&seed) >> i % 64;
        buffer_unsigned(&got, value);
        buffer_printf(&wanted, "%llu", (unsigned long long)value);
    }
    CHECK(strcmp(buffer_string(&got), buffer_string(&wanted)) == 0);
}
