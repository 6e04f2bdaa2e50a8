/* usage: shapes SHAPE. Programs that a sampler finds harder than one busy thread. Each prints a
 * result, and own_time.c adds how long it ran. */
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int there[2], back[2];

static void check(int succeeded) {
    if (!succeeded)
        exit(1);
}

static pthread_t start(void *(*body)(void *), long argument) {
    pthread_t thread;
    check(pthread_create(&thread, NULL, body, (void *)argument) == 0);
    return thread;
}

static void *spin(void *turns) {
    unsigned long state = 1;
    for (long turn = 0; turn < (long)turns; turn++)
        __asm__ volatile("" : "=r"(state) : "0"(state * 6364136223846793005 + 1));
    return NULL;
}

__attribute__((noinline)) static void descend(int depth) {
    volatile char locals[240] = {0};
    if (depth)
        descend(depth - 1);
    else
        spin((void *)300000000);
    locals[0]++;
}

static void deep(void) {
    descend(120);
}

static void crowd(void) {
    pthread_t threads[64];
    for (size_t i = 0; i < 64; i++)
        threads[i] = start(spin, 10000000);
    for (size_t i = 0; i < 64; i++)
        pthread_join(threads[i], NULL);
}

static void churn(void) {
    for (int i = 0; i < 5000; i++)
        pthread_join(start(spin, 10000), NULL);
}

static void *answer(void *unused) {
    for (char byte; read(there[0], &byte, 1) == 1;)
        check(write(back[1], &byte, 1) == 1);
    return unused;
}

static void switches(void) {
    cpu_set_t one = {0};
    char byte = 0;
    CPU_SET((size_t)sched_getcpu(), &one);
    check(!pipe(there) && !pipe(back) && !sched_setaffinity(0, sizeof one, &one));
    start(answer, 0);
    for (int i = 0; i < 50000; i++)
        check(write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
}

static void processes(void) {
    for (int i = 0; i < 100; i++) {
        pid_t child;
        check(!posix_spawnp(&child, "true", NULL, NULL, (char *[]){"true", NULL}, environ));
        waitpid(child, NULL, 0);
    }
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } shapes[] = {{"deep", deep},
                  {"crowd", crowd},
                  {"churn", churn},
                  {"switches", switches},
                  {"processes", processes}};
    for (size_t i = 0; count == 2 && i < sizeof shapes / sizeof *shapes; i++)
        if (strcmp(words[1], shapes[i].name) == 0)
            return shapes[i].run(), puts("0") < 0;
    return 2;
}
