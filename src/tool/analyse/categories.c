#include "tool/analyse/categories.h"

#include "tool/analyse/ranges.h"
#include "tool/base/units.h"

#include <string.h>

struct open_zone {
    int64_t start;
    int64_t covered; /* by finished zones of its category inside it */
    uint32_t category;
    uint64_t outer; /* 1 + the depth of the nearest open zone of its category, or 0 */
};

struct track_state {
    ARRAY(struct open_zone) open; /* by depth */
    struct map innermost;         /* category -> 1 + depth */
    struct map totals;
};

struct walk {
    const struct trace *trace;
    struct coverage time;
    uint32_t *category_of_site, site_count;
    struct track_state *by_track;
};

static void begin(const struct walk *walk, struct track_state *state, const struct step *step,
                  bool nests) {
    uint32_t category =
        step->site < walk->site_count ? walk->category_of_site[step->site] : NOT_INTERNED;
    uint64_t *innermost = map_at(&state->innermost, category);
    state->open.items[step->depth] = (struct open_zone){step->time, 0, category, *innermost};
    *innermost = nests ? (uint64_t)step->depth + 1 : 0;
}

/* Time counts as soon as a zone ends, less what its inner zones have counted already. */
static void end(const struct walk *walk, struct track_state *state, const struct step *step) {
    const struct open_zone *zone = &state->open.items[step->depth];
    int64_t time = step->flags & ZONE_INCOMPLETE ? zone->covered
                                                 : covered(&walk->time, zone->start, step->time);
    *map_at(&state->totals, zone->category) += (uint64_t)time - (uint64_t)zone->covered;
    *map_at(&state->innermost, zone->category) = zone->outer;
    if (zone->outer) {
        struct open_zone *outer = &state->open.items[zone->outer - 1];
        outer->covered = add_clamped(outer->covered, time);
    }
}

static bool add_steps(void *context, unsigned worker, uint32_t track, const struct step *steps,
                      size_t count) {
    const struct walk *walk = context;
    struct track_state *state = &walk->by_track[track];
    bool nests = !trace_track(walk->trace, track)->overlapping;
    (void)worker;
    for (const struct step *step = steps; step < steps + count; step++) {
        array_extend(&state->open, (size_t)step->depth + 1);
        if (step->type == STEP_BEGIN)
            begin(walk, state, step, nests);
        else if (step->type == STEP_END)
            end(walk, state, step);
    }
    return true;
}

int64_t *category_totals(struct trace *trace, const struct scan *scan,
                         const struct interner *names) {
    struct walk walk = {
        .trace = trace, .time = coverage_of(&scan->filter), .site_count = trace_site_count(trace)};
    walk.by_track = allocate(trace_track_count(trace), sizeof *walk.by_track);
    walk.category_of_site = allocate(walk.site_count, sizeof *walk.category_of_site);
    for (uint32_t site = 1; site < walk.site_count; site++) {
        const char *category = trace_site(trace, site)->category;
        walk.category_of_site[site] = interner_find(names, category, strlen(category));
    }
    struct scan own = scan_for(scan, &walk);
    own.kinds = 0;
    scan_steps(trace, &own, add_steps);
    int64_t *totals = allocate(names->strings.count, sizeof *totals);
    for (struct track_state *state = walk.by_track;
         state < walk.by_track + trace_track_count(trace); state++) {
        size_t position = 0;
        for (const struct map_entry *entry; (entry = map_next(&state->totals, &position));)
            if (entry->key != NOT_INTERNED)
                totals[entry->key] = add_clamped(totals[entry->key], (int64_t)entry->value);
        array_free(&state->open);
        map_free(&state->innermost);
        map_free(&state->totals);
    }
    coverage_free(&walk.time);
    free(walk.by_track);
    free(walk.category_of_site);
    return totals;
}
