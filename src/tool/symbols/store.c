#include "tool/symbols/store.h"

#include "tool/base/text.h"
#include "tool/symbols/paths.h"

#include <inttypes.h>
#include <pthread.h>

/* What the options make of a file in a module. */
struct judged_file {
    const char *shown;
    bool own;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct interner texts, notes, module_keys, loose_keys, file_keys;
static ARRAY(struct known_module *) modules;
static ARRAY(struct entry *) loose_entries, replaced_entries;
static ARRAY(struct judged_file) judged_files;

void store_lock(void) {
    pthread_mutex_lock(&lock);
}

void store_unlock(void) {
    pthread_mutex_unlock(&lock);
}

const char *store_text(const char *text) {
    return text && *text ? interned_text(&texts, intern_text(&texts, text)) : NULL;
}

static const char *store_and_free(char *text) {
    const char *stored = store_text(text);
    free(text);
    return stored;
}

static const char *store_even_if_empty(const char *text) {
    return *text ? store_text(text) : "";
}

static struct known_module *intern_module(const struct module *module) {
    struct module copy = {store_even_if_empty(module->path), store_even_if_empty(module->build_id),
                          module->file_size, module->file_time};
    uint64_t key[] = {(uintptr_t)copy.path, (uintptr_t)copy.build_id, copy.file_size,
                      copy.file_time};
    uint32_t index = intern(&module_keys, key, sizeof key);
    if (index == modules.count) {
        array_push(&modules, allocate(1, sizeof **modules.items));
        modules.items[index]->module = copy;
    }
    return modules.items[index];
}

static bool is_same_module(const struct module *a, const struct module *b) {
    return a->file_size == b->file_size && a->file_time == b->file_time &&
           strcmp(a->build_id, b->build_id) == 0 && strcmp(a->path, b->path) == 0;
}

/* Called for every frame that is named, so it first tries the last module with this time. */
struct known_module *store_module(const struct module *module) {
    static struct known_module *recent[61];
    struct known_module **slot =
        &recent[(module->file_time + module->file_size) % ZTRACE__COUNT(recent)];
    if (!*slot || !is_same_module(&(*slot)->module, module))
        *slot = intern_module(module);
    return *slot;
}

struct entry *store_find(const struct known_module *known, uint64_t address) {
    return (struct entry *)(uintptr_t)map_get(&known->entries, address);
}

static struct judged_file judge_file(const char *file, const char *module) {
    const char *key[] = {file, module};
    uint32_t index = intern(&file_keys, key, sizeof key);
    if (index == judged_files.count) {
        char *tidy = path_tidied(file);
        const char *shown = store_and_free(path_mapped(tidy));
        free(tidy);
        array_push(&judged_files,
                   (struct judged_file){shown, shown && source_is_own(shown, module)});
    }
    return judged_files.items[index];
}

static struct entry *new_entry(const char *module, const char *label, uint64_t address,
                               const struct raw_location *places, size_t count) {
    struct entry *entry = allocate(1, sizeof *entry);
    struct raw_location *copies = allocate(count, sizeof *copies);
    struct location *locations = allocate(count, sizeof *locations);
    for (size_t i = 0; i < count; i++) {
        struct raw_location place = copies[i] = places[i];
        struct judged_file file =
            place.file ? judge_file(place.file, module) : (struct judged_file){0};
        locations[i] = (struct location){.function = place.function,
                                         .file = file.shown,
                                         .module = module,
                                         .label = place.function ? place.function : label,
                                         .address = address,
                                         .line = place.line,
                                         .inlined = i + 1 < count,
                                         .own = file.own};
    }
    entry->symbol = (struct symbol){.locations = locations, .count = (uint32_t)count};
    entry->places = copies;
    return entry;
}

static const char *offset_label(const char *module, uint64_t address,
                                const struct raw_location *places, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (!places[i].function)
            return store_and_free(format_text("%s+0x%" PRIx64, path_base_name(module), address));
    return NULL;
}

struct entry *store_add(struct known_module *known, uint64_t address, struct extent extent,
                        const struct raw_location *places, size_t count) {
    static const struct raw_location nowhere;
    const char *path = known->module.path;
    places = count ? places : &nowhere;
    count = count ? count : 1;
    struct entry *entry =
        new_entry(path, offset_label(path, address, places, count), address, places, count);
    entry->symbol.start = extent.start;
    entry->symbol.size = extent.size;
    for (size_t i = 0; i < count; i++)
        if (entry->symbol.locations[i].file)
            map_at(&known->files, (uintptr_t)entry->symbol.locations[i].file);
    struct entry *old = store_find(known, address);
    if (old)
        array_push(&replaced_entries, old);
    *map_at(&known->entries, address) = (uintptr_t)entry;
    return entry;
}

const struct symbol *store_loose_symbol(const char *label, struct raw_location place,
                                        uint64_t address) {
    label = store_text(label);
    place = (struct raw_location){store_text(place.function), store_text(place.file), place.line};
    uint64_t key[] = {(uintptr_t)label, (uintptr_t)place.function, (uintptr_t)place.file,
                      place.line, address};
    uint32_t index = intern(&loose_keys, key, sizeof key);
    if (index == loose_entries.count)
        array_push(&loose_entries, new_entry(NULL, label, address, &place, 1));
    return &loose_entries.items[index]->symbol;
}

void store_note(const char *format, ...) {
    struct buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    intern_text(&notes, buffer_string(&text));
    buffer_free(&text);
}

uint32_t symbols_note_count(void) {
    store_lock();
    uint32_t count = (uint32_t)notes.strings.count;
    store_unlock();
    return count;
}

const char *symbols_note(uint32_t index) {
    store_lock();
    const char *text = interned_text(&notes, index);
    store_unlock();
    return text;
}
