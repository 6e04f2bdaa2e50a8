/* usage: bench ZTRACE 'PROGRAM ARGUMENTS'. Sampling beside `perf record --call-graph dwarf`.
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

static void compare_at(int hertz, const char *tool, const char *program) {
    struct measured plain = {0}, ours = {0}, theirs = {0};
    char ztrace[1024], perf[256];
    snprintf(ztrace, sizeof ztrace, "%s record --hz %d -o a.ztrace 2>notes --", tool, hertz);
    snprintf(perf, sizeof perf,
             "perf record -q -o perf.data -N -B -e cpu-clock -F %d --call-graph dwarf --", hertz);
    for (int round = 0; round < ROUNDS; round++) {
        keep_least(&plain, "", program);
        keep_least(&ours, ztrace, program);
        remove("perf.data");
        keep_least(&theirs, perf, program);
    }
    printf("Duktape sampled at %d Hz, the best of %d runs\n", hertz, ROUNDS);
    print_figure("run time unsampled", plain.wall, "s");
    print_figure("run time under perf, against unsampled", theirs.wall / plain.wall, "x");
    print_at_most("run time under ztrace, against unsampled", ours.wall / plain.wall, "x",
                  theirs.wall / plain.wall);
    print_figure("all CPU under perf, against unsampled", theirs.cpu / plain.cpu, "x");
    print_at_most("all CPU under ztrace, against unsampled", ours.cpu / plain.cpu, "x",
                  theirs.cpu / plain.cpu);
    print_figure("ztrace's file", file_bytes("a.ztrace") / 1024, "KiB");
    print_at_least("perf's file, against it", file_bytes("perf.data") / file_bytes("a.ztrace"), "x",
                   100);
    print_at_most("samples dropped", info_number(tool, "a.ztrace", "dropped"), "", 0);
    print_figure("an empty program under ztrace", measure(ROUNDS, "%s true", ztrace).wall * 1e3,
                 "ms");
    remove("perf.data");
}

int main(int count, char **words) {
    if (count != 3)
        return 2;
    compare_at(1000, words[1], words[2]);
    compare_at(10000, words[1], words[2]);
    return 0;
}
