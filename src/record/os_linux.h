/* Linux: system calls, memory, clocks and facts about the process.
 *
 * The program may have included libc's headers with any feature-test macros or none, so what those
 * can hide is declared here under private names; tests/os_linux_test.c compares the two. Raw calls
 * keep errno, are no cancellation points and bypass whatever the program has interposed. */
#ifndef ZTRACE__OS_LINUX_H
#define ZTRACE__OS_LINUX_H

#include "record/os_posix.h"

#include <sys/mman.h>
#include <sys/syscall.h>

/* These number or lay out the kernel's and libc's things in ways of their own. */
#if defined(__mips__) || defined(__sparc__) || defined(__alpha__) || defined(__hppa__) ||      \
    (defined(__s390__) && defined(__GLIBC__)) ||                                               \
    (!defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__) || defined(__riscv) || \
                            __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__))
#error "ztrace does not support this CPU; define ZTRACE_DISABLE"
#endif

typedef struct ztrace__timespec {
    long seconds, ns;
} ztrace__timespec;

ZTRACE__LIBC long ztrace__libc_syscall(long, ...) __asm__("syscall");
ZTRACE__LIBC int ztrace__libc_clock_gettime(int, ztrace__timespec *) __asm__("clock_gettime");
ZTRACE__LIBC unsigned long ztrace__libc_getauxval(unsigned long) __asm__("getauxval");
ZTRACE__LIBC char *ztrace__libc_program_name __asm__("__progname");

enum {
    ZTRACE__MAP_ANONYMOUS = 0x20,
#ifdef __powerpc__
    ZTRACE__MAP_NORESERVE = 0x40,
#else
    ZTRACE__MAP_NORESERVE = 0x4000,
#endif
    ZTRACE__MADV_DONTFORK = 10,
    ZTRACE__MADV_NOHUGEPAGE = 15,
    ZTRACE__MADV_WIPEONFORK = 18,
    ZTRACE__CLOCK_REALTIME = 0,
    ZTRACE__CLOCK_MONOTONIC = 1,
    ZTRACE__CLOCK_BOOTTIME = 7,
    ZTRACE__AT_CLKTCK = 17,
    ZTRACE__AT_SECURE = 23
};

ZTRACE__FN ZTRACE__NOINLINE long ztrace__os_call(long number, long a, long b, long c, long d,
                                                 long e, long f) {
    int saved = errno;
    long result = ztrace__libc_syscall(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved;
    return result;
}

#define ZTRACE__SYSCALL(...) ZTRACE__SYSCALL6(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define ZTRACE__SYSCALL6(number, a, b, c, d, e, f, ...) \
    ztrace__os_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* Zeroed memory that costs nothing until it is touched, or NULL. */
ZTRACE__FN ZTRACE__NOINLINE void *ztrace__os_reserve(size_t size) {
    int saved = errno;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | ZTRACE__MAP_ANONYMOUS | ZTRACE__MAP_NORESERVE, -1, 0);
    errno = saved;
    if (memory == MAP_FAILED)
        return NULL;
    ZTRACE__SYSCALL(SYS_madvise, memory, size, ZTRACE__MADV_NOHUGEPAGE);
    return memory;
}

/* The same, and zero again in a forked child, even one that ran no atfork handler. */
ZTRACE__FN void *ztrace__os_reserve_unforked(size_t size) {
    void *memory = ztrace__os_reserve(size);
    if (memory)
        ZTRACE__SYSCALL(SYS_madvise, memory, size, ZTRACE__MADV_WIPEONFORK);
    return memory;
}

ZTRACE__FN void ztrace__os_release(void *memory, size_t size) {
    munmap(memory, size);
}

ZTRACE__INLINE uint64_t ztrace__os_clock(int clock) {
    ztrace__timespec now = {0, 0};
    ztrace__libc_clock_gettime(clock, &now);
    return (uint64_t)(unsigned long)now.seconds * ZTRACE__SECOND + (uint64_t)now.ns;
}

ZTRACE__FN uint64_t ztrace__os_monotonic(void) {
    return ztrace__os_clock(ZTRACE__CLOCK_MONOTONIC);
}

ZTRACE__FN uint64_t ztrace__os_wall(void) {
    return ztrace__os_clock(ZTRACE__CLOCK_REALTIME);
}

ZTRACE__FN uint32_t ztrace__os_pid(void) {
    return (uint32_t)ZTRACE__SYSCALL(SYS_getpid);
}

ZTRACE__FN uint32_t ztrace__os_parent_pid(void) {
    return (uint32_t)ZTRACE__SYSCALL(SYS_getppid);
}

ZTRACE__FN unsigned long ztrace__os_auxiliary(unsigned long type) {
    int saved = errno;
    unsigned long value = ztrace__libc_getauxval(type);
    errno = saved;
    return value;
}

/* Set-uid or the like: the environment is not to be trusted. */
ZTRACE__FN int ztrace__os_is_privileged(void) {
    return ztrace__os_auxiliary(ZTRACE__AT_SECURE) != 0;
}

ZTRACE__FN ztrace__text ztrace__os_program_name(void) {
    return ztrace__string(ztrace__libc_program_name);
}

ZTRACE__FN void ztrace__os_put_host(ztrace__out *out) {
    char names[6][65] = {""};
    ZTRACE__SYSCALL(SYS_uname, names);
    ztrace__put_bytes(out, names[1], strlen(names[1]));
}

/* Leaves it empty if it is not known. */
ZTRACE__FN void ztrace__os_directory(char path[ZTRACE__PATH_SIZE]) {
    if (ZTRACE__SYSCALL(SYS_getcwd, path, ZTRACE__PATH_SIZE) < 0 || path[0] != '/')
        path[0] = 0;
}

#endif
