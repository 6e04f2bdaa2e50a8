/* The DWARF expressions that unwind tables use: for realigned frames, PLT stubs and hand-written
 * assembly. Anything else, such as a branch, is refused. */
#ifndef ZTRACE__UNWIND_EXPRESSION_H
#define ZTRACE__UNWIND_EXPRESSION_H

#include "record/unwind_cursor.h"
#include "record/unwind_memory.h"
#include "record/unwind_registers.h"

typedef struct ztrace__expression {
    ztrace__table_cursor cursor;
    const ztrace__registers *registers;
    ztrace__stack_view *stack;
    unsigned count;
    uintptr_t values[8];
} ztrace__expression;

ZTRACE__SMALL void ztrace__expression_push(ztrace__expression *expression, uintptr_t value) {
    if (expression->count < ZTRACE__COUNT(expression->values))
        expression->values[expression->count++] = value;
    else
        expression->cursor.failed = 1;
}

ZTRACE__SMALL uintptr_t ztrace__expression_pop(ztrace__expression *expression) {
    expression->cursor.failed |= !expression->count;
    return expression->count ? expression->values[--expression->count] : 0;
}

ZTRACE__SMALL int ztrace__get_register(const ztrace__registers *registers, uint64_t number,
                                       uintptr_t *value) {
    if (number >= ZTRACE__REGISTERS || !(registers->known & ZTRACE__REGISTER_BIT(number)))
        return 0;
    *value = registers->value[number];
    return 1;
}

ZTRACE__SMALL uintptr_t ztrace__expression_binary(ztrace__expression *expression, uint8_t code) {
    uintptr_t right = ztrace__expression_pop(expression), left = ztrace__expression_pop(expression);
    switch (code) {
    case 0x1a:
        return left & right;
    case 0x1c:
        return left - right;
    case 0x1e:
        return left * right;
    case 0x22:
        return left + right;
    case 0x24:
        return right < 64 ? left << right : 0;
    case 0x2a:
        return (intptr_t)left >= (intptr_t)right;
    default:
        expression->cursor.failed = 1;
        return 0;
    }
}

ZTRACE__SMALL uintptr_t ztrace__expression_operation(ztrace__expression *expression, uint8_t code) {
    ztrace__table_cursor *cursor = &expression->cursor;
    uintptr_t value = 0;
    if (code >= 0x30 && code <= 0x4f) /* lit0... */
        return code - 0x30U;
    if (code >= 0x70 && code <= 0x8f) { /* breg0... */
        int known = ztrace__get_register(expression->registers, code - 0x70U, &value);
        cursor->failed |= !known;
        return value + ztrace__table_sleb(cursor);
    }
    if (code >= 0x08 && code <= 0x0f) { /* const1u, const1s... */
        unsigned size = 1U << ((code - 0x08) / 2);
        return code & 1 ? ztrace__table_signed(cursor, size) : ztrace__table_unsigned(cursor, size);
    }
    if (code == 0x10 || code == 0x11) /* constu, consts */
        return ztrace__table_leb(cursor, code & 1);
    if (code == 0x23) /* plus_uconst */
        return ztrace__table_uleb(cursor) + ztrace__expression_pop(expression);
    if (code != 0x06) /* deref */
        return ztrace__expression_binary(expression, code);
    if (!ztrace__read_stack(expression->stack, ztrace__expression_pop(expression), &value))
        cursor->failed = 1;
    return value;
}

/* The cursor is at the expression's size. */
ZTRACE__SMALL int ztrace__evaluate(ztrace__expression *expression, uintptr_t *result) {
    ztrace__table_cursor *cursor = &expression->cursor;
    cursor->end = ztrace__table_ahead(cursor, ztrace__table_uleb(cursor));
    while (cursor->at < cursor->end && !cursor->failed) {
        uint8_t code = ztrace__table_byte(cursor);
        if (code == 0x13) /* drop */
            ztrace__expression_pop(expression);
        else
            ztrace__expression_push(expression, ztrace__expression_operation(expression, code));
    }
    *result = ztrace__expression_pop(expression);
    return !cursor->failed;
}

#endif
