#include "tool/symbols/cache.h"

#include "format/bytes.h"
#include "tool/base/map.h"
#include "tool/base/os.h"
#include "tool/symbols/os.h"

#include <inttypes.h>

#define CACHE_BYTES (4ULL << 30)

struct cached_file {
    char *path;
    struct file_stamp stamp;
};

struct listing {
    ARRAY(struct cached_file) files;
};

static char *cache_folder(void) {
    char *home = os_cache_home(), *folder = home ? format_text("%s/ztrace/symbols", home) : NULL;
    free(home);
    return folder;
}

bool has_build_id(const struct module *module) {
    size_t length = strlen(module->build_id);
    return length >= 4 && length <= 128 && strspn(module->build_id, "0123456789abcdef") == length;
}

char *cache_path(const struct module *module, const char *kind) {
    char *folder = cache_folder(), *path = NULL;
    if (folder && has_build_id(module))
        path = format_text("%s/%s.%s", folder, module->build_id, kind);
    else if (folder)
        path = format_text("%s/%" PRIx64 "-%" PRIx64 "-%" PRIx64 ".%s", folder,
                           ztrace__hash(0, module->path, strlen(module->path)), module->file_size,
                           module->file_time, kind);
    free(folder);
    return path;
}

static void list_file(void *context, const char *path) {
    struct listing *listing = context;
    struct file_stamp stamp;
    if (os_file_stamp(path, &stamp))
        array_push(&listing->files, (struct cached_file){copy_text(path), stamp});
}

static int newest_first(const void *left, const void *right) {
    const struct cached_file *a = left, *b = right;
    return COMPARE(b->stamp.time, a->stamp.time);
}

static void make_room(const char *folder, uint64_t wanted) {
    struct listing listing = {0};
    os_each_file_in(folder, list_file, &listing);
    array_sort(&listing.files, newest_first);
    for (size_t i = 0; i < listing.files.count; i++) {
        wanted += listing.files.items[i].stamp.size;
        if (wanted > CACHE_BYTES)
            remove(listing.files.items[i].path);
        free(listing.files.items[i].path);
    }
    array_free(&listing.files);
}

static FILE *begin_file(const char *path, uint64_t size, char **temporary) {
    char *folder = size <= CACHE_BYTES / 2 ? cache_folder() : NULL;
    if (!folder)
        return NULL;
    os_make_private_folders(folder);
    make_room(folder, size);
    free(folder);
    return os_create_beside(path, temporary);
}

static bool end_file(FILE *file, char *temporary, const char *path, bool whole) {
    whole = file && fclose(file) == 0 && whole && os_replace(temporary, path);
    if (file && !whole)
        remove(temporary);
    free(temporary);
    return whole;
}

static bool copy_stream(FILE *from, struct buffer *to, uint64_t size) {
    for (size_t got = 1; size && got; size -= got) {
        size_t wanted = (size_t)ZTRACE__MIN(size, 1 << 16);
        got = fread(buffer_reserve(to, wanted), 1, wanted, from);
        to->size += got;
    }
    return size == 0;
}

bool read_regular_file(const char *path, uint64_t limit, struct buffer *bytes) {
    struct file_stamp before, after;
    FILE *file = os_file_stamp(path, &before) && before.size <= limit ? fopen(path, "rb") : NULL;
    if (!file)
        return false;
    bool whole = copy_stream(file, bytes, before.size);
    fclose(file);
    return whole && os_file_stamp(path, &after) && after.time == before.time;
}

bool cache_copy(const char *original, const char *path) {
    struct file_stamp stamp;
    char *temporary = NULL;
    if (!os_file_stamp(original, &stamp))
        return false;
    FILE *file = begin_file(path, stamp.size, &temporary);
    struct buffer copy = {.file = file};
    bool whole = file && read_regular_file(original, stamp.size, &copy);
    buffer_free(&copy);
    return end_file(file, temporary, path, whole && !ferror(file));
}

void cache_write(const char *path, const struct buffer *bytes) {
    char *temporary = NULL;
    FILE *file = begin_file(path, bytes->size, &temporary);
    bool whole = file && fwrite(bytes->data, 1, bytes->size, file) == bytes->size;
    end_file(file, temporary, path, whole);
}
