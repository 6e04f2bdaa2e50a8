/* Finds the stream that the calling code records to, and takes its gate.
 *
 * That is the thread's own, unless its gate is taken: then we have interrupted the tracer, from a
 * signal handler, and the event goes to a side stream. */
#ifndef ZTRACE__CLAIM_H
#define ZTRACE__CLAIM_H

#include "record/chores.h"

enum {
    ZTRACE__MAX_INTERRUPTIONS = 8,
    ZTRACE__CALL_MARGIN =
        512 /* more stack than a call from inline code takes, less than a signal */
};

/* Why a stream is claimed. An end does not start a trace in a child that has recorded nothing. */
enum {
    ZTRACE__TO_RECORD,
    ZTRACE__TO_END,
    ZTRACE__TO_DEFINE /* the tracer calls itself */
};

/* A handler that left by siglongjmp never gave the gate back. Whatever interrupts an event runs
 * further down the same stack, or on the signal stack. So does a libc function that we call and the
 * program traces, if only by a few words: hence the same margin in the gate as in the question. */
ZTRACE__SMALL int ztrace__gate_is_stale(uintptr_t gate, uintptr_t stack_pointer) {
    return stack_pointer - gate < (8U << 20) && !ztrace__os_on_signal_stack();
}

/* The innermost zone may be on the stack and not in the ring, or the event not yet published. */
ZTRACE__SMALL void ztrace__recover_gate(ztrace__stream *stream) {
    uint32_t recorded = 0;
    for (const ztrace__open *open = stream->ring.top; open > stream->open; open--)
        recorded += (uint32_t)ztrace__is_recorded(open);
    if (recorded > ZTRACE__DEPTH(stream->ring.state))
        ztrace__pop(&stream->ring, stream->ring.top);
    if (stream->newest)
        ztrace__commit(&stream->ring, stream->ring.state);
    ZTRACE__STORE(&stream->ring.room, 0U);
    for (; stream; stream = stream->side)
        ZTRACE__STORE(&stream->ring.gate, stream->resting_gate);
}

/* The thread's own ring, even while it is in a fiber. */
ZTRACE__FN ztrace__ring *ztrace__thread_ring(ztrace__ring *ring) {
    ztrace__stream *stream = (ztrace__stream *)ring;
    return ring && !ztrace__is_muted(ring) && stream->identity.kind == ZTRACE__FIBER_STREAM
               ? stream->host
               : ring;
}

/* With the life lock; takes effect when the guard is left. */
ZTRACE__SMALL ztrace__stream *ztrace__own_stream(ztrace__guard *guard) {
    ztrace__stream *stream = (ztrace__stream *)guard->ring;
    if (ztrace__is_muted(guard->ring))
        return NULL;
    if (stream && stream->is_in_use)
        return stream;
    if (!(stream = ztrace__new_stream(ZTRACE__THREAD_STREAM, ztrace__os_tid())))
        return NULL;
    ztrace__offer_signal_stack(stream);
    ztrace__read_system_name(stream);
    stream->ring.gate = stream->resting_gate;
    guard->ring = &stream->ring;
    return stream;
}

ZTRACE__SMALL ztrace__stream *ztrace__side_stream(ztrace__stream *parent) {
    if (!parent->side &&
        (parent->side = ztrace__new_stream(ZTRACE__HANDLER_STREAM, parent->identity.tid)) != NULL) {
        parent->side->ring.gate = parent->side->resting_gate;
        parent->side->parent = parent;
    }
    return parent->side;
}

/* The thread's stream, or the side stream of `parent`. */
ZTRACE__COLD ztrace__stream *ztrace__make_stream(ztrace__stream *parent, int purpose) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return NULL;
    ztrace__stream *stream = NULL;
    if (ztrace__running_session() &&
        !(stream = parent ? ztrace__side_stream(parent) : ztrace__own_stream(&guard))) {
        ztrace__report_failure(ztrace__process->session, -ENOMEM);
        ztrace__count_dropped(ztrace__process->session, purpose == ZTRACE__TO_RECORD);
    }
    ztrace__unlock(&ztrace__process->life);
    if (!parent)
        ztrace__os_hook_this_thread();
    ztrace__leave(&guard);
    return stream;
}

/* With the life lock. */
ZTRACE__SMALL void ztrace__join_session(ztrace__stream *stream, ztrace__session *session) {
    if (stream->session == session)
        return;
    if (stream->parent)
        stream->identity.parent = stream->parent->identity.stream;
    ztrace__attach(stream, session);
    stream->has_chores = 1;
}

/* Zones that were open when recording paused end there, unfinished. */
ZTRACE__SMALL void ztrace__abandon_zones(ztrace__stream *stream) {
    stream->lost_ends += ZTRACE__DEPTH(stream->ring.state);
    if (stream->lost_ends && !stream->lost_since)
        stream->lost_since = ZTRACE__LOAD(&stream->session->paused_at);
    ztrace__forget_zones(stream);
}

/* Brings a stream that has no room up to date. Returns whether it is to record. */
ZTRACE__COLD int ztrace__catch_up(ztrace__stream *stream) {
    if (!stream->session || ZTRACE__ORDERED_LOAD(&stream->session->is_stopped)) {
        ztrace__guard guard;
        if (ZTRACE__LOAD(&ztrace__lasting.is_stopped) || !ztrace__enter_life(&guard, 1))
            return stream == ZTRACE__LOAD(&ztrace__process->survivor);
        ztrace__session *session = ztrace__running_session();
        if (session)
            ztrace__join_session(stream, session);
        ztrace__leave_life(&guard);
        if (!session)
            return 0;
    }
    uint32_t epoch = ZTRACE__ORDERED_LOAD(&stream->session->epoch);
    if (ZTRACE__ORDERED_LOAD(&stream->session->is_stopped))
        return 0;
    if (stream->epoch != epoch)
        ztrace__abandon_zones(stream);
    stream->epoch = epoch;
    if (!ZTRACE__ORDERED_LOAD(&stream->session->is_paused))
        return 1;
    stream->has_chores = 1;
    return 0;
}

ZTRACE__INLINE void ztrace__unclaim(ztrace__stream *stream, int may_start_thread) {
    if (ZTRACE__UNLIKELY(stream->has_chores))
        ztrace__do_chores(stream, may_start_thread);
    ZTRACE__RELEASE(&stream->ring.gate, stream->resting_gate);
}

ZTRACE__SMALL int ztrace__child_is_silent(void) {
    if (ZTRACE__ACQUIRE(&ztrace__lasting.stage) != ZTRACE__READY)
        return ztrace__lasting.pid && ztrace__lasting.pid != ztrace__os_pid();
    return !ZTRACE__ACQUIRE(&ztrace__process->session) &&
           (!ZTRACE__ACQUIRE(&ztrace__process->pid) || ztrace__process->is_forked);
}

ZTRACE__FN ZTRACE__NOINLINE ztrace__stream *ztrace__claim_slowly(uintptr_t stack_pointer,
                                                                 int purpose) {
    ztrace__stream *stream = (ztrace__stream *)ztrace__this_ring, *parent = NULL;
    uintptr_t gate = ZTRACE__GATE_SHUT;
    if (ztrace__is_muted(ztrace__this_ring))
        return NULL;
    for (int level = 0;
         stream && (gate = ZTRACE__LOAD(&stream->ring.gate)) > ZTRACE__GATE_OUT_OF_LINE; level++) {
        if (purpose != ZTRACE__TO_DEFINE && ztrace__gate_is_stale(gate, stack_pointer)) {
            ztrace__recover_gate(stream);
            break;
        }
        if (level == ZTRACE__MAX_INTERRUPTIONS)
            return NULL;
        parent = stream;
        stream = stream->side;
    }
    if ((!stream || gate == ZTRACE__GATE_SHUT) &&
        ((purpose == ZTRACE__TO_END && ztrace__child_is_silent()) ||
         ZTRACE__LOAD(&ztrace__lasting.is_stopped) ||
         !(stream = ztrace__make_stream(parent, purpose))))
        return NULL;
    ZTRACE__STORE(&stream->ring.gate, stack_pointer);
    ZTRACE__BARRIER();
    if (ZTRACE__LOAD(&stream->ring.room) || ztrace__catch_up(stream))
        return stream;
    ztrace__unclaim(stream, purpose == ZTRACE__TO_END);
    return NULL;
}

/* Returns NULL if nothing is to be recorded. */
ZTRACE__INLINE ztrace__stream *ztrace__claim(int purpose) {
    ztrace__ring *ring = ztrace__this_ring;
    uintptr_t gate = ring ? ZTRACE__LOAD(&ring->gate) : (uintptr_t)ZTRACE__GATE_SHUT;
    if (ztrace__is_off())
        return NULL;
    if (ZTRACE__LIKELY(gate - ZTRACE__GATE_OPEN <= 1)) {
        ZTRACE__STORE(&ring->gate, ztrace__stack_pointer() + ZTRACE__CALL_MARGIN);
        ZTRACE__BARRIER();
        if (ZTRACE__LIKELY(ZTRACE__LOAD(&ring->room)))
            return (ztrace__stream *)ring;
        ZTRACE__RELEASE(&ring->gate, ((ztrace__stream *)ring)->resting_gate);
    }
    return ztrace__claim_slowly(ztrace__stack_pointer() + ZTRACE__CALL_MARGIN, purpose);
}

#endif
