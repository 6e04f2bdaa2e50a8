/* Text from traces and users, which may hold any bytes. */
#ifndef TOOL_BASE_TEXT_H
#define TOOL_BASE_TEXT_H

#include "tool/base/buffer.h"

#include <stdbool.h>

#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the first character, or 0 if it is not valid UTF-8. `size` is at least 1. */
size_t utf8_decode(const char *text, size_t size, uint32_t *code);

/* Controls, line separators and marks that reorder text: what must not be shown as it is. */
bool is_control_code(uint32_t code);

/* Appends valid UTF-8: each bad byte becomes U+FFFD. */
void text_add_valid(struct buffer *out, const char *text, size_t size);

/* Appends what is safe on one line of a terminal: the rest becomes \n, \x1b, \u202e... */
void text_add_safe(struct buffer *out, const char *text, size_t size);

/* Appends it with each `mark` twice, as CSV's quotes and the % of a trace's name need. */
void text_add_doubling(struct buffer *out, const char *text, size_t size, char mark);

/* The columns that safe text takes on a terminal. */
size_t text_width(const char *text);

/* How many bytes of safe text fit in so many columns. */
size_t text_fit(const char *text, size_t width);

bool text_equal_ignoring_case(const char *a, const char *b);
bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* A new copy without the white space at its ends. */
char *text_trimmed(const char *text, size_t size);

/* The part after the last / or \. */
const char *path_base_name(const char *path);

/* On any system: it begins with a slash of either kind, or a drive. */
bool path_is_absolute(const char *path);

/* Whole-text match with * and ?, ignoring ASCII case; \ makes the next character plain. */
bool glob_match(const char *pattern, const char *text);

/* Finds what a mistyped word was meant to be: set `typed`, offer each candidate, read `best`,
 * which stays NULL if none is close. */
struct suggestion {
    const char *typed, *best;
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);

#endif
