/* What the sampler keeps in a session, and what the system's layer hands to it. */
#ifndef ZTRACE__SAMPLER_STATE_H
#define ZTRACE__SAMPLER_STATE_H

#include "format/frame.h"
#include "format/sampling.h"
#include "record/atomic.h"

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
