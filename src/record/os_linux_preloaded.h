/* Linux: how a program that has ztrace meets the copy that `ztrace record` preloads, which starts
 * first. That copy finds the note, leaves the sampling to this one, and is then offered this one's
 * functions, so that allocations, locks and samples share a trace with the zones. */
#ifndef ZTRACE__OS_LINUX_PRELOADED_H
#define ZTRACE__OS_LINUX_PRELOADED_H

#include "record/event.h"

/* Other versions of the library see this: a change needs a new name for ztrace__offer_1. */
typedef struct ztrace__tracer {
    uint32_t (*define)(uint32_t *id, const ztrace__source *source);
    void (*emit)(uint64_t code, const uint64_t *values, const char *text, size_t size);
    void (*sample_from_here)(void);
} ztrace__tracer;

static const ztrace__tracer ztrace__this_tracer = {ztrace__register, ztrace__emit,
                                                   ztrace__sample_from_here};

#if defined(__linux__) && !defined(ZTRACE__PRELOADED)
ZTRACE__LIBC void ztrace__offer_1(const ztrace__tracer *tracer)
    __attribute__((weak, visibility("default")));

__attribute__((used, section(".note.ztrace"), aligned(4))) static const struct {
    uint32_t name_size, size, type;
    char name[8];
} ztrace__elf_note = {7, 0, 0, "ztrace"};

ZTRACE__SMALL int ztrace__meet_preloaded(void) {
    if (ztrace__offer_1)
        ztrace__offer_1(&ztrace__this_tracer);
    return 1;
}
#else
/* Returns whether this copy is to start by itself. */
ZTRACE__SMALL int ztrace__meet_preloaded(void) {
#ifdef ZTRACE__PRELOADED
    return 0;
#else
    (void)ztrace__this_tracer;
    return 1;
#endif
}
#endif

#endif
