#include "tool/commands/command.h"

#include "tool/base/table.h"
#include "tool/base/text.h"

#include <errno.h>

const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "tool/commands/list.h"
    NULL};

static bool wants_json, wants_help;

const struct command_option general_options[] = {
    {"--json", OPTION_FLAG, &wants_json, NULL, "print JSON, with times in nanoseconds"},
    {"-h, --help", OPTION_FLAG, &wants_help, NULL, "show this help"},
    {0}};

const struct command *command_find(const char *name) {
    const struct command *const *command = commands;
    while (*command && !text_equal_ignoring_case((*command)->name, name))
        command++;
    return *command;
}

bool command_takes_filters(const struct command *command) {
    return command->input == COMMAND_READS_TRACES || command->input == COMMAND_OPENS_TRACES;
}

void command_print_help(const struct command *command) {
    print_line(STYLE_BOLD, "Usage: ztrace %s [OPTIONS] %s", command->name,
               command->arguments ? command->arguments : "TRACE...");
    printf("\n%s.\n%s", command->summary, command->details ? command->details : "");
    print_heading("Example:");
    fputs(command->example, stdout);
    if (command->options)
        options_print("Options:", command->options);
    if (command_takes_filters(command)) {
        options_print("Filters:", filter_options);
        options_print("Symbols:", symbol_options);
    }
    options_print("General:", general_options);
}

struct option_parser command_parser(const struct command *command) {
    struct option_parser parser = {
        command->name, {general_options}, command->input == COMMAND_RUNS_PROGRAM, command->divider};
    const struct command_option **next = &parser.tables[1];
    if (command->options)
        *next++ = command->options;
    if (command_takes_filters(command)) {
        *next++ = filter_options;
        *next = symbol_options;
    }
    return parser;
}

static int run(const struct command *command, struct invocation *call) {
    struct buffer out = {.file = stdout};
    struct json json = {.out = &out};
    call->json = wants_json ? &json : NULL;
    if (command->input == COMMAND_READS_TRACES) {
        if (!call->arguments.count)
            fatal("%s needs a trace, or a folder of traces; see ztrace %s --help", command->name,
                  command->name);
        input_open(&call->input, call->arguments.items, call->arguments.count);
    }
    int status = command->run(call);
    buffer_free(&out);
    call->json = NULL;
    if (fflush(stdout) != 0 || ferror(stdout))
        fatal("cannot write the output: %s", strerror(errno ? errno : EIO));
    if (call->input.trace)
        input_close(&call->input);
    return status;
}

int command_run(const struct command *command, char *const *words) {
    struct option_parser parser = command_parser(command);
    struct invocation call = {.arguments = options_parse(&parser, words)};
    int status = STATUS_DONE;
    if (wants_help)
        command_print_help(command);
    else
        status = run(command, &call);
    array_free(&call.arguments);
    return status;
}

struct output command_output(const struct invocation *call, const char *path) {
    text_list inputs = {0};
    for (size_t i = 0; i < call->arguments.count; i++)
        array_push(&inputs, call->arguments.items[i]);
    size_t borrowed = inputs.count;
    for (uint32_t i = 0; call->input.trace && i < trace_file_count(call->input.trace); i++) {
        const char *file = trace_file(call->input.trace, i);
        array_push(&inputs, copy_text(file));
        array_push(&inputs, format_text("%s.live", file));
    }
    struct output output = output_open(path, inputs.items, inputs.count);
    for (size_t i = borrowed; i < inputs.count; i++)
        free((char *)inputs.items[i]);
    array_free(&inputs);
    return output;
}
