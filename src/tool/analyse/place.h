/* The one line of source that an event is charged to. */
#ifndef TOOL_ANALYSE_PLACE_H
#define TOOL_ANALYSE_PLACE_H

#include "tool/base/map.h"
#include "tool/read/trace.h"

struct place {
    const char *function, *file; /* empty if unknown */
    uint32_t line;
};

/* The user's own line in the stack if there is a stack, else the site's. */
struct place place_of(const struct trace *trace, uint32_t site, uint32_t stack);

/* The same number for equal places with the same owner. */
uint32_t place_intern(struct interner *keys, uint32_t owner, const struct place *place);

#endif
