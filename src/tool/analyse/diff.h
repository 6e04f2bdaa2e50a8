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

/* A zone in the average run of those that have it. Times are for one call. */
struct diff_figures {
    double count, mean, self, median, p99;
};

/* Of the mean or of the median. Floats, as there may be millions of rows. */
struct diff_variance {
    float between; /* the sum of the runs' squared distances from their average */
    float inside;  /* the sum of their squared standard errors */
};

struct diff_side {
    struct diff_figures average;
    struct diff_variance of_mean, of_median;
    uint32_t runs;
};

struct diff_row {
    const char *name, *function, *file; /* the file and line are B's where it has them */
    struct diff_side sides[2];
    double change, noise; /* in the time of one call, as fractions of A's */
    double impact;        /* the change in self time for a run, in nanoseconds */
    uint32_t line;
    uint8_t verdict;
    bool is_frame;
    bool by_median; /* change and noise are those of the median, as the mean showed no change */
    bool minor;     /* too small a part of the run to fail a check */
};

/* All zero is empty. It keeps nothing of a trace, so each can be closed once it is added. */
struct diff {
    ARRAY(struct diff_row) rows;
    struct interner keys, texts;
    unsigned run_count[2];
};

typedef ARRAY(const struct diff_row *) diff_row_list;

/* `side` is 0 for A and 1 for B. */
void diff_add_run(struct diff *diff, int side, struct trace *trace, const struct scan *scan);
void diff_finish(struct diff *diff);

/* The rows that are wanted, or with NULL all, the first so many in order: real changes before the
 * rest, each by size of impact. */
diff_row_list diff_rank(const struct diff *diff, bool (*is_wanted)(const struct diff_row *row),
                        size_t first);

const char *diff_verdict_name(const struct diff_row *row);

/* Whether it is clearly slower by more than this fraction. */
bool diff_row_fails(const struct diff_row *row, double limit);
void diff_free(struct diff *diff);

#endif
