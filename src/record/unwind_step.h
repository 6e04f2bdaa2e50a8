/* One step from a frame to its caller, by the tables and with every register. It is slow, and
 * right for any frame; unwind_walk.h keeps what it learns about the ordinary ones. */
#ifndef ZTRACE__UNWIND_STEP_H
#define ZTRACE__UNWIND_STEP_H

#include "record/modules.h"
#include "record/unwind_expression.h"
#include "record/unwind_rows.h"

enum {
    ZTRACE__FRAME_ORDINARY,  /* it has a row */
    ZTRACE__FRAME_OUTERMOST, /* the row says that nothing called it */
    ZTRACE__FRAME_SIGNAL,    /* the trampoline that a handler returns to */
    ZTRACE__FRAME_UNKNOWN
};

typedef struct ztrace__frame_plan {
    ztrace__unwind_entry entry;
    ztrace__unwind_row row;
    ztrace__range tables;
    int careful;
} ztrace__frame_plan;

ZTRACE__INLINE uintptr_t ztrace__instruction_of(const ztrace__registers *registers) {
    return registers->pc - !registers->exact;
}

/* The kernel makes the copy, and refuses code that is execute-only. */
ZTRACE__FN int ztrace__at_trampoline(uintptr_t pc) {
    uint8_t code[ZTRACE__TRAMPOLINE_BYTES];
    return ztrace__os_peek(code, pc, sizeof code) && ztrace__is_trampoline(code);
}

/* Returns the kind of frame. A library that holds a frame of a live stack cannot be unloaded, but
 * one that held a frame of a copied stack can. */
ZTRACE__FN int ztrace__plan_frame(const ztrace__module *module, const ztrace__registers *registers,
                                  int is_copy, ztrace__frame_plan *plan) {
    uintptr_t address = ztrace__instruction_of(registers);
    plan->careful = module && is_copy && !module->image.permanent;
    if (!module || !ztrace__find_entry(&module->tables, address, plan->careful, &plan->entry))
        return ztrace__at_trampoline(registers->pc) ? ZTRACE__FRAME_SIGNAL : ZTRACE__FRAME_UNKNOWN;
    if (plan->entry.is_signal && ztrace__at_trampoline(registers->pc))
        return ZTRACE__FRAME_SIGNAL;
    plan->tables = module->tables.frames;
    if (!ztrace__find_row(&plan->entry, address, plan->careful, &plan->row))
        return ZTRACE__FRAME_UNKNOWN;
    return plan->row.saved[plan->entry.return_column] == ZTRACE__SAVED_LOST
               ? ZTRACE__FRAME_OUTERMOST
               : ZTRACE__FRAME_ORDINARY;
}

/* A register's expression starts with the CFA pushed; the CFA's own starts with nothing. */
ZTRACE__FN int ztrace__run_expression(const ztrace__frame_plan *plan, int32_t distance,
                                      const ztrace__registers *registers, ztrace__stack_view *stack,
                                      const uintptr_t *cfa, uintptr_t *result) {
    ztrace__expression expression;
    ztrace__table_open(&expression.cursor, plan->tables,
                       plan->entry.program.start + (uintptr_t)(intptr_t)distance, plan->careful);
    expression.registers = registers;
    expression.stack = stack;
    expression.count = 0;
    if (cfa)
        ztrace__expression_push(&expression, *cfa);
    return ztrace__evaluate(&expression, result);
}

ZTRACE__FN int ztrace__compute_cfa(const ztrace__frame_plan *plan,
                                   const ztrace__registers *registers, ztrace__stack_view *stack,
                                   uintptr_t *cfa) {
    if (plan->row.cfa_register == ZTRACE__CFA_EXPRESSION)
        return ztrace__run_expression(plan, plan->row.cfa_expression, registers, stack, NULL, cfa);
    if (!ztrace__get_register(registers, plan->row.cfa_register, cfa))
        return 0;
    *cfa += (uintptr_t)(intptr_t)plan->row.cfa_offset;
    return 1;
}

ZTRACE__FN int ztrace__recover_register(const ztrace__frame_plan *plan, unsigned number,
                                        const ztrace__registers *registers,
                                        ztrace__stack_view *stack, uintptr_t cfa,
                                        uintptr_t *value) {
    int32_t operand = plan->row.operand[number];
    uint8_t how = plan->row.saved[number];
    *value = cfa + (uintptr_t)(intptr_t)operand;
    if (how == ZTRACE__SAVED_LOST ||
        (how >= ZTRACE__SAVED_AT_EXPRESSION &&
         !ztrace__run_expression(plan, operand, registers, stack, &cfa, value)))
        return 0;
    if (how == ZTRACE__SAVED_AS_OFFSET || how == ZTRACE__SAVED_AS_EXPRESSION)
        return 1;
    if (how == ZTRACE__SAVED_IN_REGISTER)
        return ztrace__get_register(registers, (uint32_t)operand, value);
    /* In an epilogue, the tables still name the slot of a register that has been popped. */
    int popped = how == ZTRACE__SAVED_AT_OFFSET && stack->is_copy && *value < stack->window.start;
    if (how == ZTRACE__SAVED_NOWHERE || popped)
        return ztrace__get_register(registers, number, value);
    return ztrace__read_stack(stack, *value, value);
}

ZTRACE__FN int ztrace__step_by_row(const ztrace__frame_plan *plan, ztrace__registers *registers,
                                   ztrace__stack_view *stack) {
    ztrace__registers caller;
    uintptr_t cfa = 0;
    unsigned return_column = (unsigned)plan->entry.return_column;
    if (!ztrace__compute_cfa(plan, registers, stack, &cfa))
        return 0;
    caller.known = 0;
    for (unsigned number = 0; number < ZTRACE__REGISTERS; number++)
        if (ztrace__recover_register(plan, number, registers, stack, cfa, &caller.value[number]))
            caller.known |= ZTRACE__REGISTER_BIT(number);
    if (plan->row.saved[ZTRACE__SP] == ZTRACE__SAVED_NOWHERE)
        caller.value[ZTRACE__SP] = cfa;
    if (!ztrace__get_register(&caller, return_column, &caller.pc) ||
        !(caller.known & ZTRACE__REGISTER_BIT(ZTRACE__SP)))
        return 0;
    caller.pc = ztrace__plain_address(caller.pc);
    caller.exact = plan->entry.is_signal != 0;
    caller.known &= caller.exact ? ZTRACE__ALL_REGISTERS : ZTRACE__PRESERVED_REGISTERS;
    if (caller.pc == registers->pc && caller.value[ZTRACE__SP] == registers->value[ZTRACE__SP])
        return 0;
    *registers = caller;
    return 1;
}

ZTRACE__FN int ztrace__load_context(ztrace__registers *registers, ztrace__stack_view *stack,
                                    uintptr_t context) {
    int whole = ztrace__read_stack(stack, context + ZTRACE__CONTEXT_PC, &registers->pc);
    for (unsigned number = 0; number < ZTRACE__REGISTERS; number++)
        whole &= ztrace__read_stack(stack, context + ztrace__context_offset(number),
                                    &registers->value[number]);
    registers->known = ZTRACE__ALL_REGISTERS;
    registers->exact = 1;
    return whole;
}

/* A call through a bad pointer faults before the callee has changed anything. */
ZTRACE__FN int ztrace__step_from_bad_call(ztrace__registers *registers, ztrace__stack_view *stack) {
    uintptr_t *sp = &registers->value[ZTRACE__SP], pc = registers->value[ZTRACE__RETURN_COLUMN];
    if (!registers->exact || stack->is_copy || registers->pc >= ZTRACE__SMALL_PAGE ||
        (ZTRACE__RETURN_SLOT != 0 && !ztrace__read_stack(stack, *sp, &pc)) ||
        !ztrace__module_at(ztrace__plain_address(pc), 0))
        return 0;
    *sp += ZTRACE__RETURN_SLOT * sizeof pc;
    registers->pc = ztrace__plain_address(pc);
    registers->exact = 0;
    return 1;
}

/* Returns whether `registers` are now the caller's. */
ZTRACE__FN int ztrace__step(int kind, const ztrace__frame_plan *plan, ztrace__registers *registers,
                            ztrace__stack_view *stack) {
    if (kind == ZTRACE__FRAME_SIGNAL)
        return ztrace__load_context(registers, stack,
                                    registers->value[ZTRACE__SP] + ZTRACE__SIGNAL_CONTEXT);
    if (kind == ZTRACE__FRAME_UNKNOWN)
        return ztrace__step_from_bad_call(registers, stack);
    return kind == ZTRACE__FRAME_ORDINARY && ztrace__step_by_row(plan, registers, stack);
}

#endif
