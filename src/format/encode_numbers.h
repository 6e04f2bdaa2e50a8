/* Writes a list of numbers with a Huffman code made for it. */
#ifndef ZTRACE__ENCODE_NUMBERS_H
#define ZTRACE__ENCODE_NUMBERS_H

#include "format/columns.h"

/* With no branch, as small and large values often come mixed. */
ZTRACE__INLINE unsigned ztrace__extra_bits(uint64_t value) {
    return (ZTRACE__HIGH_BIT(value | 256) - 1) & (0U - (value > 255));
}

ZTRACE__INLINE unsigned ztrace__symbol_of(uint64_t value) {
    unsigned extra = ztrace__extra_bits(value);
    return (unsigned)(value >> extra) + 2 * extra + (240 & (0U - (value > 255)));
}

ZTRACE__FN void ztrace__sort(uint32_t *keys, size_t count) {
    for (size_t gap = 40; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            uint32_t key = keys[i];
            size_t at = i;
            for (; at >= gap && keys[at - gap] > key; at -= gap)
                keys[at] = keys[at - gap];
            keys[at] = key;
        }
    }
}

/* Huffman's tree over leaves sorted by count (count << 9 | symbol), each count raised by `boost`.
 * Returns the longest code's length. `nodes` is room for the inner nodes' weights, and then their
 * depths: this may run on a thread with 16 KB of stack. */
ZTRACE__FN unsigned ztrace__tree_depths(const uint32_t *leaves, size_t count, uint32_t boost,
                                        uint32_t *nodes, uint8_t *lengths) {
    uint16_t leaf_parents[ZTRACE__SYMBOLS] = {0}, node_parents[ZTRACE__SYMBOLS] = {0};
    size_t leaf = 0, inner = 0, root = count - 2;
    for (size_t node = 0; node <= root; node++) {
        nodes[node] = 0;
        for (int child = 0; child < 2; child++) {
            uint32_t weight = leaf < count ? (leaves[leaf] >> 9) + boost : UINT32_MAX;
            int is_leaf = inner == node || weight <= nodes[inner];
            nodes[node] += is_leaf ? weight : nodes[inner];
            *(is_leaf ? &leaf_parents[leaf++] : &node_parents[inner++]) = (uint16_t)node;
        }
    }
    nodes[root] = 0;
    for (size_t node = root; node--;)
        nodes[node] = nodes[node_parents[node]] + 1;
    for (size_t i = 0; i < count; i++)
        lengths[leaves[i] & 511] = (uint8_t)(nodes[leaf_parents[i]] + 1);
    return nodes[leaf_parents[0]] + 1;
}

/* At least two symbols get a code. Boosting the rare ones flattens a tree that is too deep.
 * Spoils `counts`. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__code_lengths(uint32_t *counts, size_t total,
                                                      uint8_t *lengths) {
    uint32_t leaves[ZTRACE__SYMBOLS];
    size_t used = 0;
    memset(lengths, 0, ZTRACE__SYMBOLS);
    for (uint32_t symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++)
        if (counts[symbol])
            leaves[used++] = counts[symbol] << 9 | symbol;
    if (used < 2)
        leaves[used++] = counts[0] ? 1 : 0;
    ztrace__sort(leaves, used);
    uint32_t boost = (uint32_t)(total >> (ZTRACE__MAX_CODE_BITS + 1));
    while (ztrace__tree_depths(leaves, used, boost, counts, lengths) > ZTRACE__MAX_CODE_BITS)
        boost = boost * 2 + 1;
}

typedef struct ztrace__bits {
    uint8_t *at;
    uint64_t pending;
    unsigned count;
} ztrace__bits;

/* Up to 56 bits. Always stores 8 bytes. */
ZTRACE__INLINE void ztrace__put_bits(ztrace__bits *bits, uint64_t value, unsigned count) {
    bits->pending |= value << bits->count;
    bits->count += count;
    ztrace__store64(bits->at, bits->pending);
    bits->at += bits->count >> 3;
    bits->pending >>= bits->count & 56;
    bits->count &= 7;
}

ZTRACE__FN void ztrace__put_lengths(ztrace__bits *bits, const uint8_t *lengths) {
    for (unsigned symbol = 0; symbol < ZTRACE__SYMBOLS;) {
        unsigned zeros = 0;
        while (zeros < 256 && symbol + zeros < ZTRACE__SYMBOLS && !lengths[symbol + zeros])
            zeros++;
        int is_run = zeros > 3;
        ztrace__put_bits(bits, is_run ? ZTRACE__ZERO_RUN | (zeros - 1) << 4 : lengths[symbol],
                         is_run ? 12 : 4);
        symbol += is_run ? zeros : 1;
    }
}

ZTRACE__INLINE int ztrace__are_bytes(const uint64_t four[4]) {
    return (four[0] | four[1] | four[2] | four[3]) < 256;
}

/* In four tables, as counting a symbol has to wait for the last time that it was counted. */
ZTRACE__HOT void ztrace__count_symbols(const uint64_t *values, size_t count, uint32_t *counts) {
    uint16_t lanes[4][ZTRACE__SYMBOLS] = {{0}};
    for (size_t i = 0; i < count; i += 4) {
        const uint64_t *four = values + i;
        if (i + 4 <= count && ztrace__are_bytes(four)) {
            uint64_t a = four[0], b = four[1], c = four[2], d = four[3];
            lanes[0][a]++, lanes[1][b]++, lanes[2][c]++, lanes[3][d]++;
        } else {
            for (size_t k = 0; k < ZTRACE__MIN(count - i, 4); k++)
                lanes[k][ztrace__symbol_of(four[k])]++;
        }
    }
    for (size_t i = 0; i < ZTRACE__SYMBOLS; i++)
        counts[i] = (uint32_t)lanes[0][i] + lanes[1][i] + lanes[2][i] + lanes[3][i];
}

typedef struct ztrace__code_table {
    uint16_t codes[ZTRACE__SYMBOLS];
    uint8_t lengths[ZTRACE__SYMBOLS];
} ztrace__code_table;

ZTRACE__INLINE void ztrace__put_four_bytes(ztrace__bits *bits, const ztrace__code_table *table,
                                           const uint64_t four[4]) {
    const uint16_t *codes = table->codes;
    unsigned first = table->lengths[four[0]], second = first + table->lengths[four[1]],
             third = second + table->lengths[four[2]];
    ztrace__put_bits(bits,
                     codes[four[0]] | (uint64_t)codes[four[1]] << first |
                         (uint64_t)codes[four[2]] << second | (uint64_t)codes[four[3]] << third,
                     third + table->lengths[four[3]]);
}

ZTRACE__INLINE void ztrace__put_coded(ztrace__bits *bits, const ztrace__code_table *table,
                                      uint64_t value) {
    unsigned symbol = ztrace__symbol_of(value), length = table->lengths[symbol],
             extra = ztrace__extra_bits(value);
    uint64_t low = value & ((1ULL << extra) - 1);
    if (ZTRACE__LIKELY(extra <= 45)) {
        ztrace__put_bits(bits, table->codes[symbol] | low << length, length + extra);
    } else {
        ztrace__put_bits(bits, table->codes[symbol] | (low & 0xffffffffU) << length, length + 32);
        ztrace__put_bits(bits, low >> 32, extra - 32);
    }
}

ZTRACE__FN void ztrace__put_huffman(ztrace__out *out, const uint64_t *values, size_t count) {
    uint32_t counts[ZTRACE__SYMBOLS];
    ztrace__code_table table;
    if ((size_t)(out->end - out->at) < count * 10 + ZTRACE__SYMBOLS) {
        out->failed = 1;
        return;
    }
    ztrace__count_symbols(values, count, counts);
    ztrace__code_lengths(counts, count, table.lengths);
    ztrace__canonical_codes(table.lengths, table.codes);
    ztrace__bits start = {out->at, 0, 0};
    ztrace__put_lengths(&start, table.lengths);
    ztrace__bits bits = start; /* a copy whose address is not taken stays in registers */
    for (size_t i = 0; i < count; i += 4) {
        if (i + 4 <= count && ztrace__are_bytes(values + i))
            ztrace__put_four_bytes(&bits, &table, values + i);
        else
            for (size_t k = i; k < ZTRACE__MIN(count, i + 4); k++)
                ztrace__put_coded(&bits, &table, values[k]);
    }
    out->at = bits.at + (bits.count > 0);
}

/* Noise, such as the low bits of doubles, gains little from a code and is much quicker without.
 * Returns 0 if a sample says that a code would save an eighth. The first value is apart, as among
 * differences it is the one that is not. */
ZTRACE__FN int ztrace__put_noise(ztrace__out *out, const uint64_t *values, size_t count) {
    uint64_t any = 1;
    unsigned sampled = 0;
    for (size_t i = 1; i <= 32; i++)
        sampled += ZTRACE__HIGH_BIT(values[i * count / 33] | 1) + 1;
    if (sampled < 32 * 12)
        return 0;
    for (size_t i = 1; i < count; i++)
        any |= values[i];
    unsigned width = ZTRACE__HIGH_BIT(any) + 1, low = width > 56 ? 32 : width;
    if (sampled < 28 * width || (size_t)(out->end - out->at) < count * 8 + 16)
        return 0;
    ztrace__put_number(out, ZTRACE__AS_PACKED);
    ztrace__put_number(out, values[0]);
    ztrace__put_number(out, width);
    ztrace__bits bits = {out->at, 0, 0};
    for (size_t i = 1; i < count; i++) {
        ztrace__put_bits(&bits, values[i] & ((1ULL << low) - 1), low);
        if (width > low)
            ztrace__put_bits(&bits, values[i] >> 32, width - 32);
    }
    out->at = bits.at + (bits.count > 0);
    return 1;
}

/* The reader must know the count. */
ZTRACE__HOT void ztrace__put_numbers(ztrace__out *out, const uint64_t *values, size_t count) {
    size_t equal = 1;
    if (!count)
        return;
    while (equal < count && values[equal] == values[0])
        equal++;
    if (equal == count || count < 48) {
        ztrace__put_number(out, equal == count ? ZTRACE__AS_CONSTANT : ZTRACE__AS_VARINTS);
        for (size_t i = 0; i < (equal == count ? 1 : count); i++)
            ztrace__put_number(out, values[i]);
    } else if (!ztrace__put_noise(out, values, count)) {
        ztrace__put_number(out, ZTRACE__AS_HUFFMAN);
        ztrace__put_huffman(out, values, count);
    }
}

#endif
