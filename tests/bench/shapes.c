/* Recording, and each command, on shapes of trace that nothing was tuned to. Figures are ns of CPU
 * for a zone, all threads counted; the caller's time is wall time. usage: shapes ZTRACE, in an
 * empty folder; it runs itself as `shapes SHAPE ZONES` */
#include "bench.h"

#include "ztrace.h"

#include <pthread.h>
#include <string.h>

static ztrace_site_id sites[5000];

static uint32_t draw(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33);
}

/* Ten times as long is ten times as rare, from about 100 ns to 10 ms. */
static void irregular(long zones) {
    uint64_t seed = 1;
    for (long i = 0; i < zones; i++) {
        ztrace_begin(sites[draw(&seed) % 50]);
        for (uint32_t steps = 10000000 / (draw(&seed) % 100000 + 1); steps; steps--)
            draw(&seed);
        __asm__ volatile("" : : "r"(seed));
        ztrace_end();
    }
}

static void random_sites(long zones) {
    uint64_t seed = (uintptr_t)&seed;
    long depth = 0;
    for (; zones; zones--, depth++) {
        uint32_t bits = draw(&seed);
        for (; depth && (depth > 5 || bits & 1); depth--, bits >>= 1)
            ztrace_end();
        ztrace_begin(sites[draw(&seed) % 5000]);
    }
    for (; depth; depth--)
        ztrace_end();
}

static void *few_sites(void *zones) {
    uint64_t seed = (uintptr_t)&seed;
    for (long i = 0; i < (long)zones; i++) {
        ztrace_begin(sites[draw(&seed) % 16]);
        ztrace_end();
    }
    return NULL;
}

static void many_threads(long zones) {
    pthread_t threads[64];
    for (int i = 0; i < 64; i++)
        pthread_create(&threads[i], NULL, few_sites, (void *)(zones / 64));
    for (int i = 0; i < 64; i++)
        pthread_join(threads[i], NULL);
}

static void descend(int levels) {
    ZONE();
    if (levels > 1)
        descend(levels - 1);
    ZONE_END();
}

static void deep(long zones) {
    for (; zones > 0; zones -= 10000)
        descend(10000);
}

static void names(long zones) {
    char name[] = "request 0000000";
    for (long i = 0; i < zones; i++) {
        for (char *digit = name + sizeof name - 2; ++*digit > '9'; digit--)
            *digit = '0';
        ZONE_DYNAMIC(name);
        ZONE_END();
    }
}

static const struct shape {
    const char *name;
    void (*record)(long zones);
    long zones;
} shapes[] = {{"irregular", irregular, 500000},
              {"random-sites", random_sites, 4000000},
              {"64-threads", many_threads, 4000000},
              {"10000-deep", deep, 4000000},
              {"new-names", names, 1000000}};

static const char *const commands[] = {"stats t.ztrace",
                                       "tree t.ztrace",
                                       "diff t.ztrace t.ztrace",
                                       "export t.ztrace -o out.pftrace",
                                       "pack t.ztrace --name '*' -o out.ztrace",
                                       "dump t.ztrace"};

static void bench_shape(const char *self, const char *tool, const struct shape *shape) {
    double scale = 1e9 / (double)shape->zones, memory = 0;
    struct measured off =
        measure(3, "ZTRACE_MODE=off exec '%s' %s %ld", self, shape->name, shape->zones);
    struct measured on =
        measure(3, "ZTRACE_FILE=t.ztrace exec '%s' %s %ld", self, shape->name, shape->zones);
    printf("  %-13s %7.0f %7.0f %7.2f", shape->name, (on.wall - off.wall) * scale,
           (on.cpu - off.cpu) * scale, file_bytes("t.ztrace") / (double)shape->zones);
    for (size_t i = 0; i < sizeof commands / sizeof *commands; i++) {
        struct measured run =
            measure(1, "rm -f out.*; exec '%s' %s >/dev/null 2>&1", tool, commands[i]);
        printf(" %7.0f", run.cpu * scale);
        memory = run.memory > memory ? run.memory : memory;
    }
    printf(" %8.0f\n", memory);
}

int main(int argc, char **argv) {
    if (argc == 2)
        printf("  %-13s %7s %7s %7s %7s %7s %7s %7s %7s %7s %8s\n", "ns a zone", "caller",
               "all CPU", "bytes", "stats", "tree", "diff", "export", "pack", "dump", "peak MB");
    for (uint32_t i = 0; argc == 3 && i < 5000; i++)
        sites[i] = ztrace_site("site", "main", __FILE__, i);
    for (const struct shape *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes;
         shape++) {
        if (argc == 2)
            bench_shape(argv[0], argv[1], shape);
        else if (argc == 3 && strcmp(argv[1], shape->name) == 0)
            shape->record(strtol(argv[2], NULL, 10));
    }
    return 0;
}
