/* Takes in the entries of chunks' heads. They may come in any order, and more than once. */
#include "format/columns.h"
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/read/chunks.h"
#include "tool/read/frames.h"
#include "tool/read/notes.h"
#include "tool/read/sites.h"
#include "tool/symbols/symbols.h"

#define DEPTH_CLAIM_LIMIT (1ULL << 56)

enum {
    DAMAGE_NAMED = 5 /* places in one file */
};

struct head {
    struct trace *trace;
    struct trace_input *input;
    const struct chunk_finder *finder;
    struct run *run;
    size_t first_stacks; /* its pending stacks begin here */
    uint32_t named;      /* the stream whose entry came last, */
    const char *name;    /* and its name, which counts if no later chunk gave another */
    uint64_t position;
};

static struct run *add_run(struct trace *trace, const struct trace_input *input, uint32_t number) {
    struct run *run = allocate(1, sizeof *run);
    const char *path = input->path;
    run->process = (struct process){.name = path_base_name(path), .host = "", .path = path};
    run->boot = run->live_path = "";
    run->index = (uint32_t)trace->runs.count;
    run->number = number;
    run->first_track = run->span_track = TRACE_NONE;
    array_push(&trace->runs, run);
    *map_at(&trace->runs_by_number, number) = (uintptr_t)run;
    return run;
}

static void use_run(struct head *head, struct run *run) {
    head->run = run;
    head->first_stacks = run->pending_stacks.count;
    *map_at(&head->input->runs, run->number) = (uintptr_t)run;
    if (!head->input->first_run)
        head->input->first_run = run;
}

static struct run *current_run(struct head *head) {
    uint32_t number = head->finder->frame.run;
    if (!head->run) {
        uint64_t known = map_get(&head->input->runs, number);
        known = known ? known : map_get(&head->trace->runs_by_number, number);
        use_run(head,
                known ? (struct run *)(uintptr_t)known : add_run(head->trace, head->input, number));
    }
    return head->run;
}

/* The pid tells apart two runs of a fleet that drew the same number. */
static struct run *run_of_process(struct head *head, uint32_t pid) {
    struct trace *trace = head->trace;
    uint32_t number = head->finder->frame.run;
    uint64_t *known = map_at(&trace->runs_by_identity, pair_key(number, pid));
    if (!*known) {
        struct run *run = (struct run *)(uintptr_t)map_get(&trace->runs_by_number, number);
        *known = (uintptr_t)(run && !run->process.pid ? run : add_run(trace, head->input, number));
    }
    return (struct run *)(uintptr_t)*known;
}

static void take_process(struct head *head, const ztrace__entry *entry) {
    const uint64_t *numbers = entry->numbers;
    struct run *run = run_of_process(head, (uint32_t)numbers[ZTRACE__PROCESS_PID]);
    use_run(head, run);
    clock_add_pair(&run->clock, numbers[ZTRACE__PROCESS_TICKS], numbers[ZTRACE__PROCESS_NS]);
    if (entry->texts[3].size)
        run->live_path = keep_text(head->trace, entry->texts[3]);
    if (run->process.pid && numbers[ZTRACE__PROCESS_PART] >= run->numbers[ZTRACE__PROCESS_PART])
        return;
    memcpy(run->numbers, numbers, sizeof run->numbers);
    run->process.pid = (uint32_t)numbers[ZTRACE__PROCESS_PID];
    run->process.name = keep_text(head->trace, entry->texts[0]);
    run->process.host = keep_text(head->trace, entry->texts[1]);
    run->boot = keep_text(head->trace, entry->texts[2]);
}

struct stream *stream_by_id(struct run *run, uint32_t id) {
    uint64_t *index = map_at(&run->stream_indexes, id);
    if (!*index) {
        array_push(&run->streams, (struct stream){.id = id, .track = TRACE_NONE, .name = ""});
        *index = run->streams.count;
    }
    return &run->streams.items[*index - 1];
}

static void apply_name(struct head *head) {
    if (head->name && *head->name) {
        struct stream *stream = stream_by_id(head->run, head->named);
        if (head->position >= stream->named_at)
            stream->name = head->name;
        if (head->position != UINT64_MAX)
            stream->named_at = ZTRACE__MAX(stream->named_at, head->position);
    }
    head->name = NULL;
    head->position = UINT64_MAX;
}

static void take_stream(struct head *head, const ztrace__entry *entry) {
    apply_name(head);
    struct stream *stream = stream_by_id(head->run, (uint32_t)entry->numbers[0]);
    stream->kind = (uint32_t)entry->numbers[1];
    stream->tid = (uint32_t)entry->numbers[2];
    stream->parent = (uint32_t)entry->numbers[3];
    head->named = stream->id;
    head->name = keep_text(head->trace, entry->texts[0]);
}

static bool is_possible(const struct chunk *chunk, const uint64_t *numbers) {
    uint64_t count = numbers[ZTRACE__EVENTS_COUNT];
    return count <= ZTRACE__COLUMN_LIMIT && numbers[ZTRACE__EVENTS_ZONES] <= count &&
           chunk->from <= chunk->to && chunk->start <= chunk->end && chunk->end <= TICKS_LIMIT &&
           chunk->depth < DEPTH_CLAIM_LIMIT && chunk->depth - chunk->min_depth <= count &&
           chunk->min_depth <= chunk->depth && chunk->end_depth - chunk->min_depth <= count;
}

static void take_events(struct head *head, const ztrace__entry *entry) {
    const struct chunk_finder *finder = head->finder;
    const uint64_t *numbers = entry->numbers;
    ztrace__text carried = entry->texts[0];
    const char *head_end = (const char *)found_head(finder).end;
    struct chunk chunk = {.input = head->input,
                          .body_at = finder->body_at,
                          .body_size = finder->frame.body_size,
                          .body_sum = finder->frame.body_sum,
                          .carried_back = carried.size ? (uint32_t)(head_end - carried.data) : 0,
                          .carried_size = (uint32_t)carried.size,
                          .stream =
                              stream_by_id(head->run, (uint32_t)numbers[ZTRACE__EVENTS_STREAM])->id,
                          .from = numbers[ZTRACE__EVENTS_FROM],
                          .to = numbers[ZTRACE__EVENTS_FROM] + numbers[ZTRACE__EVENTS_WORDS],
                          .start = numbers[ZTRACE__EVENTS_START],
                          .end = numbers[ZTRACE__EVENTS_START] + numbers[ZTRACE__EVENTS_SPAN],
                          .count = (uint32_t)numbers[ZTRACE__EVENTS_COUNT],
                          .zones = (uint32_t)numbers[ZTRACE__EVENTS_ZONES],
                          .kinds = numbers[ZTRACE__EVENTS_KINDS],
                          .depth = numbers[ZTRACE__EVENTS_DEPTH],
                          .end_depth = numbers[ZTRACE__EVENTS_END_DEPTH],
                          .min_depth = numbers[ZTRACE__EVENTS_MIN_DEPTH],
                          .annotated = numbers[ZTRACE__EVENTS_ANNOTATED],
                          .dictionary = (uint32_t)numbers[ZTRACE__EVENTS_DICTIONARY]};
    if (!is_possible(&chunk, numbers)) {
        add_note(head->trace, "%s: a chunk whose summary is impossible was left out",
                 head->input->path);
        return;
    }
    array_push(&head->run->chunks, chunk);
    head->position = chunk.to;
    head->run->goes_on_after_end |= head->run->ended && chunk.count;
    for (; head->first_stacks < head->run->pending_stacks.count; head->first_stacks++)
        head->run->pending_stacks.items[head->first_stacks].ticks = chunk.end;
}

static void take_track(struct head *head, const ztrace__entry *entry) {
    struct run *run = head->run;
    uint32_t id = (uint32_t)entry->numbers[0];
    uint64_t *index = map_at(&run->custom_indexes, id);
    if (!*index) {
        array_push(
            &run->custom_tracks,
            (struct custom_track){.id = id, .gpu = entry->numbers[1] == 1, .track = TRACE_NONE});
        *index = run->custom_tracks.count;
    }
    run->custom_tracks.items[*index - 1].parent = (uint32_t)entry->numbers[2];
    run->custom_tracks.items[*index - 1].name = keep_text(head->trace, entry->texts[0]);
}

static void take_stacks(struct head *head, const ztrace__entry *entry) {
    ztrace__text bytes = entry->texts[0];
    array_push(&head->run->pending_stacks,
               (struct pending_stacks){entry->numbers[0], entry->numbers[1], entry->numbers[2],
                                       TICKS_LIMIT, copy_bytes(bytes.data, bytes.size),
                                       bytes.size});
}

static void take_end(struct head *head, const ztrace__entry *entry) {
    struct run *run = head->run;
    clock_add_pair(&run->clock, entry->numbers[0], entry->numbers[1]);
    run->dropped = ZTRACE__MAX(run->dropped, entry->numbers[2]);
    run->seen_alive =
        ZTRACE__MAX(run->seen_alive, (int64_t)ZTRACE__MIN(entry->numbers[5], MONOTONIC_LIMIT));
    if (run == head->input->first_run) {
        head->input->closed = entry->numbers[3] != ZTRACE__ENDED_CLEANLY;
        head->input->rotated = entry->numbers[3] == ZTRACE__ENDED_IN_ROTATION;
    }
    if (run->ended && entry->numbers[0] < run->end_ticks)
        return;
    run->ended = true;
    run->goes_on_after_end = false;
    run->end_ticks = entry->numbers[0];
    run->ended_how = entry->numbers[3];
}

static void take_note(struct head *head, const ztrace__entry *entry) {
    struct run *run = head->run;
    uint32_t id = keep_text_id(head->trace, entry->texts[0]);
    if (!(*map_at(&run->infos_seen, pair_key(0, id)))++)
        array_push(&run->own_notes, interned_text(&head->trace->strings, id));
}

static void take_info(struct head *head, const ztrace__entry *entry) {
    struct run *run = head->run;
    uint32_t key = site_renamed(head->trace, 0, entry->texts[0]);
    uint32_t value = keep_text_id(head->trace, entry->texts[1]);
    if (!(*map_at(&run->infos_seen, pair_key(key, value)))++)
        array_push(&run->infos,
                   (struct app_info){key, interned_text(&head->trace->strings, value)});
}

/* Parts come in order; a first part starts the text afresh. */
static void take_source(struct head *head, const ztrace__entry *entry) {
    struct trace *trace = head->trace;
    uint32_t id = intern(&trace->source_names, entry->texts[0].data, entry->texts[0].size);
    array_extend(&trace->sources, (size_t)id + 1);
    struct buffer *text = &trace->sources.items[id];
    text->size = entry->numbers[0] ? text->size : 0;
    if (entry->numbers[0] == text->size)
        buffer_add(text, entry->texts[1].data, entry->texts[1].size);
}

static void load_symbols(struct trace *trace, struct trace_input *input) {
    if (input->symbols.size && !symbols_load(input->symbols.data, input->symbols.size))
        add_note(trace, "%s: its embedded symbols are damaged", input->path);
    buffer_free(&input->symbols);
}

static void take_symbols(struct head *head, const ztrace__entry *entry) {
    const struct chunk_finder *finder = head->finder;
    struct buffer *symbols = &head->input->symbols, body = {0};
    if (!entry->numbers[0])
        load_symbols(head->trace, head->input);
    if (entry->numbers[0] == symbols->size &&
        read_body(head->input, finder->body_at, finder->frame.body_size, finder->frame.body_sum,
                  &body))
        buffer_add(symbols, body.data, body.size);
    else
        add_note(head->trace, "%s: its embedded symbols are damaged", head->input->path);
    buffer_free(&body);
}

static void take_entry(struct head *head, const ztrace__entry *entry) {
    static void (*const takers[])(struct head *, const ztrace__entry *) = {
        [ZTRACE__TRACK_ENTRY] = take_track,   [ZTRACE__STREAM_ENTRY] = take_stream,
        [ZTRACE__EVENTS_ENTRY] = take_events, [ZTRACE__STACKS_ENTRY] = take_stacks,
        [ZTRACE__END_ENTRY] = take_end,       [ZTRACE__NOTE_ENTRY] = take_note,
        [ZTRACE__INFO_ENTRY] = take_info,     [ZTRACE__SOURCE_ENTRY] = take_source};
    if (entry->tag == ZTRACE__PROCESS_ENTRY) {
        apply_name(head);
        take_process(head, entry);
    } else if (entry->tag == ZTRACE__CLOCK_ENTRY) {
        clock_add_pair(&current_run(head)->clock, entry->numbers[0], entry->numbers[1]);
    } else if (entry->tag == ZTRACE__SITE_ENTRY) {
        define_site(head->trace, current_run(head), entry);
    } else if (entry->tag == ZTRACE__MODULE_ENTRY) {
        define_module(head->trace, current_run(head), entry);
    } else if (entry->tag == ZTRACE__CODE_ENTRY) {
        define_code(current_run(head), entry);
    } else if (entry->tag < ZTRACE__COUNT(takers) && takers[entry->tag]) {
        current_run(head);
        takers[entry->tag](head, entry);
    }
}

/* One body serves one entry, however many claim it. */
static void take_head(struct trace *trace, struct trace_input *input,
                      const struct chunk_finder *finder) {
    struct head head = {.trace = trace, .input = input, .finder = finder, .position = UINT64_MAX};
    ztrace__in in = found_head(finder);
    bool body_taken = false;
    for (ztrace__entry entry; ztrace__get_entry(&in, &entry);) {
        bool takes_body = entry.tag == ZTRACE__EVENTS_ENTRY || entry.tag == ZTRACE__SYMBOLS_ENTRY;
        if (takes_body && body_taken)
            continue;
        body_taken |= takes_body;
        if (entry.tag == ZTRACE__SYMBOLS_ENTRY)
            take_symbols(&head, &entry);
        else
            take_entry(&head, &entry);
    }
    apply_name(&head);
    if (in.failed)
        add_note(trace, "%s: the end of a chunk's head is malformed", input->path);
}

void take_new_chunks(struct trace *trace, struct trace_input *input) {
    struct chunk_finder finder = chunk_finder_at(input, input->taken);
    size_t damaged = 0;
    for (; find_next_chunk(&finder); input->taken = finder.expected) {
        if (finder.at > input->taken && input->file != OS_NO_FILE && damaged++ < DAMAGE_NAMED)
            add_note(trace, "%s is damaged: %s bytes at offset %llu were passed over", input->path,
                     show_count(finder.at - input->taken).text, (unsigned long long)input->taken);
        take_head(trace, input, &finder);
    }
    if (damaged > DAMAGE_NAMED)
        add_note(trace, "%s is damaged in %zu more places", input->path, damaged - DAMAGE_NAMED);
    load_symbols(trace, input);
    buffer_free(&finder.bytes);
}
