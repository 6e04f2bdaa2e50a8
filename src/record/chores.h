/* What a recording thread does now and then, between two events: it hands on its backlog, or
 * encodes it if nobody else can. Any pause that this makes is recorded as the tracer's. */
#ifndef ZTRACE__CHORES_H
#define ZTRACE__CHORES_H

#include "record/process.h"

#define ZTRACE__LEAST_STALL_NS 10000

enum {
    ZTRACE__OVERDUE_BLOCKS = 4 * ZTRACE__CHUNK_BLOCKS
};

/* Finishes the trace as the program exits, or the library is unloaded. What this thread records
 * after that is appended at once. With the life lock. */
ZTRACE__COLD void ztrace__finish_for_exit(ztrace__session *session, ztrace__stream *stream) {
    ZTRACE__STORE(&ztrace__lasting.is_stopped, 1);
    if (stream && stream->session != session)
        ztrace__attach(stream, session);
    int was_current = stream && ztrace__is_current(stream) && !session->is_paused;
    if (ztrace__finish_session(session) != 0 || !was_current || !session->trace.status.is_regular) {
        ztrace__switch_off();
    } else {
        ztrace__forget_blocks(stream);
        stream->epoch = session->epoch;
        stream->resting_gate = ZTRACE__GATE_OUT_OF_LINE;
        stream->never_waits = 0;
        session->reserve = 0;
        ZTRACE__STORE(&ztrace__process->survivor, stream);
    }
    for (unsigned i = 0; i < ZTRACE__MAX_ENCODERS; i++) {
        if (ztrace__process->encoders[i].encoder &&
            ztrace__try_lock(&ztrace__process->encoders[i].lock)) {
            ztrace__os_release(ztrace__process->encoders[i].encoder, sizeof(ztrace__encoder));
            ztrace__process->encoders[i].encoder = NULL;
            ztrace__process->encoders[i].generation = 0;
            ztrace__unlock(&ztrace__process->encoders[i].lock);
        }
    }
}

/* Inside a guard. Once the program is exiting, every event may be its last. */
ZTRACE__COLD void ztrace__append_late_events(ztrace__stream *stream) {
    ztrace__session *session = stream->session;
    ztrace__take_lock(&ztrace__process->life);
    if (!session->is_stopped) {
        ztrace__finish_for_exit(session, stream);
    } else if (stream == ztrace__process->survivor) {
        ztrace__drain(session, stream, ZTRACE__DRAIN_ALL);
        ztrace__with_all_encoders(session, ztrace__end_trace);
        ztrace__close_file(&session->trace);
    }
    ztrace__unlock(&ztrace__process->life);
}

/* A signal stack may be too small to encode on. */
ZTRACE__SMALL void ztrace__hand_on_backlog(ztrace__stream *stream) {
    ztrace__session *session = stream->session;
    uint32_t backlog = ZTRACE__LOAD(&stream->backlog);
    int is_crowded = ztrace__is_crowded(session);
    int is_helped = ztrace__flusher_is_running() ||
                    ZTRACE__LOAD(&ztrace__process->flusher.lock); /* or starting */
    if (is_helped && (is_crowded || backlog >= ZTRACE__CHUNK_BLOCKS))
        ztrace__wake_flusher();
    if (is_helped ? backlog < ZTRACE__OVERDUE_BLOCKS || ZTRACE__LOAD(&session->settings.drop)
                  : backlog < ZTRACE__CHUNK_BLOCKS && !is_crowded)
        return;
    if (ztrace__os_on_signal_stack())
        return;
    ztrace__drain(session, stream, ZTRACE__DRAIN_WHOLE_CHUNKS);
    if (!is_helped && ztrace__is_crowded(session))
        ztrace__drain_streams(session, ZTRACE__DRAIN_FULL_BLOCKS);
}

/* After a rotation by the flush thread, the program's table still has the old part open. */
ZTRACE__SMALL void ztrace__follow_rotation(ztrace__session *session) {
    if (ZTRACE__LOAD(&session->settings.max_size) && ztrace__try_lock(&session->output)) {
        if (!ZTRACE__LOAD(&session->is_stopped) &&
            !ztrace__is_same_file(session->trace.descriptors, &session->trace.status))
            ztrace__descriptor_of(&session->trace);
        ztrace__unlock(&session->output);
    }
}

ZTRACE__SMALL void ztrace__do_guarded_chores(ztrace__stream *stream, int may_start_thread) {
    ztrace__session *session = stream->session;
    if (!ztrace__flusher_is_running()) {
        uint32_t defined = ZTRACE__LOAD(&ztrace__lasting.registry_end);
        int is_needed = ztrace__needs_watching(session) || ztrace__is_crowded(session) ||
                        ZTRACE__LOAD(&stream->backlog) >= ZTRACE__CHUNK_BLOCKS;
        if (is_needed && may_start_thread && ztrace__wants_flusher(session) &&
            ztrace__may_start_thread())
            ztrace__start_flusher(session);
        else if (!ztrace__os_on_signal_stack())
            ztrace__tend(session);
        /* The look up the stack may have met a module. */
        if (ZTRACE__LOAD(&ztrace__lasting.registry_end) != defined)
            ztrace__save_definitions(session);
    }
    ztrace__hand_on_backlog(stream);
    ztrace__follow_rotation(session);
    ztrace__print_reports();
}

/* Most of the time nothing needs a guard. */
ZTRACE__FN int ztrace__has_guarded_chores(ztrace__stream *stream) {
    ztrace__session *session = stream->session;
    uint32_t backlog = ZTRACE__LOAD(&stream->backlog);
    if (backlog >= ZTRACE__OVERDUE_BLOCKS ||
        (backlog >= ZTRACE__CHUNK_BLOCKS && !ztrace__flusher_is_awake()))
        return 1;
    return ztrace__is_crowded(session) || ZTRACE__LOAD(&ztrace__process->report_size) ||
           (!ztrace__flusher_is_running() &&
            (ztrace__needs_watching(session) || ztrace__has_mail(session)));
}

ZTRACE__SMALL void ztrace__put_stall(ztrace__stream *stream) {
    uint64_t ticks = ztrace__ns_to_ticks(stream->session, stream->stalled_ns);
    ztrace__full_event event = ztrace__event_of(ZTRACE__CODE(ZTRACE__STALL, 0, 1), &ticks);
    int is_worth_it =
        stream->stalled_ns >= ZTRACE__LEAST_STALL_NS && ZTRACE__LOAD(&stream->ring.room);
    stream->stalled_ns = 0;
    if (is_worth_it)
        ztrace__put_event(stream, &event, 0);
}

/* With the stream's gate. An allocator or a lock may be in a state that pthread_create cannot
 * stand, so their events pass 0. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__do_chores(ztrace__stream *stream, int may_start_thread) {
    ztrace__guard guard;
    stream->has_chores = 0;
    if (stream->never_waits || !stream->session)
        return;
    if (stream->base_ns - stream->name_read_ns > 10 * ZTRACE__MILLISECOND)
        ztrace__read_system_name(stream);
    if (ZTRACE__LOAD(&ztrace__lasting.has_exited)) {
        ztrace__enter(&guard);
        ztrace__append_late_events(stream);
        ztrace__leave(&guard);
        stream->has_chores = 1;
        return;
    }
    if (!ZTRACE__LOAD(&stream->session->is_stopped) && ztrace__has_guarded_chores(stream)) {
        uint64_t began = ztrace__os_monotonic();
        ztrace__enter(&guard);
        ztrace__do_guarded_chores(stream, may_start_thread &&
                                              stream->identity.kind != ZTRACE__HANDLER_STREAM);
        ztrace__leave(&guard);
        stream->stalled_ns += ztrace__os_monotonic() - began;
    }
    if (stream->stalled_ns)
        ztrace__put_stall(stream);
}

#endif
