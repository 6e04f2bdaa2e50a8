/* Call trees, of zones or of weighted stacks (samples, allocations). */
#ifndef TOOL_ANALYSE_TREE_H
#define TOOL_ANALYSE_TREE_H

#include "tool/analyse/ranges.h"
#include "tool/base/map.h"
#include "tool/symbols/stacks.h"

/* Node 0 is the root, which has no name. A parent comes before its children. */
struct tree_node {
    uint32_t parent, first_child, next_sibling; /* 0: none; children are largest first */
    uint32_t site;                              /* of a zone, else 0 */
    const struct location *location;            /* of a stack's function: the first one seen */
    uint64_t count;                             /* zones; or stacks that pass through */
    int64_t total, self;
    uint32_t incomplete; /* unfinished and skipped zones: their time is in, as far as known */
    bool explicit_times; /* some were timed by the program, on a custom, GPU or span track */
};

/* All zero is empty. */
struct tree {
    ARRAY(struct tree_node) nodes;
    struct map children; /* while it is built: parent and label -> node */
    struct map labels;
    struct named_stack named;
};

const char *tree_node_name(const struct trace *trace, const struct tree_node *node);

/* Zones that the filter leaves out still appear above those that it keeps, with a count of 0.
 * A node's branches with less than this share of the whole are summed in one child, of site 0,
 * which counts the zones that the tracer timed. */
struct tree tree_of_larger_zones(struct trace *trace, const struct scan *scan, double share);
int64_t tree_least_total(int64_t whole, double share);

static inline struct tree tree_of_zones(struct trace *trace, const struct scan *scan) {
    return tree_of_larger_zones(trace, scan, 0);
}

/* Adds the weight to the stack's innermost function, inlined ones included, and returns that node.
 * Stack 0 goes to the root. Add each stack once with its summed weight, then call tree_finish. */
uint32_t tree_add_stack(struct tree *tree, const struct trace *trace, uint32_t stack,
                        int64_t weight, uint64_t count);

/* Returns its id. */
uint32_t tree_add(struct tree *tree, struct tree_node node);

/* Finds or adds a child, for a site or else for a location. Add to its self and count. */
uint32_t tree_child(struct tree *tree, uint32_t parent, uint32_t site,
                    const struct location *location);

/* Works out the totals and links the children. */
void tree_finish(struct tree *tree);

/* Bottom-up: under the root each name with its self time as the total, and under that its callers,
 * each with its share. Leaves out nodes below `min_total` or deeper than `max_depth` (0: any);
 * without either, the result can be as large as the sum of all the depths. */
struct tree tree_invert(const struct tree *tree, int64_t min_total, uint32_t max_depth);

/* What lies under the outermost nodes whose names fit the pattern, joined across their callers. */
struct tree tree_under(const struct trace *trace, const struct tree *tree, const char *pattern);

/* The same, with each zone that runs directly inside itself joined to the outer one. */
struct tree tree_fold_recursion(const struct tree *tree);

/* The next node of a depth-first walk from the root, or 0 at its end. `depth` follows it, from 0 at
 * the root. With `enter` false it passes over the node's children. */
uint32_t tree_next(const struct tree *tree, uint32_t node, bool enter, uint32_t *depth);

void tree_free(struct tree *tree);

#endif
