/* The search goes in rounds, until one finds nothing new. A lead is an id that belongs to the
 * request, for a stretch of time, since ids are used again. A part is a zone that carries a lead;
 * it and the zones inside it belong to the request, and their ids are the next round's leads. */
#include "tool/analyse/span.h"

#include "tool/analyse/stats.h"
#include "tool/analyse/tree.h"

#include <pthread.h>

enum {
    MOST_PARTS = 10000, /* and leads */
    MOST_ROUNDS = 64
};

struct lead {
    int64_t seen;
    struct time_range known, flow; /* both ends included; the flow is empty until it is traced */
    bool traced, ended;
};

struct part {
    uint32_t track, depth;
    int64_t start, end;
};

struct found_id {
    uint64_t id;
    struct time_range time;
};

struct search {
    struct trace *trace;
    const struct instance *root;
    ARRAY(struct lead) leads;
    size_t open_leads;        /* those being traced whose end has not come */
    struct map lead_numbers;  /* id -> 1 + the lead's index */
    ARRAY(struct part) parts; /* by track and start; none inside another */

    pthread_mutex_t lock; /* for what a round finds: */
    ARRAY(struct part) new_parts;
    ARRAY(struct found_id) new_ids;
    ARRAY(struct placed_step {
        struct request_step step;
        uint32_t part, path;
    })
    steps;
    struct map step_numbers; /* part and path -> 1 + the step's index */
};

static struct lead *lead_of(const struct search *search, uint64_t id) {
    uint64_t number = map_get(&search->lead_numbers, id);
    return number ? &search->leads.items[number - 1] : NULL;
}

/* A flow reaches from one end of its id to the next, or to its use by another request. */
static bool trace_flow(void *context, const struct event *event) {
    struct search *search = context;
    const struct instance *root = search->root;
    struct lead *lead = lead_of(search, event_value(event, 0));
    if (!lead || lead->traced || lead->ended)
        return true;
    bool foreign =
        event->zone_site == root->site && (event->time < root->start || event->time > root->end);
    if (event->time >= lead->seen) {
        lead->flow.to = foreign ? lead->flow.to : event->time;
        lead->ended = foreign || event->kind == ZTRACE__FLOW_END;
        search->open_leads -= lead->ended;
    } else if (event->kind == ZTRACE__FLOW_END) {
        lead->flow.from = INT64_MAX;
    } else {
        lead->flow.from = foreign ? root->start : ZTRACE__MIN(lead->flow.from, event->time);
    }
    return search->open_leads > 0;
}

static void trace_flows(struct search *search, const struct scan *scan) {
    struct scan flows =
        scan_unfiltered(scan, search, KIND_BIT(ZTRACE__FLOW) | KIND_BIT(ZTRACE__FLOW_END));
    scan_events(search->trace, &flows, trace_flow);
    for (size_t i = 0; i < search->leads.count; i++) {
        struct lead *lead = &search->leads.items[i];
        lead->known.from = ZTRACE__MIN(lead->known.from, lead->flow.from);
        lead->known.to = ZTRACE__MAX(lead->known.to, lead->flow.to);
        lead->traced = true;
    }
    search->open_leads = 0;
}

static int by_place(const void *first, const void *second) {
    const struct part *a = first, *b = second;
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->depth, b->depth);
}

static bool holds(const struct search *search, const struct part *outer, const struct part *inner) {
    if (outer->track != inner->track || outer->start > inner->start || outer->end < inner->end)
        return false;
    if (inner->depth == outer->depth)
        return inner->start == outer->start && inner->end == outer->end;
    return inner->depth > outer->depth && !trace_track(search->trace, outer->track)->overlapping;
}

static const struct part *part_around(const struct search *search, const struct part *zone) {
    size_t low = 0, high = search->parts.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (by_place(&search->parts.items[middle], zone) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low && holds(search, &search->parts.items[low - 1], zone) ? &search->parts.items[low - 1]
                                                                     : NULL;
}

static bool id_of(const struct zone *zone, const struct event *event, struct found_id *found) {
    bool is_span = event->kind == ZTRACE__SPAN_BEGIN;
    *found =
        (struct found_id){event_value(event, 0),
                          {is_span ? zone->start : event->time, is_span ? zone->end : event->time}};
    return is_span || event->kind == ZTRACE__FLOW || event->kind == ZTRACE__FLOW_END;
}

static bool carries_lead(const struct search *search, const struct zone *zone) {
    struct found_id found;
    for (size_t i = 0; i < zone->annotation_count; i++) {
        const struct lead *lead =
            id_of(zone, &zone->annotations[i], &found) ? lead_of(search, found.id) : NULL;
        if (lead && found.time.from <= lead->known.to && found.time.to >= lead->known.from)
            return true;
    }
    return false;
}

static void add_step(struct search *search, const struct part *part, const struct zone *zone) {
    uint32_t index = (uint32_t)(part - search->parts.items);
    uint64_t *number = map_at(&search->step_numbers, pair_key(index, zone->path));
    if (!*number) {
        struct request_step first = {.site = zone->site,
                                     .track = part->track,
                                     .depth = zone->depth - part->depth,
                                     .start = zone->start};
        array_push(&search->steps, (struct placed_step){first, index, zone->path});
        *number = search->steps.count;
    }
    struct request_step *step = &search->steps.items[*number - 1].step;
    step->count++;
    step->total = add_clamped(step->total, zone_duration(zone));
    step->self = add_clamped(step->self, zone->self);
    step->incomplete |= (zone->flags & ZONE_INCOMPLETE) != 0;
}

static void add_ids(struct search *search, const struct zone *zone) {
    struct found_id found;
    for (size_t i = 0; i < zone->annotation_count && search->new_ids.count <= MOST_PARTS; i++)
        if (id_of(zone, &zone->annotations[i], &found) && !lead_of(search, found.id))
            array_push(&search->new_ids, found);
}

static bool add_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                      size_t count) {
    struct search *search = context;
    (void)worker;
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        struct part place = {track, zone->depth, zone->start, zone->end};
        const struct part *part = part_around(search, &place);
        if (!part && !carries_lead(search, zone))
            continue;
        pthread_mutex_lock(&search->lock);
        if (part) {
            add_step(search, part, zone);
            add_ids(search, zone);
        } else if (search->new_parts.count <= MOST_PARTS) {
            array_push(&search->new_parts, place);
        }
        pthread_mutex_unlock(&search->lock);
    }
    return true;
}

static void search_zones(struct search *search, const struct scan *scan) {
    range_list ranges = {0};
    for (size_t i = 0; i < search->parts.count; i++)
        array_push(&ranges,
                   (struct time_range){search->parts.items[i].start, search->parts.items[i].end});
    for (size_t i = 0; i < search->leads.count; i++)
        array_push(&ranges, search->leads.items[i].known);
    for (size_t i = 0; i < ranges.count; i++)
        ranges.items[i] = (struct time_range){subtract_clamped(ranges.items[i].from, 1),
                                              add_clamped(ranges.items[i].to, 1)};
    ranges_join(&ranges);
    struct scan zones = scan_for(scan, search);
    zones.paths = true;
    zones.filter = (struct filter){.ranges = ranges.items, .range_count = ranges.count};
    array_free(&search->steps);
    array_free(&search->new_parts);
    array_free(&search->new_ids);
    map_free(&search->step_numbers);
    scan_zones(search->trace, &zones, add_zones);
    array_free(&ranges);
}

static void take_new_parts(struct search *search) {
    size_t kept = 0;
    for (size_t i = 0; i < search->new_parts.count; i++)
        array_push(&search->parts, search->new_parts.items[i]);
    array_sort(&search->parts, by_place);
    for (size_t i = 0; i < search->parts.count; i++)
        if (!kept || !holds(search, &search->parts.items[kept - 1], &search->parts.items[i]))
            search->parts.items[kept++] = search->parts.items[i];
    search->parts.count = kept;
}

static void take_new_ids(struct search *search, const struct scan *scan) {
    for (size_t i = 0; i < search->new_ids.count; i++) {
        const struct found_id *found = &search->new_ids.items[i];
        if (map_find(&search->lead_numbers, found->id))
            continue;
        array_push(&search->leads, (struct lead){.seen = found->time.from,
                                                 .known = found->time,
                                                 .flow = {INT64_MAX, INT64_MIN}});
        *map_at(&search->lead_numbers, found->id) = search->leads.count;
        search->open_leads++;
    }
    if (search->new_ids.count)
        trace_flows(search, scan);
}

/* Returns whether it came to the end. */
static bool search_all(struct search *search, const struct scan *scan) {
    for (int round = 1;; round++) {
        search_zones(search, scan);
        if (!search->new_parts.count && !search->new_ids.count)
            return true;
        if (round == MOST_ROUNDS || search->parts.count + search->new_parts.count > MOST_PARTS ||
            search->leads.count + search->new_ids.count > MOST_PARTS)
            return false;
        take_new_parts(search);
        take_new_ids(search, scan);
    }
}

static int by_start(const void *first, const void *second) {
    const struct request_step *a = first, *b = second;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->track, b->track);
}

/* Node i + 1 stands for step i; siblings are in order of start. */
static struct tree link_steps(struct search *search) {
    struct tree tree = {0};
    array_sort(&search->steps, by_start);
    for (size_t i = 0; i < search->steps.count; i++)
        *map_at(&search->step_numbers,
                pair_key(search->steps.items[i].part, search->steps.items[i].path)) = i + 1;
    array_extend(&tree.nodes, search->steps.count + 1);
    for (uint32_t id = (uint32_t)search->steps.count; id > 0; id--) {
        const struct placed_step *placed = &search->steps.items[id - 1];
        uint64_t above = pair_key(placed->part, trace_path(search->trace, placed->path)->parent);
        struct tree_node *node = &tree.nodes.items[id];
        node->parent = placed->step.depth && placed->path
                           ? (uint32_t)map_get(&search->step_numbers, above)
                           : 0;
        node->next_sibling = tree.nodes.items[node->parent].first_child;
        tree.nodes.items[node->parent].first_child = id;
    }
    return tree;
}

static void measure(const struct search *search, struct request *request) {
    range_list busy = {0};
    for (size_t i = 0; i < search->parts.count; i++) {
        const struct part *part = &search->parts.items[i];
        request->start = ZTRACE__MIN(request->start, part->start);
        request->end = ZTRACE__MAX(request->end, part->end);
        if (trace_track(search->trace, part->track)->kind != TRACK_SPANS)
            array_push(&busy, (struct time_range){part->start, part->end});
    }
    ranges_join(&busy);
    request->idle = subtract_clamped(request->end, request->start);
    for (size_t i = 0; i < busy.count; i++)
        request->idle =
            subtract_clamped(request->idle, subtract_clamped(busy.items[i].to, busy.items[i].from));
    array_free(&busy);
}

struct request request_follow(struct trace *trace, const struct scan *scan,
                              const struct instance *root) {
    struct search search = {.trace = trace, .root = root, .lock = PTHREAD_MUTEX_INITIALIZER};
    struct request request = {.start = root->start, .end = root->end};
    array_push(&search.parts, (struct part){root->track, root->depth, root->start, root->end});
    request.cut = !search_all(&search, scan);
    measure(&search, &request);
    struct tree order = link_steps(&search);
    for (uint32_t depth = 0, node = 0; (node = tree_next(&order, node, true, &depth));)
        array_push(&request.steps, search.steps.items[node - 1].step);
    tree_free(&order);
    array_free(&search.leads);
    array_free(&search.parts);
    array_free(&search.new_parts);
    array_free(&search.new_ids);
    array_free(&search.steps);
    map_free(&search.lead_numbers);
    map_free(&search.step_numbers);
    return request;
}

void request_free(struct request *request) {
    array_free(&request->steps);
}

bool request_has_time(const struct request *request, uint32_t track, int64_t time) {
    for (size_t i = 0; i < request->steps.count; i++) {
        const struct request_step *step = &request->steps.items[i];
        if (!step->depth && step->track == track && step->start <= time &&
            time < add_clamped(step->start, step->total))
            return true;
    }
    return false;
}

static bool count_flow(void *context, const struct event *event) {
    ++*map_at(context, event->zone_site);
    return true;
}

/* Of the sites in `among`, or of all if it is NULL. */
static uint32_t site_with_most_time(struct trace *trace, const struct scan *scan,
                                    const struct map *among) {
    struct stats stats = stats_collect(trace, scan, GROUP_NONE, NULL);
    for (size_t i = 0; among && i < stats.rows.count; i++)
        if (!map_find(among, stats.rows.items[i].site))
            histogram_free(&stats.rows.items[i].durations); /* it then sorts last */
    stats_sort(trace, &stats, BY_TOTAL, 1);
    uint32_t site =
        stats.rows.count && stats.rows.items->durations.count ? stats.rows.items->site : 0;
    stats_free(&stats);
    return site;
}

static uint32_t site_that_starts_flows(struct trace *trace, const struct scan *scan) {
    struct map flows = {0};
    struct scan starts = scan_unfiltered(scan, &flows, KIND_BIT(ZTRACE__FLOW));
    scan_events(trace, &starts, count_flow);
    uint32_t site = flows.count ? site_with_most_time(trace, scan, &flows) : 0;
    map_free(&flows);
    return site;
}

static void list_span_tracks(const struct trace *trace, const struct filter *filter,
                             struct request_kind *kind) {
    size_t count = filter->track_count ? filter->track_count : trace_track_count(trace);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t track = filter->track_count ? filter->tracks[i] : i;
        if (trace_track(trace, track)->kind == TRACK_SPANS)
            array_push(&kind->span_tracks, track);
    }
}

struct request_kind request_likely_kind(struct trace *trace, const struct scan *scan) {
    struct request_kind kind = {.scan = *scan};
    list_span_tracks(trace, &scan->filter, &kind);
    kind.scan.filter.tracks = kind.span_tracks.items;
    kind.scan.filter.track_count = kind.span_tracks.count;
    if (kind.span_tracks.count && (kind.site = site_with_most_time(trace, &kind.scan, NULL)))
        return kind;
    kind.scan = *scan;
    kind.site = site_that_starts_flows(trace, scan);
    if (!kind.site && scan->filter.name_count)
        kind.site = site_with_most_time(trace, scan, NULL);
    return kind;
}
