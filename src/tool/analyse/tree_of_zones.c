/* Builds the tree of zones from sums by the reader's paths. */
#include "tool/analyse/instances.h"
#include "tool/analyse/stats.h"
#include "tool/analyse/tree.h"

#include <math.h>

struct path_sums {
    uint64_t count;
    int64_t total, self;
};

struct path_tally {
    ARRAY(struct path_sums) by_path;
    struct map incomplete, explicit_times;
};

struct collector {
    const struct trace *trace;
    struct coverage time;
    struct path_tally *by_worker;
};

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    const struct collector *collector = context;
    struct path_tally *tally = &collector->by_worker[worker];
    uint32_t paths = trace_path_count(collector->trace);
    bool clips = collector->time.count > 0;
    bool explicit_times = track_has_explicit_times(trace_track(collector->trace, track));
    array_extend(&tally->by_path, paths);
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        struct path_sums *sums = &tally->by_path.items[zone->path];
        int64_t inside =
            clips ? covered(&collector->time, zone->start, zone->end) : zone_duration(zone);
        sums->count++;
        sums->total = add_clamped(sums->total, inside);
        sums->self = add_clamped(sums->self, zone->self);
        if (ZTRACE__UNLIKELY(zone->flags & ZONE_INCOMPLETE))
            ++*map_at(&tally->incomplete, zone->path);
    }
    for (size_t i = 0; explicit_times && i < count; i++)
        *map_at(&tally->explicit_times, zones[i].path) = true;
    return true;
}

static void merge_counts(struct map *into, struct map *from) {
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(from, &position));)
        *map_at(into, entry->key) += entry->value;
    map_free(from);
}

static void merge_tally(struct path_tally *into, struct path_tally *from) {
    if (from->by_path.count > into->by_path.count)
        swap_items(into, from, sizeof *into);
    for (size_t path = 0; path < from->by_path.count; path++) {
        struct path_sums *sums = &into->by_path.items[path], *more = &from->by_path.items[path];
        sums->count += more->count;
        sums->total = add_clamped(sums->total, more->total);
        sums->self = add_clamped(sums->self, more->self);
    }
    array_free(&from->by_path);
    merge_counts(&into->incomplete, &from->incomplete);
    merge_counts(&into->explicit_times, &from->explicit_times);
}

static struct path_tally tally_paths(struct trace *trace, const struct scan *scan) {
    struct collector collector = {trace, coverage_of(&scan->filter),
                                  allocate(scan_workers(), sizeof *collector.by_worker)};
    struct scan own = scan_for(scan, &collector);
    struct path_tally tally = {0};
    own.paths = own.without_annotations = true;
    scan_zones(trace, &own, add_zones);
    for (unsigned worker = 0; worker < scan_workers(); worker++)
        merge_tally(&tally, &collector.by_worker[worker]);
    free(collector.by_worker);
    coverage_free(&collector.time);
    array_extend(&tally.by_path, 1);
    return tally;
}

/* Makes each total hold those below it, and marks the paths that were seen or lead to such. */
static void sum_upwards(const struct trace *trace, struct path_tally *tally, uint32_t *marks) {
    int64_t *below = allocate(tally->by_path.count, sizeof *below);
    for (uint32_t path = (uint32_t)tally->by_path.count - 1; path > 0; path--) {
        struct path_sums *sums = &tally->by_path.items[path];
        uint32_t parent = trace_path(trace, path)->parent;
        sums->total = ZTRACE__MAX(sums->total, add_clamped(sums->self, below[path]));
        below[parent] = add_clamped(below[parent], sums->total);
        marks[path] |= sums->count != 0;
        marks[parent] |= marks[path];
    }
    tally->by_path.items->total = below[0];
    free(below);
}

static struct tree_node node_of_path(const struct path_tally *tally, uint32_t path, uint32_t parent,
                                     uint32_t site) {
    const struct path_sums *sums = &tally->by_path.items[path];
    return (struct tree_node){
        .parent = parent,
        .site = site,
        .count = sums->count,
        .total = sums->total,
        .self = sums->self,
        .incomplete = (uint32_t)ZTRACE__MIN(map_get(&tally->incomplete, path), UINT32_MAX),
        .explicit_times = map_get(&tally->explicit_times, path)};
}

/* Returns the node that stands for the small branches there. */
static uint32_t add_to_rest(struct tree *tree, const struct tree_node *small) {
    bool is_inside = small->parent && !tree->nodes.items[small->parent].site;
    uint32_t id = is_inside ? small->parent : tree_child(tree, small->parent, 0, NULL);
    struct tree_node *rest = &tree->nodes.items[id];
    rest->count += small->explicit_times ? 0 : small->count;
    rest->self = add_clamped(rest->self, small->self);
    rest->total = add_clamped(rest->total, is_inside ? 0 : small->total);
    return id;
}

int64_t tree_least_total(int64_t whole, double share) {
    return (int64_t)fmin(ceil((double)whole * share), 9e18);
}

struct tree tree_of_larger_zones(struct trace *trace, const struct scan *scan, double share) {
    struct path_tally tally = tally_paths(trace, scan);
    struct tree tree = {0};
    uint32_t *nodes = allocate(tally.by_path.count, sizeof *nodes); /* by path; first its mark */
    sum_upwards(trace, &tally, nodes);
    int64_t least = tree_least_total(tally.by_path.items->total, share);
    nodes[0] = 0;
    array_extend(&tree.nodes, 1);
    for (uint32_t id = 1; id < tally.by_path.count; id++) {
        if (!nodes[id])
            continue;
        const struct path *path = trace_path(trace, id);
        struct tree_node node = node_of_path(&tally, id, nodes[path->parent], path->site);
        nodes[id] = node.total < least ? add_to_rest(&tree, &node) : tree_add(&tree, node);
    }
    free(nodes);
    array_free(&tally.by_path);
    map_free(&tally.incomplete);
    map_free(&tally.explicit_times);
    tree_finish(&tree);
    return tree;
}
