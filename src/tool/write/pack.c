/* With no filter, packing copies chunks as they are; with one, cut.c writes new ones. */
#include "tool/read/chunks.h"
#include "tool/read/notes.h"
#include "tool/symbols/stacks.h"
#include "tool/write/parts.h"

enum {
    SYMBOLS_PART = 4 << 20
};

struct copier {
    struct trace *trace;
    const struct pack_options *options;
    struct writer *writer;
    FILE *file;
    struct map seen; /* chunks, by their checksums */
    struct buffer body;
    uint64_t done, total;
};

void write_note(struct writer *writer, const char *text) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__NOTE_ENTRY);
    entry.texts[0] = ztrace__string(text);
    writer_entry(writer, &entry);
}

void write_ending(struct writer *writer, const struct run *run, uint64_t ticks, int64_t alive) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__END_ENTRY);
    entry.numbers[0] = ticks;
    entry.numbers[2] = run->process.dropped;
    entry.numbers[3] = run->process.clean_exit ? ZTRACE__ENDED_CLEANLY
                       : run->process.running  ? ZTRACE__ENDED_IN_SNAPSHOT
                       : run->has_live_file    ? ZTRACE__ENDED_ABRUPTLY
                                               : run->ended_how;
    entry.numbers[5] = (uint64_t)alive;
    if (run->has_live_file || run->process.clean_exit || (run->ended && !run->goes_on_after_end))
        writer_entry(writer, &entry);
}

static bool holds_symbols(const struct chunk_finder *finder) {
    ztrace__in head = found_head(finder);
    return ztrace__get_number(&head) == ZTRACE__SYMBOLS_ENTRY;
}

/* Returns whether the chunk was intact. */
static bool copy_chunk(struct copier *copier, const struct chunk_finder *finder) {
    const ztrace__chunk_frame *frame = &finder->frame;
    uint64_t key = ztrace__mix(frame->run, pair_key(frame->head_sum, frame->body_sum)) ^
                   hash_bytes(found_head(finder).at, frame->head_size);
    if (holds_symbols(finder) || map_get(&copier->seen, key))
        return true;
    if (!read_body(finder->input, finder->body_at, frame->body_size, frame->body_sum,
                   &copier->body))
        return false;
    *map_at(&copier->seen, key) = 1;
    fwrite(finder->bytes.data, 1, (size_t)(finder->body_at - finder->at), copier->file);
    fwrite(copier->body.data, 1, copier->body.size, copier->file);
    return true;
}

/* Returns whether all of it was intact. */
static bool copy_input(struct copier *copier, const struct trace_input *input, uint64_t start) {
    struct chunk_finder finder = chunk_finder_at(input, start);
    bool intact = true;
    finder.size = ZTRACE__MIN(finder.size, input->taken);
    for (uint64_t at = start; find_next_chunk(&finder) && !ferror(copier->file);
         at = finder.expected) {
        intact &= copy_chunk(copier, &finder) && finder.at == at;
        if (copier->options->progress)
            copier->options->progress(copier->options->context,
                                      (double)(copier->done + at) / (double)copier->total);
    }
    copier->done += input->taken;
    buffer_free(&finder.bytes);
    return intact;
}

static void copy_file(struct copier *copier, const struct trace_input *input) {
    bool intact = copy_input(copier, input, ZTRACE__FILE_HEADER_SIZE);
    if (input->tail)
        copy_input(copier, input->tail, 0);
    if (intact || !input->first_run)
        return;
    add_note(copier->trace, "%s is damaged; its intact chunks were packed", input->path);
    writer_select_run(copier->writer, input->first_run->number);
    write_note(copier->writer, "it was packed from a damaged file");
    writer_flush(copier->writer);
}

/* The process entry tells it from another run of the same number. */
static void end_run(struct writer *writer, const struct run *run) {
    ztrace__entry process;
    ztrace__new_entry(&process, ZTRACE__PROCESS_ENTRY);
    memcpy(process.numbers, run->numbers, sizeof run->numbers);
    writer_select_run(writer, run->number);
    if (run->process.pid)
        writer_entry(writer, &process);
    write_ending(writer, run, run->last_ticks, run->seen_alive);
}

static void write_whole(struct trace *trace, const struct pack_options *options,
                        struct writer *writer, FILE *file) {
    struct copier copier = {trace, options, writer, file, .total = 1};
    for (size_t i = 0; i < trace->inputs.count; i++) {
        const struct trace_input *input = trace->inputs.items[i];
        copier.total += input->taken + (input->tail ? input->tail->taken : 0);
    }
    for (size_t i = 0; i < trace->inputs.count; i++)
        copy_file(&copier, trace->inputs.items[i]);
    for (size_t i = 0; i < trace->runs.count; i++)
        end_run(writer, trace->runs.items[i]);
    if (options->progress)
        options->progress(options->context, 1);
    map_free(&copier.seen);
    buffer_free(&copier.body);
}

static void *save_symbols_at(const address_list *addresses, size_t *size) {
    ARRAY(const struct module *) modules = {0};
    struct map seen = {0};
    for (size_t i = 0; i < addresses->count; i++)
        if (!(*map_at(&seen, (uintptr_t)addresses->items[i].module))++)
            array_push(&modules, addresses->items[i].module);
    symbols_resolve(addresses->items, addresses->count);
    void *blob = symbols_save(modules.items, modules.count, NULL, 0, size);
    array_free(&modules);
    map_free(&seen);
    return blob;
}

static void write_symbols(struct writer *writer, const char *blob, size_t size) {
    for (size_t done = 0; done < size; done += SYMBOLS_PART) {
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__SYMBOLS_ENTRY);
        entry.numbers[0] = done;
        writer_entry_with_body(writer, &entry, blob + done,
                               ZTRACE__MIN(size - done, (size_t)SYMBOLS_PART));
    }
}

const char *pack_trace(struct trace *trace, const struct pack_options *options, FILE *file) {
    struct writer *writer = writer_open(file);
    address_list addresses = {0};
    bool whole = filter_passes_all(trace, &options->filter);
    const char *problem = NULL;
    if (whole)
        write_whole(trace, options, writer, file);
    else
        problem = write_cut(trace, options, writer, &addresses);
    writer_flush(writer);
    if (!problem && !options->without_symbols) {
        size_t size;
        /* Naming one site looks up all those that are named by an address. */
        (void)trace_site(trace, trace_site_count(trace) - 1);
        char *blob = whole || options->with_sources
                         ? trace_save_symbols(trace, options->with_sources, &size)
                         : save_symbols_at(&addresses, &size);
        write_symbols(writer, blob, size);
        free(blob);
    }
    array_free(&addresses);
    writer_close(writer);
    return problem;
}
