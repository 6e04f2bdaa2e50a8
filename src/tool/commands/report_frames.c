#include "tool/analyse/frame_report.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"

static const char *budget_text;
static uint64_t worst_limit = 5;

static const struct command_option options[] = {
    {"--budget", OPTION_QUANTITY, &budget_text, "TIME",
     "count the frames over this: 16.7ms, or 60fps"},
    {"--worst", OPTION_COUNT, &worst_limit, "N", "frames to explain (default 5)"},
    {0}};

struct report {
    const struct trace *trace;
    const struct frame_series *series;
    int64_t budget;
    struct frame_report figures;
};

static int64_t parse_budget(const char *text) {
    int64_t budget;
    if (!(parse_period(text, &budget) || parse_duration(text, &budget)) || !budget)
        fatal("--budget takes a time or a rate, like 16.7ms or 60fps, not '%s'", text);
    return budget;
}

static void json_frame(struct json *json, const struct trace *trace,
                       const struct slow_frame *frame) {
    json_object(json, NULL);
    json_uint(json, "frame", frame->number);
    json_int(json, "start_ns", frame->time.from);
    json_int(json, "duration_ns", subtract_clamped(frame->time.to, frame->time.from));
    json_array(json, "culprits");
    for (size_t i = 0; i < frame->culprits.count; i++) {
        const struct culprit *culprit = &frame->culprits.items[i];
        json_object(json, NULL);
        json_site_members(json, trace, culprit->site);
        json_int(json, "self_ns", culprit->self);
        json_int(json, "typical_self_ns", culprit->typical_self);
        json_uint(json, "count", culprit->count);
        json_double(json, "typical_count", culprit->typical_count);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void print_json(struct json *json, const struct report *report) {
    const struct frame_report *figures = &report->figures;
    json_object(json, NULL);
    json_string(json, "series", frame_series_name(report->series));
    json_uint(json, "pid", trace_process(report->trace, report->series->process)->pid);
    json_uint(json, "count", figures->durations.count);
    json_spread_members(json, &figures->durations);
    if (report->budget) {
        json_int(json, "budget_ns", report->budget);
        json_uint(json, "over_budget", figures->over_budget);
    }
    json_chart(json, "histogram", &figures->durations);
    json_array(json, "worst");
    for (size_t i = 0; i < figures->worst.count; i++)
        json_frame(json, report->trace, &figures->worst.items[i]);
    json_end_array(json);
    json_end_object(json);
    json_end_line(json);
}

static void print_summary(const struct report *report) {
    const struct histogram *durations = &report->figures.durations;
    struct percentiles at = histogram_percentiles(durations);
    const int64_t spread[] = {
        histogram_mean(durations), durations->min, at.p50, at.p90, at.p99, at.p999, durations->max};
    char *name =
        name_in_process(report->trace, report->series->process, frame_series_name(report->series));
    struct table table =
        table_start("Series|>Frames|>Per second?|>Mean|>Min?|>p50|>p90|>p99|>p99.9?|>Max");
    table_text(&table, name);
    table_count(&table, durations->count);
    table_cell(&table, "%.1f", 1e9 / (double)ZTRACE__MAX(spread[0], 1));
    for (size_t i = 0; i < ZTRACE__COUNT(spread); i++)
        table_duration(&table, spread[i]);
    table_print(&table);
    free(name);
    uint64_t over = report->figures.over_budget;
    if (report->budget)
        print_line(over ? STYLE_RED : STYLE_GREEN, "%s frame%s (%s) over the budget of %s",
                   show_count(over).text, plural(over),
                   show_percent((double)over, (double)durations->count).text,
                   show_duration(report->budget).text);
}

static void add_culprit(struct table *table, const struct trace *trace,
                        const struct culprit *culprit) {
    const struct site *site = trace_site(trace, culprit->site);
    table_text(table, site->name);
    table_text(table,
               show_signed_duration(subtract_clamped(culprit->self, culprit->typical_self)).text);
    table_style(table, STYLE_RED);
    table_duration(table, culprit->self);
    table_duration(table, culprit->typical_self);
    table_count(table, culprit->count);
    table_cell(table, "%.*f", culprit->typical_count > 0 && culprit->typical_count < 0.95,
               culprit->typical_count);
    table_source(table, site->file, site->line);
}

static void print_frame(const struct trace *trace, const struct slow_frame *frame,
                        int64_t typical) {
    int64_t duration = subtract_clamped(frame->time.to, frame->time.from), explained = 0;
    print_heading("Frame %llu at %s took %s, %.1f times the median",
                  (unsigned long long)frame->number, show_moment(trace, frame->time.from).text,
                  show_duration(duration).text, (double)duration / (double)ZTRACE__MAX(typical, 1));
    if (frame->culprits.count) {
        struct table table = table_start("Zone|>Extra|>Self|>Typical|>Calls|>Typical|Source");
        for (size_t i = 0; i < frame->culprits.count; i++) {
            const struct culprit *culprit = &frame->culprits.items[i];
            add_culprit(&table, trace, culprit);
            explained =
                add_clamped(explained, subtract_clamped(culprit->self, culprit->typical_self));
        }
        table_print(&table);
    }
    if (explained < (duration - typical) / 2)
        print_line(STYLE_YELLOW, "%s of the extra time is outside these zones.",
                   show_duration(duration - typical - explained).text);
}

static void print_other_series(const struct report *report, const struct frames *frames) {
    struct buffer names = {0};
    for (size_t i = 0; i < frames->series.count && names.size < 200; i++) {
        const struct frame_series *series = &frames->series.items[i];
        char *name = name_in_process(report->trace, series->process, frame_series_name(series));
        if (series != report->series && series->frames.count)
            buffer_printf(&names, "%s%s", names.size ? ", " : "", name);
        free(name);
    }
    if (names.size)
        print_line(STYLE_DIM, "Other series, for --series: %s", buffer_string(&names));
    buffer_free(&names);
}

static void print_text(const struct report *report, const struct frames *frames) {
    const struct frame_report *figures = &report->figures;
    print_summary(report);
    print_other_series(report, frames);
    print_chart(&figures->durations, "Frame times");
    for (size_t i = 0; i < figures->worst.count; i++)
        print_frame(report->trace, &figures->worst.items[i], figures->typical);
    if (figures->worst.count)
        print_line(STYLE_DIM, "To look inside a frame: ztrace tree --frame %llu%s",
                   (unsigned long long)figures->worst.items->number,
                   input_series() ? " --series ..." : "");
}

static int run(struct invocation *call) {
    struct input *input = &call->input;
    struct report report = {.trace = input->trace,
                            .budget = budget_text ? parse_budget(budget_text) : 0};
    char *problem;
    struct frames frames = frames_find(input->trace, &input->scan);
    report.series = frames_choose(input->trace, &frames, input_series(), &problem);
    if (!report.series) {
        input_print_notes(input);
        fatal("%s", problem);
    }
    report.figures = frame_report_make(input->trace, &input->scan, report.series, report.budget,
                                       (size_t)ZTRACE__MIN(worst_limit, SIZE_MAX));
    if (call->json)
        print_json(call->json, &report);
    else if (report.figures.durations.count)
        print_text(&report, &frames);
    else
        print_line(STYLE_PLAIN, "No frames pass the filters.");
    frame_report_free(&report.figures);
    frames_free(&frames);
    return STATUS_DONE;
}

const struct command report_frames_command = {
    .name = "report frames",
    .summary = "Show frame times, the worst frames, and the zones that made them slow",
    .details =
        "--longer-than chooses frames here; --name, --track and --where the zones to blame.\n",
    .example = "  ztrace report frames game.ztrace --budget 16.7ms\n",
    .options = options,
    .run = run};
