/* Records zones whose sites come in random order: a parent, one of 16, around three children.
 * usage: random-sites MILLIONS_OF_ZONES CHILD_SITES THREADS */
#include "ztrace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PARENTS = 16,
    MOST_CHILDREN = 1 << 16,
    MOST_THREADS = 64
};

static ztrace_site_id sites[PARENTS + MOST_CHILDREN];
static uint64_t rounds, children;

static void *record(void *seed) {
    uint64_t bits = (uintptr_t)seed;
    for (uint64_t round = 0; round < rounds; round++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        ztrace_begin(sites[bits >> 60]);
        for (int child = 0; child < 3; child++) {
            bits = bits * 6364136223846793005U + 1442695040888963407U;
            ztrace_begin(sites[PARENTS + ((bits >> 32) * children >> 32)]);
            ztrace_end();
        }
        ztrace_end();
    }
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t threads[MOST_THREADS];
    uintptr_t count = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
    if (!count || count > MOST_THREADS || (children = strtoull(argv[2], NULL, 10)) > MOST_CHILDREN)
        return 2;
    rounds = strtoull(argv[1], NULL, 10) * 1000000 / 4 / count;
    for (uint32_t i = 0; i < PARENTS + children; i++) {
        char name[32];
        snprintf(name, sizeof name, "site_%u", i);
        sites[i] = ztrace_site(name, "record", __FILE__, i + 1);
    }
    for (uintptr_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, record, (void *)(i + 1)) != 0)
            return 1;
    for (uintptr_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    return 0;
}
