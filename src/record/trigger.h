/* Triggers: a zone, frame or span that outlasts its limit is marked, and in flight mode the history
 * is saved a little later. Its own end notices, or while it is still open the flush thread does. */
#ifndef ZTRACE__TRIGGER_H
#define ZTRACE__TRIGGER_H

#include "record/snapshot.h"

enum {
    ZTRACE__SPAN_PROBES = 16
};

/* Whether this culprit is to be marked: only once, and not during the cool-down. Lock-free. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__fires(ztrace__session *session, unsigned trigger,
                                              uint64_t start, uint64_t now) {
    const ztrace__settings *settings = &session->settings;
    if (trigger > ZTRACE__LOAD(&settings->trigger_count) ||
        (int64_t)(now - start) <=
            (int64_t)ztrace__ns_to_ticks(session,
                                         ZTRACE__LOAD(&settings->trigger_limits[trigger - 1])))
        return 0;
    uint64_t ns = ztrace__os_monotonic(), fired = ZTRACE__LOAD(&session->fired_ns), none = 0;
    /* What began before the last culprit was over its limit then too: the same incident. */
    uint64_t last = ZTRACE__LOAD(&session->last_culprit[trigger - 1]);
    if ((last && start <= last && now >= last) ||
        (fired && ns - fired < ZTRACE__LOAD(&settings->cooldown)) ||
        !ZTRACE__REPLACE(&session->fired_ns, &fired, ns))
        return 0;
    ZTRACE__STORE(&session->last_culprit[trigger - 1], start);
    if (ZTRACE__LOAD(&session->is_flight))
        ZTRACE__REPLACE(&session->save_at_ns, &none, ns + ZTRACE__LOAD(&settings->trigger_after));
    return 1;
}

/* Marks it on `writer`, which is the caller's, or with NULL on the tracer's own track. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__check_limit(ztrace__session *session,
                                                     ztrace__stream *writer, unsigned trigger,
                                                     const ztrace__watched *culprit, uint64_t now) {
    uint64_t start = ZTRACE__LOAD(&culprit->start);
    if (!start || !ztrace__fires(session, trigger, start, now))
        return;
    ztrace__reading clock = ztrace__read_clock(session);
    uint64_t values[3] = {ZTRACE__LOAD(&culprit->stream), start + (clock.ticks - clock.counter),
                          ZTRACE__LOAD(&session->settings.trigger_limits[trigger - 1])};
    ztrace__full_event event =
        ztrace__event_of(ZTRACE__CODE(ZTRACE__TRIGGER, ZTRACE__LOAD(&culprit->site), 3), values);
    if (writer)
        ztrace__put_event(writer, &event, 0);
    else
        ztrace__announce(session, event.record.code, values);
}

ZTRACE__FN void ztrace__check_zone(ztrace__session *session, ztrace__stream *writer,
                                   uint32_t stream, const ztrace__open *open, uint64_t now) {
    uint32_t zone = ZTRACE__ACQUIRE(&open->zone);
    ztrace__watched culprit = {0, ZTRACE__LOAD(&open->start), ZTRACE__CODE_SITE(zone), stream};
    if (zone >> ZTRACE__ZONE_TRIGGER_SHIFT)
        ztrace__check_limit(session, writer, zone >> ZTRACE__ZONE_TRIGGER_SHIFT, &culprit, now);
}

/* A span's slot has the key id << 8 | trigger, mixed. With `wanted` 0, takes a free one. */
ZTRACE__FN ztrace__watched *ztrace__find_span(ztrace__session *session, uint64_t key,
                                              uint64_t wanted) {
    for (uint64_t probe = 0; probe < ZTRACE__SPAN_PROBES; probe++) {
        ztrace__watched *span = &session->spans[((key >> 8) + probe) % ZTRACE__SPAN_SLOTS];
        uint64_t expected = wanted;
        if (ZTRACE__LOAD(&span->key) == wanted && ZTRACE__REPLACE(&span->key, &expected, key))
            return span;
    }
    return NULL;
}

/* Follows frames and spans, after the event is written. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__watch_event(ztrace__stream *stream, unsigned trigger,
                                                     const ztrace__full_event *event) {
    ztrace__session *session = stream->session;
    unsigned kind = ZTRACE__CODE_KIND(event->record.code);
    int begins = kind == ZTRACE__FRAME || kind == ZTRACE__FRAME_BEGIN || kind == ZTRACE__SPAN_BEGIN;
    int ends = kind == ZTRACE__FRAME || kind == ZTRACE__FRAME_END || kind == ZTRACE__SPAN_END;
    ztrace__watched *watched = &session->frames[trigger - 1];
    if (kind == ZTRACE__SPAN_BEGIN || kind == ZTRACE__SPAN_END) {
        uint64_t key = ztrace__mix(0, event->record.values[0]) << 8 | trigger;
        watched = ztrace__find_span(session, key, ends ? key : 0);
        ZTRACE__STORE(&session->watches_spans, 1);
    }
    if (!watched || !(begins || ends))
        return;
    if (ends)
        ztrace__check_limit(session, stream, trigger, watched, event->counter);
    ZTRACE__STORE(&watched->site, ZTRACE__CODE_SITE(event->record.code));
    ZTRACE__STORE(&watched->stream, stream->identity.stream);
    ZTRACE__STORE(&watched->start, begins ? event->counter : 0);
    if (kind == ZTRACE__SPAN_END)
        ZTRACE__RELEASE(&watched->key, 0U);
}

/* The stack changes under us, but a zone that is seen in it after `now` was read was open then. */
ZTRACE__SMALL void ztrace__check_open_zones(ztrace__session *session, ztrace__stream *stream,
                                            uint64_t now) {
    if (!ztrace__belongs_to(stream, session) || !ztrace__try_lock(&stream->lock))
        return;
    uint32_t id = ztrace__belongs_to(stream, session) ? stream->identity.stream : 0;
    ztrace__unlock(&stream->lock);
    const ztrace__open *top = ZTRACE__ACQUIRE(&stream->ring.top);
    for (const ztrace__open *open = stream->open + 1; id && open <= top; open++)
        if ((int64_t)(ZTRACE__LOAD(&open->start) - ZTRACE__LOAD(&session->resumed_at)) > 0)
            ztrace__check_zone(session, NULL, id, open, now);
}

ZTRACE__SMALL void ztrace__check_hangs(ztrace__session *session) {
    uint64_t now = ztrace__read_counter(session);
    ZTRACE__EACH_STREAM(stream) {
        ztrace__check_open_zones(session, stream, now);
    }
    for (unsigned trigger = 1; trigger <= session->settings.trigger_count; trigger++)
        ztrace__check_limit(session, NULL, trigger, &session->frames[trigger - 1], now);
    for (size_t i = 0; ZTRACE__LOAD(&session->watches_spans) && i < ZTRACE__SPAN_SLOTS; i++) {
        uint64_t key = ZTRACE__ACQUIRE(&session->spans[i].key);
        if (key)
            ztrace__check_limit(session, NULL, key & 255, &session->spans[i], now);
    }
}

/* What began before a pause may have ended unseen. */
ZTRACE__SMALL void ztrace__forget_watched(ztrace__session *session) {
    ZTRACE__STORE(&session->resumed_at, ztrace__read_counter(session));
    for (size_t i = 0; i < ZTRACE__MAX_TRIGGERS; i++)
        ZTRACE__STORE(&session->frames[i].start, 0U);
    for (size_t i = 0; ZTRACE__LOAD(&session->watches_spans) && i < ZTRACE__SPAN_SLOTS; i++) {
        ZTRACE__STORE(&session->spans[i].start, 0U);
        ZTRACE__STORE(&session->spans[i].key, 0U);
    }
}

/* Saves a trigger's snapshot if it is due by this time. With the tending lock. */
ZTRACE__SMALL void ztrace__save_triggered(ztrace__session *session, uint64_t ns) {
    uint64_t due = ZTRACE__LOAD(&session->save_at_ns);
    if (!due || due > ns)
        return;
    ZTRACE__STORE(&session->save_at_ns, 0U);
    if (session->trigger_files < session->settings.trigger_files)
        ztrace__save_snapshot(session, ztrace__string(""), "trigger", NULL);
    else if (session->trigger_files == session->settings.trigger_files)
        ztrace__report("triggers have saved as many files as ZTRACE_TRIGGER allows (files=); later "
                       "ones are only marked",
                       NULL, 0);
    session->trigger_files++;
}

#endif
