/* Runs a traced program from a test, and checks what it left. */
#ifndef TESTS_SUPPORT_TRACED_H
#define TESTS_SUPPORT_TRACED_H

#include "support/load.h"
#include "support/test.h"

enum {
    BACKLOG = 100000 /* as in tests/programs/modes.h */
};

/* Removes t*.ztrace, and runs the command with ZTRACE_FILE=t.ztrace. */
struct result run_traced(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same, for a command that must succeed with nothing on stderr. Loads t.ztrace. */
struct recording traced(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Every process exited cleanly and dropped nothing, and the reader has nothing to note. */
#define CHECK_WHOLE(recording) check_whole(__FILE__, __LINE__, recording)
void check_whole(const char *file, int line, const struct recording *recording);

/* Exactly one line, from ztrace, with this in it. */
#define CHECK_ONE_LINE(text, part) check_one_line(__FILE__, __LINE__, text, part)
void check_one_line(const char *file, int line, const char *text, const char *part);

/* The names in the test's folder, each followed by a space. */
#define CHECK_FILES(names) CHECK_TEXT(run_ok("LC_ALL=C ls | tr '\\n' ' '").out, names)

#endif
