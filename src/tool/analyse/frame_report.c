#include "tool/analyse/frame_report.h"

#include "tool/analyse/stats.h"

enum {
    TYPICAL_FRAMES = 15,
    MOST_CULPRITS = 5,
    SMALLEST_SHARE = 20 /* a culprit has at least one part in so many of the largest excess */
};

struct timed_frame {
    int64_t duration;
    size_t index;
};

typedef ARRAY(struct timed_frame) frame_list;

static int slowest_first(const void *first, const void *second) {
    const struct timed_frame *a = first, *b = second;
    return a->duration != b->duration ? COMPARE(b->duration, a->duration)
                                      : COMPARE(a->index, b->index);
}

static frame_list frames_in_ranges(const struct filter *filter, const struct frame_series *series) {
    frame_list frames = {0};
    for (size_t i = 0; i < series->frames.count; i++) {
        struct time_range time = series->frames.items[i];
        if (filter_touches(filter, time.from, time.to))
            array_push(&frames, (struct timed_frame){
                                    ZTRACE__MAX(subtract_clamped(time.to, time.from), 0), i});
    }
    array_sort(&frames, slowest_first);
    return frames;
}

/* A frame is explained by the zones of its own process, unless the user chose the tracks. */
static struct stats stats_in_frames(struct trace *trace, const struct scan *scan,
                                    const struct frame_series *series,
                                    const struct timed_frame *frames, size_t count) {
    range_list ranges = {0};
    ARRAY(uint32_t) tracks = {0};
    for (size_t i = 0; i < count; i++)
        array_push(&ranges, series->frames.items[frames[i].index]);
    ranges_join(&ranges);
    struct scan inside = *scan;
    inside.filter.ranges = ranges.items;
    inside.filter.range_count = ranges.count;
    inside.filter.longer_than = 0;
    if (!scan->filter.track_count) {
        for (uint32_t track = 0; track < trace_track_count(trace); track++)
            if (trace_track(trace, track)->process == series->process &&
                trace_track(trace, track)->kind != TRACK_SPANS)
                array_push(&tracks, track);
        inside.filter.tracks = tracks.items;
        inside.filter.track_count = tracks.count;
    }
    struct stats stats = stats_collect(trace, &inside, GROUP_NONE, NULL);
    array_free(&ranges);
    array_free(&tracks);
    return stats;
}

/* The frames around the median, summed. */
struct typical {
    struct stats stats;
    struct map rows; /* site -> 1 + the row's index */
    size_t frame_count;
};

static struct typical typical_of(struct trace *trace, const struct scan *scan,
                                 const struct frame_series *series, const frame_list *frames) {
    size_t count = ZTRACE__MIN(frames->count / 4, TYPICAL_FRAMES - 1) + 1;
    struct typical typical = {.frame_count = count};
    typical.stats = stats_in_frames(trace, scan, series,
                                    frames->items + (frames->count - count + 1) / 2, count);
    for (size_t i = 0; i < typical.stats.rows.count; i++)
        *map_at(&typical.rows, typical.stats.rows.items[i].site) = i + 1;
    return typical;
}

static int64_t excess_of(const struct culprit *culprit) {
    return subtract_clamped(culprit->self, culprit->typical_self);
}

static int by_excess(const void *first, const void *second) {
    const struct culprit *a = first, *b = second;
    int order = COMPARE(excess_of(b), excess_of(a));
    return order ? order : COMPARE(a->site, b->site);
}

static void blame(struct slow_frame *frame, const struct stats *stats,
                  const struct typical *typical) {
    for (size_t i = 0; i < stats->rows.count; i++) {
        const struct zone_stats *row = &stats->rows.items[i];
        struct culprit culprit = {
            .site = row->site, .self = row->self, .count = row->durations.count};
        uint64_t usual = map_get(&typical->rows, row->site);
        if (usual) {
            row = &typical->stats.rows.items[usual - 1];
            culprit.typical_self = row->self / (int64_t)typical->frame_count;
            culprit.typical_count = (double)row->durations.count / (double)typical->frame_count;
        }
        if (excess_of(&culprit) > 0)
            array_push(&frame->culprits, culprit);
    }
    array_sort_first(&frame->culprits, MOST_CULPRITS, by_excess);
    frame->culprits.count = ZTRACE__MIN(frame->culprits.count, MOST_CULPRITS);
    while (frame->culprits.count && excess_of(array_last(&frame->culprits)) <
                                        excess_of(frame->culprits.items) / SMALLEST_SHARE)
        frame->culprits.count--;
}

static void add_worst(struct frame_report *report, struct trace *trace, const struct scan *scan,
                      const struct frame_series *series, const frame_list *frames,
                      const struct timed_frame *first, size_t count) {
    struct typical typical = typical_of(trace, scan, series, frames);
    for (const struct timed_frame *frame = first; frame < first + count; frame++) {
        struct slow_frame slow = {.number = frame->index + 1,
                                  .time = series->frames.items[frame->index]};
        struct stats stats = stats_in_frames(trace, scan, series, frame, 1);
        blame(&slow, &stats, &typical);
        array_push(&report->worst, slow);
        stats_free(&stats);
    }
    stats_free(&typical.stats);
    map_free(&typical.rows);
}

static int64_t median_of(const frame_list *frames) {
    return frames->count ? frames->items[frames->count / 2].duration : 0;
}

struct frame_report frame_report_make(struct trace *trace, const struct scan *scan,
                                      const struct frame_series *series, int64_t budget,
                                      size_t worst_limit) {
    struct frame_report report = {0};
    frame_list frames = frames_in_ranges(&scan->filter, series);
    for (size_t i = 0; i < frames.count; i++) {
        int64_t duration = frames.items[i].duration;
        if (scan->filter.longer_than && duration <= scan->filter.longer_than)
            break;
        histogram_add(&report.durations, duration);
        report.over_budget += budget && duration > budget;
    }
    report.typical = median_of(&frames);
    uint64_t worst = ZTRACE__MIN(budget ? report.over_budget : report.durations.count, worst_limit);
    if (worst && frames.count)
        add_worst(&report, trace, scan, series, &frames, frames.items, (size_t)worst);
    array_free(&frames);
    return report;
}

struct frame_report frame_report_of_one(struct trace *trace, const struct scan *scan,
                                        const struct frame_series *series, size_t index) {
    frame_list frames = frames_in_ranges(&scan->filter, series);
    struct frame_report report = {.typical = median_of(&frames)};
    for (size_t i = 0; i < frames.count; i++)
        if (frames.items[i].index == index)
            add_worst(&report, trace, scan, series, &frames, &frames.items[i], 1);
    array_free(&frames);
    return report;
}

void frame_report_free(struct frame_report *report) {
    for (size_t i = 0; i < report->worst.count; i++)
        array_free(&report->worst.items[i].culprits);
    array_free(&report->worst);
    histogram_free(&report->durations);
}
