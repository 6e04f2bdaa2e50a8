#include "tool/read/chunks.h"

enum {
    USUAL_HEAD = 512, /* read with the frame, in one call */
    SEARCH_WINDOW = 4096
};

uint64_t input_size(const struct trace_input *input) {
    return input->file == OS_NO_FILE ? input->memory.size : os_size_of_file(input->file);
}

bool input_read(const struct trace_input *input, uint64_t offset, void *bytes, size_t size) {
    if (input->file != OS_NO_FILE)
        return os_read_at(input->file, offset, bytes, size);
    if (offset > input->memory.size || size > input->memory.size - offset)
        return false;
    if (size)
        memcpy(bytes, input->memory.data + offset, size);
    return true;
}

static bool read_more(const struct trace_input *input, uint64_t offset, size_t size,
                      struct buffer *bytes) {
    if (!input_read(input, offset, buffer_reserve(bytes, size), size))
        return false;
    bytes->size += size;
    return true;
}

bool read_body(const struct trace_input *input, uint64_t offset, uint32_t size, uint32_t sum,
               struct buffer *body) {
    body->size = 0;
    return read_more(input, offset, size, body) &&
           ztrace__body_sum((const uint8_t *)body->data, size) == sum;
}

struct chunk_finder chunk_finder_at(const struct trace_input *input, uint64_t offset) {
    uint64_t size = input_size(input);
    return (struct chunk_finder){.input = input,
                                 .size = size,
                                 .expected = offset,
                                 .body_at = offset,
                                 .effort = 8 * size + (64U << 20)};
}

static bool try_chunk_at(struct chunk_finder *finder, uint64_t at) {
    struct buffer *bytes = &finder->bytes;
    ztrace__chunk_frame frame;
    bytes->size = 0;
    if (at + ZTRACE__CHUNK_FRAME_SIZE > finder->size ||
        !read_more(finder->input, at, (size_t)ZTRACE__MIN(finder->size - at, USUAL_HEAD), bytes) ||
        !ztrace__get_chunk_frame((const uint8_t *)bytes->data, &frame))
        return false;
    size_t wanted = (size_t)ZTRACE__CHUNK_FRAME_SIZE + frame.head_size;
    if (at + wanted + frame.body_size > finder->size || wanted > finder->effort)
        return false;
    if ((wanted > bytes->size &&
         !read_more(finder->input, at + bytes->size, wanted - bytes->size, bytes)) ||
        ztrace__head_sum(&frame, (const uint8_t *)bytes->data + ZTRACE__CHUNK_FRAME_SIZE) !=
            frame.head_sum) {
        finder->effort -= wanted;
        return false;
    }
    finder->frame = frame;
    finder->at = at;
    finder->body_at = at + wanted;
    finder->expected = finder->body_at + frame.body_size;
    return true;
}

/* Starts inside the last body, which may have been cut short with more written after it. */
static bool search_for_chunk(struct chunk_finder *finder) {
    uint8_t window[SEARCH_WINDOW + 3];
    for (uint64_t at = finder->body_at; at < finder->size; at += SEARCH_WINDOW) {
        size_t size = (size_t)ZTRACE__MIN(finder->size - at, sizeof window);
        if (!input_read(finder->input, at, window, size))
            return false;
        for (size_t i = 0; i + 4 <= size; i++)
            if (window[i] == (uint8_t)ZTRACE__SYNC &&
                ztrace__load_short(window + i, 4) == ZTRACE__SYNC && try_chunk_at(finder, at + i))
                return true;
    }
    return false;
}

bool find_next_chunk(struct chunk_finder *finder) {
    return finder->expected != finder->size &&
           (try_chunk_at(finder, finder->expected) || search_for_chunk(finder));
}
