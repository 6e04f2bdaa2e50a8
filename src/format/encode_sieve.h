/* Leaves out zones that are too short, with their annotations. It works on a copy of a chunk's
 * records, where it turns those into entries, which the encoder passes over. A short zone that
 * spans two chunks stays, and is hidden by the reader. */
#ifndef ZTRACE__ENCODE_SIEVE_H
#define ZTRACE__ENCODE_SIEVE_H

#include "format/columns.h"
#include "format/kinds.h"
#include "format/live.h"

typedef struct ztrace__sieve {
    uint64_t least; /* in ticks */
    size_t size, pending_count;
    struct {
        uint64_t *word, start;       /* start: 0 for an annotation */
    } pending[ZTRACE__COLUMN_LIMIT]; /* the open zones' records */
    uint64_t words[ZTRACE__COLUMN_LIMIT];
} ztrace__sieve;

ZTRACE__FN void ztrace__sift_zone(ztrace__sieve *sieve, uint64_t *end, uint64_t ticks) {
    const uint64_t erased = ZTRACE__CODE(ZTRACE__ENTRY, 0, 0);
    size_t count = sieve->pending_count, begin = count;
    while (begin && !sieve->pending[--begin].start)
        continue;
    sieve->pending_count = begin;
    if (!count || !sieve->pending[begin].start ||
        (int64_t)(ticks - sieve->pending[begin].start) >= (int64_t)sieve->least)
        return;
    *end |= erased;
    while (begin < count)
        *sieve->pending[begin++].word |= erased;
}

/* A zone that did not end properly stays, so those around it must too. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__sift(ztrace__sieve *sieve, const uint64_t *record,
                                              size_t size, uint64_t ticks) {
    uint64_t *word = sieve->words + sieve->size, code = *record & ZTRACE__CODE_MASK;
    unsigned traits = ztrace__kind_traits(ZTRACE__CODE_KIND(code));
    while (size--)
        sieve->words[sieve->size++] = *record++;
    if (!code) {
        ztrace__sift_zone(sieve, word, ticks);
    } else if (traits & ZTRACE__CLOSES) {
        sieve->pending_count = 0;
    } else if (traits & (ZTRACE__OPENS | ZTRACE__ANNOTATES)) {
        sieve->pending[sieve->pending_count].word = word;
        sieve->pending[sieve->pending_count++].start = traits & ZTRACE__OPENS ? ticks : 0;
    }
}

#endif
