/* Locks. A lock is a pointer, or any number that no other lock has. Options: ZTRACE_SHARED and
 * ZTRACE_STACK.
 *
 *   ZTRACE_LOCK_WAIT(lock[, options])      before blocking
 *   ZTRACE_LOCK_OBTAIN(lock[, options])    once it is held
 *   ZTRACE_LOCK_FAIL(lock[, options])      a try failed, or a wait was given up
 *   ZTRACE_LOCK_RELEASE(lock[, options])   before letting go
 *   ZTRACE_LOCK_NAME(lock, string)         ZTRACE_LOCK_DESTROY(lock)
 *
 * ZTRACE_MUTEX_*, ZTRACE_RWLOCK_* and ZTRACE_COND_* call the pthread function of that name, record
 * what it did and give its result. They take its arguments, and then options. */
#ifndef ZTRACE__LOCK_MACROS_H
#define ZTRACE__LOCK_MACROS_H

#include "record/event_macros.h"

#include <errno.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): some arguments are calls and types. */
#define ZTRACE_LOCK_WAIT(...) ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_WAIT, __VA_ARGS__)
#define ZTRACE_LOCK_OBTAIN(...) ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_OBTAIN, __VA_ARGS__)
#define ZTRACE_LOCK_FAIL(...) ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_FAIL, __VA_ARGS__)
#define ZTRACE_LOCK_RELEASE(...) \
    ZTRACE__PADDED(ZTRACE__LOCK_STEP, ZTRACE__LOCK_RELEASE, __VA_ARGS__)
#define ZTRACE_LOCK_NAME(lock, name) ZTRACE__EVEN_IF_OFF(ztrace_lock_name((uintptr_t)(lock), name))
#define ZTRACE_LOCK_DESTROY(lock) ZTRACE__EVEN_IF_OFF(ztrace_lock_destroy((uintptr_t)(lock)))

#define ZTRACE_MUTEX_LOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, mutex, lock, 1, 0, __VA_ARGS__)
#define ZTRACE_MUTEX_TRYLOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, mutex, trylock, 0, 0, __VA_ARGS__)
#define ZTRACE_MUTEX_TIMEDLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE_BY, mutex, timedlock, 0, __VA_ARGS__)
#define ZTRACE_MUTEX_UNLOCK(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, mutex, unlock, ZTRACE__LOCK_RELEASE, __VA_ARGS__)
#define ZTRACE_MUTEX_DESTROY(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, mutex, destroy, ZTRACE__LOCK_DESTROY, __VA_ARGS__)

#define ZTRACE_RWLOCK_RDLOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, rwlock, rdlock, 1, 1, __VA_ARGS__)
#define ZTRACE_RWLOCK_WRLOCK(...) ZTRACE__PADDED(ZTRACE__TAKE, rwlock, wrlock, 1, 0, __VA_ARGS__)
#define ZTRACE_RWLOCK_TRYRDLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE, rwlock, tryrdlock, 0, 1, __VA_ARGS__)
#define ZTRACE_RWLOCK_TRYWRLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE, rwlock, trywrlock, 0, 0, __VA_ARGS__)
#define ZTRACE_RWLOCK_TIMEDRDLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE_BY, rwlock, timedrdlock, 1, __VA_ARGS__)
#define ZTRACE_RWLOCK_TIMEDWRLOCK(...) \
    ZTRACE__PADDED(ZTRACE__TAKE_BY, rwlock, timedwrlock, 0, __VA_ARGS__)
#define ZTRACE_RWLOCK_UNLOCK(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, rwlock, unlock, ZTRACE__LOCK_RELEASE, __VA_ARGS__)
#define ZTRACE_RWLOCK_DESTROY(...) \
    ZTRACE__PADDED(ZTRACE__GIVE, rwlock, destroy, ZTRACE__LOCK_DESTROY, __VA_ARGS__)

#define ZTRACE_COND_WAIT(...) ZTRACE__PADDED(ZTRACE__SLEEP, __VA_ARGS__)
#define ZTRACE_COND_TIMEDWAIT(...) ZTRACE__PADDED(ZTRACE__SLEEP_UNTIL, __VA_ARGS__)

#define ZTRACE__LOCK_STEP(kind, lock, options, ...) \
    ZTRACE__EVENT(kind, "", options, 2, (uintptr_t)(lock), ((options)&ZTRACE_SHARED) != 0)

#define ZTRACE__TAKE(type, verb, waits, shared, lock, options, ...)                               \
    ZTRACE__WRAP(type, lock, options, (waits) ? ZTRACE__LOCK_WAIT : 0, ZTRACE__LOCK_FAIL, shared, \
                 pthread_##type##_##verb(ZTRACE__THE(lock)))
#define ZTRACE__TAKE_BY(type, verb, shared, lock, deadline, options, ...)           \
    ZTRACE__WRAP(type, lock, options, ZTRACE__LOCK_WAIT, ZTRACE__LOCK_FAIL, shared, \
                 pthread_##type##_##verb(ZTRACE__THE(lock), deadline))
#define ZTRACE__GIVE(type, verb, kind, lock, options, ...) \
    ZTRACE__WRAP(type, lock, options, kind, 0, 0, pthread_##type##_##verb(ZTRACE__THE(lock)))
/* Time asleep is no wait for the mutex, and even a wait that times out ends with it held. */
#define ZTRACE__SLEEP(condition, lock, options, ...)                                 \
    ZTRACE__WRAP(mutex, lock, options, ZTRACE__LOCK_RELEASE, ZTRACE__LOCK_OBTAIN, 0, \
                 pthread_cond_wait(condition, ZTRACE__THE(lock)))
#define ZTRACE__SLEEP_UNTIL(condition, lock, deadline, options, ...)                 \
    ZTRACE__WRAP(mutex, lock, options, ZTRACE__LOCK_RELEASE, ZTRACE__LOCK_OBTAIN, 0, \
                 pthread_cond_timedwait(condition, ZTRACE__THE(lock), deadline))

#ifdef ZTRACE_DISABLE

#define ZTRACE__EVEN_IF_OFF ZTRACE__CALL
#define ZTRACE__THE(lock) lock
#define ZTRACE__WRAP(type, lock, options, before, on_error, shared, call) call

#else

/* A name outlasts a pause, so these two are never skipped. */
#define ZTRACE__EVEN_IF_OFF(call) call

/* `before` and `on_error` are kinds of event, or 0 for none; without the second, nothing follows
 * the call. */
#define ZTRACE__THE(lock) ztrace__wrapped
#define ZTRACE__WRAP(type, lock, options, before, on_error, shared, call)            \
    ZTRACE__AT_SITE("", options, pthread_##type##_t *const ztrace__wrapped = (lock); \
                    const uint64_t ztrace__number = (uintptr_t)ztrace__wrapped;      \
                    ztrace__lock_step(before, ztrace__site, ztrace__number, shared); \
                    ztrace__lock_result(on_error, ztrace__site, ztrace__number, shared, call))

ZTRACE__INLINE void ztrace__lock_step(unsigned kind, uint32_t site, uint64_t lock,
                                      unsigned shared) {
    if (kind == ZTRACE__LOCK_DESTROY)
        ztrace_lock_destroy(lock);
    else if (kind && site)
        ztrace__event(kind, site, 2, lock, shared, 0);
}

/* A robust mutex whose owner died is held all the same. */
ZTRACE__INLINE int ztrace__lock_result(unsigned on_error, uint32_t site, uint64_t lock,
                                       unsigned shared, int error) {
    if (on_error)
        ztrace__lock_step(error && error != EOWNERDEAD ? on_error : (unsigned)ZTRACE__LOCK_OBTAIN,
                          site, lock, shared);
    return error;
}

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
