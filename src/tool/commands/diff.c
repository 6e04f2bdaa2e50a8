#include "tool/analyse/diff.h"
#include "tool/base/os.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"

#include <math.h>

#define DIVIDER "--vs"
#define NOTABLE_CALLS 0.1

enum {
    USUAL_ROWS = 20
};

static double fail_above = -1;
static uint64_t limit = LIMIT_NOT_GIVEN;
static bool show_all;

static const struct command_option options[] = {
    {"--fail-above", OPTION_PERCENT, &fail_above, "PERCENT",
     "exit with 1 if a zone or frame is more than this slower"},
    {"--all", OPTION_FLAG, &show_all, NULL, "show the unchanged and the minor zones too"},
    {"--limit", OPTION_COUNT, &limit, "N", "rows to show (default 20; 0 for all)"},
    {0}};

static void add_run(struct diff *diff, int side, const char *path) {
    struct input input;
    input_open(&input, &path, 1);
    diff_add_run(diff, side, input.trace, &input.scan);
    input_close(&input);
}

static void add_each_trace(struct diff *diff, int side, const char *folder) {
    char error[1024];
    struct interner files = {0};
    struct trace *trace = trace_open(&folder, 1, error, sizeof error);
    if (!trace)
        fatal("%s", error);
    for (uint32_t process = 0; process < trace_process_count(trace); process++)
        intern_text(&files, trace_process(trace, process)->path);
    trace_close(trace);
    for (uint32_t i = 0; i < files.strings.count; i++)
        add_run(diff, side, interned_text(&files, i));
    interner_free(&files);
}

static void add_side(struct diff *diff, int side, const char *const *paths, size_t count) {
    if (count == 1 && os_file_type(paths[0]) == FILE_FOLDER) {
        add_each_trace(diff, side, paths[0]);
        return;
    }
    for (size_t i = 0; i < count; i++)
        add_run(diff, side, paths[i]);
}

static struct diff compare(const text_list *arguments) {
    struct diff diff = {0};
    size_t divider = 0, count = arguments->count;
    while (divider < count && strcmp(arguments->items[divider], DIVIDER) != 0)
        divider++;
    bool divided = divider < count;
    if (divided ? divider == 0 || divider == count - 1 : count != 2)
        fatal("diff compares two traces or folders, or several a side: a1 a2 " DIVIDER " b1 b2");
    size_t second = divided ? divider + 1 : 1;
    add_side(&diff, 0, arguments->items, second - divided);
    add_side(&diff, 1, arguments->items + second, count - second);
    diff_finish(&diff);
    return diff;
}

static bool fails(const struct diff_row *row) {
    return fail_above >= 0 && diff_row_fails(row, fail_above);
}

static bool is_matched(const struct diff_row *row) {
    return row->verdict != VERDICT_NEW && row->verdict != VERDICT_VANISHED;
}

static void json_side(struct json *json, const char *key, const struct diff_side *side) {
    if (!side->runs) {
        json_null(json, key);
        return;
    }
    json_object(json, key);
    json_uint(json, "runs", side->runs);
    json_double(json, "count", side->average.count);
    json_double(json, "mean_ns", side->average.mean);
    json_double(json, "mean_self_ns", side->average.self);
    json_double(json, "p50_ns", side->average.median);
    json_double(json, "p99_ns", side->average.p99);
    json_end_object(json);
}

static void json_row(struct json *json, const struct diff_row *row) {
    json_object(json, NULL);
    json_string(json, "name", row->name);
    if (!row->is_frame)
        json_place_members(json, &(struct place){row->function, row->file, row->line});
    json_string(json, "verdict", diff_verdict_name(row));
    json_string(json, "measure", row->by_median ? "p50" : "mean");
    json_double(json, "change", is_matched(row) ? row->change : NAN);
    json_double(json, "noise", is_matched(row) ? row->noise : NAN);
    json_double(json, "impact_ns", round(row->impact));
    json_bool(json, "minor", row->minor);
    json_bool(json, "fails", fails(row));
    json_side(json, "a", &row->sides[0]);
    json_side(json, "b", &row->sides[1]);
    json_end_object(json);
}

static bool is_frame(const struct diff_row *row) {
    return row->is_frame;
}

static bool is_zone(const struct diff_row *row) {
    return !row->is_frame;
}

static void json_rows(struct json *json, const char *key, const struct diff *diff, bool frames) {
    size_t most = rows_to_show(SIZE_MAX, limit, USUAL_ROWS, json);
    diff_row_list rows = diff_rank(diff, frames ? is_frame : is_zone, most);
    json_array(json, key);
    for (size_t i = 0; i < rows.count && i < most; i++)
        json_row(json, rows.items[i]);
    json_end_array(json);
    array_free(&rows);
}

static void print_json(struct json *json, const struct diff *diff, size_t failures) {
    json_object(json, NULL);
    json_uint(json, "runs_a", diff->run_count[0]);
    json_uint(json, "runs_b", diff->run_count[1]);
    json_uint(json, "failures", failures);
    json_rows(json, "zones", diff, false);
    json_rows(json, "frames", diff, true);
    json_end_object(json);
    json_end_line(json);
}

static int64_t whole_ns(double ns) {
    return (int64_t)fmax(fmin(round(ns), 9e18), -9e18);
}

static bool calls_changed(const struct diff_row *row) {
    double a = row->sides[0].average.count, b = row->sides[1].average.count;
    return fabs(b - a) > NOTABLE_CALLS * a;
}

static bool is_notable_zone(const struct diff_row *row) {
    return !row->is_frame &&
           (show_all || !is_matched(row) ||
            (!row->minor && (row->verdict != VERDICT_SAME || calls_changed(row))));
}

/* Name, verdict, the two times, change and noise. */
static void add_change(struct table *table, const struct diff_row *row) {
    static const enum style styles[] = {STYLE_DIM, STYLE_RED, STYLE_GREEN, STYLE_YELLOW,
                                        STYLE_YELLOW};
    table_text(table, row->name);
    table_cell(table, "%s%s", fails(row) ? "SLOWER" : diff_verdict_name(row),
               row->by_median ? " (p50)" : "");
    table_style(table, styles[row->verdict]);
    for (const struct diff_side *side = row->sides; side < row->sides + 2; side++)
        table_text(table, side->runs ? show_duration(whole_ns(row->by_median ? side->average.median
                                                                             : side->average.mean))
                                           .text
                                     : "-");
    if (is_matched(row)) {
        table_cell(table, "%+.1f%%", 100 * row->change);
        table_style(table, styles[row->verdict]);
        table_percent(table, row->noise, 1);
    } else {
        table_text(table, "");
        table_text(table, "");
    }
}

static void add_zone(struct table *table, const struct diff_row *row) {
    add_change(table, row);
    table_text(table, show_signed_duration(whole_ns(row->impact)).text);
    for (const struct diff_side *side = row->sides; side < row->sides + 2; side++) {
        table_count(table, (uint64_t)whole_ns(side->average.count));
        table_style(table, calls_changed(row) ? STYLE_YELLOW : STYLE_PLAIN);
    }
    table_source(table, row->file, row->line);
}

/* A zone that fails the check is shown wherever it ranks. */
static void print_notable(const diff_row_list *rows, size_t most) {
    size_t shown = 0;
    struct table table =
        table_start("Zone|Verdict|>A|>B|>Change|>Noise|>Self, a run|>Calls A?|>Calls B?|Source?");
    for (size_t i = 0; i < rows->count; i++) {
        if (i < most || fails(rows->items[i])) {
            add_zone(&table, rows->items[i]);
            shown++;
        }
    }
    table_print(&table);
    print_rows_left_out(rows->count, shown);
}

static void print_zones(const struct diff *diff) {
    size_t others = 0, most = rows_to_show(SIZE_MAX, limit, USUAL_ROWS, NULL);
    diff_row_list rows = diff_rank(diff, is_notable_zone, most);
    for (size_t i = 0; i < diff->rows.count; i++)
        others += is_zone(&diff->rows.items[i]);
    others -= rows.count;
    if (rows.count)
        print_notable(&rows, most);
    if (others)
        print_line(rows.count ? STYLE_DIM : STYLE_PLAIN,
                   "%s zone%s within the noise or under 0.5%% of the time; see --all.",
                   show_count(others).text, others == 1 ? " is" : "s are");
    array_free(&rows);
}

static void print_frames(const struct diff *diff) {
    diff_row_list rows = diff_rank(diff, is_frame, SIZE_MAX);
    if (!rows.count)
        return;
    struct table table = table_start("Frames|Verdict|>A|>B|>Change|>Noise|>p99 A|>p99 B");
    for (size_t i = 0; i < rows.count; i++) {
        const struct diff_row *row = rows.items[i];
        add_change(&table, row);
        for (const struct diff_side *side = row->sides; side < row->sides + 2; side++)
            table_text(&table, side->runs ? show_duration(whole_ns(side->average.p99)).text : "-");
    }
    puts("");
    table_print(&table);
    array_free(&rows);
}

static void print_text(const struct diff *diff, size_t failures) {
    print_line(STYLE_BOLD, "Time of one call in A (%u run%s) and B (%u run%s)", diff->run_count[0],
               plural(diff->run_count[0]), diff->run_count[1], plural(diff->run_count[1]));
    print_zones(diff);
    print_frames(diff);
    if (diff->run_count[0] < 2 || diff->run_count[1] < 2)
        print_line(STYLE_DIM, "Several runs a side tell noise from change much better.");
    if (failures)
        print_line(STYLE_RED, "Failed: %zu marked SLOWER, by more than %g%%.", failures,
                   100 * fail_above);
    else if (fail_above >= 0)
        print_line(STYLE_GREEN, "Passed: nothing is clearly slower by more than %g%%.",
                   100 * fail_above);
}

static int run(struct invocation *call) {
    struct diff diff = compare(&call->arguments);
    size_t failures = 0, matched = 0;
    for (size_t i = 0; i < diff.rows.count; i++) {
        failures += fails(&diff.rows.items[i]);
        matched += is_matched(&diff.rows.items[i]);
    }
    if (fail_above >= 0 && !matched)
        fatal("A and B have no zone or frame in common, so --fail-above has nothing to check");
    if (call->json)
        print_json(call->json, &diff, failures);
    else
        print_text(&diff, failures);
    diff_free(&diff);
    return failures ? STATUS_CHECK_FAILED : STATUS_DONE;
}

const struct command diff_command = {
    .name = "diff",
    .arguments = "A B | A... " DIVIDER " B...",
    .summary = "Compare runs: which zones and frames became slower or faster",
    .details = "Each argument is a run, except that in a folder given alone each trace is one.\n"
               "Zones match by name and function.\n",
    .example = "  ztrace diff before.ztrace after.ztrace\n"
               "  ztrace diff main-runs/ branch-runs/ --fail-above 10%\n",
    .options = options,
    .divider = DIVIDER,
    .input = COMMAND_OPENS_TRACES,
    .run = run};
