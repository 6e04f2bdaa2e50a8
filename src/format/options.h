/* A site's options: constants joined with `|`, stored in the trace as they are. */
#ifndef ZTRACE__OPTIONS_H
#define ZTRACE__OPTIONS_H

#define ZTRACE__HAS_COLOR 0x1000000ULL
#define ZTRACE_COLOR(rgb) (ZTRACE__HAS_COLOR | (0xffffffULL & (rgb)))

/* Record the call stack too: 128 frames at most, or as many as given (up to 1023). */
#define ZTRACE_STACK 0x2000000ULL
#define ZTRACE__DEPTH_SHIFT 32
#define ZTRACE_STACK_DEPTH(frames) \
    (ZTRACE_STACK | (((frames) > 1023 ? 1023ULL : 0ULL + (frames)) << ZTRACE__DEPTH_SHIFT))

/* A message's level; information if none is given. */
#define ZTRACE__LEVEL_MASK 0xc000000ULL
#define ZTRACE_DEBUG 0x4000000ULL
#define ZTRACE_WARNING 0x8000000ULL
#define ZTRACE_ERROR 0xc000000ULL

/* A plot's unit, a count if none is given, and its shape, a line if none is given. */
#define ZTRACE__UNIT_MASK 0x30000000ULL
#define ZTRACE_BYTES 0x10000000ULL
#define ZTRACE_PERCENT 0x20000000ULL
#define ZTRACE_NANOSECONDS 0x30000000ULL
#define ZTRACE_STEP 0x40000000ULL

/* The site marks the main series of frames, which triggers call "frame". */
#define ZTRACE__MAIN_FRAME 0x80000000ULL

/* A lock is wanted or held for reading, as others may hold it too. */
#define ZTRACE_SHARED 0x40000000000ULL

#endif
