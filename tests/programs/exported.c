/* What the tests of the exports read.
 * usage: exported kinds|names|crash, or exported deep|many|ties|fibers COUNT */
#include "ztrace.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define NOINLINE __attribute__((noinline))

static pthread_barrier_t turn;
static int lock_a, lock_b;

/* Parts events whose order or length a test looks at, however coarse the clock. */
static void pass_time(void) {
    for (uint64_t end = ztrace_now() + 2000; ztrace_now() < end;)
        continue;
}

static void annotate(void) {
    ZONE_IN("io", "annotated", ZTRACE_STACK);
    ZONE_TEXT("first");
    ZONE_TEXTF("second %d", 2);
    ZONE_VALUE("least", INT64_MIN);
    ZONE_VALUE("ratio", 0.25);
    ZONE_COLOR(0xff8000);
    ZTRACE_LOG(ZTRACE_WARNING | ZTRACE_STACK, "%d of %s%c", 3, "them", 0);
    ZTRACE_INSTANT("moment");
    ZONE_END();
    ZTRACE_APP_INFO("version", "1.2");
}

static void plot(void) {
    ZTRACE_PLOT("queue", -5, ZTRACE_BYTES);
    ZTRACE_PLOT("queue", 1.5, ZTRACE_BYTES);
    ZTRACE_PLOT("queue", (double)NAN, ZTRACE_BYTES);
    ZTRACE_PLOT("queue", UINT64_MAX, ZTRACE_BYTES);
    ztrace_parameter("workers", 4, 1, 8);
    for (int frame = 0; frame < 4; frame++) {
        ZTRACE_FRAME();
        pass_time();
    }
    ZTRACE_FRAME_BEGIN("audio");
    ZTRACE_FRAME_END("audio");
}

static NOINLINE void allocate_kept(void) {
    ZTRACE_ALLOC(0x1000, 100, ZTRACE_STACK);
}

static NOINLINE void allocate_passing(void) {
    ZTRACE_ALLOC(0x2000, 900, ZTRACE_STACK);
    ZTRACE_FREE(0x2000);
    ZTRACE_ALLOC(0x2000, 50, ZTRACE_STACK);
    ZTRACE_FREE(0x2000);
}

static void use_tracks(void) {
    uint64_t now = ztrace_now();
    ztrace_track_id group = ztrace_track("display");
    for (uint64_t i = 0; i < 2; i++) {
        ztrace_track_id twin = ztrace_track_in(group, "twin");
        ztrace_track_begin(twin, "predicted", now - 1000000000 + i * 500);
        ztrace_track_end(twin, now - 1000000000 + i * 500 + 1000);
    }
    ZTRACE_SPAN_BEGIN("request", 1);
    ZTRACE_SPAN_BEGIN("request", 2);
    ZTRACE_SPAN_END("request", 1);
    ZTRACE_SPAN_END("request", 2);
}

static void use_gpu(void) {
    ztrace_track_id gpu = ztrace_gpu("queue 0");
    ZTRACE_GPU_CALIBRATE(gpu, 1000, ztrace_now());
    ZONE("submit");
    ZTRACE_GPU_BEGIN(gpu, "draw", 1);
    ZTRACE_GPU_END(gpu, 2);
    ZONE_END();
    ZTRACE_GPU_TIME(gpu, 1, 5000000000);
    ZTRACE_GPU_TIME(gpu, 2, 5000007000);
}

/* What the kernel and the tracer record, made here so that it is the same in every run. */
static NOINLINE void feign_system(void) {
    ZTRACE__EVENT(ZTRACE__SWITCH_IN, "", 0, 1, 3, 0);
    for (int i = 0; i < 3; i++)
        ZTRACE__EVENT(ZTRACE__SAMPLE, "", ZTRACE_STACK, 2, 1000000, 3);
    ZTRACE__EVENT(ZTRACE__SWITCH_OUT, "", 0, 2, 3, 1);
    ZTRACE__EVENT(ZTRACE__WAKE, "", 0, 1, 77, 0);
    ZTRACE__EVENT(ZTRACE__STALL, "", 0, 1, 3000, 0);
    ZTRACE__EVENT(ZTRACE__DROPPED, "", 0, 2, 42, 3000);
}

/* Its zone begins before the producer's and ends before it too. */
static void *consume(void *unused) {
    ztrace_thread_name("worker");
    ZONE("consume");
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    ZTRACE_FLOW_END(7);
    ZTRACE_LOCK_WAIT(&lock_a);
    ZONE_END();
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    ZTRACE_LOCK_OBTAIN(&lock_a);
    ZTRACE_LOCK_RELEASE(&lock_a);
    return unused;
}

static void produce(void) {
    pthread_t consumer;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&consumer, NULL, consume, NULL);
    pthread_barrier_wait(&turn);
    ZONE("produce");
    ZTRACE_FLOW(7);
    ZTRACE_LOCK_OBTAIN(&lock_a);
    pass_time();
    ZTRACE_LOCK_OBTAIN(&lock_b);
    pthread_barrier_wait(&turn);
    pthread_barrier_wait(&turn);
    ZTRACE_LOCK_RELEASE(&lock_a);
    pass_time();
    ZTRACE_LOCK_RELEASE(&lock_b);
    ZONE_END();
    pthread_barrier_wait(&turn);
    pthread_join(consumer, NULL);
    ZTRACE_LOCK_NAME(&lock_a, "a");
    ZTRACE_LOCK_NAME(&lock_b, "b");
    ZTRACE_FLOW(7);
    ZTRACE_FLOW_END(7);
}

static void use_fibers(int count) {
    for (int i = 0; i < count; i++) {
        ztrace_fiber_id fiber = ztrace_fiber("task");
        ZTRACE_FIBER_ENTER(fiber);
        ZONE("resumed");
        ZTRACE_FIBER_LEAVE();
        ZTRACE_FIBER_ENTER(fiber);
        ZONE_END();
        ZTRACE_FIBER_LEAVE();
        ztrace_fiber_destroy(fiber);
    }
}

static void record_kinds(void) {
    ztrace_thread_name("worker");
    annotate();
    plot();
    allocate_kept();
    allocate_passing();
    use_tracks();
    use_gpu();
    feign_system();
    produce();
    use_fibers(1);
    ZONE("left open");
}

static void record_names(void) {
    static const char *const names[] = {
        "say \"hi\", twice", "two\nlines",       "\x1b[31mred", "=1+1",      "@sum",   "a;b",
        "level 2",           "\xf0\x9f\x98\x80", "bad\xff\xfe", "</script>", "back\\", "123"};
    ztrace_thread_name("=\"main\"\n");
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        ZONE_DYNAMIC(names[i]);
        ZONE_TEXT(names[i]);
        ztrace_zone_int(ztrace_site(names[i], "", "", 0), 1);
        pass_time();
        ZONE_END();
    }
}

static void nest(int levels) {
    for (int i = 0; i < levels; i++) {
        ZONE("level");
        pass_time();
    }
    for (int i = 0; i < levels; i++)
        ZONE_END();
}

/* As on a coarse clock: most begins and ends share their time with the next. */
static void tie(int steps) {
    static const char *const names[] = {"a", "b", "c"};
    ztrace_track_id track = ztrace_track("coarse");
    uint64_t time = ztrace_now(), seed = 1;
    for (int depth = 0; steps > 0 || depth > 0; steps--) {
        seed = seed * 48271 % 2147483647;
        time += seed % 7 < 2 ? 1000 : 0;
        bool begins = steps > 0 && (depth == 0 || seed % 5 < 2);
        if (begins)
            ztrace_track_begin(track, names[seed % 3], time);
        else
            ztrace_track_end(track, time);
        depth += begins ? 1 : -1;
    }
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    int count = argc > 2 ? atoi(argv[2]) : 0;
    if (strcmp(mode, "kinds") == 0) {
        record_kinds();
    } else if (strcmp(mode, "names") == 0) {
        record_names();
    } else if (strcmp(mode, "deep") == 0) {
        nest(count);
    } else if (strcmp(mode, "many") == 0) {
        while (count--) {
            ZONE("one of many");
            ZONE_END();
        }
    } else if (strcmp(mode, "ties") == 0) {
        tie(count);
    } else if (strcmp(mode, "fibers") == 0) {
        use_fibers(count);
    } else {
        ZONE("doomed");
        abort();
    }
    return 0;
}
