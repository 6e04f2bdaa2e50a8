/* What each kind of event on a track becomes. */
#include "format/options.h"
#include "tool/analyse/instances.h"
#include "tool/base/units.h"
#include "tool/export/timeline.h"
#include "tool/symbols/stacks.h"

#include <math.h>

static const struct site *site_of(const struct timeline *timeline, const struct event *event) {
    return trace_site(timeline->trace, event->site);
}

/* Starts timeline->text anew; the result lasts until its next use. */
static ZTRACE__PRINTF(2, 3) const char *label(struct timeline *timeline, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    timeline->text.size = 0;
    buffer_vprintf(&timeline->text, format, arguments);
    va_end(arguments);
    return buffer_string(&timeline->text);
}

static void add_value(struct timeline *timeline, const char *key, const struct event *event,
                      unsigned index) {
    add_number(&timeline->arguments, key, ARGUMENT_SIGNED, event_value(event, index));
}

static void put_instant_on(struct timeline *timeline, const struct row_state *row,
                           const struct event *event, struct mark mark) {
    mark.type = MARK_INSTANT;
    mark.time = event->time;
    mark.site = event->site;
    add_stack(&timeline->arguments, "stack", event->stack);
    put_with_arguments(timeline, row, mark);
}

static void put_instant(struct timeline *timeline, const struct event *event, const char *category,
                        const char *name) {
    put_instant_on(timeline, innermost_row(timeline), event, named_mark(category, name));
}

static void put_message(struct timeline *timeline, const struct event *event) {
    uint64_t options = site_of(timeline, event)->options;
    add_string(&timeline->arguments, "level", level_name(options));
    if (options & ZTRACE__HAS_COLOR)
        add_color(&timeline->arguments, options);
    timeline->text.size = 0;
    event_add_text(timeline->trace, event, &timeline->text);
    struct mark mark = named_mark("ztrace.message", buffer_string(&timeline->text));
    mark.name_size = timeline->text.size;
    put_instant_on(timeline, innermost_row(timeline), event, mark);
}

static void put_plain_instant(struct timeline *timeline, const struct event *event) {
    put_instant(timeline, event, "ztrace.instant", site_of(timeline, event)->name);
}

static void put_app_info(struct timeline *timeline, const struct event *event) {
    add_text(&timeline->arguments, "value", event->text, event->text_size);
    put_instant(timeline, event, "ztrace.info", site_of(timeline, event)->name);
}

static void put_crash(struct timeline *timeline, const struct event *event) {
    add_value(timeline, "signal", event, 0);
    add_address(&timeline->arguments, "address", event_value(event, 1));
    add_value(timeline, "code", event, 2);
    put_instant(timeline, event, "ztrace.crash", "crash");
}

static void put_trigger(struct timeline *timeline, const struct event *event) {
    add_value(timeline, "limit_ns", event, 2);
    put_instant(timeline, event, "ztrace.trigger",
                label(timeline, "trigger: %s", site_of(timeline, event)->name));
}

static void put_stray_end(struct timeline *timeline, const struct event *event) {
    put_instant(timeline, event, "ztrace.stray_end", "ZONE_END with no zone open");
}

static void put_lock_failure(struct timeline *timeline, const struct event *event) {
    add_address(&timeline->arguments, "address", event_value(event, 0));
    put_instant(timeline, event, "ztrace.lock_fail", "lock not obtained");
}

/* An image comes in several events. */
static void put_frame_image(struct timeline *timeline, const struct event *event) {
    if (event_value(event, 2))
        return;
    add_value(timeline, "width", event, 0);
    add_value(timeline, "height", event, 1);
    put_instant(timeline, event, "ztrace.image", "frame image");
}

void put_counter(struct timeline *timeline, const struct row_state *row, int64_t time,
                 enum argument_type type, uint64_t bits) {
    struct argument value = {"value", type, bits, NULL};
    struct mark mark = {.type = MARK_COUNTER, .time = time, .arguments = &value};
    mark.argument_count = 1;
    put_mark(timeline, row, &mark);
}

/* One for each name in a process, whichever threads and sites feed it. */
static struct row_state *counter_row(struct timeline *timeline, const struct event *event) {
    const struct site *site = site_of(timeline, event);
    uint32_t process = trace_track(timeline->trace, event->track)->process;
    uint32_t name = intern_text(&timeline->names, site->name) * 2 + (event->kind == ZTRACE__PLOT);
    uint64_t *id = map_at(&timeline->counters, pair_key(process, name));
    if (!*id)
        *id = new_process_row(timeline, process, ROW_COUNTER, site->name,
                              site->options & ZTRACE__UNIT_MASK)
                  ->row.id;
    return timeline->rows.items[*id - 1];
}

/* A counter cannot hold NaN or infinity, so such a point is an instant. */
static void put_plot(struct timeline *timeline, const struct event *event) {
    uint64_t bits = event_value(event, 0), type = event_value(event, 1);
    double real = double_of(bits);
    if (type == ARGUMENT_DOUBLE && !isfinite(real))
        put_instant(timeline, event, "ztrace.plot",
                    label(timeline, "%s = %s", site_of(timeline, event)->name, odd_number(real)));
    else
        put_counter(timeline, counter_row(timeline, event), event->time, number_type(type), bits);
}

static void put_tracer_time(struct timeline *timeline, const struct event *event, uint64_t duration,
                            struct mark mark) {
    int64_t from = subtract_clamped(event->time, (int64_t)ZTRACE__MIN(duration, INT64_MAX));
    put_slice(timeline, side_row(timeline, event->track, SIDE_TRACER),
              (struct time_range){from, event->time}, mark);
}

static void put_dropped(struct timeline *timeline, const struct event *event) {
    add_value(timeline, "events", event, 0);
    put_tracer_time(timeline, event, event_value(event, 1),
                    named_mark("ztrace.dropped", "events dropped"));
}

static void put_stall(struct timeline *timeline, const struct event *event) {
    put_tracer_time(timeline, event, event_value(event, 0),
                    named_mark("ztrace.stall", "stalled by the tracer"));
}

static void close_side(struct timeline *timeline, enum side side, int64_t time) {
    struct row_state *row = timeline->tracks[timeline->track].sides[side];
    if (!row || !row->open_name) {
        clear_arguments(&timeline->arguments);
        return;
    }
    struct mark mark = named_mark(row->open_category, row->open_name);
    mark.type = MARK_END;
    mark.time = ZTRACE__MAX(time, row->open_since);
    put_with_arguments(timeline, row, mark);
    free(row->open_name);
    row->open_name = NULL;
}

static void open_side(struct timeline *timeline, enum side side, int64_t time, struct mark mark) {
    close_side(timeline, side, time);
    struct row_state *row = side_row(timeline, timeline->track, side);
    row->open_name = copy_text(mark.name);
    row->open_category = mark.category;
    row->open_since = mark.time = time;
    put_mark(timeline, row, &mark);
}

void close_sides(struct timeline *timeline) {
    const struct filter *filter = &timeline->export->scan->filter;
    int64_t end = trace_track(timeline->trace, timeline->track)->end;
    if (filter->range_count)
        end = ZTRACE__MIN(end, filter->ranges[filter->range_count - 1].to);
    close_side(timeline, SIDE_FIBERS, end);
    close_side(timeline, SIDE_CPU, end);
}

static void put_fiber_enter(struct timeline *timeline, const struct event *event) {
    uint64_t fiber = event_value(event, 0);
    const char *name = fiber < trace_track_count(timeline->trace)
                           ? trace_track(timeline->trace, (uint32_t)fiber)->name
                           : "fiber";
    open_side(timeline, SIDE_FIBERS, event->time, named_mark("ztrace.fiber", name));
}

static void put_fiber_leave(struct timeline *timeline, const struct event *event) {
    close_side(timeline, SIDE_FIBERS, event->time);
}

static void put_switch_in(struct timeline *timeline, const struct event *event) {
    const char *name = label(timeline, "CPU %u", (unsigned)event_value(event, 0));
    open_side(timeline, SIDE_CPU, event->time, named_mark("ztrace.cpu", name));
}

static void put_switch_out(struct timeline *timeline, const struct event *event) {
    add_string(&timeline->arguments, "then", event_value(event, 1) ? "preempted" : "blocked");
    if (event_value(event, 2))
        add_value(timeline, "next_pid", event, 2);
    if (event->text_size)
        add_text(&timeline->arguments, "next", event->text, event->text_size);
    add_stack(&timeline->arguments, "stack", event->stack);
    close_side(timeline, SIDE_CPU, event->time);
}

static void put_unwatched(struct timeline *timeline, const struct event *event) {
    add_string(&timeline->arguments, "then", "unknown");
    close_side(timeline, SIDE_CPU, event->time);
}

static void put_wake(struct timeline *timeline, const struct event *event) {
    add_value(timeline, "by_thread", event, 0);
    put_instant_on(timeline, side_row(timeline, event->track, SIDE_CPU), event,
                   named_mark("ztrace.wake", "woken"));
}

/* Whether the writer has a better form for it than an instant. */
bool is_stack_sample(const struct timeline *timeline, const struct event *event) {
    return timeline->writer->add_sample && event->stack &&
           trace_track(timeline->trace, event->track)->kind == TRACK_THREAD;
}

static void put_sample_instant(struct timeline *timeline, const struct event *event) {
    if (is_stack_sample(timeline, event))
        return;
    const struct location *own = stack_own_location(timeline->trace, event->stack);
    put_instant_on(timeline, side_row(timeline, event->track, SIDE_SAMPLES), event,
                   named_mark("ztrace.sample", own ? own->label : "sample"));
}

/* Annotations go with their zone. */
static void put_nothing(struct timeline *timeline, const struct event *event) {
    (void)timeline, (void)event;
}

static void (*const putters[ZTRACE__KIND_LIMIT])(struct timeline *, const struct event *) = {
    [ZTRACE__END_STRAY] = put_stray_end,
    [ZTRACE__DROPPED] = put_dropped,
    [ZTRACE__STALL] = put_stall,
    [ZTRACE__CRASH] = put_crash,
    [ZTRACE__ZONE_TEXT] = put_nothing,
    [ZTRACE__ZONE_VALUE] = put_nothing,
    [ZTRACE__ZONE_COLOR] = put_nothing,
    [ZTRACE__MESSAGE] = put_message,
    [ZTRACE__INSTANT] = put_plain_instant,
    [ZTRACE__APP_INFO] = put_app_info,
    [ZTRACE__PARAMETER] = put_plot,
    [ZTRACE__PLOT] = put_plot,
    [ZTRACE__FRAME_IMAGE] = put_frame_image,
    [ZTRACE__LOCK_FAIL] = put_lock_failure,
    [ZTRACE__FLOW] = put_flow,
    [ZTRACE__FLOW_END] = put_flow,
    [ZTRACE__FIBER_ENTER] = put_fiber_enter,
    [ZTRACE__FIBER_LEAVE] = put_fiber_leave,
    [ZTRACE__GPU_BEGIN] = put_flow,
    [ZTRACE__SAMPLE] = put_sample_instant,
    [ZTRACE__SWITCH_IN] = put_switch_in,
    [ZTRACE__SWITCH_OUT] = put_switch_out,
    [ZTRACE__UNWATCHED] = put_unwatched,
    [ZTRACE__WAKE] = put_wake,
    [ZTRACE__TRIGGER] = put_trigger};

uint64_t track_event_kinds(void) {
    uint64_t kinds = 0;
    for (unsigned kind = 0; kind < ZTRACE__KIND_LIMIT; kind++)
        kinds |= putters[kind] ? KIND_BIT(kind) : 0;
    return kinds;
}

void put_event(struct timeline *timeline, const struct event *event) {
    if (event->kind < ZTRACE__KIND_LIMIT && putters[event->kind])
        putters[event->kind](timeline, event);
}
