/* A priority queue: the least key first, and among equal keys the least value. */
#ifndef TOOL_BASE_HEAP_H
#define TOOL_BASE_HEAP_H

#include "tool/base/alloc.h"

#include <stdint.h>

struct heap_item {
    int64_t key;
    uint64_t value;
};

/* All zero is empty; items[0] is the least. Release with array_free. */
typedef ARRAY(struct heap_item) min_heap;

void heap_push(min_heap *heap, int64_t key, uint64_t value);
struct heap_item heap_pop(min_heap *heap);

/* Quicker than a pop and a push. */
void heap_replace_least(min_heap *heap, int64_t key, uint64_t value);

#endif
