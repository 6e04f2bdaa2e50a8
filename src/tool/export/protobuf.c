#include "tool/export/protobuf.h"

#include "tool/base/text.h"

void proto_fixed64(struct buffer *out, unsigned field, uint64_t bits) {
    proto_varint(out, field << 3 | PROTO_FIXED64);
    for (int shift = 0; shift < 64; shift += 8)
        buffer_char(out, (char)(bits >> shift));
}

void proto_bytes(struct buffer *out, unsigned field, const void *bytes, size_t size) {
    proto_field(out, field, PROTO_BYTES, size);
    buffer_add(out, bytes, size);
}

/* Perfetto's engine parts strings with NULs when it answers its page. */
void proto_text(struct buffer *out, unsigned field, const char *text, size_t size) {
    size_t opened = proto_open(out, field);
    for (const char *zero; size && (zero = memchr(text, 0, size)); text = zero + 1) {
        text_add_valid(out, text, (size_t)(zero - text));
        buffer_text(out, UTF8_REPLACEMENT);
        size -= (size_t)(zero + 1 - text);
    }
    text_add_valid(out, text, size);
    proto_close(out, opened);
}

void proto_string(struct buffer *out, unsigned field, const char *text) {
    proto_text(out, field, text, strlen(text));
}

/* One byte was left for the length, which is nearly always enough. */
void proto_close(struct buffer *out, size_t opened) {
    char length[PROTO_LONGEST_FIELD];
    size_t size = out->size - opened, extra = (size_t)(put_varint(length, size) - length) - 1;
    if (extra) {
        buffer_reserve(out, extra);
        memmove(out->data + opened + extra, out->data + opened, size);
        out->size += extra;
    }
    put_varint(out->data + opened - 1, size);
}
