/* The plain functions. Every string is copied, and may be NULL. All are thread-safe and keep errno.
 * Those that record are also safe in signal handlers, and block only when the output is behind. */
#ifndef ZTRACE__API_H
#define ZTRACE__API_H

#include "format/compiler.h"
#include "format/options.h"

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
