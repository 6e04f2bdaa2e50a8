/* Formats messages and zone texts, whose arguments were stored when they were recorded. */
#include "tool/read/scan.h"

#include <stdio.h>

size_t event_text(const struct trace *trace, const struct event *event, char *out, size_t size) {
    const char *format = trace_site(trace, event->site)->name;
    int length = *format ? snprintf(out, size, "%s", format)
                         : snprintf(out, size, "%.*s", (int)event->text_size, event->text);
    return (size_t)length;
}
