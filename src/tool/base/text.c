#include "tool/base/text.h"

#include "tool/base/alloc.h"

#include <ctype.h>

size_t utf8_decode(const char *text, size_t size, uint32_t *code) {
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t first = (uint8_t)text[0];
    *code = first;
    if (first < 0x80)
        return 1;
    size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
    if (first < 0xc2 || first > 0xf4 || length > size)
        return 0;
    uint32_t value = first & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (((uint8_t)text[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | ((uint8_t)text[i] & 0x3fU);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *code = value;
    return length;
}

bool is_control_code(uint32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

/* Appends the printable ASCII that the text begins with, and returns its size. */
static size_t add_printable(struct buffer *out, const char *text, size_t size) {
    size_t count = 0;
    while (count < size && text[count] >= ' ' && text[count] <= '~')
        count++;
    buffer_add(out, text, count);
    return count;
}

void text_add_valid(struct buffer *out, const char *text, size_t size) {
    for (size_t at = 0; at < size && (at += add_printable(out, text + at, size - at)) < size;) {
        uint32_t code;
        size_t length = utf8_decode(text + at, size - at, &code);
        if (length)
            buffer_add(out, text + at, length);
        else
            buffer_text(out, UTF8_REPLACEMENT);
        at += length ? length : 1;
    }
}

static void add_escape(struct buffer *out, uint32_t code) {
    if (code == '\n' || code == '\r' || code == '\t')
        buffer_text(out, code == '\n' ? "\\n" : code == '\r' ? "\\r" : "\\t");
    else
        buffer_printf(out, code > 0xff ? "\\u%04x" : "\\x%02x", (unsigned)code);
}

void text_add_safe(struct buffer *out, const char *text, size_t size) {
    for (size_t at = 0; at < size && (at += add_printable(out, text + at, size - at)) < size;) {
        uint32_t code;
        size_t length = utf8_decode(text + at, size - at, &code);
        if (length && !is_control_code(code))
            buffer_add(out, text + at, length);
        else
            add_escape(out, code);
        at += length ? length : 1;
    }
}

void text_add_doubling(struct buffer *out, const char *text, size_t size, char mark) {
    char *to = buffer_reserve(out, 2 * size);
    for (size_t at = 0; at < size; at++) {
        to[0] = to[1] = text[at];
        to += 1 + (text[at] == mark);
    }
    out->size = (size_t)(to - out->data);
}

/* The main blocks of combining and of wide characters; wcwidth would depend on the locale. */
static size_t code_width(uint32_t code) {
    static const struct {
        uint32_t first, last, width;
    } blocks[] = {{0x300, 0x36f, 0},     {0x1100, 0x115f, 2},  {0x1160, 0x11ff, 0},
                  {0x1ab0, 0x1aff, 0},   {0x1dc0, 0x1dff, 0},  {0x200b, 0x200d, 0},
                  {0x20d0, 0x20f0, 0},   {0x2e80, 0xa4cf, 2},  {0xac00, 0xd7a3, 2},
                  {0xf900, 0xfaff, 2},   {0xfe00, 0xfe0f, 0},  {0xfe20, 0xfe2f, 0},
                  {0xfe30, 0xfe6b, 2},   {0xff01, 0xff60, 2},  {0xffe0, 0xffe6, 2},
                  {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2}};
    for (size_t i = 0; i < ZTRACE__COUNT(blocks) && code >= blocks[i].first; i++)
        if (code <= blocks[i].last)
            return blocks[i].width;
    return 1;
}

/* Walks the text while it fits in `limit` columns. Returns the bytes walked. */
static size_t measure(const char *text, size_t limit, size_t *width) {
    size_t at = 0, size = strlen(text);
    for (*width = 0; at < size;) {
        uint32_t code;
        size_t length = utf8_decode(text + at, size - at, &code);
        if (*width + code_width(code) > limit)
            break;
        *width += code_width(code);
        at += length ? length : 1;
    }
    return at;
}

size_t text_width(const char *text) {
    size_t width;
    measure(text, SIZE_MAX, &width);
    return width;
}

size_t text_fit(const char *text, size_t width) {
    size_t used;
    return measure(text, width, &used);
}

static bool same_letter(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

bool text_equal_ignoring_case(const char *a, const char *b) {
    for (; *a && same_letter(*a, *b); b++)
        a++;
    return !*a && !*b;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
}

char *text_trimmed(const char *text, size_t size) {
    for (; size && isspace((unsigned char)*text); size--)
        text++;
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    return copy_bytes(text, size);
}

bool path_is_absolute(const char *path) {
    return path[0] == '/' || path[0] == '\\' || (isalpha((unsigned char)path[0]) && path[1] == ':');
}

const char *path_base_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}

static const char *after_character(const char *text) {
    for (text++; ((uint8_t)*text & 0xc0) == 0x80;)
        text++;
    return text;
}

bool glob_match(const char *pattern, const char *text) {
    const char *star = NULL, *star_text = NULL;
    while (*text) {
        const char *plain = pattern[0] == '\\' && pattern[1] ? pattern + 1 : pattern;
        if (*pattern == '*') {
            star = ++pattern;
            star_text = text;
        } else if (*pattern == '?') {
            pattern++;
            text = after_character(text);
        } else if (same_letter(*plain, *text)) {
            pattern = plain + 1;
            text++;
        } else if (star) {
            pattern = star;
            text = star_text = after_character(star_text);
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}

enum {
    LONGEST_WORD = 63
};

/* Insertions, deletions, changes and swaps of neighbours, ignoring case. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size) {
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            int best = (int)(i + j);
            if (i && j) {
                best = ZTRACE__MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = ZTRACE__MIN(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            }
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = ZTRACE__MIN(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[a_size][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate) {
    const char *typed = suggestion->typed;
    size_t size = strlen(typed), candidate_size = strlen(candidate);
    if (!size || !candidate_size || size > LONGEST_WORD || candidate_size > LONGEST_WORD)
        return;
    size_t allowed = (size + 2) / 3;
    size_t distance = ZTRACE__MAX(size, candidate_size) - ZTRACE__MIN(size, candidate_size);
    if (distance <= allowed)
        distance = edit_distance(typed, size, candidate, candidate_size);
    bool contained = (size >= 3 && strstr(candidate, typed)) ||
                     (candidate_size >= 3 && text_starts_with(typed, candidate));
    if (contained)
        distance = ZTRACE__MIN(distance, allowed);
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
