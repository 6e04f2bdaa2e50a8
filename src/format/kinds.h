/* The kinds of event. An event is a kind, a time, a site, up to 63 values, and optionally a text
 * and a stack; the ring and the codec carry any of them without knowing what it means.
 * Numbers are part of the file format: add rows, never renumber. */
#ifndef ZTRACE__KINDS_H
#define ZTRACE__KINDS_H

#include "format/compiler.h"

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
