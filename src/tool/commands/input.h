/* The traces that a command reads, with the filters and symbol options that all of them take. */
#ifndef TOOL_COMMANDS_INPUT_H
#define TOOL_COMMANDS_INPUT_H

#include "tool/commands/options.h"
#include "tool/read/scan.h"

struct input {
    struct trace *trace;
    struct scan scan; /* the user's filter, and the progress bar */
    uint32_t notes_printed;
    bool names_checked; /* set it where --name means something other than the names of sites */
};

extern const struct command_option filter_options[], symbol_options[];

/* Exits with a message if a file cannot be read or a filter fits nothing. */
void input_open(struct input *input, const char *const *paths, size_t count);

/* Prints the notes of the trace and the symbols that have not been printed yet. */
void input_print_notes(struct input *input);

/* Prints the remaining notes too. */
void input_close(struct input *input);

/* The pattern given with --series, or NULL. */
const char *input_series(void);

#endif
