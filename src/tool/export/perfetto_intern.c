#include "tool/export/perfetto_intern.h"

#include "format/bytes.h"
#include "tool/export/arguments.h"
#include "tool/export/perfetto_fields.h"
#include "tool/export/protobuf.h"

void dictionary_restart(struct dictionary *dictionary) {
    dictionary->sequence++;
    map_free(&dictionary->defined);
}

void dictionary_free(struct dictionary *dictionary) {
    buffer_free(&dictionary->fresh);
    array_free(&dictionary->sites);
    interner_free(&dictionary->texts);
    map_free(&dictionary->defined);
    map_free(&dictionary->pointers);
    free((void *)dictionary->named.locations);
}

static bool is_new(struct dictionary *dictionary, unsigned kind, uint32_t id) {
    return !(*map_at(&dictionary->defined, pair_key(kind, id)))++;
}

static size_t open_entry(struct dictionary *dictionary, unsigned kind, uint32_t id) {
    size_t opened = proto_open(&dictionary->fresh, kind);
    proto_number(&dictionary->fresh, ENTRY_ID, id);
    return opened;
}

static void define_text(struct dictionary *dictionary, unsigned kind, uint32_t id,
                        const char *text) {
    size_t entry = open_entry(dictionary, kind, id);
    proto_string(&dictionary->fresh, ENTRY_TEXT, text);
    proto_close(&dictionary->fresh, entry);
}

uint32_t dictionary_text(struct dictionary *dictionary, unsigned kind, const char *text) {
    struct recent_text *recent =
        &dictionary
             ->recent[((uintptr_t)text * ZTRACE__GOLDEN >> 32) % ZTRACE__COUNT(dictionary->recent)];
    if (recent->text == text && recent->kind == kind && recent->sequence == dictionary->sequence)
        return recent->id;
    uint32_t id = intern_text(&dictionary->texts, text) + 1;
    *recent = (struct recent_text){text, kind, dictionary->sequence, id};
    if (is_new(dictionary, kind, id))
        define_text(dictionary, kind, id, text);
    return id;
}

static void define_source(struct dictionary *dictionary, uint32_t id, const struct site *site) {
    size_t entry = open_entry(dictionary, INTERNED_SOURCE, id);
    proto_string(&dictionary->fresh, SOURCE_FILE, site->file);
    proto_string(&dictionary->fresh, SOURCE_FUNCTION, site->function);
    proto_number(&dictionary->fresh, SOURCE_LINE, site->line);
    proto_close(&dictionary->fresh, entry);
}

const struct interned_site *dictionary_site(struct dictionary *dictionary, uint32_t id) {
    array_extend(&dictionary->sites, (size_t)id + 1);
    struct interned_site *known = &dictionary->sites.items[id];
    if (known->sequence == dictionary->sequence)
        return known;
    const struct site *site = trace_site(dictionary->trace, id);
    *known = (struct interned_site){.sequence = dictionary->sequence,
                                    .source = *site->file ? source_site(dictionary->trace, id) : 0};
    define_text(dictionary, INTERNED_NAME, id, site->name);
    if (known->source && is_new(dictionary, INTERNED_SOURCE, known->source))
        define_source(dictionary, known->source, site);
    if (*site->category)
        known->category = dictionary_text(dictionary, INTERNED_CATEGORY, site->category);
    return known;
}

uint32_t dictionary_stack_text(struct dictionary *dictionary, uint32_t stack) {
    if (is_new(dictionary, INTERNED_TEXT, stack)) {
        struct buffer text = {0};
        stack_describe(dictionary->trace, stack, &text);
        define_text(dictionary, INTERNED_TEXT, stack, buffer_string(&text));
        buffer_free(&text);
    }
    return stack;
}

/* Perfetto puts a slash before the path. */
static uint32_t mapping_of(struct dictionary *dictionary, const char *path) {
    uint32_t id = dictionary_text(dictionary, INTERNED_PATH, path ? path + (*path == '/') : "");
    if (is_new(dictionary, INTERNED_MAPPING, id)) {
        uint32_t build = dictionary_text(dictionary, INTERNED_BUILD_ID, "");
        size_t entry = open_entry(dictionary, INTERNED_MAPPING, id);
        proto_number(&dictionary->fresh, MAPPING_BUILD_ID, build);
        proto_number(&dictionary->fresh, MAPPING_PATH, id);
        proto_close(&dictionary->fresh, entry);
    }
    return id;
}

static uint32_t frame_of(struct dictionary *dictionary, const struct location *location) {
    uint64_t *number = map_at(&dictionary->pointers, (uintptr_t)location);
    uint32_t id = (uint32_t)(*number = *number ? *number : dictionary->pointers.count);
    if (is_new(dictionary, INTERNED_FRAME, id)) {
        uint32_t function = dictionary_text(dictionary, INTERNED_FUNCTION, location->label);
        uint32_t mapping = mapping_of(dictionary, location->module);
        size_t entry = open_entry(dictionary, INTERNED_FRAME, id);
        proto_number(&dictionary->fresh, FRAME_FUNCTION, function);
        proto_number(&dictionary->fresh, FRAME_MAPPING, mapping);
        proto_number(&dictionary->fresh, FRAME_ADDRESS, location->address);
        proto_close(&dictionary->fresh, entry);
    }
    return id;
}

uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t stack) {
    const struct named_stack *named = &dictionary->named;
    if (!is_new(dictionary, INTERNED_STACK, stack))
        return stack;
    stack_expand(dictionary->trace, stack, &dictionary->named);
    for (size_t i = 0; i < named->count; i++)
        frame_of(dictionary, named->locations[i]); /* no definition may start inside the next */
    size_t entry = open_entry(dictionary, INTERNED_STACK, stack);
    for (size_t i = named->count; i-- > 0;)
        proto_number(&dictionary->fresh, STACK_FRAME, frame_of(dictionary, named->locations[i]));
    proto_close(&dictionary->fresh, entry);
    return stack;
}
