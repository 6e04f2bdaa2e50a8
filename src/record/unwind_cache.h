/* What is known about each return address seen: nearly every frame comes down to "the caller's
 * stack pointer is sp or fp plus so many words, and its fp and return address are in these slots".
 *
 * Each module has two bytes of address space for each byte of its code, of which only the pages
 * that are written take memory. So a lookup is one load, with no hash, tag or eviction, and a rule
 * is never applied to other code that is later loaded at the same address. Threads share the rules
 * with no lock: all would write the same bytes, and the form goes last. */
#ifndef ZTRACE__UNWIND_CACHE_H
#define ZTRACE__UNWIND_CACHE_H

#include "record/unwind_step.h"

/* A rule's bytes. The last two exist where instructions are four bytes long. */
enum {
    ZTRACE__RULE_WORDS, /* the frame's size, modulo 256 */
    ZTRACE__RULE_FORM,
    ZTRACE__RULE_RETURN_LOW, /* the return address's slot, in words below the caller's sp */
    ZTRACE__RULE_RETURN_HIGH
};

/* A form whose low three bits are not 0 is a frame measured from sp. They are 1 more than the words
 * from the return address down to the saved fp, or 1 if it is not saved; the rest is size / 256. */
enum {
    ZTRACE__FORM_NONE = 0,
    ZTRACE__FORM_FP_BITS = 7,
    ZTRACE__FORM_FROM_FP = 8, /* with fp saved next to the return address */
    ZTRACE__FORM_OUTERMOST = 16,
    ZTRACE__FORM_UNKNOWN = 24,
    ZTRACE__RULE_MAX_WORDS = 32 * 256 - 1
};

ZTRACE__INLINE int ztrace__has_rule_for(const ztrace__module *module, uintptr_t pc) {
    return pc - module->rules.first_pc < module->rules.size && pc % ZTRACE__CODE_ALIGNMENT == 0;
}

ZTRACE__INLINE uint8_t *ztrace__rule_at(uintptr_t origin, uintptr_t pc) {
    return (uint8_t *)(origin + 2 * pc);
}

ZTRACE__INLINE uintptr_t ztrace__return_slot(const uint8_t *rule) {
    if (ZTRACE__RETURN_SLOT != 0)
        return ZTRACE__RETURN_SLOT;
    return ZTRACE__LOAD(rule + ZTRACE__RULE_RETURN_LOW) |
           (uintptr_t)ZTRACE__LOAD(rule + ZTRACE__RULE_RETURN_HIGH) << 8;
}

/* 0 unless the register is in a slot between the frame's base register and the CFA. */
ZTRACE__FN int32_t ztrace__slot_of(const ztrace__unwind_row *row, unsigned number) {
    int32_t offset = row->operand[number];
    int usable = row->saved[number] == ZTRACE__SAVED_AT_OFFSET && offset < 0 && offset % 8 == 0 &&
                 row->cfa_offset > 0 && offset >= -row->cfa_offset;
    return usable ? -offset / 8 : 0;
}

ZTRACE__FN int32_t ztrace__form_of(const ztrace__frame_plan *plan) {
    const ztrace__unwind_row *row = &plan->row;
    int32_t words = row->cfa_offset / 8, back = ztrace__slot_of(row, ZTRACE__RETURN_COLUMN);
    int32_t to_fp = ztrace__slot_of(row, ZTRACE__FP) - back;
    if (plan->entry.is_signal || plan->entry.return_column != ZTRACE__RETURN_COLUMN || !back ||
        (ZTRACE__RETURN_SLOT != 0 && back != ZTRACE__RETURN_SLOT) || row->cfa_offset % 8 ||
        words > ZTRACE__RULE_MAX_WORDS || row->saved[ZTRACE__SP] != ZTRACE__SAVED_NOWHERE)
        return ZTRACE__FORM_NONE;
    if (row->cfa_register == ZTRACE__FP && words < 256 && to_fp == 1)
        return ZTRACE__FORM_FROM_FP;
    if (row->cfa_register != ZTRACE__SP)
        return ZTRACE__FORM_NONE;
    if (row->saved[ZTRACE__FP] == ZTRACE__SAVED_NOWHERE)
        return words / 256 * 8 + 1;
    return to_fp > 0 && to_fp < ZTRACE__FORM_FP_BITS ? words / 256 * 8 + 1 + to_fp : 0;
}

ZTRACE__FN void ztrace__cache_rule(const ztrace__module *module, uintptr_t pc, int kind,
                                   const ztrace__frame_plan *plan) {
    uint8_t *rule = ztrace__rule_at(module->rules.origin, pc);
    int32_t form = kind == ZTRACE__FRAME_OUTERMOST ? ZTRACE__FORM_OUTERMOST : ZTRACE__FORM_NONE;
    if (!ztrace__has_rule_for(module, pc) || ZTRACE__LOAD(rule + ZTRACE__RULE_FORM))
        return;
    if (kind == ZTRACE__FRAME_UNKNOWN && !plan->careful) /* a careful read may just have failed */
        form = ZTRACE__FORM_UNKNOWN;
    if (kind == ZTRACE__FRAME_ORDINARY)
        form = ztrace__form_of(plan);
    if (kind == ZTRACE__FRAME_ORDINARY && form) {
        ZTRACE__STORE(rule + ZTRACE__RULE_WORDS, (uint8_t)(plan->row.cfa_offset / 8));
        for (int i = 0; i < 2 && ZTRACE__RETURN_SLOT == 0; i++)
            ZTRACE__STORE(rule + ZTRACE__RULE_RETURN_LOW + i,
                          (uint8_t)(ztrace__slot_of(&plan->row, ZTRACE__RETURN_COLUMN) >> 8 * i));
    }
    if (form)
        ZTRACE__RELEASE(rule + ZTRACE__RULE_FORM, (uint8_t)form);
}

#endif
