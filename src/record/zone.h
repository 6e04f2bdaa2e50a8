/* Zones, out of line: those with a stack, a run-time name or a trigger, and the repair of nesting.
 */
#ifndef ZTRACE__ZONE_H
#define ZTRACE__ZONE_H

#include "record/event.h"

/* The scope of every zone that ztrace_begin opens. */
static const char ztrace__called_scope = 0;

ZTRACE__INLINE uint32_t ztrace__depth(const ztrace__stream *stream) {
    return (uint32_t)(stream->ring.top - stream->open);
}

/* `code` is 0 for a proper end. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__close_zone(ztrace__stream *stream, uint64_t code) {
    ztrace__open *top = stream->ring.top;
    ztrace__full_event event = ztrace__event_of(code, NULL);
    if (ztrace__is_recorded(top))
        ztrace__put_event(stream, &event, 0U - ZTRACE__DEPTH_UNIT);
    if (!code && top->zone >> ZTRACE__ZONE_TRIGGER_SHIFT)
        ztrace__check_zone(stream->session, stream, stream->identity.stream, top, event.counter);
    ztrace__pop(&stream->ring, top);
}

ZTRACE__FN void ztrace__close_skipped(ztrace__stream *stream, uint32_t depth, uint32_t site) {
    while (ztrace__depth(stream) > depth)
        ztrace__close_zone(stream, ZTRACE__CODE(ZTRACE__END_SKIPPED, site, 0));
}

/* Only zones that are never closed get this deep. Closing the inner half lets recording go on. */
ZTRACE__COLD void ztrace__make_depth(ztrace__stream *stream) {
    ztrace__close_skipped(stream, ZTRACE__MAX_DEPTH / 2, 0);
    ztrace__note("zones were nested past the limit of 65,535 (16,383 on a 32-bit CPU, 4,095 on "
                 "Windows); the inner "
                 "half were closed");
}

/* Any chores are done first, so that they fall outside the zone. */
ZTRACE__INLINE void ztrace__write_begin(ztrace__stream *stream, ztrace__full_event *event,
                                        uint32_t zone, const void *scope) {
    ztrace__ring *ring = &stream->ring;
    uint32_t bytes = ztrace__record_bytes(&event->record);
    if (!ztrace__fits(ring, ring->state, bytes, 0) &&
        ztrace__renew(stream, bytes + ZTRACE__PAIR_BYTES, 0))
        ztrace__do_chores(stream, 1);
    bytes = ztrace__write_event(stream, event);
    ztrace__push(ring, ring->top, bytes ? zone : zone | ZTRACE__DROPPED_ZONE, scope,
                 event->counter);
    if (ZTRACE__LIKELY(bytes))
        ztrace__commit(ring, ring->state + bytes + ZTRACE__DEPTH_UNIT);
}

/* A run-time name may be on the lists of stacks and triggers too. */
ZTRACE__INLINE unsigned ztrace__zone_mode(const ztrace__stream *stream,
                                          const ztrace__record *record) {
    unsigned mode = ztrace__mode_of(stream, record->code);
    int has_lists = ZTRACE__LOAD(&ztrace__lasting.lists[ZTRACE__STACKS_LIST]) ||
                    ZTRACE__LOAD(&ztrace__lasting.lists[ZTRACE__TRIGGER_LIST]);
    if (ZTRACE__UNLIKELY(has_lists) && record->text.size && mode != ZTRACE__MODE_OFF) {
        unsigned listed = ztrace__mode_of_name(record->text), frames = mode & ZTRACE__MODE_FRAMES;
        return frames ? (listed & ~(unsigned)ZTRACE__MODE_FRAMES) | frames : listed;
    }
    return mode;
}

/* `event` has the site, and may have a name and a stack. `by` is one of ZTRACE__BY_*. */
ZTRACE__HOT void ztrace__begin_event(ztrace__full_event *event, uint32_t by, const void *scope,
                                     const ztrace__caller *caller) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_RECORD);
    if (!stream)
        return;
    if (ZTRACE__UNLIKELY(stream->ring.top >= stream->ring.deepest))
        ztrace__make_depth(stream);
    unsigned mode = ztrace__zone_mode(stream, &event->record);
    if (mode == ZTRACE__MODE_OFF) {
        ztrace__try_skip(&stream->ring, scope);
    } else {
        ztrace__give_stack(stream, event, mode, caller);
        ztrace__write_begin(stream, event,
                            ZTRACE__CODE_SITE(event->record.code) | by |
                                mode >> ZTRACE__MODE_TRIGGER_SHIFT << ZTRACE__ZONE_TRIGGER_SHIFT,
                            scope);
    }
    ztrace__unclaim(stream, 1);
}

ZTRACE__HOT void ztrace__begin_from(uint32_t zone, const void *scope, const char *name, size_t size,
                                    ztrace__caller caller) {
    ztrace__full_event event = ztrace__event_of(ZTRACE__CODE_SITE(zone), NULL);
    if (size)
        ztrace__give_text(&event, name, size);
    ztrace__begin_event(&event, zone - ZTRACE__CODE_SITE(zone), scope, &caller);
}

/* A zone that needs a stack and nothing else: the frames go straight into the ring, since copying
 * them would have to wait for the whole walk. */
ZTRACE__INLINE int ztrace__try_begin_with_stack(uint32_t zone, const void *scope,
                                                ztrace__caller caller) {
    ztrace__ring *ring = ztrace__this_ring;
    if (!ztrace__is_open(ring))
        return 0;
    ZTRACE__STORE(&ring->gate, ztrace__stack_pointer());
    ZTRACE__BARRIER();
    uint32_t limit = ZTRACE__LOAD(&ring->modes[ZTRACE__CODE_SITE(zone)]);
    uint32_t state = ring->state;
    if (limit - 1 >= ZTRACE__MODE_FRAMES || ring->top >= ring->deepest ||
        !ztrace__fits(ring, state, 8 * (limit + 3), 0))
        return ztrace__open_gate(ring, 0);
    uint64_t *words = ztrace__cursor(ring, state);
    uint32_t count = ztrace__unwind(words + 2, limit, &caller, &((ztrace__stream *)ring)->memo);
    for (size_t line = 0; line < 3; line++)
        ztrace__prefetch_to_write(words + 128 + 8 * line);
    uint64_t now = ztrace__counter(), elapsed = now - ring->base;
    if (!ztrace__fits(ring, state, 8, elapsed))
        return ztrace__open_gate(ring, 0);
    ztrace__push(ring, ring->top, zone, scope, now);
    words[0] = elapsed << ZTRACE__TIME_SHIFT | ZTRACE__WITH_STACK | ZTRACE__CODE_SITE(zone);
    words[1] = count;
    ztrace__commit(ring, state + ZTRACE__DEPTH_UNIT + 8 * (count + 2));
    return ztrace__open_gate(ring, 1);
}

ZTRACE_API ZTRACE__NOINLINE void ztrace__begin_slowly(uint32_t zone, const void *scope,
                                                      const char *name) {
    if (name || !ztrace__try_begin_with_stack(zone, scope, ZTRACE__CALLER()))
        ztrace__begin_from(zone, scope, name, name ? strlen(name) : 0, ZTRACE__CALLER());
}

/* After a siglongjmp out of the tracer, a begin that calls deeper than its end may still have taken
 * the gate for held, and gone to the side stream. */
ZTRACE__COLD int ztrace__end_on_side(const void *scope) {
    ztrace__stream *side = ztrace__claim(ZTRACE__TO_DEFINE);
    int matches = side && side->ring.top->scope == scope;
    if (matches)
        ztrace__close_zone(side, 0);
    if (side)
        ztrace__unclaim(side, 0);
    return matches;
}

ZTRACE_API ZTRACE__NOINLINE int ztrace__end_slowly(const void *scope) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_END);
    if (!stream)
        return 0;
    int matches = stream->ring.top->scope == scope;
    if (matches)
        ztrace__close_zone(stream, 0);
    else if (stream->side)
        matches = ztrace__end_on_side(scope);
    /* Ends of zones that began before this trace, or in a pause, are nobody's fault. */
    int is_settled =
        matches || (!ztrace__depth(stream) && !ZTRACE__LOAD(&stream->session->saw_the_start));
    ztrace__unclaim(stream, 1);
    return !is_settled;
}

/* The innermost level with this scope, or 0. Remembering where a search failed keeps zones that
 * pile up from making every later search longer. */
ZTRACE__FN uint32_t ztrace__find_scope(ztrace__stream *stream, const void *scope) {
    const ztrace__open *open = stream->open;
    uint32_t depth = ztrace__depth(stream), level = depth;
    size_t slot = (size_t)(ztrace__mix(0, (uintptr_t)scope) % ZTRACE__COUNT(stream->misses));
    uint32_t floor = stream->misses[slot].level;
    if (stream->misses[slot].scope != scope || floor > depth || !open[floor].zone ||
        open[floor].start != stream->misses[slot].start)
        floor = 0;
    while (level > floor && open[level].scope != scope)
        level--;
    if (level > floor)
        return level;
    stream->misses[slot].scope = scope;
    stream->misses[slot].level = depth > 16 ? depth - 16 : 0;
    stream->misses[slot].start = open[stream->misses[slot].level].start;
    return 0;
}

ZTRACE__FN void ztrace__put_stray(ztrace__stream *stream, uint32_t site) {
    ztrace__full_event event = ztrace__event_of(ZTRACE__CODE(ZTRACE__END_STRAY, site, 0), NULL);
    if (stream->last_stray != site + 1)
        ztrace__put_event(stream, &event, 0);
    stream->last_stray = site + 1;
}

/* `end` is ZONE_END's own site, or ZTRACE__BY_CALL or ZTRACE__BY_SCOPE. If an outer zone has this
 * scope, the inner ones were skipped by an early return or a longjmp. If none has, a ZONE_END
 * closes a zone that another function opened; and if that function then ends it too, the first was
 * a stray. */
ZTRACE_API ZTRACE__NOINLINE void ztrace__end_unmatched(const void *scope, uint32_t end) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_END);
    if (!stream)
        return;
    const ztrace__open *innermost = stream->ring.top;
    uint32_t depth = ztrace__depth(stream), level = depth;
    if (end == ZTRACE__BY_SCOPE ||
        (end != ZTRACE__BY_CALL && innermost->scope != &ztrace__called_scope))
        level = ztrace__find_scope(stream, scope);
    if (!level && stream->taken.scope == scope && stream->taken.level == depth + 1) {
        end = stream->taken.end;
        stream->taken.scope = NULL;
    } else if (!level && depth && end != ZTRACE__BY_SCOPE &&
               !(innermost->zone & ZTRACE__BY_SCOPE)) {
        stream->taken.scope = innermost->scope;
        stream->taken.end = end;
        stream->taken.level = level = depth;
    }
    if (level) {
        ztrace__close_skipped(stream, level, ZTRACE__CODE_SITE(end));
        ztrace__close_zone(stream, 0);
    } else if (end != ZTRACE__BY_SCOPE) {
        ztrace__put_stray(stream, ZTRACE__CODE_SITE(end));
    }
    ztrace__unclaim(stream, 1);
}

/* An id that no site has opens a zone that is not recorded. */
ZTRACE__INLINE uint32_t ztrace__checked_site(ztrace_site_id site) {
    return site <= ZTRACE__LOAD(&ztrace__lasting.last_site) ? ZTRACE__CODE_SITE(site) : 0;
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_begin(ztrace_site_id site) {
    site = ztrace__checked_site(site);
    if (!ztrace__is_off() &&
        ZTRACE__UNLIKELY(!ztrace__try_begin(site, ZTRACE__BY_CALL, &ztrace__called_scope, 1)))
        ztrace__begin_from(site | ZTRACE__BY_CALL, &ztrace__called_scope, NULL, 0,
                           ZTRACE__CALLER());
}

ZTRACE_API ZTRACE__NOINLINE void ztrace_end(void) {
    if (ztrace__end(&ztrace__called_scope))
        ztrace__end_unmatched(&ztrace__called_scope, ZTRACE__BY_CALL);
}

#endif
