/* usage: bench ZTRACE ['DUKTAPE ARGUMENTS']. Sampling beside `perf record --call-graph dwarf`.
 *
 * The program prints its result and then its own time, so that perf's slow start and finish are
 * not held against it. CPU counts everything. */
#include "bench.h"

enum {
    ROUNDS = 5
};

static void keep_least(struct measured *least, const char *profiler, const char *program) {
    struct measured run = measure(1, "%s %s", profiler, program);
    if (!least->cpu || run.cpu < least->cpu)
        least->cpu = run.cpu;
    if (!least->wall || run.numbers[1] < least->wall)
        least->wall = run.numbers[1];
}

#define OURS "record --hz %d -o a.ztrace 2>notes --"
#define THEIRS "perf record -q -o perf.data -N -B -e cpu-clock -F %d --call-graph dwarf %s --"

struct comparison {
    struct measured plain, ours, theirs;
};

static struct comparison compare(const char *tool, const char *program, int hertz,
                                 const char *perf_options, int rounds) {
    struct comparison best = {0};
    char ztrace[1024], perf[256];
    snprintf(ztrace, sizeof ztrace, "%s " OURS, tool, hertz);
    snprintf(perf, sizeof perf, THEIRS, hertz, perf_options);
    while (rounds--) {
        keep_least(&best.plain, "", program);
        keep_least(&best.ours, ztrace, program);
        remove("perf.data");
        keep_least(&best.theirs, perf, program);
    }
    return best;
}

static void compare_on_duktape(int hertz, const char *tool, const char *program) {
    struct comparison best = compare(tool, program, hertz, "", ROUNDS);
    double wall = best.plain.wall, cpu = best.plain.cpu;
    printf("Duktape sampled at %d Hz, the best of %d runs\n", hertz, ROUNDS);
    print_figure("run time unsampled", wall, "s");
    print_figure("run time under perf, against unsampled", best.theirs.wall / wall, "x");
    print_at_most("run time under ztrace, against unsampled", best.ours.wall / wall, "x",
                  best.theirs.wall / wall);
    print_figure("all CPU under perf, against unsampled", best.theirs.cpu / cpu, "x");
    print_at_most("all CPU under ztrace, against unsampled", best.ours.cpu / cpu, "x",
                  best.theirs.cpu / cpu);
    print_figure("ztrace's file", file_bytes("a.ztrace") / 1024, "KiB");
    print_at_least("perf's file, against it", file_bytes("perf.data") / file_bytes("a.ztrace"), "x",
                   100);
    print_at_most("samples dropped", info_number(tool, "a.ztrace", "dropped"), "", 0);
    print_figure("an empty program under ztrace",
                 measure(ROUNDS, "%s " OURS " true", tool, hertz).wall * 1e3, "ms");
}

static void compare_on_shapes(const char *tool) {
    static const char *const shapes[][2] = {{"./shapes deep", "120 frames in 30 KB"},
                                            {"./shapes crowd", "64 busy threads"},
                                            {"./shapes churn", "5,000 short threads"},
                                            {"./shapes switches", "100,000 switches"},
                                            {"./shapes processes", "100 short processes"}};
    printf("Run time at 1000 Hz with context switches, the best of 3 runs\n"
           "  %-22s %10s %8s %8s %8s\n",
           "", "unsampled", "ztrace", "perf", "dropped");
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        struct comparison best = compare(tool, shapes[i][0], 1000, "--switch-events", 3);
        printf("  %-22s %8.3f s %7.2fx %7.2fx %8.0f\n", shapes[i][1], best.plain.wall,
               best.ours.wall / best.plain.wall, best.theirs.wall / best.plain.wall,
               info_number(tool, "a.ztrace", "dropped"));
    }
}

int main(int count, char **words) {
    if (count < 2)
        return 2;
    if (count > 2) {
        compare_on_duktape(1000, words[1], words[2]);
        compare_on_duktape(10000, words[1], words[2]);
    }
    compare_on_shapes(words[1]);
    return remove("perf.data");
}
