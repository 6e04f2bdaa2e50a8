/* Streams a trace's events through a filter, in memory that does not grow with its length.
 * Three views of the same events:
 *
 *   scan_zones    whole zones, as they end; for statistics
 *   scan_steps    begins, ends and events as they happened on each track; for exports
 *   scan_events   everything but zones, in time order across all tracks; for memory and locks
 *
 * The first two use every core. Batches of one track arrive in order, one at a time; batches of
 * different tracks may arrive at once. `worker` is below scan_workers(), and no two calls at once
 * share it. A batch is valid during the call. A callback returns false to end the scan. Only the
 * chunks that the filter needs are decoded, so a short range is quick in any trace.
 *
 * Zones on custom, GPU and span tracks come as zones like any others. The calls that made them are
 * also events (TRACK_*, GPU_*, SPAN_*) on the calling thread, for those who ask for these kinds.
 *
 * Values come in the trace's terms, not the file's: ticks and monotonic times (DROPPED, STALL,
 * TRIGGER, TRACK_*, GPU_CALIBRATE) are nanoseconds on the timeline, and a track or a stream
 * (TRACK_*, GPU_*, FIBER_ENTER, TRIGGER) is a track id, or TRACE_NONE. A ZONE_NAME event is not
 * delivered: the zone has that name from its begin. */
#ifndef TOOL_READ_SCAN_H
#define TOOL_READ_SCAN_H

#include "format/kinds.h"
#include "tool/read/trace.h"

#include <string.h>

#define KIND_BIT(kind) (1ULL << (kind))
#define ALL_KINDS UINT64_MAX

/* The calls that make the zones of custom, GPU and span tracks. */
#define PLACING_KINDS                                                                             \
    (KIND_BIT(ZTRACE__TRACK_BEGIN) | KIND_BIT(ZTRACE__TRACK_END) | KIND_BIT(ZTRACE__SPAN_BEGIN) | \
     KIND_BIT(ZTRACE__SPAN_END) | KIND_BIT(ZTRACE__GPU_BEGIN) | KIND_BIT(ZTRACE__GPU_END) |       \
     KIND_BIT(ZTRACE__GPU_TIME) | KIND_BIT(ZTRACE__GPU_CALIBRATE) | KIND_BIT(ZTRACE__PLACED_ZONE))

struct event {
    int64_t time;
    uint32_t track, site, stack;
    uint32_t zone_site; /* the innermost open zone's */
    uint8_t kind, count;
    uint32_t text_size;
    const uint64_t *values; /* format/kinds.h says what they mean */
    const char *text;       /* no NUL at its end; event_text gives a message as it reads */
};

enum zone_flags {
    ZONE_UNFINISHED = 1, /* still open where the record ends; `end` is that time */
    ZONE_SKIPPED = 2,    /* its ZONE_END never ran; `end` is when that showed */
    ZONE_RECURSIVE = 4,  /* inside another zone of its site that counts towards the total */
    ZONE_INCOMPLETE = ZONE_UNFINISHED | ZONE_SKIPPED
};

struct zone {
    int64_t start, end; /* its own, even outside the filter's range */
    int64_t self;       /* the time inside the range that no child covers */
    uint32_t site, parent_site, stack;
    uint32_t path; /* only if asked for */
    uint32_t depth;
    uint16_t flags, annotation_count;
    const struct event
        *annotations; /* texts, values, colour, flows; a span's id, a GPU zone's submission */
};

enum step_type {
    STEP_BEGIN,
    STEP_END,
    STEP_EVENT /* annotations too */
};

struct step {
    int64_t time;
    uint32_t site, stack;
    uint32_t depth;
    uint16_t type, flags;      /* zone_flags, on an end */
    const struct event *event; /* for STEP_EVENT; on a span's or GPU zone's begin, its annotation */
};

/* Holds `from` and not `to`. */
struct time_range {
    int64_t from, to;
};

struct condition {
    const char *key, *value; /* a zone's value, or its text if the key is "text" */
};

/* All zero lets everything through. Patterns are globs that ignore case. */
struct filter {
    const struct time_range *ranges; /* sorted, apart; a zone passes if it overlaps one */
    size_t range_count;
    const uint32_t *tracks;
    size_t track_count;
    const char *const *names; /* of zones and of other events' sites */
    size_t name_count;
    const struct condition *conditions; /* all must hold, on the zone or on one around it */
    size_t condition_count;
    int64_t longer_than; /* for zones; annotations pass when their zone does */
};

struct scan {
    struct filter filter;
    uint64_t kinds;           /* the events wanted from scan_steps and scan_events */
    bool paths;               /* fill in zone.path */
    bool without_annotations; /* for scan_zones, which is quicker so */
    bool in_order;            /* one track after another, by id, all on the caller's thread */
    void *context;
    void (*progress)(void *context, double fraction); /* optional */
    bool (*stop)(void *argument); /* optional: asked now and then, from any thread; true ends it */
    void *stop_argument;
    /* Optional: scan_zones tells of the tracer's stalls in the chunks that it reads. */
    void (*stalled)(void *context, uint32_t track, int64_t start, int64_t end);
};

typedef bool scan_zones_fn(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                           size_t count);
typedef bool scan_steps_fn(void *context, unsigned worker, uint32_t track, const struct step *steps,
                           size_t count);
typedef bool scan_events_fn(void *context, const struct event *event);

bool filter_passes_all(const struct trace *trace, const struct filter *filter);
bool filter_has_name(const struct filter *filter, const char *name);

unsigned scan_workers(void);
void scan_zones(struct trace *trace, const struct scan *scan, scan_zones_fn *visit);
void scan_steps(struct trace *trace, const struct scan *scan, scan_steps_fn *visit);
void scan_events(struct trace *trace, const struct scan *scan, scan_events_fn *visit);

static inline uint64_t event_value(const struct event *event, unsigned index) {
    return index < event->count ? event->values[index] : 0;
}

static inline double double_of(uint64_t bits) {
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* NULL for a kind that this version does not know. */
const char *event_kind_name(unsigned kind);

/* Of a message, from its site's options. */
const char *level_name(uint64_t options);

/* For a number that is not finite. */
const char *odd_number(double real);

/* Writes a message or zone text as snprintf would have, and returns its whole length as it does. */
size_t event_text(const struct trace *trace, const struct event *event, char *out, size_t size);

#endif
