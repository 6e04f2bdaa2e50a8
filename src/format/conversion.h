/* printf conversions, as the recorder and the tool must both read them.
 *
 * A message stores one value for each `*` and each numeric argument: integers extended to 64 bits,
 * doubles as their bits. Its strings follow one another in the text, each ended by a NUL. A text
 * that does not end with a NUL is the finished message. */
#ifndef ZTRACE__CONVERSION_H
#define ZTRACE__CONVERSION_H

#include "format/bytes.h"

enum {
    ZTRACE__NOT_GIVEN = -1,
    ZTRACE__FROM_ARGUMENT = -2,
    ZTRACE__WIDEST = 9999
};

#define ZTRACE__REAL_LETTERS "eEfFgGaA"

typedef struct ztrace__conversion {
    ztrace__text flags;
    int width, precision;
    char length; /* h, l, j, z, t or 0; H for hh and L for ll */
    char letter; /* 0 if only the program's own printf can do it */
} ztrace__conversion;

ZTRACE__FN ZTRACE__NOINLINE int ztrace__is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__get_width(const char **at, int otherwise) {
    int width = 0;
    if (**at == '*') {
        ++*at;
        return ZTRACE__FROM_ARGUMENT;
    }
    for (; **at >= '0' && **at <= '9' && width <= ZTRACE__WIDEST / 10; ++*at)
        otherwise = width = width * 10 + (**at - '0');
    return otherwise;
}

/* `at` is just past the percent sign. Returns where the conversion ends. */
ZTRACE__FN const char *ztrace__get_conversion(const char *at, ztrace__conversion *conversion) {
    conversion->flags = ztrace__text_of(at, strspn(at, "-+ #0"));
    at += conversion->flags.size;
    conversion->width = ztrace__get_width(&at, ZTRACE__NOT_GIVEN);
    conversion->precision = ZTRACE__NOT_GIVEN;
    if (*at == '.') {
        at++;
        conversion->precision = ztrace__get_width(&at, 0);
    }
    char length = (char)(ztrace__is_one_of(*at, "hljzt") ? *at++ : 0);
    const char *letters = !length         ? "diouxXcsp%" ZTRACE__REAL_LETTERS
                          : length == 'l' ? "diouxX" ZTRACE__REAL_LETTERS
                                          : "diouxX";
    if (*at == length && ztrace__is_one_of(length, "hl")) {
        length = *at++ == 'h' ? 'H' : 'L';
        letters = "diouxX";
    }
    conversion->length = length;
    conversion->letter = (char)(ztrace__is_one_of(*at, letters) ? *at++ : 0);
    return at;
}

#endif
