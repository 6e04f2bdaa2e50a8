/* Opens traces in a test, and keeps all their zones and events in arrays until the test ends.
 *
 *     struct recording got = load("app.ztrace");
 *     CHECK_EQ(count_zones(&got, "parse"), 3);
 *     CHECK_EQ(find_zone(&got, "parse", 0)->depth, 1);
 *     CHECK_TEXT(got.notes, ""); */
#ifndef TESTS_SUPPORT_LOAD_H
#define TESTS_SUPPORT_LOAD_H

#include "tool/read/scan.h"

struct seen_event {
    int64_t time;
    uint32_t track, stack;
    unsigned kind;
    const struct site *site;
    const char *name, *zone_name; /* the site's, and the innermost open zone's */
    const char *text;             /* with a NUL after it; a message's or zone text's as it reads */
    size_t text_size, count;
    const uint64_t *values; /* at least 8; those past `count` are 0 */
};

struct seen_zone {
    int64_t start, end, self;
    uint32_t track, stack, depth;
    unsigned flags;
    const struct site *site;
    const char *name, *parent_name, *track_name;
    const struct seen_event *annotations;
    size_t annotation_count;
};

struct recording {
    struct trace *trace;
    const struct process *process; /* the first, or NULL */
    struct seen_zone *zones;       /* by track, and on each in the order that they began */
    struct seen_event *events;     /* in order of time; annotations too */
    size_t zone_count, event_count;
    char *notes; /* each ends with a newline */
};

/* `patterns` is paths or shell patterns with spaces between. Fails the test if they do not open. */
struct recording load(const char *patterns);
struct recording load_filtered(const char *patterns, const struct filter *filter);

/* Of an open trace, as after trace_refresh. `filter` may be NULL. */
struct recording load_again(struct trace *trace, const struct filter *filter);

/* Closes the trace and frees the arrays: for tests that load very many. */
void unload(struct recording *recording);

/* A name of NULL fits any. `nth` counts from 0. The finders fail the test if there is none. */
size_t count_zones(const struct recording *recording, const char *name);
const struct seen_zone *find_zone(const struct recording *recording, const char *name, size_t nth);
size_t count_events(const struct recording *recording, unsigned kind, const char *name);
const struct seen_event *find_event(const struct recording *recording, unsigned kind,
                                    const char *name, size_t nth);
uint32_t find_track(const struct recording *recording, const char *name);

/* The nesting as text: "a(b c!) d?", where ! marks a skipped end and ? an unfinished zone, and
 * " | " parts the tracks. */
char *outline(const struct recording *recording);

#endif
