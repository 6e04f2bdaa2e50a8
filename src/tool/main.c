/* Finds the command that the user named, and lists them all. */
#include "format/version.h"
#include "tool/base/table.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"

static void list_commands(const char *prefix) {
    print_heading("Commands:");
    for (const struct command *const *command = commands; *command; command++)
        if (text_starts_with((*command)->name, prefix))
            printf("  %-16s%s\n", (*command)->name, (*command)->summary);
    puts("\nSee ztrace COMMAND --help for its options and an example.");
}

static void print_help(void) {
    print_line(STYLE_BOLD, "Usage: ztrace COMMAND [OPTIONS] TRACE...");
    puts("\nReads what programs record with ztrace.h. Several traces, or a folder of them, are\n"
         "put on one timeline.");
    print_heading("Example:");
    puts("  ztrace stats app-1234.ztrace");
    list_commands("");
}

/* `word` is compared with the last word of each name, so "locks" leads to "report locks". */
static _Noreturn void refuse(const char *what, const char *word) {
    struct suggestion meant = {.typed = word};
    const char *name = NULL;
    for (const struct command *const *command = commands; *command; command++) {
        const char *space = strchr((*command)->name, ' '), *before = meant.best;
        suggestion_offer(&meant, space ? space + 1 : (*command)->name);
        name = meant.best != before ? (*command)->name : name;
    }
    suggestion_offer(&meant, "report");
    if (meant.best)
        fatal("there is no %s '%s'; did you mean ztrace %s?", what, word,
              strcmp(meant.best, "report") == 0 ? meant.best : name);
    if (text_ends_with(word, ".ztrace"))
        fatal("name a %s before the trace, such as: ztrace %s %s", what,
              strcmp(what, "report") == 0 ? "report frames" : "stats", word);
    fatal("there is no %s '%s'; see ztrace --help", what, word);
}

static bool is_help(const char *word) {
    return text_equal_ignoring_case(word, "help") || text_equal_ignoring_case(word, "--help") ||
           strcmp(word, "-h") == 0;
}

static int dispatch(char *const *words, bool help) {
    bool is_report = text_equal_ignoring_case(words[0], "report");
    if (is_report && (!words[1] || is_help(words[1]))) {
        print_line(STYLE_BOLD, "Usage: ztrace report KIND [OPTIONS] TRACE...");
        print_heading("Example:");
        puts("  ztrace report frames game-1234.ztrace");
        list_commands("report ");
        return help || words[1] ? STATUS_DONE : STATUS_BAD_INPUT;
    }
    char *name = is_report ? format_text("report %s", words[1]) : copy_text(words[0]);
    const struct command *command = command_find(name);
    free(name);
    if (!command)
        refuse(is_report ? "report" : "command", words[is_report]);
    if (!help)
        return command_run(command, words + 1 + is_report);
    command_print_help(command);
    return STATUS_DONE;
}

int main(int count, char **words) {
    if (count < 2 || (is_help(words[1]) && count == 2)) {
        print_help();
        return count < 2 ? STATUS_BAD_INPUT : STATUS_DONE;
    }
    if (strcmp(words[1], "--version") == 0 || strcmp(words[1], "version") == 0) {
        puts("ztrace " ZTRACE_VERSION);
        return STATUS_DONE;
    }
    return is_help(words[1]) ? dispatch(words + 2, true) : dispatch(words + 1, false);
}
