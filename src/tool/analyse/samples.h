/* Where samples fell: by stack, function, line and zone. Weights are nanoseconds, or a counter's
 * counts. The filter's names, conditions and least duration choose zones, and so what fell in them.
 */
#ifndef TOOL_ANALYSE_SAMPLES_H
#define TOOL_ANALYSE_SAMPLES_H

#include "tool/analyse/place.h"
#include "tool/analyse/tree.h"

struct share {
    uint64_t count;
    int64_t weight;
};

/* Those with one stack and one innermost zone. */
struct sample_group {
    uint32_t stack, zone_site;
    struct share share;
};

struct samples {
    ARRAY(struct sample_group) groups;
    struct share total;
};

/* `counter` is a name such as "cache-misses", or NULL for the samples of time. */
struct samples samples_collect(struct trace *trace, const struct scan *scan, const char *counter);
void samples_free(struct samples *samples);

/* Finished, for a flame graph. */
struct tree samples_tree(const struct trace *trace, const struct samples *samples);

enum sample_rows {
    SAMPLES_BY_FUNCTION, /* the user's inlined functions count as their own */
    SAMPLES_BY_SYMBOL,   /* only functions that were really called */
    SAMPLES_BY_LINE,     /* the user's lines: one that calls a library is charged its time */
    SAMPLES_BY_ZONE      /* each innermost zone, with the function that has most of it */
};

struct sample_row {
    struct place place; /* code without a name goes by its module's */
    const char *module; /* its path, or NULL */
    struct share self;
    struct share total; /* with what it called, and recursion once; of a zone: that function's */
    uint32_t zone_site; /* the zone that has most of `self`, or 0 */
};

typedef ARRAY(struct sample_row) sample_row_list;

/* Largest self first. */
sample_row_list samples_rows(const struct trace *trace, const struct samples *samples,
                             enum sample_rows by);

/* A gate for what happened inside the zones that the filter chooses. */
struct gate gate_of_zones(struct trace *trace, const struct scan *scan);

#endif
