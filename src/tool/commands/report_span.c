#include "tool/analyse/span.h"
#include "tool/analyse/stats.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"
#include "tool/commands/show_lock_waits.h"

enum {
    USUAL_ROWS = 40,
    LOCK_WAITS_SHOWN = 5,
    DEEPEST_INDENT = 16
};

static uint64_t rank = 1, limit = LIMIT_NOT_GIVEN;

static const struct command_option options[] = {
    {"--rank", OPTION_COUNT, &rank, "N", "follow the Nth slowest request (default 1)"},
    {"--limit", OPTION_COUNT, &limit, "N", "the longest steps to show (default 40; 0 for all)"},
    {0}};

struct followed {
    instance_list found; /* the last is the root */
    struct request request;
};

struct report {
    struct trace *trace;
    uint64_t count;
    struct followed slow, typical;
    const struct request_step **partners; /* for each slow step, the typical one, or NULL */
    lock_wait_list waits;
    bool lacks_holder;
};

static const struct instance *root_of(const struct followed *followed) {
    return array_last(&followed->found);
}

/* The nth step of a site at a depth is paired with the nth in the other request. */
static uint32_t step_key(struct interner *keys, struct map *seen, const struct request_step *step) {
    uint64_t key[2] = {pair_key(step->site, step->depth)};
    key[1] = (*map_at(seen, key[0]))++;
    return intern(keys, key, sizeof key);
}

static void pair_steps(struct report *report) {
    const struct request *slow = &report->slow.request, *typical = &report->typical.request;
    struct interner keys = {0};
    struct map seen = {0};
    for (size_t i = 0; i < typical->steps.count; i++)
        step_key(&keys, &seen, &typical->steps.items[i]);
    map_free(&seen);
    report->partners = allocate(slow->steps.count, sizeof *report->partners);
    for (size_t i = 0; i < slow->steps.count; i++) {
        uint32_t index = step_key(&keys, &seen, &slow->steps.items[i]);
        report->partners[i] = index < typical->steps.count ? &typical->steps.items[index] : NULL;
    }
    map_free(&seen);
    interner_free(&keys);
}

static void json_request(struct json *json, const char *key, const struct trace *trace,
                         const struct followed *followed) {
    const struct request *request = &followed->request;
    json_object(json, key);
    json_instance(json, "root", trace, root_of(followed));
    json_int(json, "end_to_end_ns", subtract_clamped(request->end, request->start));
    json_int(json, "idle_ns", request->idle);
    json_array(json, "steps");
    for (size_t i = 0; i < request->steps.count; i++) {
        const struct request_step *step = &request->steps.items[i];
        json_object(json, NULL);
        json_site_members(json, trace, step->site);
        json_track_members(json, trace, step->track);
        json_uint(json, "depth", step->depth);
        json_int(json, "offset_ns", subtract_clamped(step->start, request->start));
        json_uint(json, "count", step->count);
        json_int(json, "total_ns", step->total);
        json_int(json, "self_ns", step->self);
        json_bool(json, "incomplete", step->incomplete);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
}

static void take_wait(void *context, const struct lock_interval *wait) {
    struct report *report = context;
    if (!wait->waiting || !request_has_time(&report->slow.request, wait->track, wait->start))
        return;
    report->lacks_holder |= wait->blocker == TRACE_NONE && (wait->unfinished || wait->given_up);
    array_push(&report->waits, *wait);
    if (report->waits.count / 2 > LOCK_WAITS_SHOWN)
        lock_waits_keep_longest(&report->waits, LOCK_WAITS_SHOWN);
}

/* What came before the request matters only if it waited for a lock that was never let go. */
static struct locks find_waits(struct report *report) {
    const struct request *slow = &report->slow.request;
    struct time_range time = {slow->start, slow->end};
    struct scan scan = {.filter = {.ranges = &time, .range_count = 1}, .context = report};
    struct locks locks = locks_collect_since(report->trace, &scan, slow->start, 0, take_wait);
    if (!report->lacks_holder)
        return locks;
    locks_free(&locks);
    report->waits.count = 0;
    return locks_collect(report->trace, &scan, 0, take_wait);
}

static void show_waits(struct report *report, struct json *json) {
    struct locks locks = find_waits(report);
    lock_waits_keep_longest(&report->waits, LOCK_WAITS_SHOWN);
    show_lock_waits(report->trace, &locks, &report->waits, json, "lock_waits",
                    "Its longest waits for locks");
    array_free(&report->waits);
    locks_free(&locks);
}

static void print_json(struct json *json, struct report *report) {
    json_object(json, NULL);
    json_uint(json, "count", report->count);
    json_request(json, "slow", report->trace, &report->slow);
    json_request(json, "typical", report->trace, &report->typical);
    show_waits(report, json);
    json_end_object(json);
    json_end_line(json);
}

static void add_summary(struct table *table, const char *title, const struct trace *trace,
                        const struct followed *followed) {
    const struct instance *root = root_of(followed);
    char *annotations = annotations_label(root);
    table_text(table, title);
    table_duration(table, subtract_clamped(root->end, root->start));
    table_duration(table, subtract_clamped(followed->request.end, followed->request.start));
    table_duration(table, followed->request.idle);
    table_text(table, show_moment(trace, root->start).text);
    table_text(table, annotations);
    free(annotations);
}

static void add_step(struct table *table, const struct report *report, size_t index) {
    const struct request *slow = &report->slow.request, *typical = &report->typical.request;
    const struct request_step *step = &slow->steps.items[index], *usual = report->partners[index];
    const struct site *site = trace_site(report->trace, step->site);
    int64_t extra = subtract_clamped(step->self, usual ? usual->self : 0);
    table_track(table, report->trace, step->track);
    table_cell(table, "%*s%s%s", 2 * (int)ZTRACE__MIN(step->depth, DEEPEST_INDENT), "", site->name,
               step->incomplete ? " (no end)" : "");
    table_count(table, step->count);
    table_duration(table, subtract_clamped(step->start, slow->start));
    table_text(table,
               usual ? show_duration(subtract_clamped(usual->start, typical->start)).text : "-");
    table_duration(table, step->total);
    table_text(table, usual ? show_duration(usual->total).text : "-");
    table_text(table, show_signed_duration(extra).text);
    if (extra > subtract_clamped(slow->end, slow->start) / 10)
        table_style(table, STYLE_RED);
    table_source(table, site->file, site->line);
}

static int longest_first(const void *first, const void *second) {
    const struct request_step *a = *(const struct request_step *const *)first,
                              *b = *(const struct request_step *const *)second;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

/* By step: whether it is among so many of the longest. */
static bool *mark_longest(const struct request *request, size_t count) {
    ARRAY(const struct request_step *) steps = {0};
    bool *marks = allocate(request->steps.count, sizeof *marks);
    for (size_t i = 0; i < request->steps.count; i++)
        array_push(&steps, &request->steps.items[i]);
    array_sort_first(&steps, count, longest_first);
    for (size_t i = 0; i < count && i < steps.count; i++)
        marks[steps.items[i] - request->steps.items] = true;
    array_free(&steps);
    return marks;
}

static void print_steps(const struct report *report) {
    const struct request *slow = &report->slow.request;
    size_t shown = rows_to_show(slow->steps.count, limit, USUAL_ROWS, NULL);
    bool *is_shown = mark_longest(slow, shown);
    print_heading("The slow request, step by step");
    struct table table =
        table_start("Track|Zone|>Calls?|>Begins|>Typical?|>Time|>Typical|>Extra self|Source?");
    for (size_t i = 0; i < slow->steps.count; i++)
        if (is_shown[i])
            add_step(&table, report, i);
    table_print(&table);
    print_rows_left_out(slow->steps.count, shown);
    free(is_shown);
}

static void print_text(struct report *report) {
    print_line(STYLE_BOLD, "%s: %s request%s",
               trace_site(report->trace, root_of(&report->slow)->site)->name,
               show_count(report->count).text, plural(report->count));
    struct table table = table_start("|>Time|>End to end|>In no zone|>Start|Annotations");
    add_summary(&table, rank == 1 ? "Slowest" : "Slow", report->trace, &report->slow);
    add_summary(&table, "Typical", report->trace, &report->typical);
    table_print(&table);
    print_steps(report);
    show_waits(report, NULL);
}

/* The typical request is the median of all in the chosen time, not of those chosen as slow. */
static void find_typical(struct report *report, struct trace *trace, struct scan scan,
                         uint32_t site) {
    scan.filter.longer_than = 0;
    scan.filter.condition_count = 0;
    struct stats stats = stats_collect(trace, &scan, GROUP_NONE, NULL);
    int64_t median = 0;
    for (size_t i = 0; i < stats.rows.count; i++) {
        if (stats.rows.items[i].site == site) {
            median = histogram_percentile(&stats.rows.items[i].durations, 0.5);
            report->count = stats.rows.items[i].durations.count;
        }
    }
    stats_free(&stats);
    report->typical.found = instances_nearest(trace, &scan, site, median, 1);
}

static void follow(struct input *input, struct followed *followed) {
    followed->request = request_follow(input->trace, &input->scan, root_of(followed));
    if (followed->request.cut)
        note("a request leads to more zones than are followed: is one id used for several "
             "requests?");
}

static void followed_free(struct followed *followed) {
    instances_free(&followed->found);
    request_free(&followed->request);
}

static int run(struct invocation *call) {
    struct input *input = &call->input;
    struct report report = {.trace = input->trace};
    struct request_kind kind = request_likely_kind(input->trace, &input->scan);
    if (!kind.site) {
        bool named = input->scan.filter.name_count;
        input_close(input);
        fatal("%s", named ? "no finished zone passes the filters"
                          : "found no async span or flow; give the request's zone with --name");
    }
    report.slow.found =
        instances_slowest(input->trace, &kind.scan, kind.site, (size_t)ZTRACE__MIN(rank, SIZE_MAX));
    if (!rank || report.slow.found.count < rank)
        fatal("--rank counts the requests from 1%s", rank ? ", and there are not so many" : "");
    find_typical(&report, input->trace, kind.scan, kind.site);
    array_free(&kind.span_tracks);
    if (!report.typical.found.count)
        fatal("the trace changed while it was read");
    follow(input, &report.slow);
    follow(input, &report.typical);
    pair_steps(&report);
    if (call->json)
        print_json(call->json, &report);
    else
        print_text(&report);
    followed_free(&report.slow);
    followed_free(&report.typical);
    free((void *)report.partners);
    return STATUS_DONE;
}

const struct command report_span_command = {
    .name = "report span",
    .summary = "Follow a slow request across threads and processes, beside a typical one",
    .details =
        "A request starts from an async span or a zone, which the filters choose, and takes in\n"
        "the zones that flows link to it.\n",
    .example = "  ztrace report span client.ztrace server.ztrace --name request\n",
    .options = options,
    .run = run};
