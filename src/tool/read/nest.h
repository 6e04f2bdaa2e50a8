/* The zones open on one stream, and what a search gets as they begin and end. */
#ifndef TOOL_READ_NEST_H
#define TOOL_READ_NEST_H

#include "tool/read/workspace.h"

enum {
    DEPTH_LIMIT = 1 << 18,
    /* Flags of an open zone, beside ZONE_RECURSIVE and SITE_HIDDEN. */
    OPEN_UNWANTED = 16,
    OPEN_ANNOTATED = 32,
    OPEN_UNKNOWN = 64 /* stands for `start` levels of zones whose begins were not seen */
};

struct open_zone {
    int64_t start, covered; /* covered: by children and stalls, inside the ranges */
    uint32_t site, stack, path;
    uint16_t flags, annotation_count;
    uint32_t conditions, annotations_at;
};

struct nest {
    struct workspace *work;
    ARRAY(struct open_zone) open; /* the first is unknown, has no levels and never ends */
    size_t unknown;               /* how many of them are unknown */
    uint64_t unknown_levels;
    size_t limit;
    struct buffer annotations; /* packed, the innermost zone's last */
    struct map faults;
};

void nest_start(struct nest *nest, struct workspace *work);

/* Hands its faults to the search. */
void nest_free(struct nest *nest);

/* The open zones that were seen to begin: the depth that a new one is reported at. */
static inline uint32_t nest_depth(const struct nest *nest) {
    return (uint32_t)(nest->open.count - nest->unknown);
}

/* All the open zones, as the chunks count them. */
static inline uint64_t nest_levels(const struct nest *nest) {
    return nest_depth(nest) + nest->unknown_levels;
}

/* `fate` may be NULL. */
void nest_begin(struct nest *nest, const struct event *begin, const struct fate *fate);
void nest_end(struct nest *nest, int64_t time, uint16_t flags);
void nest_annotate(struct nest *nest, const struct event *annotation);
void nest_stall(struct nest *nest, int64_t start, int64_t end);

/* Ends zones as unfinished, or assumes unknown ones, until there are so many levels. */
void nest_lower_to(struct nest *nest, uint64_t levels, int64_t time);
void nest_raise_to(struct nest *nest, uint64_t levels);

/* Takes plain begins and ends, as fast as can be, up to the first event that needs the functions
 * above. For a search of zones with no conditions, in a chunk with no fates that lies in a range
 * that begins at `from`. */
void nest_plain_events(struct nest *nest, const struct loaded *loaded, struct event_cursor *cursor,
                       int64_t from);

#endif
