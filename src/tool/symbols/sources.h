/* Source files that came in packed traces. */
#ifndef TOOL_SYMBOLS_SOURCES_H
#define TOOL_SYMBOLS_SOURCES_H

#include "tool/symbols/symbols.h"

/* Takes over the text. The path is the store's, and its lock is held. */
void sources_embed(struct source source);

#endif
