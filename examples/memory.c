/* The heap, with one leak, and an arena that is freed all at once.
 *
 *   ztrace report memory memory-*.ztrace */
#include "ztrace.h"

#include <stdlib.h>

static void *forgotten;

static void grow_list(void) {
    void *list = NULL;
    for (size_t size = 64; size <= 4096; size *= 2) {
        void *larger = ZTRACE_REALLOC(list, size, realloc(list, size));
        list = larger ? larger : list;
    }
    ZTRACE_FREE(list);
    free(list);
}

static void use_arena(void) {
    static char arena[1024];
    for (size_t used = 0; used < sizeof arena; used += 128)
        ZTRACE_ALLOC_IN("arena", arena + used, 128);
    ZTRACE_POOL_RESET("arena");
}

int main(void) {
    forgotten = malloc(100);
    ZTRACE_ALLOC(forgotten, 100, ZTRACE_STACK);
    grow_list();
    use_arena();
    return 0;
}
