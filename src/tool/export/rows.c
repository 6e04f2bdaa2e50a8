#include "tool/export/timeline.h"

enum {
    FIRST_SPARE_ID = 1000000000 /* far above the ids that systems give */
};

void rows_start(struct timeline *timeline) {
    timeline->processes =
        allocate(trace_process_count(timeline->trace), sizeof *timeline->processes);
    timeline->tracks = allocate(trace_track_count(timeline->trace), sizeof *timeline->tracks);
}

void rows_free(struct timeline *timeline) {
    for (size_t i = 0; i < timeline->rows.count; i++) {
        array_free(&timeline->rows.items[i]->lanes);
        free(timeline->rows.items[i]);
    }
    for (uint32_t track = 0; track < trace_track_count(timeline->trace); track++)
        array_free(&timeline->tracks[track].deeper);
    array_free(&timeline->rows);
    free((void *)timeline->processes);
    free(timeline->tracks);
    interner_free(&timeline->names);
    map_free(&timeline->name_uses);
    map_free(&timeline->counters);
    map_free(&timeline->taken_ids);
}

/* Readers know processes and threads by id alone, but hosts, containers and exec repeat ids. */
static uint32_t unique_id(struct timeline *timeline, uint32_t wanted) {
    if (wanted && wanted < FIRST_SPARE_ID && !(*map_at(&timeline->taken_ids, wanted))++)
        return wanted;
    return FIRST_SPARE_ID + ++timeline->spare_ids;
}

/* Perfetto shows a process's tracks of one name as one, so a repeat becomes "name (2)". */
static const char *unique_name(struct timeline *timeline, uint32_t process, const char *name) {
    uint32_t id = intern_text(&timeline->names, *name ? name : "unnamed");
    for (uint64_t uses; (uses = ++*map_at(&timeline->name_uses, pair_key(process, id))) > 1;) {
        char *numbered =
            format_text("%s (%llu)", interned_text(&timeline->names, id), (unsigned long long)uses);
        id = intern_text(&timeline->names, numbered);
        free(numbered);
    }
    return interned_text(&timeline->names, id);
}

static struct row_state *add_row(struct timeline *timeline, uint32_t process, struct row row) {
    struct row_state *state = allocate(1, sizeof *state);
    array_push(&timeline->rows, state);
    row.id = (uint32_t)timeline->rows.count;
    row.tid = row.kind == ROW_SLICES ? unique_id(timeline, 0) : row.tid;
    state->row = row;
    state->process = process;
    timeline->writer->add_row(timeline->writer, &state->row);
    return state;
}

static struct row_state *process_row(struct timeline *timeline, uint32_t id) {
    const struct process *process = trace_process(timeline->trace, id);
    if (!timeline->processes[id]) {
        uint32_t pid = unique_id(timeline, process->pid);
        struct row row = {.kind = ROW_PROCESS, .pid = pid, .name = process->name};
        timeline->processes[id] = add_row(timeline, id, row);
    }
    return timeline->processes[id];
}

static struct row_state *child_row(struct timeline *timeline, const struct row_state *parent,
                                   enum row_kind kind, const char *name, uint64_t unit) {
    struct row row = {.kind = kind, .parent = parent->row.id, .pid = parent->row.pid, .unit = unit};
    row.name = unique_name(timeline, parent->process, name);
    return add_row(timeline, parent->process, row);
}

struct row_state *new_process_row(struct timeline *timeline, uint32_t process, enum row_kind kind,
                                  const char *name, uint64_t unit) {
    return child_row(timeline, process_row(timeline, process), kind, name, unit);
}

/* The main thread is the one with the process's id; the process's row notes that it is taken. */
static struct row_state *thread_row(struct timeline *timeline, const struct track *track) {
    struct row *process = &process_row(timeline, track->process)->row;
    struct row row = {
        .kind = ROW_THREAD, .parent = process->id, .pid = process->pid, .name = track->name};
    if (!process->tid && track->tid == trace_process(timeline->trace, track->process)->pid)
        row.tid = process->tid = process->pid;
    else
        row.tid = unique_id(timeline, track->tid);
    return add_row(timeline, track->process, row);
}

static struct row_state *new_track_row(struct timeline *timeline, const struct track *track) {
    if (track->kind == TRACK_THREAD)
        return thread_row(timeline, track);
    if (track->parent == TRACE_NONE)
        return new_process_row(timeline, track->process, ROW_SLICES, track->name, 0);
    return child_row(timeline, timeline->tracks[track->parent].own, ROW_SLICES, track->name, 0);
}

/* Groups come first, outermost first; with a list, as they may nest to any depth. */
struct row_state *track_row(struct timeline *timeline, uint32_t track) {
    ARRAY(uint32_t) missing = {0};
    for (uint32_t at = track; at != TRACE_NONE && !timeline->tracks[at].own;
         at = trace_track(timeline->trace, at)->parent)
        array_push(&missing, at);
    while (missing.count) {
        uint32_t at = missing.items[--missing.count];
        timeline->tracks[at].own = new_track_row(timeline, trace_track(timeline->trace, at));
    }
    array_free(&missing);
    return timeline->tracks[track].own;
}

static struct row_state *new_side_row(struct timeline *timeline, uint32_t track, const char *what) {
    const struct row_state *own = track_row(timeline, track);
    char *name = format_text("%s: %s", own->row.name, what);
    struct row_state *row = child_row(timeline, own, ROW_SLICES, name, 0);
    free(name);
    return row;
}

struct row_state *side_row(struct timeline *timeline, uint32_t track, enum side side) {
    static const char *const names[SIDE_COUNT] = {"ztrace", "fibers", "on CPU", "samples", "locks"};
    struct row_state **row = &timeline->tracks[track].sides[side];
    if (!*row)
        *row = new_side_row(timeline, track, names[side]);
    return *row;
}

struct row_state *deeper_row(struct timeline *timeline, uint32_t track, size_t depth) {
    struct track_rows *rows = &timeline->tracks[track];
    while (rows->deeper.count < depth / TIMELINE_MAX_DEPTH) {
        char *what = format_text("from depth %zu", (rows->deeper.count + 1) * TIMELINE_MAX_DEPTH);
        struct row_state *row = new_side_row(timeline, track, what);
        array_push(&rows->deeper, row);
        free(what);
    }
    return rows->deeper.items[depth / TIMELINE_MAX_DEPTH - 1];
}

/* Slices that cross must be on different rows. These share a name, to be shown as one. */
struct row_state *lane_row(struct timeline *timeline, struct row_state *first, size_t lane) {
    while (first->lanes.count <= lane) {
        struct row_state *row =
            first->lanes.count ? add_row(timeline, first->process, first->row) : first;
        array_push(&first->lanes, (struct lane){row, INT64_MIN});
    }
    return first->lanes.items[lane].row;
}

struct row_state *free_lane(struct timeline *timeline, struct row_state *first,
                            struct time_range range) {
    size_t lane = 0;
    while (lane < first->lanes.count && first->lanes.items[lane].busy_until > range.from)
        lane++;
    struct row_state *row = lane_row(timeline, first, lane);
    first->lanes.items[lane].busy_until = range.to;
    return row;
}
