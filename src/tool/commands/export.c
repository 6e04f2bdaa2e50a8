#include "tool/export/export.h"
#include "tool/analyse/ranges.h"
#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"

enum {
    NOT_GIVEN = -1,
    USUAL_DEPTH = 1000,
    SPEEDSCOPE_BYTES = 1 << 30
};

#define FORMAT_NAMES "perfetto|chrome|folded|pprof|csv"

/* In the order of FORMAT_NAMES. */
static const struct format {
    const char *name;
    void (*write)(struct export *export);
    const char *endings[4];
    bool binary, is_profile;
    uint64_t limit; /* of items; 0 if its readers have none that is known */
    const char *items, *reader;
} formats[] = {{.name = "perfetto",
                .write = export_perfetto,
                .endings = {".pftrace", ".perfetto-trace", ".perfetto"},
                .binary = true,
                .items = "events",
                .limit = 10000000,
                .reader = "Perfetto's web page has memory for about"},
               {.name = "chrome",
                .write = export_chrome,
                .endings = {".json"},
                .items = "events",
                .limit = 1000000,
                .reader = "chrome://tracing opens about"},
               {.name = "folded",
                .write = export_folded,
                .endings = {".folded", ".collapsed"},
                .is_profile = true,
                .items = "stacks"},
               {.name = "pprof",
                .write = export_pprof,
                .endings = {".pprof", ".prof", ".pb.gz"},
                .binary = true,
                .is_profile = true,
                .items = "stacks"},
               {.name = "csv",
                .write = export_csv,
                .endings = {".csv"},
                .items = "rows",
                .limit = 1048575,
                .reader = "DuckDB reads any number, but a spreadsheet only"}};

static int format_index = NOT_GIVEN, profile = NOT_GIVEN;
static const char *path = "-";
static uint64_t depth = LIMIT_NOT_GIVEN;

static const struct command_option options[] = {
    {"-o, --output", OPTION_TEXT, &path, "FILE", "where to write (default: standard output)"},
    {"--format", OPTION_CHOICE, &format_index, FORMAT_NAMES, "needed if FILE's name does not say"},
    {"--profile", OPTION_CHOICE, &profile, "zones|samples|memory|peak|leaks",
     "what the stacks of folded and pprof weigh (default zones)"},
    {"--depth", OPTION_COUNT, &depth, "N", "cut their stacks here (default 1000; 0 is no limit)"},
    {0}};

static bool has_ending(const char *ending) {
    size_t size = strlen(path), ending_size = strlen(ending);
    return size >= ending_size && text_equal_ignoring_case(path + size - ending_size, ending);
}

static const struct format *choose_format(void) {
    if (format_index != NOT_GIVEN)
        return &formats[format_index];
    for (size_t i = 0; i < ZTRACE__COUNT(formats); i++)
        for (const char *const *ending = formats[i].endings; *ending; ending++)
            if (has_ending(*ending))
                return &formats[i];
    fatal("export needs a format: name the output -o NAME.pftrace, .json, .folded, .pprof or .csv, "
          "or give --format " FORMAT_NAMES);
}

/* `-o *.ztrace` would replace the first trace with an export of the others. */
static const struct format *check_usage(const struct invocation *call) {
    if (has_ending(".ztrace") || has_ending(".ztrace.live"))
        fatal("%s is a trace's name, which an export never takes; ztrace pack writes traces", path);
    bool is_pprof = format_index == NOT_GIVEN ? has_ending(".pb.gz")
                                              : formats[format_index].write == export_pprof;
    if (has_ending(".gz") && !is_pprof)
        fatal("exports are not compressed: leave out .gz, or use --format and pipe into gzip");
    const struct format *format = choose_format();
    bool to_stdout = strcmp(path, "-") == 0;
    if (!format->is_profile && (profile != NOT_GIVEN || depth != LIMIT_NOT_GIVEN))
        fatal("--profile and --depth are for folded and pprof, not for %s", format->name);
    if (to_stdout && call->json)
        fatal("--json prints a summary on standard output: give the export a name with -o");
    if (to_stdout && format->binary && os_terminal_width(stdout))
        fatal("%s is not text: give it a name with -o", format->name);
    if (!call->arguments.count)
        fatal("export needs a trace, or a folder of traces; see ztrace export --help");
    return format;
}

static void check_kinds(const struct export *export) {
    uint64_t kinds = trace_kinds(export->trace);
    if (export->profile == PROFILE_SAMPLES && !(kinds & KIND_BIT(ZTRACE__SAMPLE)))
        fatal("the trace has no samples: record with ZTRACE_SAMPLE_HZ=1000, or ztrace record");
    if (export->profile > PROFILE_SAMPLES && !(kinds & KIND_BIT(ZTRACE__ALLOC)))
        fatal("the trace has no allocations: call ZTRACE_ALLOC, or use ztrace record --malloc");
}

static void note_size(const struct format *format, const struct export *export) {
    int64_t length =
        filter_overlap(&export->scan->filter, trace_start(export->trace), trace_end(export->trace));
    if (format->limit && export->items > format->limit)
        note(
            "the export has %s %s; %s %s. Cut it with --from and --to (to about %s), --track, "
            "--name or --longer-than",
            show_count(export->items).text, format->items, format->reader,
            show_count(format->limit).text,
            show_duration((int64_t)((double)length / (double)export->items * (double)format->limit))
                .text);
}

static void note_limits(const struct format *format, const struct export *export) {
    if (export->bytes > SPEEDSCOPE_BYTES && (format->is_profile || format->write == export_chrome))
        note("the export takes %s, and speedscope opens about %s: cut it with the filters%s",
             show_size(export->bytes).text, show_size(SPEEDSCOPE_BYTES).text,
             format->is_profile ? " or --depth" : "");
    note_size(format, export);
    if (export->too_deep && format->is_profile)
        note("stacks were cut at %s frames, and what lies deeper is charged to the last one; "
             "--depth sets the limit",
             show_count(export->max_depth).text);
    else if (export->too_deep)
        note("Perfetto cannot nest zones as deep as these: %s went on tracks named \"from depth "
             "%d\" and so on. --longer-than or --name leaves fewer levels",
             show_count(export->too_deep).text, TIMELINE_MAX_DEPTH);
    if (export->left_out)
        note("a zone keeps its first %s texts and values, so %s were left out; for a series of "
             "values use ZTRACE_PLOT",
             show_count(TIMELINE_MAX_ARGUMENTS).text, show_count(export->left_out).text);
    if (export->shift && format->write == export_perfetto)
        note("Perfetto takes no negative times, so all are %s later than in the trace",
             show_duration(export->shift).text);
    if (!export->items)
        note("the export has no %s%s", format->items,
             format->is_profile && profile == NOT_GIVEN &&
                     (trace_kinds(export->trace) & KIND_BIT(ZTRACE__SAMPLE))
                 ? "; --profile samples gives the trace's samples"
                 : "");
}

static void print_json(struct json *json, const struct format *format,
                       const struct export *export) {
    json_object(json, NULL);
    json_string(json, "path", path);
    json_string(json, "format", format->name);
    json_uint(json, "zones", export->zones);
    json_uint(json, format->items, export->items);
    json_int(json, "shift_ns", export->shift);
    json_end_object(json);
    json_end_line(json);
}

static int run(struct invocation *call) {
    const struct format *format = check_usage(call);
    input_open(&call->input, call->arguments.items, call->arguments.count);
    uint64_t max_depth = depth == LIMIT_NOT_GIVEN ? USUAL_DEPTH : depth ? depth : UINT32_MAX;
    struct export export = {.trace = call->input.trace,
                            .scan = &call->input.scan,
                            .profile = (enum profile_kind)ZTRACE__MAX(profile, 0),
                            .max_depth = (uint32_t)ZTRACE__MIN(max_depth, UINT32_MAX)};
    check_kinds(&export);
    struct output output = command_output(call, path);
    export_run(&export, format->write, output.file);
    output_finish(&output);
    note_limits(format, &export);
    if (call->json)
        print_json(call->json, format, &export);
    return STATUS_DONE;
}

const struct command export_command = {
    .name = "export",
    .summary = "Convert a trace for Perfetto, Chrome, speedscope, pprof, flame graphs or SQL",
    .details = "\n"
               "  perfetto  .pftrace  the whole timeline, for ui.perfetto.dev and trace_processor\n"
               "  chrome    .json     the same, for chrome://tracing and speedscope\n"
               "  folded    .folded   summed stacks, for flamegraph.pl and speedscope\n"
               "  pprof     .pprof    the same with counts and lines, for pprof and speedscope\n"
               "  csv       .csv      a row for each zone, for DuckDB and spreadsheets\n",
    .example = "  ztrace export app.ztrace -o app.pftrace --from 2s --to 3s\n"
               "  ztrace export app.ztrace -o leaks.pprof --profile leaks\n"
               "  ztrace export app.ztrace --format folded | flamegraph.pl > app.svg\n",
    .options = options,
    .input = COMMAND_OPENS_TRACES,
    .run = run};
