/* What a zone with a 21-frame stack costs, beside libunwind's unw_backtrace alone.
 *
 * Stacks are chains of functions picked at random, which differ in size and in what they save. The
 * time that it takes to make the calls is measured with nothing at the bottom, and subtracted. */
#define UNW_LOCAL_ONLY
#define ZTRACE_IMPLEMENTATION
#include "ztrace.h"

#include "bench.h"

#include <libunwind.h>

enum {
    FRAMES = 21,
    PATHS = 4096,
    CALLS = 100000,
    ROUNDS = 15
};

enum action {
    NOTHING,
    PLAIN_ZONE,
    STACK_ZONE,
    LIBUNWIND,
    ACTIONS
};

static enum action action;
static int repeats, depth, frames_seen;
static unsigned char paths[PATHS][FRAMES];

__attribute__((noinline)) static int bottom(void) {
    void *addresses[128];
    for (int i = 0; i < repeats; i++) {
        if (action == PLAIN_ZONE) {
            ZONE("plain");
            ZONE_END();
        } else if (action == STACK_ZONE) {
            ZONE("with stack", ZTRACE_STACK);
            ZONE_END();
        } else if (action == LIBUNWIND) {
            frames_seen = unw_backtrace(addresses, 128);
        }
        __asm__ volatile("" ::: "memory");
    }
    return 0;
}

typedef int link_fn(const unsigned char *path, int left);
static link_fn *const links[16];

#define LINK(number)                                                                          \
    __attribute__((noinline)) static int link_##number(const unsigned char *path, int left) { \
        volatile char local[1 + 13 * (number)];                                               \
        local[0] = 0;                                                                         \
        int result = (left ? links[*path](path + 1, left - 1) : bottom()) + local[0];         \
        return (number) % 2 ? result * left + *path : result;                                 \
    }
#define EACH(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
#define NAME(number) link_##number,
EACH(LINK)
static link_fn *const links[16] = {EACH(NAME)};

/* With one path the calls are made once, and the bottom repeats. */
__attribute__((noinline)) static double time_calls(enum action chosen, unsigned path_count) {
    action = chosen;
    repeats = path_count == 1 ? CALLS : 1;
    static unsigned seed;
    double start = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < CALLS; i += repeats) {
        seed = seed * 1664525 + 1013904223;
        link_0(paths[(seed >> 16) % path_count], depth);
    }
    return (seconds_on(CLOCK_THREAD_CPUTIME_ID) - start) * 1e9 / CALLS;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values) {
    qsort(values, ROUNDS, sizeof *values, ascending);
    return values[ROUNDS / 2];
}

static double flushed_bytes(const char *path) {
    ztrace_flush();
    return file_bytes(path);
}

__attribute__((noinline)) static void compare(const char *title, unsigned path_count,
                                              const char *trace) {
    double ours[ROUNDS], theirs[ROUNDS], ratios[ROUNDS], bytes[ACTIONS] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        double times[ACTIONS];
        for (enum action each = NOTHING; each < ACTIONS; each++) {
            double before = flushed_bytes(trace);
            times[each] = time_calls(each, path_count);
            bytes[each] = (flushed_bytes(trace) - before) / CALLS;
        }
        ours[round] = times[STACK_ZONE] - times[NOTHING];
        theirs[round] = times[LIBUNWIND] - times[NOTHING];
        ratios[round] = ours[round] / theirs[round];
    }
    printf("%s, %d frames\n", title, frames_seen);
    print_figure("a zone with its stack", median(ours), "ns");
    print_figure("unw_backtrace", median(theirs), "ns");
    print_at_most("the zone, against that", median(ratios), "x", 0.5);
    print_at_most("a stack seen before, more than a plain zone",
                  bytes[STACK_ZONE] - bytes[PLAIN_ZONE], "bytes", 2);
}

int main(void) {
    const char *trace = getenv("ZTRACE_FILE");
    unsigned seed = 1;
    if (!trace)
        return fprintf(stderr, "set ZTRACE_FILE\n"), 2;
    for (size_t i = 0; i < sizeof paths; i++) {
        seed = seed * 1664525 + 1013904223;
        paths[i / FRAMES][i % FRAMES] = (unsigned char)(seed >> 28);
    }
    if (ztrace_start(NULL) != 0)
        return 1;
    time_calls(LIBUNWIND, 1);
    depth = FRAMES - frames_seen - 1; /* compare() adds one */
    compare("one stack", 1, trace);
    compare("16 stacks", 16, trace);
    compare("4096 stacks", PATHS, trace);
    return 0;
}
