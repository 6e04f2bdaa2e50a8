/* Allocation that cannot fail (the tool exits with a message), and growable arrays. */
#ifndef TOOL_BASE_ALLOC_H
#define TOOL_BASE_ALLOC_H

#include <stddef.h>
#include <stdlib.h>

/* Zeroed; never NULL, even for a count of 0. Release with free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));
void *reallocate(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Both copies end with a NUL. */
char *copy_bytes(const void *bytes, size_t size);
char *copy_text(const char *text);

/* An array; all zero is empty. The macros take a pointer to it and evaluate that several times. */
#define ARRAY(...)              \
    struct {                    \
        __VA_ARGS__ *items;     \
        size_t count, capacity; \
    }

#define array_reserve(array, wanted)                                                      \
    ((size_t)(wanted) > (array)->capacity                                                 \
         ? (void)((array)->items = array_grow((array)->items, &(array)->capacity, wanted, \
                                              sizeof *(array)->items))                    \
         : (void)0)

/* The item may be a compound literal, and must not read the array's count. */
#define array_push(array, ...)                 \
    (array_reserve(array, (array)->count + 1), \
     (void)((array)->items[(array)->count++] = __VA_ARGS__))

/* Makes the count at least `wanted`, with new items zeroed: for tables indexed by id. */
#define array_extend(array, wanted)                                                         \
    ((size_t)(wanted) > (array)->count                                                      \
         ? (array_reserve(array, wanted),                                                   \
            array_zero_to((array)->items, &(array)->count, wanted, sizeof *(array)->items)) \
         : (void)0)

#define array_last(array) (&(array)->items[(array)->count - 1])
#define array_sort(array, compare) \
    sort((array)->items, (array)->count, sizeof *(array)->items, compare)
#define array_sort_first(array, first, compare) \
    sort_first((array)->items, (array)->count, sizeof *(array)->items, first, compare)
#define array_free(array) \
    (free((array)->items), (array)->items = NULL, (void)((array)->count = (array)->capacity = 0))

void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
    __attribute__((returns_nonnull));
void array_zero_to(void *items, size_t *count, size_t wanted, size_t item_size);

/* qsort that allows NULL for no items. */
void sort(void *items, size_t count, size_t size, int (*compare)(const void *, const void *));

/* Puts only the first so many in their places, which is far quicker for the top of a long table. */
void sort_first(void *items, size_t count, size_t size, size_t first,
                int (*compare)(const void *, const void *));
void swap_items(void *a, void *b, size_t size);

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#endif
