/* Hash tables; all zero is empty. Neither is thread-safe. Hashes differ from run to run, so no
 * output may depend on one, or on the order of map_next. */
#ifndef TOOL_BASE_MAP_H
#define TOOL_BASE_MAP_H

#include "tool/base/alloc.h"

#include <stdbool.h>
#include <stdint.h>

/* From any 64-bit key to a 64-bit value. */
struct map {
    struct map_entry {
        uint64_t key, value;
    } * entries; /* key 0 marks a free one; the entry of key 0 itself follows the last */
    size_t count, capacity;
    bool has_zero;
};

/* The value's place, valid until the next change. map_at adds a missing key with the value 0. */
uint64_t *map_at(struct map *map, uint64_t key);
uint64_t *map_find(const struct map *map, uint64_t key);
bool map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* For a map that is larger than the caches, and a key that will be looked up soon. */
void map_prefetch(const struct map *map, uint64_t key);

/* Each entry in turn, in no order, then NULL. Start `position` at 0. */
struct map_entry *map_next(const struct map *map, size_t *position);

typedef ARRAY(struct map_entry) map_entry_list;

/* A copy of the entries, by key. */
map_entry_list map_sorted(const struct map *map);

static inline uint64_t map_get(const struct map *map, uint64_t key) {
    const uint64_t *value = map_find(map, key);
    return value ? *value : 0;
}

static inline uint64_t pair_key(uint32_t high, uint32_t low) {
    return (uint64_t)high << 32 | low;
}

/* Numbers byte strings from 0 in the order first seen, and keeps a copy of each. */
struct interner {
    ARRAY(struct interned {
        char *bytes; /* with a NUL after them; aligned to 8, and they never move */
        size_t size;
    })
    strings;
    uint64_t *slots;
    size_t slot_count;
    ARRAY(char *) blocks;
    char *next; /* in the last block */
    size_t room;
};

#define NOT_INTERNED UINT32_MAX

uint32_t intern(struct interner *interner, const void *bytes, size_t size);
uint32_t intern_text(struct interner *interner, const char *text);
uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size);
void interner_free(struct interner *interner);

static inline const char *interned_text(const struct interner *interner, uint32_t id) {
    return interner->strings.items[id].bytes;
}

uint64_t hash_bytes(const void *bytes, size_t size);

#endif
