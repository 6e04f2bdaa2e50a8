/* Lines for the user on stderr, each "ztrace: ..." with any control characters made visible. */
#ifndef TOOL_BASE_MESSAGE_H
#define TOOL_BASE_MESSAGE_H

#include "format/compiler.h"

enum exit_status {
    STATUS_DONE,
    STATUS_CHECK_FAILED,
    STATUS_BAD_INPUT /* bad usage, or a file that cannot be read or written */
};

void note(const char *format, ...) ZTRACE__PRINTF(1, 2);

/* Prints the line and exits with STATUS_BAD_INPUT. Unfinished output files are removed. */
_Noreturn void fatal(const char *format, ...) ZTRACE__PRINTF(1, 2);

#endif
