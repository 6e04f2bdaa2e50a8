/* ZTRACE_TRACY_ABI: the entry points of Tracy's C interface as of its version 0.13, so that what
 * was built for TracyC.h links against ztrace. Here are those for all but zones and GPUs. */
#if defined(ZTRACE_TRACY_ABI) && !defined(ZTRACE__TRACY_H)
#define ZTRACE__TRACY_H

#include "record/tracy_gpu.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): they take declarations. */
/* `secure` asks Tracy to check that it is still running, which here is always done. */
#define ZTRACE__TRACY_MEMORY(declaration, kind, pool, depth, count, address, size)                 \
    ZTRACE__TRACY(void declaration) {                                                              \
        (void)secure;                                                                              \
        if (!(count) || (address))                                                                 \
            ztrace__record_plain(kind, ztrace__tracy_named(pool, ztrace__tracy_options(0, depth)), \
                                 count, (uintptr_t)(address), size, ZTRACE__CALLER());             \
    }

#define ZTRACE__TRACY_MESSAGE(declaration, size, color)                                            \
    ZTRACE__TRACY(void declaration) {                                                              \
        ztrace__caller caller = ZTRACE__CALLER();                                                  \
        uint32_t site = ztrace__tracy_named(NULL, ztrace__tracy_options(color, depth));            \
        ztrace__record_script(ZTRACE__CODE(ZTRACE__MESSAGE, site, 0), (uintptr_t)text, size, NULL, \
                              0, &caller);                                                         \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_alloc(const void *block, size_t size, int32_t secure), ZTRACE__ALLOC, NULL, 0, 2, block, size)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_alloc_callstack(const void *block, size_t size, int32_t depth, int32_t secure), ZTRACE__ALLOC, NULL, depth, 2, block, size)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_alloc_named(const void *block, size_t size, int32_t secure, const char *pool), ZTRACE__ALLOC, pool, 0, 2, block, size)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_alloc_callstack_named(const void *block, size_t size, int32_t depth, int32_t secure, const char *pool), ZTRACE__ALLOC, pool, depth, 2, block, size)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_free(const void *block, int32_t secure), ZTRACE__FREE, NULL, 0, 1, block, 0)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_free_callstack(const void *block, int32_t depth, int32_t secure), ZTRACE__FREE, NULL, depth, 1, block, 0)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_free_named(const void *block, int32_t secure, const char *pool), ZTRACE__FREE, pool, 0, 1, block, 0)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_free_callstack_named(const void *block, int32_t depth, int32_t secure, const char *pool), ZTRACE__FREE, pool, depth, 1, block, 0)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_discard(const char *pool, int32_t secure), ZTRACE__POOL_RESET, pool, 0, 0, 0, 0)
ZTRACE__TRACY_MEMORY(___tracy_emit_memory_discard_callstack(const char *pool, int32_t secure, int32_t depth), ZTRACE__POOL_RESET, pool, depth, 0, 0, 0)

ZTRACE__TRACY_MESSAGE(___tracy_emit_message(const char *text, size_t size, int32_t depth), size, 0)
ZTRACE__TRACY_MESSAGE(___tracy_emit_messageC(const char *text, size_t size, uint32_t color, int32_t depth), size, color)
ZTRACE__TRACY_MESSAGE(___tracy_emit_messageL(const char *text, int32_t depth), ztrace__string(text).size, 0)
ZTRACE__TRACY_MESSAGE(___tracy_emit_messageLC(const char *text, uint32_t color, int32_t depth), ztrace__string(text).size, color)
/* clang-format on */

ZTRACE__TRACY(void ___tracy_emit_message_appinfo(const char *text, size_t size)) {
    ztrace_app_info_n("info", 4, text, size);
}

ZTRACE__TRACY(void ___tracy_emit_frame_mark(const char *series)) {
    ztrace_frame(ztrace__tracy_named(series, 0));
}

ZTRACE__TRACY(void ___tracy_emit_frame_mark_start(const char *series)) {
    ztrace_frame_begin(ztrace__tracy_named(series, 0));
}

ZTRACE__TRACY(void ___tracy_emit_frame_mark_end(const char *series)) {
    ztrace_frame_end(ztrace__tracy_named(series, 0));
}

ZTRACE__TRACY(void ___tracy_emit_frame_image(const void *pixels, uint16_t width, uint16_t height,
                                             uint8_t frames_ago, int32_t is_bottom_up)) {
    int32_t stride = 4 * width;
    if (pixels && height && is_bottom_up)
        ztrace_frame_image((const char *)pixels + (size_t)stride * (height - 1U), width, height,
                           -stride, frames_ago);
    else
        ztrace_frame_image(pixels, width, height, 0, frames_ago);
}

ZTRACE__FN uint32_t ztrace__tracy_plot(const char *name) {
    uint32_t id = ztrace__tracy_named(name, 0);
    const ztrace__tracy_site *site = ztrace__tracy_site_of(id);
    uint32_t configured = site ? ZTRACE__ACQUIRE(&site->meaning) : 0;
    return configured ? configured : id;
}

/* The formats are number, memory, percentage and watts. */
ZTRACE__TRACY(void ___tracy_emit_plot_config(const char *name, int32_t format, int32_t is_step,
                                             int32_t is_filled, uint32_t color)) {
    ztrace__tracy_site *site = ztrace__tracy_site_of(ztrace__tracy_search(name, NULL, NULL, 0, 0));
    uint64_t options = ztrace__tracy_options(color, 0) | (is_step ? ZTRACE_STEP : 0) |
                       (format == 1 ? ZTRACE_BYTES : 0) | (format == 2 ? ZTRACE_PERCENT : 0);
    (void)is_filled;
    if (site)
        ZTRACE__RELEASE(&site->meaning, ztrace__tracy_search(name, NULL, NULL, 0, options));
}

ZTRACE__TRACY(void ___tracy_emit_plot(const char *name, double value)) {
    ztrace_plot(ztrace__tracy_plot(name), value);
}

ZTRACE__TRACY(void ___tracy_emit_plot_float(const char *name, float value)) {
    ztrace_plot(ztrace__tracy_plot(name), value);
}

ZTRACE__TRACY(void ___tracy_emit_plot_int(const char *name, int64_t value)) {
    ztrace_plot_int(ztrace__tracy_plot(name), value);
}

/* A lock's handle points at nothing. It is a count, and where there is room the lock's site. */
#define ZTRACE__TRACY_LOCK_SITES (sizeof(void *) > 4 ? (uintptr_t)ZTRACE__SITE_LIMIT : 1)

/* No address has the top bit. */
ZTRACE__INLINE uint64_t ztrace__tracy_lock(const void *handle) {
    return 1ULL << 63 | (uintptr_t)handle / ZTRACE__TRACY_LOCK_SITES;
}

ZTRACE__INLINE uint32_t ztrace__tracy_lock_site(const void *handle) {
    return (uint32_t)((uintptr_t)handle % ZTRACE__TRACY_LOCK_SITES);
}

ZTRACE__TRACY(void *___tracy_announce_lockable_ctx(const ztrace__tracy_place *place)) {
    static uintptr_t count;
    void *handle = (void *)((ZTRACE__ADD(&count, 1U) + 1) * ZTRACE__TRACY_LOCK_SITES +
                            ztrace__tracy_site_at(place, 0) % ZTRACE__TRACY_LOCK_SITES);
    ztrace_lock_name(ztrace__tracy_lock(handle), place->name ? place->name : place->function);
    return handle;
}

ZTRACE__TRACY(void ___tracy_custom_name_lockable_ctx(void *handle, const char *name, size_t size)) {
    ztrace_lock_name_n(ztrace__tracy_lock(handle), name, size);
}

ZTRACE__TRACY(void ___tracy_terminate_lockable_ctx(void *handle)) {
    ztrace_lock_destroy(ztrace__tracy_lock(handle));
}

/* Returns that the caller is to say when it has the lock. */
ZTRACE__TRACY(int32_t ___tracy_before_lock_lockable_ctx(void *handle)) {
    ztrace_lock_wait(ztrace__tracy_lock_site(handle), ztrace__tracy_lock(handle), 0);
    return 1;
}

ZTRACE__TRACY(void ___tracy_after_try_lock_lockable_ctx(void *handle, int32_t is_held)) {
    if (is_held)
        ztrace_lock_obtain(ztrace__tracy_lock_site(handle), ztrace__tracy_lock(handle), 0);
    else
        ztrace_lock_fail(ztrace__tracy_lock_site(handle), ztrace__tracy_lock(handle), 0);
}

ZTRACE__TRACY(void ___tracy_after_lock_lockable_ctx(void *handle)) {
    ___tracy_after_try_lock_lockable_ctx(handle, 1);
}

ZTRACE__TRACY(void ___tracy_after_unlock_lockable_ctx(void *handle)) {
    ztrace_lock_release(ztrace__tracy_lock_site(handle), ztrace__tracy_lock(handle), 0);
}

/* It comes after the event whose place it gives, so it is an event of its own. */
ZTRACE__TRACY(void ___tracy_mark_lockable_ctx(void *handle, const ztrace__tracy_place *place)) {
    (void)handle;
    ztrace_instant(ztrace__tracy_find(place->name ? place->name : "lock mark", place->function,
                                      place->file, place->line, 0));
}

/* Tracy tells fibers apart by their names' addresses. */
ZTRACE__TRACY(void ___tracy_fiber_enter(const char *name)) {
    uint64_t address = (uintptr_t)name;
    ztrace__tracy_site *site = ztrace__tracy_site_of(
        ztrace__tracy_find(name, "fiber", NULL, (uint32_t)(address ^ address >> 32), 0));
    if (site && !ZTRACE__ACQUIRE(&site->meaning))
        ZTRACE__RELEASE(&site->meaning, ztrace_fiber(name));
    ztrace_fiber_enter(site ? ZTRACE__ACQUIRE(&site->meaning) : 0);
}

ZTRACE__TRACY(void ___tracy_fiber_leave(void)) {
    ztrace_fiber_leave();
}

ZTRACE__TRACY(void ___tracy_set_thread_name(const char *name)) {
    ztrace_thread_name(name);
}

ZTRACE__TRACY(int32_t ___tracy_connected(void)) {
    return ztrace_is_on(NULL);
}

static int32_t ztrace__tracy_is_started;

ZTRACE__TRACY(void ___tracy_startup_profiler(void)) {
    ztrace_start(NULL);
    ZTRACE__STORE(&ztrace__tracy_is_started, 1);
}

ZTRACE__TRACY(void ___tracy_shutdown_profiler(void)) {
    ZTRACE__STORE(&ztrace__tracy_is_started, 0);
    ztrace_stop();
}

ZTRACE__TRACY(int32_t ___tracy_profiler_started(void)) {
    return ZTRACE__LOAD(&ztrace__tracy_is_started);
}

/* Returns whether samples are now being taken. */
ZTRACE__COLD int ztrace__tracy_sample(uint64_t hz) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, hz != 0);
    if (!session)
        return 0;
    if (!hz || !session->settings.sample_hz)
        ZTRACE__STORE(&session->settings.sample_hz, hz);
    ztrace__leave_session(&guard, session);
    if (!hz || !ztrace__enter_life(&guard, 0))
        return 0;
    if ((session = ztrace__process->session) != NULL)
        ztrace__start_flusher(session);
    int is_sampling =
        session && ZTRACE__ACQUIRE(&session->sampler.hz_in_effect) && !session->sampler.is_refused;
    ztrace__leave_life(&guard);
    return is_sampling;
}

/* TracyC.h declares the first two and calls the last two. */
ZTRACE__TRACY(int ___tracy_begin_sampling_profiler(void)) {
    return ztrace__tracy_sample(1000);
}

ZTRACE__TRACY(void ___tracy_end_sampling_profiler(void)) {
    ztrace__tracy_sample(0);
}

ZTRACE__TRACY(int ___tracy_begin_sampling_profiling(void)) {
    return ___tracy_begin_sampling_profiler();
}

ZTRACE__TRACY(void ___tracy_end_sampling_profiling(void)) {
    ___tracy_end_sampling_profiler();
}

#endif
