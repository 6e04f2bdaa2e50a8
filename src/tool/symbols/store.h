/* What is known so far, for the whole process. Nothing in it is ever freed or moved. All of it is
 * used under the one lock. */
#ifndef TOOL_SYMBOLS_STORE_H
#define TOOL_SYMBOLS_STORE_H

#include "tool/base/buffer.h"
#include "tool/base/map.h"
#include "tool/symbols/object_file.h"
#include "tool/symbols/symbols.h"

/* A location as the symbolizer gave it, before any option is applied. */
struct raw_location {
    const char *function, *file;
    uint32_t line;
};

struct entry {
    struct symbol symbol;
    const struct raw_location *places;
    bool provisional; /* it came from a pack without lines: the binary may tell more */
};

struct known_module {
    struct module module;
    struct map entries; /* address -> struct entry * */
    struct map files;   /* the store's copy of each file name that an entry has */
    bool cache_read;
    bool has_uncertain_names; /* from a pack, or found without lines: not for the cache */
};

void store_lock(void);
void store_unlock(void);

/* The store's copy of the text; NULL for NULL or an empty one. */
const char *store_text(const char *text);
struct known_module *store_module(const struct module *module);
struct entry *store_find(const struct known_module *known, uint64_t address);

/* The places' strings are the store's. With none, the address is nameless. */
struct entry *store_add(struct known_module *known, uint64_t address, struct extent extent,
                        const struct raw_location *places, size_t count);

/* For frames outside any module. `label` stands in for a missing function. */
const struct symbol *store_loose_symbol(const char *label, struct raw_location place,
                                        uint64_t address);

void store_note(const char *format, ...) ZTRACE__PRINTF(1, 2);

#endif
