/* Reads what encode_numbers.h and encode_column.h write. Any bytes are safe to give it. */
#ifndef ZTRACE__DECODE_COLUMN_H
#define ZTRACE__DECODE_COLUMN_H

#include "format/columns.h"

enum {
    ZTRACE__COLUMN_SLACK = 8 /* values past a column's end that decoding may overwrite */
};

typedef struct ztrace__column_lists {
    uint64_t literals[ZTRACE__COLUMN_LIMIT + ZTRACE__COLUMN_SLACK];
    uint64_t gaps[ZTRACE__COLUMN_LIMIT], lengths[ZTRACE__COLUMN_LIMIT],
        distances[ZTRACE__COLUMN_LIMIT];
} ztrace__column_lists;

/* The 57 or more bits from `position` on; zeros past the end. */
ZTRACE__INLINE uint64_t ztrace__peek_bits(const uint8_t *bytes, size_t size, size_t position) {
    size_t byte = position >> 3;
    if (ZTRACE__LIKELY(byte + 8 <= size))
        return ztrace__load64(bytes + byte) >> (position & 7);
    return byte < size ? ztrace__load_short(bytes + byte, size - byte) >> (position & 7) : 0;
}

typedef struct ztrace__code_entry {
    uint8_t all_bits, code_bits, extra_bits,
        top; /* the value is top << extra_bits | the extra bits */
} ztrace__code_entry;

/* Returns the bits that the code lengths took, or 0 if they make no code. */
ZTRACE__FN size_t ztrace__get_code_table(const uint8_t *bytes, size_t size,
                                         ztrace__code_entry *table) {
    uint8_t lengths[ZTRACE__SYMBOLS] = {0};
    uint16_t codes[ZTRACE__SYMBOLS];
    size_t position = 0;
    for (size_t symbol = 0; symbol < ZTRACE__SYMBOLS; position += 4) {
        uint64_t bits = ztrace__peek_bits(bytes, size, position);
        if ((bits & 15) == ZTRACE__ZERO_RUN) {
            symbol += (size_t)(bits >> 4 & 255) + 1;
            position += 8;
        } else if ((lengths[symbol++] = bits & 15) > ZTRACE__MAX_CODE_BITS) {
            return 0;
        }
    }
    if (!ztrace__canonical_codes(lengths, codes))
        return 0;
    for (unsigned symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++) {
        uint8_t length = lengths[symbol], extra = (uint8_t)(symbol < 256 ? 0 : (symbol - 242) / 2);
        ztrace__code_entry entry = {(uint8_t)(length + extra), length, extra,
                                    (uint8_t)(extra ? 2 | (symbol & 1) : symbol)};
        for (size_t i = codes[symbol]; length && i < 1U << ZTRACE__MAX_CODE_BITS;
             i += (size_t)1 << length)
            table[i] = entry;
    }
    return position;
}

ZTRACE__FN void ztrace__get_huffman(ztrace__in *in, uint64_t *values, size_t count) {
    ztrace__code_entry table[1 << ZTRACE__MAX_CODE_BITS];
    const uint8_t *bytes = in->at;
    size_t size = (size_t)(in->end - bytes), position = ztrace__get_code_table(bytes, size, table);
    for (size_t i = 0; position && i < count;) {
        /* Loading the bits is the slow step, so take all the values that one load holds. */
        uint64_t bits = ztrace__peek_bits(bytes, size, position);
        ztrace__code_entry entry = table[bits & (ZTRACE__COUNT(table) - 1)];
        if (ZTRACE__UNLIKELY(entry.all_bits > 46)) {
            uint64_t low = bits >> entry.code_bits & 0xffffffffU;
            low |= ztrace__peek_bits(bytes, size, position + entry.code_bits + 32) << 32;
            values[i++] =
                (uint64_t)entry.top << entry.extra_bits | (low & ((1ULL << entry.extra_bits) - 1));
            position += entry.all_bits;
            continue;
        }
        unsigned used = 0;
        for (int taken = 0; taken < 4 && i < count && used + entry.all_bits <= 46; taken++) {
            uint64_t low = bits >> entry.code_bits & ((1ULL << entry.extra_bits) - 1);
            values[i++] = (uint64_t)entry.top << entry.extra_bits | low;
            used += entry.all_bits;
            bits >>= entry.all_bits;
            entry = table[bits & (ZTRACE__COUNT(table) - 1)];
        }
        position += used;
    }
    in->failed |= !position || position > size * 8;
    in->at += in->failed ? 0 : (position + 7) / 8;
}

ZTRACE__FN void ztrace__get_noise(ztrace__in *in, uint64_t *values, size_t count) {
    values[0] = ztrace__get_number(in);
    size_t width = ztrace__get_count(in, 64), left = (size_t)(in->end - in->at), position = 0;
    for (size_t i = 1; width && i < count; i++, position += width) {
        uint64_t bits = ztrace__peek_bits(in->at, left, position);
        if (width > 56)
            bits |= ztrace__peek_bits(in->at, left, position + 32) << 32;
        values[i] = bits & UINT64_MAX >> (64 - width);
    }
    in->failed |= !width || position > left * 8;
    in->at += in->failed ? 0 : (position + 7) / 8;
}

ZTRACE__FN void ztrace__get_numbers(ztrace__in *in, uint64_t *values, size_t count) {
    if (!count)
        return;
    size_t coding = ztrace__get_count(in, ZTRACE__AS_PACKED);
    if (coding >= ZTRACE__AS_HUFFMAN) {
        (coding == ZTRACE__AS_PACKED ? ztrace__get_noise : ztrace__get_huffman)(in, values, count);
        return;
    }
    uint64_t value = values[0] = ztrace__get_number(in);
    for (size_t i = 1; i < count; i++)
        values[i] = coding == ZTRACE__AS_CONSTANT ? value : ztrace__get_number(in);
}

ZTRACE__FN void ztrace__sum_differences(uint64_t *values, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        values[i] = sum += ztrace__unzigzag(values[i]);
}

/* Copies in whole strides, which is quicker than stopping exactly. */
ZTRACE__INLINE void ztrace__copy_forward(uint64_t *to, const uint64_t *from, size_t count) {
    size_t done = 0;
    do {
        memcpy(to + done, from + done, ZTRACE__COLUMN_SLACK * sizeof *to);
        done += ZTRACE__COLUMN_SLACK;
    } while (done < count);
}

ZTRACE__FN int ztrace__expand_matches(const ztrace__column_lists *lists, size_t matches,
                                      size_t literals, uint64_t *values, size_t count) {
    size_t at = 0, used = 0;
    for (size_t i = 0; i < matches; i++) {
        if (lists->gaps[i] > literals - used || lists->gaps[i] > count - at)
            return 0;
        size_t gap = (size_t)lists->gaps[i];
        ztrace__copy_forward(values + at, lists->literals + used, gap);
        at += gap;
        used += gap;
        if (lists->distances[i] - 1 >= at || lists->lengths[i] > count - at)
            return 0;
        size_t distance = (size_t)lists->distances[i], length = (size_t)lists->lengths[i];
        if (distance >= ZTRACE__COLUMN_SLACK)
            ztrace__copy_forward(values + at, values + at - distance, length);
        else
            for (size_t k = at; k < at + length; k++)
                values[k] = values[k - distance];
        at += length;
    }
    if (literals - used != count - at)
        return 0;
    memcpy(values + at, lists->literals + used, (count - at) * sizeof *values);
    return 1;
}

ZTRACE__FN void ztrace__get_matches(ztrace__in *in, ztrace__column_lists *lists, uint64_t *values,
                                    size_t count, size_t mode) {
    size_t matches = ztrace__get_count(in, count), literals = ztrace__get_count(in, count);
    ztrace__get_numbers(in, lists->gaps, matches);
    ztrace__get_numbers(in, lists->lengths, matches);
    ztrace__get_numbers(in, lists->distances, matches);
    ztrace__get_numbers(in, lists->literals, literals);
    if (mode & ZTRACE__LITERAL_DIFFERENCES)
        ztrace__sum_differences(lists->literals, literals);
    in->failed |= in->failed || !ztrace__expand_matches(lists, matches, literals, values, count);
}

ZTRACE__FN void ztrace__get_commonest(ztrace__in *in, ztrace__column_lists *lists, uint64_t *values,
                                      size_t count) {
    uint64_t commonest[4] = {0}, fours[256][4];
    for (int rank = 0; rank < 3; rank++)
        commonest[rank] = ztrace__get_number(in);
    for (size_t i = 0; i < 1024; i++)
        fours[i / 4][i % 4] = commonest[i / 4 >> 2 * (i % 4) & 3];
    size_t others = ztrace__get_count(in, count), symbols = count / 4, used = 0;
    ztrace__get_numbers(in, lists->gaps, symbols);
    ztrace__get_numbers(in, lists->literals, others);
    for (size_t i = 0; i < symbols; i++) {
        size_t symbol = lists->gaps[i] & 255;
        memcpy(values + i * 4, fours[symbol], sizeof fours[symbol]);
        for (size_t rare = symbol & symbol >> 1 & 0x55; rare; rare &= rare - 1)
            values[i * 4 + ZTRACE__LOW_BIT(rare) / 2] = lists->literals[used++];
    }
    for (size_t i = symbols * 4; i < count; i++)
        values[i] = lists->literals[used++];
    in->failed |= used != others;
}

/* `values` needs room for ZTRACE__COLUMN_SLACK more than `count`. */
ZTRACE__FN void ztrace__get_column(ztrace__in *in, ztrace__column_lists *lists, uint64_t *values,
                                   size_t count) {
    if (!count || in->failed)
        return;
    size_t mode = ztrace__get_count(in, 64 * ZTRACE__SHIFT_UNIT - 1),
           shift = mode / ZTRACE__SHIFT_UNIT;
    if (mode & ZTRACE__MATCHES)
        ztrace__get_matches(in, lists, values, count, mode);
    else if (mode & ZTRACE__COMMONEST)
        ztrace__get_commonest(in, lists, values, count);
    else
        ztrace__get_numbers(in, values, count);
    if (mode & ZTRACE__DIFFERENCES)
        ztrace__sum_differences(values, count);
    for (size_t i = 0; shift && i < count; i++)
        values[i] <<= shift;
}

#endif
