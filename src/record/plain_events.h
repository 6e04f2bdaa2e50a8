/* The functions of event_api.h, but for fibers, messages and pictures. Each is the frame that a
 * stack starts outside of.
 */
#ifndef ZTRACE__PLAIN_EVENTS_H
#define ZTRACE__PLAIN_EVENTS_H

#include "record/zone.h"

/* An id that no site has counts as none. */
ZTRACE__HOT void ztrace__record_values(uint64_t first, uint64_t second, uint64_t third,
                                       uint64_t code, ztrace_site_id site,
                                       const ztrace__caller *caller) {
    uint64_t values[3] = {first, second, third};
    code |= ztrace__checked_site(site);
    if (ztrace__is_off() ||
        ztrace__try_event(code, ZTRACE__CODE_VALUES(code), first, second, third))
        return;
    ztrace__full_event event = ztrace__event_of(code, values);
    ztrace__record_event(&event, caller);
}

ZTRACE__INLINE void ztrace__record_plain(unsigned kind, ztrace_site_id site, unsigned count,
                                         uint64_t first, uint64_t second, ztrace__caller caller) {
    ztrace__record_values(first, second, 0, ZTRACE__CODE(kind, 0, count), site, &caller);
}

/* For events that have no site, and so no stack. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__record_string(const char *string, uint64_t code,
                                                       uint64_t first, uint64_t second) {
    uint64_t values[2] = {first, second};
    ztrace__emit(code | ZTRACE__WITH_TEXT, values, string, string ? strlen(string) : 0);
}

ZTRACE_API ztrace_site_id ztrace_site_with(const char *name, const char *function, const char *file,
                                           uint32_t line, const char *category, uint64_t options) {
    ztrace__source source = {name, function, file, category, line, options};
    return ztrace__define_source(&source);
}

ZTRACE_API void ztrace_zone_text(const char *text) {
    ztrace__record_string(text, ZTRACE__CODE(ZTRACE__ZONE_TEXT, 0, 0), 0, 0);
}

ZTRACE_API void ztrace_zone_name(const char *name) {
    if (name && *name)
        ztrace__record_string(name, ZTRACE__CODE(ZTRACE__ZONE_NAME, 0, 0), 0, 0);
}

ZTRACE_API void ztrace_lock_name(uint64_t lock, const char *name) {
    ztrace__record_string(name, ZTRACE__CODE(ZTRACE__LOCK_NAME, 0, 1), lock, 0);
}

ZTRACE_API void ztrace_lock_destroy(uint64_t lock) {
    ztrace__emit(ZTRACE__CODE(ZTRACE__LOCK_DESTROY, 0, 1), &lock, NULL, 0);
}

ZTRACE_API void ztrace_track_begin(ztrace_track_id track, const char *name, uint64_t ns) {
    ztrace__record_string(name, ZTRACE__CODE(ZTRACE__TRACK_BEGIN, 0, 2), track, ns);
}

/* The main series needs a site for triggers to know it by. */
ZTRACE__FN ZTRACE__NOINLINE ztrace_site_id ztrace__series(ztrace_site_id series) {
    static const ztrace__source source = {"", "", "", "", 0, ZTRACE__MAIN_FRAME};
    static uint32_t main_series;
    if (series || ztrace__is_off())
        return series;
    series = ZTRACE__ACQUIRE(&main_series);
    return series ? series : ztrace__register(&main_series, &source);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): an argument is a declaration. */
#define ZTRACE__PLAIN(declaration, kind, site, count, first, second)                   \
    ZTRACE_API ZTRACE__NOINLINE void declaration {                                     \
        ztrace__record_plain(kind, site, count, (uint64_t)(first), (uint64_t)(second), \
                             ZTRACE__CALLER());                                        \
    }
#define ZTRACE__SITELESS(declaration, kind, count, first, second, third)                    \
    ZTRACE_API void declaration {                                                           \
        ztrace__record_values(first, second, third, ZTRACE__CODE(kind, 0, count), 0, NULL); \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
ZTRACE__PLAIN(ztrace_zone_value(ztrace_site_id key, double value), ZTRACE__ZONE_VALUE, key, 2, ztrace__bits_of(value), ZTRACE__NUMBER_DOUBLE)
ZTRACE__PLAIN(ztrace_zone_int(ztrace_site_id key, int64_t value), ZTRACE__ZONE_VALUE, key, 1, value, 0)
ZTRACE__PLAIN(ztrace_zone_uint(ztrace_site_id key, uint64_t value), ZTRACE__ZONE_VALUE, key, 2, value, ZTRACE__NUMBER_UNSIGNED)
ZTRACE__PLAIN(ztrace_plot(ztrace_site_id plot, double value), ZTRACE__PLOT, plot, 2, ztrace__bits_of(value), ZTRACE__NUMBER_DOUBLE)
ZTRACE__PLAIN(ztrace_plot_int(ztrace_site_id plot, int64_t value), ZTRACE__PLOT, plot, 1, value, 0)
ZTRACE__PLAIN(ztrace_plot_uint(ztrace_site_id plot, uint64_t value), ZTRACE__PLOT, plot, 2, value, ZTRACE__NUMBER_UNSIGNED)
ZTRACE__PLAIN(ztrace_instant(ztrace_site_id site), ZTRACE__INSTANT, site, 0, 0, 0)
ZTRACE__PLAIN(ztrace_frame(ztrace_site_id series), ZTRACE__FRAME, ztrace__series(series), 0, 0, 0)
ZTRACE__PLAIN(ztrace_frame_begin(ztrace_site_id series), ZTRACE__FRAME_BEGIN, ztrace__series(series), 0, 0, 0)
ZTRACE__PLAIN(ztrace_frame_end(ztrace_site_id series), ZTRACE__FRAME_END, ztrace__series(series), 0, 0, 0)
ZTRACE__PLAIN(ztrace_lock_wait(ztrace_site_id site, uint64_t lock, int shared), ZTRACE__LOCK_WAIT, site, 2, lock, !!shared)
ZTRACE__PLAIN(ztrace_lock_obtain(ztrace_site_id site, uint64_t lock, int shared), ZTRACE__LOCK_OBTAIN, site, 2, lock, !!shared)
ZTRACE__PLAIN(ztrace_lock_release(ztrace_site_id site, uint64_t lock, int shared), ZTRACE__LOCK_RELEASE, site, 2, lock, !!shared)
ZTRACE__PLAIN(ztrace_lock_fail(ztrace_site_id site, uint64_t lock, int shared), ZTRACE__LOCK_FAIL, site, 2, lock, !!shared)
ZTRACE__PLAIN(ztrace_alloc(ztrace_site_id pool, uint64_t address, uint64_t size), ZTRACE__ALLOC, pool, 2, address, size)
ZTRACE__PLAIN(ztrace_free(ztrace_site_id pool, uint64_t address), ZTRACE__FREE, pool, 1, address, 0)
ZTRACE__PLAIN(ztrace_realloc_failed(ztrace_site_id pool, uint64_t address), ZTRACE__REALLOC_FAILED, pool, 1, address, 0)
ZTRACE__PLAIN(ztrace_pool_reset(ztrace_site_id pool), ZTRACE__POOL_RESET, pool, 0, 0, 0)
ZTRACE__PLAIN(ztrace_span_begin(ztrace_site_id span, uint64_t id), ZTRACE__SPAN_BEGIN, span, 1, id, 0)
ZTRACE__PLAIN(ztrace_span_end(ztrace_site_id span, uint64_t id), ZTRACE__SPAN_END, span, 1, id, 0)
ZTRACE__PLAIN(ztrace_gpu_begin(ztrace_track_id gpu, ztrace_site_id site, uint64_t query), ZTRACE__GPU_BEGIN, site, 2, gpu, query)

ZTRACE__SITELESS(ztrace_zone_color(uint32_t rgb), ZTRACE__ZONE_COLOR, 1, rgb & 0xffffffU, 0, 0)
ZTRACE__SITELESS(ztrace_flow(uint64_t id), ZTRACE__FLOW, 1, id, 0, 0)
ZTRACE__SITELESS(ztrace_flow_end(uint64_t id), ZTRACE__FLOW_END, 1, id, 0, 0)
ZTRACE__SITELESS(ztrace_track_end(ztrace_track_id track, uint64_t ns), ZTRACE__TRACK_END, 2, track, ns, 0)
ZTRACE__SITELESS(ztrace_gpu_end(ztrace_track_id gpu, uint64_t query), ZTRACE__GPU_END, 2, gpu, query, 0)
ZTRACE__SITELESS(ztrace_gpu_time(ztrace_track_id gpu, uint64_t query, uint64_t gpu_ns), ZTRACE__GPU_TIME, 3, gpu, query, gpu_ns)
ZTRACE__SITELESS(ztrace_gpu_calibrate(ztrace_track_id gpu, uint64_t gpu_ns, uint64_t ns), ZTRACE__GPU_CALIBRATE, 3, gpu, gpu_ns, ns)
/* clang-format on */

/* Saying the same thing again takes no more memory. */
ZTRACE__COLD void ztrace__define_once(ztrace__entry *entry) {
    uint32_t *place, offset;
    if (!ztrace__set_up())
        return;
    ztrace__cut_texts(entry);
    uint32_t hash = ztrace__entry_hash(entry);
    if (!ztrace__find_definition(entry, hash, &place) &&
        (offset = ztrace__add_definition(entry)) != 0)
        ztrace__copy_to_ring(ztrace__list_definition(offset, entry, hash));
}

ZTRACE__COLD void ztrace__define_info(const char *key, const char *value) {
    ztrace__entry info;
    ztrace__new_entry(&info, ZTRACE__INFO_ENTRY);
    info.texts[0] = ztrace__string(key);
    info.texts[1] = ztrace__string(value);
    ztrace__define_once(&info);
}

ZTRACE__SMALL_API void ztrace_app_info(const char *key, const char *value) {
    ztrace__define_info(key, value);
}

ZTRACE_API uint64_t ztrace_now(void) {
    return ztrace__os_monotonic();
}

ZTRACE__COLD ztrace_track_id ztrace__define_track(ztrace_track_id group, const char *name,
                                                  unsigned is_gpu) {
    static uint32_t last_track;
    ztrace__entry track;
    ztrace__new_entry(&track, ZTRACE__TRACK_ENTRY);
    track.numbers[0] = ZTRACE__ADD(&last_track, 1U) + 1;
    track.numbers[1] = is_gpu;
    track.numbers[2] = group;
    track.texts[0] = ztrace__string(name);
    return ztrace__define(&track) ? (ztrace_track_id)track.numbers[0] : 0;
}

ZTRACE__SMALL_API ztrace_track_id ztrace_track(const char *name) {
    return ztrace__define_track(0, name, 0);
}

ZTRACE__SMALL_API ztrace_track_id ztrace_track_in(ztrace_track_id group, const char *name) {
    return ztrace__define_track(group, name, 0);
}

ZTRACE__SMALL_API ztrace_track_id ztrace_gpu(const char *name) {
    return ztrace__define_track(0, name, 1);
}

#endif
