/* The tracer keeps out of the way of signals and errno. */
#include "support/traced.h"

#include <stdlib.h>

TEST(signal_handlers_record_while_interrupting_zones) {
    const char *commands[] = {"program signals interrupted 0", "program signals interrupted 1",
                              "ZTRACE_CLOCK=os program signals interrupted 0"};
    for (size_t i = 0; i < 3; i++) {
        struct recording got = traced("%s >out", commands[i]);
        CHECK_EQ(count_zones(&got, "work"), strtol(read_whole_file("out", NULL), NULL, 10));
        CHECK_EQ(count_zones(&got, "handler"), 300);
        CHECK_EQ(count_zones(&got, "inner"), 300);
        for (const struct seen_zone *zone = got.zones; zone < got.zones + got.zone_count; zone++)
            if (zone->name[0] != 'h')
                CHECK_TEXT(zone->parent_name, zone->name[0] == 'i' ? "handler" : "");
        CHECK_WHOLE(&got);
        unload(&got);
    }
}

TEST(signal_handler_jumps_out_of_the_tracer) {
    const char *clocks[] = {"auto", "os"};
    for (size_t i = 0; i < 2; i++) {
        struct recording got = traced("ZTRACE_CLOCK=%s program signals jumps_out", clocks[i]);
        const struct seen_zone *outer = find_zone(&got, "outer", 0),
                               *after = find_zone(&got, "after", 0);
        CHECK(!outer->flags && !after->flags && after->depth == 0);
        CHECK_EQ(after->track, outer->track);
        CHECK(!strstr(got.notes, "had no zone"));
    }
}

TEST(a_traced_memcpy_does_not_spoil_the_event_that_calls_it) {
    struct recording got = traced("program signals traced_memcpy >out");
    CHECK_EQ(count_zones(&got, "copy"), strtol(read_whole_file("out", NULL), NULL, 10));
    CHECK_EQ(count_events(&got, ZTRACE__MESSAGE, NULL), 100);
    for (size_t i = 0; i < 100; i++)
        CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, i)->text, "a text that is copied");
}

TEST(signals_are_not_taken_by_the_flush_thread) {
    CHECK(traced("program signals keeps_signals").zone_count > BACKLOG);
}

TEST(errno_is_preserved) {
    CHECK_EQ(traced("program signals keeps_errno").zone_count, 2 * BACKLOG);
    run_ok("ZTRACE_FILE=missing/t.ztrace program signals keeps_errno");
    run_ok("ulimit -f 8; ZTRACE_FLUSH=inline program signals keeps_errno");
}
