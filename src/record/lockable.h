/* C++ locks.
 *
 *   ztrace_lockable<std::mutex> lock{"name"[, options]};   stands in for the mutex, under any guard
 *   ZTRACE_LOCK_GUARD(mutex[, options]);                   holds a plain one until the scope ends
 *   ZTRACE_SHARED_GUARD(mutex[, options]);
 *
 * A lockable's events have the place of its declaration, and a guard's have the guard's. */
#if defined(__cplusplus) && !defined(ZTRACE__LOCKABLE_H)
#define ZTRACE__LOCKABLE_H

#include "record/lock_macros.h"

/* The includer may be inside extern "C". */
extern "C++" {

/* Records what is done to a mutex that is somewhere else. */
template <class Mutex> struct ztrace__traced_lock {
    Mutex &mutex;
    ztrace_site_id site;

    /* Ends the wait even if the mutex throws. */
    struct waiting {
        const ztrace__traced_lock &lock;
        bool shared, is_held;
        ZTRACE__UNTRACED ~waiting() {
            lock.tried(shared, is_held);
        }
    };

    ZTRACE__UNTRACED uintptr_t id() const {
        return reinterpret_cast<uintptr_t>(&mutex);
    }
    ZTRACE__UNTRACED void wait(bool shared) const {
        ztrace_lock_wait(site, id(), shared);
    }
    ZTRACE__UNTRACED bool tried(bool shared, bool is_held) const {
        if (is_held)
            ztrace_lock_obtain(site, id(), shared);
        else
            ztrace_lock_fail(site, id(), shared);
        return is_held;
    }
    ZTRACE__UNTRACED void lock() const {
        waiting attempt = {*this, false, false};
        wait(false);
        mutex.lock();
        attempt.is_held = true;
    }
    ZTRACE__UNTRACED void lock_shared() const {
        waiting attempt = {*this, true, false};
        wait(true);
        mutex.lock_shared();
        attempt.is_held = true;
    }
    ZTRACE__UNTRACED void unlock() const {
        ztrace_lock_release(site, id(), 0);
        mutex.unlock();
    }
    ZTRACE__UNTRACED void unlock_shared() const {
        ztrace_lock_release(site, id(), 1);
        mutex.unlock_shared();
    }
};

/* Has whichever of these functions the mutex has. */
template <class Mutex> class ztrace_lockable {
  public:
    ZTRACE__UNTRACED explicit ztrace_lockable(const char *name, uint64_t options = 0,
                                              const char *file = __builtin_FILE(),
                                              uint32_t line = __builtin_LINE())
        : site(ztrace_site_with("", "", file, line, "", options)) {
        ztrace_lock_name(traced().id(), name);
    }
    ZTRACE__UNTRACED ~ztrace_lockable() {
        ztrace_lock_destroy(traced().id());
    }

#define ZTRACE__FORWARD(function)      \
    ZTRACE__UNTRACED void function() { \
        traced().function();           \
    }
#define ZTRACE__FORWARD_TRY(function, shared)            \
    ZTRACE__UNTRACED bool function() {                   \
        return traced().tried(shared, mutex.function()); \
    }
#define ZTRACE__FORWARD_TIMED(function, shared)                              \
    template <class Time> ZTRACE__UNTRACED bool function(const Time &time) { \
        traced().wait(shared);                                               \
        return traced().tried(shared, mutex.function(time));                 \
    }
    ZTRACE__FORWARD(lock)
    ZTRACE__FORWARD(unlock)
    ZTRACE__FORWARD(lock_shared)
    ZTRACE__FORWARD(unlock_shared)
    ZTRACE__FORWARD_TRY(try_lock, false)
    ZTRACE__FORWARD_TRY(try_lock_shared, true)
    ZTRACE__FORWARD_TIMED(try_lock_for, false)
    ZTRACE__FORWARD_TIMED(try_lock_until, false)
    ZTRACE__FORWARD_TIMED(try_lock_shared_for, true)
    ZTRACE__FORWARD_TIMED(try_lock_shared_until, true)

  private:
    ZTRACE__UNTRACED ztrace__traced_lock<Mutex> traced() {
        return {mutex, site};
    }

    Mutex mutex;
    ztrace_site_id site;
};

template <class Mutex, void (ztrace__traced_lock<Mutex>::*give)() const> struct ztrace__holder {
    ztrace__traced_lock<Mutex> held;
    ZTRACE__UNTRACED ~ztrace__holder() {
        (held.*give)();
    }
};

template <class Mutex> Mutex ztrace__type_of(Mutex &);
}

#define ZTRACE_LOCK_GUARD(...)                                                           \
    ZTRACE__PADDED(ZTRACE__HOLD, ZTRACE__JOIN(ztrace__held_, __COUNTER__), lock, unlock, \
                   __VA_ARGS__)
#define ZTRACE_SHARED_GUARD(...)                                                        \
    ZTRACE__PADDED(ZTRACE__HOLD, ZTRACE__JOIN(ztrace__held_, __COUNTER__), lock_shared, \
                   unlock_shared, __VA_ARGS__)

/* The holder is made only once the lock is held, in case taking it throws. */
#define ZTRACE__HOLD(variable, take, give, mutex, options, ...)                                \
    typedef decltype(ztrace__type_of(mutex)) ZTRACE__JOIN(variable, _type);                    \
    const ztrace__traced_lock<ZTRACE__JOIN(variable, _type)> ZTRACE__JOIN(variable, _lock) = { \
        mutex, ZTRACE__SITE_HERE(options)};                                                    \
    ZTRACE__JOIN(variable, _lock).take();                                                      \
    const ztrace__holder<ZTRACE__JOIN(variable, _type),                                        \
                         &ztrace__traced_lock<ZTRACE__JOIN(variable, _type)>::give>            \
        variable = {ZTRACE__JOIN(variable, _lock)}

#ifdef ZTRACE_DISABLE
#define ZTRACE__SITE_HERE(options) 0
#else
#ifdef ZTRACE__GNU
#define ZTRACE__SITE_HERE(options) ZTRACE__AT_SITE("", options, ztrace__site)
#else
#define ZTRACE__SITE_HERE(options) \
    ztrace_site_with("", ZTRACE__THIS_FUNCTION, __FILE__, __LINE__, "", options)
#endif
#endif

#endif
