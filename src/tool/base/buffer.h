/* Bytes that are appended to; all zero is an empty buffer in memory. With `file` set it is a fast
 * writer instead: it empties itself into the file as it fills, and ferror tells of failures. */
#ifndef TOOL_BASE_BUFFER_H
#define TOOL_BASE_BUFFER_H

#include "format/compiler.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size, capacity;
    FILE *file;
};

void buffer_make_room(struct buffer *buffer, size_t size);

/* Where `size` more bytes and a NUL can be written. Add what was written to buffer->size. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (ZTRACE__UNLIKELY(!buffer->data || buffer->capacity - buffer->size <= size))
        buffer_make_room(buffer, size);
    return buffer->data + buffer->size;
}

static inline void buffer_add(struct buffer *buffer, const void *bytes, size_t size) {
    if (size)
        memcpy(buffer_reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static inline void buffer_char(struct buffer *buffer, char byte) {
    *buffer_reserve(buffer, 1) = byte;
    buffer->size++;
}

static inline void buffer_text(struct buffer *buffer, const char *text) {
    buffer_add(buffer, text, strlen(text));
}

void buffer_repeat(struct buffer *buffer, const char *text, size_t times);
void buffer_unsigned(struct buffer *buffer, uint64_t value);
void buffer_signed(struct buffer *buffer, int64_t value);

/* With the fewest of 15 to 17 digits that read back exactly. */
void buffer_double(struct buffer *buffer, double value);
void buffer_printf(struct buffer *buffer, const char *format, ...) ZTRACE__PRINTF(2, 3);
void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments)
    ZTRACE__PRINTF(2, 0);

/* The contents with a NUL after them, valid until the next change. */
char *buffer_string(struct buffer *buffer);
void buffer_flush(struct buffer *buffer);

/* Flushes first, if there is a file, and leaves it open. */
void buffer_free(struct buffer *buffer);

/* sprintf into new memory. */
char *format_text(const char *format, ...) ZTRACE__PRINTF(1, 2);

#endif
