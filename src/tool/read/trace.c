/* The plain accessors, and the end of a trace's life. */
#include "tool/read/model.h"

uint32_t keep_text_id(struct trace *trace, ztrace__text text) {
    pthread_mutex_lock(&trace->lock);
    uint32_t id = intern(&trace->strings, text.data, text.size);
    pthread_mutex_unlock(&trace->lock);
    return id;
}

const char *keep_text(struct trace *trace, ztrace__text text) {
    pthread_mutex_lock(&trace->lock);
    const char *kept =
        interned_text(&trace->strings, intern(&trace->strings, text.data, text.size));
    pthread_mutex_unlock(&trace->lock);
    return kept;
}

int64_t trace_start(const struct trace *trace) {
    return trace->start;
}

int64_t trace_end(const struct trace *trace) {
    return trace->end;
}

uint64_t trace_kinds(const struct trace *trace) {
    return trace->kinds;
}

uint32_t trace_process_count(const struct trace *trace) {
    return (uint32_t)trace->runs.count;
}

uint32_t trace_track_count(const struct trace *trace) {
    return trace->tracks.count;
}

uint32_t trace_site_count(const struct trace *trace) {
    return trace->sites.count;
}

uint32_t trace_module_count(const struct trace *trace) {
    return trace->modules.count;
}

uint32_t trace_stack_count(const struct trace *trace) {
    return trace->stacks.count;
}

uint32_t trace_path_count(const struct trace *trace) {
    return trace->paths.count;
}

uint32_t trace_file_count(const struct trace *trace) {
    return (uint32_t)trace->files.count;
}

const struct process *trace_process(const struct trace *trace, uint32_t id) {
    return &trace->runs.items[id]->process;
}

const struct track *trace_track(const struct trace *trace, uint32_t id) {
    return &track_record(trace, id)->track;
}

const struct module *trace_module(const struct trace *trace, uint32_t id) {
    return STORE_AT(&trace->modules, struct module, id);
}

const struct path *trace_path(const struct trace *trace, uint32_t id) {
    return STORE_AT(&trace->paths, struct path, id);
}

const char *trace_file(const struct trace *trace, uint32_t index) {
    return trace->files.items[index];
}

const char *trace_recorded_source(const struct trace *trace, const char *file, size_t *size) {
    uint32_t id = interner_find(&trace->source_names, file, strlen(file));
    if (id == NOT_INTERNED)
        return NULL;
    *size = trace->sources.items[id].size;
    return *size ? trace->sources.items[id].data : "";
}

static void free_maps(struct map *const *maps, size_t count) {
    for (size_t i = 0; i < count; i++)
        map_free(maps[i]);
}

static void free_input(struct trace_input *input) {
    if (input->file != OS_NO_FILE)
        os_close_file(input->file);
    buffer_free(&input->memory);
    map_free(&input->runs);
    free(input);
}

static void free_run(struct run *run) {
    struct map *maps[] = {&run->stream_indexes, &run->custom_indexes, &run->sparse_sites,
                          &run->modules,        &run->frames,         &run->stacks,
                          &run->infos_seen};
    free_maps(maps, ZTRACE__COUNT(maps));
    for (size_t i = 0; i < run->pending_stacks.count; i++)
        free(run->pending_stacks.items[i].bytes);
    clock_free(&run->clock);
    array_free(&run->chunks);
    array_free(&run->spare_chunks);
    array_free(&run->streams);
    array_free(&run->custom_tracks);
    array_free(&run->sites);
    array_free(&run->code);
    array_free(&run->pending_sites);
    array_free(&run->pending_stacks);
    array_free(&run->infos);
    array_free(&run->own_notes);
    free(run);
}

static void free_items(struct trace *trace) {
    for (size_t i = 0; i < trace->inputs.count; i++) {
        if (trace->inputs.items[i]->tail)
            free_input(trace->inputs.items[i]->tail);
        free_input(trace->inputs.items[i]);
    }
    for (size_t i = 0; i < trace->runs.count; i++)
        free_run(trace->runs.items[i]);
    for (uint32_t id = 0; id < trace->tracks.count; id++)
        array_free(&track_record(trace, id)->placed);
    for (uint32_t id = 0; id < trace->stacks.count; id++)
        free((void *)STORE_AT(&trace->stacks, struct stack_record, id)->stack.frames);
    for (size_t i = 0; i < trace->name_blocks.count; i++)
        free(trace->name_blocks.items[i]);
    for (size_t i = 0; i < trace->sources.count; i++)
        buffer_free(&trace->sources.items[i]);
}

static void free_tables(struct trace *trace) {
    struct map *maps[] = {&trace->runs_by_identity,  &trace->runs_by_number,
                          &trace->first_run_of_boot, &trace->sites_by_frame,
                          &trace->paths_by_step,     &trace->nodes_by_step,
                          &trace->note_indexes,      &trace->faults};
    struct store *stores[] = {&trace->tracks, &trace->sites, &trace->modules, &trace->stacks,
                              &trace->paths};
    struct interner *interners[] = {&trace->strings, &trace->module_keys, &trace->frame_keys,
                                    &trace->source_names};
    free_maps(maps, ZTRACE__COUNT(maps));
    for (size_t i = 0; i < ZTRACE__COUNT(stores); i++)
        store_release(stores[i]);
    for (size_t i = 0; i < ZTRACE__COUNT(interners); i++)
        interner_free(interners[i]);
    free(trace->site_slots);
    array_free(&trace->first_paths);
    array_free(&trace->first_children);
    array_free(&trace->inputs);
    array_free(&trace->files);
    array_free(&trace->runs);
    array_free(&trace->name_blocks);
    array_free(&trace->unnamed);
    array_free(&trace->frames);
    array_free(&trace->stack_nodes);
    array_free(&trace->notes);
    array_free(&trace->sources);
    spill_free(&trace->placed);
}

void trace_close(struct trace *trace) {
    if (!trace)
        return;
    free_items(trace);
    free_tables(trace);
    pthread_mutex_destroy(&trace->lock);
    pthread_mutex_destroy(&trace->naming_lock);
    free(trace);
}

bool trace_is_running(const struct trace *trace) {
    for (uint32_t id = 0; id < trace_process_count(trace); id++)
        if (trace_process(trace, id)->running)
            return true;
    return false;
}
