#include "tool/base/buffer.h"

#include "tool/base/alloc.h"

enum {
    FILE_BUFFER_SIZE = 1 << 16
};

void buffer_make_room(struct buffer *buffer, size_t size) {
    buffer_flush(buffer);
    size_t wanted = ZTRACE__MAX(buffer->size + size + 1, buffer->file ? FILE_BUFFER_SIZE : 32);
    if (!buffer->data || wanted > buffer->capacity)
        buffer->data = array_grow(buffer->data, &buffer->capacity, wanted, 1);
}

void buffer_repeat(struct buffer *buffer, const char *text, size_t times) {
    while (times--)
        buffer_text(buffer, text);
}

void buffer_unsigned(struct buffer *buffer, uint64_t value) {
    size_t length = 1;
    for (uint64_t power = 10; length < 20 && value >= power; power *= 10)
        length++;
    char *end = buffer_reserve(buffer, length) + length;
    buffer->size += length;
    for (; value >= 100; value /= 100) {
        unsigned pair = (unsigned)(value % 100);
        *--end = (char)('0' + pair % 10);
        *--end = (char)('0' + pair / 10);
    }
    *--end = (char)('0' + value % 10);
    if (value >= 10)
        *--end = (char)('0' + value / 10);
}

void buffer_signed(struct buffer *buffer, int64_t value) {
    if (value < 0)
        buffer_char(buffer, '-');
    buffer_unsigned(buffer, value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

void buffer_double(struct buffer *buffer, double value) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, value);
        if (strtod(text, NULL) == value)
            break;
    }
    buffer_text(buffer, text);
}

void buffer_vprintf(struct buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *place = buffer_reserve(buffer, 0);
    size_t room = buffer->capacity - buffer->size;
    int length = vsnprintf(place, room, format, arguments);
    if (length > 0 && (size_t)length >= room)
        vsnprintf(buffer_reserve(buffer, (size_t)length), (size_t)length + 1, format, again);
    buffer->size += length > 0 ? (size_t)length : 0;
    va_end(again);
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(buffer, format, arguments);
    va_end(arguments);
}

char *buffer_string(struct buffer *buffer) {
    *buffer_reserve(buffer, 0) = '\0';
    return buffer->data;
}

void buffer_flush(struct buffer *buffer) {
    if (!buffer->file || !buffer->size)
        return;
    fwrite(buffer->data, 1, buffer->size, buffer->file);
    buffer->size = 0;
}

void buffer_free(struct buffer *buffer) {
    buffer_flush(buffer);
    free(buffer->data);
    *buffer = (struct buffer){0};
}

char *format_text(const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    return buffer_string(&text);
}
