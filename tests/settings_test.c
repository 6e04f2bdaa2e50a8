/* The environment, the config, and the calls that start, flush and stop. */
#include "support/traced.h"

#include <stdio.h>

static const char *observed(const char *setting) {
    struct result result = run_traced("export %s; program settings observed", setting);
    CHECK_TEXT(result.err, "");
    return result.out;
}

TEST(settings_for_the_mode) {
    CHECK_TEXT(observed("ZTRACE_MODE="), "threads 1, files 2");
    CHECK_TEXT(observed("ZTRACE_MODE=Stream"), "threads 1, files 2");
    CHECK_TEXT(observed("ZTRACE_MODE=off"), "threads 0, files 0");
    CHECK_TEXT(observed("ZTRACE_MODE=' OFF\r'"), "threads 0, files 0");
    CHECK_FILES("");
    struct recording got = traced("ZTRACE_MODE=idle program settings resumed");
    CHECK_TEXT(outline(&got), "work");
}

TEST(settings_for_the_flush_thread) {
    CHECK_TEXT(observed("ZTRACE_FLUSH='Inline '"), "threads 0, files 2");
    CHECK_EQ(load("t.ztrace").zone_count, BACKLOG + 1);
}

TEST(settings_for_the_live_file) {
    run_ok("mkdir live");
    CHECK_EQ(run_traced("ZTRACE_LIVE_DIR='live/\r' program endings by_exit 5").status, 7);
    CHECK_FILES("live t.ztrace ");
    CHECK_HAS(run_ok("ls -l live").out, "-rw-------");
    CHECK_EQ(load("t.ztrace").zone_count, 6);
    traced("rm live/*; ZTRACE_LIVE_DIR=live program life zones 1; rmdir live");
}

TEST(settings_with_a_line_ending_after_the_file) {
    run_ok("ZTRACE_FILE=' my trace.ztrace\r' program life zones 1");
    CHECK_FILES("my trace.ztrace ");
}

TEST(settings_that_drop_count_annotations_too) {
    struct recording got =
        traced("ZTRACE_BUFFER=64K ZTRACE_WHEN_FULL=drop program failing annotated");
    size_t values = count_events(&got, ZTRACE__ZONE_VALUE, NULL);
    CHECK(got.process->dropped > 0);
    CHECK_EQ(got.zone_count + values + got.process->dropped, 3 * BACKLOG + 1);
    CHECK(!strstr(run_ok("ztrace dump t.ztrace --name outer").out, "second"));
}

TEST(settings_for_a_full_buffer) {
    const char *sizes[] = {"64K", "'64 kib'", "65536", "0.0625MB"};
    for (size_t i = 0; i < 4; i++) {
        struct recording got = traced(
            "ZTRACE_BUFFER=%s ZTRACE_WHEN_FULL=Drop program failing slow_write 50", sizes[i]);
        CHECK(got.process->dropped > 0);
        CHECK_EQ(got.zone_count + got.process->dropped, 6 * BACKLOG + 1);
        unload(&got);
    }
    struct recording got =
        traced("ZTRACE_BUFFER=64K ZTRACE_WHEN_FULL=wait program failing slow_write 50");
    CHECK_EQ(got.zone_count, 6 * BACKLOG + 1);
    CHECK(count_events(&got, ZTRACE__STALL, NULL) > 0);
}

TEST(settings_that_are_bad_get_a_line_and_the_default) {
    static const char *const bad[][2] = {{"MODE", "1"},
                                         {"MODE", "of"},
                                         {"FLUSH", "yes"},
                                         {"CLOCK", "tsc"},
                                         {"WHEN_FULL", "wait,drop"},
                                         {"BUFFER", "10ms"},
                                         {"BUFFER", "-1M"},
                                         {"BUFFER", "64"},
                                         {"BUFFER", "99999999999999999999"},
                                         {"MAX_SIZE", "lots"},
                                         {"MIN_DURATION", "10"},
                                         {"MIN_DURATION", "1G"},
                                         {"KEEP", "5m"},
                                         {"TRIGGER", "frame>"},
                                         {"TRIGGER", "200ms"},
                                         {"SAMPLE_HZ", "1e9"},
                                         {"SAMPLE_HZ", "10ms"},
                                         {"LIVE_DIR", "missing"},
                                         {"LIVE_DIR", "$long"},
                                         {"CATEGORIES", "$long"},
                                         {"STACKS", "$long"},
                                         {"FILE", "$long"}};
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
        char name[32];
        snprintf(name, sizeof name, "ZTRACE_%s '", bad[i][0]);
        CHECK_ONE_LINE(
            run_ok("rm -f *; long=$(printf %%05000d 0); ZTRACE_%s=\"%s\" program life zones 3",
                   bad[i][0], bad[i][1])
                .err,
            name);
        struct recording got = load("life-*");
        CHECK_TEXT(outline(&got), "work work work");
        CHECK_WHOLE(&got);
    }
}

TEST(settings_are_ignored_by_a_privileged_program) {
    CHECK_TEXT(run_traced("PRIVILEGED=1 ZTRACE_FLUSH=bad program settings observed").out,
               "threads 0, files 0");
    CHECK_TEXT(run_traced("PRIVILEGED=1 ZTRACE_MODE=off program settings configured 1").err, "");
    struct recording got = load("given.ztrace");
    CHECK_TEXT(outline(&got), "after");
}

TEST(start_adopts_what_came_before) {
    for (int zones = 1; zones <= BACKLOG; zones += BACKLOG - 1) {
        for (int suddenly = 0; suddenly < 2; suddenly++) {
            CHECK_EQ(run_traced("rm -f given*; program settings configured %d %s", zones,
                                suddenly ? "suddenly" : "")
                         .status,
                     0);
            CHECK_FILES(suddenly ? "given.ztrace given.ztrace.live " : "given.ztrace ");
            struct recording got = load("given.ztrace");
            CHECK_EQ(got.zone_count, zones + 2);
            CHECK_TEXT(find_zone(&got, "after", 0)->parent_name, "before");
            CHECK_EQ(got.zones[0].flags, 0);
        }
    }
}

TEST(start_twice_is_refused) {
    CHECK_ONE_LINE(run_ok("program settings started_twice").err, "already recording");
    CHECK_EQ(load("settings-*").zone_count, 1);
}

TEST(start_can_be_tried_again) {
    CHECK_ONE_LINE(run_ok("program settings started_badly").err, "missing/t.ztrace");
    CHECK_FILES("good.ztrace ");
    CHECK_EQ(load("good.ztrace").zone_count, 2);
}

TEST(flush_moves_events_into_the_trace) {
    CHECK_EQ(traced("program settings flushed").zone_count, 15);
    run_ok("rm t.ztrace.live");
    CHECK_EQ(load("t.ztrace").zone_count, 10);
}
