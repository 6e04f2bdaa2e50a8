/* The public functions about the calling thread. */
#ifndef ZTRACE__THREAD_H
#define ZTRACE__THREAD_H

#include "record/zone.h"

/* As ztrace__own_stream, but never a fiber's. */
ZTRACE__COLD ztrace__stream *ztrace__thread_stream(ztrace__guard *guard) {
    ztrace__ring *ring = guard->ring;
    int is_in_fiber = (guard->ring = ztrace__thread_ring(ring)) != ring;
    ztrace__stream *stream = ztrace__own_stream(guard);
    if (is_in_fiber) {
        ((ztrace__stream *)ring)->host = guard->ring;
        guard->ring = ring;
    }
    return stream;
}

/* Does now whatever a later event might have had to wait for. */
ZTRACE__SMALL int ztrace__provide_for(ztrace__stream *stream, ztrace__session *session) {
    if (!stream || !ztrace__side_stream(stream))
        return -1;
    if (!stream->never_waits)
        ztrace__process->reserve +=
            ztrace__process->reserve ? ZTRACE__RESERVE_BLOCKS / 8 : ZTRACE__RESERVE_BLOCKS;
    ztrace__process->reserve = ZTRACE__MIN(ztrace__process->reserve, 16U * ZTRACE__RESERVE_BLOCKS);
    ZTRACE__STORE(&session->reserve, ztrace__process->reserve);
    ztrace__grow_pool(session, session->reserve);
    ztrace__look_ahead(session);
    ztrace__start_flusher(session);
    if (!ztrace__flusher_is_running())
        return -1;
    for (; stream; stream = stream->side) {
        ztrace__join_session(stream, session);
        stream->never_waits = 1;
    }
    return 0;
}

ZTRACE__SMALL_API int ztrace_thread_never_wait(void) {
    ztrace__guard guard;
    if (!ztrace__set_up())
        return -1;
    ztrace__prepare_unwinding(ZTRACE__CALLER());
    if (!ztrace__enter_life(&guard, 1))
        return -1;
    ztrace__session *session = ztrace__running_session();
    int result = session ? ztrace__provide_for(ztrace__thread_stream(&guard), session) : -1;
    if (!result)
        ((ztrace__stream *)guard.ring)->never_waits = 1; /* it may be a fiber's */
    ztrace__leave_life(&guard);
    return result;
}

ZTRACE__SMALL_API void ztrace_thread_name(const char *name) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 0))
        return;
    ztrace__stream *stream = ztrace__thread_stream(&guard);
    if (stream) {
        if (ztrace__string(name).size > sizeof stream->identity.name)
            ztrace__intern(ZTRACE__NOTE_ENTRY,
                           ztrace__string("a thread's name longer than 96 bytes was cut"));
        ZTRACE__STORE(&stream->is_named, name && *name);
        ztrace__rename(stream, ztrace__string(name));
        ztrace__read_system_name(stream);
    }
    ztrace__leave_life(&guard);
}

#endif
