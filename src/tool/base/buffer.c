#include "tool/base/buffer.h"

#include "format/bytes.h"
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

/* The eight digits of a number below 10^8, a byte each, the first lowest. Each step halves all the
 * groups of digits at once, dividing by a multiplication that is exact for so few. */
static uint64_t eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t high = fours * 5243 >> 19 & 0x7f0000007fU;
    uint64_t twos = high | (fours - high * 100) << 16;
    high = twos * 103 >> 10 & 0x000f000f000f000fU;
    return high | (twos - high * 10) << 8;
}

void buffer_unsigned(struct buffer *buffer, uint64_t value) {
    const uint64_t zeros = 0x3030303030303030U, group = 100000000;
    uint32_t rest[2];
    size_t count = 0;
    for (; value >= group; value /= group)
        rest[count++] = (uint32_t)(value % group);
    char *at = buffer_reserve(buffer, 3 * 8);
    uint64_t digits = eight_digits((uint32_t)value);
    unsigned leading = ZTRACE__LOW_BIT(digits | 1ULL << 56) / 8;
    ztrace__store64(at, digits >> 8 * leading | zeros);
    for (at += 8 - leading; count; at += 8)
        ztrace__store64(at, eight_digits(rest[--count]) | zeros);
    buffer->size = (size_t)(at - buffer->data);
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
