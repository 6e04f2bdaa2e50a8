#include "tool/base/alloc.h"

#include "tool/base/message.h"

#include <stdio.h>
#include <string.h>

/* Not through fatal, which allocates. */
static void *checked(void *memory) {
    if (memory)
        return memory;
    fputs("ztrace: out of memory\n", stderr);
    exit(STATUS_BAD_INPUT);
}

void *allocate(size_t count, size_t size) {
    return checked(count && size ? calloc(count, size) : calloc(1, 1));
}

void *reallocate(void *memory, size_t count, size_t size) {
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return checked(NULL);
    return checked(realloc(memory, bytes ? bytes : 1));
}

char *copy_bytes(const void *bytes, size_t size) {
    char *copy = allocate(size + 1, 1);
    if (size)
        memcpy(copy, bytes, size);
    return copy;
}

char *copy_text(const char *text) {
    return copy_bytes(text, strlen(text));
}

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    size_t grown = *capacity + *capacity / 2 + 1;
    *capacity = ZTRACE__MAX(grown, wanted);
    return reallocate(items, *capacity, item_size);
}

void array_zero_to(void *items, size_t *count, size_t wanted, size_t item_size) {
    memset((char *)items + *count * item_size, 0, (wanted - *count) * item_size);
    *count = wanted;
}

void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *)) {
    if (count > 1)
        qsort(items, count, size, compare);
}

void swap_items(void *a, void *b, size_t size) {
    char spare[64];
    for (size_t at = 0; a != b && at < size; at += sizeof spare) {
        size_t part = ZTRACE__MIN(size - at, sizeof spare);
        memcpy(spare, (char *)a + at, part);
        memcpy((char *)a + at, (char *)b + at, part);
        memcpy((char *)b + at, spare, part);
    }
}

/* Those that beat the last of the leaders gather behind them, until another sort is worth it. */
void sort_first(void *items, size_t count, size_t size, size_t first,
                int (*compare)(const void *, const void *)) {
    char *bytes = items;
    size_t gathered = first < count / 4 ? first : count;
    if (!first)
        return;
    for (size_t next = gathered; next < count; next++) {
        if (next == first || gathered == 2 * first) {
            sort(items, gathered, size, compare);
            gathered = first;
        }
        if (compare(bytes + next * size, bytes + (first - 1) * size) < 0)
            swap_items(bytes + next * size, bytes + gathered++ * size, size);
    }
    sort(items, gathered, size, compare);
}
