/* Gives a search the zones of a custom, GPU or span track. */
#ifndef TOOL_READ_REPLAY_H
#define TOOL_READ_REPLAY_H

#include "tool/read/workspace.h"

/* Visits those that overlap the search's ranges, in order of start. No zone passes a condition. */
void each_placed_zone(const struct search *search, uint32_t track,
                      void (*visit)(void *context, const struct placed_zone *zone), void *context);

void replay_placed_zones(struct workspace *work, uint32_t track);

#endif
