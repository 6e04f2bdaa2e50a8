/* Each site's mode (hot.h), from its options and the lists of categories, stacks and triggers. */
#ifndef ZTRACE__SITE_MODE_H
#define ZTRACE__SITE_MODE_H

#include "record/registry.h"

ZTRACE__SMALL ztrace__text ztrace__list(int which) {
    return ztrace__interned_text(ZTRACE__ACQUIRE(&ztrace__lasting.lists[which]));
}

/* A pattern may end with a star. */
ZTRACE__SMALL int ztrace__name_matches(ztrace__text pattern, ztrace__text name) {
    if (pattern.size && pattern.data[pattern.size - 1] == '*' && name.size >= pattern.size - 1)
        name.size = --pattern.size;
    return ztrace__same_word(pattern, name);
}

/* The last item that matches decides; a minus excludes. A list that begins with one, and for
 * categories an empty list, has everything else in it. */
ZTRACE__COLD int ztrace__is_listed(int which, ztrace__text name) {
    ztrace__text rest = ztrace__trim(ztrace__list(which));
    int listed = rest.size ? rest.data[0] == '-' : which == ZTRACE__CATEGORIES_LIST;
    while (rest.size) {
        ztrace__text item = ztrace__take_item(&rest, ',');
        size_t excludes = item.size && item.data[0] == '-';
        if (item.size && ztrace__name_matches(ztrace__trim(ztrace__after(item, excludes)), name))
            listed = !excludes;
    }
    return listed;
}

/* Programs ask this in their loops, so answers are kept, each under a hash of the lists' version
 * and the name. */
ZTRACE__FN int ztrace__category_is_on(ztrace__text name) {
    static ztrace__shared64 answers[64];
    uint32_t version = ZTRACE__ACQUIRE(&ztrace__lasting.lists_version);
    uint64_t key = ztrace__hash(ztrace__mix(1, version), name.data, name.size) << 1;
    ztrace__shared64 *slot = &answers[key >> 58];
    uint64_t answer = ZTRACE__LOAD(slot);
    if ((answer ^ key) > 1)
        ZTRACE__STORE(slot,
                      answer = key | (uint64_t)ztrace__is_listed(ZTRACE__CATEGORIES_LIST, name));
    return (int)(answer & 1);
}

/* Splits `name>limit` at its last '>', as a name may hold one. Returns 0 if there is none. */
ZTRACE__SMALL int ztrace__split_trigger(ztrace__text *name, ztrace__text *limit) {
    size_t at = name->size;
    while (at && name->data[at - 1] != '>')
        at--;
    if (!at)
        return 0;
    *limit = ztrace__after(*name, at);
    *name = ztrace__trim(ztrace__text_of(name->data, at - 1));
    return 1;
}

/* Counted from 1; 0 if no trigger watches this name. The main series of frames has no name. */
ZTRACE__SMALL unsigned ztrace__trigger_of(ztrace__text name) {
    ztrace__text rest = ztrace__list(ZTRACE__TRIGGER_LIST), limit;
    for (unsigned trigger = 0; rest.size;) {
        ztrace__text pattern = ztrace__take_item(&rest, ',');
        if (!ztrace__split_trigger(&pattern, &limit))
            continue;
        trigger++;
        if (ztrace__name_matches(pattern, name))
            return trigger;
    }
    return 0;
}

/* What the lists ask for a zone or other event of this name. */
ZTRACE__COLD unsigned ztrace__mode_of_name(ztrace__text name) {
    unsigned frames =
        ztrace__is_listed(ZTRACE__STACKS_LIST, name) ? (unsigned)ZTRACE__DEFAULT_FRAMES : 0;
    return frames | ztrace__trigger_of(name) << ZTRACE__MODE_TRIGGER_SHIFT;
}

ZTRACE__SMALL void ztrace__set_mode(const ztrace__entry *site) {
    uint64_t options = site->numbers[2];
    unsigned mode = ztrace__mode_of_name(options & ZTRACE__MAIN_FRAME ? ztrace__string("frame")
                                                                      : site->texts[0]);
    unsigned frames = (unsigned)(options >> ZTRACE__DEPTH_SHIFT) & ZTRACE__MODE_FRAMES;
    if (options & ZTRACE_STACK)
        mode = (mode & ~(unsigned)ZTRACE__MODE_FRAMES) |
               (frames ? frames : (unsigned)ZTRACE__DEFAULT_FRAMES);
    if (site->texts[3].size && !ztrace__is_listed(ZTRACE__CATEGORIES_LIST, site->texts[3]))
        mode = ZTRACE__MODE_OFF;
    ZTRACE__STORE(&ztrace__lasting.modes[site->numbers[0]], (uint16_t)mode);
}

/* Sets one site's mode, or with NULL all. Starts over if a list changed meanwhile. */
ZTRACE__COLD void ztrace__update_modes(const ztrace__entry *site) {
    uint32_t version;
    do {
        version = ZTRACE__ADD(&ztrace__lasting.lists_version, 0U);
        if (site)
            ztrace__set_mode(site);
        for (uint32_t at = ZTRACE__REGISTRY_START,
                      end = site ? 0 : ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
             at < end;) {
            ztrace__text bytes = ztrace__next_definition(&at);
            ztrace__in in = ztrace__in_from(bytes.data, bytes.size);
            ztrace__entry entry;
            if (ztrace__get_entry(&in, &entry) && entry.tag == ZTRACE__SITE_ENTRY)
                ztrace__set_mode(&entry);
        }
    } while (ZTRACE__ADD(&ztrace__lasting.lists_version, 0U) != version);
}

ZTRACE__COLD void ztrace__set_list(int which, ztrace__text list) {
    uint32_t offset = list.size ? ztrace__intern(ZTRACE__PRIVATE_ENTRY, list) : 0;
    if (ZTRACE__SWAP(&ztrace__lasting.lists[which], offset) != offset) {
        ZTRACE__ADD(&ztrace__lasting.lists_version, 1U);
        ztrace__update_modes(NULL);
    }
}

#endif
