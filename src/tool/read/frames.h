/* The trace's modules, frames and stacks, and each run's ids for them. */
#ifndef TOOL_READ_FRAMES_H
#define TOOL_READ_FRAMES_H

#include "tool/read/model.h"

void frames_start(struct trace *trace);
void define_module(struct trace *trace, struct run *run, const ztrace__entry *entry);
void define_code(struct run *run, const ztrace__entry *entry);

/* Makes generated code ready for frame_of. */
void settle_code(struct run *run);

/* An index of trace->frames, for a frame as the run wrote it at about `ticks`. */
uint32_t frame_of(struct trace *trace, struct run *run, uint64_t frame, uint64_t ticks);

/* Defines the pending stacks, once modules and sites are known. */
void settle_stacks(struct trace *trace, struct run *run);

/* 0 if its definition is lost. */
static inline uint32_t stack_of(const struct run *run, uint32_t dictionary, uint64_t index) {
    return (uint32_t)map_get(&run->stacks, pair_key(dictionary, (uint32_t)index));
}

#endif
