/* Writes what passes a filter as new runs. Times stay exactly what the reader gave. */
#include "tool/base/text.h"
#include "tool/read/replay.h"
#include "tool/write/cut_run.h"

/* What they made is written instead: whole zones, and entries. */
#define KINDS_LEFT_OUT (PLACING_KINDS | KIND_BIT(ZTRACE__APP_INFO))

enum {
    RECENT_SITES = 1 << 13
};

struct cut {
    struct search search; /* for its filter */
    const struct pack_options *options;
    struct time_range span;
    struct cut_run *runs, *run;
    uint32_t track, placed_track; /* the one being written, and the one being read */
    bool too_many_sites;
    struct recent_site {
        const struct cut_run *run;
        uint32_t id, written;
    } * recent;
    struct map *lock_names; /* by process: those given before the span, by address */
    struct map tracks_written;
    ARRAY(struct event) resumptions;
};

static uint32_t stream_kind(enum track_kind kind) {
    return kind == TRACK_THREAD    ? ZTRACE__THREAD_STREAM
           : kind == TRACK_HANDLER ? ZTRACE__HANDLER_STREAM
           : kind == TRACK_FIBER   ? ZTRACE__FIBER_STREAM
                                   : ZTRACE__PLACED_ZONES_STREAM;
}

static void select_track(struct cut *cut, uint32_t id) {
    const struct trace *trace = cut->search.trace;
    const struct track *track = trace_track(trace, id);
    if (id == cut->track)
        return;
    ztrace__block_header stream = {.stream = cut_stream(id),
                                   .kind = stream_kind(track->kind),
                                   .tid = track->tid,
                                   .parent = cut_stream(track->parent),
                                   .position = track->history_cut};
    size_t size = strlen(track->name) - (track->kind == TRACK_HANDLER ? strlen(HANDLER_SUFFIX) : 0);
    memcpy(stream.name, track->name, ZTRACE__MIN(size, sizeof stream.name));
    cut->track = id;
    cut->run = &cut->runs[track->process];
    if (!cut->run->source)
        cut_run_begin(cut->run, run_of_track(trace, id), cut->span);
    writer_select_run(cut->run->writer, cut->run->number);
    writer_begin_stream(cut->run->writer, &stream);
}

static void write_event(struct cut *cut, struct raw_event *event, uint32_t site, uint32_t stack) {
    uint64_t frames[ZTRACE__MAX_FRAMES];
    event->site = cut_site(cut->run, site);
    cut->too_many_sites |= site && !event->site;
    cut_stack(cut->run, stack, frames, event);
    writer_event(cut->run->writer, event);
    event->frames = NULL;
}

/* A run-time name stays one, so that it costs no definition. */
static void write_zone(struct cut *cut, struct raw_event *begin, uint32_t id, uint32_t stack) {
    struct recent_site *recent = &cut->recent[id % RECENT_SITES];
    if (recent->run == cut->run && recent->id == id && !stack) {
        begin->site = recent->written;
        writer_event(cut->run->writer, begin);
        return;
    }
    const struct site *site = trace_site(cut->search.trace, id);
    bool has_text = site->base && strlen(site->name) <= ZTRACE__MAX_TEXT;
    if (has_text)
        begin->text = ztrace__string(site->name);
    write_event(cut, begin, has_text ? site->base : id, stack);
    if (!has_text)
        *recent = (struct recent_site){cut->run, id, begin->site};
}

static void write_other_event(struct cut *cut, const struct event *event) {
    uint64_t values[ZTRACE__MAX_VALUES] = {0};
    struct raw_event raw = {.ticks = cut_ticks(cut->run, event->time),
                            .kind = event->kind,
                            .values = values,
                            .count = event->count};
    memcpy(values, event->values, event->count * sizeof *values);
    if (event->kind == ZTRACE__FIBER_ENTER || event->kind == ZTRACE__TRIGGER)
        values[0] = cut_stream((uint32_t)values[0]);
    if (event->kind == ZTRACE__TRIGGER)
        values[1] = cut_ticks(cut->run, (int64_t)values[1]);
    if (event->text_size)
        raw.text = ztrace__text_of(event->text, event->text_size);
    write_event(cut, &raw, event->site, event->stack);
}

static void write_step(struct cut *cut, const struct step *step) {
    struct raw_event raw = {.ticks = cut_ticks(cut->run, step->time)};
    if (step->type == STEP_EVENT) {
        write_other_event(cut, step->event);
        return;
    }
    cut->run->has_crossing_zones |= step->time < cut->span.from || step->time > cut->span.to;
    if (step->type == STEP_BEGIN) {
        write_zone(cut, &raw, step->site, step->stack);
        return;
    }
    raw.kind = step->flags & ZONE_SKIPPED      ? ZTRACE__END_SKIPPED
               : step->flags & ZONE_UNFINISHED ? ZTRACE__END_LOST
                                               : ZTRACE__ZONE;
    writer_event(cut->run->writer, &raw);
}

static bool take_lock_name(void *context, const struct event *event) {
    struct cut *cut = context;
    struct trace *trace = cut->search.trace;
    struct map *names = &cut->lock_names[trace_track(trace, event->track)->process];
    if (event->time >= cut->span.from)
        return false;
    if (event->kind == ZTRACE__LOCK_NAME)
        *map_at(names, event_value(event, 0)) =
            (uintptr_t)keep_text(trace, ztrace__text_of(event->text, event->text_size));
    else
        map_remove(names, event_value(event, 0));
    return true;
}

static void find_lock_names(struct cut *cut) {
    struct trace *trace = cut->search.trace;
    struct scan scan = {.kinds = KIND_BIT(ZTRACE__LOCK_NAME) | KIND_BIT(ZTRACE__LOCK_DESTROY),
                        .context = cut};
    cut->lock_names = allocate(trace->runs.count, sizeof *cut->lock_names);
    scan_events(trace, &scan, take_lock_name);
}

/* They go at the head of their process's first track. */
static void write_lock_names(struct cut *cut, int64_t first_time) {
    struct map *names = &cut->lock_names[cut->run - cut->runs];
    map_entry_list locks = map_sorted(names);
    for (size_t i = 0; i < locks.count; i++) {
        const struct map_entry *entry = &locks.items[i];
        const char *name = (const char *)(uintptr_t)entry->value;
        write_other_event(cut, &(struct event){.time = ZTRACE__MIN(first_time, cut->span.from),
                                               .kind = ZTRACE__LOCK_NAME,
                                               .count = 1,
                                               .values = &entry->key,
                                               .text = name,
                                               .text_size = (uint32_t)strlen(name)});
    }
    array_free(&locks);
    map_free(names);
}

static bool write_steps(void *context, unsigned worker, uint32_t track, const struct step *steps,
                        size_t count) {
    struct cut *cut = context;
    (void)worker;
    if (!track_record(cut->search.trace, track)->stream)
        return true;
    select_track(cut, track);
    if (count) {
        write_lock_names(cut, steps->time);
        *map_at(&cut->tracks_written, track) = true;
    }
    for (size_t i = 0; i < count; i++)
        write_step(cut, &steps[i]);
    return !cut->too_many_sites;
}

static void write_placed_zone(void *context, const struct placed_zone *zone) {
    struct cut *cut = context;
    uint32_t track = cut->placed_track;
    if (!search_takes_span(&cut->search, zone->start, zone->end) ||
        !search_takes_name(&cut->search, zone->site))
        return;
    select_track(cut, track);
    bool is_span = trace_track(cut->search.trace, track)->kind == TRACK_SPANS;
    uint64_t ticks = cut_ticks(cut->run, zone->start);
    uint64_t values[ZTRACE__PLACED_VALUES] = {
        [ZTRACE__PLACED_TRACK] = is_span ? 0 : cut_custom_track(cut->run, track),
        [ZTRACE__PLACED_DURATION] = cut_ticks(cut->run, zone->end) - ticks,
        [ZTRACE__PLACED_UNFINISHED] = zone->flags & ZONE_UNFINISHED,
        [ZTRACE__PLACED_ID] = zone->id,
        [ZTRACE__PLACED_STREAM] = cut_stream(zone->caller),
        [ZTRACE__PLACED_LEAD] = (uint64_t)(zone->start - zone->called_at)};
    if (trace_track(cut->search.trace, track)->kind != TRACK_CUSTOM)
        values[ZTRACE__PLACED_INSIDE] = cut_site(cut->run, zone->caller_site);
    struct raw_event raw = {ticks, ZTRACE__PLACED_ZONE, .values = values,
                            .count = ZTRACE__PLACED_VALUES};
    write_zone(cut, &raw, zone->site, zone->stack);
}

static void write_placed_tracks(struct cut *cut) {
    const struct search *search = &cut->search;
    for (; cut->placed_track < trace_track_count(search->trace); cut->placed_track++)
        if (search_takes_track(search, cut->placed_track))
            each_placed_zone(search, cut->placed_track, write_placed_zone, cut);
}

static bool take_resumption(void *context, const struct event *event) {
    struct cut *cut = context;
    if (cut->runs[trace_track(cut->search.trace, event->track)->process].source &&
        !map_find(&cut->tracks_written, event->track))
        array_push(&cut->resumptions, (struct event){.time = event->time, .track = event->track});
    return true;
}

static int by_track_and_time(const void *first, const void *second) {
    const struct event *a = first, *b = second;
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->time, b->time);
}

/* A pause is the whole process's, so its mark stays when the filter leaves out the tracer's track:
 * without it, a frame or a hold would seem to last through the pause. */
static void write_resumptions(struct cut *cut) {
    struct scan scan = {.filter = {.ranges = &cut->span, .range_count = 1},
                        .kinds = KIND_BIT(ZTRACE__RESUMED),
                        .context = cut};
    if (trace_kinds(cut->search.trace) & scan.kinds)
        scan_events(cut->search.trace, &scan, take_resumption);
    array_sort(&cut->resumptions, by_track_and_time);
    for (size_t i = 0; i < cut->resumptions.count; i++) {
        const struct event *event = &cut->resumptions.items[i];
        select_track(cut, event->track);
        writer_event(cut->run->writer, &(struct raw_event){cut_ticks(cut->run, event->time),
                                                           .kind = ZTRACE__RESUMED});
    }
    array_free(&cut->resumptions);
    map_free(&cut->tracks_written);
}

static void pass_progress(void *context, double fraction) {
    const struct pack_options *options = ((struct cut *)context)->options;
    if (options->progress)
        options->progress(options->context, fraction);
}

const char *write_cut(struct trace *trace, const struct pack_options *options,
                      struct writer *writer, address_list *addresses) {
    struct cut cut = {.options = options, .track = TRACE_NONE};
    struct scan scan = {.filter = options->filter,
                        .kinds = ALL_KINDS & ~KINDS_LEFT_OUT,
                        .in_order = true,
                        .context = &cut,
                        .progress = pass_progress};
    search_start(&cut.search, trace, &scan, SEARCH_STEPS);
    cut.span =
        (struct time_range){cut.search.ranges.items->from, array_last(&cut.search.ranges)->to};
    cut.recent = allocate(RECENT_SITES, sizeof *cut.recent);
    cut.runs = allocate(trace->runs.count, sizeof *cut.runs);
    for (size_t i = 0; i < trace->runs.count; i++)
        cut.runs[i] = (struct cut_run){.trace = trace, .writer = writer, .addresses = addresses};
    find_lock_names(&cut);
    scan_steps(trace, &scan, write_steps);
    write_placed_tracks(&cut);
    write_resumptions(&cut);
    for (size_t i = 0; i < trace->runs.count; i++) {
        if (cut.runs[i].source)
            cut_run_end(&cut.runs[i], cut.span);
        map_free(&cut.lock_names[i]);
    }
    free(cut.lock_names);
    free(cut.recent);
    free(cut.runs);
    search_free(&cut.search);
    if (cut.too_many_sites)
        return "a cut can hold 4,194,303 different names for each process; cut a smaller part";
    return cut.track == TRACE_NONE ? "nothing passes the filters" : NULL;
}
