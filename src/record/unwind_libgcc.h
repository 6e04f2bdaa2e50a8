/* Stacks on other CPUs, from the compiler's unwinder. It is some fifty times slower, and may take
 * the loader's lock. */
#ifndef ZTRACE__UNWIND_LIBGCC_H
#define ZTRACE__UNWIND_LIBGCC_H
#if !defined(ZTRACE__OWN_UNWINDER) && !defined(ZTRACE__SYSTEM_UNWINDER)

#include <unwind.h>

typedef struct ztrace__backtrace {
    uint64_t *next, *end;
    uintptr_t first; /* the return address to start at; 0 for where the last signal arrived */
    int started, ended;
} ztrace__backtrace;

ZTRACE__FN _Unwind_Reason_Code ztrace__backtrace_frame(struct _Unwind_Context *context,
                                                       void *data) {
    ztrace__backtrace *trace = (ztrace__backtrace *)data;
    int exact = 0, permanent;
    uintptr_t pc = (uintptr_t)_Unwind_GetIPInfo(context, &exact);
    trace->started |= trace->first ? pc == trace->first : exact;
    trace->ended = !pc && !exact;
    if (trace->ended || trace->next == trace->end)
        return _URC_END_OF_STACK;
    if (trace->started)
        *trace->next++ = ztrace__frame_of(pc - !exact, &permanent);
    return _URC_NO_REASON;
}

ZTRACE__FN uint32_t ztrace__backtrace_from(uint64_t *frames, uint32_t limit, uintptr_t first) {
    ztrace__backtrace trace = {frames, frames + limit, first, 0, 0};
    int saved = errno;
    _Unwind_Backtrace(ztrace__backtrace_frame, &trace);
    errno = saved;
    if (!trace.started || !trace.ended)
        *trace.next++ = ZTRACE__FRAME_CUT;
    return (uint32_t)(trace.next - frames);
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *ucontext) {
    (void)ucontext;
    return ztrace__backtrace_from(frames, limit, 0);
}

ZTRACE__FN _Unwind_Reason_Code ztrace__inspect_frame(struct _Unwind_Context *context, void *data) {
    int exact = 0;
    _Unwind_GetIPInfo(context, &exact);
    if (exact || ztrace__is_allocator((uintptr_t)_Unwind_GetRegionStart(context)))
        *(int *)data = 0;
    return *(int *)data ? _URC_NO_REASON : _URC_END_OF_STACK;
}

ZTRACE__COLD int ztrace__may_start_thread(void) {
    int safe = 1;
    _Unwind_Backtrace(ztrace__inspect_frame, &safe);
    return safe;
}

#endif
#endif
