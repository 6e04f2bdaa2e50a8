#include "tool/read/walk.h"

#include "tool/read/merge.h"
#include "tool/read/notes.h"

#define KINDS_FROM_TO(first, last) (2 * KIND_BIT(last) - KIND_BIT(first))

/* Those whose values are ticks, monotonic times or the run's own ids. */
#define KINDS_TO_CONVERT                                                                     \
    (KIND_BIT(ZTRACE__DROPPED) | KIND_BIT(ZTRACE__STALL) | KIND_BIT(ZTRACE__TRIGGER) |       \
     KIND_BIT(ZTRACE__FIBER_ENTER) | KINDS_FROM_TO(ZTRACE__TRACK_BEGIN, ZTRACE__TRACK_END) | \
     KINDS_FROM_TO(ZTRACE__GPU_BEGIN, ZTRACE__GPU_CALIBRATE))

enum {
    PASSED_DEPTH = 256,
    PILE_AFTER_CRASH = 16 /* open zones of one site; fewer are just what was running */
};

static bool is_paused(const struct walker *walker) {
    return walker->events.size >= walker->event_room;
}

static bool passes(struct walker *walker, const struct event *event) {
    const struct search *search = walker->work->search;
    const struct open_zone *zone = array_last(&walker->nest.open);
    if ((search->traits[event->kind] & ZTRACE__ANNOTATES) && nest_levels(&walker->nest))
        return !(zone->flags & (SITE_HIDDEN | OPEN_UNWANTED)) &&
               (search->mode == SEARCH_STEPS || search_overlaps(search, event->time, event->time));
    return (walker->is_side || zone->conditions == search->all_conditions) &&
           search_overlaps(search, event->time, event->time) &&
           !(*site_state(walker->work, event->site) & SITE_HIDDEN);
}

static void report_event(struct walker *walker, struct event *event) {
    struct workspace *work = walker->work;
    if (!(work->search->scan.kinds & KIND_BIT(event->kind)) || !passes(walker, event))
        return;
    event->track = walker->track;
    event->zone_site = array_last(&walker->nest.open)->site;
    if (work->search->mode == SEARCH_EVENTS || walker->is_side) {
        append_packed(&walker->events, event);
        return;
    }
    const struct event *kept = pack_event(batch_space(work, packed_size(event)), event);
    add_step(work, (struct step){event->time, event->site, event->stack, nest_depth(&walker->nest),
                                 STEP_EVENT, 0, kept});
}

/* The kernel's events up to this time. Returns false if it paused. */
static bool take_side_events(struct walker *walker, int64_t until) {
    while (walker->side_event && walker->side_event->time < until && !is_paused(walker)) {
        struct event event = *walker->side_event;
        walker->now = event.time = ZTRACE__MAX(event.time, walker->now);
        report_event(walker, &event);
        walker->side_event = merger_next(walker->side);
    }
    return !is_paused(walker);
}

static void start_side(struct walker *walker, const struct stream *stream) {
    struct workspace *work = walker->work;
    const struct stream *streams = walker->run->streams.items;
    if (!stream->next_kernel || stream->track == TRACE_NONE ||
        &streams[track_record(work->search->trace, stream->track)->stream - 1] != stream)
        return;
    work->side = work->side ? work->side : workspace_new(work->search, work->worker);
    work->side->is_side = true;
    walker->side = merger_new(work->side);
    for (uint32_t next = stream->next_kernel; next; next = streams[next - 1].next_kernel)
        merger_add(walker->side, walker->run, &streams[next - 1]);
    walker->side_event = merger_next(walker->side);
}

static void report_app_info(struct walker *walker) {
    const struct run *run = walker->run;
    for (size_t i = 0; i < run->infos.count; i++) {
        const char *value = run->infos.items[i].value;
        report_event(walker, &(struct event){.time = run->record_start,
                                             .kind = ZTRACE__APP_INFO,
                                             .site = run->infos.items[i].key,
                                             .text = value,
                                             .text_size = (uint32_t)strlen(value)});
    }
}

void walker_start(struct walker *walker, struct workspace *work, const struct run *run,
                  const struct stream *stream) {
    const struct search *search = work->search;
    *walker = (struct walker){.work = work,
                              .run = run,
                              .track = stream->track,
                              .is_side = work->is_side,
                              .now = run->record_start,
                              .event_room = SIZE_MAX};
    nest_start(&walker->nest, work);
    if (search->mode != SEARCH_ZONES && !walker->is_side) {
        start_side(walker, stream);
        if (stream->track == run->first_track && stream->track != TRACE_NONE)
            report_app_info(walker);
    }
    plan_stream(&walker->plan, search, run, stream,
                (search->mode != SEARCH_EVENTS && !walker->is_side) || walker->side_event);
    foresee_plan(&walker->plan, work->loader, work->loaded);
}

static uint64_t ticks_before(const struct walker *walker, const struct event *event,
                             uint64_t ticks) {
    double ns = (double)ticks * walker->run->clock.ns_per_tick;
    int64_t most = event->time - walker->run->record_start;
    return (uint64_t)(ns < (double)most ? (int64_t)ns : most);
}

static void convert_values(const struct walker *walker, struct event *event, uint64_t *values) {
    const struct run *run = walker->run;
    unsigned kind = event->kind;
    size_t needed = kind == ZTRACE__GPU_CALIBRATE                          ? 3
                    : kind == ZTRACE__STALL || kind == ZTRACE__FIBER_ENTER ? 1
                                                                           : 2;
    for (unsigned i = 0; i < CONVERTED_VALUES; i++)
        values[i] = event_value(event, i);
    event->count =
        (uint8_t)ZTRACE__MIN(ZTRACE__MAX(event->count, needed), (size_t)CONVERTED_VALUES);
    event->values = values;
    if (kind == ZTRACE__DROPPED || kind == ZTRACE__STALL)
        values[needed - 1] = ticks_before(walker, event, values[needed - 1]);
    else if (kind == ZTRACE__TRIGGER || kind == ZTRACE__FIBER_ENTER)
        values[0] = track_of_stream(run, values[0]);
    else
        values[0] = track_of_custom(run, values[0]);
    if (kind == ZTRACE__TRIGGER)
        values[1] = (uint64_t)clock_time(&run->clock, values[1]);
    if (kind == ZTRACE__TRACK_BEGIN || kind == ZTRACE__TRACK_END || kind == ZTRACE__GPU_CALIBRATE)
        values[needed - 1] = (uint64_t)clock_place(&run->clock, values[needed - 1]);
}

/* Of a kind that the search has a use for. */
static void take_other_event(struct walker *walker, struct event *event) {
    struct nest *nest = &walker->nest;
    if (event->kind == ZTRACE__PLACED_ZONE && walker->track != TRACE_NONE)
        return;
    if (KIND_BIT(event->kind) & KINDS_TO_CONVERT)
        convert_values(walker, event, walker->converted);
    if (event->kind == ZTRACE__END_STRAY)
        count_fault(&nest->faults, FAULT_STRAY, event->site, 1);
    if (walker->work->search->mode != SEARCH_ZONES) {
        report_event(walker, event);
    } else if (event->kind == ZTRACE__STALL) {
        const struct scan *scan = &walker->work->search->scan;
        int64_t start = event->time - (int64_t)event->values[0];
        nest_stall(nest, start, event->time);
        if (scan->stalled)
            scan->stalled(scan->context, walker->track, start, event->time);
    } else if (event->kind != ZTRACE__END_STRAY &&
               !(array_last(&nest->open)->flags & (SITE_HIDDEN | OPEN_UNWANTED))) {
        event->track = walker->track;
        event->zone_site = array_last(&nest->open)->site;
        nest_annotate(nest, event);
    }
}

/* The recorder leaves these out, but for those that span chunks or were still in the live file. */
static bool is_too_short(const struct walker *walker, const struct event *begin,
                         const struct fate *fate) {
    return fate && !fate->flags && fate->end - begin->time < walker->run->process.min_duration;
}

static void take_event(struct walker *walker, const struct loaded *loaded) {
    const struct fate *fate = loaded->has_fates ? &loaded->fates[walker->cursor.index] : NULL;
    struct event event;
    if (loaded->events.codes[walker->cursor.index] >= SHAPED &&
        pass_event(loaded, &walker->cursor, walker->work->search->passed_kinds))
        return;
    next_event(loaded, &walker->cursor, &event);
    unsigned traits = walker->work->search->traits[event.kind];
    if (!(traits & (ZTRACE__OPENS | ZTRACE__CLOSES)))
        take_other_event(walker, &event);
    else if (walker->is_side)
        return;
    else if ((traits & ZTRACE__OPENS) && is_too_short(walker, &event, fate))
        nest_raise_to(&walker->nest, nest_levels(&walker->nest) + 1);
    else if (traits & ZTRACE__OPENS)
        nest_begin(&walker->nest, &event, fate);
    else
        nest_end(&walker->nest, event.time, flags_of_end(event.kind));
}

/* Returns false if it paused. */
static bool begin_carried_zones(struct walker *walker, const struct chunk *chunk) {
    struct trace *trace = walker->work->search->trace;
    const struct run *run = walker->run;
    ztrace__progress carried;
    load_carried_zones(chunk, &carried);
    for (uint64_t level; (level = nest_levels(&walker->nest)) < carried.known;) {
        const ztrace__open_zone *zone = &carried.open[level];
        int64_t time = clock_time(&run->clock, ZTRACE__MIN(zone->start, chunk->start));
        if (!take_side_events(walker, time))
            return false;
        struct event begin = {.time = walker->now = ZTRACE__MAX(time, walker->now)};
        begin.site = site_renamed(trace, site_of(trace, run, zone->site),
                                  ztrace__open_name(&carried, (size_t)level));
        struct fate fate = carried_fate(&walker->plan, walker->next, level, begin.time);
        nest_begin(&walker->nest, &begin, &fate);
    }
    return true;
}

/* Makes the open zones agree with the chunk's, across what was passed over or is missing. */
static bool enter_chunk(struct walker *walker, const struct planned_chunk *planned) {
    const struct chunk *chunk = planned->chunk;
    struct nest *nest = &walker->nest;
    if (!walker->entering) {
        walker->entering = true;
        nest_lower_to(nest, planned->floor, walker->now);
        if (nest_levels(nest) > chunk->kept && chunk->after_gap)
            walker->now = ZTRACE__MAX(walker->now, clock_time(&walker->run->clock, chunk[-1].end));
        nest_lower_to(nest, chunk->kept, walker->now);
        if (!walker->after_damage)
            nest_raise_to(nest, chunk->kept);
    }
    if ((chunk->after_gap || walker->after_damage) && !walker->is_side &&
        !begin_carried_zones(walker, chunk))
        return false;
    nest_raise_to(nest, chunk->depth);
    walker->entering = walker->after_damage = false;
    return true;
}

/* The range that holds all of the chunk, if the quick way through it is open. */
static const struct search_range *plain_range(const struct walker *walker,
                                              const struct loaded *loaded) {
    const struct search *search = walker->work->search;
    if (search->mode != SEARCH_ZONES || search->all_conditions || loaded->has_fates ||
        loaded->first.index >= loaded->events.count)
        return NULL;
    const struct search_range *range =
        range_after(search, loaded_time(loaded, loaded->events.count - 1));
    return range < search->ranges.items + search->ranges.count &&
                   range->from <= loaded_time(loaded, loaded->first.index)
               ? range
               : NULL;
}

/* A scan for events needs only the zones that are open at each. Up to the next event that it has a
 * use for, this takes those that stay open, and passes over the rest. */
static void pass_plain_zones(struct walker *walker, const struct loaded *loaded) {
    const uint64_t *codes = loaded->events.codes, passed = walker->work->search->passed_kinds;
    uint32_t begins[PASSED_DEPTH + 1];
    struct event_cursor at = walker->cursor;
    size_t count = loaded->events.count, depth = 0;
    while (at.index < count) {
        uint64_t code = codes[at.index];
        if (code >= SHAPED) {
            if (!pass_event(loaded, &at, passed))
                break;
            continue;
        }
        if (depth == (code ? PASSED_DEPTH : 0))
            break;
        begins[depth] = (uint32_t)at.index++;
        depth += code ? 1 : SIZE_MAX;
    }
    for (size_t level = 0; level < depth; level++) {
        walker->cursor.index = begins[level];
        take_event(walker, loaded);
    }
    walker->cursor = at;
}

static bool take_events(struct walker *walker, const struct loaded *loaded) {
    const struct search_range *plain = plain_range(walker, loaded);
    struct event_cursor *cursor = &walker->cursor;
    size_t count = loaded->events.count;
    bool passes_zones =
        walker->work->search->mode == SEARCH_EVENTS && !walker->side_event && !loaded->has_fates;
    update_site_states(walker->work);
    while (cursor->index < count) {
        if (plain)
            nest_plain_events(&walker->nest, loaded, cursor, plain->from);
        if (passes_zones && !is_paused(walker))
            pass_plain_zones(walker, loaded);
        if (cursor->index == count)
            break;
        if (is_paused(walker) ||
            (walker->side_event && !take_side_events(walker, loaded_time(loaded, cursor->index))))
            return false;
        take_event(walker, loaded);
    }
    if (count > loaded->first.index)
        walker->now = loaded_time(loaded, count - 1);
    return true;
}

void walk_chunk(struct walker *walker, const struct loaded *loaded) {
    const struct planned_chunk *planned = &walker->plan.chunks.items[walker->next];
    if (!walker->in_chunk) {
        if (!enter_chunk(walker, planned))
            return;
        walker->cursor = loaded->first;
        walker->in_chunk = true;
    }
    if (!take_events(walker, loaded))
        return;
    if (!loaded->intact) {
        nest_lower_to(&walker->nest, planned->chunk->min_depth, walker->now);
        walker->after_damage = true;
    }
    walker->in_chunk = false;
    walker->next++;
}

/* After a clean exit any open zone may be a mistake; after a crash, only a pile of them. So too
 * where events were dropped, as its end may have been. */
static void count_open_zones(struct walker *walker) {
    struct nest *nest = &walker->nest;
    struct map counts = {0};
    size_t position = 0;
    for (size_t i = 0; i < nest->open.count; i++)
        if (!(nest->open.items[i].flags & OPEN_UNKNOWN))
            ++*map_at(&counts, nest->open.items[i].site);
    for (const struct map_entry *site; (site = map_next(&counts, &position));)
        if ((walker->run->process.clean_exit && !walker->run->process.dropped) ||
            site->value >= PILE_AFTER_CRASH)
            count_fault(&nest->faults, FAULT_LEFT_OPEN, (uint32_t)site->key, site->value);
    map_free(&counts);
}

bool walker_finish(struct walker *walker) {
    nest_lower_to(&walker->nest, walker->plan.last_floor, walker->now);
    if (!take_side_events(walker, INT64_MAX))
        return false;
    count_open_zones(walker);
    nest_lower_to(&walker->nest, 0, walker->run->record_end);
    return true;
}

void walker_free(struct walker *walker) {
    merger_free(walker->side);
    nest_free(&walker->nest);
    plan_free(&walker->plan);
    buffer_free(&walker->events);
}
