/* Gathers and writes what events carry beyond a site and a time: shapes, values, texts, stacks. */
#ifndef ZTRACE__ENCODE_PAYLOAD_H
#define ZTRACE__ENCODE_PAYLOAD_H

#include "format/encode_stacks.h"
#include "format/encode_text.h"
#include "format/kinds.h"
#include "format/live.h"

enum {
    ZTRACE__SLOT_BITS = 17
};

/* Large, but a page is touched only when it is needed. */
typedef struct ztrace__payload {
    uint32_t shape_count, group_count, row_count, stack_count;
    uint32_t group_of_kind[ZTRACE__KIND_LIMIT]; /* an index + 1, as in the slots */
    uint32_t shape_slots[1 << ZTRACE__SLOT_BITS];
    struct {
        ztrace__shape shape;
        uint32_t slot, traits;
    } shapes[ZTRACE__COLUMN_LIMIT];
    ztrace__group groups[ZTRACE__COLUMN_LIMIT];
    uint64_t first_codes[ZTRACE__COLUMN_LIMIT]; /* of each group */
    struct {
        const uint64_t *values;
        size_t group;
    } rows[ZTRACE__COLUMN_LIMIT / 2];
    ztrace__texts texts;
    uint64_t stacks[ZTRACE__COLUMN_LIMIT / 2];
    uint64_t columns[ZTRACE__COLUMN_LIMIT];
} ztrace__payload;

ZTRACE__FN void ztrace__clear_payload(ztrace__payload *payload) {
    for (size_t i = 0; i < payload->shape_count; i++)
        payload->shape_slots[payload->shapes[i].slot] = 0;
    ztrace__clear_texts(&payload->texts);
    memset(payload, 0, offsetof(ztrace__payload, shape_slots));
}

ZTRACE__INLINE size_t ztrace__next_slot(size_t slot) {
    return (slot + 1) & ((1U << ZTRACE__SLOT_BITS) - 1);
}

ZTRACE__COLD uint32_t ztrace__add_shape(ztrace__payload *payload, uint64_t code, size_t slot) {
    uint32_t index = payload->shape_count++, width = ZTRACE__CODE_VALUES(code);
    uint32_t kind = ZTRACE__CODE_KIND(code), traits = ztrace__kind_traits(kind);
    uint32_t *group = &payload->group_of_kind[kind];
    if (!*group || payload->groups[*group - 1].width != width || (traits & ZTRACE__PER_SITE)) {
        payload->groups[payload->group_count].width = width;
        payload->groups[payload->group_count].rows = 0;
        payload->first_codes[payload->group_count] = code;
        *group = ++payload->group_count;
    }
    payload->shapes[index].shape.code = code;
    payload->shapes[index].shape.group = *group - 1;
    payload->shapes[index].slot = (uint32_t)slot;
    payload->shapes[index].traits = traits;
    payload->shape_slots[slot] = index + 1;
    return index;
}

ZTRACE__INLINE size_t ztrace__shape_slot(uint64_t code) {
    return (size_t)(code * ZTRACE__GOLDEN >> (64 - ZTRACE__SLOT_BITS));
}

ZTRACE__INLINE uint32_t ztrace__shape_index(ztrace__payload *payload, uint64_t code) {
    size_t slot = ztrace__shape_slot(code);
    for (; payload->shape_slots[slot]; slot = ztrace__next_slot(slot))
        if (payload->shapes[payload->shape_slots[slot] - 1].shape.code == code)
            return payload->shape_slots[slot] - 1;
    return ztrace__add_shape(payload, code, slot);
}

/* Returns the record's shape. */
ZTRACE__INLINE uint32_t ztrace__add_payload(ztrace__payload *payload,
                                            ztrace__dictionary *dictionary,
                                            const ztrace__record *record) {
    uint32_t shape = ztrace__shape_index(payload, record->code);
    if (ZTRACE__CODE_VALUES(record->code)) {
        payload->rows[payload->row_count].values = record->values;
        payload->rows[payload->row_count++].group = payload->shapes[shape].shape.group;
        payload->groups[payload->shapes[shape].shape.group].rows++;
    }
    if (record->code & ZTRACE__WITH_TEXT)
        ztrace__add_text(&payload->texts, record->text);
    if (record->code & ZTRACE__WITH_STACK)
        payload->stacks[payload->stack_count++] =
            ztrace__stack_index(dictionary, record->frames, record->frame_count);
    return shape;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_shapes(ztrace__out *out,
                                                    const ztrace__payload *payload) {
    ztrace__put_number(out, payload->shape_count);
    for (size_t i = 0; i < payload->shape_count; i++) {
        ztrace__put_number(out, payload->shapes[i].shape.code);
        ztrace__put_number(out, payload->shapes[i].shape.group);
    }
}

ZTRACE__HOT void ztrace__fill_columns(ztrace__payload *payload) {
    ztrace__place_groups(payload->groups, payload->group_count);
    for (size_t row = 0, count = payload->row_count; row < count; row++) {
        ztrace__group *group = &payload->groups[payload->rows[row].group];
        const uint64_t *values = payload->rows[row].values;
        size_t width = group->width, rows = group->rows;
        uint64_t *cell = payload->columns + group->next++;
        cell[0] = values[0];
        if (width > 1)
            cell[rows] = values[1];
        for (size_t i = 2; i < width; i++)
            cell[i * rows] = values[i];
    }
}

ZTRACE__FN void ztrace__put_values(ztrace__out *out, ztrace__column_scratch *scratch,
                                   ztrace__payload *payload) {
    uint64_t *column = payload->columns;
    ztrace__fill_columns(payload);
    for (size_t index = 0; index < payload->group_count; index++) {
        const ztrace__group *group = &payload->groups[index];
        for (size_t i = 0; i < group->width; i++, column += group->rows)
            ztrace__put_value_column(out, scratch, column, group->rows,
                                     payload->first_codes[index] * 64 + i);
    }
}

ZTRACE__FN void ztrace__put_payload(ztrace__out *out, ztrace__column_scratch *scratch,
                                    ztrace__payload *payload) {
    ztrace__put_values(out, scratch, payload);
    ztrace__put_texts(out, scratch, &payload->texts, payload->columns);
    ztrace__put_value_column(out, scratch, payload->stacks, payload->stack_count,
                             ZTRACE__STACKS_KEY);
}

#endif
