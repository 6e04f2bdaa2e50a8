#include "tool/base/heap.h"

#include <stdbool.h>

static bool comes_before(struct heap_item a, struct heap_item b) {
    return a.key < b.key || (a.key == b.key && a.value < b.value);
}

void heap_push(min_heap *heap, int64_t key, uint64_t value) {
    struct heap_item item = {key, value};
    size_t at = heap->count;
    array_push(heap, item);
    for (; at && comes_before(item, heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = item;
}

void heap_replace_least(min_heap *heap, int64_t key, uint64_t value) {
    struct heap_item item = {key, value}, *items = heap->items;
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        child += child + 1 < heap->count && comes_before(items[child + 1], items[child]);
        if (!comes_before(items[child], item))
            break;
        items[at] = items[child];
    }
    items[at] = item;
}

struct heap_item heap_pop(min_heap *heap) {
    struct heap_item least = heap->items[0], last = heap->items[--heap->count];
    heap_replace_least(heap, last.key, last.value);
    return least;
}
