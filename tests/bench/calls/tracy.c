/* What Tracy has for the calls of ours.c, under the same labels. It is linked with Tracy's client,
 * and with ztrace's stand-in for that. */
#include "loop.h"

#include <stdio.h>
#include <string.h>
#include <tracy/TracyC.h>

#define AROUND(...) TracyCZoneN(outer, "loop", 1) __VA_ARGS__ TracyCZoneEnd(outer)

#define AS(label, ...) CALL(label, 0, 0, 0, __VA_ARGS__)
#define FORMATTED(...) text, (size_t)snprintf(text, sizeof text, __VA_ARGS__)
#define BLOCK ((void *)ADDRESS)

static char text[128];
static struct __tracy_lockable_context_data *lock;

static void *record_once(void *unused) {
    TracyCFrameMark;
    return unused;
}

/* clang-format off */
AS("ZONE", TracyCZoneN(zone, "zone", 1) TracyCZoneEnd(zone))
AS("ztrace_begin, _end", TracyCZoneN(zone, "zone", 1) TracyCZoneEnd(zone))
AS("ZONE_IN, off", TracyCZoneN(zone, "zone", 0) TracyCZoneEnd(zone))
AS("ZONE with a stack", TracyCZoneNS(zone, "zone", 60, 1) TracyCZoneEnd(zone))
AS("ZONE_DYNAMIC", TracyCZone(zone, 1) TracyCZoneName(zone, ROUTE, strlen(ROUTE)) TracyCZoneEnd(zone))
AS("ZONE_DYNAMIC, ever new", TracyCZone(zone, 1) TracyCZoneName(zone, fresh_text(), FRESH_SIZE) TracyCZoneEnd(zone))
AS("ZONE_TEXT", TracyCZoneText(outer, TEXT, strlen(TEXT)))
AS("ztrace_zone_text_n", ___tracy_emit_zone_text(outer, SIZED_TEXT))
AS("ZONE_TEXTF", ___tracy_emit_zone_text(outer, FORMATTED("%s: %u", ROUTE, noise(i))))
AS("ztrace_zone_name_n", ___tracy_emit_zone_name(outer, SIZED_ROUTE))
AS("ZONE_VALUE", TracyCZoneValue(outer, noise(i)))
AS("ZONE_COLOR", TracyCZoneColor(outer, 1 + noise(i) % 8 * 0x201f1e))
AS("ZTRACE_MESSAGE", ___tracy_emit_message(FORMATTED("request %d took %f ms", (int)i, REAL), 0))
AS("ztrace_message_n", ___tracy_emit_message(SIZED_TEXT, 0))
AS("ztrace_message, ever new", TracyCMessage(fresh_text(), FRESH_SIZE))
AS("ZTRACE_INSTANT", TracyCMessageL("mark"))
AS("ZTRACE_PLOT", TracyCPlot("plot", REAL))
AS("ZTRACE_FRAME", TracyCFrameMark)
AS("ZTRACE_FRAME_BEGIN, _END", TracyCFrameMarkStart("audio") TracyCFrameMarkEnd("audio"))
AS("ZTRACE_FRAME_IMAGE, 320x180", TracyCFrameImage(pixels + i % 300, 320, 180, 0, 0))
AS("ZTRACE_LOCK_WAIT, _OBTAIN, _RELEASE", if (!lock) { TracyCLockAnnounce(lock) } TracyCLockBeforeLock(lock) TracyCLockAfterLock(lock) TracyCLockAfterUnlock(lock))
AS("ZTRACE_LOCK_NAME, _DESTROY", TracyCLockAnnounce(lock) TracyCLockCustomName(lock, ROUTE, strlen(ROUTE)) TracyCLockTerminate(lock))
AS("ZTRACE_ALLOC, _FREE", TracyCAlloc(BLOCK, SIZE); TracyCFree(BLOCK))
AS("the same, several threads", if (!i) run_thread(record_once); TracyCAlloc(BLOCK, SIZE); TracyCFree(BLOCK))
AS("the same, with a stack", TracyCAllocS(BLOCK, SIZE, 60); TracyCFree(BLOCK))
AS("ztrace_alloc, _free", TracyCAllocN(BLOCK, SIZE, "pool"); TracyCFreeN(BLOCK, "pool"))
AS("ZTRACE_GPU_BEGIN, _END, _TIME",
   static const struct ___tracy_source_location_data place = {"draw", "main", __FILE__, 1, 0};
   uint16_t query = (uint16_t)(2 * i % 512), next = query + 1;
   if (!i) ___tracy_emit_gpu_new_context((struct ___tracy_gpu_new_context_data){0, 1, 0, 0, 0});
   ___tracy_emit_gpu_zone_begin((struct ___tracy_gpu_zone_begin_data){(uintptr_t)&place, query, 0});
   ___tracy_emit_gpu_zone_end((struct ___tracy_gpu_zone_end_data){next, 0});
   ___tracy_emit_gpu_time((struct ___tracy_gpu_time_data){i * 900, query, 0});
   ___tracy_emit_gpu_time((struct ___tracy_gpu_time_data){i * 900 + noise(i) % 800, next, 0}))
AS("ztrace_script_begin, 8 frames", TracyCZoneEnd(___tracy_emit_zone_begin_alloc(___tracy_alloc_srcloc(1, "script.lua", 10, SIZED_ROUTE, 0), 1)))
AS("ztrace_thread_name, _n", ___tracy_set_thread_name(TEXT); ___tracy_set_thread_name(ROUTE))
/* clang-format on */
