/* The time spent in each category, which is not the sum of its sites' totals: they nest. */
#ifndef TOOL_ANALYSE_CATEGORIES_H
#define TOOL_ANALYSE_CATEGORIES_H

#include "tool/base/map.h"
#include "tool/read/scan.h"

/* Indexed like `names`; the caller frees it. */
int64_t *category_totals(struct trace *trace, const struct scan *scan,
                         const struct interner *names);

#endif
