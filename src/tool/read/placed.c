/* Makes zones of the calls that place them on custom, GPU and span tracks. Their times may come in
 * any order, so unlike all else they are kept in memory, sorted. */
#include "tool/base/heap.h"
#include "tool/base/units.h"
#include "tool/read/merge.h"
#include "tool/read/notes.h"

enum {
    /* Flags of a zone while they are gathered. */
    NO_START = 8,
    ON_GPU_CLOCK = 16,
    HAS_END = 32,                  /* though it is unfinished */
    CALIBRATION_SPAN_NS = 10000000 /* a shorter one says more about noise than about drift */
};

struct placer {
    struct trace *trace;
    struct run *run;
    struct map innermost, spans; /* an open zone's index + 1, by track and by id */
    struct map queries;          /* (a zone's index + 1) * 2, + 1 for its end */
    struct map gpu_clocks;       /* by track */
    uint64_t unmatched, backwards, untimed;
    bool full;
};

static uint32_t span_track(struct placer *placer) {
    struct run *run = placer->run;
    if (run->span_track == TRACE_NONE)
        run->span_track = add_track(placer->trace, run, TRACK_SPANS, "async spans");
    return run->span_track;
}

static struct placed_zone *zone_at(const struct placer *placer, uint32_t track, uint64_t number) {
    return &track_record(placer->trace, track)->placed.items[number - 1];
}

/* Until it ends, a zone's `parent` is the open one that it hides. Returns its index + 1. */
static uint64_t begin_zone(struct placer *placer, uint32_t track, uint64_t *open,
                           const struct event *event, int64_t start, uint64_t id) {
    struct track_record *record = track_record(placer->trace, track);
    struct placed_zone zone = {.start = start,
                               .called_at = event->time,
                               .id = id,
                               .site = site_renamed(placer->trace, event->site,
                                                    ztrace__text_of(event->text, event->text_size)),
                               .stack = event->stack,
                               .parent = (uint32_t)*open,
                               .caller = event->track,
                               .caller_site = event->zone_site,
                               .order = (uint32_t)record->placed.count,
                               .flags = ZONE_UNFINISHED};
    array_push(&record->placed, zone);
    placer->full = !--placer->trace->placed_room;
    return *open = record->placed.count;
}

/* Returns the index + 1 of the zone that ends, or 0. */
static uint64_t leave_zone(struct placer *placer, uint32_t track, struct map *open, uint64_t key) {
    uint64_t number = map_get(open, key);
    placer->unmatched += !number;
    if (number && zone_at(placer, track, number)->parent)
        *map_at(open, key) = zone_at(placer, track, number)->parent;
    else
        map_remove(open, key);
    return number;
}

static void end_zone(struct placer *placer, uint32_t track, uint64_t number, int64_t end) {
    if (number) {
        zone_at(placer, track, number)->end = end;
        zone_at(placer, track, number)->flags &= (uint16_t)~ZONE_UNFINISHED;
    }
}

static struct clock *gpu_clock(struct placer *placer, uint32_t track) {
    uint64_t *clock = map_at(&placer->gpu_clocks, track);
    *clock = *clock ? *clock : (uintptr_t)allocate(1, sizeof(struct clock));
    return (struct clock *)(uintptr_t)*clock;
}

static void take_gpu_time(struct placer *placer, uint32_t track, uint64_t key, uint64_t time) {
    uint64_t query = map_get(&placer->queries, key);
    map_remove(&placer->queries, key);
    if (query % 2) {
        end_zone(placer, track, query / 2, (int64_t)time);
    } else if (query) {
        zone_at(placer, track, query / 2)->start = (int64_t)time;
        zone_at(placer, track, query / 2)->flags &= (uint16_t)~NO_START;
    }
}

static void take_gpu_call(struct placer *placer, uint32_t track, const struct event *event) {
    uint64_t query = event_value(event, 1), key = ztrace__mix(ztrace__mix(0, track), query), number;
    if (event->kind == ZTRACE__GPU_BEGIN) {
        number = begin_zone(placer, track, map_at(&placer->innermost, track), event, 0, query);
        zone_at(placer, track, number)->flags |= NO_START | ON_GPU_CLOCK;
        *map_at(&placer->queries, key) = number * 2;
    } else if (event->kind == ZTRACE__GPU_END) {
        number = leave_zone(placer, track, &placer->innermost, track);
        if (number && (zone_at(placer, track, number)->flags & ON_GPU_CLOCK))
            *map_at(&placer->queries, key) = number * 2 + 1;
    } else if (event->kind == ZTRACE__GPU_TIME) {
        take_gpu_time(placer, track, key, event_value(event, 2));
    } else {
        clock_add_pair(gpu_clock(placer, track), query,
                       event_value(event, 2) - (uint64_t)placer->run->clock.shift);
    }
}

static void take_whole_zone(struct placer *placer, const struct event *event) {
    const struct run *run = placer->run;
    uint64_t id = event_value(event, ZTRACE__PLACED_TRACK), open = 0;
    uint32_t track = id ? track_of_custom(run, id) : span_track(placer);
    if (track == TRACE_NONE)
        return;
    int64_t start = event->time, lead = (int64_t)event_value(event, ZTRACE__PLACED_LEAD);
    struct placed_zone *zone = zone_at(
        placer, track,
        begin_zone(placer, track, &open, event, start, event_value(event, ZTRACE__PLACED_ID)));
    zone->end =
        start + (int64_t)ZTRACE__MIN(event_value(event, ZTRACE__PLACED_DURATION), MONOTONIC_LIMIT);
    zone->flags = event_value(event, ZTRACE__PLACED_UNFINISHED) ? ZONE_UNFINISHED | HAS_END : 0;
    zone->called_at = start - lead % (int64_t)MONOTONIC_LIMIT;
    zone->caller = track_of_stream(run, event_value(event, ZTRACE__PLACED_STREAM));
    zone->caller_site = site_of(placer->trace, run, event_value(event, ZTRACE__PLACED_INSIDE));
}

static bool take_call(void *context, const struct event *event) {
    struct placer *placer = context;
    uint64_t first = event_value(event, 0);
    uint32_t track = (uint32_t)first;
    int64_t time = (int64_t)event_value(event, 1);
    if (event->kind == ZTRACE__PLACED_ZONE)
        take_whole_zone(placer, event);
    else if (event->kind == ZTRACE__SPAN_BEGIN)
        begin_zone(placer, span_track(placer), map_at(&placer->spans, first), event, event->time,
                   first);
    else if (event->kind == ZTRACE__SPAN_END)
        end_zone(placer, placer->run->span_track,
                 leave_zone(placer, placer->run->span_track, &placer->spans, first), event->time);
    else if (track == TRACE_NONE)
        placer->unmatched++;
    else if (event->kind == ZTRACE__TRACK_BEGIN)
        begin_zone(placer, track, map_at(&placer->innermost, track), event, time, 0);
    else if (event->kind == ZTRACE__TRACK_END)
        end_zone(placer, track, leave_zone(placer, track, &placer->innermost, track), time);
    else
        take_gpu_call(placer, track, event);
    return !placer->full;
}

/* Without a calibration, the first zone is taken to have run as it was submitted. */
static const struct clock *fit_gpu_clock(struct placer *placer, uint32_t track,
                                         const struct placed_zone *first) {
    struct clock *clock = gpu_clock(placer, track);
    if (clock->lines.count)
        return clock;
    clock->shift = placer->run->clock.shift;
    if (!clock->pairs.count) {
        add_passing_note(placer->trace, "%s: the clock of \"%s\" was never calibrated",
                         placer->run->process.path, trace_track(placer->trace, track)->name);
        clock_add_pair(clock, (uint64_t)first->start, (uint64_t)(first->called_at - clock->shift));
    }
    if (clock->pairs.count &&
        array_last(&clock->pairs)->ns - clock->pairs.items->ns < CALIBRATION_SPAN_NS)
        clock->pairs.count = 1;
    clock_fit(clock, false);
    return clock;
}

/* Returns whether the zone has a place in time. */
static bool fix_times(struct placer *placer, uint32_t track, struct placed_zone *zone) {
    if (zone->flags & NO_START) {
        placer->untimed++;
        return false;
    }
    if (zone->flags & ON_GPU_CLOCK) {
        const struct clock *clock = fit_gpu_clock(placer, track, zone);
        zone->start = clock_time(clock, (uint64_t)zone->start);
        zone->end = clock_time(clock, (uint64_t)zone->end);
    }
    if ((zone->flags & (ZONE_UNFINISHED | HAS_END)) == ZONE_UNFINISHED)
        zone->end = ZTRACE__MAX(zone->start, placer->run->record_end);
    placer->backwards += zone->end < zone->start;
    zone->end = ZTRACE__MAX(zone->start, zone->end);
    zone->flags &= ZONE_UNFINISHED;
    zone->parent = 0;
    return true;
}

static int compare_zones(const void *left, const void *right) {
    const struct placed_zone *a = left, *b = right;
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->end != b->end ? COMPARE(b->end, a->end) : COMPARE(a->order, b->order);
}

/* `outermost` has, by site, the end of the finished zone that its total has counted last. */
static void nest_in(struct placed_zone *zone, uint32_t parent, struct map *outermost) {
    uint64_t *counted = map_find(outermost, zone->site);
    zone->parent = parent;
    if (parent && counted && zone->end <= (int64_t)*counted)
        zone->flags |= ZONE_RECURSIVE;
    else if (!(zone->flags & ZONE_UNFINISHED))
        *map_at(outermost, zone->site) = (uint64_t)zone->end;
}

/* Each zone takes the first free lane. Where zones nest, that is their depth. */
static void assign_lanes(struct track_record *record) {
    struct placed_zone *zones = record->placed.items;
    min_heap ends = {0}, free_lanes = {0};
    ARRAY(uint32_t) holders = {0};
    struct map outermost = {0};
    bool are_spans = record->track.overlapping = record->track.kind == TRACK_SPANS;
    for (uint32_t i = 0; i < record->placed.count; i++) {
        while (ends.count && ends.items->key <= zones[i].start)
            heap_push(&free_lanes, (int64_t)heap_pop(&ends).value, 0);
        size_t lane = free_lanes.count ? (size_t)heap_pop(&free_lanes).key : holders.count;
        array_extend(&holders, lane + 1);
        holders.items[lane] = i;
        bool inside = lane && !are_spans && zones[holders.items[lane - 1]].end >= zones[i].end;
        record->track.overlapping |= lane != ends.count || (lane && !inside);
        nest_in(&zones[i], inside ? holders.items[lane - 1] + 1 : 0, &outermost);
        zones[i].lane = (uint32_t)lane;
        zones[i].reach = i ? ZTRACE__MAX(zones[i - 1].reach, zones[i].end) : zones[i].end;
        heap_push(&ends, zones[i].end, lane);
    }
    array_free(&ends);
    array_free(&free_lanes);
    array_free(&holders);
    map_free(&outermost);
}

static void arrange_track(struct placer *placer, uint32_t track) {
    struct track_record *record = track_record(placer->trace, track);
    struct process *process = &placer->run->process;
    size_t kept = 0;
    bool sorted = true;
    struct placed_zone *zones = record->placed.items;
    for (size_t i = 0; i < record->placed.count; i++) {
        struct placed_zone *zone = &zones[i];
        if (!fix_times(placer, track, zone))
            continue;
        sorted &= !kept || compare_zones(&zones[kept - 1], zone) < 0;
        zones[kept++] = *zone;
    }
    record->placed.count = kept;
    if (!sorted)
        array_sort(&record->placed, compare_zones);
    assign_lanes(record);
    if (!kept)
        return;
    record->track.start = record->placed.items->start;
    record->track.end = array_last(&record->placed)->reach;
    process->start = ZTRACE__MIN(process->start, record->track.start);
    process->end = ZTRACE__MAX(process->end, record->track.end);
    process->zones += kept;
    placer->trace->kinds |= KIND_BIT(ZTRACE__ZONE);
}

static void note_problems(const struct placer *placer) {
    const struct process *process = &placer->run->process;
    const struct {
        uint64_t count;
        const char *what;
    } problems[] = {
        {run_may_lose_history(placer->run) ? 0 : placer->unmatched,
         "ends on custom, GPU or span tracks that had no begin"},
        {placer->backwards, "zones that were given an end before their start, and have no length"},
        {process->running ? 0 : placer->untimed, "GPU zones left out, as their times never came"}};
    for (size_t i = 0; i < ZTRACE__COUNT(problems); i++)
        if (problems[i].count)
            add_passing_note(placer->trace, "%s: %s: %s", process->path, problems[i].what,
                             show_count(problems[i].count).text);
    if (placer->full)
        add_passing_note(placer->trace,
                         "%s has more zones on custom, GPU and span tracks than a file of its size "
                         "may; the later ones are left out",
                         process->path);
}

static void free_placer(struct placer *placer) {
    size_t position = 0;
    for (struct map_entry *entry; (entry = map_next(&placer->gpu_clocks, &position));) {
        clock_free((struct clock *)(uintptr_t)entry->value);
        free((void *)(uintptr_t)entry->value);
    }
    map_free(&placer->gpu_clocks);
    map_free(&placer->innermost);
    map_free(&placer->spans);
    map_free(&placer->queries);
}

void place_zones(struct trace *trace, struct run *run) {
    struct placer placer = {.trace = trace, .run = run};
    for (size_t i = 0; i < run->custom_tracks.count; i++)
        track_record(trace, run->custom_tracks.items[i].track)->placed.count = 0;
    if (run->span_track != TRACE_NONE)
        track_record(trace, run->span_track)->placed.count = 0;
    if (trace->placed_room)
        merge_run(trace, run, PLACING_KINDS, take_call, &placer);
    for (size_t i = 0; i < run->custom_tracks.count; i++)
        arrange_track(&placer, run->custom_tracks.items[i].track);
    if (run->span_track != TRACE_NONE)
        arrange_track(&placer, run->span_track);
    note_problems(&placer);
    free_placer(&placer);
}
