/* What a zone costs, beside two bare readings of the clock and beside the peers.
 * usage, in the folder of the zone-loop programs: zones ZTRACE WITH_LTTNG */
#include "bench.h"

#define ZONES 100000000
#define TRACED "rm -f t.ztrace; export ZTRACE_FILE=t.ztrace; "

static const char *tool;

static double dropped(void) {
    return info_number(tool, "t.ztrace", "dropped");
}

static void bench_cost(struct measured limit) {
    struct measured one = measure(3, TRACED "exec ./zone-loop %d", ZONES);
    print_figure("two clock reads", limit.numbers[0], "ns");
    print_at_most("empty zone, caller's time", one.numbers[0] / limit.numbers[0], "x", 1.10);
    print_at_most("  all CPU", one.cpu / limit.cpu, "x", 1.6);
    print_at_most("  dropped", dropped(), "", 0);
    print_figure("  bytes a zone", file_bytes("t.ztrace") / ZONES, "");
    print_at_most("  extra memory", one.memory - limit.memory, "MB", 8);
    print_at_most("  extra memory, ten times as long",
                  measure(1, TRACED "exec ./zone-loop %d0", ZONES).memory - limit.memory, "MB", 8);
    for (long threads = 4 * sysconf(_SC_NPROCESSORS_ONLN), step = 0; step < 2;
         threads *= 8, step++) {
        char what[64];
        snprintf(what, sizeof what, "  CPU with %ld busy threads, against one",
                 threads < 256 ? threads : 256);
        print_at_most(what,
                      measure(3, TRACED "exec ./zone-loop %d %ld", ZONES, threads).cpu / one.cpu,
                      "x", 1.25);
    }
    struct measured shared = measure(3, TRACED "exec ./zone-loop-shared %d", ZONES);
    print_at_most("in a shared library, caller's time", shared.numbers[0] / limit.numbers[0], "x",
                  1.2);
    struct measured flight = measure(3, TRACED "ZTRACE_MODE=flight exec ./zone-loop %d", ZONES);
    print_at_most("in flight mode, against streaming", flight.numbers[0] / one.numbers[0], "x",
                  1.03);
    print_figure("with ZTRACE_FLUSH=inline",
                 measure(1, TRACED "ZTRACE_FLUSH=inline exec ./zone-loop %d", ZONES).numbers[0] /
                     limit.numbers[0],
                 "x");
    print_figure("with ZTRACE_CLOCK=os",
                 measure(1, TRACED "ZTRACE_CLOCK=os exec ./zone-loop %d", ZONES / 5).numbers[0] /
                     limit.numbers[0],
                 "x");
}

static void bench_switched_off(void) {
    print_at_most("ZTRACE_MODE=off",
                  measure(3, "ZTRACE_MODE=off exec ./zone-loop %d0", ZONES).numbers[0], "ns", 1);
    print_at_most("ZTRACE_MODE=idle",
                  measure(3, TRACED "ZTRACE_MODE=idle exec ./zone-loop %d0", ZONES).numbers[0],
                  "ns", 1);
    print_at_most(
        "category switched off",
        measure(3, TRACED "ZTRACE_CATEGORIES=-detail exec ./zone-loop-category %d", ZONES * 4)
            .numbers[0],
        "ns", 1.5);
    double extra = measure(101, "ZTRACE_FILE=t.ztrace exec ./zone-loop").wall -
                   measure(101, "exec ./zone-loop-clock").wall;
    print_at_most("start and exit of a one-zone program, extra", extra * 1e3, "ms", 3);
}

static void print_latency(const char *what, struct measured run) {
    printf("  %-50s %8.0f %8.0f %10.0f\n", what, run.numbers[0], run.numbers[1], run.numbers[2]);
}

#define WRITEBACK \
    "(while sleep 0.05; do sync -d t.ztrace.live; done) >/dev/null 2>&1 & trap \"kill $!\" EXIT; "

static void bench_latency(void) {
    printf("  %-50s %8s %8s %10s\n", "a zone and one more clock read, ns:", "median", "99.99%",
           "worst");
    print_latency("  clock reads alone", measure(1, "exec ./zone-loop-clock %d latency", ZONES));
    print_latency("  ztrace", measure(1, TRACED "exec ./zone-loop %d latency", ZONES));
    print_latency("  the live file written back every 50 ms",
                  measure(1, TRACED WRITEBACK "./zone-loop %d latency", ZONES));
    print_latency("  a thread that never waits",
                  measure(1, TRACED "exec ./zone-loop %d never-wait", ZONES));
    print_figure("    dropped", dropped(), "");
    print_latency("  the same, written back every 50 ms",
                  measure(1, TRACED WRITEBACK "./zone-loop %d never-wait", ZONES));
    print_figure("    dropped", dropped(), "");
}

/* Tracy listens and broadcasts, so it gets an empty network. Nothing takes its events. */
static void bench_peers(struct measured limit, const char *with_lttng) {
    struct measured tracy = measure(3, "exec unshare -rn ./zone-loop-tracy %d", ZONES / 10);
    print_figure("Tracy's client, caller's time", tracy.numbers[0] / limit.numbers[0], "x");
    print_figure("  memory after 10M zones", tracy.memory, "MB");
    print_figure("  start and exit", measure(3, "exec unshare -rn ./zone-loop-tracy").wall * 1e3,
                 "ms");
    struct measured lttng =
        measure(1, "unshare -rmnpf '%s' ./zone-loop-lttng %d", with_lttng, ZONES / 20);
    print_figure("LTTng-UST, caller's time", lttng.numbers[0] / limit.numbers[0], "x");
}

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    tool = argv[1];
    struct measured limit = measure(3, "exec ./zone-loop-clock %d", ZONES);
    bench_cost(limit);
    bench_switched_off();
    bench_latency();
    bench_peers(limit, argv[2]);
    return remove("t.ztrace") != 0;
}
