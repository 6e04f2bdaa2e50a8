/* Compares two sets of runs, A and B, zone by zone, and tells noise from change. Zones match by
 * name and function, so that moved lines still match. Each series of frames is a row too. */
#ifndef TOOL_ANALYSE_DIFF_H
#define TOOL_ANALYSE_DIFF_H

#include "tool/analyse/ranges.h"
#include "tool/base/map.h"

enum verdict {
    VERDICT_SAME, /* within the noise */
    VERDICT_SLOWER,
    VERDICT_FASTER,
    VERDICT_NEW,
    VERDICT_VANISHED
};

/* One zone in one run. Times are for one call. */
struct diff_sample {
    double count, mean, self, median, p99;
    double mean_error, median_error; /* standard errors, from the spread inside the run */
};

struct diff_side {
    ARRAY(struct diff_sample) runs; /* those in which it occurs */
    struct diff_sample average;
};

struct diff_row {
    char *name, *function, *file; /* the file and line are B's where it has them */
    uint32_t line;
    bool is_frame;
    struct diff_side sides[2];
    enum verdict verdict;
    double change, noise; /* in the time of one call, as fractions of A's */
    bool by_median;       /* they are those of the median, as the mean showed no change */
    double impact;        /* the change in self time for a run, in nanoseconds */
    bool minor;           /* too small a part of the run to fail a check */
};

/* All zero is empty. It keeps nothing of a trace, so each can be closed once it is added. */
struct diff {
    ARRAY(struct diff_row) rows; /* after diff_finish: real changes first, by size of impact */
    struct interner keys;
    unsigned run_count[2];
};

/* `side` is 0 for A and 1 for B. */
void diff_add_run(struct diff *diff, int side, struct trace *trace, const struct scan *scan);
void diff_finish(struct diff *diff);

/* Whether it is clearly slower by more than this fraction. */
bool diff_row_fails(const struct diff_row *row, double limit);
void diff_free(struct diff *diff);

#endif
