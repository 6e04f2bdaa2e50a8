/* Each kind of event, from the program that records it to what the tool shows. */
#include "format/options.h"
#include "format/picture.h"
#include "support/event_checks.h"
#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>

static char *record(const char *settings, const char *mode) {
    return run_ok("export %s ZTRACE_FILE=t.ztrace; program events %s", settings, mode).out;
}

/* Without what varies from run to run, and with single quotes. */
static char *dumped(const char *settings, const char *mode) {
    record(settings, mode);
    return run_ok(
               "ztrace dump t.ztrace | tr '\"' \"'\" | sed -E \"s/,'(pid|track_id|time_ns|start_ns|"
               "duration_ns|line|depth)':[0-9]+//g; s/,'(track|function|file)':'[^']*'//g; "
               "s/0x[0-9a-f]{5,}/ADDRESS/g\"")
        .out;
}

static void check_annotations(const char *settings) {
    CHECK_TEXT(
        dumped(settings, "annotations"),
        "{'type':'zone','name':'copied'}\n{'type':'zone','name':'copied'}\n"
        "{'type':'zone','name':'outer','color':'#123456','annotations':["
        "{'type':'text','text':'copied'},{'type':'text','text':'copied 7'},"
        "{'type':'value','name':'signed','value':-9223372036854775808},"
        "{'type':'value','name':'unsigned','value':18446744073709551615},"
        "{'type':'value','name':'real','value':0.5},{'type':'value','name':'once','value':1},"
        "{'type':'color','color':'#ff8000'}]}\n");
}

TEST(events_annotate_their_own_zone_only) {
    check_annotations("");
    check_annotations("ZTRACE_CLOCK=os");
}

TEST(events_categories_switch_and_stay_balanced) {
    CHECK_TEXT(record("ZTRACE_CATEGORIES=-net", "categories"), "01 10 ");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(outline(&got), "outer(write) outer(send)");
    CHECK_TEXT(got.notes, "");
}

static void check_only_long_zones(void) {
    struct recording got = load("t.ztrace");
    CHECK_TEXT(outline(&got), "long(inner)");
    const struct seen_zone *outer = find_zone(&got, "long", 0),
                           *inner = find_zone(&got, "inner", 0);
    int64_t stalled = 0;
    for (size_t i = 0; i < count_events(&got, ZTRACE__STALL, NULL); i++)
        stalled += (int64_t)find_event(&got, ZTRACE__STALL, NULL, i)->values[0];
    int64_t own = outer->end - outer->start - (inner->end - inner->start);
    CHECK_BETWEEN(outer->self, own - stalled, own);
    CHECK_EQ(outer->annotation_count, 0);
    CHECK_TEXT(inner->annotations->text, "kept");
    CHECK_EQ(count_events(&got, ZTRACE__ZONE_VALUE, NULL), 0);
    CHECK_EQ(count_events(&got, ZTRACE__MESSAGE, NULL), 5);
    CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 4)->zone_name, "long");
    CHECK_HAS(got.notes, "shorter than 400");
}

TEST(events_min_duration_leaves_out_short_zones) {
    size_t size;
    record("ZTRACE_MIN_DURATION=400ms", "durations");
    check_only_long_zones();
    read_whole_file("t.ztrace", &size);
    CHECK_BETWEEN(size, 1, 8000);
}

TEST(events_min_duration_holds_for_the_live_file) {
    run("export ZTRACE_MIN_DURATION=400ms ZTRACE_FILE=t.ztrace; program events durations_killed");
    check_only_long_zones();
}

static void check_marks(const char *dump) {
    CHECK_EQ(count_of(dump, "{'type':'app_info','name':'version','value':'1.2'}\n"), 1);
    CHECK_HAS(dump,
              "{'type':'instant','name':'tick'}\n"
              "{'type':'message','text':'plain','level':'info'}\n"
              "{'type':'message','text':'low: 5%','level':'warning','color':'#abcdef'}\n"
              "{'type':'message','text':'failed','level':'error','stack':[{'function':'marks'");
    CHECK_HAS(dump, "{'type':'parameter','name':'threads','value':4}\n");
    CHECK_HAS(
        dump,
        "{'type':'plot','name':'exact','value':9223372036854775806,'unit':'count','shape':'line'}\n"
        "{'type':'plot','name':'used','value':18446744073709551615,'unit':'bytes','shape':'step'}\n"
        "{'type':'plot','name':'load','value':0.1,'unit':'percent','shape':'line'}\n"
        "{'type':'plot','name':'delay','value':'NaN','unit':'time','shape':'line'}\n"
        "{'type':'frame'}\n{'type':'frame','name':'audio'}\n"
        "{'type':'frame_begin','name':'physics'}\n{'type':'frame_end','name':'physics'}\n");
}

TEST(events_messages_plots_and_frames) {
    check_marks(dumped("", "marks"));
}

TEST(events_work_before_main_and_across_threads) {
    check_marks(dumped("EARLY=1", "early"));
    struct recording got = load("t.ztrace");
    CHECK_TEXT(find_zone(&got, "start", 0)->track_name, "early");
    CHECK_EQ(find_zone(&got, "start", 0)->flags, 0);
}

TEST(events_frame_images_are_made_small) {
    const char *dump = dumped("", "images");
    CHECK_HAS(dump, "'width':2,'height':2,'row':0,'frames_ago':1,'rgb':'0102030405060708090a0b0c'");
    CHECK_HAS(dump, "'width':320,'height':180,'row':176,");
    CHECK_HAS(dump, "000000630000'");
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_events(&got, ZTRACE__FRAME_IMAGE, NULL), 1 + 45 + 2);
    CHECK_EQ(find_event(&got, ZTRACE__FRAME_IMAGE, NULL, 45)->text_size, 800);
}

/* Its grey rises by 7 to the right and by 30 downwards, so a tile's four shades are 37 apart. */
TEST(events_frame_images_of_odd_sizes_stay_near) {
    uint8_t rgb[7 * 5 * 3] = {0};
    size_t size = 0;
    dumped("", "images");
    struct recording got = load("t.ztrace");
    for (size_t band = 0; band < 2; band++) {
        const struct seen_event *event = find_event(&got, ZTRACE__FRAME_IMAGE, NULL, 46 + band);
        size += ztrace__get_band(ztrace__text_of(event->text, event->text_size), event->values[0],
                                 event->values[1], event->values[2], rgb + size);
    }
    CHECK_EQ(size, sizeof rgb);
    for (int i = 0; i < (int)sizeof rgb; i++)
        CHECK_BETWEEN(rgb[i] - (i / 3 % 7 * 7 + i / 21 * 30), -19, 19);
}

TEST(events_plain_functions_copy_their_strings) {
    const char *dump = dumped("", "plain");
    CHECK_HAS(dump,
              "{'type':'zone','name':'named','annotations':[{'type':'text','text':'100%d'},"
              "{'type':'color','color':'#0000ff'},{'type':'value','name':'%s','value':1.5},"
              "{'type':'value','name':'%s','value':-2},"
              "{'type':'value','name':'%s','value':18446744073709551615},"
              "{'type':'flow','id':5},{'type':'flow_end','id':6}]}\n"
              "{'type':'zone','name':'%s','annotations':[{'type':'span_begin','name':'%s','id':9,");
    CHECK_HAS(dump, "{'type':'message','text':'as %s is','level':'debug'}\n"
                    "{'type':'message','text':'','level':'info'}\n{'type':'instant','name':'%s'}\n"
                    "{'type':'plot','name':'%s','value':2.5,'unit':'count','shape':'line'}\n"
                    "{'type':'plot','name':'%s','value':-3,'unit':'count','shape':'line'}\n"
                    "{'type':'plot','name':'%s','value':18446744073709551615,");
    CHECK_HAS(
        dump,
        "{'type':'frame'}\n{'type':'frame_begin','name':'%s'}\n"
        "{'type':'frame_end','name':'%s'}\n{'type':'lock_name','lock':'0x1','name':'lock'}\n"
        "{'type':'lock_wait','name':'%s','lock':'0x1','shared':true}\n"
        "{'type':'lock_fail','lock':'0x1','shared':true}\n"
        "{'type':'lock_obtain','name':'%s','lock':'0x1','shared':false}\n"
        "{'type':'lock_release','name':'%s','lock':'0x1'}\n"
        "{'type':'lock_destroy','lock':'0x1'}\n"
        "{'type':'alloc','name':'arena','address':'0x10','size':8,'stack':[{'function':'plain'");
    CHECK_HAS(dump, "{'type':'free','address':'0x10'}\n{'type':'realloc_failed','address':'0x10'}\n"
                    "{'type':'pool_reset','name':'%s'}\n");
    struct recording got = load("t.ztrace");
    CHECK(find_event(&got, ZTRACE__FRAME, NULL, 0)->site->options & ZTRACE__MAIN_FRAME);
}

TEST(events_tracks_stay_apart_and_spans_overlap) {
    int64_t now = strtoll(record("", "tracks"), NULL, 10);
    struct recording got = load("t.ztrace");
    CHECK_TEXT(got.notes, "");
    for (size_t i = 0; i < 2; i++) {
        const struct seen_zone *frame = find_zone(&got, "frame", i);
        CHECK_TEXT(frame->track_name, "same");
        CHECK_EQ(trace_track(got.trace, frame->track)->parent, find_track(&got, "group"));
        CHECK_EQ(frame->start, now + 1000000000);
        CHECK_EQ(frame->end - frame->start, 100 * (i + 1));
    }
    CHECK(find_zone(&got, "frame", 0)->track != find_zone(&got, "frame", 1)->track);
    CHECK_EQ(find_zone(&got, "past", 0)->start, now - 1000000000);
    const struct seen_zone *first = find_zone(&got, "request", 0),
                           *second = find_zone(&got, "request", 1);
    CHECK(second->start <= first->end && first->end < second->end);
    CHECK(first->annotations->values[0] == 1 && second->annotations->values[0] == 2);
}

TEST(events_gpu_zones_follow_a_drifting_clock) {
    int64_t now = strtoll(record("", "gpu"), NULL, 10);
    struct recording got = load("t.ztrace");
    CHECK_TEXT(outline(&got), "submit submit | draw(blur) draw(blur)");
    for (size_t i = 0; i < 2; i++) {
        const struct seen_zone *draw = find_zone(&got, "draw", i),
                               *submit = find_zone(&got, "submit", i);
        CHECK_BETWEEN(draw->start - now - (int64_t)i * 1000000000, 499999990, 500000010);
        CHECK_BETWEEN(draw->annotations->time, submit->start, submit->end);
        CHECK_TEXT(draw->annotations->zone_name, "submit");
    }
}

TEST(events_lock_wrappers_record_and_give_the_result) {
    CHECK_TEXT(record("ZTRACE_MODE=off", "locks"), "1111111");
    CHECK_TEXT(record("", "locks"), "1111111");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(lock_steps(&got), "nwofwfrord"
                                 "WOfrwo"
                                 "WFord");
    const struct seen_event *obtain = find_event(&got, ZTRACE__LOCK_OBTAIN, NULL, 0);
    CHECK(obtain->stack &&
          obtain->site->line + 1 == find_event(&got, ZTRACE__LOCK_FAIL, NULL, 0)->site->line);
    CHECK_HAS(run_ok("ztrace report locks t.ztrace").out, "queue");
}

TEST(events_memory_follows_reallocs_and_pools) {
    record("", "memory");
    const char *heap = run_ok("ztrace report memory --json t.ztrace").out,
               *arena = strstr(heap, "\"arena\"");
    CHECK_EQ(json_number_at(heap, "allocated_bytes"), 3010);
    CHECK_EQ(json_number_at(heap, "leaked_bytes"), 3000);
    CHECK(arena);
    CHECK_EQ(json_number_at(arena, "peak_bytes"), 24);
    CHECK_EQ(json_number_at(arena, "leaked_bytes"), 0);
}

TEST(events_an_address_reused_by_another_thread_is_in_order) {
    record("", "reused_address");
    const char *report = run_ok("ztrace report memory --json t.ztrace").out;
    CHECK_EQ(json_number_at(report, "allocated_count"), 200000);
    CHECK_EQ(json_number_at(report, "peak_bytes"), 64);
    CHECK_EQ(json_number_at(report, "leaked_count"), 0);
    CHECK_EQ(json_number_at(report, "unmatched_free_count"), 0);
    CHECK_EQ(json_number_at(report, "missing_free_count"), 0);
}

TEST(events_messages_read_as_snprintf_wrote_them) {
    char *lines = run_ok("ZTRACE_FILE=t.ztrace program messages").out;
    struct recording got = load("t.ztrace");
    check_messages(&got, lines);
    CHECK_EQ(find_event(&got, ZTRACE__MESSAGE, NULL, 0)->count, 8); /* not formatted at once */
}

TEST(events_long_messages_are_cut_between_characters) {
    run_ok("ZTRACE_FILE=t.ztrace program messages long");
    struct recording got = load("t.ztrace");
    CHECK_HAS(got.notes, "longer than 4,096 bytes was cut");
    CHECK_HAS(find_event(&got, ZTRACE__MESSAGE, NULL, 0)->text, "\xc3\xa9||7");
    CHECK_EQ(count_of(find_event(&got, ZTRACE__MESSAGE, NULL, 1)->text, "\xc3\xa9"), 2048);
    CHECK_EQ(count_of(find_event(&got, ZTRACE__MESSAGE, NULL, 2)->text, "\xc3\xa9"), 2048);
}

/* A damaged trace may pair any format with any values, and a caller may give any room. */
TEST(events_text_survives_any_arguments) {
    run_ok("ZTRACE_FILE=t.ztrace program messages");
    struct recording got = load("t.ztrace");
    uint64_t seed = 1, values[16];
    for (int round = 0; round < 2000; round++) {
        char whole[64], part[64];
        for (size_t i = 0; i < 16; i++)
            values[i] = next_random(&seed) >> next_random(&seed) % 64;
        struct event event = {.site = (uint32_t)(next_random(&seed) % trace_site_count(got.trace)),
                              .count = (uint8_t)(next_random(&seed) % 17),
                              .values = values,
                              .text = "a\0%n\0",
                              .text_size = (uint32_t)(next_random(&seed) % 6)};
        size_t room = (size_t)next_random(&seed) % 60 + 1,
               length = event_text(got.trace, &event, whole, sizeof whole);
        memset(part, '!', sizeof part);
        CHECK_EQ(event_text(got.trace, &event, part, room), length);
        size_t kept = length < room ? length : room - 1;
        CHECK(memcmp(part, whole, kept) == 0 && !part[kept] && part[room] == '!');
    }
}

TEST(events_zones_travel_with_a_thousand_fibers) {
    run_ok("ZTRACE_FILE=t.ztrace program fibers many");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(got.notes, "");
    CHECK_EQ(count_of(outline(&got), "job(step step step)"), 1000);
    CHECK_EQ(got.zone_count, 4004);
    for (const struct seen_zone *zone = got.zones; zone < got.zones + got.zone_count; zone++)
        if (zone->depth)
            CHECK_EQ(strtol(zone->track_name + strlen("job "), NULL, 10),
                     zone->annotations->values[0]);
    uint32_t fiber = find_track(&got, "job 7"), last = TRACE_NONE, moves = 0;
    for (const struct seen_event *event = got.events; event < got.events + got.event_count;
         event++) {
        if (event->kind == ZTRACE__FIBER_ENTER && event->values[0] == fiber) {
            moves += event->track != last;
            last = event->track;
        }
    }
    CHECK_EQ(moves, 4);
}

TEST(events_fibers_outlive_threads_forks_and_stops) {
    static const char *const tracks[][2] = {
        {"visit", "kept"},  {"direct", "brief"},   {"outside", "host"}, {"fresh", "reused"},
        {"forked", "kept"}, {"restarted", "kept"}, {"back", "host"}};
    run_ok("ZTRACE_FILE=t.ztrace program fibers lifetimes");
    struct recording got = load("t.ztrace child.ztrace second.ztrace");
    CHECK_EQ(got.zone_count, ZTRACE__COUNT(tracks));
    for (size_t i = 0; i < ZTRACE__COUNT(tracks); i++)
        CHECK_TEXT(find_zone(&got, tracks[i][0], 0)->track_name, tracks[i][1]);
    CHECK_EQ(find_event(&got, ZTRACE__FIBER_LEAVE, NULL, 0)->track,
             find_event(&got, ZTRACE__FIBER_ENTER, NULL, 0)->track);
}

TEST(events_destroyed_fibers_take_no_memory) {
    CHECK_BETWEEN(strtol(run_ok("ZTRACE_FILE=t.ztrace program fibers churn").out, NULL, 10), 0,
                  4000);
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_zones(&got, "once"), 3000);
}

TEST(events_examples_run) {
    static const char *const shown[][3] = {{"annotations", "dump", "\"name\":\"png\""},
                                           {"messages", "dump", "attempt 3 failed; waiting 1.5 s"},
                                           {"frames", "report frames", "physics"},
                                           {"spans", "dump", "async spans"},
                                           {"fibers", "dump", "downloader"},
                                           {"locks", "report locks", "ledger"},
                                           {"memory", "report memory", "arena"}};
    for (size_t i = 0; i < ZTRACE__COUNT(shown); i++) {
        run_ok("example %s", shown[i][0]);
        CHECK_HAS(run_ok("ztrace %s %s-*.ztrace", shown[i][1], shown[i][0]).out, shown[i][2]);
    }
}

TEST(events_flow_from_a_client_to_its_compositor) {
    run_ok("example compositor");
    struct recording got = load("*.ztrace");
    CHECK_TEXT(got.notes, "");
    CHECK_EQ(count_of(outline(&got), " | "), 5);
    CHECK_EQ(count_zones(&got, "frame"), 40);
    for (size_t i = 0; i < 10; i++) {
        const struct seen_zone *from = find_zone(&got, "paint", i),
                               *to = find_zone(&got, "compose", i);
        CHECK(from->annotations->values[0] == i + 1 && to->annotations->values[0] == i + 1);
        CHECK(trace_track(got.trace, from->track)->process !=
              trace_track(got.trace, to->track)->process);
        CHECK(from->annotations->time < to->annotations->time);
    }
}
