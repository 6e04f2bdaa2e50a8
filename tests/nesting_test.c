/* The forms of zone, the repair of unbalanced ones, and the limits. */
#include "support/traced.h"

#include "format/options.h"

#include <stdio.h>
#include <stdlib.h>

/* Of the comment in tests/programs/nesting.c. */
static long line_of(const char *comment) {
    return strtol(run_ok("grep -n '/\\* %s' \"$ROOT/tests/programs/nesting.c\"", comment).out, NULL,
                  10);
}

static void check_blames(const char *comment) {
    char place[64];
    snprintf(place, sizeof place, "nesting.c:%ld:", line_of(comment));
    CHECK_HAS(run_ok("ztrace stats t.ztrace").err, place);
}

static struct recording check_outline(const char *mode, const char *expected) {
    struct recording got = traced("program nesting %s", mode);
    CHECK_TEXT(outline(&got), expected);
    return got;
}

TEST(zones_of_every_form) {
    struct recording got =
        check_outline("forms", "outer(unnamed(unnamed) scoped(second) made forms fade)");
    const struct site *outer = got.zones[0].site, *script = find_zone(&got, "fade", 0)->site;
    CHECK_TEXT(outer->function, "forms");
    CHECK_HAS(outer->file, "nesting.c");
    CHECK_EQ(outer->line, line_of("the outer zone"));
    CHECK_EQ(outer->options, ZTRACE_COLOR(0xff8000));
    CHECK_EQ(find_zone(&got, "second", 0)->site->options, ZTRACE_COLOR(0x123456));
    CHECK_TEXT(script->file, "script.lua");
    CHECK_EQ(script->line, 12);
    CHECK_WHOLE(&got);
}

TEST(zones_are_on_named_threads) {
    struct recording got = traced("program nesting thread_names");
    CHECK_EQ(trace_track_count(got.trace), 3);
    find_track(&got, "by call, and longer than the system allows");
    find_track(&got, "by system");
    find_track(&got, "renamed late");
}

TEST(unbalanced_by_an_early_return) {
    check_outline("early_return", "outer(left!) work");
    check_blames("the early return");
}

TEST(unbalanced_by_a_longjmp) {
    check_outline("long_jump", "outer(jumped!(scoped!)) work");
    check_blames("the longjmp");
}

TEST(unbalanced_by_a_stray_end) {
    check_outline("stray", "work outer(work)");
    check_blames("the stray");
    check_outline("enclosed_stray", "outer(middle work)");
    check_blames("the stray");
}

TEST(unbalanced_beyond_repair_is_named_and_stays_small) {
    size_t size;
    check_outline("early_returns_unenclosed 3", "left?(left?(left?))");
    check_blames("the early return");
    struct recording got = traced("program nesting early_returns_unenclosed 300000");
    CHECK_EQ(got.zone_count, 300000);
    CHECK_HAS(got.notes, "past the limit of 65,535");
    check_blames("the early return");
    read_whole_file("t.ztrace", &size);
    CHECK_BETWEEN(size, 1, 300000 * 4);
}

TEST(zones_may_end_in_another_function) {
    struct recording got = check_outline("split", "handed(work) handed(work)");
    CHECK_WHOLE(&got);
}

TEST(zones_switched_off_and_on_in_their_middle) {
    struct recording got = check_outline("paused", "outer?(paused in?) work after(work)");
    CHECK(!strstr(got.notes, "had no zone"));
    check_outline("restarted", "old?");
    got = load("second.ztrace");
    CHECK_TEXT(outline(&got), "work work");
    CHECK_WHOLE(&got);
}

TEST(zones_defined_in_a_pause_have_names_after_a_sudden_end) {
    check_outline("defined_in_a_pause", "defined");
}

TEST(zones_nested_ten_thousand_deep) {
    struct recording got = traced("program nesting deep 10000");
    CHECK_EQ(got.zone_count, 10001);
    for (uint32_t i = 0; i <= 10000; i++)
        CHECK_EQ(got.zones[i].depth, i % 10000);
    CHECK_WHOLE(&got);
}

TEST(zones_nested_past_the_limit_are_reported) {
    struct recording got = traced("program nesting deep 70000");
    CHECK_EQ(got.zone_count, 70001);
    CHECK_EQ(find_zone(&got, "work", 0)->depth, 0);
    CHECK_HAS(got.notes, "past the limit of 65,535");
}

/* $NAMES asks for more. */
TEST(names_stay_distinct) {
    const char *asked = getenv("NAMES");
    long count = asked ? strtol(asked, NULL, 10) : 100000;
    for (int at_run_time = 0; at_run_time < 2; at_run_time++) {
        struct recording got =
            traced("program nesting many_names %ld %s", count, at_run_time ? "yes" : "");
        CHECK_EQ(got.zone_count, count);
        for (long i = 0; i < count; i++)
            CHECK_EQ(strtol(got.zones[i].name, NULL, 10), i);
        CHECK_WHOLE(&got);
        unload(&got);
    }
}

TEST(names_are_cut_between_characters) {
    struct recording got = traced("program nesting long_names");
    CHECK_EQ(strlen(got.zones[0].name), 4096 / 3 * 3);
    CHECK_EQ(strlen(got.zones[1].name), 2048 / 3 * 3);
    CHECK_EQ(strlen(got.zones[0].track_name), 1 + 95 / 3 * 3);
    CHECK_HAS(got.notes, "longer than 4,096 bytes");
    CHECK_HAS(got.notes, "longer than 2,048 bytes");
    CHECK_HAS(got.notes, "longer than 96 bytes");
}
