/* Puts a run's placed zones, which may come in any order, in order of start on their tracks.
 *
 * They are sorted a block at a time, and the blocks merged. A block is in memory only while the
 * merge is within its times, so memory depends on how far out of order the zones came, and not on
 * how many there are. */
#ifndef TOOL_READ_ARRANGE_H
#define TOOL_READ_ARRANGE_H

#include "tool/read/model.h"

/* All zero at first, but for the trace and the run. */
struct arranger {
    struct trace *trace;
    struct run *run;
    struct map piles; /* by track, and whether its times are a GPU's */
    size_t loose;     /* zones that are in no block yet */
    struct block_packer packer;
    struct spill spill;
    uint64_t backwards; /* zones that were given an end before their start */
};

void arranger_add(struct arranger *arranger, uint32_t track, const struct placed_zone *zone);

/* `time` is on the timeline. */
void arranger_calibrate(struct arranger *arranger, uint32_t track, uint64_t gpu_ns, uint64_t time);

/* Gives the run's tracks their blocks and extents, and frees the rest. */
void arranger_finish(struct arranger *arranger);

#endif
