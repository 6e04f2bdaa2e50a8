/* Shell completion. Each shell's script only asks the tool, which answers from the table of
 * commands: a line `files`, `programs` or `words`, and then WORD, a tab and its help, a line each.
 */
#include "tool/base/text.h"
#include "tool/commands/command.h"

/* bash makes three words of --format=csv, and wants only the last completed. */
static const char bash_script[] =
    "_ztrace() {\n"
    "    local word kind words=() last=${COMP_WORDS[COMP_CWORD]}\n"
    "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "        [[ $word == = ]] || words+=(\"$word\")\n"
    "    done\n"
    "    COMPREPLY=()\n"
    "    {\n"
    "        read -r kind\n"
    "        while read -r word _; do COMPREPLY+=(\"$word\"); done\n"
    "    } < <(\"${1/#\\~\\//$HOME/}\" completion --next -- \"${words[@]}\" \"${last#=}\" "
    "2>/dev/null)\n"
    "    case $kind in\n"
    "    programs) while read -r word; do COMPREPLY+=(\"$word\"); done < <(compgen -c -- \"$2\")\n"
    "        compopt -o filenames 2>/dev/null ;;\n"
    "    words) compopt +o default 2>/dev/null ;;\n"
    "    esac\n"
    "    return 0\n"
    "}\n"
    "complete -o default -F _ztrace ztrace\n";

static const char zsh_script[] =
    "#compdef ztrace\n"
    "_ztrace() {\n"
    "    local -a lines\n"
    "    lines=(${(f)\"$(${${(Q)words[1]}/#\\~\\//$HOME/} completion --next -- \\\n"
    "        \"${(@Q)words[2,CURRENT-1]}\" \"$PREFIX\" 2>/dev/null)\"})\n"
    "    case $lines[1] in\n"
    "    programs) _command_names -e ;;\n"
    "    words) lines=(${lines[2,-1]/$'\\t'/:}); _describe ztrace lines ;;\n"
    "    *) compset -P '--*='; _files ;;\n"
    "    esac\n"
    "}\n"
    "if [[ $funcstack[1] == _ztrace ]]; then _ztrace \"$@\"; else compdef _ztrace ztrace; fi\n";

static const char fish_script[] =
    "function __ztrace_complete\n"
    "    set -l words (commandline -opc)\n"
    "    set -l last (commandline -ct)\n"
    "    set -l tool (string replace -r '^~/' $HOME/ -- $words[1])\n"
    "    set -l lines ($tool completion --next -- $words[2..] \"$last\" 2>/dev/null)\n"
    "    switch \"$lines[1]\"\n"
    "        case programs\n"
    "            complete -C \"$last\"\n"
    "        case words\n"
    "            string join \\n -- $lines[2..]\n"
    "        case '*'\n"
    "            complete -C \"__ztrace_files $last\"\n"
    "    end\n"
    "end\n"
    "complete -c ztrace -f -a '(__ztrace_complete)'\n";

static bool wants_next;
static const char *typed; /* the word being completed */

static const struct command_option options[] = {
    {"--next", OPTION_FLAG, &wants_next, NULL, "for the scripts: complete the last argument"}, {0}};

static void offer(const char *word, const char *help) {
    if (text_starts_with(word, typed))
        printf("%s\t%s\n", word, help);
}

static void offer_commands(bool reports) {
    puts("words");
    for (const struct command *const *command = commands; *command; command++)
        if (text_starts_with((*command)->name, "report ") == reports)
            offer((*command)->name + (reports ? strlen("report ") : 0), (*command)->summary);
    if (!reports)
        offer("report", "Explain frames, locks, memory and more");
}

static void offer_options(const struct option_parser *parser) {
    puts("words");
    for (const struct command_option *const *table = parser->tables; *table; table++)
        for (const struct command_option *option = *table; option->name; option++)
            offer(option_long_name(option), option->help);
    if (parser->divider)
        offer(parser->divider, "");
}

/* Each choice follows the first `kept` bytes of what is typed. */
static void offer_choices(const char *choices, size_t kept) {
    puts("words");
    for (size_t size; *choices; choices += size + (choices[size] == '|')) {
        size = strcspn(choices, "|");
        char *word = format_text("%.*s%.*s", (int)kept, typed, (int)size, choices);
        offer(word, "");
        free(word);
    }
}

static void offer_values(const struct command_option *option, size_t kept) {
    bool is_path = false;
    for (const char *const *name = (const char *[]){"FILE", "DIR", "PATH", "TRACE", NULL}; *name;)
        is_path |= strstr(option->argument, *name++) != NULL;
    if (option->type == OPTION_CHOICE)
        offer_choices(option->argument, kept);
    else
        puts(is_path ? "files" : "words");
}

/* The option that `word` names, with or without =VALUE, if it takes a value. */
static const struct command_option *option_with_value(const struct option_parser *parser,
                                                      const char *word) {
    const struct command_option *found = NULL;
    char *name = copy_bytes(word, strcspn(word, "="));
    for (const struct command_option *const *table = parser->tables; *table; table++)
        for (const struct command_option *option = *table; option->name; option++)
            if (name[0] == '-' && option->argument && option_is_named(option, name))
                found = option;
    free(name);
    return found;
}

/* `words` follow the command's name, and end with the one that is typed. */
static void complete_command(const struct command *command, const char *const *words) {
    struct option_parser parser = command_parser(command);
    const struct command_option *waiting = NULL, *joined = option_with_value(&parser, typed);
    bool options_ended = false, has_argument = false;
    for (; words[1]; words++) {
        bool is_option = !waiting && !options_ended && words[0][0] == '-';
        has_argument |= !waiting && !is_option;
        options_ended |=
            (is_option && strcmp(*words, "--") == 0) || (has_argument && parser.stop_at_argument);
        waiting = is_option && !strchr(*words, '=') ? option_with_value(&parser, *words) : NULL;
    }
    if (waiting)
        offer_values(waiting, 0);
    else if (!options_ended && joined && strchr(typed, '='))
        offer_values(joined, strcspn(typed, "=") + 1);
    else if (!options_ended && typed[0] == '-')
        offer_options(&parser);
    else if (command == &completion_command)
        offer_choices(command->arguments, 0);
    else
        puts(parser.stop_at_argument && !has_argument && !strchr(typed, '/') ? "programs"
                                                                             : "files");
}

static void complete(const char *const *words) {
    words += words[1] && strcmp(words[0], "help") == 0;
    bool is_report = words[1] && text_equal_ignoring_case(words[0], "report");
    if (!words[1 + is_report]) {
        offer_commands(is_report);
        return;
    }
    char *name = format_text("%s%s", is_report ? "report " : "", words[is_report]);
    const struct command *command = command_find(name);
    free(name);
    if (command)
        complete_command(command, words + 1 + is_report);
    else
        puts("words");
}

static const char *script_for(const char *path) {
    const char *shell = path_base_name(path);
    return text_equal_ignoring_case(shell, "bash")   ? bash_script
           : text_equal_ignoring_case(shell, "zsh")  ? zsh_script
           : text_equal_ignoring_case(shell, "fish") ? fish_script
                                                     : NULL;
}

static int run(struct invocation *call) {
    const text_list *words = &call->arguments;
    if (call->json)
        fatal("completion prints a script, not JSON");
    if (wants_next && words->count) {
        typed = words->items[words->count - 1];
        complete(words->items);
    } else if (words->count == 1 && script_for(words->items[0])) {
        fputs(script_for(words->items[0]), stdout);
    } else {
        fatal("completion takes one shell: bash, zsh or fish");
    }
    return STATUS_DONE;
}

const struct command completion_command = {
    .name = "completion",
    .arguments = "bash|zsh|fish",
    .summary = "Print the script that completes commands and options in a shell",
    .example = "  ztrace completion bash > ~/.local/share/bash-completion/completions/ztrace\n",
    .options = options,
    .input = COMMAND_PLAIN,
    .run = run};
