/* The CPU's counter and stack pointer, and how a thread-local is reached. */
#ifndef ZTRACE__ARCH_CPU_H
#define ZTRACE__ARCH_CPU_H

#include "format/compiler.h"

#ifndef ZTRACE__GNU
#include "record/arch_msvc.h"
#else

/* <stdint.h> has told which C library this is. Initial-exec saves a call in shared libraries, but
 * only glibc lets dlopen load it. */
#if defined(__GLIBC__) && defined(__PIC__) && !defined(__PIE__)
#define ZTRACE__THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#else
#define ZTRACE__THREAD_LOCAL __thread
#endif

/* Compilers keep a thread-local's address across calls, except where one x86 instruction reaches
 * it. Elsewhere, and in the versions of clang that keep it even so, it is read by a call. */
#if defined(__x86_64__) && defined(__ELF__) &&                       \
    (defined(__GLIBC__) || defined(__PIE__) || !defined(__PIC__)) && \
    !(defined(__clang__) && __clang_major__ >= 16 && __clang_major__ <= 18)
#define ZTRACE__READS_THREAD_LOCAL ZTRACE__INLINE
#define ZTRACE__READ_AFRESH() ((void)0)
#else
#define ZTRACE__READS_THREAD_LOCAL ZTRACE__FN ZTRACE__NOINLINE
#define ZTRACE__READ_AFRESH() __asm__ __volatile__("")
#endif

ZTRACE__INLINE uint64_t ztrace__counter(void) {
#if defined(ZTRACE__FAKE_COUNTER)
#define ZTRACE__HAS_COUNTER 1
    return ZTRACE__FAKE_COUNTER;
#elif defined(__x86_64__)
#define ZTRACE__HAS_COUNTER 1
    return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
#define ZTRACE__HAS_COUNTER 1
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#else
#define ZTRACE__HAS_COUNTER 0
    return 0;
#endif
}

ZTRACE__INLINE uintptr_t ztrace__stack_pointer(void) {
    uintptr_t pointer;
#if defined(__x86_64__)
    __asm__ __volatile__("{movq %%rsp, %0|mov %0, rsp}" : "=r"(pointer));
#elif defined(__aarch64__)
    __asm__ __volatile__("mov %0, sp" : "=r"(pointer));
#else
    pointer = (uintptr_t)__builtin_frame_address(0);
#endif
    return pointer;
}

/* Keeps the next reading of the counter from running ahead of earlier loads. */
ZTRACE__INLINE void ztrace__await_loads(void) {
#if defined(__x86_64__)
    __asm__ __volatile__("lfence" : : : "memory");
#elif defined(__aarch64__)
    __asm__ __volatile__("dsb ld\n\tisb" : : : "memory");
#endif
}

/* Takes a cache line back from the thread that last read it, ahead of a store. */
ZTRACE__INLINE void ztrace__prefetch_to_write(const void *memory) {
#if defined(__x86_64__)
    __asm__ __volatile__("prefetchw %0" : : "m"(*(const char *)memory));
#else
    __builtin_prefetch(memory, 1);
#endif
}

/* After a call, keeps it from becoming a jump, which would take this function off the stack. */
#define ZTRACE__KEEP_FRAME() __asm__ __volatile__("")

#endif

/* A DLL cannot export a thread-local, so other files reach it through a function. */
#ifdef _WIN32
#define ZTRACE__THREAD_LOCAL_IS_PRIVATE 1
#endif

#endif
