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
    struct site none = {"", "", "", "", 0, 0, 0};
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

static ztrace__text usable_name(ztrace__text name) {
    const char *end = memchr(name.data, 0, name.size);
    name.size = ZTRACE__MIN(end ? (size_t)(end - name.data) : name.size, NAME_BLOCK_SIZE - 1U);
    return name;
}

/* The strings other than the name are interned, so their addresses stand for them. */
static uint32_t hash_site(const struct site *site, ztrace__text name) {
    uint64_t hash = ztrace__mix(hash_bytes(name.data, name.size), site->options);
    hash = ztrace__mix(ztrace__mix(hash, (uintptr_t)site->function), (uintptr_t)site->file);
    return (uint32_t)ztrace__mix(ztrace__mix(hash, (uintptr_t)site->category), site->line);
}

static bool is_same_site(const struct site *known, const struct site *site, ztrace__text name) {
    return known->function == site->function && known->file == site->file &&
           known->category == site->category && known->line == site->line &&
           known->options == site->options && strncmp(known->name, name.data, name.size) == 0 &&
           !known->name[name.size];
}

static struct site_slot *first_slot(const struct trace *trace, uint32_t hash) {
    return &trace->site_slots[hash & (trace->site_capacity - 1)];
}

static struct site_slot *next_slot(const struct trace *trace, const struct site_slot *slot) {
    return first_slot(trace, (uint32_t)(slot - trace->site_slots) + 1);
}

/* This and the next need the lock. */
static void make_room_for_sites(struct trace *trace) {
    struct site_slot *old = trace->site_slots;
    size_t old_capacity = trace->site_capacity;
    if (trace->sites.count + RENAMING_BATCH < old_capacity / 4 * 3)
        return;
    while (trace->sites.count + RENAMING_BATCH >= trace->site_capacity / 4 * 3)
        trace->site_capacity = ZTRACE__MAX(2 * trace->site_capacity, 256U);
    trace->site_slots = allocate(trace->site_capacity, sizeof *old);
    for (size_t i = 0; i < old_capacity; i++) {
        struct site_slot *slot = first_slot(trace, old[i].hash);
        while (old[i].id && slot->id)
            slot = next_slot(trace, slot);
        if (old[i].id)
            *slot = old[i];
    }
    free(old);
}

static uint32_t find_or_add_site(struct trace *trace, const struct site *like, uint32_t base,
                                 ztrace__text name, uint32_t hash) {
    struct site_slot *slot = first_slot(trace, hash);
    for (; slot->id; slot = next_slot(trace, slot))
        if (slot->hash == hash && is_same_site(site_at(trace, slot->id), like, name))
            return slot->id;
    struct site site = *like;
    site.name = keep_name(trace, name);
    site.base = like->base ? like->base : base;
    *slot = (struct site_slot){hash, store_append(&trace->sites, &site, sizeof site)};
    return slot->id;
}

static uint32_t intern_site(struct trace *trace, const struct site *site, ztrace__text name) {
    name = usable_name(name);
    pthread_mutex_lock(&trace->lock);
    make_room_for_sites(trace);
    uint32_t id = find_or_add_site(trace, site, 0, name, hash_site(site, name));
    pthread_mutex_unlock(&trace->lock);
    return id;
}

void sites_rename(struct trace *trace, struct renaming *renamings, size_t count) {
    uint32_t hashes[RENAMING_BATCH];
    for (size_t i = 0; i < count; i++) {
        renamings[i].name = usable_name(renamings[i].name);
        hashes[i] = hash_site(trace_site(trace, renamings[i].site), renamings[i].name);
    }
    pthread_mutex_lock(&trace->lock);
    make_room_for_sites(trace);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(first_slot(trace, hashes[i]));
    for (size_t i = 0; i < count; i++) {
        uint32_t base = renamings[i].site;
        if (!base || renamings[i].name.size)
            renamings[i].site =
                find_or_add_site(trace, site_at(trace, base), base, renamings[i].name, hashes[i]);
    }
    pthread_mutex_unlock(&trace->lock);
}

uint32_t site_renamed(struct trace *trace, uint32_t base, ztrace__text name) {
    struct renaming renaming = {base, name};
    if (!base || name.size)
        sites_rename(trace, &renaming, 1);
    return renaming.site;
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
    assign_site(run, (uint32_t)id, intern_site(trace, &site, entry->texts[0]));
}

static uint32_t site_of_function(struct trace *trace, uint32_t frame, uint64_t options) {
    uint64_t *id = map_at(&trace->sites_by_frame, pair_key(frame, (uint32_t)options));
    if (!*id) {
        struct site site = {"", "", "", "", 0, 0, options};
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

/* Where the path's id is kept. Most sites, and nearly all run-time names, are reached one way only,
 * and most rare paths go on one way only: neither needs hashing. */
static uint32_t *first_place(struct trace *trace, struct path path) {
    array_extend(&trace->first_paths, (size_t)path.site + 1);
    uint32_t *first = &trace->first_paths.items[path.site];
    if (!*first || trace_path(trace, *first)->parent == path.parent)
        return first;
    array_extend(&trace->first_children, (size_t)path.parent + 1);
    first = &trace->first_children.items[path.parent];
    return !*first || trace_path(trace, *first)->site == path.site ? first : NULL;
}

static uint32_t find_or_add_path(struct trace *trace, struct path path) {
    uint64_t step = pair_key(path.parent, path.site);
    uint32_t *first = first_place(trace, path);
    if (trace->paths.count == PATH_LIMIT)
        return first ? *first : (uint32_t)map_get(&trace->paths_by_step, step);
    if (first)
        return *first = *first ? *first : store_append(&trace->paths, &path, sizeof path);
    uint64_t *id = map_at(&trace->paths_by_step, step);
    return (uint32_t)(*id = *id ? *id : store_append(&trace->paths, &path, sizeof path));
}

uint32_t path_to(struct trace *trace, uint32_t parent, uint32_t site) {
    pthread_mutex_lock(&trace->lock);
    uint32_t id = find_or_add_path(trace, (struct path){parent, site});
    pthread_mutex_unlock(&trace->lock);
    if (!id)
        add_note(trace, "zones nest in more than %d ways; the rest count as their parents",
                 PATH_LIMIT);
    return id ? id : parent;
}
