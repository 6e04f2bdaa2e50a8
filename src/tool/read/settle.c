/* Works out, from all the entries taken in, what each run's process and tracks are. */
#include "tool/base/units.h"
#include "tool/read/chunks.h"
#include "tool/read/frames.h"
#include "tool/read/merge.h"
#include "tool/read/notes.h"
#include "tool/read/sites.h"

#define SHIFT_LIMIT (INT64_C(1) << 60)

/* Placed zones are sorted when a trace is opened, so a small file must not be able to claim very
 * many. */
enum {
    PLACED_AT_LEAST = 1 << 20,
    PLACED_PER_BYTE = 64
};

static int64_t wall_offset_of(const struct run *run) {
    uint64_t wall = ZTRACE__MIN(run->numbers[ZTRACE__PROCESS_WALL_NS], (uint64_t)1 << 62);
    return (int64_t)wall - (int64_t)ZTRACE__MIN(run->numbers[ZTRACE__PROCESS_NS], MONOTONIC_LIMIT);
}

/* Runs of one boot share a monotonic clock; boots are lined up by the wall clock. */
static int64_t shift_of(struct trace *trace, const struct run *run) {
    const struct run *first = trace->runs.items[0];
    if (!run->numbers[ZTRACE__PROCESS_WALL_NS] || !first->numbers[ZTRACE__PROCESS_WALL_NS])
        return 0;
    const char *boot = *run->boot ? run->boot : run->process.host;
    uint64_t *leader = map_at(&trace->first_run_of_boot, (uintptr_t)boot);
    *leader = *leader ? *leader : (uintptr_t)run;
    int64_t shift = wall_offset_of((const struct run *)(uintptr_t)*leader) - wall_offset_of(first);
    return ZTRACE__MAX(ZTRACE__MIN(shift, SHIFT_LIMIT), -SHIFT_LIMIT);
}

static void settle_clock(struct trace *trace, struct run *run) {
    struct process *process = &run->process;
    run->clock.shift = shift_of(trace, run);
    bool fitted = clock_fit(&run->clock, run->numbers[ZTRACE__PROCESS_FLAGS] & ZTRACE__OS_CLOCK);
    if (!fitted && run->chunks.count)
        add_passing_note(trace, "%s: the rate of its clock is unknown, so times are in its ticks",
                         process->path);
    process->wall_offset = wall_offset_of(run) - run->clock.shift;
    process->min_duration =
        (int64_t)ZTRACE__MIN(run->numbers[ZTRACE__PROCESS_MIN_DURATION], MONOTONIC_LIMIT);
    process->zone_cost =
        (double)run->numbers[ZTRACE__PROCESS_READ_TICKS] / 8 * run->clock.ns_per_tick;
}

static bool has_open_zones(const struct run *run) {
    for (size_t i = 0; i < run->streams.count; i++) {
        const struct stream *stream = &run->streams.items[i];
        if (stream->chunk_count && stream->chunks[stream->chunk_count - 1].end_depth)
            return true;
    }
    return false;
}

static void measure_run(struct trace *trace, struct run *run) {
    struct process *process = &run->process;
    uint64_t first = process->pid ? run->numbers[ZTRACE__PROCESS_TICKS] : UINT64_MAX;
    uint64_t last = run->clock.pairs.count ? array_last(&run->clock.pairs)->ticks : 0;
    process->zones = process->events = 0;
    for (size_t i = 0; i < run->chunks.count; i++) {
        const struct chunk *chunk = &run->chunks.items[i];
        if (chunk->count || chunk->joined)
            first = ZTRACE__MIN(first, chunk->start);
        last = ZTRACE__MAX(last, chunk->end);
        process->zones += chunk->zones + chunk->joined;
        process->events += chunk->count - chunk->skip;
        trace->kinds |= chunk->kinds | (chunk->zones || chunk->joined ? KIND_BIT(ZTRACE__ZONE) : 0);
    }
    last = run->last_ticks = ZTRACE__MAX(last, run->end_ticks);
    clock_hold(&run->clock, last);
    process->start = clock_time(&run->clock, first == UINT64_MAX ? last : first);
    run->record_start = process->start;
    run->record_end = ZTRACE__MAX(clock_time(&run->clock, last), process->start);
    process->end = run->record_end = has_open_zones(run) ? last_seen(run) : run->record_end;
    process->clean_exit = run->ended && run->ended_how == ZTRACE__ENDED_CLEANLY;
    process->running &= !process->clean_exit;
}

static bool add_dropped(void *context, const struct event *event) {
    uint64_t *sum = context, count = event_value(event, 0);
    *sum = count > UINT64_MAX - *sum ? UINT64_MAX : *sum + count;
    return true;
}

/* A clean end gives the total, and spares decoding the marks. */
static void count_dropped(struct trace *trace, struct run *run) {
    uint64_t marked = 0;
    if (!run->process.clean_exit || run->goes_on_after_end)
        merge_run(trace, run, KIND_BIT(ZTRACE__DROPPED), add_dropped, &marked);
    run->process.dropped = ZTRACE__MAX(run->dropped, marked);
}

static void note_ending(struct trace *trace, const struct run *run) {
    const struct process *process = &run->process;
    bool has_end = run->ended && !run->goes_on_after_end;
    if (process->running)
        add_passing_note(trace, "%s: %s (pid %u) is still running", process->path, process->name,
                         process->pid);
    else if (process->clean_exit)
        return;
    else if (run->has_live_file || (has_end && run->ended_how == ZTRACE__ENDED_ABRUPTLY))
        add_passing_note(trace,
                         "%s: %s (pid %u) did not exit cleanly; its last events are from its live "
                         "file",
                         process->path, process->name, process->pid);
    else if (!has_end)
        add_passing_note(trace,
                         "%s is cut short and has no live file: the last events of %s (pid %u) "
                         "may be missing",
                         process->path, process->name, process->pid);
}

static void note_run(struct trace *trace, const struct run *run) {
    const struct process *process = &run->process;
    note_ending(trace, run);
    if (process->dropped)
        add_passing_note(trace, "%s: %s event%s dropped", process->path,
                         show_count(process->dropped).text,
                         process->dropped == 1 ? " was" : "s were");
    if (process->min_duration)
        add_note(trace, "%s: zones shorter than %s were left out (ZTRACE_MIN_DURATION)",
                 process->path, show_duration(process->min_duration).text);
    /* With no path, so that what many processes say is said once. */
    for (size_t i = 0; i < run->own_notes.count; i++)
        add_note(trace, "%s", run->own_notes.items[i]);
}

/* After a kill in mid-write, the live file has what the last chunk lacks. */
static void note_cut_file(struct trace *trace, const struct trace_input *input) {
    uint64_t size = input_size(input);
    if (size > input->taken && !input->tail)
        add_passing_note(trace, "%s is cut short or damaged: its last %s bytes are no whole chunk",
                         input->path, show_count(size - input->taken).text);
    else if (!input->first_run)
        add_passing_note(trace, "%s is cut short: it holds nothing but its header", input->path);
}

static void cover_runs(struct trace *trace) {
    for (size_t i = 0; i < trace->runs.count; i++) {
        const struct process *process = &trace->runs.items[i]->process;
        trace->start = i ? ZTRACE__MIN(trace->start, process->start) : process->start;
        trace->end = i ? ZTRACE__MAX(trace->end, process->end) : process->end;
    }
}

/* Its events need a track to be on. */
static void make_room_for_info(struct trace *trace, struct run *run) {
    if (!run->infos.count)
        return;
    trace->kinds |= KIND_BIT(ZTRACE__APP_INFO);
    if (run->first_track != TRACE_NONE)
        return;
    struct stream *stream = stream_by_id(run, 0);
    stream->track = run->first_track = add_track(trace, run, TRACK_THREAD, run->process.name);
    track_record(trace, stream->track)->stream = (uint32_t)(stream - run->streams.items) + 1;
    track_record(trace, stream->track)->track.tid = run->process.pid;
}

void settle_trace(struct trace *trace) {
    spill_free(&trace->placed);
    trace->placed_room = PLACED_AT_LEAST;
    for (size_t i = 0; i < trace->inputs.count; i++) {
        const struct trace_input *input = trace->inputs.items[i];
        trace->placed_room +=
            PLACED_PER_BYTE * (input->taken + (input->tail ? input->tail->taken : 0));
        note_cut_file(trace, input);
    }
    for (size_t i = 0; i < trace->runs.count; i++) {
        struct run *run = trace->runs.items[i];
        settle_code(run);
        settle_sites(trace, run);
        settle_stacks(trace, run);
        settle_clock(trace, run);
        chain_streams(trace, run);
        measure_run(trace, run);
    }
    cover_runs(trace);
    for (size_t i = 0; i < trace->runs.count; i++) {
        struct run *run = trace->runs.items[i];
        settle_tracks(trace, run);
        make_room_for_info(trace, run);
        count_dropped(trace, run);
        place_zones(trace, run);
        note_run(trace, run);
    }
    cover_runs(trace);
    trace->kinds &= ~KIND_BIT(ZTRACE__PLACED_ZONE);
}
