#include "tool/analyse/frames.h"

#include "tool/base/map.h"
#include "tool/base/text.h"

struct search {
    const struct trace *trace;
    struct frames frames;
    struct interner names;
    struct map numbers; /* process and name -> 1 + the series' index */
};

static struct frame_series *series_of(struct search *search, const struct event *event) {
    const char *name = trace_site(search->trace, event->site)->name;
    uint32_t process = trace_track(search->trace, event->track)->process;
    uint64_t *number =
        map_at(&search->numbers, pair_key(process, intern_text(&search->names, name)));
    if (!*number) {
        array_push(&search->frames.series,
                   (struct frame_series){.name = name, .process = process, .track = event->track});
        *number = search->frames.series.count;
    }
    return &search->frames.series.items[*number - 1];
}

/* A frame that was under way at a pause may be any number of frames. */
static void forget_open_frames(struct search *search, uint32_t process) {
    for (size_t i = 0; i < search->frames.series.count; i++)
        if (search->frames.series.items[i].process == process)
            search->frames.series.items[i].open = false;
}

static bool add_mark(void *context, const struct event *event) {
    struct search *search = context;
    if (event->kind == ZTRACE__RESUMED) {
        forget_open_frames(search, trace_track(search->trace, event->track)->process);
        return true;
    }
    struct frame_series *series = series_of(search, event);
    if (series->open && event->kind != ZTRACE__FRAME_BEGIN)
        array_push(&series->frames, (struct time_range){series->open_since, event->time});
    series->open = event->kind != ZTRACE__FRAME_END;
    series->open_since = event->time;
    return true;
}

struct frames frames_find(struct trace *trace, const struct scan *scan) {
    struct search search = {.trace = trace};
    uint64_t kinds =
        KIND_BIT(ZTRACE__FRAME) | KIND_BIT(ZTRACE__FRAME_BEGIN) | KIND_BIT(ZTRACE__FRAME_END);
    struct scan marks = scan_unfiltered(scan, &search, kinds | KIND_BIT(ZTRACE__RESUMED));
    if (trace_kinds(trace) & kinds)
        scan_events(trace, &marks, add_mark);
    interner_free(&search.names);
    map_free(&search.numbers);
    return search.frames;
}

void frames_free(struct frames *frames) {
    for (size_t i = 0; i < frames->series.count; i++)
        array_free(&frames->series.items[i].frames);
    array_free(&frames->series);
}

const char *frame_series_name(const struct frame_series *series) {
    return *series->name ? series->name : "main";
}

static char *no_such_series(const struct frames *frames, const char *pattern) {
    struct buffer message = {0};
    for (size_t i = 0; i < frames->series.count && message.size < 200; i++)
        if (frames->series.items[i].frames.count)
            buffer_printf(&message, " '%s'", frame_series_name(&frames->series.items[i]));
    char *problem =
        message.size ? format_text("no series of frames is named '%s'; the trace has%s", pattern,
                                   buffer_string(&message))
                     : copy_text("the trace has no whole frame: call ZTRACE_FRAME() once a frame");
    buffer_free(&message);
    return problem;
}

static bool is_preferred(const struct frame_series *a, const struct frame_series *b) {
    return !*a->name != !*b->name ? !*a->name : a->frames.count > b->frames.count;
}

const struct frame_series *frames_choose(const struct trace *trace, const struct frames *frames,
                                         const char *pattern, char **problem) {
    const struct frame_series *best = NULL;
    char *wanted = pattern ? text_trimmed(pattern, strlen(pattern)) : copy_text("*");
    for (size_t i = 0; i < frames->series.count; i++) {
        const struct frame_series *series = &frames->series.items[i];
        if (series->frames.count && (!best || is_preferred(series, best)) &&
            name_fits_in_process(trace_process(trace, series->process), frame_series_name(series),
                                 wanted))
            best = series;
    }
    *problem = best ? NULL : no_such_series(frames, wanted);
    free(wanted);
    return best;
}
