/* macOS: memory, clocks, signals and facts about the process.
 *
 * _POSIX_C_SOURCE hides Darwin's own names, so those are declared here under private ones;
 * tests/full/ported/macos.c compares the two. A guard keeps errno; so does each function here
 * that is called outside one. */
#ifndef ZTRACE__OS_MACOS_H
#define ZTRACE__OS_MACOS_H

#include "record/os_posix.h"

#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    ZTRACE__MAP_ANONYMOUS = 0x1000,
    ZTRACE__CLOCK_REALTIME = 0,
    ZTRACE__CLOCK_UPTIME_RAW = 8,
    ZTRACE__PROCESS_DETAILS = 3, /* flavours of proc_pidinfo */
    ZTRACE__TASK_DETAILS = 4,
    ZTRACE__THREAD_DETAILS = 15,
    ZTRACE__SA_ONSTACK = 1,
    ZTRACE__SA_SIGINFO = 0x40,
    ZTRACE__SS_ONSTACK = 1,
    ZTRACE__SS_DISABLE = 4,
    ZTRACE__SIGNAL_STACK_SIZE = 256 << 10
};

#ifndef SIGTRAP
#define SIGTRAP 5
#endif

typedef struct ztrace__process_details {
    uint32_t before_start[30];
    uint64_t start_seconds, start_us;
} ztrace__process_details;

typedef struct ztrace__signal_info {
    int signal, error, code, pid, user, status;
    void *address;
} ztrace__signal_info;

typedef void ztrace__handler(int, ztrace__signal_info *, void *);
typedef sigset_t ztrace__signal_mask;

typedef struct ztrace__signal_action {
    ztrace__handler *handler;
    ztrace__signal_mask mask;
    int flags;
} ztrace__signal_action;

typedef struct ztrace__signal_stack {
    void *base;
    size_t size;
    int flags;
} ztrace__signal_stack;

ZTRACE__LIBC uint64_t ztrace__libc_clock(int) __asm__("_clock_gettime_nsec_np");
ZTRACE__LIBC int ztrace__libc_issetugid(void) __asm__("_issetugid");
ZTRACE__LIBC const char *ztrace__libc_getprogname(void) __asm__("_getprogname");
ZTRACE__LIBC int ztrace__libc_sysctl(const char *, void *, size_t *, void *,
                                     size_t) __asm__("_sysctlbyname");
ZTRACE__LIBC int ztrace__libc_pidinfo(int, int, uint64_t, void *, int) __asm__("_proc_pidinfo");
ZTRACE__LIBC int ztrace__libc_sigaction(int, const ztrace__signal_action *,
                                        ztrace__signal_action *) __asm__("_sigaction");
ZTRACE__LIBC int ztrace__libc_sigaltstack(const ztrace__signal_stack *,
                                          ztrace__signal_stack *) __asm__("_sigaltstack");

/* Zeroed memory that costs nothing until it is touched, or NULL. */
ZTRACE__FN ZTRACE__NOINLINE void *ztrace__os_reserve(size_t size) {
    int saved = errno;
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | ZTRACE__MAP_ANONYMOUS, -1, 0);
    errno = saved;
    return memory == MAP_FAILED ? NULL : memory;
}

/* Nothing wipes it here: the fork hook does what is needed. */
ZTRACE__FN void *ztrace__os_reserve_unforked(size_t size) {
    return ztrace__os_reserve(size);
}

ZTRACE__FN void ztrace__os_release(void *memory, size_t size) {
    munmap(memory, size);
}

/* CLOCK_MONOTONIC has only microseconds here, and runs on while the machine sleeps. */
ZTRACE__FN uint64_t ztrace__os_monotonic(void) {
    return ztrace__libc_clock(ZTRACE__CLOCK_UPTIME_RAW);
}

ZTRACE__FN uint64_t ztrace__os_wall(void) {
    return ztrace__libc_clock(ZTRACE__CLOCK_REALTIME);
}

/* The system's own clock is made of it. */
ZTRACE__FN int ztrace__os_trusts_counter(void) {
    return 1;
}

ZTRACE__FN uint32_t ztrace__os_pid(void) {
    return (uint32_t)getpid();
}

ZTRACE__FN uint32_t ztrace__os_parent_pid(void) {
    return (uint32_t)getppid();
}

/* Returns 0 or an error. */
ZTRACE__FN int ztrace__os_details(int flavour, uint64_t thread, void *details, size_t size) {
    int saved = errno;
    int result =
        ztrace__libc_pidinfo(getpid(), flavour, thread, details, (int)size) > 0 ? 0 : -errno;
    errno = saved;
    return result;
}

ZTRACE__FN uint64_t ztrace__os_process_age(void) {
    ztrace__process_details details;
    if (ztrace__os_details(ZTRACE__PROCESS_DETAILS, 0, &details, sizeof details) != 0)
        return 0;
    uint64_t began = details.start_seconds * ZTRACE__SECOND + details.start_us * 1000,
             now = ztrace__os_wall();
    return now - ZTRACE__MIN(began, now);
}

/* Set-uid or the like: the environment is not to be trusted. */
ZTRACE__FN int ztrace__os_is_privileged(void) {
    return ztrace__libc_issetugid();
}

ZTRACE__FN ztrace__text ztrace__os_program_name(void) {
    return ztrace__string(ztrace__libc_getprogname());
}

ZTRACE__FN void ztrace__os_put_host(ztrace__out *out) {
    struct utsname names;
    if (uname(&names) == 0)
        ztrace__put_string(out, names.nodename);
}

ZTRACE__FN ztrace__text ztrace__os_boot_id(char buffer[64]) {
    size_t size = 63;
    memset(buffer, 0, 64);
    ztrace__libc_sysctl("kern.bootsessionuuid", buffer, &size, NULL, 0);
    return ztrace__string(buffer);
}

/* Leaves it empty if it is not known. */
ZTRACE__FN void ztrace__os_directory(char path[ZTRACE__PATH_SIZE]) {
    if (!getcwd(path, ZTRACE__PATH_SIZE))
        path[0] = 0;
}

/* Faults must stay deliverable. */
ZTRACE__FN void ztrace__os_block_signals(ztrace__signal_mask *before) {
    sigset_t mask = (sigset_t)(~ZTRACE__CRASH_SIGNALS | ZTRACE__SIGNAL_BIT(SIGABRT));
    pthread_sigmask(SIG_BLOCK, &mask, before);
}

ZTRACE__FN void ztrace__os_restore_signals(const ztrace__signal_mask *before) {
    pthread_sigmask(SIG_SETMASK, before, NULL);
}

ZTRACE__FN int ztrace__os_signal_stack_flags(void) {
    ztrace__signal_stack current = {NULL, 0, 0};
    ztrace__libc_sigaltstack(NULL, &current);
    return current.flags;
}

ZTRACE__FN int ztrace__os_on_signal_stack(void) {
    return ztrace__os_signal_stack_flags() & ZTRACE__SS_ONSTACK;
}

/* So that a stack overflow can be recorded; only if the thread has none. */
ZTRACE__FN void ztrace__os_offer_signal_stack(void *memory) {
    ztrace__signal_stack stack = {memory, ZTRACE__SIGNAL_STACK_SIZE, 0};
    if (ztrace__os_signal_stack_flags() & ZTRACE__SS_DISABLE)
        ztrace__libc_sigaltstack(&stack, NULL);
}

ZTRACE__FN void ztrace__os_raise(int signal) {
    raise(signal);
}

/* One that another process sent can have a fault's code. */
ZTRACE__INLINE int ztrace__os_fault_recurs(int signal, int code) {
    (void)signal, (void)code;
    return 0;
}

#endif
