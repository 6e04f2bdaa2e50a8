/* The tables of struct locks, while the replay fills them. A lock's name and rows are final once it
 * has ended, so those that cannot reach the top of a table are dropped along the way. */
#ifndef TOOL_ANALYSE_LOCK_TALLY_H
#define TOOL_ANALYSE_LOCK_TALLY_H

#include "tool/analyse/locks.h"
#include "tool/base/map.h"

/* Set the first three; the rest start as zero. */
struct lock_tally {
    const struct filter *filter;
    size_t rows;
    bool keeps_every_lock;

    struct locks result;
    struct locks open; /* rows not yet in the result, and the locks that ended since any moved */
    struct interner site_keys, blame_keys;
    size_t patience; /* more locks that may end before rows move again */
};

/* Each finds or adds a row, which is valid until the next call to the tally. */
struct lock_site *tally_site(struct lock_tally *tally, uint32_t lock, struct lock_place place);
struct lock_blame *tally_blame(struct lock_tally *tally, const struct lock_blame *parties);

/* Takes over the name. Every lock must end before tally_finish. */
void tally_end_lock(struct lock_tally *tally, struct lock lock);
struct locks tally_finish(struct lock_tally *tally);

#endif
