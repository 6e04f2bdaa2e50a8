/* Tracy's entry points for source locations and zones. Its types are declared here by their layout.
 */
#ifndef ZTRACE__TRACY_ZONES_H
#define ZTRACE__TRACY_ZONES_H

#include "record/tracy_sites.h"

#if defined(_WIN32)
#define ZTRACE__TRACY_VISIBLE __declspec(dllexport)
#else
#define ZTRACE__TRACY_VISIBLE __attribute__((visibility("default")))
#endif

/* Declares and begins to define one. Not inlined, as a stack starts at its caller. */
#ifdef __cplusplus
#define ZTRACE__TRACY(...) \
    extern "C" ZTRACE__TRACY_VISIBLE ZTRACE__UNTRACED ZTRACE__NOINLINE __VA_ARGS__
#else
#define ZTRACE__TRACY(...)                              \
    ZTRACE__TRACY_VISIBLE ZTRACE__UNTRACED __VA_ARGS__; \
    ZTRACE__NOINLINE __VA_ARGS__
#endif

typedef struct ztrace__tracy_place {
    const char *name, *function, *file;
    uint32_t line, color;
} ztrace__tracy_place;

typedef struct ztrace__tracy_zone {
    uint32_t site;
    int32_t is_active;
} ztrace__tracy_zone;

ZTRACE__INLINE uint32_t ztrace__tracy_site_at(const ztrace__tracy_place *place, int32_t depth) {
    return ztrace__tracy_find(place->name ? place->name : place->function, place->function,
                              place->file, place->line, ztrace__tracy_options(place->color, depth));
}

/* What Tracy allocates for one use is here a site, good for any number. */
ZTRACE__TRACY(uint64_t ___tracy_alloc_srcloc_name(uint32_t line, const char *file, size_t file_size,
                                                  const char *function, size_t function_size,
                                                  const char *name, size_t name_size,
                                                  uint32_t color)) {
    ztrace__name_copy copies[3];
    ztrace__tracy_place place = {name && name_size ? ztrace__terminated(name, name_size, copies[0])
                                                   : NULL,
                                 ztrace__terminated(function, function_size, copies[1]),
                                 ztrace__terminated(file, file_size, copies[2]), line, color};
    return ztrace__tracy_site_at(&place, 0);
}

ZTRACE__TRACY(uint64_t ___tracy_alloc_srcloc(uint32_t line, const char *file, size_t file_size,
                                             const char *function, size_t function_size,
                                             uint32_t color)) {
    return ___tracy_alloc_srcloc_name(line, file, file_size, function, function_size, NULL, 0,
                                      color);
}

#define ZTRACE__TRACY_BEGIN(declaration, site_id)                                           \
    ZTRACE__TRACY(ztrace__tracy_zone declaration) {                                         \
        ztrace__tracy_zone zone = {0, is_active && !ztrace__is_off()};                      \
        if (zone.is_active &&                                                               \
            ZTRACE__UNLIKELY(!ztrace__try_begin(zone.site = (site_id), ZTRACE__BY_CALL,     \
                                                &ztrace__called_scope, 0)))                 \
            ztrace__begin_from(zone.site | ZTRACE__BY_CALL, &ztrace__called_scope, NULL, 0, \
                               ZTRACE__CALLER());                                           \
        return zone;                                                                        \
    }

/* clang-format off */
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin(const ztrace__tracy_place *place, int32_t is_active), ztrace__tracy_site_at(place, 0))
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin_callstack(const ztrace__tracy_place *place, int32_t depth, int32_t is_active), ztrace__tracy_site_at(place, depth))
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin_alloc(uint64_t site, int32_t is_active), ztrace__checked_site((uint32_t)site))
ZTRACE__TRACY_BEGIN(___tracy_emit_zone_begin_alloc_callstack(uint64_t site, int32_t depth, int32_t is_active), ztrace__tracy_deepened(site, depth))
/* clang-format on */

ZTRACE__TRACY(void ___tracy_emit_zone_end(ztrace__tracy_zone zone)) {
    if (zone.is_active && ztrace__end(&ztrace__called_scope))
        ztrace__end_unmatched(&ztrace__called_scope, ZTRACE__BY_CALL);
}

ZTRACE__TRACY(void ___tracy_emit_zone_text(ztrace__tracy_zone zone, const char *text,
                                           size_t size)) {
    if (zone.is_active)
        ztrace_zone_text_n(text, size);
}

ZTRACE__TRACY(void ___tracy_emit_zone_name(ztrace__tracy_zone zone, const char *name,
                                           size_t size)) {
    if (zone.is_active)
        ztrace_zone_name_n(name, size);
}

ZTRACE__TRACY(void ___tracy_emit_zone_color(ztrace__tracy_zone zone, uint32_t color)) {
    if (zone.is_active && color)
        ztrace_zone_color(color);
}

ZTRACE__TRACY(void ___tracy_emit_zone_value(ztrace__tracy_zone zone, uint64_t value)) {
    if (zone.is_active)
        ztrace_zone_uint(ztrace__tracy_named("value", 0), value);
}

#endif
