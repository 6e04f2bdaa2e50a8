/* Says again what was said once and still holds: parameters' values and locks' names. Otherwise
 * they would be missing from a new trace, a later part, and a flight recorder that has wrapped. */
#ifndef ZTRACE__RESTATE_H
#define ZTRACE__RESTATE_H

#include "record/parameter.h"

enum {
    ZTRACE__NAMED_LOCKS = 4096,
    ZTRACE__LOCK_PROBES = 8
};

static struct {
    int has_any;
    struct {
        ztrace__shared64 lock; /* 0 in a free slot */
        uint64_t name[ZTRACE__NAME_WORDS];
    } slots[ZTRACE__NAMED_LOCKS];
} ztrace__lock_names;

/* Lock-free. An empty name forgets the lock. */
ZTRACE__COLD void ztrace__keep_lock_name(uint64_t lock, ztrace__text name) {
    size_t first = (size_t)(ztrace__mix(0, lock) % ZTRACE__NAMED_LOCKS);
    for (size_t probe = 0; ZTRACE__LOAD(&ztrace__lock_names.has_any) && probe < ZTRACE__LOCK_PROBES;
         probe++)
        if (ZTRACE__LOAD(&ztrace__lock_names.slots[(first + probe) % ZTRACE__NAMED_LOCKS].lock) ==
            lock)
            ZTRACE__STORE(&ztrace__lock_names.slots[(first + probe) % ZTRACE__NAMED_LOCKS].lock,
                          0U);
    for (size_t probe = 0; name.size && probe < ZTRACE__LOCK_PROBES; probe++) {
        size_t slot = (first + probe) % ZTRACE__NAMED_LOCKS;
        uint64_t none = 0;
        if (ZTRACE__REPLACE(&ztrace__lock_names.slots[slot].lock, &none, UINT64_MAX)) {
            ztrace__store_name(ztrace__lock_names.slots[slot].name, name);
            ZTRACE__RELEASE(&ztrace__lock_names.slots[slot].lock, lock);
            ZTRACE__STORE(&ztrace__lock_names.has_any, 1);
            return;
        }
    }
}

ZTRACE__COLD void ztrace__restate(ztrace__session *session) {
    for (uint32_t id = 1; id <= ZTRACE__ACQUIRE(&ztrace__lasting.parameter_count); id++)
        ztrace__announce_parameter(session, id);
    for (size_t slot = 0; ZTRACE__LOAD(&ztrace__lock_names.has_any) && slot < ZTRACE__NAMED_LOCKS;
         slot++) {
        uint64_t name[ZTRACE__NAME_WORDS + 1] = {0}, lock = ZTRACE__ACQUIRE(
                                                         &ztrace__lock_names.slots[slot].lock);
        if (!lock || lock == UINT64_MAX)
            continue;
        for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++)
            name[i] = ZTRACE__ACQUIRE(&ztrace__lock_names.slots[slot].name[i]);
        ztrace__full_event event =
            ztrace__event_of(ZTRACE__CODE(ZTRACE__LOCK_NAME, 0, 1) | ZTRACE__WITH_TEXT, &lock);
        event.record.text = ztrace__string((const char *)name);
        if (ZTRACE__LOAD(&ztrace__lock_names.slots[slot].lock) == lock)
            ztrace__announce_event(session, &event);
    }
}

/* In each new part, and whenever the last time has slid into the older half of the history. */
ZTRACE__COLD void ztrace__restate_if_due(ztrace__session *session) {
    if (!ztrace__try_lock(&session->output))
        return;
    const ztrace__spool *history = &session->history;
    uint64_t now = session->is_flight ? history->end : session->part;
    int is_due = session->is_flight
                     ? session->restated_at < history->start + (history->end - history->start) / 2
                     : session->restated_at != now;
    ztrace__unlock(&session->output);
    if (!is_due || !ztrace__process->voice)
        return;
    session->restated_at = now;
    ztrace__restate(session);
    ztrace__drain(session, ztrace__process->voice, ZTRACE__DRAIN_ALL);
}

#endif
