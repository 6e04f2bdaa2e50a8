/* Stacks in the output of `ztrace dump`, and what those of tests/programs/stacks.c must be. */
#ifndef TESTS_SUPPORT_STACK_CASES_H
#define TESTS_SUPPORT_STACK_CASES_H

#include <stdbool.h>

/* The stacks of the zones with this name, one a line and none the same as the one before. A frame
 * is "function:line " or with no line "function ", "? " if nameless, and "cut " for the mark. */
char *stacks_named(const char *dump, const char *zone);

/* Each line of the stacks must match the glob, and there must be some. */
#define CHECK_STACKS(dump, zone, ...) check_stacks(__FILE__, __LINE__, dump, zone, __VA_ARGS__)
void check_stacks(const char *file, int line, const char *dump, const char *zone,
                  const char *pattern, ...) __attribute__((format(printf, 5, 6)));

enum stack_traits {
    LIBC_HAS_NO_TABLES = 1, /* musl */
    WITH_X86_64_CASES = 2,
    OTHER_UNWINDER = 4 /* which has to be right only for code with right tables */
};

/* Runs a build of the program and checks all its cases. */
void check_stack_cases(const char *command, unsigned traits);

/* Has it load two libraries in turn, built with this command, which differ in their frames' sizes.
 */
void check_library_cases(const char *command, const char *compile, bool unloads);

/* After that: has it load the same two in two threads at once. */
void check_racing_libraries(const char *command);

#endif
