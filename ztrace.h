/* ztrace: a tracing profiler for C and C++ in one header. MIT licence, at the end.
 *
 *     #define ZTRACE_IMPLEMENTATION      // in one file
 *     #include "ztrace.h"
 *
 *     void step(void) { ZONE("step"); work(); ZONE_END(); }
 *
 *     $ cc -O2 -g app.c -o app && ./app
 *     $ ztrace view app-*.ztrace
 *
 * Recording starts at the first event and ends with the program, however that ends.
 *
 * Define before including:
 *   ZTRACE_IMPLEMENTATION    in one file
 *   ZTRACE_DISABLE           everywhere: no code and no symbols
 *   ZTRACE_STATIC            with the implementation: a tracer private to that file
 *   ZTRACE_AUTO              with the implementation: trace code built with -finstrument-functions
 *   ZTRACE_TRACY_ABI         with the implementation: the entry points of Tracy's C interface
 *   ZTRACE_EXPORT            Windows: with the implementation, to share it with other modules
 *   ZTRACE_IMPORT            Windows: in those others
 *   ZTRACE_NO_SHORT_NAMES    ZTRACE_ZONE and so on, without ZONE
 *
 * ztrace.h is generated from the files in src/record and src/format: edit those. */
#ifndef ZTRACE_H
#define ZTRACE_H

/* Lets a zone, which has a static, stand in a C99 inline function. */
#if defined(__GNUC__) && __INCLUDE_LEVEL__ && !defined(ZTRACE__SHOW_WARNINGS)
#pragma GCC system_header
#endif

/* The release. The tool, the packages and the tarball all take their version from here. */
#ifndef ZTRACE_VERSION
#define ZTRACE_VERSION "0.1.0"
#endif
/* The plain functions. Every string is copied, and may be NULL. All are thread-safe and keep errno.
 * Those that record are also safe in signal handlers, and block only when the output is behind. */
#ifndef ZTRACE__API_H
#define ZTRACE__API_H

/* What differs between compilers. Every function of the library carries one of these marks, which
 * keep it out of -finstrument-functions. */
#ifndef ZTRACE__COMPILER_H
#define ZTRACE__COMPILER_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)
#define ZTRACE__GNU 1
#define ZTRACE__UNTRACED __attribute__((no_instrument_function))
#define ZTRACE__STATIC_FN static __attribute__((unused)) ZTRACE__UNTRACED
/* clang unrolls and inlines far more than gcc, which in the library pays only where it is hot. */
#if defined(__clang__) && defined(ZTRACE_IMPLEMENTATION)
#define ZTRACE__FN ZTRACE__STATIC_FN __attribute__((minsize))
#else
#define ZTRACE__FN ZTRACE__STATIC_FN
#endif
#define ZTRACE__HOT ZTRACE__STATIC_FN __attribute__((hot, noinline))
#define ZTRACE__INLINE static inline __attribute__((always_inline, unused)) ZTRACE__UNTRACED
#ifdef __clang__
#define ZTRACE__RARELY_RUN __attribute__((cold, minsize))
#else
#define ZTRACE__RARELY_RUN __attribute__((cold))
#endif
#define ZTRACE__COLD ZTRACE__FN ZTRACE__RARELY_RUN __attribute__((noinline))
#define ZTRACE__SMALL ZTRACE__FN ZTRACE__RARELY_RUN /* as that, but it may be inlined */
#define ZTRACE__NOINLINE __attribute__((noinline))
#define ZTRACE__LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ZTRACE__UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ZTRACE__MAY_ALIAS __attribute__((may_alias))
#define ZTRACE__SIGNATURE __PRETTY_FUNCTION__
#define ZTRACE__RETURN_ADDRESS() __builtin_return_address(0)
#define ZTRACE__COPY __builtin_memcpy
#if defined(__MINGW32__) && !defined(__clang__) /* where plain printf is Microsoft's of 1998 */
#define ZTRACE__PRINTF(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define ZTRACE__PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif
#else
#include <intrin.h>
#include <string.h>
#define ZTRACE__UNTRACED
#define ZTRACE__STATIC_FN static
#define ZTRACE__FN static
#define ZTRACE__INLINE static __forceinline
#define ZTRACE__COLD static __declspec(noinline)
#define ZTRACE__SMALL static
#define ZTRACE__RARELY_RUN
#define ZTRACE__HOT static __declspec(noinline)
#define ZTRACE__NOINLINE __declspec(noinline)
#define ZTRACE__LIKELY(condition) (condition)
#define ZTRACE__UNLIKELY(condition) (condition)
#define ZTRACE__MAY_ALIAS
#define ZTRACE__SIGNATURE __FUNCSIG__
#define ZTRACE__RETURN_ADDRESS() _ReturnAddress()
#define ZTRACE__COPY memcpy
#define ZTRACE__PRINTF(string, first)
#endif

/* The position of the highest and of the lowest set bit; the value must not be 0. */
#ifdef ZTRACE__GNU
#define ZTRACE__HIGH_BIT(value) (63U - (unsigned)__builtin_clzll(value))
#define ZTRACE__LOW_BIT(value) ((unsigned)__builtin_ctzll(value))
#else
ZTRACE__INLINE unsigned ztrace__end_bit(uint64_t value, int is_highest) {
    unsigned long position = 0;
    (void)(is_highest ? _BitScanReverse64(&position, value) : _BitScanForward64(&position, value));
    return position;
}
#define ZTRACE__HIGH_BIT(value) ztrace__end_bit(value, 1)
#define ZTRACE__LOW_BIT(value) ztrace__end_bit(value, 0)
#endif

#define ZTRACE__COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ZTRACE__MIN(a, b) ((a) < (b) ? (a) : (b))
#define ZTRACE__MAX(a, b) ((a) > (b) ? (a) : (b))
#define ZTRACE__STATIC_ASSERT(name, condition) \
    typedef char ztrace__assert_##name[(condition) ? 1 : -1]

#endif
/* A site's options: constants joined with `|`, stored in the trace as they are. */
#ifndef ZTRACE__OPTIONS_H
#define ZTRACE__OPTIONS_H

#define ZTRACE__HAS_COLOR 0x1000000ULL
#define ZTRACE_COLOR(rgb) (ZTRACE__HAS_COLOR | (0xffffffULL & (rgb)))

/* Record the call stack too: 128 frames at most, or as many as given (up to 1023). */
#define ZTRACE_STACK 0x2000000ULL
#define ZTRACE__DEPTH_SHIFT 32
#define ZTRACE_STACK_DEPTH(frames) \
    (ZTRACE_STACK | (((frames) > 1023 ? 1023ULL : 0ULL + (frames)) << ZTRACE__DEPTH_SHIFT))

/* A message's level; information if none is given. */
#define ZTRACE__LEVEL_MASK 0xc000000ULL
#define ZTRACE_DEBUG 0x4000000ULL
#define ZTRACE_WARNING 0x8000000ULL
#define ZTRACE_ERROR 0xc000000ULL

/* A plot's unit, a count if none is given, and its shape, a line if none is given. */
#define ZTRACE__UNIT_MASK 0x30000000ULL
#define ZTRACE_BYTES 0x10000000ULL
#define ZTRACE_PERCENT 0x20000000ULL
#define ZTRACE_NANOSECONDS 0x30000000ULL
#define ZTRACE_STEP 0x40000000ULL

/* The site marks the main series of frames, which triggers call "frame". */
#define ZTRACE__MAIN_FRAME 0x80000000ULL

/* A lock is wanted or held for reading, as others may hold it too. */
#define ZTRACE_SHARED 0x40000000000ULL

#endif

/* ZTRACE__FUNCTION declares a function, or with ZTRACE_DISABLE stands in for it. */
#if defined(ZTRACE_DISABLE)
#define ZTRACE__FUNCTION(declaration, ...) \
    ZTRACE__INLINE declaration {           \
        __VA_ARGS__;                       \
    }                                      \
    struct ztrace_config
#else
#define ZTRACE__FUNCTION(declaration, ...) ZTRACE_API declaration
#endif

#if defined(_WIN32) && defined(ZTRACE_EXPORT)
#define ZTRACE__LINKAGE __declspec(dllexport)
#elif defined(_WIN32) && defined(ZTRACE_IMPORT)
#define ZTRACE__LINKAGE __declspec(dllimport)
#else
#define ZTRACE__LINKAGE
#endif

#if defined(ZTRACE_STATIC)
#define ZTRACE_API ZTRACE__STATIC_FN
#define ZTRACE__SHARED static
#elif defined(__cplusplus)
#define ZTRACE_API extern "C" ZTRACE__LINKAGE ZTRACE__UNTRACED
#define ZTRACE__SHARED extern "C" ZTRACE__LINKAGE
#else
#define ZTRACE_API extern ZTRACE__LINKAGE ZTRACE__UNTRACED
#define ZTRACE__SHARED extern ZTRACE__LINKAGE
#endif

/* Each field takes the same text as the environment variable of its name, ZTRACE_FILE and so on,
 * and overrides it unless NULL. */
typedef struct ztrace_config {
    const char *file;         /* %p pid, %t time, %h host; PROGRAM-PID.ztrace by default */
    const char *mode;         /* stream (default), flight, idle or off */
    const char *categories;   /* a,b or -a */
    const char *stacks;       /* names of zones that also take a stack */
    const char *min_duration; /* leave out shorter zones: 10us */
    const char *keep;         /* flight history: 60s or 256M; 16M by default */
    const char *trigger;      /* request>200ms,frame>25ms */
    const char *max_size;     /* the disk budget: 1G */
    const char *buffer;       /* the cap on events waiting to be encoded; 64M by default */
    const char *live_dir;     /* where the live file goes */
    const char *when_full;    /* wait (default) or drop */
    const char *flush;        /* thread (default) or inline */
    const char *clock;        /* auto (default) or os */
    const char *sample_hz;    /* stack samples a second; none by default */
    const char *counters;     /* to sample too: cycles,instructions,cache-misses,... */
} ztrace_config;

/* Ids; 0 is none. They stay valid after ztrace_stop and in a forked child. */
typedef uint32_t ztrace_site_id;
typedef uint32_t ztrace_parameter_id; /* with ZTRACE_DISABLE, the first value itself */

/* Optional. A first start takes over what was recorded before it. Returns 0, or -1 after a line on
 * stderr. These four block, and are not for signal handlers. */
ZTRACE__FUNCTION(int ztrace_start(const ztrace_config *config), (void)config; return 0);
/* Finishes the trace. Nothing more is recorded until ztrace_start. */
ZTRACE__FUNCTION(void ztrace_stop(void), );
/* Writes out all that has been recorded. It is safe in the live file without this. */
ZTRACE__FUNCTION(void ztrace_flush(void), );
/* Saves what is held now as a trace of its own, under a new name if NULL. Returns 0 or -1. */
ZTRACE__FUNCTION(int ztrace_snapshot(const char *path), (void)path; return 0);

/* Leave a gap in one trace; ztrace_resume also ends the idle mode. */
ZTRACE__FUNCTION(void ztrace_pause(void), );
ZTRACE__FUNCTION(void ztrace_resume(void), );

/* From now on this thread's events make no system call, take no lock and encode nothing; if the
 * buffer fills they are dropped and counted. Returns 0, or -1 if nothing is being recorded. */
ZTRACE__FUNCTION(int ztrace_thread_never_wait(void), return 0);
ZTRACE__FUNCTION(void ztrace_thread_name(const char *name), (void)name);

/* Equal arguments give the same site. */
ZTRACE__FUNCTION(ztrace_site_id ztrace_site(const char *name, const char *function,
                                            const char *file, uint32_t line),
                 (void)name, (void)function, (void)file, (void)line;
                 return 0);
ZTRACE__FUNCTION(void ztrace_begin(ztrace_site_id site), (void)site);
/* Closes this thread's innermost zone. */
ZTRACE__FUNCTION(void ztrace_end(void), );

/* As ZTRACE_CATEGORIES. */
ZTRACE__FUNCTION(void ztrace_set_categories(const char *list), (void)list);
/* Whether a zone of this category, or with NULL of none, would be recorded now. */
ZTRACE__FUNCTION(int ztrace_is_on(const char *category), (void)category; return 0);

/* Declares a number that `ztrace control` may change, within the bounds, and that is recorded as it
 * changes. Declaring a name again gives the same parameter. Not for signal handlers. */
ZTRACE__FUNCTION(ztrace_parameter_id ztrace_parameter(const char *name, int32_t value,
                                                      int32_t least, int32_t most),
                 (void)name, (void)least, (void)most;
                 return (ztrace_parameter_id)value);
ZTRACE__FUNCTION(int32_t ztrace_parameter_value(ztrace_parameter_id parameter),
                 return (int32_t)parameter);

#endif
/* The plain functions for everything but zones: what event_macros.h does, for other languages and
 * for names that are known only at run time. What api.h says of its functions holds for these.
 *
 * A site's name is the key, plot, series, pool or span that the macro's literal would have been. */
#ifndef ZTRACE__EVENT_API_H
#define ZTRACE__EVENT_API_H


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
/* The plain functions for other languages, interpreters and JITs. What api.h says of its functions
 * holds for these. */
#ifndef ZTRACE__LANGUAGE_API_H
#define ZTRACE__LANGUAGE_API_H


/* As the functions without _n, for strings that are a pointer and a size and need no NUL. */
ZTRACE__FUNCTION(ztrace_site_id ztrace_site_n(const char *name, size_t name_size,
                                              const char *function, size_t function_size,
                                              const char *file, size_t file_size, uint32_t line,
                                              const char *category, size_t category_size,
                                              uint64_t options),
                 (void)name, (void)name_size, (void)function, (void)function_size, (void)file,
                 (void)file_size, (void)line, (void)category, (void)category_size, (void)options;
                 return 0);
ZTRACE__FUNCTION(void ztrace_zone_text_n(const char *text, size_t size), (void)text, (void)size);
ZTRACE__FUNCTION(void ztrace_zone_name_n(const char *name, size_t size), (void)name, (void)size);
ZTRACE__FUNCTION(void ztrace_message_n(ztrace_site_id site, const char *text, size_t size),
                 (void)site, (void)text, (void)size);
ZTRACE__FUNCTION(void ztrace_app_info_n(const char *key, size_t key_size, const char *value,
                                        size_t value_size),
                 (void)key, (void)key_size, (void)value, (void)value_size);
ZTRACE__FUNCTION(void ztrace_lock_name_n(uint64_t lock, const char *name, size_t size), (void)lock,
                 (void)name, (void)size);
ZTRACE__FUNCTION(void ztrace_thread_name_n(const char *name, size_t size), (void)name, (void)size);
ZTRACE__FUNCTION(ztrace_fiber_id ztrace_fiber_n(const char *name, size_t size), (void)name,
                 (void)size;
                 return 0);
ZTRACE__FUNCTION(ztrace_track_id ztrace_gpu_n(const char *name, size_t size), (void)name,
                 (void)size;
                 return 0);
ZTRACE__FUNCTION(ztrace_track_id ztrace_track_in_n(ztrace_track_id group, const char *name,
                                                   size_t size),
                 (void)group, (void)name, (void)size;
                 return 0);
ZTRACE__FUNCTION(void ztrace_track_begin_n(ztrace_track_id track, const char *name, size_t size,
                                           uint64_t ns),
                 (void)track, (void)name, (void)size, (void)ns);

/* Events with a script's stack in place of the machine's: a site for each frame, innermost first.
 * A site of 0 says that the stack goes on. */
ZTRACE__FUNCTION(void ztrace_script_begin(ztrace_site_id site, const ztrace_site_id *stack,
                                          size_t depth),
                 (void)site, (void)stack, (void)depth);
ZTRACE__FUNCTION(void ztrace_script_message(ztrace_site_id site, const char *text, size_t size,
                                            const ztrace_site_id *stack, size_t depth),
                 (void)site, (void)text, (void)size, (void)stack, (void)depth);
ZTRACE__FUNCTION(void ztrace_script_alloc(ztrace_site_id pool, uint64_t address, uint64_t size,
                                          const ztrace_site_id *stack, size_t depth),
                 (void)pool, (void)address, (void)size, (void)stack, (void)depth);
/* A sample that stands for this much of the thread's time. */
ZTRACE__FUNCTION(void ztrace_script_sample(uint64_t ns, const ztrace_site_id *stack, size_t depth),
                 (void)ns, (void)stack, (void)depth);

/* How many zones are open on this thread or fiber; and closes those above that many. */
ZTRACE__FUNCTION(uint32_t ztrace_depth(void), return 0);
ZTRACE__FUNCTION(void ztrace_unwind_to(uint32_t depth), (void)depth);

/* Frames in this generated code get the site's name, file and line. Takes a lock. */
ZTRACE__FUNCTION(void ztrace_code(ztrace_site_id site, uint64_t address, uint64_t size), (void)site,
                 (void)address, (void)size);
/* The text of a file that sites name and that is on no disk. Kept for good, each text once. */
ZTRACE__FUNCTION(void ztrace_source(const char *file, size_t file_size, const char *text,
                                    size_t size),
                 (void)file, (void)file_size, (void)text, (void)size);

#endif
#ifndef ZTRACE_DISABLE
/* The part of recording that is inlined into the program. An event reads the counter and does some
 * twenty plain loads and stores, which the CPU overlaps with that read. Whatever is unusual fails
 * one of the checks and goes out of line. */
#ifndef ZTRACE__HOT_H
#define ZTRACE__HOT_H

/* The kinds of event. An event is a kind, a time, a site, up to 63 values, and optionally a text
 * and a stack; the ring and the codec carry any of them without knowing what it means.
 * Numbers are part of the file format: add rows, never renumber. */
#ifndef ZTRACE__KINDS_H
#define ZTRACE__KINDS_H


/* Traits. */
enum {
    ZTRACE__OPENS = 1,      /* opens a zone */
    ZTRACE__CLOSES = 2,     /* closes the innermost zone */
    ZTRACE__ANNOTATES = 4,  /* belongs to the innermost zone */
    ZTRACE__PER_SITE = 8,   /* values compress best beside those of the same site */
    ZTRACE__IN_MALLOC = 16, /* may be recorded inside an allocator, so must start no thread */
    ZTRACE__ORDERED = 32 /* must not get an earlier time than what its thread has seen others do */
};

/* number, constant, name, traits. The comment gives the values in order, then the text.
 * A "number" is two values: its bits, and its type (ZTRACE__NUMBER_*), which is left out if 0.
 * Values that are left out read as 0. */
/* clang-format off */
#define ZTRACE__KINDS(X) \
    X(0, ZONE, "zone", ZTRACE__OPENS)       /* text: a run-time name. With site 0 it is an END */ \
    X(1, END, "end", ZTRACE__CLOSES) \
    X(2, END_SKIPPED, "end_skipped", ZTRACE__CLOSES) /* its ZONE_END never ran; site: the end that showed it */ \
    X(3, END_LOST, "end_lost", ZTRACE__CLOSES) /* its end fell where nothing was recorded */ \
    X(4, END_STRAY, "end_stray", 0)         /* a ZONE_END with nothing open, once a site */ \
    X(5, TIME, "time", 0)                   /* in the ring only: ticks, monotonic ns */ \
    X(6, DROPPED, "dropped", 0)             /* events lost, for how many ticks before this one */ \
    X(7, STALL, "stall", 0)                 /* ticks before this event that the tracer took */ \
    X(8, CRASH, "crash", 0)                 /* signal, address, code */ \
    X(9, ZONE_TEXT, "text", ZTRACE__ANNOTATES | ZTRACE__PER_SITE) /* as MESSAGE */ \
    X(10, ZONE_VALUE, "value", ZTRACE__ANNOTATES | ZTRACE__PER_SITE) /* number; site name: the key */ \
    X(11, ZONE_COLOR, "color", ZTRACE__ANNOTATES) /* 0xrrggbb */ \
    X(12, ZONE_NAME, "name", ZTRACE__ANNOTATES) /* text: the zone's new name */ \
    X(13, MESSAGE, "message", ZTRACE__PER_SITE) /* site name: a format, whose arguments are the values and text (conversion.h) */ \
    X(14, INSTANT, "instant", 0) \
    X(15, APP_INFO, "app_info", 0)          /* made by the reader from an entry; site name: the key; text */ \
    X(16, PARAMETER, "parameter", ZTRACE__PER_SITE) /* signed value */ \
    X(17, PLOT, "plot", ZTRACE__PER_SITE)   /* number; site options: unit and shape */ \
    X(18, FRAME, "frame", 0)                /* one frame ends, the next begins; site name: the series, empty for the main one */ \
    X(19, FRAME_BEGIN, "frame_begin", 0) \
    X(20, FRAME_END, "frame_end", 0) \
    X(21, FRAME_IMAGE, "frame_image", 0)    /* width, height, first row, frames ago; text: a band (picture.h) */ \
    X(22, LOCK_NAME, "lock_name", ZTRACE__IN_MALLOC) /* lock; text: its name */ \
    X(23, LOCK_WAIT, "lock_wait", ZTRACE__IN_MALLOC) /* lock, shared */ \
    X(24, LOCK_OBTAIN, "lock_obtain", ZTRACE__IN_MALLOC) /* lock, shared */ \
    X(25, LOCK_RELEASE, "lock_release", ZTRACE__IN_MALLOC) /* lock, shared */ \
    X(26, LOCK_FAIL, "lock_fail", ZTRACE__IN_MALLOC) /* lock, shared: a try failed or a wait was given up */ \
    X(27, LOCK_DESTROY, "lock_destroy", ZTRACE__IN_MALLOC) /* lock */ \
    X(28, ALLOC, "alloc", ZTRACE__IN_MALLOC | ZTRACE__ORDERED) /* address, size; site name: the pool, empty for the heap */ \
    X(29, FREE, "free", ZTRACE__IN_MALLOC | ZTRACE__ORDERED) /* address */ \
    X(30, POOL_RESET, "pool_reset", ZTRACE__IN_MALLOC | ZTRACE__ORDERED) \
    X(31, TRACK_BEGIN, "track_begin", 0)    /* track, monotonic ns; text: the name */ \
    X(32, TRACK_END, "track_end", 0) /* track, monotonic ns */ \
    X(33, SPAN_BEGIN, "span_begin", 0)      /* id */ \
    X(34, SPAN_END, "span_end", 0)          /* id */ \
    X(35, FLOW, "flow", ZTRACE__ANNOTATES)  /* id, the same in every process */ \
    X(36, FLOW_END, "flow_end", ZTRACE__ANNOTATES) /* id */ \
    X(37, FIBER_ENTER, "fiber_enter", 0)    /* on the thread: the fiber's stream */ \
    X(38, FIBER_LEAVE, "fiber_leave", 0) \
    X(39, GPU_BEGIN, "gpu_begin", 0)        /* track, query */ \
    X(40, GPU_END, "gpu_end", 0) /* track, query */ \
    X(41, GPU_TIME, "gpu_time", 0)          /* track, query, GPU ns */ \
    X(42, GPU_CALIBRATE, "gpu_calibrate", 0) /* track, GPU ns, monotonic ns */ \
    X(43, SAMPLE, "sample", 0)              /* ns that it stands for, cpu */ \
    X(44, SWITCH_IN, "switch_in", 0)        /* cpu */ \
    X(45, SWITCH_OUT, "switch_out", 0)      /* cpu, preempted, next pid; text: its name */ \
    X(46, WAKE, "wake", 0)                  /* the waker's thread id; 0 for an interrupt */ \
    X(47, TRIGGER, "trigger", 0)            /* the culprit's stream, its start in ticks, the limit in ns; site: the culprit's */ \
    X(52, COUNTED, "counted", 0)            /* a counter's sample: how many it stands for, cpu; site name: the counter */ \
    X(53, CPU_TIME, "cpu_time", 0)          /* where sampling is refused: ns that the thread ran since the last */ \
    X(54, UNWATCHED, "unwatched", 0)        /* the thread's switches are not recorded from here to the next */ \
    X(56, REALLOC_FAILED, "realloc_failed", ZTRACE__IN_MALLOC) /* address: the block that this thread just freed there lives on */ \
    X(57, RESUMED, "resumed", 0)            /* a pause ends: any thread may have done things unrecorded */ \
    X(62, PLACED_ZONE, "placed_zone", 0)    /* in a placed stream only: ZTRACE__PLACED_* */ \
    X(63, ENTRY, "entry", 0)                /* in the ring only; text: an entry (file.h), for a reader after a crash */
/* clang-format on */

#define ZTRACE__KIND_CONSTANT(number, constant, name, traits) ZTRACE__##constant = (number),
enum {
    ZTRACE__KINDS(ZTRACE__KIND_CONSTANT) ZTRACE__KIND_LIMIT = 64
};
#undef ZTRACE__KIND_CONSTANT

/* For a constant kind it is a constant, and for a constant trait one shift. */
ZTRACE__INLINE int ztrace__has_trait(unsigned kind, unsigned trait) {
#define ZTRACE__KIND_BIT(number, constant, name, traits) | ((traits)&trait ? 1ULL << (number) : 0)
    return (int)((0 ZTRACE__KINDS(ZTRACE__KIND_BIT)) >> kind & 1);
#undef ZTRACE__KIND_BIT
}

/* Those that say how a stream nests and is stored. */
ZTRACE__FN unsigned ztrace__kind_traits(unsigned kind) {
#define ZTRACE__TRAIT(trait) (ztrace__has_trait(kind, trait) ? (unsigned)(trait) : 0)
    return ZTRACE__TRAIT(ZTRACE__OPENS) | ZTRACE__TRAIT(ZTRACE__CLOSES) |
           ZTRACE__TRAIT(ZTRACE__ANNOTATES) | ZTRACE__TRAIT(ZTRACE__PER_SITE);
#undef ZTRACE__TRAIT
}

/* A whole zone of a custom, GPU or span track, as a cut keeps it. The event's time is its start. */
enum {
    ZTRACE__PLACED_TRACK, /* 0 for spans */
    ZTRACE__PLACED_DURATION,
    ZTRACE__PLACED_UNFINISHED,
    ZTRACE__PLACED_ID,     /* the span's, or the GPU query */
    ZTRACE__PLACED_STREAM, /* where it was begun, */
    ZTRACE__PLACED_LEAD,   /* how long before its start (signed), */
    ZTRACE__PLACED_INSIDE, /* and in a zone of which site */
    ZTRACE__PLACED_VALUES
};

enum {
    ZTRACE__NUMBER_SIGNED,
    ZTRACE__NUMBER_DOUBLE,
    ZTRACE__NUMBER_UNSIGNED
};

#endif
/* An event in the ring: one word, then its payload.
 *
 *   word    ticks since the last TIME record:28 | values:6 | text:1 | stack:1 | kind:6 | site:22
 *   values  a word each
 *   text    its size in bytes, then the bytes, padded to a word
 *   stack   the number of frames, then the frames
 *
 * All but the time is the event's code. So a plain zone's code is its site, and an end's is 0. */
#ifndef ZTRACE__WORD_H
#define ZTRACE__WORD_H


enum {
    ZTRACE__KIND_SHIFT = 22,
    ZTRACE__SITE_LIMIT = 1 << ZTRACE__KIND_SHIFT,
    ZTRACE__WITH_STACK = 1 << 28,
    ZTRACE__WITH_TEXT = 1 << 29,
    ZTRACE__VALUES_SHIFT = 30,
    ZTRACE__TIME_SHIFT = 36,
    ZTRACE__TIME_WINDOW = 1 << 28,
    ZTRACE__MAX_VALUES = 63,
    ZTRACE__MAX_TEXT = 4096
};

#define ZTRACE__CODE_MASK ((1ULL << ZTRACE__TIME_SHIFT) - 1)
#define ZTRACE__CODE(kind, site, values) \
    ((uint64_t)(values) << ZTRACE__VALUES_SHIFT | (uint64_t)(kind) << ZTRACE__KIND_SHIFT | (site))
#define ZTRACE__CODE_SITE(code) ((uint32_t)(code) & (ZTRACE__SITE_LIMIT - 1))
#define ZTRACE__CODE_KIND(code) ((uint32_t)((code) >> ZTRACE__KIND_SHIFT) & 63)
#define ZTRACE__CODE_VALUES(code) ((uint32_t)((code) >> ZTRACE__VALUES_SHIFT) & 63)
#define ZTRACE__TEXT_WORDS(size) (((size) + 7) / 8)

#endif
/* The CPU's counter and stack pointer, and how a thread-local is reached. */
#ifndef ZTRACE__ARCH_CPU_H
#define ZTRACE__ARCH_CPU_H


#ifndef ZTRACE__GNU
/* arch_cpu.h for MSVC on x64, which has no inline assembly. */
#ifndef ZTRACE__ARCH_MSVC_H
#define ZTRACE__ARCH_MSVC_H

#define ZTRACE__THREAD_LOCAL __declspec(thread)
#define ZTRACE__HAS_COUNTER 1
#define ZTRACE__KEEP_FRAME() __nop()

ZTRACE__INLINE uint64_t ztrace__counter(void) {
    return __rdtsc();
}

/* Near enough: it is compared only with those of other frames. */
ZTRACE__INLINE uintptr_t ztrace__stack_pointer(void) {
    return (uintptr_t)_AddressOfReturnAddress();
}

ZTRACE__INLINE void ztrace__await_loads(void) {
    _mm_lfence();
}

ZTRACE__INLINE void ztrace__prefetch_to_write(const void *memory) {
    _m_prefetchw((void *)memory);
}

#endif
#else

/* <stdint.h> has told which C library this is. Initial-exec saves a call in shared libraries, but
 * only glibc lets dlopen load it. */
#if defined(__GLIBC__) && defined(__PIC__) && !defined(__PIE__)
#define ZTRACE__THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define ZTRACE__THREAD_LOCAL __thread
#endif

/* Compilers keep a thread-local's address across calls, except where one x86 instruction reaches
 * it. Elsewhere, and in the versions of clang that keep it even so, it is read by a call. */
#if defined(__x86_64__) && defined(__ELF__) &&                       \
    (defined(__GLIBC__) || defined(__PIE__) || !defined(__PIC__)) && \
    !(defined(__clang__) && __clang_major__ >= 16 && __clang_major__ <= 18)
#define ZTRACE__READS_THREAD_LOCAL ZTRACE__INLINE
#define ZTRACE__READ_AFRESH() ((void)0)
#else
#define ZTRACE__READS_THREAD_LOCAL ZTRACE__FN ZTRACE__NOINLINE
#define ZTRACE__READ_AFRESH() __asm__ __volatile__("")
#endif

ZTRACE__INLINE uint64_t ztrace__counter(void) {
#if defined(ZTRACE__FAKE_COUNTER)
#define ZTRACE__HAS_COUNTER 1
    return ZTRACE__FAKE_COUNTER;
#elif defined(__x86_64__)
#define ZTRACE__HAS_COUNTER 1
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
#define ZTRACE__HAS_COUNTER 1
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#define ZTRACE__HAS_COUNTER 0
    return 0;
#endif
}

ZTRACE__INLINE uintptr_t ztrace__stack_pointer(void) {
    uintptr_t pointer;
#if defined(__x86_64__)
    __asm__ __volatile__("{movq %%rsp, %0|mov %0, rsp}" : "=r"(pointer));
#elif defined(__aarch64__)
    __asm__ __volatile__("mov %0, sp" : "=r"(pointer));
#else
    pointer = (uintptr_t)__builtin_frame_address(0);
#endif
    return pointer;
}

/* Keeps the next reading of the counter from running ahead of earlier loads. */
ZTRACE__INLINE void ztrace__await_loads(void) {
#if defined(__x86_64__)
    __asm__ __volatile__("lfence" : : : "memory");
#elif defined(__aarch64__)
    __asm__ __volatile__("dsb ld\n\tisb" : : : "memory");
#endif
}

/* Takes a cache line back from the thread that last read it, ahead of a store. */
ZTRACE__INLINE void ztrace__prefetch_to_write(const void *memory) {
#if defined(__x86_64__)
    __asm__ __volatile__("prefetchw %0" : : "m"(*(const char *)memory));
#else
    __builtin_prefetch(memory, 1);
#endif
}

/* After a call, keeps it from becoming a jump, which would take this function off the stack. */
#define ZTRACE__KEEP_FRAME() __asm__ __volatile__("")

#endif

/* A DLL cannot export a thread-local, so other files reach it through a function. */
#ifdef _WIN32
#define ZTRACE__THREAD_LOCAL_IS_PRIVATE 1
#endif

#endif
/* Atomic operations on plain integers and pointers, as C99 and C++ have no common ones. */
#ifndef ZTRACE__ATOMIC_H
#define ZTRACE__ATOMIC_H


#ifdef ZTRACE__GNU

#define ZTRACE__LOAD(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define ZTRACE__ACQUIRE(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define ZTRACE__STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define ZTRACE__RELEASE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

/* These are sequentially consistent. The first three give the old value. */
#define ZTRACE__ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)
#define ZTRACE__SUBTRACT(place, value) __atomic_fetch_sub(place, value, __ATOMIC_SEQ_CST)
#define ZTRACE__SWAP(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define ZTRACE__REPLACE(place, expected, value) \
    __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define ZTRACE__ORDERED_LOAD(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)

/* Orders this thread's accesses as its own signal handlers see them. Emits no instruction. */
#define ZTRACE__BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define ZTRACE__ALIGNED64 __attribute__((aligned(8)))

#else
/* atomic.h for MSVC on x64, where an aligned access is atomic, a load acquires and a store
 * releases: only the compiler has to be held back. */
#ifndef ZTRACE__ATOMIC_MSVC_H
#define ZTRACE__ATOMIC_MSVC_H

#ifdef __cplusplus
template <class Type> Type ztrace__value_at(const volatile Type *);
#define ZTRACE__TYPE_AT(place) decltype(ztrace__value_at(place))
#else
#define ZTRACE__TYPE_AT(place) __typeof__(*(place))
#endif

#define ZTRACE__BARRIER() _ReadWriteBarrier()
#define ZTRACE__ALIGNED64

ZTRACE__INLINE uint64_t ztrace__atomic_load(const volatile void *place, size_t size) {
    uint64_t value = size == 8   ? *(const volatile uint64_t *)place
                     : size == 4 ? *(const volatile uint32_t *)place
                     : size == 2 ? *(const volatile uint16_t *)place
                                 : *(const volatile uint8_t *)place;
    ZTRACE__BARRIER();
    return value;
}

ZTRACE__INLINE void ztrace__atomic_store(volatile void *place, size_t size, uint64_t value) {
    ZTRACE__BARRIER();
    if (size == 8)
        *(volatile uint64_t *)place = value;
    else if (size == 4)
        *(volatile uint32_t *)place = (uint32_t)value;
    else if (size == 2)
        *(volatile uint16_t *)place = (uint16_t)value;
    else
        *(volatile uint8_t *)place = (uint8_t)value;
}

ZTRACE__INLINE int ztrace__atomic_replace(volatile void *place, size_t size, void *expected,
                                          uint64_t value) {
    uint64_t wanted = 0, found;
    memcpy(&wanted, expected, size);
    if (size == 8)
        found = (uint64_t)_InterlockedCompareExchange64((volatile long long *)place,
                                                        (long long)value, (long long)wanted);
    else if (size == 4)
        found = (uint32_t)_InterlockedCompareExchange((volatile long *)place, (long)value,
                                                      (long)wanted);
    else if (size == 2)
        found = (uint16_t)_InterlockedCompareExchange16((volatile short *)place, (short)value,
                                                        (short)wanted);
    else
        found = (uint8_t)_InterlockedCompareExchange8((volatile char *)place, (char)value,
                                                      (char)wanted);
    if (found != wanted)
        memcpy(expected, &found, size);
    return found == wanted;
}

/* Stores `value` plus the old value's bits in `kept`, and returns the old value. */
ZTRACE__INLINE uint64_t ztrace__atomic_change(volatile void *place, size_t size, uint64_t kept,
                                              uint64_t value) {
    uint64_t old = ztrace__atomic_load(place, size);
    while (!ztrace__atomic_replace(place, size, &old, (old & kept) + value))
        continue;
    return old;
}

#define ZTRACE__LOAD(place) ((ZTRACE__TYPE_AT(place))ztrace__atomic_load(place, sizeof *(place)))
#define ZTRACE__STORE(place, value) ztrace__atomic_store(place, sizeof *(place), (uint64_t)(value))
#define ZTRACE__ACQUIRE ZTRACE__LOAD
#define ZTRACE__ORDERED_LOAD ZTRACE__LOAD
#define ZTRACE__RELEASE ZTRACE__STORE

#define ZTRACE__CHANGE(place, kept, value) \
    ((ZTRACE__TYPE_AT(place))ztrace__atomic_change(place, sizeof *(place), kept, value))
#define ZTRACE__ADD(place, value) ZTRACE__CHANGE(place, UINT64_MAX, (uint64_t)(value))
#define ZTRACE__SUBTRACT(place, value) ZTRACE__CHANGE(place, UINT64_MAX, 0 - (uint64_t)(value))
#define ZTRACE__SWAP(place, value) ZTRACE__CHANGE(place, 0, (uint64_t)(value))
#define ZTRACE__REPLACE(place, expected, value)                                           \
    ztrace__atomic_replace((volatile void *)(place), sizeof *(place), (void *)(expected), \
                           (uint64_t)(value))

#endif
#endif

#endif

typedef struct ztrace__source {
    const char *name, *function, *file, *category;
    uint32_t line;
    uint64_t options;
} ztrace__source;

/* A site's mode is 0 if its events need nothing special. */
enum {
    ZTRACE__MODE_FRAMES = 1023, /* how many to take */
    ZTRACE__MODE_OFF = 1024,
    ZTRACE__MODE_TRIGGER_SHIFT = 11 /* the trigger that watches it, from 1 */
};

/* How a zone was opened, which says what may close it. */
enum {
    ZTRACE__BY_MACRO = 0,
    ZTRACE__BY_CALL = 1 << 22,  /* ztrace_begin: any end closes it */
    ZTRACE__BY_SCOPE = 2 << 22, /* ZONE_SCOPED or a function's hook: only its own end does */
    ZTRACE__ZONE_TRIGGER_SHIFT = 24,
    ZTRACE__DROPPED_ZONE = 64 << ZTRACE__ZONE_TRIGGER_SHIFT /* its begin found no room */
};

typedef struct ztrace__open {
    const void *scope; /* what its end will show: compared, never followed */
    uint64_t start ZTRACE__ALIGNED64;
    uint32_t zone; /* site | ZTRACE__BY_* | trigger; 0 if it is left out, and above the top */
} ztrace__open;

ZTRACE__INLINE int ztrace__is_recorded(const ztrace__open *open) {
    return open->zone - 1 < ZTRACE__DROPPED_ZONE - 1;
}

/* A ring's gate is one of these, or while an event is being written an address on the stack. */
enum {
    ZTRACE__GATE_SHUT, /* also what a fork leaves */
    ZTRACE__GATE_OPEN,
    ZTRACE__GATE_OUT_OF_LINE,
    ZTRACE__DEPTH_UNIT = 1 << 16,
    ZTRACE__LOOK_AHEAD = 768 /* bytes */
};

typedef struct ztrace__ring {
    uintptr_t gate;
    uint32_t state; /* recorded depth << 16 | bytes used: one store commits an event */
    uint32_t room;  /* bytes; others zero it to get the thread's attention */
    uint64_t base ZTRACE__ALIGNED64; /* the counter at the last TIME record */
    uint64_t *words;
    uint32_t *published;
    ztrace__open *top, *deepest; /* the innermost open zone, or a sentinel; the limit */
    const uint16_t *modes;
    int has_company; /* other threads record too */
} ztrace__ring;

#define ZTRACE__USED(state) ((state) & (ZTRACE__DEPTH_UNIT - 1))
#define ZTRACE__DEPTH(state) ((state) >> 16)

ZTRACE__SHARED int ztrace__off;

ZTRACE_API uint32_t ztrace__register(uint32_t *id, const ztrace__source *source);
/* `name` may be NULL. A site of 0 opens a zone that is not recorded. */
ZTRACE_API void ztrace__begin_slowly(uint32_t zone, const void *scope, const char *name);
/* Returns 1 and does nothing if the innermost zone is not of this scope. */
ZTRACE_API int ztrace__end_slowly(const void *scope);
ZTRACE_API void ztrace__end_unmatched(const void *scope, uint32_t end);
/* Any event but a zone's begin or end. `text` counts if the code has ZTRACE__WITH_TEXT. */
ZTRACE_API void ztrace__emit(uint64_t code, const uint64_t *values, const char *text, size_t size);

#ifdef ZTRACE__THREAD_LOCAL_IS_PRIVATE
ZTRACE_API ztrace__ring *ztrace__current_ring(void);
#else
ZTRACE__SHARED ZTRACE__THREAD_LOCAL ztrace__ring *ztrace__this_ring;

/* A fiber can move to another thread in the middle of a function. */
ZTRACE__READS_THREAD_LOCAL ztrace__ring *ztrace__current_ring(void) {
    ZTRACE__READ_AFRESH();
    return ztrace__this_ring;
}
#endif

ZTRACE__INLINE int ztrace__is_off(void) {
    return ZTRACE__UNLIKELY(ZTRACE__LOAD(&ztrace__off)) != 0;
}

ZTRACE__INLINE int ztrace__is_open(const ztrace__ring *ring) {
    return ZTRACE__HAS_COUNTER &&
           ZTRACE__LIKELY(ring && ZTRACE__LOAD(&ring->gate) == ZTRACE__GATE_OPEN);
}

/* A signal handler that finds the gate taken records elsewhere. */
ZTRACE__INLINE void ztrace__take_gate(ztrace__ring *ring) {
    ZTRACE__STORE(&ring->gate, ztrace__stack_pointer());
    ZTRACE__BARRIER();
}

ZTRACE__INLINE int ztrace__open_gate(ztrace__ring *ring, int result) {
    ZTRACE__RELEASE(&ring->gate, (uintptr_t)ZTRACE__GATE_OPEN);
    return result;
}

ZTRACE__INLINE int ztrace__fits(const ztrace__ring *ring, uint32_t state, uint32_t bytes,
                                uint64_t elapsed) {
    return ZTRACE__LIKELY(ZTRACE__USED(state) + (bytes - 8) < ZTRACE__LOAD(&ring->room)) &&
           ZTRACE__LIKELY(elapsed < ZTRACE__TIME_WINDOW);
}

ZTRACE__INLINE uint64_t *ztrace__cursor(const ztrace__ring *ring, uint32_t state) {
    return (uint64_t *)(void *)((char *)ring->words + ZTRACE__USED(state));
}

/* The flush thread's core had the block last: asks for its lines well before they are written. */
ZTRACE__INLINE uint64_t *ztrace__cursor_looking_ahead(const ztrace__ring *ring, uint32_t state) {
    uint64_t *cursor = ztrace__cursor(ring, state);
    ztrace__prefetch_to_write((const void *)((uintptr_t)cursor + ZTRACE__LOOK_AHEAD));
    return cursor;
}

ZTRACE__INLINE void ztrace__commit(ztrace__ring *ring, uint32_t state) {
    ZTRACE__RELEASE(&ring->state, state);
    ZTRACE__RELEASE(ring->published, ZTRACE__USED(state));
}

/* A zone is on the stack from before its begin is committed until after its end is. */
ZTRACE__INLINE void ztrace__push(ztrace__ring *ring, ztrace__open *top, uint32_t zone,
                                 const void *scope, uint64_t start) {
    ZTRACE__RELEASE(&ring->top, top + 1);
    top[1].scope = scope;
    ZTRACE__STORE(&top[1].start, start);
    ZTRACE__RELEASE(&top[1].zone, zone);
}

ZTRACE__INLINE void ztrace__pop(ztrace__ring *ring, ztrace__open *top) {
    ZTRACE__RELEASE(&top->zone, 0U);
    ZTRACE__RELEASE(&ring->top, top - 1);
}

/* A zone that is not recorded needs no gate: once its place is taken, handlers build above it. */
ZTRACE__INLINE int ztrace__try_skip(ztrace__ring *ring, const void *scope) {
    ztrace__open *top = ring->top;
    if (ZTRACE__UNLIKELY(top >= ring->deepest))
        return 0;
    ZTRACE__STORE(&ring->top, top + 1);
    ZTRACE__BARRIER();
    top[1].scope = scope;
    return 1;
}

/* `may_be_off` is a constant: it keeps the code for skipping out of zones that never are. */
ZTRACE__INLINE int ztrace__try_begin(uint32_t site, uint32_t by, const void *scope,
                                     int may_be_off) {
    ztrace__ring *ring = ztrace__current_ring();
    if (!ztrace__is_open(ring))
        return 0;
    unsigned mode = ZTRACE__LOAD(&ring->modes[site]);
    if (may_be_off && mode == ZTRACE__MODE_OFF)
        return ztrace__try_skip(ring, scope);
    if (ZTRACE__UNLIKELY(mode))
        return 0;
    ztrace__take_gate(ring);
    uint64_t now = ztrace__counter(), elapsed = now - ring->base;
    uint32_t state = ring->state;
    ztrace__open *top = ring->top;
    if (!ztrace__fits(ring, state, 8, elapsed) || ZTRACE__UNLIKELY(top >= ring->deepest))
        return ztrace__open_gate(ring, 0);
    *ztrace__cursor_looking_ahead(ring, state) = elapsed << ZTRACE__TIME_SHIFT | site;
    ztrace__push(ring, top, site | by, scope, now);
    ztrace__commit(ring, state + ZTRACE__DEPTH_UNIT + 8);
    return ztrace__open_gate(ring, 1);
}

ZTRACE__INLINE int ztrace__try_end(const void *scope) {
    ztrace__ring *ring = ztrace__current_ring();
    if (!ztrace__is_open(ring))
        return 0;
    ztrace__open *top = ring->top;
    if (ZTRACE__UNLIKELY(top->scope != scope))
        return 0;
    if (!ZTRACE__LOAD(&top->zone)) {
        ZTRACE__STORE(&ring->top, top - 1);
        return 1;
    }
    ztrace__take_gate(ring);
    uint64_t elapsed = ztrace__counter() - ring->base;
    uint32_t state = ring->state;
    /* A trigger watches it, it was dropped, or a handler has just found that recording was paused.
     */
    if (!ztrace__fits(ring, state, 8, elapsed) ||
        ZTRACE__UNLIKELY((top->zone - 1) >> ZTRACE__ZONE_TRIGGER_SHIFT))
        return ztrace__open_gate(ring, 0);
    *ztrace__cursor(ring, state) = elapsed << ZTRACE__TIME_SHIFT;
    ztrace__commit(ring, state - ZTRACE__DEPTH_UNIT + 8);
    ztrace__pop(ring, top);
    return ztrace__open_gate(ring, 1);
}

ZTRACE__INLINE void ztrace__begin(uint32_t site, uint32_t by, const void *scope, int may_be_off) {
    if (ZTRACE__UNLIKELY(!ztrace__try_begin(site, by, scope, may_be_off))) {
        ztrace__begin_slowly(site | by, scope, NULL);
        ZTRACE__KEEP_FRAME();
    }
}

/* Returns 1 if the caller must go on to ztrace__end_unmatched. */
ZTRACE__INLINE int ztrace__end(const void *scope) {
    return !ztrace__is_off() && ZTRACE__UNLIKELY(!ztrace__try_end(scope)) &&
           ztrace__end_slowly(scope);
}

ZTRACE__INLINE void ztrace__end_scope(const void *scope) {
    if (ztrace__end(scope))
        ztrace__end_unmatched(scope, ZTRACE__BY_SCOPE);
}

/* A block that another thread handed over or freed must not get an earlier time here than there.
 * The CPU would read the counter while it still waits for that thread's store. */
ZTRACE__INLINE void ztrace__order_event(const ztrace__ring *ring, uint64_t code) {
    if (ztrace__has_trait(ZTRACE__CODE_KIND(code), ZTRACE__ORDERED) &&
        ZTRACE__LOAD(&ring->has_company))
        ztrace__await_loads();
}

ZTRACE__INLINE int ztrace__try_event(uint64_t code, unsigned count, uint64_t first, uint64_t second,
                                     uint64_t third) {
    ztrace__ring *ring = ztrace__current_ring();
    if (!ztrace__is_open(ring) ||
        ZTRACE__UNLIKELY(ZTRACE__LOAD(&ring->modes[ZTRACE__CODE_SITE(code)])))
        return 0;
    if (ztrace__has_trait(ZTRACE__CODE_KIND(code), ZTRACE__ANNOTATES) &&
        ZTRACE__UNLIKELY(!ztrace__is_recorded(ring->top)))
        return 0;
    ztrace__take_gate(ring);
    ztrace__order_event(ring, code);
    uint64_t elapsed = ztrace__counter() - ring->base;
    uint32_t state = ring->state;
    if (!ztrace__fits(ring, state, 8 + 8 * count, elapsed))
        return ztrace__open_gate(ring, 0);
    uint64_t *words = ztrace__cursor_looking_ahead(ring, state);
    words[0] = elapsed << ZTRACE__TIME_SHIFT | code;
    if (count > 0)
        words[1] = first;
    if (count > 1)
        words[2] = second;
    if (count > 2)
        words[3] = third;
    ztrace__commit(ring, state + 8 + 8 * count);
    return ztrace__open_gate(ring, 1);
}

/* An event with up to three values and no text; `kind` and `count` are constants. */
ZTRACE__INLINE void ztrace__event(unsigned kind, uint32_t site, unsigned count, uint64_t first,
                                  uint64_t second, uint64_t third) {
    uint64_t code = ZTRACE__CODE(kind, ZTRACE__CODE_SITE(site), count);
    if (ZTRACE__UNLIKELY(!ztrace__try_event(code, count, first, second, third))) {
        uint64_t values[3] = {first, second, third};
        ztrace__emit(code, values, NULL, 0);
        ZTRACE__KEEP_FRAME();
    }
}

#endif
#endif
/* Zones. Names and categories are string literals, and options (options.h) are constants.
 *
 *   ZONE(["name"[, options]])                opens a zone; without a name it has the function's
 *   ZONE_END()                               closes this thread's innermost zone
 *   ZONE_SCOPED(...)                         a declaration: as ZONE, closed on leaving the scope
 *   ZONE_IN("category", "name"[, options])   one that ZTRACE_CATEGORIES can switch off
 *   ZONE_IF(condition, ...)                  as ZONE, recorded only if the condition holds
 *   ZONE_DYNAMIC(name[, options])            named by a run-time string
 *
 * Arguments are not evaluated while nothing is being recorded. */
#ifndef ZTRACE__MACROS_H
#define ZTRACE__MACROS_H

/* The extra arguments let arguments be left out in C99 and C++11. */
#define ZTRACE_ZONE(...) ZTRACE__EXPAND(ZTRACE__ZONE(0, 1, "", __VA_ARGS__, 0, ))
#define ZTRACE_ZONE_IN(category, ...) ZTRACE__EXPAND(ZTRACE__ZONE(1, 1, category, __VA_ARGS__, 0, ))
#define ZTRACE_ZONE_IF(...)                                                      \
    ZTRACE__EXPAND(ZTRACE__FOURTH(__VA_ARGS__, ZTRACE__ZONE_IF, ZTRACE__ZONE_IF, \
                                  ZTRACE__NAMELESS_IF, )(__VA_ARGS__, 0, ))
#define ZTRACE_ZONE_DYNAMIC(...) ZTRACE__EXPAND(ZTRACE__ZONE_DYNAMIC(__VA_ARGS__, 0, ))
#define ZTRACE_ZONE_SCOPED(...) \
    ZTRACE__EXPAND(ZTRACE__ZONE_SCOPED(ZTRACE__JOIN(ztrace__scope_, __COUNTER__), __VA_ARGS__, 0, ))

#ifndef ZTRACE_NO_SHORT_NAMES
#define ZONE ZTRACE_ZONE
#define ZONE_END ZTRACE_ZONE_END
#define ZONE_SCOPED ZTRACE_ZONE_SCOPED
#define ZONE_IN ZTRACE_ZONE_IN
#define ZONE_IF ZTRACE_ZONE_IF
#define ZONE_DYNAMIC ZTRACE_ZONE_DYNAMIC
#endif

#define ZTRACE__EXPAND(text) text
#define ZTRACE__PASTE(a, b) a##b
#define ZTRACE__JOIN(a, b) ZTRACE__PASTE(a, b)

/* NOLINTBEGIN(bugprone-macro-parentheses): literals are joined. */
#define ZTRACE__FOURTH(first, second, third, fourth, ...) fourth
#define ZTRACE__NAMELESS_IF(condition, ...) ZTRACE__ZONE_IF(condition, "", 0, )
#define ZTRACE__ZONE_IF(condition, name, options, ...) \
    ZTRACE__ZONE(1, condition, "", name, options, )

#ifdef ZTRACE_DISABLE

/* Uses a variable without evaluating anything. */
#define ZTRACE__UNUSED(expression) (void)sizeof((expression) ? 1 : 0)
#define ZTRACE__ZONE(may_be_off, condition, category, name, ...) ZTRACE__UNUSED(condition)
#define ZTRACE__ZONE_DYNAMIC(name, ...) (void)sizeof(*(name))
#define ZTRACE__ZONE_SCOPED(variable, ...) \
    enum {                                 \
        variable                           \
    }
#define ZTRACE_ZONE_END() ((void)0)

#else

/* Lets code that has a static, or calls one, stand in a C99 inline function. */
#if defined(__clang__) && !defined(__cplusplus)
#define ZTRACE__ALLOW_STATICS(...)                                       \
    _Pragma("clang diagnostic push")                                     \
        _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"") \
            _Pragma("clang diagnostic ignored \"-Wstatic-in-inline\"")   \
                __VA_ARGS__ _Pragma("clang diagnostic pop")
#else
#define ZTRACE__ALLOW_STATICS(...) __VA_ARGS__
#endif

/* ZTRACE__WITH_SITE runs a statement in which ZTRACE__ID gives this call site's id, registering it
 * on first use. */
#ifdef __cplusplus

/* A static in a template or inline function would be shared by all the libraries in the process,
 * each perhaps with its own tracer, and would keep dlclose from unloading them. So the id has
 * internal linkage, and the record is made only to register it. */
namespace {
template <class Site> struct ztrace__cell { static uint32_t id; };
template <class Site> uint32_t ztrace__cell<Site>::id;
} // namespace

ZTRACE__INLINE uint32_t ztrace__id(uint32_t *cell, const char *name, const char *function,
                                   const char *file, const char *category, uint32_t line,
                                   uint64_t options) {
    uint32_t id = ZTRACE__ACQUIRE(cell);
    if (ZTRACE__LIKELY(id))
        return id;
    const ztrace__source source = {name, function, file, category, line, options};
    return ztrace__register(cell, &source);
}

#define ZTRACE__THIS_FUNCTION ZTRACE__SIGNATURE
#define ZTRACE__SITE(category, name, options)                                     \
    struct ztrace__here;                                                          \
    const char *const ztrace__name = name, *const ztrace__category = "" category; \
    constexpr uint64_t ztrace__options = options
#define ZTRACE__ID                                                                             \
    ztrace__id(&ztrace__cell<ztrace__here>::id, ztrace__name, ZTRACE__THIS_FUNCTION, __FILE__, \
               ztrace__category, __LINE__, ztrace__options)

struct ztrace__scope {
    ZTRACE__UNTRACED ~ztrace__scope() {
        ztrace__end_scope(this);
    }
};
#define ZTRACE__SCOPE(variable) ztrace__scope variable

#else

ZTRACE__INLINE uint32_t ztrace__id(uint32_t *cell, const ztrace__source *source) {
    uint32_t id = ZTRACE__ACQUIRE(cell);
    return ZTRACE__LIKELY(id) ? id : ztrace__register(cell, source);
}

#define ZTRACE__THIS_FUNCTION __func__
#define ZTRACE__SITE(category, name, options)            \
    ZTRACE__ALLOW_STATICS(static uint32_t ztrace__cell;) \
    static const ztrace__source ztrace__here = {         \
        name, ZTRACE__THIS_FUNCTION, __FILE__, "" category, __LINE__, options}
#define ZTRACE__ID ztrace__id(&ztrace__cell, &ztrace__here)
#ifdef ZTRACE__GNU
#define ZTRACE__SCOPE(variable) char variable __attribute__((cleanup(ztrace__end_scope))) = 0
#else
#define ZTRACE__SCOPE(variable) char variable = with_MSVC_a_scoped_zone_needs_cplusplus
#endif

#endif

#define ZTRACE__WITH_SITE(category, name, options, statement)        \
    do {                                                             \
        ZTRACE__SITE(category, name, options);                       \
        ZTRACE__ALLOW_STATICS(if (!ztrace__is_off()) { statement; }) \
    } while (0)

/* A zone with no name of its own gets its function's, without the signature that C++ adds. */
#define ZTRACE__ZONE_NAME(name) (sizeof("" name) > 1 ? "" name : __func__)

#define ZTRACE__ZONE(may_be_off, condition, category, name, options, ...)           \
    ZTRACE__WITH_SITE(category, ZTRACE__ZONE_NAME(name), options,                   \
                      ztrace__begin((condition) ? ZTRACE__ID : 0, ZTRACE__BY_MACRO, \
                                    ZTRACE__THIS_FUNCTION, may_be_off))

#define ZTRACE__ZONE_DYNAMIC(name, options, ...)                                     \
    ZTRACE__WITH_SITE("", __func__, options,                                         \
                      ztrace__begin_slowly(ZTRACE__ID, ZTRACE__THIS_FUNCTION, name); \
                      ZTRACE__KEEP_FRAME())

#define ZTRACE__ZONE_SCOPED(variable, name, options, ...)   \
    ZTRACE__ALLOW_STATICS(ZTRACE__SCOPE(variable);)         \
    ZTRACE__WITH_SITE("", ZTRACE__ZONE_NAME(name), options, \
                      ztrace__begin(ZTRACE__ID, ZTRACE__BY_SCOPE, &variable, 0))

#define ZTRACE_ZONE_END()                                               \
    do {                                                                \
        ZTRACE__SITE("", "", 0);                                        \
        ZTRACE__ALLOW_STATICS(if (ztrace__end(ZTRACE__THIS_FUNCTION)) { \
            ztrace__end_unmatched(ZTRACE__THIS_FUNCTION, ZTRACE__ID);   \
        })                                                              \
    } while (0)

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

/* Everything but zones. What is in quotes here must be a string literal, and options (options.h)
 * are constants. Arguments are not evaluated while nothing is being recorded.
 *
 *   ZONE_TEXT(string)                      ZONE_TEXTF("format", ...)
 *   ZONE_VALUE("key", number)              ZONE_COLOR(rgb)      ZONE_NAME(string)
 *   ZTRACE_MESSAGE("format", ...)          ZTRACE_LOG(options, "format", ...)
 *   ZTRACE_INSTANT("name"[, options])      ZTRACE_APP_INFO(key, value)
 *   ZTRACE_PLOT("name", number[, options])
 *   ZTRACE_FRAME(["series"])               ZTRACE_FRAME_BEGIN, ZTRACE_FRAME_END(["series"])
 *   ZTRACE_ALLOC(address, size[, options]) ZTRACE_FREE(address[, options])
 *   ZTRACE_REALLOC(old, size, call[, options])   the three also with _IN("pool", ...)
 *   ZTRACE_POOL_RESET("pool")
 *   ZTRACE_TRACK_BEGIN(track, "name", ns[, options])      ZTRACE_TRACK_END(track, ns)
 *   ZTRACE_SPAN_BEGIN("name", id[, options])              ZTRACE_SPAN_END("name", id)
 *   ZTRACE_FLOW(id)                                       ZTRACE_FLOW_END(id)
 *   ZTRACE_GPU_BEGIN(gpu, "name", query[, options])       ZTRACE_GPU_END(gpu, query)
 *
 * The rest are their functions (event_api.h) in capitals. */
#ifndef ZTRACE__EVENT_MACROS_H
#define ZTRACE__EVENT_MACROS_H


#ifndef ZTRACE_NO_SHORT_NAMES
#define ZONE_TEXT ZTRACE_ZONE_TEXT
#define ZONE_TEXTF ZTRACE_ZONE_TEXTF
#define ZONE_VALUE ZTRACE_ZONE_VALUE
#define ZONE_COLOR ZTRACE_ZONE_COLOR
#define ZONE_NAME ZTRACE_ZONE_NAME
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): literals are joined. */
#define ZTRACE__PADDED(macro, ...) ZTRACE__EXPAND(macro(__VA_ARGS__, 0, ))
#define ZTRACE__FIRST(first, ...) first

#define ZTRACE_ZONE_TEXT(text) ZTRACE__IF_ON(ztrace_zone_text(text))
#define ZTRACE_ZONE_TEXTF(...) ZTRACE__FORMATTED(ZTRACE__ZONE_TEXT, 0, __VA_ARGS__)
#define ZTRACE_ZONE_VALUE(key, number) ZTRACE__NUMBER(ZTRACE__ZONE_VALUE, key, number, 0, )
#define ZTRACE_ZONE_COLOR(rgb) ZTRACE__ONE(ZTRACE__ZONE_COLOR, "", 0xffffffU & (uint32_t)(rgb), 0, )
#define ZTRACE_ZONE_NAME(name) ZTRACE__IF_ON(ztrace_zone_name(name))

#define ZTRACE_MESSAGE(...) ZTRACE__FORMATTED(ZTRACE__MESSAGE, 0, __VA_ARGS__)
#define ZTRACE_LOG(options, ...) ZTRACE__FORMATTED(ZTRACE__MESSAGE, options, __VA_ARGS__)
#define ZTRACE_INSTANT(...) ZTRACE__PADDED(ZTRACE__INSTANT_AT, __VA_ARGS__)
#define ZTRACE_APP_INFO(key, value) ZTRACE__CALL(ztrace_app_info(key, value))
#define ZTRACE_PLOT(...) ZTRACE__PADDED(ZTRACE__NUMBER, ZTRACE__PLOT, __VA_ARGS__)

#define ZTRACE_FRAME(...) ZTRACE__PADDED(ZTRACE__FRAME_MARK, ZTRACE__FRAME, __VA_ARGS__)
#define ZTRACE_FRAME_BEGIN(...) ZTRACE__PADDED(ZTRACE__FRAME_MARK, ZTRACE__FRAME_BEGIN, __VA_ARGS__)
#define ZTRACE_FRAME_END(...) ZTRACE__PADDED(ZTRACE__FRAME_MARK, ZTRACE__FRAME_END, __VA_ARGS__)
#define ZTRACE_FRAME_IMAGE(...) ZTRACE__IF_ON(ztrace_frame_image(__VA_ARGS__))

#define ZTRACE_ALLOC(...) ZTRACE_ALLOC_IN("", __VA_ARGS__)
#define ZTRACE_FREE(...) ZTRACE_FREE_IN("", __VA_ARGS__)
#define ZTRACE_REALLOC(...) ZTRACE_REALLOC_IN("", __VA_ARGS__)
#define ZTRACE_ALLOC_IN(...) ZTRACE__PADDED(ZTRACE__ALLOC_IN, __VA_ARGS__)
#define ZTRACE_FREE_IN(...) ZTRACE__PADDED(ZTRACE__FREE_IN, __VA_ARGS__)
#define ZTRACE_REALLOC_IN(...) ZTRACE__PADDED(ZTRACE__REALLOC_IN, __VA_ARGS__)
#define ZTRACE_POOL_RESET(pool) ZTRACE__EVENT(ZTRACE__POOL_RESET, "" pool, 0, 0, 0, 0)

#define ZTRACE_TRACK_BEGIN(...) ZTRACE__PADDED(ZTRACE__ON_TRACK, ZTRACE__TRACK_BEGIN, __VA_ARGS__)
#define ZTRACE_TRACK_END(track, ns) ZTRACE__ON_TRACK(ZTRACE__TRACK_END, track, "", ns, 0, )
#define ZTRACE_SPAN_BEGIN(...) ZTRACE__PADDED(ZTRACE__ONE, ZTRACE__SPAN_BEGIN, __VA_ARGS__)
#define ZTRACE_SPAN_END(name, id) ZTRACE__ONE(ZTRACE__SPAN_END, name, id, 0, )
#define ZTRACE_FLOW(id) ZTRACE__ONE(ZTRACE__FLOW, "", id, 0, )
#define ZTRACE_FLOW_END(id) ZTRACE__ONE(ZTRACE__FLOW_END, "", id, 0, )

#define ZTRACE_GPU_BEGIN(...) ZTRACE__PADDED(ZTRACE__ON_TRACK, ZTRACE__GPU_BEGIN, __VA_ARGS__)
#define ZTRACE_GPU_END(gpu, query) ZTRACE__ON_TRACK(ZTRACE__GPU_END, gpu, "", query, 0, )
#define ZTRACE_GPU_TIME(...) ZTRACE__IF_ON(ztrace_gpu_time(__VA_ARGS__))
#define ZTRACE_GPU_CALIBRATE(...) ZTRACE__IF_ON(ztrace_gpu_calibrate(__VA_ARGS__))

#define ZTRACE_FIBER_ENTER(fiber) ZTRACE__CALL(ztrace_fiber_enter(fiber))
#define ZTRACE_FIBER_LEAVE() ZTRACE__CALL(ztrace_fiber_leave())

#define ZTRACE__ONE(kind, name, value, options, ...) \
    ZTRACE__EVENT(kind, "" name, options, 1, value, 0)
#define ZTRACE__ON_TRACK(kind, track, name, value, options, ...) \
    ZTRACE__EVENT(kind, "" name, options, 2, track, value)
#define ZTRACE__INSTANT_AT(name, options, ...) \
    ZTRACE__EVENT(ZTRACE__INSTANT, ZTRACE__ZONE_NAME(name), options, 0, 0, 0)
#define ZTRACE__FRAME_MARK(kind, name, options, ...)                                               \
    ZTRACE__EVENT(kind, "" name, (sizeof("" name) > 1 ? 0 : ZTRACE__MAIN_FRAME) | (options), 0, 0, \
                  0)
#define ZTRACE__ALLOC_IN(pool, address, size, options, ...) \
    ZTRACE__EVENT(ZTRACE__ALLOC, "" pool, options, 2, (uintptr_t)(address), size)
#define ZTRACE__FREE_IN(pool, address, options, ...) \
    ZTRACE__ONE(ZTRACE__FREE, pool, (uintptr_t)(address), options, )

#ifdef ZTRACE_DISABLE

/* The compiler checks the expression and counts its variables as used, but emits nothing. */
#define ZTRACE__CALL(expression) (0 ? (void)(expression) : (void)0)
#define ZTRACE__IF_ON ZTRACE__CALL
#define ZTRACE__EVENT(kind, name, options, count, first, second) \
    ZTRACE__CALL((uint64_t)(first) + (uint64_t)(second))
#define ZTRACE__NUMBER(kind, name, number, ...) ZTRACE__CALL(number)
#define ZTRACE__FORMATTED(kind, options, ...) ZTRACE__CALL(ztrace__check_format(__VA_ARGS__))
#define ZTRACE__REALLOC_IN(pool, old, size, call, ...) ((void *)(call))

ZTRACE__PRINTF(1, 2) static inline void ztrace__check_format(const char *format, ...) {
    (void)format;
}

#else

#define ZTRACE__CALL(expression) (expression)
#define ZTRACE__IF_ON(call)    \
    do {                       \
        if (!ztrace__is_off()) \
            call;              \
        ZTRACE__KEEP_FRAME();  \
    } while (0)

#define ZTRACE__EVENT(kind, name, options, count, first, second) \
    ZTRACE__WITH_SITE(                                           \
        "", name, options,                                       \
        ztrace__event(kind, ZTRACE__ID, count, (uint64_t)(first), (uint64_t)(second), 0))

ZTRACE__INLINE uint64_t ztrace__bits_of(double number) {
    uint64_t bits;
    ZTRACE__COPY(&bits, &number, sizeof bits);
    return bits;
}

/* A constant, told by how arithmetic works in the number's type: C99 has no _Generic. */
#define ZTRACE__TYPE_OF(number)                                     \
    ((1 ? 1 : (number) + 0) / 2 > 0       ? ZTRACE__NUMBER_DOUBLE   \
     : (1 ? 0LL : (number) + 0LL) - 1 > 0 ? ZTRACE__NUMBER_UNSIGNED \
                                          : ZTRACE__NUMBER_SIGNED)

#define ZTRACE__NUMBER(kind, name, number, options, ...)                                           \
    ZTRACE__WITH_SITE("", "" name, options, const unsigned ztrace__type = ZTRACE__TYPE_OF(number); \
                      ztrace__event(kind, ZTRACE__ID, ztrace__type ? 2 : 1,                        \
                                    ztrace__type == ZTRACE__NUMBER_DOUBLE                          \
                                        ? ztrace__bits_of((double)(number))                        \
                                        : (uint64_t)(number),                                      \
                                    ztrace__type, 0))

/* `plan` is where the call site keeps what was learnt from its format. */
ZTRACE_API ZTRACE__PRINTF(3, 4) void ztrace__format(uint32_t code, uint32_t *plan,
                                                    const char *format, ...);

#ifdef __cplusplus
#define ZTRACE__PLAN_CELL       \
    struct ztrace__format_here; \
    uint32_t &ztrace__plan = ztrace__cell<ztrace__format_here>::id;
#else
#define ZTRACE__PLAN_CELL ZTRACE__ALLOW_STATICS(static uint32_t ztrace__plan;)
#endif

#define ZTRACE__FORMATTED(kind, options, ...)                                         \
    ZTRACE__WITH_SITE(                                                                \
        "", "" ZTRACE__PADDED(ZTRACE__FIRST, __VA_ARGS__), options,                   \
        ZTRACE__PLAN_CELL ztrace__format((uint32_t)ZTRACE__CODE(kind, ZTRACE__ID, 0), \
                                         &ztrace__plan, __VA_ARGS__);                 \
        ZTRACE__KEEP_FRAME())

/* An expression with this call site's id in ztrace__site, or 0 while nothing is being recorded. */
#ifdef ZTRACE__GNU
#define ZTRACE__AT_SITE(name, options, ...)                              \
    __extension__({                                                      \
        ZTRACE__SITE("", name, options);                                 \
        const uint32_t ztrace__site = ztrace__is_off() ? 0 : ZTRACE__ID; \
        __VA_ARGS__;                                                     \
    })
#else
#define ZTRACE__AT_SITE(name, options, ...) this_ztrace_macro_needs_gcc_or_clang
#endif

/* The free comes first: as soon as the call has let go of the address, another thread may get it.
 */
#define ZTRACE__REALLOC_IN(pool, old, size, call, options, ...)                          \
    ZTRACE__AT_SITE("" pool, options, const uint64_t ztrace__old = (uintptr_t)(old),     \
                    ztrace__size = (uint64_t)(size);                                     \
                    if (ztrace__site && ztrace__old)                                     \
                        ztrace__event(ZTRACE__FREE, ztrace__site, 1, ztrace__old, 0, 0); \
                    ztrace__reallocated(ztrace__site, ztrace__old, ztrace__size, call))

ZTRACE__INLINE void *ztrace__reallocated(uint32_t site, uint64_t old, uint64_t size, void *block) {
    if (site && block)
        ztrace__event(ZTRACE__ALLOC, site, 2, (uintptr_t)block, size, 0);
    else if (site && old && size)
        ztrace_realloc_failed(site, old);
    return block;
}

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
/* Locks. A lock is a pointer, or any number that no other lock has. Options: ZTRACE_SHARED and
 * ZTRACE_STACK.
 *
 *   ZTRACE_LOCK_WAIT(lock[, options])      before blocking
 *   ZTRACE_LOCK_OBTAIN(lock[, options])    once it is held
 *   ZTRACE_LOCK_FAIL(lock[, options])      a try failed, or a wait was given up
 *   ZTRACE_LOCK_RELEASE(lock[, options])   before letting go
 *   ZTRACE_LOCK_NAME(lock, string)         ZTRACE_LOCK_DESTROY(lock)
 *
 * ZTRACE_MUTEX_*, ZTRACE_RWLOCK_* and ZTRACE_COND_* call the pthread function of that name, record
 * what it did and give its result. They take its arguments, and then options. */
#ifndef ZTRACE__LOCK_MACROS_H
#define ZTRACE__LOCK_MACROS_H


#include <errno.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): some arguments are calls and types. */
#define ZTRACE_LOCK_WAIT(...) ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_WAIT, __VA_ARGS__)
#define ZTRACE_LOCK_OBTAIN(...) ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_OBTAIN, __VA_ARGS__)
#define ZTRACE_LOCK_FAIL(...) ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_FAIL, __VA_ARGS__)
#define ZTRACE_LOCK_RELEASE(...) \
    ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_RELEASE, __VA_ARGS__)
#define ZTRACE_LOCK_NAME(lock, name) ZTRACE__EVEN_IF_OFF(ztrace_lock_name((uintptr_t)(lock), name))
#define ZTRACE_LOCK_DESTROY(lock) ZTRACE__EVEN_IF_OFF(ztrace_lock_destroy((uintptr_t)(lock)))

#define ZTRACE_MUTEX_LOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, mutex, lock, 1, 0, __VA_ARGS__)
#define ZTRACE_MUTEX_TRYLOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, mutex, trylock, 0, 0, __VA_ARGS__)
#define ZTRACE_MUTEX_TIMEDLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE_BY, mutex, timedlock, 0, __VA_ARGS__)
#define ZTRACE_MUTEX_UNLOCK(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, mutex, unlock, ZTRACE__LOCK_RELEASE, __VA_ARGS__)
#define ZTRACE_MUTEX_DESTROY(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, mutex, destroy, ZTRACE__LOCK_DESTROY, __VA_ARGS__)

#define ZTRACE_RWLOCK_RDLOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, rwlock, rdlock, 1, 1, __VA_ARGS__)
#define ZTRACE_RWLOCK_WRLOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, rwlock, wrlock, 1, 0, __VA_ARGS__)
#define ZTRACE_RWLOCK_TRYRDLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE, rwlock, tryrdlock, 0, 1, __VA_ARGS__)
#define ZTRACE_RWLOCK_TRYWRLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE, rwlock, trywrlock, 0, 0, __VA_ARGS__)
#define ZTRACE_RWLOCK_TIMEDRDLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE_BY, rwlock, timedrdlock, 1, __VA_ARGS__)
#define ZTRACE_RWLOCK_TIMEDWRLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE_BY, rwlock, timedwrlock, 0, __VA_ARGS__)
#define ZTRACE_RWLOCK_UNLOCK(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, rwlock, unlock, ZTRACE__LOCK_RELEASE, __VA_ARGS__)
#define ZTRACE_RWLOCK_DESTROY(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, rwlock, destroy, ZTRACE__LOCK_DESTROY, __VA_ARGS__)

#define ZTRACE_COND_WAIT(...) ZTRACE__PADDED(ZTRACE__SLEEP, __VA_ARGS__)
#define ZTRACE_COND_TIMEDWAIT(...) ZTRACE__PADDED(ZTRACE__SLEEP_UNTIL, __VA_ARGS__)

#define ZTRACE__LOCK_STEP(kind, lock, options, ...) \
    ZTRACE__EVENT(kind, "", options, 2, (uintptr_t)(lock), ((options)&ZTRACE_SHARED) != 0)

#define ZTRACE__TAKE(type, verb, waits, shared, lock, options, ...)                               \
    ZTRACE__WRAP(type, lock, options, (waits) ? ZTRACE__LOCK_WAIT : 0, ZTRACE__LOCK_FAIL, shared, \
                 pthread_##type##_##verb(ZTRACE__THE(lock)))
#define ZTRACE__TAKE_BY(type, verb, shared, lock, deadline, options, ...)           \
    ZTRACE__WRAP(type, lock, options, ZTRACE__LOCK_WAIT, ZTRACE__LOCK_FAIL, shared, \
                 pthread_##type##_##verb(ZTRACE__THE(lock), deadline))
#define ZTRACE__GIVE(type, verb, kind, lock, options, ...) \
    ZTRACE__WRAP(type, lock, options, kind, 0, 0, pthread_##type##_##verb(ZTRACE__THE(lock)))
/* Time asleep is no wait for the mutex, and even a wait that times out ends with it held. */
#define ZTRACE__SLEEP(condition, lock, options, ...)                                 \
    ZTRACE__WRAP(mutex, lock, options, ZTRACE__LOCK_RELEASE, ZTRACE__LOCK_OBTAIN, 0, \
                 pthread_cond_wait(condition, ZTRACE__THE(lock)))
#define ZTRACE__SLEEP_UNTIL(condition, lock, deadline, options, ...)                 \
    ZTRACE__WRAP(mutex, lock, options, ZTRACE__LOCK_RELEASE, ZTRACE__LOCK_OBTAIN, 0, \
                 pthread_cond_timedwait(condition, ZTRACE__THE(lock), deadline))

#ifdef ZTRACE_DISABLE

#define ZTRACE__EVEN_IF_OFF ZTRACE__CALL
#define ZTRACE__THE(lock) lock
#define ZTRACE__WRAP(type, lock, options, before, on_error, shared, call) call

#else

/* A name outlasts a pause, so these two are never skipped. */
#define ZTRACE__EVEN_IF_OFF(call) call

/* `before` and `on_error` are kinds of event, or 0 for none; without the second, nothing follows
 * the call. */
#define ZTRACE__THE(lock) ztrace__wrapped
#define ZTRACE__WRAP(type, lock, options, before, on_error, shared, call)            \
    ZTRACE__AT_SITE("", options, pthread_##type##_t *const ztrace__wrapped = (lock); \
                    const uint64_t ztrace__number = (uintptr_t)ztrace__wrapped;      \
                    ztrace__lock_step(before, ztrace__site, ztrace__number, shared); \
                    ztrace__lock_result(on_error, ztrace__site, ztrace__number, shared, call))

ZTRACE__INLINE void ztrace__lock_step(unsigned kind, uint32_t site, uint64_t lock,
                                      unsigned shared) {
    if (kind == ZTRACE__LOCK_DESTROY)
        ztrace_lock_destroy(lock);
    else if (kind && site)
        ztrace__event(kind, site, 2, lock, shared, 0);
}

/* A robust mutex whose owner died is held all the same. */
ZTRACE__INLINE int ztrace__lock_result(unsigned on_error, uint32_t site, uint64_t lock,
                                       unsigned shared, int error) {
    if (on_error)
        ztrace__lock_step(error && error != EOWNERDEAD ? on_error : (unsigned)ZTRACE__LOCK_OBTAIN,
                          site, lock, shared);
    return error;
}

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
/* C++ locks.
 *
 *   ztrace_lockable<std::mutex> lock{"name"[, options]};   stands in for the mutex, under any guard
 *   ZTRACE_LOCK_GUARD(mutex[, options]);                   holds a plain one until the scope ends
 *   ZTRACE_SHARED_GUARD(mutex[, options]);
 *
 * A lockable's events have the place of its declaration, and a guard's have the guard's. */
#if defined(__cplusplus) && !defined(ZTRACE__LOCKABLE_H)
#define ZTRACE__LOCKABLE_H


/* The includer may be inside extern "C". */
extern "C++" {

/* Records what is done to a mutex that is somewhere else. */
template <class Mutex> struct ztrace__traced_lock {
    Mutex &mutex;
    ztrace_site_id site;

    /* Ends the wait even if the mutex throws. */
    struct waiting {
        const ztrace__traced_lock &lock;
        bool shared, is_held;
        ZTRACE__UNTRACED ~waiting() {
            lock.tried(shared, is_held);
        }
    };

    ZTRACE__UNTRACED uintptr_t id() const {
        return reinterpret_cast<uintptr_t>(&mutex);
    }
    ZTRACE__UNTRACED void wait(bool shared) const {
        ztrace_lock_wait(site, id(), shared);
    }
    ZTRACE__UNTRACED bool tried(bool shared, bool is_held) const {
        if (is_held)
            ztrace_lock_obtain(site, id(), shared);
        else
            ztrace_lock_fail(site, id(), shared);
        return is_held;
    }
    ZTRACE__UNTRACED void lock() const {
        waiting attempt = {*this, false, false};
        wait(false);
        mutex.lock();
        attempt.is_held = true;
    }
    ZTRACE__UNTRACED void lock_shared() const {
        waiting attempt = {*this, true, false};
        wait(true);
        mutex.lock_shared();
        attempt.is_held = true;
    }
    ZTRACE__UNTRACED void unlock() const {
        ztrace_lock_release(site, id(), 0);
        mutex.unlock();
    }
    ZTRACE__UNTRACED void unlock_shared() const {
        ztrace_lock_release(site, id(), 1);
        mutex.unlock_shared();
    }
};

/* Has whichever of these functions the mutex has. */
template <class Mutex> class ztrace_lockable {
  public:
    ZTRACE__UNTRACED explicit ztrace_lockable(const char *name, uint64_t options = 0,
                                              const char *file = __builtin_FILE(),
                                              uint32_t line = __builtin_LINE())
        : site(ztrace_site_with("", "", file, line, "", options)) {
        ztrace_lock_name(traced().id(), name);
    }
    ZTRACE__UNTRACED ~ztrace_lockable() {
        ztrace_lock_destroy(traced().id());
    }

#define ZTRACE__FORWARD(function)      \
    ZTRACE__UNTRACED void function() { \
        traced().function();           \
    }
#define ZTRACE__FORWARD_TRY(function, shared)            \
    ZTRACE__UNTRACED bool function() {                   \
        return traced().tried(shared, mutex.function()); \
    }
#define ZTRACE__FORWARD_TIMED(function, shared)                              \
    template <class Time> ZTRACE__UNTRACED bool function(const Time &time) { \
        traced().wait(shared);                                               \
        return traced().tried(shared, mutex.function(time));                 \
    }
    ZTRACE__FORWARD(lock)
    ZTRACE__FORWARD(unlock)
    ZTRACE__FORWARD(lock_shared)
    ZTRACE__FORWARD(unlock_shared)
    ZTRACE__FORWARD_TRY(try_lock, false)
    ZTRACE__FORWARD_TRY(try_lock_shared, true)
    ZTRACE__FORWARD_TIMED(try_lock_for, false)
    ZTRACE__FORWARD_TIMED(try_lock_until, false)
    ZTRACE__FORWARD_TIMED(try_lock_shared_for, true)
    ZTRACE__FORWARD_TIMED(try_lock_shared_until, true)

  private:
    ZTRACE__UNTRACED ztrace__traced_lock<Mutex> traced() {
        return {mutex, site};
    }

    Mutex mutex;
    ztrace_site_id site;
};

template <class Mutex, void (ztrace__traced_lock<Mutex>::*give)() const> struct ztrace__holder {
    ztrace__traced_lock<Mutex> held;
    ZTRACE__UNTRACED ~ztrace__holder() {
        (held.*give)();
    }
};

template <class Mutex> Mutex ztrace__type_of(Mutex &);
}

#define ZTRACE_LOCK_GUARD(...)                                                           \
    ZTRACE__PADDED(ZTRACE__HOLD, ZTRACE__JOIN(ztrace__held_, __COUNTER__), lock, unlock, \
                   __VA_ARGS__)
#define ZTRACE_SHARED_GUARD(...)                                                        \
    ZTRACE__PADDED(ZTRACE__HOLD, ZTRACE__JOIN(ztrace__held_, __COUNTER__), lock_shared, \
                   unlock_shared, __VA_ARGS__)

/* The holder is made only once the lock is held, in case taking it throws. */
#define ZTRACE__HOLD(variable, take, give, mutex, options, ...)                                \
    typedef decltype(ztrace__type_of(mutex)) ZTRACE__JOIN(variable, _type);                    \
    const ztrace__traced_lock<ZTRACE__JOIN(variable, _type)> ZTRACE__JOIN(variable, _lock) = { \
        mutex, ZTRACE__SITE_HERE(options)};                                                    \
    ZTRACE__JOIN(variable, _lock).take();                                                      \
    const ztrace__holder<ZTRACE__JOIN(variable, _type),                                        \
                         &ztrace__traced_lock<ZTRACE__JOIN(variable, _type)>::give>            \
        variable = {ZTRACE__JOIN(variable, _lock)}

#ifdef ZTRACE_DISABLE
#define ZTRACE__SITE_HERE(options) 0
#else
#ifdef ZTRACE__GNU
#define ZTRACE__SITE_HERE(options) ZTRACE__AT_SITE("", options, ztrace__site)
#else
#define ZTRACE__SITE_HERE(options) \
    ztrace_site_with("", ZTRACE__THIS_FUNCTION, __FILE__, __LINE__, "", options)
#endif
#endif

#endif

#endif

#if defined(ZTRACE_IMPLEMENTATION) && !defined(ZTRACE_DISABLE) && !defined(ZTRACE__IMPLEMENTED)
#define ZTRACE__IMPLEMENTED

#if defined(__GNUC__) && __INCLUDE_LEVEL__ && !defined(ZTRACE__SHOW_WARNINGS)
#pragma GCC system_header
#endif

/* Picks the system's layer. Each gives the ztrace__os_* functions, which are all safe in a signal
 * handler but for those that start and join threads. An int result below 0 is -errno.
 *
 * Where systems differ in kind, the layer says so:
 *
 *   ZTRACE__UNTOUCHED_IS_FREE         reserved memory counts against nothing until it is used
 *   ZTRACE__MAPPING_HOLDS_LOCK        a file's lock outlasts its descriptor while it is mapped
 *   ztrace__os_may_kill_threads()     at exit, before this copy of the tracer is told
 *   ztrace__os_has_killed_threads()   that has happened: only the caller is left */
#ifndef ZTRACE__OS_H
#define ZTRACE__OS_H

/* Lists, durations and sizes as people type them, for the library's settings and the tool's
 * options. Letter case and spaces make no difference. */
#ifndef ZTRACE__QUANTITY_H
#define ZTRACE__QUANTITY_H

/* Bounds-checked writing and reading of bytes. Running out sets `failed` and does no harm, so a
 * caller checks once, at the end. */
#ifndef ZTRACE__BYTES_H
#define ZTRACE__BYTES_H


#include <string.h>

typedef struct ztrace__text {
    const char *data;
    size_t size;
} ztrace__text;

typedef struct ztrace__out {
    uint8_t *at, *end;
    int failed;
} ztrace__out;

typedef struct ztrace__in {
    const uint8_t *at, *end;
    int failed;
} ztrace__in;

ZTRACE__INLINE ztrace__text ztrace__text_of(const void *data, size_t size) {
    ztrace__text text;
    text.data = (const char *)data;
    text.size = size;
    return text;
}

ZTRACE__FN ztrace__text ztrace__string(const char *string) {
    return ztrace__text_of(string ? string : "", string ? strlen(string) : 0);
}

ZTRACE__INLINE ztrace__out ztrace__out_to(void *bytes, size_t size) {
    ztrace__out out;
    out.at = (uint8_t *)bytes;
    out.end = out.at + size;
    out.failed = 0;
    return out;
}

ZTRACE__INLINE ztrace__in ztrace__in_from(const void *bytes, size_t size) {
    ztrace__in in;
    in.at = (const uint8_t *)bytes;
    in.end = in.at + size;
    in.failed = 0;
    return in;
}

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define ZTRACE__LITTLE64(value) __builtin_bswap64(value)
#else
#define ZTRACE__LITTLE64(value) (value)
#endif

ZTRACE__INLINE uint64_t ztrace__load64(const void *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return ZTRACE__LITTLE64(value);
}

ZTRACE__INLINE void ztrace__store64(void *bytes, uint64_t value) {
    value = ZTRACE__LITTLE64(value);
    memcpy(bytes, &value, sizeof value);
}

/* Up to 8 bytes, as if zeros followed. */
ZTRACE__INLINE uint64_t ztrace__load_short(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_bytes(ztrace__out *out, const void *bytes,
                                                   size_t size) {
    if (size > (size_t)(out->end - out->at)) {
        out->failed = 1;
    } else if (size) {
        memmove(out->at, bytes, size);
        out->at += size;
    }
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_string(ztrace__out *out, const char *string) {
    ztrace__put_bytes(out, string, strlen(string));
}

/* With zeros in front, up to `digits`. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_decimal(ztrace__out *out, uint64_t value,
                                                     size_t digits) {
    char text[20];
    size_t size = 0;
    for (; value || size < digits; value /= 10)
        text[sizeof text - ++size] = (char)('0' + value % 10);
    ztrace__put_bytes(out, text + sizeof text - size, size);
}

/* What has been written since `start`. */
ZTRACE__INLINE ztrace__text ztrace__written(const ztrace__out *out, const void *start) {
    return ztrace__text_of(start, (size_t)(out->at - (const uint8_t *)start));
}

/* LEB128. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_number(ztrace__out *out, uint64_t value) {
    do {
        if (out->at == out->end) {
            out->failed = 1;
            return;
        }
        *out->at++ = (uint8_t)(value > 127 ? value | 128 : value);
        value >>= 7;
    } while (value);
}

ZTRACE__FN void ztrace__put_text(ztrace__out *out, ztrace__text text) {
    ztrace__put_number(out, text.size);
    ztrace__put_bytes(out, text.data, text.size);
}

ZTRACE__FN uint64_t ztrace__get_number(ztrace__in *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
    in->failed = 1;
    return 0;
}

/* A number that may not exceed `limit`. */
ZTRACE__FN size_t ztrace__get_count(ztrace__in *in, size_t limit) {
    uint64_t value = ztrace__get_number(in);
    in->failed |= value > limit;
    return value > limit ? 0 : (size_t)value;
}

ZTRACE__FN ztrace__text ztrace__get_text(ztrace__in *in) {
    uint64_t size = ztrace__get_number(in);
    if (size > (uint64_t)(in->end - in->at)) {
        in->failed = 1;
        size = 0;
    }
    in->at += size;
    return ztrace__text_of(in->at - size, (size_t)size);
}

ZTRACE__INLINE uint64_t ztrace__zigzag(uint64_t value) {
    return value << 1 ^ (0 - (value >> 63));
}

ZTRACE__INLINE uint64_t ztrace__unzigzag(uint64_t value) {
    return value >> 1 ^ (0 - (value & 1));
}

#define ZTRACE__GOLDEN 0x9e3779b97f4a7c15ULL

ZTRACE__INLINE uint64_t ztrace__mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * ZTRACE__GOLDEN;
    return hash ^ hash >> 32;
}

/* Part of the format: chunks' checksums are made of it. */
ZTRACE__HOT uint64_t ztrace__hash(uint64_t seed, const void *data, size_t size) {
    const uint8_t *bytes = (const uint8_t *)data;
    uint64_t hash = ztrace__mix(seed, size);
    if (size < 8)
        return ztrace__mix(hash, ztrace__load_short(bytes, size));
    for (; size >= 8; size -= 8, bytes += 8)
        hash = ztrace__mix(hash, ztrace__load64(bytes));
    return ztrace__mix(hash, ztrace__load64(bytes + size - 8) >> 8 >> (56 - 8 * size));
}

#endif

#define ZTRACE__SECOND 1000000000ULL

typedef struct ztrace__unit {
    char names[16]; /* with commas between */
    uint64_t scale; /* 0 ends a table */
} ztrace__unit;

ZTRACE__SMALL ztrace__text ztrace__after(ztrace__text text, size_t count) {
    return ztrace__text_of(text.data + count, text.size - count);
}

ZTRACE__COLD ztrace__text ztrace__trim(ztrace__text text) {
    while (text.size && (uint8_t)text.data[0] <= ' ')
        text = ztrace__after(text, 1);
    while (text.size && (uint8_t)text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

/* Takes what comes before the separator, or everything, off the front of `rest`. */
ZTRACE__COLD ztrace__text ztrace__take_item(ztrace__text *rest, char separator) {
    const char *end = (const char *)memchr(rest->data, separator, rest->size);
    ztrace__text item = ztrace__text_of(rest->data, end ? (size_t)(end - rest->data) : rest->size);
    *rest = ztrace__trim(ztrace__after(*rest, item.size + (end != NULL)));
    return ztrace__trim(item);
}

ZTRACE__INLINE int ztrace__lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + ('a' - 'A') : letter;
}

ZTRACE__COLD int ztrace__same_word(ztrace__text a, ztrace__text b) {
    size_t same = 0;
    while (same < a.size && same < b.size &&
           ztrace__lower(a.data[same]) == ztrace__lower(b.data[same]))
        same++;
    return same == a.size && same == b.size;
}

/* The word's position in a list with commas between, or -1. */
ZTRACE__COLD int ztrace__find_word(ztrace__text word, const char *list) {
    ztrace__text rest = ztrace__string(list);
    for (int index = 0; index == 0 || rest.size; index++)
        if (ztrace__same_word(ztrace__trim(word), ztrace__take_item(&rest, ',')))
            return index;
    return -1;
}

ZTRACE__INLINE int ztrace__is_digit(ztrace__text text, size_t at) {
    return at < text.size && text.data[at] >= '0' && text.data[at] <= '9';
}

ZTRACE__SMALL uint64_t ztrace__take_unit(ztrace__text *text, const ztrace__unit *units) {
    size_t size = 0;
    while (size < text->size && !ztrace__is_digit(*text, size) && text->data[size] != '.')
        size++;
    while (units->scale && ztrace__find_word(ztrace__text_of(text->data, size), units->names) < 0)
        units++;
    *text = ztrace__after(*text, size);
    return size || !text->size ? units->scale : 0;
}

/* Adds a number and its unit, taken off the front of `text`, to `sum`. The whole part stays an
 * integer, so that a time in nanoseconds is exact however large. */
ZTRACE__COLD int ztrace__take_quantity(ztrace__text *text, const ztrace__unit *units,
                                       uint64_t *sum) {
    uint64_t whole = 0;
    double fraction = 0, place = 1;
    size_t at = 0;
    *text = ztrace__trim(*text);
    if (!ztrace__is_digit(*text, text->size && text->data[0] == '.'))
        return 0;
    for (; ztrace__is_digit(*text, at); at++) {
        unsigned digit = (unsigned)(text->data[at] - '0');
        if (whole > (UINT64_MAX - digit) / 10)
            return 0;
        whole = whole * 10 + digit;
    }
    if (at < text->size && text->data[at] == '.')
        for (at++; ztrace__is_digit(*text, at); at++)
            fraction += (text->data[at] - '0') * (place /= 10);
    *text = ztrace__after(*text, at);
    uint64_t scale = ztrace__take_unit(text, units),
             part = (uint64_t)(fraction * (double)scale * 2 + 1) / 2;
    if (!scale || part > UINT64_MAX - *sum || whole > (UINT64_MAX - *sum - part) / scale)
        return 0;
    *sum += whole * scale + part;
    return 1;
}

ZTRACE__SMALL int ztrace__parse_quantity(ztrace__text text, const ztrace__unit *units,
                                         uint64_t *result) {
    *result = 0;
    return ztrace__take_quantity(&text, units, result) && !text.size;
}

ZTRACE__SMALL int ztrace__parse_count(ztrace__text text, uint64_t *count) {
    static const ztrace__unit units[] = {{"", 1}, {"", 0}};
    return ztrace__parse_quantity(text, units, count) && !memchr(text.data, '.', text.size);
}

/* 10ms, 1.5 s, 1m30s. Only 0 needs no unit. */
ZTRACE__SMALL int ztrace__parse_duration(ztrace__text text, uint64_t *ns) {
    static const ztrace__unit units[] = {{"ns", 1},
                                         {"us,\xc2\xb5s,\xce\xbcs", 1000},
                                         {"ms", 1000000},
                                         {"s,sec", ZTRACE__SECOND},
                                         {"m,min", 60 * ZTRACE__SECOND},
                                         {"h", 3600 * ZTRACE__SECOND},
                                         {"", 0}};
    if (ztrace__parse_count(text, ns))
        return *ns == 0;
    *ns = 0;
    do {
        if (!ztrace__take_quantity(&text, units, ns))
            return 0;
    } while (text.size);
    return *ns <= INT64_MAX;
}

/* 4096, 64k, 1.5 GiB, in powers of 1024. */
ZTRACE__SMALL int ztrace__parse_size(ztrace__text text, uint64_t *bytes) {
    static const ztrace__unit units[] = {{",b", 1},
                                         {"k,kb,kib", 1 << 10},
                                         {"m,mb,mib", 1 << 20},
                                         {"g,gb,gib", 1 << 30},
                                         {"t,tb,tib", 1ULL << 40},
                                         {"", 0}};
    return ztrace__parse_quantity(text, units, bytes);
}

/* 1000, 10 kHz. */
ZTRACE__SMALL int ztrace__parse_rate(ztrace__text text, uint64_t *hertz) {
    static const ztrace__unit units[] = {{",hz", 1}, {"k,khz", 1000}, {"", 0}};
    return ztrace__parse_quantity(text, units, hertz);
}

#endif

#include <errno.h>
#include <stdlib.h>

#define ZTRACE__FLUSHER_NAME "ztrace"
#define ZTRACE__SAMPLER_NAME "ztrace sampler"

enum {
    ZTRACE__PATH_SIZE = 4096
};

typedef struct ztrace__file_status {
    uint64_t device, inode, size, modified_ns;
    int is_regular, is_directory, is_stream; /* a stream is a pipe or a device */
} ztrace__file_status;

enum {
    ZTRACE__OPEN_READ,
    ZTRACE__OPEN_EXISTING, /* to read and append */
    ZTRACE__OPEN_STREAM,
    ZTRACE__CREATE,        /* fails with EEXIST rather than replace */
    ZTRACE__CREATE_PRIVATE /* the same, for the owner alone */
};

/* Called on the crashing thread, with the system's record of its registers or NULL. */
ZTRACE__FN void ztrace__record_crash(int signal, int code, uintptr_t address, const void *context);

#if defined(__linux__) || (defined(__APPLE__) && defined(__LP64__))
/* What Linux and macOS do alike: threads, hooks on the life of the process, and paths. */
#ifndef ZTRACE__OS_POSIX_H
#define ZTRACE__OS_POSIX_H

#include <pthread.h>
#include <signal.h>

#ifdef __cplusplus
#define ZTRACE__LIBC extern "C"
#else
#define ZTRACE__LIBC extern
#endif

#define ZTRACE__UNTOUCHED_IS_FREE 1
#define ZTRACE__CONSTRUCTOR __attribute__((constructor(101)))
#define ZTRACE__DESTRUCTOR __attribute__((destructor(101)))

#define ZTRACE__SIGNAL_BIT(signal) (1ULL << ((signal)-1))
#define ZTRACE__CRASH_SIGNALS                                                                \
    (ZTRACE__SIGNAL_BIT(SIGSEGV) | ZTRACE__SIGNAL_BIT(SIGBUS) | ZTRACE__SIGNAL_BIT(SIGILL) | \
     ZTRACE__SIGNAL_BIT(SIGFPE) | ZTRACE__SIGNAL_BIT(SIGTRAP) | ZTRACE__SIGNAL_BIT(SIGABRT))

typedef pthread_t ztrace__thread;

static struct {
    pthread_key_t exit_key;
    int has_key;
} ztrace__os_hooks;

/* A thread cancelled inside the tracer would leave its locks held. */
ZTRACE__FN int ztrace__os_forbid_cancel(void) {
    int before = 0;
#ifndef __BIONIC__ /* which cancels no threads */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
#endif
    return before;
}

ZTRACE__FN void ztrace__os_restore_cancel(int before) {
#ifndef __BIONIC__
    pthread_setcancelstate(before, &before);
#endif
    (void)before;
}

/* It inherits the caller's blocked signals. */
ZTRACE__FN int ztrace__os_start_thread(ztrace__thread *thread, void *(*body)(void *),
                                       void *argument) {
    return -pthread_create(thread, NULL, body, argument);
}

ZTRACE__FN void ztrace__os_join_thread(ztrace__thread thread) {
    if (!pthread_equal(thread, pthread_self()))
        pthread_join(thread, NULL);
}

ZTRACE__FN void ztrace__os_add_hooks(void (*in_forked_child)(void),
                                     void (*at_thread_exit)(void *)) {
    pthread_atfork(NULL, NULL, in_forked_child);
    ZTRACE__RELEASE(&ztrace__os_hooks.has_key,
                    pthread_key_create(&ztrace__os_hooks.exit_key, at_thread_exit) == 0);
}

ZTRACE__FN void ztrace__os_hook_this_thread(void) {
    if (ZTRACE__ACQUIRE(&ztrace__os_hooks.has_key))
        pthread_setspecific(ztrace__os_hooks.exit_key, &ztrace__os_hooks);
}

/* The code may be about to be unloaded. libc forgets the fork hook by itself. */
ZTRACE__FN void ztrace__os_remove_hooks(void) {
    if (ZTRACE__SWAP(&ztrace__os_hooks.has_key, 0))
        pthread_key_delete(ztrace__os_hooks.exit_key);
}

ZTRACE__INLINE int ztrace__os_may_kill_threads(void) {
    return 0;
}

ZTRACE__INLINE int ztrace__os_has_killed_threads(void) {
    return 0;
}

ZTRACE__INLINE const char *ztrace__os_variable(const char *name) {
    return getenv(name);
}

ZTRACE__FN int ztrace__os_is_absolute(const char *path) {
    return path[0] == '/';
}

#endif
#ifdef __linux__
/* Linux: system calls, memory, clocks and facts about the process.
 *
 * The program may have included libc's headers with any feature-test macros or none, so what those
 * can hide is declared here under private names; tests/os_linux_test.c compares the two. Raw calls
 * keep errno, are no cancellation points and bypass whatever the program has interposed. */
#ifndef ZTRACE__OS_LINUX_H
#define ZTRACE__OS_LINUX_H


#include <sys/mman.h>
#include <sys/syscall.h>

/* These number or lay out the kernel's and libc's things in ways of their own. */
#if defined(__mips__) || defined(__sparc__) || defined(__alpha__) || defined(__hppa__) ||      \
    (defined(__s390__) && defined(__GLIBC__)) ||                                               \
    (!defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__riscv) || \
                            __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
#error "ztrace does not support this CPU; define ZTRACE_DISABLE"
#endif

typedef struct ztrace__timespec {
    long seconds, ns;
} ztrace__timespec;

ZTRACE__LIBC long ztrace__libc_syscall(long, ...) __asm__("syscall");
ZTRACE__LIBC int ztrace__libc_clock_gettime(int, ztrace__timespec *) __asm__("clock_gettime");
ZTRACE__LIBC unsigned long ztrace__libc_getauxval(unsigned long) __asm__("getauxval");
ZTRACE__LIBC char *ztrace__libc_program_name __asm__("__progname");

enum {
    ZTRACE__MAP_ANONYMOUS = 0x20,
#ifdef __powerpc__
    ZTRACE__MAP_NORESERVE = 0x40,
#else
    ZTRACE__MAP_NORESERVE = 0x4000,
#endif
    ZTRACE__MADV_DONTFORK = 10,
    ZTRACE__MADV_NOHUGEPAGE = 15,
    ZTRACE__MADV_WIPEONFORK = 18,
    ZTRACE__CLOCK_REALTIME = 0,
    ZTRACE__CLOCK_MONOTONIC = 1,
    ZTRACE__CLOCK_BOOTTIME = 7,
    ZTRACE__AT_CLKTCK = 17,
    ZTRACE__AT_SECURE = 23
};

ZTRACE__FN ZTRACE__NOINLINE long ztrace__os_call(long number, long a, long b, long c, long d,
                                                 long e, long f) {
    int saved = errno;
    long result = ztrace__libc_syscall(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved;
    return result;
}

#define ZTRACE__SYSCALL(...) ZTRACE__SYSCALL6(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define ZTRACE__SYSCALL6(number, a, b, c, d, e, f, ...) \
    ztrace__os_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Zeroed memory that costs nothing until it is touched, or NULL. */
ZTRACE__FN ZTRACE__NOINLINE void *ztrace__os_reserve(size_t size) {
    int saved = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | ZTRACE__MAP_ANONYMOUS | ZTRACE__MAP_NORESERVE, -1, 0);
    errno = saved;
    if (memory == MAP_FAILED)
        return NULL;
    ZTRACE__SYSCALL(SYS_madvise, memory, size, ZTRACE__MADV_NOHUGEPAGE);
    return memory;
}

/* The same, and zero again in a forked child, even one that ran no atfork handler. */
ZTRACE__FN void *ztrace__os_reserve_unforked(size_t size) {
    void *memory = ztrace__os_reserve(size);
    if (memory)
        ZTRACE__SYSCALL(SYS_madvise, memory, size, ZTRACE__MADV_WIPEONFORK);
    return memory;
}

ZTRACE__FN void ztrace__os_release(void *memory, size_t size) {
    munmap(memory, size);
}

ZTRACE__INLINE uint64_t ztrace__os_clock(int clock) {
    ztrace__timespec now = {0, 0};
    ztrace__libc_clock_gettime(clock, &now);
    return (uint64_t)(unsigned long)now.seconds * ZTRACE__SECOND + (uint64_t)now.ns;
}

ZTRACE__FN uint64_t ztrace__os_monotonic(void) {
    return ztrace__os_clock(ZTRACE__CLOCK_MONOTONIC);
}

ZTRACE__FN uint64_t ztrace__os_wall(void) {
    return ztrace__os_clock(ZTRACE__CLOCK_REALTIME);
}

ZTRACE__FN uint32_t ztrace__os_pid(void) {
    return (uint32_t)ZTRACE__SYSCALL(SYS_getpid);
}

ZTRACE__FN uint32_t ztrace__os_parent_pid(void) {
    return (uint32_t)ZTRACE__SYSCALL(SYS_getppid);
}

ZTRACE__FN unsigned long ztrace__os_auxiliary(unsigned long type) {
    int saved = errno;
    unsigned long value = ztrace__libc_getauxval(type);
    errno = saved;
    return value;
}

/* Set-uid or the like: the environment is not to be trusted. */
ZTRACE__FN int ztrace__os_is_privileged(void) {
    return ztrace__os_auxiliary(ZTRACE__AT_SECURE) != 0;
}

ZTRACE__FN ztrace__text ztrace__os_program_name(void) {
    return ztrace__string(ztrace__libc_program_name);
}

ZTRACE__FN void ztrace__os_put_host(ztrace__out *out) {
    char names[6][65] = {""};
    ZTRACE__SYSCALL(SYS_uname, names);
    ztrace__put_bytes(out, names[1], strlen(names[1]));
}

/* Leaves it empty if it is not known. */
ZTRACE__FN void ztrace__os_directory(char path[ZTRACE__PATH_SIZE]) {
    if (ZTRACE__SYSCALL(SYS_getcwd, path, ZTRACE__PATH_SIZE) < 0 || path[0] != '/')
        path[0] = 0;
}

#endif
/* Linux: files, and what is read from /proc and /sys. Callers have signals blocked. */
#ifndef ZTRACE__OS_LINUX_FILE_H
#define ZTRACE__OS_LINUX_FILE_H

/* Linux: blocking and raising signals. */
#ifndef ZTRACE__OS_LINUX_SIGNAL_H
#define ZTRACE__OS_LINUX_SIGNAL_H


#include <signal.h>

typedef struct ztrace__signal_info {
    int signal, error, code;
    void *address;
} ztrace__signal_info;

typedef void ztrace__handler(int, ztrace__signal_info *, void *);

typedef struct ztrace__signal_action {
#if defined(__BIONIC__) && defined(__LP64__)
    int flags;
    ztrace__handler *handler;
    unsigned long mask[1];
#elif defined(__BIONIC__)
    ztrace__handler *handler;
    unsigned long mask[1];
    int flags;
#else
    ztrace__handler *handler;
    unsigned long mask[128 / sizeof(long)];
    int flags;
#endif
    void (*restorer)(void);
} ztrace__signal_action;

typedef struct ztrace__signal_stack {
    void *base;
    int flags;
    size_t size;
} ztrace__signal_stack;

ZTRACE__LIBC int ztrace__libc_sigaction(int, const ztrace__signal_action *,
                                        ztrace__signal_action *) __asm__("sigaction");

enum {
    ZTRACE__SIG_BLOCK = 0,
    ZTRACE__SIG_SETMASK = 2,
    ZTRACE__SA_SIGINFO = 4,
    ZTRACE__SA_ONSTACK = 0x8000000,
    ZTRACE__SI_KERNEL = 0x80,
    ZTRACE__SEGV_MTEAERR = 8,
    ZTRACE__SS_ONSTACK = 1,
    ZTRACE__SS_DISABLE = 2,
    ZTRACE__SIGNAL_STACK_SIZE = 256 << 10
};

typedef uint64_t ztrace__signal_mask;

/* Those below SIGRTMIN, by which libc does setuid and the like. */
#ifdef __GLIBC__
#define ZTRACE__LIBC_SIGNALS (3ULL << 31)
#elif defined(__BIONIC__)
#define ZTRACE__LIBC_SIGNALS (1023ULL << 31)
#else
#define ZTRACE__LIBC_SIGNALS (7ULL << 31)
#endif

/* Faults must stay deliverable, and so must libc's own signals. */
ZTRACE__FN void ztrace__os_block_signals(ztrace__signal_mask *before) {
    uint64_t mask = ~(ZTRACE__CRASH_SIGNALS | ZTRACE__SIGNAL_BIT(SIGSYS) | ZTRACE__LIBC_SIGNALS) |
                    ZTRACE__SIGNAL_BIT(SIGABRT);
    *before = 0;
    ZTRACE__SYSCALL(SYS_rt_sigprocmask, ZTRACE__SIG_BLOCK, &mask, before, 8);
}

ZTRACE__FN void ztrace__os_restore_signals(const ztrace__signal_mask *before) {
    ZTRACE__SYSCALL(SYS_rt_sigprocmask, ZTRACE__SIG_SETMASK, before, NULL, 8);
}

/* Takes back the signal, blocked for now, that came with a failed write. */
ZTRACE__FN int ztrace__os_without_signal(long result) {
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t mask = ZTRACE__SIGNAL_BIT(result == -EPIPE ? SIGPIPE : SIGXFSZ);
        ztrace__timespec at_once = {0, 0};
        ZTRACE__SYSCALL(SYS_rt_sigtimedwait, &mask, NULL, &at_once, 8);
    }
    return (int)result;
}

ZTRACE__FN int ztrace__os_signal_stack_flags(void) {
    ztrace__signal_stack current = {NULL, 0, 0};
    ZTRACE__SYSCALL(SYS_sigaltstack, NULL, &current);
    return current.flags;
}

ZTRACE__FN int ztrace__os_on_signal_stack(void) {
    return ztrace__os_signal_stack_flags() & ZTRACE__SS_ONSTACK;
}

/* So that a stack overflow can be recorded; only if the thread has none. */
ZTRACE__FN void ztrace__os_offer_signal_stack(void *memory) {
    ztrace__signal_stack stack = {memory, 0, ZTRACE__SIGNAL_STACK_SIZE};
    if (ztrace__os_signal_stack_flags() & ZTRACE__SS_DISABLE)
        ZTRACE__SYSCALL(SYS_sigaltstack, &stack, NULL);
}

ZTRACE__FN void ztrace__os_raise(int signal) {
    ZTRACE__SYSCALL(SYS_tgkill, ztrace__os_pid(), ZTRACE__SYSCALL(SYS_gettid), signal);
}

/* Whether an instruction raised it, and will do so again. None did if the kernel found no room for
 * another signal's frame, or reports a wrong memory tag after the event. */
ZTRACE__INLINE int ztrace__os_fault_recurs(int signal, int code) {
    return signal != SIGTRAP && signal != SIGBUS && code != ZTRACE__SI_KERNEL &&
           !(signal == SIGSEGV && code == ZTRACE__SEGV_MTEAERR);
}

#endif

#include <fcntl.h>
#include <sys/vfs.h>

/* How 64-bit offsets are passed depends on the CPU, so these go through libc. */
#if defined(__GLIBC__) || defined(__BIONIC__)
#define ZTRACE__LARGE(name) name "64"
#else
#define ZTRACE__LARGE(name) name
#endif
ZTRACE__LIBC int ztrace__libc_ftruncate(int, int64_t) __asm__(ZTRACE__LARGE("ftruncate"));
ZTRACE__LIBC int ztrace__libc_fallocate(int, int, int64_t,
                                        int64_t) __asm__(ZTRACE__LARGE("fallocate"));
ZTRACE__LIBC void *ztrace__libc_mmap(void *, size_t, int, int, int,
                                     int64_t) __asm__(ZTRACE__LARGE("mmap"));
ZTRACE__LIBC long ztrace__libc_pread(int, void *, size_t, int64_t) __asm__(ZTRACE__LARGE("pread"));

#ifdef __O_LARGEFILE
#define ZTRACE__O_LARGEFILE __O_LARGEFILE
#else
#define ZTRACE__O_LARGEFILE O_LARGEFILE
#endif
#ifdef SYS_mmap2
#define ZTRACE__SYS_MMAP SYS_mmap2
#else
#define ZTRACE__SYS_MMAP SYS_mmap
#endif

enum {
    ZTRACE__AT_FDCWD = -100,
    ZTRACE__AT_EMPTY_PATH = 0x1000,
    ZTRACE__O_CLOEXEC = 02000000,
    ZTRACE__F_DUPFD_CLOEXEC = 1030,
    ZTRACE__STATX_BASIC_STATS = 0x7ff,
    ZTRACE__LOCK_EXCLUSIVE_NOW = 2 | 4,
    ZTRACE__LOCK_UN = 8,
    ZTRACE__POLLOUT = 4,
    ZTRACE__RLIMIT_FSIZE = 1,
    /* Out of the way of the lowest free numbers, which programs count on, and under 64, past which
     * a threaded process stalls for milliseconds while its table grows. */
    ZTRACE__FIRST_DESCRIPTOR = 56
};

#define ZTRACE__SHARED_MEMORY_DIRECTORY "/dev/shm"
#define ZTRACE__MAPPING_HOLDS_LOCK 1

typedef struct ztrace__statx {
    uint32_t before_mode[7];
    uint16_t mode, spare;
    uint64_t inode, size, before_modified[8];
    int64_t modified_seconds;
    uint32_t modified_ns, before_device[3], device_major, device_minor;
    uint64_t rest[14];
} ztrace__statx;

ZTRACE__SMALL void ztrace__os_close(int descriptor) {
    ZTRACE__SYSCALL(SYS_close, descriptor);
}

ZTRACE__COLD int ztrace__os_open(const char *path, int how) {
    int flags = how == ZTRACE__OPEN_READ     ? O_RDONLY
                : how == ZTRACE__OPEN_STREAM ? O_WRONLY
                                             : O_RDWR | O_APPEND;
    flags |= ZTRACE__O_CLOEXEC | ZTRACE__O_LARGEFILE | O_NONBLOCK | O_NOCTTY |
             (how >= ZTRACE__CREATE ? O_CREAT | O_EXCL : 0);
    int low = (int)ZTRACE__SYSCALL(SYS_openat, ZTRACE__AT_FDCWD, path, flags,
                                   how == ZTRACE__CREATE ? 0666 : 0600);
    if (low < 0 || low >= ZTRACE__FIRST_DESCRIPTOR || how == ZTRACE__OPEN_READ)
        return low;
    int high =
        (int)ZTRACE__SYSCALL(SYS_fcntl, low, ZTRACE__F_DUPFD_CLOEXEC, ZTRACE__FIRST_DESCRIPTOR);
    if (high < 0)
        return low;
    ztrace__os_close(low);
    return high;
}

/* Of the path, or if that is NULL of the descriptor. */
ZTRACE__COLD int ztrace__os_status(int descriptor, const char *path, ztrace__file_status *status) {
    ztrace__statx found;
    memset(&found, 0, sizeof found);
    long result =
        ZTRACE__SYSCALL(SYS_statx, path ? ZTRACE__AT_FDCWD : descriptor, path ? path : "",
                        path ? 0 : ZTRACE__AT_EMPTY_PATH, ZTRACE__STATX_BASIC_STATS, &found);
    status->device = (uint64_t)found.device_major << 32 | found.device_minor;
    status->inode = found.inode;
    status->size = found.size;
    status->modified_ns = (uint64_t)found.modified_seconds * ZTRACE__SECOND + found.modified_ns;
    status->is_regular = found.mode >> 12 == 8;
    status->is_directory = found.mode >> 12 == 4;
    status->is_stream = found.mode >> 12 == 1 || found.mode >> 12 == 2;
    return (int)result;
}

/* Returns how many bytes went, which may be fewer, or -EAGAIN for a full pipe. */
ZTRACE__SMALL int ztrace__os_write(int descriptor, const void *bytes, size_t size) {
    return ztrace__os_without_signal(ZTRACE__SYSCALL(SYS_write, descriptor, bytes, size));
}

ZTRACE__SMALL void ztrace__os_await_room(int descriptor) {
    struct {
        int descriptor;
        short events, found;
    } wanted = {descriptor, ZTRACE__POLLOUT, 0};
    ztrace__timespec a_while = {0, 100000000};
    ZTRACE__SYSCALL(SYS_ppoll, &wanted, 1, &a_while, NULL, 8);
}

ZTRACE__SMALL void ztrace__os_print(const void *bytes, size_t size) {
    ztrace__os_write(2, bytes, size);
}

ZTRACE__SMALL int ztrace__os_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    long result = ztrace__libc_pread(descriptor, bytes, size, (int64_t)offset);
    return result < 0 ? -errno : (int)result;
}

ZTRACE__SMALL int ztrace__os_truncate(int descriptor, uint64_t size) {
    return ztrace__libc_ftruncate(descriptor, (int64_t)size) ? -errno : 0;
}

ZTRACE__SMALL void ztrace__os_remove(const char *path) {
    ZTRACE__SYSCALL(SYS_unlinkat, ZTRACE__AT_FDCWD, path, 0);
}

ZTRACE__SMALL int ztrace__os_rename(const char *from, const char *to) {
    return (int)ZTRACE__SYSCALL(SYS_renameat2, ZTRACE__AT_FDCWD, from, ZTRACE__AT_FDCWD, to, 0);
}

/* The lock lasts while the descriptor, or a mapping made through it, does. */
ZTRACE__SMALL int ztrace__os_lock_file(int descriptor) {
    return (int)ZTRACE__SYSCALL(SYS_flock, descriptor, ZTRACE__LOCK_EXCLUSIVE_NOW);
}

ZTRACE__SMALL void ztrace__os_unlock_file(int descriptor) {
    ZTRACE__SYSCALL(SYS_flock, descriptor, ZTRACE__LOCK_UN);
}

/* Both stay as they are if the file system does not say. */
ZTRACE__SMALL void ztrace__os_disk_space(int descriptor, uint64_t *available, uint64_t *total) {
    struct statfs disk;
    if (fstatfs(descriptor, &disk) == 0 && disk.f_blocks) {
        *available = (uint64_t)disk.f_bavail * (uint64_t)disk.f_frsize;
        *total = (uint64_t)disk.f_blocks * (uint64_t)disk.f_frsize;
    }
}

/* Past this size a write fails, whatever room the disk has. */
ZTRACE__SMALL uint64_t ztrace__os_size_limit(void) {
    uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
    ZTRACE__SYSCALL(SYS_prlimit64, 0, ZTRACE__RLIMIT_FSIZE, NULL, limits);
    return limits[0];
}

/* Whether a store to a reserved, mapped page of this file system can neither fail nor wait for a
 * network: ext4, xfs, tmpfs and overlayfs. */
ZTRACE__SMALL int ztrace__os_maps_safely(int descriptor) {
    struct statfs disk;
    uint32_t type = fstatfs(descriptor, &disk) == 0 ? (uint32_t)disk.f_type : 0;
    return type == 0xef53 || type == 0x58465342 || type == 0x1021994 || type == 0x794c7630;
}

/* Reserves the disk space first, so that a full disk is an error now and not SIGBUS later.
 * A forked child does not get the mapping, which would keep the file's lock held. */
ZTRACE__SMALL int ztrace__os_map_file(int descriptor, uint64_t offset, size_t size, void **memory) {
    if (ztrace__libc_fallocate(descriptor, 0, (int64_t)offset, (int64_t)size))
        return ztrace__os_without_signal(-errno);
    *memory = ztrace__libc_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                                (int64_t)offset);
    if (*memory == MAP_FAILED)
        return -errno;
    ZTRACE__SYSCALL(SYS_madvise, *memory, size, ZTRACE__MADV_DONTFORK);
    return 0;
}

/* Lets go of the file but leaves memory there, for a thread that is still in mid-event. */
ZTRACE__SMALL void ztrace__os_detach_file(void *memory, size_t size) {
    ZTRACE__SYSCALL(ZTRACE__SYS_MMAP, memory, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_FIXED | ZTRACE__MAP_ANONYMOUS | ZTRACE__MAP_NORESERVE, -1, 0);
}

ZTRACE__COLD ztrace__text ztrace__os_read_small(const char *path, char *buffer, size_t size) {
    int descriptor = ztrace__os_open(path, ZTRACE__OPEN_READ);
    long got = descriptor < 0 ? 0 : ZTRACE__SYSCALL(SYS_read, descriptor, buffer, size);
    if (descriptor >= 0)
        ztrace__os_close(descriptor);
    return ztrace__trim(ztrace__text_of(buffer, got < 0 ? 0 : (size_t)got));
}

ZTRACE__SMALL ztrace__text ztrace__os_boot_id(char buffer[64]) {
    return ztrace__os_read_small("/proc/sys/kernel/random/boot_id", buffer, 64);
}

/* The kernel takes the TSC off this list when it finds it unsteady, or unequal between cores. */
ZTRACE__SMALL int ztrace__os_trusts_counter(void) {
#if defined(__x86_64__)
    char buffer[256];
    ztrace__text sources =
        ztrace__os_read_small("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                              buffer, sizeof buffer);
    while (sources.size)
        if (ztrace__find_word(ztrace__take_item(&sources, ' '), "tsc") == 0)
            return 1;
    return 0;
#else
    return ZTRACE__HAS_COUNTER;
#endif
}

ZTRACE__SMALL uint64_t ztrace__os_field(ztrace__text fields, unsigned index) {
    uint64_t value;
    while (index--)
        ztrace__take_item(&fields, ' ');
    return ztrace__parse_count(ztrace__take_item(&fields, ' '), &value) ? value : 0;
}

/* The fields of /proc/self/stat from the third on; the second, the name, may hold anything. */
ZTRACE__SMALL ztrace__text ztrace__os_process_fields(char buffer[1024]) {
    ztrace__text fields = ztrace__os_read_small("/proc/self/stat", buffer, 1024);
    while (memchr(fields.data, ')', fields.size))
        ztrace__take_item(&fields, ')');
    return fields;
}

/* For how long this process has existed, at the least. Its start time is in hundredths of a second;
 * the time that it has run or waited to run is exact, but leaves out sleep. */
ZTRACE__SMALL uint64_t ztrace__os_process_age(void) {
    char buffer[1024];
    ztrace__text times = ztrace__os_read_small("/proc/self/schedstat", buffer, sizeof buffer);
    uint64_t awake = ztrace__os_field(times, 0) + ztrace__os_field(times, 1);
    uint64_t started = ztrace__os_field(ztrace__os_process_fields(buffer), 22 - 3);
    uint64_t hertz = ztrace__os_auxiliary(ZTRACE__AT_CLKTCK),
             now = ztrace__os_clock(ZTRACE__CLOCK_BOOTTIME);
    uint64_t by = started && hertz ? (started + 1) * (ZTRACE__SECOND / hertz) : now;
    return ZTRACE__MAX(awake, by < now ? now - by : 0);
}

#endif
/* Linux: threads, waiting, and hooks on the life of the process. */
#ifndef ZTRACE__OS_LINUX_THREAD_H
#define ZTRACE__OS_LINUX_THREAD_H


#include <limits.h>
#include <pthread.h>

ZTRACE__LIBC char ztrace__libc_single_threaded __asm__("__libc_single_threaded")
    __attribute__((weak));
ZTRACE__LIBC int ztrace__libc_atexit(void (*)(void *), void *, void *) __asm__("__cxa_atexit");

enum {
    ZTRACE__FUTEX_WAIT_PRIVATE = 128,
    ZTRACE__FUTEX_WAKE_PRIVATE = 129,
    ZTRACE__PR_SET_NAME = 15,
    ZTRACE__PR_GET_NAME = 16,
    ZTRACE__SYS_CLOSE_RANGE = 436,
    ZTRACE__CLOSE_RANGE_UNSHARE = 2,
    ZTRACE__SYSTEM_NAME_SIZE = 16,
    ZTRACE__ENTRY_LENGTH_AT = 16, /* in struct linux_dirent64 */
    ZTRACE__ENTRY_NAME_AT = 19
};

static struct {
    uint64_t cpus[16]; /* where the process could run when it began */
} ztrace__os_threads;

ZTRACE__FN uint32_t ztrace__os_tid(void) {
    return (uint32_t)ZTRACE__SYSCALL(SYS_gettid);
}

ZTRACE__FN int ztrace__os_is_main_thread(void) {
    return ztrace__os_tid() == ztrace__os_pid();
}

/* By then it runs no more code, not even libc's last calls of free. */
ZTRACE__FN int ztrace__os_thread_is_gone(uint32_t pid, uint32_t tid) {
    return ZTRACE__SYSCALL(SYS_tgkill, pid, tid, 0) == -ESRCH;
}

ZTRACE__FN int ztrace__os_has_had_threads(void) {
    const char *single = &ztrace__libc_single_threaded;
    return !single || !*single;
}

/* Of this thread if `tid` is 0. Empty if it is not known. */
ZTRACE__FN ztrace__text ztrace__os_thread_name(uint32_t tid,
                                               char buffer[ZTRACE__SYSTEM_NAME_SIZE]) {
    char path[48];
    ztrace__out out = ztrace__out_to(path, sizeof path);
    buffer[0] = 0;
    if (!tid) {
        ZTRACE__SYSCALL(SYS_prctl, ZTRACE__PR_GET_NAME, buffer);
        return ztrace__string(buffer);
    }
    ztrace__put_string(&out, "/proc/self/task/");
    ztrace__put_decimal(&out, tid, 1);
    ztrace__put_bytes(&out, "/comm", sizeof "/comm");
    return ztrace__os_read_small(path, buffer, ZTRACE__SYSTEM_NAME_SIZE);
}

typedef struct ztrace__thread_list {
    int folder;
    long at, size;
    uint64_t entries[256];
} ztrace__thread_list;

ZTRACE__SMALL void ztrace__os_begin_threads(ztrace__thread_list *list) {
    list->folder = ztrace__os_open("/proc/self/task", ZTRACE__OPEN_READ);
    list->at = list->size = 0;
}

/* The next thread but the main one, or 0 once the list is over and closed. /proc may be another
 * namespace's, so each id is checked. */
ZTRACE__COLD uint32_t ztrace__os_next_thread(ztrace__thread_list *list) {
    uint32_t pid = ztrace__os_pid();
    for (;;) {
        uint64_t tid;
        uint16_t length;
        if (list->at >= list->size) {
            list->at = 0;
            list->size =
                ZTRACE__SYSCALL(SYS_getdents64, list->folder, list->entries, sizeof list->entries);
        }
        if (list->size <= 0)
            break;
        const char *entry = (const char *)list->entries + list->at;
        memcpy(&length, entry + ZTRACE__ENTRY_LENGTH_AT, sizeof length);
        list->at += length;
        if (ztrace__parse_count(ztrace__string(entry + ZTRACE__ENTRY_NAME_AT), &tid) &&
            tid != pid && !ztrace__os_thread_is_gone(pid, (uint32_t)tid))
            return (uint32_t)tid;
    }
    if (list->folder >= 0)
        ztrace__os_close(list->folder);
    return 0;
}

/* One that has called pthread_exit stays as a zombie. */
ZTRACE__SMALL int ztrace__os_main_may_be_gone(void) {
    char buffer[1024];
    ztrace__text fields = ztrace__os_process_fields(buffer);
    return fields.size && fields.data[0] == 'Z';
}

/* Once the main thread is gone. The flush threads of other copies of the library do not count, or
 * each would wait for the other. */
ZTRACE__SMALL int ztrace__os_is_last_thread(void) {
    char buffer[1024];
    uint64_t count = ztrace__os_field(ztrace__os_process_fields(buffer), 20 - 3), ours = 0;
    ztrace__thread_list list;
    if (count <= 2 || count > 256)
        return count <= 2;
    ztrace__os_begin_threads(&list);
    for (uint32_t tid; (tid = ztrace__os_next_thread(&list)) != 0;)
        ours += ztrace__find_word(ztrace__os_thread_name(tid, buffer),
                                  ZTRACE__FLUSHER_NAME "," ZTRACE__SAMPLER_NAME) >= 0;
    return count <= ours + 1;
}

/* Sleeps while the word has this value, for `ns` at most. May return early. */
ZTRACE__FN void ztrace__os_wait(uint32_t *word, uint32_t value, uint64_t ns) {
    ztrace__timespec limit = {(long)(ns / ZTRACE__SECOND), (long)(ns % ZTRACE__SECOND)};
    ZTRACE__SYSCALL(SYS_futex, word, ZTRACE__FUTEX_WAIT_PRIVATE, value, &limit);
}

ZTRACE__FN void ztrace__os_wake(uint32_t *word) {
    ZTRACE__SYSCALL(SYS_futex, word, ZTRACE__FUTEX_WAKE_PRIVATE, 1);
}

ZTRACE__FN void ztrace__os_note_cpus(void) {
    ZTRACE__SYSCALL(SYS_sched_getaffinity, 0, sizeof ztrace__os_threads.cpus,
                    ztrace__os_threads.cpus);
}

ZTRACE__FN unsigned ztrace__os_cpu_count(void) {
    unsigned count = 0;
    for (size_t i = 0; i < ZTRACE__COUNT(ztrace__os_threads.cpus); i++)
        for (uint64_t cpus = ztrace__os_threads.cpus[i]; cpus; cpus &= cpus - 1)
            count++;
    return count;
}

/* For the tracer's own threads, whose creator may have been pinned to a core or real-time. */
ZTRACE__FN void ztrace__os_settle_thread(const char *name) {
    int priority = 0;
    uint64_t faults = ZTRACE__CRASH_SIGNALS; /* these too can be sent to the process */
    ZTRACE__SYSCALL(SYS_rt_sigprocmask, ZTRACE__SIG_BLOCK, &faults, NULL, 8);
    ZTRACE__SYSCALL(SYS_prctl, ZTRACE__PR_SET_NAME, name);
    ZTRACE__SYSCALL(SYS_sched_setaffinity, 0, sizeof ztrace__os_threads.cpus,
                    ztrace__os_threads.cpus);
    ZTRACE__SYSCALL(SYS_sched_setscheduler, 0, SCHED_OTHER, &priority);
}

/* Gives this thread a table of descriptors of its own, holding only these two (-1 for none), so
 * that nothing the program closes or opens can affect it. Returns whether it could. */
ZTRACE__FN int ztrace__os_isolate_descriptors(int first, int second) {
    int low = ZTRACE__MIN(first, second), high = ZTRACE__MAX(first, second);
#ifdef __BIONIC__
    return 0; /* before Android 14 an app is killed for this call */
#endif
    if (ZTRACE__SYSCALL(ZTRACE__SYS_CLOSE_RANGE, high + 1, INT_MAX, ZTRACE__CLOSE_RANGE_UNSHARE) <
        0)
        return 0;
    if (high > low + 1)
        ZTRACE__SYSCALL(ZTRACE__SYS_CLOSE_RANGE, low + 1, high - 1, 0);
    if (low > 0)
        ZTRACE__SYSCALL(ZTRACE__SYS_CLOSE_RANGE, 0, low - 1, 0);
    return 1;
}

/* From a destructor: runs `finish` as late as it can. In an executable glibc runs a handler that is
 * registered now after every library's destructors. */
ZTRACE__FN void ztrace__os_run_last(void (*finish)(void *)) {
#if defined(__GLIBC__) && (!defined(__PIC__) || defined(__PIE__))
    if (ztrace__libc_atexit(finish, NULL, NULL) == 0)
        return;
#endif
    finish(NULL);
}

#endif
#else
/* macOS: memory, clocks, signals and facts about the process.
 *
 * _POSIX_C_SOURCE hides Darwin's own names, so those are declared here under private ones;
 * tests/full/ported/macos.c compares the two. A guard keeps errno; so does each function here
 * that is called outside one. */
#ifndef ZTRACE__OS_MACOS_H
#define ZTRACE__OS_MACOS_H


#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    ZTRACE__MAP_ANONYMOUS = 0x1000,
    ZTRACE__CLOCK_REALTIME = 0,
    ZTRACE__CLOCK_UPTIME_RAW = 8,
    ZTRACE__PROCESS_DETAILS = 3, /* flavours of proc_pidinfo */
    ZTRACE__TASK_DETAILS = 4,
    ZTRACE__THREAD_DETAILS = 15,
    ZTRACE__SA_ONSTACK = 1,
    ZTRACE__SA_SIGINFO = 0x40,
    ZTRACE__SS_ONSTACK = 1,
    ZTRACE__SS_DISABLE = 4,
    ZTRACE__SIGNAL_STACK_SIZE = 256 << 10
};

#ifndef SIGTRAP
#define SIGTRAP 5
#endif

typedef struct ztrace__process_details {
    uint32_t before_start[30];
    uint64_t start_seconds, start_us;
} ztrace__process_details;

typedef struct ztrace__signal_info {
    int signal, error, code, pid, user, status;
    void *address;
} ztrace__signal_info;

typedef void ztrace__handler(int, ztrace__signal_info *, void *);
typedef sigset_t ztrace__signal_mask;

typedef struct ztrace__signal_action {
    ztrace__handler *handler;
    ztrace__signal_mask mask;
    int flags;
} ztrace__signal_action;

typedef struct ztrace__signal_stack {
    void *base;
    size_t size;
    int flags;
} ztrace__signal_stack;

ZTRACE__LIBC uint64_t ztrace__libc_clock(int) __asm__("_clock_gettime_nsec_np");
ZTRACE__LIBC int ztrace__libc_issetugid(void) __asm__("_issetugid");
ZTRACE__LIBC const char *ztrace__libc_getprogname(void) __asm__("_getprogname");
ZTRACE__LIBC int ztrace__libc_sysctl(const char *, void *, size_t *, void *,
                                     size_t) __asm__("_sysctlbyname");
ZTRACE__LIBC int ztrace__libc_pidinfo(int, int, uint64_t, void *, int) __asm__("_proc_pidinfo");
ZTRACE__LIBC int ztrace__libc_sigaction(int, const ztrace__signal_action *,
                                        ztrace__signal_action *) __asm__("_sigaction");
ZTRACE__LIBC int ztrace__libc_sigaltstack(const ztrace__signal_stack *,
                                          ztrace__signal_stack *) __asm__("_sigaltstack");

/* Zeroed memory that costs nothing until it is touched, or NULL. */
ZTRACE__FN ZTRACE__NOINLINE void *ztrace__os_reserve(size_t size) {
    int saved = errno;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | ZTRACE__MAP_ANONYMOUS, -1, 0);
    errno = saved;
    return memory == MAP_FAILED ? NULL : memory;
}

/* Nothing wipes it here: the fork hook does what is needed. */
ZTRACE__FN void *ztrace__os_reserve_unforked(size_t size) {
    return ztrace__os_reserve(size);
}

ZTRACE__FN void ztrace__os_release(void *memory, size_t size) {
    munmap(memory, size);
}

/* CLOCK_MONOTONIC has only microseconds here, and runs on while the machine sleeps. */
ZTRACE__FN uint64_t ztrace__os_monotonic(void) {
    return ztrace__libc_clock(ZTRACE__CLOCK_UPTIME_RAW);
}

ZTRACE__FN uint64_t ztrace__os_wall(void) {
    return ztrace__libc_clock(ZTRACE__CLOCK_REALTIME);
}

/* The system's own clock is made of it. */
ZTRACE__FN int ztrace__os_trusts_counter(void) {
    return 1;
}

ZTRACE__FN uint32_t ztrace__os_pid(void) {
    return (uint32_t)getpid();
}

ZTRACE__FN uint32_t ztrace__os_parent_pid(void) {
    return (uint32_t)getppid();
}

/* Returns 0 or an error. */
ZTRACE__FN int ztrace__os_details(int flavour, uint64_t thread, void *details, size_t size) {
    int saved = errno;
    int result =
        ztrace__libc_pidinfo(getpid(), flavour, thread, details, (int)size) > 0 ? 0 : -errno;
    errno = saved;
    return result;
}

ZTRACE__FN uint64_t ztrace__os_process_age(void) {
    ztrace__process_details details;
    if (ztrace__os_details(ZTRACE__PROCESS_DETAILS, 0, &details, sizeof details) != 0)
        return 0;
    uint64_t began = details.start_seconds * ZTRACE__SECOND + details.start_us * 1000,
             now = ztrace__os_wall();
    return now - ZTRACE__MIN(began, now);
}

/* Set-uid or the like: the environment is not to be trusted. */
ZTRACE__FN int ztrace__os_is_privileged(void) {
    return ztrace__libc_issetugid();
}

ZTRACE__FN ztrace__text ztrace__os_program_name(void) {
    return ztrace__string(ztrace__libc_getprogname());
}

ZTRACE__FN void ztrace__os_put_host(ztrace__out *out) {
    struct utsname names;
    if (uname(&names) == 0)
        ztrace__put_string(out, names.nodename);
}

ZTRACE__FN ztrace__text ztrace__os_boot_id(char buffer[64]) {
    size_t size = 63;
    memset(buffer, 0, 64);
    ztrace__libc_sysctl("kern.bootsessionuuid", buffer, &size, NULL, 0);
    return ztrace__string(buffer);
}

/* Leaves it empty if it is not known. */
ZTRACE__FN void ztrace__os_directory(char path[ZTRACE__PATH_SIZE]) {
    if (!getcwd(path, ZTRACE__PATH_SIZE))
        path[0] = 0;
}

/* Faults must stay deliverable. */
ZTRACE__FN void ztrace__os_block_signals(ztrace__signal_mask *before) {
    sigset_t mask = (sigset_t)(~ZTRACE__CRASH_SIGNALS | ZTRACE__SIGNAL_BIT(SIGABRT));
    pthread_sigmask(SIG_BLOCK, &mask, before);
}

ZTRACE__FN void ztrace__os_restore_signals(const ztrace__signal_mask *before) {
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

ZTRACE__FN int ztrace__os_signal_stack_flags(void) {
    ztrace__signal_stack current = {NULL, 0, 0};
    ztrace__libc_sigaltstack(NULL, &current);
    return current.flags;
}

ZTRACE__FN int ztrace__os_on_signal_stack(void) {
    return ztrace__os_signal_stack_flags() & ZTRACE__SS_ONSTACK;
}

/* So that a stack overflow can be recorded; only if the thread has none. */
ZTRACE__FN void ztrace__os_offer_signal_stack(void *memory) {
    ztrace__signal_stack stack = {memory, ZTRACE__SIGNAL_STACK_SIZE, 0};
    if (ztrace__os_signal_stack_flags() & ZTRACE__SS_DISABLE)
        ztrace__libc_sigaltstack(&stack, NULL);
}

ZTRACE__FN void ztrace__os_raise(int signal) {
    raise(signal);
}

/* One that another process sent can have a fault's code. */
ZTRACE__INLINE int ztrace__os_fault_recurs(int signal, int code) {
    (void)signal, (void)code;
    return 0;
}

#endif
/* macOS: files. Inside a guard. */
#ifndef ZTRACE__OS_MACOS_FILE_H
#define ZTRACE__OS_MACOS_FILE_H


#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define ZTRACE__SHARED_MEMORY_DIRECTORY "/private/tmp"
#define ZTRACE__MAPPING_HOLDS_LOCK 0

enum {
    ZTRACE__O_CLOEXEC = 0x1000000,
    ZTRACE__F_DUPFD_CLOEXEC = 67,
    ZTRACE__F_SETNOSIGPIPE = 73,
    ZTRACE__F_GETNOSIGPIPE = 74,
    ZTRACE__LOCK_EXCLUSIVE_NOW = 2 | 4,
    ZTRACE__LOCK_UN = 8,
    ZTRACE__MNT_LOCAL = 0x1000,
    ZTRACE__VM_INHERIT_NONE = 2,
    ZTRACE__FIRST_DESCRIPTOR = 56 /* out of the way of the lowest free numbers */
};

typedef struct ztrace__disk {
    uint32_t block_size, transfer_size;
    uint64_t blocks, free_blocks, available_blocks, before_flags[4];
    uint32_t flags, rest[525];
} ztrace__disk;

#ifdef __x86_64__
ZTRACE__LIBC int ztrace__libc_fstatfs(int, ztrace__disk *) __asm__("_fstatfs$INODE64");
#else
ZTRACE__LIBC int ztrace__libc_fstatfs(int, ztrace__disk *) __asm__("_fstatfs");
#endif
ZTRACE__LIBC int ztrace__libc_flock(int, int) __asm__("_flock");
ZTRACE__LIBC int ztrace__libc_minherit(void *, size_t, int) __asm__("_minherit");

ZTRACE__FN int ztrace__or_errno(long result) {
    return result < 0 ? -errno : (int)result;
}

ZTRACE__FN void ztrace__os_close(int descriptor) {
    close(descriptor);
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_open(const char *path, int how) {
    int flags = how == ZTRACE__OPEN_READ     ? O_RDONLY
                : how == ZTRACE__OPEN_STREAM ? O_WRONLY
                                             : O_RDWR | O_APPEND;
    flags |=
        ZTRACE__O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (how >= ZTRACE__CREATE ? O_CREAT | O_EXCL : 0);
    int low = ztrace__or_errno(open(path, flags, how == ZTRACE__CREATE ? 0666 : 0600));
    if (low < 0 || how == ZTRACE__OPEN_READ)
        return low;
    fcntl(low, ZTRACE__F_SETNOSIGPIPE, 1);
    int high = fcntl(low, ZTRACE__F_DUPFD_CLOEXEC, ZTRACE__FIRST_DESCRIPTOR);
    if (high < 0)
        return low;
    close(low);
    return high;
}

/* Of the path, or if that is NULL of the descriptor. Keeps errno. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_status(int descriptor, const char *path,
                                                  ztrace__file_status *status) {
    struct stat found;
    uint64_t modified[2]; /* the name of the nanoseconds depends on the feature-test macros */
    memset(&found, 0, sizeof found);
    int saved = errno,
        result = ztrace__or_errno(path ? stat(path, &found) : fstat(descriptor, &found));
    memcpy(modified, (const char *)&found + offsetof(struct stat, st_mtime), sizeof modified);
    status->device = (uint32_t)found.st_dev;
    status->inode = found.st_ino;
    status->size = (uint64_t)found.st_size;
    status->modified_ns = modified[0] * ZTRACE__SECOND + modified[1];
    status->is_regular = S_ISREG(found.st_mode);
    status->is_directory = S_ISDIR(found.st_mode);
    status->is_stream = S_ISFIFO(found.st_mode) || S_ISCHR(found.st_mode);
    errno = saved;
    return result;
}

/* Past this size a write fails, whatever room the disk has. */
ZTRACE__FN uint64_t ztrace__os_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* Returns how many bytes went, which may be fewer, or -EAGAIN for a full pipe. */
ZTRACE__FN int ztrace__os_write(int descriptor, const void *bytes, size_t size) {
    return ztrace__or_errno(write(descriptor, bytes, size));
}

ZTRACE__FN void ztrace__os_await_room(int descriptor) {
    struct pollfd wanted = {descriptor, POLLOUT, 0};
    poll(&wanted, 1, 100);
}

ZTRACE__FN void ztrace__os_print(const void *bytes, size_t size) {
    int before = fcntl(2, ZTRACE__F_GETNOSIGPIPE);
    fcntl(2, ZTRACE__F_SETNOSIGPIPE, 1);
    ztrace__os_write(2, bytes, size);
    fcntl(2, ZTRACE__F_SETNOSIGPIPE, before > 0);
}

ZTRACE__FN int ztrace__os_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    return ztrace__or_errno(pread(descriptor, bytes, size, (off_t)offset));
}

ZTRACE__FN int ztrace__os_truncate(int descriptor, uint64_t size) {
    return ztrace__or_errno(ftruncate(descriptor, (off_t)size));
}

ZTRACE__FN void ztrace__os_remove(const char *path) {
    unlink(path);
}

ZTRACE__FN int ztrace__os_rename(const char *from, const char *to) {
    return ztrace__or_errno(rename(from, to));
}

/* The lock lasts while the descriptor does. */
ZTRACE__FN int ztrace__os_lock_file(int descriptor) {
    return ztrace__or_errno(ztrace__libc_flock(descriptor, ZTRACE__LOCK_EXCLUSIVE_NOW));
}

ZTRACE__FN void ztrace__os_unlock_file(int descriptor) {
    ztrace__libc_flock(descriptor, ZTRACE__LOCK_UN);
}

/* Both stay as they are if the file system does not say. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__os_disk_space(int descriptor, uint64_t *available,
                                                       uint64_t *total) {
    ztrace__disk disk;
    if (ztrace__libc_fstatfs(descriptor, &disk) == 0 && disk.blocks) {
        *available = disk.available_blocks * disk.block_size;
        *total = disk.blocks * disk.block_size;
    }
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_maps_safely(int descriptor) {
    ztrace__disk disk;
    return ztrace__libc_fstatfs(descriptor, &disk) == 0 && (disk.flags & ZTRACE__MNT_LOCAL);
}

/* APFS copies on write, so no call would reserve the disk space. A forked child does not get the
 * mapping. */
ZTRACE__FN int ztrace__os_map_file(int descriptor, uint64_t offset, size_t size, void **memory) {
    int error = offset + size > ztrace__os_size_limit()
                    ? -EFBIG
                    : ztrace__os_truncate(descriptor, offset + size);
    if (error)
        return error;
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (*memory == MAP_FAILED)
        return -errno;
    ztrace__libc_minherit(*memory, size, ZTRACE__VM_INHERIT_NONE);
    return 0;
}

/* Lets go of the file but leaves memory there, for a thread that is still in mid-event. */
ZTRACE__FN void ztrace__os_detach_file(void *memory, size_t size) {
    mmap(memory, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | ZTRACE__MAP_ANONYMOUS, -1,
         0);
}

#endif
/* macOS: threads and waiting. */
#ifndef ZTRACE__OS_MACOS_THREAD_H
#define ZTRACE__OS_MACOS_THREAD_H


enum {
    ZTRACE__SYSTEM_NAME_SIZE = 64,
    ZTRACE__COMPARE_AND_WAIT = 0x1000001 /* and leave errno alone */
};

typedef struct ztrace__task_details {
    uint32_t before_threads[21], thread_count, rest[2];
} ztrace__task_details;

typedef struct ztrace__thread_details {
    uint64_t before_name[6];
    char name[ZTRACE__SYSTEM_NAME_SIZE];
} ztrace__thread_details;

ZTRACE__LIBC int ztrace__libc_thread_id(pthread_t, uint64_t *) __asm__("_pthread_threadid_np");
ZTRACE__LIBC int ztrace__libc_is_main(void) __asm__("_pthread_main_np");
ZTRACE__LIBC int ztrace__libc_set_name(const char *) __asm__("_pthread_setname_np");
/* What libc++ waits with; the documented calls came only with macOS 14.4. */
ZTRACE__LIBC int ztrace__libc_wait(uint32_t, void *, uint64_t, uint32_t) __asm__("___ulock_wait");
ZTRACE__LIBC int ztrace__libc_wake(uint32_t, void *, uint64_t) __asm__("___ulock_wake");

static struct {
    unsigned cpu_count;
    int has_long_ids; /* one was cut, so the kernel would not know it */
} ztrace__os_threads;

ZTRACE__FN uint32_t ztrace__os_tid(void) {
    uint64_t id = 0;
    ztrace__libc_thread_id(NULL, &id);
    if (id > UINT32_MAX)
        ZTRACE__STORE(&ztrace__os_threads.has_long_ids, 1);
    return (uint32_t)id;
}

ZTRACE__FN int ztrace__os_is_main_thread(void) {
    return ztrace__libc_is_main() != 0;
}

ZTRACE__FN int ztrace__os_thread_is_gone(uint32_t pid, uint32_t tid) {
    ztrace__thread_details details;
    (void)pid;
    return !ZTRACE__LOAD(&ztrace__os_threads.has_long_ids) &&
           ztrace__os_details(ZTRACE__THREAD_DETAILS, tid, &details, sizeof details) == -ESRCH;
}

ZTRACE__FN int ztrace__os_main_may_be_gone(void) {
    return 1;
}

ZTRACE__FN int ztrace__os_is_last_thread(void) {
    ztrace__task_details details;
    return ztrace__os_details(ZTRACE__TASK_DETAILS, 0, &details, sizeof details) == 0 &&
           details.thread_count == 1;
}

/* A forked child is not told what its parent had. */
ZTRACE__FN int ztrace__os_has_had_threads(void) {
    return 1;
}

/* Of this thread if `tid` is 0. Empty if it is not known. */
ZTRACE__FN ztrace__text ztrace__os_thread_name(uint32_t tid,
                                               char buffer[ZTRACE__SYSTEM_NAME_SIZE]) {
    ztrace__thread_details details;
    memset(&details, 0, sizeof details);
    ztrace__os_details(ZTRACE__THREAD_DETAILS, tid ? tid : ztrace__os_tid(), &details,
                       sizeof details);
    memcpy(buffer, details.name, sizeof details.name);
    buffer[ZTRACE__SYSTEM_NAME_SIZE - 1] = 0;
    return !tid && !buffer[0] && ztrace__os_is_main_thread() ? ztrace__os_program_name()
                                                             : ztrace__string(buffer);
}

/* Sleeps while the word has this value, for `ns` at most. May return early. */
ZTRACE__FN void ztrace__os_wait(uint32_t *word, uint32_t value, uint64_t ns) {
    ztrace__libc_wait(ZTRACE__COMPARE_AND_WAIT, word, value, (uint32_t)(ns / 1000) + 1);
}

ZTRACE__FN void ztrace__os_wake(uint32_t *word) {
    ztrace__libc_wake(ZTRACE__COMPARE_AND_WAIT, word, 0);
}

ZTRACE__FN void ztrace__os_note_cpus(void) {
    size_t size = sizeof ztrace__os_threads.cpu_count;
    ztrace__libc_sysctl("hw.logicalcpu", &ztrace__os_threads.cpu_count, &size, NULL, 0);
}

ZTRACE__FN unsigned ztrace__os_cpu_count(void) {
    return ztrace__os_threads.cpu_count;
}

/* For the tracer's own threads. */
ZTRACE__FN void ztrace__os_settle_thread(const char *name) {
    sigset_t faults = (sigset_t)ZTRACE__CRASH_SIGNALS; /* these too can be sent to the process */
    pthread_sigmask(SIG_BLOCK, &faults, NULL);
    ztrace__libc_set_name(name);
}

ZTRACE__FN int ztrace__os_isolate_descriptors(int first, int second) {
    (void)first, (void)second;
    return 0;
}

ZTRACE__FN void ztrace__os_run_last(void (*finish)(void *)) {
    finish(NULL);
}

#endif
#endif
/* The crash handler of Linux and macOS. */
#ifndef ZTRACE__OS_POSIX_CRASH_H
#define ZTRACE__OS_POSIX_CRASH_H

ZTRACE__SMALL void ztrace__os_set_handler(int signal, ztrace__handler *handler) {
    ztrace__signal_action action;
    memset(&action, 0, sizeof action);
    action.handler = handler;
    action.flags = handler ? ZTRACE__SA_SIGINFO | ZTRACE__SA_ONSTACK : 0;
    ztrace__libc_sigaction(signal, &action, NULL);
}

ZTRACE__SMALL ztrace__handler *ztrace__os_handler(int signal, ztrace__signal_action *action) {
    memset(action, 0, sizeof *action);
    ztrace__libc_sigaction(signal, NULL, action);
    return action->handler;
}

/* Stands for the default action, also when a later handler passes the signal on to it. A fault
 * happens again on return, so the exit status and the core are as they would have been. */
ZTRACE__SMALL void ztrace__os_on_crash(int signal, ztrace__signal_info *info, void *context) {
    ztrace__signal_action action;
    int is_chained = ztrace__os_handler(signal, &action) != ztrace__os_on_crash;
    /* What went through signal() passes on one argument only. */
    int has_info = (action.flags & ZTRACE__SA_SIGINFO) && info, code = has_info ? info->code : 0;
    int is_fault = code > 0;
    ztrace__record_crash(signal, code, is_fault ? (uintptr_t)info->address : 0,
                         has_info ? context : NULL);
    ztrace__os_set_handler(signal, NULL);
    if (!is_fault || is_chained || !ztrace__os_fault_recurs(signal, code))
        ztrace__os_raise(signal);
}

/* Installs the handler where there is none, or removes it where it is still ours. */
ZTRACE__SMALL void ztrace__os_watch_crashes(int watch) {
    ztrace__signal_action action;
    for (int signal = 1; signal < 32; signal++)
        if ((ZTRACE__CRASH_SIGNALS & ZTRACE__SIGNAL_BIT(signal)) &&
            ztrace__os_handler(signal, &action) == (watch ? NULL : ztrace__os_on_crash))
            ztrace__os_set_handler(signal, watch ? ztrace__os_on_crash : NULL);
}

#endif
#elif defined(_WIN64) && (defined(_M_X64) || defined(__x86_64__))
/* Windows: memory, clocks and facts about the process. It links with kernel32 alone.
 *
 * Text is UTF-8, and paths that come from the system get forward slashes. A guard keeps the
 * thread's last error; so does each function here that is called outside one. */
#ifndef ZTRACE__OS_WINDOWS_H
#define ZTRACE__OS_WINDOWS_H

/* What the library and the tool do alike on Windows. */
#ifndef ZTRACE__FORMAT_OS_WINDOWS_H
#define ZTRACE__FORMAT_OS_WINDOWS_H


#include <errno.h>

#pragma push_macro("WIN32_LEAN_AND_MEAN")
#pragma push_macro("NOMINMAX")
#undef WIN32_LEAN_AND_MEAN
#undef NOMINMAX
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>
#pragma pop_macro("NOMINMAX")
#pragma pop_macro("WIN32_LEAN_AND_MEAN")

/* Locking it stands for flock. It is past the end, as a lock keeps readers out. */
#define ZTRACE__LOCKED_BYTE (1ULL << 62)
#define ZTRACE__SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define ZTRACE__UNIX_EPOCH 116444736000000000ULL /* in tenths of a microsecond since 1601 */

ZTRACE__FN uint64_t ztrace__os_monotonic(void) {
    LARGE_INTEGER counter, frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)counter.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * ZTRACE__SECOND + ticks % rate * ZTRACE__SECOND / rate;
}

ZTRACE__FN uint64_t ztrace__unix_ns(FILETIME time) {
    return (((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - ZTRACE__UNIX_EPOCH) * 100;
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__last_errno(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        return -ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return -EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_WRITE_PROTECT:
        return -EACCES;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return -ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return -ENOMEM;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return -EPIPE;
    case ERROR_PIPE_BUSY:
        return -EBUSY;
    case ERROR_FILENAME_EXCED_RANGE:
        return -ENAMETOOLONG;
    case ERROR_INVALID_NAME:
        return -EINVAL;
    default:
        return -EIO;
    }
}

/* A pipe is known by its name, as opening it for a look would use up its reader. */
ZTRACE__FN int ztrace__names_pipe(const char *path) {
    for (const char *wanted = "//./pipe/"; *wanted; wanted++, path++)
        if (*path != *wanted && *path != (*wanted == '/' ? '\\' : *wanted - 'a' + 'A'))
            return 0;
    return 1;
}

ZTRACE__FN OVERLAPPED ztrace__at_offset(uint64_t offset) {
    OVERLAPPED place;
    memset(&place, 0, sizeof place);
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    return place;
}

#endif

#include <intrin.h>

#define ZTRACE__UNTOUCHED_IS_FREE 0

/* Of ntdll, which no compiler links by default. Windows 8 and later have them all. */
static struct {
    LONG(WINAPI *wait)(const void *, const void *, SIZE_T, const LARGE_INTEGER *);
    void(WINAPI *wake)(const void *);
    LONG(WINAPI *query_thread)(HANDLE, int, void *, ULONG, ULONG *);
    LONG(WINAPI *query_process)(HANDLE, int, void *, ULONG, ULONG *);
    LONG(WINAPI *query_volume)(HANDLE, void *, void *, ULONG, int);
    BOOLEAN(WINAPI *is_shutting_down)(void);
    void(WINAPI *wall_time)(FILETIME *); /* of kernel32, but hidden from older targets */
    char program_path[ZTRACE__PATH_SIZE];
    int is_ready;
} ztrace__windows;

/* `count` may be -1 for a string. Leaves it empty if it does not fit. */
ZTRACE__FN ZTRACE__NOINLINE size_t ztrace__narrow(char *to, size_t size, const WCHAR *from,
                                                  int count) {
    int written = WideCharToMultiByte(CP_UTF8, 0, from, count, to, (int)size - 1, NULL, NULL);
    to[written] = 0;
    return strlen(to);
}

ZTRACE__FN void ztrace__narrow_path(char path[ZTRACE__PATH_SIZE], const WCHAR *from, DWORD count) {
    DWORD prefix = count > 6 && from[2] == '?' && from[5] == ':' ? 4 : 0; /* of a long path */
    ztrace__narrow(path, ZTRACE__PATH_SIZE, from + prefix,
                   count < ZTRACE__PATH_SIZE ? (int)(count - prefix) : 0);
    while ((path = strchr(path, '\\')) != NULL)
        *path = '/';
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__module_path(HMODULE module, char path[ZTRACE__PATH_SIZE]) {
    WCHAR wide[ZTRACE__PATH_SIZE];
    ztrace__narrow_path(path, wide, GetModuleFileNameW(module, wide, ZTRACE__PATH_SIZE));
}

ZTRACE__FN void ztrace__find_function(void *pointer, const WCHAR *library, const char *name) {
    FARPROC function = GetProcAddress(GetModuleHandleW(library), name);
    memcpy(pointer, &function, sizeof function);
}

/* At the first guard, which is at load time or earlier. */
ZTRACE__COLD void ztrace__meet_windows(void) {
    ztrace__find_function(&ztrace__windows.wait, L"ntdll", "RtlWaitOnAddress");
    ztrace__find_function(&ztrace__windows.wake, L"ntdll", "RtlWakeAddressSingle");
    ztrace__find_function(&ztrace__windows.query_thread, L"ntdll", "NtQueryInformationThread");
    ztrace__find_function(&ztrace__windows.query_process, L"ntdll", "NtQueryInformationProcess");
    ztrace__find_function(&ztrace__windows.query_volume, L"ntdll", "NtQueryVolumeInformationFile");
    ztrace__find_function(&ztrace__windows.is_shutting_down, L"ntdll", "RtlDllShutdownInProgress");
    ztrace__find_function(&ztrace__windows.wall_time, L"kernel32",
                          "GetSystemTimePreciseAsFileTime");
    ztrace__module_path(NULL, ztrace__windows.program_path);
    ZTRACE__RELEASE(&ztrace__windows.is_ready, 1);
}

/* There are no signals to block, and a guard keeps the last error in their place. */
typedef DWORD ztrace__signal_mask;

ZTRACE__FN void ztrace__os_block_signals(ztrace__signal_mask *before) {
    *before = GetLastError();
    if (!ZTRACE__ACQUIRE(&ztrace__windows.is_ready))
        ztrace__meet_windows();
}

ZTRACE__FN void ztrace__os_restore_signals(const ztrace__signal_mask *before) {
    SetLastError(*before);
}

/* Zeroed memory, or NULL. It counts against the commit limit at once, and takes pages when used. */
ZTRACE__FN ZTRACE__NOINLINE void *ztrace__os_reserve(size_t size) {
    DWORD saved = GetLastError();
    void *memory = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    SetLastError(saved);
    return memory;
}

ZTRACE__FN void *ztrace__os_reserve_unforked(size_t size) {
    return ztrace__os_reserve(size);
}

/* Reserved memory, or a view of a file. */
ZTRACE__FN void ztrace__os_release(void *memory, size_t size) {
    MEMORY_BASIC_INFORMATION region;
    (void)size;
    if (VirtualQuery(memory, &region, sizeof region) && region.Type == MEM_MAPPED)
        UnmapViewOfFile(memory);
    else
        VirtualFree(memory, 0, MEM_RELEASE);
}

ZTRACE__FN uint64_t ztrace__os_wall(void) {
    FILETIME now;
    ztrace__windows.wall_time(&now);
    return ztrace__unix_ns(now);
}

/* It says that it runs at one rate in every power state. */
ZTRACE__FN int ztrace__os_trusts_counter(void) {
    int registers[4];
    __cpuid(registers, (int)0x80000007U);
    return registers[3] >> 8 & 1;
}

ZTRACE__FN uint32_t ztrace__os_pid(void) {
    return GetCurrentProcessId();
}

ZTRACE__FN uint32_t ztrace__os_parent_pid(void) {
    uintptr_t basics[6] = {0}; /* PROCESS_BASIC_INFORMATION */
    ztrace__windows.query_process(GetCurrentProcess(), 0, basics, sizeof basics, NULL);
    return (uint32_t)basics[5];
}

ZTRACE__FN uint64_t ztrace__os_process_age(void) {
    FILETIME began, unused;
    if (!GetProcessTimes(GetCurrentProcess(), &began, &unused, &unused, &unused))
        return 0;
    uint64_t now = ztrace__os_wall();
    return now - ZTRACE__MIN(ztrace__unix_ns(began), now);
}

ZTRACE__FN int ztrace__os_is_privileged(void) {
    return 0;
}

/* Without its folder and ".exe". */
ZTRACE__FN ztrace__text ztrace__os_program_name(void) {
    const char *slash = strrchr(ztrace__windows.program_path, '/');
    ztrace__text name = ztrace__string(slash ? slash + 1 : "");
    if (name.size > 4 && ztrace__find_word(ztrace__after(name, name.size - 4), ".exe") == 0)
        name.size -= 4;
    return name;
}

ZTRACE__FN void ztrace__os_put_host(ztrace__out *out) {
    WCHAR wide[64];
    char name[3 * ZTRACE__COUNT(wide)];
    DWORD count = ZTRACE__COUNT(wide);
    if (GetComputerNameExW(ComputerNameDnsHostname, wide, &count))
        ztrace__put_bytes(out, name, ztrace__narrow(name, sizeof name, wide, (int)count));
}

/* The host and the minute in which it started. Runs that disagree on that are lined up by the wall
 * clock, as those of two machines are. */
ZTRACE__FN ztrace__text ztrace__os_boot_id(char buffer[64]) {
    ztrace__out out = ztrace__out_to(buffer, 64);
    ztrace__put_decimal(&out, (ztrace__os_wall() - ztrace__os_monotonic()) / ZTRACE__SECOND / 60,
                        1);
    ztrace__put_string(&out, "@");
    ztrace__os_put_host(&out);
    return ztrace__written(&out, buffer);
}

/* Leaves it empty if it is not known. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__os_directory(char path[ZTRACE__PATH_SIZE]) {
    WCHAR wide[ZTRACE__PATH_SIZE];
    ztrace__narrow_path(path, wide, GetCurrentDirectoryW(ZTRACE__PATH_SIZE, wide));
}

ZTRACE__FN int ztrace__os_is_absolute(const char *path) {
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
}

/* Good until the next call. One that is too long for any setting reads as a row of dots. */
ZTRACE__FN const char *ztrace__os_variable(const char *name) {
    static WCHAR wide[ZTRACE__PATH_SIZE + 2];
    static char value[3 * ZTRACE__COUNT(wide)];
    WCHAR wide_name[64];
    DWORD saved = GetLastError();
    MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, ZTRACE__COUNT(wide_name));
    DWORD count = GetEnvironmentVariableW(wide_name, wide, ZTRACE__COUNT(wide));
    if (count < ZTRACE__COUNT(wide))
        ztrace__narrow(value, sizeof value, wide, (int)count);
    else
        memset(value, '.', sizeof value - 1);
    SetLastError(saved);
    return value;
}

#endif
/* Windows: crashes. An exception is recorded under the number of the signal that Linux would send,
 * with its own code beside that. */
#ifndef ZTRACE__OS_WINDOWS_CRASH_H
#define ZTRACE__OS_WINDOWS_CRASH_H


#include <signal.h>

enum {
    ZTRACE__SIGNAL_STACK_SIZE = 1, /* a filter runs on the thread's own stack */
    ZTRACE__OVERFLOW_ROOM = 64 << 10,
    ZTRACE__TRAP_SIGNAL = 5,
    ZTRACE__ABORT_SIGNAL = 6,
    ZTRACE__BUS_SIGNAL = 7
};

static struct {
    LPTOP_LEVEL_EXCEPTION_FILTER earlier;
    int is_installed;
} ztrace__crashes;

ZTRACE__INLINE const NT_TIB *ztrace__thread_block(void) {
#ifdef ZTRACE__GNU /* MinGW's NtCurrentTeb draws a warning from gcc 12 */
    const NT_TIB *block;
    __asm__ __volatile__("{movq %%gs:0x30, %0|mov %0, gs:0x30}" : "=r"(block));
    return block;
#else
    return (const NT_TIB *)(void *)NtCurrentTeb();
#endif
}

ZTRACE__FN int ztrace__os_on_signal_stack(void) {
    return 0;
}

/* Keeps room to record a stack overflow, in a stack that can spare it. */
ZTRACE__FN void ztrace__os_offer_signal_stack(void *memory) {
    MEMORY_BASIC_INFORMATION stack;
    ULONG room = ZTRACE__OVERFLOW_ROOM;
    (void)memory;
    if (VirtualQuery(&room, &stack, sizeof stack) &&
        (uintptr_t)&room - (uintptr_t)stack.AllocationBase > 8 * ZTRACE__OVERFLOW_ROOM)
        SetThreadStackGuarantee(&room);
}

ZTRACE__FN int ztrace__signal_for(DWORD code) {
    if (code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_STACK_OVERFLOW)
        return SIGSEGV;
    if (code == EXCEPTION_IN_PAGE_ERROR || code == EXCEPTION_DATATYPE_MISALIGNMENT)
        return ZTRACE__BUS_SIGNAL;
    if (code == EXCEPTION_ILLEGAL_INSTRUCTION || code == EXCEPTION_PRIV_INSTRUCTION)
        return SIGILL;
    if (code >= EXCEPTION_FLT_DENORMAL_OPERAND && code <= EXCEPTION_INT_OVERFLOW)
        return SIGFPE;
    return code == EXCEPTION_BREAKPOINT ? ZTRACE__TRAP_SIGNAL : ZTRACE__ABORT_SIGNAL;
}

/* The filter that was there before may put things right, so it goes first. */
ZTRACE__FN LONG WINAPI ztrace__on_exception(EXCEPTION_POINTERS *exception) {
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    DWORD code = record->ExceptionCode;
    LONG verdict =
        ztrace__crashes.earlier ? ztrace__crashes.earlier(exception) : EXCEPTION_CONTINUE_SEARCH;
    int has_address = code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_IN_PAGE_ERROR;
    if (verdict != EXCEPTION_CONTINUE_EXECUTION)
        ztrace__record_crash(ztrace__signal_for(code), (int)code,
                             has_address ? record->ExceptionInformation[1]
                                         : (uintptr_t)record->ExceptionAddress,
                             exception->ContextRecord);
    return verdict;
}

/* abort then ends the process as it would have. */
ZTRACE__FN void ztrace__on_abort(int number) {
    CONTEXT context;
    (void)number;
    RtlCaptureContext(&context);
    ztrace__record_crash(ZTRACE__ABORT_SIGNAL, 0, 0, &context);
}

ZTRACE__FN void ztrace__replace_abort_handler(void (*from)(int), void (*to)(int)) {
    void (*found)(int) = signal(SIGABRT, to);
    if (found != from)
        signal(SIGABRT, found);
}

/* Installs the handlers, or removes those that are still ours. A later filter may call ours. */
ZTRACE__FN void ztrace__os_watch_crashes(int watch) {
    ztrace__replace_abort_handler(watch ? SIG_DFL : ztrace__on_abort,
                                  watch ? ztrace__on_abort : SIG_DFL);
    if (watch && !ztrace__crashes.is_installed) {
        ztrace__crashes.earlier = SetUnhandledExceptionFilter(ztrace__on_exception);
        ztrace__crashes.is_installed = 1;
    } else if (!watch && ztrace__crashes.is_installed) {
        LPTOP_LEVEL_EXCEPTION_FILTER found = SetUnhandledExceptionFilter(ztrace__crashes.earlier);
        if ((ztrace__crashes.is_installed = found != ztrace__on_exception) != 0)
            SetUnhandledExceptionFilter(found);
    }
}

#endif
/* Windows: files. A descriptor is a handle, which always fits in an int. Others may read, write,
 * rename and remove whatever is open here. Inside a guard. */
#ifndef ZTRACE__OS_WINDOWS_FILE_H
#define ZTRACE__OS_WINDOWS_FILE_H


#ifndef EDQUOT
#define EDQUOT 10069 /* Winsock's numbers */
#endif
#ifndef ESTALE
#define ESTALE 10070
#endif

#define ZTRACE__SHARED_MEMORY_DIRECTORY ztrace__temporary_directory()
#define ZTRACE__MAPPING_HOLDS_LOCK 0

typedef WCHAR ztrace__wide_path[ZTRACE__PATH_SIZE + 32];

ZTRACE__INLINE HANDLE ztrace__handle(int descriptor) {
    return (HANDLE)(intptr_t)descriptor;
}

/* A long path takes a prefix, after which it must be in its plainest form: no "..", no "/". A
 * server's prefix takes the place of its first backslash. */
ZTRACE__FN ZTRACE__NOINLINE WCHAR *ztrace__widen(ztrace__wide_path wide, const char *path) {
    WCHAR given[ZTRACE__PATH_SIZE], *full = wide + 8;
    given[0] = 0;
    MultiByteToWideChar(CP_UTF8, 0, path, -1, given, ZTRACE__PATH_SIZE);
    DWORD count = GetFullPathNameW(given, ZTRACE__PATH_SIZE, full, NULL);
    if (!count || count >= ZTRACE__PATH_SIZE)
        full[0] = 0;
    else if (count >= MAX_PATH && full[1] == ':')
        return (WCHAR *)memcpy(full - 4, L"\\\\?\\", 4 * sizeof *full);
    else if (count >= MAX_PATH && full[2] != '?' && full[2] != '.')
        return (WCHAR *)memcpy(full - 6, L"\\\\?\\UNC", 7 * sizeof *full);
    return full;
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__create_file(const char *path, DWORD access, DWORD creation,
                                                    DWORD flags) {
    ztrace__wide_path wide;
    HANDLE file = CreateFileW(ztrace__widen(wide, path), access, ZTRACE__SHARE_ALL, NULL, creation,
                              flags, NULL);
    return file == INVALID_HANDLE_VALUE ? ztrace__last_errno() : (int)(intptr_t)file;
}

ZTRACE__FN void ztrace__os_close(int descriptor) {
    CloseHandle(ztrace__handle(descriptor));
}

/* Who may open a new file is its folder's affair. */
ZTRACE__FN int ztrace__os_open(const char *path, int how) {
    if (how >= ZTRACE__CREATE && ztrace__names_pipe(path))
        return -EEXIST;
    return ztrace__create_file(path,
                               how == ZTRACE__OPEN_READ     ? GENERIC_READ
                               : how == ZTRACE__OPEN_STREAM ? GENERIC_WRITE
                                                            : GENERIC_READ | GENERIC_WRITE,
                               how >= ZTRACE__CREATE ? CREATE_NEW : OPEN_EXISTING, 0);
}

ZTRACE__FN int ztrace__handle_status(HANDLE file, ztrace__file_status *status) {
    BY_HANDLE_FILE_INFORMATION found;
    DWORD type = GetFileType(file);
    status->is_stream = type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR;
    if (status->is_stream)
        return 0;
    if (!GetFileInformationByHandle(file, &found))
        return ztrace__last_errno();
    status->device = found.dwVolumeSerialNumber;
    status->inode = (uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow;
    status->size = (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow;
    status->modified_ns = ztrace__unix_ns(found.ftLastWriteTime);
    status->is_directory = (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    status->is_regular = !status->is_directory;
    return 0;
}

/* Of the path, or if that is NULL of the descriptor. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_status(int descriptor, const char *path,
                                                  ztrace__file_status *status) {
    memset(status, 0, sizeof *status);
    if (path && (status->is_stream = ztrace__names_pipe(path)) != 0)
        return 0;
    if (path &&
        (descriptor = ztrace__create_file(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)) < 0)
        return descriptor;
    int result = ztrace__handle_status(ztrace__handle(descriptor), status);
    if (path)
        ztrace__os_close(descriptor);
    return result;
}

/* Appends: the last offset stands for the end. */
ZTRACE__FN int ztrace__os_write(int descriptor, const void *bytes, size_t size) {
    OVERLAPPED end = ztrace__at_offset(UINT64_MAX);
    DWORD written = 0;
    return WriteFile(ztrace__handle(descriptor), bytes, (DWORD)size, &written, &end)
               ? (int)written
               : ztrace__last_errno();
}

/* No write here gives -EAGAIN. */
ZTRACE__FN void ztrace__os_await_room(int descriptor) {
    (void)descriptor;
}

ZTRACE__FN void ztrace__os_print(const void *bytes, size_t size) {
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes, (DWORD)size, &written, NULL);
}

ZTRACE__FN int ztrace__os_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    OVERLAPPED place = ztrace__at_offset(offset);
    DWORD got = 0;
    return ReadFile(ztrace__handle(descriptor), bytes, (DWORD)size, &got, &place) ||
                   GetLastError() == ERROR_HANDLE_EOF
               ? (int)got
               : ztrace__last_errno();
}

ZTRACE__FN int ztrace__os_truncate(int descriptor, uint64_t size) {
    LARGE_INTEGER end;
    end.QuadPart = (LONGLONG)size;
    return SetFilePointerEx(ztrace__handle(descriptor), end, NULL, FILE_BEGIN) &&
                   SetEndOfFile(ztrace__handle(descriptor))
               ? 0
               : ztrace__last_errno();
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_rename(const char *from, const char *to) {
    ztrace__wide_path old_name, new_name;
    return MoveFileExW(ztrace__widen(old_name, from), ztrace__widen(new_name, to),
                       MOVEFILE_REPLACE_EXISTING)
               ? 0
               : ztrace__last_errno();
}

/* DeleteFile refuses a mapped file, and a file that is open or mapped may keep its name until it no
 * longer is. So it moves out of the way first, and then goes with its last use. Of a link,
 * only the link goes. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__os_remove(const char *path) {
    char aside[ZTRACE__PATH_SIZE];
    ztrace__out out = ztrace__out_to(aside, sizeof aside);
    ztrace__put_string(&out, path);
    ztrace__put_string(&out, ".gone-");
    ztrace__put_decimal(&out, ztrace__os_monotonic() / 100, 1);
    ztrace__put_bytes(&out, "", 1);
    int file = ztrace__create_file(
        !out.failed && ztrace__os_rename(path, aside) == 0 ? aside : path, DELETE, OPEN_EXISTING,
        FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
    if (file >= 0)
        ztrace__os_close(file);
}

/* The lock lasts while the descriptor does. */
ZTRACE__FN int ztrace__os_lock_file(int descriptor) {
    OVERLAPPED place = ztrace__at_offset(ZTRACE__LOCKED_BYTE);
    return LockFileEx(ztrace__handle(descriptor),
                      LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place)
               ? 0
               : ztrace__last_errno();
}

ZTRACE__FN void ztrace__os_unlock_file(int descriptor) {
    OVERLAPPED place = ztrace__at_offset(ZTRACE__LOCKED_BYTE);
    UnlockFileEx(ztrace__handle(descriptor), 0, 1, 0, &place);
}

/* Both stay as they are if the file system does not say. */
ZTRACE__FN void ztrace__os_disk_space(int descriptor, uint64_t *available, uint64_t *total) {
    uintptr_t outcome[2];
    struct {
        uint64_t total, available;
        uint32_t sectors, sector_size;
    } units; /* FILE_FS_SIZE_INFORMATION, class 3 */
    if (ztrace__windows.query_volume(ztrace__handle(descriptor), outcome, &units, sizeof units,
                                     3) == 0 &&
        units.total) {
        *available = units.available * units.sectors * units.sector_size;
        *total = units.total * units.sectors * units.sector_size;
    }
}

ZTRACE__FN uint64_t ztrace__os_size_limit(void) {
    return UINT64_MAX;
}

/* A view of a remote file faults when the network does, and readers do not see its stores. */
ZTRACE__FN int ztrace__os_maps_safely(int descriptor) {
    const uint32_t remote = 0x10;
    uintptr_t outcome[2];
    uint32_t device[2] = {0, remote}; /* FILE_FS_DEVICE_INFORMATION, class 4 */
    ztrace__windows.query_volume(ztrace__handle(descriptor), outcome, device, sizeof device, 4);
    return !(device[1] & remote);
}

/* Extends the file, which takes the disk space. The offset is a multiple of 64 KB. */
ZTRACE__FN int ztrace__os_map_file(int descriptor, uint64_t offset, size_t size, void **memory) {
    uint64_t end = offset + size;
    HANDLE section = CreateFileMappingW(ztrace__handle(descriptor), NULL, PAGE_READWRITE,
                                        (DWORD)(end >> 32), (DWORD)end, NULL);
    if (!section)
        return ztrace__last_errno();
    *memory = MapViewOfFile(section, FILE_MAP_WRITE, (DWORD)(offset >> 32), (DWORD)offset, size);
    int result = *memory ? 0 : ztrace__last_errno();
    CloseHandle(section);
    if (*memory)
        memset(*memory, 0, size); /* what a new part holds is up to the file system */
    return result;
}

/* A view cannot be replaced under a thread that is in mid-event, so it stays until released. */
ZTRACE__FN void ztrace__os_detach_file(void *memory, size_t size) {
    (void)memory, (void)size;
}

ZTRACE__FN const char *ztrace__temporary_directory(void) {
    static char path[ZTRACE__PATH_SIZE];
    WCHAR wide[MAX_PATH + 2];
    DWORD count = GetTempPathW(ZTRACE__COUNT(wide), wide);
    ztrace__narrow_path(path, wide, count && count < ZTRACE__COUNT(wide) ? count - 1 : 0);
    return path;
}

#endif
/* Windows: threads, waiting, and hooks on the life of the process.
 *
 * A DLL hears of the process's exit only after the other threads have been killed, and of its own
 * unloading under the loader's lock, which a thread needs in order to start or end. */
#ifndef ZTRACE__OS_WINDOWS_THREAD_H
#define ZTRACE__OS_WINDOWS_THREAD_H


enum {
    ZTRACE__SYSTEM_NAME_SIZE = 96,
    ZTRACE__THREAD_IS_LAST = 12, /* classes of NtQueryInformationThread */
    ZTRACE__THREAD_DESCRIPTION = 38
};

/* gcc's own thread-locals go through a library that calls malloc, and frees them while the thread
 * still runs. This is what the other compilers do. */
#if defined(__GNUC__) && !defined(__clang__)
__attribute__((section(".tls$"))) static ztrace__ring *ztrace__first_ring;
extern char ztrace__tls_start __asm__("_tls_start");
extern ULONG ztrace__tls_index __asm__("_tls_index");

ZTRACE__INLINE ztrace__ring **ztrace__ring_place(void) {
    const uintptr_t *blocks; /* the thread's, one for each module */
    __asm__ __volatile__("{movq %%gs:0x58, %0|mov %0, gs:0x58}" : "=r"(blocks));
    return (ztrace__ring **)(blocks[ztrace__tls_index] +
                             ((uintptr_t)&ztrace__first_ring - (uintptr_t)&ztrace__tls_start));
}
#define ztrace__this_ring (*ztrace__ring_place())
#else
static ZTRACE__THREAD_LOCAL ztrace__ring *ztrace__this_ring;
#endif

ZTRACE_API ZTRACE__NOINLINE ztrace__ring *ztrace__current_ring(void) {
    ZTRACE__BARRIER();
    return ztrace__this_ring;
}

#if defined(__MINGW32__) && defined(ZTRACE__GNU)
#define ZTRACE__CONSTRUCTOR __attribute__((constructor(101)))
#define ZTRACE__DESTRUCTOR __attribute__((destructor(101)))
#define ztrace__keep_initialiser() ((void)0)
#else
#define ZTRACE__CONSTRUCTOR
#define ZTRACE__DESTRUCTOR
ZTRACE__FN void ztrace__on_load(void);
ZTRACE__FN void ztrace__on_unload(void);

ZTRACE__FN void ztrace__initialise(void) {
    ztrace__on_load();
    atexit(ztrace__on_unload);
}

/* Among the libraries' initialisers, before the program's. */
#pragma section(".CRT$XCL", read)
__declspec(allocate(".CRT$XCL")) static void (*const ztrace__initialiser)(void) =
    ztrace__initialise;

/* Being read keeps an optimizing linker from dropping it. */
ZTRACE__FN void ztrace__keep_initialiser(void) {
    (void)*(void (*const volatile *)(void)) & ztrace__initialiser;
}
#endif

/* The tracer has one thread at a time. */
typedef int ztrace__thread;

static struct {
    void *(*body)(void *);
    void (*at_exit)(void *);
    uint32_t is_running, main_tid, cpu_count;
    DWORD exit_key;
    int has_key, is_library;
} ztrace__os_threads;

ZTRACE__FN uint32_t ztrace__os_tid(void) {
    return GetCurrentThreadId();
}

ZTRACE__FN int ztrace__os_is_main_thread(void) {
    return ztrace__os_tid() == ztrace__os_threads.main_tid;
}

ZTRACE__FN int ztrace__os_thread_is_gone(uint32_t pid, uint32_t tid) {
    HANDLE thread = OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid);
    if (!thread)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    int is_gone =
        GetProcessIdOfThread(thread) != pid || WaitForSingleObject(thread, 0) == WAIT_OBJECT_0;
    CloseHandle(thread);
    return is_gone;
}

ZTRACE__FN int ztrace__os_main_may_be_gone(void) {
    return 1;
}

ZTRACE__FN int ztrace__os_is_last_thread(void) {
    ULONG is_last = 0;
    ztrace__windows.query_thread(GetCurrentThread(), ZTRACE__THREAD_IS_LAST, &is_last,
                                 sizeof is_last, NULL);
    return is_last != 0;
}

ZTRACE__FN int ztrace__os_has_had_threads(void) {
    return 1;
}

ZTRACE__FN int ztrace__os_may_kill_threads(void) {
    return ztrace__os_threads.is_library;
}

ZTRACE__FN int ztrace__os_has_killed_threads(void) {
    return ztrace__windows.is_shutting_down();
}

/* What SetThreadDescription gave this thread, or that of `tid` if it is not 0. May be empty. */
ZTRACE__FN ztrace__text ztrace__os_thread_name(uint32_t tid,
                                               char buffer[ZTRACE__SYSTEM_NAME_SIZE]) {
    struct {
        USHORT size, capacity;
        const WCHAR *start;
        WCHAR text[256];
    } name = {0, 0, NULL, {0}};
    DWORD saved = GetLastError();
    HANDLE thread =
        tid ? OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid) : GetCurrentThread();
    size_t size = 0;
    if (thread) {
        ztrace__windows.query_thread(thread, ZTRACE__THREAD_DESCRIPTION, &name, sizeof name, NULL);
        CloseHandle(thread);
    }
    for (int count = name.start ? ZTRACE__MIN(name.size / 2, ZTRACE__SYSTEM_NAME_SIZE) : 0;
         count && !size; count--)
        size = ztrace__narrow(buffer, ZTRACE__SYSTEM_NAME_SIZE, name.start, count);
    SetLastError(saved);
    return size || (tid ? tid : ztrace__os_tid()) != ztrace__os_threads.main_tid
               ? ztrace__text_of(buffer, size)
               : ztrace__os_program_name();
}

/* Sleeps while the word has this value, for `ns` at most. May return early. If those who could
 * change the word are dead it becomes 0, which frees a lock, so that the process can end. */
ZTRACE__FN void ztrace__os_wait(uint32_t *word, uint32_t value, uint64_t ns) {
    LARGE_INTEGER limit;
    limit.QuadPart = -(LONGLONG)(ns / 100);
    if (ztrace__os_has_killed_threads())
        ZTRACE__STORE(word, 0U);
    else
        ztrace__windows.wait(word, &value, sizeof value, &limit);
}

ZTRACE__FN void ztrace__os_wake(uint32_t *word) {
    if (!ztrace__os_has_killed_threads())
        ztrace__windows.wake(word);
}

ZTRACE__FN HMODULE ztrace__own_module(DWORD flags) {
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                       (const WCHAR *)(void *)&ztrace__os_threads, &module);
    return module;
}

/* Before anything is recorded, on the thread that loads us. A library cannot tell which is main. */
ZTRACE__FN void ztrace__os_note_cpus(void) {
    SYSTEM_INFO system;
    ztrace__keep_initialiser();
    GetSystemInfo(&system);
    ztrace__os_threads.cpu_count = system.dwNumberOfProcessors;
    ztrace__os_threads.is_library =
        ztrace__own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) != GetModuleHandleW(NULL);
    ztrace__os_threads.main_tid = ztrace__os_threads.is_library ? 0 : ztrace__os_tid();
}

ZTRACE__FN unsigned ztrace__os_cpu_count(void) {
    return ztrace__os_threads.cpu_count;
}

ZTRACE__FN int ztrace__os_forbid_cancel(void) {
    return 0;
}

ZTRACE__FN void ztrace__os_restore_cancel(int before) {
    (void)before;
}

/* It keeps its DLL loaded, so that the DLL never has to wait for it while being unloaded. */
ZTRACE__FN DWORD WINAPI ztrace__thread_start(void *argument) {
    ztrace__os_threads.body(argument);
    ZTRACE__RELEASE(&ztrace__os_threads.is_running, 0U);
    ztrace__os_wake(&ztrace__os_threads.is_running);
    if (ztrace__os_threads.is_library)
        FreeLibraryAndExitThread(ztrace__own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT),
                                 0);
    return 0;
}

/* Only a DLL asks the loader, whose lock may be with a thread that waits for one of ours. */
ZTRACE__FN int ztrace__os_start_thread(ztrace__thread *thread, void *(*body)(void *),
                                       void *argument) {
    HMODULE module = ztrace__os_threads.is_library ? ztrace__own_module(0) : NULL;
    *thread = 0;
    ztrace__os_threads.body = body;
    ZTRACE__RELEASE(&ztrace__os_threads.is_running, 1U);
    HANDLE handle = CreateThread(NULL, 512 << 10, ztrace__thread_start, argument,
                                 STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (handle)
        CloseHandle(handle);
    else if (module)
        FreeLibrary(module);
    return handle ? 0 : -EAGAIN;
}

/* Waits for its work to end, and not for the thread, which needs the loader's lock for that. */
ZTRACE__FN void ztrace__os_join_thread(ztrace__thread thread) {
    (void)thread;
    while (ZTRACE__ACQUIRE(&ztrace__os_threads.is_running))
        ztrace__os_wait(&ztrace__os_threads.is_running, 1, ZTRACE__SECOND);
}

/* A new thread takes its priority and its cores from the process. */
ZTRACE__FN void ztrace__os_settle_thread(const char *name) {
    (void)name;
}

ZTRACE__FN int ztrace__os_isolate_descriptors(int first, int second) {
    (void)first, (void)second;
    return 0;
}

/* Also called when the key is freed, at the end of the process, and when another fiber is deleted:
 * the value belongs to a fiber, and so is its stack. */
ZTRACE__FN void WINAPI ztrace__on_thread_exit(void *stack) {
    if (stack == ztrace__thread_block()->StackBase &&
        ZTRACE__ACQUIRE(&ztrace__os_threads.has_key) && !ztrace__os_has_killed_threads())
        ztrace__os_threads.at_exit(NULL);
}

ZTRACE__FN void ztrace__os_add_hooks(void (*in_forked_child)(void),
                                     void (*at_thread_exit)(void *)) {
    (void)in_forked_child;
    ztrace__os_threads.at_exit = at_thread_exit;
    ztrace__os_threads.exit_key = FlsAlloc(ztrace__on_thread_exit);
    ZTRACE__RELEASE(&ztrace__os_threads.has_key, ztrace__os_threads.exit_key != FLS_OUT_OF_INDEXES);
}

ZTRACE__FN void ztrace__os_hook_this_thread(void) {
    if (ZTRACE__ACQUIRE(&ztrace__os_threads.has_key))
        FlsSetValue(ztrace__os_threads.exit_key, ztrace__thread_block()->StackBase);
}

/* The code may be about to be unloaded. */
ZTRACE__FN void ztrace__os_remove_hooks(void) {
    if (ZTRACE__SWAP(&ztrace__os_threads.has_key, 0) && !ztrace__os_has_killed_threads())
        FlsFree(ztrace__os_threads.exit_key);
}

ZTRACE__FN void ztrace__os_run_last(void (*finish)(void *)) {
    finish(NULL);
}

#endif
#else
#error "ztrace does not support this system; define ZTRACE_DISABLE"
#endif

#endif

/* The hooks on the program's own life: load, thread exit, exit and unload. */
#ifndef ZTRACE__LIFE_H
#define ZTRACE__LIFE_H

/* Samples every thread's stack, and records what the scheduler did to it.
 *
 * The flush thread opens the kernel's events, in its own table of descriptors, and so they last as
 * long as it does. It was there before them, so it alone is not sampled. Any thread with the life
 * lock may collect the records; the flush thread never waits for that lock, whose holder may be
 * waiting for it to end. */
#ifndef ZTRACE__SAMPLER_H
#define ZTRACE__SAMPLER_H

/* The public functions that start, stop and steer recording. */
#ifndef ZTRACE__STEER_H
#define ZTRACE__STEER_H

/* A first ztrace_start takes over the session that earlier events began: it moves the trace to its
 * new name and changes the settings, and open zones stay open. With the life lock. */
#ifndef ZTRACE__ADOPT_H
#define ZTRACE__ADOPT_H

/* Starts and stops a session. Inside a guard, with the life lock. */
#ifndef ZTRACE__SESSION_H
#define ZTRACE__SESSION_H

/* The flush thread. It starts when a backlog builds and ends when idle, so that a short or quiet
 * program stays single-threaded; it stays while something has to be watched. */
#ifndef ZTRACE__FLUSHER_H
#define ZTRACE__FLUSHER_H

/* Answers `ztrace control`, whose commands come through the live file's mailbox (format/live.h).
 * Nothing there is trusted: the text is copied, and then parsed like a setting. */
#ifndef ZTRACE__CONTROL_H
#define ZTRACE__CONTROL_H

/* Triggers: a zone, frame or span that outlasts its limit is marked, and in flight mode the history
 * is saved a little later. Its own end notices, or while it is still open the flush thread does. */
#ifndef ZTRACE__TRIGGER_H
#define ZTRACE__TRIGGER_H

/* Saves what a session holds as a trace of its own, while recording goes on. Inside a guard. */
#ifndef ZTRACE__SNAPSHOT_H
#define ZTRACE__SNAPSHOT_H

/* Says again what was said once and still holds: parameters' values and locks' names. Otherwise
 * they would be missing from a new trace, a later part, and a flight recorder that has wrapped. */
#ifndef ZTRACE__RESTATE_H
#define ZTRACE__RESTATE_H

/* Run-time parameters: numbers that the program declares and `ztrace control` changes. */
#ifndef ZTRACE__PARAMETER_H
#define ZTRACE__PARAMETER_H

/* Makes streams, attaches them to a session, and takes them back. Only inside a guard. */
#ifndef ZTRACE__STREAM_H
#define ZTRACE__STREAM_H

/* Writes an event to a stream, out of line: moves to a new block, restates the time, and drops the
 * event if there is no room. The caller has the stream's gate, or is its only writer. */
#ifndef ZTRACE__RING_H
#define ZTRACE__RING_H

/* Encodes a stream's blocks, writes the chunk, and only then frees them. Any thread may do that for
 * any stream, inside a guard. tests/full/ring.pml is a model of this hand-over. */
#ifndef ZTRACE__DRAIN_H
#define ZTRACE__DRAIN_H

/* ZTRACE_MAX_SIZE: the trace is set aside as NAME-partN.ztrace when it has an eighth of the budget,
 * a new one takes its name, and the oldest parts go. Each part has all the definitions it needs. */
#ifndef ZTRACE__ROTATE_H
#define ZTRACE__ROTATE_H

/* Writes chunks to the trace, or in flight mode to the spools. The definitions that a chunk may
 * need always go before it. Under the output lock. */
#ifndef ZTRACE__OUTPUT_H
#define ZTRACE__OUTPUT_H

/* Ticks: the CPU's counter plus an offset, or the monotonic clock where the counter is not trusted.
 *
 * There is no calibration. Each TIME record holds a reading of both, and the reader interpolates.
 * When the counter jumps against the monotonic clock (suspend, migration) the offset takes up the
 * jump, so ticks run on. The latest anchor, a reading with the offset and rate that go with it, is
 * replaced without a lock: a new one is written to a spare slot, and then its number is published.
 */
#ifndef ZTRACE__CLOCK_H
#define ZTRACE__CLOCK_H

/* The tracer's state, in three lifetimes:
 *
 *   ztrace__lasting    settings and the registry; a forked child inherits it
 *   ztrace__process    streams, encoders, the flush thread; zero again in a forked child
 *   ztrace__session    one trace, from a start to a stop; freed when no stream refers to it
 *
 * Locks are taken only inside a guard (guard.h), in this order: life, flusher, tending, voice, a
 * stream's, an encoder's, output, growth. Recording takes none until a block is full. */
#ifndef ZTRACE__STATE_H
#define ZTRACE__STATE_H

/* Turns a stream's blocks into a chunk. It calls nothing and trusts nothing, so the library runs it
 * on its rings, and the tool on a dead program's live file and to write cuts.
 *
 *   ztrace__begin_chunk, ztrace__add_block up to ZTRACE__CHUNK_BLOCKS times, ztrace__end_chunk */
#ifndef ZTRACE__ENCODE_H
#define ZTRACE__ENCODE_H

/* Gathers and writes what events carry beyond a site and a time: shapes, values, texts, stacks. */
#ifndef ZTRACE__ENCODE_PAYLOAD_H
#define ZTRACE__ENCODE_PAYLOAD_H

/* A dictionary of stacks: each is written once, in the head of the first chunk that uses it. */
#ifndef ZTRACE__ENCODE_STACKS_H
#define ZTRACE__ENCODE_STACKS_H

/* What the encoder and the decoder of a chunk's body agree on. docs/format.md has the details. */
#ifndef ZTRACE__COLUMNS_H
#define ZTRACE__COLUMNS_H


enum {
    ZTRACE__CHUNK_BLOCKS = 32,
    ZTRACE__COLUMN_LIMIT = 1 << 16, /* events in a chunk, and values in all its columns */
    ZTRACE__CHUNK_TEXT_LIMIT = ZTRACE__COLUMN_LIMIT * 8,
    ZTRACE__CARRIED_ZONES = 128
};

/* A list of numbers. */
enum {
    ZTRACE__AS_VARINTS,
    ZTRACE__AS_CONSTANT,
    ZTRACE__AS_HUFFMAN,
    ZTRACE__AS_PACKED
};

/* Values under 256 are their own symbol; a larger one's is its top two bits and their position. */
enum {
    ZTRACE__SYMBOLS = 256 + 56 * 2,
    ZTRACE__MAX_CODE_BITS = 11,
    ZTRACE__ZERO_RUN = 15
};

/* A column's mode: the steps between its values and its lists of numbers, in this order. */
enum {
    ZTRACE__DIFFERENCES = 1,
    ZTRACE__MATCHES = 2,
    ZTRACE__LITERAL_DIFFERENCES = 4,
    ZTRACE__COMMONEST = 8,
    ZTRACE__SHIFT_UNIT = 16 /* first of all, mode / 16 low bits, zero in every value, are dropped */
};

/* Canonical codes for the lengths, bit-reversed as the stream is read from its low end.
 * Returns 0 unless they make a complete code. */
ZTRACE__FN int ztrace__canonical_codes(const uint8_t *lengths, uint16_t *codes) {
    uint32_t next[ZTRACE__MAX_CODE_BITS + 2] = {0};
    for (size_t symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++)
        next[lengths[symbol] + 1]++;
    next[1] = 0;
    for (size_t length = 1; length <= ZTRACE__MAX_CODE_BITS; length++)
        next[length + 1] = (next[length] + next[length + 1]) << 1;
    for (size_t symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++) {
        uint32_t code = next[lengths[symbol]]++ << (16 - lengths[symbol]);
        code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
        code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
        code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
        codes[symbol] = (uint16_t)(code << 8 | code >> 8);
    }
    return next[ZTRACE__MAX_CODE_BITS + 1] == 2U << ZTRACE__MAX_CODE_BITS;
}

/* Any code but a plain zone's or end's is a shape, and is written as ZTRACE__SITE_LIMIT + its
 * index. Shapes with the same number of values may share a group, which has a column for each
 * value. */
typedef struct ztrace__shape {
    uint64_t code;
    uint32_t group;
} ztrace__shape;

typedef struct ztrace__group {
    uint32_t width, rows;
    uint32_t next; /* where the next row's first value is, among all the columns */
} ztrace__group;

/* Lays the groups' columns end to end. Returns the number of values in them. */
ZTRACE__FN size_t ztrace__place_groups(ztrace__group *groups, size_t count) {
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        groups[i].next = (uint32_t)total;
        total += (size_t)groups[i].width * groups[i].rows;
    }
    return total;
}

#endif
/* The trace file: a header, then chunks. A chunk has a frame, a head of entries that a reader takes
 * in when it opens the file, and a body that it decodes when it needs to. docs/format.md is the
 * specification. */
#ifndef ZTRACE__FILE_H
#define ZTRACE__FILE_H


#define ZTRACE__FILE_MAGIC "\x89ZTRACE\n"
#define ZTRACE__SYNC 0xc37a54f5U

enum {
    ZTRACE__MAJOR_VERSION = 1,
    ZTRACE__MINOR_VERSION = 0,
    ZTRACE__FILE_HEADER_SIZE = 16,
    ZTRACE__CHUNK_FRAME_SIZE = 24,
    ZTRACE__MAX_CHUNK_PART = 16 << 20 /* bytes in a head, and in a body */
};

/* An entry is a tag, some numbers and some texts. Those left out read as 0 or empty, and a reader
 * passes over tags, numbers and texts that it does not know. Texts follow the semicolon. */
enum {
    ZTRACE__PROCESS_ENTRY =
        1,                   /* ZTRACE__PROCESS_*; program, host, boot id, live file if elsewhere */
    ZTRACE__CLOCK_ENTRY = 2, /* ticks, monotonic ns */
    ZTRACE__SITE_ENTRY =
        3, /* id, line, options, frame to name it by; name, function, file, category */
    ZTRACE__MODULE_ENTRY = 4, /* id, start, size, file size, its time in ns; path, build id */
    ZTRACE__TRACK_ENTRY = 5,  /* id, 1 for a GPU, parent id; name */
    ZTRACE__STREAM_ENTRY = 6, /* id, ZTRACE__*_STREAM, thread id, parent stream; name */
    ZTRACE__EVENTS_ENTRY = 7, /* ZTRACE__EVENTS_*; the zones open before the first event */
    ZTRACE__STACKS_ENTRY = 8, /* dictionary, first index, count; the stacks */
    ZTRACE__END_ENTRY =
        9, /* ticks, monotonic ns, events dropped, ZTRACE__ENDED_*, wall ns, when seen running */
    ZTRACE__NOTE_ENTRY = 10,   /* ; something that the user should know */
    ZTRACE__INFO_ENTRY = 11,   /* ; key, value */
    ZTRACE__CODE_ENTRY = 12,   /* address, size, site, ticks: generated code */
    ZTRACE__SOURCE_ENTRY = 13, /* offset; file, part of its text: source that is only in memory */
    ZTRACE__SYMBOLS_ENTRY = 14 /* offset: the body is that part of the embedded symbols */
};

enum {
    ZTRACE__PROCESS_PID,
    ZTRACE__PROCESS_PARENT_PID,
    ZTRACE__PROCESS_TICKS, /* the start, on three clocks */
    ZTRACE__PROCESS_NS,
    ZTRACE__PROCESS_WALL_NS,
    ZTRACE__PROCESS_FLAGS,
    ZTRACE__PROCESS_MIN_DURATION,
    ZTRACE__PROCESS_READ_TICKS, /* what 16 readings of the clock take */
    ZTRACE__PROCESS_PART,       /* how many files the run filled before this one */
    ZTRACE__PROCESS_NUMBERS
};

enum {
    ZTRACE__OS_CLOCK = 1,     /* ticks are monotonic nanoseconds */
    ZTRACE__NO_LIVE_FILE = 2, /* the rings were in private memory */
    ZTRACE__FLIGHT = 4
};

enum {
    ZTRACE__ENDED_CLEANLY,
    ZTRACE__ENDED_IN_SNAPSHOT, /* the program went on */
    ZTRACE__ENDED_IN_ROTATION, /* the next file goes on */
    ZTRACE__ENDED_ABRUPTLY     /* written by `ztrace pack`, which took in the live file */
};

enum {
    ZTRACE__THREAD_STREAM,
    ZTRACE__HANDLER_STREAM, /* what interrupted the tracer on the parent stream */
    ZTRACE__FIBER_STREAM,
    ZTRACE__KERNEL_STREAM, /* samples and switches of the thread with this id, recorded for it */
    ZTRACE__SPOOL_STREAM,  /* in the live file only: bytes of chunks that are not in the trace */
    ZTRACE__PLACED_ZONES_STREAM /* written by `ztrace pack`; not a track itself */
};

enum {
    ZTRACE__EVENTS_STREAM,
    ZTRACE__EVENTS_FROM, /* the stream's words that went into it, to find gaps and repeats */
    ZTRACE__EVENTS_WORDS,
    ZTRACE__EVENTS_START, /* ticks of the first event */
    ZTRACE__EVENTS_SPAN,  /* from there to the last */
    ZTRACE__EVENTS_COUNT,
    ZTRACE__EVENTS_ZONES,     /* begun here */
    ZTRACE__EVENTS_KINDS,     /* a bit each; plain zones and ends set none */
    ZTRACE__EVENTS_DEPTH,     /* open zones before the first event, */
    ZTRACE__EVENTS_END_DEPTH, /* after the last, */
    ZTRACE__EVENTS_MIN_DEPTH, /* and at the least */
    ZTRACE__EVENTS_ANNOTATED, /* the fewest open at an annotation inside a zone; 0 if there is none
                               */
    ZTRACE__EVENTS_DICTIONARY,
    ZTRACE__EVENTS_NUMBERS
};

enum {
    ZTRACE__ENTRY_NUMBERS = 16,
    ZTRACE__ENTRY_TEXTS = 4
};

typedef struct ztrace__entry {
    uint64_t tag;
    uint64_t numbers[ZTRACE__ENTRY_NUMBERS];
    ztrace__text texts[ZTRACE__ENTRY_TEXTS];
} ztrace__entry;

ZTRACE__HOT void ztrace__new_entry(ztrace__entry *entry, uint64_t tag) {
    memset(entry, 0, sizeof *entry);
    entry->tag = tag;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        entry->texts[i].data = "";
}

ZTRACE__FN void ztrace__put_entry(ztrace__out *out, const ztrace__entry *entry) {
    size_t numbers = ZTRACE__ENTRY_NUMBERS, texts = ZTRACE__ENTRY_TEXTS;
    while (numbers && !entry->numbers[numbers - 1])
        numbers--;
    while (texts && !entry->texts[texts - 1].size)
        texts--;
    ztrace__put_number(out, entry->tag);
    ztrace__put_number(out, numbers);
    for (size_t i = 0; i < numbers; i++)
        ztrace__put_number(out, entry->numbers[i]);
    ztrace__put_number(out, texts);
    for (size_t i = 0; i < texts; i++)
        ztrace__put_text(out, entry->texts[i]);
}

/* Returns 0 at the end of the head, and with `failed` set if the entry is malformed. */
ZTRACE__FN int ztrace__get_entry(ztrace__in *in, ztrace__entry *entry) {
    if (in->at == in->end)
        return 0;
    ztrace__new_entry(entry, ztrace__get_number(in));
    for (uint64_t i = 0, count = ztrace__get_number(in); i < count && !in->failed; i++) {
        uint64_t number = ztrace__get_number(in);
        if (i < ZTRACE__ENTRY_NUMBERS)
            entry->numbers[i] = number;
    }
    for (uint64_t i = 0, count = ztrace__get_number(in); i < count && !in->failed; i++) {
        ztrace__text text = ztrace__get_text(in);
        if (i < ZTRACE__ENTRY_TEXTS)
            entry->texts[i] = text;
    }
    return !in->failed;
}

ZTRACE__FN void ztrace__put_file_header(ztrace__out *out) {
    uint8_t version[8];
    ztrace__store64(version, ZTRACE__MAJOR_VERSION | (uint64_t)ZTRACE__MINOR_VERSION << 32);
    ztrace__put_bytes(out, ZTRACE__FILE_MAGIC, 8);
    ztrace__put_bytes(out, version, sizeof version);
}

/* Returns the major version, or 0 if these bytes do not begin a trace. */
ZTRACE__FN uint32_t ztrace__file_version(const uint8_t header[ZTRACE__FILE_HEADER_SIZE]) {
    return memcmp(header, ZTRACE__FILE_MAGIC, 8) == 0 ? (uint32_t)ztrace__load64(header + 8) : 0;
}

typedef struct ztrace__chunk_frame {
    uint32_t run, head_size, body_size, head_sum, body_sum;
} ztrace__chunk_frame;

ZTRACE__FN uint32_t ztrace__body_sum(const uint8_t *body, size_t size) {
    return (uint32_t)ztrace__hash(0, body, size);
}

/* Covers the frame's other fields too. */
ZTRACE__FN uint32_t ztrace__head_sum(const ztrace__chunk_frame *frame, const uint8_t *head) {
    uint64_t seed = ztrace__mix(frame->run, (uint64_t)frame->body_size << 32 | frame->body_sum);
    return (uint32_t)ztrace__hash(seed, head, frame->head_size);
}

/* Fills in the frame of a chunk whose head and body follow it. Returns the chunk's size. */
ZTRACE__FN size_t ztrace__seal_chunk(uint8_t *chunk, uint32_t run, size_t head_size,
                                     size_t body_size) {
    const uint8_t *head = chunk + ZTRACE__CHUNK_FRAME_SIZE;
    ztrace__chunk_frame frame = {run, (uint32_t)head_size, (uint32_t)body_size, 0, 0};
    frame.body_sum = ztrace__body_sum(head + head_size, body_size);
    frame.head_sum = ztrace__head_sum(&frame, head);
    ztrace__store64(chunk, ZTRACE__SYNC | (uint64_t)run << 32);
    ztrace__store64(chunk + 8, frame.head_size | (uint64_t)frame.body_size << 32);
    ztrace__store64(chunk + 16, frame.head_sum | (uint64_t)frame.body_sum << 32);
    return ZTRACE__CHUNK_FRAME_SIZE + head_size + body_size;
}

/* Returns whether a chunk may begin with these bytes; its checksums decide. */
ZTRACE__FN int ztrace__get_chunk_frame(const uint8_t bytes[ZTRACE__CHUNK_FRAME_SIZE],
                                       ztrace__chunk_frame *frame) {
    uint64_t first = ztrace__load64(bytes), sizes = ztrace__load64(bytes + 8),
             sums = ztrace__load64(bytes + 16);
    frame->run = (uint32_t)(first >> 32);
    frame->head_size = (uint32_t)sizes;
    frame->body_size = (uint32_t)(sizes >> 32);
    frame->head_sum = (uint32_t)sums;
    frame->body_sum = (uint32_t)(sums >> 32);
    return (uint32_t)first == ZTRACE__SYNC && frame->head_size <= ZTRACE__MAX_CHUNK_PART &&
           frame->body_size <= ZTRACE__MAX_CHUNK_PART;
}

#endif
/* A stack is an array of 64-bit frames, innermost first. A frame is one of:
 *
 *   0                          the stack goes on, but could not be followed or was too deep
 *   below 2^40                 a site id: a frame of a script
 *   module << 40 | offset      code in a module: its link-time address in ELF, else from the start
 *   2^63 | address             code outside any module, such as a JIT's
 *
 * Addresses lie inside the instruction meant: a return address is stored less one. Naming the
 * module keeps a frame right after its library is unloaded and another takes the address. */
#ifndef ZTRACE__FRAME_H
#define ZTRACE__FRAME_H

#define ZTRACE__FRAME_CUT 0
#define ZTRACE__FRAME_MODULE_SHIFT 40
#define ZTRACE__FRAME_OFFSET_MASK ((1ULL << ZTRACE__FRAME_MODULE_SHIFT) - 1)
#define ZTRACE__FRAME_ABSOLUTE (1ULL << 63)

enum {
    ZTRACE__DEFAULT_FRAMES = 128,
    ZTRACE__MAX_FRAMES = 1024
};

#endif

enum {
    ZTRACE__DICTIONARY_SLOTS = 1 << 17,
    ZTRACE__DICTIONARY_FULL = 1 << 16 /* a chunk adds half as many at most */
};

/* Stacks are told apart by a 64-bit hash, so none has to be kept. */
typedef struct ztrace__dictionary {
    uint32_t id, count, written;
    uint32_t previous_count;
    const uint64_t *previous; /* the last new stack of this chunk */
    ztrace__out out;
    uint64_t hashes[ZTRACE__DICTIONARY_SLOTS];
    uint32_t slots[ZTRACE__DICTIONARY_SLOTS]; /* an index + 1 */
    uint8_t bytes[ZTRACE__COLUMN_LIMIT * 10];
} ztrace__dictionary;

/* The id must be new in the run. */
ZTRACE__FN void ztrace__reset_dictionary(ztrace__dictionary *dictionary, uint32_t id) {
    if (dictionary->count)
        memset(dictionary->slots, 0, sizeof dictionary->slots);
    dictionary->id = id;
    dictionary->count = 0;
}

ZTRACE__FN void ztrace__begin_stacks(ztrace__dictionary *dictionary) {
    dictionary->written = dictionary->count;
    dictionary->previous_count = 0;
    dictionary->out = ztrace__out_to(dictionary->bytes, sizeof dictionary->bytes);
}

/* Leaves out the outer frames that it shares with the stack before. */
ZTRACE__FN void ztrace__put_stack(ztrace__dictionary *dictionary, const uint64_t *frames,
                                  uint32_t count) {
    uint32_t shared = 0, before = dictionary->previous_count;
    while (shared < count && shared < before &&
           frames[count - 1 - shared] == dictionary->previous[before - 1 - shared])
        shared++;
    ztrace__put_number(&dictionary->out, count - shared);
    ztrace__put_number(&dictionary->out, shared);
    for (uint32_t i = 0; i < count - shared; i++) {
        ztrace__put_number(&dictionary->out, frames[i] >> ZTRACE__FRAME_MODULE_SHIFT);
        ztrace__put_number(&dictionary->out, frames[i] & ZTRACE__FRAME_OFFSET_MASK);
    }
    dictionary->previous = frames;
    dictionary->previous_count = count;
}

/* In two chains, since each step waits for the one before. */
ZTRACE__INLINE uint64_t ztrace__hash_stack(const uint64_t *frames, uint32_t count) {
    uint64_t even = ztrace__mix(0, count), odd = ztrace__mix(even, count % 2 ? frames[0] : 0);
    for (uint32_t i = count % 2; i < count; i += 2) {
        even = ztrace__mix(even, frames[i]);
        odd = ztrace__mix(odd, frames[i + 1]);
    }
    return ztrace__mix(ztrace__mix(1, even), odd);
}

ZTRACE__FN uint32_t ztrace__stack_index(ztrace__dictionary *dictionary, const uint64_t *frames,
                                        uint32_t count) {
    uint64_t hash = ztrace__hash_stack(frames, count);
    size_t slot = hash % ZTRACE__DICTIONARY_SLOTS;
    for (; dictionary->slots[slot]; slot = (slot + 1) % ZTRACE__DICTIONARY_SLOTS)
        if (dictionary->hashes[dictionary->slots[slot] - 1] == hash)
            return dictionary->slots[slot] - 1;
    ztrace__put_stack(dictionary, frames, count);
    dictionary->hashes[dictionary->count] = hash;
    dictionary->slots[slot] = ++dictionary->count;
    return dictionary->count - 1;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_new_stacks(ztrace__out *head,
                                                        const ztrace__dictionary *dictionary) {
    ztrace__entry entry;
    if (dictionary->count == dictionary->written)
        return;
    ztrace__new_entry(&entry, ZTRACE__STACKS_ENTRY);
    entry.numbers[0] = dictionary->id;
    entry.numbers[1] = dictionary->written;
    entry.numbers[2] = dictionary->count - dictionary->written;
    entry.texts[0] =
        ztrace__text_of(dictionary->bytes, (size_t)(dictionary->out.at - dictionary->bytes));
    ztrace__put_entry(head, &entry);
}

#endif
/* Writes a chunk's distinct texts: each is kept once, and their bytes go in columns of matches. */
#ifndef ZTRACE__ENCODE_TEXT_H
#define ZTRACE__ENCODE_TEXT_H

/* Writes a column: turns its values into lists of numbers that an entropy coder does well on. */
#ifndef ZTRACE__ENCODE_COLUMN_H
#define ZTRACE__ENCODE_COLUMN_H

/* Writes a list of numbers with a Huffman code made for it. */
#ifndef ZTRACE__ENCODE_NUMBERS_H
#define ZTRACE__ENCODE_NUMBERS_H


/* With no branch, as small and large values often come mixed. */
ZTRACE__INLINE unsigned ztrace__extra_bits(uint64_t value) {
    return (ZTRACE__HIGH_BIT(value | 256) - 1) & (0U - (value > 255));
}

ZTRACE__INLINE unsigned ztrace__symbol_of(uint64_t value) {
    unsigned extra = ztrace__extra_bits(value);
    return (unsigned)(value >> extra) + 2 * extra + (240 & (0U - (value > 255)));
}

ZTRACE__FN void ztrace__sort(uint32_t *keys, size_t count) {
    for (size_t gap = 40; gap; gap /= 3) {
        for (size_t i = gap; i < count; i++) {
            uint32_t key = keys[i];
            size_t at = i;
            for (; at >= gap && keys[at - gap] > key; at -= gap)
                keys[at] = keys[at - gap];
            keys[at] = key;
        }
    }
}

/* Huffman's tree over leaves sorted by count (count << 9 | symbol), each count raised by `boost`.
 * Returns the longest code's length. `nodes` is room for the inner nodes' weights, and then their
 * depths: this may run on a thread with 16 KB of stack. */
ZTRACE__FN unsigned ztrace__tree_depths(const uint32_t *leaves, size_t count, uint32_t boost,
                                        uint32_t *nodes, uint8_t *lengths) {
    uint16_t leaf_parents[ZTRACE__SYMBOLS] = {0}, node_parents[ZTRACE__SYMBOLS] = {0};
    size_t leaf = 0, inner = 0, root = count - 2;
    for (size_t node = 0; node <= root; node++) {
        nodes[node] = 0;
        for (int child = 0; child < 2; child++) {
            uint32_t weight = leaf < count ? (leaves[leaf] >> 9) + boost : UINT32_MAX;
            int is_leaf = inner == node || weight <= nodes[inner];
            nodes[node] += is_leaf ? weight : nodes[inner];
            *(is_leaf ? &leaf_parents[leaf++] : &node_parents[inner++]) = (uint16_t)node;
        }
    }
    nodes[root] = 0;
    for (size_t node = root; node--;)
        nodes[node] = nodes[node_parents[node]] + 1;
    for (size_t i = 0; i < count; i++)
        lengths[leaves[i] & 511] = (uint8_t)(nodes[leaf_parents[i]] + 1);
    return nodes[leaf_parents[0]] + 1;
}

/* At least two symbols get a code. Boosting the rare ones flattens a tree that is too deep.
 * Spoils `counts`. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__code_lengths(uint32_t *counts, size_t total,
                                                      uint8_t *lengths) {
    uint32_t leaves[ZTRACE__SYMBOLS];
    size_t used = 0;
    memset(lengths, 0, ZTRACE__SYMBOLS);
    for (uint32_t symbol = 0; symbol < ZTRACE__SYMBOLS; symbol++)
        if (counts[symbol])
            leaves[used++] = counts[symbol] << 9 | symbol;
    if (used < 2)
        leaves[used++] = counts[0] ? 1 : 0;
    ztrace__sort(leaves, used);
    uint32_t boost = (uint32_t)(total >> (ZTRACE__MAX_CODE_BITS + 1));
    while (ztrace__tree_depths(leaves, used, boost, counts, lengths) > ZTRACE__MAX_CODE_BITS)
        boost = boost * 2 + 1;
}

typedef struct ztrace__bits {
    uint8_t *at;
    uint64_t pending;
    unsigned count;
} ztrace__bits;

/* Up to 56 bits. Always stores 8 bytes. */
ZTRACE__INLINE void ztrace__put_bits(ztrace__bits *bits, uint64_t value, unsigned count) {
    bits->pending |= value << bits->count;
    bits->count += count;
    ztrace__store64(bits->at, bits->pending);
    bits->at += bits->count >> 3;
    bits->pending >>= bits->count & 56;
    bits->count &= 7;
}

ZTRACE__FN void ztrace__put_lengths(ztrace__bits *bits, const uint8_t *lengths) {
    for (unsigned symbol = 0; symbol < ZTRACE__SYMBOLS;) {
        unsigned zeros = 0;
        while (zeros < 256 && symbol + zeros < ZTRACE__SYMBOLS && !lengths[symbol + zeros])
            zeros++;
        int is_run = zeros > 3;
        ztrace__put_bits(bits, is_run ? ZTRACE__ZERO_RUN | (zeros - 1) << 4 : lengths[symbol],
                         is_run ? 12 : 4);
        symbol += is_run ? zeros : 1;
    }
}

ZTRACE__INLINE int ztrace__are_bytes(const uint64_t four[4]) {
    return (four[0] | four[1] | four[2] | four[3]) < 256;
}

/* In four tables, as counting a symbol has to wait for the last time that it was counted. */
ZTRACE__HOT void ztrace__count_symbols(const uint64_t *values, size_t count, uint32_t *counts) {
    uint16_t lanes[4][ZTRACE__SYMBOLS] = {{0}};
    for (size_t i = 0; i < count; i += 4) {
        const uint64_t *four = values + i;
        if (i + 4 <= count && ztrace__are_bytes(four)) {
            uint64_t a = four[0], b = four[1], c = four[2], d = four[3];
            lanes[0][a]++, lanes[1][b]++, lanes[2][c]++, lanes[3][d]++;
        } else {
            for (size_t k = 0; k < ZTRACE__MIN(count - i, 4); k++)
                lanes[k][ztrace__symbol_of(four[k])]++;
        }
    }
    for (size_t i = 0; i < ZTRACE__SYMBOLS; i++)
        counts[i] = (uint32_t)lanes[0][i] + lanes[1][i] + lanes[2][i] + lanes[3][i];
}

typedef struct ztrace__code_table {
    uint16_t codes[ZTRACE__SYMBOLS];
    uint8_t lengths[ZTRACE__SYMBOLS];
} ztrace__code_table;

ZTRACE__INLINE void ztrace__put_four_bytes(ztrace__bits *bits, const ztrace__code_table *table,
                                           const uint64_t four[4]) {
    const uint16_t *codes = table->codes;
    unsigned first = table->lengths[four[0]], second = first + table->lengths[four[1]],
             third = second + table->lengths[four[2]];
    ztrace__put_bits(bits,
                     codes[four[0]] | (uint64_t)codes[four[1]] << first |
                         (uint64_t)codes[four[2]] << second | (uint64_t)codes[four[3]] << third,
                     third + table->lengths[four[3]]);
}

ZTRACE__INLINE void ztrace__put_coded(ztrace__bits *bits, const ztrace__code_table *table,
                                      uint64_t value) {
    unsigned symbol = ztrace__symbol_of(value), length = table->lengths[symbol],
             extra = ztrace__extra_bits(value);
    uint64_t low = value & ((1ULL << extra) - 1);
    if (ZTRACE__LIKELY(extra <= 45)) {
        ztrace__put_bits(bits, table->codes[symbol] | low << length, length + extra);
    } else {
        ztrace__put_bits(bits, table->codes[symbol] | (low & 0xffffffffU) << length, length + 32);
        ztrace__put_bits(bits, low >> 32, extra - 32);
    }
}

ZTRACE__FN void ztrace__put_huffman(ztrace__out *out, const uint64_t *values, size_t count) {
    uint32_t counts[ZTRACE__SYMBOLS];
    ztrace__code_table table;
    if ((size_t)(out->end - out->at) < count * 10 + ZTRACE__SYMBOLS) {
        out->failed = 1;
        return;
    }
    ztrace__count_symbols(values, count, counts);
    ztrace__code_lengths(counts, count, table.lengths);
    ztrace__canonical_codes(table.lengths, table.codes);
    ztrace__bits start = {out->at, 0, 0};
    ztrace__put_lengths(&start, table.lengths);
    ztrace__bits bits = start; /* a copy whose address is not taken stays in registers */
    for (size_t i = 0; i < count; i += 4) {
        if (i + 4 <= count && ztrace__are_bytes(values + i))
            ztrace__put_four_bytes(&bits, &table, values + i);
        else
            for (size_t k = i; k < ZTRACE__MIN(count, i + 4); k++)
                ztrace__put_coded(&bits, &table, values[k]);
    }
    out->at = bits.at + (bits.count > 0);
}

/* Noise, such as the low bits of doubles, gains little from a code and is much quicker without.
 * Returns 0 if a sample says that a code would save an eighth. The first value is apart, as among
 * differences it is the one that is not. */
ZTRACE__FN int ztrace__put_noise(ztrace__out *out, const uint64_t *values, size_t count) {
    uint64_t any = 1;
    unsigned sampled = 0;
    for (size_t i = 1; i <= 32; i++)
        sampled += ZTRACE__HIGH_BIT(values[i * count / 33] | 1) + 1;
    if (sampled < 32 * 12)
        return 0;
    for (size_t i = 1; i < count; i++)
        any |= values[i];
    unsigned width = ZTRACE__HIGH_BIT(any) + 1, low = width > 56 ? 32 : width;
    if (sampled < 28 * width || (size_t)(out->end - out->at) < count * 8 + 16)
        return 0;
    ztrace__put_number(out, ZTRACE__AS_PACKED);
    ztrace__put_number(out, values[0]);
    ztrace__put_number(out, width);
    ztrace__bits bits = {out->at, 0, 0};
    for (size_t i = 1; i < count; i++) {
        ztrace__put_bits(&bits, values[i] & ((1ULL << low) - 1), low);
        if (width > low)
            ztrace__put_bits(&bits, values[i] >> 32, width - 32);
    }
    out->at = bits.at + (bits.count > 0);
    return 1;
}

/* The reader must know the count. */
ZTRACE__HOT void ztrace__put_numbers(ztrace__out *out, const uint64_t *values, size_t count) {
    size_t equal = 1;
    if (!count)
        return;
    while (equal < count && values[equal] == values[0])
        equal++;
    if (equal == count || count < 48) {
        ztrace__put_number(out, equal == count ? ZTRACE__AS_CONSTANT : ZTRACE__AS_VARINTS);
        for (size_t i = 0; i < (equal == count ? 1 : count); i++)
            ztrace__put_number(out, values[i]);
    } else if (!ztrace__put_noise(out, values, count)) {
        ztrace__put_number(out, ZTRACE__AS_HUFFMAN);
        ztrace__put_huffman(out, values, count);
    }
}

#endif

enum {
    ZTRACE__MATCH_HASH_BITS = 13,
    ZTRACE__TRIAL_VALUES = 1024,
    ZTRACE__HABIT_BITS = 8,
    ZTRACE__HABIT_USES = 15
};

typedef struct ztrace__way {
    uint8_t mode, window;
} ztrace__way;

typedef struct ztrace__habit {
    uint64_t key;
    size_t cost; /* bytes for 64 values, when the way was chosen */
    unsigned uses_left;
    ztrace__way way;
} ztrace__habit;

typedef struct ztrace__column_scratch {
    uint16_t
        recent[1 << ZTRACE__MATCH_HASH_BITS]; /* stale entries are harmless: matches are checked */
    ztrace__habit habits[1 << ZTRACE__HABIT_BITS];
    uint64_t trial[ZTRACE__TRIAL_VALUES];
    uint64_t literals[ZTRACE__COLUMN_LIMIT];
    uint64_t gaps[ZTRACE__COLUMN_LIMIT], lengths[ZTRACE__COLUMN_LIMIT],
        distances[ZTRACE__COLUMN_LIMIT];
} ztrace__column_scratch;

ZTRACE__FN void ztrace__take_differences(uint64_t *values, size_t count) {
    uint64_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = values[i];
        values[i] = ztrace__zigzag(value - previous);
        previous = value;
    }
}

/* A hash of the `window` values that end with this one, where `slide` is 64 / window - 1. */
ZTRACE__INLINE uint64_t ztrace__roll(uint64_t hash, uint64_t value, unsigned slide) {
    return (hash << slide << 1) + (value ^ value >> 29) * 0x2545f491U;
}

/* Greedy LZ77 with one probe, for matches of `window` values or more (1, 2, 4 or 8).
 * Returns the number of matches, and leaves the number of literals. */
ZTRACE__FN size_t ztrace__find_matches(ztrace__column_scratch *scratch, const uint64_t *values,
                                       size_t count, unsigned window, size_t *literal_count) {
    /* NOLINTNEXTLINE(*.DivideZero): a mode with matches has a window */
    const unsigned slide = 64 / window - 1;
    size_t matches = 0, literals = 0, copied = 0, hashed = 0, at = 0;
    uint64_t hash = 0;
    while (at + window <= count) {
        while (hashed < at + window)
            hash = ztrace__roll(hash, values[hashed++], slide);
        uint16_t *slot = &scratch->recent[hash * ZTRACE__GOLDEN >> (64 - ZTRACE__MATCH_HASH_BITS)];
        size_t from = *slot, length = 0;
        *slot = (uint16_t)at;
        while (from < at && at + length < count && values[from + length] == values[at + length])
            length++;
        if (length < window) {
            scratch->literals[literals++] = values[at++];
            continue;
        }
        for (; at > copied && from && values[from - 1] == values[at - 1]; length++)
            from--, at--, literals--;
        scratch->gaps[matches] = at - copied;
        scratch->lengths[matches] = length;
        scratch->distances[matches++] = at - from;
        hashed = copied = at += length;
    }
    while (at < count)
        scratch->literals[literals++] = values[at++];
    *literal_count = literals;
    return matches;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_matches(ztrace__out *out,
                                                     const ztrace__column_scratch *scratch,
                                                     size_t matches, size_t literals) {
    ztrace__put_number(out, matches);
    ztrace__put_number(out, literals);
    ztrace__put_numbers(out, scratch->gaps, matches);
    ztrace__put_numbers(out, scratch->lengths, matches);
    ztrace__put_numbers(out, scratch->distances, matches);
    ztrace__put_numbers(out, scratch->literals, literals);
}

/* Picks the three commonest values under 255 from a sample. Returns whether they are most of it. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__find_commonest(const uint64_t *values, size_t count,
                                                       uint8_t commonest[3]) {
    uint16_t counts[256] = {0};
    size_t sampled = 0, covered = 0;
    for (size_t i = 0; i < count; i += count / 1024 | 1, sampled++)
        counts[ZTRACE__MIN(values[i], 255)]++;
    for (int rank = 0; rank < 3; rank++) {
        unsigned best = 0;
        for (unsigned value = 1; value < 255; value++)
            best = counts[value] > counts[best] ? value : best;
        commonest[rank] = (uint8_t)best;
        covered += counts[best];
        counts[best] = 0;
    }
    return covered * 4 > sampled * 3;
}

/* Two bits a value, four to a symbol, so that a value can take less than one bit. */
ZTRACE__FN void ztrace__put_commonest(ztrace__out *out, ztrace__column_scratch *scratch,
                                      const uint64_t *values, size_t count,
                                      const uint8_t commonest[3]) {
    uint8_t ranks[256];
    size_t others = 0, symbols = count / 4;
    memset(ranks, 3, sizeof ranks);
    for (uint8_t rank = 0; rank < 3; rank++) {
        ranks[commonest[rank]] = rank;
        ztrace__put_number(out, commonest[rank]);
    }
    /* The others are picked out 32 values at a time: where loads may not pass stores, as in many
     * virtual machines, a store whose address depends on each value would stall the next. */
    for (size_t first = 0; first < symbols; first += 8) {
        const uint64_t *four = values + first * 4;
        uint64_t all = 0;
        for (size_t i = 0; i < 8 && first + i < symbols; i++, four += 4) {
#define ZTRACE__RANK(index) ((uint64_t)ranks[ZTRACE__MIN(four[index], 255)] << 2 * (index))
            uint64_t symbol = ZTRACE__RANK(0) | ZTRACE__RANK(1) | ZTRACE__RANK(2) | ZTRACE__RANK(3);
#undef ZTRACE__RANK
            scratch->gaps[first + i] = symbol;
            all |= symbol << 8 * i;
        }
        for (uint64_t rare = all & all >> 1 & 0x5555555555555555ULL; rare; rare &= rare - 1)
            scratch->literals[others++] = values[first * 4 + ZTRACE__LOW_BIT(rare) / 2];
    }
    for (size_t i = symbols * 4; i < count; i++)
        scratch->literals[others++] = values[i];
    ztrace__put_number(out, others);
    ztrace__put_numbers(out, scratch->gaps, symbols);
    ztrace__put_numbers(out, scratch->literals, others);
}

/* Spoils `values`, as do the others here. The low bits that the mode drops must be gone. */
ZTRACE__HOT void ztrace__put_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                    uint64_t *values, size_t count, unsigned mode,
                                    unsigned window) {
    if (!count)
        return;
    ztrace__put_number(out, mode);
    if (mode & ZTRACE__DIFFERENCES)
        ztrace__take_differences(values, count);
    if (!(mode & ZTRACE__MATCHES)) {
        ztrace__put_numbers(out, values, count);
        return;
    }
    size_t literals, matches = ztrace__find_matches(scratch, values, count, window, &literals);
    if (mode & ZTRACE__LITERAL_DIFFERENCES)
        ztrace__take_differences(scratch->literals, literals);
    ztrace__put_matches(out, scratch, matches, literals);
}

ZTRACE__FN void ztrace__put_time_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                        uint64_t *steps, size_t count) {
    uint8_t commonest[3];
    if (count >= 256 && ztrace__find_commonest(steps, count, commonest)) {
        ztrace__put_number(out, ZTRACE__COMMONEST);
        ztrace__put_commonest(out, scratch, steps, count, commonest);
    } else {
        ztrace__put_column(out, scratch, steps, count, 0, 0);
    }
}

/* Returns how many low bits were zero in every value. */
ZTRACE__FN unsigned ztrace__drop_low_zeros(uint64_t *values, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count && !(any & 1); i++)
        any |= values[i];
    unsigned shift = any ? ZTRACE__LOW_BIT(any) : 0;
    for (size_t i = 0; shift && i < count; i++)
        values[i] >>= shift;
    return shift;
}

/* Tries each way on a sample. The later ones are slower, and must save a sixteenth. */
ZTRACE__FN ZTRACE__NOINLINE ztrace__way ztrace__best_way(const ztrace__out *out,
                                                         ztrace__column_scratch *scratch,
                                                         const uint64_t *values, size_t count) {
    static const ztrace__way ways[] = {{0, 0},
                                       {ZTRACE__DIFFERENCES, 0},
                                       {ZTRACE__MATCHES, 4},
                                       {ZTRACE__DIFFERENCES | ZTRACE__MATCHES, 2},
                                       {ZTRACE__MATCHES | ZTRACE__LITERAL_DIFFERENCES, 1}};
    size_t sample = ZTRACE__MIN(count, (size_t)ZTRACE__TRIAL_VALUES), best = 0, least = SIZE_MAX;
    for (size_t way = 0; count > 1 && way < (count < 48 ? 2 : ZTRACE__COUNT(ways)); way++) {
        ztrace__out trial = *out;
        memcpy(scratch->trial, values + (count - sample) / 2, sample * sizeof *values);
        ztrace__put_column(&trial, scratch, scratch->trial, sample, ways[way].mode,
                           ways[way].window);
        if ((size_t)(trial.at - out->at) < least - least / 16) {
            least = (size_t)(trial.at - out->at);
            best = way;
        }
    }
    return ways[best];
}

/* For values of any sort. `key` says which column this is, from chunk to chunk: trials cost as much
 * as all the rest, so a long column's way is kept for as long as it does about as well. */
ZTRACE__HOT void ztrace__put_value_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                          uint64_t *values, size_t count, uint64_t key) {
    ztrace__habit *habit = &scratch->habits[key * ZTRACE__GOLDEN >> (64 - ZTRACE__HABIT_BITS)];
    unsigned shifted = ztrace__drop_low_zeros(values, count) * ZTRACE__SHIFT_UNIT;
    int is_long = count > ZTRACE__TRIAL_VALUES / 4,
        is_known = is_long && habit->key == key && habit->uses_left;
    ztrace__way way = is_known ? habit->way : ztrace__best_way(out, scratch, values, count);
    const uint8_t *start = out->at;
    ztrace__put_column(out, scratch, values, count, way.mode + shifted, way.window);
    if (!is_long)
        return;
    size_t cost = (size_t)(out->at - start) * 64 / count;
    if (is_known) {
        habit->uses_left = cost > habit->cost + habit->cost / 8 ? 0 : habit->uses_left - 1;
    } else {
        ztrace__habit fresh = {key, cost, ZTRACE__HABIT_USES, way};
        *habit = fresh;
    }
}

#endif

enum {
    ZTRACE__TEXT_SLOTS = 1 << 16,
    ZTRACE__LEAST_BYTE_MATCH = 6
};

/* A column of values goes by its code, which is larger. */
enum {
    ZTRACE__TEXTS_KEY,
    ZTRACE__SIZES_KEY,
    ZTRACE__STACKS_KEY
};

/* They point into the blocks, where each is padded to a word. */
typedef struct ztrace__texts {
    uint32_t count, distinct_count;
    uint16_t slots[ZTRACE__TEXT_SLOTS]; /* an index + 1 */
    struct {
        const char *data;
        uint32_t size, slot;
    } distinct[ZTRACE__COLUMN_LIMIT / 2];
    uint64_t references[ZTRACE__COLUMN_LIMIT / 2];
    uint8_t bytes[ZTRACE__COLUMN_LIMIT];
} ztrace__texts;

ZTRACE__FN void ztrace__clear_texts(ztrace__texts *texts) {
    for (size_t i = 0; i < texts->distinct_count; i++)
        texts->slots[texts->distinct[i].slot] = 0;
    texts->count = texts->distinct_count = 0;
}

/* Takes 32 bytes a step, overlapping at the end, so that most lengths branch alike. */
ZTRACE__INLINE uint64_t ztrace__hash_padded(ztrace__text text) {
    uint64_t hash = text.size;
    if (text.size < 8)
        return text.size ? ztrace__mix(hash, ztrace__load64(text.data) << (64 - 8 * text.size)) : 0;
    for (size_t at = 0, last = text.size - 8; at < text.size; at += 32) {
#define ZTRACE__WORD_AT(offset) ztrace__load64(text.data + ZTRACE__MIN(at + (offset), last))
        uint64_t first = ztrace__mix(ztrace__mix(hash, ZTRACE__WORD_AT(0)), ZTRACE__WORD_AT(8));
        hash = first + ztrace__mix(ztrace__mix(1, ZTRACE__WORD_AT(16)), ZTRACE__WORD_AT(24));
#undef ZTRACE__WORD_AT
    }
    return hash;
}

/* Its reference is 0 if it is new in this chunk, else its index + 1. */
ZTRACE__INLINE void ztrace__add_text(ztrace__texts *texts, ztrace__text text) {
    uint32_t slot = (uint32_t)(ztrace__hash_padded(text) * ZTRACE__GOLDEN >> 48), seen;
    while ((seen = texts->slots[slot]) != 0 &&
           (texts->distinct[seen - 1].size != text.size ||
            memcmp(texts->distinct[seen - 1].data, text.data, text.size) != 0))
        slot = (slot + 1) % ZTRACE__TEXT_SLOTS;
    texts->references[texts->count++] = seen;
    if (seen)
        return;
    texts->distinct[texts->distinct_count].data = text.data;
    texts->distinct[texts->distinct_count].size = (uint32_t)text.size;
    texts->distinct[texts->distinct_count].slot = slot;
    texts->slots[slot] = (uint16_t)++texts->distinct_count;
}

/* How many bytes are the same from these two places on, short of the last word. */
ZTRACE__INLINE size_t ztrace__same_bytes(const uint8_t *from, const uint8_t *at,
                                         const uint8_t *last) {
    size_t length = 0;
    for (uint64_t change; at + length <= last; length += 8)
        if ((change = ztrace__load64(from + length) ^ ztrace__load64(at + length)) != 0)
            return length + ZTRACE__LOW_BIT(change) / 8;
    return length;
}

/* As ztrace__find_matches, eight bytes at a time. The longer nothing matches, as in a picture, the
 * more places it passes over. */
ZTRACE__FN size_t ztrace__find_byte_matches(ztrace__column_scratch *scratch, const uint8_t *bytes,
                                            size_t count, size_t *literal_count) {
    size_t matches = 0, literals = 0, copied = 0;
    for (size_t at = 0, misses = 0; at + 8 <= count;) {
        uint64_t start = ztrace__load64(bytes + at) << (64 - 8 * ZTRACE__LEAST_BYTE_MATCH);
        uint16_t *slot = &scratch->recent[start * ZTRACE__GOLDEN >> (64 - ZTRACE__MATCH_HASH_BITS)];
        size_t from = ZTRACE__MIN(*slot, at);
        *slot = (uint16_t)at;
        if ((ztrace__load64(bytes + from) << (64 - 8 * ZTRACE__LEAST_BYTE_MATCH) != start) |
            (from == at)) {
            at += 1 + misses++ / 16;
            continue;
        }
        size_t length = ztrace__same_bytes(bytes + from, bytes + at, bytes + count - 8);
        for (; at > copied && from && bytes[from - 1] == bytes[at - 1]; length++)
            from--, at--;
        scratch->gaps[matches] = at - copied;
        scratch->lengths[matches] = length;
        scratch->distances[matches++] = at - from;
        while (copied < at)
            scratch->literals[literals++] = bytes[copied++];
        copied = at += length;
        misses = 0;
    }
    while (copied < count)
        scratch->literals[literals++] = bytes[copied++];
    *literal_count = literals;
    return matches;
}

ZTRACE__HOT void ztrace__put_byte_column(ztrace__out *out, ztrace__column_scratch *scratch,
                                         const uint8_t *bytes, size_t count) {
    size_t literals, matches = ztrace__find_byte_matches(scratch, bytes, count, &literals);
    ztrace__put_number(out, ZTRACE__MATCHES);
    ztrace__put_matches(out, scratch, matches, literals);
}

/* `column` is room for a column. */
ZTRACE__FN void ztrace__put_texts(ztrace__out *out, ztrace__column_scratch *scratch,
                                  ztrace__texts *texts, uint64_t *column) {
    size_t filled = 0;
    ztrace__put_value_column(out, scratch, texts->references, texts->count, ZTRACE__TEXTS_KEY);
    for (size_t i = 0; i < texts->distinct_count; i++)
        column[i] = texts->distinct[i].size;
    ztrace__put_value_column(out, scratch, column, texts->distinct_count, ZTRACE__SIZES_KEY);
    for (size_t i = 0; i < texts->distinct_count; i++) {
        for (size_t done = 0, part; done < texts->distinct[i].size; done += part) {
            part = ZTRACE__MIN(texts->distinct[i].size - done, sizeof texts->bytes - filled);
            memcpy(texts->bytes + filled, texts->distinct[i].data + done, part);
            if ((filled += part) == sizeof texts->bytes) {
                ztrace__put_byte_column(out, scratch, texts->bytes, filled);
                filled = 0;
            }
        }
    }
    if (filled)
        ztrace__put_byte_column(out, scratch, texts->bytes, filled);
}

#endif
/* The live file: blocks of one size, in the writer's byte order. The first holds the header. The
 * writer keeps an exclusive flock on it while it lives.
 *
 * A stream is what one thread or fiber records, as a sequence of words (word.h). A block holds a
 * run of them, beginning with a TIME record; no record crosses a block. It is freed only after its
 * words are in a chunk. To read a running program, then:
 *
 *   1. for each block, copy the header, then the published words, then the header again, and keep
 *      it if `stream` and `position` have not changed;
 *   2. do that again, and keep only these copies, up to each stream's highest `position` in the
 *      first round: before a newer block one may have been missed, or copied unfinished;
 *   3. do the same for the spool blocks, and read the trace;
 *   4. from each stream's blocks take the words that no chunk has.
 *
 * A spool's blocks hold bytes, `position` counting bytes: whole chunks, but for the oldest. */
#ifndef ZTRACE__LIVE_H
#define ZTRACE__LIVE_H


#define ZTRACE__LIVE_MAGIC "\x89ZTLIVE\n"
#define ZTRACE__LIVE_SUFFIX ".live"

enum {
    ZTRACE__BLOCK_SIZE = 16384,
    ZTRACE__BLOCK_WORDS = (ZTRACE__BLOCK_SIZE - 128) / 8,
    ZTRACE__NAME_WORDS = 12
};

/* `ztrace control` writes a command as text and raises `asked`. The process sets `taken`,
 * overwrites the text with its reply, and then sets `answered` to the same number. */
typedef struct ztrace__mailbox {
    uint32_t asked, taken, answered;
    uint32_t refused, size;
    char text[ZTRACE__BLOCK_SIZE - 256];
} ztrace__mailbox;

typedef struct ztrace__live_header {
    char magic[8];
    uint32_t version; /* the trace's major version */
    uint32_t run;
    uint64_t dropped; /* so far; a zone counts once */
    ztrace__mailbox mailbox;
} ztrace__live_header;

typedef struct ztrace__block_header {
    uint32_t stream;    /* 0 in a free block; stored last */
    uint32_t published; /* bytes in use */
    uint32_t unused;
    uint32_t kind, tid, parent;        /* as in the stream's entry */
    uint64_t position;                 /* the stream's words before this block */
    uint64_t name[ZTRACE__NAME_WORDS]; /* bytes, up to a NUL if there is one */
} ztrace__block_header;

typedef struct ztrace__block {
    ztrace__block_header header;
    uint64_t words[ZTRACE__BLOCK_WORDS];
} ztrace__block;

ZTRACE__STATIC_ASSERT(block_size, sizeof(ztrace__block) == ZTRACE__BLOCK_SIZE);

typedef struct ztrace__record {
    uint64_t code;
    const uint64_t *values, *frames;
    ztrace__text text;
    uint32_t frame_count;
} ztrace__record;

/* Takes apart the record at `at`. Returns the next, or NULL if it does not fit before `end`. */
ZTRACE__INLINE const uint64_t *ztrace__get_record(const uint64_t *at, const uint64_t *end,
                                                  ztrace__record *record) {
    record->code = *at++ & ZTRACE__CODE_MASK;
    record->values = record->frames = at;
    record->text = ztrace__text_of(at, 0);
    record->frame_count = 0;
    if (ZTRACE__CODE_VALUES(record->code) > (size_t)(end - at))
        return NULL;
    at += ZTRACE__CODE_VALUES(record->code);
    if (record->code & ZTRACE__WITH_TEXT) {
        if (at == end || *at > (uint64_t)(end - at - 1) * 8)
            return NULL;
        record->text = ztrace__text_of(at + 1, (size_t)*at);
        at += 1 + ZTRACE__TEXT_WORDS(*at);
    }
    if (record->code & ZTRACE__WITH_STACK) {
        if (at == end || *at >= (uint64_t)(end - at) || *at > ZTRACE__MAX_FRAMES)
            return NULL;
        record->frame_count = (uint32_t)*at;
        record->frames = at + 1;
        at += 1 + *at;
    }
    return at;
}

#endif

enum {
    ZTRACE__SLOT_BITS = 17
};

/* Large, but a page is touched only when it is needed. */
typedef struct ztrace__payload {
    uint32_t shape_count, group_count, row_count, stack_count;
    uint32_t group_of_kind[ZTRACE__KIND_LIMIT]; /* an index + 1, as in the slots */
    uint32_t shape_slots[1 << ZTRACE__SLOT_BITS];
    struct {
        ztrace__shape shape;
        uint32_t slot, traits;
    } shapes[ZTRACE__COLUMN_LIMIT];
    ztrace__group groups[ZTRACE__COLUMN_LIMIT];
    uint64_t first_codes[ZTRACE__COLUMN_LIMIT]; /* of each group */
    struct {
        const uint64_t *values;
        size_t group;
    } rows[ZTRACE__COLUMN_LIMIT / 2];
    ztrace__texts texts;
    uint64_t stacks[ZTRACE__COLUMN_LIMIT / 2];
    uint64_t columns[ZTRACE__COLUMN_LIMIT];
} ztrace__payload;

ZTRACE__FN void ztrace__clear_payload(ztrace__payload *payload) {
    for (size_t i = 0; i < payload->shape_count; i++)
        payload->shape_slots[payload->shapes[i].slot] = 0;
    ztrace__clear_texts(&payload->texts);
    memset(payload, 0, offsetof(ztrace__payload, shape_slots));
}

ZTRACE__INLINE size_t ztrace__next_slot(size_t slot) {
    return (slot + 1) & ((1U << ZTRACE__SLOT_BITS) - 1);
}

ZTRACE__COLD uint32_t ztrace__add_shape(ztrace__payload *payload, uint64_t code, size_t slot) {
    uint32_t index = payload->shape_count++, width = ZTRACE__CODE_VALUES(code);
    uint32_t kind = ZTRACE__CODE_KIND(code), traits = ztrace__kind_traits(kind);
    uint32_t *group = &payload->group_of_kind[kind];
    if (!*group || payload->groups[*group - 1].width != width || (traits & ZTRACE__PER_SITE)) {
        payload->groups[payload->group_count].width = width;
        payload->groups[payload->group_count].rows = 0;
        payload->first_codes[payload->group_count] = code;
        *group = ++payload->group_count;
    }
    payload->shapes[index].shape.code = code;
    payload->shapes[index].shape.group = *group - 1;
    payload->shapes[index].slot = (uint32_t)slot;
    payload->shapes[index].traits = traits;
    payload->shape_slots[slot] = index + 1;
    return index;
}

ZTRACE__INLINE size_t ztrace__shape_slot(uint64_t code) {
    return (size_t)(code * ZTRACE__GOLDEN >> (64 - ZTRACE__SLOT_BITS));
}

ZTRACE__INLINE uint32_t ztrace__shape_index(ztrace__payload *payload, uint64_t code) {
    size_t slot = ztrace__shape_slot(code);
    for (; payload->shape_slots[slot]; slot = ztrace__next_slot(slot))
        if (payload->shapes[payload->shape_slots[slot] - 1].shape.code == code)
            return payload->shape_slots[slot] - 1;
    return ztrace__add_shape(payload, code, slot);
}

/* Returns the record's shape. */
ZTRACE__INLINE uint32_t ztrace__add_payload(ztrace__payload *payload,
                                            ztrace__dictionary *dictionary,
                                            const ztrace__record *record) {
    uint32_t shape = ztrace__shape_index(payload, record->code);
    if (ZTRACE__CODE_VALUES(record->code)) {
        payload->rows[payload->row_count].values = record->values;
        payload->rows[payload->row_count++].group = payload->shapes[shape].shape.group;
        payload->groups[payload->shapes[shape].shape.group].rows++;
    }
    if (record->code & ZTRACE__WITH_TEXT)
        ztrace__add_text(&payload->texts, record->text);
    if (record->code & ZTRACE__WITH_STACK)
        payload->stacks[payload->stack_count++] =
            ztrace__stack_index(dictionary, record->frames, record->frame_count);
    return shape;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_shapes(ztrace__out *out,
                                                    const ztrace__payload *payload) {
    ztrace__put_number(out, payload->shape_count);
    for (size_t i = 0; i < payload->shape_count; i++) {
        ztrace__put_number(out, payload->shapes[i].shape.code);
        ztrace__put_number(out, payload->shapes[i].shape.group);
    }
}

ZTRACE__HOT void ztrace__fill_columns(ztrace__payload *payload) {
    ztrace__place_groups(payload->groups, payload->group_count);
    for (size_t row = 0, count = payload->row_count; row < count; row++) {
        ztrace__group *group = &payload->groups[payload->rows[row].group];
        const uint64_t *values = payload->rows[row].values;
        size_t width = group->width, rows = group->rows;
        uint64_t *cell = payload->columns + group->next++;
        cell[0] = values[0];
        if (width > 1)
            cell[rows] = values[1];
        for (size_t i = 2; i < width; i++)
            cell[i * rows] = values[i];
    }
}

ZTRACE__FN void ztrace__put_values(ztrace__out *out, ztrace__column_scratch *scratch,
                                   ztrace__payload *payload) {
    uint64_t *column = payload->columns;
    ztrace__fill_columns(payload);
    for (size_t index = 0; index < payload->group_count; index++) {
        const ztrace__group *group = &payload->groups[index];
        for (size_t i = 0; i < group->width; i++, column += group->rows)
            ztrace__put_value_column(out, scratch, column, group->rows,
                                     payload->first_codes[index] * 64 + i);
    }
}

ZTRACE__FN void ztrace__put_payload(ztrace__out *out, ztrace__column_scratch *scratch,
                                    ztrace__payload *payload) {
    ztrace__put_values(out, scratch, payload);
    ztrace__put_texts(out, scratch, &payload->texts, payload->columns);
    ztrace__put_value_column(out, scratch, payload->stacks, payload->stack_count,
                             ZTRACE__STACKS_KEY);
}

#endif
/* Leaves out zones that are too short, with their annotations. It works on a copy of a chunk's
 * records, where it turns those into entries, which the encoder passes over. A short zone that
 * spans two chunks stays, and is hidden by the reader. */
#ifndef ZTRACE__ENCODE_SIEVE_H
#define ZTRACE__ENCODE_SIEVE_H


typedef struct ztrace__sieve {
    uint64_t least; /* in ticks */
    size_t size, pending_count;
    struct {
        uint64_t *word, start;       /* start: 0 for an annotation */
    } pending[ZTRACE__COLUMN_LIMIT]; /* the open zones' records */
    uint64_t words[ZTRACE__COLUMN_LIMIT];
} ztrace__sieve;

ZTRACE__FN void ztrace__sift_zone(ztrace__sieve *sieve, uint64_t *end, uint64_t ticks) {
    const uint64_t erased = ZTRACE__CODE(ZTRACE__ENTRY, 0, 0);
    size_t count = sieve->pending_count, begin = count;
    while (begin && !sieve->pending[--begin].start)
        continue;
    sieve->pending_count = begin;
    if (!count || !sieve->pending[begin].start ||
        (int64_t)(ticks - sieve->pending[begin].start) >= (int64_t)sieve->least)
        return;
    *end |= erased;
    while (begin < count)
        *sieve->pending[begin++].word |= erased;
}

/* A zone that did not end properly stays, so those around it must too. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__sift(ztrace__sieve *sieve, const uint64_t *record,
                                              size_t size, uint64_t ticks) {
    uint64_t *word = sieve->words + sieve->size, code = *record & ZTRACE__CODE_MASK;
    unsigned traits = ztrace__kind_traits(ZTRACE__CODE_KIND(code));
    while (size--)
        sieve->words[sieve->size++] = *record++;
    if (!code) {
        ztrace__sift_zone(sieve, word, ticks);
    } else if (traits & ZTRACE__CLOSES) {
        sieve->pending_count = 0;
    } else if (traits & (ZTRACE__OPENS | ZTRACE__ANNOTATES)) {
        sieve->pending[sieve->pending_count].word = word;
        sieve->pending[sieve->pending_count++].start = traits & ZTRACE__OPENS ? ticks : 0;
    }
}

#endif
/* How far a stream has been encoded, and which zones were open there. Each chunk carries the
 * outermost of those, so that they are known when the chunks before it are gone. */
#ifndef ZTRACE__PROGRESS_H
#define ZTRACE__PROGRESS_H


enum {
    ZTRACE__CARRIED_NAME_BYTES = 2 * ZTRACE__MAX_TEXT
};

typedef struct ztrace__open_zone {
    uint64_t start;
    uint32_t site, name_end; /* its run-time name begins where the one before ends */
} ztrace__open_zone;

/* All zero at the start of a stream. */
typedef struct ztrace__progress {
    uint64_t position, ticks, depth;
    size_t known; /* how many of the open zones are below */
    ztrace__open_zone open[ZTRACE__CARRIED_ZONES];
    char names[ZTRACE__CARRIED_NAME_BYTES];
} ztrace__progress;

ZTRACE__FN ztrace__text ztrace__open_name(const ztrace__progress *progress, size_t depth) {
    size_t begin = depth ? progress->open[depth - 1].name_end : 0;
    return ztrace__text_of(progress->names + begin, progress->open[depth].name_end - begin);
}

/* Returns 0 if there is no room. */
ZTRACE__FN int ztrace__carry_zone(ztrace__progress *progress, uint32_t site, uint64_t start,
                                  ztrace__text name) {
    size_t begin = progress->known ? progress->open[progress->known - 1].name_end : 0;
    if (progress->known == ZTRACE__CARRIED_ZONES || name.size > sizeof progress->names - begin)
        return 0;
    ztrace__open_zone *zone = &progress->open[progress->known++];
    zone->start = start;
    zone->site = site;
    zone->name_end = (uint32_t)(begin + name.size);
    memcpy(progress->names + begin, name.data, name.size);
    return 1;
}

ZTRACE__FN void ztrace__put_open_zones(ztrace__out *out, const ztrace__progress *progress) {
    uint64_t previous = 0;
    for (size_t depth = 0; depth < progress->known; depth++) {
        const ztrace__open_zone *zone = &progress->open[depth];
        ztrace__text name = ztrace__open_name(progress, depth);
        ztrace__put_number(out, (uint64_t)zone->site << 1 | (name.size > 0));
        ztrace__put_number(out, zone->start - previous);
        if (name.size)
            ztrace__put_text(out, name);
        previous = zone->start;
    }
}

/* Sets `known`, `open` and `names` from the text of an events entry. */
ZTRACE__FN void ztrace__get_open_zones(ztrace__text text, ztrace__progress *progress) {
    ztrace__in in = ztrace__in_from(text.data, text.size);
    uint64_t start = 0;
    progress->known = 0;
    while (in.at < in.end) {
        size_t site = ztrace__get_count(&in, 2 * ZTRACE__SITE_LIMIT - 1);
        start += ztrace__get_number(&in);
        ztrace__text name = site & 1 ? ztrace__get_text(&in) : ztrace__text_of("", 0);
        if (in.failed || !ztrace__carry_zone(progress, (uint32_t)(site >> 1), start, name))
            return;
    }
}

#endif

enum {
    ZTRACE__CLOCK_SPACING_NS = 100 * 1000 * 1000,
    ZTRACE__HEAD_ROOM = 2 << 20,
    ZTRACE__BODY_ROOM = 3 << 20
};

/* Must start as zeros. Large, but a page is touched only when it is needed. */
typedef struct ztrace__encoder {
    ztrace__progress *progress;
    ztrace__out head;
    uint64_t position, ticks, start;
    uint64_t pair[2], pair_written_ns; /* the latest reading of both clocks */
    int64_t depth, min_depth, annotated;
    size_t count, closes;
    int malformed; /* a block held something that is no record; the rest of it was left out */
    ztrace__text names[ZTRACE__CARRIED_ZONES]; /* of the last begin with a shape at each depth */
    uint64_t codes[ZTRACE__COLUMN_LIMIT], steps[ZTRACE__COLUMN_LIMIT];
    ztrace__column_scratch scratch;
    ztrace__payload payload;
    ztrace__sieve sieve; /* the caller may set `least` after ztrace__begin_chunk */
    ztrace__dictionary dictionary;
    uint8_t carried[ZTRACE__CARRIED_ZONES * 20 + ZTRACE__CARRIED_NAME_BYTES];
    uint8_t chunk[(size_t)ZTRACE__CHUNK_FRAME_SIZE + ZTRACE__HEAD_ROOM + ZTRACE__BODY_ROOM];
} ztrace__encoder;

/* The caller resets `dictionary` first if it has ZTRACE__DICTIONARY_FULL stacks or more, or if the
 * chunks that defined them may not be read with this one. */
ZTRACE__FN void ztrace__begin_chunk(ztrace__encoder *encoder, ztrace__progress *progress) {
    memset(encoder, 0, offsetof(ztrace__encoder, names));
    encoder->progress = progress;
    encoder->head = ztrace__out_to(encoder->chunk + ZTRACE__CHUNK_FRAME_SIZE, ZTRACE__HEAD_ROOM);
    encoder->position = progress->position;
    encoder->ticks = encoder->start = progress->ticks;
    encoder->depth = encoder->min_depth = (int64_t)progress->depth;
    memset(&encoder->sieve, 0, offsetof(ztrace__sieve, pending));
    ztrace__clear_payload(&encoder->payload);
    ztrace__begin_stacks(&encoder->dictionary);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_clock(ztrace__out *head, uint64_t ticks, uint64_t ns) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__CLOCK_ENTRY);
    entry.numbers[0] = ticks;
    entry.numbers[1] = ns;
    ztrace__put_entry(head, &entry);
}

ZTRACE__FN void ztrace__put_pair(ztrace__encoder *encoder) {
    if (encoder->pair[1] != encoder->pair_written_ns)
        ztrace__put_clock(&encoder->head, encoder->pair[0], encoder->pair[1]);
    encoder->pair_written_ns = encoder->pair[1];
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__add_pair(ztrace__encoder *encoder,
                                                  const uint64_t pair[2]) {
    if (!pair[1])
        return;
    if (pair[1] - encoder->pair_written_ns > ZTRACE__CLOCK_SPACING_NS)
        ztrace__put_pair(encoder);
    memcpy(encoder->pair, pair, sizeof encoder->pair);
}

/* The loop that nearly every event goes through: no branch and no address depends on the data. A
 * time before the last one (another core's counter lagged) becomes the last one. */
ZTRACE__INLINE const uint64_t *ztrace__add_plain_events(ztrace__encoder *encoder,
                                                        const uint64_t *at, const uint64_t *end,
                                                        uint64_t base) {
    size_t count = encoder->count;
    uint64_t last = encoder->ticks;
    int64_t depth = encoder->depth, min_depth = encoder->min_depth;
    for (; at < end && (*at & ZTRACE__CODE_MASK) < ZTRACE__SITE_LIMIT; at++, count++) {
        uint64_t site = ZTRACE__CODE_SITE(*at), ticks = base + (*at >> ZTRACE__TIME_SHIFT);

        ticks = ZTRACE__MAX(ticks, last);
        encoder->codes[count] = site;
        encoder->steps[count] = ticks - last;
        last = ticks;
        depth += 2 * (int64_t)(site != 0) - 1;
        min_depth = ZTRACE__MIN(min_depth, depth);
    }
    encoder->closes += (size_t)((int64_t)(count - encoder->count) - (depth - encoder->depth)) / 2;
    encoder->count = count;
    encoder->ticks = last;
    encoder->depth = depth;
    encoder->min_depth = min_depth;
    return at;
}

/* Returns its traits. */
ZTRACE__INLINE uint32_t ztrace__add_event(ztrace__encoder *encoder, const ztrace__record *record,
                                          uint64_t ticks) {
    uint32_t shape = ztrace__add_payload(&encoder->payload, &encoder->dictionary, record);
    uint32_t traits = encoder->payload.shapes[shape].traits;
    ticks = ZTRACE__MAX(ticks, encoder->ticks);
    encoder->codes[encoder->count] = ZTRACE__SITE_LIMIT + shape;
    encoder->steps[encoder->count++] = ticks - encoder->ticks;
    encoder->ticks = ticks;
    if (traits & ZTRACE__OPENS) {
        if ((uint64_t)encoder->depth < ZTRACE__CARRIED_ZONES)
            encoder->names[encoder->depth] = record->text;
        encoder->depth++;
    } else if (traits & ZTRACE__CLOSES) {
        encoder->depth--;
        encoder->closes++;
        encoder->min_depth = ZTRACE__MIN(encoder->min_depth, encoder->depth);
    } else if ((traits & ZTRACE__ANNOTATES) && encoder->depth > 0 &&
               (!encoder->annotated || encoder->depth < encoder->annotated)) {
        encoder->annotated = encoder->depth;
    }
    return traits;
}

/* The same for events of a known shape that carry only values and nest nothing. It follows
 * ztrace__add_event, which has noted the depth if `traits`, those of its event, let annotations in.
 */
ZTRACE__INLINE const uint64_t *ztrace__add_simple_events(ztrace__encoder *encoder,
                                                         const uint64_t *at, const uint64_t *end,
                                                         uint64_t base, uint32_t traits) {
    ztrace__payload *payload = &encoder->payload;
    size_t count = encoder->count, rows = payload->row_count, width = 0, group = 0;
    uint64_t last = encoder->ticks, code = UINT64_MAX, shape = 0;
    for (; at < end; at += 1 + width, count++) {
        if ((*at & ZTRACE__CODE_MASK) != code) {
            code = *at & ZTRACE__CODE_MASK;
            shape = payload->shape_slots[ztrace__shape_slot(code)];
            if (!shape-- || payload->shapes[shape].shape.code != code ||
                (code & (ZTRACE__WITH_TEXT | ZTRACE__WITH_STACK)) ||
                (payload->shapes[shape].traits &
                 (ZTRACE__OPENS | ZTRACE__CLOSES | (~traits & ZTRACE__ANNOTATES))))
                break;
            width = ZTRACE__CODE_VALUES(code);
            group = payload->shapes[shape].shape.group;
        }
        if (width >= (size_t)(end - at))
            break;
        uint64_t ticks = ZTRACE__MAX(base + (*at >> ZTRACE__TIME_SHIFT), last);
        encoder->codes[count] = ZTRACE__SITE_LIMIT + shape;
        encoder->steps[count] = ticks - last;
        last = ticks;
        if (width) {
            payload->rows[rows].values = at + 1;
            payload->rows[rows++].group = group;
            payload->groups[group].rows++;
        }
    }
    encoder->count = count;
    encoder->ticks = last;
    payload->row_count = (uint32_t)rows;
    return at;
}

/* Of the records before `fresh`, only the times count. */
ZTRACE__HOT void ztrace__add_words(ztrace__encoder *encoder, const uint64_t *at,
                                   const uint64_t *fresh, const uint64_t *end, int sifts) {
    uint64_t base = 0;
    while ((at = at < fresh || sifts ? at : ztrace__add_plain_events(encoder, at, end, base)) <
           end) {
        ztrace__record record;
        const uint64_t *next = ztrace__get_record(at, end, &record);
        uint64_t ticks = base + (*at >> ZTRACE__TIME_SHIFT);
        if (!next) {
            encoder->malformed = 1;
            return;
        }
        int is_time = record.code == ZTRACE__CODE(ZTRACE__TIME, 0, 2);
        base = is_time ? record.values[0] : base;
        if (ZTRACE__UNLIKELY(sifts) && (is_time || at >= fresh))
            ztrace__sift(&encoder->sieve, at, (size_t)(next - at), ticks);
        else if (is_time)
            ztrace__add_pair(encoder, record.values);
        else if (at >= fresh && ZTRACE__CODE_KIND(record.code) != ZTRACE__ENTRY)
            next = ztrace__add_simple_events(encoder, next, end, base,
                                             ztrace__add_event(encoder, &record, ticks));
        at = next;
    }
}

/* Adds the first `count` words of a block that begins at `position` in its stream, less those that
 * are encoded already. The block must not begin later than where the stream's progress stands, and
 * must stay as it is until the chunk is ended. */
ZTRACE__FN void ztrace__add_block(ztrace__encoder *encoder, const uint64_t *words, size_t count,
                                  uint64_t position) {
    if (encoder->position - position >= count)
        return;
    ztrace__add_words(encoder, words, words + (encoder->position - position), words + count,
                      encoder->sieve.least != 0);
    encoder->position = position + count;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_stream(ztrace__out *head,
                                                    const ztrace__block_header *stream) {
    ztrace__entry entry;
    const char *name = (const char *)stream->name;
    const char *end = (const char *)memchr(name, 0, sizeof stream->name);
    ztrace__new_entry(&entry, ZTRACE__STREAM_ENTRY);
    entry.numbers[0] = stream->stream;
    entry.numbers[1] = stream->kind;
    entry.numbers[2] = stream->tid;
    entry.numbers[3] = stream->parent;
    entry.texts[0] = ztrace__text_of(name, end ? (size_t)(end - name) : sizeof stream->name);
    ztrace__put_entry(head, &entry);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_summary(ztrace__encoder *encoder, uint32_t stream) {
    const ztrace__progress *progress = encoder->progress;
    ztrace__out carried = ztrace__out_to(encoder->carried, sizeof encoder->carried);
    ztrace__entry entry;
    uint64_t *numbers = entry.numbers;
    ztrace__new_entry(&entry, ZTRACE__EVENTS_ENTRY);
    numbers[ZTRACE__EVENTS_STREAM] = stream;
    numbers[ZTRACE__EVENTS_FROM] = progress->position;
    numbers[ZTRACE__EVENTS_WORDS] = encoder->position - progress->position;
    numbers[ZTRACE__EVENTS_START] = encoder->start;
    numbers[ZTRACE__EVENTS_SPAN] = encoder->ticks - encoder->start;
    numbers[ZTRACE__EVENTS_COUNT] = encoder->count;
    numbers[ZTRACE__EVENTS_ZONES] = (uint64_t)encoder->depth - progress->depth + encoder->closes;
    for (size_t i = 0; i < encoder->payload.shape_count; i++)
        numbers[ZTRACE__EVENTS_KINDS] |=
            1ULL << ZTRACE__CODE_KIND(encoder->payload.shapes[i].shape.code);
    numbers[ZTRACE__EVENTS_DEPTH] = progress->depth;
    numbers[ZTRACE__EVENTS_END_DEPTH] = (uint64_t)encoder->depth;
    numbers[ZTRACE__EVENTS_MIN_DEPTH] = (uint64_t)encoder->min_depth;
    numbers[ZTRACE__EVENTS_ANNOTATED] = (uint64_t)encoder->annotated;
    numbers[ZTRACE__EVENTS_DICTIONARY] = encoder->payload.stack_count ? encoder->dictionary.id : 0;
    ztrace__put_open_zones(&carried, progress);
    entry.texts[0] = ztrace__text_of(encoder->carried, (size_t)(carried.at - encoder->carried));
    ztrace__put_entry(&encoder->head, &entry);
}

/* More ends than begins: the stream was taken up in its middle, deeper than was thought. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__assume_outer_zones(ztrace__encoder *encoder) {
    encoder->progress->depth -= (uint64_t)encoder->min_depth;
    encoder->progress->known = 0;
    encoder->depth -= encoder->min_depth;
    encoder->min_depth = 0;
    encoder->annotated = 1;
}

/* Looks back from the end for the begins that are still open. Leaves their codes and starts. */
ZTRACE__FN void ztrace__find_open_begins(const ztrace__encoder *encoder, uint64_t *codes,
                                         uint64_t *starts) {
    int64_t depth = encoder->depth, wanted = depth - 1;
    uint64_t ticks = encoder->ticks;
    for (size_t i = encoder->count; wanted >= encoder->min_depth && i--;
         ticks -= encoder->steps[i]) {
        uint64_t code = encoder->codes[i];
        if (code < ZTRACE__SITE_LIMIT) {
            depth -= 2 * (int64_t)(code != 0) - 1;
        } else {
            uint32_t traits = encoder->payload.shapes[code - ZTRACE__SITE_LIMIT].traits;
            depth += (traits & ZTRACE__CLOSES ? 1 : 0) - (traits & ZTRACE__OPENS ? 1 : 0);
        }
        if (depth == wanted && wanted-- < ZTRACE__CARRIED_ZONES) {
            codes[depth] = code;
            starts[depth] = ticks;
        }
    }
}

ZTRACE__FN void ztrace__advance(ztrace__encoder *encoder, int depths_known) {
    ztrace__progress *progress = encoder->progress;
    uint64_t *codes = encoder->scratch.gaps, *starts = encoder->scratch.lengths;
    size_t depth = (size_t)ZTRACE__MIN(encoder->min_depth, (int64_t)ZTRACE__CARRIED_ZONES);
    progress->position = encoder->position;
    progress->ticks = encoder->ticks;
    progress->depth = (uint64_t)encoder->depth;
    progress->known = ZTRACE__MIN(progress->known, depth);
    ztrace__find_open_begins(encoder, codes, starts);
    for (; depths_known && progress->known == depth &&
           depth < ZTRACE__MIN(progress->depth, (uint64_t)ZTRACE__CARRIED_ZONES);
         depth++) {
        int is_plain = codes[depth] < ZTRACE__SITE_LIMIT;
        uint64_t code = is_plain
                            ? codes[depth]
                            : encoder->payload.shapes[codes[depth] - ZTRACE__SITE_LIMIT].shape.code;
        ztrace__carry_zone(progress, ZTRACE__CODE_SITE(code), starts[depth],
                           is_plain ? ztrace__text_of("", 0) : encoder->names[depth]);
    }
}

/* Leaves the chunk in `chunk`, moves the stream's progress past it, and returns its size.
 * `stream` gives the stream's id, kind and name. */
ZTRACE__HOT size_t ztrace__end_chunk(ztrace__encoder *encoder, uint32_t run,
                                     const ztrace__block_header *stream) {
    const uint64_t *sifted = encoder->sieve.words;
    ztrace__add_words(encoder, sifted, sifted, sifted + encoder->sieve.size, 0);
    int depths_known = encoder->min_depth >= 0;
    if (!depths_known)
        ztrace__assume_outer_zones(encoder);
    if (encoder->count) {
        encoder->start += encoder->steps[0];
        encoder->steps[0] = 0;
    }
    ztrace__put_pair(encoder);
    ztrace__put_stream(&encoder->head, stream);
    ztrace__put_new_stacks(&encoder->head, &encoder->dictionary);
    ztrace__put_summary(encoder, stream->stream);
    ztrace__advance(encoder, depths_known);

    uint8_t *head = encoder->chunk + ZTRACE__CHUNK_FRAME_SIZE, *body = encoder->head.at;
    ztrace__out out = ztrace__out_to(body, ZTRACE__BODY_ROOM);
    ztrace__put_shapes(&out, &encoder->payload);
    ztrace__put_column(&out, &encoder->scratch, encoder->codes, encoder->count, ZTRACE__MATCHES, 8);
    ztrace__put_time_column(&out, &encoder->scratch, encoder->steps, encoder->count);
    ztrace__put_payload(&out, &encoder->scratch, &encoder->payload);
    return ztrace__seal_chunk(encoder->chunk, run, (size_t)(body - head), (size_t)(out.at - body));
}

#endif
/* What the sampler keeps in a session, and what the system's layer hands to it. */
#ifndef ZTRACE__SAMPLER_STATE_H
#define ZTRACE__SAMPLER_STATE_H

/* The sampler's settings, which the library takes and `ztrace record` checks. */
#ifndef ZTRACE__SAMPLING_H
#define ZTRACE__SAMPLING_H


#define ZTRACE__COUNTER_NAMES "cycles,instructions,cache-misses,branch-misses,page-faults"

enum {
    ZTRACE__MAX_SAMPLE_HZ = 100000
};

ZTRACE__FN int ztrace__parse_sample_rate(ztrace__text text, uint64_t *hertz) {
    uint64_t rate;
    if (!ztrace__parse_rate(text, &rate) || rate > ZTRACE__MAX_SAMPLE_HZ)
        return 0;
    *hertz = rate;
    return 1;
}

/* Gives a bit for each, in the order of their names. */
ZTRACE__FN int ztrace__parse_counters(ztrace__text list, unsigned *counters) {
    unsigned found = 0;
    while (list.size)
        found |=
            1U << (ztrace__find_word(ztrace__take_item(&list, ','), ZTRACE__COUNTER_NAMES) + 1);
    *counters = found & 1 ? 0 : found >> 1;
    return !(found & 1);
}

#endif

/* What the kernel can be asked for. The counters follow, in the order of their names. */
enum {
    ZTRACE__CLOCK_SOURCE, /* samples of time, switches, and threads' names and ends */
    ZTRACE__SWITCH_SOURCE,
    ZTRACE__WAKE_SOURCE,
    ZTRACE__FIRST_COUNTER,
    ZTRACE__SOURCES = ZTRACE__FIRST_COUNTER + 5
};

enum {
    ZTRACE__MAX_CPUS = 1024,
    ZTRACE__MAX_LISTED_THREADS = 1 << 15,
    ZTRACE__MAX_EVENT_DESCRIPTORS = 1 << 17,
    ZTRACE__THREAD_BUCKETS = 1024
};

/* A kernel's record is an event of format/kinds.h, or one of these. */
enum {
    ZTRACE__RECORD_IGNORED = 64,
    ZTRACE__RECORD_LEAVING, /* what is known of the switch that follows */
    ZTRACE__RECORD_RENAMED,
    ZTRACE__RECORD_EXITED,
    ZTRACE__RECORD_THROTTLED
};

typedef struct ztrace__kernel_record {
    uint32_t kind, tid, frame_count;
    uint64_t values[3];
    uint64_t name[2];
    uint64_t frames[ZTRACE__DEFAULT_FRAMES + 1];
} ztrace__kernel_record;

/* The kernel's buffer for one source on one CPU. */
typedef struct ztrace__feed {
    uint64_t *control, *words;
    uint64_t head, tail, next_ns; /* next_ns: of the record at the tail */
    uint32_t size, source, cpu;
} ztrace__feed;

typedef struct ztrace__machine_load {
    uint64_t ns, process_ns, busy, all, resident;
} ztrace__machine_load;

/* The flush thread opens it and then sets `hz`. From there on it goes with the life lock. */
typedef struct ztrace__sampler {
    uint32_t hz;
    uint32_t hz_in_effect; /* 0 while paused; others wait on it */
    uint32_t nap, longest_nap, ring_size, copy_size;
    uint32_t own_tid, feed_count, descriptor_count, thread_count;
    int is_refused, is_user_only;
    uint32_t offsets[3]; /* of fields in the scheduler's records */
    uint32_t counter_sites[ZTRACE__SOURCES];
    uint64_t collected_ns ZTRACE__ALIGNED64;
    ztrace__machine_load load;
    ztrace__kernel_record record;
    struct ztrace__stream *threads[ZTRACE__THREAD_BUCKETS];
    ztrace__feed feeds[(size_t)ZTRACE__SOURCES * ZTRACE__MAX_CPUS];
    uint64_t scratch[8192]; /* holds any record */
    uint32_t tids[ZTRACE__MAX_LISTED_THREADS];
    int descriptors[ZTRACE__MAX_EVENT_DESCRIPTORS];
} ztrace__sampler;

#endif
/* What the rest of the recorder keeps for the unwinder. */
#ifndef ZTRACE__UNWIND_CALLER_H
#define ZTRACE__UNWIND_CALLER_H


#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__) && defined(__linux__)
#define ZTRACE__OWN_UNWINDER 1
#elif !defined(__linux__)
#define ZTRACE__SYSTEM_UNWINDER 1
#endif

typedef uintptr_t ZTRACE__MAY_ALIAS ztrace__any_word;

/* The call that entered the tracer. */
typedef struct ztrace__caller {
    uintptr_t pc;
    uintptr_t sp, fp; /* 0 where the compiler cannot tell: the walk then starts further in */
} ztrace__caller;

ZTRACE__INLINE ztrace__caller ztrace__caller_at(const void *pc, const void *sp, const void *frame) {
    ztrace__caller caller = {(uintptr_t)pc, (uintptr_t)sp,
                             frame ? *(const ztrace__any_word *)frame : 0};
    return caller;
}

/* For a function that the program calls, and that is never inlined into it. */
#if defined(ZTRACE__OWN_UNWINDER) && defined(__x86_64__)
#define ZTRACE__CALLER()                                                  \
    ztrace__caller_at(__builtin_return_address(0), __builtin_dwarf_cfa(), \
                      __builtin_frame_address(0))
#elif defined(__APPLE__)
#define ZTRACE__CALLER() \
    ztrace__caller_at(__builtin_return_address(0), NULL, __builtin_frame_address(0))
#else
#define ZTRACE__CALLER() ztrace__caller_at(ZTRACE__RETURN_ADDRESS(), NULL, NULL)
#endif

/* See unwind_memo.h. It starts zeroed, and one walk at a time may use it. */
typedef struct ztrace__stack_memo {
    uint32_t first, count, lifetime;
    int state;
    const struct ztrace__module *module; /* where its walks start, if that is permanent */
    uintptr_t sp[32], pc[32];
    uint64_t frames[32];
} ztrace__stack_memo;

#endif

enum {
    ZTRACE__MAX_BLOCKS = 1 << 18,
    ZTRACE__MAX_ENCODERS = 64,
    ZTRACE__MAX_TRIGGERS = 16,
    ZTRACE__MAX_PARTS = 64,
    ZTRACE__MAX_PARAMETERS = 256,

    ZTRACE__MAX_DEPTH = ZTRACE__UNTOUCHED_IS_FREE ? sizeof(void *) > 4 ? 65535 : 16383 : 4095,
    ZTRACE__ANCHORS = 16,
    ZTRACE__SPAN_SLOTS = 1 << 16,
    ZTRACE__REGISTRY_SEGMENTS = 2048,
    ZTRACE__REGISTRY_BUCKETS = 1 << 16,
    ZTRACE__SCRATCH_SIZE = 64 << 10,
    ZTRACE__REPORT_SIZE = 512
};

#define ZTRACE__SMALL_API ZTRACE_API ZTRACE__RARELY_RUN ZTRACE__NOINLINE

#define ZTRACE__MILLISECOND 1000000ULL
#define ZTRACE__PATIENCE (5 * ZTRACE__SECOND) /* with an output that makes no progress */

typedef uint32_t ztrace__lock;
typedef uint64_t ztrace__shared64 ZTRACE__ALIGNED64;

enum {
    ZTRACE__STREAM_MODE,
    ZTRACE__FLIGHT_MODE,
    ZTRACE__IDLE_MODE,
    ZTRACE__OFF_MODE
};

typedef struct ztrace__settings {
    int mode, drop, inline_flush, os_clock, keeps;
    ztrace__shared64 min_duration, keep_ns, keep_bytes, max_size, buffer, sample_hz;
    ztrace__shared64 cooldown, trigger_after, trigger_files, trigger_limits[ZTRACE__MAX_TRIGGERS];
    unsigned trigger_count, counters; /* a bit for each of ZTRACE__COUNTER_NAMES */
    char file[ZTRACE__PATH_SIZE], live_dir[ZTRACE__PATH_SIZE];
} ztrace__settings;

/* A descriptor is good for as long as it still leads to the file that it was opened on. */
typedef struct ztrace__descriptor {
    int number, is_open;
    uint64_t device, inode;
} ztrace__descriptor;

typedef struct ztrace__file {
    ztrace__descriptor *descriptors; /* in the program's table, and in the flush thread's */
    ztrace__file_status status;      /* `size` follows what we write */
    ztrace__shared64 waiting_since;  /* for a write, or 0 */
    int is_stalled;
    unsigned suffix;
    char path[ZTRACE__PATH_SIZE];
} ztrace__file;

/* The private half of a block. Blocks go by index; 0, the live file's header, means none. */
typedef struct ztrace__slot {
    ztrace__block *block;
    uint32_t next;        /* in a stream, where it also means that this one is full; or when free */
    uint16_t extent_size; /* in blocks, if a mapping begins here */
    uint16_t first_chunk; /* in a spool: 1 + where a chunk first begins in it, or 0 */
    uint64_t written_ns;  /* in a spool */
} ztrace__slot;

typedef struct ztrace__spool {
    uint32_t stream, oldest, newest;
    uint64_t start, end; /* in bytes */
} ztrace__spool;

typedef struct ztrace__anchor {
    ztrace__shared64 ticks, ns;
    ztrace__shared64 offset; /* ticks less the counter */
    ztrace__shared64 rate;   /* ticks in 2^24 ns */
} ztrace__anchor;

typedef struct ztrace__watched {
    ztrace__shared64 key, start; /* start: the counter, or 0 */
    uint32_t site, stream;
} ztrace__watched;

typedef struct ztrace__session {
    ztrace__settings settings;
    uint32_t run, users, last_stream, last_dictionary;
    uint32_t epoch; /* unique in the process; each pause and stop takes a new one */
    int os_clock, is_unmapped, is_flight, is_paused, is_stopped, is_explicit, saw_the_start,
        was_ever_on;
    uint64_t start_ticks, start_ns, start_wall, read_ticks;
    ztrace__shared64 dropped, paused_at, resumed_at; /* in ticks, and on the counter */
    uint32_t anchor, last_anchor;
    ztrace__anchor anchors[ZTRACE__ANCHORS];

    ztrace__lock growth;
    ztrace__shared64 free_blocks; /* a count of changes << 32 | the first */
    uint32_t free_count, block_count, mapped_count, backlog, backlog_cap, reserve;
    ztrace__live_header *header;

    ztrace__lock output;
    uint32_t generation; /* changes when stacks must be defined anew */
    uint32_t definitions_written, part;
    int has_failed, has_private_blocks, snapshots;
    uint64_t preamble_size;
    ztrace__shared64 stuck_since; /* the write that has had its last chance */
    ztrace__spool history, definitions;
    struct {
        uint64_t size, inode;
        unsigned suffix;
    } parts[ZTRACE__MAX_PARTS];
    uint32_t oldest_part;

    ztrace__lock tending;
    uint32_t answered, trigger_files, snapshot_count;
    ztrace__shared64 fired_ns, save_at_ns, last_culprit[ZTRACE__MAX_TRIGGERS];
    ztrace__watched frames[ZTRACE__MAX_TRIGGERS];
    int watches_spans;
    uint64_t checked_ns, flushed_ns, restated_at;
    char command[ZTRACE__MAX_TEXT + 64];

    ztrace__file trace, live, last_part;
    ztrace__descriptor part_descriptors[2]; /* closed again after each use */
    uint8_t scratch[ZTRACE__SCRATCH_SIZE];  /* under the output lock */
    ztrace__watched spans[ZTRACE__SPAN_SLOTS];
    ztrace__sampler sampler;
    ztrace__slot slots[ZTRACE__MAX_BLOCKS];
} ztrace__session;

/* What one thread, fiber or handler records. Never freed, but reused. */
typedef struct ztrace__stream {
    ztrace__ring ring;
    /* Its writer's alone. */
    uintptr_t resting_gate;
    uint32_t epoch, newest, last_stray;
    uint32_t lost_ends; /* of zones that were recorded */
    int has_chores, never_waits, is_named;
    uint64_t position; /* of the newest block */
    uint64_t base_ticks, base_ns, lost_since, lost_count, stalled_ns, name_read_ns;
    struct {
        const void *scope; /* of the last zone that another function's ZONE_END closed */
        uint32_t end, level;
    } taken;
    struct {
        const void *scope; /* is not open at this level or below, */
        uint64_t start;    /* as long as the zone that began then is still there */
        uint32_t level;
    } misses[8];
    void *signal_stack;
    struct ztrace__stream *side, *parent; /* for whatever interrupts it, and the other way */
    ztrace__ring *host;                   /* a fiber's: that of the thread that is in it */
    /* Shared. */
    ztrace__lock lock; /* over encoding, and over changes of the session */
    ztrace__session *session;
    uint32_t oldest, backlog;
    ztrace__block_header identity;
    int is_in_use, is_closed, is_renamed;
    uint64_t last_chunk_at, written_depth;
    struct ztrace__stream *next, *next_free;

    ztrace__progress progress;
    ztrace__stack_memo memo;
    uint64_t frames[ZTRACE__MAX_FRAMES];
    ztrace__open
        open[1 + ZTRACE__MAX_DEPTH]; /* a sentinel first; touched only as deep as it goes */
} ztrace__stream;

typedef struct ztrace__process_state {
    uint32_t pid; /* 0 until this process has looked at itself */
    ztrace__lock life, voice_lock, report_lock;
    ztrace__session *session;
    uint32_t last_epoch, inherited_registry_end;
    int is_forked, forked_from_threads, main_has_exited;
    ztrace__stream *streams, *free_streams;
    ztrace__stream *voice;    /* the tracer's own events */
    ztrace__stream *survivor; /* the thread that runs exit, once the trace is finished */
    uint32_t recorders;       /* threads that have ever recorded, up to 2 */
    uint32_t thread_count, sweep_at, reserve;
    struct {
        ztrace__lock lock;
        uint32_t generation;
        ztrace__encoder *encoder;
    } encoders[ZTRACE__MAX_ENCODERS];
    struct {
        ztrace__lock lock; /* over starting and ending it */
        uint32_t state, requests;
        int must_end, cannot_start, is_joinable;
        ztrace__thread thread;
    } flusher;
    uint32_t report_size;
    char report[4 * ZTRACE__REPORT_SIZE]; /* from a thread that has no stderr */
} ztrace__process_state;

enum {
    ZTRACE__CATEGORIES_LIST,
    ZTRACE__STACKS_LIST,
    ZTRACE__TRIGGER_LIST,
    ZTRACE__LISTS
};

static struct {
    uint32_t stage;
    int is_configured, is_paused, is_stopped, has_met_one, has_exited, misses_main;
    uint32_t pid, lists[ZTRACE__LISTS], lists_version; /* lists are in the registry */
    uint64_t began_wall;
    uint32_t registry_end, last_site, parameter_count;
    uint16_t *modes;
    uint32_t *buckets;
    ztrace__descriptor trace_descriptors[2], live_descriptors[2];
    uint8_t *segments[ZTRACE__REGISTRY_SEGMENTS];
    struct {
        uint32_t site;
        int32_t value, least, most;
        char name[64];
    } parameters[ZTRACE__MAX_PARAMETERS];
    ztrace__settings settings;
    char directory[ZTRACE__PATH_SIZE]; /* where the program began */
} ztrace__lasting;

static ztrace__process_state *ztrace__process;

#ifndef ZTRACE_STATIC
int ztrace__off;
#ifndef ZTRACE__THREAD_LOCAL_IS_PRIVATE
ZTRACE__THREAD_LOCAL ztrace__ring *ztrace__this_ring;
#endif
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares its argument. */
#define ZTRACE__EACH_STREAM(stream)                                                   \
    for (ztrace__stream *stream = ZTRACE__ACQUIRE(&ztrace__process->streams); stream; \
         stream = stream->next)
/* NOLINTEND(bugprone-macro-parentheses) */

#endif

#define ZTRACE__RATE_UNIT 16777216.0

typedef struct ztrace__reading {
    uint64_t counter, ticks, ns;
} ztrace__reading;

ZTRACE__INLINE uint64_t ztrace__read_counter(const ztrace__session *session) {
    return session->os_clock ? ztrace__os_monotonic() : ztrace__counter();
}

/* Tries again if the thread was interrupted between the two clocks. */
ZTRACE__FN ztrace__reading ztrace__read_both(const ztrace__session *session) {
    ztrace__reading best = {0, 0, 0};
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < 3 && least > 256 + session->read_ticks; attempt++) {
        uint64_t before = ztrace__counter(), ns = ztrace__os_monotonic(), after = ztrace__counter();
        uint64_t gap = session->os_clock ? 0 : after - before;
        if (gap <= least) {
            least = gap;
            best.ticks = best.counter = session->os_clock ? ns : before + gap / 2;
            best.ns = ns;
        }
    }
    return best;
}

/* Returns its number. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__get_anchor(ztrace__session *session,
                                                        ztrace__anchor *anchor) {
    uint32_t number;
    do {
        number = ZTRACE__ACQUIRE(&session->anchor);
        const ztrace__anchor *slot = &session->anchors[number % ZTRACE__ANCHORS];
        anchor->ticks = ZTRACE__ACQUIRE(&slot->ticks);
        anchor->ns = ZTRACE__ACQUIRE(&slot->ns);
        anchor->offset = ZTRACE__ACQUIRE(&slot->offset);
        anchor->rate = ZTRACE__ACQUIRE(&slot->rate);
    } while (ZTRACE__ACQUIRE(&session->anchor) != number);
    return number;
}

/* Returns 0 if another thread has replaced anchor `number` first. */
ZTRACE__FN int ztrace__set_anchor(ztrace__session *session, uint32_t number,
                                  const ztrace__reading *now) {
    uint32_t fresh;
    do
        fresh = ZTRACE__ADD(&session->last_anchor, 1U) + 1;
    while (fresh % ZTRACE__ANCHORS == number % ZTRACE__ANCHORS);
    ztrace__anchor *slot = &session->anchors[fresh % ZTRACE__ANCHORS];
    double rate = (double)(now->ticks - session->start_ticks) /
                  (double)ZTRACE__MAX(now->ns - session->start_ns, 1U);
    ZTRACE__STORE(&slot->ticks, now->ticks);
    ZTRACE__STORE(&slot->ns, now->ns);
    ZTRACE__STORE(&slot->offset, now->ticks - now->counter);
    ZTRACE__STORE(&slot->rate, (uint64_t)(rate * ZTRACE__RATE_UNIT));
    return ZTRACE__REPLACE(&session->anchor, &number, fresh);
}

ZTRACE__FN uint64_t ztrace__ticks_in(const ztrace__anchor *anchor, uint64_t ns) {
    return (uint64_t)(int64_t)((double)(int64_t)ns * ((double)anchor->rate / ZTRACE__RATE_UNIT));
}

ZTRACE__FN ZTRACE__NOINLINE uint64_t ztrace__ns_to_ticks(ztrace__session *session, uint64_t ns) {
    ztrace__anchor anchor;
    ztrace__get_anchor(session, &anchor);
    return ztrace__ticks_in(&anchor, ns);
}

/* The ticks at a recent time on the monotonic clock. */
ZTRACE__FN uint64_t ztrace__ticks_at(ztrace__session *session, uint64_t ns) {
    ztrace__anchor anchor;
    ztrace__get_anchor(session, &anchor);
    return session->os_clock ? ns : anchor.ticks + ztrace__ticks_in(&anchor, ns - anchor.ns);
}

/* How far the clocks may honestly part: NTP's slewing, and the error of a rate from a short run. */
ZTRACE__FN uint64_t ztrace__tolerance(const ztrace__session *session, const ztrace__anchor *anchor,
                                      uint64_t elapsed) {
    double error = 0.002 + 5000.0 / (double)(anchor->ns - session->start_ns + 1);
    return ztrace__ticks_in(anchor, ZTRACE__MILLISECOND +
                                        (uint64_t)((double)elapsed * ZTRACE__MIN(error, 1.0)));
}

ZTRACE__FN ZTRACE__NOINLINE ztrace__reading ztrace__read_clock(ztrace__session *session) {
    for (;;) {
        ztrace__anchor anchor;
        uint32_t number = ztrace__get_anchor(session, &anchor);
        ztrace__reading now = ztrace__read_both(session);
        uint64_t elapsed = now.ns - anchor.ns,
                 expected = anchor.ticks + ztrace__ticks_in(&anchor, elapsed);
        uint64_t tolerance = ztrace__tolerance(session, &anchor, elapsed);
        now.ticks += anchor.offset;
        int jumped = !session->os_clock && now.ticks - expected + tolerance > 2 * tolerance;
        if (jumped)
            now.ticks = expected;
        int is_due = elapsed > ZTRACE__MIN(anchor.ns - session->start_ns, 50 * ZTRACE__MILLISECOND);
        if (!(jumped || is_due) || ztrace__set_anchor(session, number, &now) || !jumped)
            return now;
    }
}

/* The first half of starting the clock; the time until the second gives a first rate. */
ZTRACE__FN void ztrace__start_clock(ztrace__session *session) {
    session->os_clock = session->settings.os_clock;
#ifndef ZTRACE__FAKE_COUNTER
    session->os_clock |= !ZTRACE__HAS_COUNTER || !ztrace__os_trusts_counter();
#endif
    session->read_ticks = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t first = ztrace__read_counter(session), last = first;
        for (int i = 0; i < 16; i++)
            last = ztrace__read_counter(session);
        session->read_ticks = ZTRACE__MIN(session->read_ticks, last - first);
    }
    session->start_wall = ztrace__os_wall();
    ztrace__reading start = ztrace__read_both(session);
    session->start_ticks = start.ticks;
    session->start_ns = start.ns;
}

ZTRACE__FN void ztrace__anchor_clock(ztrace__session *session) {
    ztrace__reading now = ztrace__read_both(session);
    ztrace__set_anchor(session, 0, &now);
}

#endif
/* A spool holds chunks in the live file instead of the trace: the flight recorder's history, and
 * the definitions that go with it. Under the output lock. */
#ifndef ZTRACE__SPOOL_H
#define ZTRACE__SPOOL_H

/* The pool of blocks, and the live file that they are mapped from. Taking and giving back are
 * lock-free, and last in is first out, so that a few blocks stay hot. The pool only grows. */
#ifndef ZTRACE__POOL_H
#define ZTRACE__POOL_H

/* Chooses a trace's name and creates it. The default name never replaces anything. A name that the
 * user gave replaces only a cleanly ended trace whose writer ended before this process began. In
 * every other case the newcomer takes a suffix. */
#ifndef ZTRACE__NAMING_H
#define ZTRACE__NAMING_H

/* Files that the tracer keeps open. The program may close any descriptor and reuse its number, so
 * each is checked before use and opened again by its absolute path if need be. Only inside a guard,
 * and one thread at a time for each file. */
#ifndef ZTRACE__RECORD_FILE_H
#define ZTRACE__RECORD_FILE_H

/* Lines on stderr. Only inside a guard. */
#ifndef ZTRACE__REPORT_H
#define ZTRACE__REPORT_H

/* Guards and locks. Inside a guard the thread takes no signal, cannot be cancelled and records
 * nothing, so the tracer may hold locks and call libc, even a malloc that is itself traced. */
#ifndef ZTRACE__GUARD_H
#define ZTRACE__GUARD_H


/* Rings whose gates stay shut. The second marks a thread with its own table of descriptors. */
static ztrace__ring ztrace__muted[2];

typedef struct ztrace__guard {
    ztrace__ring *ring;
    ztrace__signal_mask signals;
    int error, cancel;
} ztrace__guard;

ZTRACE__INLINE int ztrace__is_muted(const ztrace__ring *ring) {
    return ring == &ztrace__muted[0] || ring == &ztrace__muted[1];
}

ZTRACE__FN int ztrace__is_isolated(void) {
    return ztrace__this_ring == &ztrace__muted[1];
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__enter(ztrace__guard *guard) {
    guard->error = errno;
    guard->cancel = 0;
    if (ztrace__is_muted(guard->ring = ztrace__this_ring))
        return;
    ztrace__os_block_signals(&guard->signals);
    guard->ring = ztrace__this_ring; /* a handler may have just given the thread one */
    ztrace__this_ring = ztrace__muted;
    guard->cancel = ztrace__os_forbid_cancel();
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__leave(const ztrace__guard *guard) {
    errno = guard->error;
    if (ztrace__is_muted(guard->ring))
        return;
    ztrace__os_restore_cancel(guard->cancel);
    ztrace__this_ring = guard->ring;
    ztrace__os_restore_signals(&guard->signals);
}

enum {
    ZTRACE__UNLOCKED,
    ZTRACE__LOCKED,
    ZTRACE__CONTENDED
};

ZTRACE__FN int ztrace__try_lock(ztrace__lock *lock) {
    ztrace__lock expected = ZTRACE__UNLOCKED;
    return ZTRACE__REPLACE(lock, &expected, (ztrace__lock)ZTRACE__LOCKED);
}

/* The whole process may have been stopped, by Ctrl-Z or a debugger: the write gets a last chance.
 */
ZTRACE__COLD int ztrace__output_is_stuck(ztrace__session *session) {
    uint64_t since = ZTRACE__LOAD(&session->trace.waiting_since);
    uint32_t nothing = 0;
    if (!since || (int64_t)(ztrace__os_monotonic() - since) < (int64_t)ZTRACE__PATIENCE)
        return 0;
    if (ZTRACE__LOAD(&session->stuck_since) != since)
        ztrace__os_wait(&nothing, 0, ZTRACE__SECOND / 2);
    ZTRACE__STORE(&session->stuck_since, since);
    return ZTRACE__LOAD(&session->trace.waiting_since) == since;
}

/* Given a session, gives up and returns 0 once its output is stuck in a write. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__lock_unless_stuck(ztrace__lock *lock,
                                                          ztrace__session *session) {
    if (ztrace__try_lock(lock))
        return 1;
    while (ZTRACE__SWAP(lock, (ztrace__lock)ZTRACE__CONTENDED) != ZTRACE__UNLOCKED) {
        if (session && ztrace__output_is_stuck(session))
            return 0;
        ztrace__os_wait(lock, ZTRACE__CONTENDED, 100 * ZTRACE__MILLISECOND);
    }
    return 1;
}

ZTRACE__FN void ztrace__take_lock(ztrace__lock *lock) {
    ztrace__lock_unless_stuck(lock, NULL);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__unlock(ztrace__lock *lock) {
    if (ZTRACE__SWAP(lock, (ztrace__lock)ZTRACE__UNLOCKED) == ZTRACE__CONTENDED)
        ztrace__os_wake(lock);
}

#endif

/* The longest start of the text that fits and does not end inside a UTF-8 character. */
ZTRACE__SMALL ztrace__text ztrace__cut(ztrace__text text, size_t limit) {
    if (text.size <= limit)
        return text;
    text.size = limit;
    /* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult): it cannot follow strlen */
    while (text.size && limit - text.size < 3 && ((uint8_t)text.data[text.size] & 0xc0) == 0x80)
        text.size--;
    return text;
}

/* Prints what a thread without stderr has left. */
ZTRACE__SMALL void ztrace__print_reports(void) {
    ztrace__process_state *process = ztrace__process;
    if (!ZTRACE__LOAD(&process->report_size) || ztrace__is_isolated())
        return;
    ztrace__take_lock(&process->report_lock);
    ztrace__os_print(process->report, process->report_size);
    ZTRACE__STORE(&process->report_size, 0U);
    ztrace__unlock(&process->report_lock);
}

/* Keeps a path or a setting from moving the terminal's cursor. */
ZTRACE__SMALL void ztrace__put_printable(ztrace__out *out, ztrace__text text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        int is_c1 = byte == 0xc2 && i + 1 < text.size && (uint8_t)text.data[i + 1] < 0xa0;
        ztrace__put_bytes(out, byte < ' ' || byte == 127 || is_c1 ? "?" : &text.data[i], 1);
        i += (size_t)is_c1;
    }
}

/* Prints "ztrace: " and the message, with `subject` for its %s and the error's text for its %e. */
ZTRACE__COLD void ztrace__report(const char *message, const char *subject, int error) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->report_lock);
    ztrace__out out = ztrace__out_to(process->report + process->report_size,
                                     sizeof process->report - process->report_size);
    ztrace__put_string(&out, "ztrace: ");
    for (; *message; message++) {
        if (*message != '%')
            ztrace__put_bytes(&out, message, 1);
        else if (*++message == 's')
            ztrace__put_printable(&out, ztrace__cut(ztrace__string(subject), ZTRACE__REPORT_SIZE));
        else
            ztrace__put_string(&out, strerror(-error));
    }
    ztrace__put_string(&out, "\n");
    if (!out.failed)
        ZTRACE__STORE(&process->report_size, (uint32_t)ztrace__written(&out, process->report).size);
    ztrace__unlock(&process->report_lock);
    ztrace__print_reports();
}

#endif

#define ZTRACE__END_ROOM 128 /* for the last chunk, which has the count of what was dropped */

/* A small disk keeps a twentieth, but never less than several blocks: a write takes whole ones. */
#define ZTRACE__DISK_FLOOR (256ULL << 20)
#define ZTRACE__LEAST_FLOOR (64ULL << 10)

ZTRACE__SMALL int ztrace__is_same_file(const ztrace__descriptor *descriptor,
                                       const ztrace__file_status *status) {
    return descriptor->device == status->device && descriptor->inode == status->inode;
}

ZTRACE__COLD int ztrace__is_still_ours(const ztrace__descriptor *descriptor) {
    ztrace__file_status status;
    return descriptor->is_open && ztrace__os_status(descriptor->number, NULL, &status) == 0 &&
           ztrace__is_same_file(descriptor, &status);
}

ZTRACE__COLD void ztrace__close_descriptor(ztrace__descriptor *descriptor) {
    if (ztrace__is_still_ours(descriptor))
        ztrace__os_close(descriptor->number);
    descriptor->is_open = 0;
}

ZTRACE__SMALL void ztrace__close_file(ztrace__file *file) {
    ztrace__close_descriptor(&file->descriptors[ztrace__is_isolated()]);
}

/* Opens the file's path for this thread. Returns the descriptor or an error. */
ZTRACE__COLD int ztrace__open_path(ztrace__file *file, int how, ztrace__file_status *status) {
    ztrace__descriptor *descriptor = &file->descriptors[ztrace__is_isolated()];
    ztrace__close_file(file);
    int number = ztrace__os_open(file->path, how),
        error = number < 0 ? number : ztrace__os_status(number, NULL, status);
    if (error && number >= 0) {
        ztrace__os_close(number);
        if (how >= ZTRACE__CREATE)
            ztrace__os_remove(file->path);
    }
    if (error)
        return error;
    descriptor->number = number;
    descriptor->device = status->device;
    descriptor->inode = status->inode;
    descriptor->is_open = 1;
    return number;
}

ZTRACE__SMALL int ztrace__open_file(ztrace__file *file, int how) {
    return ztrace__open_path(file, how, &file->status);
}

/* Returns this thread's descriptor for the file, or an error. */
ZTRACE__COLD int ztrace__descriptor_of(ztrace__file *file) {
    ztrace__descriptor *descriptor = &file->descriptors[ztrace__is_isolated()];
    ztrace__file_status status;
    if (ztrace__is_same_file(descriptor, &file->status) && ztrace__is_still_ours(descriptor))
        return descriptor->number;
    int number = ztrace__open_path(
        file, file->status.is_stream ? ZTRACE__OPEN_STREAM : ZTRACE__OPEN_EXISTING, &status);
    if (number < 0 || ztrace__is_same_file(descriptor, &file->status))
        return number;
    ztrace__close_file(file);
    return -ESTALE;
}

/* Removes it unless something else has taken its name. */
ZTRACE__SMALL void ztrace__remove_file(ztrace__file *file) {
    ztrace__file_status status;
    ztrace__close_file(file);
    if (file->status.is_regular && ztrace__os_status(-1, file->path, &status) == 0 &&
        status.inode == file->status.inode)
        ztrace__os_remove(file->path);
}

/* Whether this many more bytes would take the last of the disk. */
ZTRACE__COLD int ztrace__is_below_floor(int descriptor, size_t size) {
    uint64_t available = UINT64_MAX, total = 0;
    ztrace__os_disk_space(descriptor, &available, &total);
    return available <
           size + ZTRACE__MAX(ZTRACE__MIN(total / 20, ZTRACE__DISK_FLOOR), ZTRACE__LEAST_FLOOR);
}

/* A pipe that has once run out our patience gets no more of it until it takes something. */
ZTRACE__SMALL int ztrace__write_all(ztrace__file *file, int descriptor, const uint8_t *bytes,
                                    size_t size) {
    int result = 0;
    while (size && (result >= 0 || result == -EINTR || result == -EAGAIN)) {
        if (result == -EAGAIN) {
            if (file->is_stalled ||
                ztrace__os_monotonic() - file->waiting_since > ZTRACE__PATIENCE) {
                file->is_stalled = 1;
                return -ETIMEDOUT;
            }
            ztrace__os_await_room(descriptor);
        } else {
            ZTRACE__STORE(&file->waiting_since, ztrace__os_monotonic());
        }
        result = ztrace__os_write(descriptor, bytes, size);
        if (result > 0) {
            bytes += result;
            size -= (size_t)result;
            file->is_stalled = 0;
        }
    }
    return size ? result : 0;
}

enum {
    ZTRACE__ABOVE_FLOOR,
    ZTRACE__PAST_FLOOR /* the few bytes that make a trace whole */
};

/* Appends all of the bytes, or to a regular file none. Returns 0 or an error; -EDQUOT is the floor.
 */
ZTRACE__COLD int ztrace__append(ztrace__file *file, const void *bytes, size_t size, int floor) {
    int descriptor = ztrace__descriptor_of(file);
    if (descriptor < 0)
        return descriptor;
    if (floor == ZTRACE__ABOVE_FLOOR && file->status.is_regular) {
        if (file->status.size + size + ZTRACE__END_ROOM > ztrace__os_size_limit())
            return -EFBIG;
        if (ztrace__is_below_floor(descriptor, size))
            return -EDQUOT;
    }
    int error = ztrace__write_all(file, descriptor, (const uint8_t *)bytes, size);
    ZTRACE__STORE(&file->waiting_since, 0U);
    if (!error)
        file->status.size += size;
    else if (file->status.is_regular && ztrace__descriptor_of(file) == descriptor)
        ztrace__os_truncate(descriptor, file->status.size);
    return error;
}

/* Appends the bytes of `from` between two offsets. */
ZTRACE__SMALL int ztrace__append_file(ztrace__file *to, ztrace__file *from, uint64_t start,
                                      uint64_t end, uint8_t buffer[ZTRACE__SCRATCH_SIZE]) {
    int result = 0;
    while (start < end && result == 0) {
        int got = ztrace__descriptor_of(from);
        if (got >= 0)
            got = ztrace__os_read(got, buffer,
                                  (size_t)ZTRACE__MIN(end - start, (uint64_t)ZTRACE__SCRATCH_SIZE),
                                  start);
        if (got <= 0)
            return got ? got : -EIO;
        result = ztrace__append(to, buffer, (size_t)got, ZTRACE__ABOVE_FLOOR);
        start += (uint64_t)got;
    }
    return result;
}

#endif

#define ZTRACE__EXTENSION ".ztrace"

/* 20270102-063756, in UTC. */
ZTRACE__SMALL void ztrace__put_date(ztrace__out *out, uint64_t seconds) {
    uint32_t day = (uint32_t)(seconds / 86400), time = (uint32_t)(seconds % 86400), year = 1970,
             month = 1;
    for (;; year += month / 12, month = month % 12 + 1) {
        int is_leap = year % 4 == 0 && (year % 100 || year % 400 == 0);
        uint32_t length = month == 2 ? 28U + (uint32_t)is_leap : 30 + ((month + month / 8) & 1);
        if (day < length)
            break;
        day -= length;
    }
    ztrace__put_decimal(out, year * 10000 + month * 100 + day + 1, 8);
    ztrace__put_string(out, "-");
    ztrace__put_decimal(out, time / 3600 * 10000 + time / 60 % 60 * 100 + time % 60, 6);
}

ZTRACE__SMALL void ztrace__put_pattern(ztrace__out *out, const char *pattern) {
    for (; *pattern; pattern++) {
        int letter = pattern[0] == '%' ? pattern[1] : 0;
        if (letter == 'p')
            ztrace__put_decimal(out, ztrace__process->pid, 1);
        else if (letter == 't')
            ztrace__put_date(out, ztrace__os_wall() / ZTRACE__SECOND);
        else if (letter == 'h')
            ztrace__os_put_host(out);
        else
            ztrace__put_bytes(out, pattern, 1);
        pattern += letter && strchr("pth%", letter);
    }
}

/* Returns whether the name is the user's; a folder gets the default name in it. */
ZTRACE__SMALL int ztrace__expand_name(char path[ZTRACE__PATH_SIZE], const char *pattern) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 64);
    ztrace__file_status status;
    ztrace__put_pattern(&out, pattern);
    *out.at = 0;
    if (path[0] && out.at[-1] != '/') {
        if (ztrace__os_status(-1, path, &status) != 0 || !status.is_directory)
            return 1;
        ztrace__put_string(&out, "/");
    }
    ztrace__text program = ztrace__cut(ztrace__os_program_name(), 128);
    ztrace__put_printable(&out, program.size ? program : ztrace__string("program"));
    ztrace__put_pattern(&out, "-%p" ZTRACE__EXTENSION);
    *out.at = 0;
    return 0;
}

/* Writes `name` with "-" + word + number before its extension; a number of 0 is left out. */
ZTRACE__COLD void ztrace__add_suffix(char path[ZTRACE__PATH_SIZE], const char *name,
                                     const char *word, unsigned number) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 1);
    size_t size = strlen(name), extension = sizeof ZTRACE__EXTENSION - 1;
    int has_extension = size > extension && strcmp(name + size - extension, ZTRACE__EXTENSION) == 0;
    ztrace__put_bytes(&out, name, has_extension ? size - extension : size);
    ztrace__put_string(&out, "-");
    ztrace__put_string(&out, word);
    ztrace__put_decimal(&out, number, 0);
    ztrace__put_string(&out, has_extension ? ZTRACE__EXTENSION : "");
    *out.at = 0;
}

ZTRACE__COLD void ztrace__live_name(char path[ZTRACE__PATH_SIZE], const char *trace) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 1);
    ztrace__put_string(&out, trace);
    ztrace__put_string(&out, ZTRACE__LIVE_SUFFIX);
    *out.at = 0;
}

enum {
    ZTRACE__NO_LIVE,
    ZTRACE__LIVE_OF_THE_DEAD,
    ZTRACE__LIVE_IN_USE
};

/* An empty one is about to be locked by its maker, who must not find the lock taken. */
ZTRACE__SMALL int ztrace__live_beside(const char *trace, char *scratch) {
    ztrace__live_name(scratch, trace);
    int live = ztrace__os_open(scratch, ZTRACE__OPEN_READ);
    ztrace__file_status status;
    /* Another user's is there but closed to us. In a closed folder, so is every name. */
    if (live < 0)
        return live == -EACCES && ztrace__os_status(-1, scratch, &status) == 0 ? ZTRACE__LIVE_IN_USE
                                                                               : ZTRACE__NO_LIVE;
    int in_use = ztrace__os_read(live, scratch, 1, 0) == 0 || ztrace__os_lock_file(live) != 0;
    ztrace__os_close(live);
    return in_use ? ZTRACE__LIVE_IN_USE : ZTRACE__LIVE_OF_THE_DEAD;
}

/* The wall time at which the trace was whole, if it ends with an end entry; else 0. */
ZTRACE__SMALL uint64_t ztrace__ended_at(int descriptor, uint64_t file_size) {
    uint8_t bytes[ZTRACE__END_ROOM];
    ztrace__chunk_frame frame;
    int size = ztrace__os_read(descriptor, bytes, sizeof bytes,
                               file_size - ZTRACE__MIN(file_size, sizeof bytes));
    for (int head = ZTRACE__CHUNK_FRAME_SIZE; head < size; head++) {
        ztrace__in in = ztrace__in_from(bytes + head, (size_t)(size - head));
        ztrace__entry end;
        if (ztrace__get_chunk_frame(bytes + head - ZTRACE__CHUNK_FRAME_SIZE, &frame) &&
            frame.head_size == (uint32_t)(size - head) && ztrace__get_entry(&in, &end) &&
            end.tag == ZTRACE__END_ENTRY && end.numbers[3] <= ZTRACE__ENDED_IN_SNAPSHOT)
            return end.numbers[4];
    }
    return 0;
}

/* When this process began, as far as the writer of another trace is concerned. The system's answer
 * can be 10 ms late, which matters if that was this process too, before an exec or a dlclose. If it
 * was our child, this process was then the shell that ran it. */
ZTRACE__SMALL uint64_t ztrace__process_began(const uint64_t *writer) {
    uint64_t age = ztrace__os_process_age(), pid = ztrace__process->pid;
    age += writer[ZTRACE__PROCESS_PID] == pid ? 10 * ZTRACE__MILLISECOND : 0;
    age = writer[ZTRACE__PROCESS_PARENT_PID] == pid ? 0 : age;
    return ZTRACE__MIN(ztrace__os_wall() - age, ztrace__lasting.began_wall);
}

/* What is in the way. */
enum {
    ZTRACE__OF_THIS_RUN, /* or of one at the same time */
    ZTRACE__LEFTOVER,
    ZTRACE__FINISHED_BEFORE
};

/* A rival's trace is empty for a moment, and a file's time can be a scheduler tick early. */
ZTRACE__SMALL int ztrace__judge_file(int descriptor) {
    uint8_t bytes[256] = {0};
    const size_t head = ZTRACE__FILE_HEADER_SIZE + ZTRACE__CHUNK_FRAME_SIZE;
    ztrace__in in = ztrace__in_from(bytes + head, sizeof bytes - head);
    ztrace__file_status status;
    ztrace__entry writer;
    ztrace__os_status(descriptor, NULL, &status);
    int size = ztrace__os_read(descriptor, bytes, sizeof bytes, 0);
    ztrace__get_entry(&in, &writer);
    uint64_t began = ztrace__process_began(writer.numbers);
    if (!ztrace__file_version(bytes))
        return size || status.modified_ns + 10 * ZTRACE__MILLISECOND < began ? ZTRACE__LEFTOVER
                                                                             : ZTRACE__OF_THIS_RUN;
    uint64_t ended = ztrace__ended_at(descriptor, status.size);
    if (ended)
        return ended < began ? ZTRACE__FINISHED_BEFORE : ZTRACE__OF_THIS_RUN;
    return writer.numbers[ZTRACE__PROCESS_WALL_NS] < began ? ZTRACE__LEFTOVER : ZTRACE__OF_THIS_RUN;
}

/* Empties the file and returns 0 if the rule allows; -EAGAIN if another newcomer is at it. The lock
 * settles that race: once emptied it is no cleanly ended trace. */
ZTRACE__SMALL int ztrace__replace_old_trace(ztrace__file *file) {
    int descriptor = ztrace__open_file(file, ZTRACE__OPEN_EXISTING);
    int error = descriptor < 0 ? descriptor : ztrace__os_lock_file(descriptor);
    if (!error) {
        error = ztrace__judge_file(descriptor) == ZTRACE__FINISHED_BEFORE
                    ? ztrace__os_truncate(descriptor, 0)
                    : -EEXIST;
        ztrace__os_unlock_file(descriptor);
        file->status.size = 0;
    }
    if (error)
        ztrace__close_file(file);
    return error;
}

ZTRACE__SMALL int ztrace__is_leftover(const char *path) {
    int descriptor = ztrace__os_open(path, ZTRACE__OPEN_READ);
    if (descriptor < 0)
        return 1;
    int verdict = ztrace__judge_file(descriptor);
    ztrace__os_close(descriptor);
    return verdict != ZTRACE__OF_THIS_RUN;
}

/* Creates the first of `name`-`word`N that is free, counting on from the file's last suffix.
 * Adding the pid keeps thousands of forked children from each trying every name. */
ZTRACE__COLD int ztrace__create_numbered(ztrace__file *file, const char *name, const char *word,
                                         char *scratch) {
    int result = -EEXIST;
    for (unsigned tries = 0; result == -EEXIST; tries++) {
        file->suffix += tries == 100 ? ztrace__process->pid : 0;
        ztrace__add_suffix(file->path, name, word, ++file->suffix);
        if (ztrace__live_beside(file->path, scratch) == ZTRACE__NO_LIVE)
            result = ztrace__open_file(file, ZTRACE__CREATE);
    }
    return result;
}

/* Leaves the file open and empty, and returns its descriptor or an error. `scratch` holds two
 * paths. */
ZTRACE__COLD int ztrace__create_trace(ztrace__file *file, const char *pattern, char *scratch) {
    char *wanted = scratch + ZTRACE__PATH_SIZE;
    int is_given = ztrace__expand_name(wanted, pattern),
        live = ztrace__live_beside(wanted, scratch);
    ztrace__file_status found;
    memcpy(file->path, wanted, strlen(wanted) + 1);
    int result = live == ZTRACE__NO_LIVE ? ztrace__open_file(file, ZTRACE__CREATE) : -EEXIST;
    if (result != -EEXIST)
        return result;
    int exists = ztrace__os_status(-1, wanted, &found) == 0;
    if (is_given && exists && found.is_stream)
        return ztrace__open_file(file, ZTRACE__OPEN_STREAM);
    if (is_given && exists && live == ZTRACE__NO_LIVE && found.is_regular &&
        (result = ztrace__replace_old_trace(file)) == 0)
        return ztrace__descriptor_of(file);
    int is_leftover =
        result != -EAGAIN && live != ZTRACE__LIVE_IN_USE && ztrace__is_leftover(wanted);
    file->suffix = 1;
    result = ztrace__create_numbered(file, wanted, "", scratch);
    if (result >= 0 && is_leftover)
        ztrace__report("the name is taken by an earlier file that must not be replaced; writing %s",
                       file->path, 0);
    return result;
}

#endif
/* The registry: the entries (sites, modules, tracks, notes) that every trace of this program needs.
 * It only grows, takes no lock, and is safe in signal handlers.
 *
 * A writer takes space by moving the end, fills it in, and stores the size last. Until then the
 * space is a hole, which in a forked child it may stay. */
#ifndef ZTRACE__REGISTRY_H
#define ZTRACE__REGISTRY_H


enum {
    ZTRACE__SEGMENT_SIZE = 1 << 20,
    ZTRACE__REGISTRY_START = 4,
    ZTRACE__MAX_ENTRY_TEXT = 2048,
    ZTRACE__PRIVATE_ENTRY = 0 /* a tag for what is never written out */
};

/* The entry's bytes follow. A definition goes by its offset in the registry, which is never 0. */
typedef struct ztrace__definition {
    uint32_t space, size;
    uint32_t hash, next[2]; /* among those that are looked up */
} ztrace__definition;

ZTRACE__FN uint8_t *ztrace__segment(uint32_t offset) {
    uint8_t **place =
        &ztrace__lasting.segments[offset / ZTRACE__SEGMENT_SIZE % ZTRACE__REGISTRY_SEGMENTS];
    uint8_t *segment = ZTRACE__ACQUIRE(place);
    if (segment)
        return segment;
    uint8_t *fresh = (uint8_t *)ztrace__os_reserve(ZTRACE__SEGMENT_SIZE);
    if (!fresh || ZTRACE__REPLACE(place, &segment, fresh))
        return fresh;
    ztrace__os_release(fresh, ZTRACE__SEGMENT_SIZE);
    return segment;
}

ZTRACE__FN ztrace__definition *ztrace__definition_at(uint32_t offset) {
    uint8_t *segment = ZTRACE__ACQUIRE(&ztrace__lasting.segments[offset / ZTRACE__SEGMENT_SIZE]);
    return (ztrace__definition *)(void *)(segment + offset % ZTRACE__SEGMENT_SIZE);
}

ZTRACE__FN ztrace__text ztrace__definition_bytes(const ztrace__definition *definition) {
    return ztrace__text_of(definition + 1, ZTRACE__ACQUIRE(&definition->size));
}

ZTRACE__FN void ztrace__read_definition(uint32_t offset, ztrace__entry *entry) {
    ztrace__new_entry(entry, 0);
    if (offset) {
        ztrace__text bytes = ztrace__definition_bytes(ztrace__definition_at(offset));
        ztrace__in in = ztrace__in_from(bytes.data, bytes.size);
        ztrace__get_entry(&in, entry);
    }
}

/* Returns 0 if the registry is full. What is left of a segment is filled with a private entry. */
ZTRACE__FN uint32_t ztrace__take_space(uint32_t space) {
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
    for (;;) {
        uint32_t left = ZTRACE__SEGMENT_SIZE - end % ZTRACE__SEGMENT_SIZE;
        int fits = space + 2 * sizeof(ztrace__definition) <= left;
        if (end / ZTRACE__SEGMENT_SIZE >= ZTRACE__REGISTRY_SEGMENTS || !ztrace__segment(end))
            return 0;
        if (!ZTRACE__REPLACE(&ztrace__lasting.registry_end, &end, end + (fits ? space : left)))
            continue;
        ZTRACE__RELEASE(&ztrace__definition_at(end)->space, fits ? space : left);
        if (fits)
            return end;
        ZTRACE__RELEASE(&ztrace__definition_at(end)->size, 1U);
        end += left;
    }
}

/* Returns its offset, or 0. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__add_definition(const ztrace__entry *entry) {
    size_t size = 3;
    for (size_t i = 0; i < ZTRACE__ENTRY_NUMBERS; i++)
        size += ZTRACE__HIGH_BIT(entry->numbers[i] | 1) / 7 + 1;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        size += 2 + entry->texts[i].size;
    uint32_t offset = ztrace__take_space((uint32_t)(sizeof(ztrace__definition) + size + 3) & ~3U);
    if (offset) {
        ztrace__definition *definition = ztrace__definition_at(offset);
        ztrace__out out = ztrace__out_to(definition + 1, size);
        ztrace__put_entry(&out, entry);
        ZTRACE__RELEASE(&definition->size, (uint32_t)ztrace__written(&out, definition + 1).size);
    }
    return offset;
}

/* Moves `offset` past the next definition before `end`, and gives its bytes: none for a hole. A
 * hole whose length is not known yet holds only zeros, so it is crossed a word at a time. */
ZTRACE__FN ztrace__text ztrace__next_definition(uint32_t *offset) {
    const ztrace__definition *definition = ztrace__definition_at(*offset);
    uint32_t space = ZTRACE__ACQUIRE(&definition->space), start = *offset;
    *offset += space;
    if (space)
        return ztrace__definition_bytes(definition);
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end), at = start + 4;
    while (at < end && !ZTRACE__ACQUIRE(&ztrace__definition_at(at)->space))
        at += 4;
    /* Had a writer filled in any of that meanwhile, its first word would show now. */
    while (*offset < at && !ZTRACE__ACQUIRE(&ztrace__definition_at(*offset)->space))
        *offset += 4;
    return ztrace__text_of(definition, 0);
}

/* Entries are the same if all but their first number, the id, is. */
ZTRACE__FN uint32_t ztrace__entry_hash(const ztrace__entry *entry) {
    uint64_t hash = ztrace__hash(entry->tag, entry->numbers + 1, 3 * sizeof(uint64_t));
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        hash = ztrace__hash(hash, entry->texts[i].data, entry->texts[i].size);
    return (uint32_t)hash;
}

ZTRACE__FN int ztrace__is_defined_at(uint32_t offset, ztrace__entry *entry) {
    ztrace__entry known;
    ztrace__read_definition(offset, &known);
    if (known.tag != entry->tag ||
        memcmp(known.numbers + 1, entry->numbers + 1, sizeof known.numbers - sizeof(uint64_t)) != 0)
        return 0;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        if (known.texts[i].size != entry->texts[i].size ||
            memcmp(known.texts[i].data, entry->texts[i].data, known.texts[i].size) != 0)
            return 0;
    entry->numbers[0] = known.numbers[0];
    return 1;
}

/* Returns the offset of the same entry, and takes its id; or 0, and `place` is where it belongs.
 * Each bucket is a tree that branches on the rest of the hash, so millions are found as quickly. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__find_definition(ztrace__entry *entry, uint32_t hash,
                                                             uint32_t **place) {
    *place = &ztrace__lasting.buckets[hash % ZTRACE__REGISTRY_BUCKETS];
    for (uint32_t turns = hash / ZTRACE__REGISTRY_BUCKETS;; turns /= 2) {
        uint32_t offset = ZTRACE__ACQUIRE(*place);
        if (!offset ||
            (ztrace__definition_at(offset)->hash == hash && ztrace__is_defined_at(offset, entry)))
            return offset;
        *place = &ztrace__definition_at(offset)->next[turns % 2];
    }
}

/* Lets the definition be found. If another thread got there first, returns that one's instead. */
ZTRACE__FN uint32_t ztrace__list_definition(uint32_t offset, ztrace__entry *entry, uint32_t hash) {
    uint32_t *place, other;
    ztrace__definition_at(offset)->hash = hash;
    while (!(other = ztrace__find_definition(entry, hash, &place)))
        if (ZTRACE__REPLACE(place, &other, offset))
            return offset;
    return other;
}

/* Adds an entry that has only a text, unless it is there already. Returns its offset, or 0. */
ZTRACE__COLD uint32_t ztrace__intern(uint64_t tag, ztrace__text text) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, tag);
    entry.texts[0] = ztrace__cut(text, ZTRACE__MAX_TEXT);
    uint32_t *place, hash = ztrace__entry_hash(&entry),
                     offset = ztrace__find_definition(&entry, hash, &place);
    if (!offset && (offset = ztrace__add_definition(&entry)) != 0)
        offset = ztrace__list_definition(offset, &entry, hash);
    return offset;
}

ZTRACE__FN ztrace__text ztrace__interned_text(uint32_t offset) {
    ztrace__entry entry;
    ztrace__read_definition(offset, &entry);
    return entry.texts[0];
}

#endif

enum {
    ZTRACE__FIRST_EXTENT = 4, /* blocks; a whole number of pages of any size */
    ZTRACE__LARGEST_EXTENT = 64
};

ZTRACE__FN ZTRACE__NOINLINE void ztrace__free_block(ztrace__session *session, uint32_t index) {
    uint64_t head = ZTRACE__LOAD(&session->free_blocks);
    /* NOLINTNEXTLINE(*.NullDereference): every slot in use has a block */
    ZTRACE__RELEASE(&session->slots[index].block->header.stream, 0U);
    do
        ZTRACE__STORE(&session->slots[index].next, (uint32_t)head);
    while (!ZTRACE__REPLACE(&session->free_blocks, &head, ((head >> 32) + 1) << 32 | index));
    ZTRACE__ADD(&session->free_count, 1U);
}

/* For the block that will likely be taken next, as no event looks ahead to its first lines. */
ZTRACE__FN void ztrace__warm_block(const ztrace__session *session, uint32_t index) {
    for (size_t at = 0; index && at < sizeof(ztrace__block_header) + ZTRACE__LOOK_AHEAD; at += 64)
        ztrace__prefetch_to_write((const char *)session->slots[index].block + at);
}

/* Returns 0 if none is free. */
ZTRACE__FN uint32_t ztrace__take_free_block(ztrace__session *session) {
    uint64_t head = ZTRACE__ACQUIRE(&session->free_blocks);
    while ((uint32_t)head) {
        uint32_t *next = &session->slots[(uint32_t)head].next;
        if (ZTRACE__REPLACE(&session->free_blocks, &head,
                            ((head >> 32) + 1) << 32 | ZTRACE__LOAD(next))) {
            ZTRACE__SUBTRACT(&session->free_count, 1U);
            ztrace__warm_block(session, ZTRACE__SWAP(next, 0U));
            break;
        }
    }
    return (uint32_t)head;
}

/* The trace is written under another lock, perhaps just now, so as much again is left for it. */
ZTRACE__SMALL int ztrace__map_live(int descriptor, uint32_t first, uint32_t count, void **memory) {
    size_t size = (size_t)count * ZTRACE__BLOCK_SIZE;
    return descriptor >= 0 && !ztrace__is_below_floor(descriptor, 2 * size) &&
           ztrace__os_map_file(descriptor, (uint64_t)first * ZTRACE__BLOCK_SIZE, size, memory) == 0;
}

/* Falls back on private memory: better to risk a few blocks in a crash than to drop them now. */
ZTRACE__SMALL ztrace__block *ztrace__map_extent(ztrace__session *session, uint32_t count) {
    void *memory = NULL;
    if (session->live.path[0]) {
        if (ztrace__map_live(ztrace__descriptor_of(&session->live), session->mapped_count, count,
                             &memory)) {
            session->mapped_count += count;
            return (ztrace__block *)memory;
        }
        ZTRACE__STORE(&session->has_private_blocks, 1);
        ztrace__intern(
            ZTRACE__NOTE_ENTRY,
            ztrace__string(
                "the live file could not grow, so a sudden end may have lost the last events"));
    }
    return (ztrace__block *)ztrace__os_reserve((size_t)count * ZTRACE__BLOCK_SIZE);
}

ZTRACE__SMALL void ztrace__add_extent(ztrace__session *session, ztrace__block *blocks,
                                      uint32_t count) {
    uint32_t first = session->block_count;
    session->slots[first].extent_size = (uint16_t)count;
    session->block_count += count;
    for (uint32_t i = count; i--;) {
        session->slots[first + i].block = blocks + i;
        /* Takes the page faults here, where they are marked as the tracer's. */
        for (size_t word = 0; first && word < ZTRACE__BLOCK_WORDS; word += 512)
            blocks[i].words[word] = 0;
        if (first + i)
            ztrace__free_block(session, first + i);
    }
}

/* Grows the pool, if it can, until more than `spare` blocks are free. */
ZTRACE__COLD int ztrace__grow_pool(ztrace__session *session, uint32_t spare) {
    int enough;
    ztrace__take_lock(&session->growth);
    while (!(enough = (int32_t)(ZTRACE__LOAD(&session->free_count) - spare) > 0)) {
        uint32_t count = ZTRACE__MIN(session->block_count, (uint32_t)ZTRACE__LARGEST_EXTENT);
        ztrace__block *blocks = session->block_count + count <= ZTRACE__MAX_BLOCKS
                                    ? ztrace__map_extent(session, count)
                                    : NULL;
        if (!blocks)
            break;
        ztrace__add_extent(session, blocks, count);
    }
    ztrace__unlock(&session->growth);
    return enough;
}

/* Leaves the reserve to threads that never wait. Returns 0 if there is no memory. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__take_block(ztrace__session *session) {
    uint32_t reserve = ZTRACE__LOAD(&session->reserve), index = 0;
    for (int can_grow = 1; !index && can_grow; index = ztrace__take_free_block(session))
        if ((int32_t)(ZTRACE__LOAD(&session->free_count) - reserve) <= 0)
            can_grow = ztrace__grow_pool(session, reserve);
    return index;
}

/* Readies a block for its stream. A reader takes no notice of it until `stream` is stored. */
ZTRACE__FN ZTRACE__NOINLINE void
ztrace__label_block(ztrace__block *block, const ztrace__block_header *identity, uint64_t position) {
    ztrace__block_header *header = &block->header;
    header->published = 0;
    header->kind = identity->kind;
    header->tid = identity->tid;
    header->parent = identity->parent;
    header->position = position;
    for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++)
        header->name[i] = ZTRACE__LOAD(&identity->name[i]);
    ZTRACE__RELEASE(&header->stream, identity->stream);
}

/* Maps the first extent through a descriptor of its own, which holds the lock and is then closed:
 * the lock lasts as long as the mapping, and no child inherits it. */
ZTRACE__SMALL void *ztrace__create_live(ztrace__file *live) {
    void *memory = NULL;
    int descriptor = ztrace__open_file(live, ZTRACE__CREATE_PRIVATE);
    if (descriptor < 0)
        return NULL;
    if (ztrace__os_lock_file(descriptor) != 0 ||
        !ztrace__map_live(descriptor, 0, ZTRACE__FIRST_EXTENT, &memory)) {
        ztrace__remove_file(live);
        return NULL;
    }
    if (ZTRACE__MAPPING_HOLDS_LOCK) {
        ztrace__close_file(live);
        ztrace__descriptor_of(live);
    }
    return memory;
}

ZTRACE__SMALL void *ztrace__create_live_in(ztrace__session *session, const char *directory) {
    ztrace__out out = ztrace__out_to(session->live.path, ZTRACE__PATH_SIZE - 1);
    ztrace__put_string(&out, directory);
    ztrace__put_pattern(&out, "/ztrace-%p-");
    ztrace__put_decimal(&out, session->run, 1);
    ztrace__put_string(&out, ZTRACE__LIVE_SUFFIX);
    *out.at = 0;
    return ztrace__create_live(&session->live);
}

ZTRACE__SMALL void *ztrace__place_live(ztrace__session *session) {
    void *memory = NULL;
    if (session->settings.live_dir[0] &&
        !(memory = ztrace__create_live_in(session, session->settings.live_dir)))
        ztrace__report("cannot make the live file in ZTRACE_LIVE_DIR '%s'; using the default",
                       session->settings.live_dir, 0);
    if (!memory && session->trace.status.is_regular &&
        ztrace__os_maps_safely(ztrace__descriptor_of(&session->trace))) {
        ztrace__live_name(session->live.path, session->trace.path);
        memory = ztrace__create_live(&session->live);
    }
    if (!memory)
        memory = ztrace__create_live_in(session, ZTRACE__SHARED_MEMORY_DIRECTORY);
    return memory;
}

ZTRACE__COLD int ztrace__open_pool(ztrace__session *session) {
    void *memory = ztrace__place_live(session);
    session->mapped_count = ZTRACE__FIRST_EXTENT;
    if (!memory) {
        session->live.path[0] = 0;
        session->is_unmapped = 1;
        if (!(memory = ztrace__os_reserve((size_t)ZTRACE__FIRST_EXTENT * ZTRACE__BLOCK_SIZE)))
            return -ENOMEM;
    }
    session->header = (ztrace__live_header *)memory;
    session->header->version = ZTRACE__MAJOR_VERSION;
    session->header->run = session->run;
    memcpy(session->header->magic, ZTRACE__LIVE_MAGIC, sizeof session->header->magic);
    ztrace__add_extent(session, (ztrace__block *)memory, ZTRACE__FIRST_EXTENT);
    return 0;
}

ZTRACE__SMALL void ztrace__each_extent(ztrace__session *session, void (*apply)(void *, size_t)) {
    for (uint32_t i = 0; i < session->block_count; i += session->slots[i].extent_size)
        apply(session->slots[i].block, (size_t)session->slots[i].extent_size * ZTRACE__BLOCK_SIZE);
}

/* Afterwards the blocks are private memory, which a thread in mid-event may still write to. */
ZTRACE__COLD void ztrace__close_pool(ztrace__session *session, int keep_live) {
    ztrace__take_lock(&session->growth);
    ztrace__each_extent(session, ztrace__os_detach_file);
    if (session->live.path[0] && !keep_live)
        ztrace__remove_file(&session->live);
    ztrace__close_file(&session->live);
    session->live.path[0] = 0;
    ztrace__unlock(&session->growth);
}

ZTRACE__COLD void ztrace__release_session(ztrace__session *session) {
    if (session && ZTRACE__SUBTRACT(&session->users, 1U) == 1) {
        ztrace__each_extent(session, ztrace__os_release);
        ztrace__os_release(session, sizeof *session);
    }
}

#endif

enum {
    ZTRACE__SPOOL_BYTES = ZTRACE__BLOCK_WORDS * 8
};

ZTRACE__SMALL void ztrace__link_spool_block(ztrace__session *session, ztrace__spool *spool,
                                            uint32_t index) {
    ztrace__block_header identity;
    memset(&identity, 0, sizeof identity);
    if (!spool->stream)
        spool->stream = ZTRACE__ADD(&session->last_stream, 1U) + 1;
    identity.stream = spool->stream;
    identity.kind = ZTRACE__SPOOL_STREAM;
    session->slots[index].first_chunk = 0;
    ZTRACE__STORE(&session->slots[index].next, 0U);
    ztrace__label_block(session->slots[index].block, &identity, spool->end);
    ZTRACE__RELEASE(spool->newest ? &session->slots[spool->newest].next : &spool->oldest, index);
    spool->newest = index;
}

/* Takes all the blocks or none, chained by `next`. */
ZTRACE__SMALL uint32_t ztrace__take_blocks(ztrace__session *session, uint64_t count) {
    uint32_t chain = 0, index = 0;
    for (; count && (index = ztrace__take_block(session)) != 0; count--, chain = index)
        ZTRACE__STORE(&session->slots[index].next, chain);
    while (count && (index = chain) != 0) {
        chain = ZTRACE__LOAD(&session->slots[index].next);
        ztrace__free_block(session, index);
    }
    return chain;
}

ZTRACE__SMALL uint64_t ztrace__spool_blocks(uint64_t bytes) {
    return (bytes + ZTRACE__SPOOL_BYTES - 1) / ZTRACE__SPOOL_BYTES;
}

ZTRACE__COLD int ztrace__spool_chunk(ztrace__session *session, ztrace__spool *spool,
                                     const uint8_t *chunk, size_t size) {
    uint64_t needed = ztrace__spool_blocks(spool->end + size) - ztrace__spool_blocks(spool->end),
             now = ztrace__os_monotonic();
    uint32_t spare = ztrace__take_blocks(session, needed);
    if (needed && !spare)
        return -ENOMEM;
    for (size_t done = 0; done < size;) {
        size_t used = (size_t)(spool->end % ZTRACE__SPOOL_BYTES),
               part = ZTRACE__MIN(size - done, ZTRACE__SPOOL_BYTES - used);
        if (!used) {
            uint32_t index = spare;
            spare = ZTRACE__LOAD(&session->slots[index].next);
            ztrace__link_spool_block(session, spool, index);
        }
        ztrace__slot *slot = &session->slots[spool->newest];
        if (!done && !slot->first_chunk)
            slot->first_chunk = (uint16_t)(used + 1);
        memcpy((uint8_t *)slot->block->words + used, chunk + done, part);
        ZTRACE__RELEASE(&slot->block->header.published, (uint32_t)(used + part));
        slot->written_ns = now;
        spool->end += part;
        done += part;
    }
    return 0;
}

/* Where the history should begin. That is always a block in which a chunk begins, so the newest
 * chunk stays whatever its size. */
ZTRACE__SMALL uint64_t ztrace__history_start(ztrace__session *session) {
    const ztrace__settings *settings = &session->settings;
    const ztrace__spool *spool = &session->history;
    uint64_t start = spool->start, position = start, now = ztrace__os_monotonic();
    for (uint32_t index = spool->oldest; index;
         index = ZTRACE__LOAD(&session->slots[index].next), position += ZTRACE__SPOOL_BYTES) {
        const ztrace__slot *slot = &session->slots[index];
        int is_old = settings->keep_ns && now - slot->written_ns > settings->keep_ns;
        if (slot->first_chunk && (spool->end - start > settings->keep_bytes || is_old))
            start = position;
        if (spool->end - start <= settings->keep_bytes && !is_old)
            break;
    }
    return start;
}

ZTRACE__SMALL void ztrace__trim_spool(ztrace__session *session, ztrace__spool *spool,
                                      uint64_t start) {
    for (; spool->start < start; spool->start += ZTRACE__SPOOL_BYTES) {
        uint32_t index = spool->oldest;
        spool->oldest = ZTRACE__LOAD(&session->slots[index].next);
        ztrace__free_block(session, index);
    }
}

/* `spool` is a copy taken under the lock. Needs no lock itself while nothing trims the spool. */
ZTRACE__SMALL int ztrace__append_spool(ztrace__file *file, ztrace__session *session,
                                       const ztrace__spool *spool) {
    int error = 0;
    uint32_t index = spool->oldest;
    for (uint64_t at = spool->start; at < spool->end && !error; at += ZTRACE__SPOOL_BYTES) {
        const ztrace__slot *slot = &session->slots[index];
        size_t skipped = at == spool->start ? slot->first_chunk - 1U : 0;
        size_t size = (size_t)ZTRACE__MIN(spool->end - at, (uint64_t)ZTRACE__SPOOL_BYTES);
        error = ztrace__append(file, (const uint8_t *)slot->block->words + skipped, size - skipped,
                               ZTRACE__ABOVE_FLOOR);
        index = ZTRACE__ACQUIRE(&slot->next);
    }
    return error;
}

#endif

/* A chunk that has only a head is built in a buffer of ZTRACE__SCRATCH_SIZE. */
ZTRACE__SMALL ztrace__out ztrace__begin_head(uint8_t *buffer) {
    return ztrace__out_to(buffer + ZTRACE__CHUNK_FRAME_SIZE, ZTRACE__SCRATCH_SIZE / 2);
}

ZTRACE__SMALL size_t ztrace__seal_head(const ztrace__session *session, uint8_t *buffer,
                                       const ztrace__out *head) {
    return ztrace__seal_chunk(buffer, session->run,
                              ztrace__written(head, buffer + ZTRACE__CHUNK_FRAME_SIZE).size, 0);
}

/* Names the live file only if a reader would not find it beside the trace. */
ZTRACE__SMALL void ztrace__put_process(ztrace__out *head, ztrace__session *session,
                                       const ztrace__file *file, char *scratch) {
    char boot[64], host[128];
    ztrace__out host_out = ztrace__out_to(host, sizeof host);
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__PROCESS_ENTRY);
    entry.numbers[ZTRACE__PROCESS_PID] = ztrace__process->pid;
    entry.numbers[ZTRACE__PROCESS_PARENT_PID] = ztrace__os_parent_pid();
    entry.numbers[ZTRACE__PROCESS_TICKS] = session->start_ticks;
    entry.numbers[ZTRACE__PROCESS_NS] = session->start_ns;
    entry.numbers[ZTRACE__PROCESS_WALL_NS] = session->start_wall;
    entry.numbers[ZTRACE__PROCESS_FLAGS] =
        (session->os_clock ? (unsigned)ZTRACE__OS_CLOCK : 0) |
        (session->is_unmapped ? (unsigned)ZTRACE__NO_LIVE_FILE : 0) |
        (session->is_flight ? (unsigned)ZTRACE__FLIGHT : 0);
    entry.numbers[ZTRACE__PROCESS_MIN_DURATION] = session->settings.min_duration;
    entry.numbers[ZTRACE__PROCESS_READ_TICKS] = session->read_ticks;
    entry.numbers[ZTRACE__PROCESS_PART] = session->part;
    ztrace__os_put_host(&host_out);
    ztrace__live_name(scratch, file->path);
    entry.texts[0] = ztrace__cut(ztrace__os_program_name(), ZTRACE__MAX_ENTRY_TEXT);
    entry.texts[1] = ztrace__written(&host_out, host);
    entry.texts[2] = ztrace__os_boot_id(boot);
    if (file == &session->trace && strcmp(scratch, session->live.path) != 0)
        entry.texts[3] = ztrace__string(session->live.path);
    ztrace__put_entry(head, &entry);
}

/* The file's header and first chunk. */
ZTRACE__COLD int ztrace__write_preamble(ztrace__session *session, ztrace__file *file,
                                        uint8_t *buffer) {
    ztrace__out header = ztrace__out_to(buffer, ZTRACE__FILE_HEADER_SIZE),
                head = ztrace__begin_head(header.end);
    ztrace__put_file_header(&header);
    ztrace__put_process(&head, session, file, (char *)head.end);
    ztrace__reading now = ztrace__read_clock(session);
    ztrace__put_clock(&head, now.ticks, now.ns);
    return ztrace__append(file, buffer,
                          ZTRACE__FILE_HEADER_SIZE + ztrace__seal_head(session, header.end, &head),
                          ZTRACE__PAST_FLOOR);
}

ZTRACE__COLD int ztrace__write_end(ztrace__session *session, ztrace__file *file, unsigned how,
                                   uint8_t *buffer) {
    ztrace__out head = ztrace__begin_head(buffer);
    ztrace__reading now = ztrace__read_clock(session);
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__END_ENTRY);
    entry.numbers[0] = now.ticks;
    entry.numbers[1] = now.ns;
    entry.numbers[2] = ZTRACE__LOAD(&session->dropped);
    entry.numbers[3] = how;
    entry.numbers[4] = ztrace__os_wall();
    ztrace__put_entry(&head, &entry);
    return ztrace__append(file, buffer, ztrace__seal_head(session, buffer, &head),
                          ZTRACE__PAST_FLOOR);
}

ZTRACE__SMALL int ztrace__send(ztrace__session *session, ztrace__spool *spool, const uint8_t *chunk,
                               size_t size) {
    return session->is_flight ? ztrace__spool_chunk(session, spool, chunk, size)
                              : ztrace__append(&session->trace, chunk, size, ZTRACE__ABOVE_FLOOR);
}

/* Those past a hole are written now, and again with the hole once it is filled. Holes from before
 * the session never will be: their writers did not come through a fork. */
ZTRACE__COLD int ztrace__write_definitions(ztrace__session *session) {
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end),
             at = session->definitions_written;
    int is_whole = 1, error = 0;
    while (at < end && !error) {
        ztrace__out head = ztrace__begin_head(session->scratch);
        uint32_t whole_to = session->definitions_written;
        while (at < end && head.end - head.at > ZTRACE__BLOCK_SIZE) {
            ztrace__text bytes = ztrace__next_definition(&at);
            if (bytes.size && bytes.data[0] != ZTRACE__PRIVATE_ENTRY)
                ztrace__put_bytes(&head, bytes.data, bytes.size);
            is_whole &= bytes.size || at <= ztrace__process->inherited_registry_end;
            whole_to = is_whole ? at : whole_to;
        }
        size_t size = ztrace__seal_head(session, session->scratch, &head);
        error = size > ZTRACE__CHUNK_FRAME_SIZE
                    ? ztrace__send(session, &session->definitions, session->scratch, size)
                    : 0;
        if (!error)
            session->definitions_written = whole_to;
    }
    return error;
}

/* For what was defined where it could not reach a ring: in a pause, or inside a guard. Takes the
 * lock itself. If this fails, the next chunk tries again. */
ZTRACE__COLD void ztrace__save_definitions(ztrace__session *session) {
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return;
    if (!ZTRACE__LOAD(&session->is_stopped))
        ztrace__write_definitions(session);
    ztrace__unlock(&session->output);
}

ZTRACE__COLD void ztrace__report_failure(ztrace__session *session, int error) {
    if (ZTRACE__SWAP(&session->has_failed, 1))
        return;
    if (error == -EDQUOT)
        ztrace__report(
            "the disk is nearly full, or over quota; events for %s are dropped until there is room",
            session->trace.path, 0);
    else if (error == -ETIMEDOUT)
        ztrace__report("%s has taken nothing for 5 s; events are dropped until it does",
                       session->trace.path, 0);
    else
        ztrace__report("cannot write %s: %e; events are dropped", session->trace.path, error);
}

/* Takes the lock itself. Leaves where the chunk is in the history. */
ZTRACE__SMALL int ztrace__write_chunk(ztrace__session *session, const uint8_t *chunk, size_t size,
                                      uint64_t *position) {
    int error = -ETIMEDOUT;
    if (ztrace__lock_unless_stuck(&session->output, session)) {
        *position = session->history.end;
        if (!(error = ztrace__write_definitions(session)))
            error = ztrace__send(session, &session->history, chunk, size);
        ztrace__unlock(&session->output);
    }
    if (error)
        ztrace__report_failure(session, error);
    return error;
}

ZTRACE__COLD void ztrace__count_dropped(ztrace__session *session, uint64_t count) {
    ZTRACE__ADD(&session->dropped, count);
    ZTRACE__ADD((ztrace__shared64 *)&session->header->dropped, count);
}

/* Begins the trace file, which is open and empty. */
ZTRACE__SMALL int ztrace__begin_trace(ztrace__session *session) {
    int error = ztrace__write_preamble(session, &session->trace, session->scratch);
    session->preamble_size = session->trace.status.size;
    session->definitions_written = ZTRACE__REGISTRY_START;
    ZTRACE__STORE(&session->generation, ZTRACE__ADD(&ztrace__process->last_epoch, 1U) + 1);
    if (!error)
        ztrace__write_definitions(session); /* if this fails, the first chunk tries again */
    return error;
}

#endif

ZTRACE__SMALL uint64_t ztrace__part_size(const ztrace__session *session) {
    return session->settings.max_size / 8;
}

ZTRACE__SMALL int ztrace__is_time_to_rotate(const ztrace__session *session) {
    return session->settings.max_size && !session->is_flight && !session->snapshots &&
           session->trace.status.is_regular &&
           session->trace.status.size >= ztrace__part_size(session);
}

/* Leaves room for the trace to grow by a part, and to be as large as the last. A file that is no
 * longer ours stays. With the output lock. */
ZTRACE__SMALL void ztrace__remove_old_parts(ztrace__session *session) {
    ztrace__file *part = &session->last_part;
    uint64_t total = ZTRACE__MAX(session->parts[(session->part - 1) % ZTRACE__MAX_PARTS].size,
                                 session->trace.status.size + ztrace__part_size(session));
    for (uint32_t i = session->oldest_part; i < session->part; i++)
        total += session->parts[i % ZTRACE__MAX_PARTS].size;
    for (; session->oldest_part + 1 < session->part && total > session->settings.max_size;
         session->oldest_part++) {
        uint32_t oldest = session->oldest_part % ZTRACE__MAX_PARTS;
        ztrace__add_suffix(part->path, session->trace.path, "part", session->parts[oldest].suffix);
        part->status.inode = session->parts[oldest].inode;
        ztrace__remove_file(part);
        total -= session->parts[oldest].size;
    }
}

/* With the output lock and every encoder's, so that no chunk is on its way with the old stacks. */
ZTRACE__COLD int ztrace__rotate(ztrace__session *session) {
    ztrace__file *trace = &session->trace, *part = &session->last_part;
    int error = ztrace__create_numbered(part, trace->path, "part", (char *)session->scratch);
    ztrace__close_file(part);
    if (error >= 0) {
        ztrace__write_end(session, trace, ZTRACE__ENDED_IN_ROTATION, session->scratch);
        if ((error = ztrace__os_rename(trace->path, part->path)) != 0)
            ztrace__remove_file(part);
    }
    if (!error) {
        uint32_t newest = session->part++ % ZTRACE__MAX_PARTS;
        session->parts[newest].size = trace->status.size;
        session->parts[newest].inode = trace->status.inode;
        session->parts[newest].suffix = part->suffix;
        error = ztrace__open_file(trace, ZTRACE__CREATE);
        error = error < 0 ? error : ztrace__begin_trace(session);
        ztrace__remove_old_parts(session);
    }
    return error;
}

#endif

enum {
    ZTRACE__DRAIN_WHOLE_CHUNKS,
    ZTRACE__DRAIN_FULL_BLOCKS,
    ZTRACE__DRAIN_ALL,
    ZTRACE__DRAIN_AND_CLOSE, /* what cannot be written stays in the live file */
    ZTRACE__DRAIN_OPEN_ZONES /* writes a chunk even if it has no events */
};

ZTRACE__SMALL unsigned ztrace__encoder_count(void) {
    unsigned cpus = ztrace__os_cpu_count();
    return cpus < ZTRACE__MAX_ENCODERS ? cpus + 1 : (unsigned)ZTRACE__MAX_ENCODERS;
}

/* Prefers the first, so that few are ever touched, and settles for it if there is no memory for
 * another. `turn` spreads those who must wait. Returns its index, or an error. */
ZTRACE__COLD int ztrace__take_encoder(ztrace__session *session, uint32_t turn) {
    for (unsigned count = ztrace__encoder_count(), index = 0;; count = 1, index = 0) {
        turn = count > 1 ? turn % count : 0;
        while (index < count && !ztrace__try_lock(&ztrace__process->encoders[index].lock))
            index++;
        if (index == count &&
            !ztrace__lock_unless_stuck(&ztrace__process->encoders[index = turn].lock, session))
            return -ETIMEDOUT;
        ztrace__encoder **encoder = &ztrace__process->encoders[index].encoder;
        if (*encoder ||
            (*encoder = (ztrace__encoder *)ztrace__os_reserve_unforked(sizeof **encoder)) != NULL)
            return (int)index;
        ztrace__unlock(&ztrace__process->encoders[index].lock);
        if (count == 1)
            return -ENOMEM;
    }
}

/* In flight mode any earlier chunk may be gone, so each defines its own stacks. */
ZTRACE__SMALL ztrace__encoder *ztrace__ready_encoder(ztrace__session *session, int index) {
    ztrace__encoder *encoder = ztrace__process->encoders[index].encoder;
    uint32_t generation = ZTRACE__LOAD(&session->generation),
             *known = &ztrace__process->encoders[index].generation;
    if (*known != generation ||
        encoder->dictionary.count >= (session->is_flight ? 1U : (uint32_t)ZTRACE__DICTIONARY_FULL))
        ztrace__reset_dictionary(&encoder->dictionary,
                                 ZTRACE__ADD(&session->last_dictionary, 1U) + 1);
    *known = generation;
    return encoder;
}

/* Returns how many full blocks went in. A block is full once it has a successor. */
ZTRACE__SMALL uint32_t ztrace__add_blocks(ztrace__session *session, ztrace__stream *stream,
                                          ztrace__encoder *encoder, int how) {
    uint32_t index = ZTRACE__ACQUIRE(&stream->oldest), full = 0;
    while (index && full < ZTRACE__CHUNK_BLOCKS) {
        const ztrace__block *block = session->slots[index].block;
        index = ZTRACE__ACQUIRE(&session->slots[index].next);
        if (index || how >= ZTRACE__DRAIN_ALL)
            ztrace__add_block(encoder, block->words, ZTRACE__ACQUIRE(&block->header.published) / 8,
                              block->header.position);
        full += index != 0;
    }
    return full;
}

ZTRACE__SMALL void ztrace__free_oldest(ztrace__session *session, ztrace__stream *stream,
                                       uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = ZTRACE__LOAD(&stream->oldest);
        ZTRACE__STORE(&stream->oldest, ZTRACE__LOAD(&session->slots[index].next));
        ztrace__free_block(session, index);
    }
    ZTRACE__SUBTRACT(&stream->backlog, count);
    ZTRACE__SUBTRACT(&session->backlog, count);
}

ZTRACE__SMALL size_t ztrace__marks_in(const ztrace__payload *payload, unsigned kind) {
    uint32_t group = payload->group_of_kind[kind];
    return group ? payload->groups[group - 1].rows : 0;
}

/* A zone whose begin is lost counts as dropped, unless a later chunk carries it after all. Those
 * from depth `written_depth` on are such zones. The tracer's own marks do not count. */
ZTRACE__SMALL void ztrace__account(ztrace__session *session, ztrace__stream *stream,
                                   const ztrace__encoder *encoder, size_t carried, int error) {
    if (error) {
        ztrace__count_dropped(session, encoder->count - encoder->closes -
                                           ztrace__marks_in(&encoder->payload, ZTRACE__STALL) -
                                           ztrace__marks_in(&encoder->payload, ZTRACE__DROPPED));
        stream->written_depth = ZTRACE__MIN(stream->written_depth, (uint64_t)encoder->min_depth);
        return;
    }
    if (carried > stream->written_depth)
        ztrace__count_dropped(session, stream->written_depth - carried);
    stream->written_depth = stream->progress.depth;
}

ZTRACE__SMALL int ztrace__can_keep_live(const ztrace__session *session) {
    return session->trace.status.is_regular && !session->is_unmapped &&
           !ZTRACE__LOAD(&session->has_private_blocks);
}

ZTRACE__SMALL int ztrace__write_stream_chunk(ztrace__session *session, ztrace__stream *stream,
                                             ztrace__encoder *encoder, int how) {
    ztrace__block_header identity;
    size_t carried = stream->progress.known;
    memcpy(&identity, &stream->identity, offsetof(ztrace__block_header, name));
    for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++)
        identity.name[i] = ZTRACE__LOAD(&stream->identity.name[i]);
    size_t size = ztrace__end_chunk(encoder, session->run, &identity);
    int error = ztrace__write_chunk(session, encoder->chunk, size, &stream->last_chunk_at);
    if (error)
        ztrace__reset_dictionary(&encoder->dictionary,
                                 ZTRACE__ADD(&session->last_dictionary, 1U) + 1);
    if (error && how == ZTRACE__DRAIN_AND_CLOSE && ztrace__can_keep_live(session))
        return error;
    ztrace__account(session, stream, encoder, carried, error);
    return 0;
}

/* One chunk, with the stream's lock. An error means that its blocks are still there. */
ZTRACE__SMALL int ztrace__drain_chunk(ztrace__session *session, ztrace__stream *stream, int how) {
    int index = ztrace__take_encoder(session, stream->identity.stream), error = 0;
    if (index < 0) {
        ztrace__report_failure(session, index);
        return index;
    }
    ztrace__encoder *encoder = ztrace__ready_encoder(session, index);
    ztrace__begin_chunk(encoder, &stream->progress);
    encoder->sieve.least = ztrace__ns_to_ticks(session, session->settings.min_duration);
    uint32_t full = ztrace__add_blocks(session, stream, encoder, how);
    if (encoder->position != stream->progress.position ||
        (how == ZTRACE__DRAIN_OPEN_ZONES && stream->progress.depth) ||
        (ZTRACE__SWAP(&stream->is_renamed, 0) && stream->progress.position))
        error = ztrace__write_stream_chunk(session, stream, encoder, how);
    ztrace__unlock(&ztrace__process->encoders[index].lock);
    if (!error)
        ztrace__free_oldest(session, stream, full);
    return error;
}

ZTRACE__SMALL int ztrace__belongs_to(const ztrace__stream *stream, const ztrace__session *session) {
    return ZTRACE__ACQUIRE(&stream->session) == session;
}

/* With the stream's lock. */
ZTRACE__SMALL int ztrace__has_work(const ztrace__session *session, const ztrace__stream *stream,
                                   int how) {
    uint32_t needed = how == ZTRACE__DRAIN_WHOLE_CHUNKS ? (uint32_t)ZTRACE__CHUNK_BLOCKS
                                                        : how == ZTRACE__DRAIN_FULL_BLOCKS;
    return ztrace__belongs_to(stream, session) && !stream->is_closed &&
           ZTRACE__LOAD(&stream->backlog) >= needed;
}

/* Before the history loses its oldest chunks, idle streams say again which zones they have open. */
ZTRACE__COLD void ztrace__trim_history(ztrace__session *session, uint64_t start) {
    ZTRACE__EACH_STREAM(stream) {
        if (!ztrace__belongs_to(stream, session) || !ztrace__try_lock(&stream->lock))
            continue;
        if (ztrace__has_work(session, stream, ZTRACE__DRAIN_OPEN_ZONES) && stream->progress.depth &&
            stream->last_chunk_at < start + ZTRACE__SPOOL_BYTES)
            ztrace__drain_chunk(session, stream, ZTRACE__DRAIN_OPEN_ZONES);
        ztrace__unlock(&stream->lock);
    }
    ztrace__take_lock(&session->output);
    if (!session->snapshots && session->is_flight)
        ztrace__trim_spool(session, &session->history, start);
    ztrace__unlock(&session->output);
}

/* Runs `work` with no chunk on its way. */
ZTRACE__COLD int ztrace__with_all_encoders(ztrace__session *session,
                                           int (*work)(ztrace__session *)) {
    unsigned count = ztrace__encoder_count(), held = 0;
    int error = -ETIMEDOUT;
    while (held < count &&
           ztrace__lock_unless_stuck(&ztrace__process->encoders[held].lock, session))
        held++;
    if (held == count && ztrace__lock_unless_stuck(&session->output, session)) {
        error = work(session);
        ztrace__unlock(&session->output);
    }
    while (held--)
        ztrace__unlock(&ztrace__process->encoders[held].lock);
    return error;
}

ZTRACE__SMALL int ztrace__rotate_if_due(ztrace__session *session) {
    return ztrace__is_time_to_rotate(session) && !ZTRACE__LOAD(&session->is_stopped)
               ? ztrace__rotate(session)
               : 0;
}

/* Keeps the history and the disk within their budgets. */
ZTRACE__COLD void ztrace__keep_in_bounds(ztrace__session *session) {
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return;
    if (session->part)
        ztrace__remove_old_parts(session);
    int rotates = ztrace__is_time_to_rotate(session), error;
    uint64_t start = session->is_flight && !session->snapshots ? ztrace__history_start(session) : 0;
    int trims = start > session->history.start;
    ztrace__unlock(&session->output);
    if (trims)
        ztrace__trim_history(session, start);
    if (rotates && (error = ztrace__with_all_encoders(session, ztrace__rotate_if_due)) != 0)
        ztrace__report_failure(session, error);
}

/* Drains what the stream holds now, however fast more comes. Returns 0, or an error if some of that
 * is still there. */
ZTRACE__COLD int ztrace__drain(ztrace__session *session, ztrace__stream *stream, int how) {
    uint32_t backlog = ZTRACE__LOAD(&stream->backlog), chunks = backlog / ZTRACE__CHUNK_BLOCKS;
    int error = 0;
    chunks += how >= ZTRACE__DRAIN_ALL ||
              (how == ZTRACE__DRAIN_FULL_BLOCKS && backlog % ZTRACE__CHUNK_BLOCKS);
    for (; chunks && !error && ztrace__belongs_to(stream, session); chunks--) {
        if (!ztrace__lock_unless_stuck(&stream->lock, session))
            return -ETIMEDOUT;
        if (ztrace__has_work(session, stream, how)) {
            error = ztrace__drain_chunk(session, stream, how);
            stream->is_closed = how == ZTRACE__DRAIN_AND_CLOSE && (error || chunks == 1);
        }
        ztrace__unlock(&stream->lock);
        ztrace__keep_in_bounds(session);
    }
    return error;
}

/* One chunk, unless another thread is at it. Returns whether it made progress. */
ZTRACE__SMALL int ztrace__help_drain(ztrace__session *session, ztrace__stream *stream, int how) {
    if (!ztrace__belongs_to(stream, session) || !ztrace__try_lock(&stream->lock))
        return 0;
    int helped =
        ztrace__has_work(session, stream, how) && ztrace__drain_chunk(session, stream, how) == 0;
    ztrace__unlock(&stream->lock);
    ztrace__keep_in_bounds(session);
    return helped;
}

ZTRACE__SMALL int ztrace__drain_streams(ztrace__session *session, int how) {
    int error = 0;
    ZTRACE__EACH_STREAM(stream) {
        int result = ztrace__drain(session, stream, how);
        error = error ? error : result;
    }
    return error;
}

/* Past half the cap, blocks that idle threads hold are worth small chunks. */
ZTRACE__SMALL int ztrace__is_crowded(ztrace__session *session) {
    return ZTRACE__LOAD(&session->backlog) * 2 >= ZTRACE__LOAD(&session->backlog_cap);
}

#endif

enum {
    ZTRACE__BLOCK_BYTES = ZTRACE__BLOCK_WORDS * 8,
    ZTRACE__PAIR_BYTES = 3 * 8 /* a TIME or a DROPPED record */
};

typedef struct ztrace__full_event {
    ztrace__record record;
    uint64_t ticks;   /* if not 0, its time: for a stream that is written after the fact */
    uint64_t counter; /* set when it is written */
} ztrace__full_event;

ZTRACE__INLINE ztrace__full_event ztrace__event_of(uint64_t code, const uint64_t *values) {
    ztrace__full_event event = {{code, values, NULL, {"", 0}, 0}, 0, 0};
    return event;
}

ZTRACE__FN int ztrace__is_current(const ztrace__stream *stream) {
    return stream->session && stream->epoch == ZTRACE__ORDERED_LOAD(&stream->session->epoch);
}

ZTRACE__FN int ztrace__is_at_cap(const ztrace__stream *stream) {
    return ZTRACE__LOAD(&stream->session->backlog) >= ZTRACE__LOAD(&stream->session->backlog_cap) &&
           ZTRACE__LOAD(&stream->backlog);
}

ZTRACE__FN void ztrace__link_block(ztrace__stream *stream, uint32_t index) {
    ztrace__session *session = stream->session;
    ztrace__block *block = session->slots[index].block;
    ztrace__ring *ring = &stream->ring;
    uint32_t previous = stream->newest;
    stream->position += ZTRACE__USED(ring->state) / 8;
    ztrace__label_block(block, &stream->identity, stream->position);
    ring->words = block->words;
    ring->published = &block->header.published;
    ZTRACE__STORE(&ring->state, ring->state - ZTRACE__USED(ring->state));
    stream->newest = index;
    if (previous) {
        ZTRACE__ADD(&session->backlog, 1U);
        ZTRACE__ADD(&stream->backlog, 1U);
    }
    ZTRACE__RELEASE(previous ? &session->slots[previous].next : &stream->oldest, index);
}

/* At the cap, a thread that may wait encodes its own backlog. */
ZTRACE__FN uint32_t ztrace__wait_for_block(ztrace__stream *stream) {
    uint32_t index = ztrace__is_at_cap(stream) ? 0 : ztrace__take_block(stream->session);
    if (index || ZTRACE__LOAD(&stream->session->settings.drop))
        return index;
    int error = ztrace__drain(stream->session, stream, ZTRACE__DRAIN_FULL_BLOCKS);
    if (error != -ETIMEDOUT && !ztrace__is_at_cap(stream))
        index = ztrace__take_block(stream->session);
    if (!index && ztrace__is_current(stream))
        ztrace__report_failure(stream->session, error ? error : -ENOMEM);
    return index;
}

ZTRACE__FN int ztrace__next_block(ztrace__stream *stream) {
    uint32_t index = 0;
    if ((stream->never_waits || ZTRACE__LOAD(&stream->session->settings.drop)) &&
        ztrace__is_at_cap(stream))
        return 0;
    if (stream->never_waits) {
        if ((index = ztrace__take_free_block(stream->session)) != 0)
            ztrace__link_block(stream, index);
        return index != 0;
    }
    ztrace__guard guard;
    ztrace__enter(&guard);
    int is_slow = ztrace__is_at_cap(stream) || ZTRACE__LOAD(&stream->session->free_count) <=
                                                   ZTRACE__LOAD(&stream->session->reserve);
    uint64_t began = is_slow ? ztrace__os_monotonic() : 0;
    if ((index = ztrace__wait_for_block(stream)) != 0)
        ztrace__link_block(stream, index);
    stream->stalled_ns += is_slow ? ztrace__os_monotonic() - began : 0;
    ztrace__leave(&guard);
    return index != 0;
}

ZTRACE__FN void ztrace__put_pair_record(ztrace__stream *stream, unsigned kind, uint64_t first,
                                        uint64_t second) {
    uint64_t *words = ztrace__cursor(&stream->ring, stream->ring.state);
    words[0] = ZTRACE__CODE(kind, 0, 2);
    words[1] = first;
    words[2] = second;
    ztrace__commit(&stream->ring, stream->ring.state + ZTRACE__PAIR_BYTES);
}

ZTRACE__FN int ztrace__make_room(ztrace__stream *stream, uint32_t bytes) {
    return (stream->newest && ZTRACE__USED(stream->ring.state) + bytes <= ZTRACE__BLOCK_BYTES) ||
           ztrace__next_block(stream);
}

/* Closes the zones whose ends were not recorded, at the time when recording broke off. */
ZTRACE__COLD int ztrace__put_lost_ends(ztrace__stream *stream) {
    ztrace__ring *ring = &stream->ring;
    while (stream->lost_ends) {
        if (!ztrace__make_room(stream, ZTRACE__PAIR_BYTES + 8))
            return 0;
        ztrace__put_pair_record(stream, ZTRACE__TIME, stream->lost_since, 0);
        for (; stream->lost_ends && ZTRACE__USED(ring->state) < ZTRACE__BLOCK_BYTES;
             stream->lost_ends--) {
            *ztrace__cursor(ring, ring->state) = ZTRACE__CODE(ZTRACE__END_LOST, 0, 0);
            ztrace__commit(ring, ring->state + 8);
        }
    }
    return 1;
}

/* Whoever ends the epoch zeroes `room` afterwards, so one of us sees what the other did. */
ZTRACE__FN void ztrace__grant_room(ztrace__stream *stream) {
    ZTRACE__SWAP(&stream->ring.room, (uint32_t)ZTRACE__BLOCK_BYTES);
    if (!ztrace__is_current(stream))
        ZTRACE__STORE(&stream->ring.room, 0U);
}

/* Makes room for this many bytes after a fresh TIME record: of now, or of `ticks` if not 0. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__renew(ztrace__stream *stream, uint32_t bytes,
                                              uint64_t ticks) {
    ztrace__reading now = {0, ticks, 0};
    ZTRACE__STORE(&stream->ring.room, 0U);
    stream->has_chores = 1;
    if (!ztrace__is_current(stream) || (stream->lost_ends && !ztrace__put_lost_ends(stream)) ||
        !ztrace__make_room(stream, bytes + 2 * ZTRACE__PAIR_BYTES))
        return 0;
    if (!ticks)
        now = ztrace__read_clock(stream->session);
    ztrace__put_pair_record(stream, ZTRACE__TIME, now.ticks, now.ns);
    if (stream->lost_count)
        ztrace__put_pair_record(stream, ZTRACE__DROPPED, stream->lost_count,
                                now.ticks - stream->lost_since);
    stream->lost_count = stream->lost_since = 0;
    stream->ring.base = now.counter;
    stream->base_ticks = now.ticks;
    stream->base_ns = now.ns;
    ztrace__grant_room(stream);
    return 1;
}

/* An event that is concurrent with a stop or a pause is not missed. */
ZTRACE__COLD void ztrace__drop(ztrace__stream *stream, uint64_t code) {
    unsigned kind = ZTRACE__CODE_KIND(code);
    int closes = !code || (ztrace__kind_traits(kind) & ZTRACE__CLOSES);
    if (!stream->lost_since)
        stream->lost_since = ztrace__read_clock(stream->session).ticks;
    ZTRACE__STORE(&stream->ring.room, 0U); /* the next event says what was lost */
    stream->lost_ends += (uint32_t)closes;
    if (!closes && kind != ZTRACE__ENTRY && kind != ZTRACE__STALL && ztrace__is_current(stream)) {
        stream->lost_count++;
        ztrace__count_dropped(stream->session, 1);
    }
}

ZTRACE__INLINE uint32_t ztrace__record_bytes(const ztrace__record *record) {
    size_t words = 1 + ZTRACE__CODE_VALUES(record->code);
    words += record->code & ZTRACE__WITH_TEXT ? 1 + ZTRACE__TEXT_WORDS(record->text.size) : 0;
    words += record->code & ZTRACE__WITH_STACK ? 1 + record->frame_count : 0;
    return (uint32_t)words * 8;
}

ZTRACE__INLINE void ztrace__copy_payload(uint64_t *at, const ztrace__record *record) {
    for (uint32_t i = 0; i < ZTRACE__CODE_VALUES(record->code); i++) {
        /* NOLINTNEXTLINE(*.uninitialized.*): the code says how many values there are */
        *at++ = record->values[i];
        ZTRACE__KEEP_FRAME(); /* a call of memcpy would cost more than these few words */
    }
    if (record->code & ZTRACE__WITH_TEXT) {
        *at++ = record->text.size;
        memcpy(at, record->text.data, record->text.size);
        at += ZTRACE__TEXT_WORDS(record->text.size);
    }
    if (record->code & ZTRACE__WITH_STACK) {
        *at++ = record->frame_count;
        memcpy(at, record->frames, record->frame_count * sizeof *at);
    }
}

/* Writes all but commits nothing. Returns the event's bytes, or 0 if it was dropped. */
ZTRACE__INLINE uint32_t ztrace__write_event(ztrace__stream *stream, ztrace__full_event *event) {
    ztrace__ring *ring = &stream->ring;
    uint32_t bytes = ztrace__record_bytes(&event->record);
    event->counter = event->ticks ? 0 : ztrace__read_counter(stream->session);
    uint64_t elapsed =
        event->ticks ? event->ticks - stream->base_ticks : event->counter - ring->base;
    if (!ztrace__fits(ring, ring->state, bytes, elapsed)) {
        if (!ztrace__renew(stream, bytes, event->ticks)) {
            ztrace__drop(stream, event->record.code);
            return 0;
        }
        event->counter = ring->base;
        elapsed = 0;
    }
    uint64_t *at = ztrace__cursor_looking_ahead(ring, ring->state);
    for (uint32_t line = 64; line < bytes; line += 64)
        ztrace__cursor_looking_ahead(ring, ring->state + line);
    *at = elapsed << ZTRACE__TIME_SHIFT | event->record.code;
    ztrace__copy_payload(at + 1, &event->record);
    return bytes;
}

/* `nesting` is added to the state with it: ZTRACE__DEPTH_UNIT less for an end. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_event(ztrace__stream *stream,
                                                   ztrace__full_event *event, uint32_t nesting) {
    uint32_t bytes = ztrace__write_event(stream, event);
    if (bytes)
        ztrace__commit(&stream->ring, stream->ring.state + bytes + nesting);
    else
        ZTRACE__RELEASE(&stream->ring.state, stream->ring.state + nesting);
}

#endif

/* The bottom of every stack of open zones: no end has this scope. */
static const char ztrace__no_scope = 0;

/* A fork must not wipe it: a handler of the program's may be running there. */
ZTRACE__SMALL void ztrace__offer_signal_stack(ztrace__stream *stream) {
    if (stream->signal_stack ||
        (stream->signal_stack = ztrace__os_reserve(ZTRACE__SIGNAL_STACK_SIZE)) != NULL)
        ztrace__os_offer_signal_stack(stream->signal_stack);
}

/* Others may be reading it. Returns whether it changed. */
ZTRACE__COLD int ztrace__store_name(uint64_t place[ZTRACE__NAME_WORDS], ztrace__text name) {
    uint64_t words[ZTRACE__NAME_WORDS] = {0}, changes = 0;
    name = ztrace__cut(name, sizeof words);
    memcpy(words, name.data, name.size);
    for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++) {
        changes |= ZTRACE__LOAD(&place[i]) ^ words[i];
        ZTRACE__STORE(&place[i], words[i]);
    }
    return changes != 0;
}

ZTRACE__SMALL void ztrace__set_name(ztrace__stream *stream, ztrace__text name) {
    if (ztrace__store_name(stream->identity.name, name))
        ZTRACE__STORE(&stream->is_renamed, 1);
}

/* By its writer: so that the name is in the live file too. */
ZTRACE__COLD void ztrace__rename(ztrace__stream *stream, ztrace__text name) {
    ztrace__set_name(stream, name);
    for (size_t i = 0; stream->newest && i < ZTRACE__NAME_WORDS; i++)
        ZTRACE__STORE(&stream->session->slots[stream->newest].block->header.name[i],
                      ZTRACE__LOAD(&stream->identity.name[i]));
}

ZTRACE__SMALL int ztrace__follows_system_name(const ztrace__stream *stream) {
    return stream->identity.kind == ZTRACE__THREAD_STREAM && stream->identity.tid &&
           !ZTRACE__LOAD(&stream->is_named);
}

/* By the thread itself. */
ZTRACE__COLD void ztrace__read_system_name(ztrace__stream *stream) {
    char buffer[ZTRACE__SYSTEM_NAME_SIZE];
    stream->name_read_ns = stream->base_ns;
    if (ztrace__follows_system_name(stream))
        ztrace__rename(stream, ztrace__os_thread_name(0, buffer));
}

/* Forgets the blocks and starts a new chain, in the same stream. With its lock. */
ZTRACE__SMALL void ztrace__forget_blocks(ztrace__stream *stream) {
    stream->position += ZTRACE__USED(stream->ring.state) / 8;
    stream->newest = 0;
    stream->is_closed = 0;
    ZTRACE__STORE(&stream->ring.state, stream->ring.state - ZTRACE__USED(stream->ring.state));
    ZTRACE__STORE(&stream->ring.room, 0U);
    ZTRACE__STORE(&stream->oldest, 0U);
    ZTRACE__STORE(&stream->backlog, 0U);
}

ZTRACE__SMALL void ztrace__forget_zones(ztrace__stream *stream) {
    while (stream->ring.top > stream->open)
        ztrace__pop(&stream->ring, stream->ring.top);
    ZTRACE__STORE(&stream->ring.state, ZTRACE__USED(stream->ring.state));
}

/* Moves the stream to another session, or to none. The old one must have all that it recorded. */
ZTRACE__COLD void ztrace__attach(ztrace__stream *stream, ztrace__session *session) {
    ztrace__session *old = stream->session;
    ztrace__take_lock(&stream->lock);
    if (stream->newest && !stream->is_closed && !ZTRACE__LOAD(&stream->backlog))
        ztrace__free_block(old, stream->newest);
    ztrace__forget_blocks(stream);
    memset(&stream->progress, 0, offsetof(ztrace__progress, open));
    stream->position = stream->lost_count = stream->lost_since = stream->stalled_ns = 0;
    stream->written_depth = stream->last_chunk_at = 0;
    stream->lost_ends = stream->last_stray = stream->epoch = stream->taken.level = 0;
    ztrace__forget_zones(stream);
    if (session) {
        ZTRACE__ADD(&session->users, 1U);
        stream->identity.stream = ZTRACE__ADD(&session->last_stream, 1U) + 1;
        stream->resting_gate = session->os_clock ? ZTRACE__GATE_OUT_OF_LINE : ZTRACE__GATE_OPEN;
        stream->epoch = ZTRACE__ORDERED_LOAD(&session->epoch);
    }
    ZTRACE__RELEASE(&stream->session, session);
    ztrace__unlock(&stream->lock);
    ztrace__release_session(old);
}

/* Writes out a stream that will get no more events, and frees it for reuse, with those that took
 * its interruptions. With the life lock. */
ZTRACE__COLD void ztrace__retire(ztrace__stream *stream) {
    (void)ZTRACE__ACQUIRE(&stream->ring.gate); /* its writer's last store */
    for (ztrace__stream *side; stream; stream = side) {
        side = stream->side;
        if (stream->session && ztrace__drain(stream->session, stream, ZTRACE__DRAIN_ALL) != 0)
            return;
        ztrace__attach(stream, NULL);
        stream->is_in_use = 0;
        stream->next_free = ztrace__process->free_streams;
        ztrace__process->free_streams = stream;
    }
}

/* A thread can record after its last destructor has run, so its stream is taken back only once the
 * thread is gone. Looking when the count has doubled keeps the cost for each thread constant. */
ZTRACE__SMALL void ztrace__sweep_threads(void) {
    ztrace__process_state *process = ztrace__process;
    if (++process->thread_count < process->sweep_at)
        return;
    uint32_t pid = ztrace__os_pid();
    process->thread_count = 0;
    ZTRACE__EACH_STREAM(stream) {
        if (!stream->is_in_use || stream->identity.kind != ZTRACE__THREAD_STREAM ||
            !stream->identity.tid)
            continue;
        if (pid == process->pid && ztrace__os_thread_is_gone(pid, stream->identity.tid))
            ztrace__retire(stream);
        else
            process->thread_count++;
    }
    process->sweep_at = process->thread_count * 2 + 16;
}

ZTRACE__SMALL ztrace__stream *ztrace__allocate_stream(void) {
    ztrace__stream *stream = ztrace__process->free_streams;
    if (stream) {
        ztrace__process->free_streams = stream->next_free;
        return stream;
    }
    if (!(stream = (ztrace__stream *)ztrace__os_reserve_unforked(sizeof *stream)))
        return NULL;
    stream->open[0].scope = &ztrace__no_scope;
    stream->ring.top = stream->open;
    stream->ring.deepest = stream->open + ZTRACE__MAX_DEPTH;
    stream->ring.modes = ztrace__lasting.modes;
    stream->next = ztrace__process->streams;
    ZTRACE__RELEASE(&ztrace__process->streams, stream);
    return stream;
}

ZTRACE__SMALL void ztrace__count_recorder(ztrace__stream *fresh, int is_thread) {
    if (is_thread && ztrace__process->recorders < 2 && ++ztrace__process->recorders == 2) {
        ZTRACE__EACH_STREAM(stream) {
            ZTRACE__STORE(&stream->ring.has_company, 1);
        }
    }
    ZTRACE__STORE(&fresh->ring.has_company, ztrace__process->recorders == 2);
}

/* An unattached stream with its gate shut, or NULL. With the life lock. */
ZTRACE__COLD ztrace__stream *ztrace__new_stream(uint32_t kind, uint32_t tid) {
    if (kind == ZTRACE__THREAD_STREAM)
        ztrace__sweep_threads();
    ztrace__stream *stream = ztrace__allocate_stream();
    if (!stream)
        return NULL;
    ZTRACE__STORE(&stream->ring.gate, (uintptr_t)ZTRACE__GATE_SHUT);
    stream->resting_gate = ZTRACE__GATE_OUT_OF_LINE;
    stream->is_in_use = 1;
    ztrace__count_recorder(stream, kind == ZTRACE__THREAD_STREAM && tid);
    stream->has_chores = stream->never_waits = stream->is_named = 0;
    stream->side = stream->parent = NULL;
    stream->identity.kind = kind;
    stream->identity.tid = tid;
    stream->identity.parent = 0;
    ztrace__set_name(stream, ztrace__string(""));
    return stream;
}

/* Records an event of the tracer's own, on a track of its own. */
ZTRACE__COLD void ztrace__announce_event(ztrace__session *session, ztrace__full_event *event) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->voice_lock);
    if (process->voice && process->voice->session == session) {
        process->voice->epoch = ZTRACE__ORDERED_LOAD(&session->epoch);
        ztrace__put_event(process->voice, event, 0);
    }
    ztrace__unlock(&process->voice_lock);
}

ZTRACE__COLD void ztrace__announce(ztrace__session *session, uint64_t code,
                                   const uint64_t *values) {
    ztrace__full_event event = ztrace__event_of(code, values);
    ztrace__announce_event(session, &event);
}

/* Makes every writer look at the session before its next event. */
ZTRACE__COLD void ztrace__new_epoch(ztrace__session *session) {
    ZTRACE__SWAP(&session->epoch, ZTRACE__ADD(&ztrace__process->last_epoch, 1U) + 1);
    ZTRACE__EACH_STREAM(stream) {
        ZTRACE__SWAP(&stream->ring.room, 0U);
    }
}

#endif

/* Returns its id, or 0. */
ZTRACE__SMALL uint32_t ztrace__find_parameter(ztrace__text name) {
    uint32_t id = ZTRACE__ACQUIRE(&ztrace__lasting.parameter_count);
    name = ztrace__cut(name, sizeof ztrace__lasting.parameters[0].name - 1);
    while (id && !ztrace__same_word(name, ztrace__string(ztrace__lasting.parameters[id - 1].name)))
        id--;
    return id;
}

ZTRACE__SMALL void ztrace__announce_parameter(ztrace__session *session, uint32_t id) {
    uint64_t value = (uint64_t)(int64_t)ZTRACE__LOAD(&ztrace__lasting.parameters[id - 1].value);
    ztrace__announce(session,
                     ZTRACE__CODE(ZTRACE__PARAMETER, ztrace__lasting.parameters[id - 1].site, 1),
                     &value);
}

/* Returns 0 if the value is out of its bounds. */
ZTRACE__SMALL int ztrace__set_parameter(ztrace__session *session, uint32_t id, int64_t value) {
    if (value < ztrace__lasting.parameters[id - 1].least ||
        value > ztrace__lasting.parameters[id - 1].most)
        return 0;
    ZTRACE__STORE(&ztrace__lasting.parameters[id - 1].value, (int32_t)value);
    if (session)
        ztrace__announce_parameter(session, id);
    return 1;
}

#endif

enum {
    ZTRACE__NAMED_LOCKS = 4096,
    ZTRACE__LOCK_PROBES = 8
};

static struct {
    int has_any;
    struct {
        ztrace__shared64 lock; /* 0 in a free slot */
        uint64_t name[ZTRACE__NAME_WORDS];
    } slots[ZTRACE__NAMED_LOCKS];
} ztrace__lock_names;

/* Lock-free. An empty name forgets the lock. */
ZTRACE__COLD void ztrace__keep_lock_name(uint64_t lock, ztrace__text name) {
    size_t first = (size_t)(ztrace__mix(0, lock) % ZTRACE__NAMED_LOCKS);
    for (size_t probe = 0; ZTRACE__LOAD(&ztrace__lock_names.has_any) && probe < ZTRACE__LOCK_PROBES;
         probe++)
        if (ZTRACE__LOAD(&ztrace__lock_names.slots[(first + probe) % ZTRACE__NAMED_LOCKS].lock) ==
            lock)
            ZTRACE__STORE(&ztrace__lock_names.slots[(first + probe) % ZTRACE__NAMED_LOCKS].lock,
                          0U);
    for (size_t probe = 0; name.size && probe < ZTRACE__LOCK_PROBES; probe++) {
        size_t slot = (first + probe) % ZTRACE__NAMED_LOCKS;
        uint64_t none = 0;
        if (ZTRACE__REPLACE(&ztrace__lock_names.slots[slot].lock, &none, UINT64_MAX)) {
            ztrace__store_name(ztrace__lock_names.slots[slot].name, name);
            ZTRACE__RELEASE(&ztrace__lock_names.slots[slot].lock, lock);
            ZTRACE__STORE(&ztrace__lock_names.has_any, 1);
            return;
        }
    }
}

ZTRACE__COLD void ztrace__restate(ztrace__session *session) {
    for (uint32_t id = 1; id <= ZTRACE__ACQUIRE(&ztrace__lasting.parameter_count); id++)
        ztrace__announce_parameter(session, id);
    for (size_t slot = 0; ZTRACE__LOAD(&ztrace__lock_names.has_any) && slot < ZTRACE__NAMED_LOCKS;
         slot++) {
        uint64_t name[ZTRACE__NAME_WORDS + 1] = {0}, lock = ZTRACE__ACQUIRE(
                                                         &ztrace__lock_names.slots[slot].lock);
        if (!lock || lock == UINT64_MAX)
            continue;
        for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++)
            name[i] = ZTRACE__ACQUIRE(&ztrace__lock_names.slots[slot].name[i]);
        ztrace__full_event event =
            ztrace__event_of(ZTRACE__CODE(ZTRACE__LOCK_NAME, 0, 1) | ZTRACE__WITH_TEXT, &lock);
        event.record.text = ztrace__string((const char *)name);
        if (ZTRACE__LOAD(&ztrace__lock_names.slots[slot].lock) == lock)
            ztrace__announce_event(session, &event);
    }
}

/* In each new part, and whenever the last time has slid into the older half of the history. */
ZTRACE__COLD void ztrace__restate_if_due(ztrace__session *session) {
    if (!ztrace__try_lock(&session->output))
        return;
    const ztrace__spool *history = &session->history;
    uint64_t now = session->is_flight ? history->end : session->part;
    int is_due = session->is_flight
                     ? session->restated_at < history->start + (history->end - history->start) / 2
                     : session->restated_at != now;
    ztrace__unlock(&session->output);
    if (!is_due || !ztrace__process->voice)
        return;
    session->restated_at = now;
    ztrace__restate(session);
    ztrace__drain(session, ztrace__process->voice, ZTRACE__DRAIN_ALL);
}

#endif
/* Turns a config and the environment into settings. A bad value gets a line and the default. */
#ifndef ZTRACE__SETTINGS_H
#define ZTRACE__SETTINGS_H

/* Each site's mode (hot.h), from its options and the lists of categories, stacks and triggers. */
#ifndef ZTRACE__SITE_MODE_H
#define ZTRACE__SITE_MODE_H


ZTRACE__SMALL ztrace__text ztrace__list(int which) {
    return ztrace__interned_text(ZTRACE__ACQUIRE(&ztrace__lasting.lists[which]));
}

/* A pattern may end with a star. */
ZTRACE__SMALL int ztrace__name_matches(ztrace__text pattern, ztrace__text name) {
    if (pattern.size && pattern.data[pattern.size - 1] == '*' && name.size >= pattern.size - 1)
        name.size = --pattern.size;
    return ztrace__same_word(pattern, name);
}

/* The last item that matches decides; a minus excludes. A list that begins with one, and for
 * categories an empty list, has everything else in it. */
ZTRACE__COLD int ztrace__is_listed(int which, ztrace__text name) {
    ztrace__text rest = ztrace__trim(ztrace__list(which));
    int listed = rest.size ? rest.data[0] == '-' : which == ZTRACE__CATEGORIES_LIST;
    while (rest.size) {
        ztrace__text item = ztrace__take_item(&rest, ',');
        size_t excludes = item.size && item.data[0] == '-';
        if (item.size && ztrace__name_matches(ztrace__trim(ztrace__after(item, excludes)), name))
            listed = !excludes;
    }
    return listed;
}

/* Programs ask this in their loops, so answers are kept, each under a hash of the lists' version
 * and the name. */
ZTRACE__FN int ztrace__category_is_on(ztrace__text name) {
    static ztrace__shared64 answers[64];
    uint32_t version = ZTRACE__ACQUIRE(&ztrace__lasting.lists_version);
    uint64_t key = ztrace__hash(ztrace__mix(1, version), name.data, name.size) << 1;
    ztrace__shared64 *slot = &answers[key >> 58];
    uint64_t answer = ZTRACE__LOAD(slot);
    if ((answer ^ key) > 1)
        ZTRACE__STORE(slot,
                      answer = key | (uint64_t)ztrace__is_listed(ZTRACE__CATEGORIES_LIST, name));
    return (int)(answer & 1);
}

/* Splits `name>limit` at its last '>', as a name may hold one. Returns 0 if there is none. */
ZTRACE__SMALL int ztrace__split_trigger(ztrace__text *name, ztrace__text *limit) {
    size_t at = name->size;
    while (at && name->data[at - 1] != '>')
        at--;
    if (!at)
        return 0;
    *limit = ztrace__after(*name, at);
    *name = ztrace__trim(ztrace__text_of(name->data, at - 1));
    return 1;
}

/* Counted from 1; 0 if no trigger watches this name. The main series of frames has no name. */
ZTRACE__SMALL unsigned ztrace__trigger_of(ztrace__text name) {
    ztrace__text rest = ztrace__list(ZTRACE__TRIGGER_LIST), limit;
    for (unsigned trigger = 0; rest.size;) {
        ztrace__text pattern = ztrace__take_item(&rest, ',');
        if (!ztrace__split_trigger(&pattern, &limit))
            continue;
        trigger++;
        if (ztrace__name_matches(pattern, name))
            return trigger;
    }
    return 0;
}

/* What the lists ask for a zone or other event of this name. */
ZTRACE__COLD unsigned ztrace__mode_of_name(ztrace__text name) {
    unsigned frames =
        ztrace__is_listed(ZTRACE__STACKS_LIST, name) ? (unsigned)ZTRACE__DEFAULT_FRAMES : 0;
    return frames | ztrace__trigger_of(name) << ZTRACE__MODE_TRIGGER_SHIFT;
}

ZTRACE__SMALL void ztrace__set_mode(const ztrace__entry *site) {
    uint64_t options = site->numbers[2];
    unsigned mode = ztrace__mode_of_name(options & ZTRACE__MAIN_FRAME ? ztrace__string("frame")
                                                                      : site->texts[0]);
    unsigned frames = (unsigned)(options >> ZTRACE__DEPTH_SHIFT) & ZTRACE__MODE_FRAMES;
    if (options & ZTRACE_STACK)
        mode = (mode & ~(unsigned)ZTRACE__MODE_FRAMES) |
               (frames ? frames : (unsigned)ZTRACE__DEFAULT_FRAMES);
    if (site->texts[3].size && !ztrace__is_listed(ZTRACE__CATEGORIES_LIST, site->texts[3]))
        mode = ZTRACE__MODE_OFF;
    ZTRACE__STORE(&ztrace__lasting.modes[site->numbers[0]], (uint16_t)mode);
}

/* Sets one site's mode, or with NULL all. Starts over if a list changed meanwhile. */
ZTRACE__COLD void ztrace__update_modes(const ztrace__entry *site) {
    uint32_t version;
    do {
        version = ZTRACE__ADD(&ztrace__lasting.lists_version, 0U);
        if (site)
            ztrace__set_mode(site);
        for (uint32_t at = ZTRACE__REGISTRY_START,
                      end = site ? 0 : ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
             at < end;) {
            ztrace__text bytes = ztrace__next_definition(&at);
            ztrace__in in = ztrace__in_from(bytes.data, bytes.size);
            ztrace__entry entry;
            if (ztrace__get_entry(&in, &entry) && entry.tag == ZTRACE__SITE_ENTRY)
                ztrace__set_mode(&entry);
        }
    } while (ZTRACE__ADD(&ztrace__lasting.lists_version, 0U) != version);
}

ZTRACE__COLD void ztrace__set_list(int which, ztrace__text list) {
    uint32_t offset = list.size ? ztrace__intern(ZTRACE__PRIVATE_ENTRY, list) : 0;
    if (ZTRACE__SWAP(&ztrace__lasting.lists[which], offset) != offset) {
        ZTRACE__ADD(&ztrace__lasting.lists_version, 1U);
        ztrace__update_modes(NULL);
    }
}

#endif

enum {
    ZTRACE__LEAST_SIZE = 64 << 10
};

ZTRACE__SMALL int ztrace__parse_choice(ztrace__text text, const char *choices, int *choice) {
    int found = ztrace__find_word(text, choices);
    *choice = ZTRACE__MAX(found, 0);
    return found >= 0;
}

ZTRACE__SMALL int ztrace__parse_budget(ztrace__text text, uint64_t *bytes) {
    uint64_t size;
    if (!ztrace__parse_size(text, &size) || size < ZTRACE__LEAST_SIZE)
        return 0;
    *bytes = size;
    return 1;
}

ZTRACE__SMALL int ztrace__parse_time(ztrace__text text, uint64_t *ns) {
    uint64_t time;
    if (!ztrace__parse_duration(text, &time))
        return 0;
    *ns = time;
    return 1;
}

/* 5M is a size, as everywhere; 5m could as well be minutes. */
ZTRACE__SMALL int ztrace__parse_keep(ztrace__text text, ztrace__settings *settings) {
    uint64_t bytes;
    if (ztrace__parse_size(text, &bytes))
        return text.data[text.size - 1] != 'm' && ztrace__parse_budget(text, &settings->keep_bytes);
    if (!ztrace__parse_time(text, &settings->keep_ns) || !settings->keep_ns)
        return 0;
    settings->keep_bytes = 1 << 30;
    return 1;
}

ZTRACE__SMALL int ztrace__parse_trigger(ztrace__text item, ztrace__settings *settings) {
    ztrace__text limit;
    if (ztrace__split_trigger(&item, &limit))
        return item.size && settings->trigger_count < ZTRACE__MAX_TRIGGERS &&
               ztrace__parse_time(limit, &settings->trigger_limits[settings->trigger_count++]);
    switch (ztrace__find_word(ztrace__take_item(&item, '='), ",cooldown,after,files")) {
    case 0:
        return !item.size;
    case 1:
        return ztrace__parse_time(item, &settings->cooldown);
    case 2:
        return ztrace__parse_time(item, &settings->trigger_after);
    case 3:
        return ztrace__parse_count(item, &settings->trigger_files);
    default:
        return 0;
    }
}

ZTRACE__SMALL int ztrace__parse_list(int which, ztrace__text list) {
    if (list.size <= ZTRACE__MAX_TEXT)
        ztrace__set_list(which, list);
    return list.size <= ZTRACE__MAX_TEXT;
}

ZTRACE__SMALL int ztrace__parse_triggers(ztrace__text list, ztrace__settings *settings) {
    int good = 1;
    for (ztrace__text rest = list; rest.size && good;)
        good = ztrace__parse_trigger(ztrace__take_item(&rest, ','), settings);
    if (good && ztrace__parse_list(ZTRACE__TRIGGER_LIST, list))
        return 1;
    settings->trigger_count = 0;
    return 0;
}

/* Makes it absolute, as the program may change directory. In a pattern a % of the directory's is
 * doubled. */
ZTRACE__SMALL int ztrace__parse_path(ztrace__text text, const char *directory, int is_pattern,
                                     char path[ZTRACE__PATH_SIZE]) {
    ztrace__out out = ztrace__out_to(path, ZTRACE__PATH_SIZE - 256);
    if (directory[0] && !(text.size && ztrace__os_is_absolute(text.data))) {
        for (; *directory; directory++)
            ztrace__put_bytes(&out, *directory == '%' ? "%%" : directory,
                              *directory == '%' && is_pattern ? 2 : 1);
        ztrace__put_string(&out, directory[-1] == '/' ? "" : "/");
    }
    ztrace__put_bytes(&out, text.data, text.size);
    *(out.failed ? (uint8_t *)path : out.at) = 0;
    return !out.failed;
}

/* field, variable, how to take it from `text`, what is wrong if that fails */
/* clang-format off */
#define ZTRACE__SETTINGS(X) \
    X(file, "FILE", ztrace__parse_path(text, directory, 1, settings->file), "is too long") \
    X(mode, "MODE", ztrace__parse_choice(text, "stream,flight,idle,off", &settings->mode), "is not stream, flight, idle or off") \
    X(categories, "CATEGORIES", ztrace__parse_list(ZTRACE__CATEGORIES_LIST, text), "is too long") \
    X(stacks, "STACKS", ztrace__parse_list(ZTRACE__STACKS_LIST, text), "is too long") \
    X(min_duration, "MIN_DURATION", ztrace__parse_time(text, &settings->min_duration), "is not a time such as 10us") \
    X(keep, "KEEP", settings->keeps = ztrace__parse_keep(text, settings), "is not a time such as 60s or 5min, or a size such as 256M or 5MB, from 64K up") \
    X(trigger, "TRIGGER", ztrace__parse_triggers(text, settings), "is not up to 16 items such as request>200ms, with cooldown=10s, after=250ms or files=32") \
    X(max_size, "MAX_SIZE", ztrace__parse_budget(text, &settings->max_size), "is not a size such as 1G, from 64K up") \
    X(buffer, "BUFFER", ztrace__parse_budget(text, &settings->buffer), "is not a size such as 64M, from 64K up") \
    X(live_dir, "LIVE_DIR", ztrace__parse_path(text, directory, 0, settings->live_dir), "is too long") \
    X(when_full, "WHEN_FULL", ztrace__parse_choice(text, "wait,drop", &settings->drop), "is not wait or drop") \
    X(flush, "FLUSH", ztrace__parse_choice(text, "thread,inline", &settings->inline_flush), "is not thread or inline") \
    X(clock, "CLOCK", ztrace__parse_choice(text, "auto,os", &settings->os_clock), "is not auto or os") \
    X(sample_hz, "SAMPLE_HZ", ztrace__parse_sample_rate(text, &settings->sample_hz), "is not a rate such as 1000, up to 100kHz") \
    X(counters, "COUNTERS", ztrace__parse_counters(text, &settings->counters), "is not a list of " ZTRACE__COUNTER_NAMES)
/* clang-format on */

/* A set-uid program takes no orders from its caller. */
ZTRACE__COLD const char *ztrace__variable(const char *name) {
    return ztrace__os_is_privileged() ? NULL : ztrace__os_variable(name);
}

/* `field` is its offset in a config. Returns whether the text is good. */
ZTRACE__SMALL int ztrace__parse_setting(size_t field, ztrace__text text, const char *directory) {
    ztrace__settings *settings = &ztrace__lasting.settings;
#define ZTRACE__CASE(field, variable, parse, complaint) \
    case offsetof(ztrace_config, field):                \
        return parse;
    switch (field) {
        ZTRACE__SETTINGS(ZTRACE__CASE)
    default:
        return 0;
    }
#undef ZTRACE__CASE
}

ZTRACE__SMALL void ztrace__parse_settings(const ztrace_config *config, const char *directory) {
#define ZTRACE__ROW(field, variable, parse, complaint)   \
    {offsetof(ztrace_config, field), "ZTRACE_" variable, \
     "ZTRACE_" variable " '%s' " complaint "; using the default"},
    static const struct {
        size_t field;
        const char *variable, *complaint;
    } rows[] = {ZTRACE__SETTINGS(ZTRACE__ROW)};
#undef ZTRACE__ROW
    for (size_t i = 0; i < ZTRACE__COUNT(rows); i++) {
        const char *value = NULL;
        if (config)
            memcpy(&value, (const char *)config + rows[i].field, sizeof value);
        value = value ? value : ztrace__variable(rows[i].variable);
        ztrace__text text = ztrace__trim(ztrace__string(value));
        if (text.size && !ztrace__parse_setting(rows[i].field, text, directory))
            ztrace__report(rows[i].complaint, value, 0);
    }
}

/* Relative paths are taken from `directory`. */
ZTRACE__COLD void ztrace__configure(const ztrace_config *config, const char *directory) {
    ztrace__settings *settings = &ztrace__lasting.settings;
    memset(settings, 0, offsetof(ztrace__settings, file));
    settings->keep_bytes = 16 << 20;
    settings->buffer = 64 << 20;
    settings->cooldown = 10 * ZTRACE__SECOND;
    settings->trigger_after = 250 * ZTRACE__MILLISECOND;
    settings->trigger_files = 32;
    settings->file[0] = settings->live_dir[0] = 0;
    for (int list = 0; list < ZTRACE__LISTS; list++)
        ztrace__set_list(list, ztrace__string(""));
    ztrace__parse_settings(config, directory);
    if (!settings->file[0] && ztrace__os_is_privileged())
        settings->mode = ZTRACE__OFF_MODE;
    if (!settings->file[0])
        ztrace__parse_path(ztrace__string(""), directory, 1, settings->file);
    ztrace__lasting.is_paused = settings->mode == ZTRACE__IDLE_MODE;
    ZTRACE__RELEASE(&ztrace__lasting.is_configured, 1);
}

#endif

/* Too large for a stack. */
typedef struct ztrace__snapshot {
    ztrace__file file, source;
    ztrace__descriptor descriptors[4];
    ztrace__spool definitions, history;
    uint64_t start;
    char pattern[ZTRACE__PATH_SIZE];
    uint8_t buffer[ZTRACE__SCRATCH_SIZE];
} ztrace__snapshot;

/* Notes what there is to copy, and keeps it from being trimmed or rotated away. */
ZTRACE__SMALL int ztrace__pin(ztrace__session *session, ztrace__snapshot *snapshot) {
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return -ETIMEDOUT;
    int error = ztrace__write_definitions(session);
    if (!error)
        error = ztrace__write_preamble(session, &snapshot->file, snapshot->buffer);
    snapshot->definitions = session->definitions;
    snapshot->history = session->history;
    snapshot->start = session->preamble_size;
    snapshot->source.status = session->trace.status;
    memcpy(snapshot->source.path, session->trace.path, ZTRACE__PATH_SIZE);
    session->snapshots += !error;
    ztrace__unlock(&session->output);
    return error;
}

ZTRACE__SMALL int ztrace__fill_snapshot(ztrace__session *session, ztrace__snapshot *snapshot) {
    ztrace__file *file = &snapshot->file, *source = &snapshot->source;
    ztrace__restate(session);
    ztrace__drain_streams(session, ZTRACE__DRAIN_ALL);
    int error = ztrace__pin(session, snapshot);
    if (error)
        return error;
    error =
        ztrace__append_file(file, source, snapshot->start, source->status.size, snapshot->buffer);
    error = error ? error : ztrace__append_spool(file, session, &snapshot->definitions);
    error = error ? error : ztrace__append_spool(file, session, &snapshot->history);
    ztrace__take_lock(&session->output);
    session->snapshots--;
    ztrace__unlock(&session->output);
    ztrace__close_file(source);
    return error ? error
                 : ztrace__write_end(session, file, ZTRACE__ENDED_IN_SNAPSHOT, snapshot->buffer);
}

ZTRACE__SMALL int ztrace__create_snapshot(ztrace__session *session, ztrace__snapshot *snapshot,
                                          ztrace__text path, const char *word) {
    char *scratch = (char *)snapshot->buffer;
    if (path.size) {
        ztrace__os_directory(scratch);
        return ztrace__parse_path(path, scratch, 1, snapshot->pattern)
                   ? ztrace__create_trace(&snapshot->file, snapshot->pattern, scratch)
                   : -ENAMETOOLONG;
    }
    snapshot->file.suffix = ZTRACE__ADD(&session->snapshot_count, 1U);
    return ztrace__create_numbered(&snapshot->file, session->trace.path, word, scratch);
}

/* With no path it is named after the trace, with `word` and a number. The name goes to `name` if
 * that is not NULL. Returns 0 or an error, which it has reported. With the tending lock. */
ZTRACE__COLD int ztrace__save_snapshot(ztrace__session *session, ztrace__text path,
                                       const char *word, ztrace__out *name) {
    ztrace__snapshot *snapshot = (ztrace__snapshot *)ztrace__os_reserve(sizeof *snapshot);
    if (!snapshot) {
        ztrace__report("cannot save a snapshot: %e", NULL, -ENOMEM);
        return -ENOMEM;
    }
    snapshot->file.descriptors = snapshot->descriptors;
    snapshot->source.descriptors = snapshot->descriptors + 2;
    int error = ztrace__create_snapshot(session, snapshot, path, word);
    if (error >= 0 && (error = ztrace__fill_snapshot(session, snapshot)) != 0)
        ztrace__remove_file(&snapshot->file);
    ztrace__close_file(&snapshot->file);
    if (error)
        ztrace__report("cannot save %s: %e", snapshot->file.path,
                       error == -EDQUOT ? -ENOSPC : error);
    else if (name)
        ztrace__put_string(name, snapshot->file.path);
    ztrace__os_release(snapshot, sizeof *snapshot);
    return error;
}

#endif

enum {
    ZTRACE__SPAN_PROBES = 16
};

/* Whether this culprit is to be marked: only once, and not during the cool-down. Lock-free. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__fires(ztrace__session *session, unsigned trigger,
                                              uint64_t start, uint64_t now) {
    const ztrace__settings *settings = &session->settings;
    if (trigger > ZTRACE__LOAD(&settings->trigger_count) ||
        (int64_t)(now - start) <=
            (int64_t)ztrace__ns_to_ticks(session,
                                         ZTRACE__LOAD(&settings->trigger_limits[trigger - 1])))
        return 0;
    uint64_t ns = ztrace__os_monotonic(), fired = ZTRACE__LOAD(&session->fired_ns), none = 0;
    /* What began before the last culprit was over its limit then too: the same incident. */
    uint64_t last = ZTRACE__LOAD(&session->last_culprit[trigger - 1]);
    if ((last && start <= last && now >= last) ||
        (fired && ns - fired < ZTRACE__LOAD(&settings->cooldown)) ||
        !ZTRACE__REPLACE(&session->fired_ns, &fired, ns))
        return 0;
    ZTRACE__STORE(&session->last_culprit[trigger - 1], start);
    if (ZTRACE__LOAD(&session->is_flight))
        ZTRACE__REPLACE(&session->save_at_ns, &none, ns + ZTRACE__LOAD(&settings->trigger_after));
    return 1;
}

/* Marks it on `writer`, which is the caller's, or with NULL on the tracer's own track. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__check_limit(ztrace__session *session,
                                                     ztrace__stream *writer, unsigned trigger,
                                                     const ztrace__watched *culprit, uint64_t now) {
    uint64_t start = ZTRACE__LOAD(&culprit->start);
    if (!start || !ztrace__fires(session, trigger, start, now))
        return;
    ztrace__reading clock = ztrace__read_clock(session);
    uint64_t values[3] = {ZTRACE__LOAD(&culprit->stream), start + (clock.ticks - clock.counter),
                          ZTRACE__LOAD(&session->settings.trigger_limits[trigger - 1])};
    ztrace__full_event event =
        ztrace__event_of(ZTRACE__CODE(ZTRACE__TRIGGER, ZTRACE__LOAD(&culprit->site), 3), values);
    if (writer)
        ztrace__put_event(writer, &event, 0);
    else
        ztrace__announce(session, event.record.code, values);
}

ZTRACE__FN void ztrace__check_zone(ztrace__session *session, ztrace__stream *writer,
                                   uint32_t stream, const ztrace__open *open, uint64_t now) {
    uint32_t zone = ZTRACE__ACQUIRE(&open->zone);
    ztrace__watched culprit = {0, ZTRACE__LOAD(&open->start), ZTRACE__CODE_SITE(zone), stream};
    if (zone >> ZTRACE__ZONE_TRIGGER_SHIFT)
        ztrace__check_limit(session, writer, zone >> ZTRACE__ZONE_TRIGGER_SHIFT, &culprit, now);
}

/* A span's slot has the key id << 8 | trigger, mixed. With `wanted` 0, takes a free one. */
ZTRACE__FN ztrace__watched *ztrace__find_span(ztrace__session *session, uint64_t key,
                                              uint64_t wanted) {
    for (uint64_t probe = 0; probe < ZTRACE__SPAN_PROBES; probe++) {
        ztrace__watched *span = &session->spans[((key >> 8) + probe) % ZTRACE__SPAN_SLOTS];
        uint64_t expected = wanted;
        if (ZTRACE__LOAD(&span->key) == wanted && ZTRACE__REPLACE(&span->key, &expected, key))
            return span;
    }
    return NULL;
}

/* Follows frames and spans, after the event is written. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__watch_event(ztrace__stream *stream, unsigned trigger,
                                                     const ztrace__full_event *event) {
    ztrace__session *session = stream->session;
    unsigned kind = ZTRACE__CODE_KIND(event->record.code);
    int begins = kind == ZTRACE__FRAME || kind == ZTRACE__FRAME_BEGIN || kind == ZTRACE__SPAN_BEGIN;
    int ends = kind == ZTRACE__FRAME || kind == ZTRACE__FRAME_END || kind == ZTRACE__SPAN_END;
    ztrace__watched *watched = &session->frames[trigger - 1];
    if (kind == ZTRACE__SPAN_BEGIN || kind == ZTRACE__SPAN_END) {
        uint64_t key = ztrace__mix(0, event->record.values[0]) << 8 | trigger;
        watched = ztrace__find_span(session, key, ends ? key : 0);
        ZTRACE__STORE(&session->watches_spans, 1);
    }
    if (!watched || !(begins || ends))
        return;
    if (ends)
        ztrace__check_limit(session, stream, trigger, watched, event->counter);
    ZTRACE__STORE(&watched->site, ZTRACE__CODE_SITE(event->record.code));
    ZTRACE__STORE(&watched->stream, stream->identity.stream);
    ZTRACE__STORE(&watched->start, begins ? event->counter : 0);
    if (kind == ZTRACE__SPAN_END)
        ZTRACE__RELEASE(&watched->key, 0U);
}

/* The stack changes under us, but a zone that is seen in it after `now` was read was open then. */
ZTRACE__SMALL void ztrace__check_open_zones(ztrace__session *session, ztrace__stream *stream,
                                            uint64_t now) {
    if (!ztrace__belongs_to(stream, session) || !ztrace__try_lock(&stream->lock))
        return;
    uint32_t id = ztrace__belongs_to(stream, session) ? stream->identity.stream : 0;
    ztrace__unlock(&stream->lock);
    const ztrace__open *top = ZTRACE__ACQUIRE(&stream->ring.top);
    for (const ztrace__open *open = stream->open + 1; id && open <= top; open++)
        if ((int64_t)(ZTRACE__LOAD(&open->start) - ZTRACE__LOAD(&session->resumed_at)) > 0)
            ztrace__check_zone(session, NULL, id, open, now);
}

ZTRACE__SMALL void ztrace__check_hangs(ztrace__session *session) {
    uint64_t now = ztrace__read_counter(session);
    ZTRACE__EACH_STREAM(stream) {
        ztrace__check_open_zones(session, stream, now);
    }
    for (unsigned trigger = 1; trigger <= session->settings.trigger_count; trigger++)
        ztrace__check_limit(session, NULL, trigger, &session->frames[trigger - 1], now);
    for (size_t i = 0; ZTRACE__LOAD(&session->watches_spans) && i < ZTRACE__SPAN_SLOTS; i++) {
        uint64_t key = ZTRACE__ACQUIRE(&session->spans[i].key);
        if (key)
            ztrace__check_limit(session, NULL, key & 255, &session->spans[i], now);
    }
}

/* What began before a pause may have ended unseen. */
ZTRACE__SMALL void ztrace__forget_watched(ztrace__session *session) {
    ZTRACE__STORE(&session->resumed_at, ztrace__read_counter(session));
    for (size_t i = 0; i < ZTRACE__MAX_TRIGGERS; i++)
        ZTRACE__STORE(&session->frames[i].start, 0U);
    for (size_t i = 0; ZTRACE__LOAD(&session->watches_spans) && i < ZTRACE__SPAN_SLOTS; i++) {
        ZTRACE__STORE(&session->spans[i].start, 0U);
        ZTRACE__STORE(&session->spans[i].key, 0U);
    }
}

/* Saves a trigger's snapshot if it is due by this time. With the tending lock. */
ZTRACE__SMALL void ztrace__save_triggered(ztrace__session *session, uint64_t ns) {
    uint64_t due = ZTRACE__LOAD(&session->save_at_ns);
    if (!due || due > ns)
        return;
    ZTRACE__STORE(&session->save_at_ns, 0U);
    if (session->trigger_files < session->settings.trigger_files)
        ztrace__save_snapshot(session, ztrace__string(""), "trigger", NULL);
    else if (session->trigger_files == session->settings.trigger_files)
        ztrace__report("triggers have saved as many files as ZTRACE_TRIGGER allows (files=); later "
                       "ones are only marked",
                       NULL, 0);
    session->trigger_files++;
}

#endif

enum {
    ZTRACE__FLUSHER_ABSENT,
    ZTRACE__FLUSHER_RUNNING
};

/* A paused program can skip all its checks only while the flush thread listens for the resume. */
ZTRACE__SMALL void ztrace__update_switch(ztrace__session *session) {
    int is_off;
    do {
        is_off = ZTRACE__ORDERED_LOAD(&session->is_paused) &&
                 ZTRACE__ORDERED_LOAD(&ztrace__process->flusher.state) == ZTRACE__FLUSHER_RUNNING;
        if (ZTRACE__ORDERED_LOAD(&session->is_stopped))
            return;
        ZTRACE__SWAP(&ztrace__off, is_off);
    } while (is_off && !ZTRACE__ORDERED_LOAD(&session->is_paused));
}

/* With the tending lock. */
ZTRACE__COLD void ztrace__set_paused(ztrace__session *session, int is_paused) {
    if (ZTRACE__LOAD(&session->is_paused) == is_paused)
        return;
    if (is_paused)
        ZTRACE__STORE(&session->paused_at, ztrace__read_clock(session).ticks);
    else
        ztrace__forget_watched(session);
    if (!is_paused && session->was_ever_on)
        ztrace__announce(session, ZTRACE__CODE(ZTRACE__RESUMED, 0, 0), NULL);
    ZTRACE__STORE(&session->saw_the_start, 0);
    session->was_ever_on = 1;
    ZTRACE__SWAP(&session->is_paused, is_paused);
    ztrace__lasting.is_paused = is_paused;
    if (is_paused)
        ztrace__new_epoch(session);
    ztrace__update_switch(session);
    if (!is_paused) {
        ztrace__restate(session);
        ztrace__save_definitions(session);
    }
}

ZTRACE__SMALL void ztrace__put_signed(ztrace__out *out, const char *before, int32_t value) {
    ztrace__put_string(out, before);
    ztrace__put_string(out, value < 0 ? "-" : "");
    ztrace__put_decimal(out, (uint64_t)(value < 0 ? -(int64_t)value : value), 1);
}

/* A line for each thing, with tabs between its fields. */
ZTRACE__SMALL void ztrace__put_status(ztrace__session *session, ztrace__out *reply) {
    ztrace__put_string(reply, ZTRACE__LOAD(&session->is_paused) ? "recording\tno\nmode\t"
                                                                : "recording\tyes\nmode\t");
    ztrace__put_string(reply, session->is_flight ? "flight\ncategories\t" : "stream\ncategories\t");
    ztrace__put_printable(reply, ztrace__cut(ztrace__list(ZTRACE__CATEGORIES_LIST), 1024));
    ztrace__put_signed(reply, "\nsample-hz\t", (int32_t)session->settings.sample_hz);
    for (uint32_t i = 0; i < ZTRACE__ACQUIRE(&ztrace__lasting.parameter_count); i++) {
        ztrace__put_string(reply, "\nparameter\t");
        ztrace__put_printable(reply, ztrace__string(ztrace__lasting.parameters[i].name));
        ztrace__put_signed(reply, "\t", ZTRACE__LOAD(&ztrace__lasting.parameters[i].value));
        ztrace__put_signed(reply, "\t", ztrace__lasting.parameters[i].least);
        ztrace__put_signed(reply, "\t", ztrace__lasting.parameters[i].most);
    }
}

/* These return why they refuse, or NULL. */
ZTRACE__SMALL const char *ztrace__obey_set(ztrace__session *session, ztrace__text argument) {
    uint32_t id = ztrace__find_parameter(ztrace__take_item(&argument, '='));
    size_t is_negative = argument.size && argument.data[0] == '-';
    uint64_t size;
    if (!id)
        return "the program has declared no such parameter";
    if (!ztrace__parse_count(ztrace__after(argument, is_negative), &size))
        return "the value is not a whole number";
    if (size > UINT32_MAX ||
        !ztrace__set_parameter(session, id, is_negative ? -(int64_t)size : (int64_t)size))
        return "the value is outside the parameter's bounds";
    return NULL;
}

ZTRACE__SMALL const char *ztrace__obey(ztrace__session *session, ztrace__text argument,
                                       ztrace__out *reply) {
    enum {
        ZTRACE__START,
        ZTRACE__STOP,
        ZTRACE__SNAPSHOT,
        ZTRACE__CATEGORIES,
        ZTRACE__RATE,
        ZTRACE__SET,
        ZTRACE__STATUS
    };
    int error, command = ztrace__find_word(ztrace__take_item(&argument, ' '),
                                           "start,stop,snapshot,categories,sample-hz,set,status");
    switch (command) {
    case ZTRACE__START:
    case ZTRACE__STOP:
        ztrace__set_paused(session, command == ZTRACE__STOP);
        return NULL;
    case ZTRACE__SNAPSHOT:
        if (memchr(argument.data, 0, argument.size) ||
            (argument.size && ztrace__os_is_privileged()))
            return "the program may not write to that path";
        error = ztrace__save_snapshot(session, argument, "snapshot", reply);
        return error ? strerror(-error) : NULL;
    case ZTRACE__CATEGORIES:
        return ztrace__parse_list(ZTRACE__CATEGORIES_LIST, argument) ? NULL
                                                                     : "the list is too long";
    case ZTRACE__RATE:
        return ztrace__parse_sample_rate(argument, &session->settings.sample_hz)
                   ? NULL
                   : "not a rate such as 1000, up to 100kHz";
    case ZTRACE__SET:
        return ztrace__obey_set(session, argument);
    case ZTRACE__STATUS:
        return NULL;
    default:
        return "the program does not know that command";
    }
}

ZTRACE__SMALL int ztrace__has_mail(ztrace__session *session) {
    return ZTRACE__ACQUIRE(&session->header->mailbox.asked) != ZTRACE__LOAD(&session->answered);
}

ZTRACE__COLD void ztrace__answer_mail(ztrace__session *session) {
    ztrace__mailbox *mailbox = &session->header->mailbox;
    uint32_t asked = ZTRACE__ACQUIRE(&mailbox->asked), size = ZTRACE__LOAD(&mailbox->size);
    const char *refusal = "the command is too long";
    ZTRACE__STORE(&mailbox->taken, asked);
    ztrace__out reply = ztrace__out_to(mailbox->text, sizeof mailbox->text);
    if (size <= sizeof session->command) {
        memcpy(session->command, mailbox->text, size);
        refusal =
            ztrace__obey(session, ztrace__trim(ztrace__text_of(session->command, size)), &reply);
    }
    if (refusal)
        ztrace__put_string(&reply, refusal);
    else if (!ztrace__written(&reply, mailbox->text).size)
        ztrace__put_status(session, &reply);
    mailbox->refused = refusal != NULL;
    mailbox->size = (uint32_t)ztrace__written(&reply, mailbox->text).size;
    ZTRACE__STORE(&session->answered, asked);
    ZTRACE__RELEASE(&mailbox->answered, asked);
}

/* What is done now and then, by the flush thread or failing that by a recording one. */
ZTRACE__COLD void ztrace__tend(ztrace__session *session) {
    if (!ztrace__try_lock(&session->tending))
        return;
    if (!ZTRACE__LOAD(&session->is_stopped)) {
        uint64_t now = ztrace__os_monotonic();
        if (ztrace__has_mail(session))
            ztrace__answer_mail(session);
        if (session->settings.trigger_count && !ZTRACE__LOAD(&session->is_paused) &&
            now - session->checked_ns > 15 * ZTRACE__MILLISECOND) {
            session->checked_ns = now;
            ztrace__check_hangs(session);
        }
        ztrace__save_triggered(session, now);
        ztrace__restate_if_due(session);
        if (session->is_unmapped && !session->is_flight &&
            now - session->flushed_ns > ZTRACE__SECOND) {
            session->flushed_ns = now;
            ztrace__drain_streams(session, ZTRACE__DRAIN_ALL);
        }
    }
    ztrace__unlock(&session->tending);
}

#endif
/* Call stacks, as format/frame.h stores them. Each function writes at most `limit` frames and then,
 * if the stack goes on, the mark that says so: `frames` has room for limit + 1.
 *
 *   ztrace__unwind(frames, limit, caller, memo)      from whoever called the tracer
 *   ztrace__unwind_signal(frames, limit, ucontext)   from where a signal arrived
 *   ztrace__may_start_thread()                       0 where pthread_create could deadlock
 *
 * The built-in unwinder takes no lock, allocates nothing from the program's heap, keeps errno and
 * is safe in a signal handler. */
#ifndef ZTRACE__UNWIND_H
#define ZTRACE__UNWIND_H

/* The program and libraries that frames have been seen in. Each gets an id, and a definition in the
 * trace, at first sight. Entries are never changed or removed: a library that was unloaded is just
 * no longer found at its address, and is again if it comes back there. Nothing here takes a lock;
 * two threads that meet a module at once give it two ids, which does no harm. */
#ifndef ZTRACE__MODULES_H
#define ZTRACE__MODULES_H

/* Picks the system's view of loaded programs and libraries. Each has a ztrace__image with `range`,
 * `bias`, `permanent` and `build_id`, and these:
 *
 *   ztrace__os_find_image(address, image)              whether one holds the address
 *   ztrace__os_image_is_at(image, address, careful)    whether that one still does
 *   ztrace__os_image_file(image, file)
 *   ztrace__os_peek(to, from, size)                    reads memory that may not be there */
#ifndef ZTRACE__OS_IMAGE_H
#define ZTRACE__OS_IMAGE_H

/* What every system's view of a loaded program or library is made of. */
#ifndef ZTRACE__IMAGE_H
#define ZTRACE__IMAGE_H


enum {
    ZTRACE__SMALL_PAGE = 4096 /* every page size is a multiple of it */
};

typedef struct ztrace__range {
    uintptr_t start, end;
} ztrace__range;

ZTRACE__INLINE int ztrace__range_has(ztrace__range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

ZTRACE__INLINE uintptr_t ztrace__page_of(uintptr_t address) {
    return address & ~(uintptr_t)(ZTRACE__SMALL_PAGE - 1);
}

/* Too large for a signal stack. */
typedef struct ztrace__image_file {
    uint64_t size, time; /* modified, in nanoseconds; both 0 if it has been replaced */
    char path[ZTRACE__PATH_SIZE];
    char buffer[4096];
} ztrace__image_file;

ZTRACE__FN void ztrace__stamp_file(ztrace__image_file *file) {
    ztrace__file_status status;
    if (ztrace__os_status(-1, file->path, &status) != 0)
        return;
    file->size = status.size;
    file->time = status.modified_ns;
}

#endif

#if defined(__linux__)
#define ZTRACE__READS_UNWIND_TABLES 1
/* The file behind a loaded object. The kernel's name for it is right however it was opened and
 * wherever the program has moved since; the loader's name serves where there is no /proc. */
#ifndef ZTRACE__OS_LINUX_IMAGE_FILE_H
#define ZTRACE__OS_LINUX_IMAGE_FILE_H

/* A loaded ELF object, as its program headers describe it. The types are private copies, so that
 * <elf.h>'s thousands of macros stay out of the user's file. */
#ifndef ZTRACE__OS_LINUX_ELF_H
#define ZTRACE__OS_LINUX_ELF_H

/* Reads memory that may not be there, through the kernel, which refuses rather than faults. */
#ifndef ZTRACE__OS_LINUX_PEEK_H
#define ZTRACE__OS_LINUX_PEEK_H


/* For code that reads stacks and the loader's data, where sanitizers see faults that are none. */
#ifdef __clang__
#define ZTRACE__UNCHECKED __attribute__((no_sanitize("address", "hwaddress", "memory", "thread")))
#else
#define ZTRACE__UNCHECKED __attribute__((no_sanitize_address, no_sanitize_thread))
#endif

enum {
    ZTRACE__AUX_PROGRAM_HEADERS = 3,
    ZTRACE__AUX_PROGRAM_HEADER_COUNT = 5,
    ZTRACE__AUX_LOADER = 7,
    ZTRACE__AUX_RANDOM = 25,
    ZTRACE__AUX_PROGRAM_PATH = 31,
    ZTRACE__AUX_VDSO = 33
};

/* The kernel reads the new mask before it finds that `how` is invalid. */
ZTRACE__FN int ztrace__os_mask_readable(uintptr_t address) {
    uintptr_t word = address & ~(uintptr_t)7;
    return word && ZTRACE__SYSCALL(SYS_rt_sigprocmask, -1, word, NULL, 8) == -EINVAL;
}

/* Up to a page. Emulators and sandboxes may lack process_vm_readv. */
ZTRACE__FN ZTRACE__UNCHECKED int ztrace__os_peek(void *to, uintptr_t from, size_t size) {
    uintptr_t local[] = {(uintptr_t)to, size}, remote[] = {from, size};
    long copied = ZTRACE__SYSCALL(SYS_process_vm_readv, ztrace__os_tid(), local, 1, remote, 1);
    if (copied >= 0 || copied == -EFAULT)
        return copied == (long)size;
    if (!ztrace__os_mask_readable(from) || !ztrace__os_mask_readable(from + size - 1))
        return 0;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = ((const volatile uint8_t *)from)[i];
    return 1;
}

ZTRACE__FN int ztrace__os_readable(uintptr_t address) {
    uint8_t byte = 0;
    return ztrace__os_peek(&byte, address, 1);
}

ZTRACE__INLINE int ztrace__read_memory(void *to, uintptr_t from, size_t size, int careful) {
    if (careful)
        return ztrace__os_peek(to, from, size);
    memcpy(to, (const void *)from, size);
    return 1;
}

/* An address in this thread's stack, above all its frames: glibc and musl keep a thread's record
 * there, and the kernel puts a program's random bytes there. */
ZTRACE__FN uintptr_t ztrace__os_stack_top(void) {
    if (ztrace__os_is_main_thread())
        return ztrace__os_auxiliary(ZTRACE__AUX_RANDOM);
    return (uintptr_t)pthread_self();
}

#endif

enum {
    ZTRACE__SEGMENT_LOAD = 1,
    ZTRACE__SEGMENT_DYNAMIC = 2,
    ZTRACE__SEGMENT_NOTE = 4,
    ZTRACE__SEGMENT_HEADERS = 6,
    ZTRACE__SEGMENT_UNWIND_INDEX = 0x6474e550,
    ZTRACE__SEGMENT_EXECUTABLE = 1,
    ZTRACE__SEGMENT_READABLE = 4,
    ZTRACE__NOTE_BUILD_ID = 3,
    ZTRACE__BUILD_ID_LIMIT = 64
};

typedef struct ztrace__elf_header {
    uint8_t identity[16];
    uint16_t type, machine;
    uint32_t version;
    uintptr_t entry, segments, sections;
    uint32_t flags;
    uint16_t size, segment_size, segment_count, section_size, section_count, section_names;
} ztrace__elf_header;

typedef struct ztrace__elf_segment {
#if UINTPTR_MAX > UINT32_MAX
    uint32_t type, flags;
    uintptr_t offset, address, physical_address, file_size, size, alignment;
#else
    uint32_t type, offset, address, physical_address, file_size, size, flags, alignment;
#endif
} ztrace__elf_segment;

typedef struct ztrace__elf_section {
    uint32_t name, type;
    uintptr_t flags, address, offset, size;
    uint32_t link, info;
    uintptr_t alignment, entry_size;
} ztrace__elf_section;

typedef struct ztrace__image {
    ztrace__range range, code;
    uintptr_t bias; /* from link-time addresses to where they are */
    int permanent;  /* it cannot be unloaded while the tracer is there */
    uintptr_t segments, segment_count, dynamic;
    uintptr_t name; /* the loader's, or 0 */
    ztrace__range unwind_index, build_id;

    /* Bytes that tell it from another object loaded in its place, and their hash. */
    ztrace__range marks[2];
    uint64_t fingerprint, name_hash;
} ztrace__image;

ZTRACE__SMALL int ztrace__image_segment(const ztrace__image *image, uintptr_t index,
                                        ztrace__elf_segment *segment, ztrace__range *range) {
    memset(segment, 0, sizeof *segment);
    if (index >= image->segment_count ||
        !ztrace__read_memory(segment, image->segments + index * sizeof *segment, sizeof *segment,
                             !image->permanent))
        return 0;
    range->start = image->bias + segment->address;
    range->end = range->start + segment->size;
    return 1;
}

/* From the address to the end of its segment; empty unless that may be read. */
ZTRACE__SMALL ztrace__range ztrace__readable_from(const ztrace__image *image, uintptr_t address) {
    ztrace__elf_segment segment;
    ztrace__range range, found = {address, address};
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++)
        if (segment.type == ZTRACE__SEGMENT_LOAD && (segment.flags & ZTRACE__SEGMENT_READABLE) &&
            ztrace__range_has(range, address))
            found.end = range.end;
    return found;
}

ZTRACE__SMALL void ztrace__find_build_id(ztrace__image *image, ztrace__range notes,
                                         uintptr_t alignment) {
    uint32_t head[4] = {0}; /* the sizes of the name and the content, the type, the name */
    uintptr_t mask = alignment == 8 ? 7 : 3, at = notes.start;
    while (ztrace__range_has(notes, at) && ztrace__os_peek(head, at, sizeof head)) {
        uintptr_t content = (at + 12 + head[0] + mask) & ~mask;
        if (head[2] == ZTRACE__NOTE_BUILD_ID && head[0] == 4 && memcmp(head + 3, "GNU", 4) == 0) {
            image->build_id.start = content;
            image->build_id.end = content + ZTRACE__MIN(head[1], (uint32_t)ZTRACE__BUILD_ID_LIMIT);
        }
        at = (content + head[1] + mask) & ~mask;
    }
}

/* Segments are listed in the order of their addresses. */
ZTRACE__SMALL void ztrace__extend_range(ztrace__range *range, ztrace__range next) {
    range->start = range->end ? range->start : next.start;
    range->end = next.end;
}

/* Fills in what follows from `segments` and `bias`, but for the build id. */
ZTRACE__SMALL void ztrace__measure_image(ztrace__image *image) {
    ztrace__elf_segment segment;
    ztrace__range range;
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++) {
        if (segment.type == ZTRACE__SEGMENT_LOAD) {
            ztrace__extend_range(&image->range, range);
            if (segment.flags & ZTRACE__SEGMENT_EXECUTABLE)
                ztrace__extend_range(&image->code, range);
        } else if (segment.type == ZTRACE__SEGMENT_UNWIND_INDEX) {
            image->unwind_index = range;
        } else if (segment.type == ZTRACE__SEGMENT_DYNAMIC) {
            image->dynamic = range.start;
        }
    }
}

ZTRACE__SMALL void ztrace__read_image_notes(ztrace__image *image) {
    ztrace__elf_segment segment;
    ztrace__range range;
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++)
        if (segment.type == ZTRACE__SEGMENT_NOTE)
            ztrace__find_build_id(image, range, segment.alignment);
}

/* `header` is where the object's first byte should be. */
ZTRACE__SMALL int ztrace__image_at(ztrace__image *image, uintptr_t header, uintptr_t bias) {
    ztrace__elf_header elf;
    memset(image, 0, sizeof *image);
    memset(&elf, 0, sizeof elf);
    if (!ztrace__os_peek(&elf, header, sizeof elf) || memcmp(elf.identity, "\177ELF", 4) != 0)
        return 0;
    image->bias = bias;
    image->segments = header + elf.segments;
    image->segment_count = elf.segment_count;
    ztrace__measure_image(image);
    return 1;
}

/* A static program has no segment that says where its headers are: they follow the file's own. */
ZTRACE__SMALL void ztrace__program_image(ztrace__image *image) {
    ztrace__elf_segment segment;
    ztrace__range range;
    memset(image, 0, sizeof *image);
    image->permanent = 1;
    image->segments = ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_HEADERS);
    image->segment_count = ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_HEADER_COUNT);
    image->name = ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_PATH);
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++) {
        int first_bytes = segment.type == ZTRACE__SEGMENT_LOAD && segment.offset == 0;
        if (segment.type == ZTRACE__SEGMENT_HEADERS || first_bytes) {
            image->bias = (first_bytes ? ztrace__page_of(image->segments) : image->segments) -
                          segment.address;
            break;
        }
    }
    ztrace__measure_image(image);
}

#endif

/* A line of /proc/self/maps starts "start-end ", and its first slash begins the path. */
typedef struct ztrace__maps_line {
    uintptr_t bounds[2];
    size_t field, length;
} ztrace__maps_line;

/* Returns whether the byte ends the line that has the address. */
ZTRACE__SMALL int ztrace__maps_byte(ztrace__maps_line *line, char byte, uintptr_t address,
                                    ztrace__image_file *file) {
    if (byte == '\n') {
        int found = address >= line->bounds[0] && address < line->bounds[1];
        file->path[found ? line->length : 0] = '\0';
        memset(line, 0, sizeof *line);
        return found;
    }
    if (line->field < 2 && (byte == '-' || byte == ' '))
        line->field++;
    else if (line->field < 2)
        line->bounds[line->field] = line->bounds[line->field] * 16 +
                                    (uintptr_t)(byte <= '9' ? byte - '0' : byte - 'a' + 10);
    else if ((line->length || byte == '/') && line->length + 1 < sizeof file->path)
        file->path[line->length++] = byte;
    return 0;
}

ZTRACE__SMALL int ztrace__mapped_path(const char *list, uintptr_t address,
                                      ztrace__image_file *file) {
    ztrace__maps_line line = {{0, 0}, 0, 0};
    int maps = ztrace__os_open(list, ZTRACE__OPEN_READ), found = 0;
    long size = 1;
    if (maps < 0)
        return 0;
    while (!found && size > 0) {
        size = ZTRACE__SYSCALL(SYS_read, maps, file->buffer, sizeof file->buffer);
        for (long i = 0; i < size && !found; i++)
            found = ztrace__maps_byte(&line, file->buffer[i], address, file);
    }
    ztrace__os_close(maps);
    return found && file->path[0];
}

ZTRACE__SMALL void ztrace__loader_path(uintptr_t name, ztrace__image_file *file) {
    size_t length = 0;
    while (name && length + 1 < sizeof file->path &&
           ztrace__os_peek(file->path + length, name + length, 1) && file->path[length])
        length++;
    file->path[length] = '\0';
}

ZTRACE__SMALL void ztrace__os_image_file(const ztrace__image *image, ztrace__image_file *file) {
    static const char deleted[] = " (deleted)", vdso[] = "[vdso]";
    if (image->range.start == ztrace__os_auxiliary(ZTRACE__AUX_VDSO)) {
        memcpy(file->path, vdso, sizeof vdso);
        return;
    }
    /* The first is empty once the main thread has ended; qemu translates only that one. */
    if (!ztrace__mapped_path("/proc/self/maps", image->range.start, file) &&
        !ztrace__mapped_path("/proc/thread-self/maps", image->range.start, file))
        ztrace__loader_path(image->name, file);
    size_t end = strlen(file->path) + 1;
    if (end > sizeof deleted && strcmp(file->path + end - sizeof deleted, deleted) == 0)
        file->path[end - sizeof deleted] = '\0';
    else
        ztrace__stamp_file(file);
}

ZTRACE__SMALL int ztrace__read_file_at(int file, uintptr_t offset, void *to, size_t size) {
    memset(to, 0, size);
    return ZTRACE__SYSCALL(SYS_lseek, file, offset, 0) >= 0 &&
           ZTRACE__SYSCALL(SYS_read, file, to, size) == (long)size;
}

ZTRACE__SMALL ztrace__elf_section ztrace__frames_section(int file) {
    ztrace__elf_header elf;
    ztrace__elf_section names, section;
    char name[sizeof ".eh_frame"];
    ztrace__read_file_at(file, 0, &elf, sizeof elf);
    ztrace__read_file_at(file, elf.sections + elf.section_names * sizeof names, &names,
                         sizeof names);
    for (size_t i = 0; i < elf.section_count; i++)
        if (ztrace__read_file_at(file, elf.sections + i * sizeof section, &section,
                                 sizeof section) &&
            ztrace__read_file_at(file, names.offset + section.name, name, sizeof name) &&
            memcmp(name, ".eh_frame", sizeof name) == 0)
            return section;
    memset(&section, 0, sizeof section);
    return section;
}

/* Where .eh_frame is, for an object whose segments do not say: only the section headers do. */
ZTRACE__SMALL ztrace__range ztrace__os_frames_in_file(const ztrace__image *image,
                                                      const ztrace__image_file *file) {
    int is_program = image->segments == ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_HEADERS);
    int opened = ztrace__os_open(is_program && !file->size ? "/proc/self/exe" : file->path,
                                 ZTRACE__OPEN_READ);
    ztrace__range frames = {0, 0};
    if (opened < 0)
        return frames;
    ztrace__elf_section section = ztrace__frames_section(opened);
    ztrace__os_close(opened);
    if (is_program || file->size)
        frames = ztrace__readable_from(image, image->bias + section.address);
    frames.end = ZTRACE__MIN(frames.end, frames.start + section.size);
    return frames;
}

#endif
/* Which object holds an address, and whether it is still loaded, without the loader's lock:
 * dl_iterate_phdr takes it, so a signal handler could deadlock. glibc since 2.35 answers through
 * _dl_find_object; elsewhere the list that the loader keeps for debuggers is read with care. */
#ifndef ZTRACE__OS_LINUX_LOADER_H
#define ZTRACE__OS_LINUX_LOADER_H


enum {
    ZTRACE__DYNAMIC_DEBUG = 21,
    ZTRACE__LINK_LIMIT = 1 << 16, /* ends the walk of a list that changed under us */
    ZTRACE__MARK_BYTES = 256
};

typedef struct ztrace__link {
    uintptr_t bias, name, dynamic, next; /* the start of struct link_map */
} ztrace__link;

typedef struct ztrace__found_object {
    unsigned long long flags; /* struct dl_find_object */
    uintptr_t start, end, link, rest[18];
} ztrace__found_object;

ZTRACE__LIBC int ztrace__libc_find_object(void *, ztrace__found_object *) __asm__("_dl_find_object")
    __attribute__((weak, visibility("default")));

ZTRACE__INLINE int ztrace__loader_can_find(void) {
#ifdef ZTRACE__TEST_OLD_LOADER
    return 0;
#else
    return ztrace__libc_find_object != NULL;
#endif
}

ZTRACE__FN uintptr_t ztrace__first_link(const ztrace__image *program) {
    const uintptr_t *tag = (const uintptr_t *)program->dynamic;
    for (; tag && tag[0]; tag += 2)
        if (tag[0] == ZTRACE__DYNAMIC_DEBUG && tag[1])
            return ((const uintptr_t *)tag[1])[1];
    return 0;
}

/* The loader lists objects as they are loaded, so those before its own came with the program. */
ZTRACE__FN int ztrace__stays_loaded(const ztrace__image *program, const ztrace__image *image) {
#ifdef __GLIBC__
    ztrace__link link = {0, 0, 0, ztrace__first_link(program)};
    uintptr_t loader = ztrace__os_auxiliary(ZTRACE__AUX_LOADER);
    int seen = 0;
    if (ztrace__range_has(image->range, (uintptr_t)ztrace__stays_loaded))
        return 1;
    for (unsigned i = 0; loader && link.next && i < ZTRACE__LINK_LIMIT; i++) {
        if (!ztrace__os_peek(&link, link.next, sizeof link))
            break;
        seen |= link.dynamic == image->dynamic;
        if (link.bias == loader)
            return seen;
    }
    return 0;
#elif defined(__BIONIC__)
    (void)program;
    return ztrace__range_has(image->range, (uintptr_t)ztrace__stays_loaded);
#else
    (void)program, (void)image;
    return 1; /* musl's dlclose does nothing */
#endif
}

/* Libraries are linked at 0, so the one that holds an address has the nearest bias below it. */
ZTRACE__FN ztrace__link ztrace__nearest_link(const ztrace__image *program, uintptr_t address) {
    ztrace__link link = {0, 0, 0, ztrace__first_link(program)}, best = {0, 0, 0, 0};
    for (unsigned i = 0; link.next && i < ZTRACE__LINK_LIMIT; i++) {
        if (!ztrace__os_peek(&link, link.next, sizeof link))
            break;
        if (link.bias <= address && link.bias > best.bias)
            best = link;
    }
    return best;
}

ZTRACE__FN int ztrace__find_library(const ztrace__image *program, uintptr_t address,
                                    ztrace__image *image) {
    ztrace__found_object found;
    ztrace__link link = {0, 0, 0, 0};
    if (!ztrace__loader_can_find()) {
        link = ztrace__nearest_link(program, address);
        found.start = link.bias;
    } else if (ztrace__libc_find_object((void *)address, &found) != 0 ||
               !ztrace__os_peek(&link, found.link, sizeof link)) {
        return 0;
    }
    if (!found.start || !ztrace__image_at(image, found.start, link.bias))
        return 0;
    image->name = link.name;
    return ztrace__range_has(image->range, address);
}

ZTRACE__FN int ztrace__find_vdso(uintptr_t address, ztrace__image *image) {
    uintptr_t header = ztrace__os_auxiliary(ZTRACE__AUX_VDSO);
    return header && address - header < 16 * ZTRACE__SMALL_PAGE &&
           ztrace__image_at(image, header, header) && ztrace__range_has(image->range, address);
}

ZTRACE__FN ZTRACE__UNCHECKED uint64_t ztrace__fingerprint(const ztrace__image *image, int careful) {
    uint32_t copy[ZTRACE__MARK_BYTES / 4];
    uint64_t hash = 0;
    for (size_t mark = 0; mark < ZTRACE__COUNT(image->marks); mark++) {
        uintptr_t start = image->marks[mark].start, size = image->marks[mark].end - start;
        const uint32_t *words = careful ? copy : (const uint32_t *)start;
        if (careful && size && !ztrace__os_peek(copy, start, size))
            return 0;
        for (size_t i = 0; i < size / 4; i++)
            hash = (hash + words[i]) * 0x9e3779b97f4a7c15ULL + 1;
    }
    return hash;
}

ZTRACE__FN ZTRACE__UNCHECKED uint64_t ztrace__hash_name(uintptr_t name, int careful) {
    uint64_t hash = 0;
    for (uint8_t byte = 1; name && byte; name++) {
        if (!careful)
            byte = *(const uint8_t *)name;
        else if (!ztrace__os_peek(&byte, name, 1))
            break;
        hash = hash * 131 + byte;
    }
    return hash;
}

ZTRACE__FN ztrace__range ztrace__mark_at(const ztrace__image *image, uintptr_t address) {
    ztrace__range mark = ztrace__readable_from(image, address);
    mark.end = ZTRACE__MIN(mark.end, mark.start + ZTRACE__MARK_BYTES);
    return mark;
}

/* With no build id, the layout, the functions' addresses and the name have to do. */
ZTRACE__FN void ztrace__mark_image(ztrace__image *image) {
    ztrace__read_image_notes(image);
    image->marks[0] = image->build_id;
    if (!image->build_id.start && !image->permanent) {
        image->marks[0] = ztrace__mark_at(image, image->range.start);
        image->marks[1] = ztrace__mark_at(image, image->unwind_index.start);
        image->name_hash = ztrace__hash_name(image->name, 1);
    }
    image->fingerprint = ztrace__fingerprint(image, 1);
}

ZTRACE__FN int ztrace__os_find_image(uintptr_t address, ztrace__image *image) {
    ztrace__image program;
    ztrace__program_image(&program);
    if (ztrace__range_has(program.range, address))
        *image = program;
    else if (ztrace__find_vdso(address, image))
        image->permanent = 1;
    else if (ztrace__find_library(&program, address, image))
        image->permanent = ztrace__stays_loaded(&program, image);
    else
        return 0;
    ztrace__mark_image(image);
    return 1;
}

/* Unless `careful`, code at the address is running, so whatever holds it stays loaded meanwhile. */
ZTRACE__FN ZTRACE__UNCHECKED int ztrace__os_image_is_at(const ztrace__image *image,
                                                        uintptr_t address, int careful) {
    ztrace__found_object found;
    if (careful || !ztrace__loader_can_find())
        return ztrace__fingerprint(image, 1) == image->fingerprint;
    if (ztrace__libc_find_object((void *)address, &found) != 0)
        return 0;
    const ztrace__link *link = (const ztrace__link *)found.link;
    return link->bias == image->bias && link->dynamic == image->dynamic &&
           ztrace__fingerprint(image, 0) == image->fingerprint &&
           (!image->name_hash || ztrace__hash_name(link->name, 0) == image->name_hash);
}

#endif
/* Finds the entry of .eh_frame that covers an address (Linux Standard Base, "Exception Frames").
 * The linker's sorted index is used where there is one; static programs have none, so the same
 * index is built for them. */
#ifndef ZTRACE__UNWIND_TABLES_H
#define ZTRACE__UNWIND_TABLES_H

/* The bounds-checked reader under every parser of unwind tables. Reading past the end gives zeros
 * and sets `failed`, so callers check once, when they have finished. */
#ifndef ZTRACE__UNWIND_CURSOR_H
#define ZTRACE__UNWIND_CURSOR_H


typedef struct ztrace__table_cursor {
    uintptr_t at, end;
    int failed;
    int careful; /* the library may be unloaded meanwhile: read copies that the kernel makes */
    uintptr_t copied;
    uint8_t copy[64];
} ztrace__table_cursor;

ZTRACE__FN void ztrace__table_open(ztrace__table_cursor *cursor, ztrace__range range, uintptr_t at,
                                   int careful) {
    cursor->at = at;
    cursor->end = range.end;
    cursor->failed = at < range.start;
    cursor->careful = careful;
    cursor->copied = 0;
}

/* Copies are aligned, so none crosses a page. */
ZTRACE__COLD uint8_t ztrace__table_copied_byte(ztrace__table_cursor *cursor) {
    uintptr_t offset = cursor->at % sizeof cursor->copy, first = cursor->at++ - offset;
    if (first != cursor->copied && !ztrace__os_peek(cursor->copy, first, sizeof cursor->copy)) {
        cursor->failed = 1;
        return 0;
    }
    cursor->copied = first;
    return cursor->copy[offset];
}

ZTRACE__FN uint8_t ztrace__table_byte(ztrace__table_cursor *cursor) {
    cursor->failed |= cursor->at >= cursor->end;
    if (cursor->failed)
        return 0;
    return cursor->careful ? ztrace__table_copied_byte(cursor) : *(const uint8_t *)cursor->at++;
}

ZTRACE__FN uint64_t ztrace__table_unsigned(ztrace__table_cursor *cursor, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)ztrace__table_byte(cursor) << (8 * i);
    return value;
}

ZTRACE__FN uint64_t ztrace__sign_extend(uint64_t value, unsigned bits) {
    uint64_t sign = 1ULL << (bits - 1) % 64;
    return (value ^ sign) - sign;
}

/* Signed values come in two's complement: addresses are added with wrapping. */
ZTRACE__FN uint64_t ztrace__table_signed(ztrace__table_cursor *cursor, unsigned size) {
    return ztrace__sign_extend(ztrace__table_unsigned(cursor, size), 8 * size);
}

ZTRACE__FN uint64_t ztrace__table_leb(ztrace__table_cursor *cursor, int is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = ztrace__table_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && shift < 57 ? ztrace__sign_extend(value, shift + 7) : value;
    }
    cursor->failed = 1;
    return 0;
}

ZTRACE__FN uint64_t ztrace__table_uleb(ztrace__table_cursor *cursor) {
    return ztrace__table_leb(cursor, 0);
}

ZTRACE__FN uint64_t ztrace__table_sleb(ztrace__table_cursor *cursor) {
    return ztrace__table_leb(cursor, 1);
}

/* The address `size` bytes on, which must be within bounds. */
ZTRACE__FN uintptr_t ztrace__table_ahead(ztrace__table_cursor *cursor, uint64_t size) {
    cursor->failed |= cursor->at > cursor->end || size > cursor->end - cursor->at;
    return cursor->failed ? cursor->at : cursor->at + (uintptr_t)size;
}

/* DW_EH_PE_*: how a pointer is stored, and what it is relative to. */
enum {
    ZTRACE__POINTER_FORM = 0x0f,
    ZTRACE__POINTER_LEB = 0x01,
    ZTRACE__POINTER_SIGNED = 0x08,
    ZTRACE__POINTER_FROM_HERE = 0x10,
    ZTRACE__POINTER_INDEX_ENTRY = 0x3b /* 4 bytes, signed, from the start of .eh_frame_hdr */
};

ZTRACE__FN uintptr_t ztrace__table_pointer(ztrace__table_cursor *cursor, unsigned encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8, 0, 0, 0};
    unsigned size = sizes[encoding & 7], base = encoding & ~(unsigned)ZTRACE__POINTER_FORM;
    int is_signed = (encoding & ZTRACE__POINTER_SIGNED) != 0;
    uintptr_t origin = base ? cursor->at : 0;
    cursor->failed |= base != 0 && base != ZTRACE__POINTER_FROM_HERE;
    if (size)
        return origin + (uintptr_t)(is_signed ? ztrace__table_signed(cursor, size)
                                              : ztrace__table_unsigned(cursor, size));
    cursor->failed |= (encoding & 7) != ZTRACE__POINTER_LEB;
    return origin + (uintptr_t)ztrace__table_leb(cursor, is_signed);
}

#endif

typedef struct ztrace__index_entry {
    int32_t function, entry; /* from the index's base */
} ztrace__index_entry;

typedef struct ztrace__unwind_tables {
    ztrace__range frames; /* readable, and holds .eh_frame */
    ztrace__range index;
    uintptr_t base;
} ztrace__unwind_tables;

/* A function's entry (FDE), with what it shares with others (CIE). */
typedef struct ztrace__unwind_entry {
    ztrace__range code, common_program, program;
    uint64_t code_factor, data_factor, return_column;
    unsigned encoding;
    int has_extras, is_signal;
} ztrace__unwind_entry;

/* Narrows the cursor to one record and returns the address of its CIE, or 0 if it is one. */
ZTRACE__SMALL uintptr_t ztrace__enter_record(ztrace__table_cursor *cursor) {
    uint64_t size = ztrace__table_unsigned(cursor, 4);
    if (size == UINT32_MAX)
        size = ztrace__table_unsigned(cursor, 8);
    cursor->end = ztrace__table_ahead(cursor, size);
    uintptr_t here = cursor->at, back = (uintptr_t)ztrace__table_unsigned(cursor, 4);
    return back ? here - back : 0;
}

ZTRACE__SMALL void ztrace__read_extras(ztrace__table_cursor *cursor, uint64_t letters,
                                       ztrace__unwind_entry *entry) {
    uintptr_t end = ztrace__table_ahead(cursor, ztrace__table_uleb(cursor));
    for (; letters; letters >>= 8) {
        char letter = (char)letters;
        if (letter == 'R')
            entry->encoding = ztrace__table_byte(cursor);
        else if (letter == 'P')
            ztrace__table_pointer(cursor, ztrace__table_byte(cursor) & ZTRACE__POINTER_FORM);
        else if (letter == 'L')
            ztrace__table_byte(cursor);
        else if (letter == 'S')
            entry->is_signal = 1;
    }
    cursor->at = end;
}

ZTRACE__SMALL int ztrace__read_common(ztrace__table_cursor *cursor, ztrace__unwind_entry *entry) {
    uint64_t letters = 0, letter;
    if (ztrace__enter_record(cursor))
        return 0;
    uint8_t version = ztrace__table_byte(cursor);
    for (unsigned shift = 0; (letter = ztrace__table_byte(cursor)) != 0; shift += 8) {
        if (shift == 64)
            return 0;
        letters |= letter << shift;
    }
    entry->code_factor = ztrace__table_uleb(cursor);
    entry->data_factor = ztrace__table_sleb(cursor);
    entry->return_column = version == 1 ? ztrace__table_byte(cursor) : ztrace__table_uleb(cursor);
    entry->has_extras = (char)letters == 'z';
    entry->encoding = 0;
    entry->is_signal = 0;
    if (entry->has_extras)
        ztrace__read_extras(cursor, letters >> 8, entry);
    entry->common_program.start = cursor->at;
    entry->common_program.end = cursor->end;
    return !cursor->failed && (version == 1 || version == 3) && (entry->has_extras || !letters);
}

ZTRACE__SMALL int ztrace__read_entry(ztrace__range frames, uintptr_t at, int careful,
                                     ztrace__unwind_entry *entry) {
    ztrace__table_cursor cursor, common;
    ztrace__table_open(&cursor, frames, at, careful);
    ztrace__table_open(&common, frames, ztrace__enter_record(&cursor), careful);
    if (!ztrace__read_common(&common, entry))
        return 0;
    entry->code.start = ztrace__table_pointer(&cursor, entry->encoding);
    entry->code.end =
        entry->code.start + ztrace__table_pointer(&cursor, entry->encoding & ZTRACE__POINTER_FORM);
    entry->program.start =
        ztrace__table_ahead(&cursor, entry->has_extras ? ztrace__table_uleb(&cursor) : 0);
    entry->program.end = cursor.end;
    return !cursor.failed;
}

ZTRACE__SMALL uintptr_t ztrace__index_field(const ztrace__unwind_tables *tables, uintptr_t field,
                                            int careful) {
    int32_t offset = 0;
    uintptr_t at = tables->index.start + field * sizeof offset;
    ztrace__read_memory(&offset, at, sizeof offset, careful);
    return tables->base + (uintptr_t)(intptr_t)offset;
}

ZTRACE__SMALL int ztrace__find_entry(const ztrace__unwind_tables *tables, uintptr_t address,
                                     int careful, ztrace__unwind_entry *entry) {
    uintptr_t first = 0;
    uintptr_t count = (tables->index.end - tables->index.start) / sizeof(ztrace__index_entry);
    if (!count)
        return 0;
    for (; count > 1; count -= count / 2)
        if (ztrace__index_field(tables, 2 * (first + count / 2), careful) <= address)
            first += count / 2;
    uintptr_t at = ztrace__index_field(tables, 2 * first + 1, careful);
    return ztrace__read_entry(tables->frames, at, careful, entry) &&
           ztrace__range_has(entry->code, address);
}

/* Takes the index from .eh_frame_hdr if it has one, and returns where .eh_frame starts, or 0. */
ZTRACE__SMALL uintptr_t ztrace__read_index(ztrace__unwind_tables *tables, ztrace__range header,
                                           int careful) {
    ztrace__table_cursor cursor;
    ztrace__table_open(&cursor, header, header.start, careful);
    uint8_t version = ztrace__table_byte(&cursor), frames_form = ztrace__table_byte(&cursor);
    uint8_t count_form = ztrace__table_byte(&cursor), entry_form = ztrace__table_byte(&cursor);
    uintptr_t frames = ztrace__table_pointer(&cursor, frames_form);
    if (cursor.failed || version != 1)
        return 0;
    uint64_t count = (uint32_t)ztrace__table_pointer(&cursor, count_form);
    uintptr_t end = ztrace__table_ahead(&cursor, count * sizeof(ztrace__index_entry));
    if (!cursor.failed && entry_form == ZTRACE__POINTER_INDEX_ENTRY) {
        tables->base = header.start;
        tables->index.start = cursor.at;
        tables->index.end = end;
    }
    return frames;
}

/* Returns how many functions .eh_frame describes, and lists the first `room` of them. */
ZTRACE__COLD size_t ztrace__list_entries(ztrace__range frames, int careful,
                                         ztrace__index_entry *list, size_t room) {
    ztrace__table_cursor cursor;
    ztrace__unwind_entry entry;
    size_t count = 0;
    for (uintptr_t at = frames.start;; at = cursor.end) {
        ztrace__table_open(&cursor, frames, at, careful);
        uintptr_t common = ztrace__enter_record(&cursor);
        if (cursor.failed)
            return count;
        if (!common || !ztrace__read_entry(frames, at, careful, &entry) ||
            entry.code.start == entry.code.end)
            continue;
        if (count < room) {
            list[count].function = (int32_t)(entry.code.start - frames.start);
            list[count].entry = (int32_t)(at - frames.start);
        }
        count++;
    }
}

/* A shell sort, since qsort may allocate. */
ZTRACE__COLD void ztrace__sort_index(ztrace__index_entry *list, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : (gap * 5 - 1) / 11;
        for (size_t i = gap; i < count; i++) {
            ztrace__index_entry moved = list[i];
            size_t to = i;
            for (; to >= gap && list[to - gap].function > moved.function; to -= gap)
                list[to] = list[to - gap];
            list[to] = moved;
        }
    }
}

ZTRACE__COLD void ztrace__build_index(ztrace__unwind_tables *tables, int careful) {
    size_t count = ztrace__list_entries(tables->frames, careful, NULL, 0);
    ztrace__index_entry *list =
        count ? (ztrace__index_entry *)ztrace__os_reserve(count * sizeof *list) : NULL;
    if (!list)
        return;
    ztrace__list_entries(tables->frames, careful, list, count);
    ztrace__sort_index(list, count);
    tables->base = tables->frames.start;
    tables->index.start = (uintptr_t)list;
    tables->index.end = (uintptr_t)(list + count);
}

#endif
#elif defined(__APPLE__)
/* macOS: loaded images, from the list that dyld keeps for debuggers, which takes no lock; and
 * stacks, from the frame pointers that Apple's ABIs ask for. A frame's offset is from its image's
 * header, as the system's libraries are linked too high for format/frame.h. */
#ifndef ZTRACE__OS_MACOS_IMAGE_H
#define ZTRACE__OS_MACOS_IMAGE_H


#define ZTRACE__MACH_MAGIC 0xfeedfacfU
#define ZTRACE__IN_SHARED_CACHE 0x80000000U
#define ZTRACE__ADDRESS_BITS ((1ULL << 47) - 1) /* above them a pointer may be signed */
#define ZTRACE__CALLS_HANDLERS(image) (image).calls_handlers

enum {
    ZTRACE__TASK_DYLD_INFO = 17,
    ZTRACE__MACH_PROGRAM = 2,
    ZTRACE__MACH_SEGMENT = 0x19,
    ZTRACE__MACH_UUID = 0x1b,
    ZTRACE__MACHINE_CONTEXT = 6, /* words into a ucontext_t; those below are into that */
#ifdef __x86_64__
    ZTRACE__CONTEXT_FP = 8,
    ZTRACE__CONTEXT_PC = 18
#else
    ZTRACE__CONTEXT_FP = 31,
    ZTRACE__CONTEXT_PC = 34
#endif
};

typedef struct ztrace__loaded {
    uintptr_t header, path, time; /* struct dyld_image_info */
} ztrace__loaded;

typedef struct ztrace__loaded_list {
    uint32_t version, count; /* the start of struct dyld_all_image_infos */
    uintptr_t items, unused[2], dyld;
} ztrace__loaded_list;

typedef struct ztrace__mach_header {
    uint32_t magic, cpu[2], type, command_count, commands_size, flags, reserved;
} ztrace__mach_header;

typedef struct ztrace__mach_command {
    uint32_t type, size;
    char name[16]; /* of a segment; or the UUID */
    uint64_t address, length;
} ztrace__mach_command;

typedef struct ztrace__image {
    ztrace__range range, build_id;
    uintptr_t bias, path;
    int permanent, calls_handlers;
    char uuid[16];
} ztrace__image;

ZTRACE__LIBC unsigned ztrace__libc_task __asm__("_mach_task_self_");
ZTRACE__LIBC int ztrace__libc_task_info(unsigned, unsigned, void *,
                                        unsigned *) __asm__("_task_info");
ZTRACE__LIBC int ztrace__libc_read_memory(unsigned, uintptr_t, size_t, uintptr_t,
                                          size_t *) __asm__("_vm_read_overwrite");
ZTRACE__LIBC void *ztrace__libc_stack_top(pthread_t) __asm__("_pthread_get_stackaddr_np");
ZTRACE__LIBC size_t ztrace__libc_stack_size(pthread_t) __asm__("_pthread_get_stacksize_np");

/* Through the kernel, which refuses rather than faults. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_peek(void *to, uintptr_t from, size_t size) {
    size_t copied = size;
    return ztrace__libc_read_memory(ztrace__libc_task, from, size, (uintptr_t)to, &copied) == 0;
}

/* Code follows its image's header, so it is in the nearest below. dyld is not in its own list, and
 * has none for a moment while it changes it. */
ZTRACE__FN ztrace__loaded ztrace__nearest_loaded(uintptr_t address) {
    uintptr_t where[3] = {0};
    unsigned words = 5;
    ztrace__loaded_list list;
    ztrace__loaded best = {0, 0, 0}, batch[32];
    ztrace__libc_task_info(ztrace__libc_task, ZTRACE__TASK_DYLD_INFO, where, &words);
    if (!ztrace__os_peek(&list, where[0], sizeof list))
        return best;
    best.header = list.dyld <= address ? list.dyld : 0;
    best.path = (uintptr_t) "/usr/lib/dyld";
    for (size_t first = 0; first < list.count; first += ZTRACE__COUNT(batch)) {
        size_t count = ZTRACE__MIN(list.count - first, ZTRACE__COUNT(batch));
        if (!ztrace__os_peek(batch, list.items + first * sizeof best, count * sizeof best))
            break;
        while (count--)
            if (batch[count].header <= address && batch[count].header > best.header)
                best = batch[count];
    }
    return best;
}

ZTRACE__FN void ztrace__read_commands(ztrace__image *image, const ztrace__mach_header *header) {
    ztrace__mach_command command;
    uintptr_t at = image->bias + sizeof *header;
    for (uint32_t i = 0; i < header->command_count && ztrace__os_peek(&command, at, sizeof command);
         i++) {
        if (command.type == ZTRACE__MACH_SEGMENT && strcmp(command.name, "__TEXT") == 0)
            image->range.end = image->bias + command.length;
        if (command.type == ZTRACE__MACH_UUID) {
            image->build_id.start = at + offsetof(ztrace__mach_command, name);
            image->build_id.end = image->build_id.start + sizeof image->uuid;
            memcpy(image->uuid, command.name, sizeof image->uuid);
        }
        at += command.size;
    }
}

ZTRACE__FN int ztrace__os_find_image(uintptr_t address, ztrace__image *image) {
    ztrace__loaded loaded = ztrace__nearest_loaded(address);
    ztrace__mach_header header;
    memset(image, 0, sizeof *image);
    if (!ztrace__os_peek(&header, loaded.header, sizeof header) ||
        header.magic != ZTRACE__MACH_MAGIC)
        return 0;
    image->bias = image->range.start = image->range.end = loaded.header;
    image->path = loaded.path;
    ztrace__read_commands(image, &header);
    image->permanent = header.type == ZTRACE__MACH_PROGRAM ||
                       (header.flags & ZTRACE__IN_SHARED_CACHE) ||
                       ztrace__range_has(image->range, (uintptr_t)ztrace__os_find_image);
    return ztrace__range_has(image->range, address);
}

/* One without a UUID is taken to be. */
ZTRACE__FN int ztrace__os_image_is_at(const ztrace__image *image, uintptr_t address, int careful) {
    char uuid[sizeof image->uuid];
    (void)address, (void)careful;
    return !image->build_id.start || (ztrace__os_peek(uuid, image->build_id.start, sizeof uuid) &&
                                      memcmp(uuid, image->uuid, sizeof uuid) == 0);
}

/* The path stays for as long as the image, which holds running code. */
ZTRACE__FN void ztrace__os_image_file(ztrace__image *image, ztrace__image_file *file) {
    ztrace__out out = ztrace__out_to(file->path, sizeof file->path - 1);
    ztrace__put_string(&out, (const char *)image->path);
    image->calls_handlers = strstr(file->path, "/libsystem_platform.") != NULL; /* has _sigtramp */
    ztrace__stamp_file(file);
}

typedef struct ztrace__os_frame {
    uintptr_t pc, fp;
    ztrace__range stack; /* the thread's own, where a frame can be read without asking */
} ztrace__os_frame;

ZTRACE__FN void ztrace__begin_frames(ztrace__os_frame *frame, uintptr_t pc, uintptr_t fp) {
    uintptr_t top = (uintptr_t)ztrace__libc_stack_top(pthread_self()), sp = ztrace__stack_pointer();
    frame->pc = pc & ZTRACE__ADDRESS_BITS;
    frame->fp = fp;
    frame->stack.end = top - 2 * sizeof fp;
    frame->stack.start = top - sp < ztrace__libc_stack_size(pthread_self()) ? sp : frame->stack.end;
}

/* A frame pointer leads to the caller's and the return address. A loop ends at the walk's limit. */
__attribute__((no_sanitize_address)) ZTRACE__FN int ztrace__os_next_frame(ztrace__os_frame *frame) {
    uintptr_t copy[2] = {0, 0};
    const ztrace__any_word *link =
        ztrace__range_has(frame->stack, frame->fp) ? (const uintptr_t *)frame->fp : copy;
    if (frame->fp % sizeof *link ||
        (frame->fp && link == copy && !ztrace__os_peek(copy, frame->fp, sizeof copy)))
        return 0;
    frame->fp = link[0];
    frame->pc = link[1] & ZTRACE__ADDRESS_BITS;
    return frame->pc != 0;
}

ZTRACE__FN void ztrace__os_frame_of_context(ztrace__os_frame *frame, const void *context) {
    const ztrace__any_word *registers =
        (const uintptr_t *)((const ztrace__any_word *)context)[ZTRACE__MACHINE_CONTEXT];
    ztrace__begin_frames(frame, registers[ZTRACE__CONTEXT_PC], registers[ZTRACE__CONTEXT_FP]);
}

ZTRACE__FN int ztrace__os_frame_of_caller(ztrace__os_frame *frame, const ztrace__caller *caller) {
    ztrace__begin_frames(frame, caller->pc, caller->fp);
    return 1;
}

#endif
#else
/* Windows: loaded modules, and stacks from their tables. A frame's offset is from its module's
 * first byte, as the loader overwrites the address that it was linked for. */
#ifndef ZTRACE__OS_WINDOWS_IMAGE_H
#define ZTRACE__OS_WINDOWS_IMAGE_H


enum {
    ZTRACE__PDB_IDENTITY_SIZE = 20, /* the GUID and the age */
    ZTRACE__TRACER_FRAMES = 16      /* between the user's call and the unwinder, at most */
};

typedef struct ztrace__image {
    ztrace__range range, build_id;
    uintptr_t bias;
    int permanent;
    uint32_t stamp[3]; /* the build id where there is no PDB's: link time, size, checksum */
} ztrace__image;

/* The headers of a module that holds running code are there to be read. */
ZTRACE__FN int ztrace__os_peek(void *to, uintptr_t from, size_t size) {
    if (size)
        memcpy(to, (const void *)from, size);
    return 1;
}

ZTRACE__FN uintptr_t ztrace__image_base(uintptr_t address) {
    void *base = NULL;
    RtlPcToFileHeader((void *)address, &base);
    return (uintptr_t)base;
}

ZTRACE__FN const IMAGE_NT_HEADERS64 *ztrace__image_headers(uintptr_t base) {
    return (const IMAGE_NT_HEADERS64 *)(base +
                                        (uintptr_t)((const IMAGE_DOS_HEADER *)base)->e_lfanew);
}

ZTRACE__FN void ztrace__read_stamp(uintptr_t base, uint32_t stamp[3]) {
    const IMAGE_NT_HEADERS64 *headers = ztrace__image_headers(base);
    stamp[0] = headers->FileHeader.TimeDateStamp;
    stamp[1] = headers->OptionalHeader.SizeOfImage;
    stamp[2] = headers->OptionalHeader.CheckSum;
}

ZTRACE__FN void ztrace__find_pdb_identity(ztrace__image *image) {
    const IMAGE_OPTIONAL_HEADER64 *header = &ztrace__image_headers(image->bias)->OptionalHeader;
    if (header->NumberOfRvaAndSizes <= IMAGE_DIRECTORY_ENTRY_DEBUG)
        return;
    IMAGE_DATA_DIRECTORY directory = header->DataDirectory[IMAGE_DIRECTORY_ENTRY_DEBUG];
    const IMAGE_DEBUG_DIRECTORY *entries =
        (const IMAGE_DEBUG_DIRECTORY *)(image->bias + directory.VirtualAddress);
    for (size_t i = 0; directory.VirtualAddress && i < directory.Size / sizeof *entries; i++) {
        uintptr_t record = image->bias + entries[i].AddressOfRawData;
        if (entries[i].Type == IMAGE_DEBUG_TYPE_CODEVIEW && entries[i].AddressOfRawData &&
            memcmp((const void *)record, "RSDS", 4) == 0) {
            image->build_id.start = record + 4;
            image->build_id.end = record + 4 + ZTRACE__PDB_IDENTITY_SIZE;
            return;
        }
    }
}

ZTRACE__FN int ztrace__stays_loaded(uintptr_t base) {
    return base == (uintptr_t)GetModuleHandleW(NULL) ||
           base == (uintptr_t)GetModuleHandleW(L"ntdll") ||
           base == (uintptr_t)GetModuleHandleW(L"kernel32") ||
           base == ztrace__image_base((uintptr_t)&ztrace__windows);
}

ZTRACE__FN int ztrace__os_find_image(uintptr_t address, ztrace__image *image) {
    memset(image, 0, sizeof *image);
    if (!(image->bias = ztrace__image_base(address)))
        return 0;
    ztrace__read_stamp(image->bias, image->stamp);
    image->range.start = image->bias;
    image->range.end = image->bias + image->stamp[1];
    image->permanent = ztrace__stays_loaded(image->bias);
    return 1;
}

ZTRACE__FN int ztrace__os_image_is_at(const ztrace__image *image, uintptr_t address, int careful) {
    uint32_t stamp[3];
    (void)careful;
    if (ztrace__image_base(address) != image->bias)
        return 0;
    ztrace__read_stamp(image->bias, stamp);
    return memcmp(stamp, image->stamp, sizeof stamp) == 0;
}

/* `image` is in its last place, so the build id may point into it. */
ZTRACE__FN void ztrace__os_image_file(ztrace__image *image, ztrace__image_file *file) {
    DWORD saved = GetLastError();
    image->build_id.start = (uintptr_t)image->stamp;
    image->build_id.end = image->build_id.start + sizeof image->stamp;
    ztrace__find_pdb_identity(image);
    ztrace__module_path((HMODULE)image->bias, file->path);
    ztrace__stamp_file(file);
    SetLastError(saved);
}

typedef struct ztrace__os_frame {
    CONTEXT context;
    UNWIND_HISTORY_TABLE history;
    uintptr_t pc;
    int may_be_leaf; /* a function that calls none needs no entry in the tables */
} ztrace__os_frame;

ZTRACE__FN int ztrace__os_next_frame(ztrace__os_frame *frame) {
    CONTEXT *context = &frame->context;
    const NT_TIB *thread = ztrace__thread_block();
    ztrace__range stack = {(uintptr_t)thread->StackLimit, (uintptr_t)thread->StackBase - 7};
    DWORD64 base, establisher, sp = context->Rsp;
    void *handler_data;
    PRUNTIME_FUNCTION function = RtlLookupFunctionEntry(context->Rip, &base, &frame->history);
    if (!ztrace__range_has(stack, sp) || !(function || frame->may_be_leaf))
        return 0;
    if (function) {
        RtlVirtualUnwind(0, base, context->Rip, function, context, &handler_data, &establisher,
                         NULL);
    } else {
        context->Rip = *(const DWORD64 *)sp;
        context->Rsp += 8;
    }
    frame->may_be_leaf = 0;
    frame->pc = context->Rip;
    return frame->pc && context->Rsp > sp;
}

ZTRACE__FN void ztrace__begin_frames(ztrace__os_frame *frame, int may_be_leaf) {
    memset(&frame->history, 0, sizeof frame->history);
    frame->pc = frame->context.Rip;
    frame->may_be_leaf = may_be_leaf;
}

ZTRACE__FN void ztrace__os_frame_of_context(ztrace__os_frame *frame, const void *context) {
    memcpy(&frame->context, context, sizeof frame->context);
    ztrace__begin_frames(frame, 1);
}

ZTRACE__INLINE int ztrace__os_frame_of_caller(ztrace__os_frame *frame,
                                              const ztrace__caller *caller) {
    RtlCaptureContext(&frame->context);
    ztrace__begin_frames(frame, 0);
    for (unsigned i = 0; i < ZTRACE__TRACER_FRAMES && ztrace__os_next_frame(frame); i++)
        if (frame->pc == caller->pc)
            return 1;
    return 0;
}

#endif
#endif

#endif

enum {
    ZTRACE__MODULE_HINTS = 4096,
    ZTRACE__MODULE_LIMIT = 1 << 16
};

typedef struct ztrace__module {
    uint64_t to_frame; /* add to an address */
    struct {
        uintptr_t forms, sizes; /* add a return address to get its place: see unwind_cache.h */
        uintptr_t first_pc, count;
    } rules;
    ztrace__image image;
#ifdef ZTRACE__READS_UNWIND_TABLES
    ztrace__unwind_tables tables;
#endif
    const struct ztrace__module *older;
} ztrace__module;

static struct {
    const ztrace__module *newest;
    const ztrace__module *hints[ZTRACE__MODULE_HINTS]; /* the last found, by page */
    uint32_t last_id;
} ztrace__modules;

/* In define.h, which is built on the recorder's core, and that needs the unwinder. */
ZTRACE__FN void ztrace__define_module(uint32_t id, const char *path, const void *build_id,
                                      size_t build_id_size, uint64_t start, uint64_t size,
                                      uint64_t file_size, uint64_t file_time);

#ifdef ZTRACE__READS_UNWIND_TABLES
ZTRACE__FN void ztrace__find_tables(ztrace__module *module, const ztrace__image_file *file) {
    const ztrace__image *image = &module->image;
    ztrace__unwind_tables *tables = &module->tables;
    ztrace__range index = ztrace__readable_from(image, image->unwind_index.start);
    uintptr_t frames = ztrace__read_index(tables, index, !image->permanent);
    tables->frames = ztrace__readable_from(image, frames);
    /* Zig's own linker leaves Zig's code, which comes first, out of the index and of `frames`. */
    if (!tables->index.start ||
        ztrace__index_field(tables, 0, 1) - image->code.start > ZTRACE__SMALL_PAGE) {
        ztrace__range whole = ztrace__os_frames_in_file(image, file);
        if (!frames || (whole.start < frames && frames < whole.end)) {
            tables->frames = whole;
            tables->index.start = tables->index.end = 0;
        }
    }
    if (!tables->index.start)
        ztrace__build_index(tables, !image->permanent);
}

/* A return address follows its call, so the last may lie just past the code. */
ZTRACE__FN void ztrace__reserve_rules(ztrace__module *module) {
    uintptr_t size = module->image.code.end - module->image.code.start, table = (size + 15) / 8 * 8;
    uintptr_t memory = (uintptr_t)ztrace__os_reserve(2 * table);
    module->rules.first_pc = module->image.code.start + 1;
    module->rules.forms = memory - module->image.code.start;
    module->rules.sizes = module->rules.forms + table;
    module->rules.count = memory ? size : 0;
}
#endif

ZTRACE__FN void ztrace__describe_module(ztrace__module *module, uint32_t id,
                                        ztrace__image_file *file) {
    ztrace__image *image = &module->image;
    module->to_frame = ((uint64_t)id << ZTRACE__FRAME_MODULE_SHIFT) - image->bias;
    ztrace__os_image_file(image, file);
#ifdef ZTRACE__READS_UNWIND_TABLES
    ztrace__find_tables(module, file);
    ztrace__reserve_rules(module);
#endif
    size_t id_size = image->build_id.end - image->build_id.start;
    if (!ztrace__os_peek(file->buffer, image->build_id.start, id_size))
        id_size = 0;
    ztrace__define_module(id, file->path, file->buffer, id_size, image->range.start,
                          image->range.end - image->range.start, file->size, file->time);
}

ZTRACE__COLD const ztrace__module *ztrace__add_module(uintptr_t address) {
    ztrace__image image;
    if (ZTRACE__LOAD(&ztrace__modules.last_id) >= ZTRACE__MODULE_LIMIT ||
        !ztrace__os_find_image(address, &image) ||
        (uint64_t)(image.range.end - image.bias) >> ZTRACE__FRAME_MODULE_SHIFT)
        return NULL;
    ztrace__image_file *file = (ztrace__image_file *)ztrace__os_reserve(sizeof *file);
    if (!file)
        return NULL;
    ztrace__module *module = (ztrace__module *)ztrace__os_reserve(sizeof *module);
    if (module) {
        module->image = image;
        ztrace__describe_module(module, ZTRACE__ADD(&ztrace__modules.last_id, 1U) + 1, file);
        module->older = ZTRACE__LOAD(&ztrace__modules.newest);
        while (!ZTRACE__REPLACE(&ztrace__modules.newest, &module->older, module)) {
        }
    }
    ztrace__os_release(file, sizeof *file);
    return module;
}

ZTRACE__INLINE int ztrace__module_has(const ztrace__module *module, uintptr_t address,
                                      int careful) {
    return ztrace__range_has(module->image.range, address) &&
           (ZTRACE__LIKELY(module->image.permanent) ||
            ztrace__os_image_is_at(&module->image, address, careful));
}

ZTRACE__COLD const ztrace__module *ztrace__search_modules(uintptr_t address, int careful) {
    const ztrace__module *module = ZTRACE__ACQUIRE(&ztrace__modules.newest);
    while (module && !ztrace__module_has(module, address, careful))
        module = module->older;
    return module ? module : ztrace__add_module(address);
}

ZTRACE__INLINE const ztrace__module **ztrace__module_hint(uintptr_t address) {
    return &ztrace__modules.hints[address / ZTRACE__SMALL_PAGE % ZTRACE__MODULE_HINTS];
}

/* NULL for generated code. `careful` says that the code may not be running, and so may go away. */
ZTRACE__INLINE const ztrace__module *ztrace__module_at(uintptr_t address, int careful) {
    const ztrace__module **hint = ztrace__module_hint(address);
    const ztrace__module *module = ZTRACE__ACQUIRE(hint);
    if (ZTRACE__LIKELY(module && ztrace__module_has(module, address, careful)))
        return module;
    module = ztrace__search_modules(address, careful);
    if (module)
        ZTRACE__RELEASE(hint, module);
    return module;
}

ZTRACE__INLINE uint64_t ztrace__frame_in(const ztrace__module *module, uintptr_t address) {
    return module ? address + module->to_frame : address | ZTRACE__FRAME_ABSOLUTE;
}

/* The frame for an address in running code. `permanent` says that it will always be the same. */
ZTRACE__FN uint64_t ztrace__frame_of(uintptr_t address, int *permanent) {
    const ztrace__module *module = ztrace__module_at(address, 0);
    *permanent = module && module->image.permanent;
    return ztrace__frame_in(module, address);
}

#endif

/* Creating a thread allocates, which must not happen inside the program's own allocator. */
ZTRACE__FN int ztrace__is_allocator(uintptr_t function) {
    return function == (uintptr_t)malloc || function == (uintptr_t)calloc ||
           function == (uintptr_t)realloc || function == (uintptr_t)free;
}

/* Stacks on other CPUs, from the compiler's unwinder. It is some fifty times slower, and may take
 * the loader's lock. */
#ifndef ZTRACE__UNWIND_LIBGCC_H
#define ZTRACE__UNWIND_LIBGCC_H
#if !defined(ZTRACE__OWN_UNWINDER) && !defined(ZTRACE__SYSTEM_UNWINDER)

#include <unwind.h>

typedef struct ztrace__backtrace {
    uint64_t *next, *end;
    uintptr_t first; /* the return address to start at; 0 for where the last signal arrived */
    int started, ended;
} ztrace__backtrace;

ZTRACE__FN _Unwind_Reason_Code ztrace__backtrace_frame(struct _Unwind_Context *context,
                                                       void *data) {
    ztrace__backtrace *trace = (ztrace__backtrace *)data;
    int exact = 0, permanent;
    uintptr_t pc = (uintptr_t)_Unwind_GetIPInfo(context, &exact);
    trace->started |= trace->first ? pc == trace->first : exact;
    trace->ended = !pc && !exact;
    if (trace->ended || trace->next == trace->end)
        return _URC_END_OF_STACK;
    if (trace->started)
        *trace->next++ = ztrace__frame_of(pc - !exact, &permanent);
    return _URC_NO_REASON;
}

ZTRACE__FN uint32_t ztrace__backtrace_from(uint64_t *frames, uint32_t limit, uintptr_t first) {
    ztrace__backtrace trace = {frames, frames + limit, first, 0, 0};
    int saved = errno;
    _Unwind_Backtrace(ztrace__backtrace_frame, &trace);
    errno = saved;
    if (!trace.started || !trace.ended)
        *trace.next++ = ZTRACE__FRAME_CUT;
    return (uint32_t)(trace.next - frames);
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *ucontext) {
    (void)ucontext;
    return ztrace__backtrace_from(frames, limit, 0);
}

ZTRACE__FN _Unwind_Reason_Code ztrace__inspect_frame(struct _Unwind_Context *context, void *data) {
    int exact = 0;
    _Unwind_GetIPInfo(context, &exact);
    if (exact || ztrace__is_allocator((uintptr_t)_Unwind_GetRegionStart(context)))
        *(int *)data = 0;
    return *(int *)data ? _URC_NO_REASON : _URC_END_OF_STACK;
}

ZTRACE__COLD int ztrace__may_start_thread(void) {
    int safe = 1;
    _Unwind_Backtrace(ztrace__inspect_frame, &safe);
    return safe;
}

#endif
#endif
/* ZTRACE_USE_LIBUNWIND: stacks from libunwind, which also knows tables that a JIT registers. */
#ifndef ZTRACE__UNWIND_LIBUNWIND_H
#define ZTRACE__UNWIND_LIBUNWIND_H
#ifdef ZTRACE_USE_LIBUNWIND

#include <libunwind.h>

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__unwind_by_libunwind(uint64_t *frames, uint32_t limit,
                                                                 const ztrace__caller *caller) {
    int room =
        (int)limit + 16; /* for the tracer's own frames, and one to show that there are more */
    void **addresses = (void **)__builtin_alloca((size_t)room * sizeof *addresses);
    int saved = errno, found = unw_backtrace(addresses, room), at = 0, permanent;
    uint32_t count = 0;
    errno = saved;
    while (at < found && (uintptr_t)addresses[at] != caller->pc)
        at++;
    for (; at < found && count < limit; at++)
        frames[count++] = ztrace__frame_of((uintptr_t)addresses[at] - 1, &permanent);
    if (at < found || found == room || !count)
        frames[count++] = ZTRACE__FRAME_CUT;
    return count;
}

#endif
#endif
/* The ways into the built-in unwinder. */
#ifndef ZTRACE__UNWIND_OWN_H
#define ZTRACE__UNWIND_OWN_H
#ifdef ZTRACE__OWN_UNWINDER

/* A thread's outer frames rarely change, and checking that they have not is several times quicker
 * than walking them, since no load waits for another. The check is exact: where frames are measured
 * from sp, the same return address at the same place has its caller at the same place too. */
#ifndef ZTRACE__UNWIND_MEMO_H
#define ZTRACE__UNWIND_MEMO_H

/* The built-in unwinder's walk: cached rules for as long as they apply, and a step by the tables
 * for each frame that has none. */
#ifndef ZTRACE__UNWIND_WALK_H
#define ZTRACE__UNWIND_WALK_H

/* What is known about each return address seen: nearly every frame comes down to "the caller's
 * stack pointer is sp or fp plus so many bytes, and its fp and return address are in these slots".
 *
 * Each module has two tables as long as its code, of which only the pages that are written take
 * memory. One has a byte at each return address, its form. The other has the frame's size there in
 * two bytes, as no call is shorter; where instructions are four bytes long, the other two say how
 * far below the caller's sp the return address is.
 *
 * So a lookup is a plain load, with no hash, tag or eviction, and a rule is never applied to other
 * code that is later loaded at the same address. Rules are written once, the form last. */
#ifndef ZTRACE__UNWIND_CACHE_H
#define ZTRACE__UNWIND_CACHE_H

/* One step from a frame to its caller, by the tables and with every register. It is slow, and
 * right for any frame; unwind_walk.h keeps what it learns about the ordinary ones. */
#ifndef ZTRACE__UNWIND_STEP_H
#define ZTRACE__UNWIND_STEP_H

/* The DWARF expressions that unwind tables use: for realigned frames, PLT stubs and hand-written
 * assembly. Anything else, such as a branch, is refused. */
#ifndef ZTRACE__UNWIND_EXPRESSION_H
#define ZTRACE__UNWIND_EXPRESSION_H

/* The stack as the unwinder may read it. Tables can be wrong and stacks overwritten, so nothing is
 * loaded from outside a window that is known to be readable. */
#ifndef ZTRACE__UNWIND_MEMORY_H
#define ZTRACE__UNWIND_MEMORY_H


enum {
    ZTRACE__STACK_REACH = 64 << 20 /* farther than this below the known part is another stack */
};

typedef struct ztrace__stack_view {
    ztrace__range window;
    uintptr_t shift; /* from an address to where its copy is */
    int is_copy;     /* if not, the window moves to wherever is readable */
} ztrace__stack_view;

/* A thread's own stack lives as long as it does, so what has been found readable stays so. That
 * does not hold for fibers and signal stacks, whose pages are tried anew in each walk. */
typedef struct ztrace__home_stack {
    uintptr_t start, end;
    uintptr_t floor; /* a page below `start` that could not be read */
} ztrace__home_stack;

static ZTRACE__THREAD_LOCAL ztrace__home_stack ztrace__home;

/* Each store leaves the range true, so a signal handler may run between any two. */
ZTRACE__COLD void ztrace__explore_home(ztrace__home_stack *home, uintptr_t sp) {
    if (!home->end) {
        uintptr_t top = ztrace__os_stack_top();
        home->start = ztrace__page_of(top);
        ZTRACE__BARRIER();
        home->end = ztrace__page_of(top) + ZTRACE__SMALL_PAGE;
    }
    uintptr_t known = home->start, page = ztrace__page_of(sp);
    if (page >= known || page <= home->floor || known - page > ZTRACE__STACK_REACH)
        return;
    while (page < known && ztrace__os_readable(page))
        page += ZTRACE__SMALL_PAGE;
    if (page < known)
        home->floor = page;
    else
        home->start = ztrace__page_of(sp);
}

ZTRACE__INLINE int ztrace__view_home(ztrace__stack_view *stack, uintptr_t sp) {
    const ztrace__home_stack *home = &ztrace__home;
    stack->window.end = home->end;
    ZTRACE__BARRIER();
    stack->window.start = home->start;
    return sp >= stack->window.start && sp < stack->window.end;
}

ZTRACE__INLINE void ztrace__view_live_stack(ztrace__stack_view *stack, uintptr_t sp) {
    stack->shift = 0;
    stack->is_copy = 0;
    if (ZTRACE__LIKELY(ztrace__view_home(stack, sp)))
        return;
    ztrace__explore_home(&ztrace__home, sp);
    if (!ztrace__view_home(stack, sp))
        stack->window.start = stack->window.end = 0;
}

ZTRACE__COLD int ztrace__move_window(ztrace__stack_view *stack, uintptr_t address) {
    uintptr_t page = ztrace__page_of(address);
    ztrace__stack_view home = *stack;
    if (stack->is_copy)
        return 0;
    if (ztrace__view_home(&home, address)) {
        *stack = home;
        return 1;
    }
    if (!ztrace__os_readable(page))
        return 0;
    if (page != stack->window.end)
        stack->window.start = page;
    stack->window.end = page + ZTRACE__SMALL_PAGE;
    return 1;
}

ZTRACE__FN ZTRACE__UNCHECKED int ztrace__read_stack(ztrace__stack_view *stack, uintptr_t address,
                                                    uintptr_t *value) {
    if (address % sizeof *value ||
        (!ztrace__range_has(stack->window, address) && !ztrace__move_window(stack, address)))
        return 0;
    *value = *(const ztrace__any_word *)(address + stack->shift);
    return 1;
}

#endif
/* The registers that unwinding follows, by their DWARF numbers. Each arch_*_unwind.h gives:
 *
 *   ZTRACE__REGISTERS, ZTRACE__SP, ZTRACE__FP, ZTRACE__RETURN_COLUMN, ZTRACE__CODE_ALIGNMENT
 *   ZTRACE__RETURN_SLOT      where every frame keeps its return address, in words below the CFA;
 *                            0 if that varies
 *   ZTRACE__SIGNAL_CONTEXT   from the stack pointer at the signal trampoline to the ucontext
 *   ZTRACE__CONTEXT_PC, ztrace__context_offset    where a ucontext keeps each register
 *   ztrace__load_size, ztrace__load_return        the loads that follow a cached rule
 *   ztrace__is_trampoline, ztrace__plain_address, ztrace__capture_registers
 */
#ifndef ZTRACE__UNWIND_REGISTERS_H
#define ZTRACE__UNWIND_REGISTERS_H

/* AArch64 for the unwinder (AAPCS64, and Linux's signal frames). */
#ifndef ZTRACE__ARCH_AARCH64_UNWIND_H
#define ZTRACE__ARCH_AARCH64_UNWIND_H
#ifdef __aarch64__

enum {
    ZTRACE__FP = 29,
    ZTRACE__RETURN_COLUMN = 30,
    ZTRACE__SP = 31,
    ZTRACE__REGISTERS = 32,
    ZTRACE__RETURN_SLOT = 0,
    ZTRACE__CODE_ALIGNMENT = 4,
    ZTRACE__SIGNAL_CONTEXT = 128,
    ZTRACE__CONTEXT_PC = 440,
    ZTRACE__TRAMPOLINE_BYTES = 8
};

#define ZTRACE__PRESERVED_REGISTERS 0xfff80000U /* x19 to x30, sp */

ZTRACE__FN size_t ztrace__context_offset(unsigned number) {
    return 184 + 8 * (size_t)number;
}

/* mov x8, #139; svc #0 */
ZTRACE__FN int ztrace__is_trampoline(const uint8_t *code) {
    return memcmp(code, "\x68\x11\x80\xd2\x01\x00\x00\xd4", ZTRACE__TRAMPOLINE_BYTES) == 0;
}

/* Removes a pointer authentication code. XPACLRI does nothing on a CPU that has none. */
ZTRACE__INLINE uintptr_t ztrace__plain_address(uintptr_t address) {
    __asm__("mov x30, %0\n\thint #7\n\tmov %0, x30" : "+r"(address) : : "x30");
    return address;
}

ZTRACE__INLINE uintptr_t ztrace__load_size(uintptr_t sizes, uintptr_t pc, uintptr_t *return_slot) {
    const uint16_t *both = (const uint16_t *)(sizes + pc);
    *return_slot = both[1];
    return both[0];
}

ZTRACE__UNCHECKED ZTRACE__INLINE uintptr_t ztrace__load_return(uintptr_t base, uintptr_t offset) {
    return ztrace__plain_address(*(const ztrace__any_word *)(base + offset));
}

ZTRACE__INLINE uintptr_t ztrace__capture_registers(uintptr_t *value) {
    uintptr_t pc;
    __asm__ volatile("stp x19, x20, [%1, #152]\n\t"
                     "stp x21, x22, [%1, #168]\n\t"
                     "stp x23, x24, [%1, #184]\n\t"
                     "stp x25, x26, [%1, #200]\n\t"
                     "stp x27, x28, [%1, #216]\n\t"
                     "stp x29, x30, [%1, #232]\n\t"
                     "mov %0, sp\n\t"
                     "str %0, [%1, #248]\n\t"
                     "adr %0, ."
                     : "=&r"(pc)
                     : "r"(value)
                     : "memory");
    return pc;
}

#endif
#endif
/* x86-64 for the unwinder (System V ABI, and Linux's signal frames). */
#ifndef ZTRACE__ARCH_X86_64_UNWIND_H
#define ZTRACE__ARCH_X86_64_UNWIND_H
#ifdef __x86_64__

enum {
    ZTRACE__FP = 6,
    ZTRACE__SP = 7,
    ZTRACE__RETURN_COLUMN = 16,
    ZTRACE__REGISTERS = 17,
    ZTRACE__RETURN_SLOT = 1,
    ZTRACE__CODE_ALIGNMENT = 1,
    ZTRACE__SIGNAL_CONTEXT = 0,
    ZTRACE__CONTEXT_PC = 168,
    ZTRACE__TRAMPOLINE_BYTES = 9
};

#define ZTRACE__PRESERVED_REGISTERS 0xf0c8U /* rbx, rbp, rsp, r12 to r15 */

ZTRACE__FN size_t ztrace__context_offset(unsigned number) {
    static const uint8_t order[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
    return 40 + 8 * (size_t)order[number];
}

/* mov $15, %rax; syscall */
ZTRACE__FN int ztrace__is_trampoline(const uint8_t *code) {
    return memcmp(code, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", ZTRACE__TRAMPOLINE_BYTES) == 0;
}

ZTRACE__INLINE uintptr_t ztrace__plain_address(uintptr_t address) {
    return address;
}

/* The two loads that each frame waits for. A plain sum of two registers is the quickest address
 * there is, and compilers would compute these in other ways. */
ZTRACE__INLINE uintptr_t ztrace__load_size(uintptr_t sizes, uintptr_t pc, uintptr_t *return_slot) {
    uintptr_t size;
    __asm__ volatile("{movzwl (%1,%2), %k0|movzx %k0, word ptr [%1+%2]}"
                     : "=r"(size)
                     : "r"(sizes), "r"(pc));
    *return_slot = 8;
    return size;
}

ZTRACE__INLINE uintptr_t ztrace__load_return(uintptr_t base, uintptr_t offset) {
    uintptr_t pc;
    __asm__ volatile("{movq (%1,%2), %0|mov %0, [%1+%2]}" : "=r"(pc) : "r"(base), "r"(offset));
    return pc;
}

ZTRACE__INLINE uintptr_t ztrace__capture_registers(uintptr_t *value) {
    uintptr_t pc;
    __asm__ volatile("{movq %%rbx, 24(%1)|mov [%1+24], rbx}\n\t"
                     "{movq %%rbp, 48(%1)|mov [%1+48], rbp}\n\t"
                     "{movq %%rsp, 56(%1)|mov [%1+56], rsp}\n\t"
                     "{movq %%r12, 96(%1)|mov [%1+96], r12}\n\t"
                     "{movq %%r13, 104(%1)|mov [%1+104], r13}\n\t"
                     "{movq %%r14, 112(%1)|mov [%1+112], r14}\n\t"
                     "{movq %%r15, 120(%1)|mov [%1+120], r15}\n\t"
                     "{leaq 0(%%rip), %0|lea %0, [rip]}"
                     : "=r"(pc)
                     : "r"(value)
                     : "memory");
    return pc;
}

#endif
#endif

typedef struct ztrace__registers {
    uintptr_t pc;
    uint32_t known; /* a bit for each of `value` */
    uint32_t exact; /* pc is where the thread was stopped, not a return address */
    uintptr_t value[ZTRACE__REGISTERS];
} ztrace__registers;

#define ZTRACE__ALL_REGISTERS ((uint32_t)((1ULL << ZTRACE__REGISTERS) - 1))
#define ZTRACE__REGISTER_BIT(number) (1U << (number))
#define ZTRACE__SP_AND_FP (ZTRACE__REGISTER_BIT(ZTRACE__SP) | ZTRACE__REGISTER_BIT(ZTRACE__FP))

/* Those of the function that this is inlined into, which must not return while they are in use. */
ZTRACE__INLINE void ztrace__registers_here(ztrace__registers *registers) {
    memset(registers->value, 0, sizeof registers->value);
    registers->pc = ztrace__capture_registers(registers->value);
    registers->known = ZTRACE__PRESERVED_REGISTERS;
    registers->exact = 0;
}

#endif

typedef struct ztrace__expression {
    ztrace__table_cursor cursor;
    const ztrace__registers *registers;
    ztrace__stack_view *stack;
    unsigned count;
    uintptr_t values[8];
} ztrace__expression;

ZTRACE__SMALL void ztrace__expression_push(ztrace__expression *expression, uintptr_t value) {
    if (expression->count < ZTRACE__COUNT(expression->values))
        expression->values[expression->count++] = value;
    else
        expression->cursor.failed = 1;
}

ZTRACE__SMALL uintptr_t ztrace__expression_pop(ztrace__expression *expression) {
    expression->cursor.failed |= !expression->count;
    return expression->count ? expression->values[--expression->count] : 0;
}

ZTRACE__SMALL int ztrace__get_register(const ztrace__registers *registers, uint64_t number,
                                       uintptr_t *value) {
    if (number >= ZTRACE__REGISTERS || !(registers->known & ZTRACE__REGISTER_BIT(number)))
        return 0;
    *value = registers->value[number];
    return 1;
}

ZTRACE__SMALL uintptr_t ztrace__expression_binary(ztrace__expression *expression, uint8_t code) {
    uintptr_t right = ztrace__expression_pop(expression), left = ztrace__expression_pop(expression);
    switch (code) {
    case 0x1a:
        return left & right;
    case 0x1c:
        return left - right;
    case 0x1e:
        return left * right;
    case 0x22:
        return left + right;
    case 0x24:
        return right < 64 ? left << right : 0;
    case 0x2a:
        return (intptr_t)left >= (intptr_t)right;
    default:
        expression->cursor.failed = 1;
        return 0;
    }
}

ZTRACE__SMALL uintptr_t ztrace__expression_operation(ztrace__expression *expression, uint8_t code) {
    ztrace__table_cursor *cursor = &expression->cursor;
    uintptr_t value = 0;
    if (code >= 0x30 && code <= 0x4f) /* lit0... */
        return code - 0x30U;
    if (code >= 0x70 && code <= 0x8f) { /* breg0... */
        int known = ztrace__get_register(expression->registers, code - 0x70U, &value);
        cursor->failed |= !known;
        return value + ztrace__table_sleb(cursor);
    }
    if (code >= 0x08 && code <= 0x0f) { /* const1u, const1s... */
        unsigned size = 1U << ((code - 0x08) / 2);
        return code & 1 ? ztrace__table_signed(cursor, size) : ztrace__table_unsigned(cursor, size);
    }
    if (code == 0x10 || code == 0x11) /* constu, consts */
        return ztrace__table_leb(cursor, code & 1);
    if (code == 0x23) /* plus_uconst */
        return ztrace__table_uleb(cursor) + ztrace__expression_pop(expression);
    if (code != 0x06) /* deref */
        return ztrace__expression_binary(expression, code);
    if (!ztrace__read_stack(expression->stack, ztrace__expression_pop(expression), &value))
        cursor->failed = 1;
    return value;
}

/* The cursor is at the expression's size. */
ZTRACE__SMALL int ztrace__evaluate(ztrace__expression *expression, uintptr_t *result) {
    ztrace__table_cursor *cursor = &expression->cursor;
    cursor->end = ztrace__table_ahead(cursor, ztrace__table_uleb(cursor));
    while (cursor->at < cursor->end && !cursor->failed) {
        uint8_t code = ztrace__table_byte(cursor);
        if (code == 0x13) /* drop */
            ztrace__expression_pop(expression);
        else
            ztrace__expression_push(expression, ztrace__expression_operation(expression, code));
    }
    *result = ztrace__expression_pop(expression);
    return !cursor->failed;
}

#endif
/* Runs an entry's program up to an address, which gives that address's row: how to compute the
 * caller's stack pointer (the CFA) and where each register is saved (DWARF 5, section 6.4). */
#ifndef ZTRACE__UNWIND_ROWS_H
#define ZTRACE__UNWIND_ROWS_H


enum {
    ZTRACE__SAVED_NOWHERE, /* it still has the caller's value */
    ZTRACE__SAVED_LOST,
    ZTRACE__SAVED_AT_OFFSET,
    ZTRACE__SAVED_AS_OFFSET,
    ZTRACE__SAVED_IN_REGISTER,
    ZTRACE__SAVED_AT_EXPRESSION,
    ZTRACE__SAVED_AS_EXPRESSION,

    ZTRACE__CFA_EXPRESSION = ZTRACE__REGISTERS, /* in place of a register */
    ZTRACE__REMEMBERED_ROWS = 3                 /* compilers nest one deep */
};

/* An expression is kept as its distance from the start of the entry's program. */
typedef struct ztrace__unwind_row {
    int32_t cfa_offset, cfa_expression;
    uint32_t cfa_register;
    int32_t operand[ZTRACE__REGISTERS];
    uint8_t saved[ZTRACE__REGISTERS];
} ztrace__unwind_row;

typedef struct ztrace__row_machine {
    ztrace__table_cursor cursor;
    const ztrace__unwind_entry *entry;
    uintptr_t location;
    unsigned depth;
    ztrace__unwind_row *row, initial, remembered[ZTRACE__REMEMBERED_ROWS];
} ztrace__row_machine;

ZTRACE__SMALL int32_t ztrace__row_operand(ztrace__row_machine *machine, uint64_t value) {
    machine->cursor.failed |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

ZTRACE__SMALL void ztrace__row_save(ztrace__row_machine *machine, uint64_t column, uint8_t how,
                                    uint64_t operand) {
    if (column >= ZTRACE__REGISTERS)
        return;
    machine->row->saved[column] = how;
    machine->row->operand[column] = ztrace__row_operand(machine, operand);
}

ZTRACE__SMALL void ztrace__row_restore(ztrace__row_machine *machine, uint64_t column) {
    if (column < ZTRACE__REGISTERS)
        ztrace__row_save(machine, column, machine->initial.saved[column],
                         (uint64_t)(int64_t)machine->initial.operand[column]);
}

ZTRACE__SMALL uint64_t ztrace__row_factored(ztrace__row_machine *machine, int is_signed) {
    return ztrace__table_leb(&machine->cursor, is_signed) * machine->entry->data_factor;
}

ZTRACE__SMALL uint64_t ztrace__row_expression(ztrace__row_machine *machine) {
    ztrace__table_cursor *cursor = &machine->cursor;
    uint64_t distance = cursor->at - machine->entry->program.start;
    cursor->at = ztrace__table_ahead(cursor, ztrace__table_uleb(cursor));
    return distance;
}

/* The instructions whose first operand is a register that they give a rule for. */
ZTRACE__SMALL void ztrace__row_register_rule(ztrace__row_machine *machine, uint8_t code) {
    uint64_t column = ztrace__table_uleb(&machine->cursor);
    switch (code) {
    case 0x05: /* offset_extended */
    case 0x11: /* offset_extended_sf */
        ztrace__row_save(machine, column, ZTRACE__SAVED_AT_OFFSET,
                         ztrace__row_factored(machine, code == 0x11));
        break;
    case 0x14: /* val_offset */
    case 0x15: /* val_offset_sf */
        ztrace__row_save(machine, column, ZTRACE__SAVED_AS_OFFSET,
                         ztrace__row_factored(machine, code == 0x15));
        break;
    case 0x06: /* restore_extended */
        ztrace__row_restore(machine, column);
        break;
    case 0x07: /* undefined */
    case 0x08: /* same_value */
        ztrace__row_save(machine, column, code == 7 ? ZTRACE__SAVED_LOST : ZTRACE__SAVED_NOWHERE,
                         0);
        break;
    case 0x09: /* register */
        ztrace__row_save(machine, column, ZTRACE__SAVED_IN_REGISTER,
                         ztrace__table_uleb(&machine->cursor));
        break;
    case 0x10: /* expression */
    case 0x16: /* val_expression */
        ztrace__row_save(machine, column,
                         code == 0x10 ? ZTRACE__SAVED_AT_EXPRESSION : ZTRACE__SAVED_AS_EXPRESSION,
                         ztrace__row_expression(machine));
        break;
    default:
        machine->cursor.failed = 1;
    }
}

ZTRACE__SMALL void ztrace__row_cfa_rule(ztrace__row_machine *machine, uint8_t code) {
    ztrace__unwind_row *row = machine->row;
    if (code == 0x0c || code == 0x0d || code == 0x12) { /* def_cfa, _register, _sf */
        uint64_t column = ztrace__table_uleb(&machine->cursor);
        machine->cursor.failed |= column >= ZTRACE__REGISTERS;
        row->cfa_register = (uint32_t)column;
    }
    if (code == 0x0c || code == 0x0e) /* def_cfa, _offset */
        row->cfa_offset = ztrace__row_operand(machine, ztrace__table_uleb(&machine->cursor));
    if (code == 0x12 || code == 0x13) /* def_cfa_sf, _offset_sf */
        row->cfa_offset = ztrace__row_operand(machine, ztrace__row_factored(machine, 1));
    if (code == 0x0f) { /* def_cfa_expression */
        row->cfa_register = ZTRACE__CFA_EXPRESSION;
        row->cfa_expression = ztrace__row_operand(machine, ztrace__row_expression(machine));
    }
}

ZTRACE__SMALL void ztrace__row_remember(ztrace__row_machine *machine, int push) {
    if (machine->depth == (push ? (unsigned)ZTRACE__REMEMBERED_ROWS : 0))
        machine->cursor.failed = 1;
    else if (push)
        machine->remembered[machine->depth++] = *machine->row;
    else
        *machine->row = machine->remembered[--machine->depth];
}

ZTRACE__SMALL void ztrace__row_instruction(ztrace__row_machine *machine) {
    ztrace__table_cursor *cursor = &machine->cursor;
    uint8_t code = ztrace__table_byte(cursor), small = code & 0x3f;
    if (code >= 0xc0) /* restore */
        ztrace__row_restore(machine, small);
    else if (code >= 0x80) /* offset */
        ztrace__row_save(machine, small, ZTRACE__SAVED_AT_OFFSET, ztrace__row_factored(machine, 0));
    else if (code >= 0x40) /* advance_loc */
        machine->location += small * machine->entry->code_factor;
    else if (code == 0x01) /* set_loc */
        machine->location = ztrace__table_pointer(cursor, machine->entry->encoding);
    else if (code >= 0x02 && code <= 0x04) /* advance_loc1, 2, 4 */
        machine->location +=
            ztrace__table_unsigned(cursor, 1U << (code - 2)) * machine->entry->code_factor;
    else if (code == 0x0a || code == 0x0b) /* remember_state, restore_state */
        ztrace__row_remember(machine, code == 0x0a);
    else if ((code >= 0x0c && code <= 0x0f) || code == 0x12 || code == 0x13)
        ztrace__row_cfa_rule(machine, code);
    else if (code == 0x2e) /* GNU_args_size */
        ztrace__table_uleb(cursor);
    else if (code != 0x00 && code != 0x2d) /* nop; negate_ra_state: signatures are always removed */
        ztrace__row_register_rule(machine, code);
}

ZTRACE__SMALL int ztrace__row_run(ztrace__row_machine *machine, ztrace__range program,
                                  uintptr_t address, int careful) {
    ztrace__table_cursor *cursor = &machine->cursor;
    ztrace__table_open(cursor, program, program.start, careful);
    while (cursor->at < cursor->end && machine->location <= address && !cursor->failed)
        ztrace__row_instruction(machine);
    return !cursor->failed;
}

ZTRACE__SMALL int ztrace__find_row(const ztrace__unwind_entry *entry, uintptr_t address,
                                   int careful, ztrace__unwind_row *row) {
    ztrace__row_machine machine;
    memset(row, 0, sizeof *row);
    machine.entry = entry;
    machine.location = entry->code.start;
    machine.depth = 0;
    machine.row = row;
    machine.initial = *row;
    if (entry->return_column >= ZTRACE__REGISTERS ||
        !ztrace__row_run(&machine, entry->common_program, address, careful))
        return 0;
    machine.initial = *row;
    return ztrace__row_run(&machine, entry->program, address, careful);
}

#endif

enum {
    ZTRACE__FRAME_ORDINARY,  /* it has a row */
    ZTRACE__FRAME_OUTERMOST, /* the row says that nothing called it */
    ZTRACE__FRAME_SIGNAL,    /* the trampoline that a handler returns to */
    ZTRACE__FRAME_UNKNOWN
};

typedef struct ztrace__frame_plan {
    ztrace__unwind_entry entry;
    ztrace__unwind_row row;
    ztrace__range tables;
    int careful;
} ztrace__frame_plan;

ZTRACE__INLINE uintptr_t ztrace__instruction_of(const ztrace__registers *registers) {
    return registers->pc - !registers->exact;
}

/* The kernel makes the copy, and refuses code that is execute-only. */
ZTRACE__FN int ztrace__at_trampoline(uintptr_t pc) {
    uint8_t code[ZTRACE__TRAMPOLINE_BYTES];
    return ztrace__os_peek(code, pc, sizeof code) && ztrace__is_trampoline(code);
}

/* Returns the kind of frame. A library that holds a frame of a live stack cannot be unloaded, but
 * one that held a frame of a copied stack can. */
ZTRACE__FN int ztrace__plan_frame(const ztrace__module *module, const ztrace__registers *registers,
                                  int is_copy, ztrace__frame_plan *plan) {
    uintptr_t address = ztrace__instruction_of(registers);
    plan->careful = module && is_copy && !module->image.permanent;
    if (!module || !ztrace__find_entry(&module->tables, address, plan->careful, &plan->entry))
        return ztrace__at_trampoline(registers->pc) ? ZTRACE__FRAME_SIGNAL : ZTRACE__FRAME_UNKNOWN;
    if (plan->entry.is_signal && ztrace__at_trampoline(registers->pc))
        return ZTRACE__FRAME_SIGNAL;
    plan->tables = module->tables.frames;
    if (!ztrace__find_row(&plan->entry, address, plan->careful, &plan->row))
        return ZTRACE__FRAME_UNKNOWN;
    return plan->row.saved[plan->entry.return_column] == ZTRACE__SAVED_LOST
               ? ZTRACE__FRAME_OUTERMOST
               : ZTRACE__FRAME_ORDINARY;
}

/* A register's expression starts with the CFA pushed; the CFA's own starts with nothing. */
ZTRACE__FN int ztrace__run_expression(const ztrace__frame_plan *plan, int32_t distance,
                                      const ztrace__registers *registers, ztrace__stack_view *stack,
                                      const uintptr_t *cfa, uintptr_t *result) {
    ztrace__expression expression;
    ztrace__table_open(&expression.cursor, plan->tables,
                       plan->entry.program.start + (uintptr_t)(intptr_t)distance, plan->careful);
    expression.registers = registers;
    expression.stack = stack;
    expression.count = 0;
    if (cfa)
        ztrace__expression_push(&expression, *cfa);
    return ztrace__evaluate(&expression, result);
}

ZTRACE__FN int ztrace__compute_cfa(const ztrace__frame_plan *plan,
                                   const ztrace__registers *registers, ztrace__stack_view *stack,
                                   uintptr_t *cfa) {
    if (plan->row.cfa_register == ZTRACE__CFA_EXPRESSION)
        return ztrace__run_expression(plan, plan->row.cfa_expression, registers, stack, NULL, cfa);
    if (!ztrace__get_register(registers, plan->row.cfa_register, cfa))
        return 0;
    *cfa += (uintptr_t)(intptr_t)plan->row.cfa_offset;
    return 1;
}

ZTRACE__FN int ztrace__recover_register(const ztrace__frame_plan *plan, unsigned number,
                                        const ztrace__registers *registers,
                                        ztrace__stack_view *stack, uintptr_t cfa,
                                        uintptr_t *value) {
    int32_t operand = plan->row.operand[number];
    uint8_t how = plan->row.saved[number];
    *value = cfa + (uintptr_t)(intptr_t)operand;
    if (how == ZTRACE__SAVED_LOST ||
        (how >= ZTRACE__SAVED_AT_EXPRESSION &&
         !ztrace__run_expression(plan, operand, registers, stack, &cfa, value)))
        return 0;
    if (how == ZTRACE__SAVED_AS_OFFSET || how == ZTRACE__SAVED_AS_EXPRESSION)
        return 1;
    if (how == ZTRACE__SAVED_IN_REGISTER)
        return ztrace__get_register(registers, (uint32_t)operand, value);
    /* In an epilogue, the tables still name the slot of a register that has been popped. */
    int popped = how == ZTRACE__SAVED_AT_OFFSET && stack->is_copy && *value < stack->window.start;
    if (how == ZTRACE__SAVED_NOWHERE || popped)
        return ztrace__get_register(registers, number, value);
    return ztrace__read_stack(stack, *value, value);
}

ZTRACE__FN int ztrace__step_by_row(const ztrace__frame_plan *plan, ztrace__registers *registers,
                                   ztrace__stack_view *stack) {
    ztrace__registers caller;
    uintptr_t cfa = 0;
    unsigned return_column = (unsigned)plan->entry.return_column;
    if (!ztrace__compute_cfa(plan, registers, stack, &cfa))
        return 0;
    caller.known = 0;
    for (unsigned number = 0; number < ZTRACE__REGISTERS; number++)
        if (ztrace__recover_register(plan, number, registers, stack, cfa, &caller.value[number]))
            caller.known |= ZTRACE__REGISTER_BIT(number);
    if (plan->row.saved[ZTRACE__SP] == ZTRACE__SAVED_NOWHERE)
        caller.value[ZTRACE__SP] = cfa;
    if (!ztrace__get_register(&caller, return_column, &caller.pc) ||
        !(caller.known & ZTRACE__REGISTER_BIT(ZTRACE__SP)))
        return 0;
    caller.pc = ztrace__plain_address(caller.pc);
    caller.exact = plan->entry.is_signal != 0;
    caller.known &= caller.exact ? ZTRACE__ALL_REGISTERS : ZTRACE__PRESERVED_REGISTERS;
    if (caller.pc == registers->pc && caller.value[ZTRACE__SP] == registers->value[ZTRACE__SP])
        return 0;
    *registers = caller;
    return 1;
}

ZTRACE__FN int ztrace__load_context(ztrace__registers *registers, ztrace__stack_view *stack,
                                    uintptr_t context) {
    int whole = ztrace__read_stack(stack, context + ZTRACE__CONTEXT_PC, &registers->pc);
    for (unsigned number = 0; number < ZTRACE__REGISTERS; number++)
        whole &= ztrace__read_stack(stack, context + ztrace__context_offset(number),
                                    &registers->value[number]);
    registers->known = ZTRACE__ALL_REGISTERS;
    registers->exact = 1;
    return whole;
}

/* A call through a bad pointer faults before the callee has changed anything. */
ZTRACE__FN int ztrace__step_from_bad_call(ztrace__registers *registers, ztrace__stack_view *stack) {
    uintptr_t *sp = &registers->value[ZTRACE__SP], pc = registers->value[ZTRACE__RETURN_COLUMN];
    if (!registers->exact || stack->is_copy || registers->pc >= ZTRACE__SMALL_PAGE ||
        (ZTRACE__RETURN_SLOT != 0 && !ztrace__read_stack(stack, *sp, &pc)) ||
        !ztrace__module_at(ztrace__plain_address(pc), 0))
        return 0;
    *sp += ZTRACE__RETURN_SLOT * sizeof pc;
    registers->pc = ztrace__plain_address(pc);
    registers->exact = 0;
    return 1;
}

/* Returns whether `registers` are now the caller's. */
ZTRACE__FN int ztrace__step(int kind, const ztrace__frame_plan *plan, ztrace__registers *registers,
                            ztrace__stack_view *stack) {
    if (kind == ZTRACE__FRAME_SIGNAL)
        return ztrace__load_context(registers, stack,
                                    registers->value[ZTRACE__SP] + ZTRACE__SIGNAL_CONTEXT);
    if (kind == ZTRACE__FRAME_UNKNOWN)
        return ztrace__step_from_bad_call(registers, stack);
    return kind == ZTRACE__FRAME_ORDINARY && ztrace__step_by_row(plan, registers, stack);
}

#endif

/* Forms from 1 up to the next are measured from sp. They are 1 more than the words from the return
 * address down to the saved fp, or 1 if it is not saved. */
enum {
    ZTRACE__FORM_NONE = 0,
    ZTRACE__FORM_FROM_FP = 64, /* with fp saved next to the return address */
    ZTRACE__FORM_OUTERMOST,
    ZTRACE__FORM_UNKNOWN,
    ZTRACE__FORM_CLAIMED
};

ZTRACE__INLINE int ztrace__has_rule_for(const ztrace__module *module, uintptr_t pc) {
    return pc - module->rules.first_pc < module->rules.count && pc % ZTRACE__CODE_ALIGNMENT == 0;
}

ZTRACE__INLINE uint8_t *ztrace__form_at(const ztrace__module *module, uintptr_t pc) {
    return (uint8_t *)(module->rules.forms + pc);
}

/* How many bytes below the CFA the register is, or 0 unless that is above the frame's base. */
ZTRACE__FN int32_t ztrace__slot_of(const ztrace__unwind_row *row, unsigned number) {
    int32_t offset = row->operand[number];
    int usable = row->saved[number] == ZTRACE__SAVED_AT_OFFSET && offset < 0 && offset % 8 == 0 &&
                 row->cfa_offset > 0 && offset >= -row->cfa_offset;
    return usable ? -offset : 0;
}

ZTRACE__FN uint8_t ztrace__form_of_row(const ztrace__frame_plan *plan) {
    const ztrace__unwind_row *row = &plan->row;
    int32_t back = ztrace__slot_of(row, ZTRACE__RETURN_COLUMN);
    int32_t to_fp = (ztrace__slot_of(row, ZTRACE__FP) - back) / 8;
    if (plan->entry.is_signal || plan->entry.return_column != ZTRACE__RETURN_COLUMN || !back ||
        (ZTRACE__RETURN_SLOT != 0 && back != 8 * ZTRACE__RETURN_SLOT) || row->cfa_offset % 8 ||
        row->cfa_offset > UINT16_MAX || row->saved[ZTRACE__SP] != ZTRACE__SAVED_NOWHERE)
        return ZTRACE__FORM_NONE;
    if (row->cfa_register == ZTRACE__FP && to_fp == 1)
        return ZTRACE__FORM_FROM_FP;
    if (row->cfa_register != ZTRACE__SP)
        return ZTRACE__FORM_NONE;
    if (row->saved[ZTRACE__FP] == ZTRACE__SAVED_NOWHERE)
        return 1;
    return (uint8_t)(to_fp > 0 && 1 + to_fp < ZTRACE__FORM_FROM_FP ? 1 + to_fp : 0);
}

ZTRACE__FN uint8_t ztrace__form_of(int kind, const ztrace__frame_plan *plan) {
    if (kind == ZTRACE__FRAME_ORDINARY)
        return ztrace__form_of_row(plan);
    if (kind == ZTRACE__FRAME_UNKNOWN && !plan->careful) /* a careful read may just have failed */
        return ZTRACE__FORM_UNKNOWN;
    return kind == ZTRACE__FRAME_OUTERMOST ? ZTRACE__FORM_OUTERMOST : ZTRACE__FORM_NONE;
}

/* An overwritten stack can give an address next to a true one, whose size it must not overlap. */
ZTRACE__FN int ztrace__claim_rule(uint8_t *form) {
    uint8_t none = ZTRACE__FORM_NONE;
    return !ZTRACE__LOAD(form) && ZTRACE__REPLACE(form, &none, (uint8_t)ZTRACE__FORM_CLAIMED) &&
           !ZTRACE__ORDERED_LOAD(form - 1) && !ZTRACE__ORDERED_LOAD(form + 1);
}

ZTRACE__FN void ztrace__cache_rule(const ztrace__module *module, uintptr_t pc, int kind,
                                   const ztrace__frame_plan *plan) {
    uint8_t form = ztrace__form_of(kind, plan);
    if (!form || !ztrace__has_rule_for(module, pc) ||
        !ztrace__claim_rule(ztrace__form_at(module, pc)))
        return;
    if (kind == ZTRACE__FRAME_ORDINARY) {
        uint16_t sizes[] = {(uint16_t)plan->row.cfa_offset,
                            (uint16_t)ztrace__slot_of(&plan->row, ZTRACE__RETURN_COLUMN)};
        memcpy((void *)(module->rules.sizes + pc), sizes, ZTRACE__RETURN_SLOT != 0 ? 2 : 4);
    }
    ZTRACE__RELEASE(ztrace__form_at(module, pc), form);
}

#endif

enum {
    ZTRACE__WALK_ON,
    ZTRACE__WALK_ENDED,
    ZTRACE__WALK_CUT,
    ZTRACE__WALK_NO_RULE,
    ZTRACE__WALK_NEEDS_REGISTERS /* cached rules keep only sp and fp, and a frame wants another */
};

typedef struct ztrace__walk {
    uint64_t *next, *end;
    ztrace__stack_view stack;
    ztrace__registers registers;
} ztrace__walk;

/* What cached rules need of a walk, small enough to stay in the CPU's registers. Addresses are of
 * the copy, if there is one. Few frames need fp, so only where it is saved is followed. */
typedef struct ztrace__stride {
    uint64_t *next, *end;
    uintptr_t pc, sp, fp_at, top, shift;
} ztrace__stride;

ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_over(ztrace__stride *at, uintptr_t sizes,
                                                         uintptr_t base, uintptr_t to_fp) {
    uintptr_t return_slot, size = ztrace__load_size(sizes, at->pc, &return_slot);
    if (ZTRACE__UNLIKELY(base + size > at->top))
        return 0;
    uintptr_t slot = base + size - return_slot - 8 * to_fp;
    __asm__("" : "+r"(slot)); /* computed either way: a branch here would be mispredicted */
    at->pc = ztrace__load_return(base - return_slot, size);
    at->fp_at = to_fp ? slot : at->fp_at;
    at->sp = base + size;
    return 1;
}

ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_from_fp(ztrace__stride *at, uintptr_t sizes) {
    uintptr_t fp = *(const ztrace__any_word *)at->fp_at + at->shift;
    return fp >= at->sp && fp <= at->top && fp % 8 == 0 && ztrace__stride_over(at, sizes, fp, 1);
}

/* Follows cached rules within one module. A frame costs two dependent loads, its return address and
 * then its size; all else overlaps them. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_in(ztrace__stride *at,
                                                       const ztrace__module *module) {
    const uintptr_t forms = module->rules.forms, sizes = module->rules.sizes;
    const uintptr_t first = module->rules.first_pc, count = module->rules.count;
    const uint64_t to_frame = module->to_frame - 1;
    do {
        uintptr_t form = ZTRACE__ACQUIRE((const uint8_t *)(forms + at->pc));
        *at->next = at->pc + to_frame;
        if (ZTRACE__LIKELY(form - 1 < ZTRACE__FORM_FROM_FP - 1)
                ? !ztrace__stride_over(at, sizes, at->sp, form - 1)
                : form != ZTRACE__FORM_FROM_FP || !ztrace__stride_from_fp(at, sizes)) {
            at->next += form == ZTRACE__FORM_OUTERMOST || form == ZTRACE__FORM_UNKNOWN;
            return form == ZTRACE__FORM_OUTERMOST ? ZTRACE__WALK_ENDED
                   : form == ZTRACE__FORM_UNKNOWN ? ZTRACE__WALK_CUT
                                                  : ZTRACE__WALK_NO_RULE;
        }
    } while (++at->next != at->end && at->pc - first < count &&
             at->pc % ZTRACE__CODE_ALIGNMENT == 0);
    return ZTRACE__WALK_ON;
}

/* Goes on from module to module for as long as cached rules apply. `likely` is NULL or a permanent
 * module, tried first because it is known before the address is. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_on(ztrace__stride *at,
                                                       const ztrace__module *likely, int is_copy) {
    int state = ZTRACE__WALK_ON;
    while (state == ZTRACE__WALK_ON) {
        const ztrace__module *module = likely;
        if (at->next == at->end || !at->pc)
            return at->pc ? ZTRACE__WALK_CUT : ZTRACE__WALK_ENDED;
        if (!module || !ztrace__has_rule_for(module, at->pc)) {
            module = ztrace__module_at(at->pc - 1, is_copy);
            if (ZTRACE__UNLIKELY(!module || !ztrace__has_rule_for(module, at->pc)))
                return ZTRACE__WALK_NO_RULE;
        }
        state = ztrace__stride_in(at, module);
    }
    return state;
}

ZTRACE__UNCHECKED ZTRACE__FN int ztrace__follow_rules(ztrace__walk *walk) {
    ztrace__registers *registers = &walk->registers;
    uintptr_t shift = walk->stack.shift, *fp = &registers->value[ZTRACE__FP];
    ztrace__stride at = {walk->next,    walk->end,
                         registers->pc, registers->value[ZTRACE__SP] + shift,
                         (uintptr_t)fp, walk->stack.window.end + shift,
                         shift};
    int state = ztrace__stride_on(&at, NULL, walk->stack.is_copy);
    if (at.next != walk->next)
        registers->known = ZTRACE__SP_AND_FP;
    registers->pc = at.pc;
    registers->value[ZTRACE__SP] = at.sp - shift;
    *fp = *(const ztrace__any_word *)at.fp_at;
    walk->next = at.next;
    return state;
}

ZTRACE__COLD int ztrace__walk_slowly(ztrace__walk *walk) {
    ztrace__registers *registers = &walk->registers;
    ztrace__frame_plan plan;
    uintptr_t address = ztrace__instruction_of(registers);
    const ztrace__module *module = ztrace__module_at(address, walk->stack.is_copy);
    int kind = ztrace__plan_frame(module, registers, walk->stack.is_copy, &plan);
    if (module && !registers->exact)
        ztrace__cache_rule(module, registers->pc, kind, &plan);
    /* No call comes before the trampoline. */
    *walk->next++ =
        ztrace__frame_in(module, kind == ZTRACE__FRAME_SIGNAL ? registers->pc : address);
    int has_all = (~registers->known & ZTRACE__PRESERVED_REGISTERS) == 0;
    if (ztrace__step(kind, &plan, registers, &walk->stack))
        return ZTRACE__WALK_ON;
    if (kind == ZTRACE__FRAME_OUTERMOST)
        return ZTRACE__WALK_ENDED;
    return kind == ZTRACE__FRAME_ORDINARY && !has_all ? ZTRACE__WALK_NEEDS_REGISTERS
                                                      : ZTRACE__WALK_CUT;
}

ZTRACE__INLINE int ztrace__rules_apply(const ztrace__walk *walk) {
    const ztrace__registers *registers = &walk->registers;
    uintptr_t sp = registers->value[ZTRACE__SP];
    return !registers->exact && (registers->known & ZTRACE__REGISTER_BIT(ZTRACE__FP)) &&
           sp % 8 == 0 && ztrace__range_has(walk->stack.window, sp);
}

/* Adds frames until `end`, and returns how the walk stopped. */
ZTRACE__FN int ztrace__walk_frames(ztrace__walk *walk, int use_rules) {
    int state = ZTRACE__WALK_ON;
    while (state == ZTRACE__WALK_ON) {
        if (!walk->registers.pc && !walk->registers.exact)
            return ZTRACE__WALK_ENDED;
        if (walk->next == walk->end)
            return ZTRACE__WALK_CUT;
        state = use_rules && ztrace__rules_apply(walk) ? ztrace__follow_rules(walk)
                                                       : ZTRACE__WALK_NO_RULE;
        if (state == ZTRACE__WALK_NO_RULE)
            state = ztrace__walk_slowly(walk);
    }
    return state;
}

/* `frames` has room for the mark after `end`. */
ZTRACE__INLINE uint32_t ztrace__finish_walk(ztrace__walk *walk, const uint64_t *frames, int state) {
    if (state != ZTRACE__WALK_ENDED)
        *walk->next++ = ZTRACE__FRAME_CUT;
    return (uint32_t)(walk->next - frames);
}

/* For a start from all the registers. The walk's stack is set. */
ZTRACE__FN uint32_t ztrace__walk_from(ztrace__walk *walk, uint64_t *frames, uint32_t limit,
                                      const ztrace__registers *start) {
    int state = ZTRACE__WALK_NEEDS_REGISTERS;
    for (int use_rules = 1; use_rules >= 0 && state == ZTRACE__WALK_NEEDS_REGISTERS; use_rules--) {
        walk->next = frames;
        walk->end = frames + limit;
        walk->registers = *start;
        state = ztrace__walk_frames(walk, use_rules);
    }
    return ztrace__finish_walk(walk, frames, state);
}

#endif

enum {
    ZTRACE__MEMO_LIFETIME = 1024 /* walks that it serves less than fully, until it is made anew */
};

/* The stack pointer at which a walk can hand over. */
ZTRACE__INLINE uintptr_t ztrace__memo_anchor(const ztrace__stack_memo *memo, uintptr_t top) {
    return memo->first < memo->count && memo->sp[memo->count - 1] <= top ? memo->sp[memo->first]
                                                                         : top;
}

/* Adds the remembered frames, if the walk has come to them and they are all still there. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__memo_recall(const ztrace__stack_memo *memo,
                                                         ztrace__stride *at) {
    size_t first = memo->first, count = memo->count;
    uintptr_t changes = 0;
    if (at->sp != memo->sp[first] || count - first > (size_t)(at->end - at->next))
        return 0;
    for (size_t i = first; i < count; i++) {
        changes |= ((const ztrace__any_word *)memo->sp[i])[-ZTRACE__RETURN_SLOT] ^ memo->pc[i];
        at->next[i - first] = memo->frames[i];
    }
    if (changes)
        return 0;
    at->next += count - first;
    return 1;
}

/* Walks the stack again, of which cached rules have just given `count` frames, and keeps the outer
 * ones from the last that depends on fp or could be unloaded. */
ZTRACE__UNCHECKED ZTRACE__COLD void ztrace__memo_learn(ztrace__stack_memo *memo,
                                                       const ztrace__caller *caller, uintptr_t top,
                                                       uint32_t count) {
    ztrace__stride at = {NULL, NULL, caller->pc, caller->sp, (uintptr_t)&caller->fp, top, 0};
    int state = ZTRACE__WALK_ON;
    const ztrace__module *module = ztrace__module_at(at.pc - 1, 0);
    memo->module = module && module->image.permanent ? module : NULL;
    memo->first = memo->count = 0;
    memo->lifetime = ZTRACE__MEMO_LIFETIME;
    for (; count && state == ZTRACE__WALK_ON; count--) {
        module = ztrace__module_at(at.pc - 1, 0);
        if (!module || !ztrace__has_rule_for(module, at.pc))
            break;
        uint8_t form = ZTRACE__LOAD(ztrace__form_at(module, at.pc));
        int keep = module->image.permanent && form != ZTRACE__FORM_FROM_FP &&
                   count <= ZTRACE__COUNT(memo->frames);
        memo->sp[memo->count] = at.sp;
        memo->pc[memo->count] = at.pc;
        at.next = memo->frames + memo->count;
        at.end = at.next + 1;
        state = ztrace__stride_in(&at, module);
        memo->count = keep ? memo->count + 1 : 0;
    }
    memo->state = state;
    if (state != ZTRACE__WALK_ENDED && state != ZTRACE__WALK_CUT)
        memo->count = 0;
}

#endif

enum {
    ZTRACE__TRACER_FRAMES = 16, /* between the user's call and the unwinder, at most */
    ZTRACE__INSPECTED_FRAMES = 256
};

/* Steps out of the tracer's own frames. */
ZTRACE__FN int ztrace__walk_to(ztrace__walk *walk, uintptr_t pc, int use_rules) {
    uint64_t skipped;
    for (unsigned i = 0; i < ZTRACE__TRACER_FRAMES && walk->registers.pc != pc; i++) {
        walk->next = &skipped;
        walk->end = &skipped + 1;
        ztrace__walk_frames(walk, use_rules);
    }
    return walk->registers.pc == pc;
}

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__unwind_from_here(uint64_t *frames, uint32_t limit,
                                                              uintptr_t caller) {
    ztrace__registers here;
    ztrace__walk walk;
    int state = ZTRACE__WALK_NEEDS_REGISTERS;
    ztrace__registers_here(&here);
    caller = ztrace__plain_address(caller);
    ztrace__view_live_stack(&walk.stack, here.value[ZTRACE__SP]);
    for (int use_rules = 1; use_rules >= 0 && state == ZTRACE__WALK_NEEDS_REGISTERS; use_rules--) {
        walk.registers = here;
        int arrived = ztrace__walk_to(&walk, caller, use_rules);
        walk.next = frames;
        walk.end = frames + limit;
        if (arrived)
            state = ztrace__walk_frames(&walk, use_rules);
        else if (limit) /* the tracer was built without tables */
            *walk.next++ = ztrace__frame_in(ztrace__module_at(caller - 1, 0), caller - 1);
    }
    return ztrace__finish_walk(&walk, frames, state);
}

/* Cached rules down to the memo, and that for the rest. After a miss the memo starts one frame
 * further out, so that it shrinks to the part that stays. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_with_memo(ztrace__stride *at,
                                                              ztrace__stack_memo *memo) {
    uintptr_t top = at->top;
    for (at->top = ztrace__memo_anchor(memo, top);; at->top = top) {
        int state =
            at->sp == at->top ? ZTRACE__WALK_NO_RULE : ztrace__stride_on(at, memo->module, 0);
        if (state != ZTRACE__WALK_NO_RULE || at->top == top)
            return state;
        if (ZTRACE__LIKELY(ztrace__memo_recall(memo, at)))
            return memo->state;
        memo->first++;
    }
}

/* Once a program has warmed up, hardly any stack gets as far as the last line. */
ZTRACE__FN ZTRACE__NOINLINE ZTRACE__UNCHECKED uint32_t ztrace__unwind_caller(
    uint64_t *frames, uint32_t limit, const ztrace__caller *caller, ztrace__stack_memo *memo) {
    ztrace__stack_view stack;
    if (ZTRACE__LIKELY(ZTRACE__RETURN_SLOT != 0 && ztrace__view_home(&stack, caller->sp))) {
        ztrace__stride at = {frames,     frames + limit,         caller->pc,
                             caller->sp, (uintptr_t)&caller->fp, stack.window.end,
                             0};
        int state = ztrace__stride_with_memo(&at, memo);
        uint32_t count = (uint32_t)(at.next - frames);
        if (ZTRACE__LIKELY(state != ZTRACE__WALK_NO_RULE)) {
            if ((memo->first || memo->count < count) && ZTRACE__UNLIKELY(!memo->lifetime--))
                ztrace__memo_learn(memo, caller, stack.window.end, count);
            frames[count] = ZTRACE__FRAME_CUT;
            return count + (state == ZTRACE__WALK_CUT);
        }
    }
    return ztrace__unwind_from_here(frames, limit, caller->pc);
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *ucontext) {
    ztrace__registers start;
    ztrace__walk walk;
    memset(&walk, 0, sizeof walk);
    walk.stack.window.start = (uintptr_t)ucontext;
    walk.stack.window.end = (uintptr_t)ucontext + ZTRACE__CONTEXT_PC + sizeof start.pc;
    ztrace__load_context(&start, &walk.stack, (uintptr_t)ucontext);
    ztrace__view_live_stack(&walk.stack, start.value[ZTRACE__SP]);
    return ztrace__walk_from(&walk, frames, limit, &start);
}

/* For a sample: `copy`, aligned to a word, holds `size` bytes of a thread's stack from its stack
 * pointer up. Any thread may do this, at any later time. */
ZTRACE__FN uint32_t ztrace__unwind_copy(uint64_t *frames, uint32_t limit,
                                        const ztrace__registers *start, const void *copy,
                                        size_t size) {
    ztrace__walk walk;
    uintptr_t sp = start->value[ZTRACE__SP];
    int usable = sp % sizeof sp == 0 && sp + size > sp;
    walk.stack.window.start = sp;
    walk.stack.window.end = usable ? sp + size - size % sizeof sp : sp;
    walk.stack.shift = (uintptr_t)copy - sp;
    walk.stack.is_copy = 1;
    return ztrace__walk_from(&walk, frames, limit, start);
}

ZTRACE__COLD int ztrace__may_start_thread(void) {
    ztrace__registers registers;
    ztrace__stack_view stack;
    ztrace__frame_plan plan;
    ztrace__registers_here(&registers);
    ztrace__view_live_stack(&stack, registers.value[ZTRACE__SP]);
    for (unsigned i = 0; i < ZTRACE__INSPECTED_FRAMES; i++) {
        const ztrace__module *module = ztrace__module_at(registers.pc - 1, 0);
        int kind = ztrace__plan_frame(module, &registers, 0, &plan);
        if (kind == ZTRACE__FRAME_SIGNAL ||
            (kind == ZTRACE__FRAME_ORDINARY && ztrace__is_allocator(plan.entry.code.start)))
            return 0;
        if (!ztrace__step(kind, &plan, &registers, &stack))
            break;
    }
    return 1;
}

#endif
#endif
/* Stacks on Windows and macOS, whose layers step from frame to frame:
 *
 *   ztrace__os_frame_of_caller(frame, caller)      whether it got there
 *   ztrace__os_frame_of_context(frame, context)    where a crash happened
 *   ztrace__os_next_frame(frame)                   0 at the end, with `pc` 0 if that is the true
 * end
 */
#ifndef ZTRACE__UNWIND_SYSTEM_H
#define ZTRACE__UNWIND_SYSTEM_H
#ifdef ZTRACE__SYSTEM_UNWINDER

/* A module that holds one frame stays loaded, so its neighbours need no second look. */
ZTRACE__FN uint32_t ztrace__follow_frames(uint64_t *frames, uint32_t limit, ztrace__os_frame *frame,
                                          int is_exact) {
    const ztrace__module *module = NULL;
    uint32_t count = 0;
    for (int has_next = 1; has_next && count < limit; is_exact = 0) {
        uintptr_t address = frame->pc - !is_exact;
        if (!module || !ztrace__range_has(module->image.range, address))
            module = ztrace__module_at(address, 0);
        frames[count++] = ztrace__frame_in(module, address);
        has_next = ztrace__os_next_frame(frame);
    }
    if (frame->pc)
        frames[count++] = ZTRACE__FRAME_CUT;
    return count;
}

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__unwind_by_system(uint64_t *frames, uint32_t limit,
                                                              const ztrace__caller *caller) {
    ztrace__os_frame frame;
    if (ztrace__os_frame_of_caller(&frame, caller))
        return ztrace__follow_frames(frames, limit, &frame, 0);
    frames[0] = ZTRACE__FRAME_CUT;
    return 1;
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *context) {
    ztrace__os_frame frame;
    ztrace__os_frame_of_context(&frame, context);
    return ztrace__follow_frames(frames, limit, &frame, 1);
}

/* Neither system calls the program's allocator to make a thread. */
ZTRACE__COLD int ztrace__may_start_thread(void) {
#ifdef ZTRACE__CALLS_HANDLERS
    ztrace__caller caller = ZTRACE__CALLER();
    ztrace__os_frame frame;
    int has_next = ztrace__os_frame_of_caller(&frame, &caller);
    for (unsigned i = 0; has_next && i < ZTRACE__MAX_FRAMES; i++) {
        const ztrace__module *module = ztrace__module_at(frame.pc - 1, 0);
        if (module && ZTRACE__CALLS_HANDLERS(module->image))
            return 0;
        has_next = ztrace__os_next_frame(&frame);
    }
#endif
    return 1;
}

#endif
#endif

ZTRACE__INLINE uint32_t ztrace__unwind(uint64_t *frames, uint32_t limit,
                                       const ztrace__caller *caller, ztrace__stack_memo *memo) {
#if defined(ZTRACE_USE_LIBUNWIND)
    (void)memo;
    return ztrace__unwind_by_libunwind(frames, limit, caller);
#elif defined(ZTRACE__OWN_UNWINDER)
    return ztrace__unwind_caller(frames, limit, caller, memo);
#elif defined(ZTRACE__SYSTEM_UNWINDER)
    (void)memo;
    return ztrace__unwind_by_system(frames, limit, caller);
#else
    (void)memo;
    return ztrace__backtrace_from(frames, limit, caller->pc);
#endif
}

/* Makes the system calls that a thread's first stack needs. */
ZTRACE__COLD void ztrace__prepare_unwinding(ztrace__caller caller) {
    ztrace__stack_memo memo;
    uint64_t frames[32];
    memset(&memo, 0, sizeof memo);
    ztrace__unwind(frames, ZTRACE__COUNT(frames) - 1, &caller, &memo);
}

#endif

#define ZTRACE__IDLE_LIFE (200 * ZTRACE__MILLISECOND)
#define ZTRACE__RUSH (4 * ZTRACE__MILLISECOND) /* chunks that come closer together than this */

enum {
    ZTRACE__ASLEEP = 1, /* in `requests`, which counts in twos */
    ZTRACE__RESERVE_BLOCKS = 256
};

/* In sampler.h. The flush thread tends the sampler, which returns when it next wants that, and
 * halts it. Once that thread has gone, whoever has the life lock ends it. */
ZTRACE__COLD uint64_t ztrace__tend_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__halt_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__end_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__await_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__await_last_samples(ztrace__session *session);
ZTRACE__COLD void ztrace__collect(ztrace__session *session, int is_last);

ZTRACE__FN int ztrace__needs_watching(ztrace__session *session) {
    return ZTRACE__LOAD(&session->settings.sample_hz) || ZTRACE__LOAD(&session->sampler.hz) ||
           ZTRACE__LOAD(&session->is_paused) || ZTRACE__LOAD(&session->is_flight) ||
           ZTRACE__LOAD(&session->settings.trigger_count) || session->is_unmapped ||
           ZTRACE__LOAD(&session->reserve);
}

/* Threads that never wait cannot wake us, grow the pool or map the registry's next segment. */
ZTRACE__SMALL void ztrace__look_ahead(ztrace__session *session) {
    uint32_t reserve = ZTRACE__LOAD(&session->reserve);
    if (!reserve)
        return;
    if (ZTRACE__LOAD(&session->backlog) < ZTRACE__LOAD(&session->backlog_cap))
        ztrace__grow_pool(session, reserve / 2);
    ztrace__segment(ZTRACE__LOAD(&ztrace__lasting.registry_end));
    ztrace__segment(ZTRACE__LOAD(&ztrace__lasting.registry_end) + ZTRACE__SEGMENT_SIZE);
}

/* A chunk from each stream in turn. Returns whether there was any. */
ZTRACE__SMALL int ztrace__flush_round(ztrace__session *session) {
    int how = ztrace__is_crowded(session) ? ZTRACE__DRAIN_FULL_BLOCKS : ZTRACE__DRAIN_WHOLE_CHUNKS,
        worked = 0;
    ZTRACE__EACH_STREAM(stream) {
        if (ZTRACE__LOAD(&stream->backlog) >=
            (how == ZTRACE__DRAIN_FULL_BLOCKS ? 1U : (uint32_t)ZTRACE__CHUNK_BLOCKS))
            worked |= ztrace__help_drain(session, stream, how);
    }
    return worked;
}

ZTRACE__SMALL void ztrace__isolate_flusher(ztrace__session *session) {
    ztrace__descriptor *trace = session->trace.descriptors, *live = session->live.descriptors;
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return;
    ztrace__take_lock(&session->growth);
    trace[1] = trace[0];
    live[1] = live[0];
    trace[1].is_open = ztrace__is_still_ours(trace);
    live[1].is_open = ztrace__is_still_ours(live);
    if (ztrace__os_isolate_descriptors(trace[1].is_open ? trace->number : -1,
                                       live[1].is_open ? live->number : -1))
        ztrace__this_ring = &ztrace__muted[1];
    ztrace__unlock(&session->growth);
    ztrace__unlock(&session->output);
}

/* A library that another thread loaded is not told when main calls pthread_exit. */
ZTRACE__SMALL int ztrace__outlives_program(void) {
    return (ZTRACE__LOAD(&ztrace__process->main_has_exited) ||
            (ztrace__lasting.misses_main && ztrace__os_main_may_be_gone())) &&
           ztrace__os_is_last_thread();
}

/* Returns whether it ends because the program has. */
ZTRACE__SMALL int ztrace__flush_until_idle(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    uint64_t worked_at = ztrace__os_monotonic(), rush_until = 0;
    for (;;) {
        uint32_t requests =
            ZTRACE__ORDERED_LOAD(&process->flusher.requests) & ~(uint32_t)ZTRACE__ASLEEP;
        if (ZTRACE__ORDERED_LOAD(&process->flusher.must_end))
            return 0;
        int worked = ztrace__flush_round(session);
        ztrace__look_ahead(session);
        ztrace__tend(session);
        uint64_t nap = ztrace__tend_sampler(session);
        if (worked) {
            uint64_t now = ztrace__os_monotonic();
            rush_until = now - worked_at < ZTRACE__RUSH ? now + ZTRACE__RUSH : 0;
            worked_at = now;
            continue;
        }
        if (ztrace__os_monotonic() - worked_at > ZTRACE__IDLE_LIFE) {
            int is_last = ztrace__outlives_program();
            if (is_last || !ztrace__needs_watching(session))
                return is_last;
            ztrace__keep_in_bounds(session);
            worked_at = ztrace__os_monotonic();
        }
        /* Waking us costs a recording thread microseconds, so in a rush we come back by ourselves.
         */
        if (ztrace__os_monotonic() < rush_until)
            ztrace__os_wait(&process->flusher.requests, requests, ZTRACE__RUSH / 16);
        else if (ZTRACE__REPLACE(&process->flusher.requests, &requests, requests | ZTRACE__ASLEEP))
            ztrace__os_wait(
                &process->flusher.requests, requests | ZTRACE__ASLEEP,
                ZTRACE__LOAD(&session->reserve) ? ZTRACE__MIN(nap, 2 * ZTRACE__MILLISECOND) : nap);
        ZTRACE__SWAP(&process->flusher.requests, requests + 2);
    }
}

/* Once main has called pthread_exit this may be the last thread, which runs the program's exit
 * handlers: they need the program's descriptors, and may record. */
ZTRACE__SMALL void *ztrace__flusher_main(void *argument) {
    ztrace__session *session = (ztrace__session *)argument;
    ztrace__process_state *process = ztrace__process;
    ztrace__this_ring = ztrace__muted;
    ztrace__os_settle_thread(ZTRACE__FLUSHER_NAME);
    if (!ZTRACE__ORDERED_LOAD(&process->main_has_exited) && !ztrace__lasting.misses_main)
        ztrace__isolate_flusher(session);
    ztrace__update_switch(session);
    int is_last = ztrace__flush_until_idle(session);
    ztrace__halt_sampler(session);
    /* A joined thread is listed for a moment longer, and its successor would see a rival. */
    ztrace__os_settle_thread(ZTRACE__FLUSHER_NAME);
    ZTRACE__SWAP(&process->flusher.state, (uint32_t)ZTRACE__FLUSHER_ABSENT);
    ztrace__update_switch(session);
    ztrace__release_session(session);
    ztrace__os_wake(&process->flusher.state);
    /* Otherwise libc's last call of a traced free could wait for whoever is joining us. */
    if (!ztrace__is_isolated() && (is_last || ztrace__outlives_program())) {
        ZTRACE__STORE(&process->flusher.cannot_start, 1);
        ztrace__this_ring = NULL;
    }
    return NULL;
}

ZTRACE__FN int ztrace__flusher_is_running(void) {
    return ZTRACE__ORDERED_LOAD(&ztrace__process->flusher.state) == ZTRACE__FLUSHER_RUNNING;
}

ZTRACE__FN int ztrace__flusher_is_awake(void) {
    return ztrace__flusher_is_running() &&
           !(ZTRACE__LOAD(&ztrace__process->flusher.requests) & ZTRACE__ASLEEP);
}

ZTRACE__SMALL void ztrace__wake_flusher(void) {
    if (ZTRACE__ADD(&ztrace__process->flusher.requests, 2U) & ZTRACE__ASLEEP)
        ztrace__os_wake(&ztrace__process->flusher.requests);
}

ZTRACE__SMALL void ztrace__join_flusher(void) {
    if (ztrace__process->flusher.is_joinable)
        ztrace__os_join_thread(ztrace__process->flusher.thread);
    ztrace__process->flusher.is_joinable = 0;
}

/* A forked child of a threaded parent does without, unless something has to be watched. So does a
 * library whose thread could be killed in mid-chunk. */
ZTRACE__SMALL int ztrace__wants_flusher(ztrace__session *session) {
    return !ZTRACE__LOAD(&session->settings.inline_flush) &&
           !ZTRACE__LOAD(&ztrace__process->flusher.cannot_start) &&
           !ZTRACE__LOAD(&session->is_stopped) &&
           (!(ztrace__process->forked_from_threads || ztrace__os_may_kill_threads()) ||
            ztrace__needs_watching(session));
}

/* Inside a guard, where pthread_create is safe. A vfork child must not start the parent's thread.
 */
ZTRACE__COLD void ztrace__start_flusher(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    if (ztrace__os_pid() != process->pid || !ztrace__try_lock(&process->flusher.lock))
        return;
    if (!ztrace__flusher_is_running() && ztrace__wants_flusher(session)) {
        ztrace__join_flusher();
        ZTRACE__ADD(&session->users, 1U);
        ZTRACE__SWAP(&process->flusher.state, (uint32_t)ZTRACE__FLUSHER_RUNNING);
        int error =
            ztrace__os_start_thread(&process->flusher.thread, ztrace__flusher_main, session);
        process->flusher.is_joinable = !error;
        if (error) {
            ZTRACE__SWAP(&process->flusher.state, (uint32_t)ZTRACE__FLUSHER_ABSENT);
            ZTRACE__STORE(&process->flusher.cannot_start, 1);
            ZTRACE__SUBTRACT(&session->users, 1U);
            ztrace__report("cannot start the flush thread: %e; threads write their own events",
                           NULL, error);
        }
    }
    ztrace__unlock(&process->flusher.lock);
    ztrace__await_sampler(session);
}

/* Gives up if the thread is stuck in a write. */
ZTRACE__COLD void ztrace__end_flusher(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->flusher.lock);
    ZTRACE__SWAP(&process->flusher.must_end, 1);
    while (ztrace__flusher_is_running() && !ztrace__output_is_stuck(session)) {
        ztrace__wake_flusher();
        ztrace__os_wait(&process->flusher.state, ZTRACE__FLUSHER_RUNNING,
                        100 * ZTRACE__MILLISECOND);
    }
    if (!ztrace__flusher_is_running()) {
        ztrace__join_flusher();
        ZTRACE__SWAP(&process->flusher.must_end, 0);
        ztrace__end_sampler(session);
    }
    ztrace__unlock(&process->flusher.lock);
}

#endif

/* A first ztrace_start does this while other threads record. */
ZTRACE__SMALL void ztrace__apply_settings(ztrace__session *session) {
    const ztrace__settings *settings = &ztrace__lasting.settings;
    for (size_t i = 0; i < offsetof(ztrace__settings, file); i++)
        ZTRACE__STORE((uint8_t *)&session->settings + i, ((const uint8_t *)settings)[i]);
    memcpy(session->settings.file, settings->file, strlen(settings->file) + 1);
    memcpy(session->settings.live_dir, settings->live_dir, strlen(settings->live_dir) + 1);
    ZTRACE__STORE(&session->backlog_cap,
                  (uint32_t)ZTRACE__MIN(settings->buffer / ZTRACE__BLOCK_SIZE,
                                        (uint64_t)ZTRACE__MAX_BLOCKS / 2));
    ZTRACE__STORE(&session->is_flight,
                  settings->mode == ZTRACE__FLIGHT_MODE ||
                      (settings->mode == ZTRACE__IDLE_MODE && settings->keeps));
    if (settings->max_size)
        session->settings.keep_bytes = ZTRACE__MIN(settings->keep_bytes, settings->max_size);
}

ZTRACE__SMALL int ztrace__open_session(ztrace__session *session) {
    ztrace__start_clock(session);
    session->run = (uint32_t)ztrace__mix(ztrace__mix(session->start_wall, ztrace__process->pid),
                                         session->start_ticks ^ (uintptr_t)session);
    session->trace.descriptors = ztrace__lasting.trace_descriptors;
    session->live.descriptors = ztrace__lasting.live_descriptors;
    session->last_part.descriptors = session->part_descriptors;
    int error =
        ztrace__create_trace(&session->trace, session->settings.file, (char *)session->scratch);
    if (error < 0)
        return error;
    if (!(error = ztrace__open_pool(session))) {
        ztrace__anchor_clock(session);
        error = ztrace__begin_trace(session);
    }
    if (error) {
        ztrace__close_pool(session, 0);
        ztrace__remove_file(&session->trace);
    }
    return error;
}

ZTRACE__SMALL void ztrace__give_voice(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    ztrace__stream *voice =
        process->voice ? process->voice : ztrace__new_stream(ZTRACE__THREAD_STREAM, 0);
    if (!voice)
        return;
    ztrace__take_lock(&process->voice_lock);
    process->voice = voice;
    ztrace__set_name(voice, ztrace__string("ztrace"));
    ztrace__attach(voice, session);
    ztrace__unlock(&process->voice_lock);
}

/* Returns 0, or an error that it has reported. */
ZTRACE__COLD int ztrace__start_session(int saw_the_start) {
    ztrace__session *session = (ztrace__session *)ztrace__os_reserve_unforked(sizeof *session);
    /* Without an encoder, not even the count of what is dropped could be kept. */
    int error = session ? ztrace__take_encoder(NULL, 0) : -ENOMEM;
    if (session)
        session->users = 1;
    if (error >= 0) {
        ztrace__unlock(&ztrace__process->encoders[error].lock);
        session->reserve = ztrace__process->reserve;
        ztrace__apply_settings(session);
        error = ztrace__open_session(session);
    }
    if (error) {
        ztrace__report(error == -ENXIO ? "nobody reads the pipe %s; not tracing"
                                       : "cannot create %s: %e; not tracing",
                       session && session->trace.path[0] ? session->trace.path : "a trace", error);
        ztrace__release_session(session);
        return error;
    }
    session->is_paused = ztrace__lasting.is_paused;
    session->was_ever_on = !session->is_paused;
    session->saw_the_start = saw_the_start && !session->is_paused;
    ztrace__new_epoch(session);
    ztrace__give_voice(session);
    if (!session->is_paused)
        ztrace__restate(session);
    ztrace__os_watch_crashes(1);
    ZTRACE__RELEASE(&ztrace__process->session, session);
    ZTRACE__STORE(&ztrace__lasting.is_stopped, 0);
    ZTRACE__SWAP(&ztrace__off, 0);
    return 0;
}

/* Moves the flight recorder's history into the trace, where later chunks then go too. */
ZTRACE__SMALL int ztrace__land_flight(ztrace__session *session) {
    if (!session->is_flight)
        return 0;
    int error = ztrace__write_definitions(session);
    error = error ? error : ztrace__append_spool(&session->trace, session, &session->definitions);
    error = error ? error : ztrace__append_spool(&session->trace, session, &session->history);
    if (error)
        return error;
    ztrace__trim_spool(session, &session->definitions, session->definitions.end);
    ztrace__trim_spool(session, &session->history, session->history.end);
    memset(&session->definitions, 0, sizeof session->definitions);
    memset(&session->history, 0, sizeof session->history);
    ZTRACE__STORE(&session->is_flight, 0);
    return 0;
}

/* With the output lock. */
ZTRACE__SMALL int ztrace__end_trace(ztrace__session *session) {
    int error = ztrace__land_flight(session);
    error = error ? error : ztrace__write_definitions(session);
    if (error && ztrace__can_keep_live(session))
        return error;
    error = ztrace__write_end(session, &session->trace, ZTRACE__ENDED_CLEANLY, session->scratch);
    /* The live file then stays for its count alone: its events are written, or counted as dropped.
     */
    if (error) {
        ztrace__take_lock(&session->growth);
        for (uint32_t i = 1; i < session->block_count; i++)
            ZTRACE__STORE(&session->slots[i].block->header.stream, 0U);
        ztrace__unlock(&session->growth);
    }
    return error;
}

/* Threads that are still there may have been renamed since they last looked. */
ZTRACE__SMALL void ztrace__read_system_names(ztrace__session *session) {
    ZTRACE__EACH_STREAM(stream) {
        char buffer[ZTRACE__SYSTEM_NAME_SIZE];
        if (!ztrace__belongs_to(stream, session) || !ztrace__follows_system_name(stream))
            continue;
        ztrace__text name = ztrace__os_thread_name(stream->identity.tid, buffer);
        if (name.size)
            ztrace__set_name(stream, name);
    }
}

/* If the trace cannot be finished, the live file stays: it has the rest. */
ZTRACE__COLD int ztrace__finish_session(ztrace__session *session) {
    ZTRACE__SWAP(&session->is_stopped, 1);
    ztrace__new_epoch(session);
    ztrace__end_flusher(session);
    ztrace__read_system_names(session);
    if (ztrace__lock_unless_stuck(&session->tending, session)) {
        ztrace__save_triggered(session, UINT64_MAX);
        ztrace__unlock(&session->tending);
    }
    int error = ztrace__drain_streams(session, ZTRACE__DRAIN_AND_CLOSE);
    error = error ? error : ztrace__with_all_encoders(session, ztrace__end_trace);
    if (error)
        ztrace__report_failure(session, error);
    ztrace__close_pool(session, error && session->trace.status.is_regular);
    if (!ztrace__output_is_stuck(session)) {
        if (!session->was_ever_on)
            ztrace__remove_file(&session->trace);
        ztrace__close_file(&session->trace);
    }
    ztrace__os_watch_crashes(0);
    ztrace__print_reports();
    return error;
}

ZTRACE__SMALL void ztrace__switch_off(void) {
    ZTRACE__STORE(&ztrace__lasting.is_stopped, 1);
    ZTRACE__SWAP(&ztrace__off, 1);
}

ZTRACE__COLD void ztrace__stop_session(void) {
    ztrace__session *session = ztrace__process->session;
    ztrace__switch_off();
    if (!session)
        return;
    if (!session->is_stopped)
        ztrace__finish_session(session);
    ztrace__switch_off(); /* the flush thread may have switched it on again as it went */
    ZTRACE__RELEASE(&ztrace__process->session, (ztrace__session *)NULL);
    ZTRACE__STORE(&ztrace__process->survivor, (ztrace__stream *)NULL);
    ztrace__release_session(session);
}

#endif

/* If it cannot move, the new preamble says where it is. */
ZTRACE__SMALL void ztrace__move_live(ztrace__session *session, const char *old_trace) {
    char *path = (char *)session->scratch;
    ztrace__take_lock(&session->growth);
    ztrace__live_name(path, old_trace);
    if (strcmp(path, session->live.path) == 0 && session->trace.status.is_regular) {
        ztrace__live_name(path, session->trace.path);
        if (ztrace__os_rename(session->live.path, path) == 0)
            memcpy(session->live.path, path, strlen(path) + 1);
    }
    ztrace__unlock(&session->growth);
}

/* Under an unchanged name the old file gives way, and is read through its descriptor. */
ZTRACE__SMALL int ztrace__create_successor(ztrace__session *session, ztrace__file *old) {
    if (strcmp(session->settings.file, ztrace__lasting.settings.file) != 0)
        return ztrace__create_trace(&session->trace, ztrace__lasting.settings.file,
                                    (char *)session->scratch);
    if (!old->status.is_regular)
        return ztrace__descriptor_of(&session->trace);
    int descriptor = ztrace__descriptor_of(old);
    if (descriptor < 0)
        return descriptor;
    ztrace__os_remove(old->path);
    return ztrace__open_file(&session->trace, ZTRACE__CREATE);
}

/* The new file gets a preamble of its own, and then the old one's chunks. */
ZTRACE__SMALL int ztrace__fill_successor(ztrace__session *session, ztrace__file *old) {
    uint64_t old_preamble = session->preamble_size;
    ztrace__apply_settings(session);
    ztrace__move_live(session, old->path);
    int error = ztrace__write_preamble(session, &session->trace, session->scratch);
    session->preamble_size = session->trace.status.size;
    if (!error && old->status.is_regular)
        error = ztrace__append_file(&session->trace, old, old_preamble, old->status.size,
                                    session->scratch);
    return error;
}

/* With every encoder. On failure the old trace is still the session's. */
ZTRACE__SMALL int ztrace__move_trace(ztrace__session *session) {
    ztrace__file *old = &session->last_part, *trace = &session->trace;
    int error = ztrace__land_flight(session);
    *old = *trace;
    old->descriptors = session->part_descriptors;
    if (!error && (error = ztrace__create_successor(session, old)) >= 0) {
        error = ztrace__fill_successor(session, old);
        ztrace__remove_file(error ? trace : old);
    }
    ztrace__close_file(old);
    if (error) {
        ztrace__report("cannot create %s: %e; not tracing", trace->path, error);
        old->descriptors = trace->descriptors;
        *trace = *old;
    }
    old->suffix = 0;
    old->descriptors = session->part_descriptors;
    return error;
}

ZTRACE__COLD int ztrace__adopt_session(ztrace__session *session) {
    int is_paused = ztrace__lasting.is_paused;
    ztrace__end_flusher(session);
    ztrace__take_lock(&session->tending);
    int error = ztrace__with_all_encoders(session, ztrace__move_trace);
    if (!error)
        ztrace__set_paused(session, is_paused);
    ztrace__unlock(&session->tending);
    return error;
}

#endif
/* Zones, out of line: those with a stack, a run-time name or a trigger, and the repair of nesting.
 */
#ifndef ZTRACE__ZONE_H
#define ZTRACE__ZONE_H

/* Records events out of line, with whatever their site's mode asks for. */
#ifndef ZTRACE__EVENT_H
#define ZTRACE__EVENT_H

/* Defines sites, modules and notes. A definition goes into the registry, from where it reaches the
 * trace with the next chunk, and into the caller's ring, where a reader finds it after a crash. */
#ifndef ZTRACE__DEFINE_H
#define ZTRACE__DEFINE_H

/* Finds the stream that the calling code records to, and takes its gate.
 *
 * That is the thread's own, unless its gate is taken: then we have interrupted the tracer, from a
 * signal handler, and the event goes to a side stream. */
#ifndef ZTRACE__CLAIM_H
#define ZTRACE__CLAIM_H

/* What a recording thread does now and then, between two events: it hands on its backlog, or
 * encodes it if nobody else can. Any pause that this makes is recorded as the tracer's. */
#ifndef ZTRACE__CHORES_H
#define ZTRACE__CHORES_H

/* Sets the tracer up in this process, again after a fork, and starts the session that a first event
 * calls for. Inside a guard. */
#ifndef ZTRACE__PROCESS_H
#define ZTRACE__PROCESS_H


enum {
    ZTRACE__UNTOUCHED,
    ZTRACE__READY,
    ZTRACE__UNUSABLE,
    ZTRACE__SETTING_UP,       /* plus the pid: a child forked meanwhile has nobody to wait for */
    ZTRACE__OVERFLOW_SITE = 1 /* stands for all sites past the limit */
};

ZTRACE__SMALL int ztrace__reserve_tables(void) {
    ztrace__entry overflow;
    ztrace__process = (ztrace__process_state *)ztrace__os_reserve_unforked(sizeof *ztrace__process);
    ztrace__lasting.modes = (uint16_t *)ztrace__os_reserve(ZTRACE__SITE_LIMIT * sizeof(uint16_t));
    ztrace__lasting.buckets =
        (uint32_t *)ztrace__os_reserve(ZTRACE__REGISTRY_BUCKETS * sizeof(uint32_t));
    if (!ztrace__process || !ztrace__lasting.modes || !ztrace__lasting.buckets)
        return 0;
    ztrace__lasting.modes[0] = ZTRACE__MODE_OFF;
    ztrace__lasting.registry_end = ZTRACE__REGISTRY_START;
    ztrace__new_entry(&overflow, ZTRACE__SITE_ENTRY);
    overflow.numbers[0] = ztrace__lasting.last_site = ZTRACE__OVERFLOW_SITE;
    overflow.texts[0] = ztrace__string("(too many sites)");
    return ztrace__add_definition(&overflow) != 0;
}

/* What must be known from the very beginning; cheap, as every program pays for it. */
ZTRACE__SMALL void ztrace__note_beginning(void) {
    if (ztrace__lasting.began_wall)
        return;
    ztrace__lasting.began_wall = ztrace__os_wall();
    ztrace__lasting.pid = ztrace__os_pid();
    ztrace__os_directory(ztrace__lasting.directory);
    ztrace__os_note_cpus();
}

/* The parent's descriptors are all that a child has to let go of. */
ZTRACE__SMALL void ztrace__close_inherited(void) {
    ztrace__close_descriptor(ztrace__lasting.trace_descriptors);
    ztrace__close_descriptor(ztrace__lasting.live_descriptors);
    ztrace__lasting.trace_descriptors[1].is_open = ztrace__lasting.live_descriptors[1].is_open = 0;
}

ZTRACE__SMALL void ztrace__meet_process(void) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->life);
    if (!process->pid) {
        uint32_t pid = ztrace__os_pid();
        process->is_forked = ztrace__lasting.has_met_one || pid != ztrace__lasting.pid;
        process->forked_from_threads = process->is_forked && ztrace__os_has_had_threads();
        process->inherited_registry_end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
        ztrace__lasting.has_met_one = 1;
        ztrace__close_inherited();
        ZTRACE__RELEASE(&process->pid, pid);
    }
    ztrace__unlock(&process->life);
}

ZTRACE__COLD void ztrace__set_up_once(void) {
    static const char failure[] = "ztrace: out of memory; not tracing\n";
    uint32_t stage = ZTRACE__ACQUIRE(&ztrace__lasting.stage),
             busy = ZTRACE__SETTING_UP + ztrace__os_pid();
    if (stage != ZTRACE__READY && stage != ZTRACE__UNUSABLE && stage != busy &&
        ZTRACE__REPLACE(&ztrace__lasting.stage, &stage, busy)) {
        ztrace__note_beginning();
        stage = ztrace__reserve_tables() ? ZTRACE__READY : ZTRACE__UNUSABLE;
        if (stage == ZTRACE__UNUSABLE) {
            ztrace__os_print(failure, sizeof failure - 1);
            ztrace__switch_off();
        }
        ZTRACE__RELEASE(&ztrace__lasting.stage, stage);
    }
    while (ZTRACE__ACQUIRE(&ztrace__lasting.stage) == busy)
        ztrace__os_wait(&ztrace__lasting.stage, busy, ZTRACE__MILLISECOND / 10);
}

ZTRACE__SMALL int ztrace__is_set_up(void) {
    return ZTRACE__ACQUIRE(&ztrace__lasting.stage) == ZTRACE__READY &&
           ZTRACE__ACQUIRE(&ztrace__process->pid);
}

/* Enters a guard and takes the life lock, with the settings read. Returns 0, outside any guard, if
 * the tracer cannot work, or has itself called the caller: a traced malloc or mmap. */
ZTRACE__COLD int ztrace__enter_life(ztrace__guard *guard, int reads_settings) {
    if (ztrace__is_muted(ztrace__this_ring))
        return 0;
    ztrace__enter(guard);
    if (!ztrace__is_set_up()) {
        ztrace__set_up_once();
        if (ztrace__lasting.stage != ZTRACE__READY) {
            ztrace__leave(guard);
            return 0;
        }
        ztrace__meet_process();
    }
    ztrace__take_lock(&ztrace__process->life);
    if (reads_settings && !ztrace__lasting.is_configured)
        ztrace__configure(NULL, ztrace__lasting.directory);
    return 1;
}

ZTRACE__COLD void ztrace__leave_life(const ztrace__guard *guard) {
    ztrace__unlock(&ztrace__process->life);
    ztrace__leave(guard);
}

/* Not necessarily inside a guard. */
ZTRACE__SMALL int ztrace__set_up(void) {
    ztrace__guard guard;
    if (ZTRACE__ACQUIRE(&ztrace__lasting.stage) == ZTRACE__READY)
        return 1;
    if (!ztrace__enter_life(&guard, 0))
        return 0;
    ztrace__leave_life(&guard);
    return 1;
}

/* The running session, started if need be; NULL if there is to be none. With the life lock. */
ZTRACE__COLD ztrace__session *ztrace__running_session(void) {
    ztrace__process_state *process = ztrace__process;
    if (!process->session &&
        (ztrace__lasting.is_stopped || ztrace__lasting.settings.mode == ZTRACE__OFF_MODE ||
         ztrace__start_session(!process->is_forked) != 0))
        ztrace__switch_off();
    return process->session && !process->session->is_stopped ? process->session : NULL;
}

/* Where the kernel wipes nothing, this does what it would have. */
ZTRACE__SMALL void ztrace__in_forked_child(void) {
    if (ZTRACE__ACQUIRE(&ztrace__lasting.stage) != ZTRACE__READY)
        return;
    int saved = errno;
    ZTRACE__EACH_STREAM(stream) {
        stream->ring.gate = ZTRACE__GATE_SHUT;
        stream->is_in_use = 0;
    }
    memset(ztrace__process, 0, sizeof *ztrace__process);
    ztrace__close_inherited();
    ztrace__off = ztrace__lasting.is_stopped;
    errno = saved;
}

#endif

#define ZTRACE__LEAST_STALL_NS 10000

enum {
    ZTRACE__OVERDUE_BLOCKS = 4 * ZTRACE__CHUNK_BLOCKS
};

/* Finishes the trace as the program exits, or the library is unloaded. What this thread records
 * after that is appended at once. With the life lock. */
ZTRACE__COLD void ztrace__finish_for_exit(ztrace__session *session, ztrace__stream *stream) {
    ZTRACE__STORE(&ztrace__lasting.is_stopped, 1);
    if (stream && stream->session != session)
        ztrace__attach(stream, session);
    int was_current = stream && ztrace__is_current(stream) && !session->is_paused;
    if (ztrace__finish_session(session) != 0 || !was_current || !session->trace.status.is_regular) {
        ztrace__switch_off();
    } else {
        ztrace__forget_blocks(stream);
        stream->epoch = session->epoch;
        stream->resting_gate = ZTRACE__GATE_OUT_OF_LINE;
        stream->never_waits = 0;
        session->reserve = 0;
        ZTRACE__STORE(&ztrace__process->survivor, stream);
    }
    for (unsigned i = 0; i < ZTRACE__MAX_ENCODERS; i++) {
        if (ztrace__process->encoders[i].encoder &&
            ztrace__try_lock(&ztrace__process->encoders[i].lock)) {
            ztrace__os_release(ztrace__process->encoders[i].encoder, sizeof(ztrace__encoder));
            ztrace__process->encoders[i].encoder = NULL;
            ztrace__process->encoders[i].generation = 0;
            ztrace__unlock(&ztrace__process->encoders[i].lock);
        }
    }
}

/* Inside a guard. Once the program is exiting, every event may be its last. */
ZTRACE__COLD void ztrace__append_late_events(ztrace__stream *stream) {
    ztrace__session *session = stream->session;
    ztrace__take_lock(&ztrace__process->life);
    if (!session->is_stopped) {
        ztrace__finish_for_exit(session, stream);
    } else if (stream == ztrace__process->survivor) {
        ztrace__drain(session, stream, ZTRACE__DRAIN_ALL);
        ztrace__with_all_encoders(session, ztrace__end_trace);
        ztrace__close_file(&session->trace);
    }
    ztrace__unlock(&ztrace__process->life);
}

/* A signal stack may be too small to encode on. */
ZTRACE__SMALL void ztrace__hand_on_backlog(ztrace__stream *stream) {
    ztrace__session *session = stream->session;
    uint32_t backlog = ZTRACE__LOAD(&stream->backlog);
    int is_crowded = ztrace__is_crowded(session);
    int is_helped = ztrace__flusher_is_running() ||
                    ZTRACE__LOAD(&ztrace__process->flusher.lock); /* or starting */
    if (is_helped && (is_crowded || backlog >= ZTRACE__CHUNK_BLOCKS))
        ztrace__wake_flusher();
    if (is_helped ? backlog < ZTRACE__OVERDUE_BLOCKS || ZTRACE__LOAD(&session->settings.drop)
                  : backlog < ZTRACE__CHUNK_BLOCKS && !is_crowded)
        return;
    if (ztrace__os_on_signal_stack())
        return;
    ztrace__drain(session, stream, ZTRACE__DRAIN_WHOLE_CHUNKS);
    if (!is_helped && ztrace__is_crowded(session))
        ztrace__drain_streams(session, ZTRACE__DRAIN_FULL_BLOCKS);
}

/* After a rotation by the flush thread, the program's table still has the old part open. */
ZTRACE__SMALL void ztrace__follow_rotation(ztrace__session *session) {
    if (ZTRACE__LOAD(&session->settings.max_size) && ztrace__try_lock(&session->output)) {
        if (!ZTRACE__LOAD(&session->is_stopped) &&
            !ztrace__is_same_file(session->trace.descriptors, &session->trace.status))
            ztrace__descriptor_of(&session->trace);
        ztrace__unlock(&session->output);
    }
}

ZTRACE__SMALL void ztrace__do_guarded_chores(ztrace__stream *stream, int may_start_thread) {
    ztrace__session *session = stream->session;
    if (!ztrace__flusher_is_running()) {
        uint32_t defined = ZTRACE__LOAD(&ztrace__lasting.registry_end);
        int is_needed = ztrace__needs_watching(session) || ztrace__is_crowded(session) ||
                        ZTRACE__LOAD(&stream->backlog) >= ZTRACE__CHUNK_BLOCKS;
        if (is_needed && may_start_thread && ztrace__wants_flusher(session) &&
            ztrace__may_start_thread())
            ztrace__start_flusher(session);
        else if (!ztrace__os_on_signal_stack())
            ztrace__tend(session);
        /* The look up the stack may have met a module. */
        if (ZTRACE__LOAD(&ztrace__lasting.registry_end) != defined)
            ztrace__save_definitions(session);
    }
    ztrace__hand_on_backlog(stream);
    ztrace__follow_rotation(session);
    ztrace__print_reports();
}

/* Most of the time nothing needs a guard. */
ZTRACE__FN int ztrace__has_guarded_chores(ztrace__stream *stream) {
    ztrace__session *session = stream->session;
    uint32_t backlog = ZTRACE__LOAD(&stream->backlog);
    if (backlog >= ZTRACE__OVERDUE_BLOCKS ||
        (backlog >= ZTRACE__CHUNK_BLOCKS && !ztrace__flusher_is_awake()))
        return 1;
    return ztrace__is_crowded(session) || ZTRACE__LOAD(&ztrace__process->report_size) ||
           (!ztrace__flusher_is_running() &&
            (ztrace__needs_watching(session) || ztrace__has_mail(session)));
}

ZTRACE__SMALL void ztrace__put_stall(ztrace__stream *stream) {
    uint64_t ticks = ztrace__ns_to_ticks(stream->session, stream->stalled_ns);
    ztrace__full_event event = ztrace__event_of(ZTRACE__CODE(ZTRACE__STALL, 0, 1), &ticks);
    int is_worth_it =
        stream->stalled_ns >= ZTRACE__LEAST_STALL_NS && ZTRACE__LOAD(&stream->ring.room);
    stream->stalled_ns = 0;
    if (is_worth_it)
        ztrace__put_event(stream, &event, 0);
}

/* With the stream's gate. An allocator or a lock may be in a state that pthread_create cannot
 * stand, so their events pass 0. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__do_chores(ztrace__stream *stream, int may_start_thread) {
    ztrace__guard guard;
    stream->has_chores = 0;
    if (stream->never_waits || !stream->session)
        return;
    if (stream->base_ns - stream->name_read_ns > 10 * ZTRACE__MILLISECOND)
        ztrace__read_system_name(stream);
    if (ZTRACE__LOAD(&ztrace__lasting.has_exited)) {
        ztrace__enter(&guard);
        ztrace__append_late_events(stream);
        ztrace__leave(&guard);
        stream->has_chores = 1;
        return;
    }
    if (!ZTRACE__LOAD(&stream->session->is_stopped) && ztrace__has_guarded_chores(stream)) {
        uint64_t began = ztrace__os_monotonic();
        ztrace__enter(&guard);
        ztrace__do_guarded_chores(stream, may_start_thread &&
                                              stream->identity.kind != ZTRACE__HANDLER_STREAM);
        ztrace__leave(&guard);
        stream->stalled_ns += ztrace__os_monotonic() - began;
    }
    if (stream->stalled_ns)
        ztrace__put_stall(stream);
}

#endif

enum {
    ZTRACE__MAX_INTERRUPTIONS = 8,
    ZTRACE__CALL_MARGIN =
        512 /* more stack than a call from inline code takes, less than a signal */
};

/* Why a stream is claimed. An end does not start a trace in a child that has recorded nothing. */
enum {
    ZTRACE__TO_RECORD,
    ZTRACE__TO_END,
    ZTRACE__TO_DEFINE /* the tracer calls itself */
};

/* A handler that left by siglongjmp never gave the gate back. Whatever interrupts an event runs
 * further down the same stack, or on the signal stack. So does a libc function that we call and the
 * program traces, if only by a few words: hence the same margin in the gate as in the question. */
ZTRACE__SMALL int ztrace__gate_is_stale(uintptr_t gate, uintptr_t stack_pointer) {
    return stack_pointer - gate < (8U << 20) && !ztrace__os_on_signal_stack();
}

/* The innermost zone may be on the stack and not in the ring, or the event not yet published. */
ZTRACE__SMALL void ztrace__recover_gate(ztrace__stream *stream) {
    uint32_t recorded = 0;
    for (const ztrace__open *open = stream->ring.top; open > stream->open; open--)
        recorded += (uint32_t)ztrace__is_recorded(open);
    if (recorded > ZTRACE__DEPTH(stream->ring.state))
        ztrace__pop(&stream->ring, stream->ring.top);
    if (stream->newest)
        ztrace__commit(&stream->ring, stream->ring.state);
    ZTRACE__STORE(&stream->ring.room, 0U);
    for (; stream; stream = stream->side)
        ZTRACE__STORE(&stream->ring.gate, stream->resting_gate);
}

/* The thread's own ring, even while it is in a fiber. */
ZTRACE__FN ztrace__ring *ztrace__thread_ring(ztrace__ring *ring) {
    ztrace__stream *stream = (ztrace__stream *)ring;
    return ring && !ztrace__is_muted(ring) && stream->identity.kind == ZTRACE__FIBER_STREAM
               ? stream->host
               : ring;
}

/* With the life lock; takes effect when the guard is left. */
ZTRACE__SMALL ztrace__stream *ztrace__own_stream(ztrace__guard *guard) {
    ztrace__stream *stream = (ztrace__stream *)guard->ring;
    if (ztrace__is_muted(guard->ring))
        return NULL;
    if (stream && stream->is_in_use)
        return stream;
    if (!(stream = ztrace__new_stream(ZTRACE__THREAD_STREAM, ztrace__os_tid())))
        return NULL;
    ztrace__offer_signal_stack(stream);
    ztrace__read_system_name(stream);
    stream->ring.gate = stream->resting_gate;
    guard->ring = &stream->ring;
    return stream;
}

ZTRACE__SMALL ztrace__stream *ztrace__side_stream(ztrace__stream *parent) {
    if (!parent->side &&
        (parent->side = ztrace__new_stream(ZTRACE__HANDLER_STREAM, parent->identity.tid)) != NULL) {
        parent->side->ring.gate = parent->side->resting_gate;
        parent->side->parent = parent;
    }
    return parent->side;
}

/* The thread's stream, or the side stream of `parent`. */
ZTRACE__COLD ztrace__stream *ztrace__make_stream(ztrace__stream *parent, int purpose) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return NULL;
    ztrace__stream *stream = NULL;
    if (ztrace__running_session() &&
        !(stream = parent ? ztrace__side_stream(parent) : ztrace__own_stream(&guard))) {
        ztrace__report_failure(ztrace__process->session, -ENOMEM);
        ztrace__count_dropped(ztrace__process->session, purpose == ZTRACE__TO_RECORD);
    }
    ztrace__unlock(&ztrace__process->life);
    if (!parent)
        ztrace__os_hook_this_thread();
    ztrace__leave(&guard);
    return stream;
}

/* With the life lock. */
ZTRACE__SMALL void ztrace__join_session(ztrace__stream *stream, ztrace__session *session) {
    if (stream->session == session)
        return;
    if (stream->parent)
        stream->identity.parent = stream->parent->identity.stream;
    ztrace__attach(stream, session);
    stream->has_chores = 1;
}

/* Zones that were open when recording paused end there, unfinished. */
ZTRACE__SMALL void ztrace__abandon_zones(ztrace__stream *stream) {
    stream->lost_ends += ZTRACE__DEPTH(stream->ring.state);
    if (stream->lost_ends && !stream->lost_since)
        stream->lost_since = ZTRACE__LOAD(&stream->session->paused_at);
    ztrace__forget_zones(stream);
}

/* Brings a stream that has no room up to date. Returns whether it is to record. */
ZTRACE__COLD int ztrace__catch_up(ztrace__stream *stream) {
    if (!stream->session || ZTRACE__ORDERED_LOAD(&stream->session->is_stopped)) {
        ztrace__guard guard;
        if (ZTRACE__LOAD(&ztrace__lasting.is_stopped) || !ztrace__enter_life(&guard, 1))
            return stream == ZTRACE__LOAD(&ztrace__process->survivor);
        ztrace__session *session = ztrace__running_session();
        if (session)
            ztrace__join_session(stream, session);
        ztrace__leave_life(&guard);
        if (!session)
            return 0;
    }
    uint32_t epoch = ZTRACE__ORDERED_LOAD(&stream->session->epoch);
    if (ZTRACE__ORDERED_LOAD(&stream->session->is_stopped))
        return 0;
    if (stream->epoch != epoch)
        ztrace__abandon_zones(stream);
    stream->epoch = epoch;
    if (!ZTRACE__ORDERED_LOAD(&stream->session->is_paused))
        return 1;
    stream->has_chores = 1;
    return 0;
}

ZTRACE__INLINE void ztrace__unclaim(ztrace__stream *stream, int may_start_thread) {
    if (ZTRACE__UNLIKELY(stream->has_chores))
        ztrace__do_chores(stream, may_start_thread);
    ZTRACE__RELEASE(&stream->ring.gate, stream->resting_gate);
}

ZTRACE__SMALL int ztrace__child_is_silent(void) {
    if (ZTRACE__ACQUIRE(&ztrace__lasting.stage) != ZTRACE__READY)
        return ztrace__lasting.pid && ztrace__lasting.pid != ztrace__os_pid();
    return !ZTRACE__ACQUIRE(&ztrace__process->session) &&
           (!ZTRACE__ACQUIRE(&ztrace__process->pid) || ztrace__process->is_forked);
}

ZTRACE__FN ZTRACE__NOINLINE ztrace__stream *ztrace__claim_slowly(uintptr_t stack_pointer,
                                                                 int purpose) {
    ztrace__stream *stream = (ztrace__stream *)ztrace__this_ring, *parent = NULL;
    uintptr_t gate = ZTRACE__GATE_SHUT;
    if (ztrace__is_muted(ztrace__this_ring))
        return NULL;
    for (int level = 0;
         stream && (gate = ZTRACE__LOAD(&stream->ring.gate)) > ZTRACE__GATE_OUT_OF_LINE; level++) {
        if (purpose != ZTRACE__TO_DEFINE && ztrace__gate_is_stale(gate, stack_pointer)) {
            ztrace__recover_gate(stream);
            break;
        }
        if (level == ZTRACE__MAX_INTERRUPTIONS)
            return NULL;
        parent = stream;
        stream = stream->side;
    }
    if ((!stream || gate == ZTRACE__GATE_SHUT) &&
        ((purpose == ZTRACE__TO_END && ztrace__child_is_silent()) ||
         ZTRACE__LOAD(&ztrace__lasting.is_stopped) ||
         !(stream = ztrace__make_stream(parent, purpose))))
        return NULL;
    ZTRACE__STORE(&stream->ring.gate, stack_pointer);
    ZTRACE__BARRIER();
    if (ZTRACE__LOAD(&stream->ring.room) || ztrace__catch_up(stream))
        return stream;
    ztrace__unclaim(stream, purpose == ZTRACE__TO_END);
    return NULL;
}

/* Returns NULL if nothing is to be recorded. */
ZTRACE__INLINE ztrace__stream *ztrace__claim(int purpose) {
    ztrace__ring *ring = ztrace__this_ring;
    uintptr_t gate = ring ? ZTRACE__LOAD(&ring->gate) : (uintptr_t)ZTRACE__GATE_SHUT;
    if (ztrace__is_off())
        return NULL;
    if (ZTRACE__LIKELY(gate - ZTRACE__GATE_OPEN <= 1)) {
        ZTRACE__STORE(&ring->gate, ztrace__stack_pointer() + ZTRACE__CALL_MARGIN);
        ZTRACE__BARRIER();
        if (ZTRACE__LIKELY(ZTRACE__LOAD(&ring->room)))
            return (ztrace__stream *)ring;
        ZTRACE__RELEASE(&ring->gate, ((ztrace__stream *)ring)->resting_gate);
    }
    return ztrace__claim_slowly(ztrace__stack_pointer() + ZTRACE__CALL_MARGIN, purpose);
}

#endif

ZTRACE__FN ZTRACE__NOINLINE void ztrace__copy_to_ring(uint32_t offset) {
    ztrace__stream *stream = offset ? ztrace__claim(ZTRACE__TO_DEFINE) : NULL;
    ztrace__full_event event =
        ztrace__event_of(ZTRACE__CODE(ZTRACE__ENTRY, 0, 0) | ZTRACE__WITH_TEXT, NULL);
    if (!stream)
        return;
    event.record.text = ztrace__definition_bytes(ztrace__definition_at(offset));
    ztrace__put_event(stream, &event, 0);
    /* We cannot tell whether the flush thread may start here, so the next event must look too. */
    if (stream->has_chores && !ztrace__flusher_is_running())
        ZTRACE__STORE(&stream->ring.room, 0U);
    ztrace__unclaim(stream, 0);
}

/* Tells whoever reads the trace, once. */
ZTRACE__COLD void ztrace__note(const char *text) {
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
    uint32_t offset = ztrace__intern(ZTRACE__NOTE_ENTRY, ztrace__string(text));
    if (offset >= end)
        ztrace__copy_to_ring(offset);
}

ZTRACE__FN void ztrace__cut_texts(ztrace__entry *entry) {
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++) {
        if (entry->texts[i].size > ZTRACE__MAX_ENTRY_TEXT)
            ztrace__note("a name longer than 2,048 bytes was cut");
        entry->texts[i] = ztrace__cut(entry->texts[i], ZTRACE__MAX_ENTRY_TEXT);
    }
}

/* Any entry; its texts are copied. Returns 0 if there is no room. Safe in a signal handler. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__define(ztrace__entry *entry) {
    if (!ztrace__set_up())
        return 0;
    ztrace__cut_texts(entry);
    uint32_t offset = ztrace__add_definition(entry);
    ztrace__copy_to_ring(offset);
    return offset != 0;
}

ZTRACE__FN void ztrace__define_module(uint32_t id, const char *path, const void *build_id,
                                      size_t build_id_size, uint64_t start, uint64_t size,
                                      uint64_t file_size, uint64_t file_time) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__MODULE_ENTRY);
    entry.numbers[0] = id;
    entry.numbers[1] = start;
    entry.numbers[2] = size;
    entry.numbers[3] = file_size;
    entry.numbers[4] = file_time;
    entry.texts[0] = ztrace__string(path);
    entry.texts[1] = ztrace__text_of(build_id_size ? build_id : "", build_id_size);
    ztrace__define(&entry);
}

/* Takes a site entry without an id. Equal entries get the same one. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__define_site(ztrace__entry *site) {
    if (!ztrace__set_up())
        return 0;
    ztrace__cut_texts(site);
    uint32_t *place, offset = 0, hash = ztrace__entry_hash(site);
    if (ztrace__find_definition(site, hash, &place))
        return (uint32_t)site->numbers[0];
    if (ZTRACE__LOAD(&ztrace__lasting.last_site) < ZTRACE__SITE_LIMIT &&
        (site->numbers[0] = ZTRACE__ADD(&ztrace__lasting.last_site, 1U) + 1) < ZTRACE__SITE_LIMIT)
        offset = ztrace__add_definition(site);
    if (!offset) {
        ztrace__note(
            "sites past the limit of 4,194,302, or of memory, are all named (too many sites)");
        return ZTRACE__OVERFLOW_SITE;
    }
    ztrace__update_modes(site);
    ztrace__copy_to_ring(offset);
    ztrace__list_definition(offset, site, hash);
    return (uint32_t)site->numbers[0];
}

ZTRACE__FN uint32_t ztrace__define_source(const ztrace__source *source) {
    ztrace__entry site;
    ztrace__new_entry(&site, ZTRACE__SITE_ENTRY);
    site.numbers[1] = source->line;
    site.numbers[2] = source->options;
    site.texts[0] = ztrace__string(source->name);
    site.texts[1] = ztrace__string(source->function);
    site.texts[2] = ztrace__string(source->file);
    site.texts[3] = ztrace__string(source->category);
    return ztrace__define_site(&site);
}

/* Inside a guard the site could not reach the ring, so it waits for its next use. Not inlined, like
 * the others: another library's copy may stand in for this one. */
ZTRACE_API ZTRACE__NOINLINE uint32_t ztrace__register(uint32_t *id, const ztrace__source *source) {
    if (ztrace__is_muted(ztrace__this_ring))
        return 0;
    uint32_t site = ztrace__define_source(source);
    ZTRACE__RELEASE(id, site);
    return site;
}

ZTRACE_API ZTRACE__NOINLINE ztrace_site_id ztrace_site(const char *name, const char *function,
                                                       const char *file, uint32_t line) {
    ztrace__source source = {name && *name ? name : function, function, file, NULL, line, 0};
    return ztrace__define_source(&source);
}

#endif

ZTRACE__COLD void ztrace__note_long_text(void) {
    ztrace__note("a text longer than 4,096 bytes was cut");
}

/* Before the stream is claimed, as it may record a note. */
ZTRACE__INLINE void ztrace__give_text(ztrace__full_event *event, const char *text, size_t size) {
    event->record.code |= ZTRACE__WITH_TEXT;
    event->record.text = ztrace__text_of(text ? text : "", text ? size : 0);
    if (ZTRACE__UNLIKELY(event->record.text.size > ZTRACE__MAX_TEXT) && ztrace__set_up()) {
        event->record.text = ztrace__cut(event->record.text, ZTRACE__MAX_TEXT);
        ztrace__note_long_text();
    }
}

ZTRACE__INLINE void ztrace__give_stack(ztrace__stream *stream, ztrace__full_event *event,
                                       unsigned mode, const ztrace__caller *caller) {
    if (ZTRACE__LIKELY(!(mode & ZTRACE__MODE_FRAMES)) ||
        (event->record.code & ZTRACE__WITH_STACK) || !caller)
        return;
    event->record.code |= ZTRACE__WITH_STACK;
    event->record.frames = stream->frames;
    event->record.frame_count =
        ztrace__unwind(stream->frames, mode & ZTRACE__MODE_FRAMES, caller, &stream->memo);
}

ZTRACE__INLINE unsigned ztrace__mode_of(const ztrace__stream *stream, uint64_t code) {
    return ZTRACE__LOAD(&stream->ring.modes[ZTRACE__CODE_SITE(code)]);
}

/* An annotation of a zone that is not recorded would pass for its parent's, so it shares that
 * zone's fate. */
ZTRACE__INLINE int ztrace__goes_with_zone(ztrace__stream *stream, uint64_t code) {
    const ztrace__open *top = stream->ring.top;
    if (!ztrace__has_trait(ZTRACE__CODE_KIND(code), ZTRACE__ANNOTATES) ||
        ztrace__is_recorded(top) || top->scope == &ztrace__no_scope)
        return 0;
    if (top->zone)
        ztrace__drop(stream, code);
    return 1;
}

ZTRACE__SMALL uint64_t ztrace__module_of(uintptr_t function) {
    int is_permanent;
    return ztrace__frame_of(function, &is_permanent) >> ZTRACE__FRAME_MODULE_SHIFT;
}

/* A lock's or a block's event may come from inside the program's own malloc, which pthread_create
 * would call. It cannot if malloc is that of a shared libc. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__allows_thread(ztrace__stream *stream, unsigned kind) {
    if (!ztrace__has_trait(kind, ZTRACE__IN_MALLOC))
        return 1;
    if (stream->never_waits || ZTRACE__LOAD(&stream->backlog) < ZTRACE__CHUNK_BLOCKS ||
        ztrace__flusher_is_running())
        return 0;
    uint64_t module = ztrace__module_of((uintptr_t)malloc);
    return module == ztrace__module_of((uintptr_t)getenv) &&
           module != ztrace__module_of((uintptr_t)ztrace__module_of);
}

/* Any event but a zone's begin or end. With site 0 it is always recorded; with no caller it gets no
 * stack. */
ZTRACE__HOT void ztrace__record_event(ztrace__full_event *event, const ztrace__caller *caller) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_RECORD);
    if (!stream)
        return;
    unsigned kind = ZTRACE__CODE_KIND(event->record.code),
             mode = ztrace__mode_of(stream, event->record.code);
    if ((ZTRACE__LIKELY(mode != ZTRACE__MODE_OFF) || !ZTRACE__CODE_SITE(event->record.code)) &&
        !ztrace__goes_with_zone(stream, event->record.code)) {
        ztrace__give_stack(stream, event, mode, caller);
        ztrace__order_event(&stream->ring, event->record.code);
        uint32_t bytes = ztrace__write_event(stream, event);
        if (ZTRACE__LIKELY(bytes))
            ztrace__commit(&stream->ring, stream->ring.state + bytes);
        if (ZTRACE__UNLIKELY(mode >> ZTRACE__MODE_TRIGGER_SHIFT))
            ztrace__watch_event(stream, mode >> ZTRACE__MODE_TRIGGER_SHIFT, event);
    }
    ztrace__unclaim(stream, stream->has_chores && ztrace__allows_thread(stream, kind));
}

ZTRACE_API ZTRACE__NOINLINE void ztrace__emit(uint64_t code, const uint64_t *values,
                                              const char *text, size_t size) {
    ztrace__full_event event = ztrace__event_of(code, values);
    ztrace__caller caller = ZTRACE__CALLER();
    if (code & ZTRACE__WITH_TEXT)
        ztrace__give_text(&event, text, size);
    ztrace__record_event(&event, &caller);
    if (ZTRACE__CODE_KIND(code) == ZTRACE__LOCK_NAME ||
        ZTRACE__CODE_KIND(code) == ZTRACE__LOCK_DESTROY)
        ztrace__keep_lock_name(values[0], event.record.text);
}

/* What is only in private memory, or would have no trace to be read with, goes out now if it can.
 */
ZTRACE__FN void ztrace__record_crash(int signal, int code, uintptr_t address, const void *context) {
    uint64_t values[3] = {(uint64_t)signal, address, (uint64_t)(int64_t)code};
    ztrace__full_event event =
        ztrace__event_of(ZTRACE__CODE(ZTRACE__CRASH, 0, 3) | ZTRACE__WITH_STACK, values);
    ztrace__stream *stream = ztrace__child_is_silent() ? NULL : ztrace__claim(ZTRACE__TO_DEFINE);
    if (!stream)
        return;
    event.record.frames = stream->frames;
    event.record.frame_count =
        context ? ztrace__unwind_signal(stream->frames, ZTRACE__DEFAULT_FRAMES, context) : 0;
    ztrace__put_event(stream, &event, 0);
    ztrace__await_last_samples(stream->session);
    if (!ztrace__can_keep_live(stream->session)) {
        ztrace__guard guard;
        ztrace__enter(&guard);
        ztrace__drain_streams(stream->session, ZTRACE__DRAIN_ALL);
        ztrace__leave(&guard);
    }
    ZTRACE__RELEASE(&stream->ring.gate, stream->resting_gate);
}

#endif

/* The scope of every zone that ztrace_begin opens. */
static const char ztrace__called_scope = 0;

ZTRACE__INLINE uint32_t ztrace__depth(const ztrace__stream *stream) {
    return (uint32_t)(stream->ring.top - stream->open);
}

/* `code` is 0 for a proper end. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__close_zone(ztrace__stream *stream, uint64_t code) {
    ztrace__open *top = stream->ring.top;
    ztrace__full_event event = ztrace__event_of(code, NULL);
    if (ztrace__is_recorded(top))
        ztrace__put_event(stream, &event, 0U - ZTRACE__DEPTH_UNIT);
    if (!code && top->zone >> ZTRACE__ZONE_TRIGGER_SHIFT)
        ztrace__check_zone(stream->session, stream, stream->identity.stream, top, event.counter);
    ztrace__pop(&stream->ring, top);
}

ZTRACE__FN void ztrace__close_skipped(ztrace__stream *stream, uint32_t depth, uint32_t site) {
    while (ztrace__depth(stream) > depth)
        ztrace__close_zone(stream, ZTRACE__CODE(ZTRACE__END_SKIPPED, site, 0));
}

/* Only zones that are never closed get this deep. Closing the inner half lets recording go on. */
ZTRACE__COLD void ztrace__make_depth(ztrace__stream *stream) {
    ztrace__close_skipped(stream, ZTRACE__MAX_DEPTH / 2, 0);
    ztrace__note("zones were nested past the limit of 65,535 (16,383 on a 32-bit CPU, 4,095 on "
                 "Windows); the inner "
                 "half were closed");
}

/* Any chores are done first, so that they fall outside the zone. */
ZTRACE__INLINE void ztrace__write_begin(ztrace__stream *stream, ztrace__full_event *event,
                                        uint32_t zone, const void *scope) {
    ztrace__ring *ring = &stream->ring;
    uint32_t bytes = ztrace__record_bytes(&event->record);
    if (!ztrace__fits(ring, ring->state, bytes, 0) &&
        ztrace__renew(stream, bytes + ZTRACE__PAIR_BYTES, 0))
        ztrace__do_chores(stream, 1);
    bytes = ztrace__write_event(stream, event);
    ztrace__push(ring, ring->top, bytes ? zone : zone | ZTRACE__DROPPED_ZONE, scope,
                 event->counter);
    if (ZTRACE__LIKELY(bytes))
        ztrace__commit(ring, ring->state + bytes + ZTRACE__DEPTH_UNIT);
}

/* A run-time name may be on the lists of stacks and triggers too. */
ZTRACE__INLINE unsigned ztrace__zone_mode(const ztrace__stream *stream,
                                          const ztrace__record *record) {
    unsigned mode = ztrace__mode_of(stream, record->code);
    int has_lists = ZTRACE__LOAD(&ztrace__lasting.lists[ZTRACE__STACKS_LIST]) ||
                    ZTRACE__LOAD(&ztrace__lasting.lists[ZTRACE__TRIGGER_LIST]);
    if (ZTRACE__UNLIKELY(has_lists) && record->text.size && mode != ZTRACE__MODE_OFF) {
        unsigned listed = ztrace__mode_of_name(record->text), frames = mode & ZTRACE__MODE_FRAMES;
        return frames ? (listed & ~(unsigned)ZTRACE__MODE_FRAMES) | frames : listed;
    }
    return mode;
}

/* `event` has the site, and may have a name and a stack. `by` is one of ZTRACE__BY_*. */
ZTRACE__HOT void ztrace__begin_event(ztrace__full_event *event, uint32_t by, const void *scope,
                                     const ztrace__caller *caller) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_RECORD);
    if (!stream)
        return;
    if (ZTRACE__UNLIKELY(stream->ring.top >= stream->ring.deepest))
        ztrace__make_depth(stream);
    unsigned mode = ztrace__zone_mode(stream, &event->record);
    if (mode == ZTRACE__MODE_OFF) {
        ztrace__try_skip(&stream->ring, scope);
    } else {
        ztrace__give_stack(stream, event, mode, caller);
        ztrace__write_begin(stream, event,
                            ZTRACE__CODE_SITE(event->record.code) | by |
                                mode >> ZTRACE__MODE_TRIGGER_SHIFT << ZTRACE__ZONE_TRIGGER_SHIFT,
                            scope);
    }
    ztrace__unclaim(stream, 1);
}

ZTRACE__HOT void ztrace__begin_from(uint32_t zone, const void *scope, const char *name, size_t size,
                                    ztrace__caller caller) {
    ztrace__full_event event = ztrace__event_of(ZTRACE__CODE_SITE(zone), NULL);
    if (size)
        ztrace__give_text(&event, name, size);
    ztrace__begin_event(&event, zone - ZTRACE__CODE_SITE(zone), scope, &caller);
}

/* A zone that needs a stack and nothing else: the frames go straight into the ring, since copying
 * them would have to wait for the whole walk. */
ZTRACE__INLINE int ztrace__try_begin_with_stack(uint32_t zone, const void *scope,
                                                ztrace__caller caller) {
    ztrace__ring *ring = ztrace__this_ring;
    if (!ztrace__is_open(ring))
        return 0;
    ZTRACE__STORE(&ring->gate, ztrace__stack_pointer());
    ZTRACE__BARRIER();
    uint32_t limit = ZTRACE__LOAD(&ring->modes[ZTRACE__CODE_SITE(zone)]);
    uint32_t state = ring->state;
    if (limit - 1 >= ZTRACE__MODE_FRAMES || ring->top >= ring->deepest ||
        !ztrace__fits(ring, state, 8 * (limit + 3), 0))
        return ztrace__open_gate(ring, 0);
    uint64_t *words = ztrace__cursor(ring, state);
    uint32_t count = ztrace__unwind(words + 2, limit, &caller, &((ztrace__stream *)ring)->memo);
    for (size_t line = 0; line < 3; line++)
        ztrace__prefetch_to_write(words + 128 + 8 * line);
    uint64_t now = ztrace__counter(), elapsed = now - ring->base;
    if (!ztrace__fits(ring, state, 8, elapsed))
        return ztrace__open_gate(ring, 0);
    ztrace__push(ring, ring->top, zone, scope, now);
    words[0] = elapsed << ZTRACE__TIME_SHIFT | ZTRACE__WITH_STACK | ZTRACE__CODE_SITE(zone);
    words[1] = count;
    ztrace__commit(ring, state + ZTRACE__DEPTH_UNIT + 8 * (count + 2));
    return ztrace__open_gate(ring, 1);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace__begin_slowly(uint32_t zone, const void *scope,
                                                      const char *name) {
    if (name || !ztrace__try_begin_with_stack(zone, scope, ZTRACE__CALLER()))
        ztrace__begin_from(zone, scope, name, name ? strlen(name) : 0, ZTRACE__CALLER());
}

/* After a siglongjmp out of the tracer, a begin that calls deeper than its end may still have taken
 * the gate for held, and gone to the side stream. */
ZTRACE__COLD int ztrace__end_on_side(const void *scope) {
    ztrace__stream *side = ztrace__claim(ZTRACE__TO_DEFINE);
    int matches = side && side->ring.top->scope == scope;
    if (matches)
        ztrace__close_zone(side, 0);
    if (side)
        ztrace__unclaim(side, 0);
    return matches;
}

ZTRACE_API ZTRACE__NOINLINE int ztrace__end_slowly(const void *scope) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_END);
    if (!stream)
        return 0;
    int matches = stream->ring.top->scope == scope;
    if (matches)
        ztrace__close_zone(stream, 0);
    else if (stream->side)
        matches = ztrace__end_on_side(scope);
    /* Ends of zones that began before this trace, or in a pause, are nobody's fault. */
    int is_settled =
        matches || (!ztrace__depth(stream) && !ZTRACE__LOAD(&stream->session->saw_the_start));
    ztrace__unclaim(stream, 1);
    return !is_settled;
}

/* The innermost level with this scope, or 0. Remembering where a search failed keeps zones that
 * pile up from making every later search longer. */
ZTRACE__FN uint32_t ztrace__find_scope(ztrace__stream *stream, const void *scope) {
    const ztrace__open *open = stream->open;
    uint32_t depth = ztrace__depth(stream), level = depth;
    size_t slot = (size_t)(ztrace__mix(0, (uintptr_t)scope) % ZTRACE__COUNT(stream->misses));
    uint32_t floor = stream->misses[slot].level;
    if (stream->misses[slot].scope != scope || floor > depth || !open[floor].zone ||
        open[floor].start != stream->misses[slot].start)
        floor = 0;
    while (level > floor && open[level].scope != scope)
        level--;
    if (level > floor)
        return level;
    stream->misses[slot].scope = scope;
    stream->misses[slot].level = depth > 16 ? depth - 16 : 0;
    stream->misses[slot].start = open[stream->misses[slot].level].start;
    return 0;
}

ZTRACE__FN void ztrace__put_stray(ztrace__stream *stream, uint32_t site) {
    ztrace__full_event event = ztrace__event_of(ZTRACE__CODE(ZTRACE__END_STRAY, site, 0), NULL);
    if (stream->last_stray != site + 1)
        ztrace__put_event(stream, &event, 0);
    stream->last_stray = site + 1;
}

/* `end` is ZONE_END's own site, or ZTRACE__BY_CALL or ZTRACE__BY_SCOPE. If an outer zone has this
 * scope, the inner ones were skipped by an early return or a longjmp. If none has, a ZONE_END
 * closes a zone that another function opened; and if that function then ends it too, the first was
 * a stray. */
ZTRACE_API ZTRACE__NOINLINE void ztrace__end_unmatched(const void *scope, uint32_t end) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_END);
    if (!stream)
        return;
    const ztrace__open *innermost = stream->ring.top;
    uint32_t depth = ztrace__depth(stream), level = depth;
    if (end == ZTRACE__BY_SCOPE ||
        (end != ZTRACE__BY_CALL && innermost->scope != &ztrace__called_scope))
        level = ztrace__find_scope(stream, scope);
    if (!level && stream->taken.scope == scope && stream->taken.level == depth + 1) {
        end = stream->taken.end;
        stream->taken.scope = NULL;
    } else if (!level && depth && end != ZTRACE__BY_SCOPE &&
               !(innermost->zone & ZTRACE__BY_SCOPE)) {
        stream->taken.scope = innermost->scope;
        stream->taken.end = end;
        stream->taken.level = level = depth;
    }
    if (level) {
        ztrace__close_skipped(stream, level, ZTRACE__CODE_SITE(end));
        ztrace__close_zone(stream, 0);
    } else if (end != ZTRACE__BY_SCOPE) {
        ztrace__put_stray(stream, ZTRACE__CODE_SITE(end));
    }
    ztrace__unclaim(stream, 1);
}

/* An id that no site has opens a zone that is not recorded. */
ZTRACE__INLINE uint32_t ztrace__checked_site(ztrace_site_id site) {
    return site <= ZTRACE__LOAD(&ztrace__lasting.last_site) ? ZTRACE__CODE_SITE(site) : 0;
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_begin(ztrace_site_id site) {
    site = ztrace__checked_site(site);
    if (!ztrace__is_off() &&
        ZTRACE__UNLIKELY(!ztrace__try_begin(site, ZTRACE__BY_CALL, &ztrace__called_scope, 1)))
        ztrace__begin_from(site | ZTRACE__BY_CALL, &ztrace__called_scope, NULL, 0,
                           ZTRACE__CALLER());
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_end(void) {
    if (ztrace__end(&ztrace__called_scope))
        ztrace__end_unmatched(&ztrace__called_scope, ZTRACE__BY_CALL);
}

#endif

ZTRACE__SMALL void ztrace__leave_and_watch(const ztrace__guard *guard) {
    ztrace__session *session = ztrace__process->session;
    if (session && ztrace__needs_watching(session))
        ztrace__start_flusher(session);
    ztrace__leave_life(guard);
}

ZTRACE__SMALL int ztrace__start_as_told(const ztrace_config *config) {
    char directory[ZTRACE__PATH_SIZE];
    ztrace__session *session = ztrace__process->session;
    if (session && session->is_explicit && !session->is_stopped) {
        ztrace__report("ztrace_start: already recording to %s", session->trace.path, 0);
        return -EALREADY;
    }
    int is_first = !ztrace__lasting.is_stopped && !ztrace__process->is_forked;
    ztrace__os_directory(directory);
    ztrace__configure(config, directory);
    if (ztrace__lasting.settings.mode == ZTRACE__OFF_MODE || (session && session->is_stopped))
        ztrace__stop_session();
    if (ztrace__lasting.settings.mode == ZTRACE__OFF_MODE)
        return 0;
    int error = ztrace__process->session ? ztrace__adopt_session(ztrace__process->session)
                                         : ztrace__start_session(is_first);
    if (error)
        ztrace__stop_session();
    else
        ztrace__process->session->is_explicit = 1;
    return error;
}

ZTRACE__SMALL_API int ztrace_start(const ztrace_config *config) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 0))
        return -1;
    int error = ztrace__start_as_told(config);
    ztrace__leave_and_watch(&guard);
    return error ? -1 : 0;
}

ZTRACE__SMALL_API void ztrace_stop(void) {
    ztrace__guard guard;
    if (ztrace__enter_life(&guard, 0)) {
        ztrace__stop_session();
        ztrace__leave_life(&guard);
    }
}

/* Enters a guard and takes the tending lock of the running session, which a stop waits for. Other
 * threads can still begin to record. Returns NULL, outside any guard, if there is none. */
ZTRACE__COLD ztrace__session *ztrace__enter_session(ztrace__guard *guard, int may_start) {
    if (!ztrace__enter_life(guard, may_start))
        return NULL;
    ztrace__session *session =
        may_start || ztrace__process->session ? ztrace__running_session() : NULL;
    if (session) {
        ZTRACE__ADD(&session->users, 1U);
        ztrace__collect(session, 0);
    }
    ztrace__unlock(&ztrace__process->life);
    if (session && ztrace__lock_unless_stuck(&session->tending, session)) {
        if (!ZTRACE__LOAD(&session->is_stopped))
            return session;
        ztrace__unlock(&session->tending);
    }
    ztrace__release_session(session);
    ztrace__leave(guard);
    return NULL;
}

ZTRACE__COLD void ztrace__leave_session(const ztrace__guard *guard, ztrace__session *session) {
    ztrace__unlock(&session->tending);
    ztrace__print_reports();
    ztrace__release_session(session);
    ztrace__leave(guard);
}

ZTRACE__SMALL_API void ztrace_flush(void) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, 0);
    if (session) {
        ztrace__drain_streams(session, ZTRACE__DRAIN_ALL);
        ztrace__leave_session(&guard, session);
    }
}

ZTRACE__SMALL_API int ztrace_snapshot(const char *path) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, 1);
    if (!session)
        return -1;
    int error = ztrace__save_snapshot(session, ztrace__string(path), "snapshot", NULL);
    ztrace__leave_session(&guard, session);
    return error ? -1 : 0;
}

ZTRACE__SMALL void ztrace__pause_or_resume(int is_paused) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, 1);
    if (session) {
        ztrace__set_paused(session, is_paused);
        ztrace__await_sampler(session);
        ztrace__leave_session(&guard, session);
    }
}

ZTRACE__SMALL_API void ztrace_pause(void) {
    ztrace__pause_or_resume(1);
}

ZTRACE__SMALL_API void ztrace_resume(void) {
    ztrace__pause_or_resume(0);
}

ZTRACE__SMALL_API void ztrace_set_categories(const char *list) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return;
    if (!ztrace__parse_list(ZTRACE__CATEGORIES_LIST, ztrace__string(list)))
        ztrace__report("ztrace_set_categories: the list is too long", NULL, 0);
    ztrace__leave_life(&guard);
}

ZTRACE_API int ztrace_is_on(const char *category) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_RECORD);
    if (!stream)
        return 0;
    ztrace__unclaim(stream, 1);
    return !category || !*category || ztrace__category_is_on(ztrace__string(category));
}

/* With the life lock. */
ZTRACE__SMALL uint32_t ztrace__add_parameter(const char *name, uint32_t site, int32_t value,
                                             int32_t least, int32_t most) {
    uint32_t index = ztrace__lasting.parameter_count;
    ztrace__text kept =
        ztrace__cut(ztrace__string(name), sizeof ztrace__lasting.parameters[0].name - 1);
    if (index == ZTRACE__MAX_PARAMETERS) {
        ztrace__report("more than 256 parameters: '%s' will read as 0", name, 0);
        return 0;
    }
    memcpy(ztrace__lasting.parameters[index].name, kept.data, kept.size);
    ztrace__lasting.parameters[index].site = site;
    ztrace__lasting.parameters[index].value = value;
    ztrace__lasting.parameters[index].least = least;
    ztrace__lasting.parameters[index].most = most;
    ZTRACE__RELEASE(&ztrace__lasting.parameter_count, index + 1);
    if (ztrace__process->session && !ztrace__process->session->is_stopped)
        ztrace__announce_parameter(ztrace__process->session, index + 1);
    return index + 1;
}

ZTRACE__SMALL_API ztrace_parameter_id ztrace_parameter(const char *name, int32_t value,
                                                       int32_t least, int32_t most) {
    ztrace__guard guard;
    uint32_t site = ztrace_site(name, NULL, NULL, 0);
    if (!ztrace__enter_life(&guard, 0))
        return 0;
    uint32_t id = ztrace__find_parameter(ztrace__string(name));
    id = id ? id : ztrace__add_parameter(name, site, value, least, most);
    ztrace__leave_life(&guard);
    return id;
}

ZTRACE_API int32_t ztrace_parameter_value(ztrace_parameter_id parameter) {
    return parameter - 1 < ZTRACE__MAX_PARAMETERS
               ? ZTRACE__LOAD(&ztrace__lasting.parameters[parameter - 1].value)
               : 0;
}

#endif

#define ZTRACE__LONGEST_NAP (25 * ZTRACE__MILLISECOND)

static struct {
    uint32_t said;        /* a bit for each source that was refused, and for the machine's facts */
    int keeps_off_stderr; /* `ztrace record` passes the notes on, once for all processes */
} ztrace__sampling;

ZTRACE__COLD int ztrace__is_first_time(unsigned bit) {
    int is_first = !(ztrace__sampling.said >> bit & 1);
    ztrace__sampling.said |= 1U << bit;
    return is_first;
}

#ifdef __linux__
/* Turns the kernel's records into events, on a stream for each thread. With the life lock. */
#ifndef ZTRACE__SAMPLER_COLLECT_H
#define ZTRACE__SAMPLER_COLLECT_H

/* Linux: takes records from perf's buffers. A copy of a stack is unwound where it lies, and goes no
 * further. */
#ifndef ZTRACE__OS_LINUX_PERF_READ_H
#define ZTRACE__OS_LINUX_PERF_READ_H

/* Linux: asks perf_event_open for samples and switches of this process's threads, and of no other.
 *
 * An event that new threads inherit can be mapped only if it is bound to a CPU. So each source has
 * an event for every thread and CPU, and those of one CPU share a buffer. The kernel's timer sends
 * no signal, so no system call of the program is interrupted. */
#ifndef ZTRACE__OS_LINUX_PERF_H
#define ZTRACE__OS_LINUX_PERF_H

/* Linux: the process's threads, their CPU time, the machine's load and its CPUs. */
#ifndef ZTRACE__OS_LINUX_MACHINE_H
#define ZTRACE__OS_LINUX_MACHINE_H


enum {
    ZTRACE__CLOCK_PROCESS_CPUTIME = 2,
    ZTRACE__THREAD_CPU_CLOCK = 6, /* under the inverted thread id */
    ZTRACE__AT_PAGESZ = 6
};

/* Lists all threads but the sampler's own, and returns a sum that changes with the list. */
ZTRACE__COLD uint64_t ztrace__os_list_threads(ztrace__sampler *sampler) {
    ztrace__thread_list list;
    uint64_t sum = 0;
    sampler->tids[0] = ztrace__os_pid();
    sampler->thread_count = 1;
    ztrace__os_begin_threads(&list);
    for (uint32_t tid; (tid = ztrace__os_next_thread(&list)) != 0;)
        if (tid != sampler->own_tid && sampler->thread_count < ZTRACE__MAX_LISTED_THREADS)
            sum += sampler->tids[sampler->thread_count++] = tid;
    return sum;
}

/* struct sched_attr, in its first size. */
typedef struct ztrace__scheduling {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice, priority;
    uint64_t slice, unused[2];
} ztrace__scheduling;

/* Otherwise this thread queues behind every busy one, while the kernel's buffers overflow. Since
 * Linux 6.12 anyone who asks for short turns gets them sooner; a higher priority needs privilege.
 */
ZTRACE__SMALL void ztrace__os_ask_for_prompt_turns(void) {
    ztrace__scheduling scheduling;
    if (ZTRACE__SYSCALL(SYS_sched_getattr, 0, &scheduling, sizeof scheduling, 0) != 0)
        return;
    scheduling.slice = ZTRACE__SECOND / 10000;
    ZTRACE__SYSCALL(SYS_sched_setattr, 0, &scheduling, 0);
    scheduling.nice = -20;
    ZTRACE__SYSCALL(SYS_sched_setattr, 0, &scheduling, 0);
}

/* Of the process if `tid` is 0. Is 0 once the thread is gone. */
ZTRACE__COLD uint64_t ztrace__os_cpu_time(uint32_t tid) {
    return ztrace__os_clock(tid ? (int)(~tid << 3 | ZTRACE__THREAD_CPU_CLOCK)
                                : ZTRACE__CLOCK_PROCESS_CPUTIME);
}

/* /proc/self is the main thread's, and has no memory once that has ended. */
ZTRACE__COLD void ztrace__os_read_load(ztrace__machine_load *load) {
    char buffer[256];
    ztrace__text times = ztrace__os_read_small("/proc/stat", buffer, sizeof buffer);
    load->busy = load->all = 0;
    for (unsigned field = 1; field <= 8; field++) {
        uint64_t time = ztrace__os_field(times, field);
        load->all += time;
        load->busy += field == 4 || field == 5 ? 0 : time; /* idle, and waiting for a disk */
    }
    load->resident =
        ztrace__os_field(ztrace__os_read_small("/proc/thread-self/statm", buffer, sizeof buffer),
                         1) *
        ztrace__os_auxiliary(ZTRACE__AT_PAGESZ);
    load->process_ns = ztrace__os_cpu_time(0);
    load->ns = ztrace__os_monotonic();
}

/* One more than the highest number of a CPU: the list is like "0-3,8-11". */
ZTRACE__COLD uint32_t ztrace__os_cpu_limit(void) {
    char buffer[512];
    ztrace__text list = ztrace__os_read_small("/sys/devices/system/cpu/online", buffer, 512);
    uint32_t last = 0;
    for (size_t i = 0; i < list.size; i++)
        last = ztrace__is_digit(list, i) ? last * 10 + (uint32_t)(list.data[i] - '0') : 0;
    return ZTRACE__MIN(list.size ? last + 1 : ztrace__os_cpu_count(), (uint32_t)ZTRACE__MAX_CPUS);
}

ZTRACE__COLD void ztrace__put_cpu_fact(ztrace__out *out, const char *before, uint32_t cpu,
                                       const char *file) {
    char text[96];
    ztrace__out path = ztrace__out_to(text, sizeof text);
    ztrace__put_string(&path, "/sys/devices/system/cpu/cpu");
    ztrace__put_decimal(&path, cpu, 1);
    ztrace__put_bytes(&path, file, strlen(file) + 1);
    ztrace__text fact = ztrace__os_read_small(text, text, 16);
    ztrace__put_string(out, fact.size ? before : "");
    ztrace__put_bytes(out, fact.data, fact.size);
}

/* "package 0, core 3", or nothing if the system does not say. */
ZTRACE__SMALL void ztrace__os_put_topology(ztrace__out *out, uint32_t cpu) {
    ztrace__put_cpu_fact(out, "package ", cpu, "/topology/physical_package_id");
    ztrace__put_cpu_fact(out, ", core ", cpu, "/topology/core_id");
}

#endif

/* struct perf_event_attr, in its fourth size. */
typedef struct ztrace__perf_request {
    uint32_t type, size;
    uint64_t config, period, sample_type, read_format, flags, unused[4], registers;
    uint32_t stack_size, clock;
} ztrace__perf_request;

#define ZTRACE__PERF_INHERIT_THREAD (1ULL << 35)

enum {
    ZTRACE__PERF_HARDWARE = 0,
    ZTRACE__PERF_SOFTWARE = 1,
    ZTRACE__PERF_TRACEPOINT = 2,

    ZTRACE__PERF_CYCLES = 0,
    ZTRACE__PERF_INSTRUCTIONS = 1,
    ZTRACE__PERF_CACHE_MISSES = 3,
    ZTRACE__PERF_BRANCH_MISSES = 5,
    ZTRACE__PERF_CPU_CLOCK = 0,
    ZTRACE__PERF_PAGE_FAULTS = 2,
    ZTRACE__PERF_CONTEXT_SWITCHES = 3,

    ZTRACE__PERF_INHERIT = 1 << 1,
    ZTRACE__PERF_USER_ONLY = 1 << 5 | 1 << 6,
    ZTRACE__PERF_NAMES_AND_EXITS = 1 << 9 | 1 << 13,
    ZTRACE__PERF_FREQUENCY = 1 << 10,
    ZTRACE__PERF_TIME_ALL = 1 << 18 | 1 << 25, /* every record, on the clock that is given */
    ZTRACE__PERF_SWITCHES = 1 << 26,

    ZTRACE__PERF_IP_TID_TIME_PERIOD = 0x107,
    ZTRACE__PERF_RAW = 0x400,
    ZTRACE__PERF_REGISTERS_AND_STACK = 0x3000,

    ZTRACE__PERF_CLOEXEC = 8,
#ifdef __powerpc__
    ZTRACE__PERF_DISABLE = 0x20002401,
#else
    ZTRACE__PERF_DISABLE = 0x2401,
#endif
    ZTRACE__PERF_SET_OUTPUT = ZTRACE__PERF_DISABLE + 4,
    ZTRACE__PR_PERF_DISABLE = 31,
    ZTRACE__PR_PERF_ENABLE = 32,
    ZTRACE__PERF_HEAD = 128, /* words of the control page */
    ZTRACE__PERF_TAIL = 129
};

/* The kernel stores the registers of the mask in its own order; these are their DWARF numbers. */
#if defined(ZTRACE__OWN_UNWINDER) && defined(__x86_64__)
#define ZTRACE__PERF_REGISTER_MASK 0xff01ffULL
#define ZTRACE__PERF_REGISTER(index) ("\0\3\2\1\4\5\6\7\20\10\11\12\13\14\15\16\17"[index])
enum {
    ZTRACE__PERF_REGISTERS = 17,
    ZTRACE__PERF_PC = 8
};
#elif defined(ZTRACE__OWN_UNWINDER) && defined(__aarch64__)
#define ZTRACE__PERF_REGISTER_MASK 0x1ffffffffULL
#define ZTRACE__PERF_REGISTER(index) (index)
enum {
    ZTRACE__PERF_REGISTERS = 33,
    ZTRACE__PERF_PC = 32
};
#else
#define ZTRACE__PERF_REGISTER_MASK 0
#endif

ZTRACE__COLD uint32_t ztrace__number_after(const char *text, const char *label) {
    uint32_t number = 0;
    text = strstr(text, label);
    for (text = text ? text + strlen(label) : ""; *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (uint32_t)(*text - '0');
    return number;
}

/* Returns its id, or 0 if it is hidden from us. Its fields move between kernels. */
ZTRACE__COLD uint32_t ztrace__find_tracepoint(ztrace__sampler *sampler, int is_wake) {
    char *format = (char *)sampler->scratch;
    memset(format, 0, 4096);
    ztrace__os_read_small(is_wake ? "/sys/kernel/tracing/events/sched/sched_waking/format"
                                  : "/sys/kernel/tracing/events/sched/sched_switch/format",
                          format, 4095);
    uint32_t pid = sampler->offsets[is_wake] =
        ztrace__number_after(format, is_wake ? " pid;\toffset:" : " next_pid;\toffset:");
    if (!is_wake)
        sampler->offsets[2] = ztrace__number_after(format, " next_comm[16];\toffset:");
    return pid ? ztrace__number_after(format, "ID: ") : 0;
}

ZTRACE__SMALL int ztrace__describe_source(ztrace__sampler *sampler, unsigned source, uint32_t hz,
                                          ztrace__perf_request *request) {
    static const uint8_t configs[ZTRACE__SOURCES] = {
        ZTRACE__PERF_CPU_CLOCK,     ZTRACE__PERF_CONTEXT_SWITCHES, 0,
        ZTRACE__PERF_CYCLES,        ZTRACE__PERF_INSTRUCTIONS,     ZTRACE__PERF_CACHE_MISSES,
        ZTRACE__PERF_BRANCH_MISSES, ZTRACE__PERF_PAGE_FAULTS};
    int is_counter = source >= ZTRACE__FIRST_COUNTER;
    memset(request, 0, sizeof *request);
    request->size = sizeof *request;
    request->type = is_counter && source != ZTRACE__SOURCES - 1 ? (uint32_t)ZTRACE__PERF_HARDWARE
                                                                : (uint32_t)ZTRACE__PERF_SOFTWARE;
    request->config = configs[source];
    request->period = is_counter ? hz : source ? 1 : (uint32_t)ZTRACE__SECOND / hz;
    request->clock = ZTRACE__CLOCK_MONOTONIC;
    request->sample_type = ZTRACE__PERF_IP_TID_TIME_PERIOD;
    request->flags = ZTRACE__PERF_INHERIT | ZTRACE__PERF_INHERIT_THREAD | ZTRACE__PERF_TIME_ALL |
                     (source ? 0U : ZTRACE__PERF_NAMES_AND_EXITS | ZTRACE__PERF_SWITCHES) |
                     (is_counter ? (unsigned)ZTRACE__PERF_FREQUENCY : 0U) |
                     (sampler->is_user_only ? (unsigned)ZTRACE__PERF_USER_ONLY : 0U);
    if (ZTRACE__PERF_REGISTER_MASK != 0 && source != ZTRACE__WAKE_SOURCE) {
        request->sample_type |= ZTRACE__PERF_REGISTERS_AND_STACK;
        request->registers = ZTRACE__PERF_REGISTER_MASK;
        request->stack_size = sampler->copy_size;
    }
    if (!source || is_counter)
        return 1;
    uint32_t tracepoint = ztrace__find_tracepoint(sampler, source == ZTRACE__WAKE_SOURCE);
    if (tracepoint) {
        request->type = ZTRACE__PERF_TRACEPOINT;
        request->config = tracepoint;
        request->sample_type |= ZTRACE__PERF_RAW;
    }
    return !sampler->is_user_only && (tracepoint || source == ZTRACE__SWITCH_SOURCE);
}

/* Asks for less until the kernel agrees. Before Linux 5.13 forked children inherit too. */
ZTRACE__SMALL int ztrace__open_event(ztrace__sampler *sampler, ztrace__perf_request *request,
                                     uint32_t tid, const ztrace__feed *feed) {
    for (;;) {
        int result = (int)ZTRACE__SYSCALL(SYS_perf_event_open, request, tid, feed->cpu, -1,
                                          ZTRACE__PERF_CLOEXEC);
        int is_denied = result == -EACCES || result == -EPERM;
        if (result == -EINVAL && (request->flags & ZTRACE__PERF_INHERIT_THREAD)) {
            request->flags -= ZTRACE__PERF_INHERIT_THREAD;
        } else if (is_denied && !feed->source && !sampler->is_user_only) {
            request->flags |= ZTRACE__PERF_USER_ONLY;
            sampler->is_user_only = 1;
        } else if (is_denied && feed->source == ZTRACE__SWITCH_SOURCE && sampler->offsets[0]) {
            request->type = ZTRACE__PERF_SOFTWARE;
            request->config = ZTRACE__PERF_CONTEXT_SWITCHES;
            request->sample_type -= ZTRACE__PERF_RAW;
            sampler->offsets[0] = 0;
        } else {
            return result;
        }
    }
}

ZTRACE__SMALL int ztrace__map_feed(ztrace__feed *feed, int descriptor) {
    size_t page = ztrace__os_auxiliary(ZTRACE__AT_PAGESZ);
    void *memory = ztrace__libc_mmap(NULL, page + feed->size, PROT_READ | PROT_WRITE, MAP_SHARED,
                                     descriptor, 0);
    feed->control = (uint64_t *)memory;
    if (memory == MAP_FAILED)
        return -ENOMEM;
    feed->words = feed->control + page / 8;
    feed->head = feed->tail = 0;
    return 0;
}

ZTRACE__SMALL int ztrace__open_feed(ztrace__sampler *sampler, ztrace__perf_request *request,
                                    ztrace__feed *feed) {
    int first = -1, error = 0;
    for (uint32_t i = 0; i < sampler->thread_count && !error; i++) {
        if (sampler->descriptor_count == ZTRACE__MAX_EVENT_DESCRIPTORS)
            return -EMFILE;
        int descriptor = ztrace__open_event(sampler, request, sampler->tids[i], feed);
        if (descriptor == -ESRCH || descriptor == -ENODEV) /* the thread or the CPU has gone */
            continue;
        if (descriptor < 0)
            return descriptor;
        sampler->descriptors[sampler->descriptor_count++] = descriptor;
        if (first >= 0)
            error = (int)ZTRACE__SYSCALL(SYS_ioctl, descriptor, ZTRACE__PERF_SET_OUTPUT, first);
        else if (!(error = ztrace__map_feed(feed, first = descriptor)))
            sampler->feed_count++;
    }
    return error;
}

/* For the listed threads. -ENOMEM asks for smaller buffers. What it opened stays open either way.
 */
ZTRACE__COLD int ztrace__os_open_source(ztrace__sampler *sampler, unsigned source, uint32_t hz,
                                        uint32_t cpus) {
    ztrace__perf_request request;
    int error = ztrace__describe_source(sampler, source, hz, &request) ? 0 : -EACCES;
    for (uint32_t cpu = 0; cpu < cpus && !error; cpu++) {
        ztrace__feed *feed = &sampler->feeds[sampler->feed_count];
        feed->cpu = cpu;
        feed->source = source;
        feed->size = source == ZTRACE__WAKE_SOURCE ? ZTRACE__MIN(sampler->ring_size, 128U << 10)
                                                   : sampler->ring_size;
        error = ztrace__open_feed(sampler, &request, feed);
    }
    return error;
}

/* These two are for the thread that opened the events. */
ZTRACE__SMALL void ztrace__os_enable_sources(int is_on) {
    ZTRACE__SYSCALL(SYS_prctl, is_on ? ZTRACE__PR_PERF_ENABLE : ZTRACE__PR_PERF_DISABLE);
}

/* A mapping would keep an event going. Before Linux 5.9 the descriptors are in the program's table,
 * where a number may since have gone to one of its files, which refuses the request. */
ZTRACE__COLD void ztrace__os_close_sources(ztrace__sampler *sampler, uint32_t kept) {
    while (sampler->descriptor_count > kept) {
        int descriptor = sampler->descriptors[--sampler->descriptor_count];
        if (ZTRACE__SYSCALL(SYS_ioctl, descriptor, ZTRACE__PERF_DISABLE) == 0)
            ztrace__os_close(descriptor);
    }
}

ZTRACE__COLD void ztrace__os_release_feeds(ztrace__sampler *sampler, uint32_t kept) {
    while (sampler->feed_count > kept) {
        ztrace__feed *feed = &sampler->feeds[--sampler->feed_count];
        ztrace__os_release(feed->control, (size_t)(feed->words - feed->control) * 8 + feed->size);
    }
}

/* What the user can change; `source` is the clock or a counter. */
ZTRACE__SMALL const char *ztrace__os_refusal(unsigned source, int error) {
    if (error == -EMFILE || error == -ENOMEM)
        return error == -EMFILE ? "raise ulimit -n" : "raise ulimit -l";
    if (source)
        return "the CPU, or the virtual machine, must offer it";
    return "set kernel.perf_event_paranoid to 2 or less, and give a container CAP_PERFMON";
}

#endif

enum {
    ZTRACE__PERF_LOST = 2,
    ZTRACE__PERF_COMM = 3,
    ZTRACE__PERF_EXIT = 4,
    ZTRACE__PERF_THROTTLE = 5,
    ZTRACE__PERF_SAMPLE = 9,
    ZTRACE__PERF_SWITCH = 14,
    ZTRACE__PERF_SWITCH_OUT = 1 << 13,
    ZTRACE__PERF_PREEMPTED = 1 << 14,
    ZTRACE__PERF_ABI_64 = 2,
    ZTRACE__IN_INTERRUPT = 0x18 /* among a tracepoint's common flags */
};

#define ZTRACE__PERF_TYPE(header) ((uint32_t)(header))
#define ZTRACE__PERF_SIZE(header) ((uint32_t)((header) >> 48))

ZTRACE__INLINE uint64_t *ztrace__feed_word(const ztrace__feed *feed, uint32_t offset) {
    return &feed->words[(((uint32_t)feed->tail + offset) & (feed->size - 1)) / 8];
}

/* Sets next_ns: a sample has its time near its start, any other record at its end. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__peek_feed(ztrace__feed *feed) {
    feed->next_ns = UINT64_MAX;
    if (feed->tail == feed->head)
        return;
    uint64_t header = *ztrace__feed_word(feed, 0);
    feed->next_ns = *ztrace__feed_word(feed, ZTRACE__PERF_TYPE(header) == ZTRACE__PERF_SAMPLE
                                                 ? 24
                                                 : ZTRACE__PERF_SIZE(header) - 8);
}

ZTRACE__FN void ztrace__os_refresh_feed(ztrace__feed *feed) {
    feed->head = ZTRACE__ACQUIRE((ztrace__shared64 *)&feed->control[ZTRACE__PERF_HEAD]);
    ztrace__peek_feed(feed);
}

/* `user` is the registers' ABI, the registers, the copy's size, the copy, and how much is real. */
ZTRACE__FN uint32_t ztrace__unwind_sample(uint64_t *frames, uint64_t ip, const uint64_t *user) {
#if ZTRACE__PERF_REGISTER_MASK
    ztrace__registers start;
    (void)ip;
    if (*user++ != ZTRACE__PERF_ABI_64)
        return 0;
    for (unsigned i = 0; i < ZTRACE__REGISTERS; i++)
        start.value[(unsigned)ZTRACE__PERF_REGISTER(i)] = user[i];
    start.pc = user[ZTRACE__PERF_PC];
    start.known = ZTRACE__ALL_REGISTERS;
    start.exact = 1;
    user += ZTRACE__PERF_REGISTERS;
    return ztrace__unwind_copy(frames, ZTRACE__DEFAULT_FRAMES, &start, user + 1,
                               *user ? user[1 + *user / 8] : 0);
#else
    (void)user;
    frames[0] = ztrace__frame_in(ztrace__module_at((uintptr_t)ip, 1), (uintptr_t)ip);
    frames[1] = ZTRACE__FRAME_CUT;
    return 2;
#endif
}

ZTRACE__FN void ztrace__read_sample(ztrace__sampler *sampler, unsigned source,
                                    const uint64_t *words) {
    ztrace__kernel_record *record = &sampler->record;
    const uint64_t *rest = words + 5;
    const uint8_t *raw = (const uint8_t *)rest + 4;
    uint32_t other;
    record->kind = source ? ZTRACE__COUNTED : ZTRACE__SAMPLE;
    record->values[0] = words[4];
    if (source == ZTRACE__WAKE_SOURCE) {
        record->kind = ZTRACE__WAKE;
        record->values[0] = raw[2] & ZTRACE__IN_INTERRUPT ? 0 : record->tid;
        memcpy(&record->tid, raw + sampler->offsets[1], sizeof record->tid);
        return;
    }
    if (source == ZTRACE__SWITCH_SOURCE)
        record->kind = ZTRACE__RECORD_LEAVING;
    if (source == ZTRACE__SWITCH_SOURCE && sampler->offsets[0]) {
        memcpy(&other, raw + sampler->offsets[0], sizeof other);
        record->values[2] = other;
        if (sampler->offsets[2])
            memcpy(record->name, raw + sampler->offsets[2], sizeof record->name);
        rest += ((uint32_t)*rest + 4) / 8;
    }
    record->frame_count = ztrace__unwind_sample(record->frames, words[1], rest);
}

ZTRACE__FN void ztrace__read_record(ztrace__sampler *sampler, const ztrace__feed *feed,
                                    const uint64_t *words, uint32_t pid) {
    ztrace__kernel_record *record = &sampler->record;
    uint32_t type = ZTRACE__PERF_TYPE(*words), count = ZTRACE__PERF_SIZE(*words) / 8;
    uint64_t who = words[type == ZTRACE__PERF_SAMPLE ? 2
                         : type == ZTRACE__PERF_COMM ? 1
                                                     : count - 2];
    memset(record, 0, offsetof(ztrace__kernel_record, frames));
    record->kind = ZTRACE__RECORD_IGNORED;
    record->tid = (uint32_t)(who >> 32);
    record->values[1] = feed->cpu;
    if (type == ZTRACE__PERF_LOST) {
        record->kind = ZTRACE__DROPPED;
        record->values[0] = words[2];
    } else if (type == ZTRACE__PERF_THROTTLE) {
        record->kind = ZTRACE__RECORD_THROTTLED;
    } else if ((uint32_t)who != pid && feed->source != ZTRACE__WAKE_SOURCE) {
        return;
    } else if (type == ZTRACE__PERF_SAMPLE) {
        ztrace__read_sample(sampler, feed->source, words);
    } else if (type == ZTRACE__PERF_SWITCH) {
        record->kind =
            *words >> 32 & ZTRACE__PERF_SWITCH_OUT ? ZTRACE__SWITCH_OUT : ZTRACE__SWITCH_IN;
        record->values[0] = feed->cpu;
        record->values[1] = (*words >> 32 & ZTRACE__PERF_PREEMPTED) != 0;
    } else if (type == ZTRACE__PERF_COMM) {
        record->kind = ZTRACE__RECORD_RENAMED;
        memcpy(record->name, words + 2, count > 5 ? 16 : 8);
    } else if (type == ZTRACE__PERF_EXIT) {
        record->kind = ZTRACE__RECORD_EXITED;
    }
}

/* Moves the feed's next record to sampler->record. */
ZTRACE__FN void ztrace__os_take_record(ztrace__sampler *sampler, ztrace__feed *feed, uint32_t pid) {
    const uint64_t *words = ztrace__feed_word(feed, 0);
    uint32_t size = ZTRACE__PERF_SIZE(*words);
    size_t before_end = feed->size - (size_t)(words - feed->words) * 8;
    if (size > before_end) {
        memcpy(sampler->scratch, words, before_end);
        memcpy(sampler->scratch + before_end / 8, feed->words, size - before_end);
        words = sampler->scratch;
    }
    ztrace__read_record(sampler, feed, words, pid);
    feed->tail += size;
    ZTRACE__RELEASE((ztrace__shared64 *)&feed->control[ZTRACE__PERF_TAIL], feed->tail);
    ztrace__peek_feed(feed);
}

#endif

#define ZTRACE__LOAD_INTERVAL (100 * ZTRACE__MILLISECOND)

/* A kernel stream unwinds nothing itself, so this lives in its room for frames. */
typedef struct ztrace__sampled_thread {
    uint64_t cpu_time, is_blocked, is_leaving;
    ztrace__kernel_record leaving;
} ztrace__sampled_thread;

ZTRACE__INLINE ztrace__sampled_thread *ztrace__sampled(ztrace__stream *stream) {
    return (ztrace__sampled_thread *)(void *)stream->frames;
}

/* Where the thread's stream is linked, or would be. */
ZTRACE__COLD ztrace__stream **ztrace__thread_link(ztrace__sampler *sampler, uint32_t tid) {
    ztrace__stream **link = &sampler->threads[tid % ZTRACE__THREAD_BUCKETS];
    while (*link && (*link)->identity.tid != tid)
        link = &(*link)->next_free;
    return link;
}

ZTRACE__COLD ztrace__stream *ztrace__kernel_stream(ztrace__session *session, uint32_t tid) {
    char buffer[ZTRACE__SYSTEM_NAME_SIZE];
    ztrace__stream **link = ztrace__thread_link(&session->sampler, tid);
    if (*link || !(*link = ztrace__new_stream(ZTRACE__KERNEL_STREAM, tid)))
        return *link;
    ztrace__text name = ztrace__os_thread_name(tid, buffer);
    (*link)->next_free = NULL;
    memset((*link)->frames, 0, offsetof(ztrace__sampled_thread, leaving));
    ztrace__set_name(*link, name.size ? name : ztrace__os_program_name());
    ztrace__attach(*link, session);
    return *link;
}

/* `details` gives the values, and the stack and name if the code has them. */
ZTRACE__COLD void ztrace__put_for(ztrace__stream *stream, uint64_t code,
                                  const ztrace__kernel_record *details, uint64_t ticks) {
    ztrace__full_event event = ztrace__event_of(code, details->values);
    event.ticks = ticks;
    event.record.frames = details->frames;
    event.record.frame_count = details->frame_count;
    if (code & ZTRACE__WITH_TEXT)
        event.record.text = ztrace__string((const char *)details->name);
    stream->epoch = ZTRACE__ORDERED_LOAD(&stream->session->epoch);
    ztrace__put_event(stream, &event, 0);
}

ZTRACE__COLD void ztrace__let_go(ztrace__stream **link) {
    ztrace__stream *stream = *link;
    *link = stream->next_free;
    ztrace__retire(stream);
}

/* Of a blocked thread it is the stack that matters; of a preempted one, who came next. */
ZTRACE__FN void ztrace__put_switch_out(ztrace__stream *stream, ztrace__kernel_record *record,
                                       uint64_t ticks) {
    ztrace__sampled_thread *thread = ztrace__sampled(stream);
    uint64_t code = ZTRACE__CODE(ZTRACE__SWITCH_OUT, 0, 2);
    thread->is_blocked = !record->values[1];
    if (thread->is_leaving) {
        memcpy(thread->leaving.values, record->values, 2 * sizeof(uint64_t));
        record = &thread->leaving;
        code = thread->is_blocked ? code | ZTRACE__WITH_STACK
                                  : ZTRACE__CODE(ZTRACE__SWITCH_OUT, 0, 3) | ZTRACE__WITH_TEXT;
    }
    thread->is_leaving = 0;
    ztrace__put_for(stream, code, record, ticks);
}

ZTRACE__FN void ztrace__put_thread_record(ztrace__stream *stream, ztrace__kernel_record *record,
                                          uint32_t site, uint64_t ticks) {
    ztrace__sampled_thread *thread = ztrace__sampled(stream);
    uint64_t code = ZTRACE__CODE(record->kind, site, 1);
    if (record->kind == ZTRACE__RECORD_RENAMED) {
        ztrace__rename(stream, ztrace__string((const char *)record->name));
    } else if (record->kind == ZTRACE__RECORD_LEAVING) {
        thread->is_leaving = 1;
        memcpy(&thread->leaving, record,
               offsetof(ztrace__kernel_record, frames) + record->frame_count * sizeof(uint64_t));
    } else if (record->kind == ZTRACE__SWITCH_OUT) {
        ztrace__put_switch_out(stream, record, ticks);
    } else if (record->kind != ZTRACE__WAKE || thread->is_blocked) { /* a wake can come twice */
        thread->is_blocked = thread->is_leaving = 0;
        if (record->kind == ZTRACE__SAMPLE || record->kind == ZTRACE__COUNTED)
            code = ZTRACE__CODE(record->kind, site, 2) | ZTRACE__WITH_STACK;
        ztrace__put_for(stream, code, record, ticks);
    }
}

ZTRACE__FN void ztrace__put_loss(ztrace__session *session, unsigned source) {
    if (source == ZTRACE__SWITCH_SOURCE || source == ZTRACE__WAKE_SOURCE) {
        ztrace__note("threads switched so often that some waits lack a stack or a waker");
        return;
    }
    ztrace__note("the kernel's buffer overflowed: lower ZTRACE_SAMPLE_HZ");
    ztrace__count_dropped(session, session->sampler.record.values[0]);
    ztrace__announce(session, ZTRACE__CODE(ZTRACE__DROPPED, 0, 1), session->sampler.record.values);
}

ZTRACE__FN void ztrace__put_record(ztrace__session *session, unsigned source, uint64_t ticks) {
    ztrace__sampler *sampler = &session->sampler;
    ztrace__kernel_record *record = &sampler->record;
    ztrace__stream **link = ztrace__thread_link(sampler, record->tid), *stream = *link;
    if (record->kind == ZTRACE__DROPPED) {
        ztrace__put_loss(session, source);
    } else if (record->kind == ZTRACE__RECORD_THROTTLED) {
        ztrace__note("the kernel took fewer samples: see kernel.perf_event_max_sample_rate");
    } else if (record->kind == ZTRACE__RECORD_EXITED) {
        if (stream)
            ztrace__let_go(link);
    } else if (record->kind != ZTRACE__RECORD_IGNORED &&
               (stream || (record->kind != ZTRACE__WAKE &&
                           (stream = ztrace__kernel_stream(session, record->tid)) != NULL))) {
        ztrace__put_thread_record(stream, record, sampler->counter_sites[source], ticks);
    }
}

/* Merges the feeds by time. A thread's record on one CPU is in its buffer before the thread runs on
 * the next, so all up to a time that was read before the buffers' heads come in order. */
ZTRACE__FN void ztrace__collect_records(ztrace__session *session, uint64_t until_ns,
                                        uint64_t until_ticks) {
    ztrace__sampler *sampler = &session->sampler;
    ztrace__feed *end = sampler->feeds + sampler->feed_count;
    uint32_t nap = ZTRACE__MIN(sampler->nap + sampler->nap / 2, sampler->longest_nap);
    for (ztrace__feed *feed = sampler->feeds; feed < end; feed++) {
        ztrace__os_refresh_feed(feed);
        /* A full buffer stops the copying of stacks, which would cost more than a switch does. */
        uint32_t least = (feed->source == ZTRACE__SWITCH_SOURCE ? 10U : 1U) * 500000;
        if (feed->head - feed->tail > feed->size / 3)
            nap = ZTRACE__MIN(nap, ZTRACE__MAX(sampler->nap / 2, least));
    }
    ZTRACE__STORE(&sampler->nap, nap);
    for (;;) {
        ztrace__feed *first = sampler->feeds;
        for (ztrace__feed *feed = first + 1; feed < end; feed++)
            first = feed->next_ns < first->next_ns ? feed : first;
        if (first == end || first->next_ns > until_ns)
            return;
        uint64_t ticks = ztrace__ticks_at(session, first->next_ns);
        ztrace__os_take_record(sampler, first, ztrace__process->pid);
        if (ticks <= until_ticks)
            ztrace__put_record(session, first->source, ticks);
    }
}

/* Returns whether the thread is still watched. */
ZTRACE__COLD int ztrace__visit_thread(ztrace__sampler *sampler, ztrace__stream *stream,
                                      uint64_t ticks, int is_over) {
    uint64_t last = ztrace__sampled(stream)->cpu_time;
    uint64_t time = is_over ? 0 : ztrace__os_cpu_time(stream->identity.tid);
    sampler->record.values[0] = time - last;
    if (!sampler->is_refused || (time > last && sampler->collected_ns))
        ztrace__put_for(stream,
                        sampler->is_refused ? ZTRACE__CODE(ZTRACE__CPU_TIME, 0, 1)
                                            : ZTRACE__CODE(ZTRACE__UNWATCHED, 0, 0),
                        &sampler->record, ticks);
    ztrace__sampled(stream)->cpu_time = time;
    return time != 0;
}

/* With `is_over` each thread's record ends. Otherwise it is in place of samples and switches. */
ZTRACE__COLD void ztrace__visit_threads(ztrace__sampler *sampler, uint64_t ticks, int is_over) {
    for (size_t bucket = 0; bucket < ZTRACE__THREAD_BUCKETS; bucket++) {
        for (ztrace__stream **link = &sampler->threads[bucket]; *link;) {
            if (ztrace__visit_thread(sampler, *link, ticks, is_over))
                link = &(*link)->next_free;
            else
                ztrace__let_go(link);
        }
    }
}

ZTRACE__COLD void ztrace__plot(ztrace__session *session, const char *name, uint64_t unit,
                               uint64_t value) {
    ztrace__source source = {name, NULL, NULL, NULL, 0, unit};
    ztrace__announce(session, ZTRACE__CODE(ZTRACE__PLOT, ztrace__define_source(&source), 1),
                     &value);
}

ZTRACE__COLD void ztrace__plot_load(ztrace__session *session) {
    ztrace__machine_load before = session->sampler.load, *now = &session->sampler.load;
    ztrace__os_read_load(now);
    ztrace__plot(session, "resident memory", ZTRACE_BYTES, now->resident);
    if (before.ns && now->ns > before.ns + ZTRACE__MILLISECOND)
        ztrace__plot(session, "process CPU", ZTRACE_PERCENT,
                     (now->process_ns - before.process_ns) * 100 / (now->ns - before.ns));
    if (before.ns && now->all > before.all)
        ztrace__plot(session, "system CPU", ZTRACE_PERCENT,
                     (now->busy - before.busy) * 100 / (now->all - before.all));
}

ZTRACE__COLD void ztrace__collect(ztrace__session *session, int is_last) {
    ztrace__sampler *sampler = &session->sampler;
    if (!ZTRACE__ACQUIRE(&sampler->hz))
        return;
    ztrace__reading now = ztrace__read_clock(session);
    int is_paused = ZTRACE__ORDERED_LOAD(&session->is_paused);
    uint64_t until = is_paused ? ZTRACE__LOAD(&session->paused_at) : UINT64_MAX;
    ztrace__collect_records(session, now.ns, until);
    if (sampler->is_refused && !is_paused) {
        ztrace__os_list_threads(sampler);
        for (uint32_t i = 0; i < sampler->thread_count; i++)
            ztrace__kernel_stream(session, sampler->tids[i]);
        ztrace__visit_threads(sampler, now.ticks, 0);
    }
    if (is_paused || is_last)
        ztrace__visit_threads(sampler, ZTRACE__MIN(until, now.ticks), 1);
    if (is_paused)
        sampler->load.ns = 0;
    else if (is_last || now.ns - sampler->load.ns >= ZTRACE__LOAD_INTERVAL)
        ztrace__plot_load(session);
    ztrace__save_definitions(session);
    ZTRACE__RELEASE(&sampler->collected_ns, is_paused ? 0 : now.ns);
}

#endif

enum {
    ZTRACE__LEAST_RING = 64 << 10,
    ZTRACE__FREE_RING = 512 << 10,   /* what any user may lock for each CPU, */
    ZTRACE__LOCKED_MEMORY = 8 << 20, /* and most may on top of that */
    ZTRACE__LEAST_COPY = 8 << 10,
    ZTRACE__MOST_COPY = 32 << 10,
    ZTRACE__RINGS_A_SECOND = 40,
    ZTRACE__OPENING_ATTEMPTS = 8
};

ZTRACE__SMALL ztrace__text ztrace__counter_name(unsigned source) {
    ztrace__text names = ztrace__string(ZTRACE__COUNTER_NAMES), name = names;
    for (unsigned i = ZTRACE__FIRST_COUNTER; i <= source; i++)
        name = ztrace__take_item(&names, ',');
    return name;
}

ZTRACE__SMALL void ztrace__report_refusal(unsigned source, int error) {
    char text[256];
    ztrace__out out = ztrace__out_to(text, sizeof text - 1);
    ztrace__text name = ztrace__counter_name(source);
    ztrace__put_string(&out, source ? "cannot count " : "cannot sample");
    ztrace__put_bytes(&out, name.data, source ? name.size : 0);
    ztrace__put_string(&out, ": ");
    ztrace__put_string(&out, strerror(-error));
    ztrace__put_string(&out, source ? "; " : "; recording each thread's CPU time instead; ");
    ztrace__put_string(&out, ztrace__os_refusal(source, error));
    *out.at = 0;
    ztrace__note(text);
    if (ztrace__is_first_time(source) && !ztrace__sampling.keeps_off_stderr)
        ztrace__report("%s", text, 0);
}

ZTRACE__COLD void ztrace__close_sources(ztrace__sampler *sampler, uint32_t descriptors,
                                        uint32_t feeds) {
    ztrace__os_close_sources(sampler, descriptors);
    ztrace__os_release_feeds(sampler, feeds);
}

/* Returns 0 if smaller buffers are worth a try. Waits' details come only where they are allowed. */
ZTRACE__SMALL int ztrace__open_sources(ztrace__sampler *sampler, uint32_t wanted, uint32_t hz,
                                       uint32_t cpus) {
    for (unsigned source = 0; source < ZTRACE__SOURCES; source++) {
        uint32_t descriptors = sampler->descriptor_count, feeds = sampler->feed_count;
        int error = wanted >> source & 1 ? ztrace__os_open_source(sampler, source, hz, cpus) : 0;
        if (!error)
            continue;
        if (error == -ENOMEM && sampler->ring_size > ZTRACE__LEAST_RING)
            return 0;
        ztrace__close_sources(sampler, descriptors, feeds);
        if (source != ZTRACE__SWITCH_SOURCE && source != ZTRACE__WAKE_SOURCE)
            ztrace__report_refusal(source, error);
        if ((sampler->is_refused = !source) != 0)
            break;
    }
    return 1;
}

/* A copy of the stack is as large as lets a buffer last for a fortieth of a second. */
ZTRACE__SMALL void ztrace__size_copies(ztrace__sampler *sampler, uint32_t hz) {
    uint32_t size = sampler->ring_size * ZTRACE__RINGS_A_SECOND / hz & ~7U;
    size = ZTRACE__MIN(size, (uint32_t)ZTRACE__MOST_COPY);
    sampler->copy_size = ZTRACE__MAX(size, (uint32_t)ZTRACE__LEAST_COPY);
    uint64_t lasts = (uint64_t)(sampler->ring_size / sampler->copy_size) * (ZTRACE__SECOND / hz);
    sampler->longest_nap = (uint32_t)ZTRACE__MIN(lasts / 4, ZTRACE__LONGEST_NAP);
}

/* Another copy of the library may have got there first. */
ZTRACE__SMALL int ztrace__has_rival(const ztrace__sampler *sampler) {
    char buffer[ZTRACE__SYSTEM_NAME_SIZE];
    for (uint32_t i = 0; i < sampler->thread_count; i++)
        if (!ztrace__find_word(ztrace__os_thread_name(sampler->tids[i], buffer),
                               ZTRACE__SAMPLER_NAME))
            return 1;
    return 0;
}

/* A thread that is made meanwhile may inherit all of the events, some or none, so that starts over.
 */
ZTRACE__SMALL void ztrace__open_all(ztrace__sampler *sampler, uint32_t wanted, uint32_t hz,
                                    uint32_t cpus) {
    uint64_t threads = ztrace__os_list_threads(sampler);
    if (ztrace__has_rival(sampler)) {
        ztrace__note("another copy of ztrace in this process has the samples");
        return;
    }
    ztrace__os_settle_thread(ZTRACE__SAMPLER_NAME);
    ztrace__os_ask_for_prompt_turns();
    for (unsigned attempt = 1;; ztrace__close_sources(sampler, 0, 0)) {
        uint64_t before = threads;
        ztrace__size_copies(sampler, hz);
        if (!ztrace__open_sources(sampler, wanted, hz, cpus))
            sampler->ring_size /= 2;
        else if ((threads = ztrace__os_list_threads(sampler)) == before || sampler->is_refused ||
                 attempt++ == ZTRACE__OPENING_ATTEMPTS)
            return;
    }
}

ZTRACE__SMALL void ztrace__describe_machine(const ztrace__sampler *sampler, uint32_t cpus) {
    char text[128];
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__INFO_ENTRY);
    entry.texts[0] = ztrace__string("sampled");
    entry.texts[1] = ztrace__string(sampler->is_user_only ? "user time" : "user and kernel time");
    if (sampler->feed_count)
        ztrace__define(&entry);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        ztrace__out out = ztrace__out_to(text, sizeof text);
        ztrace__put_signed(&out, "cpu ", (int32_t)cpu);
        entry.texts[0] = ztrace__written(&out, text);
        ztrace__os_put_topology(&out, cpu);
        entry.texts[1] = ztrace__after(ztrace__written(&out, text), entry.texts[0].size);
        if (entry.texts[1].size)
            ztrace__define(&entry);
    }
}

ZTRACE__COLD void ztrace__start_sampler(ztrace__session *session, uint32_t hz) {
    ztrace__sampler *sampler = &session->sampler;
    uint32_t cpus = ztrace__os_cpu_limit();
    uint32_t wanted = (session->settings.counters + 1) * (1U << ZTRACE__FIRST_COUNTER) - 1;
    ztrace__entry site;
    for (unsigned source = ZTRACE__FIRST_COUNTER; wanted >> source; source++) {
        ztrace__new_entry(&site, ZTRACE__SITE_ENTRY);
        site.texts[0] = ztrace__counter_name(source);
        sampler->counter_sites[source] = wanted >> source & 1 ? ztrace__define_site(&site) : 0;
    }
    sampler->nap = (uint32_t)ZTRACE__MILLISECOND; /* it grows as far as the buffers allow */
    sampler->longest_nap = (uint32_t)ZTRACE__LONGEST_NAP;
    sampler->own_tid = ztrace__os_tid();
    sampler->is_refused = sampler->is_user_only = 0;
    sampler->collected_ns = sampler->load.ns = 0;
    for (sampler->ring_size = ZTRACE__FREE_RING;
         sampler->ring_size / ZTRACE__MOST_COPY * ZTRACE__RINGS_A_SECOND / 2 < hz &&
         sampler->ring_size * ZTRACE__MAX(cpus, 2U) < ZTRACE__LOCKED_MEMORY;)
        sampler->ring_size *= 2;
    ztrace__open_all(sampler, wanted, hz, cpus);
    if (ztrace__is_first_time(ZTRACE__SOURCES))
        ztrace__describe_machine(sampler, cpus);
    ZTRACE__RELEASE(&sampler->hz, hz);
}

ZTRACE__COLD void ztrace__halt_sampler(ztrace__session *session) {
    ztrace__sampler *sampler = &session->sampler;
    ztrace__os_close_sources(sampler, 0);
    ZTRACE__STORE(&sampler->hz_in_effect, 0U);
}

ZTRACE__COLD void ztrace__end_sampler(ztrace__session *session) {
    if (!ZTRACE__ACQUIRE(&session->sampler.hz))
        return;
    ztrace__collect(session, 1);
    ztrace__os_release_feeds(&session->sampler, 0);
    ZTRACE__RELEASE(&session->sampler.hz, 0U);
}

/* Collects, and follows a pause or a change of rate. Returns 0 if the life lock was not free. */
ZTRACE__SMALL int ztrace__update_sampler(ztrace__session *session, uint32_t hz, uint32_t wanted) {
    ztrace__sampler *sampler = &session->sampler;
    if (!ztrace__try_lock(&ztrace__process->life))
        return 0;
    if (hz != sampler->hz) {
        ztrace__halt_sampler(session);
        ztrace__end_sampler(session);
        ztrace__os_settle_thread("ztrace");
    } else if (wanted != sampler->hz_in_effect) {
        ztrace__os_enable_sources(wanted != 0);
    }
    ztrace__collect(session, 0);
    ztrace__unlock(&ztrace__process->life);
    return 1;
}

ZTRACE__COLD uint64_t ztrace__tend_sampler(ztrace__session *session) {
    ztrace__sampler *sampler = &session->sampler;
    uint32_t hz = (uint32_t)session->settings.sample_hz,
             wanted = ZTRACE__ORDERED_LOAD(&session->is_paused) ? 0 : hz;
    uint64_t idle = ztrace__os_monotonic() - ZTRACE__LOAD(&sampler->collected_ns);
    int is_due = hz != sampler->hz || wanted != sampler->hz_in_effect ||
                 (wanted && idle > ZTRACE__LOAD(&sampler->nap) / 2);
    if (sampler->hz && is_due && !ztrace__update_sampler(session, hz, wanted))
        return ZTRACE__MILLISECOND / 2;
    if (wanted && !sampler->hz)
        ztrace__start_sampler(session, hz);
    if (ZTRACE__SWAP(&sampler->hz_in_effect, wanted) != wanted)
        ztrace__os_wake(&sampler->hz_in_effect);
    if (wanted)
        return ZTRACE__LOAD(&sampler->nap);
    /* A resume that came while we were switching off found sampling on, and did not wake us. */
    return hz && !ZTRACE__ORDERED_LOAD(&session->is_paused) ? 0 : ZTRACE__LONGEST_NAP;
}

#else

ZTRACE__COLD uint64_t ztrace__tend_sampler(ztrace__session *session) {
    if (session->settings.sample_hz && ztrace__is_first_time(ZTRACE__CLOCK_SOURCE))
        ztrace__report("cannot sample on this system", NULL, 0);
    session->settings.sample_hz = 0;
    return ZTRACE__LONGEST_NAP;
}

ZTRACE__COLD void ztrace__collect(ztrace__session *session, int is_last) {
    (void)session, (void)is_last;
}

ZTRACE__COLD void ztrace__halt_sampler(ztrace__session *session) {
    (void)session;
}

ZTRACE__COLD void ztrace__end_sampler(ztrace__session *session) {
    (void)session;
}

#endif

ZTRACE__COLD void ztrace__await_sampler(ztrace__session *session) {
    uint32_t *word = &session->sampler.hz_in_effect;
    for (int turn = 0;
         turn < 100 && ZTRACE__LOAD(&session->settings.sample_hz) && !ZTRACE__ACQUIRE(word) &&
         !ZTRACE__LOAD(&session->is_paused) && ztrace__flusher_is_running();
         turn++) {
        ztrace__wake_flusher();
        ztrace__os_wait(word, 0, 10 * ZTRACE__MILLISECOND);
    }
    if (ZTRACE__LOAD(&session->settings.sample_hz) &&
        ZTRACE__LOAD(&session->settings.inline_flush) && ztrace__is_first_time(ZTRACE__SOURCES + 1))
        ztrace__report("cannot sample with ZTRACE_FLUSH=inline", NULL, 0);
    ztrace__print_reports();
}

/* The kernel's buffers go with the process. The caller has crashed, perhaps with the life lock or
 * on a small stack, so the flush thread does the work, and is given a second for it. */
ZTRACE__COLD void ztrace__await_last_samples(ztrace__session *session) {
    ztrace__sampler *sampler = &session->sampler;
    uint64_t began = ztrace__os_monotonic();
    while (ZTRACE__ACQUIRE(&sampler->hz_in_effect) &&
           ZTRACE__ACQUIRE(&sampler->collected_ns) < began &&
           ztrace__os_monotonic() - began < ZTRACE__SECOND) {
        ZTRACE__STORE(&sampler->nap, (uint32_t)ZTRACE__MILLISECOND / 10);
        ztrace__wake_flusher();
        ztrace__os_wait(&sampler->hz, ZTRACE__LOAD(&sampler->hz), ZTRACE__MILLISECOND / 4);
    }
}

/* A program that is to be sampled does not wait for its first event. */
ZTRACE__COLD void ztrace__sample_from_here(void) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return;
    if (ztrace__lasting.settings.sample_hz)
        ztrace__running_session();
    ztrace__leave_and_watch(&guard);
}

/* Linux: how a program that has ztrace meets the copy that `ztrace record` preloads, which starts
 * first. That copy finds the note, leaves the sampling to this one, and is then offered this one's
 * functions, so that allocations, locks and samples share a trace with the zones. */
#ifndef ZTRACE__OS_LINUX_PRELOADED_H
#define ZTRACE__OS_LINUX_PRELOADED_H


/* Other versions of the library see this: a change needs a new name for ztrace__offer_1. */
typedef struct ztrace__tracer {
    uint32_t (*define)(uint32_t *id, const ztrace__source *source);
    void (*emit)(uint64_t code, const uint64_t *values, const char *text, size_t size);
    void (*sample_from_here)(void);
} ztrace__tracer;

static const ztrace__tracer ztrace__this_tracer = {ztrace__register, ztrace__emit,
                                                   ztrace__sample_from_here};

#if defined(__linux__) && !defined(ZTRACE__PRELOADED)
ZTRACE__LIBC void ztrace__offer_1(const ztrace__tracer *tracer)
    __attribute__((weak, visibility("default")));

__attribute__((used, section(".note.ztrace"), aligned(4))) static const struct {
    uint32_t name_size, size, type;
    char name[8];
} ztrace__elf_note = {7, 0, 0, "ztrace"};

ZTRACE__SMALL int ztrace__meet_preloaded(void) {
    if (ztrace__offer_1)
        ztrace__offer_1(&ztrace__this_tracer);
    return 1;
}
#else
/* Returns whether this copy is to start by itself. */
ZTRACE__SMALL int ztrace__meet_preloaded(void) {
#ifdef ZTRACE__PRELOADED
    return 0;
#else
    (void)ztrace__this_tracer;
    return 1;
#endif
}
#endif

#endif

ZTRACE__SMALL void ztrace__sample_on_load(void) {

    ztrace__text rate = ztrace__trim(ztrace__string(ztrace__variable("ZTRACE_SAMPLE_HZ")));
    if (ztrace__meet_preloaded() && rate.size)
        ztrace__sample_from_here();
}

#endif

/* Once main has called pthread_exit, libc runs exit in the last thread to end. A thread started by
 * an exit handler would be the last again, and cut the first exit short. */
ZTRACE__SMALL void ztrace__start_no_more_threads(void) {
    ZTRACE__STORE(&ztrace__process->flusher.cannot_start, 1);
}

/* The thread's name is final, as its id may soon be another's. When main calls pthread_exit, the
 * flush thread makes way for one that shares the descriptors. */
ZTRACE__SMALL void ztrace__at_thread_exit(void *unused) {
    ztrace_fiber_leave();
    ztrace__stream *stream = (ztrace__stream *)ztrace__this_ring;
    ztrace__guard guard;
    (void)unused;
    if (!ztrace__enter_life(&guard, 0))
        return;
    if (stream && stream->is_in_use) {
        ztrace__read_system_name(stream);
        ZTRACE__STORE(&stream->is_named, 1);
    }
    if (ztrace__os_is_main_thread()) {
        if (!ZTRACE__SWAP(&ztrace__process->main_has_exited, 1))
            atexit(ztrace__start_no_more_threads);
        if (ztrace__process->session)
            ztrace__end_flusher(ztrace__process->session);
    }
    ztrace__leave_and_watch(&guard);
}

/* Only once no other thread runs. */
ZTRACE__SMALL int ztrace__is_any_lock_held(void) {
    const ztrace__process_state *process = ztrace__process;
    const ztrace__session *session = process->session;
    ztrace__lock held =
        process->life | process->voice_lock | process->report_lock | process->flusher.lock;
    held |= session ? session->growth | session->output | session->tending : 0;
    for (unsigned i = 0; i < ZTRACE__MAX_ENCODERS; i++)
        held |= process->encoders[i].lock;
    ZTRACE__EACH_STREAM(stream) {
        held |= stream->lock;
    }
    return held != 0;
}

ZTRACE__SMALL void ztrace__at_exit(void *unused) {
    ztrace__guard guard;
    (void)unused;
    ztrace__os_remove_hooks();
    if (ztrace__is_muted(ztrace__this_ring))
        ztrace__this_ring = NULL; /* the flush thread has turned out to be the last */
    if (!ztrace__is_set_up()) {
        ZTRACE__STORE(&ztrace__lasting.has_exited, 1);
        return;
    }
    /* A killed thread's work is half done, so the files are left as any kill leaves them. */
    if (ztrace__os_has_killed_threads() && ztrace__is_any_lock_held()) {
        ztrace__switch_off();
        return;
    }
    /* A vfork child that calls exit must leave its parent's trace alone. */
    if (ztrace__process->pid != ztrace__os_pid() || !ztrace__enter_life(&guard, 0))
        return;
    ztrace__session *session = ztrace__process->session;
    if (session && !session->is_stopped) {
        ztrace__stream *stream = ztrace__own_stream(&guard);
        int is_at_rest = stream && ZTRACE__LOAD(&stream->ring.gate) <= ZTRACE__GATE_OUT_OF_LINE;
        ztrace__finish_for_exit(session, is_at_rest ? stream : NULL);
        if (is_at_rest) {
            stream->has_chores = 1;
            ZTRACE__STORE(&stream->ring.gate, stream->resting_gate);
        }
    }
    ZTRACE__STORE(&ztrace__lasting.has_exited, 1);
    ztrace__leave_life(&guard);
}

ZTRACE__CONSTRUCTOR ZTRACE__FN void ztrace__on_load(void) {
    ztrace__guard guard;
    ztrace__enter(&guard);
    ztrace__note_beginning();
    ztrace__os_add_hooks(ztrace__in_forked_child, ztrace__at_thread_exit);
    ztrace__os_hook_this_thread();
    if (!ztrace__os_is_main_thread())
        ztrace__lasting.misses_main = 1;
    ztrace__leave(&guard);
    ztrace__sample_on_load();
}

ZTRACE__DESTRUCTOR ZTRACE__FN void ztrace__on_unload(void) {
    ztrace__os_run_last(ztrace__at_exit);
}

#endif
/* The public functions about the calling thread. */
#ifndef ZTRACE__THREAD_H
#define ZTRACE__THREAD_H


/* As ztrace__own_stream, but never a fiber's. */
ZTRACE__COLD ztrace__stream *ztrace__thread_stream(ztrace__guard *guard) {
    ztrace__ring *ring = guard->ring;
    int is_in_fiber = (guard->ring = ztrace__thread_ring(ring)) != ring;
    ztrace__stream *stream = ztrace__own_stream(guard);
    if (is_in_fiber) {
        ((ztrace__stream *)ring)->host = guard->ring;
        guard->ring = ring;
    }
    return stream;
}

/* Does now whatever a later event might have had to wait for. */
ZTRACE__SMALL int ztrace__provide_for(ztrace__stream *stream, ztrace__session *session) {
    if (!stream || !ztrace__side_stream(stream))
        return -1;
    if (!stream->never_waits)
        ztrace__process->reserve +=
            ztrace__process->reserve ? ZTRACE__RESERVE_BLOCKS / 8 : ZTRACE__RESERVE_BLOCKS;
    ztrace__process->reserve = ZTRACE__MIN(ztrace__process->reserve, 16U * ZTRACE__RESERVE_BLOCKS);
    ZTRACE__STORE(&session->reserve, ztrace__process->reserve);
    ztrace__grow_pool(session, session->reserve);
    ztrace__look_ahead(session);
    ztrace__start_flusher(session);
    if (!ztrace__flusher_is_running())
        return -1;
    for (; stream; stream = stream->side) {
        ztrace__join_session(stream, session);
        stream->never_waits = 1;
    }
    return 0;
}

ZTRACE__SMALL_API int ztrace_thread_never_wait(void) {
    ztrace__guard guard;
    if (!ztrace__set_up())
        return -1;
    ztrace__prepare_unwinding(ZTRACE__CALLER());
    if (!ztrace__enter_life(&guard, 1))
        return -1;
    ztrace__session *session = ztrace__running_session();
    int result = session ? ztrace__provide_for(ztrace__thread_stream(&guard), session) : -1;
    if (!result)
        ((ztrace__stream *)guard.ring)->never_waits = 1; /* it may be a fiber's */
    ztrace__leave_life(&guard);
    return result;
}

ZTRACE__SMALL_API void ztrace_thread_name(const char *name) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 0))
        return;
    ztrace__stream *stream = ztrace__thread_stream(&guard);
    if (stream) {
        if (ztrace__string(name).size > sizeof stream->identity.name)
            ztrace__intern(ZTRACE__NOTE_ENTRY,
                           ztrace__string("a thread's name longer than 96 bytes was cut"));
        ZTRACE__STORE(&stream->is_named, name && *name);
        ztrace__rename(stream, ztrace__string(name));
        ztrace__read_system_name(stream);
    }
    ztrace__leave_life(&guard);
}

#endif

/* ZTRACE_AUTO: the hooks that -finstrument-functions calls. Each function gets a site that holds
 * only its address, which the tool turns into a name. */
#if defined(ZTRACE_AUTO) && !defined(ZTRACE__AUTO_H)
#define ZTRACE__AUTO_H

enum {
    ZTRACE__FUNCTION_SLOTS = 1 << 20
};

/* Sites by address, in the order of the code, so that few pages are touched. A slot holds the
 * complement of its key, with the site xored into the bits that chose the slot. */
static ztrace__shared64 ztrace__function_sites[ZTRACE__FUNCTION_SLOTS];

ZTRACE__INLINE ztrace__shared64 *ztrace__function_slot(uint64_t key) {
    return &ztrace__function_sites[key / 16 % ZTRACE__FUNCTION_SLOTS];
}

/* The site, or ZTRACE__FUNCTION_SLOTS or more if it is not there. */
ZTRACE__INLINE uint64_t ztrace__cached_function(uint64_t key) {
    uint64_t difference = ZTRACE__ACQUIRE(ztrace__function_slot(key)) ^ ~key;
    return difference >> 4 | difference << 60;
}

/* An address in a library that can be unloaded means nothing by itself, so its key is its frame. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__function_site(uintptr_t address) {
    int is_permanent = 0;
    if (ztrace__is_muted(ztrace__this_ring) || !ztrace__set_up())
        return 0;
    uint64_t frame = ztrace__frame_of(address, &is_permanent),
             key = is_permanent ? address : frame | 1ULL << 61;
    uint64_t site = ztrace__cached_function(key);
    if (site >= ZTRACE__FUNCTION_SLOTS) {
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__SITE_ENTRY);
        entry.numbers[3] = frame;
        site = ztrace__define_site(&entry);
        if (site < ZTRACE__FUNCTION_SLOTS)
            ZTRACE__RELEASE(ztrace__function_slot(key), ~key ^ site << 4);
    }
    return (uint32_t)site;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__enter_function(const void *function) {
    ztrace__begin(ztrace__function_site((uintptr_t)function), ZTRACE__BY_SCOPE, function, 0);
}

#ifdef __cplusplus
extern "C" {
#endif

ZTRACE__UNTRACED void __cyg_profile_func_enter(void *function, void *caller);
ZTRACE__UNTRACED void __cyg_profile_func_exit(void *function, void *caller);

__attribute__((used)) void __cyg_profile_func_enter(void *function, void *caller) {
    (void)caller;
    if (ztrace__is_off())
        return;
    uint64_t site = ztrace__cached_function((uintptr_t)function);
    if (ZTRACE__UNLIKELY(site >= ZTRACE__FUNCTION_SLOTS) ||
        ZTRACE__UNLIKELY(!ztrace__try_begin((uint32_t)site, ZTRACE__BY_SCOPE, function, 0)))
        ztrace__enter_function(function);
}

__attribute__((used)) void __cyg_profile_func_exit(void *function, void *caller) {
    (void)caller;
    ztrace__end_scope(function);
}

#ifdef __cplusplus
}
#endif

#endif
/* Fibers. Each has a stream, and entering it makes that the thread's, so its open zones go with it
 * from thread to thread. A forked child inherits the names, and makes new streams as it needs them.
 */
#ifndef ZTRACE__FIBER_H
#define ZTRACE__FIBER_H

/* The functions of event_api.h, but for fibers, messages and pictures. Each is the frame that a
 * stack starts outside of.
 */
#ifndef ZTRACE__PLAIN_EVENTS_H
#define ZTRACE__PLAIN_EVENTS_H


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

enum {
    ZTRACE__MAX_FIBERS = ZTRACE__UNTOUCHED_IS_FREE ? 1 << 20 : 1 << 16
};

typedef struct ztrace__fiber {
    ztrace__stream *stream; /* NULL if the id is free */
    uint32_t next_free, name_size;
    char name[ZTRACE__NAME_WORDS * 8];
} ztrace__fiber;

/* Changed with the life lock. */
static struct {
    ztrace__fiber *all;
    uint32_t last, first_free;
} ztrace__fibers;

ZTRACE__FN ztrace__fiber *ztrace__fiber_of(ztrace_fiber_id id) {
    return id - 1 < ZTRACE__ACQUIRE(&ztrace__fibers.last) && ztrace__fibers.all[id - 1].stream
               ? &ztrace__fibers.all[id - 1]
               : NULL;
}

/* With the life lock. Joining now spares a thread that never waits from doing so. */
ZTRACE__COLD int ztrace__give_stream(ztrace__fiber *fiber) {
    ztrace__stream *stream = fiber->stream;
    ztrace__session *session = ztrace__process->session;
    if (!stream || !stream->is_in_use) {
        if (!(stream = ztrace__new_stream(ZTRACE__FIBER_STREAM, 0)))
            return 0;
        if (session && !session->is_stopped)
            ztrace__join_session(stream, session);
        ZTRACE__STORE(&stream->ring.gate, stream->resting_gate);
        fiber->stream = stream;
    }
    ztrace__rename(stream, ztrace__text_of(fiber->name, fiber->name_size));
    return 1;
}

ZTRACE__FN int ztrace__name_fiber(ztrace__fiber *fiber, const char *name) {
    ztrace__text kept = ztrace__cut(ztrace__string(name), sizeof fiber->name);
    if (name && name[kept.size])
        ztrace__intern(ZTRACE__NOTE_ENTRY,
                       ztrace__string("a fiber's name longer than 96 bytes was cut"));
    memcpy(fiber->name, kept.data, fiber->name_size = (uint32_t)kept.size);
    return ztrace__give_stream(fiber);
}

/* With the life lock. */
ZTRACE__FN ztrace_fiber_id ztrace__new_fiber(const char *name) {
    ztrace_fiber_id id =
        ztrace__fibers.first_free ? ztrace__fibers.first_free : ztrace__fibers.last + 1;
    if (!ztrace__fibers.all)
        ztrace__fibers.all =
            (ztrace__fiber *)ztrace__os_reserve(ZTRACE__MAX_FIBERS * sizeof(ztrace__fiber));
    if (!ztrace__fibers.all || id > ZTRACE__MAX_FIBERS ||
        !ztrace__name_fiber(&ztrace__fibers.all[id - 1], name))
        return 0;
    ztrace__fibers.first_free = ztrace__fibers.all[id - 1].next_free;
    ZTRACE__RELEASE(&ztrace__fibers.last, ZTRACE__MAX(id, ztrace__fibers.last));
    return id;
}

ZTRACE__SMALL_API ztrace_fiber_id ztrace_fiber(const char *name) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 0))
        return 0;
    ztrace_fiber_id id = ztrace__new_fiber(name);
    ztrace__leave_life(&guard);
    if (!id)
        ztrace__note(
            ZTRACE__UNTOUCHED_IS_FREE
                ? "fibers past the limit of 1,048,576, or of memory, were recorded as their threads"
                : "fibers past the limit of 65,536, or of memory, were recorded as their threads");
    return id;
}

ZTRACE__SMALL_API void ztrace_fiber_name(ztrace_fiber_id id, const char *name) {
    ztrace__guard guard;
    ztrace__fiber *fiber = ztrace__fiber_of(id);
    if (fiber && ztrace__enter_life(&guard, 0)) {
        ztrace__name_fiber(fiber, name);
        ztrace__leave_life(&guard);
    }
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_fiber_leave(void) {
    ztrace__ring *own = ztrace__thread_ring(ztrace__this_ring);
    if (own == ztrace__this_ring)
        return;
    ztrace__this_ring = own;
    ztrace__record_values(0, 0, 0, ZTRACE__CODE(ZTRACE__FIBER_LEAVE, 0, 0), 0, NULL);
}

/* Gives the fiber a stream in this process, and that an id in this trace. Returns 0 if it cannot.
 */
ZTRACE__COLD int ztrace__ready_fiber(ztrace__fiber *fiber) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return 0;
    ztrace__session *session = ztrace__is_off() ? NULL : ztrace__running_session();
    int has_stream = ztrace__give_stream(fiber);
    if (has_stream && session)
        ztrace__join_session(fiber->stream, session);
    if (has_stream)
        ZTRACE__STORE(&fiber->stream->ring.gate, fiber->stream->resting_gate);
    ztrace__leave_life(&guard);
    return has_stream;
}

ZTRACE__FN int ztrace__is_ready(const ztrace__stream *stream) {
    return stream->is_in_use &&
           (ztrace__is_off() || (stream->session && !ZTRACE__LOAD(&stream->session->is_stopped)));
}

/* It switches even while nothing is recorded, so that a later start finds the right stream. */
ZTRACE_API ZTRACE__NOINLINE void ztrace_fiber_enter(ztrace_fiber_id id) {
    ztrace__fiber *fiber = ztrace__fiber_of(id);
    ztrace_fiber_leave();
    if (!fiber || ztrace__is_muted(ztrace__this_ring) ||
        (!ztrace__is_ready(fiber->stream) && !ztrace__ready_fiber(fiber)))
        return;
    ztrace__stream *stream = fiber->stream;
    ztrace__record_values(stream->identity.stream, 0, 0, ZTRACE__CODE(ZTRACE__FIBER_ENTER, 0, 1), 0,
                          NULL);
    stream->host = ztrace__this_ring;
    stream->never_waits = stream->host && ((ztrace__stream *)stream->host)->never_waits;
    ZTRACE__BARRIER();
    ztrace__this_ring = &stream->ring;
}

ZTRACE__SMALL_API void ztrace_fiber_destroy(ztrace_fiber_id id) {
    ztrace__guard guard;
    ztrace__fiber *fiber = ztrace__fiber_of(id);
    if (fiber && ztrace__this_ring == &fiber->stream->ring)
        ztrace_fiber_leave();
    if (!fiber || !ztrace__enter_life(&guard, 0))
        return;
    if (fiber->stream->is_in_use)
        ztrace__retire(fiber->stream);
    fiber->stream = NULL;
    fiber->next_free = ztrace__fibers.first_free;
    ztrace__fibers.first_free = id;
    ztrace__leave_life(&guard);
}

#endif
/* ztrace_frame_image: thins a picture, and records it a band (format/picture.h) at a time. */
#ifndef ZTRACE__FRAME_IMAGE_H
#define ZTRACE__FRAME_IMAGE_H

/* A frame's picture, in bands of four rows. A band is a row of 4 by 4 tiles, each its darkest
 * pixel, its brightest, and for every pixel which of four steps from one to the other is nearest.
 */
#ifndef ZTRACE__PICTURE_H
#define ZTRACE__PICTURE_H


enum {
    ZTRACE__PICTURE_SIDE = 320,
    ZTRACE__TILE_BYTES = 10,
    ZTRACE__BAND_BYTES = ZTRACE__PICTURE_SIDE / 4 * ZTRACE__TILE_BYTES,
    ZTRACE__BAND_RGB_BYTES = 4 * ZTRACE__PICTURE_SIDE * 3
};

ZTRACE__INLINE uint32_t ztrace__pixel_at(const uint8_t bytes[4]) {
    return bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;
}

/* The loops are of a shape that compilers turn into vector code. */
ZTRACE__INLINE void ztrace__put_tile(uint8_t tile[ZTRACE__TILE_BYTES], const uint32_t pixels[16]) {
    static const uint16_t places[8] = {1, 4, 16, 64, 256, 1024, 4096, 16384};
    int16_t lights[16], darkest = INT16_MAX, brightest = 0; /* brightness << 4 | the pixel */
    for (uint32_t i = 0; i < 16; i++)
        lights[i] =
            (int16_t)((2 * (pixels[i] & 255) + 5 * (pixels[i] >> 8 & 255) + (pixels[i] >> 16 & 255))
                          << 4 |
                      i);
    for (size_t i = 0; i < 16; i++) {
        darkest = ZTRACE__MIN(darkest, lights[i]);
        brightest = ZTRACE__MAX(brightest, lights[i]);
    }
    int sixth = ((brightest >> 4) - (darkest >> 4)) * 16 / 6;
    const int16_t low = (int16_t)((darkest | 15) + sixth), middle = (int16_t)(low + 2 * sixth),
                  high = (int16_t)(low + 4 * sixth);
    for (size_t part = 0; part < 3; part++) {
        tile[part] = (uint8_t)(pixels[darkest & 15] >> 8 * part);
        tile[3 + part] = (uint8_t)(pixels[brightest & 15] >> 8 * part);
    }
    for (size_t half = 0; half < 2; half++) {
        const int16_t *eight = lights + 8 * half;
        uint16_t steps = 0;
        for (size_t i = 0; i < 8; i++)
            steps =
                (uint16_t)(steps + places[i] * (uint16_t)((eight[i] > low) + (eight[i] > middle) +
                                                          (eight[i] > high)));
        tile[6 + 2 * half] = (uint8_t)steps;
        tile[7 + 2 * half] = (uint8_t)(steps >> 8);
    }
}

/* Gives the band that begins at `row` as whole rows of RGB bytes. Returns how many bytes: none if
 * the numbers make no sense. */
ZTRACE__FN size_t ztrace__get_band(ztrace__text tiles, uint64_t width, uint64_t height,
                                   uint64_t row, uint8_t *rgb) {
    size_t size = 0;
    if (width > ZTRACE__PICTURE_SIDE || row >= height ||
        tiles.size < (width + 3) / 4 * ZTRACE__TILE_BYTES)
        return 0;
    for (size_t y = 0; y < ZTRACE__MIN(height - row, 4); y++) {
        for (size_t x = 0; x < width; x++) {
            const uint8_t *tile = (const uint8_t *)tiles.data + x / 4 * ZTRACE__TILE_BYTES;
            unsigned step = (unsigned)tile[6 + y] >> 2 * (x % 4) & 3;
            for (size_t part = 0; part < 3; part++)
                rgb[size++] = (uint8_t)((tile[part] * (3 - step) + tile[3 + part] * step) / 3);
        }
    }
    return size;
}

#endif

/* Takes every `step`th pixel of four rows, tile by tile. The last tile repeats the last column. */
ZTRACE__INLINE void ztrace__gather_band(uint32_t *pixels, const uint8_t *const rows[4], size_t step,
                                        size_t last_column) {
    for (size_t x = 0; x <= (last_column | 3); x++) {
        size_t column = 4 * step * ZTRACE__MIN(x, last_column);
        uint32_t *to = pixels + x / 4 * 16 + x % 4;
        to[0] = ztrace__pixel_at(rows[0] + column);
        to[4] = ztrace__pixel_at(rows[1] + column);
        to[8] = ztrace__pixel_at(rows[2] + column);
        to[12] = ztrace__pixel_at(rows[3] + column);
    }
}

/* The cost does not grow with the picture. */
ZTRACE_API void ztrace_frame_image(const void *top_row, uint32_t width, uint32_t height,
                                   int32_t stride, uint32_t frames_ago) {
    uint32_t pixels[4 * ZTRACE__PICTURE_SIDE];
    uint8_t band[ZTRACE__BAND_BYTES];
    if (!top_row || !width || !height || ztrace__is_off())
        return;
    size_t step = (ZTRACE__MAX(width, height) - 1) / ZTRACE__PICTURE_SIDE + 1,
           last_column = (width - 1) / step, last_row = (height - 1) / step,
           tiles = last_column / 4 + 1;
    ptrdiff_t down = (ptrdiff_t)step * (stride ? stride : 4 * (ptrdiff_t)width);
    for (size_t y = 0; y <= last_row; y += 4) {
        const uint64_t values[4] = {last_column + 1, last_row + 1, y, frames_ago};
        const uint8_t *rows[4];
        for (size_t i = 0; i < 4; i++)
            rows[i] = (const uint8_t *)top_row + (ptrdiff_t)ZTRACE__MIN(y + i, last_row) * down;
        ztrace__gather_band(pixels, rows, step, last_column);
        for (size_t i = 0; i < tiles; i++)
            ztrace__put_tile(band + i * ZTRACE__TILE_BYTES, pixels + 16 * i);
        ztrace__emit(ZTRACE__CODE(ZTRACE__FRAME_IMAGE, 0, 4) | ZTRACE__WITH_TEXT, values,
                     (const char *)band, tiles * ZTRACE__TILE_BYTES);
    }
}

#endif
/* ztrace_message and the functions of language_api.h. */
#ifndef ZTRACE__LANGUAGE_H
#define ZTRACE__LANGUAGE_H


/* A NUL at the end, as of a size taken with sizeof, would make a text look like a message's list of
 * strings. */
ZTRACE__FN ztrace__text ztrace__sized(const char *data, size_t size) {
    size = data ? size : 0;
    while (size && !data[size - 1])
        size--;
    return ztrace__text_of(size ? data : "", size);
}

/* Keeps a byte more than any name may have, so that whoever takes it notes the cut. */
typedef char ztrace__name_copy[ZTRACE__MAX_ENTRY_TEXT + 2];

ZTRACE__FN ZTRACE__NOINLINE const char *ztrace__terminated(const char *data, size_t size,
                                                           ztrace__name_copy copy) {
    size = data ? ZTRACE__MIN(size, sizeof(ztrace__name_copy) - 1) : 0;
    copy[size] = 0;
    memcpy(copy, size ? data : "", size);
    return copy;
}

ZTRACE_API ZTRACE__NOINLINE ztrace_site_id ztrace_site_n(const char *name, size_t name_size,
                                                         const char *function, size_t function_size,
                                                         const char *file, size_t file_size,
                                                         uint32_t line, const char *category,
                                                         size_t category_size, uint64_t options) {
    ztrace__entry site;
    ztrace__new_entry(&site, ZTRACE__SITE_ENTRY);
    site.numbers[1] = line;
    site.numbers[2] = options;
    site.texts[0] = ztrace__sized(name, name_size);
    site.texts[1] = ztrace__sized(function, function_size);
    site.texts[2] = ztrace__sized(file, file_size);
    site.texts[3] = ztrace__sized(category, category_size);
    return ztrace__define_site(&site);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__record_sized(const char *data, size_t size, uint64_t code,
                                                      uint64_t first, uint64_t second) {
    uint64_t values[2] = {first, second};
    ztrace__text text = ztrace__sized(data, size);
    ztrace__emit(code | ZTRACE__WITH_TEXT, values, text.data, text.size);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_zone_text_n(const char *text, size_t size) {
    ztrace__record_sized(text, size, ZTRACE__CODE(ZTRACE__ZONE_TEXT, 0, 0), 0, 0);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_zone_name_n(const char *name, size_t size) {
    if (name && size && *name)
        ztrace__record_sized(name, size, ZTRACE__CODE(ZTRACE__ZONE_NAME, 0, 0), 0, 0);
}

ZTRACE__SMALL_API void ztrace_lock_name_n(uint64_t lock, const char *name, size_t size) {
    ztrace__record_sized(name, size, ZTRACE__CODE(ZTRACE__LOCK_NAME, 0, 1), lock, 0);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_track_begin_n(ztrace_track_id track, const char *name,
                                                      size_t size, uint64_t ns) {
    ztrace__record_sized(name, size, ZTRACE__CODE(ZTRACE__TRACK_BEGIN, 0, 2), track, ns);
}

ZTRACE__SMALL_API void ztrace_app_info_n(const char *key, size_t key_size, const char *value,
                                         size_t value_size) {
    ztrace__name_copy copies[2];
    ztrace__define_info(ztrace__terminated(key, key_size, copies[0]),
                        ztrace__terminated(value, value_size, copies[1]));
}

ZTRACE__SMALL_API void ztrace_thread_name_n(const char *name, size_t size) {
    ztrace__name_copy copy;
    ztrace_thread_name(ztrace__terminated(name, size, copy));
}

ZTRACE__SMALL_API ztrace_fiber_id ztrace_fiber_n(const char *name, size_t size) {
    ztrace__name_copy copy;
    return ztrace_fiber(ztrace__terminated(name, size, copy));
}

ZTRACE__SMALL_API ztrace_track_id ztrace_gpu_n(const char *name, size_t size) {
    ztrace__name_copy copy;
    return ztrace__define_track(0, ztrace__terminated(name, size, copy), 1);
}

ZTRACE__SMALL_API ztrace_track_id ztrace_track_in_n(ztrace_track_id group, const char *name,
                                                    size_t size) {
    ztrace__name_copy copy;
    return ztrace__define_track(group, ztrace__terminated(name, size, copy), 0);
}

/* A zone's begin, a message, or an event with two values. With no stack of the script's it gets the
 * machine's, if its site asks for one. `first` and `second` are a message's text and size. */
ZTRACE__HOT void ztrace__record_script(uint64_t code, uint64_t first, uint64_t second,
                                       const ztrace_site_id *stack, size_t depth,
                                       const ztrace__caller *caller) {
    uint64_t values[2] = {first, second}, frames[ZTRACE__DEFAULT_FRAMES + 1];
    if (ztrace__is_off())
        return;
    ztrace__full_event event = ztrace__event_of(code, values);
    uint32_t count = stack ? (uint32_t)ZTRACE__MIN(depth, ZTRACE__COUNT(frames)) : 0;
    for (uint32_t i = 0; i < count; i++)
        frames[i] = ztrace__checked_site(stack[i]);
    frames[ZTRACE__DEFAULT_FRAMES] = ZTRACE__FRAME_CUT;
    event.record.code |= count ? ZTRACE__WITH_STACK : 0;
    event.record.frames = frames;
    event.record.frame_count = count;
    if (ZTRACE__CODE_KIND(code) == ZTRACE__MESSAGE) {
        ztrace__text text = ztrace__sized((const char *)(uintptr_t)first, (size_t)second);
        ztrace__give_text(&event, text.data, text.size);
    }
    if (ZTRACE__CODE_KIND(code) == ZTRACE__ZONE)
        ztrace__begin_event(&event, ZTRACE__BY_CALL, &ztrace__called_scope, caller);
    else
        ztrace__record_event(&event, caller);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration cannot have them. */
#define ZTRACE__SCRIPT(declaration, kind, site, count, first, second, stack, depth)         \
    ZTRACE_API ZTRACE__NOINLINE void declaration {                                          \
        ztrace__caller caller = ZTRACE__CALLER();                                           \
        ztrace__record_script(ZTRACE__CODE(kind, ztrace__checked_site(site), count), first, \
                              second, stack, depth, &caller);                               \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
ZTRACE__SCRIPT(ztrace_message(ztrace_site_id site, const char *text), ZTRACE__MESSAGE, site, 0, (uintptr_t)text, text ? strlen(text) : 0, NULL, 0)
ZTRACE__SCRIPT(ztrace_message_n(ztrace_site_id site, const char *text, size_t size), ZTRACE__MESSAGE, site, 0, (uintptr_t)text, size, NULL, 0)
ZTRACE__SCRIPT(ztrace_script_message(ztrace_site_id site, const char *text, size_t size, const ztrace_site_id *stack, size_t depth), ZTRACE__MESSAGE, site, 0, (uintptr_t)text, size, stack, depth)
ZTRACE__SCRIPT(ztrace_script_begin(ztrace_site_id site, const ztrace_site_id *stack, size_t depth), ZTRACE__ZONE, site, 0, 0, 0, stack, depth)
ZTRACE__SCRIPT(ztrace_script_alloc(ztrace_site_id pool, uint64_t address, uint64_t size, const ztrace_site_id *stack, size_t depth), ZTRACE__ALLOC, pool, 2, address, size, stack, depth)
/* clang-format on */

/* Beside the sampler's own it would count the same time twice, so it then goes to a counter. */
ZTRACE_API ZTRACE__NOINLINE void ztrace_script_sample(uint64_t ns, const ztrace_site_id *stack,
                                                      size_t depth) {
    const ztrace__stream *stream = (const ztrace__stream *)ztrace__this_ring;
    const ztrace__session *session =
        stream && !ztrace__is_muted(&stream->ring) ? stream->session : NULL;
    uint64_t code = ZTRACE__CODE(ZTRACE__SAMPLE, 0, 1);
    if (session && ZTRACE__ACQUIRE(&session->sampler.hz) && !session->sampler.is_refused)
        code = ZTRACE__CODE(ZTRACE__COUNTED, 0, 1) | ztrace_site("script", NULL, NULL, 0);
    ztrace__record_script(code, ns, 0, stack, depth, NULL);
}

/* Returns how many zones stay open. Claiming the stream first forgets those that a pause cut off.
 */
ZTRACE__COLD uint32_t ztrace__keep_zones(uint32_t most) {
    ztrace__stream *stream =
        ztrace__is_off()
            ? NULL
            : ztrace__claim_slowly(ztrace__stack_pointer() + ZTRACE__CALL_MARGIN, ZTRACE__TO_END);
    uint32_t depth;
    if (!stream)
        return 0;
    while ((depth = ztrace__depth(stream)) > most)
        ztrace__close_zone(stream, 0);
    ztrace__unclaim(stream, 1);
    return depth;
}

ZTRACE_API ZTRACE__NOINLINE uint32_t ztrace_depth(void) {
    return ztrace__keep_zones(UINT32_MAX);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_unwind_to(uint32_t depth) {
    ztrace__keep_zones(depth);
}

/* A stack is named by the code that was there when it was first stored, so all are stored anew.
 * With no trace yet there is no clock, and counting keeps the names in order. */
ZTRACE__SMALL_API void ztrace_code(ztrace_site_id site, uint64_t address, uint64_t size) {
    static uint64_t ticks;
    ztrace__guard guard;
    ztrace__entry code;
    ztrace__new_entry(&code, ZTRACE__CODE_ENTRY);
    code.numbers[0] = address;
    code.numbers[1] = size;
    code.numbers[2] = site;
    if (!ztrace__enter_life(&guard, 0))
        return;
    ztrace__session *session = ztrace__process->session;
    code.numbers[3] = ticks = session ? ztrace__read_clock(session).ticks : ticks + 1;
    if (session)
        ZTRACE__STORE(&session->generation, ZTRACE__ADD(&ztrace__process->last_epoch, 1U) + 1);
    ztrace__leave_life(&guard);
    ztrace__define(&code);
}

/* Entries are compared without their first number, so two more tell a part from all others. */
ZTRACE__SMALL_API void ztrace_source(const char *file, size_t file_size, const char *data,
                                     size_t size) {
    ztrace__text text = ztrace__sized(data, size);
    ztrace__entry part;
    ztrace__new_entry(&part, ZTRACE__SOURCE_ENTRY);
    part.numbers[1] = ztrace__hash(0, text.data, text.size);
    part.texts[0] = ztrace__sized(file, file_size);
    for (size_t at = 0; at < text.size; at += ZTRACE__MAX_ENTRY_TEXT) {
        part.numbers[0] = part.numbers[2] = at;
        part.texts[1] = ztrace__text_of(
            text.data + at, ZTRACE__MIN(text.size - at, (size_t)ZTRACE__MAX_ENTRY_TEXT));
        ztrace__define_once(&part);
    }
}

#endif
/* Messages and formatted zone texts. A call site's format is read once, into a plan in the registry
 * that says how to take each argument; format/conversion.h says how they are stored. */
#ifndef ZTRACE__MESSAGE_H
#define ZTRACE__MESSAGE_H

/* printf conversions, as the recorder and the tool must both read them.
 *
 * A message stores one value for each `*` and each numeric argument: integers extended to 64 bits,
 * doubles as their bits. Its strings follow one another in the text, each ended by a NUL. A text
 * that does not end with a NUL is the finished message. */
#ifndef ZTRACE__CONVERSION_H
#define ZTRACE__CONVERSION_H


enum {
    ZTRACE__NOT_GIVEN = -1,
    ZTRACE__FROM_ARGUMENT = -2,
    ZTRACE__WIDEST = 9999
};

#define ZTRACE__REAL_LETTERS "eEfFgGaA"

typedef struct ztrace__conversion {
    ztrace__text flags;
    int width, precision;
    char length; /* h, l, j, z, t or 0; H for hh and L for ll */
    char letter; /* 0 if only the program's own printf can do it */
} ztrace__conversion;

ZTRACE__FN ZTRACE__NOINLINE int ztrace__is_one_of(char letter, const char *letters) {
    return letter && strchr(letters, letter);
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__get_width(const char **at, int otherwise) {
    int width = 0;
    if (**at == '*') {
        ++*at;
        return ZTRACE__FROM_ARGUMENT;
    }
    for (; **at >= '0' && **at <= '9' && width <= ZTRACE__WIDEST / 10; ++*at)
        otherwise = width = width * 10 + (**at - '0');
    return otherwise;
}

/* `at` is just past the percent sign. Returns where the conversion ends. */
ZTRACE__FN const char *ztrace__get_conversion(const char *at, ztrace__conversion *conversion) {
    conversion->flags = ztrace__text_of(at, strspn(at, "-+ #0"));
    at += conversion->flags.size;
    conversion->width = ztrace__get_width(&at, ZTRACE__NOT_GIVEN);
    conversion->precision = ZTRACE__NOT_GIVEN;
    if (*at == '.') {
        at++;
        conversion->precision = ztrace__get_width(&at, 0);
    }
    char length = (char)(ztrace__is_one_of(*at, "hljzt") ? *at++ : 0);
    const char *letters = !length         ? "diouxXcsp%" ZTRACE__REAL_LETTERS
                          : length == 'l' ? "diouxX" ZTRACE__REAL_LETTERS
                                          : "diouxX";
    if (*at == length && ztrace__is_one_of(length, "hl")) {
        length = *at++ == 'h' ? 'H' : 'L';
        letters = "diouxX";
    }
    conversion->length = length;
    conversion->letter = (char)(ztrace__is_one_of(*at, letters) ? *at++ : 0);
    return at;
}

#endif

#include <stdarg.h>
#include <stdio.h>

/* A plan's steps. A string's is its precision, or one of the two before. */
enum {
    ZTRACE__TAKE_NO_MORE = -7,
    ZTRACE__TAKE_INT,
    ZTRACE__TAKE_UNSIGNED,
    ZTRACE__TAKE_WIDE,
    ZTRACE__TAKE_DOUBLE,
    ZTRACE__TAKE_LIMITED_STRING = ZTRACE__FROM_ARGUMENT,
    ZTRACE__TAKE_STRING = ZTRACE__NOT_GIVEN
};

enum {
    ZTRACE__NO_PLAN = 1 /* no offset in the registry: the message is formatted at once */
};

ZTRACE__FN int ztrace__step_for(const ztrace__conversion *conversion) {
    char letter = conversion->letter, length = conversion->length;
    size_t size = length == 'l'                                     ? sizeof(long)
                  : length == 'L' || length == 'j'                  ? sizeof(long long)
                  : length == 'z' || length == 't' || letter == 'p' ? sizeof(size_t)
                                                                    : sizeof(int);
    if (letter == 's')
        return conversion->precision;
    if (ztrace__is_one_of(letter, ZTRACE__REAL_LETTERS))
        return ZTRACE__TAKE_DOUBLE;
    if (size == sizeof(uint64_t))
        return ZTRACE__TAKE_WIDE;
    return letter == 'd' || letter == 'i' ? ZTRACE__TAKE_INT : ZTRACE__TAKE_UNSIGNED;
}

/* Returns its offset in the registry, where its first step, a 0, marks it as private. */
ZTRACE__COLD uint32_t ztrace__make_plan(const char *format) {
    int16_t steps[ZTRACE__MAX_VALUES + 4] = {ZTRACE__PRIVATE_ENTRY};
    uint32_t count = 1;
    if (strlen(format) > ZTRACE__MAX_ENTRY_TEXT)
        return ZTRACE__NO_PLAN;
    while ((format = strchr(format, '%')) != NULL) {
        ztrace__conversion conversion;
        format = ztrace__get_conversion(format + 1, &conversion);
        if (conversion.width == ZTRACE__FROM_ARGUMENT)
            steps[count++] = ZTRACE__TAKE_INT;
        if (conversion.precision == ZTRACE__FROM_ARGUMENT)
            steps[count++] = ZTRACE__TAKE_INT;
        if (conversion.letter != '%')
            steps[count++] = (int16_t)ztrace__step_for(&conversion);
        if (!conversion.letter || count > ZTRACE__MAX_VALUES + 1)
            return ZTRACE__NO_PLAN;
    }
    steps[count++] = ZTRACE__TAKE_NO_MORE;
    uint32_t offset =
        ztrace__take_space(((uint32_t)sizeof(ztrace__definition) + 2 * count + 3) & ~3U);
    if (!offset)
        return ZTRACE__NO_PLAN;
    memcpy(ztrace__definition_at(offset) + 1, steps, 2 * count);
    ZTRACE__RELEASE(&ztrace__definition_at(offset)->size, 1U);
    return offset;
}

/* Reads no further than printf would. Room is kept for the NULs of all the strings to come. */
ZTRACE__FN ZTRACE__NOINLINE size_t ztrace__add_string(char *text, size_t size, const char *string,
                                                      int precision) {
    size_t limit = ZTRACE__MAX_TEXT - ZTRACE__MAX_VALUES, room = size < limit ? limit - size : 0;
    size_t most = ZTRACE__MIN((size_t)precision, room + 1), length = 0;
    if (!string)
        string = most < 6 ? "" : "(null)";
    const char *end = (const char *)memchr(string, 0, most);
    length = end ? (size_t)(end - string) : most;
    if (length > room) {
        length = ztrace__cut(ztrace__text_of(string, length), room).size;
        ztrace__note_long_text();
    }
    memcpy(text + size, string, length);
    text[size + length] = 0;
    return size + length + 1;
}

/* A NUL at the end would make it look like a list of strings. */
ZTRACE__COLD void ztrace__format_now(ztrace__full_event *event, char *text, const char *format,
                                     va_list arguments) {
    int saved = errno, length = vsnprintf(text, ZTRACE__MAX_TEXT + 2, format, arguments);
    size_t size = length < 0 ? 0 : ZTRACE__MIN((size_t)length, (size_t)ZTRACE__MAX_TEXT + 1);
    errno = saved;
    ztrace__give_text(event, text, size);
    while (event->record.text.size && !text[event->record.text.size - 1])
        event->record.text.size--;
}

ZTRACE__INLINE void ztrace__follow_plan(uint32_t plan, ztrace__full_event *event, uint64_t *values,
                                        char *text, va_list arguments) {
    size_t count = 0, size = 0;
    for (const int16_t *step = (const int16_t *)(ztrace__definition_at(plan) + 1) + 1;
         *step != ZTRACE__TAKE_NO_MORE; step++) {
        if (*step == ZTRACE__TAKE_INT)
            values[count++] = (uint64_t)(int64_t)va_arg(arguments, int);
        else if (*step == ZTRACE__TAKE_DOUBLE)
            values[count++] = ztrace__bits_of(va_arg(arguments, double));
        else if (*step == ZTRACE__TAKE_WIDE)
            values[count++] = va_arg(arguments, uint64_t);
        else if (*step == ZTRACE__TAKE_UNSIGNED)
            values[count++] = va_arg(arguments, unsigned);
        else
            size = ztrace__add_string(
                text, size, va_arg(arguments, const char *),
                *step == ZTRACE__TAKE_LIMITED_STRING && count ? (int)values[count - 1] : *step);
    }
    event->record.code |= ZTRACE__CODE(0, 0, count) | (size ? ZTRACE__WITH_TEXT : 0);
    event->record.text = ztrace__text_of(text, size);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace__format(uint32_t code, uint32_t *cell, const char *format,
                                                ...) {
    uint64_t values[ZTRACE__MAX_VALUES];
    char text[ZTRACE__MAX_TEXT + 2];
    ztrace__caller caller = ZTRACE__CALLER();
    ztrace__full_event event = ztrace__event_of(code, values);
    uint32_t plan = ZTRACE__ACQUIRE(cell);
    va_list arguments;
    if (ZTRACE__UNLIKELY(!plan)) {
        plan = ZTRACE__CODE_SITE(code) > ZTRACE__OVERFLOW_SITE ? ztrace__make_plan(format)
                                                               : (uint32_t)ZTRACE__NO_PLAN;
        ZTRACE__RELEASE(cell, plan);
    }
    va_start(arguments, format);
    if (ZTRACE__UNLIKELY(plan == ZTRACE__NO_PLAN))
        ztrace__format_now(&event, text, format, arguments);
    else
        ztrace__follow_plan(plan, &event, values, text, arguments);
    va_end(arguments);
    ztrace__record_event(&event, &caller);
}

#endif

/* ZTRACE_TRACY_ABI: the entry points of Tracy's C interface as of its version 0.13, so that what
 * was built for TracyC.h links against ztrace. Here are those for all but zones and GPUs. */
#if defined(ZTRACE_TRACY_ABI) && !defined(ZTRACE__TRACY_H)
#define ZTRACE__TRACY_H

/* Tracy's entry points for GPUs. A context is a track. Any thread may record to a track, so the
 * serial forms are the same as the others. */
#ifndef ZTRACE__TRACY_GPU_H
#define ZTRACE__TRACY_GPU_H

/* Tracy's entry points for source locations and zones. Its types are declared here by their layout.
 */
#ifndef ZTRACE__TRACY_ZONES_H
#define ZTRACE__TRACY_ZONES_H

/* Finds the site for what Tracy's callers pass on every call: strings that may be literals, or lie
 * on a stack or in a buffer that is used again.
 *
 * Their addresses only suggest a site. It is the right one if it has the same strings, which for
 * literals is known from the addresses alone. */
#ifndef ZTRACE__TRACY_SITES_H
#define ZTRACE__TRACY_SITES_H

/* Tells memory that can never change. Where the system's layer cannot tell, none is such. */
#ifndef ZTRACE__OS_CONSTANT_H
#define ZTRACE__OS_CONSTANT_H


ZTRACE__FN int ztrace__os_is_constant(uintptr_t address) {
#ifdef __linux__
    const uint32_t writable = 2;
    const ztrace__module *module = ztrace__module_at(address, 1);
    ztrace__elf_segment segment;
    ztrace__range range;
    for (uintptr_t i = 0; module && ztrace__image_segment(&module->image, i, &segment, &range); i++)
        if (segment.type == ZTRACE__SEGMENT_LOAD && ztrace__range_has(range, address))
            return module->image.permanent && !(segment.flags & writable);
#endif
    (void)address;
    return 0;
}

#endif

/* Threads that fill one in at once store equal texts, so any mixture is right. */
typedef struct ztrace__tracy_site {
    const char *name, *function, *file; /* the caller's if they are constant, else copies */
    ztrace__shared64 options;
    uint32_t line, is_filled;
    uint32_t meaning; /* of a plot's name, the site as configured; of a fiber's, the fiber */
} ztrace__tracy_site;

enum {
    ZTRACE__TRACY_HINT_BITS = 15
};

static struct {
    ztrace__tracy_site *sites;                       /* by id */
    uint32_t hints[1 << ZTRACE__TRACY_HINT_BITS][2]; /* the latest first */
} ztrace__tracy;

ZTRACE__INLINE uint32_t *ztrace__tracy_hints(const ztrace__source *source) {
    uint64_t key = (uint64_t)(uintptr_t)source->name + 31 * (uint64_t)(uintptr_t)source->function +
                   ((uint64_t)source->line << 24) + source->options;
    return ztrace__tracy.hints[key * 0x9E3779B97F4A7C15ULL >> (64 - ZTRACE__TRACY_HINT_BITS)];
}

ZTRACE__INLINE int ztrace__same_string(const char *given, const char *known) {
    return given == known || strcmp(given ? given : "", known ? known : "") == 0;
}

ZTRACE__FN int ztrace__tracy_site_is(uint32_t id, const ztrace__source *source) {
    const ztrace__tracy_site *site = id ? &ztrace__tracy.sites[id] : NULL;
    return site && ZTRACE__LOAD(&site->line) == source->line &&
           ZTRACE__LOAD(&site->options) == source->options &&
           ztrace__same_string(source->name, ZTRACE__ACQUIRE(&site->name)) &&
           ztrace__same_string(source->function, ZTRACE__ACQUIRE(&site->function)) &&
           ztrace__same_string(source->file, ZTRACE__ACQUIRE(&site->file));
}

/* Returns 0 if there is no memory for a copy. */
ZTRACE__FN int ztrace__keep_string(const char **place, const char *string) {
    ztrace__name_copy copy;
    if (string && !ztrace__os_is_constant((uintptr_t)string)) {
        ztrace__terminated(string, strlen(string), copy);
        uint32_t offset =
            ztrace__intern(ZTRACE__PRIVATE_ENTRY, ztrace__text_of(copy, strlen(copy) + 1));
        if (!offset)
            return 0;
        string = ztrace__interned_text(offset).data;
    }
    ZTRACE__RELEASE(place, string);
    return 1;
}

/* NULL for ids that stand for no one source, and if there is no memory. */
ZTRACE__FN ztrace__tracy_site *ztrace__tracy_site_of(uint64_t id) {
    const size_t size = ZTRACE__SITE_LIMIT * sizeof(ztrace__tracy_site);
    ztrace__tracy_site *sites = ZTRACE__ACQUIRE(&ztrace__tracy.sites), *fresh;
    if (id <= ZTRACE__OVERFLOW_SITE || id >= ZTRACE__SITE_LIMIT)
        return NULL;
    if (!sites && (fresh = (ztrace__tracy_site *)ztrace__os_reserve(size)) != NULL) {
        if (ZTRACE__REPLACE(&ztrace__tracy.sites, &sites, fresh))
            return fresh + id;
        ztrace__os_release(fresh, size);
    }
    return sites ? sites + id : NULL;
}

ZTRACE__COLD int ztrace__remember_source(uint32_t id, const ztrace__source *source) {
    ztrace__tracy_site *site = ztrace__tracy_site_of(id);
    if (!site || ZTRACE__ACQUIRE(&site->is_filled))
        return site != NULL;
    ZTRACE__STORE(&site->line, source->line);
    ZTRACE__STORE(&site->options, source->options);
    if (!ztrace__keep_string(&site->name, source->name) ||
        !ztrace__keep_string(&site->function, source->function) ||
        !ztrace__keep_string(&site->file, source->file))
        return 0;
    ZTRACE__RELEASE(&site->is_filled, 1U);
    return 1;
}

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__tracy_search(const char *name, const char *function,
                                                          const char *file, uint32_t line,
                                                          uint64_t options) {
    const ztrace__source source = {name, function, file, NULL, line, options};
    uint32_t *hints = ztrace__tracy_hints(&source), id;
    for (size_t i = 0; i < 2; i++)
        if (ztrace__tracy_site_is(id = ZTRACE__ACQUIRE(&hints[i]), &source))
            return id;
    int saved = errno;
    id = ztrace__is_muted(ztrace__this_ring) ? 0 : ztrace__define_source(&source);
    if (ztrace__remember_source(id, &source)) {
        ZTRACE__RELEASE(&hints[1], ZTRACE__ACQUIRE(&hints[0]));
        ZTRACE__RELEASE(&hints[0], id);
    }
    errno = saved;
    return id;
}

/* Inline, for literals. */
ZTRACE__INLINE uint32_t ztrace__tracy_find(const char *name, const char *function, const char *file,
                                           uint32_t line, uint64_t options) {
    const ztrace__source source = {name, function, file, NULL, line, options};
    uint32_t id = ZTRACE__ACQUIRE(ztrace__tracy_hints(&source));
    if (ZTRACE__LIKELY(id)) {
        const ztrace__tracy_site *site = &ztrace__tracy.sites[id];
        if (ZTRACE__LIKELY(ZTRACE__LOAD(&site->name) == name &&
                           ZTRACE__LOAD(&site->function) == function &&
                           ZTRACE__LOAD(&site->file) == file && ZTRACE__LOAD(&site->line) == line &&
                           ZTRACE__LOAD(&site->options) == options))
            return id;
    }
    return ztrace__tracy_search(name, function, file, line, options);
}

/* To Tracy black is no colour, and a depth of 0 no stack. */
ZTRACE__INLINE uint64_t ztrace__tracy_options(uint32_t color, int32_t depth) {
    return (color ? ZTRACE_COLOR(color) : 0) |
           (depth > 0 ? ZTRACE_STACK_DEPTH((uint32_t)depth) : 0);
}

/* For a pool, plot, series or message. */
ZTRACE__FN uint32_t ztrace__tracy_named(const char *name, uint64_t options) {
    return (name || options) && !ztrace__is_off() ? ztrace__tracy_find(name, NULL, NULL, 0, options)
                                                  : 0;
}

/* The same place as `id`, with a stack of this depth. */
ZTRACE__FN uint32_t ztrace__tracy_deepened(uint64_t id, int32_t depth) {
    const ztrace__tracy_site *site = depth > 0 ? ztrace__tracy_site_of(id) : NULL;
    if (!site || !ZTRACE__ACQUIRE(&site->is_filled))
        return ztrace__checked_site((uint32_t)id);
    return ztrace__tracy_find(ZTRACE__ACQUIRE(&site->name), ZTRACE__ACQUIRE(&site->function),
                              ZTRACE__ACQUIRE(&site->file), ZTRACE__LOAD(&site->line),
                              ZTRACE__LOAD(&site->options) | ztrace__tracy_options(0, depth));
}

#endif

#if defined(_WIN32)
#define ZTRACE__TRACY_VISIBLE __declspec(dllexport)
#else
#define ZTRACE__TRACY_VISIBLE __attribute__((visibility("default")))
#endif

/* Declares and begins to define one. Not inlined, as a stack starts at its caller. */
#ifdef __cplusplus
#define ZTRACE__TRACY(...) \
    extern "C" ZTRACE__TRACY_VISIBLE ZTRACE__UNTRACED ZTRACE__NOINLINE __VA_ARGS__
#else
#define ZTRACE__TRACY(...)                              \
    ZTRACE__TRACY_VISIBLE ZTRACE__UNTRACED __VA_ARGS__; \
    ZTRACE__NOINLINE __VA_ARGS__
#endif

typedef struct ztrace__tracy_place {
    const char *name, *function, *file;
    uint32_t line, color;
} ztrace__tracy_place;

typedef struct ztrace__tracy_zone {
    uint32_t site;
    int32_t is_active;
} ztrace__tracy_zone;

ZTRACE__INLINE uint32_t ztrace__tracy_site_at(const ztrace__tracy_place *place, int32_t depth) {
    return ztrace__tracy_find(place->name ? place->name : place->function, place->function,
                              place->file, place->line, ztrace__tracy_options(place->color, depth));
}

/* What Tracy allocates for one use is here a site, good for any number. */
ZTRACE__TRACY(uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_size,
                                                  const char *function, size_t function_size,
                                                  const char *name, size_t name_size,
                                                  uint32_t color)) {
    ztrace__name_copy copies[3];
    ztrace__tracy_place place = {name && name_size ? ztrace__terminated(name, name_size, copies[0])
                                                   : NULL,
                                 ztrace__terminated(function, function_size, copies[1]),
                                 ztrace__terminated(file, file_size, copies[2]), line, color};
    return ztrace__tracy_site_at(&place, 0);
}

ZTRACE__TRACY(uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size,
                                             const char *function, size_t function_size,
                                             uint32_t color)) {
    return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, NULL, 0,
                                      color);
}

#define ZTRACE__TRACY_BEGIN(declaration, site_id)                                           \
    ZTRACE__TRACY(ztrace__tracy_zone declaration) {                                         \
        ztrace__tracy_zone zone = {0, is_active && !ztrace__is_off()};                      \
        if (zone.is_active &&                                                               \
            ZTRACE__UNLIKELY(!ztrace__try_begin(zone.site = (site_id), ZTRACE__BY_CALL,     \
                                                &ztrace__called_scope, 0)))                 \
            ztrace__begin_from(zone.site | ZTRACE__BY_CALL, &ztrace__called_scope, NULL, 0, \
                               ZTRACE__CALLER());                                           \
        return zone;                                                                        \
    }

/* clang-format off */
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin(const ztrace__tracy_place *place, int32_t is_active), ztrace__tracy_site_at(place, 0))
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin_callstack(const ztrace__tracy_place *place, int32_t depth, int32_t is_active), ztrace__tracy_site_at(place, depth))
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin_alloc(uint64_t site, int32_t is_active), ztrace__checked_site((uint32_t)site))
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin_alloc_callstack(uint64_t site, int32_t depth, int32_t is_active), ztrace__tracy_deepened(site, depth))
/* clang-format on */

ZTRACE__TRACY(void ___tracy_emit_zone_end(ztrace__tracy_zone zone)) {
    if (zone.is_active && ztrace__end(&ztrace__called_scope))
        ztrace__end_unmatched(&ztrace__called_scope, ZTRACE__BY_CALL);
}

ZTRACE__TRACY(void ___tracy_emit_zone_text(ztrace__tracy_zone zone, const char *text,
                                           size_t size)) {
    if (zone.is_active)
        ztrace_zone_text_n(text, size);
}

ZTRACE__TRACY(void ___tracy_emit_zone_name(ztrace__tracy_zone zone, const char *name,
                                           size_t size)) {
    if (zone.is_active)
        ztrace_zone_name_n(name, size);
}

ZTRACE__TRACY(void ___tracy_emit_zone_color(ztrace__tracy_zone zone, uint32_t color)) {
    if (zone.is_active && color)
        ztrace_zone_color(color);
}

ZTRACE__TRACY(void ___tracy_emit_zone_value(ztrace__tracy_zone zone, uint64_t value)) {
    if (zone.is_active)
        ztrace_zone_uint(ztrace__tracy_named("value", 0), value);
}

#endif

typedef struct ztrace__tracy_gpu_context {
    int64_t ticks;
    float period; /* nanoseconds a tick */
    uint8_t context, flags, type;
} ztrace__tracy_gpu_context;

typedef struct ztrace__tracy_gpu_name {
    uint8_t context;
    const char *name;
    uint16_t size;
} ztrace__tracy_gpu_name;

typedef struct ztrace__tracy_gpu_begin {
    uint64_t place;
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_begin;

typedef struct ztrace__tracy_gpu_deep_begin {
    uint64_t place;
    int32_t depth;
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_deep_begin;

typedef struct ztrace__tracy_gpu_end {
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_end;

typedef struct ztrace__tracy_gpu_time {
    int64_t ticks;
    uint16_t query;
    uint8_t context;
} ztrace__tracy_gpu_time;

typedef struct ztrace__tracy_gpu_calibration {
    int64_t ticks, cpu_delta;
    uint8_t context;
} ztrace__tracy_gpu_calibration;

typedef struct ztrace__tracy_gpu_sync {
    int64_t ticks;
    uint8_t context;
} ztrace__tracy_gpu_sync;

static struct {
    ztrace_track_id track;
    double period;
    uint64_t first_ticks, first_ns;
} ztrace__tracy_gpus[UINT8_MAX + 1];

/* Counted from the context's beginning, so that a double holds it exactly. */
ZTRACE__FN uint64_t ztrace__tracy_gpu_ns(uint8_t context, int64_t ticks) {
    const double most = 4e18;
    double ns = (double)(int64_t)((uint64_t)ticks - ztrace__tracy_gpus[context].first_ticks) *
                ztrace__tracy_gpus[context].period;
    return ztrace__tracy_gpus[context].first_ns +
           (uint64_t)(ns > -most && ns < most ? (int64_t)ns : 0);
}

ZTRACE__FN void ztrace__tracy_calibrate(uint8_t context, int64_t ticks) {
    ztrace_gpu_calibrate(ztrace__tracy_gpus[context].track, ztrace__tracy_gpu_ns(context, ticks),
                         ztrace_now());
}

ZTRACE__FN void ztrace__tracy_new_gpu(ztrace__tracy_gpu_context gpu) {
    char name[16];
    ztrace__out out = ztrace__out_to(name, sizeof name);
    ztrace__put_signed(&out, "GPU ", gpu.context);
    ztrace__tracy_gpus[gpu.context].track = ztrace_gpu_n(name, ztrace__written(&out, name).size);
    ztrace__tracy_gpus[gpu.context].period = gpu.period;
    ztrace__tracy_gpus[gpu.context].first_ticks = (uint64_t)gpu.ticks;
    ztrace__tracy_gpus[gpu.context].first_ns = ztrace_now();
    ztrace__tracy_calibrate(gpu.context, gpu.ticks);
}

/* A track's last definition counts. */
ZTRACE__FN void ztrace__tracy_name_gpu(ztrace__tracy_gpu_name gpu) {
    ztrace__entry track;
    ztrace__new_entry(&track, ZTRACE__TRACK_ENTRY);
    track.numbers[0] = ztrace__tracy_gpus[gpu.context].track;
    track.numbers[1] = 1;
    track.texts[0] = ztrace__sized(gpu.name, gpu.size);
    if (track.numbers[0])
        ztrace__define(&track);
}

#define ZTRACE__TRACY_GPU(name, type, statement)                       \
    ZTRACE__TRACY(void ___tracy_emit_gpu_##name(type data)) {          \
        statement;                                                     \
    }                                                                  \
    ZTRACE__TRACY(void ___tracy_emit_gpu_##name##_serial(type data)) { \
        statement;                                                     \
    }
#define ZTRACE__TRACY_TRACK ztrace__tracy_gpus[data.context].track
#define ZTRACE__TRACY_PLACE ((const ztrace__tracy_place *)(uintptr_t)data.place)
#define ZTRACE__TRACY_GPU_BEGIN(name, type, site)                                           \
    ZTRACE__TRACY_GPU(name, type,                                                           \
                      ztrace__record_plain(ZTRACE__GPU_BEGIN, site, 2, ZTRACE__TRACY_TRACK, \
                                           data.query, ZTRACE__CALLER()))

/* clang-format off */
ZTRACE__TRACY_GPU(new_context, ztrace__tracy_gpu_context, ztrace__tracy_new_gpu(data))
ZTRACE__TRACY_GPU(context_name, ztrace__tracy_gpu_name, ztrace__tracy_name_gpu(data))
ZTRACE__TRACY_GPU(calibration, ztrace__tracy_gpu_calibration, ztrace__tracy_calibrate(data.context, data.ticks))
ZTRACE__TRACY_GPU(time_sync, ztrace__tracy_gpu_sync, ztrace__tracy_calibrate(data.context, data.ticks))
ZTRACE__TRACY_GPU_BEGIN(zone_begin, ztrace__tracy_gpu_begin, ztrace__tracy_site_at(ZTRACE__TRACY_PLACE, 0))
ZTRACE__TRACY_GPU_BEGIN(zone_begin_callstack, ztrace__tracy_gpu_deep_begin, ztrace__tracy_site_at(ZTRACE__TRACY_PLACE, data.depth))
ZTRACE__TRACY_GPU_BEGIN(zone_begin_alloc, ztrace__tracy_gpu_begin, (uint32_t)data.place)
ZTRACE__TRACY_GPU_BEGIN(zone_begin_alloc_callstack, ztrace__tracy_gpu_deep_begin, ztrace__tracy_deepened(data.place, data.depth))
ZTRACE__TRACY_GPU(zone_end, ztrace__tracy_gpu_end, ztrace_gpu_end(ZTRACE__TRACY_TRACK, data.query))
ZTRACE__TRACY_GPU(time, ztrace__tracy_gpu_time, ztrace_gpu_time(ZTRACE__TRACY_TRACK, data.query, ztrace__tracy_gpu_ns(data.context, data.ticks)))
/* clang-format on */

#endif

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

#endif

/*
 * MIT License
 *
 * Copyright (c) 2027 The ztrace authors
 *
 * Permission is hereby granted, free of charge, to any person obtaining a copy
 * of this software and associated documentation files (the "Software"), to deal
 * in the Software without restriction, including without limitation the rights
 * to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
 * copies of the Software, and to permit persons to whom the Software is
 * furnished to do so, subject to the following conditions:
 *
 * The above copyright notice and this permission notice shall be included in all
 * copies or substantial portions of the Software.
 *
 * THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
 * IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
 * FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
 * AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
 * LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
 * OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
 * SOFTWARE.
 */
