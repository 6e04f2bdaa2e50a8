/* The recorder's tests that are slow, or need namespaces, a C++ compiler or valgrind. */
#include "support/traced.h"

#include <stdlib.h>
#include <time.h>

#define PROGRAMS "$BUILD/tests/programs/"
#define PARTS "$ROOT/tests/programs/parts/"

static long now(void) {
    return (long)time(NULL);
}

static void need_namespaces(void) {
    if (run("unshare -Urmpf --mount-proc true").status != 0)
        test_skip("no user namespaces");
}

/* The pipe is read only when the program has finished. */
TEST(stalled_pipe_holds_the_program_up_once) {
    long began = now();
    struct result result = run_ok(
        "mkfifo pipe; exec 3<>pipe; ZTRACE_FILE=pipe ZTRACE_CLOCK=os program life busy_threads 3;"
        "exec 4<pipe 3>&-; cat <&4 >t.ztrace");
    CHECK_BETWEEN(now() - began, 4, 20);
    CHECK_ONE_LINE(result.err, "has taken nothing for 5 s");
    CHECK_BETWEEN(load("t.ztrace").zone_count, 1, 9 * BACKLOG - 1);
}

TEST(stalled_pipe_that_recovers_has_the_count) {
    struct result result =
        run_ok("ZTRACE_FILE=/dev/stdout ZTRACE_CLOCK=os program life two_bursts 3000 |"
               "(sleep 7; cat >t.ztrace)");
    struct recording got = load("t.ztrace");
    CHECK_ONE_LINE(result.err, "has taken nothing for 5 s");
    CHECK(got.process->dropped > 0);
    CHECK_EQ(got.zone_count + got.process->dropped, 11 * BACKLOG + 1);
    CHECK_TEXT(got.zones[got.zone_count - 1].parent_name, "outer");
}

TEST(stalled_disk_lets_the_program_finish) {
    long began = now();
    struct result result = run_traced("program failing slow_write 100000");
    struct recording got = load("t.ztrace");
    CHECK_EQ(result.status, 0);
    CHECK_BETWEEN(now() - began, 4, 20);
    CHECK_ONE_LINE(result.err, "has taken nothing for 5 s");
    CHECK_EQ(got.zone_count + got.process->dropped, 6 * BACKLOG + 1);
}

TEST(stopped_process_loses_nothing) {
    struct recording got = traced("ZTRACE_BUFFER=64K " PROGRAMS "failing slow_write -50 &"
                                  "sleep 7; kill -CONT $!; wait $!");
    CHECK_EQ(got.zone_count, 6 * BACKLOG + 1);
    CHECK_WHOLE(&got);
}

/* On a tmpfs of its own, with room for the live file and without. Others can still write. */
TEST(full_disk) {
    need_namespaces();
    const char *sizes[] = {"1m", "200k", "80k", "32k"};
    for (size_t i = 0; i < 4; i++) {
        struct result result = run_traced(
            "mkdir -p disk; unshare -Urm sh -ec 'mount -t tmpfs -o size=%s none disk; cd disk;"
            "ZTRACE_CLOCK=os " PROGRAMS "signals stays_quiet 6000000;"
            "head -c 16384 /dev/zero >own; cp t.* ..'",
            sizes[i]);
        CHECK_ONE_LINE(result.err, "the disk is nearly full");
        CHECK_EQ(result.status, 0);
        const char *info = run_ok("ztrace info --json t.ztrace").out;
        CHECK(json_number_at(info, "dropped") > 0);
        CHECK_EQ(json_number_at(info, "zones") + json_number_at(info, "dropped"), 6000000);
    }
}

/* Neither beside the trace nor in /dev/shm. */
TEST(no_place_for_a_live_file) {
    need_namespaces();
    struct result result = run_traced("mkdir disk; unshare -Urm sh -c 'mount -t ramfs none disk; "
                                      "mount -t tmpfs -o ro none /dev/shm;"
                                      "cd disk;" PROGRAMS "endings by_abort 10; cp * ..'");
    struct recording got = load("t.ztrace");
    CHECK(!strstr(result.err, "ztrace: "));
    CHECK_EQ(got.zone_count, 11);
    CHECK_HAS(got.notes, "no live file");
}

TEST(little_address_space) {
    int failures = 0, successes = 0;
    for (int megabytes = 4; megabytes <= 100; megabytes += 2) {
        struct result result =
            run_traced("ulimit -v %d; program life zones 200000", megabytes << 10);
        CHECK_EQ(result.status, 0);
        if (run("test -e t.ztrace").status) {
            CHECK_ONE_LINE(result.err, "not tracing");
            failures++;
            continue;
        }
        struct recording got = load("t.ztrace");
        CHECK_EQ(got.zone_count + got.process->dropped, 200000);
        CHECK(!got.process->dropped || strstr(result.err, "Cannot allocate memory"));
        successes += !*result.err;
        unload(&got);
    }
    CHECK(failures && successes);
}

TEST(restarted_with_the_same_pid_after_a_crash) {
    need_namespaces();
    run("unshare -Urpf --mount-proc " PROGRAMS "endings by_fault 5; sleep 0.05");
    CHECK_ONE_LINE(run("unshare -Urpf --mount-proc " PROGRAMS "endings by_exit 7").err,
                   "endings-1-2.ztrace");
    CHECK_EQ(load("endings-1.ztrace").zone_count, 6);
    CHECK_EQ(load("endings-1-2.ztrace").zone_count, 8);
}

TEST(reused_thread_id_is_a_new_track) {
    need_namespaces();
    struct recording got = traced("unshare -Urpf --mount-proc " PROGRAMS "life reused_id");
    const struct track *first = trace_track(got.trace, find_track(&got, "first"));
    CHECK_EQ(trace_track(got.trace, find_track(&got, "second"))->tid, first->tid);
    CHECK_EQ(count_zones(&got, "work"), 2);
}

TEST(sites_past_the_limit_are_reported) {
    CHECK_TEXT(run_traced("program nesting many_names 4194400").err, "");
    struct result info = run_ok("ztrace info --json t.ztrace");
    CHECK_EQ(json_number_at(info.out, "zones"), 4194400);
    CHECK_HAS(info.err, "sites past the limit");
}

static void check_templates(const char *compiler) {
    traced("for n in one two; do %s -fPIC -shared -I$BUILD/include -DNAME=\\\"$n\\\" -DIS_$n " PARTS
           "template_plugin.cpp $BUILD/tests/recorder/private.o -o $n.so; done;"
           "program plugins together ./one.so ./two.so",
           compiler);
    struct recording got = load("t*.ztrace");
    CHECK_EQ(trace_process_count(got.trace), 3);
    CHECK_EQ(count_zones(&got, "template"), 2 * BACKLOG);
    CHECK_EQ(count_zones(&got, "static destructor"), 2);
    CHECK_WHOLE(&got);
    traced("program plugins in_turn ./one.so ./two.so");
}

TEST(private_tracers_share_a_template) {
    check_templates("g++");
    check_templates("clang++");
}

/* The program exports the implementation too, so the loader gives the plugin that one. */
TEST(exported_tracers_are_one) {
    struct recording got = traced(
        "clang -O1 -fPIC -shared -I$BUILD/include -DNAME='\"one\"' -DZTRACE_IMPLEMENTATION " PARTS
        "plugin.c -o one.so; program plugins in_turn ./one.so");
    CHECK_EQ(count_zones(&got, "one"), BACKLOG);
    CHECK_FILES("one.so t.ztrace ");
}

static void check_clean(const char *prefix, const char *run) {
    CHECK_TEXT(run_ok("rm -f *.ztrace; EARLY=1 %s%s", prefix, run).err, "");
    CHECK(json_number_at(run_ok("ztrace info --json *.ztrace").out, "zones") > 0);
}

/* The last runs have threads that never rest, and are too slow under valgrind. */
static void check_all_clean(const char *prefix, size_t left_out) {
    static const char *const runs[] = {"life edges",
                                       "life blocked",
                                       "life restarts",
                                       "life threads_in_turn",
                                       "nesting forms",
                                       "nesting long_jump",
                                       "nesting long_names",
                                       "settings configured 100000",
                                       "life daemonises",
                                       "life return_early",
                                       "life restarts_under_load",
                                       "life busy_threads 3",
                                       "signals interrupted 0",
                                       "life forks"};
    for (size_t i = 0; i + left_out < sizeof runs / sizeof *runs; i++)
        check_clean(prefix, runs[i]);
}

TEST(clean_under_valgrind) {
    check_all_clean("valgrind -q --error-exitcode=9 --leak-check=full "
                    "--errors-for-leak-kinds=definite --show-possibly-lost=no " PROGRAMS,
                    5);
}

TEST(clean_under_gcc_thread_sanitizer) {
    check_all_clean("$BUILD/sanitized/gcc-thread/tests/programs/", 0);
}

TEST(clean_under_clang_thread_sanitizer) {
    check_all_clean("$BUILD/sanitized/clang-thread/tests/programs/", 0);
}

/* LeakSanitizer warns in any child of a threaded parent. */
TEST(clean_under_clang_address_and_undefined_sanitizers) {
    check_all_clean("$BUILD/sanitized/clang-address/tests/programs/", 1);
}
