/* The libraries that `ztrace record` preloads. libztrace-preload.so has a private copy of ztrace.h.
 * libztrace-hooks.so stands in front of malloc and pthread's locks, which slows them even when
 * nothing is recorded, and so it is loaded only on request. */
#ifndef PRELOAD_PRELOAD_H
#define PRELOAD_PRELOAD_H

#include <stdbool.h>
#include <stdint.h>

#define HOOK __attribute__((visibility("default")))

/* What the one library gives to the other. The program sees these names too. */
#define SHARED(name) __asm__("ztrace__preload_" #name) HOOK

/* Set before any thread of the program's exists. */
extern bool records_memory SHARED(records_memory), records_locks SHARED(records_locks);

enum hook_site {
    ALLOC_SITE,
    FREE_SITE,
    TAKE_SITE,
    GIVE_SITE,
    HOOK_SITES
};

/* `kind` is from format/kinds.h. Keeps errno. */
void record(enum hook_site site, unsigned kind, const void *object, uint64_t value) SHARED(record);

/* The function that a hook stands in front of. Ends the program if there is none. */
void *find_next(const char *name) SHARED(find_next);

/* Looked up at first use, which may come before any constructor. */
#define NEXT(function)                                                                \
    __extension__({                                                                   \
        static void *known;                                                           \
        void *found = __atomic_load_n(&known, __ATOMIC_RELAXED);                      \
        if (!found)                                                                   \
            __atomic_store_n(&known, found = find_next(#function), __ATOMIC_RELAXED); \
        (__typeof__(&(function)))found;                                               \
    })

#endif
