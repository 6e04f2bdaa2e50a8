#include "tool/analyse/samples.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

struct collector {
    const struct trace *trace;
    const char *counter;
    struct gate gate;
    struct map groups; /* stack and zone -> 1 + index */
    struct samples samples;
};

static void add_share(struct share *sum, struct share more) {
    sum->count += more.count;
    sum->weight = add_clamped(sum->weight, more.weight);
}

static bool add_sample(void *context, const struct event *event) {
    struct collector *collector = context;
    struct samples *samples = &collector->samples;
    if (!gate_passes(&collector->gate, event) ||
        (collector->counter &&
         !text_equal_ignoring_case(trace_site(collector->trace, event->site)->name,
                                   collector->counter)))
        return true;
    struct share share = {1, (int64_t)ZTRACE__MIN(event_value(event, 0), (uint64_t)INT64_MAX)};
    uint64_t *number = map_at(&collector->groups, pair_key(event->stack, event->zone_site));
    if (!*number) {
        array_push(&samples->groups, (struct sample_group){event->stack, event->zone_site, {0, 0}});
        *number = samples->groups.count;
    }
    add_share(&samples->groups.items[*number - 1].share, share);
    add_share(&samples->total, share);
    return true;
}

struct gate gate_of_zones(struct trace *trace, const struct scan *scan) {
    const struct filter *filter = &scan->filter;
    struct scan tracks_only = *scan;
    tracks_only.filter.condition_count = 0;
    struct gate gate = gate_open(trace, &tracks_only);
    if (filter->name_count || filter->condition_count || filter->longer_than)
        gate.zones = ranges_of_zones(trace, scan);
    return gate;
}

struct samples samples_collect(struct trace *trace, const struct scan *scan, const char *counter) {
    struct collector collector = {trace, counter, gate_of_zones(trace, scan), {0}, {{0}, {0, 0}}};
    struct scan own = scan_for(scan, &collector);
    own.filter.name_count = own.filter.condition_count = 0;
    own.filter.longer_than = 0;
    own.kinds = KIND_BIT(counter ? ZTRACE__COUNTED : ZTRACE__SAMPLE);
    scan_events(trace, &own, add_sample);
    gate_close(&collector.gate);
    map_free(&collector.groups);
    return collector.samples;
}

void samples_free(struct samples *samples) {
    array_free(&samples->groups);
}

struct tree samples_tree(const struct trace *trace, const struct samples *samples) {
    struct tree tree = {0};
    for (size_t i = 0; i < samples->groups.count; i++) {
        const struct sample_group *group = &samples->groups.items[i];
        tree_add_stack(&tree, trace, group->stack, group->share.weight, group->share.count);
    }
    tree_finish(&tree);
    return tree;
}

struct tally {
    const struct trace *trace;
    enum sample_rows by;
    sample_row_list rows;
    ARRAY(const struct sample_group *) last_group; /* by row: the latest in its total */
    struct map by_location;                        /* -> 1 + row */
    struct interner keys, modules;
    struct map pairs; /* row and zone -> 1 + index */
    ARRAY(struct pair {
        uint32_t row, zone_site;
        struct share share;
    })
    in_zones;
    struct named_stack named;
};

static struct place place_in(const struct location *location, enum sample_rows by) {
    const char *name = location->function  ? location->function
                       : location->module  ? path_base_name(location->module)
                       : location->address ? "(generated code)"
                                           : location->label;
    /* A function's lines may lie in several files. */
    if (by != SAMPLES_BY_LINE || !location->file)
        return (struct place){name, "", 0};
    return (struct place){name, location->file, location->line};
}

static uint32_t row_of(struct tally *tally, const struct location *location) {
    uint64_t *known = map_at(&tally->by_location, (uintptr_t)location);
    if (*known)
        return (uint32_t)*known - 1;
    struct place place = place_in(location, tally->by);
    uint32_t module = intern_text(&tally->modules, location->module ? location->module : "");
    uint32_t row = place_intern(&tally->keys, module, &place);
    place.file = location->file ? location->file : "";
    if (row == tally->rows.count)
        array_push(&tally->rows, (struct sample_row){.place = place, .module = location->module});
    array_extend(&tally->last_group, tally->rows.count);
    *known = row + 1ULL;
    return row;
}

static void add_total(struct tally *tally, uint32_t row, const struct sample_group *group) {
    if (tally->last_group.items[row] != group)
        add_share(&tally->rows.items[row].total, group->share);
    tally->last_group.items[row] = group;
}

static const struct location *charged_location(const struct tally *tally, uint32_t id) {
    static const struct location unknown = {.label = "(no stack)"};
    const struct stack *stack = id ? trace_stack(tally->trace, id) : NULL;
    if (!stack || !stack->count)
        return &unknown;
    if (tally->by == SAMPLES_BY_LINE)
        return stack_own_location(tally->trace, id);
    if (tally->by != SAMPLES_BY_SYMBOL)
        return frame_own_location(tally->trace, stack->frames);
    const struct symbol *symbol = frame_symbol(tally->trace, stack->frames);
    return &symbol->locations[symbol->count - 1];
}

static void add_self(struct tally *tally, uint32_t row, const struct sample_group *group) {
    uint64_t *number = map_at(&tally->pairs, pair_key(row, group->zone_site));
    if (!*number) {
        array_push(&tally->in_zones, (struct pair){row, group->zone_site, {0, 0}});
        *number = tally->in_zones.count;
    }
    add_share(&tally->in_zones.items[*number - 1].share, group->share);
    add_share(&tally->rows.items[row].self, group->share);
    add_total(tally, row, group);
}

static void add_group(struct tally *tally, const struct sample_group *group) {
    add_self(tally, row_of(tally, charged_location(tally, group->stack)), group);
    stack_expand(tally->trace, group->stack, &tally->named);
    for (size_t i = 0; i < tally->named.count; i++) {
        const struct location *location = tally->named.locations[i];
        if (tally->by == SAMPLES_BY_LINE
                ? location->own
                : !location->inlined || (location->own && tally->by == SAMPLES_BY_FUNCTION))
            add_total(tally, row_of(tally, location), group);
    }
}

static int smallest_pair_first(const void *first, const void *second) {
    const struct pair *a = first, *b = second;
    if (a->share.weight != b->share.weight)
        return COMPARE(a->share.weight, b->share.weight);
    return COMPARE(pair_key(b->row, b->zone_site), pair_key(a->row, a->zone_site));
}

/* The pairs are sorted, so a zone's last is its largest. */
static sample_row_list rows_of_zones(const struct tally *tally) {
    sample_row_list zones = {0};
    struct map numbers = {0};
    for (size_t i = 0; i < tally->in_zones.count; i++) {
        const struct pair *pair = &tally->in_zones.items[i];
        uint64_t *number = map_at(&numbers, pair->zone_site);
        if (!*number || !zones.count) {
            array_push(&zones, (struct sample_row){0});
            *number = zones.count;
        }
        struct sample_row *zone = &zones.items[*number - 1];
        const struct sample_row *function = &tally->rows.items[pair->row];
        *zone = (struct sample_row){function->place, function->module, zone->self, pair->share,
                                    pair->zone_site};
        add_share(&zone->self, pair->share);
    }
    map_free(&numbers);
    return zones;
}

static int largest_row_first(const void *first, const void *second) {
    const struct sample_row *a = first, *b = second;
    if (a->self.weight != b->self.weight)
        return COMPARE(b->self.weight, a->self.weight);
    if (a->total.weight != b->total.weight)
        return COMPARE(b->total.weight, a->total.weight);
    int order = strcmp(a->place.function, b->place.function);
    return order ? order : COMPARE(a->place.line, b->place.line);
}

static void tally_free(struct tally *tally) {
    array_free(&tally->last_group);
    map_free(&tally->by_location);
    interner_free(&tally->keys);
    interner_free(&tally->modules);
    map_free(&tally->pairs);
    array_free(&tally->in_zones);
    free(tally->named.locations);
}

sample_row_list samples_rows(const struct trace *trace, const struct samples *samples,
                             enum sample_rows by) {
    struct tally tally = {.trace = trace, .by = by};
    for (size_t i = 0; i < samples->groups.count; i++)
        add_group(&tally, &samples->groups.items[i]);
    array_sort(&tally.in_zones, smallest_pair_first);
    for (size_t i = 0; i < tally.in_zones.count; i++)
        tally.rows.items[tally.in_zones.items[i].row].zone_site = tally.in_zones.items[i].zone_site;
    sample_row_list rows = by == SAMPLES_BY_ZONE ? rows_of_zones(&tally) : tally.rows;
    if (by == SAMPLES_BY_ZONE)
        array_free(&tally.rows);
    tally_free(&tally);
    array_sort(&rows, largest_row_first);
    return rows;
}
