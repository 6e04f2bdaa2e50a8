/* Defines sites, modules and notes. A definition goes into the registry, from where it reaches the
 * trace with the next chunk, and into the caller's ring, where a reader finds it after a crash. */
#ifndef ZTRACE__DEFINE_H
#define ZTRACE__DEFINE_H

#include "record/claim.h"

ZTRACE__FN ZTRACE__NOINLINE void ztrace__copy_to_ring(uint32_t offset) {
    ztrace__stream *stream = offset ? ztrace__claim(ZTRACE__TO_DEFINE) : NULL;
    ztrace__full_event event =
        ztrace__event_of(ZTRACE__CODE(ZTRACE__ENTRY, 0, 0) | ZTRACE__WITH_TEXT, NULL);
    if (!stream)
        return;
    event.record.text = ztrace__definition_bytes(ztrace__definition_at(offset));
    ztrace__put_event(stream, &event, 0);
    /* We cannot tell whether the flush thread may start here, so the next event must look too. */
    if (stream->has_chores && !ztrace__flusher_is_running())
        ZTRACE__STORE(&stream->ring.room, 0U);
    ztrace__unclaim(stream, 0);
}

/* Tells whoever reads the trace, once. */
ZTRACE__COLD void ztrace__note(const char *text) {
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
    uint32_t offset = ztrace__intern(ZTRACE__NOTE_ENTRY, ztrace__string(text));
    if (offset >= end)
        ztrace__copy_to_ring(offset);
}

ZTRACE__FN void ztrace__cut_texts(ztrace__entry *entry) {
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++) {
        if (entry->texts[i].size > ZTRACE__MAX_ENTRY_TEXT)
            ztrace__note("a name longer than 2,048 bytes was cut");
        entry->texts[i] = ztrace__cut(entry->texts[i], ZTRACE__MAX_ENTRY_TEXT);
    }
}

/* Any entry; its texts are copied. Returns 0 if there is no room. Safe in a signal handler. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__define(ztrace__entry *entry) {
    if (!ztrace__set_up())
        return 0;
    ztrace__cut_texts(entry);
    uint32_t offset = ztrace__add_definition(entry);
    ztrace__copy_to_ring(offset);
    return offset != 0;
}

ZTRACE__FN void ztrace__define_module(uint32_t id, const char *path, const void *build_id,
                                      size_t build_id_size, uint64_t start, uint64_t size,
                                      uint64_t file_size, uint64_t file_time) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__MODULE_ENTRY);
    entry.numbers[0] = id;
    entry.numbers[1] = start;
    entry.numbers[2] = size;
    entry.numbers[3] = file_size;
    entry.numbers[4] = file_time;
    entry.texts[0] = ztrace__string(path);
    entry.texts[1] = ztrace__text_of(build_id_size ? build_id : "", build_id_size);
    ztrace__define(&entry);
}

/* Takes a site entry without an id. Equal entries get the same one. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__define_site(ztrace__entry *site) {
    if (!ztrace__set_up())
        return 0;
    ztrace__cut_texts(site);
    uint32_t *place, offset = 0, hash = ztrace__entry_hash(site);
    if (ztrace__find_definition(site, hash, &place))
        return (uint32_t)site->numbers[0];
    if (ZTRACE__LOAD(&ztrace__lasting.last_site) < ZTRACE__SITE_LIMIT &&
        (site->numbers[0] = ZTRACE__ADD(&ztrace__lasting.last_site, 1U) + 1) < ZTRACE__SITE_LIMIT)
        offset = ztrace__add_definition(site);
    if (!offset) {
        ztrace__note(
            "sites past the limit of 4,194,302, or of memory, are all named (too many sites)");
        return ZTRACE__OVERFLOW_SITE;
    }
    ztrace__update_modes(site);
    ztrace__copy_to_ring(offset);
    ztrace__list_definition(offset, site, hash);
    return (uint32_t)site->numbers[0];
}

ZTRACE__FN uint32_t ztrace__define_source(const ztrace__source *source) {
    ztrace__entry site;
    ztrace__new_entry(&site, ZTRACE__SITE_ENTRY);
    site.numbers[1] = source->line;
    site.numbers[2] = source->options;
    site.texts[0] = ztrace__string(source->name);
    site.texts[1] = ztrace__string(source->function);
    site.texts[2] = ztrace__string(source->file);
    site.texts[3] = ztrace__string(source->category);
    return ztrace__define_site(&site);
}

/* Inside a guard the site could not reach the ring, so it waits for its next use. Not inlined, like
 * the others: another library's copy may stand in for this one. */
ZTRACE_API ZTRACE__NOINLINE uint32_t ztrace__register(uint32_t *id, const ztrace__source *source) {
    if (ztrace__is_muted(ztrace__this_ring))
        return 0;
    uint32_t site = ztrace__define_source(source);
    ZTRACE__RELEASE(id, site);
    return site;
}

ZTRACE_API ZTRACE__NOINLINE ztrace_site_id ztrace_site(const char *name, const char *function,
                                                       const char *file, uint32_t line) {
    ztrace__source source = {name && *name ? name : function, function, file, NULL, line, 0};
    return ztrace__define_source(&source);
}

#endif
