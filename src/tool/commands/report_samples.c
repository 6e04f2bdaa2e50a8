#include "tool/analyse/samples.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"
#include "tool/commands/show_threads.h"

enum {
    USUAL_ROWS = 15
};

enum section {
    FUNCTIONS,
    LINES,
    ZONES,
    SECTION_COUNT
};

static uint64_t limit = LIMIT_NOT_GIVEN;
static int only = SECTION_COUNT;
static const char *counter;
static bool merge_inlined;

static const struct command_option options[] = {
    {"--by", OPTION_CHOICE, &only, "function|line|zone", "only this table"},
    {"--counter", OPTION_TEXT, &counter, "NAME",
     "a recorded counter, such as page-faults, not time"},
    {"--merge-inlined", OPTION_FLAG, &merge_inlined, NULL,
     "count inlined functions as part of their callers"},
    {"--limit", OPTION_COUNT, &limit, "N", "rows in each table (default 15; 0 for all)"},
    {0}};

static const struct {
    const char *key, *title, *columns;
} sections[] = {
    {"functions", "By function", ">Self|>Amount|>Total|Function|Module?|Mostly in zone?"},
    {"lines", "By line, with the libraries that it calls",
     ">Self|>Amount|>Total|Line|Mostly in zone?"},
    {"zones", "By innermost zone", ">Self|>Amount|Zone|Mostly in function|>Its share"}};

struct report {
    const struct trace *trace;
    struct json *json;
    struct samples samples;
};

static sample_row_list rows_of(const struct report *report, enum section section) {
    enum sample_rows by = section == LINES   ? SAMPLES_BY_LINE
                          : section == ZONES ? SAMPLES_BY_ZONE
                          : merge_inlined    ? SAMPLES_BY_SYMBOL
                                             : SAMPLES_BY_FUNCTION;
    return samples_rows(report->trace, &report->samples, by);
}

static bool is_wanted(const struct report *report, enum section section) {
    bool has_zones = report->json != NULL;
    for (size_t i = 0; i < report->samples.groups.count; i++)
        has_zones |= report->samples.groups.items[i].zone_site != 0;
    return only == (int)section || (only == SECTION_COUNT && (section != ZONES || has_zones));
}

static void json_row(const struct report *report, enum section section,
                     const struct sample_row *row) {
    struct json *json = report->json;
    json_object(json, NULL);
    json_place_members(json, &row->place);
    json_string(json, "module", row->module);
    json_string(json, "zone",
                row->zone_site ? trace_site(report->trace, row->zone_site)->name : NULL);
    json_uint(json, "self_samples", row->self.count);
    json_int(json, counter ? "self_count" : "self_ns", row->self.weight);
    if (section == ZONES) {
        json_uint(json, "function_samples", row->total.count);
    } else {
        json_uint(json, "total_samples", row->total.count);
        json_int(json, counter ? "total_count" : "total_ns", row->total.weight);
    }
    json_end_object(json);
}

static void json_section(const struct report *report, enum section section,
                         const sample_row_list *rows) {
    json_array(report->json, sections[section].key);
    for (size_t i = 0; i < rows_to_show(rows->count, limit, USUAL_ROWS, report->json); i++)
        json_row(report, section, &rows->items[i]);
    json_end_array(report->json);
}

static struct shown show_weight(int64_t weight) {
    return counter ? show_count((uint64_t)weight) : show_duration(weight);
}

static void add_row(struct table *table, const struct report *report, enum section section,
                    const struct sample_row *row) {
    const char *zone = row->zone_site ? trace_site(report->trace, row->zone_site)->name : NULL;
    double whole = (double)report->samples.total.weight;
    table_percent(table, (double)row->self.weight, whole);
    table_text(table, show_weight(row->self.weight).text);
    if (section == ZONES) {
        table_text(table, zone ? zone : "(none)");
        table_text(table, row->place.function);
        table_percent(table, (double)row->total.weight, (double)row->self.weight);
        return;
    }
    table_percent(table, (double)row->total.weight, whole);
    if (section == LINES) {
        table_place(table, &row->place);
    } else {
        table_text(table, row->place.function);
        table_text(table, row->module ? path_base_name(row->module) : "");
        table_style(table, STYLE_DIM);
    }
    table_text(table, zone ? zone : "");
}

static void print_section(const struct report *report, enum section section,
                          const sample_row_list *rows) {
    size_t shown = rows_to_show(rows->count, limit, USUAL_ROWS, NULL);
    print_heading("%s", sections[section].title);
    struct table table = table_start(sections[section].columns);
    for (size_t i = 0; i < shown; i++)
        add_row(&table, report, section, &rows->items[i]);
    table_print(&table);
    print_rows_left_out(rows->count, shown);
}

static void print_sections(const struct report *report) {
    for (int section = 0; section < SECTION_COUNT; section++) {
        if (!is_wanted(report, (enum section)section))
            continue;
        sample_row_list rows = rows_of(report, (enum section)section);
        (report->json ? json_section : print_section)(report, (enum section)section, &rows);
        array_free(&rows);
    }
}

static void print_json(const struct report *report) {
    json_object(report->json, NULL);
    json_uint(report->json, "samples", report->samples.total.count);
    json_int(report->json, counter ? "total_count" : "total_ns", report->samples.total.weight);
    print_sections(report);
    json_end_object(report->json);
    json_end_line(report->json);
}

static void explain_nothing(struct input *input) {
    uint64_t kinds = trace_kinds(input->trace);
    if (counter) {
        print_line(STYLE_PLAIN, "No samples of %s%s: see ZTRACE_COUNTERS.", counter,
                   kinds & KIND_BIT(ZTRACE__COUNTED) ? " are recorded or pass the filters" : "");
    } else if (kinds & KIND_BIT(ZTRACE__SAMPLE)) {
        print_line(STYLE_PLAIN, "No samples pass the filters.");
    } else {
        print_line(STYLE_PLAIN,
                   "The trace has no samples: set ZTRACE_SAMPLE_HZ=1000, or use ztrace record.");
        struct waits waits = waits_collect(input->trace, &input->scan);
        print_cpu_times(input->trace, &waits, rows_to_show(SIZE_MAX, limit, USUAL_ROWS, NULL));
        waits_free(&waits);
    }
}

static int run(struct invocation *call) {
    char *name = counter ? text_trimmed(counter, strlen(counter)) : NULL;
    struct report report = {call->input.trace, call->json,
                            samples_collect(call->input.trace, &call->input.scan, name)};
    free(name);
    struct share total = report.samples.total;
    if (call->json) {
        print_json(&report);
    } else if (total.count) {
        print_line(STYLE_PLAIN, "%s sample%s, standing for %s %s", show_count(total.count).text,
                   plural(total.count), show_weight(total.weight).text,
                   counter ? counter : "of CPU time");
        print_sections(&report);
    } else {
        explain_nothing(&call->input);
    }
    samples_free(&report.samples);
    return STATUS_DONE;
}

const struct command report_samples_command = {
    .name = "report samples",
    .summary = "Show where sampled CPU time went, by function, line and zone",
    .details = "--name, --where and --longer-than choose zones, and so the samples inside them.\n",
    .example = "  ztrace report samples app.ztrace --name load_level --by line\n",
    .options = options,
    .run = run};
