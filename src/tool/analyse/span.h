/* One request, followed across threads and processes. It starts from a zone or an async span, and
 * takes in the zones inside it, those that share a flow or span id with any of these, and so on. */
#ifndef TOOL_ANALYSE_SPAN_H
#define TOOL_ANALYSE_SPAN_H

#include "tool/analyse/instances.h"

/* The zones of one site at one place in the request. */
struct request_step {
    uint32_t site, track;
    uint32_t depth; /* 0 where the request reaches a track */
    int64_t start, total, self;
    uint64_t count;
    bool incomplete;
};

struct request {
    int64_t start, end;
    ARRAY(struct request_step) steps; /* in order of start, each before those inside it */
    int64_t idle;                     /* when none of its zones was open: queues and the network */
    bool cut;                         /* it led to more zones than are followed */
};

struct request request_follow(struct trace *trace, const struct scan *scan,
                              const struct instance *root);
void request_free(struct request *request);

/* Whether the track was working for the request then. */
bool request_has_time(const struct request *request, uint32_t track, int64_t time);

struct request_kind {
    uint32_t site;               /* 0 if there is none */
    struct scan scan;            /* that finds them, and reads no thread if they are async spans */
    ARRAY(uint32_t) span_tracks; /* for the caller to free */
};

/* The site that requests most likely start from: of async spans, else of zones that start flows,
 * else of any that the filter names, the one with most time. */
struct request_kind request_likely_kind(struct trace *trace, const struct scan *scan);

#endif
