/* The timeline's index: small, and no different to look at than the bars themselves. */
#include "support/test.h"
#include "tool/serve/layer.h"

#include <math.h>

/* Bursts and lulls whose pace differs by up to ten thousand times, with a rare long bar. */
static bar_array random_bars(uint64_t seed, size_t count) {
    bar_array bars = {0};
    int64_t time = 0, pace = 10;
    for (size_t i = 0; i < count; i++) {
        if (next_random(&seed) % 20000 == 0)
            pace = (int64_t)pow(10, 1 + (double)(next_random(&seed) % 5));
        int64_t length = 1 + (int64_t)(next_random(&seed) % (uint64_t)pace);
        length *= next_random(&seed) % 5000 ? 1 : 3000;
        array_push(&bars, (struct bar){time, time + length, (uint32_t)i, 0, {0}});
        time += length + (int64_t)(next_random(&seed) % (uint64_t)pace);
    }
    return bars;
}

static struct lane *index_bars(const bar_array *bars, size_t runs, size_t expected) {
    struct lane *lane = layer_lane(layer_new(runs, expected, 1), 0);
    for (size_t i = 0; i < bars->count; i++)
        lane_add(lane, 0, &bars->items[i]);
    return lane;
}

static double busy_columns(const struct raster *raster, const struct grid *grid) {
    double busy = 0;
    for (uint32_t i = 0; raster->cells && i < grid->columns; i++)
        busy += raster->cells[i].busy;
    return busy;
}

/* Returns how many bars had to be read again. */
static size_t check_view(const bar_array *bars, const struct lane *lane, struct grid grid) {
    struct raster exact = {0}, indexed = {0};
    size_t read = 0;
    raster_add_runs(&exact, &grid, bars);
    raster_add_runs(&indexed, &grid, &lane->levels.items[0]);
    for (size_t i = 0; i < indexed.coarse.count; i++)
        for (size_t at = first_ending_after(bars, indexed.coarse.items[i].start + 1);
             at < bars->count && bars->items[at].end <= indexed.coarse.items[i].end; at++, read++)
            raster_refine(&indexed, &grid, &bars->items[at]);
    CHECK_EQ(indexed.wide.count, exact.wide.count);
    CHECK(fabs(busy_columns(&indexed, &grid) - busy_columns(&exact, &grid)) < 3);
    for (uint32_t i = 0; exact.cells && i < grid.columns; i++)
        CHECK(indexed.cells[i].longest >= exact.cells[i].longest);
    raster_free(&exact);
    raster_free(&indexed);
    return read;
}

TEST(lane_index_draws_like_the_bars_at_every_zoom) {
    for (uint64_t seed = 1; seed <= 2; seed++) {
        bar_array bars = random_bars(seed, 400000);
        struct lane *lane = index_bars(&bars, 20000, bars.count);
        CHECK_BETWEEN(lane->levels.items[0].count, 10000, 25000);
        for (int zoom = 0; zoom < 28; zoom++) {
            double step = ldexp(1, zoom);
            double middle =
                (double)bars.items[next_random(&(uint64_t){seed + (uint64_t)zoom}) % bars.count]
                    .start;
            size_t read = check_view(&bars, lane, grid_of(0, middle - step * 250, step, 500));
            CHECK_BETWEEN(read, 0, bars.count / 10);
        }
        array_free(&bars);
    }
}

TEST(lane_index_covers_as_much_with_its_coarse_runs_as_they_are) {
    bar_array bars = random_bars(4, 20000);
    struct raster exact = {0}, rough = {0};
    struct grid grid = grid_of(0, 0, (double)array_last(&bars)->end / 500, 500);
    raster_add_runs(&exact, &grid, &bars);
    raster_add_runs(&rough, &grid, index_bars(&bars, 50, bars.count)->levels.items);
    CHECK(rough.coarse.count);
    raster_accept_coarse(&rough, &grid);
    double missed = busy_columns(&exact, &grid) - busy_columns(&rough, &grid);
    for (size_t i = 0; i < exact.wide.count; i++)
        missed += (double)bar_length(&exact.wide.items[i]) / grid.step;
    for (size_t i = 0; i < rough.wide.count; i++)
        missed -= (double)bar_length(&rough.wide.items[i]) / grid.step;
    CHECK(!rough.coarse.count && fabs(missed) < 0.1);
}

TEST(lane_index_keeps_near_its_allowance_when_bars_are_far_more_than_expected) {
    bar_array bars = random_bars(3, 400000);
    CHECK_BETWEEN(index_bars(&bars, 5000, 0)->levels.items[0].count, 5000, 9000);
    array_free(&bars);
}

TEST(lane_index_spreads_its_runs_evenly_over_thousands_of_levels) {
    struct lane *lane = layer_lane(layer_new(400000, 3000 * 1000, 1), 0);
    for (int64_t start = 0; start < 1000 * 100000; start += 100000)
        for (uint32_t level = 3000; level--;)
            lane_add(lane, level,
                     &(struct bar){start + 10 * level, start + 90000 - 10 * level, 1, 0, {0}});
    const bar_array *runs = lane->levels.items;
    CHECK_BETWEEN(runs->count * 3000, 300000, 460000);
    for (size_t i = 0; i < runs->count; i++)
        CHECK_BETWEEN(bar_length(&runs->items[i]), 1, 20 * 100000);
}

TEST(curve_keeps_a_spike_among_a_million_points) {
    struct layer *layer = layer_new(400000, 0, 0);
    struct curve which = {.site = 1};
    for (int64_t time = 0; time < 1000000; time++)
        layer_add_point(layer, &which, time, time == 123457 ? 99 : time == 777777 ? NAN : 1);
    const struct curve *curve = layer_find_curve(layer, curve_id(&which));
    CHECK_BETWEEN(curve->points.count, 100000, 400000);
    struct grid grid = grid_of(0, 0, 10000, 100);
    point_array shown = {0};
    for (size_t i = 0; i < curve->points.count; i++)
        points_add(&shown, &grid, curve->points.items[i]);
    CHECK_EQ(shown.count, 100);
    for (size_t i = 0; i < shown.count; i++)
        CHECK(shown.items[i].low == 1 && shown.items[i].high == (i == 12 ? 99 : 1));
    array_free(&shown);
    layer_free(layer);
}
