#include "tool/base/units.h"

#include "format/quantity.h"
#include "tool/base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define SECOND ZTRACE__SECOND

bool parse_duration(const char *text, int64_t *ns) {
    uint64_t duration;
    bool good = ztrace__parse_duration(ztrace__string(text), &duration);
    *ns = good ? (int64_t)duration : 0;
    return good;
}

bool parse_size(const char *text, uint64_t *bytes) {
    return ztrace__parse_size(ztrace__string(text), bytes);
}

bool parse_percent(const char *text, double *fraction) {
    static const ztrace__unit billionths_in[] = {{"%", SECOND / 100}, {"", 0}};
    uint64_t billionths;
    if (!(parse_count(text, &billionths) && !billionths) &&
        !ztrace__parse_quantity(ztrace__string(text), billionths_in, &billionths))
        return false;
    *fraction = (double)billionths / 1e9;
    return true;
}

bool parse_count(const char *text, uint64_t *count) {
    return ztrace__parse_count(ztrace__string(text), count);
}

bool parse_period(const char *text, int64_t *ns) {
    static const ztrace__unit microhertz_in[] = {{"fps,hz", 1000000}, {"khz", SECOND}, {"", 0}};
    uint64_t microhertz;
    bool good =
        ztrace__parse_quantity(ztrace__string(text), microhertz_in, &microhertz) && microhertz;
    *ns = good ? (int64_t)(1000000 * SECOND / microhertz) : 0;
    return good;
}

bool is_unit(const char *word) {
    char *one = format_text("1 %s", word);
    int64_t ns;
    uint64_t number;
    double fraction;
    bool fits =
        !parse_count(one, &number) && (parse_duration(one, &ns) || parse_period(one, &ns) ||
                                       parse_size(one, &number) || parse_percent(one, &fraction));
    free(one);
    return fits;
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
