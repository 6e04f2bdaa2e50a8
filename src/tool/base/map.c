#include "tool/base/map.h"

#include "format/compiler.h"
#include "tool/base/os.h"

#include <string.h>

enum {
    LOOK_AHEAD = 16
};

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9U;
    return value ^ value >> 32;
}

static uint64_t seed;

/* Whoever wrote a trace cannot know it, and so cannot choose keys that collide. */
__attribute__((constructor)) static void choose_seed(void) {
    seed = mix(mix((uint64_t)os_now()) ^ (uintptr_t)&seed);
}

/* The capacity takes part, so that copying one map into another in order makes no long runs. */
static size_t home_of(const struct map *map, uint64_t key) {
    return (size_t)mix((key ^ seed) + map->capacity) & (map->capacity - 1);
}

/* The key's entry, or the free one where it belongs. */
static struct map_entry *probe(const struct map *map, uint64_t key) {
    if (!key)
        return &map->entries[map->capacity];
    size_t index = home_of(map, key);
    while (map->entries[index].key && map->entries[index].key != key)
        index = (index + 1) & (map->capacity - 1);
    return &map->entries[index];
}

void map_prefetch(const struct map *map, uint64_t key) {
    if (map->capacity)
        __builtin_prefetch(&map->entries[home_of(map, key)]);
}

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->entries = allocate(map->capacity + 1, sizeof *map->entries);
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&old, &position));) {
        if (position + LOOK_AHEAD < old.capacity)
            map_prefetch(map, entry[LOOK_AHEAD].key);
        *probe(map, entry->key) = *entry;
    }
    free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key) {
    if (!map->count)
        return NULL;
    struct map_entry *entry = probe(map, key);
    return (key ? entry->key != 0 : map->has_zero) ? &entry->value : NULL;
}

uint64_t *map_at(struct map *map, uint64_t key) {
    if (!map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key);
    if (key ? entry->key != 0 : map->has_zero)
        return &entry->value;
    if (map->count >= map->capacity / 4 * 3) {
        grow(map);
        entry = probe(map, key);
    }
    *entry = (struct map_entry){key, 0};
    map->has_zero |= !key;
    map->count++;
    return &entry->value;
}

/* Moves back the entries that probed past the hole, so that no tombstones are needed. */
static void close_hole(struct map *map, size_t hole) {
    size_t mask = map->capacity - 1;
    for (size_t next = (hole + 1) & mask; map->entries[next].key; next = (next + 1) & mask) {
        size_t home = home_of(map, map->entries[next].key);
        if (((next - home) & mask) >= ((next - hole) & mask)) {
            map->entries[hole] = map->entries[next];
            hole = next;
        }
    }
    map->entries[hole].key = 0;
}

bool map_remove(struct map *map, uint64_t key) {
    if (!map_find(map, key))
        return false;
    if (key)
        close_hole(map, (size_t)(probe(map, key) - map->entries));
    else
        map->has_zero = false;
    map->count--;
    return true;
}

struct map_entry *map_next(const struct map *map, size_t *position) {
    for (; *position < map->capacity; ++*position)
        if (map->entries[*position].key)
            return &map->entries[(*position)++];
    if (*position == map->capacity && map->has_zero)
        return &map->entries[(*position)++];
    return NULL;
}

static int by_key(const void *a, const void *b) {
    return COMPARE(((const struct map_entry *)a)->key, ((const struct map_entry *)b)->key);
}

map_entry_list map_sorted(const struct map *map) {
    map_entry_list entries = {0};
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(map, &position));)
        array_push(&entries, *entry);
    array_sort(&entries, by_key);
    return entries;
}

void map_free(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = mix(size ^ seed), word;
    const char *next = bytes;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)*next++;
    return mix(hash ^ word);
}

/* A slot holds half of a string's hash above 1 + its id, so that growing reads no strings. */
static uint64_t *slot_for(const struct interner *interner, uint32_t hash, const void *bytes,
                          size_t size) {
    for (size_t index = hash;; index++) {
        uint64_t *slot = &interner->slots[index & (interner->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct interned *known = &interner->strings.items[(uint32_t)*slot - 1];
        if (*slot >> 32 == hash && known->size == size &&
            (!size || memcmp(known->bytes, bytes, size) == 0))
            return slot;
    }
}

static void add_slots(struct interner *interner) {
    size_t count = interner->slot_count ? 2 * interner->slot_count : 8;
    uint64_t *slots = allocate(count, sizeof *slots);
    for (size_t i = 0; i < interner->slot_count; i++) {
        size_t index = (size_t)(interner->slots[i] >> 32);
        if (!interner->slots[i])
            continue;
        while (slots[index & (count - 1)])
            index++;
        slots[index & (count - 1)] = interner->slots[i];
    }
    free(interner->slots);
    interner->slots = slots;
    interner->slot_count = count;
}

/* Each block is larger than the one before, up to a limit. */
static char *keep(struct interner *interner, const void *bytes, size_t size) {
    size_t taken = size / 8 * 8 + 8;
    if (taken > interner->room) {
        interner->room = ZTRACE__MAX((size_t)64 << ZTRACE__MIN(interner->blocks.count, 16U), taken);
        interner->next = reallocate(NULL, interner->room, 1);
        array_push(&interner->blocks, interner->next);
    }
    char *copy = interner->next;
    if (size)
        memcpy(copy, bytes, size);
    copy[size] = '\0';
    interner->next += taken;
    interner->room -= taken;
    return copy;
}

uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size) {
    if (!interner->slots)
        return NOT_INTERNED;
    return (uint32_t)*slot_for(interner, (uint32_t)hash_bytes(bytes, size), bytes, size) - 1;
}

uint32_t intern(struct interner *interner, const void *bytes, size_t size) {
    if (interner->strings.count >= interner->slot_count / 4 * 3)
        add_slots(interner);
    uint32_t hash = (uint32_t)hash_bytes(bytes, size);
    uint64_t *slot = slot_for(interner, hash, bytes, size);
    if (!*slot) {
        array_push(&interner->strings, (struct interned){keep(interner, bytes, size), size});
        *slot = pair_key(hash, (uint32_t)interner->strings.count);
    }
    return (uint32_t)*slot - 1;
}

uint32_t intern_text(struct interner *interner, const char *text) {
    return intern(interner, text, strlen(text));
}

void interner_free(struct interner *interner) {
    for (size_t i = 0; i < interner->blocks.count; i++)
        free(interner->blocks.items[i]);
    free(interner->blocks.items);
    free(interner->strings.items);
    free(interner->slots);
    *interner = (struct interner){0};
}
