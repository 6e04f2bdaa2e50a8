/* Makes zones of the calls that place them on custom, GPU and span tracks. A zone waits here only
 * until the last call about it has come. */
#include "tool/base/units.h"
#include "tool/read/arrange.h"
#include "tool/read/merge.h"
#include "tool/read/notes.h"

/* Each is known by its number: its index + 1. */
struct waiting_zone {
    struct placed_zone zone;
    uint32_t track;
    uint32_t next;    /* the open zone that it hides, or the next unused */
    uint32_t awaited; /* calls: its end, and the times of its queries */
};

struct placer {
    struct trace *trace;
    struct run *run;
    struct arranger arranger;
    ARRAY(struct waiting_zone) waiting;
    uint32_t unused;
    struct map innermost, spans; /* an open zone's number, by track and by id */
    struct map queries;          /* a zone's number * 2, + 1 for its end */
    uint64_t begun, unmatched, untimed;
};

static uint32_t span_track(struct placer *placer) {
    struct run *run = placer->run;
    if (run->span_track == TRACE_NONE)
        run->span_track = add_track(placer->trace, run, TRACK_SPANS, "async spans");
    return run->span_track;
}

static struct waiting_zone *waiting_at(const struct placer *placer, uint64_t number) {
    return &placer->waiting.items[number - 1];
}

static struct placed_zone zone_of_call(struct placer *placer, const struct event *call,
                                       int64_t start, uint64_t id) {
    ztrace__text name = ztrace__text_of(call->text, call->text_size);
    placer->trace->placed_room--;
    return (struct placed_zone){.start = start,
                                .end = start,
                                .called_at = call->time,
                                .id = id,
                                .order = ++placer->begun,
                                .site = site_renamed(placer->trace, call->site, name),
                                .stack = call->stack,
                                .caller = call->track,
                                .caller_site = call->zone_site,
                                .flags = ZONE_UNFINISHED};
}

/* `open` is the number of the innermost open zone, and becomes this one's. */
static uint64_t begin_zone(struct placer *placer, uint32_t track, uint64_t *open,
                           struct placed_zone zone) {
    if (!placer->unused) {
        array_push(&placer->waiting, (struct waiting_zone){0});
        placer->unused = (uint32_t)placer->waiting.count;
    }
    uint32_t number = placer->unused;
    placer->unused = waiting_at(placer, number)->next;
    *waiting_at(placer, number) = (struct waiting_zone){zone, track, (uint32_t)*open, 1};
    return *open = number;
}

/* One call that the zone awaited has come, or never will. */
static void release(struct placer *placer, uint64_t number) {
    struct waiting_zone *waiting = waiting_at(placer, number);
    if (--waiting->awaited)
        return;
    if (waiting->zone.flags & PLACED_NO_START)
        placer->untimed++;
    else
        arranger_add(&placer->arranger, waiting->track, &waiting->zone);
    waiting->next = placer->unused;
    placer->unused = (uint32_t)number;
}

/* Returns the number of the zone that ends, or 0. */
static uint64_t leave_zone(struct placer *placer, struct map *open, uint64_t key) {
    uint64_t number = map_get(open, key);
    placer->unmatched += !number;
    if (number && waiting_at(placer, number)->next)
        *map_at(open, key) = waiting_at(placer, number)->next;
    else
        map_remove(open, key);
    return number;
}

static void end_zone(struct placer *placer, uint64_t number, int64_t end) {
    if (!number)
        return;
    waiting_at(placer, number)->zone.end = end;
    waiting_at(placer, number)->zone.flags &= (uint16_t)~ZONE_UNFINISHED;
    release(placer, number);
}

/* A query that is used again will never give its earlier time. */
static void await_query(struct placer *placer, uint64_t key, uint64_t number, bool is_end) {
    uint64_t *query = map_at(&placer->queries, key), earlier = *query;
    *query = number * 2 + is_end;
    waiting_at(placer, number)->awaited++;
    if (earlier)
        release(placer, earlier / 2);
}

static void take_gpu_time(struct placer *placer, uint64_t key, uint64_t ticks) {
    uint64_t query = map_get(&placer->queries, key);
    int64_t time = (int64_t)ZTRACE__MIN(ticks, TICKS_LIMIT);
    map_remove(&placer->queries, key);
    if (query % 2) {
        end_zone(placer, query / 2, time);
    } else if (query) {
        waiting_at(placer, query / 2)->zone.start = time;
        waiting_at(placer, query / 2)->zone.flags &= (uint16_t)~PLACED_NO_START;
        release(placer, query / 2);
    }
}

static void take_gpu_call(struct placer *placer, uint32_t track, const struct event *call) {
    uint64_t query = event_value(call, 1), key = ztrace__mix(ztrace__mix(0, track), query), number;
    if (call->kind == ZTRACE__GPU_BEGIN) {
        struct placed_zone zone = zone_of_call(placer, call, 0, query);
        zone.flags |= PLACED_NO_START | PLACED_ON_GPU_CLOCK;
        number = begin_zone(placer, track, map_at(&placer->innermost, track), zone);
        await_query(placer, key, number, false);
    } else if (call->kind == ZTRACE__GPU_TIME) {
        take_gpu_time(placer, key, event_value(call, 2));
    } else if (call->kind == ZTRACE__GPU_CALIBRATE) {
        arranger_calibrate(&placer->arranger, track, query, event_value(call, 2));
    } else if ((number = leave_zone(placer, &placer->innermost, track))) {
        if (waiting_at(placer, number)->zone.flags & PLACED_ON_GPU_CLOCK)
            await_query(placer, key, number, true);
        release(placer, number);
    }
}

static void take_whole_zone(struct placer *placer, const struct event *event) {
    const struct run *run = placer->run;
    uint64_t id = event_value(event, ZTRACE__PLACED_TRACK);
    uint32_t track = id ? track_of_custom(run, id) : span_track(placer);
    if (track == TRACE_NONE)
        return;
    struct placed_zone zone =
        zone_of_call(placer, event, event->time, event_value(event, ZTRACE__PLACED_ID));
    zone.end += (int64_t)ZTRACE__MIN(event_value(event, ZTRACE__PLACED_DURATION), MONOTONIC_LIMIT);
    zone.flags =
        event_value(event, ZTRACE__PLACED_UNFINISHED) ? ZONE_UNFINISHED | PLACED_HAS_END : 0;
    zone.called_at -= (int64_t)event_value(event, ZTRACE__PLACED_LEAD) % (int64_t)MONOTONIC_LIMIT;
    zone.caller = track_of_stream(run, event_value(event, ZTRACE__PLACED_STREAM));
    zone.caller_site = site_of(placer->trace, run, event_value(event, ZTRACE__PLACED_INSIDE));
    arranger_add(&placer->arranger, track, &zone);
}

static bool take_call(void *context, const struct event *call) {
    struct placer *placer = context;
    uint64_t first = event_value(call, 0);
    uint32_t track = (uint32_t)first;
    int64_t time = (int64_t)event_value(call, 1);
    if (call->kind == ZTRACE__PLACED_ZONE)
        take_whole_zone(placer, call);
    else if (call->kind == ZTRACE__SPAN_BEGIN)
        begin_zone(placer, span_track(placer), map_at(&placer->spans, first),
                   zone_of_call(placer, call, call->time, first));
    else if (call->kind == ZTRACE__SPAN_END)
        end_zone(placer, leave_zone(placer, &placer->spans, first), call->time);
    else if (track == TRACE_NONE)
        placer->unmatched++;
    else if (call->kind == ZTRACE__TRACK_BEGIN)
        begin_zone(placer, track, map_at(&placer->innermost, track),
                   zone_of_call(placer, call, time, 0));
    else if (call->kind == ZTRACE__TRACK_END)
        end_zone(placer, leave_zone(placer, &placer->innermost, track), time);
    else
        take_gpu_call(placer, track, call);
    return placer->trace->placed_room != 0;
}

static void note_problems(const struct placer *placer) {
    const struct process *process = &placer->run->process;
    const struct {
        uint64_t count;
        const char *what;
    } problems[] = {
        {run_may_lose_history(placer->run) ? 0 : placer->unmatched,
         "ends on custom, GPU or span tracks that had no begin"},
        {placer->arranger.backwards,
         "zones that were given an end before their start, and have no length"},
        {process->running ? 0 : placer->untimed, "GPU zones left out, as their times never came"}};
    for (size_t i = 0; i < ZTRACE__COUNT(problems); i++)
        if (problems[i].count)
            add_passing_note(placer->trace, "%s: %s: %s", process->path, problems[i].what,
                             show_count(problems[i].count).text);
    if (!placer->trace->placed_room)
        add_passing_note(placer->trace,
                         "%s has more zones on custom, GPU and span tracks than a file of its size "
                         "may; the later ones are left out",
                         process->path);
}

void place_zones(struct trace *trace, struct run *run) {
    struct placer placer = {.trace = trace, .run = run, .arranger = {.trace = trace, .run = run}};
    if (trace->placed_room)
        merge_run(trace, run, PLACING_KINDS, take_call, &placer);
    for (size_t number = 1; number <= placer.waiting.count; number++)
        while (waiting_at(&placer, number)->awaited)
            release(&placer, number);
    array_free(&placer.waiting);
    map_free(&placer.innermost);
    map_free(&placer.spans);
    map_free(&placer.queries);
    arranger_finish(&placer.arranger);
    note_problems(&placer);
}
