/* Threads that pass blocks to one another under a lock, for the reports to read.
 * usage: jobs [ROUNDS] */
#include "ztrace.h"

#include <pthread.h>
#include <stdlib.h>

enum {
    THREADS = 3
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *passed, *volatile kept;
static long rounds = 2000;

static inline void *new_block(size_t size) {
    ZONE("new_block", ZTRACE_STACK);
    void *block = malloc(size);
    ZTRACE_ALLOC(block, size, ZTRACE_STACK);
    ZONE_END();
    return block;
}

static void drop_block(void *block) {
    ZTRACE_FREE(block);
    free(block);
}

static void *pass_blocks(void *unused) {
    for (long round = 0; round < rounds; round++) {
        ZONE("pass");
        void *mine = new_block(4000);
        ZTRACE_MUTEX_LOCK(&lock);
        void *theirs = passed;
        passed = mine;
        ZTRACE_MUTEX_UNLOCK(&lock);
        drop_block(theirs);
        ZONE_END();
    }
    return unused;
}

int main(int argc, char **argv) {
    pthread_t threads[THREADS];
    rounds = argc > 1 ? strtol(argv[1], NULL, 10) : rounds;
    ZTRACE_LOCK_NAME(&lock, "mailbox");
    kept = new_block(77);
    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, pass_blocks, NULL) != 0)
            return 1;
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    drop_block(passed);
    return 0;
}
