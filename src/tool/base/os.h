/* What the tool's base needs of the system. */
#ifndef TOOL_BASE_OS_H
#define TOOL_BASE_OS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define MILLISECOND INT64_C(1000000)

/* Monotonic nanoseconds. */
int64_t os_now(void);
void os_sleep(int64_t ns);

/* The cores that this process may use. */
unsigned os_core_count(void);

/* In columns; 0 unless the stream is a terminal that understands escape codes. */
size_t os_terminal_width(FILE *stream);
void os_set_binary(FILE *stream);

enum file_type {
    FILE_MISSING,
    FILE_REGULAR,
    FILE_FOLDER,
    FILE_SPECIAL /* a pipe or a device */
};

/* These three follow links. os_real_path returns new memory: a plain copy if there is no file. */
enum file_type os_file_type(const char *path);
bool os_same_file(const char *a, const char *b);
char *os_real_path(const char *path);

struct file_stamp {
    uint64_t size, time; /* modified, in nanoseconds since 1970 */
};

/* False unless it is a regular file. */
bool os_file_stamp(const char *path, struct file_stamp *stamp);

/* Visits every entry, "." and ".." too, in no order. */
void os_each_file_in(const char *folder, void (*visit)(void *context, const char *path),
                     void *context);

/* A new file in the folder of `path`, with its permissions if it exists; else NULL and errno. */
FILE *os_create_beside(const char *path, char **name);
bool os_replace(const char *from, const char *to);

/* Leaves others free to write and remove it. Else NULL and errno. */
FILE *os_open_to_update(const char *path);

/* A file that goes when it is closed, or NULL. */
FILE *os_temporary_file(void);

/* The one file to remove on exit or a fatal signal, or NULL. The caller keeps the string alive. */
void os_remove_at_exit(const char *path);

#endif
