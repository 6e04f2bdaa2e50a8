/* The files of src/viewer, which scripts/embed-files builds into the tool. */
#ifndef TOOL_SERVE_ASSETS_H
#define TOOL_SERVE_ASSETS_H

#include <stddef.h>

/* The last has no name. */
extern const struct asset {
    const char *name;
    const unsigned char *bytes;
    size_t size;
} assets[];

#endif
