/* The built-in unwinder's walk: cached rules for as long as they apply, and a step by the tables
 * for each frame that has none. */
#ifndef ZTRACE__UNWIND_WALK_H
#define ZTRACE__UNWIND_WALK_H

#include "record/unwind_cache.h"

enum {
    ZTRACE__WALK_ON,
    ZTRACE__WALK_ENDED,
    ZTRACE__WALK_CUT,
    ZTRACE__WALK_NO_RULE,
    ZTRACE__WALK_NEEDS_REGISTERS /* cached rules keep only sp and fp, and a frame wants another */
};

typedef struct ztrace__walk {
    uint64_t *next, *end;
    ztrace__stack_view stack;
    ztrace__registers registers;
} ztrace__walk;

/* What cached rules need of a walk, small enough to stay in the CPU's registers. Addresses are of
 * the copy, if there is one. Few frames need fp, so only where it is saved is followed. */
typedef struct ztrace__stride {
    uint64_t *next, *end;
    uintptr_t pc, sp, fp_at, top, shift;
} ztrace__stride;

ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_over(ztrace__stride *at, uintptr_t sizes,
                                                         uintptr_t base, uintptr_t to_fp) {
    uintptr_t return_slot, size = ztrace__load_size(sizes, at->pc, &return_slot);
    if (ZTRACE__UNLIKELY(base + size > at->top))
        return 0;
    uintptr_t slot = base + size - return_slot - 8 * to_fp;
    __asm__("" : "+r"(slot)); /* computed either way: a branch here would be mispredicted */
    at->pc = ztrace__load_return(base - return_slot, size);
    at->fp_at = to_fp ? slot : at->fp_at;
    at->sp = base + size;
    return 1;
}

ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_from_fp(ztrace__stride *at, uintptr_t sizes) {
    uintptr_t fp = *(const ztrace__any_word *)at->fp_at + at->shift;
    return fp >= at->sp && fp <= at->top && fp % 8 == 0 && ztrace__stride_over(at, sizes, fp, 1);
}

/* Follows cached rules within one module. A frame costs two dependent loads, its return address and
 * then its size; all else overlaps them. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_in(ztrace__stride *at,
                                                       const ztrace__module *module) {
    const uintptr_t forms = module->rules.forms, sizes = module->rules.sizes;
    const uintptr_t first = module->rules.first_pc, count = module->rules.count;
    const uint64_t to_frame = module->to_frame - 1;
    do {
        uintptr_t form = ZTRACE__ACQUIRE((const uint8_t *)(forms + at->pc));
        *at->next = at->pc + to_frame;
        if (ZTRACE__LIKELY(form - 1 < ZTRACE__FORM_FROM_FP - 1)
                ? !ztrace__stride_over(at, sizes, at->sp, form - 1)
                : form != ZTRACE__FORM_FROM_FP || !ztrace__stride_from_fp(at, sizes)) {
            at->next += form == ZTRACE__FORM_OUTERMOST || form == ZTRACE__FORM_UNKNOWN;
            return form == ZTRACE__FORM_OUTERMOST ? ZTRACE__WALK_ENDED
                   : form == ZTRACE__FORM_UNKNOWN ? ZTRACE__WALK_CUT
                                                  : ZTRACE__WALK_NO_RULE;
        }
    } while (++at->next != at->end && at->pc - first < count &&
             at->pc % ZTRACE__CODE_ALIGNMENT == 0);
    return ZTRACE__WALK_ON;
}

/* Goes on from module to module for as long as cached rules apply. `likely` is NULL or a permanent
 * module, tried first because it is known before the address is. */
ZTRACE__UNCHECKED ZTRACE__INLINE int ztrace__stride_on(ztrace__stride *at,
                                                       const ztrace__module *likely, int is_copy) {
    int state = ZTRACE__WALK_ON;
    while (state == ZTRACE__WALK_ON) {
        const ztrace__module *module = likely;
        if (at->next == at->end || !at->pc)
            return at->pc ? ZTRACE__WALK_CUT : ZTRACE__WALK_ENDED;
        if (!module || !ztrace__has_rule_for(module, at->pc)) {
            module = ztrace__module_at(at->pc - 1, is_copy);
            if (ZTRACE__UNLIKELY(!module || !ztrace__has_rule_for(module, at->pc)))
                return ZTRACE__WALK_NO_RULE;
        }
        state = ztrace__stride_in(at, module);
    }
    return state;
}

ZTRACE__UNCHECKED ZTRACE__FN int ztrace__follow_rules(ztrace__walk *walk) {
    ztrace__registers *registers = &walk->registers;
    uintptr_t shift = walk->stack.shift, *fp = &registers->value[ZTRACE__FP];
    ztrace__stride at = {walk->next,    walk->end,
                         registers->pc, registers->value[ZTRACE__SP] + shift,
                         (uintptr_t)fp, walk->stack.window.end + shift,
                         shift};
    int state = ztrace__stride_on(&at, NULL, walk->stack.is_copy);
    if (at.next != walk->next)
        registers->known = ZTRACE__SP_AND_FP;
    registers->pc = at.pc;
    registers->value[ZTRACE__SP] = at.sp - shift;
    *fp = *(const ztrace__any_word *)at.fp_at;
    walk->next = at.next;
    return state;
}

ZTRACE__COLD int ztrace__walk_slowly(ztrace__walk *walk) {
    ztrace__registers *registers = &walk->registers;
    ztrace__frame_plan plan;
    uintptr_t address = ztrace__instruction_of(registers);
    const ztrace__module *module = ztrace__module_at(address, walk->stack.is_copy);
    int kind = ztrace__plan_frame(module, registers, walk->stack.is_copy, &plan);
    if (module && !registers->exact)
        ztrace__cache_rule(module, registers->pc, kind, &plan);
    /* No call comes before the trampoline. */
    *walk->next++ =
        ztrace__frame_in(module, kind == ZTRACE__FRAME_SIGNAL ? registers->pc : address);
    int has_all = (~registers->known & ZTRACE__PRESERVED_REGISTERS) == 0;
    if (ztrace__step(kind, &plan, registers, &walk->stack))
        return ZTRACE__WALK_ON;
    if (kind == ZTRACE__FRAME_OUTERMOST)
        return ZTRACE__WALK_ENDED;
    return kind == ZTRACE__FRAME_ORDINARY && !has_all ? ZTRACE__WALK_NEEDS_REGISTERS
                                                      : ZTRACE__WALK_CUT;
}

ZTRACE__INLINE int ztrace__rules_apply(const ztrace__walk *walk) {
    const ztrace__registers *registers = &walk->registers;
    uintptr_t sp = registers->value[ZTRACE__SP];
    return !registers->exact && (registers->known & ZTRACE__REGISTER_BIT(ZTRACE__FP)) &&
           sp % 8 == 0 && ztrace__range_has(walk->stack.window, sp);
}

/* Adds frames until `end`, and returns how the walk stopped. */
ZTRACE__FN int ztrace__walk_frames(ztrace__walk *walk, int use_rules) {
    int state = ZTRACE__WALK_ON;
    while (state == ZTRACE__WALK_ON) {
        if (!walk->registers.pc && !walk->registers.exact)
            return ZTRACE__WALK_ENDED;
        if (walk->next == walk->end)
            return ZTRACE__WALK_CUT;
        state = use_rules && ztrace__rules_apply(walk) ? ztrace__follow_rules(walk)
                                                       : ZTRACE__WALK_NO_RULE;
        if (state == ZTRACE__WALK_NO_RULE)
            state = ztrace__walk_slowly(walk);
    }
    return state;
}

/* `frames` has room for the mark after `end`. */
ZTRACE__INLINE uint32_t ztrace__finish_walk(ztrace__walk *walk, const uint64_t *frames, int state) {
    if (state != ZTRACE__WALK_ENDED)
        *walk->next++ = ZTRACE__FRAME_CUT;
    return (uint32_t)(walk->next - frames);
}

/* For a start from all the registers. The walk's stack is set. */
ZTRACE__FN uint32_t ztrace__walk_from(ztrace__walk *walk, uint64_t *frames, uint32_t limit,
                                      const ztrace__registers *start) {
    int state = ZTRACE__WALK_NEEDS_REGISTERS;
    for (int use_rules = 1; use_rules >= 0 && state == ZTRACE__WALK_NEEDS_REGISTERS; use_rules--) {
        walk->next = frames;
        walk->end = frames + limit;
        walk->registers = *start;
        state = ztrace__walk_frames(walk, use_rules);
    }
    return ztrace__finish_walk(walk, frames, state);
}

#endif
