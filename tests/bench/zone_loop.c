/* Empty zones, a parent and three children at a time, with whichever tracer it is built for.
 *
 *   zone-loop ZONES [THREADS]    prints the callers' wall time for a zone, in ns
 *   zone-loop ZONES latency      prints the median, 99.99th percentile and worst of a zone, in ns
 *   zone-loop ZONES never-wait   the same, on a thread that never waits */
#include "bench.h"

#include <pthread.h>
#include <string.h>

#include "ztrace.h"

#if defined(WITH_CLOCK)
#define BEGIN(name) __asm__ volatile("" : : "r"(ztrace__counter()))
#define END(name) BEGIN(name)
#elif defined(WITH_TRACY)
#include <tracy/TracyC.h>
#define BEGIN(name) TracyCZoneN(name, #name, 1)
#define END(name) TracyCZoneEnd(name)
#elif defined(WITH_LTTNG)
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include "lttng_points.h"
#define BEGIN(name) lttng_ust_tracepoint(bench, begin, __LINE__)
#define END(name) lttng_ust_tracepoint(bench, end)
#elif defined(WITH_CATEGORY)
#define BEGIN(name) ZONE_IN("detail", #name)
#define END(name) ZONE_END()
#else
#define BEGIN(name) ZONE(#name)
#define END(name) ZONE_END()
#endif

static long rounds;

__attribute__((noinline)) static void family(void) {
    BEGIN(parent);
    BEGIN(first);
    END(first);
    BEGIN(second);
    END(second);
    BEGIN(third);
    END(third);
    END(parent);
}

static void *loop(void *unused) {
    for (long round = 0, count = rounds; round < count; round++)
        family();
    return unused;
}

static void time_threads(long zones, long count) {
    pthread_t threads[256];
    rounds = zones / 4 / count;
    family();
    double began = wall_seconds();
    for (long i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, loop, NULL);
    loop(NULL);
    for (long i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    printf("%f\n", (wall_seconds() - began) * 1e9 / (double)zones);
}

enum {
    BUCKETS = 1 << 16
};

static double ticks_at_rank(const uint64_t *counts, double rank) {
    size_t ticks = 0;
    while (ticks + 1 < BUCKETS && (rank -= (double)counts[ticks]) > 0)
        ticks++;
    return (double)ticks;
}

/* Each figure includes one more reading of the clock. */
static void time_each(long zones) {
    static uint64_t counts[BUCKETS];
    family();
    double began = wall_seconds();
    uint64_t first = ztrace__counter(), last = first, worst = 0;
    for (long i = 0; i < zones; i++) {
        BEGIN(alone);
        END(alone);
        uint64_t now = ztrace__counter(), took = now - last;
        counts[took < BUCKETS ? took : BUCKETS - 1]++;
        worst = took > worst ? took : worst;
        last = now;
    }
    double tick = (wall_seconds() - began) * 1e9 / (double)(last - first);
    printf("%f %f %f\n", ticks_at_rank(counts, (double)zones / 2) * tick,
           ticks_at_rank(counts, (double)zones * 0.9999) * tick, (double)worst * tick);
}

int main(int argc, char **argv) {
    long zones = argc > 1 ? strtol(argv[1], NULL, 10) : 0,
         threads = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    if (zones < 2) {
        BEGIN(only);
        END(only);
    } else if (threads > 0) {
        time_threads(zones, threads < 256 ? threads : 256);
    } else if (strcmp(argv[2], "never-wait") == 0 && ztrace_thread_never_wait() != 0) {
        return 1;
    } else {
        time_each(zones);
    }
    return 0;
}
