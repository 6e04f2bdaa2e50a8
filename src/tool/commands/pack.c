/* ztrace pack: joins or cuts traces, as one file that can be sent to someone else. */
#include "tool/write/pack.h"
#include "tool/commands/command.h"

static const char *path;
static bool with_sources, without_symbols;

static const struct command_option options[] = {
    {"-o, --output", OPTION_TEXT, &path, "FILE", "the trace to write; - for standard output"},
    {"--sources", OPTION_FLAG, &with_sources, NULL, "embed your own source files too"},
    {"--no-symbols", OPTION_FLAG, &without_symbols, NULL, "leave addresses unnamed"},
    {0}};

static void check_options(const struct invocation *call) {
    if (!path)
        fatal("pack needs the file to write: -o FILE");
    if (with_sources && without_symbols)
        fatal("--sources cannot go with --no-symbols: sources are embedded with the symbols");
    if (call->json && strcmp(path, "-") == 0)
        fatal("--json cannot go with -o -: both would be written to standard output");
}

static int run(struct invocation *call) {
    check_options(call);
    struct output output = command_output(call, path);
    struct pack_options pack = {.filter = call->input.scan.filter,
                                .without_symbols = without_symbols,
                                .with_sources = with_sources,
                                .progress = call->input.scan.progress};
    const char *problem = pack_trace(call->input.trace, &pack, output.file);
    if (problem) {
        input_print_notes(&call->input);
        fatal("%s", problem);
    }
    output_finish(&output);
    if (call->json) {
        json_object(call->json, NULL);
        json_string(call->json, "output", path);
        json_end_object(call->json);
        json_end_line(call->json);
    }
    return STATUS_DONE;
}

const struct command pack_command = {
    .name = "pack",
    .summary = "Join or cut traces into one file that needs no other",
    .details = "The file takes in the live file of a running or crashed program, and the names of\n"
               "its addresses. With filters it holds only what passes them; a zone that crosses\n"
               "the edge of a time range is kept whole.\n",
    .example = "  ztrace pack client.ztrace server.ztrace -o both.ztrace\n"
               "  ztrace pack app.ztrace --from 12s --to 12.5s --sources -o spike.ztrace\n",
    .options = options,
    .run = run};
