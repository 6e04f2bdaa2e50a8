#include "tool/read/lanes.h"

#include "tool/read/scan.h"

static void mark_recursion(struct lanes *lanes, struct placed_zone *zone) {
    const uint64_t *counted = map_find(&lanes->counted, zone->site);
    if ((zone->flags & PLACED_INSIDE) && counted && zone->end <= (int64_t)*counted)
        zone->flags |= ZONE_RECURSIVE;
    else if (!(zone->flags & ZONE_UNFINISHED))
        *map_at(&lanes->counted, zone->site) = (uint64_t)zone->end;
}

void lanes_place(struct lanes *lanes, struct placed_zone *zone) {
    while (lanes->busy.count && lanes->busy.items->key <= zone->start)
        heap_push(&lanes->free, (int64_t)heap_pop(&lanes->busy).value, 0);
    size_t lane = lanes->free.count ? (size_t)heap_pop(&lanes->free).key : lanes->ends.count;
    bool inside = lane && !lanes->are_spans && lanes->ends.items[lane - 1] >= zone->end;
    lanes->overlapping |= lane != lanes->busy.count || (lane && !inside);
    array_extend(&lanes->ends, lane + 1);
    lanes->ends.items[lane] = zone->end;
    heap_push(&lanes->busy, zone->end, lane);
    zone->lane = (uint32_t)lane;
    zone->flags |= inside ? PLACED_INSIDE : 0;
    if (!lanes->are_spans)
        mark_recursion(lanes, zone);
}

void lanes_free(struct lanes *lanes) {
    array_free(&lanes->busy);
    array_free(&lanes->free);
    array_free(&lanes->ends);
    map_free(&lanes->counted);
}
