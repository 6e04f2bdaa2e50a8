/* The man page, written from the table of commands. */
#include "format/version.h"
#include "tool/commands/command.h"

static const char introduction[] =
    ".TH ZTRACE 1 \"\" \"ztrace " ZTRACE_VERSION "\" \"User Commands\"\n"
    ".nh\n.ad l\n"
    ".SH NAME\nztrace \\- record, view and analyse traces of programs\n"
    ".SH SYNOPSIS\n.B ztrace\n.I COMMAND\n.RI [ OPTIONS ]\n.IR TRACE ...\n"
    ".SH DESCRIPTION\nReads what programs record with\n.BR ztrace.h .\n"
    "Several traces, or a folder of them, are put on one timeline.\n"
    "Results go to standard output, and notes to standard error.\n"
    ".SH COMMANDS\n";

static const char ending[] =
    ".SH EXIT STATUS\n"
    ".TP\n.B 0\nDone. A trace that was cut short is read, with a note.\n"
    ".TP\n.B 1\nA check failed.\n"
    ".TP\n.B 2\nBad usage, or a file that cannot be read or written.\n"
    ".SH SEE ALSO\nThe pages in\n.IR share/doc/ztrace ,\nunder the prefix that holds the tool.\n"
    ".I recording.md\nlists the variables, such as\n.BR ZTRACE_FILE ,\n"
    "that a traced program reads.\n";

/* So that roff takes none of it for a request, and what is copied from the page can be typed. */
static void print_text(const char *text) {
    for (const char *at = text; *at; at++) {
        if (*at == '.' && (at == text || at[-1] == '\n'))
            fputs("\\&", stdout);
        if (*at == '-' || *at == '\\' || *at == '\'')
            fputs(*at == '-' ? "\\-" : *at == '\\' ? "\\e" : "\\(aq", stdout);
        else
            putchar(*at);
    }
}

static void print_between(const char *before, const char *text, const char *after) {
    fputs(before, stdout);
    print_text(text);
    fputs(after, stdout);
}

static void print_options(const char *before, const struct command_option *options) {
    fputs(before, stdout);
    for (const struct command_option *option = options; option && option->name; option++) {
        print_between(".TP\n\\fB", option->name, "\\fR");
        if (option->argument)
            print_between(" \\fI", option->argument, "\\fR");
        print_between("\n", option->help, "\n");
    }
}

/* Lines that are indented are tables or commands, which keep their layout. */
static void print_lines(const char *text) {
    for (size_t size; *text; text += size + (text[size] == '\n')) {
        size = strcspn(text, "\n");
        char *line = copy_bytes(text, size);
        if (size)
            print_between(*line == ' ' ? ".EX\n" : "", line, *line == ' ' ? "\n.EE\n" : "\n");
        free(line);
    }
}

static void print_command(const struct command *command) {
    print_between(".SS ztrace ", command->name, " \\fR[OPTIONS] ");
    print_between("", command->arguments ? command->arguments : "TRACE...", "\n");
    print_between("", command->summary, ".\n");
    if (command_takes_filters(command))
        puts("Takes the options under FILTERS and SYMBOLS.");
    print_lines(command->details ? command->details : "");
    print_options("", command->options);
    puts(".PP");
    print_lines(command->example);
}

static int run(struct invocation *call) {
    if (call->arguments.count || call->json)
        fatal("manual takes no arguments, and prints roff only; see ztrace manual --help");
    fputs(introduction, stdout);
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    print_options(".SH FILTERS\n", filter_options);
    print_options(".SH SYMBOLS\n", symbol_options);
    print_options(".SH GENERAL OPTIONS\n", general_options);
    fputs(ending, stdout);
    return STATUS_DONE;
}

const struct command manual_command = {.name = "manual",
                                       .arguments = "",
                                       .summary = "Print the man page",
                                       .example = "  ztrace manual | man -l -\n",
                                       .input = COMMAND_PLAIN,
                                       .run = run};
