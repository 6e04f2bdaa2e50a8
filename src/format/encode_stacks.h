/* A dictionary of stacks: each is written once, in the head of the first chunk that uses it. */
#ifndef ZTRACE__ENCODE_STACKS_H
#define ZTRACE__ENCODE_STACKS_H

#include "format/columns.h"
#include "format/file.h"
#include "format/frame.h"

enum {
    ZTRACE__DICTIONARY_SLOTS = 1 << 17,
    ZTRACE__DICTIONARY_FULL = 1 << 16 /* a chunk adds half as many at most */
};

/* Stacks are told apart by a 64-bit hash, so none has to be kept. */
typedef struct ztrace__dictionary {
    uint32_t id, count, written;
    uint32_t previous_count;
    const uint64_t *previous; /* the last new stack of this chunk */
    ztrace__out out;
    uint64_t hashes[ZTRACE__DICTIONARY_SLOTS];
    uint32_t slots[ZTRACE__DICTIONARY_SLOTS]; /* an index + 1 */
    uint8_t bytes[ZTRACE__COLUMN_LIMIT * 10];
} ztrace__dictionary;

/* The id must be new in the run. */
ZTRACE__FN void ztrace__reset_dictionary(ztrace__dictionary *dictionary, uint32_t id) {
    if (dictionary->count)
        memset(dictionary->slots, 0, sizeof dictionary->slots);
    dictionary->id = id;
    dictionary->count = 0;
}

ZTRACE__FN void ztrace__begin_stacks(ztrace__dictionary *dictionary) {
    dictionary->written = dictionary->count;
    dictionary->previous_count = 0;
    dictionary->out = ztrace__out_to(dictionary->bytes, sizeof dictionary->bytes);
}

/* Leaves out the outer frames that it shares with the stack before. */
ZTRACE__FN void ztrace__put_stack(ztrace__dictionary *dictionary, const uint64_t *frames,
                                  uint32_t count) {
    uint32_t shared = 0, before = dictionary->previous_count;
    while (shared < count && shared < before &&
           frames[count - 1 - shared] == dictionary->previous[before - 1 - shared])
        shared++;
    ztrace__put_number(&dictionary->out, count - shared);
    ztrace__put_number(&dictionary->out, shared);
    for (uint32_t i = 0; i < count - shared; i++) {
        ztrace__put_number(&dictionary->out, frames[i] >> ZTRACE__FRAME_MODULE_SHIFT);
        ztrace__put_number(&dictionary->out, frames[i] & ZTRACE__FRAME_OFFSET_MASK);
    }
    dictionary->previous = frames;
    dictionary->previous_count = count;
}

/* In two chains, since each step waits for the one before. */
ZTRACE__INLINE uint64_t ztrace__hash_stack(const uint64_t *frames, uint32_t count) {
    uint64_t even = ztrace__mix(0, count), odd = ztrace__mix(even, count % 2 ? frames[0] : 0);
    for (uint32_t i = count % 2; i < count; i += 2) {
        even = ztrace__mix(even, frames[i]);
        odd = ztrace__mix(odd, frames[i + 1]);
    }
    return ztrace__mix(ztrace__mix(1, even), odd);
}

ZTRACE__FN uint32_t ztrace__stack_index(ztrace__dictionary *dictionary, const uint64_t *frames,
                                        uint32_t count) {
    uint64_t hash = ztrace__hash_stack(frames, count);
    size_t slot = hash % ZTRACE__DICTIONARY_SLOTS;
    for (; dictionary->slots[slot]; slot = (slot + 1) % ZTRACE__DICTIONARY_SLOTS)
        if (dictionary->hashes[dictionary->slots[slot] - 1] == hash)
            return dictionary->slots[slot] - 1;
    ztrace__put_stack(dictionary, frames, count);
    dictionary->hashes[dictionary->count] = hash;
    dictionary->slots[slot] = ++dictionary->count;
    return dictionary->count - 1;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_new_stacks(ztrace__out *head,
                                                        const ztrace__dictionary *dictionary) {
    ztrace__entry entry;
    if (dictionary->count == dictionary->written)
        return;
    ztrace__new_entry(&entry, ZTRACE__STACKS_ENTRY);
    entry.numbers[0] = dictionary->id;
    entry.numbers[1] = dictionary->written;
    entry.numbers[2] = dictionary->count - dictionary->written;
    entry.texts[0] =
        ztrace__text_of(dictionary->bytes, (size_t)(dictionary->out.at - dictionary->bytes));
    ztrace__put_entry(head, &entry);
}

#endif
