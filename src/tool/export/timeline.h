/* Turns a trace into rows and marks (writer.h). Shared by these files alone:
 *
 *   rows.c       makes each row when it is first needed, and keeps names and ids apart
 *   timeline.c   walks each track's zones
 *   events.c     what each other kind of event on a track becomes
 *   flows.c      arrows
 *   replays.c    frames, locks and memory, which take events from many tracks
 *
 * Whatever is not a zone has a category that starts with "ztrace.". */
#ifndef TOOL_EXPORT_TIMELINE_H
#define TOOL_EXPORT_TIMELINE_H

#include "tool/base/map.h"
#include "tool/export/sorter.h"
#include "tool/export/writer.h"

/* Rows that go with a track. */
enum side {
    SIDE_TRACER,
    SIDE_FIBERS,
    SIDE_CPU,
    SIDE_SAMPLES,
    SIDE_LOCKS,
    SIDE_COUNT
};

struct row_state {
    struct row row;
    uint32_t process;
    ARRAY(struct lane {
        struct row_state *row;
        int64_t busy_until;
    })
    lanes;
    char *open_name; /* of the one slice that a side row has open, else NULL */
    const char *open_category;
    int64_t open_since;
};

struct track_rows {
    struct row_state *own, *sides[SIDE_COUNT];
    ARRAY(struct row_state *) deeper;
};

struct open_zone {
    struct row_state *row; /* NULL while its lane is free */
    uint32_t site;
    struct arguments arguments;
};

struct timeline {
    struct export *export;
    struct trace *trace;
    struct writer *writer;
    int64_t origin;

    ARRAY(struct row_state *) rows;
    struct row_state **processes;
    struct track_rows *tracks;
    struct interner names;
    struct map name_uses, counters, taken_ids;
    uint32_t spare_ids;

    uint32_t track;                /* the one being walked */
    ARRAY(struct open_zone) zones; /* by depth, or by lane */
    size_t depth;

    struct sorter flow_points; /* those that are still to be written */

    struct buffer text;
    struct arguments arguments; /* for the next slice or instant that is not a zone */
};

/* rows.c */
void rows_start(struct timeline *timeline);
void rows_free(struct timeline *timeline);
struct row_state *track_row(struct timeline *timeline, uint32_t track);
struct row_state *deeper_row(struct timeline *timeline, uint32_t track, size_t depth);
struct row_state *side_row(struct timeline *timeline, uint32_t track, enum side side);
struct row_state *lane_row(struct timeline *timeline, struct row_state *first, size_t lane);
struct row_state *free_lane(struct timeline *timeline, struct row_state *first,
                            struct time_range range);
struct row_state *new_process_row(struct timeline *timeline, uint32_t process, enum row_kind kind,
                                  const char *name, uint64_t unit);

/* timeline.c. The last two take timeline->arguments along, and clear them. */
void put_mark(struct timeline *timeline, const struct row_state *row, struct mark *mark);
void start_pass(struct timeline *timeline, const struct row_state *row);
struct row_state *innermost_row(struct timeline *timeline);
void put_with_arguments(struct timeline *timeline, const struct row_state *row, struct mark mark);
void put_slice(struct timeline *timeline, struct row_state *first, struct time_range range,
               struct mark mark);

static inline struct mark named_mark(const char *category, const char *name) {
    return (struct mark){.category = category, .name = name, .name_size = strlen(name)};
}

/* events.c */
bool is_stack_sample(const struct timeline *timeline, const struct event *event);
uint64_t track_event_kinds(void);
void put_event(struct timeline *timeline, const struct event *event);
void close_sides(struct timeline *timeline);
void put_counter(struct timeline *timeline, const struct row_state *row, int64_t time,
                 enum argument_type type, uint64_t bits);

/* flows.c */
void find_flows(struct timeline *timeline);
void put_flow(struct timeline *timeline, const struct event *event);
void put_submitted(struct timeline *timeline, const struct row_state *row,
                   const struct step *begin);

/* replays.c */
void put_frames(struct timeline *timeline);
void put_locks(struct timeline *timeline);
void put_memory(struct timeline *timeline);

#endif
