/* A program that records from inside its own malloc, which libc and the tracer's thread call too.
 */
#include "ztrace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void __libc_free(void *block);

void *malloc(size_t size) {
    void *block = __libc_malloc(size);
    ZTRACE_ALLOC(block, size, ZTRACE_STACK_DEPTH(4));
    return block;
}

void *calloc(size_t count, size_t size) {
    void *block = __libc_calloc(count, size);
    ZTRACE_ALLOC(block, count * size);
    return block;
}

void *realloc(void *old, size_t size) {
    return ZTRACE_REALLOC(old, size, __libc_realloc(old, size));
}

void free(void *block) {
    ZTRACE_FREE(block);
    __libc_free(block);
}

/* Each thread frees what another allocated. */
static void *exchange(void *shared) {
    for (size_t i = 0; i < 100000; i++) {
        void *block = realloc(malloc(16), 32 + i % 200);
        free(__atomic_exchange_n((void **)shared, block, __ATOMIC_ACQ_REL));
    }
    return NULL;
}

int main(void) {
    pthread_t threads[3];
    void *shared = NULL;
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, exchange, &shared);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    free(shared);
    return puts("done") < 0;
}
