/* ztrace control: steers a running program. */
#include "format/quantity.h"
#include "tool/base/os.h"
#include "tool/base/table.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/control/mailbox.h"

enum argument {
    TAKES_NOTHING,
    TAKES_TEXT,
    MAY_TAKE_PATH
};

static const struct action {
    const char *name;
    enum argument argument;
} actions[] = {{"status", TAKES_NOTHING},   {"start", TAKES_NOTHING},   {"stop", TAKES_NOTHING},
               {"snapshot", MAY_TAKE_PATH}, {"categories", TAKES_TEXT}, {"sample-hz", TAKES_TEXT},
               {"set", TAKES_TEXT}};

static const struct action *find_action(const char *typed) {
    struct suggestion suggestion = {.typed = typed};
    for (size_t i = 0; i < ZTRACE__COUNT(actions); i++) {
        if (text_equal_ignoring_case(typed, actions[i].name))
            return &actions[i];
        suggestion_offer(&suggestion, actions[i].name);
    }
    if (suggestion.best)
        fatal("control has no action '%s'; did you mean '%s'?", typed, suggestion.best);
    fatal("control has no action '%s'; see ztrace control --help", typed);
}

/* The program has another working directory, and reads % in a name as a pattern. */
static void add_path(struct buffer *command, const char *path) {
    char *folder = path_is_absolute(path) ? copy_text("") : os_real_path(".");
    char *whole = format_text("%s%s%s", folder, *folder ? "/" : "", path);
    text_add_doubling(command, whole, strlen(whole), '%');
    free(whole);
    free(folder);
}

static char *build_command(const struct action *action, const char *const *words) {
    struct buffer command = {0};
    if (*words
            ? action->argument == TAKES_NOTHING || (action->argument == MAY_TAKE_PATH && words[1])
            : action->argument == TAKES_TEXT)
        fatal("control %s has too %s arguments; see ztrace control --help", action->name,
              *words ? "many" : "few");
    buffer_text(&command, action->name);
    for (; *words; words++) {
        buffer_char(&command, ' ');
        (action->argument == MAY_TAKE_PATH ? add_path : buffer_text)(&command, *words);
    }
    return buffer_string(&command);
}

static const struct process *running_process(struct trace *trace, const char *path) {
    const struct process *found = NULL;
    for (uint32_t id = 0; id < trace_process_count(trace); id++) {
        if (!trace_process(trace, id)->running)
            continue;
        if (found)
            fatal("several programs are writing traces in %s; name one", path);
        found = trace_process(trace, id);
    }
    if (!found)
        fatal("no program is writing %s, or its live file is not yours", path);
    return found;
}

static int64_t take_integer(ztrace__text *fields) {
    ztrace__text field = ztrace__take_item(fields, '\t');
    size_t is_negative = field.size && field.data[0] == '-';
    uint64_t size = 0;
    ztrace__parse_count(ztrace__after(field, is_negative), &size);
    return (is_negative ? -1 : 1) * (int64_t)(uint32_t)size;
}

/* Takes a line "key<tab>value" off the front. */
static ztrace__text take_value(ztrace__text *lines) {
    ztrace__text line = ztrace__take_item(lines, '\n');
    ztrace__take_item(&line, '\t');
    return line;
}

static void print_parameters(ztrace__text lines, struct json *json) {
    struct table table = table_start("Parameter|>Value|>Least|>Most");
    static const char *const keys[] = {"value", "least", "most"};
    while (lines.size) {
        ztrace__text fields = take_value(&lines), name = ztrace__take_item(&fields, '\t');
        if (json) {
            json_object(json, NULL);
            json_bytes(json, "name", name.data, name.size);
            for (size_t i = 0; i < ZTRACE__COUNT(keys); i++)
                json_int(json, keys[i], take_integer(&fields));
            json_end_object(json);
        } else {
            table_cell(&table, "%.*s", (int)name.size, name.data);
            for (size_t i = 0; i < ZTRACE__COUNT(keys); i++)
                table_cell(&table, "%lld", (long long)take_integer(&fields));
        }
    }
    if (table.cells.count)
        table_print(&table);
    array_free(&table.columns);
}

static void print_status(const struct process *process, const char *reply, struct json *json) {
    ztrace__text lines = ztrace__string(reply);
    bool is_recording = ztrace__find_word(take_value(&lines), "yes") == 0;
    ztrace__text mode = take_value(&lines), categories = take_value(&lines),
                 rate = take_value(&lines);
    int64_t hertz = take_integer(&rate);
    if (json) {
        json_uint(json, "pid", process->pid);
        json_bool(json, "recording", is_recording);
        json_bytes(json, "mode", mode.data, mode.size);
        json_bytes(json, "categories", categories.data, categories.size);
        json_int(json, "sample_hz", hertz);
        json_array(json, "parameters");
        print_parameters(lines, json);
        json_end_array(json);
        return;
    }
    categories = categories.size ? categories : ztrace__string("all");
    print_line(STYLE_BOLD, "%s (pid %u) is %s, in %.*s mode", process->name, process->pid,
               is_recording ? "recording" : "not recording", (int)mode.size, mode.data);
    print_line(STYLE_PLAIN, "Categories: %.*s. Samples a second: %lld.", (int)categories.size,
               categories.data, (long long)hertz);
    print_parameters(lines, NULL);
}

static void perform(const struct process *process, const struct action *action, const char *command,
                    struct json *json) {
    char *reply = mailbox_send(process, command);

    if (json)
        json_object(json, NULL);
    if (action->argument != MAY_TAKE_PATH)
        print_status(process, reply, json);
    else if (json)
        json_string(json, "file", reply);
    else
        print_line(STYLE_PLAIN, "%s", reply);
    if (json) {
        json_end_object(json);
        json_end_line(json);
    }
    free(reply);
}

/* Options end at the trace's name, so that a list such as -detail needs no quoting. */
static int run(struct invocation *call) {
    const char *const *words = call->arguments.items;
    char error[1024];
    if (!call->arguments.count)
        fatal(
            "control needs the trace that a running program is writing; see ztrace control --help");
    const struct action *action = words[1] ? find_action(words[1]) : actions;
    char *command = build_command(action, words + (words[1] ? 2 : 1));
    struct trace *trace = trace_open(words, 1, error, sizeof error);
    if (!trace)
        fatal("%s", error);
    perform(running_process(trace, words[0]), action, command, call->json);
    trace_close(trace);
    free(command);
    return STATUS_DONE;
}

const struct command control_command = {
    .name = "control",
    .arguments = "TRACE [ACTION]",
    .summary = "Steer a running program: start, stop, snapshot, categories, parameters",
    .details = "Actions:\n"
               "  status            what it is doing, and its parameters (the default)\n"
               "  start, stop       record, or leave a gap\n"
               "  snapshot [FILE]   save what it holds now, and print the file's name\n"
               "  categories LIST   as ZTRACE_CATEGORIES: a,b or -a; * is all\n"
               "  sample-hz N       take N stack samples a second; 0 for none\n"
               "  set NAME=VALUE    change a parameter that the program has declared\n",
    .example = "  ztrace control server.ztrace snapshot now.ztrace\n"
               "  ztrace control server.ztrace categories -detail\n",
    .input = COMMAND_RUNS_PROGRAM,
    .run = run};
