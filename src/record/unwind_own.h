/* The ways into the built-in unwinder. */
#ifndef ZTRACE__UNWIND_OWN_H
#define ZTRACE__UNWIND_OWN_H
#ifdef ZTRACE__OWN_UNWINDER

#include "record/unwind_memo.h"

enum {
    ZTRACE__TRACER_FRAMES = 16, /* between the user's call and the unwinder, at most */
    ZTRACE__INSPECTED_FRAMES = 256
};

/* Steps out of the tracer's own frames. */
ZTRACE__FN int ztrace__walk_to(ztrace__walk *walk, uintptr_t pc, int use_rules) {
    uint64_t skipped;
    for (unsigned i = 0; i < ZTRACE__TRACER_FRAMES && walk->registers.pc != pc; i++) {
        walk->next = &skipped;
        walk->end = &skipped + 1;
        ztrace__walk_frames(walk, use_rules);
    }
    return walk->registers.pc == pc;
}

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__unwind_from_here(uint64_t *frames, uint32_t limit,
                                                              uintptr_t caller) {
    ztrace__registers here;
    ztrace__walk walk;
    int state = ZTRACE__WALK_NEEDS_REGISTERS;
    ztrace__registers_here(&here);
    caller = ztrace__plain_address(caller);
    ztrace__view_live_stack(&walk.stack, here.value[ZTRACE__SP]);
    for (int use_rules = 1; use_rules >= 0 && state == ZTRACE__WALK_NEEDS_REGISTERS; use_rules--) {
        walk.registers = here;
        int arrived = ztrace__walk_to(&walk, caller, use_rules);
        walk.next = frames;
        walk.end = frames + limit;
        if (arrived)
            state = ztrace__walk_frames(&walk, use_rules);
        else if (limit) /* the tracer was built without tables */
            *walk.next++ = ztrace__frame_in(ztrace__module_at(caller - 1, 0), caller - 1);
    }
    return ztrace__finish_walk(&walk, frames, state);
}

/* Cached rules down to the memo, and that for the rest. After a miss the memo starts one frame
 * further out, so that it shrinks to the part that stays. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_with_memo(ztrace__stride *at,
                                                              ztrace__stack_memo *memo) {
    uintptr_t top = at->top;
    for (at->top = ztrace__memo_anchor(memo, top);; at->top = top) {
        int state =
            at->sp == at->top ? ZTRACE__WALK_NO_RULE : ztrace__stride_on(at, memo->module, 0);
        if (state != ZTRACE__WALK_NO_RULE || at->top == top)
            return state;
        if (ZTRACE__LIKELY(ztrace__memo_recall(memo, at)))
            return memo->state;
        memo->first++;
    }
}

/* Once a program has warmed up, hardly any stack gets as far as the last line. */
ZTRACE__FN ZTRACE__NOINLINE ZTRACE__UNCHECKED uint32_t ztrace__unwind_caller(
    uint64_t *frames, uint32_t limit, const ztrace__caller *caller, ztrace__stack_memo *memo) {
    ztrace__stack_view stack;
    if (ZTRACE__LIKELY(ZTRACE__RETURN_SLOT != 0 && ztrace__view_home(&stack, caller->sp))) {
        ztrace__stride at = {frames,     frames + limit,         caller->pc,
                             caller->sp, (uintptr_t)&caller->fp, stack.window.end,
                             0};
        int state = ztrace__stride_with_memo(&at, memo);
        uint32_t count = (uint32_t)(at.next - frames);
        if (ZTRACE__LIKELY(state != ZTRACE__WALK_NO_RULE)) {
            if ((memo->first || memo->count < count) && ZTRACE__UNLIKELY(!memo->lifetime--))
                ztrace__memo_learn(memo, caller, stack.window.end, count);
            frames[count] = ZTRACE__FRAME_CUT;
            return count + (state == ZTRACE__WALK_CUT);
        }
    }
    return ztrace__unwind_from_here(frames, limit, caller->pc);
}

ZTRACE__FN uint32_t ztrace__unwind_signal(uint64_t *frames, uint32_t limit, const void *ucontext) {
    ztrace__registers start;
    ztrace__walk walk;
    memset(&walk, 0, sizeof walk);
    walk.stack.window.start = (uintptr_t)ucontext;
    walk.stack.window.end = (uintptr_t)ucontext + ZTRACE__CONTEXT_PC + sizeof start.pc;
    ztrace__load_context(&start, &walk.stack, (uintptr_t)ucontext);
    ztrace__view_live_stack(&walk.stack, start.value[ZTRACE__SP]);
    return ztrace__walk_from(&walk, frames, limit, &start);
}

/* For a sample: `copy`, aligned to a word, holds `size` bytes of a thread's stack from its stack
 * pointer up. Any thread may do this, at any later time. */
ZTRACE__FN uint32_t ztrace__unwind_copy(uint64_t *frames, uint32_t limit,
                                        const ztrace__registers *start, const void *copy,
                                        size_t size) {
    ztrace__walk walk;
    uintptr_t sp = start->value[ZTRACE__SP];
    int usable = sp % sizeof sp == 0 && sp + size > sp;
    walk.stack.window.start = sp;
    walk.stack.window.end = usable ? sp + size - size % sizeof sp : sp;
    walk.stack.shift = (uintptr_t)copy - sp;
    walk.stack.is_copy = 1;
    return ztrace__walk_from(&walk, frames, limit, start);
}

ZTRACE__COLD int ztrace__may_start_thread(void) {
    ztrace__registers registers;
    ztrace__stack_view stack;
    ztrace__frame_plan plan;
    ztrace__registers_here(&registers);
    ztrace__view_live_stack(&stack, registers.value[ZTRACE__SP]);
    for (unsigned i = 0; i < ZTRACE__INSPECTED_FRAMES; i++) {
        const ztrace__module *module = ztrace__module_at(registers.pc - 1, 0);
        int kind = ztrace__plan_frame(module, &registers, 0, &plan);
        if (kind == ZTRACE__FRAME_SIGNAL ||
            (kind == ZTRACE__FRAME_ORDINARY && ztrace__is_allocator(plan.entry.code.start)))
            return 0;
        if (!ztrace__step(kind, &plan, &registers, &stack))
            break;
    }
    return 1;
}

#endif
#endif
