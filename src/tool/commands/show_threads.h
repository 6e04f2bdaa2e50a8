/* The tables of threads that the reports on samples and waits share. */
#ifndef TOOL_COMMANDS_SHOW_THREADS_H
#define TOOL_COMMANDS_SHOW_THREADS_H

#include "tool/analyse/waits.h"

typedef ARRAY(struct busy_thread {
    uint32_t track;
    int64_t running;
}) busy_thread_list;

/* Those of which anything is known, the busiest first. */
busy_thread_list threads_by_running_time(const struct waits *waits);

/* What stands in for samples and switches where the kernel refused them; nothing, if it did not. */
void print_cpu_times(const struct trace *trace, const struct waits *waits, size_t limit);

#endif
