/* Sampling beside perf, with the scheduler's tracepoints, and in other kinds of build. */
#include "support/sampling.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SOURCE "\"$ROOT/tests/programs/sampled.c\" -D_GNU_SOURCE -I\"$BUILD/include\" -O2 -g"

/* Both watch the same run, so only chance parts them: by five standard deviations less than once
 * in 100,000 runs. perf lists the pieces that the optimizer makes of a function apart. */
TEST(shares_agree_with_perf_on_duktape) {
    need_sampling();
    run_ok("perf record -q -N -e cpu-clock -F 3989 -o perf.data \"$BUILD/ztrace\" record --hz 4000 "
           "-o a.ztrace \"$BUILD/sampling/duktape\" \"$ROOT/tests/bench/workload.js\" 60000");
    const char *ours =
        run_ok("ztrace report samples --json --merge-inlined --by function a.ztrace").out;
    char *theirs = run_ok("perf report -q -i perf.data --comm duktape --dsos duktape --sort sym "
                          "-F sample,sym | awk 'NF { sub(/[.].*/, \"\", $3); sum[$3] += $1 } "
                          "END { for (name in sum) print sum[name], name }' | sort -rn")
                       .out;
    double our_sum = 0, their_sum = 0;
    for (const char *at = ours; (at = strstr(at, "/duktape\",\"zone\"")); at++)
        our_sum += json_number_at(at, "self_samples");
    for (char *at = theirs; *at; at = strchr(at, '\n') + 1)
        their_sum += strtod(at, NULL);
    CHECK_BETWEEN(our_sum, their_sum * 0.9, their_sum * 1.1);
    for (int rank = 0; rank < 10; rank++, theirs = strchr(theirs, '\n') + 1) {
        char *name, function[128];
        double expected = strtod(theirs, &name) / their_sum;
        snprintf(function, sizeof function, "%.*s", (int)strcspn(name + 1, "\n"), name + 1);
        double share =
            json_number_at(row_with(ours, "function", function), "self_samples") / our_sum;
        printf("  %-40s perf %5.1f%%  ztrace %5.1f%%\n", function, 100 * expected, 100 * share);
        CHECK(fabs(share - expected) < 0.005 + 5 * sqrt(2 * expected * (1 - expected) / our_sum));
    }
    CHECK_BETWEEN(json_number_at(row_with(ours, "function", "main"), "total_samples"),
                  json_number_at(ours, "samples") * 0.97, json_number_at(ours, "samples"));
}

/* tracefs is mounted where only this test sees it, unless the system has it there already. */
TEST(waits_name_the_waker_and_the_preemptor) {
    const char *with_tracefs = "unshare -m sh -c 'cd /sys/kernel/tracing/events/sched || mount -t "
                               "tracefs none /sys/kernel/tracing; cd \"$0\" && \"$@\"' \"$PWD\"";
    need_sampling();
    if (run("%s test -r /sys/kernel/tracing/events/sched/sched_waking/format", with_tracefs).status)
        test_skip("the scheduler's tracepoints need root");
    if (!strstr(run("readlink /proc/self/ns/pid").out, "[4026531836]"))
        test_skip("the scheduler's tracepoints have the thread ids of the first PID namespace");
    run_ok("ZTRACE_FILE=a.ztrace ZTRACE_SAMPLE_HZ=1000 %s " SAMPLED " contend", with_tracefs);
    const char *waits = run_ok("ztrace report waits --json --name crowded a.ztrace").out;
    CHECK_HAS(strstr(waits, "\"preempted_by\":"), "\"name\":\"worker (");
    waits = run_ok("ztrace report waits --json a.ztrace").out;
    CHECK_BETWEEN(json_number_at(row_with(waits, "function", "nap"), "time_ns") / MS, 19, 500);
    run_ok("ZTRACE_FILE=b.ztrace ZTRACE_SAMPLE_HZ=1000 %s " SAMPLED " resources", with_tracefs);
    waits = run_ok("ztrace report waits --json --name resources b.ztrace").out;
    CHECK_HAS(strstr(waits, "\"woken_by\":"), "\"name\":\"sampled (");
}

TEST(other_builds_are_sampled_once) {
    static const char *const builds[] = {"gcc -fno-pie -no-pie", "gcc -static",
                                         "clang -fuse-ld=lld -Wl,--gc-sections",
                                         "gcc -fsanitize=address"};
    need_sampling();
    for (size_t i = 0; i < sizeof builds / sizeof *builds; i++) {
        run_ok("%s " SOURCE
               " -O1 -DZTRACE_IMPLEMENTATION -o app && ztrace record -o a.ztrace ./app "
               "shares",
               builds[i]);
        CHECK_ABOUT(sampled_ms("a.ztrace", "heavy"), 60);
        CHECK_ABOUT(sampled_ms("a.ztrace --name first", "heavy"), 60);
    }
    run_ok("musl-gcc " SOURCE " -O1 -DZTRACE_IMPLEMENTATION -o app\n"
           "ZTRACE_SAMPLE_HZ=1000 ZTRACE_FILE=m.ztrace ./app shares");
    CHECK_ABOUT(sampled_ms("m.ztrace --name first", "heavy"), 60);
    run_ok("gcc -static -DZTRACE_DISABLE " SOURCE " -o app");
    CHECK_HAS(run_ok("ztrace record ./app pages").err, "nothing was recorded");
}

TEST(a_second_copy_of_the_library_takes_no_samples) {
    need_sampling();
    run_ok("gcc -fPIC -shared -DZTRACE_IMPLEMENTATION -DZTRACE_STATIC -x c "
           "\"$BUILD/include/ztrace.h\" -o copy.so\n"
           "LD_PRELOAD=./copy.so ZTRACE_SAMPLE_HZ=1000 " SAMPLED " shares");
    CHECK_ABOUT(sampled_ms("*.ztrace", "heavy"), 60);
    CHECK_HAS(run_ok("ztrace report samples *.ztrace").err, "another copy of ztrace");
}

TEST(an_overflowing_buffer_is_counted) {
    need_sampling();
    run_ok("ZTRACE_FILE=a.ztrace ZTRACE_SAMPLE_HZ=20kHz " SAMPLED " starve");
    CHECK(json_number_at(run_ok("ztrace info --json a.ztrace").out, "dropped") > 100);
    CHECK_HAS(run_ok("ztrace report samples a.ztrace").err, "overflowed");
}

TEST(private_definitions_match_the_kernels) {
    run_ok("gcc -fsyntax-only -I\"$BUILD/include\" \"$ROOT/tests/full/perf_definitions.c\" &&"
           "aarch64-linux-gnu-gcc -fsyntax-only -I\"$BUILD/include\" "
           "\"$ROOT/tests/full/perf_definitions.c\"");
}
