/* Fibers. Each has a stream, and entering it makes that the thread's, so its open zones go with it
 * from thread to thread. A forked child inherits the names, and makes new streams as it needs them.
 */
#ifndef ZTRACE__FIBER_H
#define ZTRACE__FIBER_H

#include "record/plain_events.h"

enum {
    ZTRACE__MAX_FIBERS = ZTRACE__UNTOUCHED_IS_FREE ? 1 << 20 : 1 << 16
};

typedef struct ztrace__fiber {
    ztrace__stream *stream; /* NULL if the id is free */
    uint32_t next_free, name_size;
    char name[ZTRACE__NAME_WORDS * 8];
} ztrace__fiber;

/* Changed with the life lock. */
static struct {
    ztrace__fiber *all;
    uint32_t last, first_free;
} ztrace__fibers;

ZTRACE__FN ztrace__fiber *ztrace__fiber_of(ztrace_fiber_id id) {
    return id - 1 < ZTRACE__ACQUIRE(&ztrace__fibers.last) && ztrace__fibers.all[id - 1].stream
               ? &ztrace__fibers.all[id - 1]
               : NULL;
}

/* With the life lock. Joining now spares a thread that never waits from doing so. */
ZTRACE__COLD int ztrace__give_stream(ztrace__fiber *fiber) {
    ztrace__stream *stream = fiber->stream;
    ztrace__session *session = ztrace__process->session;
    if (!stream || !stream->is_in_use) {
        if (!(stream = ztrace__new_stream(ZTRACE__FIBER_STREAM, 0)))
            return 0;
        if (session && !session->is_stopped)
            ztrace__join_session(stream, session);
        ZTRACE__STORE(&stream->ring.gate, stream->resting_gate);
        fiber->stream = stream;
    }
    ztrace__rename(stream, ztrace__text_of(fiber->name, fiber->name_size));
    return 1;
}

ZTRACE__FN int ztrace__name_fiber(ztrace__fiber *fiber, const char *name) {
    ztrace__text kept = ztrace__cut(ztrace__string(name), sizeof fiber->name);
    if (name && name[kept.size])
        ztrace__intern(ZTRACE__NOTE_ENTRY,
                       ztrace__string("a fiber's name longer than 96 bytes was cut"));
    memcpy(fiber->name, kept.data, fiber->name_size = (uint32_t)kept.size);
    return ztrace__give_stream(fiber);
}

/* With the life lock. */
ZTRACE__FN ztrace_fiber_id ztrace__new_fiber(const char *name) {
    ztrace_fiber_id id =
        ztrace__fibers.first_free ? ztrace__fibers.first_free : ztrace__fibers.last + 1;
    if (!ztrace__fibers.all)
        ztrace__fibers.all =
            (ztrace__fiber *)ztrace__os_reserve(ZTRACE__MAX_FIBERS * sizeof(ztrace__fiber));
    if (!ztrace__fibers.all || id > ZTRACE__MAX_FIBERS ||
        !ztrace__name_fiber(&ztrace__fibers.all[id - 1], name))
        return 0;
    ztrace__fibers.first_free = ztrace__fibers.all[id - 1].next_free;
    ZTRACE__RELEASE(&ztrace__fibers.last, ZTRACE__MAX(id, ztrace__fibers.last));
    return id;
}

ZTRACE__SMALL_API ztrace_fiber_id ztrace_fiber(const char *name) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 0))
        return 0;
    ztrace_fiber_id id = ztrace__new_fiber(name);
    ztrace__leave_life(&guard);
    if (!id)
        ztrace__note(
            ZTRACE__UNTOUCHED_IS_FREE
                ? "fibers past the limit of 1,048,576, or of memory, were recorded as their threads"
                : "fibers past the limit of 65,536, or of memory, were recorded as their threads");
    return id;
}

ZTRACE__SMALL_API void ztrace_fiber_name(ztrace_fiber_id id, const char *name) {
    ztrace__guard guard;
    ztrace__fiber *fiber = ztrace__fiber_of(id);
    if (fiber && ztrace__enter_life(&guard, 0)) {
        ztrace__name_fiber(fiber, name);
        ztrace__leave_life(&guard);
    }
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_fiber_leave(void) {
    ztrace__ring *own = ztrace__thread_ring(ztrace__this_ring);
    if (own == ztrace__this_ring)
        return;
    ztrace__this_ring = own;
    ztrace__record_values(0, 0, 0, ZTRACE__CODE(ZTRACE__FIBER_LEAVE, 0, 0), 0, NULL);
}

/* Gives the fiber a stream in this process, and that an id in this trace. Returns 0 if it cannot.
 */
ZTRACE__COLD int ztrace__ready_fiber(ztrace__fiber *fiber) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return 0;
    ztrace__session *session = ztrace__is_off() ? NULL : ztrace__running_session();
    int has_stream = ztrace__give_stream(fiber);
    if (has_stream && session)
        ztrace__join_session(fiber->stream, session);
    if (has_stream)
        ZTRACE__STORE(&fiber->stream->ring.gate, fiber->stream->resting_gate);
    ztrace__leave_life(&guard);
    return has_stream;
}

ZTRACE__FN int ztrace__is_ready(const ztrace__stream *stream) {
    return stream->is_in_use &&
           (ztrace__is_off() || (stream->session && !ZTRACE__LOAD(&stream->session->is_stopped)));
}

/* It switches even while nothing is recorded, so that a later start finds the right stream. */
ZTRACE_API ZTRACE__NOINLINE void ztrace_fiber_enter(ztrace_fiber_id id) {
    ztrace__fiber *fiber = ztrace__fiber_of(id);
    ztrace_fiber_leave();
    if (!fiber || ztrace__is_muted(ztrace__this_ring) ||
        (!ztrace__is_ready(fiber->stream) && !ztrace__ready_fiber(fiber)))
        return;
    ztrace__stream *stream = fiber->stream;
    ztrace__record_values(stream->identity.stream, 0, 0, ZTRACE__CODE(ZTRACE__FIBER_ENTER, 0, 1), 0,
                          NULL);
    stream->host = ztrace__this_ring;
    stream->never_waits = stream->host && ((ztrace__stream *)stream->host)->never_waits;
    ZTRACE__BARRIER();
    ztrace__this_ring = &stream->ring;
}

ZTRACE__SMALL_API void ztrace_fiber_destroy(ztrace_fiber_id id) {
    ztrace__guard guard;
    ztrace__fiber *fiber = ztrace__fiber_of(id);
    if (fiber && ztrace__this_ring == &fiber->stream->ring)
        ztrace_fiber_leave();
    if (!fiber || !ztrace__enter_life(&guard, 0))
        return;
    if (fiber->stream->is_in_use)
        ztrace__retire(fiber->stream);
    fiber->stream = NULL;
    fiber->next_free = ztrace__fibers.first_free;
    ztrace__fibers.first_free = id;
    ztrace__leave_life(&guard);
}

#endif
