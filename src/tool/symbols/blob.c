#include "tool/symbols/blob.h"

#include "tool/symbols/sources.h"

enum {
    BLOB_VERSION = 1
};

struct blob_writer {
    struct buffer *out;
    struct interner texts;
    bool as_shown; /* with --source-map applied, as the names of the embedded sources are */
};

struct blob_reader {
    const uint8_t *at, *end;
    bool failed;
    ARRAY(const char *) texts;
    ARRAY(struct raw_location) places;
};

static void put_number(struct blob_writer *writer, uint64_t value) {
    for (; value >= 0x80; value >>= 7)
        buffer_char(writer->out, (char)(value | 0x80));
    buffer_char(writer->out, (char)value);
}

static void put_bytes(struct blob_writer *writer, const char *bytes, size_t size) {
    put_number(writer, size);
    buffer_add(writer->out, bytes, size);
}

static void put_text(struct blob_writer *writer, const char *text) {
    size_t known = writer->texts.strings.count;
    if (!text) {
        put_number(writer, 0);
        return;
    }
    uint32_t index = intern_text(&writer->texts, text);
    put_number(writer, index < known ? 2 + (uint64_t)index : 1);
    if (index == known)
        put_bytes(writer, text, strlen(text));
}

static void put_entry(struct blob_writer *writer, uint64_t address, const struct entry *entry) {
    const struct symbol *symbol = &entry->symbol;
    put_number(writer, address);
    put_number(writer, symbol->size ? address - symbol->start : 0);
    put_number(writer, symbol->size);
    put_number(writer, symbol->count);
    for (size_t i = 0; i < symbol->count; i++) {
        put_text(writer, entry->places[i].function);
        put_text(writer, writer->as_shown ? symbol->locations[i].file : entry->places[i].file);
        put_number(writer, entry->places[i].line);
    }
}

static void put_module(struct blob_writer *writer, const struct known_module *known) {
    map_entry_list entries = map_sorted(&known->entries);
    put_text(writer, known->module.path);
    put_text(writer, known->module.build_id);
    put_number(writer, known->module.file_size);
    put_number(writer, known->module.file_time);
    put_number(writer, entries.count);
    for (size_t i = 0; i < entries.count; i++)
        put_entry(writer, entries.items[i].key,
                  (const struct entry *)(uintptr_t)entries.items[i].value);
    array_free(&entries);
}

void blob_save_module(const struct known_module *known, struct buffer *out) {
    struct blob_writer writer = {.out = out};
    put_number(&writer, BLOB_VERSION);
    put_number(&writer, 1);
    put_module(&writer, known);
    put_number(&writer, 0);
    interner_free(&writer.texts);
}

static void put_sources(struct blob_writer *writer, const struct source_request *requests,
                        size_t count) {
    struct source *sources = allocate(count, sizeof *sources);
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += symbols_read_source(requests[i].file, requests[i].built, &sources[i]);
    put_number(writer, found);
    for (size_t i = 0; i < count; i++) {
        if (!sources[i].text)
            continue;
        put_text(writer, requests[i].file);
        put_number(writer, sources[i].changed);
        put_bytes(writer, sources[i].text, sources[i].size);
        free(sources[i].text);
    }
    free(sources);
}

void *symbols_save(const struct module *const *modules, size_t module_count,
                   const struct source_request *sources, size_t source_count, size_t *size) {
    struct buffer out = {0};
    struct blob_writer writer = {.out = &out, .as_shown = true};
    put_number(&writer, BLOB_VERSION);
    put_number(&writer, module_count);
    store_lock();
    for (size_t i = 0; i < module_count; i++)
        put_module(&writer, store_module(modules[i]));
    store_unlock();
    put_sources(&writer, sources, source_count);
    interner_free(&writer.texts);
    *size = out.size;
    return out.data;
}

static uint64_t get_number(struct blob_reader *reader) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        value |= (uint64_t)(*reader->at & 0x7f) << shift;
        if (*reader->at++ < 0x80)
            return value;
    }
    reader->failed = true;
    return 0;
}

static char *get_bytes(struct blob_reader *reader, size_t *size) {
    uint64_t wanted = get_number(reader);
    reader->failed |= wanted > (uint64_t)(reader->end - reader->at);
    *size = reader->failed ? 0 : (size_t)wanted;
    reader->at += *size;
    return copy_bytes(reader->at - *size, *size);
}

static const char *get_text(struct blob_reader *reader) {
    uint64_t code = get_number(reader);
    if (code == 1) {
        size_t size;
        char *text = get_bytes(reader, &size);
        array_push(&reader->texts, store_text(text));
        free(text);
        return *array_last(&reader->texts);
    }
    reader->failed |= code && code - 2 >= reader->texts.count;
    return code && !reader->failed ? reader->texts.items[code - 2] : NULL;
}

static void get_entry(struct blob_reader *reader, struct known_module *known, bool from_pack) {
    uint64_t address = get_number(reader), start = address - get_number(reader);
    uint64_t size = get_number(reader);
    reader->places.count = 0;
    for (uint64_t left = get_number(reader); left && !reader->failed; left--) {
        struct raw_location place;
        place.function = get_text(reader);
        place.file = get_text(reader);
        place.line = (uint32_t)get_number(reader);
        array_push(&reader->places, place);
    }
    const struct entry *old = store_find(known, address);
    if (reader->failed || (old && !old->provisional))
        return;
    struct entry *entry = store_add(known, address, (struct extent){size ? start : 0, size},
                                    reader->places.items, reader->places.count);
    entry->provisional = from_pack && !entry->places[0].file;
    known->has_uncertain_names |= from_pack;
}

static void get_module(struct blob_reader *reader, struct known_module *cached) {
    const char *path = get_text(reader), *build_id = get_text(reader);
    struct module module = {.path = path ? path : "", .build_id = build_id ? build_id : ""};
    module.file_size = get_number(reader);
    module.file_time = get_number(reader);
    struct known_module *known = cached ? cached : store_module(&module);
    for (uint64_t left = get_number(reader); left && !reader->failed; left--)
        get_entry(reader, known, !cached);
}

static void get_source(struct blob_reader *reader) {
    struct source source = {.path = get_text(reader), .embedded = true};
    source.changed = get_number(reader) != 0;
    source.text = get_bytes(reader, &source.size);
    if (reader->failed || !source.path)
        free(source.text);
    else
        sources_embed(source);
}

static bool load(const void *bytes, size_t size, struct known_module *cached) {
    if (!size)
        return false;
    struct blob_reader reader = {.at = bytes, .end = (const uint8_t *)bytes + size};
    reader.failed = get_number(&reader) != BLOB_VERSION;
    for (uint64_t left = get_number(&reader); left && !reader.failed; left--)
        get_module(&reader, cached);
    for (uint64_t left = get_number(&reader); left && !reader.failed; left--)
        get_source(&reader);
    array_free(&reader.texts);
    array_free(&reader.places);
    return !reader.failed;
}

bool blob_load_module(struct known_module *known, const void *bytes, size_t size) {
    return load(bytes, size, known);
}

bool symbols_load(const void *blob, size_t size) {
    store_lock();
    bool sound = load(blob, size, NULL);
    store_unlock();
    return sound;
}
