/* Runs an entry's program up to an address, which gives that address's row: how to compute the
 * caller's stack pointer (the CFA) and where each register is saved (DWARF 5, section 6.4). */
#ifndef ZTRACE__UNWIND_ROWS_H
#define ZTRACE__UNWIND_ROWS_H

#include "record/unwind_registers.h"
#include "record/unwind_tables.h"

enum {
    ZTRACE__SAVED_NOWHERE, /* it still has the caller's value */
    ZTRACE__SAVED_LOST,
    ZTRACE__SAVED_AT_OFFSET,
    ZTRACE__SAVED_AS_OFFSET,
    ZTRACE__SAVED_IN_REGISTER,
    ZTRACE__SAVED_AT_EXPRESSION,
    ZTRACE__SAVED_AS_EXPRESSION,

    ZTRACE__CFA_EXPRESSION = ZTRACE__REGISTERS, /* in place of a register */
    ZTRACE__REMEMBERED_ROWS = 3                 /* compilers nest one deep */
};

/* An expression is kept as its distance from the start of the entry's program. */
typedef struct ztrace__unwind_row {
    int32_t cfa_offset, cfa_expression;
    uint32_t cfa_register;
    int32_t operand[ZTRACE__REGISTERS];
    uint8_t saved[ZTRACE__REGISTERS];
} ztrace__unwind_row;

typedef struct ztrace__row_machine {
    ztrace__table_cursor cursor;
    const ztrace__unwind_entry *entry;
    uintptr_t location;
    unsigned depth;
    ztrace__unwind_row *row, initial, remembered[ZTRACE__REMEMBERED_ROWS];
} ztrace__row_machine;

ZTRACE__SMALL int32_t ztrace__row_operand(ztrace__row_machine *machine, uint64_t value) {
    machine->cursor.failed |= (int64_t)value != (int32_t)value;
    return (int32_t)value;
}

ZTRACE__SMALL void ztrace__row_save(ztrace__row_machine *machine, uint64_t column, uint8_t how,
                                    uint64_t operand) {
    if (column >= ZTRACE__REGISTERS)
        return;
    machine->row->saved[column] = how;
    machine->row->operand[column] = ztrace__row_operand(machine, operand);
}

ZTRACE__SMALL void ztrace__row_restore(ztrace__row_machine *machine, uint64_t column) {
    if (column < ZTRACE__REGISTERS)
        ztrace__row_save(machine, column, machine->initial.saved[column],
                         (uint64_t)(int64_t)machine->initial.operand[column]);
}

ZTRACE__SMALL uint64_t ztrace__row_factored(ztrace__row_machine *machine, int is_signed) {
    return ztrace__table_leb(&machine->cursor, is_signed) * machine->entry->data_factor;
}

ZTRACE__SMALL uint64_t ztrace__row_expression(ztrace__row_machine *machine) {
    ztrace__table_cursor *cursor = &machine->cursor;
    uint64_t distance = cursor->at - machine->entry->program.start;
    cursor->at = ztrace__table_ahead(cursor, ztrace__table_uleb(cursor));
    return distance;
}

/* The instructions whose first operand is a register that they give a rule for. */
ZTRACE__SMALL void ztrace__row_register_rule(ztrace__row_machine *machine, uint8_t code) {
    uint64_t column = ztrace__table_uleb(&machine->cursor);
    switch (code) {
    case 0x05: /* offset_extended */
    case 0x11: /* offset_extended_sf */
        ztrace__row_save(machine, column, ZTRACE__SAVED_AT_OFFSET,
                         ztrace__row_factored(machine, code == 0x11));
        break;
    case 0x14: /* val_offset */
    case 0x15: /* val_offset_sf */
        ztrace__row_save(machine, column, ZTRACE__SAVED_AS_OFFSET,
                         ztrace__row_factored(machine, code == 0x15));
        break;
    case 0x06: /* restore_extended */
        ztrace__row_restore(machine, column);
        break;
    case 0x07: /* undefined */
    case 0x08: /* same_value */
        ztrace__row_save(machine, column, code == 7 ? ZTRACE__SAVED_LOST : ZTRACE__SAVED_NOWHERE,
                         0);
        break;
    case 0x09: /* register */
        ztrace__row_save(machine, column, ZTRACE__SAVED_IN_REGISTER,
                         ztrace__table_uleb(&machine->cursor));
        break;
    case 0x10: /* expression */
    case 0x16: /* val_expression */
        ztrace__row_save(machine, column,
                         code == 0x10 ? ZTRACE__SAVED_AT_EXPRESSION : ZTRACE__SAVED_AS_EXPRESSION,
                         ztrace__row_expression(machine));
        break;
    default:
        machine->cursor.failed = 1;
    }
}

ZTRACE__SMALL void ztrace__row_cfa_rule(ztrace__row_machine *machine, uint8_t code) {
    ztrace__unwind_row *row = machine->row;
    if (code == 0x0c || code == 0x0d || code == 0x12) { /* def_cfa, _register, _sf */
        uint64_t column = ztrace__table_uleb(&machine->cursor);
        machine->cursor.failed |= column >= ZTRACE__REGISTERS;
        row->cfa_register = (uint32_t)column;
    }
    if (code == 0x0c || code == 0x0e) /* def_cfa, _offset */
        row->cfa_offset = ztrace__row_operand(machine, ztrace__table_uleb(&machine->cursor));
    if (code == 0x12 || code == 0x13) /* def_cfa_sf, _offset_sf */
        row->cfa_offset = ztrace__row_operand(machine, ztrace__row_factored(machine, 1));
    if (code == 0x0f) { /* def_cfa_expression */
        row->cfa_register = ZTRACE__CFA_EXPRESSION;
        row->cfa_expression = ztrace__row_operand(machine, ztrace__row_expression(machine));
    }
}

ZTRACE__SMALL void ztrace__row_remember(ztrace__row_machine *machine, int push) {
    if (machine->depth == (push ? (unsigned)ZTRACE__REMEMBERED_ROWS : 0))
        machine->cursor.failed = 1;
    else if (push)
        machine->remembered[machine->depth++] = *machine->row;
    else
        *machine->row = machine->remembered[--machine->depth];
}

ZTRACE__SMALL void ztrace__row_instruction(ztrace__row_machine *machine) {
    ztrace__table_cursor *cursor = &machine->cursor;
    uint8_t code = ztrace__table_byte(cursor), small = code & 0x3f;
    if (code >= 0xc0) /* restore */
        ztrace__row_restore(machine, small);
    else if (code >= 0x80) /* offset */
        ztrace__row_save(machine, small, ZTRACE__SAVED_AT_OFFSET, ztrace__row_factored(machine, 0));
    else if (code >= 0x40) /* advance_loc */
        machine->location += small * machine->entry->code_factor;
    else if (code == 0x01) /* set_loc */
        machine->location = ztrace__table_pointer(cursor, machine->entry->encoding);
    else if (code >= 0x02 && code <= 0x04) /* advance_loc1, 2, 4 */
        machine->location +=
            ztrace__table_unsigned(cursor, 1U << (code - 2)) * machine->entry->code_factor;
    else if (code == 0x0a || code == 0x0b) /* remember_state, restore_state */
        ztrace__row_remember(machine, code == 0x0a);
    else if ((code >= 0x0c && code <= 0x0f) || code == 0x12 || code == 0x13)
        ztrace__row_cfa_rule(machine, code);
    else if (code == 0x2e) /* GNU_args_size */
        ztrace__table_uleb(cursor);
    else if (code != 0x00 && code != 0x2d) /* nop; negate_ra_state: signatures are always removed */
        ztrace__row_register_rule(machine, code);
}

ZTRACE__SMALL int ztrace__row_run(ztrace__row_machine *machine, ztrace__range program,
                                  uintptr_t address, int careful) {
    ztrace__table_cursor *cursor = &machine->cursor;
    ztrace__table_open(cursor, program, program.start, careful);
    while (cursor->at < cursor->end && machine->location <= address && !cursor->failed)
        ztrace__row_instruction(machine);
    return !cursor->failed;
}

ZTRACE__SMALL int ztrace__find_row(const ztrace__unwind_entry *entry, uintptr_t address,
                                   int careful, ztrace__unwind_row *row) {
    ztrace__row_machine machine;
    memset(row, 0, sizeof *row);
    machine.entry = entry;
    machine.location = entry->code.start;
    machine.depth = 0;
    machine.row = row;
    machine.initial = *row;
    if (entry->return_column >= ZTRACE__REGISTERS ||
        !ztrace__row_run(&machine, entry->common_program, address, careful))
        return 0;
    machine.initial = *row;
    return ztrace__row_run(&machine, entry->program, address, careful);
}

#endif
