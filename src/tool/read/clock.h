/* Turns a run's ticks into nanoseconds, by straight lines between readings of both clocks. */
#ifndef TOOL_READ_CLOCK_H
#define TOOL_READ_CLOCK_H

#include "tool/base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* Whatever a file claims is held to these, so that sums and differences of times cannot overflow.
 * The second is 18 years of uptime. */
#define TICKS_LIMIT (1ULL << 62)
#define MONOTONIC_LIMIT (1ULL << 59)

struct clock_line {
    uint64_t ticks; /* where it begins; it ends where the next begins */
    int64_t ns;
    double slope;
};

struct clock {
    ARRAY(struct clock_pair { uint64_t ticks, ns; }) pairs;
    ARRAY(struct clock_line) lines; /* from tick 0 on; the last begins past TICKS_LIMIT */
    int64_t shift;                  /* from the run's monotonic clock to the timeline */
    double ns_per_tick;             /* over the whole run */
    uint64_t held;
};

void clock_add_pair(struct clock *clock, uint64_t ticks, uint64_t ns);

/* Draws the lines. Returns false if the pairs do not tell the rate, and one had to be guessed. */
bool clock_fit(struct clock *clock, bool ticks_are_ns);

/* Later fits keep the times up to here, so that what a running program has shown does not move. */
void clock_hold(struct clock *clock, uint64_t ticks);
void clock_free(struct clock *clock);

const struct clock_line *clock_line_at(const struct clock *clock, uint64_t ticks);

/* The cast to double drops the x87's extra bits, so that every CPU gives the same times. */
static inline int64_t whole_product(int64_t ticks, double slope) {
    return (int64_t)(double)((double)ticks * slope);
}

static inline int64_t clock_line_time(const struct clock_line *line, uint64_t ticks) {
    return line->ns + whole_product((int64_t)(ticks - line->ticks), line->slope);
}

/* Never decreases as the ticks grow. */
int64_t clock_time(const struct clock *clock, uint64_t ticks);

/* Puts a reading of the run's monotonic clock on the timeline. */
int64_t clock_place(const struct clock *clock, uint64_t ns);

#endif
