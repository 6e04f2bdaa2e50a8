#include "tool/analyse/lock_holds.h"

struct lock_hold *holds_find(const struct hold_pool *pool, const struct hold_list *list,
                             uint32_t track) {
    struct lock_hold *oldest = hold_at(pool, list->oldest);
    if (!oldest || oldest->interval.track == track)
        return oldest;
    return hold_at(pool, (uint32_t)map_get(&pool->links, pair_key(oldest->interval.lock, track)));
}

void holds_add(struct hold_pool *pool, struct hold_list *list, struct lock_hold hold) {
    uint32_t link = pool->spare ? pool->spare : (uint32_t)pool->holds.count + 1;
    array_extend(&pool->holds, link);
    pool->spare = pool->holds.items[link - 1].newer;
    hold.older = list->newest;
    hold.newer = 0;
    pool->holds.items[link - 1] = hold;
    if (hold.older)
        *map_at(&pool->links, pair_key(hold.interval.lock, hold.interval.track)) = link;
    *(hold.older ? &hold_at(pool, hold.older)->newer : &list->oldest) = link;
    list->newest = link;
    list->exclusive += !hold.interval.shared;
}

void holds_remove(struct hold_pool *pool, struct hold_list *list, struct lock_hold *hold) {
    *(hold->older ? &hold_at(pool, hold->older)->newer : &list->oldest) = hold->newer;
    *(hold->newer ? &hold_at(pool, hold->newer)->older : &list->newest) = hold->older;
    list->exclusive -= !hold->interval.shared;
    map_remove(&pool->links, pair_key(hold->interval.lock, hold->interval.track));
    hold->newer = pool->spare;
    pool->spare = (uint32_t)(hold - pool->holds.items) + 1;
}

const struct lock_hold *holds_blocking(const struct hold_pool *pool, const struct hold_list *list,
                                       const struct lock_interval *wait) {
    const struct lock_hold *hold =
        wait->shared && !list->exclusive ? NULL : hold_at(pool, list->oldest);
    while (hold && !lock_hold_blocks(&hold->interval, wait))
        hold = hold_at(pool, hold->newer);
    return hold;
}

void hold_pool_free(struct hold_pool *pool) {
    array_free(&pool->holds);
    map_free(&pool->links);
}
