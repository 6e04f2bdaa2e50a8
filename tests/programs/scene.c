/* Traces for the viewer's tests and benchmark. */
#include "ztrace.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    SITES = 300,
    MAX_THREADS = 4096
};

static uint32_t sites[SITES];

struct walk {
    uint64_t random;
    long left;
};

static unsigned next_below(struct walk *walk, unsigned limit) {
    walk->random = walk->random * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)((walk->random >> 32) * limit >> 32);
}

/* Calls like an interpreter's: mostly leaves, under a stack that wanders up to 40 deep. */
static void call(struct walk *walk, unsigned depth) {
    ztrace_begin(sites[(depth * 7 + next_below(walk, 8)) % SITES]);
    walk->left--;
    while (depth < 40 && walk->left > 0 && next_below(walk, 100) < (depth < 8 ? 75u : 49u))
        call(walk, depth + 1);
    ztrace_end();
}

static void *make_calls(void *argument) {
    ZONE("thread");
    for (struct walk *walk = argument; walk->left > 0;)
        call(walk, 0);
    ZONE_END();
    return NULL;
}

/* calls ZONES THREADS */
static int calls(long zones, long thread_count) {
    static pthread_t threads[MAX_THREADS];
    static struct walk walks[MAX_THREADS];
    for (int i = 0; i < SITES; i++) {
        char name[32];
        snprintf(name, sizeof name, "function_%d", i);
        sites[i] = ztrace_site(name, name, __FILE__, (uint32_t)__LINE__);
    }
    for (long i = 0; i < thread_count && i < MAX_THREADS; i++) {
        walks[i] = (struct walk){(uint64_t)i, zones / thread_count};
        if (pthread_create(&threads[i], NULL, make_calls, &walks[i]))
            return 1;
    }
    for (long i = 0; i < thread_count && i < MAX_THREADS; i++)
        pthread_join(threads[i], NULL);
    return 0;
}

/* A zone for each line of input, with as many inside as the line says, in one that stays open. */
static int live(void) {
    ZONE("serve");
    puts("ready");
    fflush(stdout);
    for (char line[64]; fgets(line, sizeof line, stdin);) {
        ZONE("line");
        for (long i = strtol(line, NULL, 10); i > 0; i--) {
            ZONE("step");
            ZONE_END();
        }
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
        ZONE_END();
    }
    ZONE_END();
    return 0;
}

/* A fiber, GPU work, and two flows that have one id. */
static int linked(void) {
    ztrace_fiber_enter(ztrace_fiber("loader"));
    ZONE("load");
    nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    ZONE_END();
    ztrace_fiber_leave();
    ztrace_track_id gpu = ztrace_gpu("queue");
    ztrace_gpu_calibrate(gpu, 0, ztrace_now());
    ZONE("submit");
    ZTRACE_GPU_BEGIN(gpu, "shadows", 0);
    ZTRACE_GPU_END(gpu, 1);
    ZONE_END();
    ztrace_gpu_time(gpu, 0, 1000000);
    ztrace_gpu_time(gpu, 1, 2000000);
    for (int i = 0; i < 2; i++) {
        ZONE_DYNAMIC(i ? "ask again" : "ask");
        ZTRACE_FLOW(7);
        nanosleep(&(struct timespec){.tv_nsec = 2000}, NULL); /* more than a tick of any clock */
        ZONE_END();
        ZONE_DYNAMIC(i ? "answer again" : "answer");
        ZTRACE_FLOW_END(7);
        ZONE_END();
    }
    return 0;
}

/* Two fibers of one name, one after the other, and two series of frames. */
static int jobs(void) {
    for (int i = 0; i < 2; i++) {
        ZTRACE_FRAME();
        ZTRACE_FRAME("tick");
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        ZTRACE_FRAME("tick");
        ztrace_fiber_enter(ztrace_fiber("job"));
        ZONE_DYNAMIC(i ? "second" : "first");
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
        ZONE_END();
        ztrace_fiber_leave();
    }
    return 0;
}

/* Quick requests, and one that is not. */
static int hitch(void) {
    for (int i = 0; i < 100; i++) {
        ZONE("request");
        if (i == 60)
            nanosleep(&(struct timespec){.tv_nsec = 80000000}, NULL);
        ZONE_END();
    }
    return 0;
}

#define MARKUP "<img src=x onerror=\"document.title='run'\">&amp;"

/* Markup in every kind of text, and two zones 7 ns long and 3 ns apart, five hours in. */
static int awkward(void) {
    ztrace_thread_name(MARKUP);
    ZONE(MARKUP);
    ZONE_TEXT(MARKUP);
    ZTRACE_MESSAGE("%s", MARKUP);
    ZTRACE_PLOT(MARKUP, 1);
    ZONE_END();
    uint32_t track = ztrace_track("late");
    uint64_t start = ztrace_now() + 5 * 3600 * 1000000000ULL;
    for (uint64_t i = 0; i < 2; i++) {
        ztrace_track_begin(track, i ? "second" : "first", start + 10 * i);
        ztrace_track_end(track, start + 10 * i + 7);
    }
    return 0;
}

int main(int count, char **words) {
    if (count == 4 && !strcmp(words[1], "calls"))
        return calls(strtol(words[2], NULL, 10), strtol(words[3], NULL, 10));
    if (count == 2 && !strcmp(words[1], "live"))
        return live();
    if (count == 2 && !strcmp(words[1], "linked"))
        return linked();
    if (count == 2 && !strcmp(words[1], "jobs"))
        return jobs();
    if (count == 2 && !strcmp(words[1], "hitch"))
        return hitch();
    if (count == 2 && !strcmp(words[1], "awkward"))
        return awkward();
    if (count == 2 && !strcmp(words[1], "crash")) {
        ZONE("doomed");
        abort();
    }
    return 2;
}
