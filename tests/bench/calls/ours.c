/* Every macro and function of ztrace.h, as C or C++. Those that go together share a round. */
#include "loop.h"

#include "ztrace.h"

#include <pthread.h>
#include <stdlib.h>

static ztrace_site_id site, script[12];
static ztrace_track_id track, gpu;
static ztrace_fiber_id fibers[256];
static ztrace_parameter_id parameter;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static const struct timespec long_ago = {1, 0};

static void prepare(void) {
    site = ztrace_site("site", "main", __FILE__, __LINE__);
    for (uint32_t i = 0; i < 12; i++)
        script[i] = ztrace_site(texts[i], texts[i], "script.lua", i);
    track = ztrace_track("track");
    gpu = ztrace_gpu("gpu");
    parameter = ztrace_parameter("quality", 1, 0, 9);
    ztrace_set_categories("-detail");
}

#define AROUND(...) \
    if (!site)      \
        prepare();  \
    ZONE("loop");   \
    __VA_ARGS__ ZONE_END()

static void *record_once(void *unused) {
    ZTRACE_FRAME();
    return unused;
}

static ztrace_fiber_id fiber_for(long i) {
    ztrace_fiber_id *fiber = &fibers[noise(i) % 256];
    return *fiber ? *fiber : (*fiber = ztrace_fiber(TEXT));
}

#define STACK script + noise(i) % 4, 8
#define GPU_TIMES(time)                                  \
    time(gpu, 2 * (uint64_t)i % 512, (uint64_t)i * 900); \
    time(gpu, 2 * (uint64_t)i % 512 + 1, (uint64_t)i * 900 + noise(i) % 800)

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* clang-format off */
CALL("clock", 1, OFTEN, 0, KEEP(ztrace__counter()))
CALL("clock, after earlier loads", 1, OFTEN, 0, ztrace__await_loads(); KEEP(ztrace__counter()))

CALL("ZONE", 2, OFTEN, 2.2, ZONE("zone"); ZONE_END())
CALL("ZONE_SCOPED", 2, OFTEN, 2.2, ZONE_SCOPED("zone"))
CALL("ZONE_IN", 2, OFTEN, 2.2, ZONE_IN("net", "zone"); ZONE_END())
CALL("ZONE_IN, off", 0, OFTEN, 0, ZONE_IN("detail", "zone"); ZONE_END())
CALL("ZONE_IF", 2, OFTEN, 2.2, ZONE_IF(i >= 0, "zone"); ZONE_END())
CALL("ZONE with a stack", 2, OFTEN, 0, ZONE("zone", ZTRACE_STACK); ZONE_END())
CALL("ZONE_DYNAMIC", 2, OFTEN, 3.5, ZONE_DYNAMIC(ROUTE); ZONE_END())
CALL("ZONE_DYNAMIC, ever new", 2, OFTEN, 0, ZONE_DYNAMIC(fresh_text()); ZONE_END())
CALL("ztrace_begin, _end", 2, OFTEN, 2.4, ztrace_begin(site); ztrace_end())
CALL("ZONE_TEXT", 1, OFTEN, 0, ZONE_TEXT(TEXT))
CALL("ztrace_zone_text_n", 1, OFTEN, 0, ztrace_zone_text_n(SIZED_TEXT))
CALL("ZONE_TEXTF", 1, OFTEN, 0, ZONE_TEXTF("%s: %u", ROUTE, noise(i)))
CALL("ZONE_NAME", 1, OFTEN, 0, ZONE_NAME(ROUTE))
CALL("ztrace_zone_name_n", 1, OFTEN, 0, ztrace_zone_name_n(SIZED_ROUTE))
CALL("ZONE_VALUE", 1, OFTEN, 1.25, ZONE_VALUE("value", noise(i)))
CALL("ztrace_zone_int", 1, OFTEN, 0, ztrace_zone_int(site, noise(i)))
CALL("ztrace_zone_uint, _value", 2, OFTEN, 0, ztrace_zone_uint(site, noise(i)); ztrace_zone_value(script[0], REAL))
CALL("ZONE_COLOR", 1, OFTEN, 0, ZONE_COLOR(noise(i) % 8 * 0x201f1e))
CALL("ztrace_zone_color", 1, OFTEN, 0, ztrace_zone_color(noise(i) % 8 * 0x201f1e))

CALL("ZTRACE_MESSAGE", 1, OFTEN, 2, ZTRACE_MESSAGE("request %d took %f ms", (int)i, REAL))
CALL("ZTRACE_LOG with a stack", 1, OFTEN, 0, ZTRACE_LOG(ZTRACE_ERROR | ZTRACE_STACK, "%s failed", ROUTE))
CALL("ztrace_message", 1, OFTEN, 0, ztrace_message(site, TEXT))
CALL("ztrace_message_n", 1, OFTEN, 0, ztrace_message_n(site, SIZED_TEXT))
CALL("ztrace_message, ever new", 1, OFTEN, 0, ztrace_message(site, fresh_text()))
CALL("ZTRACE_INSTANT", 1, OFTEN, 0, ZTRACE_INSTANT("mark"))
CALL("ztrace_instant", 1, OFTEN, 0, ztrace_instant(site))
CALL("ZTRACE_PLOT", 1, OFTEN, 1.25, ZTRACE_PLOT("plot", REAL))
CALL("ztrace_plot", 1, OFTEN, 0, ztrace_plot(site, REAL))
CALL("ztrace_plot_int, _uint", 2, OFTEN, 0, ztrace_plot_int(site, noise(i)); ztrace_plot_uint(script[0], (uint64_t)i))
CALL("ZTRACE_FRAME", 1, OFTEN, 1.25, ZTRACE_FRAME())
CALL("ztrace_frame", 1, OFTEN, 0, ztrace_frame(0))
CALL("ZTRACE_FRAME_BEGIN, _END", 2, OFTEN, 0, ZTRACE_FRAME_BEGIN("audio"); ZTRACE_FRAME_END("audio"))
CALL("ztrace_frame_begin, _end", 2, OFTEN, 0, ztrace_frame_begin(site); ztrace_frame_end(site))
CALL("ZTRACE_FRAME_IMAGE, 320x180", 0, SELDOM, 0, ZTRACE_FRAME_IMAGE(pixels + i % 300, 320, 180, 640 * 4, 0))

CALL("ZTRACE_LOCK_WAIT, _OBTAIN, _RELEASE", 3, OFTEN, 0, ZTRACE_LOCK_WAIT(LOCK); ZTRACE_LOCK_OBTAIN(LOCK); ZTRACE_LOCK_RELEASE(LOCK))
CALL("ztrace_lock_wait, _obtain, _release", 3, OFTEN, 0, ztrace_lock_wait(site, LOCK, 0); ztrace_lock_obtain(site, LOCK, 0); ztrace_lock_release(site, LOCK, 0))
CALL("ZTRACE_LOCK_FAIL, ztrace_lock_fail", 2, OFTEN, 0, ZTRACE_LOCK_FAIL(LOCK); ztrace_lock_fail(site, LOCK, 0))
CALL("ZTRACE_LOCK_NAME, _DESTROY", 2, OFTEN, 0, ZTRACE_LOCK_NAME(ADDRESS, ROUTE); ZTRACE_LOCK_DESTROY(ADDRESS))
CALL("ztrace_lock_name_n, _destroy", 2, OFTEN, 0, ztrace_lock_name_n(ADDRESS, SIZED_ROUTE); ztrace_lock_destroy(ADDRESS))
CALL("ZTRACE_MUTEX_LOCK, _UNLOCK", 3, OFTEN, 0, ZTRACE_MUTEX_LOCK(&mutex); ZTRACE_MUTEX_UNLOCK(&mutex))
CALL("ZTRACE_MUTEX_TRY-, TIMEDLOCK", 5, OFTEN, 0, ZTRACE_MUTEX_TRYLOCK(&mutex); ZTRACE_MUTEX_UNLOCK(&mutex); ZTRACE_MUTEX_TIMEDLOCK(&mutex, &long_ago); ZTRACE_MUTEX_UNLOCK(&mutex))
CALL("ZTRACE_MUTEX_, _RWLOCK_DESTROY", 2, OFTEN, 0, ZTRACE_MUTEX_DESTROY(&mutex); pthread_mutex_init(&mutex, NULL); ZTRACE_RWLOCK_DESTROY(&rwlock); pthread_rwlock_init(&rwlock, NULL))
CALL("ZTRACE_COND_TIMEDWAIT, expired", 0, SOMETIMES, 0, pthread_mutex_lock(&mutex); ZTRACE_COND_TIMEDWAIT(&condition, &mutex, &long_ago); pthread_mutex_unlock(&mutex))
CALL("ZTRACE_RWLOCK_WR-, TRYWR-, TRYRDLOCK", 7, OFTEN, 0, ZTRACE_RWLOCK_WRLOCK(&rwlock); ZTRACE_RWLOCK_UNLOCK(&rwlock); ZTRACE_RWLOCK_TRYWRLOCK(&rwlock); ZTRACE_RWLOCK_UNLOCK(&rwlock); ZTRACE_RWLOCK_TRYRDLOCK(&rwlock); ZTRACE_RWLOCK_UNLOCK(&rwlock))
CALL("ZTRACE_RWLOCK_TIMEDRD-, TIMEDWRLOCK", 6, OFTEN, 0, ZTRACE_RWLOCK_TIMEDRDLOCK(&rwlock, &long_ago); ZTRACE_RWLOCK_UNLOCK(&rwlock); ZTRACE_RWLOCK_TIMEDWRLOCK(&rwlock, &long_ago); ZTRACE_RWLOCK_UNLOCK(&rwlock))
CALL("ZTRACE_RWLOCK_RDLOCK, _UNLOCK", 3, OFTEN, 0, ZTRACE_RWLOCK_RDLOCK(&rwlock); ZTRACE_RWLOCK_UNLOCK(&rwlock))

CALL("ZTRACE_ALLOC_IN, REALLOC_IN, FREE_IN", 4, OFTEN, 0, ZTRACE_ALLOC_IN("pool", ADDRESS, SIZE); KEEP(ZTRACE_REALLOC_IN("pool", ADDRESS, SIZE, (void *)(ADDRESS + 4096))); ZTRACE_FREE_IN("pool", ADDRESS + 4096))
CALL("ZTRACE_ALLOC, _FREE", 2, OFTEN, 2.8, ZTRACE_ALLOC(ADDRESS, SIZE); ZTRACE_FREE(ADDRESS))
CALL("the same, several threads", 2, OFTEN, 2.8, if (!i) run_thread(record_once); ZTRACE_ALLOC(ADDRESS, SIZE); ZTRACE_FREE(ADDRESS))
CALL("the same, with a stack", 2, OFTEN, 0, ZTRACE_ALLOC(ADDRESS, SIZE, ZTRACE_STACK); ZTRACE_FREE(ADDRESS))
CALL("ZTRACE_REALLOC", 2, OFTEN, 0, KEEP(ZTRACE_REALLOC(ADDRESS, SIZE, (void *)(ADDRESS + 4096))))
CALL("ztrace_alloc, _free", 2, OFTEN, 0, ztrace_alloc(site, ADDRESS, SIZE); ztrace_free(site, ADDRESS))
CALL("ztrace_realloc_failed", 1, OFTEN, 0, ztrace_realloc_failed(site, ADDRESS))
CALL("ZTRACE_POOL_RESET, ztrace_pool_reset", 2, OFTEN, 0, ZTRACE_POOL_RESET("pool"); ztrace_pool_reset(site))

CALL("hooked malloc, free", 2, OFTEN, 0, void *block = malloc(SIZE); KEEP(block); free(block))
CALL("hooked pthread_mutex_lock, _unlock", 3, OFTEN, 0, pthread_mutex_lock(&mutex); pthread_mutex_unlock(&mutex))

CALL("ZTRACE_TRACK_BEGIN, _END", 2, OFTEN, 0, ZTRACE_TRACK_BEGIN(track, "zone", i * 900); ZTRACE_TRACK_END(track, i * 900 + noise(i) % 800))
CALL("ztrace_track_begin, _end", 2, OFTEN, 0, ztrace_track_begin(track, ROUTE, (uint64_t)i * 900); ztrace_track_end(track, (uint64_t)i * 900 + noise(i) % 800))
CALL("ztrace_track_begin_n, _end", 2, OFTEN, 0, ztrace_track_begin_n(track, SIZED_ROUTE, (uint64_t)i * 900); ztrace_track_end(track, (uint64_t)i * 900 + noise(i) % 800))
CALL("ZTRACE_SPAN_BEGIN, _END", 2, OFTEN, 0, ZTRACE_SPAN_BEGIN("span", i + 9); ZTRACE_SPAN_END("span", i))
CALL("ztrace_span_begin, _end", 2, OFTEN, 0, ztrace_span_begin(site, (uint64_t)i + 9); ztrace_span_end(site, (uint64_t)i))
CALL("ZTRACE_FLOW, _END", 2, OFTEN, 0, ZTRACE_FLOW(i + 9); ZTRACE_FLOW_END(i))
CALL("ztrace_flow, _end", 2, OFTEN, 0, ztrace_flow((uint64_t)i + 9); ztrace_flow_end((uint64_t)i))
CALL("ZTRACE_GPU_BEGIN, _END, _TIME", 4, OFTEN, 0, ZTRACE_GPU_BEGIN(gpu, "draw", 2 * i % 512); ZTRACE_GPU_END(gpu, 2 * i % 512 + 1); GPU_TIMES(ZTRACE_GPU_TIME))
CALL("ztrace_gpu_begin, _end, _time", 4, OFTEN, 0, ztrace_gpu_begin(gpu, site, 2 * (uint64_t)i % 512); ztrace_gpu_end(gpu, 2 * (uint64_t)i % 512 + 1); GPU_TIMES(ztrace_gpu_time))
CALL("ZTRACE_GPU_CALIBRATE, ztrace_now", 2, OFTEN, 0, ZTRACE_GPU_CALIBRATE(gpu, (uint64_t)i * 900, ztrace_now()))
CALL("ZTRACE_FIBER_ENTER, a zone, _LEAVE", 4, OFTEN, 0, ZTRACE_FIBER_ENTER(fiber_for(i)); ZONE("job"); ZONE_END(); ZTRACE_FIBER_LEAVE())
CALL("a fiber's life with a zone", 4, SOMETIMES, 0, ztrace_fiber_id fiber = ztrace_fiber(ROUTE); ztrace_fiber_enter(fiber); ZONE("job"); ZONE_END(); ztrace_fiber_destroy(fiber))
CALL("ztrace_fiber_n, _name, _destroy", 0, SOMETIMES, 0, ztrace_fiber_id fiber = ztrace_fiber_n(SIZED_ROUTE); ztrace_fiber_name(fiber, TEXT); ztrace_fiber_destroy(fiber))
CALL("a thread's life with an event", 0, 10 * SELDOM, 0, run_thread(record_once))

CALL("ztrace_script_begin, 8 frames", 2, OFTEN, 0, ztrace_script_begin(site, STACK); ztrace_end())
CALL("ztrace_script_message", 1, OFTEN, 0, ztrace_script_message(site, SIZED_ROUTE, STACK))
CALL("ztrace_script_alloc", 1, OFTEN, 0, ztrace_script_alloc(site, ADDRESS, SIZE, STACK))
CALL("ztrace_script_sample", 1, OFTEN, 0, ztrace_script_sample(1000000, STACK))
CALL("ztrace_depth, a zone, _unwind_to", 2, OFTEN, 0, uint32_t depth = ztrace_depth(); ztrace_begin(site); ztrace_unwind_to(depth))
CALL("ztrace_is_on", 0, OFTEN, 0, KEEP(ztrace_is_on("detail")))
CALL("ztrace_parameter_value", 0, OFTEN, 0, KEEP(ztrace_parameter_value(parameter)))

CALL("ztrace_site, known", 0, 10 * SOMETIMES, 0, KEEP(ztrace_site(TEXT, "main", __FILE__, 1)))
CALL("ztrace_site_n, known", 0, 10 * SOMETIMES, 0, KEEP(ztrace_site_n(SIZED_TEXT, "main", 4, "main.zig", 8, 1, NULL, 0, 0)))
CALL("ztrace_site_with, new", 0, SOMETIMES, 0, KEEP(ztrace_site_with(fresh_text(), "main", __FILE__, 1, "net", 0)))
CALL("ztrace_track, _in, _in_n", 0, SOMETIMES, 0, KEEP(ztrace_track_in_n(ztrace_track_in(ztrace_track(TEXT), TEXT), SIZED_TEXT)))
CALL("ztrace_gpu, _n", 0, SOMETIMES, 0, KEEP(ztrace_gpu(TEXT) + ztrace_gpu_n(SIZED_TEXT)))
CALL("ZTRACE_APP_INFO, _n", 0, SOMETIMES, 0, ZTRACE_APP_INFO("key", TEXT); ztrace_app_info_n("other", 5, SIZED_TEXT))
CALL("ztrace_thread_name, _n", 0, SOMETIMES, 0, ztrace_thread_name(TEXT); ztrace_thread_name_n(SIZED_ROUTE))
CALL("ztrace_code", 0, SOMETIMES, 0, ztrace_code(site, 0x70000000 + 256 * (uint64_t)i, 200))
CALL("ztrace_source, 4 KB", 0, 10 * SELDOM, 0, ztrace_source(fresh_text(), FRESH_SIZE, (const char *)(pixels + i), 4096))
CALL("ztrace_parameter, known", 0, SOMETIMES, 0, KEEP(ztrace_parameter("quality", 1, 0, 9)))
CALL("ztrace_set_categories", 0, SOMETIMES, 0, ztrace_set_categories(i % 2 ? "-detail" : "net"))
CALL("ztrace_thread_never_wait", 0, SOMETIMES, 0, ztrace_thread_never_wait())
CALL("ztrace_pause, _resume, a zone", 0, 10 * SELDOM, 0, ztrace_pause(); ztrace_resume(); ZONE("zone"); ZONE_END())
CALL("a zone, ztrace_flush", 0, 10 * SELDOM, 0, ZONE("zone"); ZONE_END(); ztrace_flush())
CALL("a zone, ztrace_snapshot", 0, SELDOM, 0, ZONE("zone"); ZONE_END(); ztrace_snapshot(NULL))
CALL("ztrace_stop, _start, a zone", 0, SELDOM / 5, 0, ztrace_stop(); ztrace_start(NULL); ZONE("zone"); ZONE_END())

#ifdef __cplusplus
#include <mutex>
static std::mutex plain;
static ztrace_lockable<std::mutex> lockable{"lockable"};
CALL("ZTRACE_LOCK_GUARD", 3, OFTEN, 0, ZTRACE_LOCK_GUARD(plain))
CALL("ztrace_lockable", 3, OFTEN, 0, std::lock_guard<decltype(lockable)> held(lockable))
#endif
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
