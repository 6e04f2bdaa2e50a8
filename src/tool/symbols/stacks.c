#include "tool/symbols/stacks.h"

#include "tool/base/text.h"
#include "tool/symbols/paths.h"
#include "tool/symbols/store.h"

#include <inttypes.h>

/* The files that a trace names, each with the time after which an edit makes it suspect. */
struct named_files {
    struct interner names;
    ARRAY(struct source_request) requests;
};

static bool is_in_module(const struct trace *trace, const struct frame *frame) {
    return frame->module < trace_module_count(trace);
}

void stacks_resolve(const struct trace *trace) {
    uint32_t module_count = trace_module_count(trace);
    struct map *seen = allocate(module_count, sizeof *seen);
    ARRAY(struct code_address) addresses = {0};
    for (uint32_t id = 1, count = trace_stack_count(trace); id < count; id++) {
        const struct stack *stack = trace_stack(trace, id);
        for (const struct frame *at = stack->frames; at != stack->frames + stack->count; at++)
            if (at->module < module_count && (*map_at(&seen[at->module], at->address))++ == 0)
                array_push(&addresses,
                           (struct code_address){trace_module(trace, at->module), at->address});
    }
    symbols_resolve(addresses.items, addresses.count);
    for (uint32_t i = 0; i < module_count; i++)
        map_free(&seen[i]);
    free(seen);
    array_free(&addresses);
}

static const struct symbol *loose_symbol(const struct trace *trace, const struct frame *frame) {
    char label[24] = "[cut]";
    struct raw_location place = {0};
    if (frame->site) {
        const struct site *site = trace_site(trace, frame->site);
        place = (struct raw_location){*site->name ? site->name : site->function, site->file,
                                      site->line};
    }
    if (frame->site || frame->address)
        snprintf(label, sizeof label, "0x%" PRIx64, frame->address);
    store_lock();
    const struct symbol *symbol = store_loose_symbol(label, place, frame->address);
    store_unlock();
    return symbol;
}

const struct symbol *frame_symbol(const struct trace *trace, const struct frame *frame) {
    if (!is_in_module(trace, frame))
        return loose_symbol(trace, frame);
    const struct module *module = trace_module(trace, frame->module);
    const struct symbol *symbol = symbols_find_resolved(module, frame->address);
    if (symbol)
        return symbol;
    /* Starting the symbolizer costs more than thousands of answers. */
    stacks_resolve(trace);
    return symbols_find(module, frame->address);
}

static void add_frame(const struct trace *trace, const struct frame *frame,
                      struct named_stack *named) {
    const struct symbol *symbol = frame_symbol(trace, frame);
    size_t wanted = named->count + symbol->count;
    if (wanted > named->capacity)
        named->locations =
            array_grow(named->locations, &named->capacity, wanted, sizeof *named->locations);
    for (uint32_t i = 0; i < symbol->count; i++)
        named->locations[named->count++] = &symbol->locations[i];
}

void stack_expand(const struct trace *trace, uint32_t id, struct named_stack *named) {
    const struct stack *stack = id ? trace_stack(trace, id) : NULL;
    named->count = 0;
    for (uint32_t i = 0; stack && i < stack->count; i++)
        add_frame(trace, &stack->frames[i], named);
    size_t skipped = 0;
    while (skipped + 1 < named->count && location_is_tracer(named->locations[skipped]))
        skipped++;
    named->count -= skipped;
    if (skipped)
        memmove(named->locations, named->locations + skipped,
                named->count * sizeof *named->locations);
}

static const struct location *nearest_own(const struct named_stack *named, bool by_function) {
    for (size_t i = 0; i < named->count; i++) {
        const struct location *location = named->locations[i];
        if ((by_function ? function_is_own(location) : location->own) &&
            !location_is_allocator(location))
            return location;
    }
    return NULL;
}

static const struct location *choose_and_free(struct named_stack *named) {
    const struct location *chosen = nearest_own(named, false);
    if (!chosen)
        chosen = nearest_own(named, true);
    if (!chosen && named->count)
        chosen = named->locations[0];
    free(named->locations);
    return chosen;
}

const struct location *frame_own_location(const struct trace *trace, const struct frame *frame) {
    struct named_stack named = {0};
    add_frame(trace, frame, &named);
    return choose_and_free(&named);
}

const struct location *stack_own_location(const struct trace *trace, uint32_t stack) {
    struct named_stack named = {0};
    stack_expand(trace, stack, &named);
    return choose_and_free(&named);
}

static void name_file(struct named_files *files, const char *file, int64_t built) {
    uint32_t index = intern_text(&files->names, file);
    if (index == files->requests.count)
        array_push(&files->requests,
                   (struct source_request){interned_text(&files->names, index), built});
    else if (built < files->requests.items[index].built)
        files->requests.items[index].built = built;
}

static int64_t first_wall_time(const struct trace *trace) {
    int64_t first = INT64_MAX;
    for (uint32_t id = 0; id < trace_process_count(trace); id++) {
        const struct process *process = trace_process(trace, id);
        int64_t start = (int64_t)((uint64_t)process->start + (uint64_t)process->wall_offset);
        first = ZTRACE__MIN(first, start);
    }
    return first;
}

static int by_text(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void name_module_files(struct named_files *files, const struct module *module,
                              int64_t started, bool only_own) {
    const struct known_module *known = store_module(module);
    ARRAY(const char *) names = {0};
    size_t position = 0;
    for (struct map_entry *item; (item = map_next(&known->files, &position));)
        array_push(&names, (const char *)(uintptr_t)item->key);
    array_sort(&names, by_text);
    for (size_t i = 0; i < names.count; i++)
        if (!only_own || source_is_own(names.items[i], module->path))
            name_file(files, names.items[i],
                      module->file_time ? (int64_t)module->file_time : started);
    array_free(&names);
}

static struct named_files list_files(const struct trace *trace, bool only_own) {
    struct named_files files = {0};
    int64_t started = first_wall_time(trace);
    stacks_resolve(trace);
    for (uint32_t id = 1; id < trace_site_count(trace); id++) {
        const char *file = trace_site(trace, id)->file;
        /* Each of a million run-time names is a site, and most have the file of the one before. */
        if (file == trace_site(trace, id - 1)->file)
            continue;
        if (*file && (!only_own || source_is_own(file, NULL)))
            name_file(&files, file, started);
        if (*file && !only_own) {
            char *tidy = path_tidied(file), *shown = path_mapped(tidy);
            name_file(&files, shown, started);
            free(shown);
            free(tidy);
        }
    }
    for (uint32_t id = 0; id < trace_module_count(trace); id++) {
        const struct module *module = trace_module(trace, id);
        store_lock();
        name_module_files(&files, module, started, only_own);
        store_unlock();
    }
    return files;
}

static void free_files(struct named_files *files) {
    interner_free(&files->names);
    array_free(&files->requests);
}

/* A site's file is often relative to where it was compiled; debug information knows where. */
static const struct source_request *full_form_of(const struct named_files *files,
                                                 const char *file) {
    char *tidy = path_tidied(file), *ending = format_text("/%s", tidy);
    const struct source_request *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < files->requests.count && !path_is_absolute(file); i++)
        if (path_is_absolute(files->requests.items[i].file) &&
            text_ends_with(files->requests.items[i].file, ending)) {
            found = &files->requests.items[i];
            count++;
        }
    free(ending);
    free(tidy);
    return count == 1 ? found : NULL;
}

bool trace_read_source(const struct trace *trace, const char *file, struct source *source) {
    size_t size;
    const char *recorded = trace_recorded_source(trace, file, &size);
    if (recorded) {
        *source = (struct source){copy_bytes(recorded, size), size, file, .embedded = true};
        return true;
    }
    struct named_files files = list_files(trace, false);
    uint32_t index = interner_find(&files.names, file, strlen(file));
    bool found = false;
    *source = (struct source){0};
    if (index < files.requests.count) {
        const struct source_request *full = full_form_of(&files, file);
        found = (full && symbols_read_source(full->file, full->built, source)) ||
                symbols_read_source(file, files.requests.items[index].built, source);
    }
    free_files(&files);
    return found;
}

void *trace_save_symbols(const struct trace *trace, bool with_sources, size_t *size) {
    struct named_files files = with_sources ? list_files(trace, true) : (struct named_files){0};
    uint32_t count = trace_module_count(trace);
    const struct module **modules = allocate(count, sizeof *modules);
    stacks_resolve(trace);
    for (uint32_t id = 0; id < count; id++)
        modules[id] = trace_module(trace, id);
    void *blob = symbols_save(modules, count, files.requests.items, files.requests.count, size);
    free(modules);
    free_files(&files);
    return blob;
}
