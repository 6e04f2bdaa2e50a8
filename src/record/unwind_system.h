/* Stacks on Windows and macOS, whose layers step from frame to frame:
 *
 *   ztrace__os_frame_of_caller(frame, caller)      whether it got there
 *   ztrace__os_frame_of_context(frame, context)    where a crash happened
 *   ztrace__os_next_frame(frame)                   0 at the end, with `pc` 0 if that is the true
 * end
 */
#ifndef ZTRACE__UNWIND_SYSTEM_H
#define ZTRACE__UNWIND_SYSTEM_H
#ifdef ZTRACE__SYSTEM_UNWINDER

/* A module that holds one frame stays loaded, so its neighbours need no second look. */
ZTRACE__FN uint32_t ztrace__follow_frames(uint64_t *frames, uint32_t limit, ztrace__os_frame *frame,
                                          int is_exact) {
    const ztrace__module *module = NULL;
    uint32_t count = 0;
    for (int has_next = 1; has_next && count < limit; is_exact = 0) {
        uintptr_t address = frame->pc - !is_exact;
        if (!module || !ztrace__range_has(module->image.range, address))
            module = ztrace__module_at(address, 0);
        frames[count++] = ztrace__frame_in(module, address);
        has_next = ztrace__os_next_frame(frame);
    }
    if (frame->pc)
        frames[count++] = ZTRACE__FRAME_CUT;
    return count;
}

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__unwind_by_system(uint64_t *frames, uint32_t limit,
                                                              const ztrace__caller *caller) {
    ztrace__os_frame frame;
    if (ztrace__os_frame_of_caller(&frame, caller))
        return ztrace__follow_frames(frames, limit, &frame, 0);
    frames[0] = ZTRACE__FRAME_CUT;
    return 1;
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *context) {
    ztrace__os_frame frame;
    ztrace__os_frame_of_context(&frame, context);
    return ztrace__follow_frames(frames, limit, &frame, 1);
}

/* Neither system calls the program's allocator to make a thread. */
ZTRACE__COLD int ztrace__may_start_thread(void) {
#ifdef ZTRACE__CALLS_HANDLERS
    ztrace__caller caller = ZTRACE__CALLER();
    ztrace__os_frame frame;
    int has_next = ztrace__os_frame_of_caller(&frame, &caller);
    for (unsigned i = 0; has_next && i < ZTRACE__MAX_FRAMES; i++) {
        const ztrace__module *module = ztrace__module_at(frame.pc - 1, 0);
        if (module && ZTRACE__CALLS_HANDLERS(module->image))
            return 0;
        has_next = ztrace__os_next_frame(&frame);
    }
#endif
    return 1;
}

#endif
#endif
