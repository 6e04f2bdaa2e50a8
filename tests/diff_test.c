/* diff, on traces with exact times. */
#include "support/reports.h"

/* Times are in microseconds, with 2% of jitter. */
static void write_run(const char *path, int physics, int line, const char *extra) {
    static uint64_t seed = 1;
    struct buffer script = {0};
    for (int frame = 0, time = 0; frame < 30; frame++) {
        int step = physics * 1000 + (int)(next_random(&seed) % 2000);
        buffer_printf(&script, "main %d frame -; main %d zone update@%d;", time, time, line);
        add_zone(&script, "main", "physics", time + 50000, step);
        buffer_printf(&script, "main %d end;", time += 50000 + step);
        add_zone(&script, "main", extra, time, 1000);
        add_zone(&script, "main", "draw", time + 1000, 200000);
        time += 201000;
    }
    write_script(path, buffer_string(&script));
    buffer_free(&script);
}

TEST(diff_ranks_the_cause_first_and_fails_the_check) {
    write_run("a.ztrace", 100, 10, "old");
    write_run("same.ztrace", 100, 10, "old");
    write_run("b.ztrace", 130, 25, "fresh");
    CHECK_HAS(run_ok("ztrace diff a.ztrace same.ztrace --fail-above 1%%").out, "Passed");
    CHECK_EQ(run("ztrace diff a.ztrace b.ztrace --fail-above 10%%").status, 1);
    run_ok("ztrace diff a.ztrace b.ztrace --fail-above 25%% && ztrace diff b.ztrace a.ztrace "
           "--fail-above 10%%");
    const char *out = report("diff a.ztrace b.ztrace", "\"zones\":[{\"name\":\"physics\"");
    CHECK_BETWEEN(100 * json_number_at(out, "change"), 28, 31);
    CHECK_HAS(out, "\"line\":25,\"verdict\":\"slower\"");
    CHECK_HAS(out,
              "\"fresh\",\"function\":\"work\",\"file\":\"app.c\",\"line\":1,\"verdict\":\"new\"");
    CHECK_HAS(
        out,
        "\"old\",\"function\":\"work\",\"file\":\"app.c\",\"line\":1,\"verdict\":\"vanished\"");
    CHECK_HAS(out,
              "\"draw\",\"function\":\"work\",\"file\":\"app.c\",\"line\":1,\"verdict\":\"same\"");
    CHECK_BETWEEN(1000 * json_number_at(strstr(out, "\"frames\""), "change"), 80, 90);
    CHECK_EQ(run("ztrace diff a.ztrace b.ztrace --name nothing --fail-above 10%%").status, 2);
}

TEST(diff_joins_the_sites_of_a_name_and_shows_whatever_fails) {
    struct buffer script = {0};
    for (int run = 0; run < 2; run++, script.size = 0) {
        for (int i = 0; i < 20; i++) {
            add_zone(&script, "main", i % 2 ? "small@1" : "small@2", i * 100000,
                     1000 + run * 1000 + i % 2);
            add_zone(&script, "main", "large", i * 100000 + 5000, 90000 - run * 50000);
        }
        write_script(run ? "b.ztrace" : "a.ztrace", buffer_string(&script));
    }
    CHECK_HAS(report("diff a.ztrace b.ztrace", "\"small\""), "\"count\":20,\"mean_ns\":1000.5,");
    CHECK_HAS(run("ztrace diff a.ztrace b.ztrace --limit 1 --fail-above 10%%").out,
              "small  SLOWER");
    buffer_free(&script);
}

TEST(diff_needs_a_large_change_in_a_zone_that_ran_once) {
    write_script("a.ztrace", "a 0 zone load; a 20000000 end");
    write_script("unlucky.ztrace", "a 0 zone load; a 28000000 end");
    write_script("slow.ztrace", "a 0 zone load; a 60000000 end");
    run_ok("ztrace diff a.ztrace unlucky.ztrace --fail-above 10%%");
    CHECK_EQ(run("ztrace diff a.ztrace slow.ztrace --fail-above 10%%").status, 1);
}

TEST(diff_takes_the_noise_from_the_spread_between_runs) {
    static const int physics[3][3] = {{100, 101, 99}, {107, 108, 106}, {80, 150, 115}};
    run_ok("mkdir 0 1 2");
    for (int side = 0; side < 3; side++) {
        for (int i = 0; i < 3; i++) {
            char path[32];
            snprintf(path, sizeof path, "%d/%d.ztrace", side, i);
            write_run(path, physics[side][i], 10, "old");
        }
    }
    CHECK_HAS(report("diff 0 1", "\"runs_a\":3,\"runs_b\":3"), "\"verdict\":\"slower\"");
    CHECK_EQ(run("ztrace diff 0/*.ztrace --vs 1/*.ztrace --fail-above 5%%").status, 1);
    run_ok("ztrace diff 0 2 --fail-above 5%%");
}
