/* Weighted stacks, for the folded and pprof exports. */
#ifndef TOOL_EXPORT_PROFILE_H
#define TOOL_EXPORT_PROFILE_H

#include "tool/base/map.h"
#include "tool/export/export.h"

/* Names are never empty, and safe to print on a terminal. */
struct profile_frame {
    uint32_t name, file; /* in profile.texts */
    uint32_t line;
};

/* Node 0 is the root, which has no frame and no weight. The figures are the node's own, without
 * those of the nodes under it. */
struct profile_node {
    uint32_t parent, frame, depth;
    uint64_t count;
    int64_t weight; /* nanoseconds or bytes */
};

struct profile {
    struct interner texts; /* text 0 is the empty one */
    ARRAY(struct profile_frame) frames;
    ARRAY(struct profile_node) nodes;
};

/* Without `by_line`, frames are told apart by name alone. */
struct profile profile_collect(struct export *export, bool by_line);
void profile_free(struct profile *profile);

#endif
