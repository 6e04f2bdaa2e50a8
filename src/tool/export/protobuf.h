/* Writes protocol buffers into a buffer in memory. */
#ifndef TOOL_EXPORT_PROTOBUF_H
#define TOOL_EXPORT_PROTOBUF_H

#include "tool/base/buffer.h"

enum {
    PROTO_VARINT = 0,
    PROTO_FIXED64 = 1,
    PROTO_BYTES = 2,
    PROTO_LONGEST_FIELD = 16 /* a tag and a number */
};

/* These two write where there is known to be room, and return the end. */
static inline char *put_varint(char *at, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline char *put_field(char *at, unsigned field, unsigned type, uint64_t value) {
    return put_varint(put_varint(at, field << 3 | type), value);
}

static inline void proto_varint(struct buffer *out, uint64_t value) {
    char *end = put_varint(buffer_reserve(out, PROTO_LONGEST_FIELD), value);
    out->size = (size_t)(end - out->data);
}

static inline void proto_field(struct buffer *out, unsigned field, unsigned type, uint64_t value) {
    char *end = put_field(buffer_reserve(out, PROTO_LONGEST_FIELD), field, type, value);
    out->size = (size_t)(end - out->data);
}

static inline void proto_number(struct buffer *out, unsigned field, uint64_t value) {
    proto_field(out, field, PROTO_VARINT, value);
}

void proto_fixed64(struct buffer *out, unsigned field, uint64_t bits);
void proto_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size);

/* As valid UTF-8 without a NUL, whatever it was. */
void proto_text(struct buffer *out, unsigned field, const char *text, size_t size);
void proto_string(struct buffer *out, unsigned field, const char *text);

/* What is written between the two is a nested message or a packed list. */
static inline size_t proto_open(struct buffer *out, unsigned field) {
    proto_field(out, field, PROTO_BYTES, 0);
    return out->size;
}

void proto_close(struct buffer *out, size_t opened);

#endif
