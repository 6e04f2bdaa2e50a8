/* The part of recording that is inlined into the program. An event reads the counter and does some
 * twenty plain loads and stores, which the CPU overlaps with that read. Whatever is unusual fails
 * one of the checks and goes out of line. */
#ifndef ZTRACE__HOT_H
#define ZTRACE__HOT_H

#include "format/kinds.h"
#include "format/word.h"
#include "record/api.h"
#include "record/arch_cpu.h"
#include "record/atomic.h"

typedef struct ztrace__source {
    const char *name, *function, *file, *category;
    uint32_t line;
    uint64_t options;
} ztrace__source;

/* A site's mode is 0 if its events need nothing special. */
enum {
    ZTRACE__MODE_FRAMES = 1023, /* how many to take */
    ZTRACE__MODE_OFF = 1024,
    ZTRACE__MODE_TRIGGER_SHIFT = 11 /* the trigger that watches it, from 1 */
};

/* How a zone was opened, which says what may close it. */
enum {
    ZTRACE__BY_MACRO = 0,
    ZTRACE__BY_CALL = 1 << 22,  /* ztrace_begin: any end closes it */
    ZTRACE__BY_SCOPE = 2 << 22, /* ZONE_SCOPED or a function's hook: only its own end does */
    ZTRACE__ZONE_TRIGGER_SHIFT = 24,
    ZTRACE__DROPPED_ZONE = 64 << ZTRACE__ZONE_TRIGGER_SHIFT /* its begin found no room */
};

typedef struct ztrace__open {
    const void *scope; /* what its end will show: compared, never followed */
    uint64_t start ZTRACE__ALIGNED64;
    uint32_t zone; /* site | ZTRACE__BY_* | trigger; 0 if it is left out, and above the top */
} ztrace__open;

ZTRACE__INLINE int ztrace__is_recorded(const ztrace__open *open) {
    return open->zone - 1 < ZTRACE__DROPPED_ZONE - 1;
}

/* A ring's gate is one of these, or while an event is being written an address on the stack. */
enum {
    ZTRACE__GATE_SHUT, /* also what a fork leaves */
    ZTRACE__GATE_OPEN,
    ZTRACE__GATE_OUT_OF_LINE,
    ZTRACE__DEPTH_UNIT = 1 << 16,
    ZTRACE__LOOK_AHEAD = 768 /* bytes */
};

typedef struct ztrace__ring {
    uintptr_t gate;
    uint32_t state; /* recorded depth << 16 | bytes used: one store commits an event */
    uint32_t room;  /* bytes; others zero it to get the thread's attention */
    uint64_t base ZTRACE__ALIGNED64; /* the counter at the last TIME record */
    uint64_t *words;
    uint32_t *published;
    ztrace__open *top, *deepest; /* the innermost open zone, or a sentinel; the limit */
    const uint16_t *modes;
    int has_company; /* other threads record too */
} ztrace__ring;

#define ZTRACE__USED(state) ((state) & (ZTRACE__DEPTH_UNIT - 1))
#define ZTRACE__DEPTH(state) ((state) >> 16)

ZTRACE__SHARED int ztrace__off;

ZTRACE_API uint32_t ztrace__register(uint32_t *id, const ztrace__source *source);
/* `name` may be NULL. A site of 0 opens a zone that is not recorded. */
ZTRACE_API void ztrace__begin_slowly(uint32_t zone, const void *scope, const char *name);
/* Returns 1 and does nothing if the innermost zone is not of this scope. */
ZTRACE_API int ztrace__end_slowly(const void *scope);
ZTRACE_API void ztrace__end_unmatched(const void *scope, uint32_t end);
/* Any event but a zone's begin or end. `text` counts if the code has ZTRACE__WITH_TEXT. */
ZTRACE_API void ztrace__emit(uint64_t code, const uint64_t *values, const char *text, size_t size);

#ifdef ZTRACE__THREAD_LOCAL_IS_PRIVATE
ZTRACE_API ztrace__ring *ztrace__current_ring(void);
#else
ZTRACE__SHARED ZTRACE__THREAD_LOCAL ztrace__ring *ztrace__this_ring;

/* A fiber can move to another thread in the middle of a function. */
ZTRACE__READS_THREAD_LOCAL ztrace__ring *ztrace__current_ring(void) {
    ZTRACE__READ_AFRESH();
    return ztrace__this_ring;
}
#endif

ZTRACE__INLINE int ztrace__is_off(void) {
    return ZTRACE__UNLIKELY(ZTRACE__LOAD(&ztrace__off)) != 0;
}

ZTRACE__INLINE int ztrace__is_open(const ztrace__ring *ring) {
    return ZTRACE__HAS_COUNTER &&
           ZTRACE__LIKELY(ring && ZTRACE__LOAD(&ring->gate) == ZTRACE__GATE_OPEN);
}

/* A signal handler that finds the gate taken records elsewhere. */
ZTRACE__INLINE void ztrace__take_gate(ztrace__ring *ring) {
    ZTRACE__STORE(&ring->gate, ztrace__stack_pointer());
    ZTRACE__BARRIER();
}

ZTRACE__INLINE int ztrace__open_gate(ztrace__ring *ring, int result) {
    ZTRACE__RELEASE(&ring->gate, (uintptr_t)ZTRACE__GATE_OPEN);
    return result;
}

ZTRACE__INLINE int ztrace__fits(const ztrace__ring *ring, uint32_t state, uint32_t bytes,
                                uint64_t elapsed) {
    return ZTRACE__LIKELY(ZTRACE__USED(state) + (bytes - 8) < ZTRACE__LOAD(&ring->room)) &&
           ZTRACE__LIKELY(elapsed < ZTRACE__TIME_WINDOW);
}

ZTRACE__INLINE uint64_t *ztrace__cursor(const ztrace__ring *ring, uint32_t state) {
    return (uint64_t *)(void *)((char *)ring->words + ZTRACE__USED(state));
}

/* The flush thread's core had the block last: asks for its lines well before they are written. */
ZTRACE__INLINE uint64_t *ztrace__cursor_looking_ahead(const ztrace__ring *ring, uint32_t state) {
    uint64_t *cursor = ztrace__cursor(ring, state);
    ztrace__prefetch_to_write((const void *)((uintptr_t)cursor + ZTRACE__LOOK_AHEAD));
    return cursor;
}

ZTRACE__INLINE void ztrace__commit(ztrace__ring *ring, uint32_t state) {
    ZTRACE__RELEASE(&ring->state, state);
    ZTRACE__RELEASE(ring->published, ZTRACE__USED(state));
}

/* A zone is on the stack from before its begin is committed until after its end is. */
ZTRACE__INLINE void ztrace__push(ztrace__ring *ring, ztrace__open *top, uint32_t zone,
                                 const void *scope, uint64_t start) {
    ZTRACE__RELEASE(&ring->top, top + 1);
    top[1].scope = scope;
    ZTRACE__STORE(&top[1].start, start);
    ZTRACE__RELEASE(&top[1].zone, zone);
}

ZTRACE__INLINE void ztrace__pop(ztrace__ring *ring, ztrace__open *top) {
    ZTRACE__RELEASE(&top->zone, 0U);
    ZTRACE__RELEASE(&ring->top, top - 1);
}

/* A zone that is not recorded needs no gate: once its place is taken, handlers build above it. */
ZTRACE__INLINE int ztrace__try_skip(ztrace__ring *ring, const void *scope) {
    ztrace__open *top = ring->top;
    if (ZTRACE__UNLIKELY(top >= ring->deepest))
        return 0;
    ZTRACE__STORE(&ring->top, top + 1);
    ZTRACE__BARRIER();
    top[1].scope = scope;
    return 1;
}

/* `may_be_off` is a constant: it keeps the code for skipping out of zones that never are. */
ZTRACE__INLINE int ztrace__try_begin(uint32_t site, uint32_t by, const void *scope,
                                     int may_be_off) {
    ztrace__ring *ring = ztrace__current_ring();
    if (!ztrace__is_open(ring))
        return 0;
    unsigned mode = ZTRACE__LOAD(&ring->modes[site]);
    if (may_be_off && mode == ZTRACE__MODE_OFF)
        return ztrace__try_skip(ring, scope);
    if (ZTRACE__UNLIKELY(mode))
        return 0;
    ztrace__take_gate(ring);
    uint64_t now = ztrace__counter(), elapsed = now - ring->base;
    uint32_t state = ring->state;
    ztrace__open *top = ring->top;
    if (!ztrace__fits(ring, state, 8, elapsed) || ZTRACE__UNLIKELY(top >= ring->deepest))
        return ztrace__open_gate(ring, 0);
    *ztrace__cursor_looking_ahead(ring, state) = elapsed << ZTRACE__TIME_SHIFT | site;
    ztrace__push(ring, top, site | by, scope, now);
    ztrace__commit(ring, state + ZTRACE__DEPTH_UNIT + 8);
    return ztrace__open_gate(ring, 1);
}

ZTRACE__INLINE int ztrace__try_end(const void *scope) {
    ztrace__ring *ring = ztrace__current_ring();
    if (!ztrace__is_open(ring))
        return 0;
    ztrace__open *top = ring->top;
    if (ZTRACE__UNLIKELY(top->scope != scope))
        return 0;
    if (!ZTRACE__LOAD(&top->zone)) {
        ZTRACE__STORE(&ring->top, top - 1);
        return 1;
    }
    ztrace__take_gate(ring);
    uint64_t elapsed = ztrace__counter() - ring->base;
    uint32_t state = ring->state;
    /* A trigger watches it, it was dropped, or a handler has just found that recording was paused.
     */
    if (!ztrace__fits(ring, state, 8, elapsed) ||
        ZTRACE__UNLIKELY((top->zone - 1) >> ZTRACE__ZONE_TRIGGER_SHIFT))
        return ztrace__open_gate(ring, 0);
    *ztrace__cursor(ring, state) = elapsed << ZTRACE__TIME_SHIFT;
    ztrace__commit(ring, state - ZTRACE__DEPTH_UNIT + 8);
    ztrace__pop(ring, top);
    return ztrace__open_gate(ring, 1);
}

ZTRACE__INLINE void ztrace__begin(uint32_t site, uint32_t by, const void *scope, int may_be_off) {
    if (ZTRACE__UNLIKELY(!ztrace__try_begin(site, by, scope, may_be_off))) {
        ztrace__begin_slowly(site | by, scope, NULL);
        ZTRACE__KEEP_FRAME();
    }
}

/* Returns 1 if the caller must go on to ztrace__end_unmatched. */
ZTRACE__INLINE int ztrace__end(const void *scope) {
    return !ztrace__is_off() && ZTRACE__UNLIKELY(!ztrace__try_end(scope)) &&
           ztrace__end_slowly(scope);
}

ZTRACE__INLINE void ztrace__end_scope(const void *scope) {
    if (ztrace__end(scope))
        ztrace__end_unmatched(scope, ZTRACE__BY_SCOPE);
}

/* A block that another thread handed over or freed must not get an earlier time here than there.
 * The CPU would read the counter while it still waits for that thread's store. */
ZTRACE__INLINE void ztrace__order_event(const ztrace__ring *ring, uint64_t code) {
    if (ztrace__has_trait(ZTRACE__CODE_KIND(code), ZTRACE__ORDERED) &&
        ZTRACE__LOAD(&ring->has_company))
        ztrace__await_loads();
}

ZTRACE__INLINE int ztrace__try_event(uint64_t code, unsigned count, uint64_t first, uint64_t second,
                                     uint64_t third) {
    ztrace__ring *ring = ztrace__current_ring();
    if (!ztrace__is_open(ring) ||
        ZTRACE__UNLIKELY(ZTRACE__LOAD(&ring->modes[ZTRACE__CODE_SITE(code)])))
        return 0;
    if (ztrace__has_trait(ZTRACE__CODE_KIND(code), ZTRACE__ANNOTATES) &&
        ZTRACE__UNLIKELY(!ztrace__is_recorded(ring->top)))
        return 0;
    ztrace__take_gate(ring);
    ztrace__order_event(ring, code);
    uint64_t elapsed = ztrace__counter() - ring->base;
    uint32_t state = ring->state;
    if (!ztrace__fits(ring, state, 8 + 8 * count, elapsed))
        return ztrace__open_gate(ring, 0);
    uint64_t *words = ztrace__cursor_looking_ahead(ring, state);
    words[0] = elapsed << ZTRACE__TIME_SHIFT | code;
    if (count > 0)
        words[1] = first;
    if (count > 1)
        words[2] = second;
    if (count > 2)
        words[3] = third;
    ztrace__commit(ring, state + 8 + 8 * count);
    return ztrace__open_gate(ring, 1);
}

/* An event with up to three values and no text; `kind` and `count` are constants. */
ZTRACE__INLINE void ztrace__event(unsigned kind, uint32_t site, unsigned count, uint64_t first,
                                  uint64_t second, uint64_t third) {
    uint64_t code = ZTRACE__CODE(kind, ZTRACE__CODE_SITE(site), count);
    if (ZTRACE__UNLIKELY(!ztrace__try_event(code, count, first, second, third))) {
        uint64_t values[3] = {first, second, third};
        ztrace__emit(code, values, NULL, 0);
        ZTRACE__KEEP_FRAME();
    }
}

#endif
