/* A program that knows only Tracy's header: for-tracy PART */
#ifndef TRACY_ENABLE
#define TRACY_ENABLE
#endif
#define TRACY_FIBERS
#define TRACY_MANUAL_LIFETIME
#include <tracy/TracyC.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SIZED(literal) literal "!", sizeof(literal) - 1
#define PART __attribute__((noinline)) static void

/* The header's macros call these without declaring them. */
int ___tracy_begin_sampling_profiling(void);
void ___tracy_end_sampling_profiling(void);

PART zones(void) {
    TracyCSetThreadName("tracy");
    TracyCZone(outer, 1);
    TracyCZoneNCS(named, "named", 0x102030, 8, 1);
    TracyCZoneN(inactive, "inactive", 0);
    TracyCZoneText(inactive, "never", 5);
    TracyCZoneEnd(inactive);
    TracyCZoneText(named, "text!", 4);
    TracyCZoneValue(named, UINT64_MAX);
    TracyCZoneEnd(named);
    uint64_t place = ___tracy_alloc_srcloc_name(7, SIZED("a.lua"), SIZED("f"), SIZED("made"), 0);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc_callstack(place, 4, 1));
    place = ___tracy_alloc_srcloc(8, SIZED("b.lua"), SIZED("nameless"), 0);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(place, 1));
    TracyCZone(last, TracyCIsConnected);
    TracyCZoneName(last, "renamed!", 7);
    TracyCZoneColor(last, 0x405060);
    TracyCZoneEnd(last);
    TracyCZoneEnd(outer);
}

/* Every address and the line stay the same while one string or another changes. */
static void *change_strings(void *unused) {
    char name[16], function[16], file[16];
    for (int i = 0; i < 3000; i++) {
        struct ___tracy_source_location_data place = {name, function, file, 5, 0};
        snprintf(name, sizeof name, "n%d", i / 2 % 5);
        snprintf(function, sizeof function, "f%d", i / 10 % 3);
        snprintf(file, sizeof file, "s%d", i / 3 % 7);
        TracyCZoneCtx zone = ___tracy_emit_zone_begin(&place, 1);
        char expected[64];
        int size = snprintf(expected, sizeof expected, "%s %s %s:5", name, function, file);
        TracyCZoneText(zone, expected, (size_t)size);
        memset(name, 'x', sizeof name);
        TracyCZoneEnd(zone);
    }
    return unused;
}

static void record_expecting(const struct ___tracy_source_location_data *place, const char *text) {
    TracyCZoneCtx zone = ___tracy_emit_zone_begin(place, 1);
    TracyCZoneText(zone, text, strlen(text));
    TracyCZoneEnd(zone);
}

PART moving_places(void) {
    static char in_data[] = "one";
    static struct ___tracy_source_location_data place = {in_data, "f", "s", 1, 0};
    pthread_t threads[3];
    for (size_t i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, change_strings, NULL);
    record_expecting(&place, "one f s:1");
    memcpy(in_data, "two", 4);
    record_expecting(&place, "two f s:1");
    place.name = "literal";
    record_expecting(&place, "literal f s:1");
    place.file = "other";
    record_expecting(&place, "literal f other:1");
    place.line = 2;
    record_expecting(&place, "literal f other:2");
    for (size_t i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

PART events(void) {
    static const uint8_t pixels[8] = {1, 2, 3, 0, 4, 5, 6, 0};
    TracyCMessage("sized!", 5);
    TracyCMessageLCS("100%d", 0xff0000, 4);
    TracyCAppInfo("build 7!", 7);
    TracyCPlotConfig("used", TracyPlotFormatMemory, 1, 0, 0x00ff00);
    TracyCPlotI("used", -3);
    TracyCPlotF("half", 0.5F);
    TracyCFrameImage(pixels, 1, 2, 0, 1);
    TracyCFrameMark;
    TracyCFrameMarkNamed("audio");
    TracyCFrameMarkStart("job");
    TracyCFrameMarkEnd("job");
    TracyCAlloc(pixels, 8);
    TracyCSecureFree(pixels);
    TracyCFree(NULL);
    TracyCAllocNS(pixels, 5, 4, "arena");
    TracyCMemoryDiscard("arena");
    TracyCFrameMark;
}

PART locks(void) {
    TracyCLockCtx first, second;
    TracyCLockAnnounce(first);
    TracyCLockAnnounce(second);
    TracyCLockCustomName(first, "queue!", 5);
    if (___tracy_before_lock_lockable_ctx(first))
        TracyCLockAfterLock(first);
    TracyCLockMark(first);
    TracyCLockAfterTryLock(second, 0);
    TracyCLockAfterTryLock(second, 1);
    TracyCLockAfterUnlock(first);
    TracyCLockTerminate(first);
}

PART fibers(void) {
    static char first[] = "job", second[] = "job";
    TracyCFiberEnter(first);
    TracyCZoneN(waiting, "waiting", 1);
    TracyCFiberEnter(second);
    TracyCZoneN(other, "other", 1);
    TracyCZoneEnd(other);
    TracyCFiberEnter(first);
    TracyCZoneN(resumed, "resumed", 1);
    TracyCZoneEnd(resumed);
    TracyCZoneEnd(waiting);
    TracyCFiberLeave;
}

/* A clock so far along that a double would lose these differences. */
PART gpu(void) {
    const int64_t start = 1LL << 61;
    struct ___tracy_source_location_data draw = {"draw", "f", "s", 1, 0};
    uint64_t made = ___tracy_alloc_srcloc(2, SIZED("s"), SIZED("blur"), 0);
    ___tracy_emit_gpu_new_context((struct ___tracy_gpu_new_context_data){start, 2.5F, 200, 0, 1});
    ___tracy_emit_gpu_context_name_serial((struct ___tracy_gpu_context_name_data){200, SIZED("q")});
    ___tracy_emit_gpu_zone_begin((struct ___tracy_gpu_zone_begin_data){(uintptr_t)&draw, 0, 200});
    ___tracy_emit_gpu_zone_begin_alloc_callstack_serial(
        (struct ___tracy_gpu_zone_begin_callstack_data){made, 4, 1, 200});
    ___tracy_emit_gpu_zone_end_serial((struct ___tracy_gpu_zone_end_data){2, 200});
    ___tracy_emit_gpu_zone_end((struct ___tracy_gpu_zone_end_data){3, 200});
    for (uint16_t query = 0; query < 4; query++)
        ___tracy_emit_gpu_time((struct ___tracy_gpu_time_data){start + 40 * query, query, 200});
}

PART calibration(void) {
    ___tracy_emit_gpu_new_context_serial((struct ___tracy_gpu_new_context_data){100, 2, 0, 1, 1});
    ___tracy_emit_gpu_calibration((struct ___tracy_gpu_calibration_data){150, 9, 0});
    ___tracy_emit_gpu_time_sync((struct ___tracy_gpu_time_sync_data){300, 0});
}

PART lifetime(void) {
    int before = TracyCIsStarted;
    ___tracy_startup_profiler();
    int during = TracyCIsStarted, is_sampling = TracyCBeginSamplingProfiling();
    TracyCZoneN(kept, "kept", 1);
    for (clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        continue;
    TracyCZoneEnd(kept);
    TracyCEndSamplingProfiling();
    ___tracy_shutdown_profiler();
    TracyCZoneN(late, "late", 1);
    TracyCZoneEnd(late);
    printf("%d %d %d %d %d\n", before, during, TracyCIsStarted, TracyCIsConnected, is_sampling);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*body)(void);
    } parts[] = {{"zones", zones},
                 {"moving_places", moving_places},
                 {"events", events},
                 {"locks", locks},
                 {"fibers", fibers},
                 {"gpu", gpu},
                 {"calibration", calibration},
                 {"lifetime", lifetime}};
    for (size_t i = 0; argc > 1 && i < sizeof parts / sizeof *parts; i++)
        if (strcmp(argv[1], parts[i].name) == 0)
            parts[i].body();
    return 0;
}
