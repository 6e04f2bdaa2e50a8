#include "tool/read/store.h"

#include "tool/base/alloc.h"

#include <string.h>

uint32_t store_append(struct store *store, const void *item, size_t size) {
    uint32_t id = store->count;
    unsigned high = ZTRACE__HIGH_BIT((uint64_t)id + (1U << STORE_FIRST_BITS));
    char **segment = &store->segments[high - STORE_FIRST_BITS];
    if (!*segment)
        *segment = reallocate(NULL, (size_t)1 << high, size);
    memcpy(store_item(store, id, size), item, size);
    atomic_store_explicit(&store->count, id + 1, memory_order_release);
    return id;
}

void store_release(struct store *store) {
    for (size_t i = 0; i < ZTRACE__COUNT(store->segments); i++)
        free(store->segments[i]);
}
