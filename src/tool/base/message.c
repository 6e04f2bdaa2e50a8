#include "tool/base/message.h"

#include "tool/base/progress.h"
#include "tool/base/text.h"

#include <stdlib.h>

static void say(const char *format, va_list arguments) {
    struct buffer raw = {0}, line = {0};
    buffer_vprintf(&raw, format, arguments);
    buffer_text(&line, "ztrace: ");
    text_add_safe(&line, raw.data, raw.size);
    progress_clear();
    fflush(stdout);
    fprintf(stderr, "%s\n", buffer_string(&line));
    buffer_free(&raw);
    buffer_free(&line);
}

void note(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
}

void fatal(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say(format, arguments);
    va_end(arguments);
    exit(STATUS_BAD_INPUT);
}
