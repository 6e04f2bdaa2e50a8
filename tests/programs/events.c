/* Records each kind of event. usage: events MODE */
#include "ztrace.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void spin(uint64_t ns) {
    for (uint64_t until = ztrace_now() + ns; ztrace_now() < until;)
        continue;
}

static void annotations(void) {
    char text[] = "copied";
    unsigned calls = 0;
    ZONE("outer", ZTRACE_COLOR(0x123456));
    ZONE_TEXT(text);
    ZONE_TEXTF("%s %d", text, 7);
    ZONE_VALUE("signed", INT64_MIN);
    ZONE_VALUE("unsigned", UINT64_MAX);
    ZONE_VALUE("real", 0.5F);
    ZONE_VALUE("once", ++calls);
    ZONE_COLOR(0xff8000);
    ZONE_IF(calls != 1, "never");
    ZONE_TEXT("orphan");
    ZONE_TEXTF("orphan %d", 1);
    ZONE_VALUE("orphan", 1);
    ZONE_NAME("orphan");
    ZONE_END();
    ZONE_IF(calls == 1, "unnamed");
    ZONE_NAME(text);
    ZONE_END();
    ZONE_DYNAMIC(text);
    strcpy(text, "spoilt");
    ZONE_END();
    ZONE_END();
}

static void categorized(void) {
    ZONE("outer");
    ZONE_IN("net", "send");
    ZONE_IN("disk", "write");
    ZONE_END();
    ZONE_END();
    ZONE_END();
    printf("%d%d ", ztrace_is_on("net"), ztrace_is_on("disk"));
}

static void categories(void) {
    categorized();
    ZONE_IN("net", "across");
    ztrace_set_categories("net");
    categorized();
    ZONE_END();
}

/* Enough short zones that some span chunks. */
static void durations(void) {
    ZONE("long");
    for (int i = 0; i < 100000; i++) {
        ZONE("short");
        ZONE_VALUE("round", i);
        ZONE_DYNAMIC("shorter");
        if (i % 20000 == 0)
            ZTRACE_MESSAGE("round %d", i);
        if (i == 50000)
            ztrace_flush();
        ZONE_END();
        ZONE_END();
    }
    ZONE("inner");
    ZONE_TEXT("kept");
    usleep(410000);
    ZONE_END();
    ZONE_END();
}

static void durations_killed(void) {
    durations();
    ZONE("last");
    ZONE_END();
    raise(SIGKILL);
}

static void marks(void) {
    ZTRACE_APP_INFO("version", "1.2");
    ZTRACE_APP_INFO("version", "1.2");
    ZTRACE_INSTANT("tick");
    ZTRACE_MESSAGE("plain");
    ZTRACE_LOG(ZTRACE_WARNING | ZTRACE_COLOR(0xabcdef), "low: %d%%", 5);
    ZTRACE_LOG(ZTRACE_ERROR | ZTRACE_STACK, "failed");
    ztrace_parameter("threads", 4, 1, 8);
    ZTRACE_PLOT("exact", INT64_MAX - 1);
    ZTRACE_PLOT("used", UINT64_MAX, ZTRACE_BYTES | ZTRACE_STEP);
    ZTRACE_PLOT("load", 0.1, ZTRACE_PERCENT);
    ZTRACE_PLOT("delay", NAN, ZTRACE_NANOSECONDS);
    ZTRACE_FRAME();
    ZTRACE_FRAME("audio");
    ZTRACE_FRAME_BEGIN("physics");
    ZTRACE_FRAME_END("physics");
}

static void images(void) {
    static uint8_t large[720][1280][4];
    const uint8_t bottom_up[2][2][4] = {{{7, 8, 9}, {10, 11, 12}}, {{1, 2, 3}, {4, 5, 6}}};
    ZTRACE_FRAME_IMAGE(bottom_up[1], 2, 2, -8, 1);
    large[716][1276][0] = 99;
    ZTRACE_FRAME_IMAGE(large, 1280, 720, 0, 0);
    uint8_t slope[5][7][4];
    for (int i = 0; i < 5 * 7; i++)
        memset(slope[i / 7][i % 7], i % 7 * 7 + i / 7 * 30, 4);
    ZTRACE_FRAME_IMAGE(slope, 7, 5, 0, 0);
}

/* As another language would: no macro, and every string in one buffer that is then reused. */
static const char *made(const char *text) {
    static char buffer[32];
    snprintf(buffer, sizeof buffer, "%s", text);
    return buffer;
}

static void plain(void) {
    ztrace_site_id site = ztrace_site_with(made("%s"), "f", "a.py", 3, NULL, ZTRACE_DEBUG);
    ztrace_begin(site);
    ztrace_zone_name(made("named"));
    ztrace_zone_text(made("100%d"));
    ztrace_zone_color(0xff);
    ztrace_zone_value(site, 1.5);
    ztrace_zone_int(site, -2);
    ztrace_zone_uint(site, UINT64_MAX);
    ztrace_flow(5);
    ztrace_flow_end(6);
    ztrace_end();
    ztrace_message(site, made("as %s is"));
    ztrace_message(0, NULL);
    ztrace_instant(site);
    ztrace_plot(site, 2.5);
    ztrace_plot_int(site, -3);
    ztrace_plot_uint(site, UINT64_MAX);
    ztrace_frame(0);
    ztrace_frame_begin(site);
    ztrace_frame_end(site);
    ztrace_lock_name(1, made("lock"));
    ztrace_lock_wait(site, 1, 7);
    ztrace_lock_fail(0, 1, 1);
    ztrace_lock_obtain(site, 1, 0);
    ztrace_lock_release(site, 1, 0);
    ztrace_lock_destroy(1);
    ztrace_alloc(ztrace_site_with(made("arena"), NULL, NULL, 0, NULL, ZTRACE_STACK), 16, 8);
    ztrace_free(UINT32_MAX, 16);
    ztrace_realloc_failed(0, 16);
    ztrace_pool_reset(site);
    ztrace_span_begin(site, 9);
    ztrace_span_end(site, 9);
    made("spoilt");
}

static void tracks(void) {
    ztrace_track_id group = ztrace_track("group"), first = ztrace_track_in(group, made("same")),
                    second = ztrace_track_in(group, made("same"));
    uint64_t now = ztrace_now();
    printf("%llu", (unsigned long long)now);
    ZTRACE_TRACK_BEGIN(first, "frame", now + 1000000000);
    ztrace_track_begin(second, made("frame"), now + 1000000000);
    ZTRACE_TRACK_END(first, now + 1000000100);
    ztrace_track_end(second, now + 1000000200);
    ztrace_track_begin(first, made("past"), now - 1000000000);
    ztrace_track_end(first, now - 999999700);
    ZTRACE_SPAN_BEGIN("request", 1);
    ZTRACE_SPAN_BEGIN("request", 2);
    ZTRACE_SPAN_END("request", 1);
    spin(1000);
    ZTRACE_SPAN_END("request", 2);
}

/* Its clock has an origin of its own, runs 1% slow for a second, and then 1% fast. */
static void gpu(void) {
    const uint64_t now = ztrace_now(), origin = 5000000000000000;
    ztrace_track_id queue = ztrace_gpu("queue");
    printf("%llu", (unsigned long long)now);
    ZTRACE_GPU_CALIBRATE(queue, origin, now);
    for (uint64_t round = 0; round < 2; round++) {
        ZONE("submit");
        ZTRACE_GPU_BEGIN(queue, "draw", 0);
        ztrace_gpu_begin(queue, ztrace_site("blur", NULL, NULL, 0), 1);
        ztrace_gpu_end(queue, 2);
        ZTRACE_GPU_END(queue, 3);
        ZONE_END();
        ZTRACE_FRAME();
        for (uint64_t query = 4; query--;)
            ZTRACE_GPU_TIME(queue, query,
                            origin + (round ? 1495000000 : 495000000) + query * 10000);
    }
    ZTRACE_GPU_CALIBRATE(queue, origin + 990000000, now + 1000000000);
    ZTRACE_GPU_CALIBRATE(queue, origin + 2000000000, now + 2000000000);
}

static void locks(void) {
    static pthread_mutex_t mutexes[1] = {PTHREAD_MUTEX_INITIALIZER};
    static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    const struct timespec past = {0, 0};
    pthread_mutex_t *mutex = mutexes, *next = mutexes;
    ZTRACE_LOCK_NAME(mutex, made("queue"));
    printf("%d", ZTRACE_MUTEX_LOCK(next++, ZTRACE_STACK) == 0 && next == mutex + 1);
    printf("%d", ZTRACE_MUTEX_TRYLOCK(mutex) == EBUSY);
    printf("%d", ZTRACE_MUTEX_TIMEDLOCK(mutex, &past) == ETIMEDOUT);
    printf("%d", ZTRACE_COND_TIMEDWAIT(&condition, mutex, &past) == ETIMEDOUT);
    printf("%d", ZTRACE_MUTEX_UNLOCK(mutex) == 0 && ZTRACE_MUTEX_DESTROY(mutex) == 0);
    printf("%d", ZTRACE_RWLOCK_RDLOCK(&rwlock) == 0 && ZTRACE_RWLOCK_TRYWRLOCK(&rwlock) == EBUSY);
    printf("%d", ZTRACE_RWLOCK_UNLOCK(&rwlock) == 0 && ZTRACE_RWLOCK_WRLOCK(&rwlock) == 0);
    ZTRACE_LOCK_WAIT(7, ZTRACE_SHARED);
    ZTRACE_LOCK_FAIL(7, ZTRACE_SHARED);
    ZTRACE_LOCK_OBTAIN(7);
    ZTRACE_LOCK_RELEASE(7);
    ZTRACE_LOCK_DESTROY(7);
}

static void memory(void) {
    static char arena[64];
    volatile size_t too_much = PTRDIFF_MAX;
    static char *volatile larger; /* leaked on purpose */
    char *block = larger = malloc(10);
    ZTRACE_ALLOC(block, 10, ZTRACE_STACK);
    larger = ZTRACE_REALLOC(block, 3000, realloc(block, 3000));
    if (ZTRACE_REALLOC(larger, too_much, realloc(larger, too_much)))
        abort();
    ZTRACE_ALLOC_IN("arena", arena, 8);
    ZTRACE_ALLOC_IN("arena", arena + 8, 16);
    ZTRACE_FREE_IN("arena", arena);
    ZTRACE_POOL_RESET("arena");
}

/* The one address belongs to whichever thread has taken the flag. */
static void *reuse(void *address) {
    atomic_flag *flag = address;
    for (int i = 0; i < 100000; i++) {
        while (atomic_flag_test_and_set(flag))
            continue;
        ZTRACE_ALLOC(flag, 64);
        ZTRACE_FREE(flag);
        atomic_flag_clear(flag);
    }
    return NULL;
}

static void reused_address(void) {
    atomic_flag flag = ATOMIC_FLAG_INIT;
    pthread_t other;
    pthread_create(&other, NULL, reuse, &flag);
    reuse(&flag);
    pthread_join(other, NULL);
}

static ztrace_track_id early_track;

/* A constructor gets no arguments to rely on. */
__attribute__((constructor(101))) static void before_main(void) {
    if (!getenv("EARLY"))
        return;
    early_track = ztrace_track("early");
    ztrace_track_begin(early_track, "start", ztrace_now());
    marks();
}

static void *end_early_zone(void *unused) {
    ztrace_track_end(early_track, ztrace_now());
    return unused;
}

static void early(void) {
    pthread_t other;
    pthread_create(&other, NULL, end_early_zone, NULL);
    pthread_join(other, NULL);
}

int main(int argc, char **argv) {
#define MODE(function) \
    { #function, function }
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {MODE(annotations), MODE(categories), MODE(durations), MODE(durations_killed),
                 MODE(marks),       MODE(images),     MODE(plain),     MODE(tracks),
                 MODE(gpu),         MODE(locks),      MODE(memory),    MODE(reused_address),
                 MODE(early)};
    for (size_t i = 0; argc == 2 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            modes[i].run();
            return 0;
        }
    }
    return 2;
}
