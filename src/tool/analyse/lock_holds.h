/* The holds in progress of each lock, oldest first. A lock may have thousands of readers. */
#ifndef TOOL_ANALYSE_LOCK_HOLDS_H
#define TOOL_ANALYSE_LOCK_HOLDS_H

#include "tool/analyse/locks.h"
#include "tool/base/map.h"

struct lock_hold {
    struct lock_interval interval;
    uint32_t extra_obtains; /* of a recursive lock */
    uint32_t older, newer;
    bool counted;
};

/* One lock's. Links are 1 + an index in the pool, or 0. All zero is empty, here and below. */
struct hold_list {
    uint32_t oldest, newest;
    uint32_t exclusive; /* how many */
};

struct hold_pool {
    ARRAY(struct lock_hold) holds;
    uint32_t spare;
    struct map links; /* by lock and track, of all that were not the only one when they began */
};

/* NULL for 0. The address is valid until the next holds_add. */
static inline struct lock_hold *hold_at(const struct hold_pool *pool, uint32_t link) {
    return link ? &pool->holds.items[link - 1] : NULL;
}

struct lock_hold *holds_find(const struct hold_pool *pool, const struct hold_list *list,
                             uint32_t track);
void holds_add(struct hold_pool *pool, struct hold_list *list, struct lock_hold hold);
void holds_remove(struct hold_pool *pool, struct hold_list *list, struct lock_hold *hold);

/* The oldest that stands in the wait's way, or NULL. */
const struct lock_hold *holds_blocking(const struct hold_pool *pool, const struct hold_list *list,
                                       const struct lock_interval *wait);
void hold_pool_free(struct hold_pool *pool);

#endif
