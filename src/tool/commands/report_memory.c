#include "tool/analyse/memory.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"

enum {
    USUAL_ROWS = 10
};

static uint64_t limit = LIMIT_NOT_GIVEN;

static const struct command_option options[] = {
    {"--limit", OPTION_COUNT, &limit, "N", "rows in each table (default 10; 0 for all)"}, {0}};

enum section {
    AT_PEAK,
    LEAKS,
    CHURN,
    UNMATCHED_FREES,
    MISSING_FREES,
    SECTION_COUNT
};

static const struct {
    const char *key, *title;
} sections[] = {{"at_peak", "Live at the peak"},
                {"leaks", "Never freed"},
                {"churn", "Most often allocated"},
                {"unmatched_frees", "Frees of nothing live: double frees, or blocks not recorded"},
                {"missing_frees", "Allocated again with no free between"}};

struct row {
    const struct memory_line *line;
    struct amount amount;
    uint64_t rank;
};

typedef ARRAY(struct row) row_list;

struct report {
    const struct trace *trace;
    struct json *json;
    struct memory memory;
    memory_line_list lines;
};

static struct amount amount_in(const struct memory_figures *figures, enum section section) {
    const struct amount amounts[] = {figures->at_peak,
                                     figures->leaked,
                                     figures->allocated,
                                     {figures->unmatched_frees, 0},
                                     {figures->missing_frees, 0}};
    return amounts[section];
}

static bool has_bytes(enum section section) {
    return section <= CHURN;
}

static bool is_used(const struct memory_pool *pool) {
    return pool->figures.allocated.count || pool->figures.at_peak.count ||
           pool->figures.unmatched_frees;
}

static int by_rank(const void *first, const void *second) {
    const struct row *a = first, *b = second;
    return a->rank != b->rank ? COMPARE(b->rank, a->rank) : COMPARE(a->line, b->line);
}

static row_list rows_of(const struct report *report, enum section section) {
    row_list rows = {0};
    for (size_t i = 0; i < report->lines.count; i++) {
        struct amount amount = amount_in(&report->lines.items[i].figures, section);
        if (amount.count)
            array_push(&rows, (struct row){&report->lines.items[i], amount,
                                           section < CHURN ? amount.bytes : amount.count});
    }
    array_sort(&rows, by_rank);
    return rows;
}

static struct place place_of_line(const struct memory_line *line) {
    return (struct place){line->function, line->file, line->line};
}

static const char *main_zone(const struct report *report, const struct memory_line *line,
                             enum section section) {
    uint32_t site = section == AT_PEAK ? line->peak_zone
                    : section == LEAKS ? line->leak_zone
                                       : line->zone_site;
    return trace_site(report->trace, site)->name;
}

static void json_pool_members(const struct report *report, const struct memory_pool *pool) {
    json_string(report->json, "pool", pool->name);
    json_uint(report->json, "pid", trace_process(report->trace, pool->process)->pid);
}

static void json_pool(const struct report *report, const struct memory_pool *pool) {
    struct json *json = report->json;
    json_object(json, NULL);
    json_pool_members(report, pool);
    json_uint(json, "peak_bytes", pool->figures.at_peak.bytes);
    json_uint(json, "peak_count", pool->figures.at_peak.count);
    json_int(json, "peak_time_ns", pool->peak_time);
    json_uint(json, "allocated_bytes", pool->figures.allocated.bytes);
    json_uint(json, "allocated_count", pool->figures.allocated.count);
    json_uint(json, "leaked_bytes", pool->figures.leaked.bytes);
    json_uint(json, "leaked_count", pool->figures.leaked.count);
    json_uint(json, "unmatched_free_count", pool->figures.unmatched_frees);
    json_uint(json, "missing_free_count", pool->figures.missing_frees);
    json_end_object(json);
}

static void json_section(const struct report *report, enum section section) {
    struct json *json = report->json;
    row_list rows = rows_of(report, section);
    json_array(json, sections[section].key);
    for (size_t i = 0; i < rows_to_show(rows.count, limit, USUAL_ROWS, json); i++) {
        struct place place = place_of_line(rows.items[i].line);
        json_object(json, NULL);
        json_place_members(json, &place);
        json_pool_members(report, &report->memory.pools.items[rows.items[i].line->pool]);
        json_uint(json, "count", rows.items[i].amount.count);
        if (has_bytes(section)) {
            json_uint(json, "bytes", rows.items[i].amount.bytes);
            json_string(json, "zone", main_zone(report, rows.items[i].line, section));
        }
        json_end_object(json);
    }
    json_end_array(json);
    array_free(&rows);
}

static void print_json(const struct report *report) {
    json_object(report->json, NULL);
    json_array(report->json, "pools");
    for (size_t i = 0; i < report->memory.pools.count; i++)
        if (is_used(&report->memory.pools.items[i]))
            json_pool(report, &report->memory.pools.items[i]);
    json_end_array(report->json);
    for (int section = 0; section < SECTION_COUNT; section++)
        json_section(report, (enum section)section);
    json_end_object(report->json);
    json_end_line(report->json);
}

static void add_pool_name(struct table *table, const struct report *report,
                          const struct memory_pool *pool) {
    char *name = name_in_process(report->trace, pool->process, pool->name);
    table_text(table, name);
    free(name);
}

static void print_pools(const struct report *report) {
    struct table table =
        table_start("Pool|>Peak|>At|>Allocations|>Allocated|>Never freed|>Unmatched frees?");
    for (size_t i = 0; i < report->memory.pools.count; i++) {
        const struct memory_pool *pool = &report->memory.pools.items[i];
        if (!is_used(pool))
            continue;
        add_pool_name(&table, report, pool);
        table_size(&table, pool->figures.at_peak.bytes);
        table_text(&table, pool->figures.at_peak.count
                               ? show_moment(report->trace, pool->peak_time).text
                               : "");
        table_count(&table, pool->figures.allocated.count);
        table_size(&table, pool->figures.allocated.bytes);
        table_size(&table, pool->figures.leaked.bytes);
        table_count(&table, pool->figures.unmatched_frees);
    }
    table_print(&table);
}

static void print_section(const struct report *report, enum section section, const row_list *rows) {
    size_t shown = rows_to_show(rows->count, limit, USUAL_ROWS, NULL);
    print_heading("%s", sections[section].title);
    struct table table = table_start(has_bytes(section) ? ">Size|>Blocks|Line|Pool|Mostly in zone?"
                                                        : ">Count|Line|Pool");
    for (const struct row *row = rows->items; row < rows->items + shown; row++) {
        struct place place = place_of_line(row->line);
        if (has_bytes(section))
            table_size(&table, row->amount.bytes);
        table_count(&table, row->amount.count);
        table_place(&table, &place);
        add_pool_name(&table, report, &report->memory.pools.items[row->line->pool]);
        if (has_bytes(section))
            table_text(&table, main_zone(report, row->line, section));
    }
    table_print(&table);
    print_rows_left_out(rows->count, shown);
}

static void print_text(const struct report *report) {
    if (!report->lines.count) {
        bool any = trace_kinds(report->trace) & KIND_BIT(ZTRACE__ALLOC);
        print_line(STYLE_PLAIN, "%s",
                   any ? "No allocations pass the filters."
                       : "The trace records no allocations: see ZTRACE_ALLOC.");
        return;
    }
    print_pools(report);
    for (int section = 0; section < SECTION_COUNT; section++) {
        row_list rows = rows_of(report, (enum section)section);
        if (rows.count)
            print_section(report, (enum section)section, &rows);
        array_free(&rows);
    }
}

static int run(struct invocation *call) {
    struct report report = {.trace = call->input.trace, .json = call->json};
    report.memory = memory_collect(call->input.trace, &call->input.scan, NULL);
    report.lines = memory_by_line(report.trace, &report.memory);
    call->input.names_checked = report.lines.count > 0;
    (call->json ? print_json : print_text)(&report);
    if (report.lines.count && trace_kinds(report.trace) & KIND_BIT(ZTRACE__RESUMED))
        note("recording was paused: what was freed meanwhile counts as live, and as never freed");
    array_free(&report.lines);
    memory_free(&report.memory);
    return STATUS_DONE;
}

const struct command report_memory_command = {
    .name = "report memory",
    .summary = "Show the peak of memory, leaks and churn, by the line that allocated",
    .details =
        "--name chooses pools here. Under a time filter, a leak is what was allocated in that\n"
        "time and is live at its end. --longer-than leaves short-lived blocks out of the churn.\n",
    .example = "  ztrace report memory app.ztrace --during load_level\n",
    .options = options,
    .run = run};
