/* The per-user cache: a copy of each of the user's binaries that a trace has named, so that any of
 * its addresses can be looked up after a rebuild, and the names found so far, for speed. Files
 * appear whole, and those least recently used make way. A cache that cannot be written is skipped.
 */
#ifndef TOOL_SYMBOLS_CACHE_H
#define TOOL_SYMBOLS_CACHE_H

#include "tool/base/buffer.h"
#include "tool/read/trace.h"

/* Whether the id is there, and fit to be part of a file's name. */
bool has_build_id(const struct module *module);

/* In new memory; NULL if the user has no cache folder. */
char *cache_path(const struct module *module, const char *kind);

/* Fails if the original changes meanwhile. */
bool cache_copy(const char *original, const char *path);
void cache_write(const char *path, const struct buffer *bytes);

/* Appends a regular file, unless it is larger than `limit`. */
bool read_regular_file(const char *path, uint64_t limit, struct buffer *bytes);

#endif
