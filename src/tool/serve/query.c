#include "tool/base/text.h"
#include "tool/base/units.h"
#include "tool/serve/answers.h"

enum {
    MAX_NAME = 1000
};

static void read_ranges(struct query *query) {
    const struct filter *filter = &query->session->filter;
    range_list asked = {0};
    for (size_t i = 0; i < filter->range_count; i++)
        array_push(&query->ranges, filter->ranges[i]);
    if (!*request_text(query->request, "to"))
        return;
    array_push(&asked, (struct time_range){query_time(query, "from", INT64_MIN),
                                           query_time(query, "to", INT64_MAX)});
    if (!filter->range_count)
        array_push(&query->ranges, (struct time_range){INT64_MIN, INT64_MAX});
    ranges_intersect(&query->ranges, &asked);
    /* No ranges at all would mean the whole trace. */
    if (!query->ranges.count)
        array_push(&query->ranges, (struct time_range){INT64_MIN, INT64_MIN});
    array_free(&asked);
}

static char *search_pattern(const struct http_request *request) {
    const char *typed = request_text(request, "query"), *name = request_text(request, "name");
    if (*name)
        return copy_text(name);
    char *words = text_trimmed(typed, strlen(typed));
    char *pattern = *words ? format_text("*%s*", words) : NULL;
    free(words);
    return pattern;
}

static bool is_abandoned(void *request) {
    return request_refused(request) || net_abandoned(((struct http_request *)request)->peer);
}

struct query query_start(struct session *session, struct http_request *request) {
    struct query query = {session, session->trace, request, &request->json,
                          .pattern = search_pattern(request)};
    read_ranges(&query);
    query.scan = session_scan(session, query.ranges.items, query.ranges.count);
    query.scan.stop = is_abandoned;
    query.scan.stop_argument = request;
    return query;
}

void query_end(struct query *query) {
    array_free(&query->ranges);
    free(query->pattern);
}

bool query_abandoned(const struct query *query) {
    return is_abandoned(query->request);
}

int64_t query_time(const struct query *query, const char *key, int64_t otherwise) {
    if (!*request_text(query->request, key))
        return otherwise;
    return add_clamped(query->session->origin, request_integer(query->request, key, 0));
}

struct scan query_track_scan(const struct query *query, const uint32_t *track,
                             const struct time_range *range) {
    struct scan scan = query->scan;
    scan.filter.tracks = track;
    scan.filter.track_count = 1;
    scan.filter.ranges = range;
    scan.filter.range_count = 1;
    return scan;
}

struct scan query_event_scan(const struct query *query) {
    struct scan scan = query->scan;
    scan.filter =
        session_event_scan(query->session, query->ranges.items, query->ranges.count).filter;
    return scan;
}

uint32_t site_color(const struct site *site) {
    return site->options & ZTRACE__HAS_COLOR ? (uint32_t)ZTRACE_COLOR(site->options) : 0;
}

void write_time(const struct query *query, const char *key, int64_t time) {
    json_int(query->json, key, subtract_clamped(time, query->session->origin));
}

void write_name(struct json *json, const char *key, const char *name) {
    size_t size = strlen(name);
    json_bytes(json, key, name, size < MAX_NAME ? size : MAX_NAME);
}

void write_site(const struct query *query, uint32_t id) {
    const struct site *site = trace_site(query->trace, id);
    json_uint(query->json, "id", id);
    write_name(query->json, "name", site->name);
    write_name(query->json, "category", site->category);
    json_string(query->json, "file", site->file);
    json_uint(query->json, "line", site->line);
    json_uint(query->json, "color", site_color(site));
}

void write_place(const struct query *query, const struct instance *zone) {
    json_uint(query->json, "track", zone->track);
    json_uint(query->json, "depth", zone->depth);
    write_time(query, "start", zone->start);
    json_int(query->json, "duration", subtract_clamped(zone->end, zone->start));
    write_name(query->json, "name", trace_site(query->trace, zone->site)->name);
    json_uint(query->json, "color", site_color(trace_site(query->trace, zone->site)));
}
