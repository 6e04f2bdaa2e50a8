/* Allocations: the peak and what was live then, what was never freed, churn, and unmatched frees.
 *
 * The filter's names choose pools ("heap" for the unnamed one), and its tracks and conditions the
 * allocations, wherever they are freed. Its ranges bound the peak, the churn and the leaks; blocks
 * from before them still count as live. longer_than leaves shorter-lived blocks out of the churn.
 */
#ifndef TOOL_ANALYSE_MEMORY_H
#define TOOL_ANALYSE_MEMORY_H

#include "tool/analyse/ranges.h"

struct amount {
    uint64_t count, bytes;
};

struct memory_figures {
    struct amount allocated;
    struct amount at_peak; /* live at the pool's peak */
    struct amount leaked;  /* allocated in the ranges, and still live at their end */
    uint64_t unmatched_frees;
    uint64_t missing_frees; /* blocks whose address was allocated again with no free between */
};

/* Pools are kept apart, since one is often carved out of another. */
struct memory_pool {
    const char *name;
    uint32_t process;
    int64_t peak_time;
    struct memory_figures figures;
};

struct memory_origin {
    uint32_t pool; /* an index in memory.pools */
    uint32_t site, stack, zone_site;
    struct memory_figures figures;
};

/* The origins of a pool that come down to one line: the user's own in the stack, else the site's.
 */
struct memory_line {
    uint32_t pool, line;
    const char *function, *file;   /* empty if unknown */
    uint32_t stack, zone_site;     /* of its origin that allocated most */
    uint32_t peak_zone, leak_zone; /* of those with most at the peak, and most leaked */
    struct memory_figures figures;
};

struct memory {
    ARRAY(struct memory_pool) pools;
    ARRAY(struct memory_origin) origins;
};

typedef ARRAY(struct memory_line) memory_line_list;

/* Told of each change to a pool's live bytes, in time order, with scan->context. The pools
 * have their names and processes by then, but no figures. */
typedef void memory_level_fn(void *context, const struct memory *memory, uint32_t pool,
                             int64_t time, uint64_t bytes);

/* `visit` may be NULL. */
struct memory memory_collect(struct trace *trace, const struct scan *scan, memory_level_fn *visit);
memory_line_list memory_by_line(const struct trace *trace, const struct memory *memory);
void memory_free(struct memory *memory);

void amount_add(struct amount *into, struct amount more);
void memory_figures_add(struct memory_figures *into, const struct memory_figures *from);

#endif
