#include "tool/read/plan.h"

/* The fewest zones open from the end of the chunk before it to its own. */
static uint64_t lowest_level(const struct chunk *chunk) {
    return ZTRACE__MIN(chunk->min_depth, chunk->kept);
}

/* A chunk answers for the pauses on both sides of it, where zones are open and stalls are marked.
 */
static bool is_in_range(const struct plan *plan, const struct stream *stream, size_t index) {
    const struct clock *clock = &plan->run->clock;
    const struct chunk *chunk = &stream->chunks[index];
    if (!plan->search->ranged)
        return true;
    int64_t from = index ? clock_time(clock, chunk[-1].end) : plan->run->record_start;
    int64_t to = index + 1 < stream->chunk_count ? clock_time(clock, chunk[1].start)
                 : chunk->end_depth              ? plan->run->record_end
                                                 : clock_time(clock, chunk->end);
    if (!index && !chunk->depth && !(chunk->kinds & KIND_BIT(ZTRACE__STALL)))
        from = clock_time(clock, chunk->start);
    return search_overlaps(plan->search, from, to + 1);
}

static bool is_wanted(const struct plan *plan, const struct stream *stream, size_t index,
                      bool all_in_range) {
    const struct chunk *chunk = &stream->chunks[index];
    bool is_left_open = index + 1 == stream->chunk_count && chunk->end_depth;
    return (all_in_range || (chunk->kinds & plan->search->scan.kinds) ||
            (is_left_open && plan->search->wants_open_zones)) &&
           is_in_range(plan, stream, index);
}

/* Whether the chunk has to do with the outermost `open` zones. Lowers `open` to those that it
 * leaves alone. */
static bool touches(const struct chunk *chunk, uint64_t *open) {
    bool touched = lowest_level(chunk) < *open || (chunk->annotated && chunk->annotated <= *open);
    *open = ZTRACE__MIN(*open, lowest_level(chunk));
    return touched;
}

enum choice {
    PASSED_OVER,
    WANTED,
    NEEDED
};

static void choose_needed(const struct stream *stream, uint8_t *choices) {
    uint64_t open = 0;
    for (size_t i = 0; i < stream->chunk_count; i++) {
        if (choices[i] == WANTED)
            open = stream->chunks[i].end_depth;
        else if (touches(&stream->chunks[i], &open))
            choices[i] = NEEDED;
    }
    open = 0;
    for (size_t i = stream->chunk_count; i--;) {
        if (choices[i] == WANTED)
            open = stream->chunks[i].kept;
        else if (touches(&stream->chunks[i], &open))
            choices[i] = NEEDED;
    }
}

static void find_lasting_levels(struct plan *plan, const struct stream *stream) {
    uint64_t lasting = UINT64_MAX;
    size_t next = plan->chunks.count;
    for (size_t i = stream->chunk_count; next && i--;) {
        if (plan->chunks.items[next - 1].chunk == &stream->chunks[i])
            plan->chunks.items[--next].lasting = ZTRACE__MIN(lasting, stream->chunks[i].end_depth);
        lasting = ZTRACE__MIN(lasting, lowest_level(&stream->chunks[i]));
    }
}

void plan_stream(struct plan *plan, const struct search *search, const struct run *run,
                 const struct stream *stream, bool all_in_range) {
    uint8_t *choices = allocate(stream->chunk_count, 1);
    *plan = (struct plan){.search = search, .run = run, .last_floor = UINT64_MAX};
    for (size_t i = 0; i < stream->chunk_count; i++)
        choices[i] = is_wanted(plan, stream, i, all_in_range) ? WANTED : PASSED_OVER;
    choose_needed(stream, choices);
    for (size_t i = 0; i < stream->chunk_count; i++) {
        const struct chunk *chunk = &stream->chunks[i];
        if (choices[i])
            array_push(&plan->chunks,
                       (struct planned_chunk){.chunk = chunk, .floor = plan->last_floor});
        plan->last_floor =
            choices[i] ? UINT64_MAX : ZTRACE__MIN(plan->last_floor, lowest_level(chunk));
    }
    find_lasting_levels(plan, stream);
    free(choices);
}

void plan_free(struct plan *plan) {
    array_free(&plan->chunks);
    array_free(&plan->fates);
    map_free(&plan->fate_indexes);
}
