/* The hooks on the program's own life: load, thread exit, exit and unload. */
#ifndef ZTRACE__LIFE_H
#define ZTRACE__LIFE_H

#include "record/sampler.h"

/* Once main has called pthread_exit, libc runs exit in the last thread to end. A thread started by
 * an exit handler would be the last again, and cut the first exit short. */
ZTRACE__SMALL void ztrace__start_no_more_threads(void) {
    ZTRACE__STORE(&ztrace__process->flusher.cannot_start, 1);
}

/* The thread's name is final, as its id may soon be another's. When main calls pthread_exit, the
 * flush thread makes way for one that shares the descriptors. */
ZTRACE__SMALL void ztrace__at_thread_exit(void *unused) {
    ztrace_fiber_leave();
    ztrace__stream *stream = (ztrace__stream *)ztrace__this_ring;
    ztrace__guard guard;
    (void)unused;
    if (!ztrace__enter_life(&guard, 0))
        return;
    if (stream && stream->is_in_use) {
        ztrace__read_system_name(stream);
        ZTRACE__STORE(&stream->is_named, 1);
    }
    if (ztrace__os_is_main_thread()) {
        if (!ZTRACE__SWAP(&ztrace__process->main_has_exited, 1))
            atexit(ztrace__start_no_more_threads);
        if (ztrace__process->session)
            ztrace__end_flusher(ztrace__process->session);
    }
    ztrace__leave_and_watch(&guard);
}

/* Only once no other thread runs. */
ZTRACE__SMALL int ztrace__is_any_lock_held(void) {
    const ztrace__process_state *process = ztrace__process;
    const ztrace__session *session = process->session;
    ztrace__lock held =
        process->life | process->voice_lock | process->report_lock | process->flusher.lock;
    held |= session ? session->growth | session->output | session->tending : 0;
    for (unsigned i = 0; i < ZTRACE__MAX_ENCODERS; i++)
        held |= process->encoders[i].lock;
    ZTRACE__EACH_STREAM(stream) {
        held |= stream->lock;
    }
    return held != 0;
}

ZTRACE__SMALL void ztrace__at_exit(void *unused) {
    ztrace__guard guard;
    (void)unused;
    ztrace__os_remove_hooks();
    if (ztrace__is_muted(ztrace__this_ring))
        ztrace__this_ring = NULL; /* the flush thread has turned out to be the last */
    if (!ztrace__is_set_up()) {
        ZTRACE__STORE(&ztrace__lasting.has_exited, 1);
        return;
    }
    /* A killed thread's work is half done, so the files are left as any kill leaves them. */
    if (ztrace__os_has_killed_threads() && ztrace__is_any_lock_held()) {
        ztrace__switch_off();
        return;
    }
    /* A vfork child that calls exit must leave its parent's trace alone. */
    if (ztrace__process->pid != ztrace__os_pid() || !ztrace__enter_life(&guard, 0))
        return;
    ztrace__session *session = ztrace__process->session;
    if (session && !session->is_stopped) {
        ztrace__stream *stream = ztrace__own_stream(&guard);
        int is_at_rest = stream && ZTRACE__LOAD(&stream->ring.gate) <= ZTRACE__GATE_OUT_OF_LINE;
        ztrace__finish_for_exit(session, is_at_rest ? stream : NULL);
        if (is_at_rest) {
            stream->has_chores = 1;
            ZTRACE__STORE(&stream->ring.gate, stream->resting_gate);
        }
    }
    ZTRACE__STORE(&ztrace__lasting.has_exited, 1);
    ztrace__leave_life(&guard);
}

ZTRACE__CONSTRUCTOR ZTRACE__FN void ztrace__on_load(void) {
    ztrace__guard guard;
    ztrace__enter(&guard);
    ztrace__note_beginning();
    ztrace__os_add_hooks(ztrace__in_forked_child, ztrace__at_thread_exit);
    ztrace__os_hook_this_thread();
    if (!ztrace__os_is_main_thread())
        ztrace__lasting.misses_main = 1;
    ztrace__leave(&guard);
    ztrace__sample_on_load();
}

ZTRACE__DESTRUCTOR ZTRACE__FN void ztrace__on_unload(void) {
    ztrace__os_run_last(ztrace__at_exit);
}

#endif
