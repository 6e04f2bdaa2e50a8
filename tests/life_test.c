/* Recording at the edges of the program's life: start, exit, threads, fork and plugins. */
#include "support/traced.h"

#include <stdlib.h>

TEST(life_from_first_constructor_to_last_destructor) {
    struct recording got = traced("EARLY=1 program life edges");
    CHECK_HAS(outline(&got), "earliest constructor main atexit destructor latest");
    CHECK_EQ(count_zones(&got, "key"), 3);
    CHECK_WHOLE(&got);
    CHECK_FILES("t.ztrace ");
}

TEST(life_that_records_only_in_its_last_destructor) {
    struct recording got = traced("LATE=1 program life nothing");
    CHECK_TEXT(outline(&got), "only");
    CHECK_WHOLE(&got);
    CHECK_FILES("t.ztrace ");
}

TEST(life_without_events_leaves_no_file) {
    run_ok("program life nothing");
    CHECK_FILES("");
}

TEST(life_ends_while_threads_record) {
    struct recording got = traced("program life return_early");
    CHECK(got.process->clean_exit && !got.process->dropped);
    CHECK(count_zones(&got, "work") >= (size_t)2 * BACKLOG);
    CHECK_FILES("t.ztrace ");
}

TEST(life_goes_on_after_main_calls_pthread_exit) {
    const char *modes[] = {"stream", "flight"};
    for (size_t i = 0; i < 2; i++) {
        struct recording got = traced("ZTRACE_MODE=%s program life main_exits >out", modes[i]);
        CHECK_TEXT(read_whole_file("out", NULL), "buffered until exit");
        CHECK_EQ(count_zones(&got, "work"), 3 * BACKLOG);
        CHECK_EQ(count_zones(&got, "atexit"), 1);
        CHECK(got.process->clean_exit);
    }
}

TEST(life_of_a_blocked_thread_is_kept) {
    struct recording got = traced("program life blocked");
    CHECK_TEXT(outline(&got), "once blocked?");
    CHECK(got.process->clean_exit);
}

TEST(life_started_three_times_gives_three_traces) {
    const char *names[] = {"t.ztrace", "t-2.ztrace", "t-3.ztrace"};
    traced("program life restarts");
    CHECK_FILES("t-2.ztrace t-3.ztrace t.ztrace ");
    for (size_t i = 0; i < 3; i++) {
        struct recording got = load(names[i]);
        CHECK_EQ(count_zones(&got, "round"), 1);
        CHECK_EQ(got.zone_count, 1 + (i + 1) * BACKLOG / 4);
        CHECK_WHOLE(&got);
    }
}

TEST(life_restarted_while_threads_record) {
    traced("program life restarts_under_load");
    struct recording got = load("t*.ztrace");
    CHECK_EQ(trace_process_count(got.trace), 20);
    CHECK(count_zones(&got, "work") >= 2000);
    for (size_t i = 0; i < got.zone_count; i++)
        CHECK(got.zones[i].depth < 2 && !(got.zones[i].flags & ZONE_SKIPPED));
    CHECK(!strstr(got.notes, "had no zone") && !strstr(got.notes, "dropped"));
}

TEST(life_has_a_flush_thread_only_while_busy) {
    struct recording got = traced("program life thread_comes_and_goes >out");
    CHECK_TEXT(read_whole_file("out", NULL), "1");
    CHECK_EQ(got.zone_count, 2 * BACKLOG + 1000);
}

TEST(life_is_not_cancelled_inside_the_tracer) {
    struct recording got = traced("ZTRACE_FLUSH=inline program life cancelled");
    CHECK(got.zone_count >= BACKLOG && got.process->clean_exit);
}

TEST(fork_while_threads_record) {
    struct recording parent = traced("program life forks"), children = load("t-*.ztrace");
    CHECK_FILES("t-2.ztrace t-3.ztrace t-4.ztrace t-5.ztrace t-6.ztrace t.ztrace ");
    CHECK_EQ(count_zones(&parent, "fork"), 10);
    CHECK_EQ(count_zones(&parent, "child"), 0);
    CHECK_EQ(count_zones(&children, "child"), 15000);
    CHECK_EQ(children.zone_count, 15000);
    CHECK(children.process->pid != parent.process->pid);
    CHECK_WHOLE(&children);
}

TEST(fork_without_atfork_handlers) {
    struct recording parent = traced("program life bare_forks"), child = load("t-2.ztrace");
    CHECK_TEXT(outline(&parent), "parent parent");
    CHECK_TEXT(outline(&child), "child");
}

TEST(fork_in_a_handler_on_the_signal_stack) {
    CHECK_EQ(traced("program life forks_on_signal_stack").zone_count, 1);
}

TEST(fork_of_a_child_that_outlives_its_parent) {
    for (int i = 0; i < 5; i++) {
        traced("program life child_outlives | cat");
        struct recording both = load("t.ztrace t-2.ztrace");
        CHECK_TEXT(outline(&both), "parent | child");
    }
}

TEST(daemon_closes_and_reuses_every_descriptor) {
    const char *flushes[] = {"thread", "inline"};
    for (size_t i = 0; i < 2; i++) {
        struct recording got = traced("ZTRACE_FLUSH=%s program life daemonises", flushes[i]);
        CHECK_EQ(got.zone_count, 6 * BACKLOG);
        CHECK_WHOLE(&got);
        CHECK_FILES("elsewhere t.ztrace ");
    }
}

TEST(descriptors_of_the_program_are_left_alone) {
    CHECK_EQ(traced("program life descriptors").zone_count, BACKLOG);
}

/* $THREADS asks for more. */
TEST(threads_that_are_short_keep_memory_flat) {
    const char *asked = getenv("THREADS");
    long count = asked ? strtol(asked, NULL, 10) : 5000, sizes[4];
    struct recording got = traced("program life short_threads %ld >out", count);
    char *out = read_whole_file("out", NULL);
    for (int i = 0; i < 4; i++)
        sizes[i] = strtol(out, &out, 10);
    CHECK_BETWEEN(sizes[2], 1, sizes[0] + (2 << 20));
    CHECK_BETWEEN(sizes[3], 1, 1 << 20);
    CHECK_EQ(got.zone_count, count);
    CHECK_EQ(trace_track_count(got.trace), count);
    for (long i = 0; i < count; i++)
        CHECK_TEXT(got.zones[i].track_name, got.zones[i].name);
    CHECK_WHOLE(&got);
}

TEST(threads_two_thousand_at_once) {
    struct recording got = traced("program life threads_at_once");
    CHECK_EQ(count_zones(&got, "waiting"), 2000);
    CHECK_EQ(trace_track_count(got.trace), 2000);
    CHECK_WHOLE(&got);
}

TEST(threads_with_the_least_stack_can_encode) {
    CHECK_EQ(traced("ZTRACE_FLUSH=inline program life least_stack").zone_count, 3 * BACKLOG);
}

TEST(threads_that_outrun_a_small_buffer_lose_nothing) {
    struct recording got = traced("ZTRACE_BUFFER=64K program life busy_threads 4");
    CHECK_EQ(got.zone_count, 12 * BACKLOG);
    CHECK_WHOLE(&got);
}

#define PLUGINS "P=$BUILD/tests/recorder; program plugins "

TEST(plugin_at_the_address_of_an_unloaded_one) {
    struct recording got = traced(PLUGINS "in_turn $P/guest-one.so $P/guest-two.so >out");
    CHECK_EQ(count_of(run_ok("uniq out").out, "\n"), 1);
    CHECK_EQ(count_zones(&got, "one"), BACKLOG);
    CHECK_EQ(count_zones(&got, "two"), BACKLOG);
    CHECK_EQ(count_zones(&got, "one unloads") + count_zones(&got, "two unloads"), 2);
    CHECK_WHOLE(&got);
}

TEST(plugin_that_holds_the_tracer_is_unloaded) {
    traced(PLUGINS "outlives_the_tracer $P/private-one.so");
    CHECK_FILES("t-2.ztrace t-3.ztrace t.ztrace ");
    struct recording got = load("t*.ztrace");
    CHECK_EQ(count_zones(&got, "one"), 3 * BACKLOG);
    CHECK_EQ(count_zones(&got, "one unloads"), 3);
    CHECK_WHOLE(&got);
}

TEST(plugins_with_private_tracers_open_together) {
    traced(PLUGINS "together $P/private-one.so $P/private-two.so");
    CHECK_FILES("t-2.ztrace t-3.ztrace t.ztrace ");
    struct recording got = load("t*.ztrace"), second = load("t-2.ztrace");
    CHECK_EQ(count_zones(&second, "one"), BACKLOG);
    CHECK_EQ(count_zones(&got, "two"), BACKLOG);
    CHECK_EQ(got.zone_count, 2 * BACKLOG + 3);
    CHECK_WHOLE(&got);
}

TEST(plugins_that_keep_flush_threads_let_the_process_end) {
    traced("export ZTRACE_MODE=flight; " PLUGINS
           "main_exits $P/private-one.so $P/private-two.so >out");
    CHECK_TEXT(read_whole_file("out", NULL), "buffered until exit");
    struct recording got = load("t*.ztrace");
    CHECK_EQ(got.zone_count, 2 * BACKLOG + 3);
    CHECK_WHOLE(&got);
}

TEST(malloc_with_zones_does_not_recurse) {
    struct recording got = traced("program allocator churns");
    CHECK_BETWEEN(count_zones(&got, "malloc"), 2 * BACKLOG, 2 * BACKLOG + 10);
    CHECK_EQ(count_zones(&got, "work"), 2 * BACKLOG);
    CHECK_WHOLE(&got);
}
