/* ZTRACE_USE_LIBUNWIND: stacks from libunwind, which also knows tables that a JIT registers. */
#ifndef ZTRACE__UNWIND_LIBUNWIND_H
#define ZTRACE__UNWIND_LIBUNWIND_H
#ifdef ZTRACE_USE_LIBUNWIND

#include <libunwind.h>

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__unwind_by_libunwind(uint64_t *frames, uint32_t limit,
                                                                 const ztrace__caller *caller) {
    int room =
        (int)limit + 16; /* for the tracer's own frames, and one to show that there are more */
    void **addresses = (void **)__builtin_alloca((size_t)room * sizeof *addresses);
    int saved = errno, found = unw_backtrace(addresses, room), at = 0, permanent;
    uint32_t count = 0;
    errno = saved;
    while (at < found && (uintptr_t)addresses[at] != caller->pc)
        at++;
    for (; at < found && count < limit; at++)
        frames[count++] = ztrace__frame_of((uintptr_t)addresses[at] - 1, &permanent);
    if (at < found || found == room || !count)
        frames[count++] = ZTRACE__FRAME_CUT;
    return count;
}

#endif
#endif
