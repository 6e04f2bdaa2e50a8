/* What ztrace view answers. The page is tested in a browser, by tests/full/viewer*.test.js. */
#include "support/load.h"
#include "support/script.h"
#include "support/test.h"
#include "support/view_client.h"
#include "tool/base/buffer.h"
#include "tool/serve/lane.h"

#include <stdlib.h>
#include <unistd.h>

/* The start and length of each bar, without the labels, whose numbers depend on the order met. */
static char *bars_of(const char *answer) {
    struct buffer bars = {0};
    for (const char *at = answer; (at = strstr(at, "\"bars\":["));) {
        at += strlen("\"bars\":");
        for (unsigned field = 0; at[0] != ']' && at[1] != ']'; field++) {
            char *end;
            long long value = strtoll(at + 1, &end, 10);
            if (field % 5 < 2)
                buffer_printf(&bars, "%lld ", value);
            at = end;
        }
    }
    return buffer_string(&bars);
}

TEST(view_shows_the_same_bars_with_a_tiny_index) {
    write_calls(30000);
    struct viewer whole = view_calls(""), tiny = view_calls("--index-size 16k");
    char *info = settled_info(whole);
    settled_info(tiny);
    long lane = (long)json_number_at(strstr(info, "\"lanes\""), "id");
    char *root = get(
        whole, format_text("api/find?on=%.0f", json_number_at(strstr(info, "\"lanes\""), "track")));
    size_t seen = 0;
    for (long step = 1; step < 100000; step *= 4) {
        double middle = json_number_at(root, "start") + json_number_at(root, "duration") / 3;
        char *path = format_text("api/timeline?from=%.0f&step=%ld&columns=1000&lanes=%ld_0_41",
                                 middle, step, lane);
        char *expected = bars_of(get(whole, path));
        CHECK_TEXT(bars_of(get(tiny, path)), expected);
        seen += count_of(expected, " ") / 2;
    }
    CHECK_BETWEEN(seen, 50, 100000);
}

struct search {
    const char *question, *name;
    int64_t longest;
    int depth;
    size_t rank; /* of the last zone in the answer */
};

static int longest_first(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)b, *(const int64_t *)a);
}

/* The duration of the last zone in the answer, or 0 for none. */
static int64_t expected_last(const struct recording *all, struct search search, int64_t from,
                             int64_t to) {
    ARRAY(int64_t) lengths = {0};
    for (const struct seen_zone *zone = all->zones; zone < all->zones + all->zone_count; zone++)
        if (zone->end - SCRIPT_START > from && zone->start - SCRIPT_START < to &&
            strstr(zone->name, search.name) && zone->end - zone->start <= search.longest &&
            (search.depth < 0 || (int)zone->depth == search.depth))
            array_push(&lengths, zone->end - zone->start);
    array_sort(&lengths, longest_first);
    return lengths.count ? lengths.items[ZTRACE__MIN(search.rank, lengths.count) - 1] : 0;
}

static double last_duration(const char *answer) {
    double last = 0;
    CHECK_HAS(answer, "HTTP/1.1 200");
    for (const char *at = answer; (at = strstr(at + 1, "\"duration\""));)
        last = json_number_at(at, "duration");
    return last;
}

TEST(view_finds_the_slowest_zones_through_any_index) {
    static const struct search searches[] = {{"find?name=f3", "f3", INT64_MAX, -1, 1},
                                             {"find?name=f5&longest=3000", "f5", 3000, -1, 1},
                                             {"find?on=0&level=9", "f", INT64_MAX, 9, 1},
                                             {"slowest?query=f4", "f4", INT64_MAX, -1, 100}};
    write_calls(30000);
    struct recording all = load("t.ztrace");
    struct viewer whole = view_calls(""), tiny = view_calls("--index-size 16k");
    int64_t length = (int64_t)json_number_at(settled_info(whole), "duration");
    settled_info(tiny);
    uint64_t seed = 1;
    for (int64_t i = 0; i < 40; i++) {
        int64_t from = i < 4 ? 0 : (int64_t)(next_random(&seed) % (uint64_t)length),
                to = from + length / (1 + i / 4 * i);
        char *path =
            format_text("api/%s&from=%d&to=%d", searches[i % 4].question, (int)from, (int)to);
        int64_t expected = expected_last(&all, searches[i % 4], from, to);
        CHECK(expected || i >= 4);
        CHECK_EQ(last_duration(get(whole, path)), expected);
        CHECK_EQ(last_duration(get(tiny, path)), expected);
    }
}

TEST(view_reads_events_again_where_its_index_is_coarse) {
    struct buffer script = {0};
    for (int t = 0; t < 30000000; t += 10000)
        buffer_printf(
            &script,
            "m %d switch_in - 1; m %d lock_wait - 1; m %d lock_obtain - 1; m %d lock_release - 1;"
            "m %d stall - 500; m %d sample - 900 ^1; m %d plot p %d; m %d switch_out - 1;",
            t, t + 100, t + 2000, t + 3000, t + 4000, t + 5000, t + 6000, t % 70000, t + 7000);
    buffer_text(&script, "m 30000000 instant end");
    write_script("t.ztrace", buffer_string(&script));
    struct viewer whole = start_viewer("", "t.ztrace"),
                  tiny = start_viewer("", "t.ztrace --index-size 64k");
    double plot = json_number_at(strstr(settled_info(whole), "\"plots\""), "id");
    settled_info(tiny);
    static const int kinds[] = {LANE_STALLS,  LANE_LOCKS,  LANE_STATES,
                                LANE_SAMPLES, LANE_LEAVES, LANE_CPUS};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        char *path =
            format_text("api/timeline?from=20000000&step=100&columns=1000&lanes=%d_0_2&plots=%.0f",
                        kinds[i], plot);
        char *expected = get(whole, path), *got = get(tiny, path);
        CHECK_BETWEEN(count_of(bars_of(expected), " "), 20, 100);
        CHECK_TEXT(bars_of(got), bars_of(expected));
        CHECK_EQ(json_number_at(strstr(got, "\"plots\""), "count"), 4 * 12);
    }
}

static char *flows_of(struct viewer viewer, const char *name) {
    char *zone = get(viewer, format_text("api/find?name=%s", name));
    return get(viewer, format_text("api/flows?track=%.0f&depth=0&start=%.0f",
                                   json_number_at(zone, "track"), json_number_at(zone, "start")));
}

/* As with the slow counters of Arm processors. */
TEST(view_follows_a_flow_between_zones_within_one_tick) {
    write_script("t.ztrace", "m 1000 zone ask; m 2000 flow - 7; m 2000 end;"
                             "m 2000 zone answer; m 2000 flow_end - 7; m 2000 end");
    struct viewer viewer = start_viewer("", "t.ztrace");
    settled_info(viewer);
    CHECK_HAS(flows_of(viewer, "answer"), "\"name\":\"ask\"");
    CHECK_HAS(flows_of(viewer, "ask"), "\"name\":\"answer\"");
}

TEST(view_links_fibers_gpu_work_and_flows) {
    run_ok("ZTRACE_FILE=t.ztrace program scene linked");
    struct viewer viewer = start_viewer("", "t.ztrace");
    char *lane = strstr(settled_info(viewer), ",\"kind\":\"fibers\"");
    CHECK(lane);
    while (lane[-1] != ':')
        lane--;
    CHECK_HAS(get(viewer, format_text("api/timeline?step=1e9&columns=4000&lanes=%ld_0_1",
                                      strtol(lane, NULL, 10))),
              "\"name\":\"loader\"");
    CHECK_HAS(flows_of(viewer, "shadows"), "\"name\":\"submit\"");
    CHECK_EQ(count_of(flows_of(viewer, "ask"), "\"name\""), 2);
    CHECK_HAS(flows_of(viewer, "ask"), "\"name\":\"answer\"");
    CHECK_EQ(count_of(flows_of(viewer, "answer+again"), " again\""), 2);
    CHECK_EQ(count_of(flows_of(viewer, "answer+again"), "\"name\""), 2);
}

TEST(view_marks_dropped_events_and_stalls) {
    write_script("t.ztrace", "m 0 zone a; m 1000 dropped - 5 600; m 3000 stall - 900; m 4000 end");
    struct viewer viewer = start_viewer("", "t.ztrace");
    char *alert =
        strstr(settled_info(viewer), "\"kind\":\"dropped\",\"text\":\"5 events dropped\"");
    CHECK(alert);
    CHECK_EQ(json_number_at(alert, "duration"), 600);
    char *stall =
        get(viewer, format_text("api/timeline?step=10&columns=500&lanes=%d_0_1", LANE_STALLS));
    CHECK_HAS(stall, ",900,");
    CHECK_HAS(stall, "Stalled by the tracer");
}

TEST(view_draws_every_zone_whose_end_was_lost) {
    write_script(
        "t.ztrace",
        "m 0 zone a; m 100 end_lost; m 200 zone a; m 300 end_lost; m 400 zone a; m 500 end");
    struct viewer viewer = start_viewer("", "t.ztrace");
    settled_info(viewer);
    CHECK_TEXT(bars_of(get(viewer, "api/timeline?step=1&columns=600&lanes=0_0_1")),
               "0 100 200 100 400 100 ");
}

TEST(view_searches_beyond_the_names_that_it_lists) {
    struct buffer script = {0};
    for (int i = 1, time = 0; i <= 10100; time += i++)
        buffer_printf(&script, "m %d zone n%d.; m %d end;", time, i, time + i);
    write_script("t.ztrace", buffer_string(&script));
    struct viewer viewer = start_viewer("", "t.ztrace");
    char *all = get(viewer, "api/statistics"), *few = get(viewer, "api/statistics?query=n%3F.");
    CHECK_EQ(count_of(all, "\"total_ns\""), 10000);
    CHECK_HAS(all, "\"names\":10100,\"count\":10100");
    CHECK_EQ(json_number_at(all, "total_ns"), 10100);
    CHECK_HAS(few, "\"names\":9,\"count\":9");
    CHECK_EQ(json_number_at(few, "total_ns"), 9);
}

TEST(view_applies_the_command_lines_filters) {
    write_script("t.ztrace", "m 0 zone a; m 2000000 end; m 3000000 zone a; m 80000000 end");
    struct viewer viewer = start_viewer("", "t.ztrace --longer-than 70ms --from 1ms");
    CHECK_HAS(settled_info(viewer), "\"chosen\":{\"from\":1000000,");
    CHECK_EQ(json_number_at(get(viewer, "api/statistics"), "count"), 1);
}

TEST(view_splits_a_zone_into_children_stalls_and_waits) {
    write_script("t.ztrace",
                 "m 0 zone a; m 0 switch_in; m 10 zone b; m 30 end; m 40 zone b; m 90 end;"
                 "m 100 switch_out; m 400 switch_in; m 600 stall - 70; m 1000 end");
    struct viewer viewer = start_viewer("", "t.ztrace");
    settled_info(viewer);
    char *inside = get(viewer, "api/children?track=0&depth=0&start=0");
    CHECK_HAS(inside, "\"self\":860,\"covered\":70,\"waiting\":300");
    CHECK_HAS(inside,
              "\"start\":40,\"duration\":50,\"name\":\"b\",\"color\":0,\"count\":2,\"total\":70");
}

TEST(view_finds_slow_frames_and_a_zones_share_of_each) {
    write_script("t.ztrace",
                 "m 0 frame; m 1000 zone a; m 3000 end; m 16600000 frame; m 33300000 zone a;"
                 "m 33400000 frame; m 33400500 end; m 66700000 frame; m 83400000 frame");
    struct viewer viewer = start_viewer("", "t.ztrace");
    settled_info(viewer);
    CHECK_HAS(get(viewer, "api/frame-bars?series=0&columns=9"), "\"budget\":24999999,\"slow\":1,");
    CHECK_HAS(get(viewer, "api/frame-bars?series=0&columns=2"), "{\"index\":3,\"start\":33400000");
    CHECK_HAS(get(viewer, "api/find-frame?series=0&index=4&slow=1"), "\"index\":3,");
    CHECK_HAS(get(viewer, "api/find-frame?series=0&time=0&slow=-1"), "\"index\":3,");
    double site = json_number_at(get(viewer, "api/statistics"), "id");
    CHECK_HAS(get(viewer, format_text("api/frame-shares?series=0&columns=9&site=%.0f", site)),
              "[2000,100000,500,0]");
    char *second = get(viewer, "api/frame?series=0&index=2");
    CHECK_HAS(second, "\"typical\":16700000,\"index\":2,");
    CHECK_HAS(second, "\"self\":100000,");
}

/* Waits until the "line" zone after this time is drawn as ended, and returns its start. */
static double await_line(struct viewer viewer, double after) {
    for (;; usleep(20000)) {
        char *zone =
            get(viewer, format_text("api/find?name=line&which=next&start=%.0f", after + 1));
        if (!strstr(zone, "\"start\""))
            continue;
        double start = json_number_at(zone, "start"), length = json_number_at(zone, "duration");
        char *drawn =
            get(viewer, format_text("api/timeline?from=%.0f&step=%f&columns=99&lanes=0_1_2", start,
                                    length / 100));
        if (strstr(drawn, format_text("\"bars\":[%.0f,%.0f,0,0,0]", start, length)))
            return start;
    }
}

TEST(view_keeps_up_with_a_program_that_outgrows_its_index) {
    run_ok("mkfifo lines; (ZTRACE_FILE=t.ztrace program scene live <> lines > ready 2>&1 &); until "
           "[ -s ready ]; do sleep 0.01; done");
    struct viewer following = start_viewer("", "t.ztrace --index-size 64k");
    double starts[4] = {0};
    for (size_t line = 1; line <= 3; line++) {
        run_ok("echo 20000 > lines");
        starts[line] = await_line(following, starts[line - 1]);
    }
    for (size_t line = 1; line <= 3; line++)
        CHECK_EQ(await_line(following, starts[line - 1]), starts[line]);
    CHECK_HAS(get(following, "api/info"), "\"running\":true,\"zones\":60004,");
}
