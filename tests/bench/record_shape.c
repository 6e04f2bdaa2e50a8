/* Records a trace of a named shape, with about COUNT zones, for the benchmarks.
 * usage: ZTRACE_FILE=t.ztrace record-shape SHAPE COUNT; with no arguments it lists the shapes */
#include "ztrace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static ztrace_site_id sites[5000];

static uint32_t draw(uint64_t *seed) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*seed >> 33);
}

static void spin(uint32_t steps) {
    uint64_t seed = steps;
    for (; steps; steps--)
        draw(&seed);
    __asm__ volatile("" : : "r"(seed));
}

/* Shares the zones out among threads. */
static void on_threads(int count, void *(*record)(void *zones), long zones) {
    pthread_t threads[64];
    for (int i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, record, (void *)(zones / count)) != 0)
            exit(1);
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

/* Ten times as long is ten times as rare, from about 100 ns to 10 ms. */
static void irregular(long zones) {
    uint64_t seed = 1;
    for (long i = 0; i < zones; i++) {
        ztrace_begin(sites[draw(&seed) % 50]);
        spin(10000000 / (draw(&seed) % 100000 + 1));
        ztrace_end();
    }
}

static void random_sites(long zones) {
    uint64_t seed = (uintptr_t)&seed;
    long depth = 0;
    for (; zones; zones--, depth++) {
        uint32_t bits = draw(&seed);
        for (; depth && (depth > 5 || bits & 1); depth--, bits >>= 1)
            ztrace_end();
        ztrace_begin(sites[draw(&seed) % 5000]);
    }
    for (; depth; depth--)
        ztrace_end();
}

static void *few_sites(void *zones) {
    uint64_t seed = (uintptr_t)&seed;
    for (long i = 0; i < (long)zones; i++) {
        ztrace_begin(sites[draw(&seed) % 16]);
        ztrace_end();
    }
    return NULL;
}

static void many_threads(long zones) {
    on_threads(64, few_sites, zones);
}

static void descend(int levels) {
    ZONE();
    if (levels > 1)
        descend(levels - 1);
    ZONE_END();
}

static void deep(long zones) {
    for (; zones > 0; zones -= 10000)
        descend(10000);
}

static void names(long zones) {
    char name[] = "request 0000000";
    for (long i = 0; i < zones; i++) {
        for (char *digit = name + sizeof name - 2; ++*digit > '9'; digit--)
            *digit = '0';
        ZONE_DYNAMIC(name);
        ZONE_END();
    }
}

static void move_entity(uint64_t *seed) {
    static const char *const kinds[] = {"player", "enemy", "bullet", "door", "smoke"};
    uint32_t entity = draw(seed) % 1000;
    ZONE_IN("logic", "entity");
    ZONE_VALUE("id", entity);
    ZONE_TEXT(kinds[entity % 5]);
    ztrace_begin(sites[entity % 200]);
    spin(entity % 32);
    ztrace_end();
    ZONE_END();
}

static void draw_passes(ztrace_track_id gpu, uint64_t *seed) {
    ZONE_IN("graphics", "render");
    for (uint64_t query = 0; query < 8; query += 2) {
        ZONE_IN("graphics", "pass");
        ztrace_gpu_begin(gpu, sites[200 + query], query);
        ztrace_gpu_time(gpu, query, ztrace_now());
        spin(draw(seed) % 200);
        ztrace_gpu_end(gpu, query + 1);
        ztrace_gpu_time(gpu, query + 1, ztrace_now());
        ZONE_END();
    }
    ZONE_END();
}

/* A hundred zones a frame, and a slow frame in each 500. */
static void game(long zones) {
    ztrace_track_id gpu = ztrace_gpu("GPU"), audio = ztrace_track("audio");
    uint64_t seed = 1;
    ztrace_gpu_calibrate(gpu, ztrace_now(), ztrace_now());
    for (long frame = 0; frame < zones / 100; frame++) {
        ZTRACE_FRAME();
        ZTRACE_TRACK_BEGIN(audio, "mix", ztrace_now());
        ZONE_IN("logic", "update");
        for (int i = 0; i < 44; i++)
            move_entity(&seed);
        ZONE_IN("logic", "load");
        spin(frame % 500 == 7 ? 100000 : 10);
        ZONE_END();
        ZONE_END();
        ZTRACE_TRACK_END(audio, ztrace_now());
        draw_passes(gpu, &seed);
        ZTRACE_PLOT("entities", draw(&seed) % 1000);
        ZTRACE_PLOT("speed", draw(&seed) * 1e-9);
        ZTRACE_MESSAGE("frame %ld has %u triangles", frame, draw(&seed) % 100000);
    }
    ZTRACE_FRAME();
}

static pthread_mutex_t shards[2] = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
static _Atomic uint64_t requests = 1;

/* Its stacks differ with the route. */
__attribute__((noinline)) static void *allocate(uint32_t route, size_t size) {
    void *block = route & 1 ? allocate(route >> 1, size) : malloc(size);
    if (!(route & 1))
        ZTRACE_ALLOC(block, size, ZTRACE_STACK);
    __asm__ volatile("" : : "r"(block));
    return block;
}

static void receive(uint64_t id, uint32_t bits, void **block) {
    ZTRACE_SPAN_BEGIN("request", id);
    ZONE("receive");
    ZONE_VALUE("user", bits % 1000);
    ZTRACE_FLOW(id);
    *block = allocate(bits >> 10, 16 + bits % 500);
    ZONE_END();
}

static void answer(uint64_t id, uint32_t bits, void *block) {
    ZONE("answer");
    ZTRACE_FLOW_END(id);
    ZONE("query");
    ZTRACE_MUTEX_LOCK(&shards[bits & 1]);
    spin(bits % 300);
    ZTRACE_MUTEX_UNLOCK(&shards[bits & 1]);
    ZONE_END();
    if (id % 1000) {
        ZTRACE_FREE(block);
        free(block);
    }
    ZONE_END();
    ZTRACE_SPAN_END("request", id);
}

/* Eight requests are in flight at a time, of four zones each. One in 1,000 leaks. */
static void *serve(void *zones) {
    uint64_t seed = (uintptr_t)&seed;
    ztrace_thread_name("worker");
    for (long batch = 0; batch < (long)zones / 32; batch++) {
        uint64_t first = atomic_fetch_add(&requests, 8);
        void *blocks[8];
        for (unsigned i = 0; i < 8; i++)
            receive(first + i, draw(&seed), &blocks[i]);
        for (unsigned i = 0; i < 8; i++)
            answer(first + i, draw(&seed), blocks[i]);
    }
    return NULL;
}

static void server(long zones) {
    ZTRACE_LOCK_NAME(&shards[0], "even shard");
    ZTRACE_LOCK_NAME(&shards[1], "odd shard");
    on_threads(4, serve, zones);
}

/* Each fiber has a zone open while the others run. */
static void fibers(long zones) {
    static ztrace_fiber_id all[200];
    static bool is_busy[200];
    uint64_t seed = 1;
    for (int i = 0; i < 200; i++)
        all[i] = ztrace_fiber("job");
    for (long i = 0; i < zones / 3 + 200; i++) {
        long chosen = i < zones / 3 ? draw(&seed) % 200 : i - zones / 3;
        ztrace_fiber_enter(all[chosen]);
        if (is_busy[chosen])
            ztrace_end();
        is_busy[chosen] = i < zones / 3;
        if (is_busy[chosen]) {
            ztrace_begin(sites[chosen % 20]);
            few_sites((void *)2);
        }
        ztrace_fiber_leave();
    }
}

/* A thousand fibers queue for one lock. */
static void convoy(long zones) {
    static ztrace_fiber_id all[1000];
    for (int i = 0; i < 1000; i++)
        all[i] = ztrace_fiber("client");
    for (long i = 0; i < zones + 1000; i++) {
        ztrace_fiber_enter(all[i % 1000]);
        if (i >= 1000) {
            ZTRACE_LOCK_OBTAIN(1);
            few_sites((void *)1);
            ZTRACE_LOCK_RELEASE(1);
        }
        if (i < zones)
            ZTRACE_LOCK_WAIT(1);
        ztrace_fiber_leave();
    }
}

/* Each zone has a lock of its own, with a name of its own. */
static void brief_locks(long zones) {
    for (long i = 0; i < zones; i++) {
        uint64_t lock = 1 + (uint64_t)i % 64;
        char name[32];
        snprintf(name, sizeof name, "session %ld", i);
        ZTRACE_LOCK_NAME(lock, name);
        ZTRACE_LOCK_WAIT(lock);
        ZTRACE_LOCK_OBTAIN(lock);
        few_sites((void *)1);
        ZTRACE_LOCK_RELEASE(lock);
        ZTRACE_LOCK_DESTROY(lock);
    }
}

__attribute__((noinline)) static void branch(uint32_t route) {
    if (route <= 1)
        spin(10000);
    else if (route & 1)
        branch(route >> 1);
    else
        branch(route >> 2);
    __asm__ volatile("" : : "r"(route));
}

static void *compute(void *zones) {
    uint64_t seed = (uintptr_t)&seed;
    for (long i = 0; i < (long)zones; i++) {
        ztrace_begin(sites[draw(&seed) % 50]);
        branch(draw(&seed) % 4096);
        if (i % 16 == 0)
            nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL);
        ztrace_end();
    }
    return NULL;
}

/* A zone takes about 10 us, so this is far slower to record than the others. */
static void sampled(long zones) {
    if (ztrace_start(&(ztrace_config){.sample_hz = "20kHz"}) != 0)
        exit(1);
    on_threads(3, compute, zones);
}

static const struct shape {
    const char *name;
    void (*record)(long zones);
} shapes[] = {{"irregular", irregular},     {"random-sites", random_sites},
              {"64-threads", many_threads}, {"10000-deep", deep},
              {"new-names", names},         {"game", game},
              {"server", server},           {"fibers", fibers},
              {"convoy", convoy},           {"brief-locks", brief_locks},
              {"sampled", sampled},         {0}};

static void make_sites(void) {
    for (uint32_t i = 0; i < sizeof sites / sizeof *sites; i++) {
        char name[16];
        snprintf(name, sizeof name, "site_%u", i);
        sites[i] = ztrace_site(name, "main", __FILE__, i);
    }
}

int main(int argc, char **argv) {
    for (const struct shape *shape = shapes; argc == 3 && shape->name; shape++)
        if (strcmp(argv[1], shape->name) == 0) {
            make_sites();
            shape->record(strtol(argv[2], NULL, 10));
            return 0;
        }
    fputs("usage: record-shape SHAPE COUNT\nshapes:", stderr);
    for (const struct shape *shape = shapes; shape->name; shape++)
        fprintf(stderr, " %s", shape->name);
    fputs("\n", stderr);
    return 2;
}
