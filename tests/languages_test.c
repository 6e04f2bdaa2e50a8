/* The functions for other languages, interpreters and JITs. */
#include "support/frames.h"
#include "support/sampling.h"
#include "support/traced.h"
#include "tool/symbols/stacks.h"

TEST(strings_may_be_a_pointer_and_a_size) {
    struct recording got = traced("program languages sized_strings");
    const struct seen_zone *zone = find_zone(&got, "renamed", 0);
    CHECK_WHOLE(&got);
    CHECK_TEXT(zone->track_name, "thread");
    CHECK_TEXT(find_event(&got, ZTRACE__ZONE_TEXT, NULL, 0)->text, "text");
    CHECK_TEXT(find_event(&got, ZTRACE__APP_INFO, "key", 0)->text, "fact");
    CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 0)->text, "100%s");
    CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 1)->text, "with its NUL");
    CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 2)->text, "");
    CHECK_TEXT(find_event(&got, ZTRACE__LOCK_NAME, NULL, 0)->text, "lock");
    CHECK_TEXT(find_zone(&got, "placed", 0)->track_name, "track");
    CHECK_TEXT(find_zone(&got, "zone", 0)->track_name, "gpu");
    CHECK_TEXT(find_zone(&got, "in the fiber", 0)->track_name, "fiber");
}

TEST(sized_strings_are_read_no_further_and_cut_with_a_note) {
    struct recording got = traced("program languages long_name");
    CHECK_HAS(got.notes, "longer than 2,048 bytes");
    CHECK_EQ(find_event(&got, ZTRACE__MESSAGE, NULL, 0)->track, find_track(&got, "nnn"));
}

static char *stack_of_event(const struct recording *got, unsigned kind, size_t nth) {
    return frames_of(got, find_event(got, kind, NULL, nth)->stack, SIZE_MAX);
}

TEST(script_stacks_go_on_zones_messages_allocations_and_samples) {
    struct recording got = traced("program languages script_stacks");
    const char *both = "inner a.js:3; outer b.js:9";
    CHECK_WHOLE(&got);
    CHECK_TEXT(frames_of(&got, find_zone(&got, "inner", 0)->stack, SIZE_MAX), both);
    CHECK_TEXT(stack_of_event(&got, ZTRACE__MESSAGE, 0), "outer b.js:9");
    CHECK_TEXT(stack_of_event(&got, ZTRACE__ALLOC, 0), both);
    CHECK_TEXT(stack_of_event(&got, ZTRACE__SAMPLE, 0), both);
    CHECK_EQ(find_event(&got, ZTRACE__SAMPLE, NULL, 0)->values[0], 5000000);
    CHECK_HAS(frames_of(&got, find_zone(&got, "native", 0)->stack, 1), "script_stacks languages.c");
    CHECK_TEXT(stack_of_event(&got, ZTRACE__SAMPLE, 1), "inner a.js:3; outer b.js:9; [cut]");
    for (size_t is_cut = 0; is_cut < 2; is_cut++) {
        CHECK_EQ(count_of(stack_of_event(&got, ZTRACE__SAMPLE, 2 + is_cut), "inner"), 128);
        CHECK_EQ(count_of(stack_of_event(&got, ZTRACE__SAMPLE, 2 + is_cut), "[cut]"), is_cut);
    }
}

TEST(script_samples_say_nothing_of_waits) {
    traced("program languages script_stacks");
    CHECK_EQ(count_of(run_ok("ztrace report waits --json t.ztrace").out, "running_ns"), 0);
}

TEST(script_samples_are_a_counter_beside_the_samplers) {
    need_sampling();
    run_traced("ZTRACE_SAMPLE_HZ=1 program languages script_stacks");
    CHECK_EQ(count_of(run_ok("ztrace report samples t.ztrace").out, "inner"), 0);
    CHECK_HAS(run_ok("ztrace report samples --json --counter script t.ztrace").out,
              "\"total_count\":5000003,");
}

TEST(script_sample_with_no_stack_takes_none_of_the_machine) {
    need_sampling();
    struct recording got =
        traced("ZTRACE_SAMPLE_HZ=1 ZTRACE_STACKS='*' program languages sample_of_nothing");
    CHECK_EQ(find_event(&got, ZTRACE__COUNTED, "script", 0)->stack, 0);
}

TEST(script_exceptions_close_their_zones) {
    struct recording got = traced("program languages unwinding");
    CHECK_TEXT(outline(&got), "try(call(throw) catch) cut off?");
}

TEST(generated_code_has_its_name_even_where_other_code_was) {
#if !defined(__x86_64__) && !defined(__aarch64__)
    test_skip("the test has no machine code for this CPU");
#endif
    struct recording got = traced("program languages generated_code");
    CHECK_HAS(frames_of(&got, find_zone(&got, "marked", 0)->stack, 2), "; first jit.js:5");
    CHECK_HAS(frames_of(&got, find_zone(&got, "marked", 1)->stack, 2), "; second jit.js:6");
}

TEST(source_in_memory_is_kept_once_and_outlasts_a_kill) {
    for (int is_killed = 0; is_killed < 2; is_killed++) {
        struct source source;
        size_t size;
        run_traced("program languages source_in_memory %d", is_killed);
        struct recording got = load("t.ztrace");
        CHECK(trace_read_source(got.trace, "eval", &source));
        CHECK_EQ(count_of(source.text, "\n"), 10000);
        CHECK(trace_read_source(got.trace, "other", &source));
        CHECK_TEXT(source.text, "x = 1");
        read_whole_file("t.ztrace", &size);
        CHECK_BETWEEN(size, 0, 30000);
    }
}
