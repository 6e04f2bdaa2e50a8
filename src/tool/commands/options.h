/* Options, declared as a table that both the parser and --help read. */
#ifndef TOOL_COMMANDS_OPTIONS_H
#define TOOL_COMMANDS_OPTIONS_H

#include "tool/base/alloc.h"

#include <stdbool.h>

typedef ARRAY(const char *) text_list;

/* With the type of the variable that receives the value. */
enum option_type {
    OPTION_FLAG,     /* bool */
    OPTION_TEXT,     /* const char * */
    OPTION_LIST,     /* text_list: the only kind that may be repeated */
    OPTION_COUNT,    /* uint64_t */
    OPTION_QUANTITY, /* const char *: like those below, but for the command to read */
    OPTION_DURATION, /* int64_t, in nanoseconds */
    OPTION_SIZE,     /* uint64_t, in bytes */
    OPTION_PERCENT,  /* double, as a fraction */
    OPTION_CHOICE    /* int: the index in `argument`, which is like "total|self|count" */
};

/* A table ends with {0}. A variable keeps its value, the default, unless the option is given. */
struct command_option {
    const char *name; /* "--limit", or "-o, --output" */
    enum option_type type;
    void *value;
    const char *argument; /* its name in --help; NULL for a flag */
    const char *help;
};

struct option_parser {
    const char *command;
    const struct command_option *tables[5]; /* ends with NULL */
    bool stop_at_argument; /* the first argument starts another program's command line */
    const char *divider;   /* a word that is kept among the arguments */
};

const char *option_long_name(const struct command_option *option);
bool option_is_named(const struct command_option *option, const char *name);

/* Sets the variables and returns the other arguments. Exits with a message on bad usage. */
text_list options_parse(const struct option_parser *parser, char *const *words);
void options_print(const char *title, const struct command_option *options);

#endif
