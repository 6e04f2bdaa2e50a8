#include "tool/analyse/tree.h"

#include "tool/analyse/instances.h"
#include "tool/analyse/stats.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

#define FUNCTION_LABEL 0x80000000U

const char *tree_node_name(const struct trace *trace, const struct tree_node *node) {
    if (node->location)
        return node->location->label;
    return node->site ? trace_site(trace, node->site)->name : "";
}

/* Equal for the nodes that stand for one site or one function. */
static uint32_t label_of(struct tree *tree, uint32_t site, const struct location *location) {
    if (!location)
        return site;
    uint64_t *number = map_at(&tree->labels, (uintptr_t)location->label);
    *number = *number ? *number : tree->labels.count;
    return (uint32_t)*number | FUNCTION_LABEL;
}

static uint32_t add_node(struct tree *tree, struct tree_node node) {
    array_extend(&tree->nodes, 1);
    array_push(&tree->nodes, node);
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t site,
                    const struct location *location) {
    uint64_t *node = map_at(&tree->children, pair_key(parent, label_of(tree, site, location)));
    if (!*node)
        *node = add_node(tree,
                         (struct tree_node){.parent = parent, .site = site, .location = location});
    return (uint32_t)*node;
}

uint32_t tree_add_stack(struct tree *tree, const struct trace *trace, uint32_t stack,
                        int64_t weight, uint64_t count) {
    uint32_t node = 0;
    array_extend(&tree->nodes, 1);
    stack_expand(trace, stack, &tree->named);
    tree->nodes.items[0].count += count;
    for (size_t i = tree->named.count; i-- > 0;) {
        node = tree_child(tree, node, 0, tree->named.locations[i]);
        tree->nodes.items[node].count += count;
    }
    tree->nodes.items[node].self = add_clamped(tree->nodes.items[node].self, weight);
    return node;
}

struct ranked {
    int64_t total;
    uint32_t node;
};

static int smallest_first(const void *first, const void *second) {
    const struct ranked *a = first, *b = second;
    return a->total != b->total ? COMPARE(a->total, b->total) : COMPARE(b->node, a->node);
}

typedef ARRAY(struct ranked) ranking;

/* Its children are linked already, and have their totals. */
static void finish_node(struct tree_node *nodes, struct tree_node *node, ranking *children) {
    int64_t sum = node->self;
    children->count = 0;
    for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling) {
        array_push(children, (struct ranked){nodes[child].total, child});
        sum = add_clamped(sum, nodes[child].total);
    }
    node->total = ZTRACE__MAX(node->total, sum);
    array_sort(children, smallest_first);
    node->first_child = 0;
    for (size_t i = 0; i < children->count; i++) {
        nodes[children->items[i].node].next_sibling = node->first_child;
        node->first_child = children->items[i].node;
    }
}

static void free_indexes(struct tree *tree) {
    map_free(&tree->children);
    map_free(&tree->labels);
    free((void *)tree->named.locations);
    tree->named = (struct named_stack){0};
}

void tree_finish(struct tree *tree) {
    ranking children = {0};
    free_indexes(tree);
    array_extend(&tree->nodes, 1);
    struct tree_node *nodes = tree->nodes.items;
    for (uint32_t id = (uint32_t)tree->nodes.count - 1; id > 0; id--) {
        finish_node(nodes, &nodes[id], &children);
        nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
        nodes[nodes[id].parent].first_child = id;
    }
    finish_node(nodes, nodes, &children);
    array_free(&children);
}

void tree_free(struct tree *tree) {
    free_indexes(tree);
    array_free(&tree->nodes);
}

uint32_t tree_next(const struct tree *tree, uint32_t node, bool enter, uint32_t *depth) {
    const struct tree_node *nodes = tree->nodes.items;
    if (enter && nodes[node].first_child) {
        ++*depth;
        return nodes[node].first_child;
    }
    for (; node && !nodes[node].next_sibling; --*depth)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}

static void add_figures(struct tree_node *into, const struct tree_node *from) {
    into->count += from->count;
    if (__builtin_add_overflow(into->incomplete, from->incomplete, &into->incomplete))
        into->incomplete = UINT32_MAX;
    into->explicit_times |= from->explicit_times;
    into->total = add_clamped(into->total, from->total);
    into->self = add_clamped(into->self, from->self);
}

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
    const struct filter *filter;
    struct path_tally *by_worker;
};

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    const struct collector *collector = context;
    struct path_tally *tally = &collector->by_worker[worker];
    uint32_t paths = trace_path_count(collector->trace);
    bool clips = collector->filter->range_count > 0;
    bool explicit_times = track_has_explicit_times(trace_track(collector->trace, track));
    array_extend(&tally->by_path, paths);
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        struct path_sums *sums = &tally->by_path.items[zone->path];
        int64_t inside =
            clips ? filter_overlap(collector->filter, zone->start, zone->end) : zone_duration(zone);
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

/* Gives a node to each path that was seen and to those above it. Returns them by path. */
static uint32_t *add_paths(struct tree *tree, const struct collector *collector) {
    uint32_t paths = ZTRACE__MAX(trace_path_count(collector->trace), 1);
    uint32_t *node_of = allocate(paths, sizeof *node_of);
    for (uint32_t path = paths - 1; path > 0; path--) {
        for (unsigned worker = 0; worker < scan_workers(); worker++) {
            const struct path_tally *tally = &collector->by_worker[worker];
            node_of[path] |= path < tally->by_path.count && tally->by_path.items[path].count;
        }
        node_of[trace_path(collector->trace, path)->parent] |= node_of[path];
    }
    node_of[0] = 0;
    array_extend(&tree->nodes, 1);
    for (uint32_t id = 1; id < paths; id++) {
        const struct path *path = trace_path(collector->trace, id);
        if (node_of[id])
            node_of[id] = add_node(
                tree, (struct tree_node){.parent = node_of[path->parent], .site = path->site});
    }
    return node_of;
}

struct tree tree_of_zones(struct trace *trace, const struct scan *scan) {
    struct path_tally *tallies = allocate(scan_workers(), sizeof *tallies);
    struct collector collector = {trace, &scan->filter, tallies};
    struct scan own = scan_for(scan, &collector);
    own.paths = true;
    scan_zones(trace, &own, add_zones);
    struct tree tree = {0};
    uint32_t *node_of = add_paths(&tree, &collector);
    for (struct path_tally *tally = tallies; tally < tallies + scan_workers(); tally++) {
        for (size_t path = 1; path < tally->by_path.count; path++) {
            const struct path_sums *sums = &tally->by_path.items[path];
            struct tree_node figures = {
                .count = sums->count,
                .total = sums->total,
                .self = sums->self,
                .incomplete = (uint32_t)ZTRACE__MIN(map_get(&tally->incomplete, path), UINT32_MAX),
                .explicit_times = map_get(&tally->explicit_times, path)};
            add_figures(&tree.nodes.items[node_of[path]], &figures);
        }
        array_free(&tally->by_path);
        map_free(&tally->incomplete);
        map_free(&tally->explicit_times);
    }
    free(node_of);
    free(tallies);
    tree_finish(&tree);
    return tree;
}

struct tree tree_under(const struct trace *trace, const struct tree *tree, const char *pattern) {
    struct tree part = {0};
    uint32_t *copy_of = allocate(tree->nodes.count, sizeof *copy_of);
    for (size_t id = 1; id < tree->nodes.count; id++) {
        const struct tree_node *node = &tree->nodes.items[id];
        if (!copy_of[node->parent] && !glob_match(pattern, tree_node_name(trace, node)))
            continue;
        copy_of[id] = tree_child(&part, copy_of[node->parent], node->site, node->location);
        add_figures(&part.nodes.items[copy_of[id]], node);
    }
    free(copy_of);
    tree_finish(&part);
    return part;
}

struct tree tree_fold_recursion(const struct tree *tree) {
    struct tree folded = {0};
    array_extend(&folded.nodes, 1);
    uint32_t *copy_of = allocate(tree->nodes.count, sizeof *copy_of);
    for (size_t id = 1; id < tree->nodes.count; id++) {
        struct tree_node node = tree->nodes.items[id];
        const struct tree_node *parent = &tree->nodes.items[node.parent];
        bool repeats = node.parent && node.site && node.site == parent->site;
        copy_of[id] = repeats ? copy_of[node.parent]
                              : tree_child(&folded, copy_of[node.parent], node.site, node.location);
        node.total = repeats ? 0 : node.total;
        add_figures(&folded.nodes.items[copy_of[id]], &node);
    }
    free(copy_of);
    tree_finish(&folded);
    return folded;
}

/* One node's self time on its way up the callers. */
struct climber {
    uint64_t key; /* its place in the inverted tree: the parent there, and the label */
    uint32_t origin, at;
};

static int by_key(const void *a, const void *b) {
    return COMPARE(((const struct climber *)a)->key, ((const struct climber *)b)->key);
}

/* The figures of climbers that share a place. */
static struct tree_node join_climbers(const struct tree_node *nodes, const struct climber *group,
                                      size_t count) {
    const struct tree_node *at = &nodes[group->at];
    struct tree_node node = {
        .parent = (uint32_t)(group->key >> 32), .site = at->site, .location = at->location};
    for (const struct climber *climber = group; climber < group + count; climber++) {
        const struct tree_node *origin = &nodes[climber->origin];
        struct tree_node share = {.count = origin->count,
                                  .incomplete = origin->incomplete,
                                  .explicit_times = origin->explicit_times,
                                  .total = origin->self,
                                  .self = nodes[climber->at].parent ? 0 : origin->self};
        add_figures(&node, &share);
    }
    return node;
}

/* Adds one level, and returns how many climbers go on to the next. */
static size_t climb(struct tree *inverted, const struct tree_node *nodes, struct climber *climbers,
                    size_t count, int64_t min_total) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        climbers[i].key |=
            label_of(inverted, nodes[climbers[i].at].site, nodes[climbers[i].at].location);
    sort(climbers, count, sizeof *climbers, by_key);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && climbers[end].key == climbers[first].key)
            end++;
        struct tree_node node = join_climbers(nodes, climbers + first, end - first);
        if (node.total < min_total)
            continue;
        uint64_t place = pair_key(add_node(inverted, node), 0);
        for (size_t i = first; i < end; i++)
            if (nodes[climbers[i].at].parent)
                climbers[kept++] =
                    (struct climber){place, climbers[i].origin, nodes[climbers[i].at].parent};
    }
    return kept;
}

struct tree tree_invert(const struct tree *tree, int64_t min_total, uint32_t max_depth) {
    struct tree inverted = {0};
    struct climber *climbers = allocate(tree->nodes.count, sizeof *climbers);
    size_t count = 0;
    array_extend(&inverted.nodes, 1);
    for (uint32_t id = 0; id < tree->nodes.count; id++) {
        const struct tree_node *node = &tree->nodes.items[id];
        inverted.nodes.items[0].total = add_clamped(inverted.nodes.items[0].total, node->self);
        if (id && (node->self || (node->site && node->count)))
            climbers[count++] = (struct climber){0, id, id};
    }
    for (uint32_t depth = 0; count && (!max_depth || depth < max_depth); depth++)
        count = climb(&inverted, tree->nodes.items, climbers, count, min_total);
    free(climbers);
    tree_finish(&inverted);
    return inverted;
}
