/* A thread's outer frames rarely change, and checking that they have not is several times quicker
 * than walking them, since no load waits for another. The check is exact: where frames are measured
 * from sp, the same return address at the same place has its caller at the same place too. */
#ifndef ZTRACE__UNWIND_MEMO_H
#define ZTRACE__UNWIND_MEMO_H

#include "record/unwind_walk.h"

enum {
    ZTRACE__MEMO_LIFETIME = 1024 /* walks that it serves less than fully, until it is made anew */
};

/* The stack pointer at which a walk can hand over. */
ZTRACE__INLINE uintptr_t ztrace__memo_anchor(const ztrace__stack_memo *memo, uintptr_t top) {
    return memo->first < memo->count && memo->sp[memo->count - 1] <= top ? memo->sp[memo->first]
                                                                         : top;
}

/* Adds the remembered frames, if the walk has come to them and they are all still there. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__memo_recall(const ztrace__stack_memo *memo,
                                                         ztrace__stride *at) {
    size_t first = memo->first, count = memo->count;
    uintptr_t changes = 0;
    if (at->sp != memo->sp[first] || count - first > (size_t)(at->end - at->next))
        return 0;
    for (size_t i = first; i < count; i++) {
        changes |= ((const ztrace__any_word *)memo->sp[i])[-ZTRACE__RETURN_SLOT] ^ memo->pc[i];
        at->next[i - first] = memo->frames[i];
    }
    if (changes)
        return 0;
    at->next += count - first;
    return 1;
}

/* Walks the stack again, of which cached rules have just given `count` frames, and keeps the outer
 * ones from the last that depends on fp or could be unloaded. */
ZTRACE__UNCHECKED ZTRACE__COLD void ztrace__memo_learn(ztrace__stack_memo *memo,
                                                       const ztrace__caller *caller, uintptr_t top,
                                                       uint32_t count) {
    ztrace__stride at = {NULL, NULL, caller->pc, caller->sp, (uintptr_t)&caller->fp, top, 0};
    int state = ZTRACE__WALK_ON;
    const ztrace__module *module = ztrace__module_at(at.pc - 1, 0);
    memo->module = module && module->image.permanent ? module : NULL;
    memo->first = memo->count = 0;
    memo->lifetime = ZTRACE__MEMO_LIFETIME;
    for (; count && state == ZTRACE__WALK_ON; count--) {
        module = ztrace__module_at(at.pc - 1, 0);
        if (!module || !ztrace__has_rule_for(module, at.pc))
            break;
        uint8_t form = ZTRACE__LOAD(ztrace__form_at(module, at.pc));
        int keep = module->image.permanent && form != ZTRACE__FORM_FROM_FP &&
                   count <= ZTRACE__COUNT(memo->frames);
        memo->sp[memo->count] = at.sp;
        memo->pc[memo->count] = at.pc;
        at.next = memo->frames + memo->count;
        at.end = at.next + 1;
        state = ztrace__stride_in(&at, module);
        memo->count = keep ? memo->count + 1 : 0;
    }
    memo->state = state;
    if (state != ZTRACE__WALK_ENDED && state != ZTRACE__WALK_CUT)
        memo->count = 0;
}

#endif
