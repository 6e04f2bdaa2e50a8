/* Frames: the bar, the report, and one frame with its culprits and its image. */
#include "format/picture.h"
#include "tool/analyse/frame_report.h"
#include "tool/serve/answers.h"

enum {
    BUDGET_PROBES = 1000,
    WORST_SHOWN = 100,
    NEIGHBOURS = 30, /* on each side of a frame, which show what is typical there */

    MAX_IMAGE_DELAY = 8 /* frames */
};

static int64_t frame_length(const struct frame_series *series, size_t index) {
    struct time_range time = series->frames.items[index];
    return ZTRACE__MAX(subtract_clamped(time.to, time.from), 0);
}

int64_t usual_budget(const struct frame_series *series) {
    static const int rates[] = {60, 30, 20, 10};
    struct histogram lengths = {0};
    for (size_t i = 0; i < series->frames.count; i += series->frames.count / BUDGET_PROBES + 1)
        histogram_add(&lengths, frame_length(series, i));
    int64_t median = histogram_percentile(&lengths, 0.5);
    histogram_free(&lengths);
    for (size_t i = 0; i < sizeof rates / sizeof *rates; i++) {
        int64_t period = 1000000000 / rates[i];
        /* Frames that wait for the display scatter round its period: late is missing a refresh. */
        if (median >= period / 8 && median <= period + period / 20)
            return median < period - period / 20 ? period : period + period / 2;
    }
    return ZTRACE__MAX(add_clamped(median, median), 1);
}

static const struct frame_series *query_series(const struct query *query) {
    static const struct frame_series none = {.name = ""};
    const struct frames *frames = &query->session->frames;
    uint32_t id = request_id(query->request, "series", frames->series.count);
    return request_refused(query->request) ? &none : &frames->series.items[id];
}

static int64_t query_budget(const struct query *query, const struct frame_series *series) {
    int64_t budget = request_integer(query->request, "budget", 0);
    return budget > 0 ? budget : usual_budget(series);
}

static void write_frame(const struct query *query, const struct frame_series *series,
                        size_t index) {
    json_uint(query->json, "index", index + 1);
    write_time(query, "start", series->frames.items[index].from);
    json_int(query->json, "duration", frame_length(series, index));
}

/* How many frames share a bar. */
static size_t bar_stride(const struct query *query, const struct frame_series *series) {
    size_t columns = ZTRACE__MAX(request_id(query->request, "columns", 4 * MAX_COLUMNS), 1);
    return ZTRACE__MAX((series->frames.count + columns - 1) / columns, 1);
}

static size_t slowest_from(const struct frame_series *series, size_t first, size_t stride) {
    size_t slowest = first;
    for (size_t i = first; i < first + stride && i < series->frames.count; i++)
        if (frame_length(series, i) > frame_length(series, slowest))
            slowest = i;
    return slowest;
}

void answer_frame_bars(struct query *query) {
    const struct frame_series *series = query_series(query);
    int64_t budget = query_budget(query, series);
    size_t stride = bar_stride(query, series), slow = 0;
    for (size_t i = 0; i < series->frames.count; i++)
        slow += frame_length(series, i) > budget;
    json_int(query->json, "budget", budget);
    json_uint(query->json, "slow", slow);
    json_array(query->json, "bars");
    for (size_t first = 0; first < series->frames.count; first += stride) {
        json_object(query->json, NULL);
        write_frame(query, series, slowest_from(series, first, stride));
        write_time(query, "first", series->frames.items[first].from);
        json_end_object(query->json);
    }
    json_end_array(query->json);
}

struct shares {
    struct frame_series shown; /* the frame that each bar stands for */
    uint32_t site;
    _Atomic int64_t *times;
};

static bool add_shares(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                       size_t count) {
    (void)worker, (void)track;
    struct shares *shares = context;
    const range_list *frames = &shares->shown.frames;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        if (zone->site != shares->site || zone->flags & ZONE_RECURSIVE)
            continue;
        for (size_t i = frame_after(&shares->shown, zone->start);
             i < frames->count && frames->items[i].from < zone->end; i++)
            shares->times[i] += subtract_clamped(ZTRACE__MIN(zone->end, frames->items[i].to),
                                                 ZTRACE__MAX(zone->start, frames->items[i].from));
    }
    return true;
}

void answer_frame_shares(struct query *query) {
    const struct frame_series *series = query_series(query);
    struct shares shares = {.site =
                                request_id(query->request, "site", trace_site_count(query->trace))};
    range_list ranges = {0};
    for (size_t i = 0, stride = bar_stride(query, series); i < series->frames.count; i += stride) {
        array_push(&ranges, series->frames.items[slowest_from(series, i, stride)]);
        array_push(&shares.shown.frames, *array_last(&ranges));
    }
    ranges_join(&ranges);
    shares.times = allocate(shares.shown.frames.count, sizeof *shares.times);
    struct scan scan = scan_for(&query->scan, &shares);
    scan.filter.ranges = ranges.items;
    scan.filter.range_count = ranges.count;
    scan_zones(query->trace, &scan, add_shares);
    json_array(query->json, "times");
    for (size_t i = 0; i < shares.shown.frames.count; i++)
        json_int(query->json, NULL, shares.times[i]);
    json_end_array(query->json);
    free((void *)shares.times);
    array_free(&shares.shown.frames);
    array_free(&ranges);
}

/* By "index" or "time"; with "slow", the nearest slow one in that direction, wrapping round. */
void answer_find_frame(struct query *query) {
    const struct frame_series *series = query_series(query);
    size_t count = series->frames.count;
    int64_t number = request_integer(query->request, "index", 0);
    int64_t direction = request_integer(query->request, "slow", 0);
    int64_t budget = query_budget(query, series);
    size_t index = number ? (size_t)number - 1 : frame_after(series, query_time(query, "time", 0));
    bool found = !direction && index < count;
    for (size_t step = 0; direction && step < count && !found; step++) {
        if (step || number || direction < 0 || index >= count)
            index = (ZTRACE__MIN(index, count) + (direction > 0 ? 1 : count - 1)) % count;
        found = frame_length(series, index) > budget;
    }
    if (found) {
        json_object(query->json, "frame");
        write_frame(query, series, index);
        json_end_object(query->json);
    }
}

static void write_slow_frame(const struct query *query, const struct frame_series *series,
                             const struct slow_frame *frame) {
    struct json *json = query->json;
    write_frame(query, series, (size_t)frame->number - 1);
    json_array(json, "culprits");
    for (size_t i = 0; i < frame->culprits.count; i++) {
        const struct culprit *culprit = &frame->culprits.items[i];
        json_object(json, NULL);
        write_site(query, culprit->site);
        json_int(json, "self", culprit->self);
        json_int(json, "typical_self", culprit->typical_self);
        json_uint(json, "count", culprit->count);
        json_end_object(json);
    }
    json_end_array(json);
}

void answer_frames(struct query *query) {
    const struct frame_series *series = query_series(query);
    struct json *json = query->json;
    int64_t budget = query_budget(query, series);
    struct frame_report report =
        frame_report_make(query->trace, &query->scan, series, budget, WORST_SHOWN);
    struct percentiles percentiles = histogram_percentiles(&report.durations);
    json_uint(json, "count", report.durations.count);
    json_int(json, "budget", budget);
    json_uint(json, "over_budget", report.over_budget);
    json_int(json, "p50_ns", percentiles.p50);
    json_int(json, "p90_ns", percentiles.p90);
    json_int(json, "p99_ns", percentiles.p99);
    json_int(json, "max_ns", report.durations.max);
    json_array(json, "worst");
    for (size_t i = 0; i < report.worst.count; i++) {
        json_object(json, NULL);
        write_slow_frame(query, series, &report.worst.items[i]);
        json_end_object(json);
    }
    json_end_array(json);
    frame_report_free(&report);
}

/* The index of the frame that "index" numbers, or false. */
static bool query_frame(const struct query *query, const struct frame_series *series,
                        size_t *index) {
    *index = (size_t)request_id(query->request, "index", series->frames.count + 1) - 1;
    if (*index < series->frames.count)
        return true;
    request_refuse(query->request, HTTP_NOT_FOUND, "this trace has no such frame");
    return false;
}

static struct time_range frames_around(const struct frame_series *series, size_t index,
                                       size_t before, size_t after) {
    return (struct time_range){
        series->frames.items[index - ZTRACE__MIN(index, before)].from,
        series->frames.items[ZTRACE__MIN(index + after, series->frames.count - 1)].to};
}

void answer_frame(struct query *query) {
    const struct frame_series *series = query_series(query);
    size_t index;
    if (!query_frame(query, series, &index))
        return;
    struct time_range around = frames_around(series, index, NEIGHBOURS, NEIGHBOURS);
    struct scan scan = query->scan;
    scan.filter.ranges = &around;
    scan.filter.range_count = 1;
    struct frame_report report = frame_report_of_one(query->trace, &scan, series, index);
    struct slow_frame plain = {.number = index + 1};
    json_int(query->json, "budget", query_budget(query, series));
    json_int(query->json, "typical", report.typical);
    write_slow_frame(query, series, report.worst.count ? report.worst.items : &plain);
    frame_report_free(&report);
}

struct image {
    const struct query *query;
    const struct frame_series *series;
    size_t index;
    uint64_t width, height;
};

static bool add_rows(void *context, const struct event *event) {
    struct image *image = context;
    struct buffer *pixels = &image->query->request->bytes;
    uint64_t width = event_value(event, 0), height = event_value(event, 1),
             row = event_value(event, 2);
    if (trace_track(image->query->trace, event->track)->process != image->series->process ||
        frame_after(image->series, event->time) - event_value(event, 3) != image->index || !width ||
        width > ZTRACE__PICTURE_SIDE || height > ZTRACE__PICTURE_SIDE || row >= height)
        return true;
    if (!pixels->size) {
        image->width = width;
        image->height = height;
        pixels->size = (size_t)(3 * width * height);
        pixels->data = allocate(pixels->capacity = pixels->size + 1, 1);
    }
    if (width == image->width && height == image->height)
        ztrace__get_band(ztrace__text_of(event->text, event->text_size), width, height, row,
                         (uint8_t *)pixels->data + 3 * width * row);
    return true;
}

void answer_image(struct query *query) {
    struct image image = {query, query_series(query), 0, 0, 0};
    if (!query_frame(query, image.series, &image.index))
        return;
    struct time_range around = frames_around(image.series, image.index, 0, MAX_IMAGE_DELAY);
    if (image.index + MAX_IMAGE_DELAY >= image.series->frames.count)
        around.to = INT64_MAX;
    struct scan scan = scan_for(&query->scan, &image);
    scan.filter = (struct filter){.ranges = &around, .range_count = 1};
    scan.kinds = KIND_BIT(ZTRACE__FRAME_IMAGE);
    scan_events(query->trace, &scan, add_rows);
    json_uint(query->json, "width", image.width);
    json_uint(query->json, "height", image.height);
}
