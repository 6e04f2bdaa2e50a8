/* Linux: blocking and raising signals. */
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
#if defined(__BIONIC__) && defined(__LP64__)
    int flags;
    ztrace__handler *handler;
    unsigned long mask[1];
#elif defined(__BIONIC__)
    ztrace__handler *handler;
    unsigned long mask[1];
    int flags;
#else
    ztrace__handler *handler;
    unsigned long mask[128 / sizeof(long)];
    int flags;
#endif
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
    ZTRACE__SI_KERNEL = 0x80,
    ZTRACE__SEGV_MTEAERR = 8,
    ZTRACE__SS_ONSTACK = 1,
    ZTRACE__SS_DISABLE = 2,
    ZTRACE__SIGNAL_STACK_SIZE = 256 << 10
};

typedef uint64_t ztrace__signal_mask;

/* Those below SIGRTMIN, by which libc does setuid and the like. */
#ifdef __GLIBC__
#define ZTRACE__LIBC_SIGNALS (3ULL << 31)
#elif defined(__BIONIC__)
#define ZTRACE__LIBC_SIGNALS (1023ULL << 31)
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

ZTRACE__FN void ztrace__os_raise(int signal) {
    ZTRACE__SYSCALL(SYS_tgkill, ztrace__os_pid(), ZTRACE__SYSCALL(SYS_gettid), signal);
}

/* Whether an instruction raised it, and will do so again. None did if the kernel found no room for
 * another signal's frame, or reports a wrong memory tag after the event. */
ZTRACE__INLINE int ztrace__os_fault_recurs(int signal, int code) {
    return signal != SIGTRAP && signal != SIGBUS && code != ZTRACE__SI_KERNEL &&
           !(signal == SIGSEGV && code == ZTRACE__SEGV_MTEAERR);
}

#endif
