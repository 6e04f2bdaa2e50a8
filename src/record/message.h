/* Messages and formatted zone texts. A call site's format is read once, into a plan in the registry
 * that says how to take each argument; format/conversion.h says how they are stored. */
#ifndef ZTRACE__MESSAGE_H
#define ZTRACE__MESSAGE_H

#include "format/conversion.h"
#include "record/event.h"

#include <stdarg.h>
#include <stdio.h>

/* A plan's steps. A string's is its precision, or one of the two before. */
enum {
    ZTRACE__TAKE_NO_MORE = -7,
    ZTRACE__TAKE_INT,
    ZTRACE__TAKE_UNSIGNED,
    ZTRACE__TAKE_WIDE,
    ZTRACE__TAKE_DOUBLE,
    ZTRACE__TAKE_LIMITED_STRING = ZTRACE__FROM_ARGUMENT,
    ZTRACE__TAKE_STRING = ZTRACE__NOT_GIVEN
};

enum {
    ZTRACE__NO_PLAN = 1 /* no offset in the registry: the message is formatted at once */
};

ZTRACE__FN int ztrace__step_for(const ztrace__conversion *conversion) {
    char letter = conversion->letter, length = conversion->length;
    size_t size = length == 'l'                                     ? sizeof(long)
                  : length == 'L' || length == 'j'                  ? sizeof(long long)
                  : length == 'z' || length == 't' || letter == 'p' ? sizeof(size_t)
                                                                    : sizeof(int);
    if (letter == 's')
        return conversion->precision;
    if (ztrace__is_one_of(letter, ZTRACE__REAL_LETTERS))
        return ZTRACE__TAKE_DOUBLE;
    if (size == sizeof(uint64_t))
        return ZTRACE__TAKE_WIDE;
    return letter == 'd' || letter == 'i' ? ZTRACE__TAKE_INT : ZTRACE__TAKE_UNSIGNED;
}

/* Returns its offset in the registry, where its first step, a 0, marks it as private. */
ZTRACE__COLD uint32_t ztrace__make_plan(const char *format) {
    int16_t steps[ZTRACE__MAX_VALUES + 4] = {ZTRACE__PRIVATE_ENTRY};
    uint32_t count = 1;
    if (strlen(format) > ZTRACE__MAX_ENTRY_TEXT)
        return ZTRACE__NO_PLAN;
    while ((format = strchr(format, '%')) != NULL) {
        ztrace__conversion conversion;
        format = ztrace__get_conversion(format + 1, &conversion);
        if (conversion.width == ZTRACE__FROM_ARGUMENT)
            steps[count++] = ZTRACE__TAKE_INT;
        if (conversion.precision == ZTRACE__FROM_ARGUMENT)
            steps[count++] = ZTRACE__TAKE_INT;
        if (conversion.letter != '%')
            steps[count++] = (int16_t)ztrace__step_for(&conversion);
        if (!conversion.letter || count > ZTRACE__MAX_VALUES + 1)
            return ZTRACE__NO_PLAN;
    }
    steps[count++] = ZTRACE__TAKE_NO_MORE;
    uint32_t offset =
        ztrace__take_space(((uint32_t)sizeof(ztrace__definition) + 2 * count + 3) & ~3U);
    if (!offset)
        return ZTRACE__NO_PLAN;
    memcpy(ztrace__definition_at(offset) + 1, steps, 2 * count);
    ZTRACE__RELEASE(&ztrace__definition_at(offset)->size, 1U);
    return offset;
}

/* Reads no further than printf would. Room is kept for the NULs of all the strings to come. */
ZTRACE__FN ZTRACE__NOINLINE size_t ztrace__add_string(char *text, size_t size, const char *string,
                                                      int precision) {
    size_t limit = ZTRACE__MAX_TEXT - ZTRACE__MAX_VALUES, room = size < limit ? limit - size : 0;
    size_t most = ZTRACE__MIN((size_t)precision, room + 1), length = 0;
    if (!string)
        string = most < 6 ? "" : "(null)";
    const char *end = (const char *)memchr(string, 0, most);
    length = end ? (size_t)(end - string) : most;
    if (length > room) {
        length = ztrace__cut(ztrace__text_of(string, length), room).size;
        ztrace__note_long_text();
    }
    memcpy(text + size, string, length);
    text[size + length] = 0;
    return size + length + 1;
}

/* A NUL at the end would make it look like a list of strings. */
ZTRACE__COLD void ztrace__format_now(ztrace__full_event *event, char *text, const char *format,
                                     va_list arguments) {
    int saved = errno, length = vsnprintf(text, ZTRACE__MAX_TEXT + 2, format, arguments);
    size_t size = length < 0 ? 0 : ZTRACE__MIN((size_t)length, (size_t)ZTRACE__MAX_TEXT + 1);
    errno = saved;
    ztrace__give_text(event, text, size);
    while (event->record.text.size && !text[event->record.text.size - 1])
        event->record.text.size--;
}

ZTRACE__INLINE void ztrace__follow_plan(uint32_t plan, ztrace__full_event *event, uint64_t *values,
                                        char *text, va_list arguments) {
    size_t count = 0, size = 0;
    for (const int16_t *step = (const int16_t *)(ztrace__definition_at(plan) + 1) + 1;
         *step != ZTRACE__TAKE_NO_MORE; step++) {
        if (*step == ZTRACE__TAKE_INT)
            values[count++] = (uint64_t)(int64_t)va_arg(arguments, int);
        else if (*step == ZTRACE__TAKE_DOUBLE)
            values[count++] = ztrace__bits_of(va_arg(arguments, double));
        else if (*step == ZTRACE__TAKE_WIDE)
            values[count++] = va_arg(arguments, uint64_t);
        else if (*step == ZTRACE__TAKE_UNSIGNED)
            values[count++] = va_arg(arguments, unsigned);
        else
            size = ztrace__add_string(
                text, size, va_arg(arguments, const char *),
                *step == ZTRACE__TAKE_LIMITED_STRING && count ? (int)values[count - 1] : *step);
    }
    event->record.code |= ZTRACE__CODE(0, 0, count) | (size ? ZTRACE__WITH_TEXT : 0);
    event->record.text = ztrace__text_of(text, size);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace__format(uint32_t code, uint32_t *cell, const char *format,
                                                ...) {
    uint64_t values[ZTRACE__MAX_VALUES];
    char text[ZTRACE__MAX_TEXT + 2];
    ztrace__caller caller = ZTRACE__CALLER();
    ztrace__full_event event = ztrace__event_of(code, values);
    uint32_t plan = ZTRACE__ACQUIRE(cell);
    va_list arguments;
    if (ZTRACE__UNLIKELY(!plan)) {
        plan = ZTRACE__CODE_SITE(code) > ZTRACE__OVERFLOW_SITE ? ztrace__make_plan(format)
                                                               : (uint32_t)ZTRACE__NO_PLAN;
        ZTRACE__RELEASE(cell, plan);
    }
    va_start(arguments, format);
    if (ZTRACE__UNLIKELY(plan == ZTRACE__NO_PLAN))
        ztrace__format_now(&event, text, format, arguments);
    else
        ztrace__follow_plan(plan, &event, values, text, arguments);
    va_end(arguments);
    ztrace__record_event(&event, &caller);
}

#endif
