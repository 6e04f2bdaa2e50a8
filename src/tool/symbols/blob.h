/* The saved form of names and sources, for packed traces and the cache. Numbers are LEB128. A text
 * is 0 for none, 1 and then a size and the bytes for a new one, or 2 + the index of an earlier one.
 *
 *   version (1), modules, sources        each list starts with its count
 *   module   path, build id, file size, file time, addresses
 *   address  address, its distance from the function's start, the function's size, places
 *   place    function, file, line        innermost first
 *   source   file, changed (0 or 1), size, bytes
 *
 * These are called under the store's lock. */
#ifndef TOOL_SYMBOLS_BLOB_H
#define TOOL_SYMBOLS_BLOB_H

#include "tool/symbols/store.h"

/* One module, with its paths as compiled, so that other options can be applied later. */
void blob_save_module(const struct known_module *known, struct buffer *out);
bool blob_load_module(struct known_module *known, const void *bytes, size_t size);

#endif
