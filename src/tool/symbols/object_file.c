#include "tool/symbols/object_file.h"

#include "tool/symbols/object_formats.h"

#include <string.h>

enum {
    SECTION_SYMBOLS = 2,
    SECTION_NOTE = 7,
    SECTION_NO_BYTES = 8,
    SECTION_EXPORTS = 11,
    NOTE_BUILD_ID = 3,
    SYMBOL_FUNCTION = 2,
    SYMBOL_INDIRECT_FUNCTION = 10,
    NAMES_ELSEWHERE = 0xffff
};

struct elf {
    struct opened file;
    size_t word, header_size, count;
    struct bytes headers, names;
};

struct section {
    const char *name;
    uint64_t type, offset, size, link;
};

static struct section section_at(const struct elf *elf, uint64_t index) {
    uint64_t at = index * elf->header_size, name = field(elf->headers, at, 4);
    return (struct section){.name =
                                name < elf->names.size ? (const char *)elf->names.data + name : "",
                            .type = field(elf->headers, at + 4, 4),
                            .offset = field(elf->headers, at + 8 + 2 * elf->word, elf->word),
                            .size = field(elf->headers, at + 8 + 3 * elf->word, elf->word),
                            .link = field(elf->headers, at + 8 + 4 * elf->word, 4)};
}

/* Counts too large for the file's header are kept in section 0. */
static void read_sections(struct elf *elf, struct bytes header) {
    elf->word = header.data[4] == 1 ? 4 : 8;
    elf->header_size = 16 + 6 * elf->word;
    uint64_t offset = field(header, 24 + 2 * elf->word, elf->word);
    uint64_t count = field(header, 36 + 3 * elf->word, 2);
    uint64_t names = field(header, 38 + 3 * elf->word, 2);
    elf->headers = read_part(elf->file, offset, offset ? elf->header_size : 0);
    struct section first = section_at(elf, 0);
    free(elf->headers.data);
    elf->headers =
        read_part(elf->file, offset, (count ? count : (uint32_t)first.size) * elf->header_size);
    elf->count = elf->headers.size / elf->header_size;
    struct section strings = section_at(elf, names == NAMES_ELSEWHERE ? first.link : names);
    elf->names = read_part(elf->file, strings.offset, strings.size);
}

/* A file of another format opens with no sections and a word size of 0. */
static bool open_elf(const char *path, struct elf *elf, struct file_stamp *stamp) {
    *elf = (struct elf){0};
    if (!open_binary(path, &elf->file, stamp))
        return false;
    struct bytes header = read_part(elf->file, 0, 64);
    if (header.size == 64 && memcmp(header.data, "\177ELF", 4) == 0) {
        header.big_endian = elf->file.big_endian = header.data[5] == 2;
        read_sections(elf, header);
    }
    free(header.data);
    return true;
}

static void close_elf(struct elf *elf) {
    fclose(elf->file.stream);
    free(elf->headers.data);
    free(elf->names.data);
}

static uint64_t padded(uint64_t size) {
    return (size + 3) & ~3ULL;
}

static void read_build_id(const struct elf *elf, struct section section,
                          struct object_file *object) {
    struct bytes notes =
        read_part(elf->file, section.offset, section.size < 4096 ? section.size : 4096);
    for (uint64_t at = 0; at < notes.size;) {
        uint64_t name_size = field(notes, at, 4), size = field(notes, at + 4, 4);
        uint64_t content = at + 12 + padded(name_size);
        if (field(notes, at + 8, 4) == NOTE_BUILD_ID && name_size == 4 &&
            content + size <= notes.size && memcmp(notes.data + at + 12, "GNU", 4) == 0)
            set_build_id(object, notes, content, size);
        at = content + padded(size);
    }
    free(notes.data);
}

static void read_debug_link(const struct elf *elf, struct section section,
                            struct object_file *object) {
    struct bytes name =
        read_part(elf->file, section.offset, section.size < 256 ? section.size : 255);
    memcpy(object->debug_link, name.data, name.size + 1);
    free(name.data);
}

static enum object_detail detail_of(struct section section) {
    if (section.type != SECTION_NO_BYTES &&
        (strcmp(section.name, ".debug_line") == 0 || strcmp(section.name, ".zdebug_line") == 0))
        return DETAIL_LINES;
    return section.type == SECTION_SYMBOLS ? DETAIL_FUNCTIONS : DETAIL_EXPORTS;
}

void object_file_inspect(const char *path, const char *wanted_id, struct object_file *object) {
    struct elf elf;
    *object = (struct object_file){0};
    if (!open_elf(path, &elf, &object->stamp))
        return;
    object->detail = DETAIL_EXPORTS;
    if (!elf.word) {
        inspect_pe(elf.file, path, object);
        inspect_mach_o(elf.file, wanted_id, object);
    }
    for (size_t i = 0; i < elf.count; i++) {
        struct section section = section_at(&elf, i);
        if (section.type == SECTION_NOTE)
            read_build_id(&elf, section, object);
        if (strcmp(section.name, ".gnu_debuglink") == 0)
            read_debug_link(&elf, section, object);
        if (detail_of(section) > object->detail)
            object->detail = detail_of(section);
    }
    close_elf(&elf);
}

static void add_extents(const struct elf *elf, struct section section, struct extents *extents) {
    struct bytes table = read_part(elf->file, section.offset, section.size);
    size_t word = elf->word, kind_at = word == 8 ? 4 : 12;
    for (size_t at = 0; at < table.size; at += 8 + 2 * word) {
        uint64_t kind = field(table, at + kind_at, 1) & 15;
        struct extent extent = {field(table, at + word, word), field(table, at + 2 * word, word)};
        bool defined = field(table, at + kind_at + 2, 2) != 0;
        if ((kind == SYMBOL_FUNCTION || kind == SYMBOL_INDIRECT_FUNCTION) && defined && extent.size)
            array_push(&extents->sorted, extent);
    }
    free(table.data);
}

static int by_start_then_size(const void *left, const void *right) {
    const struct extent *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->size, b->size);
}

void object_file_extents(const char *path, struct extents *extents) {
    struct elf elf;
    struct file_stamp stamp;
    *extents = (struct extents){0};
    if (!open_elf(path, &elf, &stamp))
        return;
    extents->known = elf.word != 0;
    for (size_t i = 0, tables = 0; i < elf.count && tables < 2; i++) {
        struct section section = section_at(&elf, i);
        if (section.type == SECTION_SYMBOLS || section.type == SECTION_EXPORTS) {
            add_extents(&elf, section, extents);
            tables++;
        }
    }
    array_sort(&extents->sorted, by_start_then_size);
    close_elf(&elf);
}

struct extent extent_at(const struct extents *extents, uint64_t address) {
    const struct extent *items = extents->sorted.items;
    size_t low = 0, high = extents->sorted.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    bool inside = low && address - items[low - 1].start < items[low - 1].size;
    return inside ? items[low - 1] : (struct extent){0};
}
