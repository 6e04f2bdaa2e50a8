/* Records events out of line, with whatever their site's mode asks for. */
#ifndef ZTRACE__EVENT_H
#define ZTRACE__EVENT_H

#include "record/define.h"
#include "record/unwind.h"

ZTRACE__COLD void ztrace__note_long_text(void) {
    ztrace__note("a text longer than 4,096 bytes was cut");
}

/* Before the stream is claimed, as it may record a note. */
ZTRACE__INLINE void ztrace__give_text(ztrace__full_event *event, const char *text, size_t size) {
    event->record.code |= ZTRACE__WITH_TEXT;
    event->record.text = ztrace__text_of(text ? text : "", text ? size : 0);
    if (ZTRACE__UNLIKELY(event->record.text.size > ZTRACE__MAX_TEXT) && ztrace__set_up()) {
        event->record.text = ztrace__cut(event->record.text, ZTRACE__MAX_TEXT);
        ztrace__note_long_text();
    }
}

ZTRACE__INLINE void ztrace__give_stack(ztrace__stream *stream, ztrace__full_event *event,
                                       unsigned mode, const ztrace__caller *caller) {
    if (ZTRACE__LIKELY(!(mode & ZTRACE__MODE_FRAMES)) ||
        (event->record.code & ZTRACE__WITH_STACK) || !caller)
        return;
    event->record.code |= ZTRACE__WITH_STACK;
    event->record.frames = stream->frames;
    event->record.frame_count =
        ztrace__unwind(stream->frames, mode & ZTRACE__MODE_FRAMES, caller, &stream->memo);
}

ZTRACE__INLINE unsigned ztrace__mode_of(const ztrace__stream *stream, uint64_t code) {
    return ZTRACE__LOAD(&stream->ring.modes[ZTRACE__CODE_SITE(code)]);
}

/* An annotation of a zone that is not recorded would pass for its parent's, so it shares that
 * zone's fate. */
ZTRACE__INLINE int ztrace__goes_with_zone(ztrace__stream *stream, uint64_t code) {
    const ztrace__open *top = stream->ring.top;
    if (!ztrace__has_trait(ZTRACE__CODE_KIND(code), ZTRACE__ANNOTATES) ||
        ztrace__is_recorded(top) || top->scope == &ztrace__no_scope)
        return 0;
    if (top->zone)
        ztrace__drop(stream, code);
    return 1;
}

ZTRACE__SMALL uint64_t ztrace__module_of(uintptr_t function) {
    int is_permanent;
    return ztrace__frame_of(function, &is_permanent) >> ZTRACE__FRAME_MODULE_SHIFT;
}

/* A lock's or a block's event may come from inside the program's own malloc, which pthread_create
 * would call. It cannot if malloc is that of a shared libc. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__allows_thread(ztrace__stream *stream, unsigned kind) {
    if (!ztrace__has_trait(kind, ZTRACE__IN_MALLOC))
        return 1;
    if (stream->never_waits || ZTRACE__LOAD(&stream->backlog) < ZTRACE__CHUNK_BLOCKS ||
        ztrace__flusher_is_running())
        return 0;
    uint64_t module = ztrace__module_of((uintptr_t)malloc);
    return module == ztrace__module_of((uintptr_t)getenv) &&
           module != ztrace__module_of((uintptr_t)ztrace__module_of);
}

/* Any event but a zone's begin or end. With site 0 it is always recorded; with no caller it gets no
 * stack. */
ZTRACE__HOT void ztrace__record_event(ztrace__full_event *event, const ztrace__caller *caller) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_RECORD);
    if (!stream)
        return;
    unsigned kind = ZTRACE__CODE_KIND(event->record.code),
             mode = ztrace__mode_of(stream, event->record.code);
    if ((ZTRACE__LIKELY(mode != ZTRACE__MODE_OFF) || !ZTRACE__CODE_SITE(event->record.code)) &&
        !ztrace__goes_with_zone(stream, event->record.code)) {
        ztrace__give_stack(stream, event, mode, caller);
        ztrace__order_event(&stream->ring, event->record.code);
        uint32_t bytes = ztrace__write_event(stream, event);
        if (ZTRACE__LIKELY(bytes))
            ztrace__commit(&stream->ring, stream->ring.state + bytes);
        if (ZTRACE__UNLIKELY(mode >> ZTRACE__MODE_TRIGGER_SHIFT))
            ztrace__watch_event(stream, mode >> ZTRACE__MODE_TRIGGER_SHIFT, event);
    }
    ztrace__unclaim(stream, stream->has_chores && ztrace__allows_thread(stream, kind));
}

ZTRACE_API ZTRACE__NOINLINE void ztrace__emit(uint64_t code, const uint64_t *values,
                                              const char *text, size_t size) {
    ztrace__full_event event = ztrace__event_of(code, values);
    ztrace__caller caller = ZTRACE__CALLER();
    if (code & ZTRACE__WITH_TEXT)
        ztrace__give_text(&event, text, size);
    ztrace__record_event(&event, &caller);
    if (ZTRACE__CODE_KIND(code) == ZTRACE__LOCK_NAME ||
        ZTRACE__CODE_KIND(code) == ZTRACE__LOCK_DESTROY)
        ztrace__keep_lock_name(values[0], event.record.text);
}

/* What is only in private memory, or would have no trace to be read with, goes out now if it can.
 */
ZTRACE__FN void ztrace__record_crash(int signal, int code, uintptr_t address, const void *context) {
    uint64_t values[3] = {(uint64_t)signal, address, (uint64_t)(int64_t)code};
    ztrace__full_event event =
        ztrace__event_of(ZTRACE__CODE(ZTRACE__CRASH, 0, 3) | ZTRACE__WITH_STACK, values);
    ztrace__stream *stream = ztrace__child_is_silent() ? NULL : ztrace__claim(ZTRACE__TO_DEFINE);
    if (!stream)
        return;
    event.record.frames = stream->frames;
    event.record.frame_count =
        context ? ztrace__unwind_signal(stream->frames, ZTRACE__DEFAULT_FRAMES, context) : 0;
    ztrace__put_event(stream, &event, 0);
    ztrace__await_last_samples(stream->session);
    if (!ztrace__can_keep_live(stream->session)) {
        ztrace__guard guard;
        ztrace__enter(&guard);
        ztrace__drain_streams(stream->session, ZTRACE__DRAIN_ALL);
        ztrace__leave(&guard);
    }
    ZTRACE__RELEASE(&stream->ring.gate, stream->resting_gate);
}

#endif
