/* Gives a search the zones of a custom, GPU or span track. */
#ifndef TOOL_READ_REPLAY_H
#define TOOL_READ_REPLAY_H

#include "tool/read/workspace.h"

void replay_placed_zones(struct workspace *work, uint32_t track);

#endif
