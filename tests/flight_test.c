/* Leaving it on: the flight recorder, triggers, rotation and pauses. */
#include "support/load.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

#define FLIGHT "export ZTRACE_FILE=t.ztrace ZTRACE_MODE=flight; "

static long item_number(const struct seen_zone *zone) {
    return strncmp(zone->name, "item ", 5) == 0 ? strtol(zone->name + 5, NULL, 10) : -1;
}

struct items {
    long first, last;
};

/* Every item from the first to the last is there once, with its name, stack and ticks. */
static struct items check_items(const struct recording *got) {
    struct items items = {-1, -1};
    for (const struct seen_zone *zone = got->zones; zone < got->zones + got->zone_count; zone++) {
        if (item_number(zone) < 0)
            continue;
        if (items.first < 0) {
            items.first = item_number(zone); /* may be carried from before the history */
        } else {
            CHECK_EQ(item_number(zone), items.last + 1);
            CHECK(zone->stack && trace_stack(got->trace, zone->stack)->count > 1);
            CHECK(zone->flags ||
                  (strcmp(zone[3].name, "tick") == 0 && zone[3].depth == zone->depth + 1));
        }
        items.last = item_number(zone);
    }
    CHECK(items.first >= 0);
    return items;
}

static void check_wrapped(const char *path, long last) {
    struct recording got = load(path);
    struct items items = check_items(&got);
    CHECK_BETWEEN(items.first, 50000, 199000);
    CHECK_EQ(items.last, last);
    const struct seen_zone *whole = find_zone(&got, "whole run", 0),
                           *wait = find_zone(&got, "the long wait", 0);
    const struct track *track = trace_track(got.trace, whole->track);
    CHECK(track->history_cut && whole->start < wait->start && wait->start < whole[2].start);
    CHECK(wait->flags & ZONE_UNFINISHED);
    CHECK_TEXT(wait->track_name, "sleeper");
    CHECK_EQ(find_event(&got, ZTRACE__PARAMETER, "early", 0)->values[0], 4);
    CHECK(count_events(&got, ZTRACE__LOCK_NAME, NULL) > 0);
    for (size_t i = 0; i < count_events(&got, ZTRACE__LOCK_NAME, NULL); i++)
        CHECK_TEXT(find_event(&got, ZTRACE__LOCK_NAME, NULL, i)->text, "kept");
    CHECK_EQ(got.process->dropped, 0);
    CHECK(!strstr(got.notes, "damage") && !strstr(got.notes, "missing"));
}

TEST(flight_keeps_the_recent_past_and_old_open_zones) {
    run_ok(FLIGHT "ZTRACE_KEEP=256K program flight wrap snapshot && test ! -e t.ztrace.live");
    check_wrapped("s.ztrace", 199999);
    check_wrapped("t.ztrace", 200099);
    size_t size;
    read_whole_file("t.ztrace", &size);
    CHECK_BETWEEN(size, 200 << 10, 260 << 10);
}

TEST(flight_is_saved_by_death_and_writes_nothing_before) {
    CHECK_EQ(run(FLIGHT "ZTRACE_KEEP=256K program flight wrap kill").status, 137);
    size_t size;
    read_whole_file("t.ztrace", &size);
    CHECK_BETWEEN(size, 40, 300);
    check_wrapped("t.ztrace", 200099);
}

TEST(flight_keeps_a_time) {
    run_ok(FLIGHT "ZTRACE_KEEP='200 ms' program flight keep-time");
    struct recording got = load("t.ztrace");
    struct items items = check_items(&got);
    CHECK_BETWEEN(items.first, 3000, 33000);
    CHECK_EQ(items.last, 35999);
    CHECK(trace_end(got.trace) - got.zones[0].start >= 200000000);
}

TEST(flight_keep_in_minutes_or_megabytes_must_be_clear) {
    CHECK_HAS(run_ok(FLIGHT "ZTRACE_KEEP=5m program flight items 1").err, "5min");
    CHECK_TEXT(
        run_ok(FLIGHT
               "for keep in 5M 5min '5 mb' 1H; do ZTRACE_KEEP=$keep program flight items 1; done")
            .err,
        "");
}

TEST(trigger_saves_the_lead_up_and_a_little_after) {
    run_ok(FLIGHT "ZTRACE_TRIGGER='Request > 120 ms, after=200ms' program flight slow 2");
    CHECK_TEXT(run_ok("ls").out, "t-trigger1.ztrace\nt.ztrace\n");
    struct recording got = load("t-trigger1.ztrace");
    const struct seen_event *mark = find_event(&got, ZTRACE__TRIGGER, "request", 0);
    const struct seen_zone *culprit = got.zones;
    while (culprit->start != (int64_t)mark->values[1] || strcmp(culprit->name, "request") != 0)
        CHECK(++culprit < got.zones + got.zone_count);
    CHECK(culprit->end - culprit->start > 120000000 && mark->values[0] == culprit->track);
    CHECK_EQ(count_events(&got, ZTRACE__TRIGGER, NULL), 1);
    CHECK(count_zones(&got, "tick") >= 1000 && count_zones(&got, "after") >= 1);
}

TEST(trigger_files_are_capped) {
    struct result result = run_ok(
        FLIGHT "ZTRACE_TRIGGER='req*>100ms,cooldown=0,after=0,files=2' program flight slow 4");
    CHECK_EQ(count_of(result.err, "as many files as ZTRACE_TRIGGER allows"), 1);
    CHECK_TEXT(run_ok("ls").out, "t-trigger1.ztrace\nt-trigger2.ztrace\nt.ztrace\n");
}

TEST(trigger_without_a_flush_thread_or_in_a_stream) {
    run_ok(FLIGHT "ZTRACE_FLUSH=inline ZTRACE_TRIGGER='request>100ms' program flight slow 1");
    struct recording got = load("t-trigger1.ztrace");
    CHECK_EQ(count_events(&got, ZTRACE__TRIGGER, "request"), 1);
    run_ok("rm t*; ZTRACE_FILE=t.ztrace ZTRACE_TRIGGER='request>100ms' program flight slow 1");
    CHECK_TEXT(run_ok("ls").out, "t.ztrace\n");
    got = load("t.ztrace");
    CHECK_EQ(count_events(&got, ZTRACE__TRIGGER, "request"), 1);
}

TEST(trigger_fires_on_a_hang) {
    static const char *const kinds[] = {"zone", "frame", "span"};
    for (size_t i = 0; i < 3; i++) {
        run_ok(FLIGHT "rm -f t*; ZTRACE_TRIGGER='request>30ms,frame>30ms,after=0,cooldown=0' "
                      "program flight hang %s",
               kinds[i]);
        struct recording got = load("t.ztrace");
        const struct seen_event *mark = find_event(&got, ZTRACE__TRIGGER, NULL, 0);
        CHECK_EQ(count_events(&got, ZTRACE__TRIGGER, NULL), 1);
        CHECK_EQ(mark->values[2], 30000000);
        CHECK(mark->time - (int64_t)mark->values[1] >= 29900000);
    }
}

TEST(trigger_ignores_what_ended_in_time) {
    run_ok(FLIGHT "ZTRACE_TRIGGER='request>300ms,video>300ms' program flight quick");
    CHECK_TEXT(run_ok("ls").out, "t.ztrace\n");
}

TEST(trigger_that_is_malformed_is_named) {
    CHECK_HAS(run_ok(FLIGHT "ZTRACE_TRIGGER='request>200' program flight items 1").err,
              "ZTRACE_TRIGGER 'request>200' is not");
}

TEST(rotation_keeps_its_budget_in_whole_files_and_removes_only_its_own) {
    run_ok("echo mine >t-part2.ztrace; ZTRACE_FILE=t.ztrace ZTRACE_MAX_SIZE=256K program flight "
           "items 200000");
    CHECK_TEXT(read_whole_file("t-part2.ztrace", NULL), "mine\n");
    CHECK_BETWEEN(
        strtol(run_ok("rm t-part2.ztrace; test ! -e t-part1.ztrace && cat t*.ztrace | wc -c").out,
               NULL, 10),
        100 << 10, 256 << 10);
    char *rest = run_ok("ls t-part*").out;
    for (char *part; (part = strtok_r(rest, "\n", &rest));) {
        struct recording alone = load(part);
        check_items(&alone);
        CHECK(!strstr(alone.notes, "damage") && !strstr(alone.notes, "missing"));
    }
    struct recording together = load("t*.ztrace");
    CHECK_EQ(check_items(&together).last, 199999);
    CHECK(trace_process_count(together.trace) == 1 && together.process->clean_exit);
}

TEST(pause_leaves_a_gap_and_the_right_depth) {
    run_ok("ZTRACE_FILE=t.ztrace program flight pauses");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(outline(&got), "across?(tick) tick tick");
    CHECK(!strstr(got.notes, "ZONE_END"));
}

TEST(idle_program_that_is_never_started_leaves_nothing) {
    CHECK_TEXT(run_ok("ZTRACE_MODE=idle program flight items 10; ls").out, "");
}

TEST(never_waiting_thread_counts_what_it_drops) {
    run_ok("ZTRACE_FILE=t.ztrace ZTRACE_BUFFER=64K program flight never-wait 300000");
    struct recording got = load("t.ztrace");
    CHECK(got.process->dropped > 0 && count_zones(&got, "tick") > 4000);
    CHECK_EQ(got.zone_count + count_events(&got, ZTRACE__MESSAGE, NULL) + got.process->dropped,
             300002);
    CHECK_EQ(count_events(&got, ZTRACE__STALL, NULL), 0);
}
