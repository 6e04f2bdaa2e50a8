/* The sampler in the library. */
#include "support/load.h"
#include "support/sampling.h"

#include <signal.h>
#include <stdlib.h>

#define AT_1KHZ "ZTRACE_FILE=a.ztrace ZTRACE_SAMPLE_HZ=1000 "

static void check_shares(void) {
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 60);
    CHECK_ABOUT(sampled_ms("a.ztrace", "light"), 30);
    CHECK_ABOUT(sampled_ms("a.ztrace --name second", "light"), 20);
    CHECK_ABOUT(sampled_ms("a.ztrace --track worker", "unzoned"), 30);
    CHECK_EQ(sampled_ms("a.ztrace --name second", "heavy"), 0);
    const char *waits = run_ok("ztrace report waits --json a.ztrace").out;
    /* A thread is running while a hypervisor holds up its CPU, so only the least is known. */
    CHECK_BETWEEN(json_number_at(row_with(waits, "name", "first"), "running_ns") / MS, 54, 5000);
    const char *asleep = row_with(waits, "name", "asleep");
    CHECK_BETWEEN(json_number_at(asleep, "waiting_ns") / MS, 40, 5000);
    CHECK(json_number_at(asleep, "running_ns") < json_number_at(asleep, "waiting_ns"));
}

TEST(sampler_ties_every_thread_to_its_zones_and_lines) {
    need_sampling();
    CHECK_TEXT(run_ok(AT_1KHZ "program sampled shares").err, "");
    check_shares();
    CHECK_ABOUT(sampled_ms("a.ztrace", "main"), 90);
    const char *report = run_ok("ztrace report samples --json a.ztrace").out;
    const char *line = strstr(report, "\"lines\":"), *zone = strstr(report, "\"zones\":");
    CHECK(row_with(line, "function", "heavy") < row_with(line, "function", "light"));
    CHECK(row_with(zone, "function", "heavy") < row_with(zone, "zone", "first"));
    CHECK_EQ(json_number_at(line, "line"),
             atoi(run_ok("grep -n '^BURNER(heavy' \"$ROOT/tests/programs/sampled.c\"").out));
    CHECK_HAS(run_ok("ztrace report samples a.ztrace").out, "By innermost zone");
}

TEST(sampler_plots_the_load_and_leaves_its_own_thread_out) {
    need_sampling();
    run_ok(AT_1KHZ "program sampled shares");
    struct recording got = load("a.ztrace");
    CHECK_EQ(count_notes(got.notes), 0);
    CHECK_BETWEEN(find_event(&got, ZTRACE__PLOT, "process CPU", 0)->values[0], 1, 210);
    CHECK_BETWEEN(find_event(&got, ZTRACE__PLOT, "system CPU", 0)->values[0], 0, 100);
    CHECK_BETWEEN(find_event(&got, ZTRACE__PLOT, "resident memory", 1)->values[0], 200000, 1 << 28);
    CHECK_HAS(find_event(&got, ZTRACE__APP_INFO, "cpu 0", 0)->text, ", core ");
    uint32_t main_thread = find_track(&got, "sampled"), worker = find_track(&got, "worker");
    for (const struct seen_event *at = got.events; at < got.events + got.event_count; at++)
        if (at->kind == ZTRACE__SAMPLE || at->kind == ZTRACE__SWITCH_IN)
            CHECK(at->track == main_thread || at->track == worker);
}

TEST(sampler_needs_no_privilege_and_little_locked_memory) {
    need_sampling();
    run_ok("chmod 777 . && cp " SAMPLED " .");
    if (run("program sampled-plain nobody ./sampled probe").status != 0)
        test_skip("the kernel lets only root sample here");
    CHECK_TEXT(run_ok(AT_1KHZ "program sampled-plain nobody ./sampled shares").err, "");
    check_shares();
    run_ok("ulimit -l 64; ZTRACE_FILE=b.ztrace ZTRACE_SAMPLE_HZ=2kHz "
           "program sampled-plain nobody ./sampled shares");
    /* What a user may lock beyond that limit is shared with all their other processes. */
    if (strstr(load("b.ztrace").notes, "raise ulimit -l"))
        test_skip("another process has this user's locked memory");
    CHECK_ABOUT(sampled_ms("b.ztrace", "heavy"), 60);
}

TEST(sampler_follows_start_pause_and_stop) {
    need_sampling();
    CHECK_TEXT(run_ok("ZTRACE_FILE=a.ztrace program sampled steer").err, "");
    CHECK_ABOUT(sampled_ms("a.ztrace", "unzoned"), 20);
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
    CHECK_ABOUT(sampled_ms("again.ztrace", "light"), 20);
    CHECK_EQ(sampled_ms("a.ztrace again.ztrace", "hidden"), 0);
    const char *waits = run_ok("ztrace report waits --json --track sampled a.ztrace").out;
    CHECK_BETWEEN(json_number_at(waits, "unwatched_ns") / MS, 42, 5000);
}

TEST(sampler_closes_none_of_the_programs_files_where_they_share_a_table) {
    need_sampling();
    run_ok(AT_1KHZ "program sampled-plain old-kernel " SAMPLED " reopen");
    CHECK_TEXT(read_whole_file("written", NULL), "xxxx");
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
}

TEST(sampler_gives_a_forked_child_its_own_samples) {
    need_sampling();
    run_ok("ZTRACE_SAMPLE_HZ=1000 ZTRACE_FILE=a.ztrace program sampled fork");
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
    CHECK_EQ(sampled_ms("a.ztrace", "light"), 0);
    CHECK_ABOUT(sampled_ms("a-2.ztrace --name child", "light"), 20);
}

TEST(sampler_outlives_main_and_lets_the_process_end) {
    need_sampling();
    run_ok(AT_1KHZ "program sampled main-exits");
    struct recording got = load("a.ztrace");
    CHECK(got.process->clean_exit);
    size_t last = count_events(&got, ZTRACE__PLOT, "resident memory") - 1;
    CHECK(find_event(&got, ZTRACE__PLOT, "resident memory", last)->values[0] > 0);
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
    CHECK_ABOUT(sampled_ms("a.ztrace", "unzoned"), 20);
}

TEST(sampler_keeps_samples_and_their_modules_through_a_kill) {
    need_sampling();
    CHECK_EQ(kill_once_sampled(AT_1KHZ "program sampled await-kill", "a.ztrace"), 128 + SIGKILL);
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
}

TEST(sampler_keeps_the_last_samples_before_a_crash) {
    need_sampling();
    CHECK_EQ(run(AT_1KHZ "program sampled crash").status, 128 + SIGABRT);
    struct recording got = load("a.ztrace");
    CHECK(find_track(&got, "worker") != find_track(&got, "sampled"));
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
}

TEST(sampler_fills_a_snapshot_in_flight_mode) {
    need_sampling();
    run_ok(AT_1KHZ "ZTRACE_MODE=flight program sampled snapshot");
    CHECK_ABOUT(sampled_ms("snapshot.ztrace", "heavy"), 20);
    CHECK_EQ(sampled_ms("snapshot.ztrace", "hidden"), 0);
}

TEST(sampler_is_switched_on_and_off_from_outside) {
    need_sampling();
    run_ok("ZTRACE_FILE=a.ztrace program sampled told &\n"
           "await() { until ztrace dump a.ztrace | grep -q \"weight_ns.:$1,\"; do\n"
           "    sleep 0.02; done; }\n"
           "until ztrace control a.ztrace sample-hz 4000; do sleep 0.02; done; await 250000\n"
           "ztrace control a.ztrace sample-hz 500; await 2000000\n"
           "ztrace control a.ztrace sample-hz 0; sleep 0.2; touch end; wait $!");
    struct recording got = load("a.ztrace");
    size_t count = count_events(&got, ZTRACE__SAMPLE, NULL);
    const struct seen_event *last = find_event(&got, ZTRACE__SAMPLE, NULL, count - 1);
    CHECK_EQ(find_event(&got, ZTRACE__SAMPLE, NULL, 0)->values[0], MS / 4);
    CHECK_EQ(last->values[0], 2 * MS);
    CHECK(got.process->end - last->time > 100 * MS);
}

TEST(sampler_reuses_the_memory_of_threads_that_ended) {
    need_sampling();
    long pages = atol(run_ok(AT_1KHZ "program sampled churn").out);
    struct recording got = load("a.ztrace");
    CHECK_BETWEEN(trace_track_count(got.trace), 500, 503);
    CHECK_BETWEEN(pages, 1, 100000);
}

TEST(sampler_tells_preempted_from_blocked) {
    need_sampling();
    run_ok(AT_1KHZ "program sampled contend");
    const char *waits = run_ok("ztrace report waits --json a.ztrace").out;
    const char *crowded = row_with(waits, "name", "crowded");
    CHECK_BETWEEN(json_number_at(crowded, "ready_ns") / MS, 10, 5000);
    CHECK(json_number_at(crowded, "blocked_ns") < json_number_at(crowded, "ready_ns"));
    CHECK_BETWEEN(json_number_at(row_with(waits, "name", "join"), "blocked_ns") / MS, 10, 5000);
    if (strstr(run_ok("ztrace info a.ztrace").out, "user and kernel time"))
        CHECK_BETWEEN(json_number_at(row_with(waits, "function", "nap"), "time_ns") / MS, 19, 5000);
    else
        CHECK_HAS(run_ok("ztrace report waits a.ztrace").out, "Blocking stacks need");
}

/* Page faults stand in for the hardware's counters, which a virtual machine may not have. */
TEST(sampler_samples_counters_and_names_those_that_are_missing) {
    need_sampling();
    struct result result =
        run_ok(AT_1KHZ "ZTRACE_COUNTERS='Cycles, page-faults' program sampled faults");
    const char *faults = run_ok("ztrace report samples --json --counter page-faults a.ztrace").out;
    CHECK_ABOUT(json_number_at(row_with(faults, "function", "touch_pages"), "self_count"), 65536);
    const char *cycles = run_ok("ztrace report samples --json --counter cycles a.ztrace").out;
    CHECK_EQ(count_of(result.err, "cannot count cycles"), json_number_at(cycles, "samples") == 0);
    CHECK_HAS(run_ok(AT_1KHZ "ZTRACE_COUNTERS=cycle program sampled pages").err, "is not a list");
}

TEST(sampler_reports_a_refusal_once_and_records_cpu_time) {
    struct result result = run_ok(AT_1KHZ "program sampled-plain refused $RUN " SAMPLED " shares");
    CHECK_EQ(count_of(result.err, "\n"), 1);
    CHECK_HAS(result.err, "kernel.perf_event_paranoid");
    struct recording got = load("a.ztrace");
    CHECK_HAS(got.notes, "cannot sample");
    CHECK_EQ(count_zones(&got, NULL), 3);
    CHECK(count_events(&got, ZTRACE__PLOT, "process CPU"));
    const char *waits = run_ok("ztrace report waits --json a.ztrace").out;
    CHECK_ABOUT(json_number_at(waits, "running_ns") / MS, 90);
    CHECK_HAS(run_ok("ztrace report samples a.ztrace").out, "CPU time by thread");
    CHECK_HAS(run_ok("ztrace report waits a.ztrace").out, "CPU time by thread");
    result = run_ok("program sampled-plain refused $RUN " SAMPLED " steer");
    CHECK_EQ(count_of(result.err, "cannot sample"), 1);
}

TEST(sampler_says_that_it_needs_the_flush_thread) {
    CHECK_HAS(run_ok(AT_1KHZ "ZTRACE_FLUSH=inline program sampled pages").err,
              "cannot sample with");
    run_ok("rm a.ztrace; " AT_1KHZ "ZTRACE_MODE=off program sampled pages; test ! -e a.ztrace");
}
