/* Linux: the process's threads, their CPU time, the machine's load and its CPUs. */
#ifndef ZTRACE__OS_LINUX_MACHINE_H
#define ZTRACE__OS_LINUX_MACHINE_H

#include "record/os.h"
#include "record/sampler_state.h"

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
