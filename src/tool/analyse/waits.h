/* When each thread was off its CPU, and why; from that, each zone's running and waiting time. */
#ifndef TOOL_ANALYSE_WAITS_H
#define TOOL_ANALYSE_WAITS_H

#include "tool/analyse/place.h"
#include "tool/analyse/ranges.h"

enum thread_state {
    THREAD_BLOCKED,
    THREAD_READY,     /* preempted, or woken, and waiting for a CPU */
    THREAD_UNWATCHED, /* sampling was off, or the kernel's records were lost */
    THREAD_RUNNING,
    THREAD_STATES
};

struct state_times {
    int64_t in[THREAD_STATES];
};

struct state_spell {
    struct time_range range;
    int64_t before; /* the sum of the earlier ones, within the filter's ranges */
};

struct thread_waits {
    ARRAY(struct state_spell) spells[THREAD_RUNNING]; /* in order; it ran in the time between */
    struct state_times times;
    uint64_t blocks, preemptions;
    int64_t cpu_time; /* from the thread's clock, where the kernel refused the rest */
    bool is_watched;
};

struct zone_waits {
    uint32_t site;
    uint64_t count;
    struct state_times times; /* with the zones inside it, and recursion once */
};

enum cause_kind {
    BLOCKED_AT,   /* place: the user's line; `name`: the innermost function */
    PREEMPTED_BY, /* name: the process that took the CPU */
    WOKEN_BY,     /* name: the thread or interrupt that ended the wait */
    CAUSE_KINDS
};

struct wait_cause {
    enum cause_kind kind;
    struct place place;
    char *name;
    uint64_t count;
    int64_t time;
};

struct waits {
    ARRAY(struct thread_waits) threads; /* by track */
    ARRAY(struct wait_cause) causes;    /* longest first */
    struct coverage time;               /* of the scan's filter, which must outlast it */
};

typedef ARRAY(struct zone_waits) zone_waits_list;

struct waits waits_collect(struct trace *trace, const struct scan *scan);
void waits_free(struct waits *waits);

/* Of the zones on watched threads, the longest waiting first. */
zone_waits_list waits_of_zones(struct trace *trace, const struct scan *scan,
                               const struct waits *waits);

int64_t waiting_time(const struct state_times *times);

#endif
