/* The page's questions. Each answer_* writes the members of one JSON object, whose shape is given
 * in src/viewer/answers.js. Times in both directions count from the start of the trace. */
#ifndef TOOL_SERVE_ANSWERS_H
#define TOOL_SERVE_ANSWERS_H

#include "tool/analyse/instances.h"
#include "tool/serve/http.h"
#include "tool/serve/session.h"

struct query {
    struct session *session;
    struct trace *trace;
    struct http_request *request;
    struct json *json;
    range_list ranges; /* the parameters "from" and "to", within the command line's ranges */
    struct scan scan;  /* the command line's filter, in those ranges */
    char *pattern;     /* a glob for "query" (part of a name) or "name" (all of it), or NULL */
};

struct query query_start(struct session *session, struct http_request *request);
void query_end(struct query *query);

/* Whether the answer is no longer wanted: it was refused, or the page has moved on. */
bool query_abandoned(const struct query *query);

/* A parameter as a time in the trace. */
int64_t query_time(const struct query *query, const char *key, int64_t otherwise);

/* A scan of one track in one range, which ends early if the query is abandoned. */
struct scan query_track_scan(const struct query *query, const uint32_t *track,
                             const struct time_range *range);

/* The query's scan without the filters that are meant for zones. */
struct scan query_event_scan(const struct query *query);

/* ZTRACE_COLOR of the colour that the program chose, or 0. */
uint32_t site_color(const struct site *site);

void write_time(const struct query *query, const char *key, int64_t time);

/* Cut to a length that any screen can show. */
void write_name(struct json *json, const char *key, const char *name);

/* These write members of the current object. */
void write_site(const struct query *query, uint32_t site);
void write_place(const struct query *query, const struct instance *zone);

void write_plot(const struct query *query, const struct grid *grid, uint64_t id);

/* The index of the first frame that ends after the time. */
static inline size_t frame_after(const struct frame_series *series, int64_t time) {
    return ranges_first_ending_after(series->frames.items, series->frames.count, time);
}

/* The tightest of the usual frame rates that the series mostly keeps to. */
int64_t usual_budget(const struct frame_series *series);

/* The zones open at a time, outermost first. Where one ends as another begins, it is the later.
 * Only those of `site`, unless that is 0. */
instance_list zones_at(const struct query *query, uint32_t track, int64_t time, uint32_t site);

/* The zone that "track", "depth" and "start" name, after those around it. Empty if there is none.
 */
instance_list query_zone(const struct query *query);

static inline void drop_last(instance_list *zones) {
    instance_free(&zones->items[--zones->count]);
}

static inline bool is_flow(const struct annotation *annotation) {
    return annotation->kind == ZTRACE__FLOW || annotation->kind == ZTRACE__FLOW_END;
}

typedef void answer_fn(struct query *query);
answer_fn answer_info, answer_overview, answer_timeline;
answer_fn answer_zone, answer_children, answer_flows, answer_find, answer_slowest;
answer_fn answer_statistics, answer_histogram, answer_flame, answer_compare;
answer_fn answer_frame_bars, answer_frame_shares, answer_find_frame, answer_frames, answer_frame,
    answer_image;
answer_fn answer_events, answer_messages, answer_find_event;
answer_fn answer_stack, answer_source, answer_disassembly;
answer_fn answer_locks, answer_memory, answer_samples, answer_save;

/* An http_handler whose context is a session. */
void serve_request(void *session, struct http_request *request);

#endif
