/* Call stacks, as format/frame.h stores them. Each function writes at most `limit` frames and then,
 * if the stack goes on, the mark that says so: `frames` has room for limit + 1.
 *
 *   ztrace__unwind(frames, limit, caller, memo)      from whoever called the tracer
 *   ztrace__unwind_signal(frames, limit, ucontext)   from where a signal arrived
 *   ztrace__may_start_thread()                       0 where pthread_create could deadlock
 *
 * The built-in unwinder takes no lock, allocates nothing from the program's heap, keeps errno and
 * is safe in a signal handler. */
#ifndef ZTRACE__UNWIND_H
#define ZTRACE__UNWIND_H

#include "record/modules.h"
#include "record/unwind_caller.h"

/* Creating a thread allocates, which must not happen inside the program's own allocator. */
ZTRACE__FN int ztrace__is_allocator(uintptr_t function) {
    return function == (uintptr_t)malloc || function == (uintptr_t)calloc ||
           function == (uintptr_t)realloc || function == (uintptr_t)free;
}

#include "record/unwind_libgcc.h"
#include "record/unwind_libunwind.h"
#include "record/unwind_own.h"
#include "record/unwind_system.h"

ZTRACE__INLINE uint32_t ztrace__unwind(uint64_t *frames, uint32_t limit,
                                       const ztrace__caller *caller, ztrace__stack_memo *memo) {
#if defined(ZTRACE_USE_LIBUNWIND)
    (void)memo;
    return ztrace__unwind_by_libunwind(frames, limit, caller);
#elif defined(ZTRACE__OWN_UNWINDER)
    return ztrace__unwind_caller(frames, limit, caller, memo);
#elif defined(ZTRACE__SYSTEM_UNWINDER)
    (void)memo;
    return ztrace__unwind_by_system(frames, limit, caller);
#else
    (void)memo;
    return ztrace__backtrace_from(frames, limit, caller->pc);
#endif
}

/* Makes the system calls that a thread's first stack needs. */
ZTRACE__COLD void ztrace__prepare_unwinding(ztrace__caller caller) {
    ztrace__stack_memo memo;
    uint64_t frames[32];
    memset(&memo, 0, sizeof memo);
    ztrace__unwind(frames, ZTRACE__COUNT(frames) - 1, &caller, &memo);
}

#endif
