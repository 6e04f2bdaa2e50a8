/* Makes chunks in memory from what a live file holds and the trace lacks, with the library's own
 * encoder. format/live.h gives the order in which a running program's files must be read. */
#include "format/encode.h"
#include "tool/base/os.h"
#include "tool/read/chunks.h"
#include "tool/read/notes.h"
#include "tool/read/swap.h"

struct live_block {
    ztrace__block_header header;
    uint64_t *words;
    size_t size; /* bytes */
};

typedef ARRAY(struct live_block) block_list;

struct live_file {
    intptr_t handle;
    ztrace__live_header header;
    bool is_swapped; /* its writer had the other byte order */
};

static bool open_live_file(const char *path, const struct run *run, struct live_file *file) {
    ztrace__live_header *header = &file->header;
    if (os_file_type(path) != FILE_REGULAR || (file->handle = os_open_to_read(path)) == OS_NO_FILE)
        return false;
    if (os_read_at(file->handle, 0, header, sizeof *header) &&
        memcmp(header->magic, ZTRACE__LIVE_MAGIC, sizeof header->magic) == 0) {
        file->is_swapped = header->version != ZTRACE__MAJOR_VERSION;
        if (file->is_swapped)
            swap_live_header(header);
        if (header->version == ZTRACE__MAJOR_VERSION && header->run == run->number)
            return true;
    }
    os_close_file(file->handle);
    return false;
}

/* Returns its path, or NULL. */
static const char *find_live_file(struct trace *trace, const struct trace_input *input,
                                  struct live_file *file) {
    char *real = os_real_path(input->path);
    char *paths[] = {format_text("%s" ZTRACE__LIVE_SUFFIX, input->path),
                     format_text("%s" ZTRACE__LIVE_SUFFIX, real),
                     copy_text(input->first_run->live_path)};
    const char *found = NULL;
    for (size_t i = 0; i < ZTRACE__COUNT(paths); i++) {
        if (!found && open_live_file(paths[i], input->first_run, file))
            found = keep_text(trace, ztrace__string(paths[i]));
        free(paths[i]);
    }
    free(real);
    return found;
}

static bool read_block_header(const struct live_file *file, uint64_t offset,
                              ztrace__block_header *header) {
    if (!os_read_at(file->handle, offset, header, sizeof *header))
        return false;
    if (file->is_swapped)
        swap_block_header(header);
    return true;
}

static bool copy_block(const struct live_file *file, uint64_t offset, bool spool,
                       struct live_block *block) {
    ztrace__block_header *header = &block->header, again;
    if (!read_block_header(file, offset, header) || !header->stream ||
        (header->kind == ZTRACE__SPOOL_STREAM) != spool)
        return false;
    block->size = header->published;
    if (block->size > ZTRACE__BLOCK_WORDS * sizeof *block->words || header->position > INT64_MAX)
        return false;
    block->words = reallocate(NULL, block->size, 1);
    if (os_read_at(file->handle, offset + sizeof *header, block->words, block->size) &&
        read_block_header(file, offset, &again) && again.stream == header->stream &&
        again.position == header->position) {
        if (file->is_swapped && !spool)
            swap_records(block->words, block->size / sizeof *block->words);
        return true;
    }
    free(block->words);
    return false;
}

static int compare_blocks(const void *left, const void *right) {
    const struct live_block *a = left, *b = right;
    if (a->header.stream != b->header.stream)
        return COMPARE(a->header.stream, b->header.stream);
    if (a->header.position != b->header.position)
        return COMPARE(a->header.position, b->header.position);
    return COMPARE(a->size, b->size);
}

static block_list copy_blocks(const struct live_file *file, bool spool) {
    block_list blocks = {0};
    uint64_t count = os_size_of_file(file->handle) / ZTRACE__BLOCK_SIZE;
    for (uint64_t i = 1; i < count; i++) {
        struct live_block block;
        if (copy_block(file, i * ZTRACE__BLOCK_SIZE, spool, &block))
            array_push(&blocks, block);
    }
    array_sort(&blocks, compare_blocks);
    return blocks;
}

/* Blocks before one that has been seen are complete, so a second round up to there has no gap. */
static block_list copy_without_gaps(const struct live_file *file, bool spool, bool is_running) {
    block_list blocks = copy_blocks(file, spool);
    struct map horizons = {0};
    size_t kept = 0;
    if (!is_running)
        return blocks;
    for (size_t i = 0; i < blocks.count; i++) {
        *map_at(&horizons, blocks.items[i].header.stream) = blocks.items[i].header.position + 1;
        free(blocks.items[i].words);
    }
    array_free(&blocks);
    blocks = copy_blocks(file, spool);
    for (size_t i = 0; i < blocks.count; i++) {
        if (blocks.items[i].header.position < map_get(&horizons, blocks.items[i].header.stream))
            blocks.items[kept++] = blocks.items[i];
        else
            free(blocks.items[i].words);
    }
    blocks.count = kept;
    map_free(&horizons);
    return blocks;
}

/* The chunk finder passes over a chunk that has lost its beginning. */
static void append_spools(struct buffer *memory, block_list *blocks) {
    for (size_t i = 0; i < blocks->count; i++) {
        buffer_add(memory, blocks->items[i].words, blocks->items[i].size);
        free(blocks->items[i].words);
    }
    array_free(blocks);
}

/* An entry in a ring has not always reached the trace yet. */
static void append_entries(struct buffer *memory, uint32_t run, const struct live_block *block) {
    const uint64_t *at = block->words, *end = at + block->size / sizeof *at;
    size_t start = memory->size;
    uint8_t frame[ZTRACE__CHUNK_FRAME_SIZE] = {0};
    buffer_add(memory, frame, sizeof frame);
    for (ztrace__record record; at < end && (at = ztrace__get_record(at, end, &record));)
        if (ZTRACE__CODE_KIND(record.code) == ZTRACE__ENTRY)
            buffer_add(memory, record.text.data, record.text.size);
    size_t head_size = memory->size - start - sizeof frame;
    ztrace__seal_chunk((uint8_t *)memory->data + start, run, head_size, 0);
    memory->size = head_size ? memory->size : start;
}

struct tail_encoder {
    ztrace__encoder encoder;
    ztrace__progress progress;
    struct run *run;
    struct buffer *memory;
    struct map last_chunks; /* by stream */
    bool malformed;
};

static void find_last_chunks(struct tail_encoder *tail) {
    for (size_t i = 0; i < tail->run->chunks.count; i++) {
        const struct chunk *chunk = &tail->run->chunks.items[i];
        uint64_t *last = map_at(&tail->last_chunks, chunk->stream);
        if (!*last || chunk->to >= ((const struct chunk *)(uintptr_t)*last)->to)
            *last = (uintptr_t)chunk;
    }
}

static void resume_stream(struct tail_encoder *tail, uint32_t stream) {
    const struct chunk *last = (const struct chunk *)(uintptr_t)map_get(&tail->last_chunks, stream);
    memset(&tail->progress, 0, offsetof(ztrace__progress, open));
    if (last) {
        tail->progress.position = last->to;
        tail->progress.ticks = last->end;
        tail->progress.depth = last->end_depth;
    }
}

/* Encodes blocks that follow one another, and returns the first that is left. */
static const struct live_block *encode_chunk(struct tail_encoder *tail,
                                             const struct live_block *block,
                                             const struct live_block *end) {
    ztrace__encoder *encoder = &tail->encoder;
    const struct live_block *first = block;
    if (block->header.position > tail->progress.position) {
        tail->progress.position = block->header.position;
        tail->progress.known = 0;
    }
    /* The id must differ from the library's, and from that of a tail in an earlier pack. */
    uint64_t identity = ztrace__mix(ztrace__mix(0, block->header.stream), tail->progress.position);
    ztrace__reset_dictionary(&encoder->dictionary, (uint32_t)identity | 1U << 31);
    ztrace__begin_chunk(encoder, &tail->progress);
    for (; block < end && block - first < ZTRACE__CHUNK_BLOCKS &&
           block->header.stream == first->header.stream &&
           block->header.position <= encoder->position;
         block++)
        ztrace__add_block(encoder, block->words, block->size / sizeof *block->words,
                          block->header.position);
    tail->malformed |= encoder->malformed;
    size_t size = ztrace__end_chunk(encoder, tail->run->number, &block[-1].header);
    buffer_add(tail->memory, encoder->chunk, size);
    return block;
}

static void append_rings(struct trace *trace, struct trace_input *input, block_list *blocks) {
    struct tail_encoder *tail = allocate(1, sizeof *tail);
    tail->run = input->first_run;
    tail->memory = &input->tail->memory;
    find_last_chunks(tail);
    for (size_t i = 0; i < blocks->count; i++)
        append_entries(tail->memory, tail->run->number, &blocks->items[i]);
    for (size_t i = 0; i < blocks->count;) {
        const struct live_block *block = &blocks->items[i];
        if (!i || block->header.stream != block[-1].header.stream)
            resume_stream(tail, block->header.stream);
        i += (size_t)(encode_chunk(tail, block, blocks->items + blocks->count) - block);
    }
    if (tail->malformed)
        add_note(trace, "%s is damaged: some of its last events were left out", input->tail->path);
    for (size_t i = 0; i < blocks->count; i++)
        free(blocks->items[i].words);
    array_free(blocks);
    map_free(&tail->last_chunks);
    free(tail);
}

/* What the live file held before is either in the trace by now, or gone, or in it still. */
static void renew_tail(struct trace *trace, struct trace_input *input, const char *path) {
    struct run *run = input->first_run;
    size_t kept = 0;
    if (!input->tail) {
        input->tail = allocate(1, sizeof *input->tail);
        *input->tail = (struct trace_input){.path = path, .file = OS_NO_FILE};
        *map_at(&input->tail->runs, run->number) = (uintptr_t)run;
        array_push(&trace->files, path);
    }
    for (size_t i = 0; i < run->chunks.count; i++)
        if (run->chunks.items[i].input != input->tail)
            run->chunks.items[kept++] = run->chunks.items[i];
    run->chunks.count = kept;
    input->tail->memory.size = 0;
    input->tail->taken = 0;
}

void take_live_tail(struct trace *trace, struct trace_input *input) {
    struct run *run = input->first_run;
    struct live_file file;
    const char *path = NULL;
    if (run && !run->live_tried && !input->closed)
        path = find_live_file(trace, input, &file);
    if (!path) {
        take_new_chunks(trace, input);
        return;
    }
    run->live_tried = run->has_live_file = input->follow = true;
    int64_t now = os_now();
    run->process.running = os_writer_is_alive(file.handle);
    if (run->process.running && !run->seen_running)
        run->seen_alive = now;
    run->seen_running |= run->process.running;
    run->process.live_path = path;
    run->dropped = ZTRACE__MAX(run->dropped, file.header.dropped);
    block_list rings = copy_without_gaps(&file, false, run->process.running);
    block_list spools = copy_without_gaps(&file, true, run->process.running);
    os_close_file(file.handle);
    renew_tail(trace, input, path);
    take_new_chunks(trace, input);
    append_spools(&input->tail->memory, &spools);
    take_new_chunks(trace, input->tail);
    input->tail->memory.size = (size_t)input->tail->taken;
    append_rings(trace, input, &rings);
    take_new_chunks(trace, input->tail);
}
