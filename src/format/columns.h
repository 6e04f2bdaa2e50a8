/* What the encoder and the decoder of a chunk's body agree on. docs/format.md has the details. */
#ifndef ZTRACE__COLUMNS_H
#define ZTRACE__COLUMNS_H

#include "format/bytes.h"
#include "format/word.h"

enum {
    ZTRACE__CHUNK_BLOCKS = 32,
    ZTRACE__COLUMN_LIMIT = 1 << 16, /* events in a chunk, and values in all its columns */
    ZTRACE__CHUNK_TEXT_LIMIT = ZTRACE__COLUMN_LIMIT * 8,
    ZTRACE__CARRIED_ZONES = 128
};

/* A list of numbers. */
enum {
    ZTRACE__AS_VARINTS,
    ZTRACE__AS_CONSTANT,
    ZTRACE__AS_HUFFMAN,
    ZTRACE__AS_PACKED
};

/* Values under 256 are their own symbol; a larger one's is its top two bits and their position. */
enum {
    ZTRACE__SYMBOLS = 256 + 56 * 2,
    ZTRACE__MAX_CODE_BITS = 11,
    ZTRACE__ZERO_RUN = 15
};

/* A column's mode: the steps between its values and its lists of numbers, in this order. */
enum {
    ZTRACE__DIFFERENCES = 1,
    ZTRACE__MATCHES = 2,
    ZTRACE__LITERAL_DIFFERENCES = 4,
    ZTRACE__COMMONEST = 8,
    ZTRACE__SHIFT_UNIT = 16 /* first of all, mode / 16 low bits, zero in every value, are dropped */
};

/* Canonical codes for the lengths, bit-reversed as the stream is read from its low end.
 * Returns 0 unless they make a complete code. */
ZTRACE__FN int ztrace__canonical_codes(const uint8_t *lengths, uint16_t *codes) {
    uint32_t next[ZTRACE__MAX_CODE_BITS + 2] = {0};
    for (size_t symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++)
        next[lengths[symbol] + 1]++;
    next[1] = 0;
    for (size_t length = 1; length <= ZTRACE__MAX_CODE_BITS; length++)
        next[length + 1] = (next[length] + next[length + 1]) << 1;
    for (size_t symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++) {
        uint32_t code = next[lengths[symbol]]++ << (16 - lengths[symbol]);
        code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
        code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
        code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
        codes[symbol] = (uint16_t)(code << 8 | code >> 8);
    }
    return next[ZTRACE__MAX_CODE_BITS + 1] == 2U << ZTRACE__MAX_CODE_BITS;
}

/* Any code but a plain zone's or end's is a shape, and is written as ZTRACE__SITE_LIMIT + its
 * index. Shapes with the same number of values may share a group, which has a column for each
 * value. */
typedef struct ztrace__shape {
    uint64_t code;
    uint32_t group;
} ztrace__shape;

typedef struct ztrace__group {
    uint32_t width, rows;
    uint32_t next; /* where the next row's first value is, among all the columns */
} ztrace__group;

/* Lays the groups' columns end to end. Returns the number of values in them. */
ZTRACE__FN size_t ztrace__place_groups(ztrace__group *groups, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        groups[i].next = (uint32_t)total;
        total += (size_t)groups[i].width * groups[i].rows;
    }
    return total;
}

#endif
