/* What the rest of the recorder keeps for the unwinder. */
#ifndef ZTRACE__UNWIND_CALLER_H
#define ZTRACE__UNWIND_CALLER_H

#include "format/compiler.h"

#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__) && defined(__linux__)
#define ZTRACE__OWN_UNWINDER 1
#elif !defined(__linux__)
#define ZTRACE__SYSTEM_UNWINDER 1
#endif

typedef uintptr_t ZTRACE__MAY_ALIAS ztrace__any_word;

/* The call that entered the tracer. */
typedef struct ztrace__caller {
    uintptr_t pc;
    uintptr_t sp, fp; /* 0 where the compiler cannot tell: the walk then starts further in */
} ztrace__caller;

ZTRACE__INLINE ztrace__caller ztrace__caller_at(const void *pc, const void *sp, const void *frame) {
    ztrace__caller caller = {(uintptr_t)pc, (uintptr_t)sp,
                             frame ? *(const ztrace__any_word *)frame : 0};
    return caller;
}

/* For a function that the program calls, and that is never inlined into it. */
#if defined(ZTRACE__OWN_UNWINDER) && defined(__x86_64__)
#define ZTRACE__CALLER()                                                  \
    ztrace__caller_at(__builtin_return_address(0), __builtin_dwarf_cfa(), \
                      __builtin_frame_address(0))
#elif defined(__APPLE__)
#define ZTRACE__CALLER() \
    ztrace__caller_at(__builtin_return_address(0), NULL, __builtin_frame_address(0))
#else
#define ZTRACE__CALLER() ztrace__caller_at(ZTRACE__RETURN_ADDRESS(), NULL, NULL)
#endif

/* See unwind_memo.h. It starts zeroed, and one walk at a time may use it. */
typedef struct ztrace__stack_memo {
    uint32_t first, count, lifetime;
    int state;
    const struct ztrace__module *module; /* where its walks start, if that is permanent */
    uintptr_t sp[32], pc[32];
    uint64_t frames[32];
} ztrace__stack_memo;

#endif
