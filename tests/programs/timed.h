/* A zone that is also timed by CLOCK_MONOTONIC. */
#ifndef TESTS_PROGRAMS_TIMED_H
#define TESTS_PROGRAMS_TIMED_H

#include "programs/modes.h"

static uint64_t counter_offset; /* for a fake counter */

static uint64_t monotonic(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* Prints the time before and after each end of the zone. */
static void timed_zone(long ms, uint64_t jump) {
    uint64_t times[4] = {monotonic()};
    ZONE("timed");
    times[1] = monotonic();
    counter_offset += jump;
    sleep_ms(ms);
    times[2] = monotonic();
    ZONE_END();
    times[3] = monotonic();
    for (int i = 0; i < 4; i++)
        printf("%llu ", (unsigned long long)times[i]);
    fflush(stdout);
}

#endif
