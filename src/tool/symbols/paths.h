/* Which files and functions are the user's own, and where sources have moved to. */
#ifndef TOOL_SYMBOLS_PATHS_H
#define TOOL_SYMBOLS_PATHS_H

#include "tool/symbols/symbols.h"

/* Both return new memory. A tidy path has no "." or "name/.." in it, unless they are needed. */
char *path_tidied(const char *path);
char *path_mapped(const char *path);

/* By default, whatever --own says. */
bool path_is_system(const char *path);

/* `module` is NULL for a script. */
bool source_is_own(const char *file, const char *module);

/* Judges by the name and the module, for code whose source is unknown. */
bool function_is_own(const struct location *location);

/* malloc, operator new and their kin: whoever wrote them, they act for their caller. */
bool location_is_allocator(const struct location *location);
bool location_is_tracer(const struct location *location);

#endif
