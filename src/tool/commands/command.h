/* What a command is, and what it is given. To add one, define `const struct command NAME_command`
 * in a file of its own and add a line to list.h:
 *
 *     static uint64_t limit = 20;
 *     static const struct command_option options[] = {
 *         {"--limit", OPTION_COUNT, &limit, "N", "rows to show (default 20)"}, {0}};
 *
 *     static int run(struct invocation *call) {
 *         struct scan scan = call->input.scan;
 *         scan.context = ...;
 *         scan_zones(call->input.trace, &scan, visit);
 *         return STATUS_DONE;
 *     }
 *
 * Errors go through fatal(). The trace's notes are printed after run returns. */
#ifndef TOOL_COMMANDS_COMMAND_H
#define TOOL_COMMANDS_COMMAND_H

#include "tool/base/json.h"
#include "tool/base/message.h"
#include "tool/base/output.h"
#include "tool/commands/input.h"

enum command_input {
    COMMAND_READS_TRACES, /* its arguments are traces, opened before run; it takes the filters */
    COMMAND_OPENS_TRACES, /* it takes the filters, and calls input_open itself */
    COMMAND_PLAIN,
    COMMAND_RUNS_PROGRAM /* options end at the first argument */
};

struct invocation {
    text_list arguments; /* those that are not options; a NULL follows the last */
    struct input input;
    struct json *json; /* with --json, a writer to stdout that is flushed after run; else NULL */
};

struct command {
    const char *name;      /* "stats", or "report frames" */
    const char *arguments; /* for the usage line; NULL means "TRACE..." */
    const char *summary;   /* one short line */
    const char *details;   /* optional; lines end with \n */
    const char *example;   /* whole command lines, each indented by two spaces and ending with \n */
    const struct command_option *options; /* optional */
    const char *divider;                  /* optional: see option_parser */
    enum command_input input;
    int (*run)(struct invocation *call); /* returns an exit_status */
};

#define COMMAND(name) extern const struct command name##_command;
#include "tool/commands/list.h"
#undef COMMAND

extern const struct command *const commands[]; /* ends with NULL */
extern const struct command_option general_options[];

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);
bool command_takes_filters(const struct command *command);
struct option_parser command_parser(const struct command *command);

/* Parses the words after the command's name and runs it. Returns the exit status. */
int command_run(const struct command *command, char *const *words);
void command_print_help(const struct command *command);

/* output_open that refuses the files of the open trace. */
struct output command_output(const struct invocation *call, const char *path);

#endif
