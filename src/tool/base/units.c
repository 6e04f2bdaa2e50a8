#include "tool/base/units.h"

#include "tool/base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

struct unit {
    const char *name;
    uint64_t scale;
};

#define SECOND 1000000000ULL
#define DIGITS "0123456789"

static const struct unit time_units[] = {{"ns", 1},
                                         {"us", 1000},
                                         {"\xc2\xb5s", 1000},
                                         {"\xce\xbcs", 1000},
                                         {"ms", 1000000},
                                         {"s", SECOND},
                                         {"sec", SECOND},
                                         {"m", 60 * SECOND},
                                         {"min", 60 * SECOND},
                                         {"h", 3600 * SECOND},
                                         {0}};
static const struct unit size_units[] = {
    {"", 1},          {"b", 1},          {"k", 1 << 10},     {"kb", 1 << 10},     {"kib", 1 << 10},
    {"m", 1 << 20},   {"mb", 1 << 20},   {"mib", 1 << 20},   {"g", 1 << 30},      {"gb", 1 << 30},
    {"gib", 1 << 30}, {"t", 1ULL << 40}, {"tb", 1ULL << 40}, {"tib", 1ULL << 40}, {0}};
static const struct unit percent_units[] = {{"%", SECOND / 100}, {0}};
static const struct unit no_units[] = {{"", 1}, {0}};

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Returns its scale, or 0. */
static uint64_t read_unit(const char **text, const struct unit *units) {
    char name[8] = "";
    const char *start = skip_spaces(*text);
    size_t size = strcspn(start, DIGITS ". \t\r\n");
    if (size >= sizeof name)
        return 0;
    memcpy(name, start, size);
    *text = skip_spaces(start + size);
    while (units->name && !text_equal_ignoring_case(units->name, name))
        units++;
    return units->scale;
}

/* The whole part stays an integer, so that a time in nanoseconds is exact however large. */
static bool read_quantity(const char **text, const struct unit *units, uint64_t *result) {
    const char *next = skip_spaces(*text);
    uint64_t whole = 0;
    double fraction = 0, place = 1;
    if (!isdigit((unsigned char)next[*next == '.']))
        return false;
    for (; isdigit((unsigned char)*next); next++)
        if (__builtin_mul_overflow(whole, 10U, &whole) ||
            __builtin_add_overflow(whole, (unsigned)(*next - '0'), &whole))
            return false;
    if (*next == '.')
        for (next++; isdigit((unsigned char)*next); next++)
            fraction += (*next - '0') * (place /= 10);
    uint64_t scale = read_unit(&next, units);
    *text = next;
    *result = 0;
    if (!scale)
        return false;
    return !__builtin_mul_overflow(whole, scale, &whole) &&
           !__builtin_add_overflow(whole, (uint64_t)llround(fraction * (double)scale), result);
}

static bool parse_quantity(const char *text, const struct unit *units, uint64_t *result) {
    return read_quantity(&text, units, result) && !*text;
}

bool parse_duration(const char *text, int64_t *ns) {
    uint64_t part;
    *ns = 0;
    if (parse_count(text, &part))
        return part == 0;
    do {
        if (!read_quantity(&text, time_units, &part) || __builtin_add_overflow(*ns, part, ns))
            return false;
    } while (*text);
    return true;
}

bool parse_size(const char *text, uint64_t *bytes) {
    return parse_quantity(text, size_units, bytes);
}

bool parse_percent(const char *text, double *fraction) {
    uint64_t billionths;
    if (!parse_quantity(text, percent_units, &billionths))
        return false;
    *fraction = (double)billionths / 1e9;
    return true;
}

bool parse_count(const char *text, uint64_t *count) {
    return !strchr(text, '.') && parse_quantity(text, no_units, count);
}

/* Three digits, in the first of `names` that leaves fewer than four before the point. */
static struct shown show_scaled(double value, double step, const char *const *names) {
    struct shown shown;
    const char *const *name = names;
    for (; fabs(value) >= 999.5 && name[1]; name++)
        value /= step;
    int decimals = name == names || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, *name);
    return shown;
}

struct shown show_duration(int64_t ns) {
    return show_scaled((double)ns, 1000, (const char *const[]){"ns", "us", "ms", "s", NULL});
}

struct shown show_size(uint64_t bytes) {
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
    return show_scaled((double)bytes, 1024, names);
}

struct shown show_time(int64_t ns) {
    struct shown shown;
    snprintf(shown.text, sizeof shown.text, "%s%" PRId64 ".%06ds", ns < 0 ? "-" : "",
             (int64_t)imaxabs(ns / (int64_t)SECOND), (int)imaxabs(ns % (int64_t)SECOND / 1000));
    return shown;
}

struct shown show_count(uint64_t count) {
    struct shown shown = {""};
    char digits[24], *out = shown.text;
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return shown;
}

struct shown show_percent(double part, double whole) {
    struct shown shown = {"-"};
    if (whole != 0)
        snprintf(shown.text, sizeof shown.text, "%.1f%%", 100 * part / whole);
    return shown;
}
