/* Linux: asks perf_event_open for samples and switches of this process's threads, and of no other.
 *
 * An event that new threads inherit can be mapped only if it is bound to a CPU. So each source has
 * an event for every thread and CPU, and those of one CPU share a buffer. The kernel's timer sends
 * no signal, so no system call of the program is interrupted. */
#ifndef ZTRACE__OS_LINUX_PERF_H
#define ZTRACE__OS_LINUX_PERF_H

#include "record/os_linux_machine.h"
#include "record/unwind.h"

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
