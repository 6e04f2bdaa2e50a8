/* Puts each stream's chunks in a chain that has every event once, and finds the gaps in it. */
#include "format/kinds.h"
#include "tool/read/load.h"

static int compare_chunks(const void *left, const void *right) {
    const struct chunk *a = left, *b = right;
    if (a->stream != b->stream)
        return COMPARE(a->stream, b->stream);
    if (a->from != b->from)
        return COMPARE(a->from, b->from);
    return a->to != b->to ? COMPARE(b->to, a->to) : COMPARE(b->carried_size, a->carried_size);
}

/* A carried zone that began before the gap is one that was open there. */
static void bridge_gap(struct chunk *chunk, const struct chunk *before) {
    ztrace__progress carried;
    load_carried_zones(chunk, &carried);
    chunk->after_gap = true;
    chunk->kept = 0;
    while (before && chunk->kept < ZTRACE__MIN(carried.known, before->end_depth) &&
           carried.open[chunk->kept].start <= before->end)
        chunk->kept++;
    chunk->joined = (uint8_t)(carried.known - chunk->kept);
}

struct chain_builder {
    struct trace *trace;
    struct run *run;
    struct loader *loader; /* these two only if chunks overlap */
    struct loaded *loaded;
};

static bool decode_for_trim(struct chain_builder *builder, const struct chunk *chunk) {
    if (!builder->loader) {
        builder->loader = loader_new();
        builder->loaded = loaded_new();
    }
    return decode_chunk(builder->loader, chunk, ALL_KINDS, builder->loaded);
}

static size_t events_at_last_tick(const ztrace__decoded *events) {
    size_t first = events->count;
    while (first && !events->steps[--first]) {
    }
    return events->count - first;
}

static int depth_change(const ztrace__decoded *events, size_t index) {
    uint64_t code = events->codes[index];
    if (code < ZTRACE__SITE_LIMIT)
        return code ? 1 : -1;
    unsigned traits =
        ztrace__kind_traits(ZTRACE__CODE_KIND(events->shapes[code - ZTRACE__SITE_LIMIT].code));
    return !!(traits & ZTRACE__OPENS) - !!(traits & ZTRACE__CLOSES);
}

/* Two snapshots can part a stream at different words. Words cannot be told from events, so the
 * seam is found by time. Returns whether any of the chunk is left. */
static bool trim_overlap(struct chain_builder *builder, struct chunk *chunk,
                         const struct chunk *before) {
    if (!decode_for_trim(builder, before))
        return false;
    const ztrace__decoded *events = &builder->loaded->events;
    size_t ties = events_at_last_tick(events), skip = 0;
    if (!decode_for_trim(builder, chunk))
        return false;
    for (; skip < events->count; skip++) {
        uint64_t ticks = chunk->start + events->steps[skip];
        if (ticks > before->end || (ticks == before->end && !ties--))
            break;
        chunk->start = ticks;
        if (chunk->zones && depth_change(events, skip) > 0)
            chunk->zones--;
    }
    chunk->from = before->to;
    chunk->skip = (uint32_t)skip;
    chunk->carried_size = 0;
    uint64_t depth = chunk->kept = chunk->depth = chunk->min_depth = before->end_depth;
    for (size_t i = skip; i < events->count; i++) {
        int change = depth_change(events, i);
        depth += depth || change > 0 ? (uint64_t)change : 0;
        chunk->min_depth = ZTRACE__MIN(chunk->min_depth, depth);
    }
    chunk->end_depth = depth;
    return true;
}

/* Returns whether the chunk adds anything to a chain that ends with `before`, which may be NULL. */
static bool link_chunk(struct chain_builder *builder, struct chunk *chunk,
                       const struct chunk *before) {
    chunk->after_gap = false;
    chunk->joined = 0;
    chunk->kept = chunk->depth;
    if (before && chunk->from < before->to) {
        array_push(&builder->run->spare_chunks, *chunk);
        if (chunk->to <= before->to)
            return false;
        return trim_overlap(builder, chunk, before);
    }
    if (before ? chunk->from > before->to || chunk->depth != before->end_depth
               : chunk->from || chunk->depth)
        bridge_gap(chunk, before);
    return true;
}

/* A chunk with no events has the time of the event before it, or none at all. */
static void keep_time_forward(struct chunk *chunk, const struct chunk *before) {
    ztrace__progress carried;
    uint64_t earliest = before ? before->end : 0;
    if (chunk->joined) {
        load_carried_zones(chunk, &carried);
        if (carried.known && carried.open[carried.known - 1].start <= TICKS_LIMIT)
            earliest = ZTRACE__MAX(earliest, carried.open[carried.known - 1].start);
    }
    chunk->start = ZTRACE__MAX(chunk->start, earliest);
    chunk->end = ZTRACE__MAX(chunk->end, chunk->start);
}

void chain_streams(struct trace *trace, struct run *run) {
    struct chain_builder builder = {.trace = trace, .run = run};
    struct chunk *chunks = run->chunks.items;
    size_t kept = 0;
    array_sort(&run->chunks, compare_chunks);
    for (size_t i = 0; i < run->chunks.count; i++) {
        struct chunk chunk = chunks[i];
        bool follows = kept && chunks[kept - 1].stream == chunk.stream;
        const struct chunk *before = follows ? &chunks[kept - 1] : NULL;
        if (!link_chunk(&builder, &chunk, before))
            continue;
        keep_time_forward(&chunk, before);
        struct stream *stream = stream_by_id(run, chunk.stream);
        stream->chunks = follows ? stream->chunks : &chunks[kept];
        stream->chunk_count++;
        chunks[kept++] = chunk;
    }
    run->chunks.count = kept;
    loader_free(builder.loader);
    loaded_free(builder.loaded);
}

void unchain_streams(struct run *run) {
    size_t kept = 0;
    for (size_t i = 0; i < run->chunks.count; i++)
        if (!run->chunks.items[i].skip)
            run->chunks.items[kept++] = run->chunks.items[i];
    run->chunks.count = kept;
    for (size_t i = 0; i < run->spare_chunks.count; i++)
        array_push(&run->chunks, run->spare_chunks.items[i]);
    run->spare_chunks.count = 0;
    for (size_t i = 0; i < run->streams.count; i++)
        run->streams.items[i].chunk_count = 0;
}
