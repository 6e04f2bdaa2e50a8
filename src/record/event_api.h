/* The plain functions for everything but zones: what event_macros.h does, for other languages and
 * for names that are known only at run time. What api.h says of its functions holds for these.
 *
 * A site's name is the key, plot, series, pool or span that the macro's literal would have been. */
#ifndef ZTRACE__EVENT_API_H
#define ZTRACE__EVENT_API_H

#include "record/api.h"

typedef uint32_t ztrace_track_id;
typedef uint32_t ztrace_fiber_id;

/* As ztrace_site, with a category and options. An empty name stays empty. */
ZTRACE__FUNCTION(ztrace_site_id ztrace_site_with(const char *name, const char *function,
                                                 const char *file, uint32_t line,
                                                 const char *category, uint64_t options),
                 (void)name, (void)function, (void)file, (void)line, (void)category, (void)options;
                 return 0);

/* These belong to the innermost zone. */
ZTRACE__FUNCTION(void ztrace_zone_text(const char *text), (void)text);
ZTRACE__FUNCTION(void ztrace_zone_name(const char *name), (void)name);
ZTRACE__FUNCTION(void ztrace_zone_color(uint32_t rgb), (void)rgb);
ZTRACE__FUNCTION(void ztrace_zone_value(ztrace_site_id key, double value), (void)key, (void)value);
ZTRACE__FUNCTION(void ztrace_zone_int(ztrace_site_id key, int64_t value), (void)key, (void)value);
ZTRACE__FUNCTION(void ztrace_zone_uint(ztrace_site_id key, uint64_t value), (void)key, (void)value);
ZTRACE__FUNCTION(void ztrace_flow(uint64_t id), (void)id);
ZTRACE__FUNCTION(void ztrace_flow_end(uint64_t id), (void)id);

/* The text is taken as it is. The site, which may be 0, gives the level, colour and place. */
ZTRACE__FUNCTION(void ztrace_message(ztrace_site_id site, const char *text), (void)site,
                 (void)text);
ZTRACE__FUNCTION(void ztrace_instant(ztrace_site_id site), (void)site);
/* Kept for good: every later trace and snapshot of this program has it. */
ZTRACE__FUNCTION(void ztrace_app_info(const char *key, const char *value), (void)key, (void)value);

ZTRACE__FUNCTION(void ztrace_plot(ztrace_site_id plot, double value), (void)plot, (void)value);
ZTRACE__FUNCTION(void ztrace_plot_int(ztrace_site_id plot, int64_t value), (void)plot, (void)value);
ZTRACE__FUNCTION(void ztrace_plot_uint(ztrace_site_id plot, uint64_t value), (void)plot,
                 (void)value);

/* Series 0 is the main one. */
ZTRACE__FUNCTION(void ztrace_frame(ztrace_site_id series), (void)series);
ZTRACE__FUNCTION(void ztrace_frame_begin(ztrace_site_id series), (void)series);
ZTRACE__FUNCTION(void ztrace_frame_end(ztrace_site_id series), (void)series);
/* A picture of the frame in progress, or of an earlier one. A pixel is four bytes: red, green, blue
 * and one that is ignored. `stride` is the bytes from a row to the one below it, 0 if packed. */
ZTRACE__FUNCTION(void ztrace_frame_image(const void *top_row, uint32_t width, uint32_t height,
                                         int32_t stride, uint32_t frames_ago),
                 (void)top_row, (void)width, (void)height, (void)stride, (void)frames_ago);

/* A lock is any number that no other lock has, such as its address. The site may be 0. */
ZTRACE__FUNCTION(void ztrace_lock_name(uint64_t lock, const char *name), (void)lock, (void)name);
ZTRACE__FUNCTION(void ztrace_lock_wait(ztrace_site_id site, uint64_t lock, int shared), (void)site,
                 (void)lock, (void)shared);
ZTRACE__FUNCTION(void ztrace_lock_obtain(ztrace_site_id site, uint64_t lock, int shared),
                 (void)site, (void)lock, (void)shared);
ZTRACE__FUNCTION(void ztrace_lock_release(ztrace_site_id site, uint64_t lock, int shared),
                 (void)site, (void)lock, (void)shared);
ZTRACE__FUNCTION(void ztrace_lock_fail(ztrace_site_id site, uint64_t lock, int shared), (void)site,
                 (void)lock, (void)shared);
ZTRACE__FUNCTION(void ztrace_lock_destroy(uint64_t lock), (void)lock);

/* Pool 0 is the heap. Record an allocation after it is made, and a free before. For a realloc that
 * is ztrace_free, the call, and then ztrace_alloc or ztrace_realloc_failed. */
ZTRACE__FUNCTION(void ztrace_alloc(ztrace_site_id pool, uint64_t address, uint64_t size),
                 (void)pool, (void)address, (void)size);
ZTRACE__FUNCTION(void ztrace_free(ztrace_site_id pool, uint64_t address), (void)pool,
                 (void)address);
ZTRACE__FUNCTION(void ztrace_realloc_failed(ztrace_site_id pool, uint64_t address), (void)pool,
                 (void)address);
ZTRACE__FUNCTION(void ztrace_pool_reset(ztrace_site_id pool), (void)pool);

/* Nanoseconds on the monotonic clock, which is what tracks take. */
ZTRACE__FUNCTION(uint64_t ztrace_now(void), return 0);
/* Each call makes a new track. A track with others in it is a group. */
ZTRACE__FUNCTION(ztrace_track_id ztrace_track(const char *name), (void)name; return 0);
ZTRACE__FUNCTION(ztrace_track_id ztrace_track_in(ztrace_track_id group, const char *name),
                 (void)group, (void)name;
                 return 0);
ZTRACE__FUNCTION(void ztrace_track_begin(ztrace_track_id track, const char *name, uint64_t ns),
                 (void)track, (void)name, (void)ns);
ZTRACE__FUNCTION(void ztrace_track_end(ztrace_track_id track, uint64_t ns), (void)track, (void)ns);

ZTRACE__FUNCTION(void ztrace_span_begin(ztrace_site_id span, uint64_t id), (void)span, (void)id);
ZTRACE__FUNCTION(void ztrace_span_end(ztrace_site_id span, uint64_t id), (void)span, (void)id);

/* A GPU's queue: a track with a clock of its own. A query is any number that stands for a timestamp
 * until ztrace_gpu_time gives it; then the number is free again. */
ZTRACE__FUNCTION(ztrace_track_id ztrace_gpu(const char *name), (void)name; return 0);
ZTRACE__FUNCTION(void ztrace_gpu_calibrate(ztrace_track_id gpu, uint64_t gpu_ns, uint64_t ns),
                 (void)gpu, (void)gpu_ns, (void)ns);
ZTRACE__FUNCTION(void ztrace_gpu_begin(ztrace_track_id gpu, ztrace_site_id site, uint64_t query),
                 (void)gpu, (void)site, (void)query);
ZTRACE__FUNCTION(void ztrace_gpu_end(ztrace_track_id gpu, uint64_t query), (void)gpu, (void)query);
ZTRACE__FUNCTION(void ztrace_gpu_time(ztrace_track_id gpu, uint64_t query, uint64_t gpu_ns),
                 (void)gpu, (void)query, (void)gpu_ns);

/* From entering a fiber to leaving it or entering another, what the thread records is the fiber's.
 * One thread at a time may be in it. Making, naming and destroying one take a lock. */
ZTRACE__FUNCTION(ztrace_fiber_id ztrace_fiber(const char *name), (void)name; return 0);
ZTRACE__FUNCTION(void ztrace_fiber_name(ztrace_fiber_id fiber, const char *name), (void)fiber,
                 (void)name);
ZTRACE__FUNCTION(void ztrace_fiber_enter(ztrace_fiber_id fiber), (void)fiber);
ZTRACE__FUNCTION(void ztrace_fiber_leave(void), );
ZTRACE__FUNCTION(void ztrace_fiber_destroy(ztrace_fiber_id fiber), (void)fiber);

#endif
