/* Lines on stderr. Only inside a guard. */
#ifndef ZTRACE__REPORT_H
#define ZTRACE__REPORT_H

#include "record/guard.h"

/* The longest start of the text that fits and does not end inside a UTF-8 character. */
ZTRACE__SMALL ztrace__text ztrace__cut(ztrace__text text, size_t limit) {
    if (text.size <= limit)
        return text;
    text.size = limit;
    /* NOLINTNEXTLINE(*.UndefinedBinaryOperatorResult): it cannot follow strlen */
    while (text.size && limit - text.size < 3 && ((uint8_t)text.data[text.size] & 0xc0) == 0x80)
        text.size--;
    return text;
}

/* Prints what a thread without stderr has left. */
ZTRACE__SMALL void ztrace__print_reports(void) {
    ztrace__process_state *process = ztrace__process;
    if (!ZTRACE__LOAD(&process->report_size) || ztrace__is_isolated())
        return;
    ztrace__take_lock(&process->report_lock);
    ztrace__os_print(process->report, process->report_size);
    ZTRACE__STORE(&process->report_size, 0U);
    ztrace__unlock(&process->report_lock);
}

/* Keeps a path or a setting from moving the terminal's cursor. */
ZTRACE__SMALL void ztrace__put_printable(ztrace__out *out, ztrace__text text) {
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = (uint8_t)text.data[i];
        int is_c1 = byte == 0xc2 && i + 1 < text.size && (uint8_t)text.data[i + 1] < 0xa0;
        ztrace__put_bytes(out, byte < ' ' || byte == 127 || is_c1 ? "?" : &text.data[i], 1);
        i += (size_t)is_c1;
    }
}

/* Prints "ztrace: " and the message, with `subject` for its %s and the error's text for its %e. */
ZTRACE__COLD void ztrace__report(const char *message, const char *subject, int error) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->report_lock);
    ztrace__out out = ztrace__out_to(process->report + process->report_size,
                                     sizeof process->report - process->report_size);
    ztrace__put_string(&out, "ztrace: ");
    for (; *message; message++) {
        if (*message != '%')
            ztrace__put_bytes(&out, message, 1);
        else if (*++message == 's')
            ztrace__put_printable(&out, ztrace__cut(ztrace__string(subject), ZTRACE__REPORT_SIZE));
        else
            ztrace__put_string(&out, strerror(-error));
    }
    ztrace__put_string(&out, "\n");
    if (!out.failed)
        ZTRACE__STORE(&process->report_size, (uint32_t)ztrace__written(&out, process->report).size);
    ztrace__unlock(&process->report_lock);
    ztrace__print_reports();
}

#endif
