/* Real work in zones, for diff to compare. usage: regression PERCENT_MORE_WORK_IN_COLLIDE */
#include "ztrace.h"

#include <stdlib.h>

static volatile uint64_t sink = 1;

static void work(long steps) {
    uint64_t value = sink;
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
