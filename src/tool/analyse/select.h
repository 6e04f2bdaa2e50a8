/* Turns the filters that a user types into a scan's filter. */
#ifndef TOOL_ANALYSE_SELECT_H
#define TOOL_ANALYSE_SELECT_H

#include "tool/read/scan.h"

struct patterns {
    const char *const *items;
    size_t count;
};

/* What is NULL or 0 selects everything. */
struct selection {
    const char *from, *to; /* "1.5s" after the start, "-2s" before the end, "@123ns" on the clock */
    const char *frames, *series; /* "120" or "120-130" */
    const char *during;
    struct patterns tracks, names, conditions;
    int64_t longer_than;
};

/* Fills in scan->filter, for select_free. Returns NULL, or a message for the caller to free. */
char *select_filter(struct trace *trace, const struct selection *selection, struct scan *scan);
void select_free(struct filter *filter);

/* NULL if something in the trace has a name that fits, else a message for the caller to free. */
char *select_unknown_name(const struct trace *trace, const char *pattern);

#endif
