/* Records by a counter that it can make jump: 3 ticks a nanosecond. */
#include <stdint.h>

static uint64_t fake_counter(void);
#define ZTRACE__FAKE_COUNTER fake_counter()
#define ZTRACE_IMPLEMENTATION
#include "programs/timed.h"

static uint64_t fake_counter(void) {
    return monotonic() * 3 + counter_offset;
}

/* By this many milliseconds, or with 0 back to zero. */
MODE(jumps) {
    uint64_t jump = (uint64_t)(int64_t)number_argument(0) * 3000000;
    work(1);
    timed_zone(10, 0);
    timed_zone(10, jump ? jump : 0 - fake_counter());
    timed_zone(10, 0);
    sleep_ms(100);
    timed_zone(10, 0);
    if (arguments[1])
        _exit(0);
}
