#include "tool/commands/options.h"

#include "tool/base/map.h"
#include "tool/base/message.h"
#include "tool/base/table.h"
#include "tool/base/text.h"

#include <ctype.h>

enum {
    HELP_COLUMN = 25
};

const char *option_long_name(const struct command_option *option) {
    return strstr(option->name, "--");
}

bool option_is_named(const struct command_option *option, const char *name) {
    bool has_letter = option->name[1] != '-';
    return text_equal_ignoring_case(option_long_name(option), name) ||
           (has_letter && name[1] == option->name[1] && !name[2]);
}

static const struct command_option *find_option(const struct option_parser *parser,
                                                const char *name) {
    struct suggestion meant = {.typed = name + strspn(name, "-")};
    for (const struct command_option *const *table = parser->tables; *table; table++) {
        for (const struct command_option *option = *table; option->name; option++) {
            if (option_is_named(option, name))
                return option;
            suggestion_offer(&meant, option_long_name(option) + 2);
        }
    }
    if (parser->divider)
        suggestion_offer(&meant, parser->divider + 2);
    if (meant.best)
        fatal("%s has no option %s; did you mean --%s?", parser->command, name, meant.best);
    fatal("%s has no option %s; see ztrace %s --help", parser->command, name, parser->command);
}

static bool parse_choice(const char *text, const char *choices, int *index) {
    char *word = text_trimmed(text, strlen(text));
    bool found = false;
    for (*index = 0; *choices && !found; *index += !found) {
        size_t size = strcspn(choices, "|");
        char *choice = copy_bytes(choices, size);
        found = text_equal_ignoring_case(choice, word);
        choices += size + (choices[size] == '|');
        free(choice);
    }
    free(word);
    return found;
}

/* Returns NULL, or what the value should have been. Only a flag has no text. */
static const char *store(const struct command_option *option, const char *text) {
    if (!text) {
        *(bool *)option->value = true;
        return NULL;
    }
    switch (option->type) {
    case OPTION_FLAG:
        return "no value";
    case OPTION_TEXT:
    case OPTION_QUANTITY:
        *(const char **)option->value = text;
        return NULL;
    case OPTION_LIST:
        array_push((text_list *)option->value, text);
        return NULL;
    case OPTION_COUNT:
        return parse_count(text, option->value) ? NULL : "a whole number";
    case OPTION_DURATION:
        return parse_duration(text, option->value) ? NULL : "a time with a unit, like 10ms or 1.5s";
    case OPTION_SIZE:
        return parse_size(text, option->value) ? NULL : "a size, like 64M";
    case OPTION_PERCENT:
        return parse_percent(text, option->value) ? NULL : "a percentage, like 10%";
    default:
        return parse_choice(text, option->argument, option->value) ? NULL : option->argument;
    }
}

/* An unquoted "10 ms" or "10 %" arrives as two words. */
static bool goes_on_in(const struct command_option *option, const char *value, const char *next) {
    bool has_unit = option->type == OPTION_QUANTITY || option->type == OPTION_DURATION ||
                    option->type == OPTION_SIZE || option->type == OPTION_PERCENT;
    return has_unit && *value && isdigit((unsigned char)value[strlen(value) - 1]) && next &&
           is_unit(next);
}

/* It lasts as long as the words themselves. */
static const char *joined(const char *number, const char *unit) {
    static text_list kept;
    array_push(&kept, format_text("%s %s", number, unit));
    return *array_last(&kept);
}

/* Returns the last word that it used. */
static char *const *parse_option(const struct option_parser *parser, char *const *word,
                                 struct map *seen) {
    const char *equals = strchr(*word, '='), *value = equals ? equals + 1 : NULL;
    char *name = copy_bytes(*word, strcspn(*word, "="));
    const struct command_option *option = find_option(parser, name);
    free(name);
    if (option->type != OPTION_FLAG && !value && !(value = *++word))
        fatal("%s needs a value: %s", option_long_name(option), option->argument);
    bool repeats = option->type == OPTION_LIST || option->type == OPTION_FLAG;
    if ((*map_at(seen, (uintptr_t)option))++ && !repeats)
        fatal("%s is given twice", option_long_name(option));
    if (value && goes_on_in(option, value, word[1]))
        value = joined(value, *++word);
    const char *expected = store(option, value);
    if (expected)
        fatal("%s takes %s, not '%s'", option_long_name(option), expected, value);
    return word;
}

text_list options_parse(const struct option_parser *parser, char *const *words) {
    text_list arguments = {0};
    struct map seen = {0};
    for (bool options_ended = false; *words; words++) {
        const char *word = *words;
        bool divides = parser->divider && strcmp(word, parser->divider) == 0;
        if (options_ended || divides || word[0] != '-' || !word[1]) {
            array_push(&arguments, word);
            options_ended |= parser->stop_at_argument;
        } else if (strcmp(word, "--") == 0) {
            options_ended = true;
        } else {
            words = parse_option(parser, words, &seen);
        }
    }
    map_free(&seen);
    array_reserve(&arguments, arguments.count + 1);
    arguments.items[arguments.count] = NULL;
    return arguments;
}

void options_print(const char *title, const struct command_option *options) {
    print_heading("%s", title);
    for (const struct command_option *option = options; option->name; option++) {
        int width = printf("  %s %s", option->name, option->argument ? option->argument : "");
        if (width >= HELP_COLUMN)
            printf("\n%*s%s\n", HELP_COLUMN, "", option->help);
        else
            printf("%*s%s\n", HELP_COLUMN - width, "", option->help);
    }
}
