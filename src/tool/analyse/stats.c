#include "tool/analyse/stats.h"

#include "tool/analyse/categories.h"
#include "tool/analyse/instances.h"
#include "tool/base/text.h"

enum {
    CACHED_ROWS = 2000 /* with more, a batch's cache misses are best taken all at once */
};

/* What one worker has seen. */
struct tally {
    ARRAY(struct zone_stats) rows;
    ARRAY(uint32_t) by_site; /* 1 + the row's index, unless grouped */
    struct map by_group;     /* site and group -> 1 + the row's index */
    struct interner labels;
    struct buffer text;
};

struct inner {
    uint64_t count, self;
};

/* By depth: the zones that have ended inside the one open above it. */
typedef ARRAY(struct inner) nesting;

struct collector {
    const struct trace *trace;
    struct coverage time;
    enum grouping grouping;
    const char *key;
    bool sees_parents; /* no filter keeps a zone without those around it */
    bool shows_stalls;
    struct tally *by_worker;
    nesting *by_track;
};

static ZTRACE__NOINLINE uint32_t add_row(struct tally *tally, uint32_t site, uint32_t group) {
    array_push(&tally->rows, (struct zone_stats){.site = site, .group = group});
    return (uint32_t)tally->rows.count;
}

static struct zone_stats *row_at(struct tally *tally, uint32_t site, uint32_t group) {
    uint64_t *number = map_at(&tally->by_group, pair_key(site, group));
    if (!*number)
        *number = add_row(tally, site, group);
    return &tally->rows.items[*number - 1];
}

/* by_site must reach the site. */
static inline struct zone_stats *row_of_site(struct tally *tally, uint32_t site) {
    uint32_t *number = &tally->by_site.items[site];
    if (ZTRACE__UNLIKELY(!*number))
        *number = add_row(tally, site, 0);
    return &tally->rows.items[*number - 1];
}

/* A zone's texts are joined; of several values with the key, the last counts. */
static uint32_t label_of(const struct collector *collector, struct tally *tally,
                         const struct zone *zone) {
    bool by_text = collector->grouping == GROUP_TEXT;
    tally->text.size = 0;
    for (size_t i = 0; i < zone->annotation_count; i++) {
        const struct event *event = &zone->annotations[i];
        if (event->kind != (by_text ? ZTRACE__ZONE_TEXT : ZTRACE__ZONE_VALUE))
            continue;
        if (by_text)
            buffer_text(&tally->text, tally->text.size ? "; " : "");
        else if (text_equal_ignoring_case(trace_site(collector->trace, event->site)->name,
                                          collector->key))
            tally->text.size = 0;
        else
            continue;
        annotation_describe(collector->trace, event, &tally->text);
    }
    return intern(&tally->labels, tally->text.data, tally->text.size);
}

/* Unless the grouping has labels. */
static uint32_t group_of(enum grouping grouping, uint32_t track, const struct zone *zone) {
    return grouping == GROUP_THREAD   ? track
           : grouping == GROUP_PARENT ? zone->parent_site
                                      : zone->stack;
}

static struct zone_stats *grouped_row(const struct collector *collector, struct tally *tally,
                                      uint32_t track, const struct zone *zone) {
    return row_at(tally, zone->site,
                  grouping_has_labels(collector->grouping)
                      ? label_of(collector, tally, zone)
                      : group_of(collector->grouping, track, zone));
}

static void add_incomplete(struct zone_stats *row, const struct zone *zone, int64_t inside) {
    count_up(zone->flags & ZONE_UNFINISHED ? &row->unfinished : &row->skipped, 1);
    row->incomplete_time = add_clamped(row->incomplete_time, inside);
}

/* Returns what lies inside this zone. */
static inline struct inner pass_up(nesting *ended, const struct zone *zone) {
    array_extend(ended, (size_t)zone->depth + 2);
    struct inner *level = &ended->items[zone->depth], inner = level[1];
    level[1] = (struct inner){0};
    level->count += inner.count + 1;
    level->self += inner.self + (uint64_t)zone->self;
    return inner;
}

/* Inlined twice, so that the usual case tests none of the options for each zone. */
ZTRACE__INLINE void add_zones_to(const struct collector *collector, struct tally *tally,
                                 uint32_t track, const struct zone *zones, size_t count,
                                 bool plain) {
    bool grouped = !plain && collector->grouping != GROUP_NONE;
    bool timed = plain || !track_has_explicit_times(trace_track(collector->trace, track));
    bool nests = plain || (timed && collector->sees_parents);
    bool stalls = nests && collector->shows_stalls;
    nesting ended = collector->by_track[track];
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        struct zone_stats *row =
            grouped ? grouped_row(collector, tally, track, zone) : row_of_site(tally, zone->site);
        int64_t duration = zone_duration(zone);
        int64_t inside = plain ? duration : covered(&collector->time, zone->start, zone->end);
        struct inner inner = nests ? pass_up(&ended, zone) : (struct inner){0};
        if (ZTRACE__UNLIKELY(zone->flags & ZONE_INCOMPLETE)) {
            add_incomplete(row, zone, inside);
            continue;
        }
        int64_t outermost = zone->flags & ZONE_RECURSIVE ? 0 : -1; /* a mask: no branch to miss */
        row->total = add_clamped(row->total, inside & outermost);
        row->clock_reads += (2 * inner.count + timed) & (uint64_t)outermost;
        int64_t stalled = (int64_t)((uint64_t)inside - (uint64_t)zone->self - inner.self);
        if (ZTRACE__UNLIKELY(stalls && stalled > 0))
            row->stalled = add_clamped(row->stalled, stalled & outermost);
        row->self = add_clamped(row->self, zone->self);
        histogram_add(&row->durations, duration);
    }
    collector->by_track[track] = ended;
}

static void prefetch_rows(struct tally *tally, enum grouping grouping, uint32_t track,
                          const struct zone *zones, size_t count) {
    for (const struct zone *zone = zones; zone < zones + count; zone++)
        if (grouping == GROUP_NONE)
            histogram_prefetch(&row_of_site(tally, zone->site)->durations, zone_duration(zone));
        else
            map_prefetch(&tally->by_group, pair_key(zone->site, group_of(grouping, track, zone)));
}

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    const struct collector *collector = context;
    struct tally *tally = &collector->by_worker[worker];
    uint32_t sites = collector->grouping == GROUP_NONE ? trace_site_count(collector->trace) : 0;
    array_extend(&tally->by_site, sites);
    if (tally->rows.count > CACHED_ROWS && !grouping_has_labels(collector->grouping))
        prefetch_rows(tally, collector->grouping, track, zones, count);
    if (collector->grouping == GROUP_NONE && !collector->time.count && collector->sees_parents &&
        !track_has_explicit_times(trace_track(collector->trace, track)))
        add_zones_to(collector, tally, track, zones, count, true);
    else
        add_zones_to(collector, tally, track, zones, count, false);
    return true;
}

static void merge_row(struct zone_stats *into, struct zone_stats *from) {
    histogram_merge(&into->durations, &from->durations);
    into->total = add_clamped(into->total, from->total);
    into->self = add_clamped(into->self, from->self);
    into->clock_reads += from->clock_reads;
    into->stalled = add_clamped(into->stalled, from->stalled);
    count_up(&into->unfinished, from->unfinished);
    count_up(&into->skipped, from->skipped);
    into->incomplete_time = add_clamped(into->incomplete_time, from->incomplete_time);
}

static void tally_free(struct tally *tally) {
    array_free(&tally->rows);
    array_free(&tally->by_site);
    map_free(&tally->by_group);
    interner_free(&tally->labels);
    buffer_free(&tally->text);
}

/* The smaller goes into the larger, so that one busy thread's rows are never copied. */
static void merge_tally(struct tally *into, struct tally *from, enum grouping grouping) {
    if (from->rows.count > into->rows.count)
        swap_items(into, from, sizeof *into);
    array_extend(&into->by_site, from->by_site.count);
    for (size_t i = 0; i < from->rows.count; i++) {
        struct zone_stats *row = &from->rows.items[i];
        if (grouping_has_labels(grouping)) {
            const struct interned *label = &from->labels.strings.items[row->group];
            row->group = intern(&into->labels, label->bytes, label->size);
        }
        merge_row(grouping == GROUP_NONE ? row_of_site(into, row->site)
                                         : row_at(into, row->site, row->group),
                  row);
    }
    tally_free(from);
}

/* Takes the tally's rows and labels, and frees the rest. */
static struct stats stats_of(struct tally *tally, enum grouping grouping) {
    struct stats stats = {.rows = {tally->rows.items, tally->rows.count, tally->rows.capacity},
                          .grouping = grouping};
    swap_items(&stats.labels, &tally->labels, sizeof stats.labels);
    tally->rows.items = NULL;
    tally_free(tally);
    for (size_t i = 0; i < stats.rows.count; i++) {
        stats.self = add_clamped(stats.self, stats.rows.items[i].self);
        stats.count += stats.rows.items[i].durations.count;
    }
    return stats;
}

static struct stats collect(struct trace *trace, const struct scan *scan, enum grouping grouping,
                            const char *key) {
    const struct filter *filter = &scan->filter;
    struct collector collector = {
        .trace = trace, .time = coverage_of(filter), .grouping = grouping, .key = key};
    collector.sees_parents = !filter->name_count && !filter->condition_count;
    collector.shows_stalls = shows_stalls(trace, filter);
    collector.by_worker = allocate(scan_workers(), sizeof *collector.by_worker);
    collector.by_track = allocate(trace_track_count(trace), sizeof *collector.by_track);
    for (unsigned worker = 0; worker < scan_workers(); worker++)
        intern_text(&collector.by_worker[worker].labels, "");
    struct scan own = scan_for(scan, &collector);
    own.without_annotations = grouping != GROUP_TEXT && grouping != GROUP_VALUE;
    scan_zones(trace, &own, add_zones);
    for (unsigned worker = 1; worker < scan_workers(); worker++)
        merge_tally(collector.by_worker, &collector.by_worker[worker], grouping);
    struct stats stats = stats_of(collector.by_worker, grouping);
    for (uint32_t track = 0; track < trace_track_count(trace); track++)
        array_free(&collector.by_track[track]);
    free(collector.by_track);
    free(collector.by_worker);
    coverage_free(&collector.time);
    return stats;
}

static struct stats collect_categories(struct trace *trace, const struct scan *scan) {
    struct stats sites = collect(trace, scan, GROUP_NONE, NULL);
    struct tally tally = {0};
    intern_text(&tally.labels, "");
    for (size_t i = 0; i < sites.rows.count; i++) {
        struct zone_stats *row = &sites.rows.items[i];
        merge_row(
            row_at(&tally, 0, intern_text(&tally.labels, trace_site(trace, row->site)->category)),
            row);
    }
    stats_free(&sites);
    struct stats stats = stats_of(&tally, GROUP_CATEGORY);
    int64_t *totals = category_totals(trace, scan, &stats.labels);
    for (struct zone_stats *row = stats.rows.items; row < stats.rows.items + stats.rows.count;
         row++) {
        row->total = totals[row->group];
        row->clock_reads = 0;
        row->stalled = 0;
    }
    free(totals);
    return stats;
}

struct stats stats_collect(struct trace *trace, const struct scan *scan, enum grouping grouping,
                           const char *key) {
    return grouping == GROUP_CATEGORY ? collect_categories(trace, scan)
                                      : collect(trace, scan, grouping, key);
}

void stats_free(struct stats *stats) {
    for (size_t i = 0; i < stats->rows.count; i++)
        histogram_free(&stats->rows.items[i].durations);
    array_free(&stats->rows);
    interner_free(&stats->labels);
}

int64_t tracer_time(const struct trace *trace, uint64_t clock_reads, int64_t stalled,
                    int64_t total) {
    double time = (double)clock_reads * trace_process(trace, 0)->zone_cost / 2 + (double)stalled;
    return time >= (double)total ? total : time > 0 ? (int64_t)time : 0;
}

bool shows_stalls(const struct trace *trace, const struct filter *filter) {
    return trace_kinds(trace) & KIND_BIT(ZTRACE__STALL) && filter_keeps_children(filter);
}

bool track_has_explicit_times(const struct track *track) {
    return track->kind == TRACK_CUSTOM || track->kind == TRACK_GPU || track->kind == TRACK_SPANS;
}
