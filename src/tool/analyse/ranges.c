#include "tool/analyse/ranges.h"

#include "tool/base/text.h"
#include "tool/base/units.h"

static int by_start(const void *a, const void *b) {
    return COMPARE(((const struct time_range *)a)->from, ((const struct time_range *)b)->from);
}

void ranges_join(range_list *ranges) {
    size_t kept = 0;
    array_sort(ranges, by_start);
    for (size_t i = 0; i < ranges->count; i++) {
        struct time_range range = ranges->items[i];
        if (kept && range.from <= ranges->items[kept - 1].to)
            ranges->items[kept - 1].to = ZTRACE__MAX(ranges->items[kept - 1].to, range.to);
        else
            ranges->items[kept++] = range;
    }
    ranges->count = kept;
}

void ranges_intersect(range_list *ranges, range_list *other) {
    range_list both = {0};
    ranges_join(other);
    for (size_t i = 0, j = 0; i < ranges->count && j < other->count;) {
        struct time_range a = ranges->items[i], b = other->items[j];
        struct time_range common = {ZTRACE__MAX(a.from, b.from), ZTRACE__MIN(a.to, b.to)};
        if (common.from < common.to)
            array_push(&both, common);
        if (a.to < b.to)
            i++;
        else
            j++;
    }
    array_free(ranges);
    *ranges = both;
}

/* Zones come as they end, so each swallows the latest ranges that it reaches. */
static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    range_list *ranges = (range_list *)context + track;
    (void)worker;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        while (ranges->count && array_last(ranges)->from >= zone->start &&
               array_last(ranges)->to <= zone->end)
            ranges->count--;
        array_push(ranges, (struct time_range){zone->start, zone->end});
    }
    return true;
}

range_list *ranges_of_zones(struct trace *trace, const struct scan *scan) {
    range_list *by_track = allocate(trace_track_count(trace), sizeof *by_track);
    struct scan own = scan_for(scan, by_track);
    own.without_annotations = true;
    scan_zones(trace, &own, add_zones);
    for (uint32_t track = 0; track < trace_track_count(trace); track++)
        ranges_join(&by_track[track]);
    return by_track;
}

size_t ranges_first_ending_after(const struct time_range *ranges, size_t count, int64_t time) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (ranges[middle].to > time)
            count = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct coverage coverage_of(const struct filter *filter) {
    struct coverage coverage = {filter->ranges, filter->range_count,
                                allocate(filter->range_count + 1, sizeof *coverage.before)};
    for (size_t i = 0; i < coverage.count; i++)
        coverage.before[i + 1] = coverage.before[i] + (uint64_t)coverage.ranges[i].to -
                                 (uint64_t)coverage.ranges[i].from;
    return coverage;
}

static uint64_t covered_until(const struct coverage *coverage, int64_t time) {
    size_t i = ranges_first_ending_after(coverage->ranges, coverage->count, time);
    bool is_inside = i < coverage->count && coverage->ranges[i].from < time;
    return coverage->before[i] +
           (is_inside ? (uint64_t)time - (uint64_t)coverage->ranges[i].from : 0);
}

int64_t covered(const struct coverage *coverage, int64_t from, int64_t to) {
    if (to <= from)
        return 0;
    uint64_t time = coverage->count ? covered_until(coverage, to) - covered_until(coverage, from)
                                    : (uint64_t)to - (uint64_t)from;
    return (int64_t)ZTRACE__MIN(time, (uint64_t)INT64_MAX);
}

void coverage_free(struct coverage *coverage) {
    free(coverage->before);
}

int64_t filter_overlap(const struct filter *filter, int64_t from, int64_t to) {
    struct coverage coverage = coverage_of(filter);
    int64_t time = covered(&coverage, from, to);
    coverage_free(&coverage);
    return time;
}

bool filter_touches(const struct filter *filter, int64_t from, int64_t to) {
    size_t i = ranges_first_ending_after(filter->ranges, filter->range_count, from);
    return !filter->range_count || (i < filter->range_count && (filter->ranges[i].from < to ||
                                                                filter->ranges[i].from <= from));
}

char *track_name_with_number(const struct trace *trace, uint32_t id, const char *name) {
    uint32_t tid = trace_track(trace, id)->tid;
    return format_text(tid ? "%s (%u)" : "%s (#%u)", name, tid ? tid : id);
}

bool name_fits_in_process(const struct process *process, const char *name, const char *pattern) {
    if (glob_match(pattern, name))
        return true;
    const char *slash = strchr(pattern, '/');
    if (!slash || !glob_match(slash + 1, name))
        return false;
    char *owner = copy_bytes(pattern, (size_t)(slash - pattern));
    uint64_t pid;
    bool fits =
        glob_match(owner, process->name) || (parse_count(owner, &pid) && pid == process->pid);
    free(owner);
    return fits;
}

struct gate gate_open(struct trace *trace, const struct scan *scan) {
    const struct filter *filter = &scan->filter;
    struct gate gate = {.track_count = trace_track_count(trace)};
    gate.tracks = allocate(gate.track_count, sizeof *gate.tracks);
    memset(gate.tracks, !filter->track_count, gate.track_count);
    for (size_t i = 0; i < filter->track_count; i++)
        if (filter->tracks[i] < gate.track_count)
            gate.tracks[filter->tracks[i]] = true;
    if (filter->condition_count) {
        struct scan zones = *scan;
        zones.filter.name_count = 0;
        zones.filter.longer_than = 0;
        gate.zones = ranges_of_zones(trace, &zones);
    }
    return gate;
}

bool gate_passes(const struct gate *gate, const struct event *event) {
    if (!gate->zones || !gate->tracks[event->track])
        return gate->tracks[event->track];
    /* With the zone's end: on a coarse clock its last event has the same time. */
    const range_list *open = &gate->zones[event->track];
    size_t i =
        ranges_first_ending_after(open->items, open->count, subtract_clamped(event->time, 1));
    return i < open->count && open->items[i].from <= event->time;
}

void gate_close(struct gate *gate) {
    for (uint32_t track = 0; gate->zones && track < gate->track_count; track++)
        array_free(&gate->zones[track]);
    free(gate->zones);
    free(gate->tracks);
}
