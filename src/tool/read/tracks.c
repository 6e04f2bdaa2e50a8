/* Gives a run's streams and custom tracks their tracks. A track keeps its id through refreshes. */
#include "tool/base/units.h"
#include "tool/read/notes.h"

uint32_t add_track(struct trace *trace, struct run *run, enum track_kind kind, const char *name) {
    int64_t start = run->process.start;
    struct track_record record = {.track = {.kind = kind,
                                            .name = name,
                                            .process = run->index,
                                            .parent = TRACE_NONE,
                                            .start = start,
                                            .end = start}};
    return store_append(&trace->tracks, &record, sizeof record);
}

uint32_t track_of_stream(const struct run *run, uint64_t id) {
    uint64_t index = map_get(&run->stream_indexes, id);
    return index ? run->streams.items[index - 1].track : TRACE_NONE;
}

uint32_t track_of_custom(const struct run *run, uint64_t id) {
    uint64_t index = map_get(&run->custom_indexes, id);
    return index ? run->custom_tracks.items[index - 1].track : TRACE_NONE;
}

/* From its first event to its last, or to the run's end if zones stay open. False if it is empty.
 */
static bool stream_extent(const struct run *run, const struct stream *stream,
                          struct time_range *extent) {
    size_t first = 0;
    while (first < stream->chunk_count && !stream->chunks[first].count &&
           !stream->chunks[first].joined)
        first++;
    if (first == stream->chunk_count)
        return false;
    const struct chunk *last = &stream->chunks[stream->chunk_count - 1];
    extent->from = clock_time(&run->clock, stream->chunks[first].start);
    extent->to = last->end_depth ? run->process.end : clock_time(&run->clock, last->end);
    return true;
}

static const char *keep_made_name(struct trace *trace, char *name) {
    const char *kept = keep_text(trace, ztrace__string(name));
    free(name);
    return kept;
}

static const char *name_of_stream(struct trace *trace, const struct stream *stream) {
    if (*stream->name)
        return stream->name;
    bool is_fiber = stream->kind == ZTRACE__FIBER_STREAM;
    return keep_made_name(trace, format_text("%s %u", is_fiber ? "fiber" : "thread",
                                             is_fiber ? stream->id : stream->tid));
}

static void note_gaps(struct trace *trace, struct run *run, const struct stream *stream) {
    const char *name = track_record(trace, stream->track)->track.name;
    size_t gaps = 0, first = 0;
    for (size_t i = run_may_lose_history(run); i < stream->chunk_count; i++)
        if (stream->chunks[i].after_gap && !gaps++)
            first = i;
    if (!gaps)
        return;
    run->is_incomplete = true;
    int64_t from = first ? clock_time(&run->clock, stream->chunks[first - 1].end) : trace->start;
    int64_t to = clock_time(&run->clock, stream->chunks[first].start);
    add_passing_note(trace, "%s: events of \"%s\" are missing from %s to %s%s", run->process.path,
                     name, show_time(from - trace->start).text, show_time(to - trace->start).text,
                     gaps > 1 ? ", and again later" : "");
}

static void settle_own_track(struct trace *trace, struct run *run, struct stream *stream,
                             struct time_range extent) {
    enum track_kind kind = stream->kind == ZTRACE__HANDLER_STREAM ? TRACK_HANDLER
                           : stream->kind == ZTRACE__FIBER_STREAM ? TRACK_FIBER
                                                                  : TRACK_THREAD;
    if (stream->track == TRACE_NONE)
        stream->track = add_track(trace, run, kind, "");
    struct track_record *record = track_record(trace, stream->track);
    record->stream = (uint32_t)(stream - run->streams.items) + 1;
    record->track.name = name_of_stream(trace, stream);
    record->track.tid = stream->tid;
    record->track.start = extent.from;
    record->track.end = extent.to;
    record->track.history_cut =
        run_may_lose_history(run) && stream->chunk_count && stream->chunks->from;
    if (run->first_track == TRACE_NONE)
        run->first_track = stream->track;
}

/* Thread tracks by thread id, as lists: the kernel gives an id to one thread after another. */
struct threads {
    struct map latest, earlier; /* a track + 1, by thread id and by track */
};

static void list_thread(struct threads *threads, const struct stream *stream) {
    uint64_t *latest = map_at(&threads->latest, stream->tid);
    *map_at(&threads->earlier, stream->track) = *latest;
    *latest = (uint64_t)stream->track + 1;
}

/* A thread runs before its first zone and after its last, so its name counts as well as its time.
 */
static uint32_t thread_of_kernel_stream(const struct trace *trace, const struct threads *threads,
                                        const struct stream *stream, struct time_range extent) {
    uint32_t best = TRACE_NONE;
    int64_t most = INT64_MIN;
    uint64_t next = map_get(&threads->latest, stream->tid);
    for (int tried = 0; next && tried < 256; tried++, next = map_get(&threads->earlier, next - 1)) {
        const struct track *track = trace_track(trace, (uint32_t)next - 1);
        int64_t shared =
            ZTRACE__MIN(extent.to, track->end) - ZTRACE__MAX(extent.from, track->start);
        if (shared > most && (shared >= 0 || !*stream->name || stream->name == track->name)) {
            most = shared;
            best = (uint32_t)next - 1;
        }
    }
    return best;
}

static void settle_kernel_stream(struct trace *trace, struct run *run, struct threads *threads,
                                 struct stream *stream, struct time_range extent) {
    uint32_t index = (uint32_t)(stream - run->streams.items) + 1;
    if (stream->track == TRACE_NONE)
        stream->track = thread_of_kernel_stream(trace, threads, stream, extent);
    if (stream->track == TRACE_NONE || track_record(trace, stream->track)->stream == index) {
        settle_own_track(trace, run, stream, extent);
        list_thread(threads, stream);
        return;
    }
    struct track_record *record = track_record(trace, stream->track);
    struct stream *thread = &run->streams.items[record->stream - 1];
    stream->next_kernel = thread->next_kernel;
    thread->next_kernel = index;
    record->track.start = ZTRACE__MIN(record->track.start, extent.from);
    record->track.end = ZTRACE__MAX(record->track.end, extent.to);
}

static void settle_handler(struct trace *trace, const struct run *run,
                           const struct stream *stream) {
    struct track *track = &track_record(trace, stream->track)->track;
    uint32_t parent = track_of_stream(run, stream->parent);
    if (parent != TRACE_NONE && trace_track(trace, parent)->kind != TRACK_HANDLER) {
        track->parent = parent;
        track->name = trace_track(trace, parent)->name;
    }
    track->name = keep_made_name(trace, format_text("%s" HANDLER_SUFFIX, track->name));
}

static int compare_customs(const void *left, const void *right) {
    return COMPARE(((const struct custom_track *)left)->id,
                   ((const struct custom_track *)right)->id);
}

/* A parent is made before its children, so going by id leaves no room for a cycle. */
static void settle_custom_tracks(struct trace *trace, struct run *run) {
    array_sort(&run->custom_tracks, compare_customs);
    for (size_t i = 0; i < run->custom_tracks.count; i++)
        *map_at(&run->custom_indexes, run->custom_tracks.items[i].id) = i + 1;
    for (size_t i = 0; i < run->custom_tracks.count; i++) {
        struct custom_track *custom = &run->custom_tracks.items[i];
        if (custom->track == TRACE_NONE)
            custom->track = add_track(trace, run, custom->gpu ? TRACK_GPU : TRACK_CUSTOM, "");
        struct track *track = &track_record(trace, custom->track)->track;
        bool has_parent = custom->parent && custom->parent < custom->id;
        track->name = custom->name;
        track->parent = has_parent ? track_of_custom(run, custom->parent) : TRACE_NONE;
    }
}

static bool is_own_track(const struct stream *stream) {
    return stream->kind <= ZTRACE__FIBER_STREAM;
}

void settle_tracks(struct trace *trace, struct run *run) {
    struct threads threads = {0};
    struct time_range extent;
    for (size_t i = 0; i < run->streams.count; i++) {
        struct stream *stream = &run->streams.items[i];
        stream->next_kernel = 0;
        if (!is_own_track(stream) || !stream_extent(run, stream, &extent))
            continue;
        settle_own_track(trace, run, stream, extent);
        if (stream->kind == ZTRACE__THREAD_STREAM)
            list_thread(&threads, stream);
    }
    for (size_t i = 0; i < run->streams.count; i++) {
        struct stream *stream = &run->streams.items[i];
        if (!stream_extent(run, stream, &extent))
            continue;
        if (stream->kind == ZTRACE__KERNEL_STREAM)
            settle_kernel_stream(trace, run, &threads, stream, extent);
        if (stream->kind == ZTRACE__HANDLER_STREAM)
            settle_handler(trace, run, stream);
        if (stream->track != TRACE_NONE)
            note_gaps(trace, run, stream);
    }
    map_free(&threads.latest);
    map_free(&threads.earlier);
    settle_custom_tracks(trace, run);
}
