/* What looking up symbols needs of the system. */
#ifndef TOOL_SYMBOLS_OS_H
#define TOOL_SYMBOLS_OS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

void os_touch(const char *path);

/* The user's folder for caches, in new memory, or NULL. */
char *os_cache_home(void);

/* Makes the folder and its parents, for this user alone. */
void os_make_private_folders(const char *path);

/* Starts a program from PATH with no shell and its errors discarded. Returns -1 if it cannot. */
intptr_t os_start_filter(const char *const *arguments, FILE *input, FILE *output);
bool os_filter_succeeded(intptr_t filter);
bool os_has_program(const char *name);

#endif
