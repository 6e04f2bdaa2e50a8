/* A change is real if the mean or the median moved by more than its noise. The mean sees a slower
 * tail; the median still sees a shift when a busy machine has spoilt the mean. Noise is the spread
 * between runs, at least that inside them, and never less than what runs usually drift. */
#include "tool/analyse/diff.h"

#include "tool/analyse/frame_report.h"
#include "tool/analyse/stats.h"
#include "tool/base/buffer.h"

#include <math.h>

#define DRIFT_OF_ONE_RUN 0.10
#define DRIFT_OF_SEVERAL_RUNS 0.03
#define MINOR_SHARE 0.005

enum {
    FEW_CALLS = 5,         /* on one side, in all its runs: fewer may all have been unlucky */
    TIME_SLICE = 10000000, /* what one unlucky call can lose to the scheduler */
    MEAN_RESOLUTION = 5,   /* nanoseconds; code alignment alone moves this much */
    MEDIAN_RESOLUTION = 50 /* a median moves in whole steps of the clock */
};

/* Welford's method. */
static void add_value(double *average, struct diff_variance *variance, uint32_t runs, double value,
                      double error) {
    double distance = value - *average;
    *average += distance / runs;
    variance->between += (float)(distance * (value - *average));
    variance->inside += (float)(error * error);
}

static void add_to_side(struct diff_side *side, const struct histogram *durations, int64_t self) {
    struct spread spread = histogram_spread(durations);
    struct diff_figures *average = &side->average;
    double count = (double)durations->count;
    uint32_t runs = ++side->runs;
    average->count += (count - average->count) / runs;
    average->self += ((double)self / count - average->self) / runs;
    average->p99 += ((double)spread.p99 - average->p99) / runs;
    add_value(&average->mean, &side->of_mean, runs, (double)durations->sum / count,
              spread.mean_error);
    add_value(&average->median, &side->of_median, runs, (double)spread.p50, spread.median_error);
}

/* One run on its way into the rows. */
struct intake {
    struct diff *diff;
    int side;
    struct buffer key;
    struct map texts;                   /* the trace's string -> 1 + its id in diff.texts */
    ARRAY(struct zone_stats *) figures; /* by row; several sites can share one */
};

static uint32_t text_id(struct intake *intake, const char *text) {
    uint64_t *number = map_at(&intake->texts, (uintptr_t)text);
    if (!*number)
        *number = intern_text(&intake->diff->texts, text) + 1ULL;
    return (uint32_t)*number - 1;
}

/* A key is the function's id, or all ones for frames, and then the name. */
static uint32_t row_for(struct intake *intake, const struct site *site, bool is_frame) {
    struct diff *diff = intake->diff;
    uint32_t function = text_id(intake, site->function), kind = is_frame ? UINT32_MAX : function;
    intake->key.size = 0;
    buffer_add(&intake->key, &kind, sizeof kind);
    buffer_text(&intake->key, site->name);
    uint32_t index = intern(&diff->keys, intake->key.data, intake->key.size);
    if (index == diff->rows.count)
        array_push(&diff->rows,
                   (struct diff_row){.name = interned_text(&diff->keys, index) + sizeof kind,
                                     .function = interned_text(&diff->texts, function),
                                     .is_frame = is_frame});
    array_extend(&intake->figures, (size_t)index + 1);
    return index;
}

/* Of sites that share a row, the one with most time gives the line. */
static void take(struct intake *intake, const struct site *site, bool is_frame,
                 struct zone_stats *figures) {
    uint32_t index = row_for(intake, site, is_frame);
    struct diff_row *row = &intake->diff->rows.items[index];
    struct zone_stats *other = intake->figures.items[index];
    bool leads = !other || figures->total > other->total;
    if (leads && (intake->side || !row->sides[1].runs)) {
        uint32_t file = text_id(intake, site->file);
        row->file = interned_text(&intake->diff->texts, file);
        row->line = site->line;
    }
    struct zone_stats *kept = leads ? figures : other, *joined = leads ? other : figures;
    intake->figures.items[index] = kept;
    if (joined) {
        histogram_merge(&kept->durations, &joined->durations);
        kept->self = add_clamped(kept->self, joined->self);
    }
}

static struct stats take_zones(struct intake *intake, struct trace *trace,
                               const struct scan *scan) {
    struct stats stats = stats_collect(trace, scan, GROUP_NONE, NULL);
    for (size_t i = 0; i < stats.rows.count; i++)
        if (stats.rows.items[i].durations.count)
            take(intake, trace_site(trace, stats.rows.items[i].site), false, &stats.rows.items[i]);
    return stats;
}

static struct stats take_frames(struct intake *intake, struct trace *trace,
                                const struct scan *scan) {
    struct frames frames = frames_find(trace, scan);
    struct stats stats = {0};
    array_extend(&stats.rows, frames.series.count);
    for (size_t i = 0; i < frames.series.count; i++) {
        const struct frame_series *series = &frames.series.items[i];
        struct site site = {.name = frame_series_name(series), .function = "", .file = ""};
        struct frame_report report = frame_report_make(trace, scan, series, 0, 0);
        histogram_merge(&stats.rows.items[i].durations, &report.durations);
        if (stats.rows.items[i].durations.count && filter_has_name(&scan->filter, site.name))
            take(intake, &site, true, &stats.rows.items[i]);
        frame_report_free(&report);
    }
    frames_free(&frames);
    return stats;
}

void diff_add_run(struct diff *diff, int side, struct trace *trace, const struct scan *scan) {
    struct intake intake = {.diff = diff, .side = side};
    struct stats zones = take_zones(&intake, trace, scan),
                 frames = take_frames(&intake, trace, scan);
    for (size_t i = 0; i < intake.figures.count; i++) {
        const struct zone_stats *figures = intake.figures.items[i];
        if (figures)
            add_to_side(&diff->rows.items[i].sides[side], &figures->durations, figures->self);
    }
    diff->run_count[side]++;
    stats_free(&zones);
    stats_free(&frames);
    array_free(&intake.figures);
    map_free(&intake.texts);
    buffer_free(&intake.key);
}

static double value_of(const struct diff_figures *figures, bool median) {
    return median ? figures->median : figures->mean;
}

static double degrees_of_freedom(const struct diff_row *row) {
    return (double)row->sides[0].runs + row->sides[1].runs - 2;
}

/* Of the difference between the two averages. */
static double standard_error(const struct diff_row *row, bool median) {
    double between = 0, inside = 0, weight = 0, freedom = degrees_of_freedom(row);
    for (const struct diff_side *side = row->sides; side < row->sides + 2; side++) {
        const struct diff_variance *variance = median ? &side->of_median : &side->of_mean;
        between += variance->between;
        inside += variance->inside / ((double)side->runs * side->runs);
        weight += 1.0 / side->runs;
    }
    return sqrt(fmax(inside, freedom > 0 ? between / freedom * weight : 0));
}

/* Student's t for 99% confidence, within 3%. One degree of freedom counts as two, or nothing would
 * ever be real. */
static double standard_errors_of_noise(double freedom) {
    double inverse = 1 / fmax(freedom, 2);
    return freedom > 0 ? 2.576 + inverse * (4.92 + inverse * (8.83 + inverse * 21)) : 4;
}

static double noise_of(const struct diff_row *row, bool median) {
    const struct diff_figures *a = &row->sides[0].average, *b = &row->sides[1].average;
    double freedom = degrees_of_freedom(row);
    double noise = standard_error(row, median) * standard_errors_of_noise(freedom);
    double drift = freedom > 1 ? DRIFT_OF_SEVERAL_RUNS : DRIFT_OF_ONE_RUN;
    noise = fmax(noise,
                 fmax(drift * value_of(a, median), median ? MEDIAN_RESOLUTION : MEAN_RESOLUTION));
    if (round(fmin(a->count * row->sides[0].runs, b->count * row->sides[1].runs)) < FEW_CALLS)
        noise = fmax(noise, fmax(freedom < 2 ? fmin(a->mean, b->mean) : 0, TIME_SLICE));
    return noise;
}

static bool judge_by(struct diff_row *row, bool median) {
    double before = value_of(&row->sides[0].average, median), base = fmax(before, 1);
    double change = (value_of(&row->sides[1].average, median) - before) / base;
    double noise = noise_of(row, median) / base;
    bool real = fabs(change) > noise;
    if (real || !median) {
        row->change = change;
        row->noise = noise;
        row->by_median = median;
        row->verdict = !real ? VERDICT_SAME : change > 0 ? VERDICT_SLOWER : VERDICT_FASTER;
    }
    return real;
}

static void judge(struct diff_row *row) {
    const struct diff_figures *a = &row->sides[0].average, *b = &row->sides[1].average;
    if (!row->sides[0].runs || !row->sides[1].runs) {
        row->verdict = row->sides[1].runs ? VERDICT_NEW : VERDICT_VANISHED;
        row->impact = b->self * b->count - a->self * a->count;
        return;
    }
    if (!judge_by(row, false))
        judge_by(row, true);
    /* The zone's own part of its change, so that a cause ranks above the zones around it. */
    double whole = row->change * value_of(a, row->by_median);
    row->impact = fmin(fmax(b->self - a->self, fmin(whole, 0)), fmax(whole, 0)) * b->count;
}

static int by_importance(const void *first, const void *second) {
    const struct diff_row *a = *(const struct diff_row *const *)first,
                          *b = *(const struct diff_row *const *)second;
    if ((a->verdict == VERDICT_SAME) != (b->verdict == VERDICT_SAME))
        return a->verdict == VERDICT_SAME ? 1 : -1;
    int order = COMPARE(fabs(b->impact), fabs(a->impact));
    order = order ? order : strcmp(a->name, b->name);
    return order ? order : strcmp(a->function, b->function);
}

diff_row_list diff_rank(const struct diff *diff, bool (*is_wanted)(const struct diff_row *row),
                        size_t first) {
    diff_row_list rows = {0};
    for (size_t i = 0; i < diff->rows.count; i++)
        if (!is_wanted || is_wanted(&diff->rows.items[i]))
            array_push(&rows, &diff->rows.items[i]);
    array_sort_first(&rows, first, by_importance);
    return rows;
}

const char *diff_verdict_name(const struct diff_row *row) {
    static const char *const names[] = {"same", "slower", "faster", "new", "vanished"};
    return names[row->verdict];
}

void diff_finish(struct diff *diff) {
    double whole = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        judge(row);
        whole += row->sides[1].average.self * row->sides[1].average.count;
    }
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        const struct diff_figures *a = &row->sides[0].average, *b = &row->sides[1].average;
        row->minor =
            !row->is_frame && fmax(a->mean * a->count, b->mean * b->count) < whole * MINOR_SHARE;
    }
}

/* With single runs the noise is only a guess, so the change must pass the limit by all of it. */
bool diff_row_fails(const struct diff_row *row, double limit) {
    double margin = degrees_of_freedom(row) < 2 ? row->noise : 0;
    return row->verdict == VERDICT_SLOWER && !row->minor && row->change - margin > limit;
}

void diff_free(struct diff *diff) {
    array_free(&diff->rows);
    interner_free(&diff->keys);
    interner_free(&diff->texts);
}
