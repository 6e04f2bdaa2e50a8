/* Stacks and modules: not built yet, so every stack is only the cut mark. */
#ifndef ZTRACE__UNWIND_H
#define ZTRACE__UNWIND_H

#include "record/state.h"

ZTRACE__FN uint32_t ztrace__unwind(uint64_t *frames, uint32_t limit, const void *caller) {
    (void)limit, (void)caller;
    frames[0] = ZTRACE__FRAME_CUT;
    return 1;
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *context) {
    return ztrace__unwind(frames, limit, context);
}

ZTRACE__FN uint64_t ztrace__frame_of(uintptr_t address, int *permanent) {
    *permanent = 1;
    return ZTRACE__FRAME_ABSOLUTE | address;
}

ZTRACE__FN int ztrace__may_start_thread(void) {
    return 1;
}

#endif
