#include "tool/read/replay.h"

#include "tool/base/heap.h"

struct replay {
    struct workspace *work;
    uint32_t track;
    enum track_kind kind;
    min_heap ends; /* the value is the complement of a lane, so that inner ones end first */
    ARRAY(struct lane {
        struct placed_zone zone;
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
    enum track_kind kind = replay->kind;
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

static void end_zone(struct replay *replay, struct lane *lane) {
    struct workspace *work = replay->work;
    const struct placed_zone *zone = &lane->zone;
    int64_t inside = search_time_in(work->search, zone->start, zone->end);
    if (zone->flags & PLACED_INSIDE)
        lane[-1].covered += inside;
    if (!passes(replay, zone))
        return;
    if (work->search->mode == SEARCH_STEPS) {
        add_step(work, (struct step){zone->end, zone->site, zone->stack, zone->lane, STEP_END,
                                     zone->flags & ZONE_INCOMPLETE, NULL});
        return;
    }
    const struct event *call = call_of(replay, zone);
    uint32_t parent_site = zone->flags & PLACED_INSIDE ? lane[-1].zone.site : 0;
    add_zone(work, &(struct zone){zone->start, zone->end, inside - lane->covered, zone->site,
                                  parent_site, zone->stack, lane->path, zone->lane,
                                  zone->flags & (uint16_t)~PLACED_INSIDE, call != NULL, call});
}

static void end_zones_until(struct replay *replay, int64_t time) {
    while (replay->ends.count && replay->ends.items->key <= time)
        end_zone(replay, &replay->lanes.items[~heap_pop(&replay->ends).value]);
}

static void begin_zone(void *context, const struct placed_zone *zone) {
    struct replay *replay = context;
    struct workspace *work = replay->work;
    end_zones_until(replay, zone->start);
    array_extend(&replay->lanes, (size_t)zone->lane + 1);
    struct lane *lane = &replay->lanes.items[zone->lane];
    *lane = (struct lane){.zone = *zone};
    if (work->paths)
        lane->path = cached_path(work, zone->flags & PLACED_INSIDE ? lane[-1].path : 0, zone->site);
    if (work->search->mode == SEARCH_STEPS && passes(replay, zone))
        add_step(work, (struct step){zone->start, zone->site, zone->stack, zone->lane, STEP_BEGIN,
                                     0, call_of(replay, zone)});
    heap_push(&replay->ends, zone->end, ~(uint64_t)zone->lane);
}

void each_placed_zone(const struct search *search, uint32_t track,
                      void (*visit)(void *context, const struct placed_zone *zone), void *context) {
    const placed_block_list *blocks = &track_record(search->trace, track)->placed;
    struct block_reader reader = {0};
    for (size_t i = 0; i < blocks->count && !search->stopped && !search->all_conditions; i++) {
        if (!search_overlaps(search, blocks->items[i].start, blocks->items[i].reach + 1))
            continue;
        block_open(&reader, &search->trace->placed, &blocks->items[i]);
        for (struct placed_zone zone; block_next(&reader, &zone);)
            if (search_overlaps(search, zone.start, zone.end))
                visit(context, &zone);
    }
    buffer_free(&reader.bytes);
}

void replay_placed_zones(struct workspace *work, uint32_t track) {
    struct replay replay = {work, track, trace_track(work->search->trace, track)->kind, {0}, {0}};
    each_placed_zone(work->search, track, begin_zone, &replay);
    end_zones_until(&replay, INT64_MAX);
    array_free(&replay.ends);
    array_free(&replay.lanes);
}
