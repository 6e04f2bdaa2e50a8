/* A trace's frames and stacks as the user reads them. Any thread may call these. */
#ifndef TOOL_SYMBOLS_STACKS_H
#define TOOL_SYMBOLS_STACKS_H

#include "tool/symbols/symbols.h"

/* Resolves every frame of every stack at once. Optional, but call it before naming many stacks. */
void stacks_resolve(const struct trace *trace);

/* Never NULL, for any kind of frame: code, a script's, generated code or the cut mark. */
const struct symbol *frame_symbol(const struct trace *trace, const struct frame *frame);

/* Start it zeroed, reuse it from stack to stack, and free `locations` at the end. */
struct named_stack {
    const struct location **locations; /* innermost first */
    size_t count, capacity;
};

/* Expands inlined calls and leaves out the tracer's own functions at the top. Stack 0 is empty. */
void stack_expand(const struct trace *trace, uint32_t stack, struct named_stack *named);

/* The one location that stands for a frame or a stack: the nearest in the user's own sources, else
 * the nearest function of theirs, else the nearest of any kind. NULL only for an empty stack. */
const struct location *frame_own_location(const struct trace *trace, const struct frame *frame);
const struct location *stack_own_location(const struct trace *trace, uint32_t stack);

/* symbols_read_source for a file named by one of the trace's sites or locations. It refuses any
 * other file, so the name may come from a request. */
bool trace_read_source(const struct trace *trace, const char *file, struct source *source);

/* symbols_save of all that the trace needs; with the user's own source files if asked. */
void *trace_save_symbols(const struct trace *trace, bool with_sources, size_t *size);

#endif
