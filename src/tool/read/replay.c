#include "tool/read/replay.h"

#include "tool/base/heap.h"

struct replay {
    struct workspace *work;
    uint32_t track;
    const struct track_record *record;
    min_heap ends; /* the value is the complement of a zone's index, so that inner ones end first */
    ARRAY(struct lane {
        int64_t covered;
        uint32_t path;
    })
    lanes;
};

static bool passes(struct replay *replay, const struct placed_zone *zone) {
    return zone->end - zone->start > replay->work->search->longer_than &&
           !(*site_state(replay->work, zone->site) & SITE_HIDDEN);
}

/* The call that began a span or submitted a GPU zone, or NULL. */
static const struct event *call_of(struct replay *replay, const struct placed_zone *zone) {
    enum track_kind kind = replay->record->track.kind;
    uint64_t values[] = {replay->track, zone->id};
    if (kind == TRACK_CUSTOM)
        return NULL;
    struct event call = {.time = zone->called_at,
                         .track = zone->caller == TRACE_NONE ? replay->track : zone->caller,
                         .site = zone->site,
                         .stack = zone->stack,
                         .zone_site = zone->caller_site,
                         .kind = kind == TRACK_GPU ? ZTRACE__GPU_BEGIN : ZTRACE__SPAN_BEGIN,
                         .count = kind == TRACK_GPU ? 2 : 1,
                         .values = kind == TRACK_GPU ? values : values + 1};
    return pack_event(batch_space(replay->work, packed_size(&call)), &call);
}

static void begin_zone(struct replay *replay, const struct placed_zone *zone) {
    struct workspace *work = replay->work;
    array_extend(&replay->lanes, (size_t)zone->lane + 1);
    struct lane *lane = &replay->lanes.items[zone->lane];
    lane->covered = 0;
    lane->path = work->paths ? cached_path(work, zone->parent ? lane[-1].path : 0, zone->site) : 0;
    if (work->search->mode == SEARCH_STEPS && passes(replay, zone))
        add_step(work, (struct step){zone->start, zone->site, zone->stack, zone->lane, STEP_BEGIN,
                                     0, call_of(replay, zone)});
    heap_push(&replay->ends, zone->end, ~(uint64_t)(zone - replay->record->placed.items));
}

static void end_zone(struct replay *replay, const struct placed_zone *zone) {
    struct workspace *work = replay->work;
    struct lane *lane = &replay->lanes.items[zone->lane];
    int64_t inside = search_time_in(work->search, zone->start, zone->end);
    if (zone->parent)
        lane[-1].covered += inside;
    if (!passes(replay, zone))
        return;
    if (work->search->mode == SEARCH_STEPS) {
        add_step(work, (struct step){zone->end, zone->site, zone->stack, zone->lane, STEP_END,
                                     zone->flags & ZONE_INCOMPLETE, NULL});
        return;
    }
    const struct event *call = call_of(replay, zone);
    uint32_t parent_site = zone->parent ? replay->record->placed.items[zone->parent - 1].site : 0;
    add_zone(work,
             &(struct zone){zone->start, zone->end, inside - lane->covered, zone->site, parent_site,
                            zone->stack, lane->path, zone->lane, zone->flags, call != NULL, call});
}

static void end_zones_until(struct replay *replay, int64_t time) {
    while (replay->ends.count && replay->ends.items->key <= time)
        end_zone(replay, &replay->record->placed.items[~heap_pop(&replay->ends).value]);
}

static size_t first_to_reach(const struct track_record *record, int64_t time) {
    size_t low = 0;
    for (size_t high = record->placed.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (record->placed.items[middle].reach < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void replay_placed_zones(struct workspace *work, uint32_t track) {
    const struct search *search = work->search;
    const struct track_record *record = track_record(search->trace, track);
    struct replay replay = {.work = work, .track = track, .record = record};
    if (search->all_conditions)
        return;
    for (size_t i = first_to_reach(record, search->ranges.items->from);
         i < record->placed.count && !search->stopped; i++) {
        const struct placed_zone *zone = &record->placed.items[i];
        if (zone->start >= array_last(&search->ranges)->to)
            break;
        end_zones_until(&replay, zone->start);
        if (search_overlaps(search, zone->start, zone->end))
            begin_zone(&replay, zone);
    }
    end_zones_until(&replay, INT64_MAX);
    array_free(&replay.ends);
    array_free(&replay.lanes);
}
