/* Sums of what the replay in memory.c found. */
#include "tool/analyse/memory.h"
#include "tool/analyse/place.h"
#include "tool/symbols/stacks.h"

void amount_add(struct amount *into, struct amount more) {
    into->count += more.count;
    if (__builtin_add_overflow(into->bytes, more.bytes, &into->bytes))
        into->bytes = UINT64_MAX;
}

void memory_figures_add(struct memory_figures *into, const struct memory_figures *from) {
    amount_add(&into->allocated, from->allocated);
    amount_add(&into->at_peak, from->at_peak);
    amount_add(&into->leaked, from->leaked);
    into->unmatched_frees += from->unmatched_frees;
    into->missing_frees += from->missing_frees;
}

void memory_free(struct memory *memory) {
    array_free(&memory->pools);
    array_free(&memory->origins);
}

static bool takes_lead(struct amount *best, struct amount amount) {
    bool leads = amount.count && amount.bytes >= best->bytes;
    *best = leads ? amount : *best;
    return leads;
}

static void add_origin(struct memory_line *line, struct memory_figures *largest,
                       const struct memory_origin *origin) {
    memory_figures_add(&line->figures, &origin->figures);
    if (takes_lead(&largest->allocated, origin->figures.allocated)) {
        line->stack = origin->stack;
        line->zone_site = origin->zone_site;
    }
    if (takes_lead(&largest->at_peak, origin->figures.at_peak))
        line->peak_zone = origin->zone_site;
    if (takes_lead(&largest->leaked, origin->figures.leaked))
        line->leak_zone = origin->zone_site;
}

memory_line_list memory_by_line(const struct trace *trace, const struct memory *memory) {
    memory_line_list lines = {allocate(memory->origins.count, sizeof *lines.items), 0,
                              memory->origins.count};
    struct interner keys = {0};
    struct memory_figures *largest = allocate(memory->origins.count, sizeof *largest);
    stacks_resolve(trace);
    for (size_t i = 0; i < memory->origins.count; i++) {
        const struct memory_origin *origin = &memory->origins.items[i];
        struct place place = place_of(trace, origin->site, origin->stack);
        uint32_t index = place_intern(&keys, origin->pool, &place);
        struct memory_line *line = &lines.items[index];
        lines.count = keys.strings.count;
        line->pool = origin->pool;
        line->line = place.line;
        line->function = place.function;
        line->file = place.file;
        add_origin(line, &largest[index], origin);
    }
    free(largest);
    interner_free(&keys);
    return lines;
}
