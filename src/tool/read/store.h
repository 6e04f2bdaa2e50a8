/* A table whose items never move, so that any thread may read them while one adds more. */
#ifndef TOOL_READ_STORE_H
#define TOOL_READ_STORE_H

#include "format/compiler.h"

#include <stdatomic.h>

enum {
    STORE_FIRST_BITS = 4
};

/* All zero is empty. Each segment is twice the size of the one before. */
struct store {
    char *segments[33 - STORE_FIRST_BITS];
    _Atomic uint32_t count;
};

static inline void *store_item(const struct store *store, uint32_t id, size_t size) {
    uint64_t place = (uint64_t)id + (1U << STORE_FIRST_BITS);
    unsigned high = ZTRACE__HIGH_BIT(place);
    return store->segments[high - STORE_FIRST_BITS] + (size_t)(place - (1ULL << high)) * size;
}

#define STORE_AT(store, type, id) ((type *)store_item(store, id, sizeof(type)))

/* Copies the item in and returns its id. */
uint32_t store_append(struct store *store, const void *item, size_t size);
void store_release(struct store *store);

#endif
