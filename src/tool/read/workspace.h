/* What one worker of a search owns: room to decode in, caches, and the batch that it is filling. */
#ifndef TOOL_READ_WORKSPACE_H
#define TOOL_READ_WORKSPACE_H

#include "tool/read/load.h"
#include "tool/read/search.h"
#include "tool/read/sites.h"

enum {
    BATCH_SIZE = 256, /* stays in the first-level cache */
    SITE_HIDDEN = 8   /* beside ZONE_RECURSIVE in a site's state: its name does not pass */
};

struct workspace {
    struct search *search;
    unsigned worker;
    bool is_side;
    struct loader *loader;
    struct loaded *loaded;
    struct workspace *side;     /* for kernel streams, which are read in step with a thread's */
    ARRAY(uint8_t) site_states; /* the flags that a zone of the site would begin with */
    struct cached_path {
        uint64_t step;
        uint32_t path;
    } * paths; /* a hash table of the trace's paths, which needs no lock */
    unsigned path_shift;
    size_t path_count;
    uint32_t track;
    size_t count;
    struct zone zones[BATCH_SIZE];
    struct step steps[BATCH_SIZE];
    struct buffer space; /* what the batch points to */
};

struct workspace *workspace_new(struct search *search, unsigned worker);
void workspace_free(struct workspace *work);

/* Gives every site that exists by now a state. */
void update_site_states(struct workspace *work);

static inline uint8_t *site_state(struct workspace *work, uint32_t site) {
    if (site >= work->site_states.count)
        update_site_states(work);
    return &work->site_states.items[site];
}

static inline size_t path_slot(const struct workspace *work, uint64_t step) {
    return (size_t)(step * ZTRACE__GOLDEN >> work->path_shift);
}

uint32_t find_path(struct workspace *work, uint64_t step);

/* The search must ask for paths. */
static inline uint32_t cached_path(struct workspace *work, uint32_t parent, uint32_t site) {
    uint64_t step = pair_key(parent, site);
    const struct cached_path *cached = &work->paths[path_slot(work, step)];
    return ZTRACE__LIKELY(cached->step == step) ? cached->path : find_path(work, step);
}

void flush_batch(struct workspace *work);

/* Room that lasts as long as the next zone or step that is added. */
void *batch_space(struct workspace *work, size_t size);

static inline void add_zone(struct workspace *work, const struct zone *zone) {
    work->zones[work->count++] = *zone;
    if (work->count == BATCH_SIZE)
        flush_batch(work);
}

static inline void add_step(struct workspace *work, struct step step) {
    work->steps[work->count++] = step;
    if (work->count == BATCH_SIZE)
        flush_batch(work);
}

/* A packed event is followed by its values and text, so it can be moved as bytes. */
static inline size_t packed_size(const struct event *event) {
    return sizeof *event + (event->count + ZTRACE__TEXT_WORDS((size_t)event->text_size)) * 8;
}

static inline struct event *unpack_event(void *bytes) {
    struct event *event = bytes;
    event->values = (const uint64_t *)(event + 1);
    event->text = (const char *)(event->values + event->count);
    return event;
}

static inline struct event *pack_event(void *bytes, const struct event *event) {
    struct event *packed = bytes;
    uint64_t *values = (uint64_t *)(packed + 1);
    /* Field by field: a wide load of what was just stored in parts stalls the CPU. */
    const volatile struct event *from = event;
    *packed = (struct event){from->time, from->track, from->site,      from->stack, from->zone_site,
                             from->kind, from->count, from->text_size, NULL,        NULL};
    for (size_t i = 0; i < event->count; i++)
        values[i] = event->values[i];
    if (event->text_size)
        memcpy(values + event->count, event->text, event->text_size);
    return unpack_event(bytes);
}

static inline void append_packed(struct buffer *buffer, const struct event *event) {
    pack_event(buffer_reserve(buffer, packed_size(event)), event);
    buffer->size += packed_size(event);
}

#endif
