#include "support/load.h"

#include "support/test.h"
#include "tool/base/alloc.h"
#include "tool/base/buffer.h"

#include <glob.h>

struct gathering {
    struct trace *trace;
    ARRAY(struct seen_zone) zones;
    ARRAY(struct seen_event) events;
};

static struct seen_event keep_event(const struct trace *trace, const struct event *event) {
    uint64_t *values = allocate(event->count + 8U, sizeof *values);
    struct seen_event seen = {.time = event->time,
                              .track = event->track,
                              .stack = event->stack,
                              .kind = event->kind,
                              .site = trace_site(trace, event->site),
                              .name = trace_site(trace, event->site)->name,
                              .zone_name = trace_site(trace, event->zone_site)->name,
                              .text_size = event->text_size,
                              .count = event->count,
                              .values = values};
    for (size_t i = 0; i < event->count; i++)
        values[i] = event->values[i];
    if (event->kind == ZTRACE__MESSAGE || event->kind == ZTRACE__ZONE_TEXT) {
        char first;
        seen.text_size = event_text(trace, event, &first, 1);
        char *text = allocate(seen.text_size + 1, 1);
        event_text(trace, event, text, seen.text_size + 1);
        seen.text = text;
    } else {
        seen.text = copy_bytes(event->text, event->text_size);
    }
    return seen;
}

static bool gather_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                         size_t count) {
    struct gathering *all = context;
    CHECK_EQ(worker, 0);
    for (const struct zone *zone = zones; zone < zones + count; zone++) {
        struct seen_event *annotations =
            zone->annotation_count ? allocate(zone->annotation_count, sizeof *annotations) : NULL;
        const struct site *site = trace_site(all->trace, zone->site);
        for (size_t i = 0; i < zone->annotation_count; i++)
            annotations[i] = keep_event(all->trace, &zone->annotations[i]);
        array_push(&all->zones,
                   (struct seen_zone){zone->start, zone->end, zone->self, track, zone->stack,
                                      zone->depth, zone->flags, site, site->name,
                                      trace_site(all->trace, zone->parent_site)->name,
                                      trace_track(all->trace, track)->name, annotations,
                                      zone->annotation_count});
    }
    return true;
}

static bool gather_event(void *context, const struct event *event) {
    struct gathering *all = context;
    array_push(&all->events, keep_event(all->trace, event));
    return true;
}

/* Zones come as they end. Each moves in front of those just before it that it holds, or that began
 * later; a clock too coarse to tell their starts apart then makes no difference. */
static struct seen_zone *in_order_of_begin(const struct seen_zone *zones, size_t count) {
    struct seen_zone *ordered = allocate(count, sizeof *ordered);
    size_t *first = allocate(count, sizeof *first), *moves = allocate(count, sizeof *moves);
    for (size_t i = 0; i < count; i++) {
        for (first[i] = i; first[i]; first[i] = first[first[i] - 1]) {
            const struct seen_zone *before = &zones[first[i] - 1];
            if (before->track != zones[i].track || before->start < zones[i].start ||
                (before->start == zones[i].start && before->depth <= zones[i].depth))
                break;
            moves[first[i] - 1] = i; /* its parent, for now */
        }
    }
    for (size_t i = count; i--;) {
        moves[i] = moves[i] ? moves[moves[i]] + 1 : 0;
        ordered[first[i] + moves[i]] = zones[i];
    }
    free(first);
    free(moves);
    return ordered;
}

struct recording load_again(struct trace *trace, const struct filter *filter) {
    struct gathering all = {.trace = trace};
    struct scan scan = {.kinds = ALL_KINDS, .in_order = true, .context = &all};
    struct buffer notes = {0};
    if (filter)
        scan.filter = *filter;
    scan_zones(trace, &scan, gather_zones);
    scan_events(trace, &scan, gather_event);
    for (uint32_t i = 0; i < trace_note_count(trace); i++)
        buffer_printf(&notes, "%s\n", trace_note(trace, i));
    struct recording recording = {trace,
                                  trace_process_count(trace) ? trace_process(trace, 0) : NULL,
                                  in_order_of_begin(all.zones.items, all.zones.count),
                                  all.events.items,
                                  all.zones.count,
                                  all.events.count,
                                  buffer_string(&notes)};
    array_free(&all.zones);
    return recording;
}

struct recording load_filtered(const char *patterns, const struct filter *filter) {
    char *words = copy_text(patterns), error[512];
    glob_t paths = {0};
    for (const char *word = strtok(words, " "); word; word = strtok(NULL, " "))
        CHECK(glob(word, GLOB_NOCHECK | (paths.gl_pathc ? GLOB_APPEND : 0), NULL, &paths) == 0);
    struct trace *trace =
        trace_open((const char *const *)paths.gl_pathv, paths.gl_pathc, error, sizeof error);
    if (!trace)
        test_fail(__FILE__, __LINE__, "%s", error);
    globfree(&paths);
    free(words);
    return load_again(trace, filter);
}

struct recording load(const char *patterns) {
    return load_filtered(patterns, NULL);
}

static void free_events(const struct seen_event *events, size_t count) {
    for (size_t i = 0; i < count; i++) {
        free((void *)events[i].text);
        free((void *)events[i].values);
    }
    free((void *)events);
}

void unload(struct recording *recording) {
    for (size_t i = 0; i < recording->zone_count; i++)
        free_events(recording->zones[i].annotations, recording->zones[i].annotation_count);
    free_events(recording->events, recording->event_count);
    free(recording->zones);
    free(recording->notes);
    trace_close(recording->trace);
}

static bool name_fits(const char *wanted, const char *name) {
    return !wanted || strcmp(wanted, name) == 0;
}

size_t count_zones(const struct recording *recording, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < recording->zone_count; i++)
        count += name_fits(name, recording->zones[i].name);
    return count;
}

const struct seen_zone *find_zone(const struct recording *recording, const char *name, size_t nth) {
    for (size_t i = 0, seen = 0; i < recording->zone_count; i++)
        if (name_fits(name, recording->zones[i].name) && seen++ == nth)
            return &recording->zones[i];
    test_fail(__FILE__, __LINE__, "no zone %s number %zu", name ? name : "", nth);
}

size_t count_events(const struct recording *recording, unsigned kind, const char *name) {
    size_t count = 0;
    for (size_t i = 0; i < recording->event_count; i++)
        count += recording->events[i].kind == kind && name_fits(name, recording->events[i].name);
    return count;
}

const struct seen_event *find_event(const struct recording *recording, unsigned kind,
                                    const char *name, size_t nth) {
    for (size_t i = 0, seen = 0; i < recording->event_count; i++)
        if (recording->events[i].kind == kind && name_fits(name, recording->events[i].name) &&
            seen++ == nth)
            return &recording->events[i];
    test_fail(__FILE__, __LINE__, "no event of kind %u %s number %zu", kind, name ? name : "", nth);
}

uint32_t find_track(const struct recording *recording, const char *name) {
    for (uint32_t id = 0; id < trace_track_count(recording->trace); id++)
        if (name_fits(name, trace_track(recording->trace, id)->name))
            return id;
    test_fail(__FILE__, __LINE__, "no track %s", name ? name : "");
}

char *outline(const struct recording *recording) {
    struct buffer text = {0};
    uint32_t depth = 0;
    for (size_t i = 0; i < recording->zone_count; i++) {
        const struct seen_zone *zone = &recording->zones[i];
        bool same_track = i && zone[-1].track == zone->track;
        for (; depth > (same_track ? zone->depth : 0); depth--)
            buffer_char(&text, ')');
        if (i && (!same_track || depth == zone->depth))
            buffer_text(&text, same_track ? " " : " | ");
        for (; depth < zone->depth; depth++)
            buffer_char(&text, '(');
        buffer_printf(&text, "%s%s%s", zone->name, zone->flags & ZONE_SKIPPED ? "!" : "",
                      zone->flags & ZONE_UNFINISHED ? "?" : "");
    }
    buffer_repeat(&text, ")", depth);
    return buffer_string(&text);
}
