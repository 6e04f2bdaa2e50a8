/* macOS: threads and waiting. */
#ifndef ZTRACE__OS_MACOS_THREAD_H
#define ZTRACE__OS_MACOS_THREAD_H

#include "record/os_macos.h"

enum {
    ZTRACE__SYSTEM_NAME_SIZE = 64,
    ZTRACE__COMPARE_AND_WAIT = 0x1000001 /* and leave errno alone */
};

typedef struct ztrace__task_details {
    uint32_t before_threads[21], thread_count, rest[2];
} ztrace__task_details;

typedef struct ztrace__thread_details {
    uint64_t before_name[6];
    char name[ZTRACE__SYSTEM_NAME_SIZE];
} ztrace__thread_details;

ZTRACE__LIBC int ztrace__libc_thread_id(pthread_t, uint64_t *) __asm__("_pthread_threadid_np");
ZTRACE__LIBC int ztrace__libc_is_main(void) __asm__("_pthread_main_np");
ZTRACE__LIBC int ztrace__libc_set_name(const char *) __asm__("_pthread_setname_np");
/* What libc++ waits with; the documented calls came only with macOS 14.4. */
ZTRACE__LIBC int ztrace__libc_wait(uint32_t, void *, uint64_t, uint32_t) __asm__("___ulock_wait");
ZTRACE__LIBC int ztrace__libc_wake(uint32_t, void *, uint64_t) __asm__("___ulock_wake");

static struct {
    unsigned cpu_count;
    int has_long_ids; /* one was cut, so the kernel would not know it */
} ztrace__os_threads;

ZTRACE__FN uint32_t ztrace__os_tid(void) {
    uint64_t id = 0;
    ztrace__libc_thread_id(NULL, &id);
    if (id > UINT32_MAX)
        ZTRACE__STORE(&ztrace__os_threads.has_long_ids, 1);
    return (uint32_t)id;
}

ZTRACE__FN int ztrace__os_is_main_thread(void) {
    return ztrace__libc_is_main() != 0;
}

ZTRACE__FN int ztrace__os_thread_is_gone(uint32_t pid, uint32_t tid) {
    ztrace__thread_details details;
    (void)pid;
    return !ZTRACE__LOAD(&ztrace__os_threads.has_long_ids) &&
           ztrace__os_details(ZTRACE__THREAD_DETAILS, tid, &details, sizeof details) == -ESRCH;
}

ZTRACE__FN int ztrace__os_main_may_be_gone(void) {
    return 1;
}

ZTRACE__FN int ztrace__os_is_last_thread(void) {
    ztrace__task_details details;
    return ztrace__os_details(ZTRACE__TASK_DETAILS, 0, &details, sizeof details) == 0 &&
           details.thread_count == 1;
}

/* A forked child is not told what its parent had. */
ZTRACE__FN int ztrace__os_has_had_threads(void) {
    return 1;
}

/* Of this thread if `tid` is 0. Empty if it is not known. */
ZTRACE__FN ztrace__text ztrace__os_thread_name(uint32_t tid,
                                               char buffer[ZTRACE__SYSTEM_NAME_SIZE]) {
    ztrace__thread_details details;
    memset(&details, 0, sizeof details);
    ztrace__os_details(ZTRACE__THREAD_DETAILS, tid ? tid : ztrace__os_tid(), &details,
                       sizeof details);
    memcpy(buffer, details.name, sizeof details.name);
    buffer[ZTRACE__SYSTEM_NAME_SIZE - 1] = 0;
    return !tid && !buffer[0] && ztrace__os_is_main_thread() ? ztrace__os_program_name()
                                                             : ztrace__string(buffer);
}

/* Sleeps while the word has this value, for `ns` at most. May return early. */
ZTRACE__FN void ztrace__os_wait(uint32_t *word, uint32_t value, uint64_t ns) {
    ztrace__libc_wait(ZTRACE__COMPARE_AND_WAIT, word, value, (uint32_t)(ns / 1000) + 1);
}

ZTRACE__FN void ztrace__os_wake(uint32_t *word) {
    ztrace__libc_wake(ZTRACE__COMPARE_AND_WAIT, word, 0);
}

ZTRACE__FN void ztrace__os_note_cpus(void) {
    size_t size = sizeof ztrace__os_threads.cpu_count;
    ztrace__libc_sysctl("hw.logicalcpu", &ztrace__os_threads.cpu_count, &size, NULL, 0);
}

ZTRACE__FN unsigned ztrace__os_cpu_count(void) {
    return ztrace__os_threads.cpu_count;
}

/* For the tracer's own threads. */
ZTRACE__FN void ztrace__os_settle_thread(const char *name) {
    sigset_t faults = (sigset_t)ZTRACE__CRASH_SIGNALS; /* these too can be sent to the process */
    pthread_sigmask(SIG_BLOCK, &faults, NULL);
    ztrace__libc_set_name(name);
}

ZTRACE__FN int ztrace__os_isolate_descriptors(int first, int second) {
    (void)first, (void)second;
    return 0;
}

ZTRACE__FN void ztrace__os_run_last(void (*finish)(void *)) {
    finish(NULL);
}

#endif
