#include "tool/export/gzip.h"

#include "format/bytes.h"

enum {
    BLOCK_LIMIT = 0xffff
};

/* tables[k][byte] is what the byte adds to the checksum when k more follow it. */
static void begin_file(struct gzip *gzip, struct buffer *out) {
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (unsigned bit = 0; bit < 32; bit++)
            gzip->tables[bit / 8][byte] = crc = crc >> 1 ^ (crc & 1 ? 0xedb88320U : 0);
    }
    buffer_add(out, "\x1f\x8b\x08\0\0\0\0\0\0\xff", 10);
    gzip->has_begun = true;
}

static void add_to_checksum(struct gzip *gzip, const uint8_t *bytes, size_t size) {
    uint32_t crc = ~gzip->crc, (*tables)[256] = gzip->tables;
    gzip->size += (uint32_t)size;
    for (; size >= 4; size -= 4, bytes += 4)
        crc = tables[3][(crc ^ bytes[0]) & 255] ^ tables[2][(crc >> 8 ^ bytes[1]) & 255] ^
              tables[1][(crc >> 16 ^ bytes[2]) & 255] ^ tables[0][crc >> 24 ^ bytes[3]];
    for (; size; size--)
        crc = tables[0][(crc ^ *bytes++) & 255] ^ crc >> 8;
    gzip->crc = ~crc;
}

static void add_little_endian(struct buffer *out, uint64_t value, size_t size) {
    ztrace__store64(buffer_reserve(out, 8), value);
    out->size += size;
}

static void add_block(struct buffer *out, const char *bytes, size_t size, bool is_last) {
    buffer_char(out, (char)is_last);
    add_little_endian(out, size | (BLOCK_LIMIT - size) << 16, 4);
    buffer_add(out, bytes, size);
}

void gzip_wrap(struct gzip *gzip, struct buffer *part) {
    struct buffer out = {0};
    buffer_reserve(&out, part->size + part->size / 1024 + 64);
    if (!gzip->has_begun)
        begin_file(gzip, &out);
    add_to_checksum(gzip, (const uint8_t *)part->data, part->size);
    for (size_t at = 0; at < part->size; at += BLOCK_LIMIT)
        add_block(&out, part->data + at, ZTRACE__MIN(part->size - at, (size_t)BLOCK_LIMIT), false);
    if (gzip->is_last) {
        add_block(&out, "", 0, true);
        add_little_endian(&out, gzip->crc | (uint64_t)gzip->size << 32, 8);
    }
    buffer_free(part);
    *part = out;
}
