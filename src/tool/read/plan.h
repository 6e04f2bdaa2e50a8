/* Which of a stream's chunks a search must decode: those that it wants, and those that hold the
 * begins, annotations and ends of the zones open across them. The summaries tell which they are. */
#ifndef TOOL_READ_PLAN_H
#define TOOL_READ_PLAN_H

#include "tool/read/load.h"
#include "tool/read/search.h"

/* Levels count open zones from the outermost, 0. */
struct planned_chunk {
    const struct chunk *chunk;
    uint64_t floor;   /* zones from this level up ended in the chunks passed over before it */
    uint64_t lasting; /* of the zones open after it, those below this level never end */
    bool has_fates;   /* some for zones that it leaves open */
};

struct plan {
    const struct search *search;
    const struct run *run;
    ARRAY(struct planned_chunk) chunks;
    uint64_t last_floor;
    ARRAY(struct fate) fates; /* of zones that outlive the chunk that begins them */
    struct map fate_indexes;
};

/* `all_in_range` wants chunks even if they hold none of the search's kinds. */
void plan_stream(struct plan *plan, const struct search *search, const struct run *run,
                 const struct stream *stream, bool all_in_range);
void plan_free(struct plan *plan);

#endif
