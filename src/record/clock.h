/* Ticks: the CPU's counter plus an offset, or the monotonic clock where the counter is not trusted.
 *
 * There is no calibration. Each TIME record holds a reading of both, and the reader interpolates.
 * When the counter jumps against the monotonic clock (suspend, migration) the offset takes up the
 * jump, so ticks run on. The latest anchor, a reading with the offset and rate that go with it, is
 * replaced without a lock: a new one is written to a spare slot, and then its number is published.
 */
#ifndef ZTRACE__CLOCK_H
#define ZTRACE__CLOCK_H

#include "record/state.h"

#define ZTRACE__RATE_UNIT 16777216.0

typedef struct ztrace__reading {
    uint64_t counter, ticks, ns;
} ztrace__reading;

ZTRACE__INLINE uint64_t ztrace__read_counter(const ztrace__session *session) {
    return session->os_clock ? ztrace__os_monotonic() : ztrace__counter();
}

/* Tries again if the thread was interrupted between the two clocks. */
ZTRACE__FN ztrace__reading ztrace__read_both(const ztrace__session *session) {
    ztrace__reading best = {0, 0, 0};
    uint64_t least = UINT64_MAX;
    for (int attempt = 0; attempt < 3 && least > 256 + session->read_ticks; attempt++) {
        uint64_t before = ztrace__counter(), ns = ztrace__os_monotonic(), after = ztrace__counter();
        uint64_t gap = session->os_clock ? 0 : after - before;
        if (gap <= least) {
            least = gap;
            best.ticks = best.counter = session->os_clock ? ns : before + gap / 2;
            best.ns = ns;
        }
    }
    return best;
}

/* Returns its number. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__get_anchor(ztrace__session *session,
                                                        ztrace__anchor *anchor) {
    uint32_t number;
    do {
        number = ZTRACE__ACQUIRE(&session->anchor);
        const ztrace__anchor *slot = &session->anchors[number % ZTRACE__ANCHORS];
        anchor->ticks = ZTRACE__ACQUIRE(&slot->ticks);
        anchor->ns = ZTRACE__ACQUIRE(&slot->ns);
        anchor->offset = ZTRACE__ACQUIRE(&slot->offset);
        anchor->rate = ZTRACE__ACQUIRE(&slot->rate);
    } while (ZTRACE__ACQUIRE(&session->anchor) != number);
    return number;
}

/* Returns 0 if another thread has replaced anchor `number` first. */
ZTRACE__FN int ztrace__set_anchor(ztrace__session *session, uint32_t number,
                                  const ztrace__reading *now) {
    uint32_t fresh;
    do
        fresh = ZTRACE__ADD(&session->last_anchor, 1U) + 1;
    while (fresh % ZTRACE__ANCHORS == number % ZTRACE__ANCHORS);
    ztrace__anchor *slot = &session->anchors[fresh % ZTRACE__ANCHORS];
    double rate = (double)(now->ticks - session->start_ticks) /
                  (double)ZTRACE__MAX(now->ns - session->start_ns, 1U);
    ZTRACE__STORE(&slot->ticks, now->ticks);
    ZTRACE__STORE(&slot->ns, now->ns);
    ZTRACE__STORE(&slot->offset, now->ticks - now->counter);
    ZTRACE__STORE(&slot->rate, (uint64_t)(rate * ZTRACE__RATE_UNIT));
    return ZTRACE__REPLACE(&session->anchor, &number, fresh);
}

ZTRACE__FN uint64_t ztrace__ticks_in(const ztrace__anchor *anchor, uint64_t ns) {
    return (uint64_t)(int64_t)((double)(int64_t)ns * ((double)anchor->rate / ZTRACE__RATE_UNIT));
}

ZTRACE__FN ZTRACE__NOINLINE uint64_t ztrace__ns_to_ticks(ztrace__session *session, uint64_t ns) {
    ztrace__anchor anchor;
    ztrace__get_anchor(session, &anchor);
    return ztrace__ticks_in(&anchor, ns);
}

/* The ticks at a recent time on the monotonic clock. */
ZTRACE__FN uint64_t ztrace__ticks_at(ztrace__session *session, uint64_t ns) {
    ztrace__anchor anchor;
    ztrace__get_anchor(session, &anchor);
    return session->os_clock ? ns : anchor.ticks + ztrace__ticks_in(&anchor, ns - anchor.ns);
}

/* How far the clocks may honestly part: NTP's slewing, and the error of a rate from a short run. */
ZTRACE__FN uint64_t ztrace__tolerance(const ztrace__session *session, const ztrace__anchor *anchor,
                                      uint64_t elapsed) {
    double error = 0.002 + 5000.0 / (double)(anchor->ns - session->start_ns + 1);
    return ztrace__ticks_in(anchor, ZTRACE__MILLISECOND +
                                        (uint64_t)((double)elapsed * ZTRACE__MIN(error, 1.0)));
}

ZTRACE__FN ZTRACE__NOINLINE ztrace__reading ztrace__read_clock(ztrace__session *session) {
    for (;;) {
        ztrace__anchor anchor;
        uint32_t number = ztrace__get_anchor(session, &anchor);
        ztrace__reading now = ztrace__read_both(session);
        uint64_t elapsed = now.ns - anchor.ns,
                 expected = anchor.ticks + ztrace__ticks_in(&anchor, elapsed);
        uint64_t tolerance = ztrace__tolerance(session, &anchor, elapsed);
        now.ticks += anchor.offset;
        int jumped = !session->os_clock && now.ticks - expected + tolerance > 2 * tolerance;
        if (jumped)
            now.ticks = expected;
        int is_due = elapsed > ZTRACE__MIN(anchor.ns - session->start_ns, 50 * ZTRACE__MILLISECOND);
        if (!(jumped || is_due) || ztrace__set_anchor(session, number, &now) || !jumped)
            return now;
    }
}

/* The first half of starting the clock; the time until the second gives a first rate. */
ZTRACE__FN void ztrace__start_clock(ztrace__session *session) {
    session->os_clock = session->settings.os_clock;
#ifndef ZTRACE__FAKE_COUNTER
    session->os_clock |= !ZTRACE__HAS_COUNTER || !ztrace__os_trusts_counter();
#endif
    session->read_ticks = UINT64_MAX;
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t first = ztrace__read_counter(session), last = first;
        for (int i = 0; i < 16; i++)
            last = ztrace__read_counter(session);
        session->read_ticks = ZTRACE__MIN(session->read_ticks, last - first);
    }
    session->start_wall = ztrace__os_wall();
    ztrace__reading start = ztrace__read_both(session);
    session->start_ticks = start.ticks;
    session->start_ns = start.ns;
}

ZTRACE__FN void ztrace__anchor_clock(ztrace__session *session) {
    ztrace__reading now = ztrace__read_both(session);
    ztrace__set_anchor(session, 0, &now);
}

#endif
