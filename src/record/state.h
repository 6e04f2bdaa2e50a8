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

#include "format/encode.h"
#include "record/hot.h"
#include "record/os.h"
#include "record/sampler_state.h"
#include "record/unwind_caller.h"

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
