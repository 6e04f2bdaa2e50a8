/* Times agree with CLOCK_MONOTONIC, whatever the CPU's counter does. */
#include "support/traced.h"

#include <stdlib.h>

/* The program prints the time before and after each end of each zone. */
static void check_timed(const struct recording *got, size_t nth, int64_t slack) {
    const struct seen_zone *zone = find_zone(got, "timed", nth);
    char *out = read_whole_file("out", NULL);
    int64_t times[4];
    for (size_t i = 0; i < 4 * (nth + 1); i++)
        times[i % 4] = strtoll(out, &out, 10);
    CHECK_BETWEEN(zone->end - zone->start, times[2] - times[1] - slack,
                  times[3] - times[0] + slack);
    CHECK_BETWEEN(zone->start, times[0] - slack, times[1] + slack);
}

TEST(clock_agrees_within_a_thousandth) {
    const char *clocks[] = {"auto", "os"};
    for (size_t i = 0; i < 4; i++) {
        struct recording got = traced("ZTRACE_CLOCK=%s program settings timed %s >out",
                                      clocks[i % 2], i / 2 ? "suddenly" : "");
        check_timed(&got, 0, 100000);
    }
}

static void check_jump(long ms, const char *ending) {
    struct recording got = traced("program counter jumps %ld %s >out", ms, ending);
    for (size_t i = 0; i < 4; i++)
        check_timed(&got, i, 1000000);
}

TEST(clock_resets) {
    check_jump(0, "");
    check_jump(0, "suddenly");
}

TEST(clock_leaps_by_an_hour) {
    check_jump(-3600000, "");
    check_jump(3600000, "");
}

/* Less than the time between two readings of both clocks: wrong by at most the step, for a while.
 */
TEST(clock_steps_a_little) {
    for (long ms = -15; ms <= 15; ms += 30) {
        struct recording got = traced("program counter jumps %ld >out", ms);
        for (size_t i = 0; i < 4; i++) {
            const struct seen_zone *zone = find_zone(&got, "timed", i);
            CHECK(zone->end >= zone->start);
            check_timed(&got, i, i < 3 ? 16000000 : 1000000);
        }
    }
}
