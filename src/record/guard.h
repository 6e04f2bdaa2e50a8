/* Guards and locks. Inside a guard the thread takes no signal, cannot be cancelled and records
 * nothing, so the tracer may hold locks and call libc, even a malloc that is itself traced. */
#ifndef ZTRACE__GUARD_H
#define ZTRACE__GUARD_H

#include "record/state.h"

/* Rings whose gates stay shut. The second marks a thread with its own table of descriptors. */
static ztrace__ring ztrace__muted[2];

typedef struct ztrace__guard {
    ztrace__ring *ring;
    ztrace__signal_mask signals;
    int error, cancel;
} ztrace__guard;

ZTRACE__INLINE int ztrace__is_muted(const ztrace__ring *ring) {
    return ring == &ztrace__muted[0] || ring == &ztrace__muted[1];
}

ZTRACE__FN int ztrace__is_isolated(void) {
    return ztrace__this_ring == &ztrace__muted[1];
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__enter(ztrace__guard *guard) {
    guard->error = errno;
    guard->cancel = 0;
    if (ztrace__is_muted(guard->ring = ztrace__this_ring))
        return;
    ztrace__os_block_signals(&guard->signals);
    guard->ring = ztrace__this_ring; /* a handler may have just given the thread one */
    ztrace__this_ring = ztrace__muted;
    guard->cancel = ztrace__os_forbid_cancel();
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__leave(const ztrace__guard *guard) {
    errno = guard->error;
    if (ztrace__is_muted(guard->ring))
        return;
    ztrace__os_restore_cancel(guard->cancel);
    ztrace__this_ring = guard->ring;
    ztrace__os_restore_signals(&guard->signals);
}

enum {
    ZTRACE__UNLOCKED,
    ZTRACE__LOCKED,
    ZTRACE__CONTENDED
};

ZTRACE__FN int ztrace__try_lock(ztrace__lock *lock) {
    ztrace__lock expected = ZTRACE__UNLOCKED;
    return ZTRACE__REPLACE(lock, &expected, (ztrace__lock)ZTRACE__LOCKED);
}

/* The whole process may have been stopped, by Ctrl-Z or a debugger: the write gets a last chance.
 */
ZTRACE__COLD int ztrace__output_is_stuck(ztrace__session *session) {
    uint64_t since = ZTRACE__LOAD(&session->trace.waiting_since);
    uint32_t nothing = 0;
    if (!since || (int64_t)(ztrace__os_monotonic() - since) < (int64_t)ZTRACE__PATIENCE)
        return 0;
    if (ZTRACE__LOAD(&session->stuck_since) != since)
        ztrace__os_wait(&nothing, 0, ZTRACE__SECOND / 2);
    ZTRACE__STORE(&session->stuck_since, since);
    return ZTRACE__LOAD(&session->trace.waiting_since) == since;
}

/* Given a session, gives up and returns 0 once its output is stuck in a write. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__lock_unless_stuck(ztrace__lock *lock,
                                                          ztrace__session *session) {
    if (ztrace__try_lock(lock))
        return 1;
    while (ZTRACE__SWAP(lock, (ztrace__lock)ZTRACE__CONTENDED) != ZTRACE__UNLOCKED) {
        if (session && ztrace__output_is_stuck(session))
            return 0;
        ztrace__os_wait(lock, ZTRACE__CONTENDED, 100 * ZTRACE__MILLISECOND);
    }
    return 1;
}

ZTRACE__FN void ztrace__take_lock(ztrace__lock *lock) {
    ztrace__lock_unless_stuck(lock, NULL);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__unlock(ztrace__lock *lock) {
    if (ZTRACE__SWAP(lock, (ztrace__lock)ZTRACE__UNLOCKED) == ZTRACE__CONTENDED)
        ztrace__os_wake(lock);
}

#endif
