/* Saves an open trace, or part of it, as one file that needs no other: not the live file, and not
 * the binaries. */
#ifndef TOOL_WRITE_PACK_H
#define TOOL_WRITE_PACK_H

#include "tool/read/scan.h"

#include <stdio.h>

struct pack_options {
    struct filter filter; /* zones that cross its ranges are kept whole */
    bool without_symbols;
    bool with_sources;                                /* the user's own source files */
    void (*progress)(void *context, double fraction); /* optional */
    void *context;
};

/* Returns NULL, or why it could not be done; failures to write show in ferror. Not during a
 * refresh. */
const char *pack_trace(struct trace *trace, const struct pack_options *options, FILE *file);

#endif
