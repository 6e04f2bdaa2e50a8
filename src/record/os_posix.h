/* What Linux and macOS do alike: threads, hooks on the life of the process, and paths. */
#ifndef ZTRACE__OS_POSIX_H
#define ZTRACE__OS_POSIX_H

#include <pthread.h>
#include <signal.h>

#ifdef __cplusplus
#define ZTRACE__LIBC extern "C"
#else
#define ZTRACE__LIBC extern
#endif

#define ZTRACE__UNTOUCHED_IS_FREE 1
#define ZTRACE__CONSTRUCTOR __attribute__((constructor(101)))
#define ZTRACE__DESTRUCTOR __attribute__((destructor(101)))

#define ZTRACE__SIGNAL_BIT(signal) (1ULL << ((signal)-1))
#define ZTRACE__CRASH_SIGNALS                                                                \
    (ZTRACE__SIGNAL_BIT(SIGSEGV) | ZTRACE__SIGNAL_BIT(SIGBUS) | ZTRACE__SIGNAL_BIT(SIGILL) | \
     ZTRACE__SIGNAL_BIT(SIGFPE) | ZTRACE__SIGNAL_BIT(SIGTRAP) | ZTRACE__SIGNAL_BIT(SIGABRT))

typedef pthread_t ztrace__thread;

static struct {
    pthread_key_t exit_key;
    int has_key;
} ztrace__os_hooks;

/* A thread cancelled inside the tracer would leave its locks held. */
ZTRACE__FN int ztrace__os_forbid_cancel(void) {
    int before = 0;
#ifndef __BIONIC__ /* which cancels no threads */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &before);
#endif
    return before;
}

ZTRACE__FN void ztrace__os_restore_cancel(int before) {
#ifndef __BIONIC__
    pthread_setcancelstate(before, &before);
#endif
    (void)before;
}

/* It inherits the caller's blocked signals. */
ZTRACE__FN int ztrace__os_start_thread(ztrace__thread *thread, void *(*body)(void *),
                                       void *argument) {
    return -pthread_create(thread, NULL, body, argument);
}

ZTRACE__FN void ztrace__os_join_thread(ztrace__thread thread) {
    if (!pthread_equal(thread, pthread_self()))
        pthread_join(thread, NULL);
}

ZTRACE__FN void ztrace__os_add_hooks(void (*in_forked_child)(void),
                                     void (*at_thread_exit)(void *)) {
    pthread_atfork(NULL, NULL, in_forked_child);
    ZTRACE__RELEASE(&ztrace__os_hooks.has_key,
                    pthread_key_create(&ztrace__os_hooks.exit_key, at_thread_exit) == 0);
}

ZTRACE__FN void ztrace__os_hook_this_thread(void) {
    if (ZTRACE__ACQUIRE(&ztrace__os_hooks.has_key))
        pthread_setspecific(ztrace__os_hooks.exit_key, &ztrace__os_hooks);
}

/* The code may be about to be unloaded. libc forgets the fork hook by itself. */
ZTRACE__FN void ztrace__os_remove_hooks(void) {
    if (ZTRACE__SWAP(&ztrace__os_hooks.has_key, 0))
        pthread_key_delete(ztrace__os_hooks.exit_key);
}

ZTRACE__INLINE int ztrace__os_may_kill_threads(void) {
    return 0;
}

ZTRACE__INLINE int ztrace__os_has_killed_threads(void) {
    return 0;
}

ZTRACE__INLINE const char *ztrace__os_variable(const char *name) {
    return getenv(name);
}

ZTRACE__FN int ztrace__os_is_absolute(const char *path) {
    return path[0] == '/';
}

#endif
