/* Single zones, kept beyond the scan that found them. */
#ifndef TOOL_ANALYSE_INSTANCES_H
#define TOOL_ANALYSE_INSTANCES_H

#include "tool/analyse/ranges.h"
#include "tool/base/buffer.h"

struct annotation {
    uint8_t kind;
    const char *key; /* a value's key, else "text", "flow" or "id" */
    char *text;
};

struct instance {
    int64_t start, end, self;
    uint32_t track, site, stack, depth;
    uint16_t flags;
    ARRAY(struct annotation) annotations;
};

typedef ARRAY(struct instance) instance_list;

static inline int64_t zone_duration(const struct zone *zone) {
    int64_t duration = (int64_t)((uint64_t)zone->end - (uint64_t)zone->start);
    return ZTRACE__MAX(duration, 0);
}

/* Appends a message or a zone's text, of any length. */
void event_add_text(const struct trace *trace, const struct event *event, struct buffer *text);

/* Appends what the annotation says and returns its key; NULL for a colour and the like. */
const char *annotation_describe(const struct trace *trace, const struct event *event,
                                struct buffer *text);

struct instance instance_of(const struct trace *trace, uint32_t track, const struct zone *zone);
void instance_free(struct instance *instance);
void instances_free(instance_list *instances);

/* The finished zones whose durations are nearest to `target`, nearest first. Of one site, or of
 * all if it is 0. */
instance_list instances_nearest(struct trace *trace, const struct scan *scan, uint32_t site,
                                int64_t target, size_t limit);

static inline instance_list instances_slowest(struct trace *trace, const struct scan *scan,
                                              uint32_t site, size_t limit) {
    return instances_nearest(trace, scan, site, INT64_MAX, limit);
}

#endif
