/* Frames, locks and memory, from the analyses that the reports use. Locks and pools are replayed
 * twice, as their names are known only at the end. */
#include "format/options.h"
#include "tool/analyse/frames.h"
#include "tool/analyse/locks.h"
#include "tool/analyse/memory.h"
#include "tool/base/units.h"
#include "tool/export/timeline.h"

static bool has_track(const struct filter *filter, uint32_t track) {
    for (size_t i = 0; i < filter->track_count; i++)
        if (filter->tracks[i] == track)
            return true;
    return !filter->track_count;
}

static bool has_frame(const struct filter *filter, struct time_range frame) {
    return filter_touches(filter, frame.from, frame.to) &&
           (!filter->longer_than || subtract_clamped(frame.to, frame.from) > filter->longer_than);
}

static void put_series(struct timeline *timeline, const struct frame_series *series) {
    const char *name = *series->name ? series->name : "frame";
    char *title = format_text("frames%s%s", *series->name ? ": " : "", series->name);
    struct row_state *row = new_process_row(timeline, series->process, ROW_SLICES, title, 0);
    struct time_range last = {series->open_since,
                              trace_process(timeline->trace, series->process)->end};
    start_pass(timeline, row);
    for (size_t i = 0; i < series->frames.count + series->open; i++) {
        bool open = i == series->frames.count;
        struct time_range frame = open ? last : series->frames.items[i];
        if (!has_frame(&timeline->export->scan->filter, frame))
            continue;
        add_number(&timeline->arguments, "frame", ARGUMENT_UNSIGNED, i + 1);
        put_slice(timeline, row, frame,
                  open ? named_mark("ztrace.open_frame", "unfinished")
                       : named_mark("ztrace.frame", name));
    }
    free(title);
}

void put_frames(struct timeline *timeline) {
    const struct scan *scan = timeline->export->scan;
    struct frames frames = frames_find(timeline->trace, scan);
    for (size_t i = 0; i < frames.series.count; i++) {
        const struct frame_series *series = &frames.series.items[i];
        if (has_track(&scan->filter, series->track) &&
            filter_has_name(&scan->filter, frame_series_name(series)))
            put_series(timeline, series);
    }
    frames_free(&frames);
}

struct lock_pass {
    struct timeline *timeline;
    struct locks known;
};

static void put_lock_interval(void *context, const struct lock_interval *interval) {
    const struct lock_pass *pass = context;
    const struct lock *lock = &pass->known.locks.items[interval->lock];
    struct timeline *timeline = pass->timeline;
    struct arguments *arguments = &timeline->arguments;
    if (!lock->selected)
        return;
    if (interval->shared)
        add_number(arguments, "shared", ARGUMENT_FLAG, 1);
    if (interval->unfinished)
        add_number(arguments, "unfinished", ARGUMENT_FLAG, 1);
    if (interval->waiting && interval->blocker != TRACE_NONE)
        add_string(arguments, "held_by", trace_track(timeline->trace, interval->blocker)->name);
    add_stack(arguments, "stack", interval->place.stack);
    timeline->text.size = 0;
    buffer_text(&timeline->text, interval->waiting ? "wait for " : "hold ");
    buffer_text(&timeline->text, lock->name);
    struct mark mark = named_mark(interval->waiting ? "ztrace.lock_wait" : "ztrace.lock_hold",
                                  buffer_string(&timeline->text));
    mark.site = interval->place.site;
    put_slice(timeline, side_row(timeline, interval->track, SIDE_LOCKS),
              (struct time_range){interval->start, interval->end}, mark);
}

void put_locks(struct timeline *timeline) {
    if (!(trace_kinds(timeline->trace) &
          (KIND_BIT(ZTRACE__LOCK_WAIT) | KIND_BIT(ZTRACE__LOCK_OBTAIN))))
        return;
    struct lock_pass pass = {.timeline = timeline};
    struct scan scan = scan_for(timeline->export->scan, &pass);
    pass.known = locks_collect(timeline->trace, &scan, NULL);
    start_pass(timeline, NULL);
    struct locks again = locks_collect(timeline->trace, &scan, put_lock_interval);
    locks_free(&again);
    locks_free(&pass.known);
}

struct memory_pass {
    struct timeline *timeline;
    struct memory known;
    struct pool_level {
        struct row_state *row;
        uint64_t bytes;
        int64_t since;
        bool unwritten; /* it last changed outside the filter's ranges */
    } * levels;
};

static void put_level(struct memory_pass *pass, uint32_t index, int64_t time) {
    const struct memory_pool *pool = &pass->known.pools.items[index];
    struct pool_level *level = &pass->levels[index];
    if (!level->row) {
        char *name = format_text("memory: %s", pool->name);
        level->row =
            new_process_row(pass->timeline, pool->process, ROW_COUNTER, name, ZTRACE_BYTES);
        free(name);
    }
    put_counter(pass->timeline, level->row, time, ARGUMENT_UNSIGNED, level->bytes);
    level->unwritten = false;
}

/* A range starts with what was live before it, if it starts by `now`. */
static void carry_level(struct memory_pass *pass, uint32_t pool, int64_t now) {
    const struct filter *filter = &pass->timeline->export->scan->filter;
    const struct pool_level *level = &pass->levels[pool];
    if (!level->unwritten)
        return;
    size_t next = ranges_first_ending_after(filter->ranges, filter->range_count, level->since);
    if (next < filter->range_count && filter->ranges[next].from <= now)
        put_level(pass, pool, filter->ranges[next].from);
}

static void change_level(void *context, uint32_t pool, int64_t time, uint64_t bytes) {
    struct memory_pass *pass = context;
    carry_level(pass, pool, time);
    pass->levels[pool] = (struct pool_level){pass->levels[pool].row, bytes, time, true};
    if (filter_has_time(&pass->timeline->export->scan->filter, time))
        put_level(pass, pool, time);
}

void put_memory(struct timeline *timeline) {
    if (!(trace_kinds(timeline->trace) & KIND_BIT(ZTRACE__ALLOC)))
        return;
    struct memory_pass pass = {.timeline = timeline};
    struct scan scan = scan_for(timeline->export->scan, &pass);
    pass.known = memory_collect(timeline->trace, &scan, NULL);
    pass.levels = allocate(pass.known.pools.count, sizeof *pass.levels);
    start_pass(timeline, NULL);
    struct memory again = memory_collect(timeline->trace, &scan, change_level);
    for (uint32_t pool = 0; pool < pass.known.pools.count; pool++)
        carry_level(&pass, pool, INT64_MAX);
    memory_free(&again);
    memory_free(&pass.known);
    free(pass.levels);
}
