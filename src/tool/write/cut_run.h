/* A run of a cut: a new one, whose ticks are nanoseconds, and that defines only what it uses. */
#ifndef TOOL_WRITE_CUT_RUN_H
#define TOOL_WRITE_CUT_RUN_H

#include "tool/write/parts.h"

struct cut_run {
    struct trace *trace;
    struct writer *writer;
    const struct run *source; /* NULL until something of it is kept */
    address_list *addresses;
    uint32_t number;
    struct map sites, frames, defined;
    bool has_crossing_zones;
};

/* `span` is from the first range's start to the last one's end. */
void cut_run_begin(struct cut_run *run, const struct run *source, struct time_range span);
void cut_run_end(struct cut_run *run, struct time_range span);

uint64_t cut_ticks(const struct cut_run *run, int64_t time);

/* Each returns the cut's id, and writes the definition if it is the first use. Sites past the
 * format's limit are 0. */
uint32_t cut_site(struct cut_run *run, uint32_t site);
uint32_t cut_custom_track(struct cut_run *run, uint32_t track);

static inline uint32_t cut_stream(uint32_t track) {
    return track == TRACE_NONE ? 0 : track + 1;
}

/* Sets the event's frames, in room for ZTRACE__MAX_FRAMES. */
void cut_stack(struct cut_run *run, uint32_t stack, uint64_t *frames, struct raw_event *event);

#endif
