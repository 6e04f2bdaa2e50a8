/* Reads a chunk's body, and the stacks in its head. Any bytes are safe to give it. */
#ifndef ZTRACE__DECODE_H
#define ZTRACE__DECODE_H

#include "format/decode_column.h"
#include "format/frame.h"

/* Event i happened steps[i] ticks after the one before. Its code is 0 for an end, a site for a
 * plain zone, else ZTRACE__SITE_LIMIT + the index of its shape. The shape's code (word.h) says
 * how many of `values`, and whether one of `texts` and of `stacks`, it takes next. */
typedef struct ztrace__decoded {
    size_t count, shape_count, value_count, text_count, distinct_count, stack_count;
    uint64_t codes[ZTRACE__COLUMN_LIMIT + ZTRACE__COLUMN_SLACK];
    uint64_t steps[ZTRACE__COLUMN_LIMIT + ZTRACE__COLUMN_SLACK];
    ztrace__shape shapes[ZTRACE__COLUMN_LIMIT];
    uint64_t values[ZTRACE__COLUMN_LIMIT];
    uint64_t texts[ZTRACE__COLUMN_LIMIT + ZTRACE__COLUMN_SLACK]; /* indexes of `distinct` */
    uint64_t stacks[ZTRACE__COLUMN_LIMIT +
                    ZTRACE__COLUMN_SLACK]; /* indexes in the chunk's dictionary, unchecked */
    ztrace__text distinct[ZTRACE__COLUMN_LIMIT];
    char text_bytes[ZTRACE__CHUNK_TEXT_LIMIT];
} ztrace__decoded;

/* Working memory; needs no setting up. */
typedef struct ztrace__decoder {
    ztrace__column_lists lists;
    size_t group_count;
    ztrace__group groups[ZTRACE__COLUMN_LIMIT];
    uint64_t columns[ZTRACE__COLUMN_LIMIT + ZTRACE__COLUMN_SLACK];
} ztrace__decoder;

ZTRACE__FN void ztrace__get_shapes(ztrace__in *in, ztrace__decoder *decoder,
                                   ztrace__decoded *events) {
    events->shape_count = ztrace__get_count(in, events->count);
    decoder->group_count = 0;
    for (size_t i = 0; i < events->shape_count && !in->failed; i++) {
        ztrace__shape *shape = &events->shapes[i];
        shape->code = ztrace__get_number(in);
        shape->group = (uint32_t)ztrace__get_count(in, decoder->group_count);
        ztrace__group *group = &decoder->groups[shape->group];
        if (shape->group == decoder->group_count) {
            group->width = ZTRACE__CODE_VALUES(shape->code);
            group->rows = 0;
            decoder->group_count++;
        }
        in->failed |=
            shape->code > ZTRACE__CODE_MASK || group->width != ZTRACE__CODE_VALUES(shape->code);
    }
}

ZTRACE__FN int ztrace__codes_are_known(const ztrace__decoded *events) {
    uint64_t last = ZTRACE__SITE_LIMIT - 1 + events->shape_count, signs = 0;
    for (size_t i = 0; i < events->count; i++)
        signs |= events->codes[i] | (last - events->codes[i]);
    return !(signs >> 63);
}

ZTRACE__FN int ztrace__count_payload(ztrace__decoder *decoder, ztrace__decoded *events) {
    for (size_t i = 0; i < events->count; i++) {
        if (events->codes[i] < ZTRACE__SITE_LIMIT)
            continue;
        const ztrace__shape *shape = &events->shapes[events->codes[i] - ZTRACE__SITE_LIMIT];
        decoder->groups[shape->group].rows++;
        events->text_count += (shape->code & ZTRACE__WITH_TEXT) != 0;
        events->stack_count += (shape->code & ZTRACE__WITH_STACK) != 0;
    }
    events->value_count = ztrace__place_groups(decoder->groups, decoder->group_count);
    return events->value_count <= ZTRACE__COLUMN_LIMIT;
}

ZTRACE__FN void ztrace__get_values(ztrace__in *in, ztrace__decoder *decoder,
                                   ztrace__decoded *events) {
    uint64_t *column = decoder->columns, *value = events->values;
    for (const ztrace__group *group = decoder->groups;
         group < decoder->groups + decoder->group_count; group++)
        for (size_t i = 0; i < group->width; i++, column += group->rows)
            ztrace__get_column(in, &decoder->lists, column, group->rows);
    for (size_t event = 0; value < events->values + events->value_count; event++) {
        if (events->codes[event] < ZTRACE__SITE_LIMIT)
            continue;
        ztrace__group *group =
            &decoder->groups[events->shapes[events->codes[event] - ZTRACE__SITE_LIMIT].group];
        for (size_t i = 0; i < group->width; i++)
            *value++ = decoder->columns[group->next + i * group->rows];
        group->next++;
    }
}

ZTRACE__FN void ztrace__get_texts(ztrace__in *in, ztrace__decoder *decoder,
                                  ztrace__decoded *events) {
    uint64_t *column = decoder->columns;
    size_t total = 0;
    ztrace__get_column(in, &decoder->lists, events->texts, events->text_count);
    for (size_t i = 0; i < events->text_count && !in->failed; i++) {
        in->failed |= events->texts[i] > events->distinct_count;
        events->texts[i] = events->texts[i] ? events->texts[i] - 1 : events->distinct_count++;
    }
    ztrace__get_column(in, &decoder->lists, column, events->distinct_count);
    for (size_t i = 0; i < events->distinct_count && !in->failed; total += (size_t)column[i++]) {
        in->failed |= column[i] > ZTRACE__CHUNK_TEXT_LIMIT - total;
        events->distinct[i] = ztrace__text_of(events->text_bytes + total, (size_t)column[i]);
    }
    for (size_t done = 0; done < total && !in->failed; done += ZTRACE__COLUMN_LIMIT) {
        size_t count = ZTRACE__MIN(total - done, (size_t)ZTRACE__COLUMN_LIMIT);
        ztrace__get_column(in, &decoder->lists, column, count);
        for (size_t i = 0; i < count; i++)
            events->text_bytes[done + i] = (char)column[i];
    }
}

ZTRACE__FN int ztrace__needs_payload(const ztrace__decoded *events, uint64_t unread_kinds) {
    for (size_t i = 0; i < events->shape_count; i++)
        if (events->shapes[i].code >= ZTRACE__WITH_STACK &&
            !(unread_kinds >> ZTRACE__CODE_KIND(events->shapes[i].code) & 1))
            return 1;
    return 0;
}

/* `count` is from the chunk's events entry. If only kinds with a bit in `unread_kinds` have values,
 * texts or stacks, they come without them. Returns 0 if the body is malformed. */
ZTRACE__FN int ztrace__decode(ztrace__decoder *decoder, const uint8_t *body, size_t size,
                              uint64_t count, uint64_t unread_kinds, ztrace__decoded *events) {
    ztrace__in in = ztrace__in_from(body, size);
    memset(events, 0, offsetof(ztrace__decoded, codes));
    if (count > ZTRACE__COLUMN_LIMIT)
        return 0;
    events->count = (size_t)count;
    ztrace__get_shapes(&in, decoder, events);
    ztrace__get_column(&in, &decoder->lists, events->codes, events->count);
    ztrace__get_column(&in, &decoder->lists, events->steps, events->count);
    if (in.failed || !ztrace__codes_are_known(events))
        return 0;
    if (!ztrace__needs_payload(events, unread_kinds)) {
        for (size_t i = 0; i < events->shape_count; i++)
            events->shapes[i].code &= ZTRACE__WITH_STACK - 1;
        return 1;
    }
    if (!ztrace__count_payload(decoder, events))
        return 0;
    ztrace__get_values(&in, decoder, events);
    ztrace__get_texts(&in, decoder, events);
    ztrace__get_column(&in, &decoder->lists, events->stacks, events->stack_count);
    return !in.failed;
}

/* Reads the next stack of a stacks entry over the one before, which has `count` frames (0 for the
 * entry's first). Returns the new count. */
ZTRACE__FN size_t ztrace__get_stack(ztrace__in *in, uint64_t frames[ZTRACE__MAX_FRAMES],
                                    size_t count) {
    size_t fresh = ztrace__get_count(in, ZTRACE__MAX_FRAMES);
    size_t shared = ztrace__get_count(in, ZTRACE__MIN(count, ZTRACE__MAX_FRAMES - fresh));
    memmove(frames + fresh, frames + count - shared, shared * sizeof *frames);
    for (size_t i = 0; i < fresh; i++) {
        frames[i] = ztrace__get_number(in) << ZTRACE__FRAME_MODULE_SHIFT;
        frames[i] |= ztrace__get_number(in) & ZTRACE__FRAME_OFFSET_MASK;
    }
    return fresh + shared;
}

#endif
