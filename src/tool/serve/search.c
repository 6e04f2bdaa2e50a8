/* Finds the slowest zone that matches, or the next or previous one. */
#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/serve/shortlist.h"

enum {
    FIRST_WINDOW_NS = 100000,
    WINDOW_GROWTH = 8,
    SLOWEST_SHOWN = 100
};

enum direction {
    PREVIOUS = -1,
    SLOWEST,
    NEXT
};

struct search {
    const struct query *query;
    enum direction direction;
    int64_t site, track, level; /* negative for any */
    int64_t longest;
    struct instance after;    /* where NEXT and PREVIOUS go on from */
    struct time_range starts; /* where they are looking now */
    struct seeker {
        struct instance best;
        bool found;
        ARRAY(uint8_t) fits; /* by site: 0 if not yet known, else 1 + whether its name matches */
    } * seekers;             /* by worker */
};

static int in_time_order(const struct instance *a, const struct instance *b) {
    if (a->start != b->start)
        return COMPARE(a->start, b->start);
    return a->track != b->track ? COMPARE(a->track, b->track) : COMPARE(a->depth, b->depth);
}

static bool is_better(enum direction direction, const struct instance *a,
                      const struct instance *b) {
    int64_t margin = (a->end - a->start) - (b->end - b->start);
    if (direction == SLOWEST && margin)
        return margin > 0;
    return in_time_order(a, b) * (direction == PREVIOUS ? -1 : 1) < 0;
}

static bool name_fits(const struct query *query, struct seeker *seeker, uint32_t site) {
    if (!query->pattern)
        return true;
    array_extend(&seeker->fits, (size_t)site + 1);
    if (!seeker->fits.items[site])
        seeker->fits.items[site] =
            glob_match(query->pattern, trace_site(query->trace, site)->name) ? 2 : 1;
    return seeker->fits.items[site] == 2;
}

static void offer(const struct search *search, struct seeker *seeker, const struct instance *zone) {
    if (!seeker->found || is_better(search->direction, zone, &seeker->best))
        seeker->best = *zone;
    seeker->found = true;
}

static bool consider(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                     size_t count) {
    const struct search *search = context;
    struct seeker *seeker = &search->seekers[worker];
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        if ((search->site >= 0 && zone->site != search->site) ||
            (search->level >= 0 && zone->depth != search->level) ||
            zone_duration(zone) > search->longest || zone->start < search->starts.from ||
            zone->start >= search->starts.to || !name_fits(search->query, seeker, zone->site))
            continue;
        struct instance candidate = {zone->start, zone->start + zone_duration(zone), .track = track,
                                     .site = zone->site, .depth = zone->depth};
        if (in_time_order(&candidate, &search->after) * search->direction > 0 || !search->direction)
            offer(search, seeker, &candidate);
    }
    return true;
}

static void search_in(struct search *search, struct scan scan) {
    scan.context = search;
    scan_zones(search->query->trace, &scan, consider);
    for (unsigned worker = 1; worker < scan_workers(); worker++)
        if (search->seekers[worker].found)
            offer(search, search->seekers, &search->seekers[worker].best);
}

static bool site_fits(void *context, uint32_t site) {
    struct search *search = context;
    return (search->site < 0 || site == search->site) &&
           name_fits(search->query, search->seekers, site);
}

static struct shortlist shortlist_for(struct search *search, size_t count) {
    struct wanted_zones wanted = {count,           search->track, search->level,
                                  search->longest, site_fits,     search};
    return shortlist_make(search->query, &wanted);
}

static void search_slowest(struct search *search, struct scan scan) {
    struct shortlist list = shortlist_for(search, 1);
    search_in(search, shortlist_scan(&list, scan));
    shortlist_free(&list);
}

/* In ever larger steps, so that a match nearby is found at once in a trace of any size. */
static void search_outwards(struct search *search, struct scan scan) {
    const struct query *query = search->query;
    struct time_range bounds = {subtract_clamped(trace_start(query->trace), 1),
                                add_clamped(trace_end(query->trace), 1)};
    if (query->ranges.count)
        bounds = (struct time_range){ZTRACE__MAX(bounds.from, query->ranges.items->from),
                                     ZTRACE__MIN(bounds.to, array_last(&query->ranges)->to)};
    bool forwards = search->direction == NEXT;
    int64_t edge = forwards ? ZTRACE__MAX(search->after.start, bounds.from)
                            : ZTRACE__MIN(add_clamped(search->after.start, 1), bounds.to);
    for (int64_t size = FIRST_WINDOW_NS; !search->seekers->found && !query_abandoned(query) &&
                                         (forwards ? edge < bounds.to : edge > bounds.from);
         size = ZTRACE__MIN(size, INT64_MAX / WINDOW_GROWTH) * WINDOW_GROWTH) {
        int64_t far = forwards ? ZTRACE__MIN(add_clamped(edge, size), bounds.to)
                               : ZTRACE__MAX(subtract_clamped(edge, size), bounds.from);
        search->starts = (struct time_range){ZTRACE__MIN(edge, far), ZTRACE__MAX(edge, far)};
        scan.filter.ranges = &search->starts;
        scan.filter.range_count = 1;
        search_in(search, scan);
        edge = far;
    }
}

static struct search read_search(const struct query *query) {
    struct http_request *request = query->request;
    const char *which = request_text(request, "which");
    return (struct search){
        .query = query,
        .direction = !strcmp(which, "next")       ? NEXT
                     : !strcmp(which, "previous") ? PREVIOUS
                                                  : SLOWEST,
        .site = request_integer(request, "site", -1),
        .track = *request_text(request, "on")
                     ? (int64_t)request_id(request, "on", trace_track_count(query->trace))
                     : -1,
        .level = request_integer(request, "level", -1),
        .longest = request_integer(request, "longest", INT64_MAX),
        .after = {.start = query_time(query, "start", INT64_MIN),
                  .track = (uint32_t)request_integer(request, "track", 0),
                  .depth = (uint32_t)request_integer(request, "depth", 0)},
        .starts = {INT64_MIN, INT64_MAX},
        .seekers = allocate(scan_workers(), sizeof(struct seeker))};
}

static void free_search(struct search *search) {
    for (unsigned worker = 0; worker < scan_workers(); worker++)
        array_free(&search->seekers[worker].fits);
    free(search->seekers);
}

void answer_find(struct query *query) {
    struct search search = read_search(query);
    struct scan scan = query->scan;
    uint32_t track = (uint32_t)search.track;
    if (search.track >= 0) {
        scan.filter.tracks = &track;
        scan.filter.track_count = 1;
    }
    if (!request_refused(query->request))
        (search.direction == SLOWEST ? search_slowest : search_outwards)(&search, scan);
    if (search.seekers->found) {
        json_object(query->json, "zone");
        write_place(query, &search.seekers->best);
        json_end_object(query->json);
    }
    free_search(&search);
}

/* Unfinished zones are left out, and a merged run may have hidden that some were. */
static instance_list slowest_zones(struct search *search, const struct scan *scan) {
    struct trace *trace = search->query->trace;
    struct shortlist list = shortlist_for(search, SLOWEST_SHOWN);
    struct scan narrow = shortlist_scan(&list, *scan);
    instance_list zones = instances_slowest(trace, &narrow, 0, SLOWEST_SHOWN);
    if (list.least && list.ranges.count &&
        (zones.count < SLOWEST_SHOWN ||
         subtract_clamped(array_last(&zones)->end, array_last(&zones)->start) < list.least)) {
        instances_free(&zones);
        zones = instances_slowest(trace, scan, 0, SLOWEST_SHOWN);
    }
    shortlist_free(&list);
    return zones;
}

void answer_slowest(struct query *query) {
    struct search search = read_search(query);
    struct scan scan = query->scan;
    if (query->pattern) {
        scan.filter.names = (const char *const *)&query->pattern;
        scan.filter.name_count = 1;
    }
    instance_list zones = slowest_zones(&search, &scan);
    json_array(query->json, "slowest");
    for (size_t i = 0; i < zones.count; i++) {
        if (!filter_has_name(&query->scan.filter,
                             trace_site(query->trace, zones.items[i].site)->name))
            continue;
        json_object(query->json, NULL);
        write_place(query, &zones.items[i]);
        json_end_object(query->json);
    }
    json_end_array(query->json);
    instances_free(&zones);
    free_search(&search);
}
