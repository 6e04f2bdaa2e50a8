#include "tool/analyse/select.h"

#include "tool/analyse/frames.h"
#include "tool/base/map.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

enum {
    TRACKS_LISTED = 8
};

static char *trimmed(const char *text) {
    return text_trimmed(text, strlen(text));
}

static char *parse_time(const struct trace *trace, const char *option, const char *text,
                        int64_t *time) {
    int64_t offset;
    if (!text)
        return NULL;
    text += strspn(text, " \t");
    if (!parse_duration(text + (*text == '-' || *text == '@'), &offset))
        return format_text("%s takes a time with a unit, like 1.5s or 200ms, not '%s'", option,
                           text);
    if (*text == '-')
        *time = subtract_clamped(trace_end(trace), offset);
    else
        *time = add_clamped(*text == '@' ? 0 : trace_start(trace), offset);
    return NULL;
}

static char *select_times(const struct trace *trace, const struct selection *selection,
                          range_list *ranges) {
    struct time_range range = {trace_start(trace), add_clamped(trace_end(trace), 1)};
    char *problem = parse_time(trace, "--from", selection->from, &range.from);
    if (problem || (problem = parse_time(trace, "--to", selection->to, &range.to)))
        return problem;
    if (range.from > trace_end(trace) || range.to < trace_start(trace))
        return format_text(
            "%s lies outside the trace, which lasts %s",
            range.from > trace_end(trace) ? "--from" : "--to",
            show_duration(subtract_clamped(trace_end(trace), trace_start(trace))).text);
    if (range.from >= range.to)
        return copy_text("--to must be later than --from");
    array_push(ranges, range);
    return NULL;
}

static bool parse_frame_numbers(const char *text, uint64_t *first, uint64_t *last) {
    size_t size = strcspn(text, "-.");
    char *head = copy_bytes(text, size);
    const char *tail = text[size] ? text + size + 1 + text_starts_with(text + size, "..") : head;
    bool fraction = text[size] == '.' && text[size + 1] != '.';
    bool good = !fraction && parse_count(head, first) && parse_count(tail, last) && *first <= *last;
    free(head);
    return good;
}

static char *select_frames(struct trace *trace, const struct selection *selection,
                           const struct scan *scan, range_list *ranges) {
    uint64_t first, last;
    if (!parse_frame_numbers(selection->frames, &first, &last))
        return format_text("--frame takes a number, or a range like 120-130, not '%s'",
                           selection->frames);
    char *problem = NULL;
    struct frames frames = frames_find(trace, scan);
    const struct frame_series *series = frames_choose(trace, &frames, selection->series, &problem);
    if (series && (first < 1 || last > series->frames.count))
        problem = format_text("--frame %s: the frames are numbered 1 to %zu", selection->frames,
                              series->frames.count);
    if (series && !problem) {
        range_list chosen = {0};
        for (uint64_t number = first; number <= last; number++)
            array_push(&chosen, series->frames.items[number - 1]);
        ranges_intersect(ranges, &chosen);
        array_free(&chosen);
    }
    frames_free(&frames);
    return problem;
}

static char *select_during(struct trace *trace, const char *name, const struct scan *scan,
                           range_list *ranges) {
    char *pattern = trimmed(name), *problem = NULL;
    struct scan search = *scan;
    search.filter = (struct filter){.ranges = ranges->items,
                                    .range_count = ranges->count,
                                    .names = (const char *const *)&pattern,
                                    .name_count = 1};
    range_list *by_track = ranges_of_zones(trace, &search), open = {0};
    for (uint32_t track = 0; track < trace_track_count(trace); track++) {
        for (size_t i = 0; i < by_track[track].count; i++)
            array_push(&open, by_track[track].items[i]);
        array_free(&by_track[track]);
    }
    ranges_intersect(ranges, &open);
    if (!ranges->count && !(problem = select_unknown_name(trace, pattern)))
        problem = format_text("--during: no zone named '%s' is open in the chosen time", pattern);
    array_free(&open);
    free(by_track);
    free(pattern);
    return problem;
}

static char *select_ranges(struct trace *trace, const struct selection *selection,
                           struct scan *scan) {
    range_list ranges = {0};
    if (!selection->from && !selection->to && !selection->frames && !selection->during)
        return NULL;
    char *problem = select_times(trace, selection, &ranges);
    if (!problem && selection->frames)
        problem = select_frames(trace, selection, scan, &ranges);
    if (!problem && !ranges.count)
        problem = copy_text("--frame lies outside --from and --to");
    if (!problem && selection->during)
        problem = select_during(trace, selection->during, scan, &ranges);
    scan->filter.ranges = ranges.items;
    scan->filter.range_count = ranges.count;
    return problem;
}

/* As the tables print one of several tracks of a name. */
static bool label_fits(const struct trace *trace, uint32_t id, const char *pattern) {
    const struct track *track = trace_track(trace, id);
    char *label = track_name_with_number(trace, id, track->name);
    bool fits = name_fits_in_process(trace_process(trace, track->process), label, pattern);
    free(label);
    return fits;
}

static bool track_fits(const struct trace *trace, uint32_t id, const char *pattern) {
    const struct track *track = trace_track(trace, id);
    uint64_t number;
    if (*pattern == '#' && parse_count(pattern + 1, &number) && number == id)
        return true;
    if (track->tid && parse_count(pattern, &number) && number == track->tid)
        return true;
    if (*pattern && pattern[strlen(pattern) - 1] == ')' && label_fits(trace, id, pattern))
        return true;
    return name_fits_in_process(trace_process(trace, track->process), track->name, pattern);
}

enum fit {
    NOT_KNOWN,
    ON_THE_WAY,
    FITS,
    DOES_NOT_FIT
};

/* A group brings its members. Each track is tried once, whatever the parents in the file say. */
static bool track_or_group_fits(const struct trace *trace, uint32_t id, const char *pattern,
                                uint8_t *fits) {
    uint32_t top = id;
    while (top != TRACE_NONE && fits[top] == NOT_KNOWN) {
        fits[top] = track_fits(trace, top, pattern) ? FITS : ON_THE_WAY;
        top = fits[top] == FITS ? top : trace_track(trace, top)->parent;
    }
    bool found = top != TRACE_NONE && fits[top] == FITS;
    for (; id != TRACE_NONE && fits[id] == ON_THE_WAY; id = trace_track(trace, id)->parent)
        fits[id] = found ? FITS : DOES_NOT_FIT;
    return found;
}

static char *no_such_track(const struct trace *trace, const char *pattern) {
    struct buffer message = {0};
    uint32_t count = trace_track_count(trace);
    buffer_printf(&message, "no track is named '%s'; the trace has%s", pattern,
                  count ? "" : " none");
    struct interner names = {0};
    uint32_t distinct = 0;
    for (uint32_t id = 0; id < count; id++) {
        const char *name = trace_track(trace, id)->name;
        if (intern_text(&names, name) == distinct && distinct++ < TRACKS_LISTED)
            buffer_printf(&message, "%s '%s'", id ? "," : "", name);
    }
    if (distinct > TRACKS_LISTED)
        buffer_printf(&message, " and %u more (see ztrace info)", distinct - TRACKS_LISTED);
    interner_free(&names);
    return buffer_string(&message);
}

static char *mark_tracks(const struct trace *trace, const char *text, bool *chosen) {
    char *pattern = trimmed(text);
    uint8_t *fits = allocate(trace_track_count(trace), sizeof *fits);
    bool found = false;
    for (uint32_t id = 0; id < trace_track_count(trace); id++)
        if (track_or_group_fits(trace, id, pattern, fits))
            found = chosen[id] = true;
    char *problem = found ? NULL : no_such_track(trace, pattern);
    free(fits);
    free(pattern);
    return problem;
}

static char *select_tracks(const struct trace *trace, struct patterns patterns,
                           struct filter *filter) {
    bool *chosen = allocate(trace_track_count(trace), sizeof *chosen);
    ARRAY(uint32_t) ids = {0};
    char *problem = NULL;
    for (size_t i = 0; i < patterns.count && !problem; i++)
        problem = mark_tracks(trace, patterns.items[i], chosen);
    for (uint32_t id = 0; id < trace_track_count(trace); id++)
        if (chosen[id])
            array_push(&ids, id);
    filter->tracks = ids.items;
    filter->track_count = ids.count;
    free(chosen);
    return problem;
}

static char *select_conditions(struct patterns texts, struct filter *filter) {
    struct condition *conditions = allocate(texts.count, sizeof *conditions);
    filter->conditions = conditions;
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = texts.items[i];
        size_t size = strcspn(text, "=");
        if (!text[size] || size == strspn(text, " \t") || strchr("<>!", text[size - 1]))
            return format_text("--where takes KEY=VALUE, not '%s'", text);
        const char *value = text + size + 1 + (text[size + 1] == '=');
        conditions[filter->condition_count++] =
            (struct condition){text_trimmed(text, size), trimmed(value)};
    }
    return NULL;
}

char *select_filter(struct trace *trace, const struct selection *selection, struct scan *scan) {
    const char **names = allocate(selection->names.count, sizeof *names);
    for (size_t i = 0; i < selection->names.count; i++)
        names[i] = trimmed(selection->names.items[i]);
    scan->filter = (struct filter){.names = names,
                                   .name_count = selection->names.count,
                                   .longer_than = selection->longer_than};
    char *problem = select_conditions(selection->conditions, &scan->filter);
    if (!problem)
        problem = select_tracks(trace, selection->tracks, &scan->filter);
    return problem ? problem : select_ranges(trace, selection, scan);
}

void select_free(struct filter *filter) {
    for (size_t i = 0; i < filter->name_count; i++)
        free((void *)filter->names[i]);
    for (size_t i = 0; i < filter->condition_count; i++) {
        free((void *)filter->conditions[i].key);
        free((void *)filter->conditions[i].value);
    }
    free((void *)filter->names);
    free((void *)filter->conditions);
    free((void *)filter->tracks);
    free((void *)filter->ranges);
    *filter = (struct filter){0};
}

char *select_unknown_name(const struct trace *trace, const char *pattern) {
    struct suggestion meant = {.typed = pattern};
    for (uint32_t id = 1; id < trace_site_count(trace); id++)
        if (glob_match(pattern, trace_site(trace, id)->name))
            return NULL;
    for (uint32_t id = 1; id < trace_site_count(trace); id++)
        suggestion_offer(&meant, trace_site(trace, id)->name);
    if (meant.best)
        return format_text("nothing is named '%s'; did you mean '%s'?", pattern, meant.best);
    return format_text("nothing is named '%s'; * stands for any text", pattern);
}
