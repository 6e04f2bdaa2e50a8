/* What the tool's os_windows.c files share. src/tool/windows.manifest makes UTF-8 the process's
 * code page, so arguments, the environment, stdio and the "A" functions all speak it. */
#ifndef TOOL_BASE_OS_WINDOWS_H
#define TOOL_BASE_OS_WINDOWS_H

#include "format/os_windows.h"

#include <stdbool.h>

/* Sets errno from the last error unless the call succeeded. Returns `succeeded`. */
bool windows_check(BOOL succeeded);

/* Leaves others free to write and remove it, and goes to no server that the user has not named. On
 * failure, INVALID_HANDLE_VALUE and errno. */
HANDLE windows_open(const char *path, DWORD access, DWORD creation, DWORD flags);

/* False, with errno, unless it is a file or a folder. */
bool windows_inspect(const char *path, BY_HANDLE_FILE_INFORMATION *details);

/* Starts a program with no shell. `path` may be NULL to search for the first argument. `streams`
 * are its input, output and errors, or NULL for ours. Returns the process, or NULL and errno. */
HANDLE windows_start(const char *path, const char *const *arguments, const HANDLE *streams);

/* Waits for it, lets go of it and returns its status. */
DWORD windows_wait(HANDLE process);

#endif
