/* Goes through one stream's planned chunks in order, and gives the search what passes its filter.
 * Zones and steps go to the workspace's batch. Events go to `events`, and the walk pauses when that
 * is full, to be taken up again with the same chunk. */
#ifndef TOOL_READ_WALK_H
#define TOOL_READ_WALK_H

#include "tool/read/fates.h"
#include "tool/read/nest.h"

enum {
    CONVERTED_VALUES = 3
};

struct walker {
    struct workspace *work;
    const struct run *run;
    uint32_t track;
    struct plan plan;
    size_t next; /* in the plan */
    bool entering, in_chunk, after_damage;
    bool is_side; /* a kernel stream, whose thread's walker applies the conditions */
    struct event_cursor cursor;
    uint64_t converted[CONVERTED_VALUES]; /* the values of the event being taken */
    int64_t now;
    struct nest nest;
    struct merger *side;
    const struct event *side_event;
    struct buffer events; /* packed */
    size_t event_room;
};

void walker_start(struct walker *walker, struct workspace *work, const struct run *run,
                  const struct stream *stream);

/* Takes plan.chunks[next], and moves `next` on unless it paused. */
void walk_chunk(struct walker *walker, const struct loaded *loaded);

/* After the last chunk. Returns false if it paused. */
bool walker_finish(struct walker *walker);
void walker_free(struct walker *walker);

#endif
