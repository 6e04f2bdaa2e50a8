/* Linux: blocking signals, and the crash handler. */
#ifndef ZTRACE__OS_LINUX_SIGNAL_H
#define ZTRACE__OS_LINUX_SIGNAL_H

#include "record/os_linux.h"

#include <signal.h>

typedef struct ztrace__signal_info {
    int signal, error, code;
    void *address;
} ztrace__signal_info;

typedef void ztrace__handler(int, ztrace__signal_info *, void *);

typedef struct ztrace__signal_action {
    ztrace__handler *handler;
    unsigned long mask[128 / sizeof(long)];
    int flags;
    void (*restorer)(void);
} ztrace__signal_action;

typedef struct ztrace__signal_stack {
    void *base;
    int flags;
    size_t size;
} ztrace__signal_stack;

ZTRACE__LIBC int ztrace__libc_sigaction(int, const ztrace__signal_action *,
                                        ztrace__signal_action *) __asm__("sigaction");

enum {
    ZTRACE__SIG_BLOCK = 0,
    ZTRACE__SIG_SETMASK = 2,
    ZTRACE__SA_SIGINFO = 4,
    ZTRACE__SA_ONSTACK = 0x8000000,
    ZTRACE__SS_ONSTACK = 1,
    ZTRACE__SS_DISABLE = 2,
    ZTRACE__SIGNAL_STACK_SIZE = 256 << 10
};

#define ZTRACE__SIGNAL_BIT(signal) (1ULL << ((signal)-1))
#define ZTRACE__CRASH_SIGNALS                                                                \
    (ZTRACE__SIGNAL_BIT(SIGSEGV) | ZTRACE__SIGNAL_BIT(SIGBUS) | ZTRACE__SIGNAL_BIT(SIGILL) | \
     ZTRACE__SIGNAL_BIT(SIGFPE) | ZTRACE__SIGNAL_BIT(SIGTRAP) | ZTRACE__SIGNAL_BIT(SIGABRT))

typedef uint64_t ztrace__signal_mask;

/* Those below SIGRTMIN, by which libc does setuid and the like. */
#ifdef __GLIBC__
#define ZTRACE__LIBC_SIGNALS (3ULL << 31)
#else
#define ZTRACE__LIBC_SIGNALS (7ULL << 31)
#endif

/* Faults must stay deliverable, and so must libc's own signals. */
ZTRACE__FN void ztrace__os_block_signals(ztrace__signal_mask *before) {
    uint64_t mask = ~(ZTRACE__CRASH_SIGNALS | ZTRACE__SIGNAL_BIT(SIGSYS) | ZTRACE__LIBC_SIGNALS) |
                    ZTRACE__SIGNAL_BIT(SIGABRT);
    *before = 0;
    ZTRACE__SYSCALL(SYS_rt_sigprocmask, ZTRACE__SIG_BLOCK, &mask, before, 8);
}

ZTRACE__FN void ztrace__os_restore_signals(const ztrace__signal_mask *before) {
    ZTRACE__SYSCALL(SYS_rt_sigprocmask, ZTRACE__SIG_SETMASK, before, NULL, 8);
}

/* Takes back the signal, blocked for now, that came with a failed write. */
ZTRACE__FN int ztrace__os_without_signal(long result) {
    if (result == -EPIPE || result == -EFBIG) {
        uint64_t mask = ZTRACE__SIGNAL_BIT(result == -EPIPE ? SIGPIPE : SIGXFSZ);
        ztrace__timespec at_once = {0, 0};
        ZTRACE__SYSCALL(SYS_rt_sigtimedwait, &mask, NULL, &at_once, 8);
    }
    return (int)result;
}

ZTRACE__FN int ztrace__os_signal_stack_flags(void) {
    ztrace__signal_stack current = {NULL, 0, 0};
    ZTRACE__SYSCALL(SYS_sigaltstack, NULL, &current);
    return current.flags;
}

ZTRACE__FN int ztrace__os_on_signal_stack(void) {
    return ztrace__os_signal_stack_flags() & ZTRACE__SS_ONSTACK;
}

/* So that a stack overflow can be recorded; only if the thread has none. */
ZTRACE__FN void ztrace__os_offer_signal_stack(void *memory) {
    ztrace__signal_stack stack = {memory, 0, ZTRACE__SIGNAL_STACK_SIZE};
    if (ztrace__os_signal_stack_flags() & ZTRACE__SS_DISABLE)
        ZTRACE__SYSCALL(SYS_sigaltstack, &stack, NULL);
}

ZTRACE__FN void ztrace__os_set_handler(int signal, ztrace__handler *handler) {
    ztrace__signal_action action;
    memset(&action, 0, sizeof action);
    action.handler = handler;
    action.flags = handler ? ZTRACE__SA_SIGINFO | ZTRACE__SA_ONSTACK : 0;
    ztrace__libc_sigaction(signal, &action, NULL);
}

ZTRACE__FN ztrace__handler *ztrace__os_handler(int signal, ztrace__signal_action *action) {
    memset(action, 0, sizeof *action);
    ztrace__libc_sigaction(signal, NULL, action);
    return action->handler;
}

/* Stands for the default action, also when a later handler passes the signal on to it. A fault
 * happens again on return, so the exit status and the core are as they would have been. */
ZTRACE__FN void ztrace__os_on_crash(int signal, ztrace__signal_info *info, void *context) {
    ztrace__signal_action action;
    int is_chained = ztrace__os_handler(signal, &action) != ztrace__os_on_crash;
    /* What went through signal() passes on one argument only. */
    int has_info = (action.flags & ZTRACE__SA_SIGINFO) && info, code = has_info ? info->code : 0;
    int is_fault = code > 0;
    ztrace__record_crash(signal, code, is_fault ? (uintptr_t)info->address : 0,
                         has_info ? context : NULL);
    ztrace__os_set_handler(signal, NULL);
    if (!is_fault || is_chained || signal == SIGTRAP || signal == SIGBUS)
        ZTRACE__SYSCALL(SYS_tgkill, ztrace__os_pid(), ZTRACE__SYSCALL(SYS_gettid), signal);
}

/* Installs the handler where there is none, or removes it where it is still ours. */
ZTRACE__FN void ztrace__os_watch_crashes(int watch) {
    ztrace__signal_action action;
    for (int signal = 1; signal < 32; signal++)
        if ((ZTRACE__CRASH_SIGNALS & ZTRACE__SIGNAL_BIT(signal)) &&
            ztrace__os_handler(signal, &action) == (watch ? NULL : ztrace__os_on_crash))
            ztrace__os_set_handler(signal, watch ? ztrace__os_on_crash : NULL);
}

#endif
