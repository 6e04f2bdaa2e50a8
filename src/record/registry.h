/* The registry: the entries (sites, modules, tracks, notes) that every trace of this program needs.
 * It only grows, takes no lock, and is safe in signal handlers.
 *
 * A writer takes space by moving the end, fills it in, and stores the size last. Until then the
 * space is a hole, which in a forked child it may stay. */
#ifndef ZTRACE__REGISTRY_H
#define ZTRACE__REGISTRY_H

#include "record/report.h"

enum {
    ZTRACE__SEGMENT_SIZE = 1 << 20,
    ZTRACE__REGISTRY_START = 4,
    ZTRACE__MAX_ENTRY_TEXT = 2048,
    ZTRACE__PRIVATE_ENTRY = 0 /* a tag for what is never written out */
};

/* The entry's bytes follow. A definition goes by its offset in the registry, which is never 0. */
typedef struct ztrace__definition {
    uint32_t space, size;
    uint32_t hash, next[2]; /* among those that are looked up */
} ztrace__definition;

ZTRACE__FN uint8_t *ztrace__segment(uint32_t offset) {
    uint8_t **place =
        &ztrace__lasting.segments[offset / ZTRACE__SEGMENT_SIZE % ZTRACE__REGISTRY_SEGMENTS];
    uint8_t *segment = ZTRACE__ACQUIRE(place);
    if (segment)
        return segment;
    uint8_t *fresh = (uint8_t *)ztrace__os_reserve(ZTRACE__SEGMENT_SIZE);
    if (!fresh || ZTRACE__REPLACE(place, &segment, fresh))
        return fresh;
    ztrace__os_release(fresh, ZTRACE__SEGMENT_SIZE);
    return segment;
}

ZTRACE__FN ztrace__definition *ztrace__definition_at(uint32_t offset) {
    uint8_t *segment = ZTRACE__ACQUIRE(&ztrace__lasting.segments[offset / ZTRACE__SEGMENT_SIZE]);
    return (ztrace__definition *)(void *)(segment + offset % ZTRACE__SEGMENT_SIZE);
}

ZTRACE__FN ztrace__text ztrace__definition_bytes(const ztrace__definition *definition) {
    return ztrace__text_of(definition + 1, ZTRACE__ACQUIRE(&definition->size));
}

ZTRACE__FN void ztrace__read_definition(uint32_t offset, ztrace__entry *entry) {
    ztrace__new_entry(entry, 0);
    if (offset) {
        ztrace__text bytes = ztrace__definition_bytes(ztrace__definition_at(offset));
        ztrace__in in = ztrace__in_from(bytes.data, bytes.size);
        ztrace__get_entry(&in, entry);
    }
}

/* Returns 0 if the registry is full. What is left of a segment is filled with a private entry. */
ZTRACE__FN uint32_t ztrace__take_space(uint32_t space) {
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end);
    for (;;) {
        uint32_t left = ZTRACE__SEGMENT_SIZE - end % ZTRACE__SEGMENT_SIZE;
        int fits = space + 2 * sizeof(ztrace__definition) <= left;
        if (end / ZTRACE__SEGMENT_SIZE >= ZTRACE__REGISTRY_SEGMENTS || !ztrace__segment(end))
            return 0;
        if (!ZTRACE__REPLACE(&ztrace__lasting.registry_end, &end, end + (fits ? space : left)))
            continue;
        ZTRACE__RELEASE(&ztrace__definition_at(end)->space, fits ? space : left);
        if (fits)
            return end;
        ZTRACE__RELEASE(&ztrace__definition_at(end)->size, 1U);
        end += left;
    }
}

/* Returns its offset, or 0. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__add_definition(const ztrace__entry *entry) {
    size_t size = 3;
    for (size_t i = 0; i < ZTRACE__ENTRY_NUMBERS; i++)
        size += ZTRACE__HIGH_BIT(entry->numbers[i] | 1) / 7 + 1;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        size += 2 + entry->texts[i].size;
    uint32_t offset = ztrace__take_space((uint32_t)(sizeof(ztrace__definition) + size + 3) & ~3U);
    if (offset) {
        ztrace__definition *definition = ztrace__definition_at(offset);
        ztrace__out out = ztrace__out_to(definition + 1, size);
        ztrace__put_entry(&out, entry);
        ZTRACE__RELEASE(&definition->size, (uint32_t)ztrace__written(&out, definition + 1).size);
    }
    return offset;
}

/* Moves `offset` past the next definition before `end`, and gives its bytes: none for a hole. A
 * hole whose length is not known yet holds only zeros, so it is crossed a word at a time. */
ZTRACE__FN ztrace__text ztrace__next_definition(uint32_t *offset) {
    const ztrace__definition *definition = ztrace__definition_at(*offset);
    uint32_t space = ZTRACE__ACQUIRE(&definition->space), start = *offset;
    *offset += space;
    if (space)
        return ztrace__definition_bytes(definition);
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end), at = start + 4;
    while (at < end && !ZTRACE__ACQUIRE(&ztrace__definition_at(at)->space))
        at += 4;
    /* Had a writer filled in any of that meanwhile, its first word would show now. */
    while (*offset < at && !ZTRACE__ACQUIRE(&ztrace__definition_at(*offset)->space))
        *offset += 4;
    return ztrace__text_of(definition, 0);
}

/* Entries are the same if all but their first number, the id, is. */
ZTRACE__FN uint32_t ztrace__entry_hash(const ztrace__entry *entry) {
    uint64_t hash = ztrace__hash(entry->tag, entry->numbers + 1, 3 * sizeof(uint64_t));
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        hash = ztrace__hash(hash, entry->texts[i].data, entry->texts[i].size);
    return (uint32_t)hash;
}

ZTRACE__FN int ztrace__is_defined_at(uint32_t offset, ztrace__entry *entry) {
    ztrace__entry known;
    ztrace__read_definition(offset, &known);
    if (known.tag != entry->tag ||
        memcmp(known.numbers + 1, entry->numbers + 1, sizeof known.numbers - sizeof(uint64_t)) != 0)
        return 0;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        if (known.texts[i].size != entry->texts[i].size ||
            memcmp(known.texts[i].data, entry->texts[i].data, known.texts[i].size) != 0)
            return 0;
    entry->numbers[0] = known.numbers[0];
    return 1;
}

/* Returns the offset of the same entry, and takes its id; or 0, and `place` is where it belongs.
 * Each bucket is a tree that branches on the rest of the hash, so millions are found as quickly. */
ZTRACE__FN ZTRACE__NOINLINE uint32_t ztrace__find_definition(ztrace__entry *entry, uint32_t hash,
                                                             uint32_t **place) {
    *place = &ztrace__lasting.buckets[hash % ZTRACE__REGISTRY_BUCKETS];
    for (uint32_t turns = hash / ZTRACE__REGISTRY_BUCKETS;; turns /= 2) {
        uint32_t offset = ZTRACE__ACQUIRE(*place);
        if (!offset ||
            (ztrace__definition_at(offset)->hash == hash && ztrace__is_defined_at(offset, entry)))
            return offset;
        *place = &ztrace__definition_at(offset)->next[turns % 2];
    }
}

/* Lets the definition be found. If another thread got there first, returns that one's instead. */
ZTRACE__FN uint32_t ztrace__list_definition(uint32_t offset, ztrace__entry *entry, uint32_t hash) {
    uint32_t *place, other;
    ztrace__definition_at(offset)->hash = hash;
    while (!(other = ztrace__find_definition(entry, hash, &place)))
        if (ZTRACE__REPLACE(place, &other, offset))
            return offset;
    return other;
}

/* Adds an entry that has only a text, unless it is there already. Returns its offset, or 0. */
ZTRACE__COLD uint32_t ztrace__intern(uint64_t tag, ztrace__text text) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, tag);
    entry.texts[0] = ztrace__cut(text, ZTRACE__MAX_TEXT);
    uint32_t *place, hash = ztrace__entry_hash(&entry),
                     offset = ztrace__find_definition(&entry, hash, &place);
    if (!offset && (offset = ztrace__add_definition(&entry)) != 0)
        offset = ztrace__list_definition(offset, &entry, hash);
    return offset;
}

ZTRACE__FN ztrace__text ztrace__interned_text(uint32_t offset) {
    ztrace__entry entry;
    ztrace__read_definition(offset, &entry);
    return entry.texts[0];
}

#endif
