/* The flush thread. It starts when a backlog builds and ends when idle, so that a short or quiet
 * program stays single-threaded; it stays while something has to be watched. */
#ifndef ZTRACE__FLUSHER_H
#define ZTRACE__FLUSHER_H

#include "record/control.h"
#include "record/unwind.h"

#define ZTRACE__IDLE_LIFE (200 * ZTRACE__MILLISECOND)
#define ZTRACE__RUSH (4 * ZTRACE__MILLISECOND) /* chunks that come closer together than this */

enum {
    ZTRACE__ASLEEP = 1, /* in `requests`, which counts in twos */
    ZTRACE__RESERVE_BLOCKS = 256
};

/* In sampler.h. The flush thread tends the sampler, which returns when it next wants that, and
 * halts it. Once that thread has gone, whoever has the life lock ends it. */
ZTRACE__COLD uint64_t ztrace__tend_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__halt_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__end_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__await_sampler(ztrace__session *session);
ZTRACE__COLD void ztrace__await_last_samples(ztrace__session *session);
ZTRACE__COLD void ztrace__collect(ztrace__session *session, int is_last);

ZTRACE__FN int ztrace__needs_watching(ztrace__session *session) {
    return ZTRACE__LOAD(&session->settings.sample_hz) || ZTRACE__LOAD(&session->sampler.hz) ||
           ZTRACE__LOAD(&session->is_paused) || ZTRACE__LOAD(&session->is_flight) ||
           ZTRACE__LOAD(&session->settings.trigger_count) || session->is_unmapped ||
           ZTRACE__LOAD(&session->reserve);
}

/* Threads that never wait cannot wake us, grow the pool or map the registry's next segment. */
ZTRACE__SMALL void ztrace__look_ahead(ztrace__session *session) {
    uint32_t reserve = ZTRACE__LOAD(&session->reserve);
    if (!reserve)
        return;
    if (ZTRACE__LOAD(&session->backlog) < ZTRACE__LOAD(&session->backlog_cap))
        ztrace__grow_pool(session, reserve / 2);
    ztrace__segment(ZTRACE__LOAD(&ztrace__lasting.registry_end));
    ztrace__segment(ZTRACE__LOAD(&ztrace__lasting.registry_end) + ZTRACE__SEGMENT_SIZE);
}

/* A chunk from each stream in turn. Returns whether there was any. */
ZTRACE__SMALL int ztrace__flush_round(ztrace__session *session) {
    int how = ztrace__is_crowded(session) ? ZTRACE__DRAIN_FULL_BLOCKS : ZTRACE__DRAIN_WHOLE_CHUNKS,
        worked = 0;
    ZTRACE__EACH_STREAM(stream) {
        if (ZTRACE__LOAD(&stream->backlog) >=
            (how == ZTRACE__DRAIN_FULL_BLOCKS ? 1U : (uint32_t)ZTRACE__CHUNK_BLOCKS))
            worked |= ztrace__help_drain(session, stream, how);
    }
    return worked;
}

ZTRACE__SMALL void ztrace__isolate_flusher(ztrace__session *session) {
    ztrace__descriptor *trace = session->trace.descriptors, *live = session->live.descriptors;
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return;
    ztrace__take_lock(&session->growth);
    trace[1] = trace[0];
    live[1] = live[0];
    trace[1].is_open = ztrace__is_still_ours(trace);
    live[1].is_open = ztrace__is_still_ours(live);
    if (ztrace__os_isolate_descriptors(trace[1].is_open ? trace->number : -1,
                                       live[1].is_open ? live->number : -1))
        ztrace__this_ring = &ztrace__muted[1];
    ztrace__unlock(&session->growth);
    ztrace__unlock(&session->output);
}

/* A library that another thread loaded is not told when main calls pthread_exit. */
ZTRACE__SMALL int ztrace__outlives_program(void) {
    return (ZTRACE__LOAD(&ztrace__process->main_has_exited) ||
            (ztrace__lasting.misses_main && ztrace__os_main_may_be_gone())) &&
           ztrace__os_is_last_thread();
}

/* Returns whether it ends because the program has. */
ZTRACE__SMALL int ztrace__flush_until_idle(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    uint64_t worked_at = ztrace__os_monotonic(), rush_until = 0;
    for (;;) {
        uint32_t requests =
            ZTRACE__ORDERED_LOAD(&process->flusher.requests) & ~(uint32_t)ZTRACE__ASLEEP;
        if (ZTRACE__ORDERED_LOAD(&process->flusher.must_end))
            return 0;
        int worked = ztrace__flush_round(session);
        ztrace__look_ahead(session);
        ztrace__tend(session);
        uint64_t nap = ztrace__tend_sampler(session);
        if (worked) {
            uint64_t now = ztrace__os_monotonic();
            rush_until = now - worked_at < ZTRACE__RUSH ? now + ZTRACE__RUSH : 0;
            worked_at = now;
            continue;
        }
        if (ztrace__os_monotonic() - worked_at > ZTRACE__IDLE_LIFE) {
            int is_last = ztrace__outlives_program();
            if (is_last || !ztrace__needs_watching(session))
                return is_last;
            ztrace__keep_in_bounds(session);
            worked_at = ztrace__os_monotonic();
        }
        /* Waking us costs a recording thread microseconds, so in a rush we come back by ourselves.
         */
        if (ztrace__os_monotonic() < rush_until)
            ztrace__os_wait(&process->flusher.requests, requests, ZTRACE__RUSH / 16);
        else if (ZTRACE__REPLACE(&process->flusher.requests, &requests, requests | ZTRACE__ASLEEP))
            ztrace__os_wait(
                &process->flusher.requests, requests | ZTRACE__ASLEEP,
                ZTRACE__LOAD(&session->reserve) ? ZTRACE__MIN(nap, 2 * ZTRACE__MILLISECOND) : nap);
        ZTRACE__SWAP(&process->flusher.requests, requests + 2);
    }
}

/* Once main has called pthread_exit this may be the last thread, which runs the program's exit
 * handlers: they need the program's descriptors, and may record. */
ZTRACE__SMALL void *ztrace__flusher_main(void *argument) {
    ztrace__session *session = (ztrace__session *)argument;
    ztrace__process_state *process = ztrace__process;
    ztrace__this_ring = ztrace__muted;
    ztrace__os_settle_thread(ZTRACE__FLUSHER_NAME);
    if (!ZTRACE__ORDERED_LOAD(&process->main_has_exited) && !ztrace__lasting.misses_main)
        ztrace__isolate_flusher(session);
    ztrace__update_switch(session);
    int is_last = ztrace__flush_until_idle(session);
    ztrace__halt_sampler(session);
    /* A joined thread is listed for a moment longer, and its successor would see a rival. */
    ztrace__os_settle_thread(ZTRACE__FLUSHER_NAME);
    ZTRACE__SWAP(&process->flusher.state, (uint32_t)ZTRACE__FLUSHER_ABSENT);
    ztrace__update_switch(session);
    ztrace__release_session(session);
    ztrace__os_wake(&process->flusher.state);
    /* Otherwise libc's last call of a traced free could wait for whoever is joining us. */
    if (!ztrace__is_isolated() && (is_last || ztrace__outlives_program())) {
        ZTRACE__STORE(&process->flusher.cannot_start, 1);
        ztrace__this_ring = NULL;
    }
    return NULL;
}

ZTRACE__FN int ztrace__flusher_is_running(void) {
    return ZTRACE__ORDERED_LOAD(&ztrace__process->flusher.state) == ZTRACE__FLUSHER_RUNNING;
}

ZTRACE__FN int ztrace__flusher_is_awake(void) {
    return ztrace__flusher_is_running() &&
           !(ZTRACE__LOAD(&ztrace__process->flusher.requests) & ZTRACE__ASLEEP);
}

ZTRACE__SMALL void ztrace__wake_flusher(void) {
    if (ZTRACE__ADD(&ztrace__process->flusher.requests, 2U) & ZTRACE__ASLEEP)
        ztrace__os_wake(&ztrace__process->flusher.requests);
}

ZTRACE__SMALL void ztrace__join_flusher(void) {
    if (ztrace__process->flusher.is_joinable)
        ztrace__os_join_thread(ztrace__process->flusher.thread);
    ztrace__process->flusher.is_joinable = 0;
}

/* A forked child of a threaded parent does without, unless something has to be watched. So does a
 * library whose thread could be killed in mid-chunk. */
ZTRACE__SMALL int ztrace__wants_flusher(ztrace__session *session) {
    return !ZTRACE__LOAD(&session->settings.inline_flush) &&
           !ZTRACE__LOAD(&ztrace__process->flusher.cannot_start) &&
           !ZTRACE__LOAD(&session->is_stopped) &&
           (!(ztrace__process->forked_from_threads || ztrace__os_may_kill_threads()) ||
            ztrace__needs_watching(session));
}

/* Inside a guard, where pthread_create is safe. A vfork child must not start the parent's thread.
 */
ZTRACE__COLD void ztrace__start_flusher(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    if (ztrace__os_pid() != process->pid || !ztrace__try_lock(&process->flusher.lock))
        return;
    if (!ztrace__flusher_is_running() && ztrace__wants_flusher(session)) {
        ztrace__join_flusher();
        ZTRACE__ADD(&session->users, 1U);
        ZTRACE__SWAP(&process->flusher.state, (uint32_t)ZTRACE__FLUSHER_RUNNING);
        int error =
            ztrace__os_start_thread(&process->flusher.thread, ztrace__flusher_main, session);
        process->flusher.is_joinable = !error;
        if (error) {
            ZTRACE__SWAP(&process->flusher.state, (uint32_t)ZTRACE__FLUSHER_ABSENT);
            ZTRACE__STORE(&process->flusher.cannot_start, 1);
            ZTRACE__SUBTRACT(&session->users, 1U);
            ztrace__report("cannot start the flush thread: %e; threads write their own events",
                           NULL, error);
        }
    }
    ztrace__unlock(&process->flusher.lock);
    ztrace__await_sampler(session);
}

/* Gives up if the thread is stuck in a write. */
ZTRACE__COLD void ztrace__end_flusher(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->flusher.lock);
    ZTRACE__SWAP(&process->flusher.must_end, 1);
    while (ztrace__flusher_is_running() && !ztrace__output_is_stuck(session)) {
        ztrace__wake_flusher();
        ztrace__os_wait(&process->flusher.state, ZTRACE__FLUSHER_RUNNING,
                        100 * ZTRACE__MILLISECOND);
    }
    if (!ztrace__flusher_is_running()) {
        ztrace__join_flusher();
        ZTRACE__SWAP(&process->flusher.must_end, 0);
        ztrace__end_sampler(session);
    }
    ztrace__unlock(&process->flusher.lock);
}

#endif
