/* Writes an event to a stream, out of line: moves to a new block, restates the time, and drops the
 * event if there is no room. The caller has the stream's gate, or is its only writer. */
#ifndef ZTRACE__RING_H
#define ZTRACE__RING_H

#include "record/drain.h"

enum {
    ZTRACE__BLOCK_BYTES = ZTRACE__BLOCK_WORDS * 8,
    ZTRACE__PAIR_BYTES = 3 * 8 /* a TIME or a DROPPED record */
};

typedef struct ztrace__full_event {
    ztrace__record record;
    uint64_t ticks;   /* if not 0, its time: for a stream that is written after the fact */
    uint64_t counter; /* set when it is written */
} ztrace__full_event;

ZTRACE__INLINE ztrace__full_event ztrace__event_of(uint64_t code, const uint64_t *values) {
    ztrace__full_event event = {{code, values, NULL, {"", 0}, 0}, 0, 0};
    return event;
}

ZTRACE__FN int ztrace__is_current(const ztrace__stream *stream) {
    return stream->session && stream->epoch == ZTRACE__ORDERED_LOAD(&stream->session->epoch);
}

ZTRACE__FN int ztrace__is_at_cap(const ztrace__stream *stream) {
    return ZTRACE__LOAD(&stream->session->backlog) >= ZTRACE__LOAD(&stream->session->backlog_cap) &&
           ZTRACE__LOAD(&stream->backlog);
}

ZTRACE__FN void ztrace__link_block(ztrace__stream *stream, uint32_t index) {
    ztrace__session *session = stream->session;
    ztrace__block *block = session->slots[index].block;
    ztrace__ring *ring = &stream->ring;
    uint32_t previous = stream->newest;
    stream->position += ZTRACE__USED(ring->state) / 8;
    ztrace__label_block(block, &stream->identity, stream->position);
    ring->words = block->words;
    ring->published = &block->header.published;
    ZTRACE__STORE(&ring->state, ring->state - ZTRACE__USED(ring->state));
    stream->newest = index;
    if (previous) {
        ZTRACE__ADD(&session->backlog, 1U);
        ZTRACE__ADD(&stream->backlog, 1U);
    }
    ZTRACE__RELEASE(previous ? &session->slots[previous].next : &stream->oldest, index);
}

/* At the cap, a thread that may wait encodes its own backlog. */
ZTRACE__FN uint32_t ztrace__wait_for_block(ztrace__stream *stream) {
    uint32_t index = ztrace__is_at_cap(stream) ? 0 : ztrace__take_block(stream->session);
    if (index || ZTRACE__LOAD(&stream->session->settings.drop))
        return index;
    int error = ztrace__drain(stream->session, stream, ZTRACE__DRAIN_FULL_BLOCKS);
    if (error != -ETIMEDOUT && !ztrace__is_at_cap(stream))
        index = ztrace__take_block(stream->session);
    if (!index && ztrace__is_current(stream))
        ztrace__report_failure(stream->session, error ? error : -ENOMEM);
    return index;
}

ZTRACE__FN int ztrace__next_block(ztrace__stream *stream) {
    uint32_t index = 0;
    if ((stream->never_waits || ZTRACE__LOAD(&stream->session->settings.drop)) &&
        ztrace__is_at_cap(stream))
        return 0;
    if (stream->never_waits) {
        if ((index = ztrace__take_free_block(stream->session)) != 0)
            ztrace__link_block(stream, index);
        return index != 0;
    }
    ztrace__guard guard;
    ztrace__enter(&guard);
    int is_slow = ztrace__is_at_cap(stream) || ZTRACE__LOAD(&stream->session->free_count) <=
                                                   ZTRACE__LOAD(&stream->session->reserve);
    uint64_t began = is_slow ? ztrace__os_monotonic() : 0;
    if ((index = ztrace__wait_for_block(stream)) != 0)
        ztrace__link_block(stream, index);
    stream->stalled_ns += is_slow ? ztrace__os_monotonic() - began : 0;
    ztrace__leave(&guard);
    return index != 0;
}

ZTRACE__FN void ztrace__put_pair_record(ztrace__stream *stream, unsigned kind, uint64_t first,
                                        uint64_t second) {
    uint64_t *words = ztrace__cursor(&stream->ring, stream->ring.state);
    words[0] = ZTRACE__CODE(kind, 0, 2);
    words[1] = first;
    words[2] = second;
    ztrace__commit(&stream->ring, stream->ring.state + ZTRACE__PAIR_BYTES);
}

ZTRACE__FN int ztrace__make_room(ztrace__stream *stream, uint32_t bytes) {
    return (stream->newest && ZTRACE__USED(stream->ring.state) + bytes <= ZTRACE__BLOCK_BYTES) ||
           ztrace__next_block(stream);
}

/* Closes the zones whose ends were not recorded, at the time when recording broke off. */
ZTRACE__COLD int ztrace__put_lost_ends(ztrace__stream *stream) {
    ztrace__ring *ring = &stream->ring;
    while (stream->lost_ends) {
        if (!ztrace__make_room(stream, ZTRACE__PAIR_BYTES + 8))
            return 0;
        ztrace__put_pair_record(stream, ZTRACE__TIME, stream->lost_since, 0);
        for (; stream->lost_ends && ZTRACE__USED(ring->state) < ZTRACE__BLOCK_BYTES;
             stream->lost_ends--) {
            *ztrace__cursor(ring, ring->state) = ZTRACE__CODE(ZTRACE__END_LOST, 0, 0);
            ztrace__commit(ring, ring->state + 8);
        }
    }
    return 1;
}

/* Whoever ends the epoch zeroes `room` afterwards, so one of us sees what the other did. */
ZTRACE__FN void ztrace__grant_room(ztrace__stream *stream) {
    ZTRACE__SWAP(&stream->ring.room, (uint32_t)ZTRACE__BLOCK_BYTES);
    if (!ztrace__is_current(stream))
        ZTRACE__STORE(&stream->ring.room, 0U);
}

/* Makes room for this many bytes after a fresh TIME record: of now, or of `ticks` if not 0. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__renew(ztrace__stream *stream, uint32_t bytes,
                                              uint64_t ticks) {
    ztrace__reading now = {0, ticks, 0};
    ZTRACE__STORE(&stream->ring.room, 0U);
    stream->has_chores = 1;
    if (!ztrace__is_current(stream) || (stream->lost_ends && !ztrace__put_lost_ends(stream)) ||
        !ztrace__make_room(stream, bytes + 2 * ZTRACE__PAIR_BYTES))
        return 0;
    if (!ticks)
        now = ztrace__read_clock(stream->session);
    ztrace__put_pair_record(stream, ZTRACE__TIME, now.ticks, now.ns);
    if (stream->lost_count)
        ztrace__put_pair_record(stream, ZTRACE__DROPPED, stream->lost_count,
                                now.ticks - stream->lost_since);
    stream->lost_count = stream->lost_since = 0;
    stream->ring.base = now.counter;
    stream->base_ticks = now.ticks;
    stream->base_ns = now.ns;
    ztrace__grant_room(stream);
    return 1;
}

/* An event that is concurrent with a stop or a pause is not missed. */
ZTRACE__COLD void ztrace__drop(ztrace__stream *stream, uint64_t code) {
    unsigned kind = ZTRACE__CODE_KIND(code);
    int closes = !code || (ztrace__kind_traits(kind) & ZTRACE__CLOSES);
    if (!stream->lost_since)
        stream->lost_since = ztrace__read_clock(stream->session).ticks;
    ZTRACE__STORE(&stream->ring.room, 0U); /* the next event says what was lost */
    stream->lost_ends += (uint32_t)closes;
    if (!closes && kind != ZTRACE__ENTRY && kind != ZTRACE__STALL && ztrace__is_current(stream)) {
        stream->lost_count++;
        ztrace__count_dropped(stream->session, 1);
    }
}

ZTRACE__INLINE uint32_t ztrace__record_bytes(const ztrace__record *record) {
    size_t words = 1 + ZTRACE__CODE_VALUES(record->code);
    words += record->code & ZTRACE__WITH_TEXT ? 1 + ZTRACE__TEXT_WORDS(record->text.size) : 0;
    words += record->code & ZTRACE__WITH_STACK ? 1 + record->frame_count : 0;
    return (uint32_t)words * 8;
}

ZTRACE__INLINE void ztrace__copy_payload(uint64_t *at, const ztrace__record *record) {
    for (uint32_t i = 0; i < ZTRACE__CODE_VALUES(record->code); i++) {
        /* NOLINTNEXTLINE(*.uninitialized.*): the code says how many values there are */
        *at++ = record->values[i];
        ZTRACE__KEEP_FRAME(); /* a call of memcpy would cost more than these few words */
    }
    if (record->code & ZTRACE__WITH_TEXT) {
        *at++ = record->text.size;
        memcpy(at, record->text.data, record->text.size);
        at += ZTRACE__TEXT_WORDS(record->text.size);
    }
    if (record->code & ZTRACE__WITH_STACK) {
        *at++ = record->frame_count;
        memcpy(at, record->frames, record->frame_count * sizeof *at);
    }
}

/* Writes all but commits nothing. Returns the event's bytes, or 0 if it was dropped. */
ZTRACE__INLINE uint32_t ztrace__write_event(ztrace__stream *stream, ztrace__full_event *event) {
    ztrace__ring *ring = &stream->ring;
    uint32_t bytes = ztrace__record_bytes(&event->record);
    event->counter = event->ticks ? 0 : ztrace__read_counter(stream->session);
    uint64_t elapsed =
        event->ticks ? event->ticks - stream->base_ticks : event->counter - ring->base;
    if (!ztrace__fits(ring, ring->state, bytes, elapsed)) {
        if (!ztrace__renew(stream, bytes, event->ticks)) {
            ztrace__drop(stream, event->record.code);
            return 0;
        }
        event->counter = ring->base;
        elapsed = 0;
    }
    uint64_t *at = ztrace__cursor_looking_ahead(ring, ring->state);
    for (uint32_t line = 64; line < bytes; line += 64)
        ztrace__cursor_looking_ahead(ring, ring->state + line);
    *at = elapsed << ZTRACE__TIME_SHIFT | event->record.code;
    ztrace__copy_payload(at + 1, &event->record);
    return bytes;
}

/* `nesting` is added to the state with it: ZTRACE__DEPTH_UNIT less for an end. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_event(ztrace__stream *stream,
                                                   ztrace__full_event *event, uint32_t nesting) {
    uint32_t bytes = ztrace__write_event(stream, event);
    if (bytes)
        ztrace__commit(&stream->ring, stream->ring.state + bytes + nesting);
    else
        ZTRACE__RELEASE(&stream->ring.state, stream->ring.state + nesting);
}

#endif
