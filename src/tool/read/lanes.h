/* Each placed zone takes the first free lane of its track. Where zones nest, that is their depth.
 */
#ifndef TOOL_READ_LANES_H
#define TOOL_READ_LANES_H

#include "tool/base/heap.h"
#include "tool/base/map.h"
#include "tool/read/placed_blocks.h"

/* All zero at first, but for `are_spans`. */
struct lanes {
    bool are_spans;   /* none of them lies inside another */
    bool overlapping; /* some zones crossed */
    min_heap busy, free;
    ARRAY(int64_t) ends;
    struct map counted; /* by site: the end of the last finished zone that its total has counted */
};

/* Zones come in order of start, the longest first. Sets the lane, PLACED_INSIDE and ZONE_RECURSIVE.
 */
void lanes_place(struct lanes *lanes, struct placed_zone *zone);
void lanes_free(struct lanes *lanes);

#endif
