/* What is known about each return address seen: nearly every frame comes down to "the caller's
 * stack pointer is sp or fp plus so many bytes, and its fp and return address are in these slots".
 *
 * Each module has two tables as long as its code, of which only the pages that are written take
 * memory. One has a byte at each return address, its form. The other has the frame's size there in
 * two bytes, as no call is shorter; where instructions are four bytes long, the other two say how
 * far below the caller's sp the return address is.
 *
 * So a lookup is a plain load, with no hash, tag or eviction, and a rule is never applied to other
 * code that is later loaded at the same address. Rules are written once, the form last. */
#ifndef ZTRACE__UNWIND_CACHE_H
#define ZTRACE__UNWIND_CACHE_H

#include "record/unwind_step.h"

/* Forms from 1 up to the next are measured from sp. They are 1 more than the words from the return
 * address down to the saved fp, or 1 if it is not saved. */
enum {
    ZTRACE__FORM_NONE = 0,
    ZTRACE__FORM_FROM_FP = 64, /* with fp saved next to the return address */
    ZTRACE__FORM_OUTERMOST,
    ZTRACE__FORM_UNKNOWN,
    ZTRACE__FORM_CLAIMED
};

ZTRACE__INLINE int ztrace__has_rule_for(const ztrace__module *module, uintptr_t pc) {
    return pc - module->rules.first_pc < module->rules.count && pc % ZTRACE__CODE_ALIGNMENT == 0;
}

ZTRACE__INLINE uint8_t *ztrace__form_at(const ztrace__module *module, uintptr_t pc) {
    return (uint8_t *)(module->rules.forms + pc);
}

/* How many bytes below the CFA the register is, or 0 unless that is above the frame's base. */
ZTRACE__FN int32_t ztrace__slot_of(const ztrace__unwind_row *row, unsigned number) {
    int32_t offset = row->operand[number];
    int usable = row->saved[number] == ZTRACE__SAVED_AT_OFFSET && offset < 0 && offset % 8 == 0 &&
                 row->cfa_offset > 0 && offset >= -row->cfa_offset;
    return usable ? -offset : 0;
}

ZTRACE__FN uint8_t ztrace__form_of_row(const ztrace__frame_plan *plan) {
    const ztrace__unwind_row *row = &plan->row;
    int32_t back = ztrace__slot_of(row, ZTRACE__RETURN_COLUMN);
    int32_t to_fp = (ztrace__slot_of(row, ZTRACE__FP) - back) / 8;
    if (plan->entry.is_signal || plan->entry.return_column != ZTRACE__RETURN_COLUMN || !back ||
        (ZTRACE__RETURN_SLOT != 0 && back != 8 * ZTRACE__RETURN_SLOT) || row->cfa_offset % 8 ||
        row->cfa_offset > UINT16_MAX || row->saved[ZTRACE__SP] != ZTRACE__SAVED_NOWHERE)
        return ZTRACE__FORM_NONE;
    if (row->cfa_register == ZTRACE__FP && to_fp == 1)
        return ZTRACE__FORM_FROM_FP;
    if (row->cfa_register != ZTRACE__SP)
        return ZTRACE__FORM_NONE;
    if (row->saved[ZTRACE__FP] == ZTRACE__SAVED_NOWHERE)
        return 1;
    return (uint8_t)(to_fp > 0 && 1 + to_fp < ZTRACE__FORM_FROM_FP ? 1 + to_fp : 0);
}

ZTRACE__FN uint8_t ztrace__form_of(int kind, const ztrace__frame_plan *plan) {
    if (kind == ZTRACE__FRAME_ORDINARY)
        return ztrace__form_of_row(plan);
    if (kind == ZTRACE__FRAME_UNKNOWN && !plan->careful) /* a careful read may just have failed */
        return ZTRACE__FORM_UNKNOWN;
    return kind == ZTRACE__FRAME_OUTERMOST ? ZTRACE__FORM_OUTERMOST : ZTRACE__FORM_NONE;
}

/* An overwritten stack can give an address next to a true one, whose size it must not overlap. */
ZTRACE__FN int ztrace__claim_rule(uint8_t *form) {
    uint8_t none = ZTRACE__FORM_NONE;
    return !ZTRACE__LOAD(form) && ZTRACE__REPLACE(form, &none, (uint8_t)ZTRACE__FORM_CLAIMED) &&
           !ZTRACE__ORDERED_LOAD(form - 1) && !ZTRACE__ORDERED_LOAD(form + 1);
}

ZTRACE__FN void ztrace__cache_rule(const ztrace__module *module, uintptr_t pc, int kind,
                                   const ztrace__frame_plan *plan) {
    uint8_t form = ztrace__form_of(kind, plan);
    if (!form || !ztrace__has_rule_for(module, pc) ||
        !ztrace__claim_rule(ztrace__form_at(module, pc)))
        return;
    if (kind == ZTRACE__FRAME_ORDINARY) {
        uint16_t sizes[] = {(uint16_t)plan->row.cfa_offset,
                            (uint16_t)ztrace__slot_of(&plan->row, ZTRACE__RETURN_COLUMN)};
        memcpy((void *)(module->rules.sizes + pc), sizes, ZTRACE__RETURN_SLOT != 0 ? 2 : 4);
    }
    ZTRACE__RELEASE(ztrace__form_at(module, pc), form);
}

#endif
