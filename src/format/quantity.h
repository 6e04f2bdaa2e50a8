/* Lists, durations and sizes as people type them, for the library's settings and the tool's
 * options. Letter case and spaces make no difference. */
#ifndef ZTRACE__QUANTITY_H
#define ZTRACE__QUANTITY_H

#include "format/bytes.h"

#define ZTRACE__SECOND 1000000000ULL

typedef struct ztrace__unit {
    char names[16]; /* with commas between */
    uint64_t scale; /* 0 ends a table */
} ztrace__unit;

ZTRACE__SMALL ztrace__text ztrace__after(ztrace__text text, size_t count) {
    return ztrace__text_of(text.data + count, text.size - count);
}

ZTRACE__COLD ztrace__text ztrace__trim(ztrace__text text) {
    while (text.size && (uint8_t)text.data[0] <= ' ')
        text = ztrace__after(text, 1);
    while (text.size && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

/* Takes what comes before the separator, or everything, off the front of `rest`. */
ZTRACE__COLD ztrace__text ztrace__take_item(ztrace__text *rest, char separator) {
    const char *end = (const char *)memchr(rest->data, separator, rest->size);
    ztrace__text item = ztrace__text_of(rest->data, end ? (size_t)(end - rest->data) : rest->size);
    *rest = ztrace__trim(ztrace__after(*rest, item.size + (end != NULL)));
    return ztrace__trim(item);
}

ZTRACE__INLINE int ztrace__lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

ZTRACE__COLD int ztrace__same_word(ztrace__text a, ztrace__text b) {
    size_t same = 0;
    while (same < a.size && same < b.size &&
           ztrace__lower(a.data[same]) == ztrace__lower(b.data[same]))
        same++;
    return same == a.size && same == b.size;
}

/* The word's position in a list with commas between, or -1. */
ZTRACE__COLD int ztrace__find_word(ztrace__text word, const char *list) {
    ztrace__text rest = ztrace__string(list);
    for (int index = 0; index == 0 || rest.size; index++)
        if (ztrace__same_word(ztrace__trim(word), ztrace__take_item(&rest, ',')))
            return index;
    return -1;
}

ZTRACE__INLINE int ztrace__is_digit(ztrace__text text, size_t at) {
    return at < text.size && text.data[at] >= '0' && text.data[at] <= '9';
}

ZTRACE__SMALL uint64_t ztrace__take_unit(ztrace__text *text, const ztrace__unit *units) {
    size_t size = 0;
    while (size < text->size && !ztrace__is_digit(*text, size) && text->data[size] != '.')
        size++;
    while (units->scale && ztrace__find_word(ztrace__text_of(text->data, size), units->names) < 0)
        units++;
    *text = ztrace__after(*text, size);
    return size || !text->size ? units->scale : 0;
}

/* Adds a number and its unit, taken off the front of `text`, to `sum`. The whole part stays an
 * integer, so that a time in nanoseconds is exact however large. */
ZTRACE__COLD int ztrace__take_quantity(ztrace__text *text, const ztrace__unit *units,
                                       uint64_t *sum) {
    uint64_t whole = 0;
    double fraction = 0, place = 1;
    size_t at = 0;
    *text = ztrace__trim(*text);
    if (!ztrace__is_digit(*text, text->size && text->data[0] == '.'))
        return 0;
    for (; ztrace__is_digit(*text, at); at++) {
        unsigned digit = (unsigned)(text->data[at] - '0');
        if (whole > (UINT64_MAX - digit) / 10)
            return 0;
        whole = whole * 10 + digit;
    }
    if (at < text->size && text->data[at] == '.')
        for (at++; ztrace__is_digit(*text, at); at++)
            fraction += (text->data[at] - '0') * (place /= 10);
    *text = ztrace__after(*text, at);
    uint64_t scale = ztrace__take_unit(text, units),
             part = (uint64_t)(fraction * (double)scale * 2 + 1) / 2;
    if (!scale || part > UINT64_MAX - *sum || whole > (UINT64_MAX - *sum - part) / scale)
        return 0;
    *sum += whole * scale + part;
    return 1;
}

ZTRACE__SMALL int ztrace__parse_quantity(ztrace__text text, const ztrace__unit *units,
                                         uint64_t *result) {
    *result = 0;
    return ztrace__take_quantity(&text, units, result) && !text.size;
}

ZTRACE__SMALL int ztrace__parse_count(ztrace__text text, uint64_t *count) {
    static const ztrace__unit units[] = {{"", 1}, {"", 0}};
    return ztrace__parse_quantity(text, units, count) && !memchr(text.data, '.', text.size);
}

/* 10ms, 1.5 s, 1m30s. Only 0 needs no unit. */
ZTRACE__SMALL int ztrace__parse_duration(ztrace__text text, uint64_t *ns) {
    static const ztrace__unit units[] = {{"ns", 1},
                                         {"us,\xc2\xb5s,\xce\xbcs", 1000},
                                         {"ms", 1000000},
                                         {"s,sec", ZTRACE__SECOND},
                                         {"m,min", 60 * ZTRACE__SECOND},
                                         {"h", 3600 * ZTRACE__SECOND},
                                         {"", 0}};
    if (ztrace__parse_count(text, ns))
        return *ns == 0;
    *ns = 0;
    do {
        if (!ztrace__take_quantity(&text, units, ns))
            return 0;
    } while (text.size);
    return *ns <= INT64_MAX;
}

/* 4096, 64k, 1.5 GiB, in powers of 1024. */
ZTRACE__SMALL int ztrace__parse_size(ztrace__text text, uint64_t *bytes) {
    static const ztrace__unit units[] = {{",b", 1},
                                         {"k,kb,kib", 1 << 10},
                                         {"m,mb,mib", 1 << 20},
                                         {"g,gb,gib", 1 << 30},
                                         {"t,tb,tib", 1ULL << 40},
                                         {"", 0}};
    return ztrace__parse_quantity(text, units, bytes);
}

/* 1000, 10 kHz. */
ZTRACE__SMALL int ztrace__parse_rate(ztrace__text text, uint64_t *hertz) {
    static const ztrace__unit units[] = {{",hz", 1}, {"k,khz", 1000}, {"", 0}};
    return ztrace__parse_quantity(text, units, hertz);
}

#endif
