#include "tool/read/fates.h"

#include "tool/read/notes.h"

#define NO_OWNER UINT32_MAX
#define UNKNOWN_END INT64_MIN

enum {
    FATE_LIMIT = 1 << 21 /* in one stream */
};

/* Open zones from `level` up, all left by one chunk or carried by one. */
struct layer {
    uint64_t level;
    uint32_t owner;
};

struct foresight {
    struct plan *plan;
    ARRAY(struct layer) layers;
    uint64_t depth;
};

static uint32_t owner_of(size_t index, bool carried) {
    return (uint32_t)index * 2 + carried;
}

static void lower_to(struct foresight *sight, uint64_t depth) {
    while (sight->layers.count && array_last(&sight->layers)->level >= depth)
        sight->layers.count--;
    sight->depth = ZTRACE__MIN(sight->depth, depth);
}

static void raise_to(struct foresight *sight, uint64_t depth, uint32_t owner) {
    if (depth > sight->depth)
        array_push(&sight->layers, (struct layer){sight->depth, owner});
    sight->depth = ZTRACE__MAX(sight->depth, depth);
}

/* NULL if the innermost zone is not one that the search will see begin. */
static struct fate *innermost_fate(struct foresight *sight) {
    struct plan *plan = sight->plan;
    const struct layer *layer = sight->layers.count ? array_last(&sight->layers) : NULL;
    if (!layer || layer->owner == NO_OWNER)
        return NULL;
    if (plan->fates.count == FATE_LIMIT) {
        add_note(plan->search->trace, "zones nest too deeply for the filter to be exact");
        return NULL;
    }
    uint64_t key = pair_key(layer->owner, (uint32_t)(sight->depth - 1 - layer->level));
    uint64_t *index = map_at(&plan->fate_indexes, key);
    if (!*index) {
        array_push(&plan->fates, (struct fate){.end = UNKNOWN_END});
        *index = plan->fates.count;
    }
    plan->chunks.items[layer->owner / 2].has_fates = true;
    return &plan->fates.items[*index - 1];
}

static void apply_event(const struct search *search, const struct event *event, struct fate *fate) {
    if (search->traits[event->kind] & ZTRACE__CLOSES) {
        fate->end = event->time;
        fate->flags = flags_of_end(event->kind);
    } else if (event->kind == ZTRACE__ZONE_NAME) {
        fate->name = keep_text(search->trace, ztrace__text_of(event->text, event->text_size));
    } else {
        fate->conditions |= conditions_met(search, event);
    }
}

static void apply_to_outer_zone(struct foresight *sight, const struct event *event) {
    const struct search *search = sight->plan->search;
    bool closes = search->traits[event->kind] & ZTRACE__CLOSES;
    bool matters =
        (KIND_BIT(event->kind) & search->fateful_kinds) || (closes && search->needs_ends);
    struct fate *fate = matters ? innermost_fate(sight) : NULL;
    if (fate)
        apply_event(search, event, fate);
    if (closes && sight->depth)
        lower_to(sight, sight->depth - 1);
}

/* Follows the zones that begin in the chunk, and those of `sight` if it is given. Returns how many
 * of the first kind it leaves open. */
static size_t follow_zones(const struct search *search, struct loaded *loaded,
                           struct foresight *sight) {
    size_t open = 0;
    for (struct event_cursor cursor = loaded->first; cursor.index < loaded->events.count;) {
        struct event event;
        next_event(loaded, &cursor, &event);
        unsigned traits = search->traits[event.kind];
        if (traits & ZTRACE__OPENS) {
            loaded->fates[cursor.index - 1] = (struct fate){.end = event.time};
            loaded->left_open[open++] = (uint32_t)cursor.index - 1;
        } else if ((traits & (ZTRACE__CLOSES | ZTRACE__ANNOTATES)) && open) {
            apply_event(search, &event, &loaded->fates[loaded->left_open[open - 1]]);
            open -= (traits & ZTRACE__CLOSES) != 0;
        } else if ((traits & (ZTRACE__CLOSES | ZTRACE__ANNOTATES)) && sight) {
            apply_to_outer_zone(sight, &event);
        }
    }
    return open;
}

static void end_at_gap(struct foresight *sight, const struct chunk *chunk) {
    while (sight->depth > chunk->kept) {
        struct fate *fate = innermost_fate(sight);
        if (fate) {
            fate->end = clock_time(&sight->plan->run->clock, chunk[-1].end);
            fate->flags = ZONE_UNFINISHED;
        }
        uint64_t next = fate ? sight->depth - 1 : array_last(&sight->layers)->level;
        lower_to(sight, ZTRACE__MAX(next, chunk->kept));
    }
}

static bool is_fateful(const struct search *search, const struct chunk *chunk) {
    return search->needs_ends || (chunk->kinds & search->fateful_kinds);
}

static void foresee_chunk(struct foresight *sight, size_t index, struct loader *loader,
                          struct loaded *scratch) {
    const struct plan *plan = sight->plan;
    const struct chunk *chunk = plan->chunks.items[index].chunk;
    uint64_t floor = plan->chunks.items[index].floor;
    lower_to(sight, floor);
    end_at_gap(sight, chunk);
    raise_to(sight, chunk->kept, NO_OWNER);
    raise_to(sight, chunk->kept + chunk->joined, owner_of(index, true));
    raise_to(sight, chunk->depth, NO_OWNER);
    if (is_fateful(plan->search, chunk) &&
        (chunk->min_depth < chunk->depth ||
         (chunk->annotated && chunk->annotated <= chunk->depth))) {
        load_chunk(plan->search->trace, plan->run, loader, chunk, ~plan->search->fateful_kinds,
                   scratch);
        follow_zones(plan->search, scratch, sight);
        scratch->chunk = NULL;
    }
    lower_to(sight, chunk->min_depth);
    raise_to(sight, chunk->min_depth, NO_OWNER);
    raise_to(sight, chunk->end_depth, owner_of(index, false));
}

void foresee_plan(struct plan *plan, struct loader *loader, struct loaded *scratch) {
    struct foresight sight = {.plan = plan};
    for (size_t i = 0; i < plan->chunks.count; i++)
        foresee_chunk(&sight, i, loader, scratch);
    array_free(&sight.layers);
}

static void add_later_fate(const struct plan *plan, uint32_t owner, uint64_t offset, bool lasts,
                           struct fate *fate) {
    uint64_t index = map_get(&plan->fate_indexes, pair_key(owner, (uint32_t)offset));
    if (index) {
        const struct fate *later = &plan->fates.items[index - 1];
        fate->end = ZTRACE__MAX(fate->end, later->end);
        fate->name = later->name ? later->name : fate->name;
        fate->conditions |= later->conditions;
        fate->flags = later->flags;
    }
    if (lasts) {
        fate->end = plan->run->record_end;
        fate->flags = ZONE_UNFINISHED;
    }
}

void load_planned(const struct plan *plan, size_t index, struct loader *loader,
                  struct loaded *loaded) {
    const struct planned_chunk *planned = &plan->chunks.items[index];
    const struct chunk *chunk = planned->chunk;
    load_chunk(plan->search->trace, plan->run, loader, chunk,
               plan->search->passed_kinds & ~plan->search->fateful_kinds, loaded);
    loaded->has_fates = is_fateful(plan->search, chunk) || planned->has_fates ||
                        planned->lasting > chunk->min_depth;
    size_t open = loaded->has_fates ? follow_zones(plan->search, loaded, NULL) : 0;
    for (size_t i = 0; i < open; i++)
        add_later_fate(plan, owner_of(index, false), i, chunk->min_depth + i < planned->lasting,
                       &loaded->fates[loaded->left_open[i]]);
}

struct fate carried_fate(const struct plan *plan, size_t index, uint64_t level, int64_t start) {
    const struct planned_chunk *planned = &plan->chunks.items[index];
    struct fate fate = {.end = start};
    add_later_fate(plan, owner_of(index, true), level - planned->chunk->kept,
                   level < ZTRACE__MIN(planned->lasting, planned->chunk->min_depth), &fate);
    return fate;
}
