/* Where the slowest zones that match can be. The index knows the longest zone of each run, so it
 * can rule out nearly all of a trace before any of it is read. */
#ifndef TOOL_SERVE_SHORTLIST_H
#define TOOL_SERVE_SHORTLIST_H

#include "tool/serve/answers.h"

struct wanted_zones {
    size_t count;
    int64_t track, level, longest; /* negative for any, but for the last */
    bool (*site_fits)(void *context, uint32_t site);
    void *context;
};

struct shortlist {
    range_list ranges; /* within the query's; none if the index is no help */
    ARRAY(uint32_t) tracks;
    int64_t least; /* they touch every zone that matches and is this long */
};

struct shortlist shortlist_make(const struct query *query, const struct wanted_zones *wanted);

/* The scan, narrowed to the list. */
struct scan shortlist_scan(const struct shortlist *list, struct scan scan);
void shortlist_free(struct shortlist *list);

#endif
