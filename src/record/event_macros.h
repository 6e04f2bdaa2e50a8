/* Everything but zones. What is in quotes here must be a string literal, and options (options.h)
 * are constants. Arguments are not evaluated while nothing is being recorded.
 *
 *   ZONE_TEXT(string)                      ZONE_TEXTF("format", ...)
 *   ZONE_VALUE("key", number)              ZONE_COLOR(rgb)      ZONE_NAME(string)
 *   ZTRACE_MESSAGE("format", ...)          ZTRACE_LOG(options, "format", ...)
 *   ZTRACE_INSTANT("name"[, options])      ZTRACE_APP_INFO(key, value)
 *   ZTRACE_PLOT("name", number[, options])
 *   ZTRACE_FRAME(["series"])               ZTRACE_FRAME_BEGIN, ZTRACE_FRAME_END(["series"])
 *   ZTRACE_ALLOC(address, size[, options]) ZTRACE_FREE(address[, options])
 *   ZTRACE_REALLOC(old, size, call[, options])   the three also with _IN("pool", ...)
 *   ZTRACE_POOL_RESET("pool")
 *   ZTRACE_TRACK_BEGIN(track, "name", ns[, options])      ZTRACE_TRACK_END(track, ns)
 *   ZTRACE_SPAN_BEGIN("name", id[, options])              ZTRACE_SPAN_END("name", id)
 *   ZTRACE_FLOW(id)                                       ZTRACE_FLOW_END(id)
 *   ZTRACE_GPU_BEGIN(gpu, "name", query[, options])       ZTRACE_GPU_END(gpu, query)
 *
 * The rest are their functions (event_api.h) in capitals. */
#ifndef ZTRACE__EVENT_MACROS_H
#define ZTRACE__EVENT_MACROS_H

#include "record/macros.h"

#ifndef ZTRACE_NO_SHORT_NAMES
#define ZONE_TEXT ZTRACE_ZONE_TEXT
#define ZONE_TEXTF ZTRACE_ZONE_TEXTF
#define ZONE_VALUE ZTRACE_ZONE_VALUE
#define ZONE_COLOR ZTRACE_ZONE_COLOR
#define ZONE_NAME ZTRACE_ZONE_NAME
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): literals are joined. */
#define ZTRACE__PADDED(macro, ...) ZTRACE__EXPAND(macro(__VA_ARGS__, 0, ))
#define ZTRACE__FIRST(first, ...) first

#define ZTRACE_ZONE_TEXT(text) ZTRACE__IF_ON(ztrace_zone_text(text))
#define ZTRACE_ZONE_TEXTF(...) ZTRACE__FORMATTED(ZTRACE__ZONE_TEXT, 0, __VA_ARGS__)
#define ZTRACE_ZONE_VALUE(key, number) ZTRACE__NUMBER(ZTRACE__ZONE_VALUE, key, number, 0, )
#define ZTRACE_ZONE_COLOR(rgb) ZTRACE__ONE(ZTRACE__ZONE_COLOR, "", 0xffffffU & (uint32_t)(rgb), 0, )
#define ZTRACE_ZONE_NAME(name) ZTRACE__IF_ON(ztrace_zone_name(name))

#define ZTRACE_MESSAGE(...) ZTRACE__FORMATTED(ZTRACE__MESSAGE, 0, __VA_ARGS__)
#define ZTRACE_LOG(options, ...) ZTRACE__FORMATTED(ZTRACE__MESSAGE, options, __VA_ARGS__)
#define ZTRACE_INSTANT(...) ZTRACE__PADDED(ZTRACE__INSTANT_AT, __VA_ARGS__)
#define ZTRACE_APP_INFO(key, value) ZTRACE__CALL(ztrace_app_info(key, value))
#define ZTRACE_PLOT(...) ZTRACE__PADDED(ZTRACE__NUMBER, ZTRACE__PLOT, __VA_ARGS__)

#define ZTRACE_FRAME(...) ZTRACE__PADDED(ZTRACE__FRAME_MARK, ZTRACE__FRAME, __VA_ARGS__)
#define ZTRACE_FRAME_BEGIN(...) ZTRACE__PADDED(ZTRACE__FRAME_MARK, ZTRACE__FRAME_BEGIN, __VA_ARGS__)
#define ZTRACE_FRAME_END(...) ZTRACE__PADDED(ZTRACE__FRAME_MARK, ZTRACE__FRAME_END, __VA_ARGS__)
#define ZTRACE_FRAME_IMAGE(...) ZTRACE__IF_ON(ztrace_frame_image(__VA_ARGS__))

#define ZTRACE_ALLOC(...) ZTRACE_ALLOC_IN("", __VA_ARGS__)
#define ZTRACE_FREE(...) ZTRACE_FREE_IN("", __VA_ARGS__)
#define ZTRACE_REALLOC(...) ZTRACE_REALLOC_IN("", __VA_ARGS__)
#define ZTRACE_ALLOC_IN(...) ZTRACE__PADDED(ZTRACE__ALLOC_IN, __VA_ARGS__)
#define ZTRACE_FREE_IN(...) ZTRACE__PADDED(ZTRACE__FREE_IN, __VA_ARGS__)
#define ZTRACE_REALLOC_IN(...) ZTRACE__PADDED(ZTRACE__REALLOC_IN, __VA_ARGS__)
#define ZTRACE_POOL_RESET(pool) ZTRACE__EVENT(ZTRACE__POOL_RESET, "" pool, 0, 0, 0, 0)

#define ZTRACE_TRACK_BEGIN(...) ZTRACE__PADDED(ZTRACE__ON_TRACK, ZTRACE__TRACK_BEGIN, __VA_ARGS__)
#define ZTRACE_TRACK_END(track, ns) ZTRACE__ON_TRACK(ZTRACE__TRACK_END, track, "", ns, 0, )
#define ZTRACE_SPAN_BEGIN(...) ZTRACE__PADDED(ZTRACE__ONE, ZTRACE__SPAN_BEGIN, __VA_ARGS__)
#define ZTRACE_SPAN_END(name, id) ZTRACE__ONE(ZTRACE__SPAN_END, name, id, 0, )
#define ZTRACE_FLOW(id) ZTRACE__ONE(ZTRACE__FLOW, "", id, 0, )
#define ZTRACE_FLOW_END(id) ZTRACE__ONE(ZTRACE__FLOW_END, "", id, 0, )

#define ZTRACE_GPU_BEGIN(...) ZTRACE__PADDED(ZTRACE__ON_TRACK, ZTRACE__GPU_BEGIN, __VA_ARGS__)
#define ZTRACE_GPU_END(gpu, query) ZTRACE__ON_TRACK(ZTRACE__GPU_END, gpu, "", query, 0, )
#define ZTRACE_GPU_TIME(...) ZTRACE__IF_ON(ztrace_gpu_time(__VA_ARGS__))
#define ZTRACE_GPU_CALIBRATE(...) ZTRACE__IF_ON(ztrace_gpu_calibrate(__VA_ARGS__))

#define ZTRACE_FIBER_ENTER(fiber) ZTRACE__CALL(ztrace_fiber_enter(fiber))
#define ZTRACE_FIBER_LEAVE() ZTRACE__CALL(ztrace_fiber_leave())

#define ZTRACE__ONE(kind, name, value, options, ...) \
    ZTRACE__EVENT(kind, "" name, options, 1, value, 0)
#define ZTRACE__ON_TRACK(kind, track, name, value, options, ...) \
    ZTRACE__EVENT(kind, "" name, options, 2, track, value)
#define ZTRACE__INSTANT_AT(name, options, ...) \
    ZTRACE__EVENT(ZTRACE__INSTANT, ZTRACE__ZONE_NAME(name), options, 0, 0, 0)
#define ZTRACE__FRAME_MARK(kind, name, options, ...)                                               \
    ZTRACE__EVENT(kind, "" name, (sizeof("" name) > 1 ? 0 : ZTRACE__MAIN_FRAME) | (options), 0, 0, \
                  0)
#define ZTRACE__ALLOC_IN(pool, address, size, options, ...) \
    ZTRACE__EVENT(ZTRACE__ALLOC, "" pool, options, 2, (uintptr_t)(address), size)
#define ZTRACE__FREE_IN(pool, address, options, ...) \
    ZTRACE__ONE(ZTRACE__FREE, pool, (uintptr_t)(address), options, )

#ifdef ZTRACE_DISABLE

/* The compiler checks the expression and counts its variables as used, but emits nothing. */
#define ZTRACE__CALL(expression) (0 ? (void)(expression) : (void)0)
#define ZTRACE__IF_ON ZTRACE__CALL
#define ZTRACE__EVENT(kind, name, options, count, first, second) \
    ZTRACE__CALL((uint64_t)(first) + (uint64_t)(second))
#define ZTRACE__NUMBER(kind, name, number, ...) ZTRACE__CALL(number)
#define ZTRACE__FORMATTED(kind, options, ...) ZTRACE__CALL(ztrace__check_format(__VA_ARGS__))
#define ZTRACE__REALLOC_IN(pool, old, size, call, ...) ((void *)(call))

ZTRACE__PRINTF(1, 2) static inline void ztrace__check_format(const char *format, ...) {
    (void)format;
}

#else

#define ZTRACE__CALL(expression) (expression)
#define ZTRACE__IF_ON(call)    \
    do {                       \
        if (!ztrace__is_off()) \
            call;              \
        ZTRACE__KEEP_FRAME();  \
    } while (0)

#define ZTRACE__EVENT(kind, name, options, count, first, second) \
    ZTRACE__WITH_SITE(                                           \
        "", name, options,                                       \
        ztrace__event(kind, ZTRACE__ID, count, (uint64_t)(first), (uint64_t)(second), 0))

ZTRACE__INLINE uint64_t ztrace__bits_of(double number) {
    uint64_t bits;
    ZTRACE__COPY(&bits, &number, sizeof bits);
    return bits;
}

/* A constant, told by how arithmetic works in the number's type: C99 has no _Generic. */
#define ZTRACE__TYPE_OF(number)                                     \
    ((1 ? 1 : (number) + 0) / 2 > 0       ? ZTRACE__NUMBER_DOUBLE   \
     : (1 ? 0LL : (number) + 0LL) - 1 > 0 ? ZTRACE__NUMBER_UNSIGNED \
                                          : ZTRACE__NUMBER_SIGNED)

#define ZTRACE__NUMBER(kind, name, number, options, ...)                                           \
    ZTRACE__WITH_SITE("", "" name, options, const unsigned ztrace__type = ZTRACE__TYPE_OF(number); \
                      ztrace__event(kind, ZTRACE__ID, ztrace__type ? 2 : 1,                        \
                                    ztrace__type == ZTRACE__NUMBER_DOUBLE                          \
                                        ? ztrace__bits_of((double)(number))                        \
                                        : (uint64_t)(number),                                      \
                                    ztrace__type, 0))

/* `plan` is where the call site keeps what was learnt from its format. */
ZTRACE_API ZTRACE__PRINTF(3, 4) void ztrace__format(uint32_t code, uint32_t *plan,
                                                    const char *format, ...);

#ifdef __cplusplus
#define ZTRACE__PLAN_CELL       \
    struct ztrace__format_here; \
    uint32_t &ztrace__plan = ztrace__cell<ztrace__format_here>::id;
#else
#define ZTRACE__PLAN_CELL ZTRACE__ALLOW_STATICS(static uint32_t ztrace__plan;)
#endif

#define ZTRACE__FORMATTED(kind, options, ...)                                         \
    ZTRACE__WITH_SITE(                                                                \
        "", "" ZTRACE__PADDED(ZTRACE__FIRST, __VA_ARGS__), options,                   \
        ZTRACE__PLAN_CELL ztrace__format((uint32_t)ZTRACE__CODE(kind, ZTRACE__ID, 0), \
                                         &ztrace__plan, __VA_ARGS__);                 \
        ZTRACE__KEEP_FRAME())

/* An expression with this call site's id in ztrace__site, or 0 while nothing is being recorded. */
#ifdef ZTRACE__GNU
#define ZTRACE__AT_SITE(name, options, ...)                              \
    __extension__({                                                      \
        ZTRACE__SITE("", name, options);                                 \
        const uint32_t ztrace__site = ztrace__is_off() ? 0 : ZTRACE__ID; \
        __VA_ARGS__;                                                     \
    })
#else
#define ZTRACE__AT_SITE(name, options, ...) this_ztrace_macro_needs_gcc_or_clang
#endif

/* The free comes first: as soon as the call has let go of the address, another thread may get it.
 */
#define ZTRACE__REALLOC_IN(pool, old, size, call, options, ...)                          \
    ZTRACE__AT_SITE("" pool, options, const uint64_t ztrace__old = (uintptr_t)(old),     \
                    ztrace__size = (uint64_t)(size);                                     \
                    if (ztrace__site && ztrace__old)                                     \
                        ztrace__event(ZTRACE__FREE, ztrace__site, 1, ztrace__old, 0, 0); \
                    ztrace__reallocated(ztrace__site, ztrace__old, ztrace__size, call))

ZTRACE__INLINE void *ztrace__reallocated(uint32_t site, uint64_t old, uint64_t size, void *block) {
    if (site && block)
        ztrace__event(ZTRACE__ALLOC, site, 2, (uintptr_t)block, size, 0);
    else if (site && old && size)
        ztrace_realloc_failed(site, old);
    return block;
}

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
