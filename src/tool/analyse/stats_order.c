/* Sorts the rows of stats.h. Ties are broken by what the rows say, not by where they lie, which
 * depends on how the scan was shared among the cores. */
#include "tool/analyse/stats.h"

struct sorting {
    const struct trace *trace;
    const struct stats *stats;
};

/* For the comparison: qsort passes it no context. */
static _Thread_local struct sorting sorting;

struct rank {
    int64_t key;
    uint32_t row, site;
};

static int64_t sort_key(const struct zone_stats *row, enum stats_order order) {
    static const double fractions[] = {
        [BY_P50] = 0.5, [BY_P90] = 0.9, [BY_P99] = 0.99, [BY_P999] = 0.999, [BY_MAX] = 1};
    if (!row->durations.count)
        return INT64_MIN;
    switch (order) {
    case BY_TOTAL:
        return row->total;
    case BY_SELF:
        return row->self;
    case BY_COUNT:
        return (int64_t)row->durations.count;
    case BY_MEAN:
        return histogram_mean(&row->durations);
    case BY_NAME:
        return 0;
    default:
        return histogram_percentile(&row->durations, fractions[order]);
    }
}

static int compare_sites(uint32_t first, uint32_t second) {
    const struct site *a = trace_site(sorting.trace, first), *b = trace_site(sorting.trace, second);
    int order = strcmp(a->name, b->name);
    order = order ? order : strcmp(a->file, b->file);
    return order ? order : a->line != b->line ? COMPARE(a->line, b->line) : COMPARE(first, second);
}

static int compare_groups(uint32_t a, uint32_t b) {
    const struct stats *stats = sorting.stats;
    if (grouping_has_labels(stats->grouping))
        return strcmp(interned_text(&stats->labels, a), interned_text(&stats->labels, b));
    return stats->grouping == GROUP_PARENT ? compare_sites(a, b) : COMPARE(a, b);
}

static int by_rank(const void *first, const void *second) {
    const struct rank *a = first, *b = second;
    const struct zone_stats *rows = sorting.stats->rows.items;
    if (a->key != b->key)
        return COMPARE(b->key, a->key);
    return a->site != b->site ? compare_sites(a->site, b->site)
                              : compare_groups(rows[a->row].group, rows[b->row].group);
}

/* In place, one cycle of the permutation at a time. */
static void move_rows(struct zone_stats *rows, struct rank *ranks, uint32_t count) {
    for (uint32_t start = 0; start < count; start++) {
        if (ranks[start].row == start)
            continue;
        struct zone_stats displaced = rows[start];
        for (uint32_t place = start, from; (from = ranks[place].row) != place; place = from) {
            rows[place] = from == start ? displaced : rows[from];
            ranks[place].row = place;
        }
    }
}

void stats_sort(const struct trace *trace, struct stats *stats, enum stats_order order,
                size_t first) {
    uint32_t count = (uint32_t)stats->rows.count;
    struct rank *ranks = allocate(count, sizeof *ranks);
    for (uint32_t i = 0; i < count; i++) {
        const struct zone_stats *row = &stats->rows.items[i];
        ranks[i] = (struct rank){sort_key(row, order), i, row->site};
    }
    sorting = (struct sorting){trace, stats};
    sort_first(ranks, count, sizeof *ranks, first, by_rank);
    move_rows(stats->rows.items, ranks, count);
    free(ranks);
}
