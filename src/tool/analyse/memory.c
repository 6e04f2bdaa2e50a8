/* Replays allocations in time order. Two threads' clock reads can be a little out of order, so an
 * event that makes no sense waits for the one that explains it:
 *
 *   an alloc of a live address   ends the old block, whose free is then owed
 *   a free of a dead address     is unmatched, unless another thread's alloc follows at once */
#include "tool/analyse/memory.h"

#include "tool/base/map.h"
#include "tool/base/units.h"

enum {
    CLOCK_SKEW = 2000, /* nanoseconds: well above a pipeline's depth and the skew between cores */
    EARLY_FREES = 16
};

#define UNCOUNTED UINT32_MAX

struct block {
    uint64_t size; /* in a free entry, 1 + the next free one */
    int64_t time;
    uint32_t origin, track;
};

struct pool_state {
    struct map blocks; /* address -> 1 + the block's index */
    struct map owed;   /* address -> the origin of the block whose free has not come */
    uint64_t live, peak;
    uint64_t peak_number; /* how often the peak has risen */
    bool selected;
};

struct origin_state {
    struct amount live;
    uint64_t peak_number; /* the peak that its at_peak belongs to */
};

struct early_free {
    uint64_t address;
    int64_t time;
    uint32_t pool, track, origin;
};

/* A realloc records its free before it knows whether it will succeed. */
struct last_free {
    uint64_t address;
    struct block block;
    bool tallied;
};

struct replay {
    const struct trace *trace;
    const struct scan *scan;
    memory_level_fn *visit;
    struct gate gate;
    struct memory result;
    ARRAY(struct pool_state) pools;
    ARRAY(struct origin_state) origins;
    ARRAY(struct block) blocks;
    uint64_t free_block;
    struct interner pool_names;
    struct map pool_by_site, pool_by_name, callers, origin_numbers;
    struct early_free early[EARLY_FREES];
    size_t early_count, ranges_entered;
    struct last_free *last_frees; /* by track */
};

static uint32_t pool_named(struct replay *replay, uint32_t process, const char *name) {
    uint64_t *number =
        map_at(&replay->pool_by_name, pair_key(process, intern_text(&replay->pool_names, name)));
    if (!*number) {
        array_push(&replay->result.pools, (struct memory_pool){.name = name, .process = process});
        array_push(&replay->pools,
                   (struct pool_state){.selected = filter_has_name(&replay->scan->filter, name)});
        *number = replay->pools.count;
    }
    return (uint32_t)*number - 1;
}

static uint32_t pool_of(struct replay *replay, const struct event *event) {
    uint64_t *number = map_at(&replay->pool_by_site, pair_key(event->track, event->site));
    if (!*number) {
        const char *name = trace_site(replay->trace, event->site)->name;
        *number =
            1 + (uint64_t)pool_named(replay, trace_track(replay->trace, event->track)->process,
                                     *name ? name : "heap");
    }
    return (uint32_t)*number - 1;
}

static uint32_t number_in(struct map *map, uint64_t key) {
    uint64_t *number = map_at(map, key);
    *number = *number ? *number : map->count;
    return (uint32_t)*number - 1;
}

static uint32_t origin_of(struct replay *replay, uint32_t pool, const struct event *event) {
    if (!gate_passes(&replay->gate, event))
        return UNCOUNTED;
    /* The top bit keeps the two kinds of pair apart. */
    uint32_t code = number_in(&replay->callers, pair_key(event->site, event->stack));
    uint32_t where = number_in(&replay->callers, pair_key(pool | 1U << 31, event->zone_site));
    uint32_t index = number_in(&replay->origin_numbers, pair_key(code, where));
    if (index == replay->origins.count) {
        array_push(&replay->result.origins, (struct memory_origin){.pool = pool,
                                                                   .site = event->site,
                                                                   .stack = event->stack,
                                                                   .zone_site = event->zone_site});
        array_push(&replay->origins, (struct origin_state){0});
    }
    return index;
}

static struct memory_figures *figures_of(struct replay *replay, uint32_t origin) {
    return &replay->result.origins.items[origin].figures;
}

static void note_peak(struct replay *replay, uint32_t pool, int64_t time) {
    struct pool_state *state = &replay->pools.items[pool];
    if (state->live <= state->peak)
        return;
    state->peak = state->live;
    state->peak_number++;
    replay->result.pools.items[pool].peak_time = time;
}

/* An origin that has not changed since the latest peak still has what it had then. Copying that
 * just before it changes finds what was live at the peak in one pass. */
static void settle_peak(struct replay *replay, uint32_t origin) {
    struct origin_state *state = &replay->origins.items[origin];
    uint64_t latest = replay->pools.items[replay->result.origins.items[origin].pool].peak_number;
    if (state->peak_number != latest)
        figures_of(replay, origin)->at_peak = state->live;
    state->peak_number = latest;
}

static void change_amounts(struct replay *replay, const struct block *block, int64_t sign) {
    uint32_t pool = replay->result.origins.items[block->origin].pool;
    struct amount *live = &replay->origins.items[block->origin].live;
    settle_peak(replay, block->origin);
    live->count += (uint64_t)sign;
    live->bytes += (uint64_t)sign * block->size;
    replay->pools.items[pool].live += (uint64_t)sign * block->size;
}

static void note_level(struct replay *replay, uint32_t pool, int64_t time) {
    if (filter_has_time(&replay->scan->filter, time))
        note_peak(replay, pool, time);
    if (replay->visit)
        replay->visit(replay->scan->context, &replay->result, pool, time,
                      replay->pools.items[pool].live);
}

static void note_level_of(struct replay *replay, const struct block *block, int64_t time) {
    if (block->origin != UNCOUNTED)
        note_level(replay, replay->result.origins.items[block->origin].pool, time);
}

static bool is_counted(const struct replay *replay, const struct block *block) {
    return block->origin != UNCOUNTED && filter_has_time(&replay->scan->filter, block->time);
}

/* Returns whether it was added to its origin's allocations. */
static bool remove_block(struct replay *replay, uint64_t number, int64_t time) {
    struct block *block = &replay->blocks.items[number - 1];
    int64_t longer_than = replay->scan->filter.longer_than;
    bool tallied = is_counted(replay, block) &&
                   (!longer_than || subtract_clamped(time, block->time) > longer_than);
    if (tallied)
        amount_add(&figures_of(replay, block->origin)->allocated, (struct amount){1, block->size});
    if (block->origin != UNCOUNTED)
        change_amounts(replay, block, -1);
    block->size = replay->free_block;
    replay->free_block = number;
    return tallied;
}

static bool end_block(struct replay *replay, uint64_t number, int64_t time) {
    bool tallied = remove_block(replay, number, time);
    note_level_of(replay, &replay->blocks.items[number - 1], time);
    return tallied;
}

static uint64_t begin_block(struct replay *replay, struct block block, int64_t time) {
    uint64_t number = replay->free_block ? replay->free_block : replay->blocks.count + 1;
    array_extend(&replay->blocks, (size_t)number);
    replay->free_block = replay->blocks.items[number - 1].size;
    replay->blocks.items[number - 1] = block;
    if (block.origin != UNCOUNTED)
        change_amounts(replay, &block, 1);
    note_level_of(replay, &block, time);
    return number;
}

static bool take_early_free(struct replay *replay, uint32_t pool, const struct event *event) {
    for (size_t age = 1; age <= ZTRACE__MIN(replay->early_count, EARLY_FREES); age++) {
        struct early_free *early = &replay->early[(replay->early_count - age) % EARLY_FREES];
        if (subtract_clamped(event->time, early->time) > CLOCK_SKEW)
            break;
        if (early->address != event_value(event, 0) || early->pool != pool ||
            early->track == event->track)
            continue;
        if (early->origin != UNCOUNTED)
            figures_of(replay, early->origin)->unmatched_frees--;
        early->address = 0;
        return true;
    }
    return false;
}

static void add_alloc(struct replay *replay, uint32_t pool, const struct event *event) {
    struct pool_state *state = &replay->pools.items[pool];
    uint64_t address = event_value(event, 0), *number = map_at(&state->blocks, address);
    if (*number) {
        const struct block *old = &replay->blocks.items[*number - 1];
        uint32_t origin = is_counted(replay, old) ? old->origin : UNCOUNTED;
        *map_at(&state->owed, address) = origin;
        if (origin != UNCOUNTED)
            figures_of(replay, origin)->missing_frees++;
        end_block(replay, *number, event->time);
    }
    *number = begin_block(replay,
                          (struct block){event_value(event, 1), event->time,
                                         origin_of(replay, pool, event), event->track},
                          event->time);
    if (take_early_free(replay, pool, event)) {
        end_block(replay, *number, event->time);
        map_remove(&state->blocks, address);
    }
}

/* Whether this free is that of an earlier block than `live`, which may be NULL. */
static bool pay_owed_free(struct replay *replay, struct pool_state *state, const struct block *live,
                          const struct event *event) {
    const uint64_t *origin = map_find(&state->owed, event_value(event, 0));
    if (!origin || (live && (live->track == event->track ||
                             subtract_clamped(event->time, live->time) > CLOCK_SKEW)))
        return false;
    if (*origin != UNCOUNTED)
        figures_of(replay, (uint32_t)*origin)->missing_frees--;
    return map_remove(&state->owed, event_value(event, 0));
}

static void add_free(struct replay *replay, uint32_t pool, const struct event *event) {
    struct pool_state *state = &replay->pools.items[pool];
    uint64_t address = event_value(event, 0), number = map_get(&state->blocks, address);
    struct last_free *last = &replay->last_frees[event->track];
    last->address = 0;
    if (pay_owed_free(replay, state, number ? &replay->blocks.items[number - 1] : NULL, event))
        return;
    if (number) {
        *last = (struct last_free){.address = address, .block = replay->blocks.items[number - 1]};
        last->tallied = end_block(replay, number, event->time);
        map_remove(&state->blocks, address);
        return;
    }
    uint32_t origin = filter_has_time(&replay->scan->filter, event->time)
                          ? origin_of(replay, pool, event)
                          : UNCOUNTED;
    if (origin != UNCOUNTED)
        figures_of(replay, origin)->unmatched_frees++;
    replay->early[replay->early_count++ % EARLY_FREES] =
        (struct early_free){address, event->time, pool, event->track, origin};
}

static void undo_free(struct replay *replay, uint32_t pool, const struct event *event) {
    struct last_free *last = &replay->last_frees[event->track];
    struct map *blocks = &replay->pools.items[pool].blocks;
    if (last->address != event_value(event, 0) || map_find(blocks, last->address))
        return;
    if (last->tallied) {
        struct amount *allocated = &figures_of(replay, last->block.origin)->allocated;
        allocated->count--;
        allocated->bytes -= last->block.size;
    }
    *map_at(blocks, last->address) = begin_block(replay, last->block, event->time);
    last->address = 0;
}

/* One change of level, as the blocks come in no order. */
static void reset_pool(struct replay *replay, uint32_t pool, int64_t time) {
    struct pool_state *state = &replay->pools.items[pool];
    uint64_t before = state->live;
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&state->blocks, &position));)
        remove_block(replay, entry->value, time);
    if (state->live != before)
        note_level(replay, pool, time);
    map_free(&state->blocks);
    map_free(&state->owed);
}

/* What is live as a range begins may be its peak. */
static void enter_ranges(struct replay *replay, int64_t time) {
    const struct filter *filter = &replay->scan->filter;
    for (; replay->ranges_entered < filter->range_count &&
           filter->ranges[replay->ranges_entered].from <= time;
         replay->ranges_entered++)
        for (uint32_t pool = 0; pool < replay->pools.count; pool++)
            note_peak(replay, pool, filter->ranges[replay->ranges_entered].from);
}

static bool add_event(void *context, const struct event *event) {
    struct replay *replay = context;
    uint32_t pool = pool_of(replay, event);
    enter_ranges(replay, event->time);
    bool is_null = event->kind != ZTRACE__POOL_RESET && !event_value(event, 0);
    if (is_null || !replay->pools.items[pool].selected)
        return true;
    if (event->kind == ZTRACE__POOL_RESET)
        reset_pool(replay, pool, event->time);
    else if (event->kind == ZTRACE__REALLOC_FAILED)
        undo_free(replay, pool, event);
    else
        (event->kind == ZTRACE__ALLOC ? add_alloc : add_free)(replay, pool, event);
    return true;
}

static void count_leaks(struct replay *replay, const struct pool_state *state) {
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&state->blocks, &position));) {
        const struct block *block = &replay->blocks.items[entry->value - 1];
        struct amount one = {1, block->size};
        if (is_counted(replay, block))
            memory_figures_add(figures_of(replay, block->origin),
                               &(struct memory_figures){.allocated = one, .leaked = one});
    }
}

static void finish(struct replay *replay) {
    enter_ranges(replay, INT64_MAX);
    for (size_t pool = 0; pool < replay->pools.count; pool++) {
        count_leaks(replay, &replay->pools.items[pool]);
        map_free(&replay->pools.items[pool].blocks);
        map_free(&replay->pools.items[pool].owed);
    }
    for (uint32_t i = 0; i < replay->origins.count; i++) {
        const struct memory_origin *origin = &replay->result.origins.items[i];
        settle_peak(replay, i);
        memory_figures_add(&replay->result.pools.items[origin->pool].figures, &origin->figures);
    }
}

static void replay_free(struct replay *replay) {
    array_free(&replay->pools);
    array_free(&replay->origins);
    array_free(&replay->blocks);
    free(replay->last_frees);
    interner_free(&replay->pool_names);
    map_free(&replay->pool_by_site);
    map_free(&replay->pool_by_name);
    map_free(&replay->callers);
    map_free(&replay->origin_numbers);
    gate_close(&replay->gate);
}

struct memory memory_collect(struct trace *trace, const struct scan *scan, memory_level_fn *visit) {
    struct replay replay = {
        .trace = trace, .scan = scan, .visit = visit, .gate = gate_open(trace, scan)};
    struct scan all = scan_unfiltered(scan, &replay, 0);
    struct time_range so_far = {trace_start(trace), filter_end(&scan->filter)};
    all.filter = (struct filter){.ranges = &so_far, .range_count = 1};
    all.kinds = KIND_BIT(ZTRACE__ALLOC) | KIND_BIT(ZTRACE__FREE) | KIND_BIT(ZTRACE__POOL_RESET) |
                KIND_BIT(ZTRACE__REALLOC_FAILED);
    replay.last_frees = allocate(trace_track_count(trace), sizeof *replay.last_frees);
    scan_events(trace, &all, add_event);
    finish(&replay);
    replay_free(&replay);
    return replay.result;
}
