/* Runs llvm-symbolizer, else addr2line. Called under the store's lock. */
#ifndef TOOL_SYMBOLS_SYMBOLIZER_H
#define TOOL_SYMBOLS_SYMBOLIZER_H

#include "tool/symbols/binaries.h"
#include "tool/symbols/store.h"

/* The one that will be run, or NULL if neither is installed. */
const char *symbolizer_name(void);

struct answers {
    ARRAY(struct raw_location) places;
    ARRAY(size_t) ends; /* where each address's places end */
};

/* Returns false unless every address got an answer, which may be one empty place. */
bool symbolizer_run(const struct binary *binary, const uint64_t *addresses, size_t count,
                    struct answers *answers);

#endif
