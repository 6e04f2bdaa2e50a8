/* Hooks on pthread's mutexes, read-write locks and conditions. */
#include "format/kinds.h"
#include "preload/preload.h"

#include <errno.h>
#include <pthread.h>

/* A robust mutex whose owner died is held all the same. */
static int tried(const void *lock, bool is_shared, int error) {
    record(TAKE_SITE, error && error != EOWNERDEAD ? ZTRACE__LOCK_FAIL : ZTRACE__LOCK_OBTAIN, lock,
           is_shared);
    return error;
}

#define TAKE(function, waits, is_shared, parameters, arguments)    \
    HOOK int function parameters {                                 \
        __auto_type real = NEXT(function);                         \
        if (!records_locks)                                        \
            return real arguments;                                 \
        if (waits)                                                 \
            record(TAKE_SITE, ZTRACE__LOCK_WAIT, lock, is_shared); \
        return tried(lock, is_shared, real arguments);             \
    }

#define GIVE(function, kind, parameters)      \
    HOOK int function parameters {            \
        if (records_locks)                    \
            record(GIVE_SITE, kind, lock, 0); \
        return NEXT(function)(lock);          \
    }

/* Time asleep is no wait for the mutex. A sleep that times out, or is cancelled, ends with it held.
 */
#define SLEEP(function, parameters, arguments)            \
    HOOK int function parameters {                        \
        __auto_type real = NEXT(function);                \
        int error;                                        \
        if (!records_locks)                               \
            return real arguments;                        \
        record(GIVE_SITE, ZTRACE__LOCK_RELEASE, lock, 0); \
        pthread_cleanup_push(woke, lock);                 \
        error = real arguments;                           \
        pthread_cleanup_pop(1);                           \
        return error;                                     \
    }

static void woke(void *lock) {
    tried(lock, false, 0);
}

typedef pthread_mutex_t mutex;
typedef pthread_rwlock_t rwlock;
typedef const struct timespec *deadline;

/* clang-format off */
TAKE(pthread_mutex_lock, true, false, (mutex *lock), (lock))
TAKE(pthread_mutex_trylock, false, false, (mutex *lock), (lock))
TAKE(pthread_mutex_timedlock, true, false, (mutex *lock, deadline by), (lock, by))
GIVE(pthread_mutex_unlock, ZTRACE__LOCK_RELEASE, (mutex *lock))
GIVE(pthread_mutex_destroy, ZTRACE__LOCK_DESTROY, (mutex *lock))

TAKE(pthread_rwlock_rdlock, true, true, (rwlock *lock), (lock))
TAKE(pthread_rwlock_wrlock, true, false, (rwlock *lock), (lock))
TAKE(pthread_rwlock_tryrdlock, false, true, (rwlock *lock), (lock))
TAKE(pthread_rwlock_trywrlock, false, false, (rwlock *lock), (lock))
TAKE(pthread_rwlock_timedrdlock, true, true, (rwlock *lock, deadline by), (lock, by))
TAKE(pthread_rwlock_timedwrlock, true, false, (rwlock *lock, deadline by), (lock, by))
GIVE(pthread_rwlock_unlock, ZTRACE__LOCK_RELEASE, (rwlock *lock))
GIVE(pthread_rwlock_destroy, ZTRACE__LOCK_DESTROY, (rwlock *lock))

SLEEP(pthread_cond_wait, (pthread_cond_t *sign, mutex *lock), (sign, lock))
SLEEP(pthread_cond_timedwait, (pthread_cond_t *sign, mutex *lock, deadline by), (sign, lock, by))

/* C++ waits on the steady clock through these. */
#if __GLIBC__ * 100 + __GLIBC_MINOR__ >= 230
TAKE(pthread_mutex_clocklock, true, false, (mutex *lock, clockid_t clock, deadline by), (lock, clock, by))
TAKE(pthread_rwlock_clockrdlock, true, true, (rwlock *lock, clockid_t clock, deadline by), (lock, clock, by))
TAKE(pthread_rwlock_clockwrlock, true, false, (rwlock *lock, clockid_t clock, deadline by), (lock, clock, by))
SLEEP(pthread_cond_clockwait, (pthread_cond_t *sign, mutex *lock, clockid_t clock, deadline by), (sign, lock, clock, by))
#endif
/* clang-format on */
