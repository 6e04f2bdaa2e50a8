/* Writes a chunk's distinct texts: each is kept once, and their bytes go in columns of matches. */
#ifndef ZTRACE__ENCODE_TEXT_H
#define ZTRACE__ENCODE_TEXT_H

#include "format/encode_column.h"

enum {
    ZTRACE__TEXT_SLOTS = 1 << 16,
    ZTRACE__LEAST_BYTE_MATCH = 6
};

/* A column of values goes by its code, which is larger. */
enum {
    ZTRACE__TEXTS_KEY,
    ZTRACE__SIZES_KEY,
    ZTRACE__STACKS_KEY
};

/* They point into the blocks, where each is padded to a word. */
typedef struct ztrace__texts {
    uint32_t count, distinct_count;
    uint16_t slots[ZTRACE__TEXT_SLOTS]; /* an index + 1 */
    struct {
        const char *data;
        uint32_t size, slot;
    } distinct[ZTRACE__COLUMN_LIMIT / 2];
    uint64_t references[ZTRACE__COLUMN_LIMIT / 2];
    uint8_t bytes[ZTRACE__COLUMN_LIMIT];
} ztrace__texts;

ZTRACE__FN void ztrace__clear_texts(ztrace__texts *texts) {
    for (size_t i = 0; i < texts->distinct_count; i++)
        texts->slots[texts->distinct[i].slot] = 0;
    texts->count = texts->distinct_count = 0;
}

/* Takes 32 bytes a step, overlapping at the end, so that most lengths branch alike. */
ZTRACE__INLINE uint64_t ztrace__hash_padded(ztrace__text text) {
    uint64_t hash = text.size;
    if (text.size < 8)
        return text.size ? ztrace__mix(hash, ztrace__load64(text.data) << (64 - 8 * text.size)) : 0;
    for (size_t at = 0, last = text.size - 8; at < text.size; at += 32) {
#define ZTRACE__WORD_AT(offset) ztrace__load64(text.data + ZTRACE__MIN(at + (offset), last))
        uint64_t first = ztrace__mix(ztrace__mix(hash, ZTRACE__WORD_AT(0)), ZTRACE__WORD_AT(8));
        hash = first + ztrace__mix(ztrace__mix(1, ZTRACE__WORD_AT(16)), ZTRACE__WORD_AT(24));
#undef ZTRACE__WORD_AT
    }
    return hash;
}

/* Its reference is 0 if it is new in this chunk, else its index + 1. */
ZTRACE__INLINE void ztrace__add_text(ztrace__texts *texts, ztrace__text text) {
    uint32_t slot = (uint32_t)(ztrace__hash_padded(text) * ZTRACE__GOLDEN >> 48), seen;
    while ((seen = texts->slots[slot]) != 0 &&
           (texts->distinct[seen - 1].size != text.size ||
            memcmp(texts->distinct[seen - 1].data, text.data, text.size) != 0))
        slot = (slot + 1) % ZTRACE__TEXT_SLOTS;
    texts->references[texts->count++] = seen;
    if (seen)
        return;
    texts->distinct[texts->distinct_count].data = text.data;
    texts->distinct[texts->distinct_count].size = (uint32_t)text.size;
    texts->distinct[texts->distinct_count].slot = slot;
    texts->slots[slot] = (uint16_t)++texts->distinct_count;
}

/* How many bytes are the same from these two places on, short of the last word. */
ZTRACE__INLINE size_t ztrace__same_bytes(const uint8_t *from, const uint8_t *at,
                                         const uint8_t *last) {
    size_t length = 0;
    for (uint64_t change; at + length <= last; length += 8)
        if ((change = ztrace__load64(from + length) ^ ztrace__load64(at + length)) != 0)
            return length + ZTRACE__LOW_BIT(change) / 8;
    return length;
}

/* As ztrace__find_matches, eight bytes at a time. The longer nothing matches, as in a picture, the
 * more places it passes over. */
ZTRACE__FN size_t ztrace__find_byte_matches(ztrace__column_scratch *scratch, const uint8_t *bytes,
                                            size_t count, size_t *literal_count) {
    size_t matches = 0, literals = 0, copied = 0;
    for (size_t at = 0, misses = 0; at + 8 <= count;) {
        uint64_t start = ztrace__load64(bytes + at) << (64 - 8 * ZTRACE__LEAST_BYTE_MATCH);
        uint16_t *slot = &scratch->recent[start * ZTRACE__GOLDEN >> (64 - ZTRACE__MATCH_HASH_BITS)];
        size_t from = ZTRACE__MIN(*slot, at);
        *slot = (uint16_t)at;
        if ((ztrace__load64(bytes + from) << (64 - 8 * ZTRACE__LEAST_BYTE_MATCH) != start) |
            (from == at)) {
            at += 1 + misses++ / 16;
            continue;
        }
        size_t length = ztrace__same_bytes(bytes + from, bytes + at, bytes + count - 8);
        for (; at > copied && from && bytes[from - 1] == bytes[at - 1]; length++)
            from--, at--;
        scratch->gaps[matches] = at - copied;
        scratch->lengths[matches] = length;
        scratch->distances[matches++] = at - from;
        while (copied < at)
            scratch->literals[literals++] = bytes[copied++];
        copied = at += length;
        misses = 0;
    }
    while (copied < count)
        scratch->literals[literals++] = bytes[copied++];
    *literal_count = literals;
    return matches;
}

ZTRACE__HOT void ztrace__put_byte_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                         const uint8_t *bytes, size_t count) {
    size_t literals, matches = ztrace__find_byte_matches(scratch, bytes, count, &literals);
    ztrace__put_number(out, ZTRACE__MATCHES);
    ztrace__put_matches(out, scratch, matches, literals);
}

/* `column` is room for a column. */
ZTRACE__FN void ztrace__put_texts(ztrace__out *out, ztrace__column_scratch *scratch,
                                  ztrace__texts *texts, uint64_t *column) {
    size_t filled = 0;
    ztrace__put_value_column(out, scratch, texts->references, texts->count, ZTRACE__TEXTS_KEY);
    for (size_t i = 0; i < texts->distinct_count; i++)
        column[i] = texts->distinct[i].size;
    ztrace__put_value_column(out, scratch, column, texts->distinct_count, ZTRACE__SIZES_KEY);
    for (size_t i = 0; i < texts->distinct_count; i++) {
        for (size_t done = 0, part; done < texts->distinct[i].size; done += part) {
            part = ZTRACE__MIN(texts->distinct[i].size - done, sizeof texts->bytes - filled);
            memcpy(texts->bytes + filled, texts->distinct[i].data + done, part);
            if ((filled += part) == sizeof texts->bytes) {
                ztrace__put_byte_column(out, scratch, texts->bytes, filled);
                filled = 0;
            }
        }
    }
    if (filled)
        ztrace__put_byte_column(out, scratch, texts->bytes, filled);
}

#endif
