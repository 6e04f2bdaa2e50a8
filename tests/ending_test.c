/* However the program ends, its events are read back exactly once and its status is its own. */
#include "programs/sequence.h"
#include "support/traced.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* With few zones, which are only in the live file, and with many. */
static struct recording check_ending(const char *mode, int argument, int status) {
    struct recording got = {0};
    for (int zones = 10; zones <= BACKLOG; zones *= BACKLOG / 10) {
        CHECK_EQ(run_traced("ZTRACE_MODE=off program endings %s 0 %d", mode, argument).status,
                 status);
        CHECK_EQ(run_traced("program endings %s %d %d", mode, zones, argument).status, status);
        got = load("t.ztrace");
        CHECK_EQ(count_zones(&got, "work"), zones);
        CHECK_EQ(got.zone_count, zones + 1);
        CHECK_EQ(find_zone(&got, "open", 0)->flags, ZONE_UNFINISHED);
        CHECK_TEXT(find_zone(&got, "work", 9)->parent_name, "open");
        CHECK_TEXT(got.zones[0].track_name, "first");
        CHECK(!got.process->clean_exit && !got.process->running && !got.process->dropped);
    }
    return got;
}

static size_t crashes(const struct recording *got) {
    return count_events(got, ZTRACE__CRASH, NULL);
}

static const struct seen_event *check_crash(const char *mode, int signal) {
    struct recording got = check_ending(mode, signal, 128 + signal);
    const struct seen_event *crash = find_event(&got, ZTRACE__CRASH, NULL, 0);
    CHECK_EQ(crashes(&got), 1);
    CHECK_EQ(crash->values[0], signal);
    return crash;
}

TEST(ending_by_exit_without_handlers) {
    check_ending("by_exit", 0, 7);
}

TEST(ending_by_exec_leaks_no_descriptor) {
    check_ending("by_exec", 0, 7);
    const char *descriptors = run_traced("program endings by_exec %d", BACKLOG).out;
    CHECK_HAS(descriptors, "/.out");
    CHECK(!strstr(descriptors, "t.ztrace"));
}

TEST(ending_by_interrupt_or_termination) {
    struct recording got = check_ending("by_signal", SIGINT, 128 + SIGINT);
    CHECK_EQ(crashes(&got), 0);
    check_ending("by_signal", SIGTERM, 128 + SIGTERM);
}

TEST(crash_by_abort) {
    check_crash("by_abort", SIGABRT);
#ifdef __GLIBC__ /* musl's abort has no unwind tables */
    CHECK_HAS(run_ok("ztrace dump t.ztrace | grep crash").out, "by_abort");
#endif
}

TEST(crash_by_a_signal_that_was_sent) {
    CHECK_EQ(check_crash("by_signal", SIGFPE)->values[1], 0);
}

TEST(crash_records_address_thread_and_stack) {
    const struct seen_event *crash = check_crash("by_fault", SIGSEGV);
    struct recording got = load("t.ztrace");
    CHECK_EQ(crash->values[1], 24);
    CHECK_EQ(crash->track, find_track(&got, "second"));
    CHECK_HAS(run_ok("ztrace dump t.ztrace | grep crash").out, "faulty");
}

TEST(crash_by_stack_overflow) {
    check_crash("by_overflow", SIGSEGV);
    CHECK_HAS(run_ok("ztrace dump t.ztrace | grep crash").out, "recurse");
}

TEST(crash_by_a_signal_that_finds_no_room) {
    check_crash("by_no_room_for_a_signal", SIGSEGV);
}

TEST(crash_by_stack_overflow_among_zones) {
    CHECK_EQ(run_traced("program endings by_overflow_in_zones 0").status, 128 + SIGSEGV);
    struct recording got = load("t.ztrace");
    long depth = *(const long *)(void *)read_whole_file("counts", NULL);
    CHECK(depth > 100);
    CHECK_BETWEEN(count_zones(&got, "level"), depth, depth + 1);
}

TEST(crash_handler_gives_way) {
    struct recording got = check_ending("with_earlier_handler", 0, 42);
    CHECK_EQ(crashes(&got), 0);
    CHECK_EQ(run_traced("program endings with_later_handler 1").status, 42);
    CHECK_EQ(run_traced("program endings with_chaining_handler 1").status, 128 + SIGABRT);
    got = load("t.ztrace");
    CHECK_EQ(crashes(&got), 1);
}

/* The zone that a thread was in when it died may be there or not. */
static void check_sequences(const struct recording *got, const uint64_t *counts) {
    uint64_t seen[SEQUENCE_THREADS] = {0};
    for (const struct seen_zone *zone = got->zones; zone < got->zones + got->zone_count; zone++) {
        if (strcmp(zone->name, "begun") == 0)
            continue;
        size_t thread = (size_t)(zone->track_name[0] - '0');
        CHECK(thread < SEQUENCE_THREADS);
        CHECK_EQ(zone->name[0], 'a' + sequence_at(seen[thread]));
        seen[thread]++;
        CHECK(!zone->flags || seen[thread] > counts[thread * SEQUENCE_STRIDE]);
    }
    for (size_t thread = 0; thread < SEQUENCE_THREADS; thread++)
        CHECK_BETWEEN(seen[thread] - counts[thread * SEQUENCE_STRIDE], 0, 1);
}

/* $KILLS asks for more rounds. */
TEST(ending_by_kill_at_a_random_moment) {
    const char *kills = getenv("KILLS");
    uint64_t seed = 9;
    for (long round = kills ? strtol(kills, NULL, 10) : 12; round > 0; round--) {
        CHECK_EQ(run_traced("rm -f counts; ZTRACE_BUFFER=%s program endings by_kill %d",
                            round % 2 ? "64K" : "", (int)(next_random(&seed) % 12000))
                     .status,
                 128 + SIGKILL);
        struct recording got = load("t.ztrace");
        CHECK_EQ(count_zones(&got, "begun"), 1);
        CHECK_EQ(got.process->dropped, 0);
        check_sequences(&got, (const uint64_t *)(void *)read_whole_file("counts", NULL));
        unload(&got);
    }
}
