#include "tool/serve/shortlist.h"

#include "tool/base/heap.h"
#include "tool/base/units.h"

enum {
    MAX_RANGES = 20000
};

struct sieve {
    const struct wanted_zones *wanted;
    struct time_range range;
    min_heap longest; /* of the zones that are known to match */
    struct shortlist list;
};

typedef void run_visitor(struct sieve *sieve, const struct bar *run);

/* A little less than the length of its longest zone, of which a float has lost the last digits. */
static int64_t known_length(const struct bar *run) {
    double length = run_longest(run);
    return length > 0 ? (int64_t)(length * (1 - 1e-6)) : 0;
}

static void raise_least(struct sieve *sieve, const struct bar *run) {
    const struct wanted_zones *wanted = sieve->wanted;
    if (run->start < sieve->range.from || run->end >= sieve->range.to ||
        run->flags & ZONE_INCOMPLETE || run_longest(run) * (1 + 1e-6) > (double)wanted->longest ||
        !wanted->site_fits(wanted->context, run->label))
        return;
    heap_push(&sieve->longest, known_length(run), 0);
    if (sieve->longest.count > wanted->count)
        heap_pop(&sieve->longest);
    if (sieve->longest.count == wanted->count)
        sieve->list.least = sieve->longest.items->key;
}

/* One moment of a zone is enough for a scan to find it. */
static void add_range(struct sieve *sieve, const struct bar *run) {
    int64_t from = ZTRACE__MAX(run->start, sieve->range.from);
    bool merged = run->flags & BAR_MERGED;
    int64_t to = ZTRACE__MIN(add_clamped(merged ? run->end : from, 1), sieve->range.to);
    if (sieve->list.ranges.count <= MAX_RANGES &&
        (merged || sieve->wanted->site_fits(sieve->wanted->context, run->label)))
        array_push(&sieve->list.ranges, (struct time_range){from, to});
}

static void sift_runs(struct sieve *sieve, const bar_array *runs, run_visitor *visit) {
    for (size_t i = first_ending_after(runs, sieve->range.from);
         i < runs->count && runs->items[i].start < sieve->range.to; i++)
        if (run_longest(&runs->items[i]) >= (float)sieve->list.least)
            visit(sieve, &runs->items[i]);
}

/* Returns whether the index has all the zones. */
static bool sift(struct sieve *sieve, const struct layer *layer, run_visitor *visit) {
    const struct wanted_zones *wanted = sieve->wanted;
    for (size_t i = 0; i < layer->lanes.count; i++) {
        const struct lane *lane = layer->lanes.items[i];
        if (lane_kind(lane->id) != LANE_ZONES ||
            (wanted->track >= 0 && lane_owner(lane->id) != wanted->track))
            continue;
        if (lane->too_deep)
            return false;
        size_t before = sieve->list.ranges.count;
        for (size_t level = 0; level < lane->levels.count; level++)
            if (wanted->level < 0 || level == (uint64_t)wanted->level)
                sift_runs(sieve, &lane->levels.items[level], visit);
        if (sieve->list.ranges.count > before)
            array_push(&sieve->list.tracks, lane_owner(lane->id));
    }
    return true;
}

struct shortlist shortlist_make(const struct query *query, const struct wanted_zones *wanted) {
    const struct layer *layer = query->session->layers[LAYER_ZONES];
    struct sieve sieve = {wanted, .range = {INT64_MIN, INT64_MAX}};
    if (query->ranges.count)
        sieve.range = *query->ranges.items;
    if (query->session->settled && query->ranges.count <= 1 && sift(&sieve, layer, raise_least))
        sift(&sieve, layer, add_range);
    if (sieve.list.ranges.count > MAX_RANGES)
        array_free(&sieve.list.ranges);
    ranges_join(&sieve.list.ranges);
    array_free(&sieve.longest);
    return sieve.list;
}

struct scan shortlist_scan(const struct shortlist *list, struct scan scan) {
    if (list->ranges.count) {
        scan.filter.ranges = list->ranges.items;
        scan.filter.range_count = list->ranges.count;
        scan.filter.tracks = list->tracks.items;
        scan.filter.track_count = list->tracks.count;
    }
    return scan;
}

void shortlist_free(struct shortlist *list) {
    array_free(&list->ranges);
    array_free(&list->tracks);
}
