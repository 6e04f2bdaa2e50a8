#include "tool/analyse/tree.h"
#include "tool/analyse/select.h"
#include "tool/analyse/stats.h"
#include "tool/base/text.h"
#include "tool/commands/command.h"
#include "tool/commands/show.h"

#define USUAL_SHARE 0.01

enum {
    DEEPEST_INDENT = 32,
    USUAL_CALLERS = 100 /* each level of callers takes a pass over the tree */
};

static bool bottom_up, fold_recursion;
static uint64_t depth_limit = LIMIT_NOT_GIVEN;
static double min_share = -1;
static const char *root;

static const struct command_option options[] = {
    {"--bottom-up", OPTION_FLAG, &bottom_up, NULL, "start from self time, with the callers below"},
    {"--depth", OPTION_COUNT, &depth_limit, "N",
     "levels to show (default 100 bottom-up, else all; 0 for all)"},
    {"--fold-recursion", OPTION_FLAG, &fold_recursion, NULL,
     "make one row of a zone that runs directly inside itself"},
    {"--min", OPTION_PERCENT, &min_share, "PERCENT",
     "leave out smaller branches (default 1%; in top-down JSON, 0%)"},
    {"--root", OPTION_TEXT, &root, "NAME", "only what runs inside zones of this name"},
    {0}};

struct walk {
    const struct trace *trace;
    struct tree tree;
    int64_t min_total;
    struct inner {
        uint64_t clock_reads;
        int64_t self;
    } * inner; /* by node: the sums over it and all below it */
    uint32_t node, depth;
    bool has_smaller, has_deeper, shows_stalls;
};

static bool advance(struct walk *walk) {
    bool enter = true;
    while ((walk->node = tree_next(&walk->tree, walk->node, enter, &walk->depth))) {
        const struct tree_node *node = &walk->tree.nodes.items[walk->node];
        bool is_small = !node->site || node->total < walk->min_total;
        if (!is_small && (!depth_limit || walk->depth <= depth_limit))
            return true;
        *(is_small ? &walk->has_smaller : &walk->has_deeper) = true;
        enter = false;
    }
    return false;
}

/* A zone holds one of its own two clock reads, and both of each zone inside it. */
static void sum_inner(struct walk *walk) {
    walk->inner = allocate(walk->tree.nodes.count, sizeof *walk->inner);
    for (size_t id = walk->tree.nodes.count - 1; id > 0; id--) {
        const struct tree_node *node = &walk->tree.nodes.items[id];
        struct inner *inner = &walk->inner[id], *outer = &walk->inner[node->parent];
        uint64_t own = node->explicit_times ? 0 : node->count;
        inner->clock_reads += own;
        inner->self = add_clamped(inner->self, node->self);
        if (!bottom_up) {
            outer->clock_reads += inner->clock_reads + own;
            outer->self = add_clamped(outer->self, inner->self);
        }
    }
}

static int64_t tracer_in_node(const struct walk *walk) {
    const struct inner *inner = &walk->inner[walk->node];
    int64_t total = walk->tree.nodes.items[walk->node].total;
    return tracer_time(walk->trace, inner->clock_reads,
                       walk->shows_stalls ? subtract_clamped(total, inner->self) : 0, total);
}

/* A list with depths, not nested objects: parsers refuse nesting as deep as zones can go. */
static void print_json(struct json *json, struct walk *walk) {
    ARRAY(uint64_t) index_at = {0};
    json_object(json, NULL);
    json_int(json, "total_ns", walk->tree.nodes.items[0].total);
    json_array(json, "nodes");
    for (uint64_t index = 0; advance(walk); index++) {
        const struct tree_node *node = &walk->tree.nodes.items[walk->node];
        array_extend(&index_at, (size_t)walk->depth + 1);
        index_at.items[walk->depth] = index;
        json_object(json, NULL);
        json_site_members(json, walk->trace, node->site);
        json_uint(json, "depth", walk->depth - 1);
        if (walk->depth > 1)
            json_uint(json, "parent", index_at.items[walk->depth - 1]);
        else
            json_null(json, "parent");
        json_uint(json, "count", node->count);
        json_int(json, "total_ns", node->total);
        if (!bottom_up)
            json_int(json, "self_ns", node->self);
        json_int(json, "tracer_ns", tracer_in_node(walk));
        json_uint(json, "incomplete", node->incomplete);
        json_end_object(json);
    }
    json_end_array(json);
    json_end_object(json);
    json_end_line(json);
    array_free(&index_at);
}

/* Returns whether the row is marked for the tracer's cost. */
static bool add_row(struct table *table, const struct walk *walk) {
    const struct tree_node *node = &walk->tree.nodes.items[walk->node];
    const struct site *site = trace_site(walk->trace, node->site);
    bool is_caller = bottom_up && walk->depth > 1;
    bool marked = !is_caller && tracer_is_large(tracer_in_node(walk), node->total);
    struct buffer name = {0};
    buffer_repeat(&name, "  ", ZTRACE__MIN(walk->depth - 1, DEEPEST_INDENT));
    if (walk->depth - 1 > DEEPEST_INDENT)
        buffer_printf(&name, "[%u] ", walk->depth - 1);
    buffer_printf(&name, "%s%s%s%s", is_caller ? "< " : "", site->name, marked ? " *" : "",
                  node->incomplete && !is_caller ? " (no end)" : "");
    table_duration(table, node->total);
    table_percent(table, (double)node->total, (double)walk->tree.nodes.items[0].total);
    if (!bottom_up)
        table_text(table, node->count ? show_duration(node->self).text : "");
    table_text(table, node->count ? show_count(node->count).text : "");
    table_text(table, buffer_string(&name));
    table_source(table, site->file, site->line);
    buffer_free(&name);
    return marked;
}

static void print_text(struct walk *walk) {
    size_t marked = 0;
    struct table table = table_start(bottom_up ? ">Self|>%|>Count|Zone, and < its callers|Source?"
                                               : ">Total|>%|>Self|>Count|Zone|Source?");
    while (advance(walk))
        marked += add_row(&table, walk);
    table_print(&table);
    if (walk->has_smaller || (bottom_up && walk->min_total))
        print_line(STYLE_DIM, "Branches under %g%% are left out; see --min.", min_share * 100);
    if (walk->has_deeper)
        print_line(STYLE_DIM, "Levels below %s are left out; see --depth.",
                   show_count(depth_limit).text);
    if (marked)
        print_tracer_footnote(walk->trace);
}

static void replace(struct tree *tree, struct tree other) {
    tree_free(tree);
    *tree = other;
}

static void keep_under_root(const struct trace *trace, struct tree *tree) {
    char *pattern = text_trimmed(root, strlen(root)),
         *problem = select_unknown_name(trace, pattern);
    if (problem)
        fatal("--root: %s", problem);
    replace(tree, tree_under(trace, tree, pattern));
    free(pattern);
}

/* Small branches can be dropped at once, unless they are to be joined with others. */
static struct tree top_down(struct input *input) {
    bool joins = root || fold_recursion || bottom_up;
    struct tree tree = tree_of_larger_zones(input->trace, &input->scan, joins ? 0 : min_share);
    if (root)
        keep_under_root(input->trace, &tree);
    if (fold_recursion)
        replace(&tree, tree_fold_recursion(&tree));
    return tree;
}

/* One level more than is shown tells whether any is left out. */
static void invert(struct walk *walk) {
    uint32_t levels = depth_limit && depth_limit < UINT32_MAX ? (uint32_t)depth_limit + 1 : 0;
    replace(&walk->tree, tree_invert(&walk->tree, walk->min_total, levels));
}

static int run(struct invocation *call) {
    if (min_share < 0)
        min_share = call->json && !bottom_up ? 0 : USUAL_SHARE;
    if (depth_limit == LIMIT_NOT_GIVEN)
        depth_limit = bottom_up ? USUAL_CALLERS : 0;
    struct walk walk = {.trace = call->input.trace, .tree = top_down(&call->input)};
    bool empty = walk.tree.nodes.count < 2;
    walk.min_total = tree_least_total(walk.tree.nodes.items[0].total, min_share);
    if (bottom_up)
        invert(&walk);
    walk.shows_stalls = !bottom_up && shows_stalls(walk.trace, &call->input.scan.filter);
    sum_inner(&walk);
    if (call->json)
        print_json(call->json, &walk);
    else if (empty)
        print_no_zones(walk.trace, &call->input.scan.filter, "zones");
    else
        print_text(&walk);
    free(walk.inner);
    tree_free(&walk.tree);
    return STATUS_DONE;
}

const struct command tree_command = {
    .name = "tree",
    .summary = "Show which zones run inside which, and where the time goes",
    .example = "  ztrace tree app.ztrace --root render --depth 3\n"
               "  ztrace tree app.ztrace --bottom-up\n",
    .options = options,
    .run = run};
