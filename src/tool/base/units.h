/* Quantities as people type and read them. */
#ifndef TOOL_BASE_UNITS_H
#define TOOL_BASE_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Each allows either case and spaces around the number and the unit, and refuses all else. */
bool parse_duration(const char *text, int64_t *ns); /* 10ms, 1.5 s, 1m30s; only 0 needs no unit */
bool parse_size(const char *text, uint64_t *bytes); /* 4096, 64k, 1.5 GiB; in powers of 1024 */
bool parse_percent(const char *text, double *fraction); /* 10% gives 0.1; only 0 needs no % */
bool parse_period(const char *text, int64_t *ns);       /* 60fps, 59.94 Hz, 1kHz: the time of one */
bool parse_count(const char *text, uint64_t *count);

/* Whether any of those takes the word after a number. */
bool is_unit(const char *word);

/* Returned by value, so that show_duration(ns).text can be an argument of printf. */
struct shown {
    char text[40];
};

struct shown show_duration(int64_t ns);  /* 1.25 ms: three digits */
struct shown show_time(int64_t ns);      /* 1.250032s: a moment, in the form that --from takes */
struct shown show_size(uint64_t bytes);  /* 1.25 MiB */
struct shown show_count(uint64_t count); /* 1,250,000 */
struct shown show_percent(double part, double whole); /* 12.5%, or - if the whole is 0 */

/* For sums of untrusted numbers: they stop at the ends of the range. */
static inline int64_t add_clamped(int64_t a, int64_t b) {
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? (b < 0 ? INT64_MIN : INT64_MAX) : sum;
}

static inline int64_t subtract_clamped(int64_t a, int64_t b) {
    int64_t rest;
    return __builtin_sub_overflow(a, b, &rest) ? (b > 0 ? INT64_MIN : INT64_MAX) : rest;
}

static inline void count_up(uint32_t *count, uint32_t more) {
    if (__builtin_add_overflow(*count, more, count))
        *count = UINT32_MAX;
}

#endif
