/* The live file: blocks of one size, in the writer's byte order. The first holds the header. The
 * writer keeps an exclusive flock on it while it lives.
 *
 * A stream is what one thread or fiber records, as a sequence of words (word.h). A block holds a
 * run of them, beginning with a TIME record; no record crosses a block. It is freed only after its
 * words are in a chunk. To read a running program, then:
 *
 *   1. for each block, copy the header, then the published words, then the header again, and keep
 *      it if `stream` and `position` have not changed;
 *   2. do that again, and keep only these copies, up to each stream's highest `position` in the
 *      first round: before a newer block one may have been missed, or copied unfinished;
 *   3. do the same for the spool blocks, and read the trace;
 *   4. from each stream's blocks take the words that no chunk has.
 *
 * A spool's blocks hold bytes, `position` counting bytes: whole chunks, but for the oldest. */
#ifndef ZTRACE__LIVE_H
#define ZTRACE__LIVE_H

#include "format/bytes.h"
#include "format/frame.h"
#include "format/word.h"

#define ZTRACE__LIVE_MAGIC "\x89ZTLIVE\n"
#define ZTRACE__LIVE_SUFFIX ".live"

enum {
    ZTRACE__BLOCK_SIZE = 16384,
    ZTRACE__BLOCK_WORDS = (ZTRACE__BLOCK_SIZE - 128) / 8,
    ZTRACE__NAME_WORDS = 12
};

/* `ztrace control` writes a command as text and raises `asked`. The process sets `taken`,
 * overwrites the text with its reply, and then sets `answered` to the same number. */
typedef struct ztrace__mailbox {
    uint32_t asked, taken, answered;
    uint32_t refused, size;
    char text[ZTRACE__BLOCK_SIZE - 256];
} ztrace__mailbox;

typedef struct ztrace__live_header {
    char magic[8];
    uint32_t version; /* the trace's major version */
    uint32_t run;
    uint64_t dropped; /* so far; a zone counts once */
    ztrace__mailbox mailbox;
} ztrace__live_header;

typedef struct ztrace__block_header {
    uint32_t stream;    /* 0 in a free block; stored last */
    uint32_t published; /* bytes in use */
    uint32_t unused;
    uint32_t kind, tid, parent;        /* as in the stream's entry */
    uint64_t position;                 /* the stream's words before this block */
    uint64_t name[ZTRACE__NAME_WORDS]; /* bytes, up to a NUL if there is one */
} ztrace__block_header;

typedef struct ztrace__block {
    ztrace__block_header header;
    uint64_t words[ZTRACE__BLOCK_WORDS];
} ztrace__block;

ZTRACE__STATIC_ASSERT(block_size, sizeof(ztrace__block) == ZTRACE__BLOCK_SIZE);

typedef struct ztrace__record {
    uint64_t code;
    const uint64_t *values, *frames;
    ztrace__text text;
    uint32_t frame_count;
} ztrace__record;

/* Takes apart the record at `at`. Returns the next, or NULL if it does not fit before `end`. */
ZTRACE__INLINE const uint64_t *ztrace__get_record(const uint64_t *at, const uint64_t *end,
                                                  ztrace__record *record) {
    record->code = *at++ & ZTRACE__CODE_MASK;
    record->values = record->frames = at;
    record->text = ztrace__text_of(at, 0);
    record->frame_count = 0;
    if (ZTRACE__CODE_VALUES(record->code) > (size_t)(end - at))
        return NULL;
    at += ZTRACE__CODE_VALUES(record->code);
    if (record->code & ZTRACE__WITH_TEXT) {
        if (at == end || *at > (uint64_t)(end - at - 1) * 8)
            return NULL;
        record->text = ztrace__text_of(at + 1, (size_t)*at);
        at += 1 + ZTRACE__TEXT_WORDS(*at);
    }
    if (record->code & ZTRACE__WITH_STACK) {
        if (at == end || *at >= (uint64_t)(end - at) || *at > ZTRACE__MAX_FRAMES)
            return NULL;
        record->frame_count = (uint32_t)*at;
        record->frames = at + 1;
        at += 1 + *at;
    }
    return at;
}

#endif
