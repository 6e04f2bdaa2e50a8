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

static struct diff_sample sample_of(const struct histogram *durations, int64_t self) {
    double count = (double)durations->count, reach = 1 / sqrt(count);
    struct percentiles at = histogram_percentiles(durations);
    /* The ranks within sqrt(count) of the middle span four standard errors of the median. */
    int64_t band =
        histogram_percentile(durations, 0.5 + reach) - histogram_percentile(durations, 0.5 - reach);
    return (struct diff_sample){.count = count,
                                .mean = (double)durations->sum / count,
                                .self = (double)self / count,
                                .median = (double)at.p50,
                                .p99 = (double)at.p99,
                                .mean_error = histogram_deviation(durations) * reach,
                                .median_error = (double)band / 4};
}

static uint32_t row_for(struct diff *diff, int side, const struct site *site, bool is_frame) {
    struct buffer key = {0};
    buffer_printf(&key, "%d%s%c%s", is_frame, site->name, 0, site->function);
    uint32_t index = intern(&diff->keys, key.data, key.size);
    buffer_free(&key);
    if (index == diff->rows.count)
        array_push(&diff->rows, (struct diff_row){.name = copy_text(site->name),
                                                  .function = copy_text(site->function),
                                                  .is_frame = is_frame});
    struct diff_row *row = &diff->rows.items[index];
    if (!row->file || side == 1) {
        free(row->file);
        row->file = copy_text(site->file);
        row->line = site->line;
    }
    return index;
}

/* One run's figures, by row: several sites can share one. */
typedef ARRAY(struct sums {
    struct histogram durations;
    int64_t self;
}) run_sums;

static void add_to(run_sums *run, uint32_t row, struct histogram *durations, int64_t self) {
    array_extend(run, (size_t)row + 1);
    histogram_merge(&run->items[row].durations, durations);
    run->items[row].self = add_clamped(run->items[row].self, self);
}

static void add_frames(struct diff *diff, int side, struct trace *trace, const struct scan *scan,
                       run_sums *run) {
    struct frames frames = frames_find(trace, scan);
    for (size_t i = 0; i < frames.series.count; i++) {
        const struct frame_series *series = &frames.series.items[i];
        struct site site = {.name = frame_series_name(series), .function = "", .file = ""};
        struct frame_report report = frame_report_make(trace, scan, series, 0, 0);
        if (report.durations.count && filter_has_name(&scan->filter, site.name))
            add_to(run, row_for(diff, side, &site, true), &report.durations, 0);
        frame_report_free(&report);
    }
    frames_free(&frames);
}

void diff_add_run(struct diff *diff, int side, struct trace *trace, const struct scan *scan) {
    run_sums run = {0};
    struct stats stats = stats_collect(trace, scan, GROUP_NONE, NULL);
    for (size_t i = stats.rows.count; i-- > 0;) {
        struct zone_stats *row = &stats.rows.items[i];
        if (row->durations.count)
            add_to(&run, row_for(diff, side, trace_site(trace, row->site), false), &row->durations,
                   row->self);
    }
    stats_free(&stats);
    add_frames(diff, side, trace, scan, &run);
    for (size_t i = 0; i < run.count; i++) {
        if (run.items[i].durations.count)
            array_push(&diff->rows.items[i].sides[side].runs,
                       sample_of(&run.items[i].durations, run.items[i].self));
        histogram_free(&run.items[i].durations);
    }
    array_free(&run);
    diff->run_count[side]++;
}

static void average(struct diff_side *side) {
    struct diff_sample *sum = &side->average;
    double share = 1 / (double)ZTRACE__MAX(side->runs.count, 1);
    for (size_t i = 0; i < side->runs.count; i++) {
        const struct diff_sample *run = &side->runs.items[i];
        sum->count += run->count * share;
        sum->mean += run->mean * share;
        sum->self += run->self * share;
        sum->median += run->median * share;
        sum->p99 += run->p99 * share;
        sum->mean_error = hypot(sum->mean_error, run->mean_error * share);
        sum->median_error = hypot(sum->median_error, run->median_error * share);
    }
}

static double value_of(const struct diff_sample *sample, bool median) {
    return median ? sample->median : sample->mean;
}

static double degrees_of_freedom(const struct diff_row *row) {
    return (double)(row->sides[0].runs.count + row->sides[1].runs.count) - 2;
}

static double standard_error(const struct diff_row *row, bool median) {
    double squares = 0, freedom = degrees_of_freedom(row), weight = 0, inside = 0;
    for (const struct diff_side *side = row->sides; side < row->sides + 2; side++) {
        for (size_t i = 0; i < side->runs.count; i++)
            squares +=
                pow(value_of(&side->runs.items[i], median) - value_of(&side->average, median), 2);

        weight += 1 / (double)side->runs.count;
        inside = hypot(inside, median ? side->average.median_error : side->average.mean_error);
    }
    return fmax(inside, freedom > 0 ? sqrt(squares / freedom * weight) : 0);
}

static double noise_of(const struct diff_row *row, bool median) {
    const struct diff_sample *a = &row->sides[0].average, *b = &row->sides[1].average;
    double freedom = degrees_of_freedom(row);
    /* Close to Student's t for 99% confidence, from three degrees of freedom up. */
    double noise = standard_error(row, median) * (freedom > 0 ? 2.6 + 8 / freedom : 4);
    double drift = freedom > 1 ? DRIFT_OF_SEVERAL_RUNS : DRIFT_OF_ONE_RUN;
    noise = fmax(noise,
                 fmax(drift * value_of(a, median), median ? MEDIAN_RESOLUTION : MEAN_RESOLUTION));
    if (fmin(a->count * (double)row->sides[0].runs.count,
             b->count * (double)row->sides[1].runs.count) < FEW_CALLS)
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
    const struct diff_sample *a = &row->sides[0].average, *b = &row->sides[1].average;
    if (!row->sides[0].runs.count || !row->sides[1].runs.count) {
        row->verdict = row->sides[1].runs.count ? VERDICT_NEW : VERDICT_VANISHED;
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
    const struct diff_row *a = first, *b = second;
    if ((a->verdict == VERDICT_SAME) != (b->verdict == VERDICT_SAME))
        return a->verdict == VERDICT_SAME ? 1 : -1;
    int order = COMPARE(fabs(b->impact), fabs(a->impact));
    return order ? order : strcmp(a->name, b->name);
}

void diff_finish(struct diff *diff) {
    double whole = 0;
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        average(&row->sides[0]);
        average(&row->sides[1]);
        judge(row);
        whole += row->sides[1].average.self * row->sides[1].average.count;
    }
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        const struct diff_sample *a = &row->sides[0].average, *b = &row->sides[1].average;
        row->minor =
            !row->is_frame && fmax(a->mean * a->count, b->mean * b->count) < whole * MINOR_SHARE;
    }
    array_sort(&diff->rows, by_importance);
    interner_free(&diff->keys);
}

/* With single runs the noise is only a guess, so the change must pass the limit by all of it. */
bool diff_row_fails(const struct diff_row *row, double limit) {
    double margin = degrees_of_freedom(row) < 2 ? row->noise : 0;
    return row->verdict == VERDICT_SLOWER && !row->minor && row->change - margin > limit;
}

void diff_free(struct diff *diff) {
    for (size_t i = 0; i < diff->rows.count; i++) {
        struct diff_row *row = &diff->rows.items[i];
        free(row->name);
        free(row->function);
        free(row->file);
        array_free(&row->sides[0].runs);
        array_free(&row->sides[1].runs);
    }
    array_free(&diff->rows);
    interner_free(&diff->keys);
}
