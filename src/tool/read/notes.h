/* What the reader has to tell the user. Any thread may add a note. */
#ifndef TOOL_READ_NOTES_H
#define TOOL_READ_NOTES_H

#include "tool/read/model.h"

/* Does nothing if the same has been said. */
void add_note(struct trace *trace, const char *format, ...) ZTRACE__PRINTF(2, 3);

/* A note that holds only until the trace is refreshed. */
void add_passing_note(struct trace *trace, const char *format, ...) ZTRACE__PRINTF(2, 3);
void forget_passing_notes(struct trace *trace);

enum fault {
    FAULT_SKIPPED,
    FAULT_STRAY,
    FAULT_LEFT_OPEN
};

static inline void count_fault(struct map *faults, enum fault fault, uint32_t site,
                               uint64_t count) {
    *map_at(faults, pair_key(fault, site)) += count;
}

/* Names the sites of the faults that one scan counted. The largest count of any scan stands. */
void note_faults(struct trace *trace, const struct map *faults);

#endif
