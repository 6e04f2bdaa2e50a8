#include "tool/analyse/stats.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"
#include "tool/symbols/stacks.h"

enum {
    USUAL_ROWS = 30,
    USUAL_SLOWEST = 5,
    CALLERS_SHOWN = 4
};

static int order = BY_TOTAL;
static uint64_t limit = LIMIT_NOT_GIVEN, slowest_limit;
static const char *group_by;
static bool wants_histogram;

static const struct command_option options[] = {
    {"--sort", OPTION_CHOICE, &order, "total|self|count|mean|min|p50|p90|p99|p99.9|max|name",
     "the column to sort by (default total)"},
    {"--limit", OPTION_COUNT, &limit, "N", "rows to show (default 30; 0 for all)"},
    {"--group-by", OPTION_TEXT, &group_by, "WHAT",
     "thread, category, text, parent, stack, or a value's key"},
    {"--histogram", OPTION_FLAG, &wants_histogram, NULL, "chart the durations"},
    {"--slowest", OPTION_COUNT, &slowest_limit, "N",
     "list the slowest zones, with their times and annotations"},
    {0}};

struct report {
    const struct trace *trace;
    enum grouping grouping;
    char *key; /* also the title of the group's column */
    struct stats stats;
    size_t shown;
    struct histogram all; /* empty unless it is wanted */
    instance_list slowest;
    struct named_stack named;
};

static void choose_grouping(struct report *report) {
    static const struct {
        const char *word, *title;
        enum grouping grouping;
    } words[] = {{"thread", "Track", GROUP_THREAD},        {"track", "Track", GROUP_THREAD},
                 {"category", "Category", GROUP_CATEGORY}, {"text", "Text", GROUP_TEXT},
                 {"parent", "Parent", GROUP_PARENT},       {"stack", "Stack", GROUP_STACK}};
    const char *text = group_by + (text_starts_with(group_by, "value:") ? strlen("value:") : 0);
    report->key = text_trimmed(text, strlen(text));
    report->grouping = GROUP_VALUE;
    struct suggestion meant = {.typed = report->key};
    for (size_t i = 0; i < ZTRACE__COUNT(words) && text == group_by; i++) {
        suggestion_offer(&meant, words[i].word);
        if (text_equal_ignoring_case(report->key, words[i].word)) {
            free(report->key);
            report->key = copy_text(words[i].title);
            report->grouping = words[i].grouping;
            return;
        }
    }
    for (uint32_t site = 1; site < trace_site_count(report->trace); site++) {
        if (text_equal_ignoring_case(trace_site(report->trace, site)->name, report->key))
            return;
        suggestion_offer(&meant, trace_site(report->trace, site)->name);
    }
    if (meant.best)
        fatal("--group-by: no value has the key '%s'; did you mean %s?", report->key, meant.best);
    fatal("--group-by takes thread, category, text, parent, stack or a value's key, not '%s'",
          group_by);
}

/* The callers, since the innermost location is the zone's own. */
static char *stack_label(const struct trace *trace, uint32_t stack) {
    struct named_stack named = {0};
    struct buffer label = {0};
    stack_expand(trace, stack, &named);
    for (size_t i = named.count > 1; i < named.count && i <= CALLERS_SHOWN; i++) {
        buffer_printf(&label, "%s%s", label.size ? " < " : "", named.locations[i]->label);
        if (named.locations[i]->line)
            buffer_printf(&label, ":%u", named.locations[i]->line);
    }
    free((void *)named.locations);
    return buffer_string(&label);
}

static char *group_label(const struct report *report, const struct zone_stats *row) {
    switch (report->grouping) {
    case GROUP_THREAD:
        return track_label(report->trace, row->group);
    case GROUP_PARENT:
        return copy_text(row->group ? trace_site(report->trace, row->group)->name : "");
    case GROUP_STACK:
        return stack_label(report->trace, row->group);
    default:
        return copy_text(interned_text(&report->stats.labels, row->group));
    }
}

static int64_t tracer_in(const struct report *report, const struct zone_stats *row) {
    return tracer_time(report->trace, row->clock_reads, row->stalled, row->total);
}

static void json_row(struct json *json, struct report *report, const struct zone_stats *row) {
    json_object(json, NULL);
    if (report->grouping != GROUP_CATEGORY)
        json_site_members(json, report->trace, row->site);
    if (report->grouping != GROUP_NONE) {
        char *label = group_label(report, row);
        json_string(json, "group", *label ? label : NULL);
        free(label);
    }
    if (report->grouping == GROUP_THREAD)
        json_track_members(json, report->trace, row->group);
    if (report->grouping == GROUP_STACK)
        json_stack(json, report->trace, row->group, &report->named);
    json_uint(json, "count", row->durations.count);
    json_int(json, "total_ns", row->total);
    json_int(json, "self_ns", row->self);
    json_spread_members(json, &row->durations);
    json_int(json, "tracer_ns", tracer_in(report, row));
    json_uint(json, "unfinished", row->unfinished);
    json_uint(json, "skipped", row->skipped);
    json_end_object(json);
}

static void print_json(struct json *json, struct report *report) {
    json_object(json, NULL);
    json_array(json, "zones");
    for (size_t i = 0; i < report->shown; i++)
        json_row(json, report, &report->stats.rows.items[i]);
    json_end_array(json);
    if (wants_histogram)
        json_chart(json, "histogram", &report->all);
    if (slowest_limit) {
        json_array(json, "slowest");
        for (size_t i = 0; i < report->slowest.count; i++)
            json_instance(json, NULL, report->trace, &report->slowest.items[i]);
        json_end_array(json);
    }
    json_end_object(json);
    json_end_line(json);
}

static void add_figures(struct table *table, const struct report *report,
                        const struct zone_stats *row) {
    const struct histogram *durations = &row->durations;
    struct percentiles at = histogram_percentiles(durations);
    const int64_t spread[] = {order == BY_P90 ? at.p90 : histogram_mean(durations),
                              durations->min,
                              at.p50,
                              at.p99,
                              at.p999,
                              durations->max};
    table_count(table, durations->count);
    table_duration(table, row->total);
    table_duration(table, row->self);
    table_percent(table, (double)row->self, (double)report->stats.self);
    for (size_t i = 0; i < ZTRACE__COUNT(spread); i++)
        table_duration(table, spread[i]);
}

/* A table whose first columns are for add_names. */
static struct table start_table(const struct report *report, const char *figures) {
    const char *group = report->grouping == GROUP_VALUE ? "Value" : report->key;
    char *titles = format_text("%s%s%s%s", report->grouping != GROUP_CATEGORY ? "Zone|" : "",
                               group ? group : "", group ? "|" : "", figures);
    struct table table = table_start(titles);
    free(titles);
    return table;
}

static void add_names(struct table *table, const struct report *report,
                      const struct zone_stats *row, const char *mark) {
    if (report->grouping != GROUP_CATEGORY)
        table_cell(table, "%s%s", trace_site(report->trace, row->site)->name, mark);
    if (report->grouping != GROUP_NONE) {
        char *label = group_label(report, row);
        table_text(table, *label ? label : "(none)");
        free(label);
    }
}

/* Returns whether the row is marked for the tracer's cost. */
static bool add_row(struct table *table, const struct report *report,
                    const struct zone_stats *row) {
    const struct site *site = trace_site(report->trace, row->site);
    bool marked = tracer_is_large(tracer_in(report, row), row->total);
    add_names(table, report, row, marked ? " *" : "");
    add_figures(table, report, row);
    if (report->grouping != GROUP_CATEGORY)
        table_source(table, site->file, site->line);
    return marked;
}

/* A narrow terminal leaves out some columns, but never the one that sorts. */
static struct table start_figures(const struct report *report) {
    char *titles = format_text(">Count|>Total|>Self|>Self %%?|>%s|>Min%s|>p50|>p99|>p99.9%s|>Max%s",
                               order == BY_P90    ? "p90"
                               : order == BY_MEAN ? "Mean"
                                                  : "Mean?",
                               order == BY_MIN ? "" : "?", order == BY_P999 ? "" : "?",
                               report->grouping != GROUP_CATEGORY ? "|Source?" : "");
    struct table table = start_table(report, titles);
    free(titles);
    return table;
}

static void print_rows(const struct report *report) {
    size_t finished = 0, marked = 0;
    struct table table = start_figures(report);
    for (size_t i = 0; i < report->stats.rows.count; i++)
        if (report->stats.rows.items[i].durations.count && finished++ < report->shown)
            marked += add_row(&table, report, &report->stats.rows.items[i]);
    table_print(&table);
    print_rows_left_out(finished, report->shown);
    if (marked)
        print_tracer_footnote(report->trace);
}

static int open_longest_first(const void *first, const void *second) {
    const struct zone_stats *a = first, *b = second;
    if (a->incomplete_time != b->incomplete_time)
        return COMPARE(b->incomplete_time, a->incomplete_time);
    return COMPARE(pair_key(a->site, a->group), pair_key(b->site, b->group));
}

static void add_incomplete(struct table *table, const struct report *report,
                           const struct zone_stats *row) {
    const struct site *site = trace_site(report->trace, row->site);
    add_names(table, report, row, "");
    table_count(table, row->unfinished);
    table_count(table, row->skipped);
    table_duration(table, row->incomplete_time);
    table_source(table, site->file, site->line);
}

static void print_incomplete(const struct report *report) {
    ARRAY(struct zone_stats) rows = {0};
    for (size_t i = 0; i < report->stats.rows.count; i++)
        if (report->stats.rows.items[i].unfinished || report->stats.rows.items[i].skipped)
            array_push(&rows, report->stats.rows.items[i]);
    if (!rows.count)
        return;
    size_t shown = ZTRACE__MIN(rows.count, report->shown);
    array_sort_first(&rows, shown, open_longest_first);
    print_heading("Zones with no end, which the figures leave out");
    struct table table = start_table(report, ">Still open|>End skipped|>Open for|Source");
    for (size_t i = 0; i < shown; i++)
        add_incomplete(&table, report, &rows.items[i]);
    table_print(&table);
    print_rows_left_out(rows.count, shown);
    array_free(&rows);
}

static void print_slowest(const struct report *report) {
    print_heading("Slowest");
    struct table table = table_start("Zone|>Time|>Self|>Start|Track|Annotations");
    for (size_t i = 0; i < report->slowest.count; i++) {
        const struct instance *zone = &report->slowest.items[i];
        char *annotations = annotations_label(zone);
        table_text(&table, trace_site(report->trace, zone->site)->name);
        table_duration(&table, subtract_clamped(zone->end, zone->start));
        table_duration(&table, zone->self);
        table_text(&table, show_moment(report->trace, zone->start).text);
        table_track(&table, report->trace, zone->track);
        table_text(&table, annotations);
        free(annotations);
    }
    table_print(&table);
}

static void print_text(const struct report *report, const struct filter *filter) {
    if (report->stats.count)
        print_rows(report);
    else
        print_no_zones(report->trace, filter, "finished zones");
    print_incomplete(report);
    if (report->all.count)
        print_chart(&report->all, "Durations");
    if (report->slowest.count)
        print_slowest(report);
}

/* Someone who names one zone wants to know all about it. */
static bool names_one_zone(const struct filter *filter) {
    return filter->name_count == 1 && !strpbrk(filter->names[0], "*?") && !group_by;
}

static int run(struct invocation *call) {
    struct input *input = &call->input;
    struct report report = {.trace = input->trace};
    if (group_by)
        choose_grouping(&report);
    if (names_one_zone(&input->scan.filter) && !wants_histogram && !slowest_limit) {
        wants_histogram = true;
        slowest_limit = USUAL_SLOWEST;
    }
    if (report.grouping == GROUP_STACK)
        stacks_resolve(input->trace);
    report.stats = stats_collect(input->trace, &input->scan, report.grouping, report.key);
    report.shown = rows_to_show(report.stats.rows.count, limit, USUAL_ROWS, call->json);
    stats_sort(input->trace, &report.stats, (enum stats_order)order, report.shown);
    for (size_t i = 0; wants_histogram && i < report.stats.rows.count; i++)
        histogram_add_all(&report.all, &report.stats.rows.items[i].durations);
    if (slowest_limit)
        report.slowest = instances_slowest(input->trace, &input->scan, 0,
                                           (size_t)ZTRACE__MIN(slowest_limit, SIZE_MAX));
    if (call->json)
        print_json(call->json, &report);
    else
        print_text(&report, &call->input.scan.filter);
    instances_free(&report.slowest);
    histogram_free(&report.all);
    stats_free(&report.stats);
    free(report.key);
    free((void *)report.named.locations);
    return STATUS_DONE;
}

const struct command stats_command = {
    .name = "stats",
    .summary = "Show each zone's count, total and self time, and percentiles",
    .details =
        "Total counts recursion once; self leaves out the zones inside. --name with one exact\n"
        "name adds that zone's histogram and its slowest calls.\n",
    .example = "  ztrace stats app.ztrace --sort self --during play\n"
               "  ztrace stats app.ztrace --name load_file --group-by text\n",
    .options = options,
    .run = run};
