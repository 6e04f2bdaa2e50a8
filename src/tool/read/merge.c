#include "tool/read/merge.h"

#include "tool/base/heap.h"
#include "tool/read/walk.h"

enum {
    READ_AHEAD = 24 << 20, /* bytes, shared by the streams under way */
    LEAST_READ_AHEAD = 2 << 10,
    MOST_READ_AHEAD = 4 << 20,
    LEAST_DEPTH = 256
};

/* In the same nanosecond, letting go comes before taking, and beginning before ending. */
#define EARLY_KINDS                                                                            \
    (KIND_BIT(ZTRACE__FREE) | KIND_BIT(ZTRACE__LOCK_RELEASE) | KIND_BIT(ZTRACE__FIBER_LEAVE) | \
     KIND_BIT(ZTRACE__SPAN_BEGIN) | KIND_BIT(ZTRACE__GPU_BEGIN) | KIND_BIT(ZTRACE__FLOW))

struct source {
    const struct run *run;
    const struct stream *stream;
    struct walker *walker; /* NULL before its time */
    size_t at;             /* in the walker's events */
    bool finished;
};

struct merger {
    struct workspace *work;
    ARRAY(struct source) sources;
    min_heap heads; /* each source's next time, with its index in the low half of the value */
    size_t under_way;
    const struct event *current;
};

struct merger *merger_new(struct workspace *work) {
    struct merger *merger = allocate(1, sizeof *merger);
    merger->work = work;
    return merger;
}

static bool has_kinds(const struct stream *stream, uint64_t kinds) {
    for (size_t i = 0; i < stream->chunk_count; i++)
        if (stream->chunks[i].kinds & kinds)
            return true;
    return false;
}

void merger_add(struct merger *merger, const struct run *run, const struct stream *stream) {
    const struct search *search = merger->work->search;
    uint64_t kinds = search->scan.kinds;
    int64_t start;
    if (stream->track == run->first_track && stream->track != TRACE_NONE && run->infos.count &&
        (kinds & KIND_BIT(ZTRACE__APP_INFO)))
        start = run->record_start;
    else if (stream->next_kernel)
        start = trace_track(search->trace, stream->track)->start;
    else if (has_kinds(stream, kinds) || (search->wants_open_zones && stream->chunk_count))
        start = clock_time(&run->clock, stream->chunks->start);
    else
        return;
    heap_push(&merger->heads, start, merger->sources.count);
    array_push(&merger->sources, (struct source){.run = run, .stream = stream});
}

static void read_ahead(struct merger *merger, struct source *source) {
    struct walker *walker = source->walker;
    struct workspace *work = merger->work;
    size_t room = READ_AHEAD / merger->under_way, depth = 4 * DEPTH_LIMIT / merger->under_way;
    walker->event_room = ZTRACE__MIN(ZTRACE__MAX(room, LEAST_READ_AHEAD), MOST_READ_AHEAD);
    walker->nest.limit = ZTRACE__MIN(ZTRACE__MAX(depth, LEAST_DEPTH), DEPTH_LIMIT);
    walker->events.size = source->at = 0;
    if (walker->events.capacity > 4 * walker->event_room)
        buffer_free(&walker->events);
    while (!walker->events.size && walker->next < walker->plan.chunks.count) {
        if (work->loaded->chunk != walker->plan.chunks.items[walker->next].chunk)
            load_planned(&walker->plan, walker->next, work->loader, work->loaded);
        walk_chunk(walker, work->loaded);
    }
    if (!walker->events.size)
        source->finished = walker_finish(walker);
}

static void release(struct merger *merger, struct source *source) {
    if (source->walker) {
        walker_free(source->walker);
        merger->under_way--;
    }
    free(source->walker);
    source->walker = NULL;
}

/* Puts the source, which is first in the heap, back at the time of its next event. */
static void requeue(struct merger *merger, struct source *source) {
    if (source->at == source->walker->events.size && !source->finished)
        read_ahead(merger, source);
    if (source->at == source->walker->events.size) {
        heap_pop(&merger->heads);
        release(merger, source);
        return;
    }
    const struct event *next = (const void *)(source->walker->events.data + source->at);
    uint32_t rank = KIND_BIT(next->kind) & EARLY_KINDS ? 0 : 1;
    heap_replace_least(&merger->heads, next->time,
                       pair_key(rank, (uint32_t)(source - merger->sources.items)));
}

static struct source *first_source(const struct merger *merger) {
    return &merger->sources.items[(uint32_t)merger->heads.items->value];
}

const struct event *merger_next(struct merger *merger) {
    if (merger->current) {
        first_source(merger)->at += packed_size(merger->current);
        requeue(merger, first_source(merger));
    }
    while (merger->heads.count) {
        struct source *source = first_source(merger);
        if (source->walker)
            return merger->current = unpack_event(source->walker->events.data + source->at);
        source->walker = allocate(1, sizeof *source->walker);
        merger->under_way++;
        walker_start(source->walker, merger->work, source->run, source->stream);
        requeue(merger, source);
    }
    return merger->current = NULL;
}

void merger_free(struct merger *merger) {
    if (!merger)
        return;
    for (size_t i = 0; i < merger->sources.count; i++)
        release(merger, &merger->sources.items[i]);
    array_free(&merger->sources);
    array_free(&merger->heads);
    free(merger);
}

void merge_run(struct trace *trace, const struct run *run, uint64_t kinds, scan_events_fn *visit,
               void *context) {
    if (!(trace->kinds & kinds))
        return;
    struct search search;
    search_start(&search, trace, &(struct scan){.kinds = kinds}, SEARCH_EVENTS);
    struct workspace *work = workspace_new(&search, 0);
    struct merger *merger = merger_new(work);
    for (size_t i = 0; i < run->streams.count; i++) {
        const struct stream *stream = &run->streams.items[i];
        if (stream->track == TRACE_NONE ? stream->kind == ZTRACE__PLACED_ZONES_STREAM
                                        : track_record(trace, stream->track)->stream == i + 1)
            merger_add(merger, run, stream);
    }
    for (const struct event *event; (event = merger_next(merger)) && visit(context, event);) {
    }
    merger_free(merger);
    workspace_free(work);
    search_free(&search);
}
