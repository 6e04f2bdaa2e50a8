/* Frames, locks and memory, from the analyses that the reports use. */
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

/* A lock's name is known only at its end, so its waits and holds are kept in a spill until then. */
struct lock_slice {
    struct time_range time;
    uint32_t lock, track, site, stack, blocker;
    bool waiting, shared, unfinished;
};

enum {
    SLICES_AT_ONCE = 2048
};

static void keep_lock_slice(void *spill, const struct lock_interval *interval) {
    struct lock_slice slice = {.time = {interval->start, interval->end},
                               .lock = interval->lock,
                               .track = interval->track,
                               .site = interval->place.site,
                               .stack = interval->place.stack,
                               .blocker = interval->blocker,
                               .waiting = interval->waiting,
                               .shared = interval->shared,
                               .unfinished = interval->unfinished};
    spill_add(spill, &slice, sizeof slice);
}

static void put_lock_slice(struct timeline *timeline, const struct locks *locks,
                           const struct lock_slice *slice) {
    const struct lock *lock = lock_with_id(locks, slice->lock);
    struct arguments *arguments = &timeline->arguments;
    if (!lock->selected)
        return;
    if (slice->shared)
        add_number(arguments, "shared", ARGUMENT_FLAG, 1);
    if (slice->unfinished)
        add_number(arguments, "unfinished", ARGUMENT_FLAG, 1);
    if (slice->waiting && slice->blocker != TRACE_NONE)
        add_string(arguments, "held_by", trace_track(timeline->trace, slice->blocker)->name);
    add_stack(arguments, "stack", slice->stack);
    timeline->text.size = 0;
    buffer_text(&timeline->text, slice->waiting ? "wait for " : "hold ");
    buffer_text(&timeline->text, lock->name);
    struct mark mark = named_mark(slice->waiting ? "ztrace.lock_wait" : "ztrace.lock_hold",
                                  buffer_string(&timeline->text));
    mark.site = slice->site;
    put_slice(timeline, side_row(timeline, slice->track, SIDE_LOCKS), slice->time, mark);
}

static void put_lock_slices(struct timeline *timeline, const struct locks *locks,
                            const struct spill *spill) {
    struct buffer block = {0};
    for (uint64_t at = 0; at < spill_size(spill); at += block.size) {
        uint64_t size =
            ZTRACE__MIN(spill_size(spill) - at, SLICES_AT_ONCE * sizeof(struct lock_slice));
        spill_read(spill, at, (size_t)size, &block);
        const struct lock_slice *slices = (const void *)block.data;
        for (size_t i = 0; i < block.size / sizeof *slices; i++)
            put_lock_slice(timeline, locks, &slices[i]);
    }
    buffer_free(&block);
}

void put_locks(struct timeline *timeline) {
    if (!(trace_kinds(timeline->trace) &
          (KIND_BIT(ZTRACE__LOCK_WAIT) | KIND_BIT(ZTRACE__LOCK_OBTAIN))))
        return;
    struct spill slices = {0};
    struct scan scan = scan_for(timeline->export->scan, &slices);
    struct locks locks = locks_collect(timeline->trace, &scan, 0, keep_lock_slice);
    start_pass(timeline, NULL);
    put_lock_slices(timeline, &locks, &slices);
    locks_free(&locks);
    spill_free(&slices);
}

struct pool_level {
    const char *name;
    uint32_t process;
    struct row_state *row;
    uint64_t bytes;
    int64_t since;
    bool unwritten; /* it last changed outside the filter's ranges */
};

struct memory_pass {
    struct timeline *timeline;
    ARRAY(struct pool_level) levels;
};

static void put_level(struct timeline *timeline, struct pool_level *level, int64_t time) {
    if (!level->row) {
        char *name = format_text("memory: %s", level->name);
        level->row = new_process_row(timeline, level->process, ROW_COUNTER, name, ZTRACE_BYTES);
        free(name);
    }
    put_counter(timeline, level->row, time, ARGUMENT_UNSIGNED, level->bytes);
    level->unwritten = false;
}

/* A range starts with what was live before it, if it starts by `now`. */
static void carry_level(struct timeline *timeline, struct pool_level *level, int64_t now) {
    const struct filter *filter = &timeline->export->scan->filter;
    if (!level->unwritten)
        return;
    size_t next = ranges_first_ending_after(filter->ranges, filter->range_count, level->since);
    if (next < filter->range_count && filter->ranges[next].from <= now)
        put_level(timeline, level, filter->ranges[next].from);
}

static void change_level(void *context, const struct memory *memory, uint32_t index, int64_t time,
                         uint64_t bytes) {
    struct memory_pass *pass = context;
    const struct memory_pool *pool = &memory->pools.items[index];
    array_extend(&pass->levels, (size_t)index + 1);
    struct pool_level *level = &pass->levels.items[index];
    carry_level(pass->timeline, level, time);
    *level = (struct pool_level){pool->name, pool->process, level->row, bytes, time, true};
    if (filter_has_time(&pass->timeline->export->scan->filter, time))
        put_level(pass->timeline, level, time);
}

void put_memory(struct timeline *timeline) {
    if (!(trace_kinds(timeline->trace) & KIND_BIT(ZTRACE__ALLOC)))
        return;
    struct memory_pass pass = {.timeline = timeline};
    struct scan scan = scan_for(timeline->export->scan, &pass);
    start_pass(timeline, NULL);
    struct memory memory = memory_collect(timeline->trace, &scan, change_level);
    for (size_t pool = 0; pool < pass.levels.count; pool++)
        carry_level(timeline, &pass.levels.items[pool], INT64_MAX);
    memory_free(&memory);
    array_free(&pass.levels);
}
