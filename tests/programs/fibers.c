/* Fibers. usage: fibers many|lifetimes|churn */
#include "ztrace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    FIBERS = 1000,
    THREADS = 4,
    STEPS = 3,
    STACK_SIZE = 64 << 10
};

static struct job {
    ucontext_t context, scheduler;
    ztrace_fiber_id fiber;
} jobs[FIBERS];

static pthread_barrier_t round_over;

/* Its zones are inlined on both sides of the switch, where a compiler might keep an address. */
static void work(int number) {
    struct job *job = &jobs[number];
    ZONE("job");
    for (int step = 0; step < STEPS; step++) {
        ZONE("step");
        ZONE_VALUE("job", number);
        swapcontext(&job->context, &job->scheduler);
        ZONE_END();
    }
    ZONE_END();
    swapcontext(&job->context, &job->scheduler);
}

/* Each job goes to another thread in each round. */
static void *schedule(void *thread) {
    ZONE("schedule");
    for (uintptr_t round = 0; round <= STEPS; round++) {
        for (size_t i = ((uintptr_t)thread + round) % THREADS; i < FIBERS; i += THREADS) {
            ZTRACE_FIBER_ENTER(jobs[i].fiber);
            swapcontext(&jobs[i].scheduler, &jobs[i].context);
            ZTRACE_FIBER_LEAVE();
        }
        pthread_barrier_wait(&round_over);
    }
    ZONE_END();
    return NULL;
}

static void prepare(struct job *job, int number) {
    char name[32];
    snprintf(name, sizeof name, "job %d", number);
    job->fiber = ztrace_fiber(name);
    getcontext(&job->context);
    job->context.uc_stack = (stack_t){.ss_sp = malloc(STACK_SIZE), .ss_size = STACK_SIZE};
    makecontext(&job->context, (void (*)(void))work, 1, number);
}

static void many(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&round_over, NULL, THREADS);
    for (int i = 0; i < FIBERS; i++)
        prepare(&jobs[i], i);
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, schedule, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < FIBERS; i += 2)
        ztrace_fiber_destroy(jobs[i].fiber);
}

static void mark(const char *name) {
    ZONE_DYNAMIC(name);
    ZONE_END();
}

static void *exit_inside(void *fiber) {
    ztrace_fiber_enter(*(ztrace_fiber_id *)fiber);
    mark("visit");
    return NULL;
}

static void lifetimes(void) {
    ztrace_fiber_id kept = ztrace_fiber("old name"), brief = ztrace_fiber("brief");
    pthread_t visitor;
    pthread_create(&visitor, NULL, exit_inside, &kept);
    pthread_join(visitor, NULL);
    ztrace_fiber_enter(kept);
    ztrace_thread_name("host");
    ztrace_fiber_name(kept, "kept");
    ztrace_fiber_enter(brief);
    mark("direct");
    ztrace_fiber_destroy(brief);
    ztrace_fiber_enter(brief);
    mark("outside");
    ztrace_fiber_enter(ztrace_fiber("reused"));
    mark("fresh");
    if (fork() == 0) {
        ztrace_start(&(ztrace_config){.file = "child.ztrace"});
        ztrace_fiber_enter(kept);
        mark("forked");
        exit(0);
    }
    wait(NULL);
    ztrace_stop();
    ztrace_fiber_enter(kept);
    ztrace_start(&(ztrace_config){.file = "second.ztrace"});
    mark("restarted");
    ztrace_fiber_leave();
    mark("back");
}

static long peak_kilobytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

/* Prints how much the memory grew after the first few. */
static void churn(void) {
    long before = 0;
    for (int i = 0; i < 3000; i++) {
        ztrace_fiber_id fiber = ztrace_fiber("brief");
        ztrace_fiber_enter(fiber);
        mark("once");
        ztrace_fiber_destroy(fiber);
        before = i == 100 ? peak_kilobytes() : before;
    }
    printf("%ld", peak_kilobytes() - before);
}

int main(int argc, char **argv) {
    if (argc != 2)
        return 2;
    (strcmp(argv[1], "many") == 0 ? many : strcmp(argv[1], "churn") == 0 ? churn : lifetimes)();
    return 0;
}
