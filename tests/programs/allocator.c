/* A program whose own malloc, free and mmap have zones, inside the allocator's lock. */
#include "programs/modes.h"

#include <sys/syscall.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t heap[1 << 20] __attribute__((aligned(16))), used;

__attribute__((noinline)) void *malloc(size_t size) {
    pthread_mutex_lock(&lock);
    ZONE("malloc");
    size_t *block = heap + used;
    used += 2 + (size + 15) / 16 * 2;
    EXPECT(used < sizeof heap / sizeof *heap);
    *block = size;
    ZONE_END();
    pthread_mutex_unlock(&lock);
    return (char *)block + 16;
}

__attribute__((noinline)) void free(void *block) {
    (void)block;
    pthread_mutex_lock(&lock);
    EMPTY_ZONE("free");
    pthread_mutex_unlock(&lock);
}

void *calloc(size_t count, size_t size) {
    return malloc(count * size);
}

void *realloc(void *old, size_t size) {
    size_t had = old ? *(size_t *)((char *)old - 16) : 0;
    return memcpy(malloc(size), old ? old : heap, had < size ? had : size);
}

#ifdef __LP64__
void *traced_mmap(void *, size_t, int, int, int, long) __asm__("mmap");
void *traced_mmap(void *at, size_t size, int protection, int flags, int file, long offset) {
    EMPTY_ZONE("mmap");
    return (void *)syscall(SYS_mmap, at, size, protection, flags, file, offset);
}
#endif

static void *churn(void *unused) {
    for (int i = 0; i < BACKLOG; i++)
        free(malloc(1));
    work(BACKLOG);
    return unused;
}

MODE(churns) {
    pthread_t thread = start_thread(churn, NULL);
    churn(NULL);
    pthread_join(thread, NULL);
}
