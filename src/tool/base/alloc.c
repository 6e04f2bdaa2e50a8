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
