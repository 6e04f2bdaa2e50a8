/* A spool holds chunks in the live file instead of the trace: the flight recorder's history, and
 * the definitions that go with it. Under the output lock. */
#ifndef ZTRACE__SPOOL_H
#define ZTRACE__SPOOL_H

#include "record/pool.h"

enum {
    ZTRACE__SPOOL_BYTES = ZTRACE__BLOCK_WORDS * 8
};

ZTRACE__SMALL void ztrace__link_spool_block(ztrace__session *session, ztrace__spool *spool,
                                            uint32_t index) {
    ztrace__block_header identity;
    memset(&identity, 0, sizeof identity);
    if (!spool->stream)
        spool->stream = ZTRACE__ADD(&session->last_stream, 1U) + 1;
    identity.stream = spool->stream;
    identity.kind = ZTRACE__SPOOL_STREAM;
    session->slots[index].first_chunk = 0;
    ZTRACE__STORE(&session->slots[index].next, 0U);
    ztrace__label_block(session->slots[index].block, &identity, spool->end);
    ZTRACE__RELEASE(spool->newest ? &session->slots[spool->newest].next : &spool->oldest, index);
    spool->newest = index;
}

/* Takes all the blocks or none, chained by `next`. */
ZTRACE__SMALL uint32_t ztrace__take_blocks(ztrace__session *session, uint64_t count) {
    uint32_t chain = 0, index = 0;
    for (; count && (index = ztrace__take_block(session)) != 0; count--, chain = index)
        ZTRACE__STORE(&session->slots[index].next, chain);
    while (count && (index = chain) != 0) {
        chain = ZTRACE__LOAD(&session->slots[index].next);
        ztrace__free_block(session, index);
    }
    return chain;
}

ZTRACE__SMALL uint64_t ztrace__spool_blocks(uint64_t bytes) {
    return (bytes + ZTRACE__SPOOL_BYTES - 1) / ZTRACE__SPOOL_BYTES;
}

ZTRACE__COLD int ztrace__spool_chunk(ztrace__session *session, ztrace__spool *spool,
                                     const uint8_t *chunk, size_t size) {
    uint64_t needed = ztrace__spool_blocks(spool->end + size) - ztrace__spool_blocks(spool->end),
             now = ztrace__os_monotonic();
    uint32_t spare = ztrace__take_blocks(session, needed);
    if (needed && !spare)
        return -ENOMEM;
    for (size_t done = 0; done < size;) {
        size_t used = (size_t)(spool->end % ZTRACE__SPOOL_BYTES),
               part = ZTRACE__MIN(size - done, ZTRACE__SPOOL_BYTES - used);
        if (!used) {
            uint32_t index = spare;
            spare = ZTRACE__LOAD(&session->slots[index].next);
            ztrace__link_spool_block(session, spool, index);
        }
        ztrace__slot *slot = &session->slots[spool->newest];
        if (!done && !slot->first_chunk)
            slot->first_chunk = (uint16_t)(used + 1);
        memcpy((uint8_t *)slot->block->words + used, chunk + done, part);
        ZTRACE__RELEASE(&slot->block->header.published, (uint32_t)(used + part));
        slot->written_ns = now;
        spool->end += part;
        done += part;
    }
    return 0;
}

/* Where the history should begin. That is always a block in which a chunk begins, so the newest
 * chunk stays whatever its size. */
ZTRACE__SMALL uint64_t ztrace__history_start(ztrace__session *session) {
    const ztrace__settings *settings = &session->settings;
    const ztrace__spool *spool = &session->history;
    uint64_t start = spool->start, position = start, now = ztrace__os_monotonic();
    for (uint32_t index = spool->oldest; index;
         index = ZTRACE__LOAD(&session->slots[index].next), position += ZTRACE__SPOOL_BYTES) {
        const ztrace__slot *slot = &session->slots[index];
        int is_old = settings->keep_ns && now - slot->written_ns > settings->keep_ns;
        if (slot->first_chunk && (spool->end - start > settings->keep_bytes || is_old))
            start = position;
        if (spool->end - start <= settings->keep_bytes && !is_old)
            break;
    }
    return start;
}

ZTRACE__SMALL void ztrace__trim_spool(ztrace__session *session, ztrace__spool *spool,
                                      uint64_t start) {
    for (; spool->start < start; spool->start += ZTRACE__SPOOL_BYTES) {
        uint32_t index = spool->oldest;
        spool->oldest = ZTRACE__LOAD(&session->slots[index].next);
        ztrace__free_block(session, index);
    }
}

/* `spool` is a copy taken under the lock. Needs no lock itself while nothing trims the spool. */
ZTRACE__SMALL int ztrace__append_spool(ztrace__file *file, ztrace__session *session,
                                       const ztrace__spool *spool) {
    int error = 0;
    uint32_t index = spool->oldest;
    for (uint64_t at = spool->start; at < spool->end && !error; at += ZTRACE__SPOOL_BYTES) {
        const ztrace__slot *slot = &session->slots[index];
        size_t skipped = at == spool->start ? slot->first_chunk - 1U : 0;
        size_t size = (size_t)ZTRACE__MIN(spool->end - at, (uint64_t)ZTRACE__SPOOL_BYTES);
        error = ztrace__append(file, (const uint8_t *)slot->block->words + skipped, size - skipped,
                               ZTRACE__ABOVE_FLOOR);
        index = ZTRACE__ACQUIRE(&slot->next);
    }
    return error;
}

#endif
