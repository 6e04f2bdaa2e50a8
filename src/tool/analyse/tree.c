#include "tool/analyse/tree.h"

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

uint32_t tree_add(struct tree *tree, struct tree_node node) {
    array_extend(&tree->nodes, 1);
    array_push(&tree->nodes, node);
    return (uint32_t)tree->nodes.count - 1;
}

uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t site,
                    const struct location *location) {
    uint64_t *node = map_at(&tree->children, pair_key(parent, label_of(tree, site, location)));
    if (!*node)
        *node = tree_add(tree,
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
    uint32_t site, node;
};

/* Nodes of zones are numbered as the workers happen to meet them, so ties go by the site. */
static int smallest_first(const void *first, const void *second) {
    const struct ranked *a = first, *b = second;
    if (a->total != b->total)
        return COMPARE(a->total, b->total);
    return a->site != b->site ? COMPARE(b->site - 1, a->site - 1) : COMPARE(b->node, a->node);
}

typedef ARRAY(struct ranked) ranking;

/* Its children are linked already, and have their totals. */
static void finish_node(struct tree_node *nodes, struct tree_node *node, ranking *children) {
    int64_t sum = node->self;
    children->count = 0;
    for (uint32_t child = node->first_child; child; child = nodes[child].next_sibling) {
        array_push(children, (struct ranked){nodes[child].total, nodes[child].site, child});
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
    count_up(&into->incomplete, from->incomplete);
    into->explicit_times |= from->explicit_times;
    into->total = add_clamped(into->total, from->total);
    into->self = add_clamped(into->self, from->self);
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
    uint32_t origin, at;
    uint32_t place; /* the node of the inverted tree that it has come to */
};

static uint64_t next_place(struct tree *inverted, const struct tree_node *nodes,
                           const struct climber *climber) {
    const struct tree_node *at = &nodes[climber->at];
    return pair_key(climber->place, label_of(inverted, at->site, at->location));
}

static void take_step(struct tree *inverted, const struct tree_node *nodes,
                      struct climber *climber) {
    const struct tree_node *origin = &nodes[climber->origin], *at = &nodes[climber->at];
    struct tree_node share = *origin;
    share.total = origin->self;
    share.self = at->parent ? 0 : origin->self;
    climber->place = tree_child(inverted, climber->place, at->site, at->location);
    climber->at = at->parent;
    add_figures(&inverted->nodes.items[climber->place], &share);
}

/* Adds one level, and returns how many climbers go on to the next. */
static size_t climb(struct tree *inverted, const struct tree_node *nodes, struct climber *climbers,
                    size_t count, int64_t min_total) {
    struct map totals = {0};
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t *total = map_at(&totals, next_place(inverted, nodes, &climbers[i]));
        *total = (uint64_t)add_clamped((int64_t)*total, nodes[climbers[i].origin].self);
    }
    for (size_t i = 0; i < count; i++) {
        if ((int64_t)map_get(&totals, next_place(inverted, nodes, &climbers[i])) < min_total)
            continue;
        take_step(inverted, nodes, &climbers[i]);
        if (climbers[i].at)
            climbers[kept++] = climbers[i];
    }
    map_free(&totals);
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
            climbers[count++] = (struct climber){id, id, 0};
    }
    for (uint32_t depth = 0; count && (!max_depth || depth < max_depth); depth++)
        count = climb(&inverted, tree->nodes.items, climbers, count, min_total);
    free(climbers);
    tree_finish(&inverted);
    return inverted;
}
