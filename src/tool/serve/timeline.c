/* The visible part of the timeline. Most comes from the index, and where that is too coarse for
 * the zoom, from the trace itself. */
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/serve/answers.h"
#include "tool/serve/event_lanes.h"

#include <math.h>

enum {
    MAX_SHOWN_LANES = 512,
    MAX_SHOWN_LEVELS = 1024,
    MAX_SHOWN_PLOTS = 128,
    SMALL_GAP = 64,           /* runs on each level */
    MOST_TO_REFINE = 8000000, /* bars */
    QUICK_ZONES = 4000000     /* read straight from the trace while the index is unfinished */
};

/* The levels of one lane that the page asked for. */
struct band {
    const struct query *query;
    const struct grid *grid;
    uint64_t lane;
    uint32_t first, count;
    struct raster *rasters;
};

static struct lane *find_lane(const struct session *session, uint64_t id) {
    bool with_zones = lane_kind(id) == LANE_ZONES || lane_kind(id) == LANE_STALLS;
    enum layer_kind layer = lane_is_sampled(id) ? LAYER_SAMPLES : LAYER_EVENTS;
    return layer_find_lane(session->layers[with_zones ? LAYER_ZONES : layer], id);
}

static void add_frames(struct band *band) {
    const struct frames *frames = &band->query->session->frames;
    if (lane_owner(band->lane) >= frames->series.count)
        return;
    const struct frame_series *series = &frames->series.items[lane_owner(band->lane)];
    struct label label = {TONE_LINE, 0, *series->name ? series->name : "Frame"};
    struct bar bar = {.label = label_number(&band->query->session->labels, label)};
    for (size_t i = frame_after(series, band->grid->range.from);
         i < series->frames.count && series->frames.items[i].from <= band->grid->range.to; i++) {
        bar.start = series->frames.items[i].from;
        bar.end = series->frames.items[i].to;
        bar.extra = (uint32_t)i + 1;
        raster_add(band->rasters, band->grid, &bar);
    }
}

/* About how many bars, of all levels, would be read to refine the runs that are too coarse. */
static double cost_to_refine(const struct band *band, const struct lane *lane) {
    struct time_range shown = band->grid->range;
    double share = 0, runs = 0;
    for (const struct raster *raster = band->rasters; raster < band->rasters + band->count;
         raster++) {
        double coarse = 0;
        for (size_t i = 0; i < raster->coarse.count; i++)
            coarse += (double)bar_length(&raster->coarse.items[i]);
        share = fmax(share, coarse / (band->grid->step * band->grid->columns));
    }
    for (size_t level = 0; share > 0 && level < lane->levels.count; level++)
        runs += (double)(first_ending_after(&lane->levels.items[level], shown.to) -
                         first_ending_after(&lane->levels.items[level], shown.from));
    return fmin(share, 1) * runs * lane->budget->ratio;
}

static void add_indexed(struct band *band, struct lane *lane) {
    pthread_mutex_lock(&lane->lock);
    for (uint32_t i = 0, level = band->first; i < band->count && level < lane->levels.count;
         i++, level++) {
        raster_add_runs(&band->rasters[i], band->grid, &lane->levels.items[level]);
        if (level < lane->open.count && lane->open.items[level].flags)
            raster_add(&band->rasters[i], band->grid, &lane->open.items[level]);
    }
    /* Thousands of levels share the runs so thinly that even the whole trace is too close. */
    if (cost_to_refine(band, lane) > MOST_TO_REFINE)
        for (uint32_t i = 0; i < band->count; i++)
            raster_accept_coarse(&band->rasters[i], band->grid);
    pthread_mutex_unlock(&lane->lock);
}

static bool reads_straight(const struct band *band) {
    const struct session *session = band->query->session;
    double whole = (double)trace_end(session->trace) - (double)session->origin;
    double share = fmin(1, band->grid->step * band->grid->columns / (whole + 1));
    return lane_kind(band->lane) == LANE_ZONES && !session->zones_indexed &&
           share * (double)session_zone_count(session) < QUICK_ZONES;
}

static void refine_bar(void *context, uint64_t lane, uint32_t level, const struct bar *bar) {
    struct band *band = context;
    if (lane == band->lane && level - band->first < band->count)
        raster_refine(&band->rasters[level - band->first], band->grid, bar);
}

static bool refine_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                         size_t count) {
    (void)worker, (void)track;
    struct band *band = context;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        if (zone->depth - band->first < band->count) {
            struct bar bar = zone_bar(zone);
            raster_refine(&band->rasters[zone->depth - band->first], band->grid, &bar);
        }
    }
    return true;
}

static uint64_t runs_between(const struct band *band, int64_t from, int64_t to) {
    uint32_t first = (uint32_t)fmin(fmax(grid_position(band->grid, from), 0), MAX_COLUMNS);
    double last = fmin(grid_position(band->grid, to), band->grid->columns - 1);
    uint64_t runs = 0;
    for (const struct raster *raster = band->rasters; raster < band->rasters + band->count;
         raster++)
        for (uint32_t column = first; raster->cells && column <= last; column++)
            runs += raster->cells[column].runs;
    return runs;
}

/* The reader is quickest in chunks that lie wholly inside one range. */
static void close_small_gaps(const struct band *band, range_list *ranges) {
    size_t kept = ranges->count > 0;
    for (size_t i = 1; i < ranges->count; i++) {
        struct time_range *last = &ranges->items[kept - 1];
        if (runs_between(band, last->to, ranges->items[i].from) < SMALL_GAP * band->count)
            last->to = ranges->items[i].to;
        else
            ranges->items[kept++] = ranges->items[i];
    }
    ranges->count = kept;
}

static range_list coarse_ranges(const struct band *band) {
    range_list ranges = {0};
    for (const struct raster *raster = band->rasters; raster < band->rasters + band->count;
         raster++)
        for (size_t i = 0; i < raster->coarse.count; i++)
            array_push(&ranges, (struct time_range){raster->coarse.items[i].start,
                                                    add_clamped(raster->coarse.items[i].end, 1)});
    ranges_join(&ranges);
    close_small_gaps(band, &ranges);
    return ranges;
}

static void replay_zones(struct band *band, range_list *ranges) {
    range_list shown = {0};
    array_push(&shown, band->grid->range);
    ranges_intersect(ranges, &shown);
    array_free(&shown);
    uint32_t track = lane_owner(band->lane);
    struct scan scan = query_track_scan(band->query, &track, ranges->items);
    scan.filter.range_count = ranges->count;
    scan.context = band;
    if (ranges->count)
        scan_zones(band->query->trace, &scan, refine_zones);
}

static void refine(struct band *band) {
    range_list ranges = coarse_ranges(band);
    if (ranges.count && lane_kind(band->lane) == LANE_ZONES)
        replay_zones(band, &ranges);
    else if (ranges.count)
        (lane_is_sampled(band->lane) ? samples_replay : events_replay)(
            band->query->session, band->lane, &ranges, refine_bar, band);
    array_free(&ranges);
}

static int by_start(const void *first, const void *second) {
    return COMPARE(((const struct bar *)first)->start, ((const struct bar *)second)->start);
}

static void fill_band(struct band *band) {
    struct lane *lane = find_lane(band->query->session, band->lane);
    band->rasters = allocate(band->count, sizeof *band->rasters);
    if (lane_kind(band->lane) == LANE_FRAMES)
        add_frames(band);
    else if (lane && reads_straight(band))
        for (uint32_t i = 0; i < band->count; i++)
            array_push(&band->rasters[i].coarse,
                       (struct bar){.start = INT64_MIN, .end = INT64_MAX});
    else if (lane)
        add_indexed(band, lane);
    refine(band);
    for (uint32_t i = 0; i < band->count; i++)
        array_sort(&band->rasters[i].wide, by_start);
}

/* The labels that an answer uses, numbered from 0. Sites and other labels have separate ids. */
struct palette {
    struct map numbers; /* plus one */
    ARRAY(uint64_t) keys;
};

static uint32_t palette_number(struct palette *palette, uint64_t lane, uint32_t label) {
    uint64_t key = pair_key(lane_kind(lane) == LANE_ZONES, label);
    uint64_t *number = map_at(&palette->numbers, key);
    if (!*number) {
        array_push(&palette->keys, key);
        *number = palette->keys.count;
    }
    return (uint32_t)(*number - 1);
}

static void write_label(const struct query *query, uint64_t key, const char *pattern) {
    struct json *json = query->json;
    const struct site *site = key >> 32 ? trace_site(query->trace, (uint32_t)key) : NULL;
    struct label label = site ? (struct label){TONE_NAMED, (uint32_t)key, site->name}
                              : label_at(&query->session->labels, (uint32_t)key);
    json_object(json, NULL);
    write_name(json, "name", label.name);
    json_string(json, "tone", tone_name(label.tone));
    json_uint(json, "id", label.id);
    if (site && site_color(site))
        json_uint(json, "color", site_color(site));
    if (site && pattern && !glob_match(pattern, site->name))
        json_bool(json, "dimmed", true);
    json_end_object(json);
}

/* Each column is its label's number << 8 | its density, or 0 if it is empty. */
static void write_cells(const struct band *band, const struct cell *cells,
                        struct palette *palette) {
    uint32_t words[MAX_COLUMNS + 1] = {0};
    for (uint32_t i = 0; i < band->grid->columns; i++)
        if (cells[i].longest > 0)
            words[i] = palette_number(palette, band->lane, cells[i].label) << 8 |
                       (1 + (uint32_t)(254 * (cells[i].busy < 1 ? cells[i].busy : 1)));
    struct buffer *bytes = &band->query->request->bytes;
    json_uint(band->query->json, "cells", bytes->size);
    buffer_add(bytes, words, (band->grid->columns + 1) / 2 * 8); /* doubles may follow */
}

static void write_level(const struct band *band, uint32_t index, struct palette *palette) {
    struct json *json = band->query->json;
    const struct raster *raster = &band->rasters[index];
    json_object(json, NULL);
    json_uint(json, "lane", band->lane);
    json_uint(json, "level", band->first + index);
    json_array(json, "bars");
    for (size_t i = 0; i < raster->wide.count; i++) {
        const struct bar *bar = &raster->wide.items[i];
        write_time(band->query, NULL, bar->start);
        json_uint(json, NULL, bar_length(bar));
        json_uint(json, NULL, palette_number(palette, band->lane, bar->label));
        json_uint(json, NULL, bar->extra);
        json_uint(json, NULL, bar->flags);
    }
    json_end_array(json);
    if (raster->cells)
        write_cells(band, raster->cells, palette);
    else
        json_null(json, "cells");
    json_end_object(json);
}

static void write_band(struct band *band, struct palette *palette) {
    fill_band(band);
    for (uint32_t i = 0; i < band->count; i++) {
        if (band->rasters[i].cells || band->rasters[i].wide.count)
            write_level(band, i, palette);
        raster_free(&band->rasters[i]);
    }
    free(band->rasters);
}

/* "lanes" holds three numbers for each: its id, and the levels wanted as [first, end). */
static void write_lanes(const struct query *query, const struct grid *grid,
                        struct palette *palette) {
    uint64_t asked[3 * MAX_SHOWN_LANES], levels = 0;
    size_t count = request_list(query->request, "lanes", asked, 3 * MAX_SHOWN_LANES);
    json_array(query->json, "levels");
    for (const uint64_t *lane = asked; lane + 3 <= asked + count && !query_abandoned(query);
         lane += 3) {
        if (lane[1] >= lane[2] || lane[2] > MAX_LEVELS ||
            (levels += lane[2] - lane[1]) > MAX_SHOWN_LEVELS) {
            request_refuse(query->request, HTTP_BAD_REQUEST, "no or too many levels");
            return;
        }
        struct band band = {query, grid, lane[0], (uint32_t)lane[1], (uint32_t)(lane[2] - lane[1]),
                            NULL};
        write_band(&band, palette);
    }
    json_end_array(query->json);
}

static void write_plots(const struct query *query, const struct grid *grid) {
    uint64_t asked[MAX_SHOWN_PLOTS];
    size_t count = request_list(query->request, "plots", asked, MAX_SHOWN_PLOTS);
    json_array(query->json, "plots");
    for (size_t i = 0; i < count; i++)
        write_plot(query, grid, asked[i]);
    json_end_array(query->json);
}

void answer_timeline(struct query *query) {
    double step = request_number(query->request, "step", 0);
    int64_t columns = request_integer(query->request, "columns", 0);
    if (step < 1e-4 || columns < 1 || columns > MAX_COLUMNS) {
        request_refuse(query->request, HTTP_BAD_REQUEST, "step or columns is out of range");
        return;
    }
    struct grid grid = grid_of(query->session->origin, request_number(query->request, "from", 0),
                               step, (uint32_t)columns);
    struct palette palette = {0};
    write_lanes(query, &grid, &palette);
    write_plots(query, &grid);
    json_array(query->json, "labels");
    for (size_t i = 0; i < palette.keys.count; i++)
        write_label(query, palette.keys.items[i], query->pattern);
    json_end_array(query->json);
    map_free(&palette.numbers);
    array_free(&palette.keys);
}
