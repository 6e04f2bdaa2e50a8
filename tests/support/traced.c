#include "support/traced.h"

#include <stdarg.h>
#include <stdio.h>

static struct result run_with_file(const char *format, va_list arguments, int must_succeed) {
    char command[4096];
    CHECK(vsnprintf(command, sizeof command, format, arguments) < (int)sizeof command);
    return (must_succeed ? run_ok : run)(
        "rm -f t*.ztrace t*.ztrace.live; export ZTRACE_FILE=t.ztrace; %s", command);
}

struct result run_traced(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct result result = run_with_file(format, arguments, 0);
    va_end(arguments);
    return result;
}

struct recording traced(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    CHECK_TEXT(run_with_file(format, arguments, 1).err, "");
    va_end(arguments);
    return load("t.ztrace");
}

void check_whole(const char *file, int line, const struct recording *recording) {
    test_text(file, line, recording->notes, "", 1);
    for (uint32_t i = 0; i < trace_process_count(recording->trace); i++) {
        const struct process *process = trace_process(recording->trace, i);
        test_between(file, line, "clean_exit", process->clean_exit, 1, 1);
        test_between(file, line, "dropped", (int64_t)process->dropped, 0, 0);
    }
}

void check_one_line(const char *file, int line, const char *text, const char *part) {
    if (strncmp(text, "ztrace: ", 8) != 0 || count_of(text, "\n") != 1 || !strstr(text, part))
        test_fail(file, line, "expected one line with \"%s\" but got \"%s\"", part, text);
}
