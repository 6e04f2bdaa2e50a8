/* Finds an input's chunks, passing over damage. */
#ifndef TOOL_READ_CHUNKS_H
#define TOOL_READ_CHUNKS_H

#include "tool/read/model.h"

uint64_t input_size(const struct trace_input *input);
bool input_read(const struct trace_input *input, uint64_t offset, void *bytes, size_t size);

/* Replaces the buffer's contents. False if the body cannot be read or fails its checksum. */
bool read_body(const struct trace_input *input, uint64_t offset, uint32_t size, uint32_t sum,
               struct buffer *body);

struct chunk_finder {
    const struct trace_input *input;
    uint64_t size;
    uint64_t expected;    /* where the chunk found last ends */
    uint64_t effort;      /* bytes that may still be checked in vain */
    uint64_t at, body_at; /* of the chunk found last */
    ztrace__chunk_frame frame;
    struct buffer bytes; /* its frame and head; the caller frees it */
};

struct chunk_finder chunk_finder_at(const struct trace_input *input, uint64_t offset);

/* Goes to the next chunk that is all there and whose head is intact. */
bool find_next_chunk(struct chunk_finder *finder);

static inline ztrace__in found_head(const struct chunk_finder *finder) {
    return ztrace__in_from(finder->bytes.data + ZTRACE__CHUNK_FRAME_SIZE, finder->frame.head_size);
}

#endif
