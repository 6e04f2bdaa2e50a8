/* The stack as the unwinder may read it. Tables can be wrong and stacks overwritten, so nothing is
 * loaded from outside a window that is known to be readable. */
#ifndef ZTRACE__UNWIND_MEMORY_H
#define ZTRACE__UNWIND_MEMORY_H

#include "record/arch_cpu.h"
#include "record/os_linux_peek.h"
#include "record/unwind_caller.h"

enum {
    ZTRACE__STACK_REACH = 64 << 20 /* farther than this below the known part is another stack */
};

typedef struct ztrace__stack_view {
    ztrace__range window;
    uintptr_t shift; /* from an address to where its copy is */
    int is_copy;     /* if not, the window moves to wherever is readable */
} ztrace__stack_view;

/* A thread's own stack lives as long as it does, so what has been found readable stays so. That
 * does not hold for fibers and signal stacks, whose pages are tried anew in each walk. */
typedef struct ztrace__home_stack {
    uintptr_t start, end;
    uintptr_t floor; /* a page below `start` that could not be read */
} ztrace__home_stack;

static ZTRACE__THREAD_LOCAL ztrace__home_stack ztrace__home;

/* Each store leaves the range true, so a signal handler may run between any two. */
ZTRACE__COLD void ztrace__explore_home(ztrace__home_stack *home, uintptr_t sp) {
    if (!home->end) {
        uintptr_t top = ztrace__os_stack_top();
        home->start = ztrace__page_of(top);
        ZTRACE__BARRIER();
        home->end = ztrace__page_of(top) + ZTRACE__SMALL_PAGE;
    }
    uintptr_t known = home->start, page = ztrace__page_of(sp);
    if (page >= known || page <= home->floor || known - page > ZTRACE__STACK_REACH)
        return;
    while (page < known && ztrace__os_readable(page))
        page += ZTRACE__SMALL_PAGE;
    if (page < known)
        home->floor = page;
    else
        home->start = ztrace__page_of(sp);
}

ZTRACE__INLINE int ztrace__view_home(ztrace__stack_view *stack, uintptr_t sp) {
    const ztrace__home_stack *home = &ztrace__home;
    stack->window.end = home->end;
    ZTRACE__BARRIER();
    stack->window.start = home->start;
    return sp >= stack->window.start && sp < stack->window.end;
}

ZTRACE__INLINE void ztrace__view_live_stack(ztrace__stack_view *stack, uintptr_t sp) {
    stack->shift = 0;
    stack->is_copy = 0;
    if (ZTRACE__LIKELY(ztrace__view_home(stack, sp)))
        return;
    ztrace__explore_home(&ztrace__home, sp);
    if (!ztrace__view_home(stack, sp))
        stack->window.start = stack->window.end = 0;
}

ZTRACE__COLD int ztrace__move_window(ztrace__stack_view *stack, uintptr_t address) {
    uintptr_t page = ztrace__page_of(address);
    ztrace__stack_view home = *stack;
    if (stack->is_copy)
        return 0;
    if (ztrace__view_home(&home, address)) {
        *stack = home;
        return 1;
    }
    if (!ztrace__os_readable(page))
        return 0;
    if (page != stack->window.end)
        stack->window.start = page;
    stack->window.end = page + ZTRACE__SMALL_PAGE;
    return 1;
}

ZTRACE__FN ZTRACE__UNCHECKED int ztrace__read_stack(ztrace__stack_view *stack, uintptr_t address,
                                                    uintptr_t *value) {
    if (address % sizeof *value ||
        (!ztrace__range_has(stack->window, address) && !ztrace__move_window(stack, address)))
        return 0;
    *value = *(const ztrace__any_word *)(address + stack->shift);
    return 1;
}

#endif
