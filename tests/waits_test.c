/* The analyses of samples and waits, on traces whose times are exact. */
#include "support/sampling.h"
#include "support/script.h"

static void check_times(const char *row, int running, int blocked, int ready, int unwatched) {
    CHECK_EQ(json_number_at(row, "running_ns"), running);
    CHECK_EQ(json_number_at(row, "blocked_ns"), blocked);
    CHECK_EQ(json_number_at(row, "ready_ns"), ready);
    CHECK_EQ(json_number_at(row, "unwatched_ns"), unwatched);
}

TEST(waits_split_zones_exactly) {
    write_script("a.ztrace",
                 "main 0 switch_in - 0; main 100 zone outer; main 200 zone read;"
                 "main 210 switch_out - 0 0; main 500 wake - 0; main 530 switch_in - 1;"
                 "main 600 end; main 700 switch_out - 1 1 42 =rival; main 900 switch_in - 1;"
                 "main 950 zone outer; main 960 end; main 1100 end;"
                 "other 0 zone unseen; other 1100 end");
    const char *json = run_ok("ztrace report waits --json a.ztrace").out;
    check_times(row_with(json, "name", "outer"), 480, 290, 230, 0);
    check_times(row_with(json, "name", "read"), 80, 290, 30, 0);
    CHECK(!strstr(json, "unseen"));
    CHECK_EQ(json_number_at(row_with(json, "name", "rival (42)"), "time_ns"), 200);
    CHECK_EQ(json_number_at(row_with(json, "name", "(an interrupt or timer)"), "time_ns"), 290);
    json = run_ok("ztrace report waits --json a.ztrace --from 300ns --to 400ns").out;
    check_times(row_with(json, "name", "read"), 0, 100, 0, 0);
    json = run_ok("ztrace report waits --json a.ztrace --name read").out;
    CHECK(!strstr(json, "rival") && !strstr(json, "outer"));
    CHECK_HAS(run_ok("ztrace report waits a.ztrace").out, "Preempted by");
}

TEST(waits_do_not_guess_across_a_gap) {
    write_script("a.ztrace",
                 "main 0 zone long; main 50 switch_in - 0; main 100 switch_out - 0 0;"
                 "main 300 switch_out - 0 0; main 400 unwatched; main 900 sample - 10 0;"
                 "main 1000 end");
    check_times(row_with(run_ok("ztrace report waits --json a.ztrace").out, "name", "long"), 150,
                100, 0, 750);
}

TEST(samples_are_weighed_and_chosen_by_zone) {
    write_script("a.ztrace",
                 "main 0 sample - 1 0; main 10 zone outer; main 20 sample - 10 0;"
                 "main 30 zone inner; main 40 sample - 100 0; main 45 counted cycles 7 0;"
                 "main 50 end; main 60 end; other 40 sample - 1000 1");
    static const struct {
        const char *filter;
        int total;
    } cases[] = {{"", 1111},
                 {"--name outer", 110},
                 {"--name inner", 100},
                 {"--longer-than 30ns", 110},
                 {"--track other", 1000},
                 {"--to 25ns", 11}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK_EQ(
            json_number_at(run_ok("ztrace report samples --json a.ztrace %s", cases[i].filter).out,
                           "total_ns"),
            cases[i].total);
    const char *json = run_ok("ztrace report samples --json --by zone a.ztrace").out;
    CHECK_EQ(json_number_at(row_with(json, "zone", "outer"), "self_ns"), 10);
    json = run_ok("ztrace report samples --json --counter CYCLES a.ztrace").out;
    CHECK_EQ(json_number_at(json, "total_count"), 7);
}

TEST(samples_and_waits_say_how_to_get_them) {
    write_script("a.ztrace", "main 0 zone a; main 10 end");
    CHECK_HAS(run_ok("ztrace report samples a.ztrace").out, "ZTRACE_SAMPLE_HZ");
    CHECK_HAS(run_ok("ztrace report waits a.ztrace").out, "ZTRACE_SAMPLE_HZ");
}
