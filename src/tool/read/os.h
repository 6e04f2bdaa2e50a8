/* What reading traces needs of the system. */
#ifndef TOOL_READ_OS_H
#define TOOL_READ_OS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define OS_NO_FILE ((intptr_t)-1)

/* Never blocks, and leaves others free to write and remove the file. On failure, see errno. */
intptr_t os_open_to_read(const char *path);
void os_close_file(intptr_t file);
intptr_t os_file_of(FILE *stream);
uint64_t os_size_of_file(intptr_t file);

/* False unless all the bytes were there. Several threads may read one file at once. */
bool os_read_at(intptr_t file, uint64_t offset, void *bytes, size_t size);

/* Whether the program that made this live file still holds its lock. */
bool os_writer_is_alive(intptr_t file);

/* Waits for others who have called this on the file to close what it gave them. */
intptr_t os_take_turn(const char *path);

#endif
