/* Makes streams, attaches them to a session, and takes them back. Only inside a guard. */
#ifndef ZTRACE__STREAM_H
#define ZTRACE__STREAM_H

#include "record/ring.h"

/* The bottom of every stack of open zones: no end has this scope. */
static const char ztrace__no_scope = 0;

/* A fork must not wipe it: a handler of the program's may be running there. */
ZTRACE__SMALL void ztrace__offer_signal_stack(ztrace__stream *stream) {
    if (stream->signal_stack ||
        (stream->signal_stack = ztrace__os_reserve(ZTRACE__SIGNAL_STACK_SIZE)) != NULL)
        ztrace__os_offer_signal_stack(stream->signal_stack);
}

/* Others may be reading it. Returns whether it changed. */
ZTRACE__COLD int ztrace__store_name(uint64_t place[ZTRACE__NAME_WORDS], ztrace__text name) {
    uint64_t words[ZTRACE__NAME_WORDS] = {0}, changes = 0;
    name = ztrace__cut(name, sizeof words);
    memcpy(words, name.data, name.size);
    for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++) {
        changes |= ZTRACE__LOAD(&place[i]) ^ words[i];
        ZTRACE__STORE(&place[i], words[i]);
    }
    return changes != 0;
}

ZTRACE__SMALL void ztrace__set_name(ztrace__stream *stream, ztrace__text name) {
    if (ztrace__store_name(stream->identity.name, name))
        ZTRACE__STORE(&stream->is_renamed, 1);
}

/* By its writer: so that the name is in the live file too. */
ZTRACE__COLD void ztrace__rename(ztrace__stream *stream, ztrace__text name) {
    ztrace__set_name(stream, name);
    for (size_t i = 0; stream->newest && i < ZTRACE__NAME_WORDS; i++)
        ZTRACE__STORE(&stream->session->slots[stream->newest].block->header.name[i],
                      ZTRACE__LOAD(&stream->identity.name[i]));
}

ZTRACE__SMALL int ztrace__follows_system_name(const ztrace__stream *stream) {
    return stream->identity.kind == ZTRACE__THREAD_STREAM && stream->identity.tid &&
           !ZTRACE__LOAD(&stream->is_named);
}

/* By the thread itself. */
ZTRACE__COLD void ztrace__read_system_name(ztrace__stream *stream) {
    char buffer[ZTRACE__SYSTEM_NAME_SIZE];
    stream->name_read_ns = stream->base_ns;
    if (ztrace__follows_system_name(stream))
        ztrace__rename(stream, ztrace__os_thread_name(0, buffer));
}

/* Forgets the blocks and starts a new chain, in the same stream. With its lock. */
ZTRACE__SMALL void ztrace__forget_blocks(ztrace__stream *stream) {
    stream->position += ZTRACE__USED(stream->ring.state) / 8;
    stream->newest = 0;
    stream->is_closed = 0;
    ZTRACE__STORE(&stream->ring.state, stream->ring.state - ZTRACE__USED(stream->ring.state));
    ZTRACE__STORE(&stream->ring.room, 0U);
    ZTRACE__STORE(&stream->oldest, 0U);
    ZTRACE__STORE(&stream->backlog, 0U);
}

ZTRACE__SMALL void ztrace__forget_zones(ztrace__stream *stream) {
    while (stream->ring.top > stream->open)
        ztrace__pop(&stream->ring, stream->ring.top);
    ZTRACE__STORE(&stream->ring.state, ZTRACE__USED(stream->ring.state));
}

/* Moves the stream to another session, or to none. The old one must have all that it recorded. */
ZTRACE__COLD void ztrace__attach(ztrace__stream *stream, ztrace__session *session) {
    ztrace__session *old = stream->session;
    ztrace__take_lock(&stream->lock);
    if (stream->newest && !stream->is_closed && !ZTRACE__LOAD(&stream->backlog))
        ztrace__free_block(old, stream->newest);
    ztrace__forget_blocks(stream);
    memset(&stream->progress, 0, offsetof(ztrace__progress, open));
    stream->position = stream->lost_count = stream->lost_since = stream->stalled_ns = 0;
    stream->written_depth = stream->last_chunk_at = 0;
    stream->lost_ends = stream->last_stray = stream->epoch = stream->taken.level = 0;
    ztrace__forget_zones(stream);
    if (session) {
        ZTRACE__ADD(&session->users, 1U);
        stream->identity.stream = ZTRACE__ADD(&session->last_stream, 1U) + 1;
        stream->resting_gate = session->os_clock ? ZTRACE__GATE_OUT_OF_LINE : ZTRACE__GATE_OPEN;
        stream->epoch = ZTRACE__ORDERED_LOAD(&session->epoch);
    }
    ZTRACE__RELEASE(&stream->session, session);
    ztrace__unlock(&stream->lock);
    ztrace__release_session(old);
}

/* Writes out a stream that will get no more events, and frees it for reuse, with those that took
 * its interruptions. With the life lock. */
ZTRACE__COLD void ztrace__retire(ztrace__stream *stream) {
    (void)ZTRACE__ACQUIRE(&stream->ring.gate); /* its writer's last store */
    for (ztrace__stream *side; stream; stream = side) {
        side = stream->side;
        if (stream->session && ztrace__drain(stream->session, stream, ZTRACE__DRAIN_ALL) != 0)
            return;
        ztrace__attach(stream, NULL);
        stream->is_in_use = 0;
        stream->next_free = ztrace__process->free_streams;
        ztrace__process->free_streams = stream;
    }
}

/* A thread can record after its last destructor has run, so its stream is taken back only once the
 * thread is gone. Looking when the count has doubled keeps the cost for each thread constant. */
ZTRACE__SMALL void ztrace__sweep_threads(void) {
    ztrace__process_state *process = ztrace__process;
    if (++process->thread_count < process->sweep_at)
        return;
    uint32_t pid = ztrace__os_pid();
    process->thread_count = 0;
    ZTRACE__EACH_STREAM(stream) {
        if (!stream->is_in_use || stream->identity.kind != ZTRACE__THREAD_STREAM ||
            !stream->identity.tid)
            continue;
        if (pid == process->pid && ztrace__os_thread_is_gone(pid, stream->identity.tid))
            ztrace__retire(stream);
        else
            process->thread_count++;
    }
    process->sweep_at = process->thread_count * 2 + 16;
}

ZTRACE__SMALL ztrace__stream *ztrace__allocate_stream(void) {
    ztrace__stream *stream = ztrace__process->free_streams;
    if (stream) {
        ztrace__process->free_streams = stream->next_free;
        return stream;
    }
    if (!(stream = (ztrace__stream *)ztrace__os_reserve_unforked(sizeof *stream)))
        return NULL;
    stream->open[0].scope = &ztrace__no_scope;
    stream->ring.top = stream->open;
    stream->ring.deepest = stream->open + ZTRACE__MAX_DEPTH;
    stream->ring.modes = ztrace__lasting.modes;
    stream->next = ztrace__process->streams;
    ZTRACE__RELEASE(&ztrace__process->streams, stream);
    return stream;
}

ZTRACE__SMALL void ztrace__count_recorder(ztrace__stream *fresh, int is_thread) {
    if (is_thread && ztrace__process->recorders < 2 && ++ztrace__process->recorders == 2) {
        ZTRACE__EACH_STREAM(stream) {
            ZTRACE__STORE(&stream->ring.has_company, 1);
        }
    }
    ZTRACE__STORE(&fresh->ring.has_company, ztrace__process->recorders == 2);
}

/* An unattached stream with its gate shut, or NULL. With the life lock. */
ZTRACE__COLD ztrace__stream *ztrace__new_stream(uint32_t kind, uint32_t tid) {
    if (kind == ZTRACE__THREAD_STREAM)
        ztrace__sweep_threads();
    ztrace__stream *stream = ztrace__allocate_stream();
    if (!stream)
        return NULL;
    ZTRACE__STORE(&stream->ring.gate, (uintptr_t)ZTRACE__GATE_SHUT);
    stream->resting_gate = ZTRACE__GATE_OUT_OF_LINE;
    stream->is_in_use = 1;
    ztrace__count_recorder(stream, kind == ZTRACE__THREAD_STREAM && tid);
    stream->has_chores = stream->never_waits = stream->is_named = 0;
    stream->side = stream->parent = NULL;
    stream->identity.kind = kind;
    stream->identity.tid = tid;
    stream->identity.parent = 0;
    ztrace__set_name(stream, ztrace__string(""));
    return stream;
}

/* Records an event of the tracer's own, on a track of its own. */
ZTRACE__COLD void ztrace__announce_event(ztrace__session *session, ztrace__full_event *event) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->voice_lock);
    if (process->voice && process->voice->session == session) {
        process->voice->epoch = ZTRACE__ORDERED_LOAD(&session->epoch);
        ztrace__put_event(process->voice, event, 0);
    }
    ztrace__unlock(&process->voice_lock);
}

ZTRACE__COLD void ztrace__announce(ztrace__session *session, uint64_t code,
                                   const uint64_t *values) {
    ztrace__full_event event = ztrace__event_of(code, values);
    ztrace__announce_event(session, &event);
}

/* Makes every writer look at the session before its next event. */
ZTRACE__COLD void ztrace__new_epoch(ztrace__session *session) {
    ZTRACE__SWAP(&session->epoch, ZTRACE__ADD(&ztrace__process->last_epoch, 1U) + 1);
    ZTRACE__EACH_STREAM(stream) {
        ZTRACE__SWAP(&stream->ring.room, 0U);
    }
}

#endif
