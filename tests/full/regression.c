/* Work in zones, for diff to compare. usage: regression PERCENT_MORE_WORK_IN_COLLIDE [SEED]
 *
 * With a seed, and ZTRACE_CLOCK=os, the monotonic clock is that of a simulated noisy machine: the
 * recorder and the tool are the real ones, yet every duration repeats exactly. */
#include "ztrace.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static volatile uint64_t sink = 1;
static uint64_t seed, slowness; /* slowness: in thousandths */
static _Atomic uint64_t simulated_ns;

int clock_gettime(clockid_t clock, struct timespec *time) {
    uint64_t ns = simulated_ns;
    if (!ns || clock != CLOCK_MONOTONIC)
        return (int)syscall(SYS_clock_gettime, clock, time);
    *time = (struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)};
    return 0;
}

static uint64_t draw(uint64_t limit) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (seed >> 33) % limit;
}

/* Runs differ by up to 8% and calls by 10%, and a time slice is lost about every 20 ms. */
static void simulate(uint64_t steps) {
    slowness = slowness ? slowness : 1000 + draw(80);
    uint64_t ns = steps * (slowness + draw(100)) / 1000;
    simulated_ns += ns + (draw(20000000) < ns ? 1000000 + draw(3000000) : 0);
}

static void work(long steps) {
    uint64_t value = sink;
    if (simulated_ns)
        simulate((uint64_t)steps);
    else
        while (steps--)
            value = (value ^ value >> 31) * 0x9e3779b97f4a7c15U;
    sink = value;
}

#define WORK_IN(name, steps) \
    do {                     \
        ZONE(name);          \
        work(steps);         \
        ZONE_END();          \
    } while (0)

int main(int argc, char **argv) {
    long extra = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    if (argc > 2) {
        seed = strtoull(argv[2], NULL, 10) * 0x9e3779b97f4a7c15U;
        simulated_ns = 1000000000;
    }
    ZONE("main");
    WORK_IN("load", 2000000);
    for (int frame = 0; frame < 300; frame++) {
        ZONE("update");
        for (int body = 0; body < 10; body++)
            WORK_IN("collide", (2000 + body * 200) * (100 + extra) / 100);
        WORK_IN("animate", 20000 + frame % 7 * 3000);
        ZONE_END();
        WORK_IN("draw", 100000);
    }
    ZONE_END();
    return 0;
}
