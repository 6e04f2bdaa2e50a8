/* What `ztrace record` needs of the system. */
#ifndef TOOL_LAUNCH_OS_H
#define TOOL_LAUNCH_OS_H

#include <stdbool.h>
#include <stdint.h>

void os_set_variable(const char *name, const char *value);

/* Has the programs that are run from now on load the library that samples them, and if asked the
 * one with hooks on malloc and locks. Returns NULL, or why that cannot be, in new memory. */
char *os_arrange_preload(bool with_hooks);

/* Makes a new folder whose name begins so. Returns its name in new memory, or NULL and errno. */
char *os_make_unique_folder(const char *prefix);
bool os_make_folder(const char *path);
bool os_remove_folder(const char *path);

/* Runs a program from PATH to its end, and hands on the signals that are sent to stop it. Returns
 * its status as a shell would; if it could not start, `pid` is 0 and errno says why. */
int os_run_program(const char *const *arguments, uint32_t *pid);

#endif
