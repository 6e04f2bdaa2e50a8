/* Looks ahead, so that a zone is known at its begin for what it will turn out to be: renamed, never
 * properly ended, matching a condition, or (for steps) long enough and in range. Chunks with none
 * of this cost nothing. The others are gone through twice, and decoded twice if they decide the
 * fate of a zone that began in an earlier one. */
#ifndef TOOL_READ_FATES_H
#define TOOL_READ_FATES_H

#include "tool/read/plan.h"

/* Finds the fates of the zones that outlive a chunk. Call it once, before loading. */
void foresee_plan(struct plan *plan, struct loader *loader, struct loaded *scratch);

/* load_chunk, with fates if any zone has one. Several threads may load from one plan. */
void load_planned(const struct plan *plan, size_t index, struct loader *loader,
                  struct loaded *loaded);

/* For the zone at this level among those that a chunk carries over a gap. */
struct fate carried_fate(const struct plan *plan, size_t index, uint64_t level, int64_t start);

static inline uint16_t flags_of_end(unsigned kind) {
    return kind == ZTRACE__END_SKIPPED ? ZONE_SKIPPED
           : kind == ZTRACE__END_LOST  ? ZONE_UNFINISHED
                                       : 0;
}

#endif
