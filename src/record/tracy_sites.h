/* Finds the site for what Tracy's callers pass on every call: strings that may be literals, or lie
 * on a stack or in a buffer that is used again.
 *
 * Their addresses only suggest a site. It is the right one if it has the same strings, which for
 * literals is known from the addresses alone. */
#ifndef ZTRACE__TRACY_SITES_H
#define ZTRACE__TRACY_SITES_H

#include "record/language.h"
#include "record/os_constant.h"

/* Threads that fill one in at once store equal texts, so any mixture is right. */
typedef struct ztrace__tracy_site {
    const char *name, *function, *file; /* the caller's if they are constant, else copies */
    ztrace__shared64 options;
    uint32_t line, is_filled;
    uint32_t meaning; /* of a plot's name, the site as configured; of a fiber's, the fiber */
} ztrace__tracy_site;

enum {
    ZTRACE__TRACY_HINT_BITS = 15
};

static struct {
    ztrace__tracy_site *sites;                       /* by id */
    uint32_t hints[1 << ZTRACE__TRACY_HINT_BITS][2]; /* the latest first */
} ztrace__tracy;

ZTRACE__INLINE uint32_t *ztrace__tracy_hints(const ztrace__source *source) {
    uint64_t key = (uint64_t)(uintptr_t)source->name + 31 * (uint64_t)(uintptr_t)source->function +
                   ((uint64_t)source->line << 24) + source->options;
    return ztrace__tracy.hints[key * 0x9E3779B97F4A7C15ULL >> (64 - ZTRACE__TRACY_HINT_BITS)];
}

ZTRACE__INLINE int ztrace__same_string(const char *given, const char *known) {
    return given == known || strcmp(given ? given : "", known ? known : "") == 0;
}

ZTRACE__FN int ztrace__tracy_site_is(uint32_t id, const ztrace__source *source) {
    const ztrace__tracy_site *site = id ? &ztrace__tracy.sites[id] : NULL;
    return site && ZTRACE__LOAD(&site->line) == source->line &&
           ZTRACE__LOAD(&site->options) == source->options &&
           ztrace__same_string(source->name, ZTRACE__ACQUIRE(&site->name)) &&
           ztrace__same_string(source->function, ZTRACE__ACQUIRE(&site->function)) &&
           ztrace__same_string(source->file, ZTRACE__ACQUIRE(&site->file));
}

/* Returns 0 if there is no memory for a copy. */
ZTRACE__FN int ztrace__keep_string(const char **place, const char *string) {
    ztrace__name_copy copy;
    if (string && !ztrace__os_is_constant((uintptr_t)string)) {
        ztrace__terminated(string, strlen(string), copy);
        uint32_t offset =
            ztrace__intern(ZTRACE__PRIVATE_ENTRY, ztrace__text_of(copy, strlen(copy) + 1));
        if (!offset)
            return 0;
        string = ztrace__interned_text(offset).data;
    }
    ZTRACE__RELEASE(place, string);
    return 1;
}

/* NULL for ids that stand for no one source, and if there is no memory. */
ZTRACE__FN ztrace__tracy_site *ztrace__tracy_site_of(uint64_t id) {
    const size_t size = ZTRACE__SITE_LIMIT * sizeof(ztrace__tracy_site);
    ztrace__tracy_site *sites = ZTRACE__ACQUIRE(&ztrace__tracy.sites), *fresh;
    if (id <= ZTRACE__OVERFLOW_SITE || id >= ZTRACE__SITE_LIMIT)
        return NULL;
    if (!sites && (fresh = (ztrace__tracy_site *)ztrace__os_reserve(size)) != NULL) {
        if (ZTRACE__REPLACE(&ztrace__tracy.sites, &sites, fresh))
            return fresh + id;
        ztrace__os_release(fresh, size);
    }
    return sites ? sites + id : NULL;
}

ZTRACE__COLD int ztrace__remember_source(uint32_t id, const ztrace__source *source) {
    ztrace__tracy_site *site = ztrace__tracy_site_of(id);
    if (!site || ZTRACE__ACQUIRE(&site->is_filled))
        return site != NULL;
    ZTRACE__STORE(&site->line, source->line);
    ZTRACE__STORE(&site->options, source->options);
    if (!ztrace__keep_string(&site->name, source->name) ||
        !ztrace__keep_string(&site->function, source->function) ||
        !ztrace__keep_string(&site->file, source->file))
        return 0;
    ZTRACE__RELEASE(&site->is_filled, 1U);
    return 1;
}

ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__tracy_search(const char *name, const char *function,
                                                          const char *file, uint32_t line,
                                                          uint64_t options) {
    const ztrace__source source = {name, function, file, NULL, line, options};
    uint32_t *hints = ztrace__tracy_hints(&source), id;
    for (size_t i = 0; i < 2; i++)
        if (ztrace__tracy_site_is(id = ZTRACE__ACQUIRE(&hints[i]), &source))
            return id;
    int saved = errno;
    id = ztrace__is_muted(ztrace__this_ring) ? 0 : ztrace__define_source(&source);
    if (ztrace__remember_source(id, &source)) {
        ZTRACE__RELEASE(&hints[1], ZTRACE__ACQUIRE(&hints[0]));
        ZTRACE__RELEASE(&hints[0], id);
    }
    errno = saved;
    return id;
}

/* Inline, for literals. */
ZTRACE__INLINE uint32_t ztrace__tracy_find(const char *name, const char *function, const char *file,
                                           uint32_t line, uint64_t options) {
    const ztrace__source source = {name, function, file, NULL, line, options};
    uint32_t id = ZTRACE__ACQUIRE(ztrace__tracy_hints(&source));
    if (ZTRACE__LIKELY(id)) {
        const ztrace__tracy_site *site = &ztrace__tracy.sites[id];
        if (ZTRACE__LIKELY(ZTRACE__LOAD(&site->name) == name &&
                           ZTRACE__LOAD(&site->function) == function &&
                           ZTRACE__LOAD(&site->file) == file && ZTRACE__LOAD(&site->line) == line &&
                           ZTRACE__LOAD(&site->options) == options))
            return id;
    }
    return ztrace__tracy_search(name, function, file, line, options);
}

/* To Tracy black is no colour, and a depth of 0 no stack. */
ZTRACE__INLINE uint64_t ztrace__tracy_options(uint32_t color, int32_t depth) {
    return (color ? ZTRACE_COLOR(color) : 0) |
           (depth > 0 ? ZTRACE_STACK_DEPTH((uint32_t)depth) : 0);
}

/* For a pool, plot, series or message. */
ZTRACE__FN uint32_t ztrace__tracy_named(const char *name, uint64_t options) {
    return (name || options) && !ztrace__is_off() ? ztrace__tracy_find(name, NULL, NULL, 0, options)
                                                  : 0;
}

/* The same place as `id`, with a stack of this depth. */
ZTRACE__FN uint32_t ztrace__tracy_deepened(uint64_t id, int32_t depth) {
    const ztrace__tracy_site *site = depth > 0 ? ztrace__tracy_site_of(id) : NULL;
    if (!site || !ZTRACE__ACQUIRE(&site->is_filled))
        return ztrace__checked_site((uint32_t)id);
    return ztrace__tracy_find(ZTRACE__ACQUIRE(&site->name), ZTRACE__ACQUIRE(&site->function),
                              ZTRACE__ACQUIRE(&site->file), ZTRACE__LOAD(&site->line),
                              ZTRACE__LOAD(&site->options) | ztrace__tracy_options(0, depth));
}

#endif
