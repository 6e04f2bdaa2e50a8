/* Which name a trace gets, and which files may be replaced. */
#include "support/traced.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define NAMED "export ZTRACE_FILE=t.ztrace; "

TEST(naming_by_default_is_program_and_pid) {
    char name[64];
    run_ok("program life zones 1; mkdir in; ZTRACE_FILE=in program life zones 2");
    snprintf(name, sizeof name, "in life-%u.ztrace ", load("life-*.ztrace").process->pid);
    CHECK_FILES(name);
    CHECK_EQ(load("in/life-*.ztrace").zone_count, 2);
}

TEST(naming_by_a_pattern) {
    char host[128] = "", name[256], day[16];
    run_ok("mkdir 5%%p; cd 5%%p; ZTRACE_FILE='%%h %%p %%%% %%x %%t' program life zones 1");
    const struct process *process = load("5%p/*").process;
    time_t started = (time_t)((process->start + process->wall_offset) / 1000000000);
    gethostname(host, sizeof host - 1);
    strftime(day, sizeof day, "%Y%m%d-%H", gmtime(&started));
    snprintf(name, sizeof name, "5%%p/%s %u %% %%x %s", host, process->pid, day);
    CHECK_HAS(process->path, name);
}

/* Some shells run their last command in their own process. */
TEST(naming_replaces_the_run_before) {
    for (int i = 0; i < 5; i++) {
        struct recording got = traced("program life zones 1; program life zones 2; exec $RUN "
                                      "$BUILD/tests/programs/life zones 3");
        CHECK_EQ(got.zone_count, 3);
        CHECK_FILES("t.ztrace ");
    }
}

TEST(naming_spares_what_is_no_trace) {
    write_whole_file("t.ztrace", "precious", 8);
    CHECK_ONE_LINE(run_ok(NAMED "program life zones 1").err, "t-2.ztrace");
    CHECK_TEXT(read_whole_file("t.ztrace", NULL), "precious");
    CHECK_ONE_LINE(run_ok("ln -s target link; ZTRACE_FILE=link program life zones 1").err,
                   "link-2");
    CHECK_FILES("link link-2 t-2.ztrace t.ztrace ");
}

TEST(naming_spares_the_evidence_of_a_crash) {
    run(NAMED "program endings by_abort 5");
    CHECK_ONE_LINE(run_ok(NAMED "program life zones 1").err, "t-2.ztrace");
    CHECK_EQ(load("t.ztrace").zone_count, 6);
    CHECK_ONE_LINE(run_ok(NAMED "rm t.ztrace.live; program life zones 1").err, "t-3.ztrace");
}

/* An exec keeps the pid, as a restart in a container does. */
TEST(naming_by_default_replaces_nothing) {
    run_ok("ZTRACE_FILE=old program life zones 5");
    CHECK_ONE_LINE(
        run_ok("mv old life-$$.ztrace; exec $RUN $BUILD/tests/programs/life zones 1").err,
        "-2.ztrace");
    CHECK_EQ(load("life-*.ztrace").zone_count, 6);
}

TEST(naming_spares_a_running_parent) {
    struct recording got =
        traced("program life runs_child $RUN $BUILD/tests/programs/life zones 2");
    CHECK_TEXT(outline(&got), "parent");
    CHECK_EQ(load("t-2.ztrace").zone_count, 2);
}

TEST(naming_spares_an_earlier_exec) {
    for (int i = 0; i < 8; i++) {
        struct recording got =
            traced("program life stops_then_execs $RUN $BUILD/tests/programs/life zones 2");
        CHECK_TEXT(outline(&got), "before");
        CHECK_EQ(load("t-2.ztrace").zone_count, 2);
    }
}

/* All have begun before any records: with no file there, and with a finished trace. */
TEST(naming_for_fifty_runs_at_once) {
    for (int round = 0; round < 2; round++) {
        CHECK_TEXT(
            run_ok(NAMED
                   "rm -f t-*; program life at_once 50 $RUN $BUILD/tests/programs/life after_input")
                .err,
            "");
        struct recording got = load("t*");
        CHECK_EQ(trace_process_count(got.trace), 50);
        CHECK_EQ(got.zone_count, 50 * 10);
        CHECK_WHOLE(&got);
    }
}
