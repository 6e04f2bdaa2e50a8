#include "tool/symbols/sources.h"

#include "tool/base/os.h"
#include "tool/symbols/cache.h"
#include "tool/symbols/paths.h"
#include "tool/symbols/store.h"

#define MAX_SOURCE_BYTES (64 << 20)

static ARRAY(struct source) embedded;
static struct map embedded_by_path; /* 1 + the index */

void sources_embed(struct source source) {
    char *mapped = path_mapped(source.path);
    uint64_t number = map_get(&embedded_by_path, (uintptr_t)source.path);
    if (number) {
        /* Two packs of different builds: the text is right for only one of them. */
        struct source *first = &embedded.items[number - 1];
        first->changed |=
            first->size != source.size || memcmp(first->text, source.text, source.size) != 0;
        free(source.text);
    } else {
        array_push(&embedded, source);
        *map_at(&embedded_by_path, (uintptr_t)source.path) = embedded.count;
        *map_at(&embedded_by_path, (uintptr_t)store_text(mapped)) = embedded.count;
    }
    free(mapped);
}

static bool read_embedded(const char *file, struct source *source) {
    uint64_t number = map_get(&embedded_by_path, (uintptr_t)store_text(file));
    if (!number)
        return false;
    *source = embedded.items[number - 1];
    source->text = copy_bytes(source->text, source->size);
    return true;
}

static bool read_from_disk(const char *path, int64_t built, struct source *source) {
    struct buffer text = {0};
    struct file_stamp stamp;
    if (!os_file_stamp(path, &stamp) || !read_regular_file(path, MAX_SOURCE_BYTES, &text)) {
        buffer_free(&text);
        return false;
    }
    *source = (struct source){.text = buffer_string(&text),
                              .size = text.size,
                              .path = store_text(path),
                              .changed = (int64_t)stamp.time > built};
    return true;
}

bool symbols_read_source(const char *file, int64_t built, struct source *source) {
    char *tidy = path_tidied(file), *mapped = path_mapped(tidy);
    *source = (struct source){0};
    store_lock();
    bool found = read_embedded(file, source) || read_from_disk(mapped, built, source) ||
                 read_from_disk(file, built, source);
    store_unlock();
    free(mapped);
    free(tidy);
    return found;
}
