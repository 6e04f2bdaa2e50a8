/* Writes a column: turns its values into lists of numbers that an entropy coder does well on. */
#ifndef ZTRACE__ENCODE_COLUMN_H
#define ZTRACE__ENCODE_COLUMN_H

#include "format/encode_numbers.h"

enum {
    ZTRACE__MATCH_HASH_BITS = 13,
    ZTRACE__TRIAL_VALUES = 1024,
    ZTRACE__HABIT_BITS = 8,
    ZTRACE__HABIT_USES = 15
};

typedef struct ztrace__way {
    uint8_t mode, window;
} ztrace__way;

typedef struct ztrace__habit {
    uint64_t key;
    size_t cost; /* bytes for 64 values, when the way was chosen */
    unsigned uses_left;
    ztrace__way way;
} ztrace__habit;

typedef struct ztrace__column_scratch {
    uint16_t
        recent[1 << ZTRACE__MATCH_HASH_BITS]; /* stale entries are harmless: matches are checked */
    ztrace__habit habits[1 << ZTRACE__HABIT_BITS];
    uint64_t trial[ZTRACE__TRIAL_VALUES];
    uint64_t literals[ZTRACE__COLUMN_LIMIT];
    uint64_t gaps[ZTRACE__COLUMN_LIMIT], lengths[ZTRACE__COLUMN_LIMIT],
        distances[ZTRACE__COLUMN_LIMIT];
} ztrace__column_scratch;

ZTRACE__FN void ztrace__take_differences(uint64_t *values, size_t count) {
    uint64_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = values[i];
        values[i] = ztrace__zigzag(value - previous);
        previous = value;
    }
}

/* A hash of the `window` values that end with this one, where `slide` is 64 / window - 1. */
ZTRACE__INLINE uint64_t ztrace__roll(uint64_t hash, uint64_t value, unsigned slide) {
    return (hash << slide << 1) + (value ^ value >> 29) * 0x2545f491U;
}

/* Greedy LZ77 with one probe, for matches of `window` values or more (1, 2, 4 or 8).
 * Returns the number of matches, and leaves the number of literals. */
ZTRACE__FN size_t ztrace__find_matches(ztrace__column_scratch *scratch, const uint64_t *values,
                                       size_t count, unsigned window, size_t *literal_count) {
    /* NOLINTNEXTLINE(*.DivideZero): a mode with matches has a window */
    const unsigned slide = 64 / window - 1;
    size_t matches = 0, literals = 0, copied = 0, hashed = 0, at = 0;
    uint64_t hash = 0;
    while (at + window <= count) {
        while (hashed < at + window)
            hash = ztrace__roll(hash, values[hashed++], slide);
        uint16_t *slot = &scratch->recent[hash * ZTRACE__GOLDEN >> (64 - ZTRACE__MATCH_HASH_BITS)];
        size_t from = *slot, length = 0;
        *slot = (uint16_t)at;
        while (from < at && at + length < count && values[from + length] == values[at + length])
            length++;
        if (length < window) {
            scratch->literals[literals++] = values[at++];
            continue;
        }
        for (; at > copied && from && values[from - 1] == values[at - 1]; length++)
            from--, at--, literals--;
        scratch->gaps[matches] = at - copied;
        scratch->lengths[matches] = length;
        scratch->distances[matches++] = at - from;
        hashed = copied = at += length;
    }
    while (at < count)
        scratch->literals[literals++] = values[at++];
    *literal_count = literals;
    return matches;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_matches(ztrace__out *out,
                                                     const ztrace__column_scratch *scratch,
                                                     size_t matches, size_t literals) {
    ztrace__put_number(out, matches);
    ztrace__put_number(out, literals);
    ztrace__put_numbers(out, scratch->gaps, matches);
    ztrace__put_numbers(out, scratch->lengths, matches);
    ztrace__put_numbers(out, scratch->distances, matches);
    ztrace__put_numbers(out, scratch->literals, literals);
}

/* Picks the three commonest values under 255 from a sample. Returns whether they are most of it. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__find_commonest(const uint64_t *values, size_t count,
                                                       uint8_t commonest[3]) {
    uint16_t counts[256] = {0};
    size_t sampled = 0, covered = 0;
    for (size_t i = 0; i < count; i += count / 1024 | 1, sampled++)
        counts[ZTRACE__MIN(values[i], 255)]++;
    for (int rank = 0; rank < 3; rank++) {
        unsigned best = 0;
        for (unsigned value = 1; value < 255; value++)
            best = counts[value] > counts[best] ? value : best;
        commonest[rank] = (uint8_t)best;
        covered += counts[best];
        counts[best] = 0;
    }
    return covered * 4 > sampled * 3;
}

/* Two bits a value, four to a symbol, so that a value can take less than one bit. */
ZTRACE__FN void ztrace__put_commonest(ztrace__out *out, ztrace__column_scratch *scratch,
                                      const uint64_t *values, size_t count,
                                      const uint8_t commonest[3]) {
    uint8_t ranks[256];
    size_t others = 0, symbols = count / 4;
    memset(ranks, 3, sizeof ranks);
    for (uint8_t rank = 0; rank < 3; rank++) {
        ranks[commonest[rank]] = rank;
        ztrace__put_number(out, commonest[rank]);
    }
    /* The others are picked out 32 values at a time: where loads may not pass stores, as in many
     * virtual machines, a store whose address depends on each value would stall the next. */
    for (size_t first = 0; first < symbols; first += 8) {
        const uint64_t *four = values + first * 4;
        uint64_t all = 0;
        for (size_t i = 0; i < 8 && first + i < symbols; i++, four += 4) {
#define ZTRACE__RANK(index) ((uint64_t)ranks[ZTRACE__MIN(four[index], 255)] << 2 * (index))
            uint64_t symbol = ZTRACE__RANK(0) | ZTRACE__RANK(1) | ZTRACE__RANK(2) | ZTRACE__RANK(3);
#undef ZTRACE__RANK
            scratch->gaps[first + i] = symbol;
            all |= symbol << 8 * i;
        }
        for (uint64_t rare = all & all >> 1 & 0x5555555555555555ULL; rare; rare &= rare - 1)
            scratch->literals[others++] = values[first * 4 + ZTRACE__LOW_BIT(rare) / 2];
    }
    for (size_t i = symbols * 4; i < count; i++)
        scratch->literals[others++] = values[i];
    ztrace__put_number(out, others);
    ztrace__put_numbers(out, scratch->gaps, symbols);
    ztrace__put_numbers(out, scratch->literals, others);
}

/* Spoils `values`, as do the others here. The low bits that the mode drops must be gone. */
ZTRACE__HOT void ztrace__put_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                    uint64_t *values, size_t count, unsigned mode,
                                    unsigned window) {
    if (!count)
        return;
    ztrace__put_number(out, mode);
    if (mode & ZTRACE__DIFFERENCES)
        ztrace__take_differences(values, count);
    if (!(mode & ZTRACE__MATCHES)) {
        ztrace__put_numbers(out, values, count);
        return;
    }
    size_t literals, matches = ztrace__find_matches(scratch, values, count, window, &literals);
    if (mode & ZTRACE__LITERAL_DIFFERENCES)
        ztrace__take_differences(scratch->literals, literals);
    ztrace__put_matches(out, scratch, matches, literals);
}

ZTRACE__FN void ztrace__put_time_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                        uint64_t *steps, size_t count) {
    uint8_t commonest[3];
    if (count >= 256 && ztrace__find_commonest(steps, count, commonest)) {
        ztrace__put_number(out, ZTRACE__COMMONEST);
        ztrace__put_commonest(out, scratch, steps, count, commonest);
    } else {
        ztrace__put_column(out, scratch, steps, count, 0, 0);
    }
}

/* Returns how many low bits were zero in every value. */
ZTRACE__FN unsigned ztrace__drop_low_zeros(uint64_t *values, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count && !(any & 1); i++)
        any |= values[i];
    unsigned shift = any ? ZTRACE__LOW_BIT(any) : 0;
    for (size_t i = 0; shift && i < count; i++)
        values[i] >>= shift;
    return shift;
}

/* Tries each way on a sample. The later ones are slower, and must save a sixteenth. */
ZTRACE__FN ZTRACE__NOINLINE ztrace__way ztrace__best_way(const ztrace__out *out,
                                                         ztrace__column_scratch *scratch,
                                                         const uint64_t *values, size_t count) {
    static const ztrace__way ways[] = {{0, 0},
                                       {ZTRACE__DIFFERENCES, 0},
                                       {ZTRACE__MATCHES, 4},
                                       {ZTRACE__DIFFERENCES | ZTRACE__MATCHES, 2},
                                       {ZTRACE__MATCHES | ZTRACE__LITERAL_DIFFERENCES, 1}};
    size_t sample = ZTRACE__MIN(count, (size_t)ZTRACE__TRIAL_VALUES), best = 0, least = SIZE_MAX;
    for (size_t way = 0; count > 1 && way < (count < 48 ? 2 : ZTRACE__COUNT(ways)); way++) {
        ztrace__out trial = *out;
        memcpy(scratch->trial, values + (count - sample) / 2, sample * sizeof *values);
        ztrace__put_column(&trial, scratch, scratch->trial, sample, ways[way].mode,
                           ways[way].window);
        if ((size_t)(trial.at - out->at) < least - least / 16) {
            least = (size_t)(trial.at - out->at);
            best = way;
        }
    }
    return ways[best];
}

/* For values of any sort. `key` says which column this is, from chunk to chunk: trials cost as much
 * as all the rest, so a long column's way is kept for as long as it does about as well. */
ZTRACE__HOT void ztrace__put_value_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                          uint64_t *values, size_t count, uint64_t key) {
    ztrace__habit *habit = &scratch->habits[key * ZTRACE__GOLDEN >> (64 - ZTRACE__HABIT_BITS)];
    unsigned shifted = ztrace__drop_low_zeros(values, count) * ZTRACE__SHIFT_UNIT;
    int is_long = count > ZTRACE__TRIAL_VALUES / 4,
        is_known = is_long && habit->key == key && habit->uses_left;
    ztrace__way way = is_known ? habit->way : ztrace__best_way(out, scratch, values, count);
    const uint8_t *start = out->at;
    ztrace__put_column(out, scratch, values, count, way.mode + shifted, way.window);
    if (!is_long)
        return;
    size_t cost = (size_t)(out->at - start) * 64 / count;
    if (is_known) {
        habit->uses_left = cost > habit->cost + habit->cost / 8 ? 0 : habit->uses_left - 1;
    } else {
        ztrace__habit fresh = {key, cost, ZTRACE__HABIT_USES, way};
        *habit = fresh;
    }
}

#endif
