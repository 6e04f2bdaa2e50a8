#include "tool/export/timeline.h"

#include "tool/analyse/ranges.h"
#include "tool/base/units.h"
#include "tool/symbols/stacks.h"

int64_t timeline_origin(const struct trace *trace) {
    int64_t origin = trace_start(trace);
    for (uint32_t track = 0; track < trace_track_count(trace); track++)
        origin = ZTRACE__MIN(origin, trace_track(trace, track)->start);
    return ZTRACE__MAX(origin, -INT64_MAX);
}

static int64_t shifted(const struct timeline *timeline, int64_t time) {
    return add_clamped(ZTRACE__MAX(time, timeline->origin), timeline->export->shift);
}

void put_mark(struct timeline *timeline, const struct row_state *row, struct mark *mark) {
    mark->time = shifted(timeline, mark->time);
    timeline->export->items += mark->type != MARK_END;
    timeline->writer->add_mark(timeline->writer, &row->row, mark);
    export_flush_if_full(timeline->export);
}

static bool put_sample(void *context, const struct event *event) {
    struct timeline *timeline = context;
    struct event sample = *event;
    sample.time = shifted(timeline, event->time);
    if (!is_stack_sample(timeline, event))
        return true;
    timeline->export->items++;
    timeline->writer->add_sample(timeline->writer, &track_row(timeline, event->track)->row,
                                 &sample);
    export_flush_if_full(timeline->export);
    return !timeline->export->failed;
}

/* In a pass of their own: Perfetto adds a track for each CPU in each pass that has samples. */
static void put_samples(struct timeline *timeline) {
    struct scan scan = scan_for(timeline->export->scan, timeline);
    scan.kinds = KIND_BIT(ZTRACE__SAMPLE);
    if (!timeline->writer->add_sample || !(trace_kinds(timeline->trace) & scan.kinds))
        return;
    start_pass(timeline, NULL);
    scan_events(timeline->trace, &scan, put_sample);
}

void start_pass(struct timeline *timeline, const struct row_state *row) {
    if (timeline->writer->start_pass)
        timeline->writer->start_pass(timeline->writer, row ? &row->row : NULL);
}

static void put_with(struct timeline *timeline, const struct row_state *row, struct mark *mark,
                     struct arguments *arguments) {
    finish_arguments(arguments, &timeline->names);
    mark->arguments = arguments->list.items;
    mark->argument_count = arguments->list.count;
    put_mark(timeline, row, mark);
    clear_arguments(arguments);
}

void put_with_arguments(struct timeline *timeline, const struct row_state *row, struct mark mark) {
    put_with(timeline, row, &mark, &timeline->arguments);
}

void put_slice(struct timeline *timeline, struct row_state *first, struct time_range range,
               struct mark mark) {
    const struct row_state *row = free_lane(timeline, first, range);
    mark.type = MARK_BEGIN;
    mark.time = range.from;
    put_mark(timeline, row, &mark);
    mark.type = MARK_END;
    mark.time = ZTRACE__MAX(range.from, range.to);
    put_with_arguments(timeline, row, mark);
}

struct row_state *innermost_row(struct timeline *timeline) {
    return timeline->depth ? timeline->zones.items[timeline->depth - 1].row
                           : track_row(timeline, timeline->track);
}

static void begin_zone(struct timeline *timeline, struct open_zone *zone, struct row_state *row,
                       const struct step *step) {
    zone->row = row;
    zone->site = step->site;
    timeline->export->zones++;
    put_mark(timeline, row,
             &(struct mark){.type = MARK_BEGIN, .time = step->time, .site = step->site});
    if (step->stack)
        add_stack(&zone->arguments, "stack", step->stack);
    if (step->event) {
        add_annotation(&zone->arguments, timeline->trace, step->event);
        put_submitted(timeline, row, step);
    }
}

/* All that is said about a zone goes with its end, when it is known. */
static void end_zone(struct timeline *timeline, struct open_zone *zone, const struct step *step) {
    struct mark mark = {.type = MARK_END, .time = step->time, .site = zone->site};
    if (step->flags & ZONE_INCOMPLETE)
        add_number(&zone->arguments, step->flags & ZONE_SKIPPED ? "end_skipped" : "unfinished",
                   ARGUMENT_FLAG, 1);
    if (zone->arguments.list.count)
        put_with(timeline, zone->row, &mark, &zone->arguments);
    else
        put_mark(timeline, zone->row, &mark);
    zone->row = NULL;
}

static void add_event(struct timeline *timeline, const struct event *event) {
    if (ztrace__has_trait(event->kind, ZTRACE__ANNOTATES) && timeline->depth) {
        struct arguments *arguments = &timeline->zones.items[timeline->depth - 1].arguments;
        if (arguments->list.count < TIMELINE_MAX_ARGUMENTS)
            add_annotation(arguments, timeline->trace, event);
        else
            timeline->export->left_out++;
    }
    put_event(timeline, event);
}

/* Counts the depth itself, as a filter may leave out the zones around one. */
static void add_nested(struct timeline *timeline, const struct step *steps, size_t count) {
    struct row_state *own = track_row(timeline, timeline->track);
    for (const struct step *step = steps; step < steps + count; step++) {
        if (step->type == STEP_BEGIN) {
            size_t depth = timeline->depth++;
            bool too_deep = depth >= TIMELINE_MAX_DEPTH;
            timeline->export->too_deep += too_deep;
            array_extend(&timeline->zones, depth + 1);
            begin_zone(timeline, &timeline->zones.items[depth],
                       too_deep ? deeper_row(timeline, timeline->track, depth) : own, step);
        } else if (step->type == STEP_EVENT) {
            add_event(timeline, step->event);
        } else if (timeline->depth) {
            end_zone(timeline, &timeline->zones.items[--timeline->depth], step);
        }
    }
}

static void add_overlapping(struct timeline *timeline, const struct step *steps, size_t count) {
    struct row_state *own = track_row(timeline, timeline->track);
    for (const struct step *step = steps; step < steps + count; step++) {
        array_extend(&timeline->zones, (size_t)step->depth + 1);
        struct open_zone *zone = &timeline->zones.items[step->depth];
        if (step->type == STEP_BEGIN)
            begin_zone(timeline, zone, lane_row(timeline, own, step->depth), step);
        else if (step->type == STEP_END && zone->row)
            end_zone(timeline, zone, step);
    }
}

static void leave_track(struct timeline *timeline) {
    if (timeline->track != TRACE_NONE)
        close_sides(timeline);
    timeline->depth = 0;
}

static void enter_track(struct timeline *timeline, uint32_t id) {
    const struct track *track = trace_track(timeline->trace, id);
    leave_track(timeline);
    timeline->track = id;
    start_pass(timeline, track_row(timeline, id));
    if (track->history_cut && filter_has_time(&timeline->export->scan->filter, track->start)) {
        struct mark mark = named_mark("ztrace.cut", "earlier events were not kept");
        mark.type = MARK_INSTANT;
        mark.time = track->start;
        put_mark(timeline, side_row(timeline, id, SIDE_TRACER), &mark);
    }
}

static bool add_steps(void *context, unsigned worker, uint32_t track, const struct step *steps,
                      size_t count) {
    struct timeline *timeline = context;
    (void)worker;
    if (track != timeline->track)
        enter_track(timeline, track);
    if (trace_track(timeline->trace, track)->overlapping)
        add_overlapping(timeline, steps, count);
    else
        add_nested(timeline, steps, count);
    return !timeline->export->failed;
}

static void timeline_free(struct timeline *timeline) {
    for (size_t i = 0; i < timeline->zones.count; i++)
        free_arguments(&timeline->zones.items[i].arguments);
    array_free(&timeline->zones);
    free_arguments(&timeline->arguments);
    buffer_free(&timeline->text);
    rows_free(timeline);
}

void timeline_write(struct export *export, struct writer *writer) {
    struct timeline timeline = {.export = export,
                                .trace = export->trace,
                                .writer = writer,
                                .origin = timeline_origin(export->trace),
                                .track = TRACE_NONE};
    struct scan scan = scan_for(export->scan, &timeline);
    scan.kinds = track_event_kinds();
    scan.in_order = true;
    stacks_resolve(export->trace);
    rows_start(&timeline);
    find_flows(&timeline);
    scan_steps(export->trace, &scan, add_steps);
    leave_track(&timeline);
    sorter_free(&timeline.flow_points);
    put_samples(&timeline);
    put_frames(&timeline);
    put_locks(&timeline);
    put_memory(&timeline);
    timeline_free(&timeline);
}
