/* The reader, on scripted traces: nesting, tracks, clocks and filters. */
#include "support/load.h"
#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/read/clock.h"
#include "tool/symbols/stacks.h"

#define AT(time) (SCRIPT_START + (int64_t)(time))

static struct recording scripted(const char *script) {
    write_script("t.ztrace", script);
    return load("t.ztrace");
}

static char *outline_with(struct filter filter) {
    struct recording got = load_filtered("t.ztrace", &filter);
    return outline(&got);
}

TEST(read_blames_no_line_for_an_end_that_may_have_been_dropped) {
    scripted("entry 9 +900 0 7 0; m 0 zone a@10");
    const char *notes = run_ok("ztrace info t.ztrace").err;
    CHECK_HAS(notes, "dropped");
    CHECK(!strstr(notes, "still open"));
}

TEST(read_names_the_lines_of_unbalanced_zones) {
    struct recording got = scripted(
        "m 0 end_stray -@3; m 1 zone a@10; m 2 zone b@20; m 3 end_skipped; m 3 end; m chunk;"
        "m 4 zone a@10; m 5 zone b@20; m chunk; m 6 end_skipped; m 6 end; m 7 zone c@30; m chunk;"
        "m 8 zone c@30; m 9 zone d; m 10 end_lost; m chunk; m 11 zone e; m 12 end");
    CHECK_TEXT(outline(&got), "a(b!) a(b!) c?(c?(d? e))");
    const char *commands[] = {"info", "stats", "dump"};
    for (size_t i = 0; i < ZTRACE__COUNT(commands); i++) {
        const char *notes = run_ok("ztrace %s t.ztrace", commands[i]).err;
        CHECK_HAS(notes, "app.c:3: ZONE_END in work had no zone to close");
        CHECK_HAS(notes, "app.c:20: zone \"b\" was left without its ZONE_END 2 times");
        CHECK_HAS(notes, "app.c:30: zone \"c\" was still open 2 times at the end");
        CHECK_EQ(count_of(notes, "\n"), 3);
    }
}

TEST(read_counts_finished_zones_inside_an_incomplete_one_of_their_site) {
    struct recording got =
        scripted("m 0 zone a; m 1 zone a; m 2 zone a; m 3 end; m 4 end; m chunk; m 5 end_skipped;"
                 "m 6 zone a; m chunk; m 7 zone a; m 8 end");
    unsigned expected[] = {ZONE_SKIPPED, 0, ZONE_RECURSIVE, ZONE_UNFINISHED, 0};
    for (size_t i = 0; i < ZTRACE__COUNT(expected); i++)
        CHECK_EQ(find_zone(&got, "a", i)->flags, expected[i]);
}

TEST(read_leaves_zones_open_for_as_long_as_the_program_is_known_to_have_lived) {
    struct recording got = scripted("entry 2 +900 +900; entry 9 +5 0 0 3; m 5 zone hung");
    CHECK_EQ(got.zones->end, AT(900));
    got = scripted("entry 9 +5 0 0 1 0 +700; m 5 span_begin hung 1");
    CHECK(got.zones->end == AT(700) && trace_end(got.trace) == AT(700));
}

TEST(read_takes_stalls_out_of_self_time) {
    struct recording got =
        scripted("m 0 zone a; m 10 zone b; m 50 stall - 30; m 60 end; m 100 end");
    CHECK_EQ(find_zone(&got, "b", 0)->self, 20);
    CHECK_EQ(find_zone(&got, "a", 0)->self, 50);
}

TEST(read_gives_zones_their_run_time_names) {
    struct recording got =
        scripted("m 0 zone x@7 =one; m 1 end; m 2 zone x@7; m 3 zone in; m 4 end;"
                 "m chunk; m 5 name - =two; m 6 end; m 7 zone x@7 =one; m 8 end");
    CHECK_TEXT(outline(&got), "one two(in) one");
    CHECK_TEXT(find_zone(&got, "in", 0)->parent_name, "two");
    CHECK_EQ(find_zone(&got, "two", 0)->site->line, 7);
    CHECK(find_zone(&got, "one", 0)->site == find_zone(&got, "one", 1)->site);
}

TEST(read_applies_conditions_that_are_met_after_the_children_end) {
    scripted("m 0 zone a; m 1 zone in; m 2 end; m chunk; m 3 value status 500; m 3 text - =GET /x;"
             "m 4 end; m 5 zone b; m 6 zone in; m 7 value status 200; m 8 end; m 9 end");
    struct condition failed = {"Status", "5e2"}, fine = {"status", "2*"};
    struct condition both[] = {failed, {"text", "get *"}}, neither[] = {failed, fine};
    CHECK_TEXT(outline_with((struct filter){.conditions = both, .condition_count = 2}), "a(in)");
    CHECK_TEXT(outline_with((struct filter){.conditions = &fine, .condition_count = 1}), "(in)");
    CHECK_TEXT(outline_with((struct filter){.conditions = neither, .condition_count = 2}), "");
}

TEST(read_bridges_a_gap_with_the_zones_that_the_next_chunk_carries) {
    struct recording got =
        scripted("m 0 zone a; m 10 zone b; m 20 instant i; m chunk; m 30 end; m 40 zone c =named;"
                 "m lose; m 50 zone d; m 60 end; m 70 end; m 80 end");
    CHECK_TEXT(outline(&got), "a(b? named(d))");
    CHECK_EQ(find_zone(&got, "b", 0)->end, AT(20));
    CHECK_EQ(find_zone(&got, "named", 0)->start, AT(40));
    CHECK_EQ(got.process->zones, 4);
    CHECK_HAS(got.notes, "events of \"m\" are missing");
}

TEST(read_takes_lost_history_as_meant_in_flight_mode) {
    struct recording got =
        scripted("entry 1 7 0 +0 +0 +0 5; m 0 zone a; m 1 zone b; m 2 end; m lose;"
                 "m 50 zone c; m 60 end; m 70 end");
    CHECK_TEXT(outline(&got), "a(c)");
    CHECK_TEXT(got.notes, "");
    CHECK(trace_track(got.trace, 0)->history_cut);
    CHECK_EQ(trace_track(got.trace, 0)->start, AT(50));
}

TEST(read_takes_each_event_once_from_files_that_overlap) {
    /* In both files the words of the stream begin at the same places: after a time record. */
    write_script("t.1.ztrace", "m 0 zone a; m 5 zone b; m 5 end; m 9 zone c; m 9 end");
    write_script("t.2.ztrace", "m 0 zone a; m 5 zone b; m lose; m 5 end; m 9 zone c; m 9 end;"
                               "m 9 zone d; m 12 end; m 20 end");
    struct recording got = load("t.1.ztrace t.2.ztrace t.1.ztrace");
    CHECK_TEXT(outline(&got), "a(b c d)");
    CHECK_EQ(trace_process_count(got.trace), 1);
    CHECK_EQ(got.process->zones, 4);
    CHECK_TEXT(got.notes, "");
}

TEST(read_joins_kernel_streams_and_handlers_to_their_threads) {
    struct recording got = scripted(
        "old is 0 7; old 0 zone a; old 10 end; new is 0 7; new 100 zone b; new 110 end;"
        "new~k is 3 7; new~k 90 sample - 1; new~k 105 sample - 1; idle is 3 8; idle 5 sample - 1;"
        "h is 1 7 2; h 103 zone signal; h 104 end; empty is 0 9");
    CHECK_EQ(trace_track_count(got.trace), 4);
    CHECK_EQ(find_event(&got, ZTRACE__SAMPLE, NULL, 0)->track, find_track(&got, "idle"));
    CHECK_EQ(find_event(&got, ZTRACE__SAMPLE, NULL, 1)->track, find_track(&got, "new"));
    CHECK_TEXT(find_event(&got, ZTRACE__SAMPLE, NULL, 1)->zone_name, "");
    CHECK_TEXT(find_event(&got, ZTRACE__SAMPLE, NULL, 2)->zone_name, "b");
    const struct track *handler = trace_track(got.trace, find_track(&got, "new (signal handler)"));
    CHECK(handler->kind == TRACK_HANDLER && handler->parent == find_track(&got, "new"));
}

TEST(read_places_zones_on_custom_tracks_in_any_order) {
    struct recording got = scripted(
        "entry 5 1 =group; entry 5 2 0 1 =plan; a 10 track_begin - 2 +900 =late;"
        "b 11 track_begin - 2 +920 =inner; a 12 track_end - 2 +950; b 13 track_end - 2 +1000;"
        "a 14 track_begin - 2 999999000 =past; a 15 track_end - 2 999999500; a 16 track_end - 2 "
        "+5");
    const struct track *plan = trace_track(got.trace, find_track(&got, "plan"));
    CHECK_TEXT(outline(&got), "past late(inner)");
    CHECK_EQ(find_zone(&got, "late", 0)->self, 70);
    CHECK(plan->parent == find_track(&got, "group") && !plan->overlapping);
    CHECK(trace_start(got.trace) == AT(-1000) && trace_end(got.trace) == AT(1000));
    CHECK_EQ(got.process->zones, 3);
    CHECK_HAS(got.notes, "that had no begin: 1");
    struct time_range range = {AT(960), AT(970)};
    CHECK_TEXT(outline_with((struct filter){.ranges = &range, .range_count = 1}), "late");
}

TEST(read_gives_overlapping_spans_the_first_free_lane) {
    struct recording got =
        scripted("a 0 zone caller; a 1 span_begin x 11; b 2 span_begin y 12; b 3 span_end - 11;"
                 "a 4 span_begin z 13; a 5 span_end - 12; a 9 end");
    CHECK(find_zone(&got, "y", 0)->depth == 1 && find_zone(&got, "z", 0)->depth == 0);
    CHECK(find_zone(&got, "x", 0)->end == AT(3) && find_zone(&got, "x", 0)->self == 2);
    CHECK_EQ(find_zone(&got, "z", 0)->flags, ZONE_UNFINISHED);
    CHECK_EQ(find_zone(&got, "y", 0)->annotations->values[0], 12);
    CHECK_TEXT(find_zone(&got, "x", 0)->annotations->zone_name, "caller");
}

TEST(read_follows_the_drift_of_a_gpu_clock) {
    struct recording got = scripted(
        "entry 5 1 1 =gpu; m 0 gpu_calibrate - 1 5000 +0; m 10 gpu_begin draw 1 7;"
        "m 20 gpu_end - 1 8; m 30 gpu_begin never 1 9; m 40 gpu_end - 1 10;"
        "m 100000000 gpu_calibrate - 1 200005000 +100000000; m 100000001 gpu_time - 1 8 9000;"
        "m 100000002 gpu_time - 1 7 7000");
    CHECK_TEXT(outline(&got), "draw");
    CHECK(got.zones->start == AT(1000) && got.zones->end == AT(2000));
    CHECK_EQ(got.zones->annotations->time, AT(10));
    CHECK_HAS(got.notes, "their times never came: 1");
}

TEST(read_converts_ticks_and_ids_in_values) {
    struct recording got = scripted(
        "entry 1 7 0 +0 5000 5000; entry 9 +4000 7000 2; f is 2 0; m 2000 fiber_enter - 1;"
        "m 2100 dropped - 5 600; m 2200 trigger - 1 +1000 77; f 2050 zone job; f 2060 end");
    CHECK_EQ(find_event(&got, ZTRACE__FIBER_ENTER, NULL, 0)->time, 6000);
    CHECK_EQ(find_event(&got, ZTRACE__FIBER_ENTER, NULL, 0)->values[0], find_track(&got, "f"));
    CHECK_EQ(find_event(&got, ZTRACE__DROPPED, NULL, 0)->values[1], 300);
    CHECK_EQ(find_event(&got, ZTRACE__TRIGGER, NULL, 0)->values[1], 5500);
    CHECK_HAS(got.notes, "2 events were dropped");
    got = scripted("entry 9 +9 +9 2 3; m 1 dropped - 5 1; m 2 dropped - 4 1");
    CHECK_EQ(got.process->dropped, 9);
}

TEST(read_passes_on_what_the_program_says_of_itself) {
    struct recording got = scripted("entry 11 =build|1.2; entry 11 =build|1.2; entry 10 =mind this;"
                                    "entry 99 1 2 =from a later version; entry 13 =s.lua|print(1)");
    struct source source;
    CHECK_EQ(count_events(&got, ZTRACE__APP_INFO, "build"), 1);
    CHECK_TEXT(got.events->text, "1.2");
    CHECK_TEXT(got.notes, "mind this\n");
    CHECK(trace_read_source(got.trace, "s.lua", &source));
    CHECK_TEXT(source.text, "print(1)");
    CHECK_HAS(run_ok("ztrace info t.ztrace").out, "build");
}

TEST(read_names_the_frames_of_scripts_and_generated_code) {
    struct recording got = scripted(
        "m 0 instant old; m 0 instant new; entry 4 3 =/lib/x.so|AB; entry 12 4096 16 1 +0;"
        "entry 12 4090 32 2 +50; m 10 zone z ^0x8000000000001004 ^2 ^0x30000000123 ^0; m chunk;"
        "m 60 zone z ^0x8000000000001005; m 70 end; m 80 end");
    const struct stack *stack = trace_stack(got.trace, got.zones[0].stack);
    CHECK_EQ(stack->count, 4);
    CHECK_TEXT(trace_site(got.trace, stack->frames[0].site)->name, "old");
    CHECK_TEXT(trace_site(got.trace, stack->frames[1].site)->name, "new");
    CHECK_TEXT(trace_module(got.trace, stack->frames[2].module)->build_id, "4142");
    CHECK(stack->frames[2].address == 0x123 && stack->frames[3].module == TRACE_NONE);
    stack = trace_stack(got.trace, got.zones[1].stack);
    CHECK_TEXT(trace_site(got.trace, stack->frames[0].site)->name, "new");
}

TEST(read_lines_up_one_boot_by_monotonic_time_and_others_by_wall_time) {
    write_script("a.ztrace", "entry 1 1 0 +0 +0 5000000000 1 =a|h|one; m 10 zone a; m 20 end");
    write_script("b.ztrace", "entry 1 2 0 +0 +0 5000000777 1 =b|h|one; m 10 zone b; m 20 end");
    write_script("c.ztrace", "entry 1 3 0 +0 +0 5000000300 1 =c|g|two; m 10 zone c; m 20 end");
    struct recording got = load(".");
    CHECK_EQ(find_zone(&got, "a", 0)->start, AT(10));
    CHECK_EQ(find_zone(&got, "b", 0)->start, AT(10));
    CHECK_EQ(find_zone(&got, "c", 0)->start, AT(310));
    CHECK_EQ(AT(310) + trace_process(got.trace, 2)->wall_offset, 5000000310);
}

TEST(read_clock_is_not_bent_by_noise_and_follows_drift) {
    struct clock clock = {0};
    uint64_t seed = 1, base = 1ULL << 55, uptime = 1ULL << 54;
    for (uint64_t ns = 0; ns <= 2000000000; ns += 1 + next_random(&seed) % 40 * (1U << ns % 20))
        clock_add_pair(&clock, base + 3 * ns + (ns > 1000000000 ? (ns - 1000000000) / 100 : 0),
                       uptime + ns + next_random(&seed) % 50);
    CHECK(clock_fit(&clock, false));
    for (uint64_t ns = 0; ns < 900000000; ns += 999983) {
        int64_t time = clock_time(&clock, base + 3 * ns);
        CHECK_BETWEEN(time - (int64_t)(uptime + ns), -1, 51);
        CHECK_BETWEEN(clock_time(&clock, base + 3 * ns + 3000) - time, 999, 1001);
    }
    CHECK_BETWEEN(clock_time(&clock, base + 4505000000) - (int64_t)uptime, 1499999999, 1500000051);
    for (uint64_t ticks = 1; ticks < UINT64_MAX / 2; ticks += ticks / 8 + 1)
        CHECK(clock_time(&clock, ticks) <= clock_time(&clock, ticks + ticks / 8 + 1));
    clock_fit(&clock, true);
    CHECK_EQ(clock_time(&clock, base + 12345), base + 12345);
}

TEST(read_clock_keeps_the_times_that_it_has_given) {
    struct clock clock = {0};
    uint64_t seed = 1, ticks[100];
    int64_t times[100];
    clock_add_pair(&clock, 0, 1000);
    for (uint64_t i = 0, ns = 0; i < 100; i++) {
        ns += 100000 + next_random(&seed) % 30000000;
        clock_add_pair(&clock, 3 * ns, 1000 + ns + next_random(&seed) % 50);
        CHECK(clock_fit(&clock, false));
        ticks[i] = 3 * ns + next_random(&seed) % 300000;
        times[i] = clock_time(&clock, ticks[i]);
        clock_hold(&clock, ticks[i]);
        CHECK_BETWEEN(times[i] - 1000 - (int64_t)ticks[i] / 3, -100, 200);
        for (uint64_t earlier = 0; earlier < i; earlier++)
            CHECK_EQ(clock_time(&clock, ticks[earlier]), times[earlier]);
    }
}

TEST(read_decodes_only_the_chunks_that_a_range_needs) {
    struct buffer script = {0};
    buffer_text(&script, "m 0 zone outer; m chunk;");
    for (int i = 1; i <= 9; i++)
        buffer_printf(&script, "m %d zone z; m %d instant - =marker%d; m %d end; m chunk;", i * 100,
                      i * 100, i, i * 100 + 50);
    buffer_text(&script, "m 2000 end");
    write_script("t.ztrace", buffer_string(&script));
    run_ok("LC_ALL=C sed -i 's/marker[1289]/spoiled/g' t.ztrace");
    struct time_range range = {AT(510), AT(520)};
    struct recording got =
        load_filtered("t.ztrace", &(struct filter){.ranges = &range, .range_count = 1});
    CHECK_TEXT(outline(&got), "outer(z)");
    CHECK(got.zones[0].end == AT(2000) && got.zones[0].self == 0 && got.zones[1].self == 10);
    CHECK_TEXT(got.notes, "");
    CHECK_EQ(count_of(load("t.ztrace").notes, "is damaged"), 4);
}
