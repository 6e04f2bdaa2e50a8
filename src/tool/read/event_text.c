/* Formats messages and zone texts, whose arguments were stored when they were recorded. The format
 * comes from the trace, so printf sees only conversions that were put together here. */
#include "format/conversion.h"
#include "tool/read/scan.h"

#include <stdio.h>
#include <stdlib.h>

struct printer {
    const struct event *event;
    unsigned value;
    size_t text_at;
    char *out;
    size_t room, length;
};

static void print_bytes(struct printer *printer, const char *bytes, size_t size) {
    if (printer->length < printer->room)
        memcpy(printer->out + printer->length, bytes,
               ZTRACE__MIN(size, printer->room - printer->length));
    printer->length += size;
}

static uint64_t next_value(struct printer *printer) {
    return event_value(printer->event, printer->value++);
}

static int next_width(struct printer *printer, int written) {
    int width = written == ZTRACE__FROM_ARGUMENT ? (int32_t)next_value(printer) : written;
    return ZTRACE__MAX(ZTRACE__MIN(width, ZTRACE__WIDEST), -ZTRACE__WIDEST);
}

/* The text, if there is any, is known to end with a NUL. */
static const char *next_string(struct printer *printer) {
    if (printer->text_at == printer->event->text_size)
        return NULL;
    const char *string = printer->event->text + printer->text_at;
    printer->text_at += strlen(string) + 1;
    return string;
}

static unsigned long long narrowed(uint64_t value, char length, bool is_signed) {
    unsigned bits = length == 'H' ? 8 : length == 'h' ? 16 : length ? 64 : 32;
    uint64_t sign = is_signed ? 1ULL << (bits - 1) : 0;
    return ((value & UINT64_MAX >> (64 - bits)) ^ sign) - sign;
}

/* Writes "%", each flag once, "*" and the tail. */
static const char *make_format(char format[16], ztrace__text flags, const char *tail, char letter) {
    size_t size = 0;
    format[size++] = '%';
    for (const char *flag = "-+ #0"; *flag; flag++)
        if (memchr(flags.data, *flag, flags.size) || (*flag == '#' && letter == 'p'))
            format[size++] = *flag;
    snprintf(format + size, 16 - size, "*%s%c", tail, letter == 'p' ? 'x' : letter);
    return format;
}

/* Returns false if the event has no argument for it. */
static bool print_conversion(struct printer *printer, const ztrace__conversion *conversion) {
    char format[16], letter = conversion->letter;
    ztrace__text flags = conversion->flags;
    int width = conversion->width == ZTRACE__NOT_GIVEN ? 0 : next_width(printer, conversion->width);
    int precision = next_width(printer, conversion->precision), length;
    const char *string = letter == 's' ? next_string(printer) : NULL;
    uint64_t value = letter == 's' || letter == '%' ? 0 : next_value(printer);
    size_t room = printer->room - ZTRACE__MIN(printer->length, printer->room);
    char *out = room ? printer->out + printer->length : NULL;
    if (printer->value > printer->event->count || (letter == 's' && !string))
        return false;
    if (letter == '%')
        length = snprintf(out, room, "%%");
    else if (letter == 's' || (letter == 'p' && !value))
        length = snprintf(out, room, make_format(format, flags, "", 's'), width,
                          string ? string : "(nil)");
    else if (letter == 'c')
        length =
            snprintf(out, room, make_format(format, flags, "", 'c'), width, (unsigned char)value);
    else if (ztrace__is_one_of(letter, ZTRACE__REAL_LETTERS))
        length = snprintf(out, room, make_format(format, flags, ".*", letter), width, precision,
                          double_of(value));
    else
        length = snprintf(
            out, room, make_format(format, flags, ".*ll", letter), width, precision,
            letter == 'p' ? value
                          : narrowed(value, conversion->length, ztrace__is_one_of(letter, "di")));
    printer->length += (size_t)ZTRACE__MAX(length, 0);
    return true;
}

static void print_format(struct printer *printer, const char *format) {
    for (;;) {
        ztrace__conversion conversion;
        size_t plain = strcspn(format, "%");
        print_bytes(printer, format, plain);
        if (!format[plain])
            return;
        format = ztrace__get_conversion(format + plain + 1, &conversion);
        if (!conversion.letter || !print_conversion(printer, &conversion))
            return;
    }
}

size_t event_text(const struct trace *trace, const struct event *event, char *out, size_t size) {
    struct printer printer = {.event = event, .out = out, .room = size};
    if (event->text_size && event->text[event->text_size - 1])
        print_bytes(&printer, event->text, event->text_size);
    else
        print_format(&printer, trace_site(trace, event->site)->name);
    if (size)
        out[ZTRACE__MIN(printer.length, size - 1)] = 0;
    return printer.length;
}
