/* Linux: threads, waiting, and hooks on the life of the process. */
#ifndef ZTRACE__OS_LINUX_THREAD_H
#define ZTRACE__OS_LINUX_THREAD_H

#include "record/os_linux_file.h"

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
