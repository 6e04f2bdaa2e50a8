/* Sets the tracer up in this process, again after a fork, and starts the session that a first event
 * calls for. Inside a guard. */
#ifndef ZTRACE__PROCESS_H
#define ZTRACE__PROCESS_H

#include "record/session.h"

enum {
    ZTRACE__UNTOUCHED,
    ZTRACE__READY,
    ZTRACE__UNUSABLE,
    ZTRACE__SETTING_UP,       /* plus the pid: a child forked meanwhile has nobody to wait for */
    ZTRACE__OVERFLOW_SITE = 1 /* stands for all sites past the limit */
};

ZTRACE__SMALL int ztrace__reserve_tables(void) {
    ztrace__entry overflow;
    ztrace__process = (ztrace__process_state *)ztrace__os_reserve_unforked(sizeof *ztrace__process);
    ztrace__lasting.modes = (uint16_t *)ztrace__os_reserve(ZTRACE__SITE_LIMIT * sizeof(uint16_t));
    ztrace__lasting.buckets =
        (uint32_t *)ztrace__os_reserve(ZTRACE__REGISTRY_BUCKETS * sizeof(uint32_t));
    if (!ztrace__process || !ztrace__lasting.modes || !ztrace__lasting.buckets)
        return 0;
    ztrace__lasting.modes[0] = ZTRACE__MODE_OFF;
    ztrace__lasting.registry_end = ZTRACE__REGISTRY_START;
    ztrace__new_entry(&overflow, ZTRACE__SITE_ENTRY);
    overflow.numbers[0] = ztrace__lasting.last_site = ZTRACE__OVERFLOW_SITE;
    overflow.texts[0] = ztrace__string("(too many sites)");
    return ztrace__add_definition(&overflow) != 0;
}

/* What must be known from the very beginning; cheap, as every program pays for it. */
ZTRACE__SMALL void ztrace__note_beginning(void) {
    if (ztrace__lasting.began_wall)
        return;
    ztrace__lasting.began_wall = ztrace__os_wall();
    ztrace__lasting.pid = ztrace__os_pid();
    ztrace__os_directory(ztrace__lasting.directory);
    ztrace__os_note_cpus();
}

/* The parent's descriptors are all that a child has to let go of. */
ZTRACE__SMALL void ztrace__close_inherited(void) {
    ztrace__close_descriptor(ztrace__lasting.trace_descriptors);
    ztrace__close_descriptor(ztrace__lasting.live_descriptors);
    ztrace__lasting.trace_descriptors[1].is_open = ztrace__lasting.live_descriptors[1].is_open = 0;
}

ZTRACE__SMALL void ztrace__meet_process(void) {
    ztrace__process_state *process = ztrace__process;
    ztrace__take_lock(&process->life);
    if (!process->pid) {
        uint32_t pid = ztrace__os_pid();
        process->is_forked = ztrace__lasting.has_met_one || pid != ztrace__lasting.pid;
        process->forked_from_threads = process->is_forked && ztrace__os_has_had_threads();
        process->inherited_registry_end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
        ztrace__lasting.has_met_one = 1;
        ztrace__close_inherited();
        ZTRACE__RELEASE(&process->pid, pid);
    }
    ztrace__unlock(&process->life);
}

ZTRACE__COLD void ztrace__set_up_once(void) {
    static const char failure[] = "ztrace: out of memory; not tracing\n";
    uint32_t stage = ZTRACE__ACQUIRE(&ztrace__lasting.stage),
             busy = ZTRACE__SETTING_UP + ztrace__os_pid();
    if (stage != ZTRACE__READY && stage != ZTRACE__UNUSABLE && stage != busy &&
        ZTRACE__REPLACE(&ztrace__lasting.stage, &stage, busy)) {
        ztrace__note_beginning();
        stage = ztrace__reserve_tables() ? ZTRACE__READY : ZTRACE__UNUSABLE;
        if (stage == ZTRACE__UNUSABLE) {
            ztrace__os_print(failure, sizeof failure - 1);
            ztrace__switch_off();
        }
        ZTRACE__RELEASE(&ztrace__lasting.stage, stage);
    }
    while (ZTRACE__ACQUIRE(&ztrace__lasting.stage) == busy)
        ztrace__os_wait(&ztrace__lasting.stage, busy, ZTRACE__MILLISECOND / 10);
}

ZTRACE__SMALL int ztrace__is_set_up(void) {
    return ZTRACE__ACQUIRE(&ztrace__lasting.stage) == ZTRACE__READY &&
           ZTRACE__ACQUIRE(&ztrace__process->pid);
}

/* Enters a guard and takes the life lock, with the settings read. Returns 0, outside any guard, if
 * the tracer cannot work, or has itself called the caller: a traced malloc or mmap. */
ZTRACE__COLD int ztrace__enter_life(ztrace__guard *guard, int reads_settings) {
    if (ztrace__is_muted(ztrace__this_ring))
        return 0;
    ztrace__enter(guard);
    if (!ztrace__is_set_up()) {
        ztrace__set_up_once();
        if (ztrace__lasting.stage != ZTRACE__READY) {
            ztrace__leave(guard);
            return 0;
        }
        ztrace__meet_process();
    }
    ztrace__take_lock(&ztrace__process->life);
    if (reads_settings && !ztrace__lasting.is_configured)
        ztrace__configure(NULL, ztrace__lasting.directory);
    return 1;
}

ZTRACE__COLD void ztrace__leave_life(const ztrace__guard *guard) {
    ztrace__unlock(&ztrace__process->life);
    ztrace__leave(guard);
}

/* Not necessarily inside a guard. */
ZTRACE__SMALL int ztrace__set_up(void) {
    ztrace__guard guard;
    if (ZTRACE__ACQUIRE(&ztrace__lasting.stage) == ZTRACE__READY)
        return 1;
    if (!ztrace__enter_life(&guard, 0))
        return 0;
    ztrace__leave_life(&guard);
    return 1;
}

/* The running session, started if need be; NULL if there is to be none. With the life lock. */
ZTRACE__COLD ztrace__session *ztrace__running_session(void) {
    ztrace__process_state *process = ztrace__process;
    if (!process->session &&
        (ztrace__lasting.is_stopped || ztrace__lasting.settings.mode == ZTRACE__OFF_MODE ||
         ztrace__start_session(!process->is_forked) != 0))
        ztrace__switch_off();
    return process->session && !process->session->is_stopped ? process->session : NULL;
}

/* Where the kernel wipes nothing, this does what it would have. */
ZTRACE__SMALL void ztrace__in_forked_child(void) {
    if (ZTRACE__ACQUIRE(&ztrace__lasting.stage) != ZTRACE__READY)
        return;
    int saved = errno;
    ZTRACE__EACH_STREAM(stream) {
        stream->ring.gate = ZTRACE__GATE_SHUT;
        stream->is_in_use = 0;
    }
    memset(ztrace__process, 0, sizeof *ztrace__process);
    ztrace__close_inherited();
    ztrace__off = ztrace__lasting.is_stopped;
    errno = saved;
}

#endif
