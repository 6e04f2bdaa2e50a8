/* ztrace record, and the library that it preloads. */
#include "support/load.h"
#include "support/sampling.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(record_samples_a_plain_program_and_its_children) {
    need_sampling();
    struct result result =
        run("ztrace record -- sh -c '\"$0\" fork; \"$0\" shares; exit 3' " PLAIN);
    CHECK_EQ(result.status, 3);
    CHECK_EQ(count_notes(result.err), 1);
    CHECK_EQ(count_of(run_ok("ls").out, "\n"), 1);
    CHECK_ABOUT(sampled_ms("sh-*.ztrace", "heavy"), 80);
    CHECK_ABOUT(sampled_ms("sh-*.ztrace", "light"), 50);
    CHECK_ABOUT(sampled_ms("sh-*.ztrace", "unzoned"), 30);
}

TEST(record_leaves_the_sampling_to_an_instrumented_program) {
    need_sampling();
    run_ok("ztrace record -o a.ztrace " SAMPLED " shares");
    CHECK_EQ(trace_process_count(load("a.ztrace").trace), 1);
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 60);
    CHECK_ABOUT(sampled_ms("a.ztrace --name first", "heavy"), 60);
}

TEST(record_finishes_a_trace_at_exec_and_goes_on_if_that_fails) {
    need_sampling();
    run_ok("ztrace record -o a.ztrace " PLAIN " shares true");
    CHECK_EQ(count_notes(load("a.ztrace").notes), 0);
    CHECK_ABOUT(sampled_ms("a.ztrace", "light"), 30);
    CHECK_TEXT(run_ok("ztrace record -o c.ztrace " PLAIN " execs").out, "one\ntwo\nthree\n");
    CHECK_EQ(count_notes(load("c.ztrace").notes), 0);
    CHECK_ABOUT(sampled_ms("c.ztrace", "light"), 30);
    CHECK_EQ(run("ztrace record -o b.ztrace " PLAIN " pages no-such-program").status, 255);
    CHECK_EQ(trace_process_count(load("b.ztrace").trace), 2);
}

static void check_resources(const char *program, const char *zone) {
    run_ok("ztrace record --malloc --locks -o a.ztrace %s resources", program);
    struct recording got = load("a.ztrace");
    CHECK_EQ(trace_process_count(got.trace), 1);
    CHECK_TEXT(find_event(&got, ZTRACE__ALLOC, "malloc", 0)->zone_name, zone);
    const char *leaks = strstr(run_ok("ztrace report memory --json a.ztrace").out, "\"leaks\":");
    const char *first = row_with(leaks, "function", "leak");
    CHECK_EQ(json_number_at(first, "bytes"), 12345);
    CHECK_EQ(json_number_at(row_with(first + 1, "function", "leak"), "bytes"), 4321);
    CHECK_EQ(count_events(&got, ZTRACE__FREE, NULL), 2);
    CHECK_BETWEEN(count_events(&got, ZTRACE__LOCK_OBTAIN, NULL), 3, 5);
    CHECK_EQ(count_events(&got, ZTRACE__LOCK_RELEASE, NULL),
             count_events(&got, ZTRACE__LOCK_OBTAIN, NULL));
    CHECK_HAS(run_ok("ztrace report locks --json a.ztrace").out, "hold_mutex");
}

TEST(record_adds_allocations_and_locks_when_asked) {
    need_sampling();
    check_resources(PLAIN, "");
    check_resources(SAMPLED, "resources");
    run_ok("ztrace record -o a.ztrace " PLAIN " resources");
    CHECK(!(trace_kinds(load("a.ztrace").trace) &
            (KIND_BIT(ZTRACE__ALLOC) | KIND_BIT(ZTRACE__LOCK_OBTAIN))));
}

TEST(record_keeps_the_names_of_a_program_that_is_then_removed) {
    need_sampling();
    run_ok("cp " PLAIN " app && ztrace record -o a.ztrace ./app fork && rm app");
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
}

TEST(record_keeps_what_a_killed_program_left_and_hands_signals_on) {
    need_sampling();
    CHECK_EQ(
        kill_once_sampled("ztrace record -o a.ztrace " PLAIN " await-kill", "a.ztrace.parts-*"),
        128 + SIGKILL);
    CHECK_TEXT(run_ok("ls").out, "a.ztrace\n");
    CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 20);
    struct result result =
        run("\"$BUILD/ztrace\" record -o b.ztrace sh -c 'touch up; exec sleep 9' &\n"
            "until test -e up; do sleep 0.01; done; kill $!; wait $!");
    CHECK_EQ(result.status, 128 + SIGTERM);
    CHECK(load("b.ztrace").process);
}

/* The program goes on until the signal reaches it; `record` ends only after that. */
#define UNTIL_SIGNALLED "\"$BUILD/ztrace\" record --hz 0 sh -c 'touch up; exec sleep 99'"

TEST(record_hands_on_a_signal_from_outside_its_container) {
    if (run("unshare -Urpf --mount-proc true").status != 0)
        test_skip("no PID namespace can be made here");
    CHECK_EQ(run("unshare -Urpf --mount-proc $RUN " UNTIL_SIGNALLED " &\n"
                 "until test -e up; do sleep 0.01; done\n"
                 "kill $(grep -l \"^PPid:.$!$\" /proc/[0-9]*/status | cut -d/ -f3); wait $!")
                 .status,
             128 + SIGTERM);
}

TEST(record_hands_on_the_hang_up_of_its_terminal) {
    int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC), status;
    CHECK(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
    pid_t leader = fork();
    if (leader == 0) {
        signal(SIGHUP, SIG_DFL);
        CHECK(setsid() > 0 && open(ptsname(terminal), O_RDWR) >= 0);
        _exit(execl("/bin/sh", "sh", "-c", "exec 2>notes $RUN " UNTIL_SIGNALLED, (char *)NULL));
    }
    run_ok("until test -e up; do sleep 0.01; done");
    close(terminal);
    CHECK(waitpid(leader, &status, 0) == leader && WIFEXITED(status));
    CHECK_EQ(WEXITSTATUS(status), 128 + SIGHUP);
}

TEST(record_works_installed_and_in_odd_folders) {
    need_sampling();
    run_ok("mkdir -p 'my tools/bin' 'my tools/lib' && cp \"$BUILD/ztrace\" 'my tools/bin'");
    CHECK_HAS(run_ok("'my tools/bin/ztrace' record true").err, "libztrace-preload.so is neither");
    run_ok("cp \"$BUILD/libztrace-preload.so\" 'my tools/lib'\n"
           "'my tools/bin/ztrace' record --hz '2 kHz' -o '100%%p/' " PLAIN " fork");
    CHECK_EQ(count_of(run_ok("ls 100%%p").out, "sampled-plain-"), 2);
    CHECK_ABOUT(sampled_ms("100%p", "light"), 20);
    run_ok("cp \"$BUILD/libztrace-hooks.so\" 'my tools/lib'\n"
           "'my tools/bin/ztrace' record --hz 0 --malloc -o a.ztrace " PLAIN " resources");
    CHECK(trace_kinds(load("a.ztrace").trace) & KIND_BIT(ZTRACE__ALLOC));
}

TEST(record_reports_a_refusal_once_for_all_processes) {
    need_sampling();
    struct result result =
        run_ok("program sampled-plain refused \"$BUILD/ztrace\" record " PLAIN " fork");
    CHECK_EQ(count_of(result.err, "cannot sample"), 1);
}

TEST(record_refuses_mistakes_before_it_runs_anything) {
    static const char *const cases[][2] = {{"--hz fast", "not a rate"},
                                           {"--counters cycle", "not a list of cycles"},
                                           {"--hz 0 --counters cycles", "which is 0"},
                                           {"-o notes.txt", "left alone"},
                                           {"-o -", "name a file"},
                                           {"-o no/such/a.ztrace", "cannot write"}};
    write_whole_file("notes.txt", "mine", 4);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct result result = run("ztrace record %s -- touch ran", cases[i][0]);
        CHECK_EQ(result.status, 2);
        CHECK_HAS(result.err, cases[i][1]);
    }
    CHECK_EQ(run("ztrace record").status, 2);
    CHECK_EQ(run("ztrace record -- no-such-program").status, 127);
    CHECK_EQ(run("ztrace record -- ./notes.txt").status, 126);
    CHECK_TEXT(run_ok("ls").out, "notes.txt\n");
}
