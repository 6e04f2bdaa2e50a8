#include "tool/symbols/binaries.h"

#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/symbols/cache.h"
#include "tool/symbols/os.h"
#include "tool/symbols/paths.h"

#define BUNDLE ".dSYM/Contents/Resources/DWARF/" /* where dsymutil puts its file */
#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"

struct search {
    const struct module *module;
    struct binary best;
    char link[sizeof((struct object_file *)0)->debug_link];
};

static ARRAY(char *) folders;

const char *symbols_add_folder(const char *folder) {
    if (os_file_type(folder) != FILE_FOLDER)
        return "expected a folder that holds binaries or debug files";
    array_push(&folders, os_real_path(folder));
    return NULL;
}

static bool is_module(const struct module *module, const struct object_file *object) {
    if (*module->build_id)
        return strcmp(module->build_id, object->build_id) == 0;
    return object->stamp.size == module->file_size && object->stamp.time == module->file_time;
}

/* Takes over `path`. A copy in the cache has a time of its own: its name holds the original's. */
static void consider_file(struct search *search, char *path, bool is_copy) {
    struct object_file object = {0};
    if (path && search->best.object.detail < DETAIL_LINES)
        object_file_inspect(path, search->module->build_id, &object);
    bool matches = is_module(search->module, &object) || (is_copy && !*search->module->build_id);
    if (matches && object.debug_link[0])
        memcpy(search->link, object.debug_link, sizeof search->link);
    if (matches && object.detail > search->best.object.detail) {
        free(search->best.path);
        search->best = (struct binary){path, object};
    } else {
        free(path);
    }
}

static void consider(struct search *search, char *path) {
    consider_file(search, path, false);
}

static void search_folder(struct search *search, const char *folder) {
    const char *path = search->module->path, *id = search->module->build_id;
    const char *name = path_base_name(path);
    consider(search, format_text("%s/%s", folder, name));
    consider(search, format_text("%s/%s", folder, path));
    consider(search, format_text("%s/%s.debug", folder, name));
    consider(search, format_text("%s/%s.debug", folder, path));
    consider(search, format_text("%s/%s" BUNDLE "%s", folder, name, name));
    if (search->link[0])
        consider(search, format_text("%s/%s", folder, search->link));
    if (has_build_id(search->module)) {
        consider(search, format_text("%s/.build-id/%.2s/%s.debug", folder, id, id + 2));
        consider(search, format_text("%s/.build-id/%.2s/%s", folder, id, id + 2));
    }
}

static void search_beside(struct search *search) {
    const char *path = search->module->path;
    int length = (int)(path_base_name(path) - path);
    consider(search, format_text("%s.debug", path));
    consider(search, format_text("%s" BUNDLE "%s", path, path + length));
    if (!search->link[0])
        return;
    consider(search, format_text("%.*s%s", length, path, search->link));
    consider(search, format_text("%.*s.debug/%s", length, path, search->link));
    consider(search, format_text(SYSTEM_DEBUG_FOLDER "%.*s%s", length, path, search->link));
}

static void consider_listed(void *search, const char *path) {
    consider(search, copy_text(path));
}

struct binary find_binary(const struct module *module) {
    struct search search = {.module = module};
    consider(&search, copy_text(module->path));
    search_beside(&search);
    for (size_t i = 0; i < folders.count; i++) {
        search_folder(&search, folders.items[i]);
        if (search.best.object.detail < DETAIL_LINES && !path_is_system(module->path))
            os_each_file_in(folders.items[i], consider_listed, &search);
    }
    search_folder(&search, SYSTEM_DEBUG_FOLDER);
    consider_file(&search, cache_path(module, "binary"), true);
    return search.best;
}

struct binary find_binary_with_code(const struct module *module) {
    struct search search = {.module = module};
    consider(&search, copy_text(module->path));
    return search.best.path ? search.best : find_binary(module);
}

bool binary_unchanged(const struct binary *binary) {
    struct object_file now;
    object_file_inspect(binary->path, binary->object.build_id, &now);
    if (binary->object.build_id[0])
        return strcmp(now.build_id, binary->object.build_id) == 0;
    /* The cache's copies never change, but their times tell when they were last used. */
    return now.stamp.size == binary->object.stamp.size &&
           (now.stamp.time == binary->object.stamp.time || text_ends_with(binary->path, ".binary"));
}

void symbols_remember(const struct module *module) {
    char *path = path_is_system(module->path) ? NULL : cache_path(module, "binary");
    if (!path)
        return;
    struct object_file kept;
    object_file_inspect(path, module->build_id, &kept);
    os_touch(path);
    struct binary binary = kept.detail < DETAIL_LINES ? find_binary(module) : (struct binary){0};
    if (binary.object.detail > kept.detail && cache_copy(binary.path, path) &&
        !binary_unchanged(&binary))
        remove(path);
    free(binary.path);
    free(path);
}
