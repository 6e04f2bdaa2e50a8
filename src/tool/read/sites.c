#include "tool/read/sites.h"

#include "format/word.h"
#include "tool/read/frames.h"
#include "tool/read/notes.h"
#include "tool/symbols/symbols.h"

enum {
    NAME_BLOCK_SIZE = 1 << 16,
    LOST_SITES_APART = 1 << 16,
    PATH_LIMIT = 1 << 25
};

static struct site *site_at(const struct trace *trace, uint32_t id) {
    return STORE_AT(&trace->sites, struct site, id);
}

void sites_start(struct trace *trace) {
    struct site none = {"", "", "", "", 0, 0};
    struct path root = {0, 0};
    store_append(&trace->sites, &none, sizeof none);
    store_append(&trace->paths, &root, sizeof root);
}

/* Names are nearly all distinct, so they are packed together and not interned. */
static const char *keep_name(struct trace *trace, ztrace__text name) {
    if (name.size >= trace->name_room) {
        trace->name_room = NAME_BLOCK_SIZE;
        array_push(&trace->name_blocks, allocate(NAME_BLOCK_SIZE, 1));
    }
    trace->name_room -= name.size + 1;
    return memcpy(*array_last(&trace->name_blocks) + trace->name_room, name.data, name.size);
}

/* The strings other than the name are interned, so their addresses stand for them. */
static uint64_t hash_site(const struct site *site, ztrace__text name) {
    uint64_t fields[] = {(uintptr_t)site->function, (uintptr_t)site->file,
                         (uintptr_t)site->category, site->line, site->options};
    return ztrace__hash(hash_bytes(fields, sizeof fields), name.data, name.size);
}

static bool is_same_site(const struct site *known, const struct site *site, ztrace__text name) {
    return known->function == site->function && known->file == site->file &&
           known->category == site->category && known->line == site->line &&
           known->options == site->options && strncmp(known->name, name.data, name.size) == 0 &&
           !known->name[name.size];
}

static uint32_t intern_site(struct trace *trace, struct site site, ztrace__text name) {
    const char *end = memchr(name.data, 0, name.size);
    name.size = ZTRACE__MIN(end ? (size_t)(end - name.data) : name.size, NAME_BLOCK_SIZE - 1U);
    uint64_t key = hash_site(&site, name), *id;
    pthread_mutex_lock(&trace->lock);
    while (*(id = map_at(&trace->sites_by_hash, key++)) &&
           !is_same_site(site_at(trace, (uint32_t)*id), &site, name)) {
    }
    if (!*id) {
        site.name = keep_name(trace, name);
        *id = store_append(&trace->sites, &site, sizeof site);
    }
    uint32_t found = (uint32_t)*id;
    pthread_mutex_unlock(&trace->lock);
    return found;
}

uint32_t site_renamed(struct trace *trace, uint32_t base, ztrace__text name) {
    return base && !name.size ? base : intern_site(trace, *trace_site(trace, base), name);
}

/* The table grows with the number of sites, however large their ids. */
static void assign_site(struct run *run, uint32_t id, uint32_t site) {
    if (id > 1024 + 4 * ++run->sites_defined) {
        *map_at(&run->sparse_sites, id) = site;
        return;
    }
    array_extend(&run->sites, (size_t)id + 1);
    run->sites.items[0] = 1;
    run->sites.items[id] = site + 1;
}

uint32_t site_of_rare_id(struct trace *trace, const struct run *run, uint64_t id) {
    uint32_t site = (uint32_t)map_get(&run->sparse_sites, id);
    if (site)
        return site;
    char name[32] = "(unknown)";
    if (id < LOST_SITES_APART)
        snprintf(name, sizeof name, "(unknown %u)", (unsigned)id);
    add_note(trace, "%s: some names are lost; their zones and events are called (unknown)",
             run->process.path);
    return site_renamed(trace, 0, ztrace__string(name));
}

void define_site(struct trace *trace, struct run *run, const ztrace__entry *entry) {
    uint64_t id = entry->numbers[0], options = entry->numbers[2], frame = entry->numbers[3];
    if (!id || id >= ZTRACE__SITE_LIMIT)
        return;
    if (frame && !entry->texts[0].size) {
        array_push(&run->pending_sites, (struct pending_site){frame, options, (uint32_t)id});
        return;
    }
    struct site site = {.function = keep_text(trace, entry->texts[1]),
                        .file = keep_text(trace, entry->texts[2]),
                        .category = keep_text(trace, entry->texts[3]),
                        .line = (uint32_t)entry->numbers[1],
                        .options = options};
    assign_site(run, (uint32_t)id, intern_site(trace, site, entry->texts[0]));
}

static uint32_t site_of_function(struct trace *trace, uint32_t frame, uint64_t options) {
    uint64_t *id = map_at(&trace->sites_by_frame, pair_key(frame, (uint32_t)options));
    if (!*id) {
        struct site site = {"", "", "", "", 0, options};
        *id = store_append(&trace->sites, &site, sizeof site);
        array_push(&trace->unnamed, (struct unnamed_site){(uint32_t)*id, frame});
        trace->has_unnamed = true;
    }
    return (uint32_t)*id;
}

void settle_sites(struct trace *trace, struct run *run) {
    for (size_t i = 0; i < run->pending_sites.count; i++) {
        struct pending_site pending = run->pending_sites.items[i];
        uint32_t frame = frame_of(trace, run, pending.frame, UINT64_MAX);
        uint32_t named = trace->frames.items[frame].site;
        assign_site(run, pending.id,
                    named ? named : site_of_function(trace, frame, pending.options));
    }
    array_free(&run->pending_sites);
}

static const char *keep_string(struct trace *trace, const char *string) {
    return keep_text(trace, ztrace__string(string));
}

static void name_site(struct trace *trace, struct site *site, const struct frame *frame) {
    if (frame->module == TRACE_NONE) {
        char address[24];
        snprintf(address, sizeof address, "0x%llx", (unsigned long long)frame->address);
        site->name = site->function = keep_string(trace, address);
        return;
    }
    const struct location *location =
        symbols_function(trace_module(trace, frame->module), frame->address);
    site->name = site->function = keep_string(trace, location->label);
    site->file = keep_string(trace, location->file);
    site->line = location->line;
}

/* The symbolizer is slow to start, so it runs once, when the first name is wanted. */
static void name_sites(struct trace *trace) {
    ARRAY(struct code_address) addresses = {0};
    pthread_mutex_lock(&trace->naming_lock);
    for (size_t i = 0; i < trace->unnamed.count; i++) {
        const struct frame *frame = &trace->frames.items[trace->unnamed.items[i].frame];
        if (frame->module != TRACE_NONE)
            array_push(&addresses,
                       (struct code_address){trace_module(trace, frame->module), frame->address});
    }
    symbols_resolve(addresses.items, addresses.count);
    for (size_t i = 0; i < trace->unnamed.count; i++)
        name_site(trace, site_at(trace, trace->unnamed.items[i].site),
                  &trace->frames.items[trace->unnamed.items[i].frame]);
    array_free(&trace->unnamed);
    array_free(&addresses);
    trace->has_unnamed = false;
    pthread_mutex_unlock(&trace->naming_lock);
}

const struct site *trace_site(const struct trace *trace, uint32_t id) {
    if (id && atomic_load_explicit(&trace->has_unnamed, memory_order_acquire))
        name_sites((struct trace *)trace);
    return site_at(trace, id);
}

uint32_t path_to(struct trace *trace, uint32_t parent, uint32_t site) {
    struct path path = {parent, site};
    pthread_mutex_lock(&trace->lock);
    uint64_t id = map_get(&trace->paths_by_step, pair_key(parent, site));
    if (!id && trace->paths.count < PATH_LIMIT)
        id = *map_at(&trace->paths_by_step, pair_key(parent, site)) =
            store_append(&trace->paths, &path, sizeof path);
    pthread_mutex_unlock(&trace->lock);
    if (!id)
        add_note(trace, "zones nest in more than %d ways; the rest count as their parents",
                 PATH_LIMIT);
    return id ? (uint32_t)id : parent;
}
