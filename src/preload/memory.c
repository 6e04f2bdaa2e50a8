/* Hooks on the allocator. A free is recorded before the block can be reused, an allocation after.
 */
#include "format/kinds.h"
#include "preload/preload.h"

#include <malloc.h>
#include <stdlib.h>

/* So that an allocator that calls itself is recorded once. */
static _Thread_local bool is_inside;

/* An old dlsym allocates, and gets by if that fails. */
static _Thread_local bool is_looking_up;

#define NEXT_ALLOCATOR(function)           \
    __extension__({                        \
        is_looking_up = true;              \
        __auto_type next = NEXT(function); \
        is_looking_up = false;             \
        next;                              \
    })

static bool enter(void) {
    return records_memory && !is_inside && (is_inside = true);
}

static void *leave_with(void *block, size_t size) {
    if (block)
        record(ALLOC_SITE, ZTRACE__ALLOC, block, size);
    is_inside = false;
    return block;
}

#define ALLOCATOR(function, parameters, arguments, bytes)                    \
    HOOK void *function parameters {                                         \
        if (is_looking_up)                                                   \
            return NULL;                                                     \
        __auto_type real = NEXT_ALLOCATOR(function);                         \
        return enter() ? leave_with(real arguments, bytes) : real arguments; \
    }

ALLOCATOR(malloc, (size_t size), (size), size)
ALLOCATOR(calloc, (size_t count, size_t size), (count, size), (count * size))
ALLOCATOR(aligned_alloc, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(memalign, (size_t alignment, size_t size), (alignment, size), size)
ALLOCATOR(valloc, (size_t size), (size), size)

HOOK int posix_memalign(void **block, size_t alignment, size_t size) {
    __auto_type real = NEXT_ALLOCATOR(posix_memalign);
    bool is_recorded = enter();
    int error = real(block, alignment, size);
    if (is_recorded)
        leave_with(error ? NULL : *block, size);
    return error;
}

HOOK void *realloc(void *old, size_t size) {
    __auto_type real = NEXT_ALLOCATOR(realloc);
    if (!enter())
        return real(old, size);
    if (old)
        record(FREE_SITE, ZTRACE__FREE, old, 0);
    void *block = real(old, size);
    if (!block && old && size)
        record(FREE_SITE, ZTRACE__REALLOC_FAILED, old, 0);
    return leave_with(block, size);
}

HOOK void free(void *block) {
    if (!block || is_looking_up)
        return;
    if (enter()) {
        record(FREE_SITE, ZTRACE__FREE, block, 0);
        is_inside = false;
    }
    NEXT_ALLOCATOR(free)(block);
}
