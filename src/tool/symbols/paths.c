#include "tool/symbols/paths.h"

#include "tool/base/alloc.h"
#include "tool/base/os.h"
#include "tool/base/text.h"

struct own_rule {
    char *typed, *real;
    bool own;
};

struct source_map {
    char *from, *to;
};

static ARRAY(struct own_rule) own_rules;
static ARRAY(struct source_map) source_maps;

/* --own named a path that is the user's anyway, which can only mean "these and no others". */
static bool only_listed_are_own;

static const char *const system_folders[] = {"/bin",
                                             "/lib",
                                             "/lib32",
                                             "/lib64",
                                             "/usr/bin",
                                             "/usr/include",
                                             "/usr/lib",
                                             "/usr/lib32",
                                             "/usr/lib64",
                                             "/usr/libexec",
                                             "/usr/local/include",
                                             "/usr/src/debug",
                                             "/nix/store",
                                             "/opt/rh",
                                             "/opt/homebrew",
                                             "/rustc",
                                             "/Library/Developer",
                                             "/System"};

/* These mark a toolchain or a package manager's files wherever it is installed. */
static const char *const toolchain_parts[] = {
    "include/c++",     "lib/gcc",     "lib/gcc-cross",     "lib/clang",          "lib/zig",
    "sysroot",         "usr/include", "aarch64-linux-gnu", "x86_64-w64-mingw32", "Xcode.app",
    ".cargo/registry", ".conan2",     "vcpkg_installed",   "Windows Kits",       "VC/Tools/MSVC",
    "mingw-w64-crt"};

static bool is_under(const char *path, const char *folder) {
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (!path[length] || path[length] == '/' || (length && folder[length - 1] == '/'));
}

static bool has_part(const char *path, const char *part) {
    for (const char *at = path; *at; at++)
        if ((at == path || at[-1] == '/') && is_under(at, part))
            return true;
    return false;
}

static void add_component(struct buffer *out, size_t *fixed, const char *name, size_t length) {
    bool up = length == 2 && name[0] == '.' && name[1] == '.';
    if (up && out->size > *fixed) {
        do
            out->size--;
        while (out->size > *fixed && out->data[out->size] != '/');
    } else if (length && !(length == 1 && name[0] == '.')) {
        if (out->size && out->data[out->size - 1] != '/')
            buffer_char(out, '/');
        buffer_add(out, name, length);
        *fixed = up ? out->size : *fixed;
    }
}

/* A backslash separates too, as a trace may come from Windows; two begin a server's name. */
char *path_tidied(const char *path) {
    struct buffer out = {0};
    buffer_add(&out, "//", text_starts_with(path, "\\\\") ? 2 : path[0] == '/' || path[0] == '\\');
    size_t fixed = out.size;
    for (const char *at = path; *at; at += *at != 0) {
        size_t length = strcspn(at, "/\\");
        add_component(&out, &fixed, at, length);
        at += length;
    }
    char *tidy = buffer_string(&out);
    /* After a symbolic link, ".." leads elsewhere. */
    if (!strstr(path, "..") || os_file_type(path) == FILE_MISSING || os_same_file(path, tidy))
        return tidy;
    free(tidy);
    return os_real_path(path);
}

char *path_mapped(const char *path) {
    const struct source_map *best = NULL;
    for (size_t i = 0; i < source_maps.count; i++) {
        const struct source_map *map = &source_maps.items[i];
        bool matches = *map->from ? is_under(path, map->from) : !path_is_absolute(path);
        if (matches && (!best || strlen(map->from) >= strlen(best->from)))
            best = map;
    }
    if (!best)
        return copy_text(path);
    const char *rest = path + strlen(best->from);
    char *joined = format_text("%s/%s", best->to, rest), *tidy = path_tidied(joined);
    free(joined);
    return tidy;
}

static char *typed_path(const char *text, size_t size) {
    char *trimmed = text_trimmed(text, size), *tidy = path_tidied(trimmed);
    free(trimmed);
    return tidy;
}

const char *symbols_add_source_map(const char *rule) {
    const char *equals = strchr(rule, '=');
    if (!equals || equals == rule || !equals[1])
        return "expected OLD=NEW, such as /build/src=/home/me/src";
    array_push(&source_maps, (struct source_map){typed_path(rule, (size_t)(equals - rule)),
                                                 text_trimmed(equals + 1, strlen(equals + 1))});
    return NULL;
}

static bool is_in_windows_folder(const char *path) {
    char *start = copy_bytes(path, ZTRACE__MIN(strlen(path), strlen("C:/Windows/")));
    bool is_in = *start && text_equal_ignoring_case(start + 1, ":/Windows/");
    free(start);
    return is_in;
}

bool path_is_system(const char *path) {
    for (size_t i = 0; i < ZTRACE__COUNT(system_folders); i++)
        if (is_under(path, system_folders[i]))
            return true;
    for (size_t i = 0; i < ZTRACE__COUNT(toolchain_parts); i++)
        if (has_part(path, toolchain_parts[i]))
            return true;
    return is_in_windows_folder(path);
}

const char *symbols_add_own(const char *rule) {
    rule += strspn(rule, " \t");
    bool own = rule[0] != '-';
    const char *path = rule + !own;
    if (!*path)
        return "expected a path, or -path for one that is not yours";
    char *typed = typed_path(path, strlen(path)), *real = os_real_path(*typed ? typed : ".");
    only_listed_are_own |= own && !path_is_system(real);
    array_push(&own_rules, (struct own_rule){typed, real, own});
    return NULL;
}

/* The last rule that matches, or NULL. A relative one matches at any depth. */
static const struct own_rule *rule_for(const char *path) {
    for (size_t i = own_rules.count; path && i-- > 0;) {
        const struct own_rule *rule = &own_rules.items[i];
        bool (*matches)(const char *, const char *) =
            path_is_absolute(rule->typed) ? is_under : has_part;
        if (is_under(path, rule->real) || (*rule->typed && matches(path, rule->typed)))
            return rule;
    }
    return NULL;
}

static bool is_tracer_module(const char *module) {
    const char *name = path_base_name(module);
    return text_starts_with(name, "libztrace-") || strcmp(name, "libztrace.so") == 0;
}

static bool module_is_own(const char *module) {
    const struct own_rule *rule = rule_for(module);
    return rule ? rule->own
                : module[0] != '[' && !path_is_system(module) && !is_tracer_module(module);
}

/* The header, or a binding of it. */
static bool is_tracer_source(const char *file) {
    const char *name = path_base_name(file);
    return strcmp(name, "ztrace.h") == 0 || strcmp(name, "ztrace.zig") == 0 ||
           strcmp(name, "ztrace.rs") == 0;
}

bool source_is_own(const char *file, const char *module) {
    const struct own_rule *rule = rule_for(file);
    if (is_tracer_source(file) || rule)
        return !is_tracer_source(file) && rule->own;
    if (path_is_system(file) || (module && !module_is_own(module)))
        return false;
    return !only_listed_are_own || (module && path_is_system(module));
}

bool location_is_tracer(const struct location *location) {
    return (location->file && is_tracer_source(location->file)) ||
           (location->module && is_tracer_module(location->module)) ||
           (location->function && text_starts_with(location->function, "ztrace__"));
}

bool location_is_allocator(const struct location *location) {
    static const char *const names[] = {"malloc",        "calloc",         "realloc", "free",
                                        "aligned_alloc", "posix_memalign", "memalign"};
    const char *name = location->label;
    name += text_starts_with(name, "__wrap_") ? strlen("__wrap_") : 0;
    for (size_t i = 0; i < ZTRACE__COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return text_starts_with(name, "operator new") || text_starts_with(name, "operator delete");
}

/* Skips the return type that a template function's name starts with. */
static const char *qualified_name(const char *function) {
    const char *name = function;
    int depth = 0;
    for (const char *at = function; *at && (depth || *at != '('); at++) {
        if (text_starts_with(at, "operator") && !depth)
            break;
        depth += (*at == '<') - (*at == '>');
        if (*at == ' ' && !depth)
            name = at + 1;
    }
    return name;
}

bool function_is_own(const struct location *location) {
    if (!location->function || !location->module || location->inlined ||
        location_is_tracer(location) || !module_is_own(location->module))
        return false;
    const char *name = qualified_name(location->function);
    const struct own_rule *rule = rule_for(location->file);
    return name[0] != '_' && !text_starts_with(name, "std::") && (!rule || rule->own);
}
