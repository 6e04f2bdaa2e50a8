/* info, dump, pack and every export, on each shape of trace, small and large.
 * usage, in an empty folder: conversions BUILD SCALE [SHAPE...] */
#include "bench.h"

#include <string.h>

static const struct shape {
    const char *name;
    double zones;
} shapes[] = {{"irregular", 3e5},  {"random-sites", 1e6}, {"64-threads", 2e6},
              {"10000-deep", 2e6}, {"new-names", 1e6},    {"game", 2e6},
              {"server", 1e6},     {"fibers", 2e6},       {"sampled", 5e4}};

static const struct use {
    const char *heading, *command;
} uses[] = {{"info", "info"},
            {"dump", "dump"},
            {"pack", "pack -o -"},
            {"cut", "pack --name '*' -o -"},
            {"perfetto", "export --format perfetto"},
            {"chrome", "export --format chrome"},
            {"csv", "export --format csv"},
            {"folded", "export --format folded"},
            {"pprof", "export --format pprof"}};

enum {
    USES = sizeof uses / sizeof *uses,
    SMALL = 1000
};

static const char *build;

static void record(const char *shape, double zones) {
    measure(1, "rm -f t.ztrace; ZTRACE_FILE=t.ztrace exec '%s/bench/record-shape' %s %.0f", build,
            shape, zones);
}

/* The bare scan of zones comes first. */
static void run_all(size_t runs, struct measured results[1 + USES]) {
    results[0] = measure(runs, "exec '%s/bench/shapes' zones t.ztrace", build);
    for (size_t i = 0; i < USES; i++)
        results[1 + i] =
            measure(runs, "exec '%s/ztrace' %s t.ztrace >/dev/null 2>&1", build, uses[i].command);
}

static void bench_shape(const char *shape, double zones) {
    struct measured small[1 + USES], large[1 + USES];
    record(shape, SMALL);
    run_all(3, small);
    record(shape, zones);
    run_all(1, large);
    printf("%-20s ms", shape);
    for (size_t i = 0; i <= USES; i++)
        printf(" %8.1f", small[i].wall * 1e3);
    printf("\n%11gM zones  ns", zones / 1e6);
    for (size_t i = 0; i <= USES; i++)
        printf(" %8.0f", large[i].cpu * 1e9 / zones);
    printf("\n%20s MB", "");
    for (size_t i = 0; i <= USES; i++)
        printf(" %8.0f", large[i].memory);
    putchar('\n');
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    build = argv[1];
    printf("Wall ms for %d zones; then ns of CPU for a zone, and peak MB. No output is stored.\n"
           "%23s %8s",
           SMALL, "", "scan");
    for (size_t i = 0; i < USES; i++)
        printf(" %8s", uses[i].heading);
    putchar('\n');
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        int chosen = argc == 3;
        for (int at = 3; at < argc; at++)
            chosen |= strcmp(argv[at], shapes[i].name) == 0;
        if (chosen)
            bench_shape(shapes[i].name, shapes[i].zones * strtod(argv[2], NULL));
    }
    return 0;
}
