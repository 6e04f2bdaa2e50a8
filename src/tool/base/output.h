/* A file that appears whole or not at all: it is written under another name beside its place,
 * which is removed if the tool fails or is interrupted. One at a time. */
#ifndef TOOL_BASE_OUTPUT_H
#define TOOL_BASE_OUTPUT_H

#include <stdio.h>

struct output {
    FILE *file;
    char *path, *temporary; /* no temporary for stdout, a pipe or a device */
};

/* "-" is stdout. Exits with a message if the path is one of the inputs, under any name, or cannot
 * be written. Commands use command_output, which knows the inputs. */
struct output output_open(const char *path, const char *const *inputs, size_t input_count);

/* Puts the file in place, or exits with a message if any write failed. Flush buffers first. */
void output_finish(struct output *output);
void output_discard(struct output *output);

#endif
