#include "tool/base/map.h"

#include <string.h>

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 32) * 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 29) * 0xbf58476d1ce4e5b9U;
    return value ^ value >> 32;
}

/* The capacity takes part, so that copying one map into another in order makes no long runs. */
static size_t home_of(const struct map *map, uint64_t key) {
    return (size_t)mix(key + map->capacity) & (map->capacity - 1);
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

static void grow(struct map *map) {
    struct map old = *map;
    map->capacity = old.capacity ? old.capacity * 2 : 8;
    map->entries = allocate(map->capacity + 1, sizeof *map->entries);
    size_t position = 0;
    for (const struct map_entry *entry; (entry = map_next(&old, &position));)
        *probe(map, entry->key) = *entry;
    free(old.entries);
}

uint64_t *map_find(const struct map *map, uint64_t key) {
    if (!map->count)
        return NULL;
    struct map_entry *entry = probe(map, key);
    return (key ? entry->key != 0 : map->has_zero) ? &entry->value : NULL;
}

uint64_t *map_at(struct map *map, uint64_t key) {
    uint64_t *value = map_find(map, key);
    if (value)
        return value;
    if (map->count >= map->capacity / 4 * 3)
        grow(map);
    struct map_entry *entry = probe(map, key);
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

void map_free(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = mix(size), word;
    const char *next = bytes;
    for (; size >= sizeof word; size -= sizeof word, next += sizeof word) {
        memcpy(&word, next, sizeof word);
        hash = mix(hash ^ word);
    }
    for (word = 0; size; size--)
        word = word << 8 | (uint8_t)*next++;
    return mix(hash ^ word);
}

/* Strings of one hash take consecutive keys. Leaves `key` at the first free one. */
static uint32_t search(const struct interner *interner, const void *bytes, size_t size,
                       uint64_t *key) {
    *key = hash_bytes(bytes, size);
    for (const uint64_t *id; (id = map_find(&interner->by_hash, *key)); ++*key) {
        const struct interned *known = &interner->strings.items[*id];
        if (known->size == size && (!size || memcmp(known->bytes, bytes, size) == 0))
            return (uint32_t)*id;
    }
    return NOT_INTERNED;
}

uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size) {
    uint64_t key;
    return search(interner, bytes, size, &key);
}

uint32_t intern(struct interner *interner, const void *bytes, size_t size) {
    uint64_t key;
    uint32_t id = search(interner, bytes, size, &key);
    if (id != NOT_INTERNED)
        return id;
    id = (uint32_t)interner->strings.count;
    array_push(&interner->strings, (struct interned){copy_bytes(bytes, size), size});
    *map_at(&interner->by_hash, key) = id;
    return id;
}

uint32_t intern_text(struct interner *interner, const char *text) {
    return intern(interner, text, strlen(text));
}

void interner_free(struct interner *interner) {
    for (size_t i = 0; i < interner->strings.count; i++)
        free(interner->strings.items[i].bytes);
    array_free(&interner->strings);
    map_free(&interner->by_hash);
}
