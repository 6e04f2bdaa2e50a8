#include "tool/read/nest.h"

#include "tool/read/notes.h"

enum {
    ANNOTATION_BYTES = 16 << 20, /* of all the open zones of a stream */
    SITE_STATE = ZONE_RECURSIVE | SITE_HIDDEN
};

void nest_start(struct nest *nest, struct workspace *work) {
    *nest = (struct nest){.work = work, .unknown = 1, .limit = DEPTH_LIMIT};
    array_push(&nest->open, (struct open_zone){.flags = OPEN_UNKNOWN | OPEN_UNWANTED});
}

void nest_free(struct nest *nest) {
    struct search *search = nest->work->search;
    size_t position = 0;
    for (const struct map_entry *fault; (fault = map_next(&nest->faults, &position));) {
        pthread_mutex_lock(&search->lock);
        *map_at(&search->faults, fault->key) += fault->value;
        pthread_mutex_unlock(&search->lock);
    }
    map_free(&nest->faults);
    array_free(&nest->open);
    buffer_free(&nest->annotations);
}

void nest_raise_to(struct nest *nest, uint64_t levels) {
    if (levels <= nest_levels(nest))
        return;
    struct open_zone outer = *array_last(&nest->open);
    if (!(outer.flags & OPEN_UNKNOWN)) {
        array_push(&nest->open, (struct open_zone){.site = outer.site,
                                                   .path = outer.path,
                                                   .conditions = outer.conditions,
                                                   .flags = OPEN_UNKNOWN | OPEN_UNWANTED});
        nest->unknown++;
    }
    uint64_t more = levels - nest_levels(nest);
    array_last(&nest->open)->start += (int64_t)more;
    nest->unknown_levels += more;
}

static void end_unknown(struct nest *nest, uint64_t levels) {
    struct open_zone *top = array_last(&nest->open);
    levels = ZTRACE__MIN(levels, (uint64_t)top->start);
    top->start -= (int64_t)levels;
    nest->unknown_levels -= levels;
    if (!top->start && nest->open.count > 1) {
        top[-1].covered += top->covered;
        nest->open.count--;
        nest->unknown--;
    }
}

void nest_lower_to(struct nest *nest, uint64_t levels, int64_t time) {
    while (nest_levels(nest) > levels) {
        if (array_last(&nest->open)->flags & OPEN_UNKNOWN)
            end_unknown(nest, nest_levels(nest) - levels);
        else
            nest_end(nest, time, ZONE_UNFINISHED);
    }
}

/* Zones that pile up without end must not fill the memory. Those inside them are still timed. */
static void give_up_inner_zones(struct nest *nest, int64_t time) {
    uint64_t levels = nest_levels(nest);
    if (nest->limit == DEPTH_LIMIT)
        add_note(nest->work->search->trace,
                 "zones nest more than %d deep; the inner half were ended there, as unfinished",
                 DEPTH_LIMIT);
    while (nest->open.count > nest->limit / 2) {
        const struct open_zone *top = array_last(&nest->open);
        if (top->flags & OPEN_UNKNOWN) {
            end_unknown(nest, UINT64_MAX);
            continue;
        }
        if (nest->limit == DEPTH_LIMIT)
            count_fault(&nest->faults, FAULT_LEFT_OPEN, top->site, 1);
        nest_end(nest, time, ZONE_UNFINISHED);
    }
    nest_raise_to(nest, levels);
}

/* A zone that will not count towards its site's total does not make those inside it recursive. */
static uint16_t enter_site(struct workspace *work, const struct open_zone *zone,
                           const struct fate *fate) {
    const struct search *search = work->search;
    uint8_t *state = site_state(work, zone->site);
    uint16_t flags = *state;
    if (zone->conditions != search->all_conditions ||
        (search->needs_ends && !search_takes_span(search, zone->start, fate->end)))
        return flags | OPEN_UNWANTED;
    if (search->mode == SEARCH_ZONES && !(fate->flags & ZONE_INCOMPLETE))
        *state |= ZONE_RECURSIVE;
    return flags;
}

void nest_begin(struct nest *nest, const struct event *begin, const struct fate *fate) {
    static const struct fate ordinary;
    struct workspace *work = nest->work;
    if (nest->open.count > nest->limit)
        give_up_inner_zones(nest, begin->time);
    /* Built in place: copying a struct just after its fields were stored stalls the CPU. */
    array_reserve(&nest->open, nest->open.count + 1);
    struct open_zone *zone = nest->open.items + nest->open.count;
    *zone = (struct open_zone){.start = begin->time, .site = begin->site, .stack = begin->stack};
    fate = fate ? fate : &ordinary;
    if (fate->name)
        zone->site = site_renamed(work->search->trace, zone->site, ztrace__string(fate->name));
    if (work->paths)
        zone->path = cached_path(work, array_last(&nest->open)->path, zone->site);
    zone->conditions = array_last(&nest->open)->conditions | fate->conditions;
    zone->flags = enter_site(work, zone, fate);
    if (work->search->mode == SEARCH_STEPS && !(zone->flags & (SITE_HIDDEN | OPEN_UNWANTED)))
        add_step(work, (struct step){zone->start, zone->site, zone->stack, nest_depth(nest),
                                     STEP_BEGIN, 0, NULL});
    nest->open.count++;
}

void nest_annotate(struct nest *nest, const struct event *annotation) {
    struct open_zone *top = array_last(&nest->open);
    if (top->annotation_count == UINT16_MAX || nest->annotations.size > ANNOTATION_BYTES) {
        add_note(nest->work->search->trace,
                 "a zone has more than 65,535 annotations or 16 MiB of them; the first are kept");
        return;
    }
    if (!top->annotation_count++)
        top->annotations_at = (uint32_t)nest->annotations.size;
    top->flags |= OPEN_ANNOTATED;
    append_packed(&nest->annotations, annotation);
}

static const struct event *hand_over_annotations(struct nest *nest, const struct open_zone *zone) {
    size_t size = nest->annotations.size - zone->annotations_at, count = zone->annotation_count;
    struct event *events = batch_space(nest->work, count * sizeof *events + size);
    char *packed = memcpy(events + count, nest->annotations.data + zone->annotations_at, size);
    for (size_t i = 0; i < count; packed += packed_size(&events[i++]))
        events[i] = *unpack_event(packed);
    return events;
}

static void report_zone(struct nest *nest, const struct open_zone *zone, int64_t end,
                        uint16_t flags) {
    struct workspace *work = nest->work;
    struct open_zone *parent = array_last(&nest->open);
    int64_t inside = search_time_in(work->search, zone->start, end);
    parent->covered += inside;
    work->site_states.items[zone->site] = zone->flags & SITE_STATE;
    if (!(zone->flags & (SITE_HIDDEN | OPEN_UNWANTED)) &&
        search_takes_span(work->search, zone->start, end))
        add_zone(work, &(struct zone){.start = zone->start,
                                      .end = end,
                                      .self = ZTRACE__MAX(inside - zone->covered, 0),
                                      .site = zone->site,
                                      .parent_site = parent->site,
                                      .stack = zone->stack,
                                      .path = zone->path,
                                      .depth = nest_depth(nest),
                                      .flags = flags | (zone->flags & ZONE_RECURSIVE),
                                      .annotation_count = zone->annotation_count,
                                      .annotations = zone->annotation_count
                                                         ? hand_over_annotations(nest, zone)
                                                         : NULL});
    if (zone->annotation_count)
        nest->annotations.size = zone->annotations_at;
}

void nest_end(struct nest *nest, int64_t time, uint16_t flags) {
    const struct open_zone *zone = array_last(&nest->open);
    enum search_mode mode = nest->work->search->mode;
    if (zone->flags & OPEN_UNKNOWN) {
        end_unknown(nest, 1);
        return;
    }
    nest->open.count--;
    if (flags & ZONE_SKIPPED)
        count_fault(&nest->faults, FAULT_SKIPPED, zone->site, 1);
    if (mode == SEARCH_ZONES)
        report_zone(nest, zone, time, flags);
    else if (mode == SEARCH_STEPS && !(zone->flags & (SITE_HIDDEN | OPEN_UNWANTED)))
        add_step(nest->work, (struct step){time, zone->site, zone->stack, nest_depth(nest),
                                           STEP_END, flags, NULL});
}

void nest_stall(struct nest *nest, int64_t start, int64_t end) {
    struct open_zone *top = array_last(&nest->open);
    if (!(top->flags & OPEN_UNKNOWN))
        top->covered = ZTRACE__MIN(
            top->covered + search_time_in(nest->work->search, ZTRACE__MAX(start, top->start), end),
            end - top->start);
}

/* Every store here could be to the state of a site, as far as the compiler knows, so all that the
 * loop needs is in local variables. */
ZTRACE__INLINE void take_plain_events(struct nest *nest, const struct loaded *loaded,
                                      struct event_cursor *cursor, int64_t from, bool paths,
                                      bool filters) {
    struct workspace *work = nest->work;
    const uint64_t *codes = loaded->events.codes;
    size_t index = cursor->index, count = loaded->events.count;
    uint8_t *states = work->site_states.items;
    struct open_zone *top = array_last(&nest->open);
    struct open_zone *last = nest->open.items + ZTRACE__MIN(nest->open.capacity - 1, nest->limit);
    struct zone *out = work->zones + work->count, *full = work->zones + BATCH_SIZE;
    int64_t longer_than = work->search->longer_than;
    uint32_t depth = nest_depth(nest);
    for (; index < count; index++) {
        uint64_t site = codes[index];
        int64_t time = loaded_time(loaded, index);
        if (site) {
            if (ZTRACE__UNLIKELY(site >= SHAPED || top >= last)) {
                cursor->index = index;
                if (site >= SHAPED && pass_event(loaded, cursor, work->search->passed_kinds))
                    continue;
                break;
            }
            uint32_t path = paths ? cached_path(work, top->path, (uint32_t)site) : 0;
            *++top = (struct open_zone){
                .start = time, .site = (uint32_t)site, .path = path, .flags = states[site]};
            states[site] |= ZONE_RECURSIVE;
            depth++;
            continue;
        }
        unsigned flags = top->flags;
        if (ZTRACE__UNLIKELY(flags > SITE_STATE || (filters && top->start < from)))
            break;
        int64_t duration = time - top->start;
        const struct open_zone *zone = top--;
        top->covered += duration;
        states[zone->site] = (uint8_t)flags;
        depth--;
        if (filters && (flags >= SITE_HIDDEN || duration <= longer_than))
            continue;
        *out++ = (struct zone){.start = zone->start,
                               .end = time,
                               .self = ZTRACE__MAX(duration - zone->covered, 0),
                               .site = zone->site,
                               .parent_site = top->site,
                               .stack = zone->stack,
                               .path = zone->path,
                               .depth = depth,
                               .flags = (uint16_t)flags};
        if (ZTRACE__UNLIKELY(out == full)) {
            work->count = BATCH_SIZE;
            flush_batch(work);
            out = work->zones;
        }
    }
    work->count = (size_t)(out - work->zones);
    nest->open.count = (size_t)(top - nest->open.items) + 1;
    cursor->index = index;
}

void nest_plain_events(struct nest *nest, const struct loaded *loaded, struct event_cursor *cursor,
                       int64_t from) {
    const struct search *search = nest->work->search;
    bool paths = nest->work->paths;
    if (search->ranged || search->longer_than >= 0 || search->scan.filter.name_count)
        take_plain_events(nest, loaded, cursor, from, paths, true);
    else if (paths)
        take_plain_events(nest, loaded, cursor, from, true, false);
    else
        take_plain_events(nest, loaded, cursor, from, false, false);
}
