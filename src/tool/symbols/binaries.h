/* Finds the most detailed file that is proved to be a module: the binary, its separate debug file,
 * one in a --symbols folder, or the cache's copy. */
#ifndef TOOL_SYMBOLS_BINARIES_H
#define TOOL_SYMBOLS_BINARIES_H

#include "tool/symbols/object_file.h"
#include "tool/symbols/symbols.h"

struct binary {
    char *path; /* NULL if none was found; the caller frees it */
    struct object_file object;
};

struct binary find_binary(const struct module *module);

/* Prefers the binary itself, since a separate debug file holds no code. */
struct binary find_binary_with_code(const struct module *module);

/* Whether it is still the file that was found. */
bool binary_unchanged(const struct binary *binary);

#endif
