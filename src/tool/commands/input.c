#include "tool/commands/input.h"

#include "tool/analyse/select.h"
#include "tool/base/message.h"
#include "tool/base/progress.h"
#include "tool/base/text.h"
#include "tool/symbols/symbols.h"

static struct selection selection;
static text_list tracks, names, conditions, symbol_folders, own_rules, source_maps;

const struct command_option filter_options[] = {
    {"--from", OPTION_QUANTITY, &selection.from, "TIME",
     "start here: 1.5s into the trace; -2s from its end"},
    {"--to", OPTION_QUANTITY, &selection.to, "TIME", "end here"},
    {"--track", OPTION_LIST, &tracks, "NAME", "a thread or track: name, thread id or PROCESS/NAME"},
    {"--name", OPTION_LIST, &names, "NAME", "zones and events of this name; * and ? are wild"},
    {"--frame", OPTION_TEXT, &selection.frames, "N", "one frame, or several: 120-130"},
    {"--series", OPTION_TEXT, &selection.series, "NAME",
     "the frames of this series, not the main one"},
    {"--during", OPTION_TEXT, &selection.during, "NAME",
     "while a zone of this name is open, on any track"},
    {"--where", OPTION_LIST, &conditions, "KEY=VALUE",
     "zones with this value (or text=...), and those inside"},
    {"--longer-than", OPTION_DURATION, &selection.longer_than, "TIME",
     "zones that took longer than this"},
    {0}};

const struct command_option symbol_options[] = {
    {"--symbols", OPTION_LIST, &symbol_folders, "DIR", "look here for binaries and debug files"},
    {"--own", OPTION_LIST, &own_rules, "[-]PATH", "code under PATH is yours; with -, is not"},
    {"--source-map", OPTION_LIST, &source_maps, "OLD=NEW",
     "sources built under OLD are now under NEW"},
    {0}};

static void apply(const char *option, text_list *values, const char *(*add)(const char *)) {
    for (size_t i = 0; i < values->count; i++) {
        const char *problem = add(values->items[i]);
        if (problem)
            fatal("%s %s: %s", option, values->items[i], problem);
    }
    array_free(values);
}

static struct patterns patterns_of(const text_list *list) {
    return (struct patterns){list->items, list->count};
}

void input_open(struct input *input, const char *const *paths, size_t count) {
    char error[1024];
    apply("--symbols", &symbol_folders, symbols_add_folder);
    apply("--own", &own_rules, symbols_add_own);
    apply("--source-map", &source_maps, symbols_add_source_map);
    *input = (struct input){.scan.progress = progress_show};
    input->trace = trace_open(paths, count, error, sizeof error);
    if (!input->trace)
        fatal("%s", error);
    selection.tracks = patterns_of(&tracks);
    selection.names = patterns_of(&names);
    selection.conditions = patterns_of(&conditions);
    char *problem = select_filter(input->trace, &selection, &input->scan);
    if (problem) {
        input_print_notes(input);
        fatal("%s", problem);
    }
}

void input_print_notes(struct input *input) {
    static uint32_t symbol_notes_printed;
    progress_clear();
    while (input->notes_printed < trace_note_count(input->trace))
        note("%s", trace_note(input->trace, input->notes_printed++));
    while (symbol_notes_printed < symbols_note_count())
        note("%s", symbols_note(symbol_notes_printed++));
}

static void note_if_unknown(const struct trace *trace, const char *before, const char *name) {
    char *problem = select_unknown_name(trace, name);
    if (problem)
        note("%s%s", before, problem);
    free(problem);
}

void input_close(struct input *input) {
    const struct filter *filter = &input->scan.filter;
    input_print_notes(input);
    /* Only now: scans add the names that were made at run time. */
    for (size_t i = 0; i < filter->name_count && !input->names_checked; i++)
        note_if_unknown(input->trace, "", filter->names[i]);
    for (size_t i = 0; i < filter->condition_count; i++)
        if (!text_equal_ignoring_case(filter->conditions[i].key, "text"))
            note_if_unknown(input->trace, "--where: ", filter->conditions[i].key);
    select_free(&input->scan.filter);
    trace_close(input->trace);
    input->trace = NULL;
}

const char *input_series(void) {
    return selection.series;
}
