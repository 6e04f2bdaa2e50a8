#include "tool/commands/show_threads.h"

#include "tool/commands/show.h"

static int busiest_first(const void *first, const void *second) {
    const struct busy_thread *a = first, *b = second;
    return a->running != b->running ? COMPARE(b->running, a->running) : COMPARE(a->track, b->track);
}

busy_thread_list threads_by_running_time(const struct waits *waits) {
    busy_thread_list threads = {0};
    for (uint32_t track = 0; track < waits->threads.count; track++) {
        const struct thread_waits *thread = &waits->threads.items[track];
        int64_t running = add_clamped(thread->times.in[THREAD_RUNNING], thread->cpu_time);
        if (running || waiting_time(&thread->times))
            array_push(&threads, (struct busy_thread){track, running});
    }
    array_sort(&threads, busiest_first);
    return threads;
}

void print_cpu_times(const struct trace *trace, const struct waits *waits, size_t limit) {
    if (!(trace_kinds(trace) & KIND_BIT(ZTRACE__CPU_TIME)))
        return;
    busy_thread_list threads = threads_by_running_time(waits);
    size_t shown = ZTRACE__MIN(threads.count, limit);
    print_heading("CPU time by thread, in place of what the kernel refused");
    struct table table = table_start("Thread|>CPU time");
    for (size_t i = 0; i < shown; i++) {
        table_track(&table, trace, threads.items[i].track);
        table_duration(&table, threads.items[i].running);
    }
    table_print(&table);
    print_rows_left_out(threads.count, shown);
    array_free(&threads);
}
