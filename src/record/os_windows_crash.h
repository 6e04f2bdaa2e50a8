/* Windows: crashes. An exception is recorded under the number of the signal that Linux would send,
 * with its own code beside that. */
#ifndef ZTRACE__OS_WINDOWS_CRASH_H
#define ZTRACE__OS_WINDOWS_CRASH_H

#include "record/os_windows.h"

#include <signal.h>

enum {
    ZTRACE__SIGNAL_STACK_SIZE = 1, /* a filter runs on the thread's own stack */
    ZTRACE__OVERFLOW_ROOM = 64 << 10,
    ZTRACE__TRAP_SIGNAL = 5,
    ZTRACE__ABORT_SIGNAL = 6,
    ZTRACE__BUS_SIGNAL = 7
};

static struct {
    LPTOP_LEVEL_EXCEPTION_FILTER earlier;
    int is_installed;
} ztrace__crashes;

ZTRACE__INLINE const NT_TIB *ztrace__thread_block(void) {
#ifdef ZTRACE__GNU /* MinGW's NtCurrentTeb draws a warning from gcc 12 */
    const NT_TIB *block;
    __asm__ __volatile__("{movq %%gs:0x30, %0|mov %0, gs:0x30}" : "=r"(block));
    return block;
#else
    return (const NT_TIB *)(void *)NtCurrentTeb();
#endif
}

ZTRACE__FN int ztrace__os_on_signal_stack(void) {
    return 0;
}

/* Keeps room to record a stack overflow, in a stack that can spare it. */
ZTRACE__FN void ztrace__os_offer_signal_stack(void *memory) {
    MEMORY_BASIC_INFORMATION stack;
    ULONG room = ZTRACE__OVERFLOW_ROOM;
    (void)memory;
    if (VirtualQuery(&room, &stack, sizeof stack) &&
        (uintptr_t)&room - (uintptr_t)stack.AllocationBase > 8 * ZTRACE__OVERFLOW_ROOM)
        SetThreadStackGuarantee(&room);
}

ZTRACE__FN int ztrace__signal_for(DWORD code) {
    if (code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_STACK_OVERFLOW)
        return SIGSEGV;
    if (code == EXCEPTION_IN_PAGE_ERROR || code == EXCEPTION_DATATYPE_MISALIGNMENT)
        return ZTRACE__BUS_SIGNAL;
    if (code == EXCEPTION_ILLEGAL_INSTRUCTION || code == EXCEPTION_PRIV_INSTRUCTION)
        return SIGILL;
    if (code >= EXCEPTION_FLT_DENORMAL_OPERAND && code <= EXCEPTION_INT_OVERFLOW)
        return SIGFPE;
    return code == EXCEPTION_BREAKPOINT ? ZTRACE__TRAP_SIGNAL : ZTRACE__ABORT_SIGNAL;
}

/* The filter that was there before may put things right, so it goes first. */
ZTRACE__FN LONG WINAPI ztrace__on_exception(EXCEPTION_POINTERS *exception) {
    const EXCEPTION_RECORD *record = exception->ExceptionRecord;
    DWORD code = record->ExceptionCode;
    LONG verdict =
        ztrace__crashes.earlier ? ztrace__crashes.earlier(exception) : EXCEPTION_CONTINUE_SEARCH;
    int has_address = code == EXCEPTION_ACCESS_VIOLATION || code == EXCEPTION_IN_PAGE_ERROR;
    if (verdict != EXCEPTION_CONTINUE_EXECUTION)
        ztrace__record_crash(ztrace__signal_for(code), (int)code,
                             has_address ? record->ExceptionInformation[1]
                                         : (uintptr_t)record->ExceptionAddress,
                             exception->ContextRecord);
    return verdict;
}

/* abort then ends the process as it would have. */
ZTRACE__FN void ztrace__on_abort(int number) {
    CONTEXT context;
    (void)number;
    RtlCaptureContext(&context);
    ztrace__record_crash(ZTRACE__ABORT_SIGNAL, 0, 0, &context);
}

ZTRACE__FN void ztrace__replace_abort_handler(void (*from)(int), void (*to)(int)) {
    void (*found)(int) = signal(SIGABRT, to);
    if (found != from)
        signal(SIGABRT, found);
}

/* Installs the handlers, or removes those that are still ours. A later filter may call ours. */
ZTRACE__FN void ztrace__os_watch_crashes(int watch) {
    ztrace__replace_abort_handler(watch ? SIG_DFL : ztrace__on_abort,
                                  watch ? ztrace__on_abort : SIG_DFL);
    if (watch && !ztrace__crashes.is_installed) {
        ztrace__crashes.earlier = SetUnhandledExceptionFilter(ztrace__on_exception);
        ztrace__crashes.is_installed = 1;
    } else if (!watch && ztrace__crashes.is_installed) {
        LPTOP_LEVEL_EXCEPTION_FILTER found = SetUnhandledExceptionFilter(ztrace__crashes.earlier);
        if ((ztrace__crashes.is_installed = found != ztrace__on_exception) != 0)
            SetUnhandledExceptionFilter(found);
    }
}

#endif
