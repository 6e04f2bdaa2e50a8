#include "tool/read/swap.h"

#define SWAP(number) reverse((uint8_t *)&(number), sizeof(number))

static void reverse(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size / 2; i++) {
        uint8_t first = bytes[i];
        bytes[i] = bytes[size - 1 - i];
        bytes[size - 1 - i] = first;
    }
}

void swap_live_header(ztrace__live_header *header) {
    SWAP(header->version);
    SWAP(header->run);
    SWAP(header->dropped);
}

void swap_block_header(ztrace__block_header *header) {
    SWAP(header->stream);
    SWAP(header->published);
    SWAP(header->kind);
    SWAP(header->tid);
    SWAP(header->parent);
    SWAP(header->position);
}

/* A record's sizes can only be read once they are turned round, and its text never is. So all is
 * turned, and then each text back. */
void swap_records(uint64_t *words, size_t count) {
    const uint64_t *at = words, *end = words + count;
    for (size_t i = 0; i < count; i++)
        SWAP(words[i]);
    for (ztrace__record record; at < end && (at = ztrace__get_record(at, end, &record));)
        for (size_t i = 0; i < record.text.size; i += sizeof *words)
            reverse((uint8_t *)record.text.data + i, sizeof *words);
}
