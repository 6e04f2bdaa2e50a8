/* Reads memory that may not be there, through the kernel, which refuses rather than faults. */
#ifndef ZTRACE__OS_LINUX_PEEK_H
#define ZTRACE__OS_LINUX_PEEK_H

#include "record/image.h"

/* For code that reads stacks and the loader's data, where sanitizers see faults that are none. */
#ifdef __clang__
#define ZTRACE__UNCHECKED __attribute__((no_sanitize("address", "hwaddress", "memory", "thread")))
#else
#define ZTRACE__UNCHECKED __attribute__((no_sanitize_address, no_sanitize_thread))
#endif

enum {
    ZTRACE__AUX_PROGRAM_HEADERS = 3,
    ZTRACE__AUX_PROGRAM_HEADER_COUNT = 5,
    ZTRACE__AUX_LOADER = 7,
    ZTRACE__AUX_RANDOM = 25,
    ZTRACE__AUX_PROGRAM_PATH = 31,
    ZTRACE__AUX_VDSO = 33
};

/* The kernel reads the new mask before it finds that `how` is invalid. */
ZTRACE__FN int ztrace__os_mask_readable(uintptr_t address) {
    uintptr_t word = address & ~(uintptr_t)7;
    return word && ZTRACE__SYSCALL(SYS_rt_sigprocmask, -1, word, NULL, 8) == -EINVAL;
}

/* Up to a page. Emulators and sandboxes may lack process_vm_readv. */
ZTRACE__FN ZTRACE__UNCHECKED int ztrace__os_peek(void *to, uintptr_t from, size_t size) {
    uintptr_t local[] = {(uintptr_t)to, size}, remote[] = {from, size};
    long copied = ZTRACE__SYSCALL(SYS_process_vm_readv, ztrace__os_tid(), local, 1, remote, 1);
    if (copied >= 0 || copied == -EFAULT)
        return copied == (long)size;
    if (!ztrace__os_mask_readable(from) || !ztrace__os_mask_readable(from + size - 1))
        return 0;
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)to)[i] = ((const volatile uint8_t *)from)[i];
    return 1;
}

ZTRACE__FN int ztrace__os_readable(uintptr_t address) {
    uint8_t byte = 0;
    return ztrace__os_peek(&byte, address, 1);
}

ZTRACE__INLINE int ztrace__read_memory(void *to, uintptr_t from, size_t size, int careful) {
    if (careful)
        return ztrace__os_peek(to, from, size);
    memcpy(to, (const void *)from, size);
    return 1;
}

/* An address in this thread's stack, above all its frames: glibc and musl keep a thread's record
 * there, and the kernel puts a program's random bytes there. */
ZTRACE__FN uintptr_t ztrace__os_stack_top(void) {
    if (ztrace__os_is_main_thread())
        return ztrace__os_auxiliary(ZTRACE__AUX_RANDOM);
    return (uintptr_t)pthread_self();
}

#endif
