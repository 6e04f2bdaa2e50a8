/* Statistics, histograms, flame graphs and comparisons, from the analyses that the commands print.
 */
#include "tool/analyse/diff.h"
#include "tool/analyse/memory.h"
#include "tool/analyse/samples.h"
#include "tool/base/text.h"
#include "tool/serve/answers.h"

enum {
    MAX_ROWS = 10000,
    FLAME_DETAIL = 5000, /* a node smaller than this part of the whole is left out */
    MAX_FLAME_DEPTH = 400,
    MAX_FLAME_NODES = 50000
};

/* Several panels and every selected zone need them, and they take a pass over the trace. */
static const struct stats *kept_stats(const struct query *query) {
    struct time_range range = {query_time(query, "from", INT64_MIN),
                               query_time(query, "to", INT64_MAX)};
    struct kept_stats *kept = &query->session->kept[range.to != INT64_MAX];
    if (kept->valid && kept->trace_end == trace_end(query->trace) &&
        !memcmp(&kept->range, &range, sizeof range))
        return &kept->stats;
    stats_free(&kept->stats);
    kept->stats = stats_collect(query->trace, &query->scan, GROUP_NONE, NULL);
    stats_sort(query->trace, &kept->stats, BY_TOTAL, MAX_ROWS);
    kept->range = range;
    kept->trace_end = trace_end(query->trace);
    kept->valid = !query_abandoned(query);
    return &kept->stats;
}

static void write_row(const struct query *query, const char *key, const struct zone_stats *row) {
    struct json *json = query->json;
    struct percentiles percentiles = histogram_percentiles(&row->durations);
    json_object(json, key);
    write_site(query, row->site);
    json_uint(json, "count", row->durations.count);
    json_int(json, "total_ns", row->total);
    json_int(json, "self_ns", row->self);
    json_int(json, "min_ns", row->durations.min);
    json_int(json, "p50_ns", percentiles.p50);
    json_int(json, "p99_ns", percentiles.p99);
    json_int(json, "max_ns", row->durations.max);
    json_uint(json, "incomplete", row->unfinished + row->skipped);
    json_end_object(json);
}

/* Among equals it keeps the order of the rows, of which the first are sorted as the command's are.
 */
static int by_total(const void *first, const void *second) {
    const struct zone_stats *a = *(const struct zone_stats *const *)first,
                            *b = *(const struct zone_stats *const *)second;
    return a->total != b->total ? COMPARE(b->total, a->total) : COMPARE(a, b);
}

void answer_statistics(struct query *query) {
    const struct stats *stats = kept_stats(query);
    ARRAY(const struct zone_stats *) matches = {0};
    uint64_t count = 0;
    for (size_t i = 0; i < stats->rows.count; i++) {
        const struct zone_stats *row = &stats->rows.items[i];
        if (!query->pattern ||
            glob_match(query->pattern, trace_site(query->trace, row->site)->name)) {
            array_push(&matches, row);
            count += row->durations.count;
        }
    }
    array_sort_first(&matches, MAX_ROWS, by_total);
    json_array(query->json, "zones");
    for (size_t i = 0; i < matches.count && i < MAX_ROWS; i++)
        write_row(query, NULL, matches.items[i]);
    json_end_array(query->json);
    json_uint(query->json, "names", matches.count);
    json_uint(query->json, "count", count);
    array_free(&matches);
}

static void write_buckets(struct json *json, const struct histogram *histogram) {
    bin_list bins = histogram_bins(histogram);
    json_array(json, "buckets");
    for (size_t i = 0; i < bins.count; i++) {
        json_array(json, NULL);
        json_int(json, NULL, bins.items[i].low);
        json_int(json, NULL, bins.items[i].high);
        json_uint(json, NULL, bins.items[i].count);
        json_end_array(json);
    }
    json_end_array(json);
    array_free(&bins);
}

void answer_histogram(struct query *query) {
    uint32_t site = request_id(query->request, "site", trace_site_count(query->trace));
    const struct stats *stats = kept_stats(query);
    for (size_t i = 0; i < stats->rows.count; i++) {
        if (stats->rows.items[i].site == site && stats->rows.items[i].durations.count) {
            write_row(query, "site", &stats->rows.items[i]);
            write_buckets(query->json, &stats->rows.items[i].durations);
        }
    }
}

/* An allocation with no stack is charged to the zone that it was made in. */
static struct tree tree_of_allocations(const struct query *query) {
    struct scan scan = query_event_scan(query);
    struct memory memory = memory_collect(query->trace, &scan, NULL);
    struct tree tree = {0};
    stacks_resolve(query->trace);
    for (size_t i = 0; i < memory.origins.count; i++) {
        const struct memory_origin *origin = &memory.origins.items[i];
        struct amount amount = origin->figures.allocated;
        int64_t bytes = (int64_t)(amount.bytes & INT64_MAX);
        if (origin->stack || !origin->zone_site) {
            tree_add_stack(&tree, query->trace, origin->stack, bytes, amount.count);
            continue;
        }
        uint32_t node = tree_child(&tree, 0, origin->zone_site, NULL);
        tree.nodes.items[node].self = add_clamped(tree.nodes.items[node].self, bytes);
        tree.nodes.items[node].count += amount.count;
    }
    memory_free(&memory);
    tree_finish(&tree);
    return tree;
}

static struct tree tree_of_samples(const struct query *query) {
    struct samples samples = samples_collect(query->trace, &query->scan, NULL);
    struct tree tree = samples_tree(query->trace, &samples);
    samples_free(&samples);
    return tree;
}

static void write_node(const struct query *query, const struct tree_node *node, int64_t parent) {
    struct json *json = query->json;
    const struct site *site = trace_site(query->trace, node->site);
    json_object(json, NULL);
    json_int(json, "parent", parent);
    write_name(json, "name", parent < 0 ? "All" : tree_node_name(query->trace, node));
    json_int(json, "value", node->total);
    json_int(json, "self", node->self);
    json_uint(json, "count", node->count);
    json_uint(json, "site", node->site);
    json_uint(json, "color", site_color(site));
    json_bool(json, "library", node->location && !node->location->own);
    json_end_object(json);
}

static void write_tree(const struct query *query, const struct tree *tree) {
    int64_t parents[MAX_FLAME_DEPTH + 1] = {-1}, written = 0;
    uint32_t id = 0, depth = 0;
    do {
        const struct tree_node *node = &tree->nodes.items[id];
        bool shown = (!id || node->site || node->location) && depth < MAX_FLAME_DEPTH &&
                     node->total >= tree->nodes.items->total / FLAME_DETAIL;
        if (shown) {
            write_node(query, node, parents[depth]);
            parents[depth + 1] = written++;
        }
        id = tree_next(tree, id, shown, &depth);
    } while (id && written < MAX_FLAME_NODES);
}

static struct tree tree_to_draw(const struct query *query, bool to_invert) {
    const char *measure = request_text(query->request, "measure");
    if (!strcmp(measure, "memory"))
        return tree_of_allocations(query);
    if (!strcmp(measure, "samples"))
        return tree_of_samples(query);
    return tree_of_larger_zones(query->trace, &query->scan, to_invert ? 0 : 1.0 / FLAME_DETAIL);
}

void answer_flame(struct query *query) {
    bool to_invert = request_integer(query->request, "inverted", 0);
    struct tree tree = tree_to_draw(query, to_invert);
    if (tree.nodes.count && to_invert) {
        struct tree inverted =
            tree_invert(&tree, tree.nodes.items->total / FLAME_DETAIL, MAX_FLAME_DEPTH);
        tree_free(&tree);
        tree = inverted;
    }
    json_array(query->json, "nodes");
    if (tree.nodes.count)
        write_tree(query, &tree);
    json_end_array(query->json);
    tree_free(&tree);
}

static void write_difference(struct json *json, const struct diff_row *row) {
    json_object(json, NULL);
    write_name(json, "name", row->name);
    json_string(json, "file", row->file);
    json_uint(json, "line", row->line);
    json_bool(json, "is_frame", row->is_frame);
    json_bool(json, "by_median", row->by_median);
    json_string(json, "verdict", diff_verdict_name(row));
    json_double(json, "change", row->change);
    json_double(json, "noise", row->noise);
    json_double(json, "impact", row->impact);
    for (int side = 0; side < 2; side++) {
        json_object(json, side ? "after" : "before");
        json_double(json, "count", row->sides[side].average.count);
        json_double(json, "time",
                    row->by_median ? row->sides[side].average.median
                                   : row->sides[side].average.mean);
        json_end_object(json);
    }
    json_end_object(json);
}

void answer_compare(struct query *query) {
    const struct session *session = query->session;
    struct diff diff = {0};
    for (size_t i = 0; i < session->baselines.count; i++) {
        struct scan scan = query->scan;
        scan.filter = session->baselines.items[i].filter;
        diff_add_run(&diff, 0, session->baselines.items[i].trace, &scan);
    }
    json_uint(query->json, "runs", session->baselines.count);
    if (session->baselines.count) {
        diff_add_run(&diff, 1, query->trace, &query->scan);
        diff_finish(&diff);
    }
    json_array(query->json, "rows");
    diff_row_list rows = diff_rank(&diff, NULL, MAX_ROWS);
    for (size_t i = 0; i < rows.count && i < MAX_ROWS; i++)
        write_difference(query->json, rows.items[i]);
    json_end_array(query->json);
    array_free(&rows);
    diff_free(&diff);
}
