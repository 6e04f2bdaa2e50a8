#include "tool/symbols/symbols.h"

#include "tool/base/os.h"
#include "tool/symbols/binaries.h"
#include "tool/symbols/blob.h"
#include "tool/symbols/cache.h"
#include "tool/symbols/os.h"
#include "tool/symbols/symbolizer.h"

#define MAX_CACHED_NAMES_BYTES (1 << 30)

struct request {
    struct known_module *known;
    uint64_t address;
};

static bool is_settled(const struct known_module *known, uint64_t address) {
    const struct entry *entry = store_find(known, address);
    return entry && !entry->provisional;
}

/* The two symbolizers do not always agree, so each has its own file. */
static char *names_path(const struct known_module *known) {
    return symbolizer_name() ? cache_path(&known->module, symbolizer_name()) : NULL;
}

static void read_cached_names(struct known_module *known) {
    struct buffer bytes = {0};
    char *path = names_path(known);
    if (path && read_regular_file(path, MAX_CACHED_NAMES_BYTES, &bytes) &&
        blob_load_module(known, bytes.data, bytes.size))
        os_touch(path);
    known->cache_read = true;
    buffer_free(&bytes);
    free(path);
}

static void write_cached_names(const struct known_module *known) {
    struct buffer bytes = {0};
    char *path = known->has_uncertain_names ? NULL : names_path(known);
    if (path) {
        blob_save_module(known, &bytes);
        cache_write(path, &bytes);
    }
    buffer_free(&bytes);
    free(path);
}

/* Without lines, addr2line names the nearest symbol below, even one that ends long before. */
static void store_answers(struct known_module *known, const char *path, const uint64_t *addresses,
                          const struct answers *answers) {
    struct extents extents;
    object_file_extents(path, &extents);
    for (size_t i = 0, first = 0; i < answers->ends.count; first = answers->ends.items[i++]) {
        size_t count = answers->ends.items[i] - first;
        const struct raw_location *places = count ? answers->places.items + first : NULL;
        struct extent extent = extent_at(&extents, addresses[i]);
        if (count && (places[0].file || extent.size || !extents.known))
            store_add(known, addresses[i], extent, places, count);
        else if (!store_find(known, addresses[i]))
            store_add(known, addresses[i], extent, NULL, 0);
    }
    array_free(&extents.sorted);
}

/* Returns NULL, or why the module's addresses have no names. */
static const char *symbolize(struct known_module *known, const uint64_t *addresses, size_t count) {
    struct binary binary = find_binary(&known->module);
    struct answers answers = {0};
    const char *problem = NULL;
    if (!binary.path && os_file_type(known->module.path) == FILE_MISSING)
        problem = "is not on this machine: give its folder with --symbols, or use `ztrace pack` "
                  "where it ran";
    else if (!binary.path)
        problem =
            "has been rebuilt since the trace: give the folder of the old build with --symbols";
    else if (!symbolizer_run(&binary, addresses, count, &answers))
        problem = "could not be read by the symbolizer";
    else if (!binary_unchanged(&binary))
        problem = "was rebuilt while it was being read";
    else
        store_answers(known, binary.path, addresses, &answers);
    known->has_uncertain_names |= problem || binary.object.detail < DETAIL_LINES;
    write_cached_names(known);
    array_free(&answers.places);
    array_free(&answers.ends);
    free(binary.path);
    return problem;
}

/* Returns whether any address was left with nothing at all. */
static bool settle(struct known_module *known, const uint64_t *addresses, size_t count) {
    bool nameless = false;
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = store_find(known, addresses[i]);
        if (entry)
            entry->provisional = false;
        else
            store_add(known, addresses[i], (struct extent){0}, NULL, 0);
        nameless |= !entry;
    }
    return nameless;
}

static void resolve_missing(struct known_module *known, const uint64_t *addresses, size_t count) {
    const char *path = known->module.path;
    bool is_file = path[0] != '['; /* as "[vdso]" is not */
    const char *problem = is_file && symbolizer_name() ? symbolize(known, addresses, count) : NULL;
    if (!settle(known, addresses, count) || !is_file)
        return;
    if (problem)
        store_note("functions are shown as offsets, because %s %s", path, problem);
    else
        store_note("functions are shown as offsets: for names, install llvm-symbolizer (package "
                   "llvm) or addr2line (package binutils)");
}

/* The requests are sorted, and all for one module. */
static void resolve_module(const struct request *requests, size_t count) {
    struct known_module *known = requests[0].known;
    ARRAY(uint64_t) missing = {0};
    if (!known->cache_read)
        read_cached_names(known);
    for (size_t i = 0; i < count; i++)
        if ((!i || requests[i].address != requests[i - 1].address) &&
            !is_settled(known, requests[i].address))
            array_push(&missing, requests[i].address);
    if (missing.count)
        resolve_missing(known, missing.items, missing.count);
    array_free(&missing);
}

static int by_module_then_address(const void *left, const void *right) {
    const struct request *a = left, *b = right;
    int order = a->known == b->known ? 0 : strcmp(a->known->module.path, b->known->module.path);
    order = order ? order : COMPARE((uintptr_t)a->known, (uintptr_t)b->known);
    return order ? order : COMPARE(a->address, b->address);
}

void symbols_resolve(const struct code_address *addresses, size_t count) {
    ARRAY(struct request) requests = {0};
    struct known_module *known = NULL;
    store_lock();
    for (size_t i = 0; i < count; i++) {
        if (!i || addresses[i].module != addresses[i - 1].module)
            known = store_module(addresses[i].module);
        if (!is_settled(known, addresses[i].address))
            array_push(&requests, (struct request){known, addresses[i].address});
    }
    array_sort(&requests, by_module_then_address);
    for (size_t first = 0, end = 0; first < requests.count; first = end) {
        while (end < requests.count && requests.items[end].known == requests.items[first].known)
            end++;
        resolve_module(requests.items + first, end - first);
    }
    store_unlock();
    array_free(&requests);
}

const struct symbol *symbols_find_resolved(const struct module *module, uint64_t address) {
    store_lock();
    const struct entry *entry = store_find(store_module(module), address);
    const struct symbol *symbol = entry && !entry->provisional ? &entry->symbol : NULL;
    store_unlock();
    return symbol;
}

const struct symbol *symbols_find(const struct module *module, uint64_t address) {
    const struct symbol *symbol = symbols_find_resolved(module, address);
    if (symbol)
        return symbol;
    symbols_resolve(&(struct code_address){module, address}, 1);
    return symbols_find_resolved(module, address);
}

const struct location *symbols_function(const struct module *module, uint64_t address) {
    const struct symbol *symbol = symbols_find(module, address);
    return &symbol->locations[symbol->count - 1];
}
