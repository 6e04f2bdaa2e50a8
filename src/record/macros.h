/* Zones. Names and categories are string literals, and options (options.h) are constants.
 *
 *   ZONE(["name"[, options]])                opens a zone; without a name it has the function's
 *   ZONE_END()                               closes this thread's innermost zone
 *   ZONE_SCOPED(...)                         a declaration: as ZONE, closed on leaving the scope
 *   ZONE_IN("category", "name"[, options])   one that ZTRACE_CATEGORIES can switch off
 *   ZONE_IF(condition, ...)                  as ZONE, recorded only if the condition holds
 *   ZONE_DYNAMIC(name[, options])            named by a run-time string
 *
 * Arguments are not evaluated while nothing is being recorded. */
#ifndef ZTRACE__MACROS_H
#define ZTRACE__MACROS_H

/* The extra arguments let arguments be left out in C99 and C++11. */
#define ZTRACE_ZONE(...) ZTRACE__EXPAND(ZTRACE__ZONE(0, 1, "", __VA_ARGS__, 0, ))
#define ZTRACE_ZONE_IN(category, ...) ZTRACE__EXPAND(ZTRACE__ZONE(1, 1, category, __VA_ARGS__, 0, ))
#define ZTRACE_ZONE_IF(...)                                                      \
    ZTRACE__EXPAND(ZTRACE__FOURTH(__VA_ARGS__, ZTRACE__ZONE_IF, ZTRACE__ZONE_IF, \
                                  ZTRACE__NAMELESS_IF, )(__VA_ARGS__, 0, ))
#define ZTRACE_ZONE_DYNAMIC(...) ZTRACE__EXPAND(ZTRACE__ZONE_DYNAMIC(__VA_ARGS__, 0, ))
#define ZTRACE_ZONE_SCOPED(...) \
    ZTRACE__EXPAND(ZTRACE__ZONE_SCOPED(ZTRACE__JOIN(ztrace__scope_, __COUNTER__), __VA_ARGS__, 0, ))

#ifndef ZTRACE_NO_SHORT_NAMES
#define ZONE ZTRACE_ZONE
#define ZONE_END ZTRACE_ZONE_END
#define ZONE_SCOPED ZTRACE_ZONE_SCOPED
#define ZONE_IN ZTRACE_ZONE_IN
#define ZONE_IF ZTRACE_ZONE_IF
#define ZONE_DYNAMIC ZTRACE_ZONE_DYNAMIC
#endif

#define ZTRACE__EXPAND(text) text
#define ZTRACE__PASTE(a, b) a##b
#define ZTRACE__JOIN(a, b) ZTRACE__PASTE(a, b)

/* NOLINTBEGIN(bugprone-macro-parentheses): literals are joined. */
#define ZTRACE__FOURTH(first, second, third, fourth, ...) fourth
#define ZTRACE__NAMELESS_IF(condition, ...) ZTRACE__ZONE_IF(condition, "", 0, )
#define ZTRACE__ZONE_IF(condition, name, options, ...) \
    ZTRACE__ZONE(1, condition, "", name, options, )

#ifdef ZTRACE_DISABLE

/* Uses a variable without evaluating anything. */
#define ZTRACE__UNUSED(expression) (void)sizeof((expression) ? 1 : 0)
#define ZTRACE__ZONE(may_be_off, condition, category, name, ...) ZTRACE__UNUSED(condition)
#define ZTRACE__ZONE_DYNAMIC(name, ...) (void)sizeof(*(name))
#define ZTRACE__ZONE_SCOPED(variable, ...) \
    enum {                                 \
        variable                           \
    }
#define ZTRACE_ZONE_END() ((void)0)

#else

/* Lets code that has a static, or calls one, stand in a C99 inline function. */
#if defined(__clang__) && !defined(__cplusplus)
#define ZTRACE__ALLOW_STATICS(...)                                       \
    _Pragma("clang diagnostic push")                                     \
        _Pragma("clang diagnostic ignored \"-Wstatic-local-in-inline\"") \
            _Pragma("clang diagnostic ignored \"-Wstatic-in-inline\"")   \
                __VA_ARGS__ _Pragma("clang diagnostic pop")
#else
#define ZTRACE__ALLOW_STATICS(...) __VA_ARGS__
#endif

/* ZTRACE__WITH_SITE runs a statement in which ZTRACE__ID gives this call site's id, registering it
 * on first use. */
#ifdef __cplusplus

/* A static in a template or inline function would be shared by all the libraries in the process,
 * each perhaps with its own tracer, and would keep dlclose from unloading them. So the id has
 * internal linkage, and the record is made only to register it. */
namespace {
template <class Site> struct ztrace__cell { static uint32_t id; };
template <class Site> uint32_t ztrace__cell<Site>::id;
} // namespace

ZTRACE__INLINE uint32_t ztrace__id(uint32_t *cell, const char *name, const char *function,
                                   const char *file, const char *category, uint32_t line,
                                   uint64_t options) {
    uint32_t id = ZTRACE__ACQUIRE(cell);
    if (ZTRACE__LIKELY(id))
        return id;
    const ztrace__source source = {name, function, file, category, line, options};
    return ztrace__register(cell, &source);
}

#define ZTRACE__THIS_FUNCTION ZTRACE__SIGNATURE
#define ZTRACE__SITE(category, name, options)                                     \
    struct ztrace__here;                                                          \
    const char *const ztrace__name = name, *const ztrace__category = "" category; \
    constexpr uint64_t ztrace__options = options
#define ZTRACE__ID                                                                             \
    ztrace__id(&ztrace__cell<ztrace__here>::id, ztrace__name, ZTRACE__THIS_FUNCTION, __FILE__, \
               ztrace__category, __LINE__, ztrace__options)

struct ztrace__scope {
    ZTRACE__UNTRACED ~ztrace__scope() {
        ztrace__end_scope(this);
    }
};
#define ZTRACE__SCOPE(variable) ztrace__scope variable

#else

ZTRACE__INLINE uint32_t ztrace__id(uint32_t *cell, const ztrace__source *source) {
    uint32_t id = ZTRACE__ACQUIRE(cell);
    return ZTRACE__LIKELY(id) ? id : ztrace__register(cell, source);
}

#define ZTRACE__THIS_FUNCTION __func__
#define ZTRACE__SITE(category, name, options)            \
    ZTRACE__ALLOW_STATICS(static uint32_t ztrace__cell;) \
    static const ztrace__source ztrace__here = {         \
        name, ZTRACE__THIS_FUNCTION, __FILE__, "" category, __LINE__, options}
#define ZTRACE__ID ztrace__id(&ztrace__cell, &ztrace__here)
#ifdef ZTRACE__GNU
#define ZTRACE__SCOPE(variable) char variable __attribute__((cleanup(ztrace__end_scope))) = 0
#else
#define ZTRACE__SCOPE(variable) char variable = with_MSVC_a_scoped_zone_needs_cplusplus
#endif

#endif

#define ZTRACE__WITH_SITE(category, name, options, statement)        \
    do {                                                             \
        ZTRACE__SITE(category, name, options);                       \
        ZTRACE__ALLOW_STATICS(if (!ztrace__is_off()) { statement; }) \
    } while (0)

/* A zone with no name of its own gets its function's, without the signature that C++ adds. */
#define ZTRACE__ZONE_NAME(name) (sizeof("" name) > 1 ? "" name : __func__)

#define ZTRACE__ZONE(may_be_off, condition, category, name, options, ...)           \
    ZTRACE__WITH_SITE(category, ZTRACE__ZONE_NAME(name), options,                   \
                      ztrace__begin((condition) ? ZTRACE__ID : 0, ZTRACE__BY_MACRO, \
                                    ZTRACE__THIS_FUNCTION, may_be_off))

#define ZTRACE__ZONE_DYNAMIC(name, options, ...)                                     \
    ZTRACE__WITH_SITE("", __func__, options,                                         \
                      ztrace__begin_slowly(ZTRACE__ID, ZTRACE__THIS_FUNCTION, name); \
                      ZTRACE__KEEP_FRAME())

#define ZTRACE__ZONE_SCOPED(variable, name, options, ...)   \
    ZTRACE__ALLOW_STATICS(ZTRACE__SCOPE(variable);)         \
    ZTRACE__WITH_SITE("", ZTRACE__ZONE_NAME(name), options, \
                      ztrace__begin(ZTRACE__ID, ZTRACE__BY_SCOPE, &variable, 0))

#define ZTRACE_ZONE_END()                                               \
    do {                                                                \
        ZTRACE__SITE("", "", 0);                                        \
        ZTRACE__ALLOW_STATICS(if (ztrace__end(ZTRACE__THIS_FUNCTION)) { \
            ztrace__end_unmatched(ZTRACE__THIS_FUNCTION, ZTRACE__ID);   \
        })                                                              \
    } while (0)

#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
