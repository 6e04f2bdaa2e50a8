/* An event in the ring: one word, then its payload.
 *
 *   word    ticks since the last TIME record:28 | values:6 | text:1 | stack:1 | kind:6 | site:22
 *   values  a word each
 *   text    its size in bytes, then the bytes, padded to a word
 *   stack   the number of frames, then the frames
 *
 * All but the time is the event's code. So a plain zone's code is its site, and an end's is 0. */
#ifndef ZTRACE__WORD_H
#define ZTRACE__WORD_H

#include "format/compiler.h"

enum {
    ZTRACE__KIND_SHIFT = 22,
    ZTRACE__SITE_LIMIT = 1 << ZTRACE__KIND_SHIFT,
    ZTRACE__WITH_STACK = 1 << 28,
    ZTRACE__WITH_TEXT = 1 << 29,
    ZTRACE__VALUES_SHIFT = 30,
    ZTRACE__TIME_SHIFT = 36,
    ZTRACE__TIME_WINDOW = 1 << 28,
    ZTRACE__MAX_VALUES = 63,
    ZTRACE__MAX_TEXT = 4096
};

#define ZTRACE__CODE_MASK ((1ULL << ZTRACE__TIME_SHIFT) - 1)
#define ZTRACE__CODE(kind, site, values) \
    ((uint64_t)(values) << ZTRACE__VALUES_SHIFT | (uint64_t)(kind) << ZTRACE__KIND_SHIFT | (site))
#define ZTRACE__CODE_SITE(code) ((uint32_t)(code) & (ZTRACE__SITE_LIMIT - 1))
#define ZTRACE__CODE_KIND(code) ((uint32_t)((code) >> ZTRACE__KIND_SHIFT) & 63)
#define ZTRACE__CODE_VALUES(code) ((uint32_t)((code) >> ZTRACE__VALUES_SHIFT) & 63)
#define ZTRACE__TEXT_WORDS(size) (((size) + 7) / 8)

#endif
