/* The sampler's settings, which the library takes and `ztrace record` checks. */
#ifndef ZTRACE__SAMPLING_H
#define ZTRACE__SAMPLING_H

#include "format/quantity.h"

#define ZTRACE__COUNTER_NAMES "cycles,instructions,cache-misses,branch-misses,page-faults"

enum {
    ZTRACE__MAX_SAMPLE_HZ = 100000
};

ZTRACE__FN int ztrace__parse_sample_rate(ztrace__text text, uint64_t *hertz) {
    uint64_t rate;
    if (!ztrace__parse_rate(text, &rate) || rate > ZTRACE__MAX_SAMPLE_HZ)
        return 0;
    *hertz = rate;
    return 1;
}

/* Gives a bit for each, in the order of their names. */
ZTRACE__FN int ztrace__parse_counters(ztrace__text list, unsigned *counters) {
    unsigned found = 0;
    while (list.size)
        found |=
            1U << (ztrace__find_word(ztrace__take_item(&list, ','), ZTRACE__COUNTER_NAMES) + 1);
    *counters = found & 1 ? 0 : found >> 1;
    return !(found & 1);
}

#endif
