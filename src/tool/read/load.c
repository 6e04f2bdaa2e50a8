#include "tool/read/load.h"

#include "tool/base/units.h"
#include "tool/read/chunks.h"
#include "tool/read/frames.h"
#include "tool/read/notes.h"
#include "tool/read/sites.h"

/* Blocks that earlier scans are done with. Their pages are mapped already, which is most of the
 * cost of a short scan, and the viewer makes many. */
struct spares {
    void *blocks[8];
    size_t count;
};

static pthread_mutex_t spares_lock = PTHREAD_MUTEX_INITIALIZER;
static struct spares spare_loaders, spare_loadeds;

static void *take_block(struct spares *spares, size_t size) {
    pthread_mutex_lock(&spares_lock);
    void *block = spares->count ? spares->blocks[--spares->count] : NULL;
    pthread_mutex_unlock(&spares_lock);
    return block ? block : reallocate(NULL, 1, size);
}

static void give_block(struct spares *spares, void *block) {
    pthread_mutex_lock(&spares_lock);
    if (block && spares->count < ZTRACE__COUNT(spares->blocks))
        spares->blocks[spares->count++] = block;
    else
        free(block);
    pthread_mutex_unlock(&spares_lock);
}

struct loader *loader_new(void) {
    struct loader *loader = take_block(&spare_loaders, sizeof *loader);
    loader->body = (struct buffer){0};
    return loader;
}

void loader_free(struct loader *loader) {
    if (loader)
        buffer_free(&loader->body);
    give_block(&spare_loaders, loader);
}

struct loaded *loaded_new(void) {
    struct loaded *loaded = take_block(&spare_loadeds, sizeof *loaded);
    loaded->chunk = NULL;
    return loaded;
}

void loaded_free(struct loaded *loaded) {
    give_block(&spare_loadeds, loaded);
}

bool decode_chunk(struct loader *loader, const struct chunk *chunk, uint64_t unread_kinds,
                  struct loaded *loaded) {
    return read_body(chunk->input, chunk->body_at, chunk->body_size, chunk->body_sum,
                     &loader->body) &&
           ztrace__decode(&loader->decoder, (const uint8_t *)loader->body.data, loader->body.size,
                          chunk->count, unread_kinds, &loaded->events);
}

void load_carried_zones(const struct chunk *chunk, ztrace__progress *carried) {
    char bytes[ZTRACE__CARRIED_ZONES * 20 + ZTRACE__CARRIED_NAME_BYTES];
    size_t size = ZTRACE__MIN(chunk->carried_size, sizeof bytes);
    if (!input_read(chunk->input, chunk->body_at - chunk->carried_back, bytes, size))
        size = 0;
    ztrace__get_open_zones(ztrace__text_of(bytes, size), carried);
    carried->known = (size_t)ZTRACE__MIN(carried->known, chunk->depth);
}

void note_damaged_chunk(struct trace *trace, const struct chunk *chunk) {
    add_note(trace, "%s is damaged: %s events in the chunk at offset %llu are lost",
             chunk->input->path, show_count(chunk->count).text, (unsigned long long)chunk->body_at);
}

/* Converts the events that lie on one line of the clock. */
static size_t convert_along(const struct clock_line line, uint64_t limit, uint64_t *ticks,
                            uint64_t *steps, size_t index, size_t count) {
    uint64_t now = *ticks;
    for (; index < count && steps[index] <= limit - now; index++) {
        now += steps[index];
        steps[index] = (uint64_t)clock_line_time(&line, now);
    }
    *ticks = now;
    return index;
}

/* No event lies outside the span that the chunk's summary claims. */
static void convert_times(const struct clock *clock, const struct chunk *chunk,
                          ztrace__decoded *events) {
    uint64_t ticks = chunk->start, *steps = events->steps;
    for (size_t index = chunk->skip; index < events->count;) {
        ticks += ZTRACE__MIN(steps[index], chunk->end - ticks);
        steps[index] = 0;
        const struct clock_line *line = clock_line_at(clock, ticks);
        index = convert_along(*line, ZTRACE__MIN(line[1].ticks - 1, chunk->end), &ticks, steps,
                              index, events->count);
    }
}

/* Sites that are not in the run's table are slow to find, so the last few are remembered. */
struct rare_sites {
    uint32_t ids[256], sites[256];
};

static uint32_t rare_site(struct trace *trace, const struct run *run, struct rare_sites *rare,
                          uint32_t id) {
    size_t slot = id % ZTRACE__COUNT(rare->ids);
    if (rare->ids[slot] != id)
        rare->sites[slot] = site_of_rare_id(trace, run, id);
    rare->ids[slot] = id;
    return rare->sites[slot];
}

static void convert_codes(struct trace *trace, const struct run *run, ztrace__decoded *events) {
    const uint32_t *sites = run->sites.items;
    size_t known = run->sites.count, count = events->count;
    struct rare_sites rare;
    memset(rare.ids, 0, sizeof rare.ids);
    for (uint64_t *code = events->codes; code < events->codes + count; code++) {
        uint64_t id = *code, site = ZTRACE__LIKELY(id < known) ? sites[id] : 0;
        if (ZTRACE__LIKELY(site))
            site--;
        else if (id)
            site = id < ZTRACE__SITE_LIMIT ? rare_site(trace, run, &rare, (uint32_t)id)
                                           : id - ZTRACE__SITE_LIMIT + SHAPED;
        *code = site;
    }
}

/* Returns whether any zone has a run-time name. */
static bool convert_shapes(struct trace *trace, const struct run *run, ztrace__decoded *events) {
    bool named = false;
    for (ztrace__shape *shape = events->shapes; shape < events->shapes + events->shape_count;
         shape++) {
        bool is_zone = ZTRACE__CODE_KIND(shape->code) == ZTRACE__ZONE;
        shape->group = site_of(trace, run, ZTRACE__CODE_SITE(shape->code));
        if (is_zone && !shape->group)
            shape->group = site_renamed(trace, 0, ztrace__string(""));
        named |= is_zone && (shape->code & ZTRACE__WITH_TEXT);
    }
    return named;
}

static void rename_zones(struct trace *trace, struct renaming *renamings, uint64_t **sites,
                         size_t count) {
    sites_rename(trace, renamings, count);
    for (size_t i = 0; i < count; i++)
        *sites[i] |= (uint64_t)renamings[i].site << 32;
}

/* `firsts` has, for each distinct text, the site that it last renamed and where it first did. Later
 * uses take that one's result once it is known. */
static void name_zones(struct trace *trace, ztrace__decoded *events, uint64_t *firsts) {
    struct renaming renamings[RENAMING_BATCH];
    uint64_t *sites[RENAMING_BATCH], *text = events->texts;
    size_t count = 0;
    memset(firsts, 0, events->distinct_count * sizeof *firsts);
    for (size_t i = 0; i < events->count; i++) {
        const ztrace__shape *shape =
            events->codes[i] < SHAPED ? NULL : &events->shapes[events->codes[i] - SHAPED];
        if (!shape || !(shape->code & ZTRACE__WITH_TEXT))
            continue;
        uint64_t *reference = text++, *first = &firsts[*reference];
        if (ZTRACE__CODE_KIND(shape->code) != ZTRACE__ZONE)
            continue;
        if (*first >> 32 == shape->group && events->texts[(uint32_t)*first] >> 32) {
            *reference = events->texts[(uint32_t)*first];
            continue;
        }
        if (*first >> 32 != shape->group)
            *first = pair_key(shape->group, (uint32_t)(reference - events->texts));
        renamings[count] = (struct renaming){shape->group, events->distinct[*reference]};
        sites[count++] = reference;
        if (count == RENAMING_BATCH) {
            rename_zones(trace, renamings, sites, count);
            count = 0;
        }
    }
    rename_zones(trace, renamings, sites, count);
}

static void convert_stacks(const struct run *run, const struct chunk *chunk,
                           ztrace__decoded *events) {
    for (size_t i = 0; i < events->stack_count; i++)
        events->stacks[i] = stack_of(run, chunk->dictionary, events->stacks[i]);
}

void load_chunk(struct trace *trace, const struct run *run, struct loader *loader,
                const struct chunk *chunk, uint64_t unread_kinds, struct loaded *loaded) {
    ztrace__decoded *events = &loaded->events;
    loaded->chunk = chunk;
    loaded->has_fates = false;
    loaded->first = (struct event_cursor){0};
    loaded->intact = decode_chunk(loader, chunk, unread_kinds, loaded);
    if (!loaded->intact) {
        note_damaged_chunk(trace, chunk);
        events->count = 0;
        return;
    }
    convert_times(&run->clock, chunk, events);
    convert_codes(trace, run, events);
    if (convert_shapes(trace, run, events))
        name_zones(trace, events, loader->decoder.columns);
    convert_stacks(run, chunk, events);
    for (struct event skipped; loaded->first.index < chunk->skip;)
        next_event(loaded, &loaded->first, &skipped);
}
