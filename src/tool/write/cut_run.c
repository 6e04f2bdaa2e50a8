#include "tool/write/cut_run.h"

#include "tool/base/os.h"

enum definition {
    DEFINED_TRACK,
    DEFINED_MODULE,
    DEFINED_SOURCE
};

enum {
    SOURCE_PART = 1 << 20
};

static bool is_first_use(struct cut_run *run, enum definition kind, uint32_t id) {
    return !(*map_at(&run->defined, pair_key(kind, id)))++;
}

uint64_t cut_ticks(const struct cut_run *run, int64_t time) {
    int64_t own = time - run->source->clock.shift;
    return own > 0 ? (uint64_t)own : 0;
}

static void write_process(struct cut_run *run, int64_t start) {
    const struct run *source = run->source;
    const struct process *process = &source->process;
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__PROCESS_ENTRY);
    uint64_t *numbers = memcpy(entry.numbers, source->numbers, sizeof source->numbers);
    numbers[ZTRACE__PROCESS_TICKS] = numbers[ZTRACE__PROCESS_NS] = cut_ticks(run, start);
    if (numbers[ZTRACE__PROCESS_WALL_NS])
        numbers[ZTRACE__PROCESS_WALL_NS] = (uint64_t)start + (uint64_t)process->wall_offset;
    numbers[ZTRACE__PROCESS_FLAGS] |= ZTRACE__OS_CLOCK;
    numbers[ZTRACE__PROCESS_READ_TICKS] = (uint64_t)ZTRACE__MIN(process->zone_cost * 8, 1e18);
    entry.texts[0] = ztrace__string(process->name);
    entry.texts[1] = ztrace__string(process->host);
    entry.texts[2] = ztrace__string(source->boot);
    writer_entry(run->writer, &entry);
}

void cut_run_begin(struct cut_run *run, const struct run *source, struct time_range span) {
    run->source = source;
    /* With the old number, the cut and its source would be read as parts of one run. */
    run->number =
        (uint32_t)ztrace__mix(ztrace__mix(source->number, source->index), (uint64_t)os_now());
    writer_select_run(run->writer, run->number);
    write_process(run,
                  ZTRACE__MIN(ZTRACE__MAX(span.from, source->record_start), source->record_end));
    for (size_t i = 0; i < source->infos.count; i++) {
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__INFO_ENTRY);
        entry.texts[0] = ztrace__string(trace_site(run->trace, source->infos.items[i].key)->name);
        entry.texts[1] = ztrace__string(source->infos.items[i].value);
        writer_entry(run->writer, &entry);
    }
    for (size_t i = 0; i < source->own_notes.count; i++)
        write_note(run->writer, source->own_notes.items[i]);
}

void cut_run_end(struct cut_run *run, struct time_range span) {
    const struct run *source = run->source;
    writer_select_run(run->writer, run->number);
    writer_flush(run->writer);
    if (run->has_crossing_zones)
        write_note(run->writer, "it is a cut: zones that cross its edges are whole, but what they "
                                "held outside it counts as their own time");
    if (source->is_incomplete)
        write_note(run->writer, "it was cut from a trace in which events are missing");
    write_ending(run->writer, source, cut_ticks(run, ZTRACE__MIN(span.to, source->record_end)), 0);
    map_free(&run->sites);
    map_free(&run->frames);
    map_free(&run->defined);
}

static void define_source(struct cut_run *run, const char *file) {
    uint32_t id = interner_find(&run->trace->source_names, file, strlen(file));
    if (id == NOT_INTERNED || !is_first_use(run, DEFINED_SOURCE, id))
        return;
    const struct buffer *text = &run->trace->sources.items[id];
    for (size_t done = 0; done < text->size; done += SOURCE_PART) {
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__SOURCE_ENTRY);
        entry.numbers[0] = done;
        entry.texts[0] = ztrace__string(file);
        entry.texts[1] =
            ztrace__text_of(text->data + done, ZTRACE__MIN(text->size - done, (size_t)SOURCE_PART));
        writer_entry(run->writer, &entry);
    }
}

uint32_t cut_site(struct cut_run *run, uint32_t id) {
    uint64_t known = map_get(&run->sites, id);
    if (known || !id || run->sites.count + 1 >= ZTRACE__SITE_LIMIT)
        return (uint32_t)known;
    const struct site *site = trace_site(run->trace, id);
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__SITE_ENTRY);
    entry.numbers[0] = known = run->sites.count + 1;
    entry.numbers[1] = site->line;
    entry.numbers[2] = site->options;
    entry.texts[0] = ztrace__string(site->name);
    entry.texts[1] = ztrace__string(site->function);
    entry.texts[2] = ztrace__string(site->file);
    entry.texts[3] = ztrace__string(site->category);
    writer_entry(run->writer, &entry);
    define_source(run, site->file);
    *map_at(&run->sites, id) = known;
    return (uint32_t)known;
}

uint32_t cut_custom_track(struct cut_run *run, uint32_t first) {
    for (uint32_t id = first; id != TRACE_NONE && is_first_use(run, DEFINED_TRACK, id);) {
        const struct track *track = trace_track(run->trace, id);
        ztrace__entry entry;
        ztrace__new_entry(&entry, ZTRACE__TRACK_ENTRY);
        entry.numbers[0] = cut_stream(id);
        entry.numbers[1] = track->kind == TRACK_GPU;
        entry.numbers[2] = cut_stream(id = track->parent);
        entry.texts[0] = ztrace__string(track->name);
        writer_entry(run->writer, &entry);
    }
    return cut_stream(first);
}

static void define_module(struct cut_run *run, uint32_t id) {
    const struct module *module = trace_module(run->trace, id);
    struct buffer build_id = {0};
    ztrace__entry entry;
    for (const char *hex = module->build_id; *hex; hex += 2)
        buffer_char(&build_id, (char)strtoul((char[]){hex[0], hex[1], 0}, NULL, 16));
    ztrace__new_entry(&entry, ZTRACE__MODULE_ENTRY);
    entry.numbers[0] = (uint64_t)id + 1;
    entry.numbers[3] = module->file_size;
    entry.numbers[4] = module->file_time;
    entry.texts[0] = ztrace__string(module->path);
    entry.texts[1] = ztrace__text_of(buffer_string(&build_id), build_id.size);
    writer_entry(run->writer, &entry);
    buffer_free(&build_id);
}

static void define_code(struct cut_run *run, const struct frame *frame, uint64_t ticks) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__CODE_ENTRY);
    entry.numbers[0] = frame->address;
    entry.numbers[1] = 1;
    entry.numbers[2] = cut_site(run, frame->site);
    entry.numbers[3] = ticks;
    writer_entry(run->writer, &entry);
}

static uint64_t cut_frame(struct cut_run *run, const struct frame *frame, uint64_t ticks) {
    if (frame->module == TRACE_NONE && !frame->address)
        return cut_site(run, frame->site);
    uint64_t raw = frame->address | (frame->module == TRACE_NONE
                                         ? ZTRACE__FRAME_ABSOLUTE
                                         : (frame->module + 1ULL) << ZTRACE__FRAME_MODULE_SHIFT);
    /* Other code that took the address later is known by its name alone. */
    uint64_t *named = map_at(&run->frames, raw);
    if (*named)
        return frame->site && *named != frame->site + 1ULL ? cut_site(run, frame->site) : raw;
    *named = frame->site + 1ULL;
    if (frame->site)
        define_code(run, frame, ticks);
    if (frame->module == TRACE_NONE)
        return raw;
    array_push(run->addresses,
               (struct code_address){trace_module(run->trace, frame->module), frame->address});
    if (is_first_use(run, DEFINED_MODULE, frame->module))
        define_module(run, frame->module);
    return raw;
}

void cut_stack(struct cut_run *run, uint32_t id, uint64_t *frames, struct raw_event *event) {
    if (!id)
        return;
    const struct stack *stack = trace_stack(run->trace, id);
    for (size_t i = 0; i < stack->count; i++)
        frames[i] = cut_frame(run, &stack->frames[i], event->ticks);
    event->frames = frames;
    event->frame_count = stack->count;
}
