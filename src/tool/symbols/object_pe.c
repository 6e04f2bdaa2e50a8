/* A Windows program or DLL. Its build id is its PDB's GUID and age, or failing those its link time,
 * size and checksum, as in src/record/os_windows_image.h. */
#include "format/bytes.h"
#include "tool/base/buffer.h"
#include "tool/base/text.h"
#include "tool/symbols/object_formats.h"

enum {
    /* From the "PE" that follows the DOS stub. */
    SECTION_COUNT_AT = 6,
    LINK_TIME_AT = 8,
    SYMBOLS_AT = 12,
    SYMBOL_COUNT_AT = 16,
    OPTIONAL_SIZE_AT = 20,
    OPTIONAL_AT = 24,
    BASE_AT = OPTIONAL_AT + 24,
    IMAGE_SIZE_AT = OPTIONAL_AT + 56,
    CHECKSUM_AT = OPTIONAL_AT + 64,
    DIRECTORY_COUNT_AT = OPTIONAL_AT + 108,
    DEBUG_DIRECTORY = 6,
    DEBUG_DIRECTORY_AT = OPTIONAL_AT + 112 + 8 * DEBUG_DIRECTORY,

    MAGIC_64_BITS = 0x20b,
    SECTION_SIZE = 40,
    SYMBOL_SIZE = 18,
    DEBUG_ENTRY_SIZE = 28,
    MAX_DEBUG_ENTRIES = 64,
    CODE_VIEW = 2,
    GUID_AT = 4, /* in a CodeView record */
    GUID_SIZE = 16,
    AGE_AT = GUID_AT + GUID_SIZE,
    PDB_PATH_AT = 24,
    INFO_STREAM = 1,
    DBI_STREAM = 3
};

/* Where an address is in the file, or 0. */
static uint64_t file_offset(struct bytes sections, uint64_t address) {
    for (uint64_t at = 0; at < sections.size; at += SECTION_SIZE)
        if (address - field(sections, at + 12, 4) < field(sections, at + 16, 4))
            return address - field(sections, at + 12, 4) + field(sections, at + 20, 4);
    return 0;
}

/* A long name is "/" and its place among the strings that follow the symbols. */
static bool has_dwarf_lines(struct opened file, uint64_t header, struct bytes sections) {
    uint64_t strings = read_field(file, header + SYMBOLS_AT, 4) +
                       read_field(file, header + SYMBOL_COUNT_AT, 4) * SYMBOL_SIZE;
    bool found = false;
    for (size_t at = 0; at < sections.size && !found; at += SECTION_SIZE) {
        if (sections.data[at] != '/')
            continue;
        uint64_t place = strtoull((const char *)sections.data + at + 1, NULL, 10);
        struct bytes name = read_part(file, strings + place, sizeof ".debug_line");
        found = strcmp((const char *)name.data, ".debug_line") == 0;
        free(name.data);
    }
    return found;
}

static struct bytes code_view_record(struct opened file, uint64_t header, struct bytes sections) {
    uint64_t first = file_offset(sections, read_field(file, header + DEBUG_DIRECTORY_AT, 4));
    uint64_t count = read_field(file, header + DEBUG_DIRECTORY_AT + 4, 4) / DEBUG_ENTRY_SIZE;
    if (read_field(file, header + DIRECTORY_COUNT_AT, 4) <= DEBUG_DIRECTORY)
        count = 0;
    for (uint64_t i = 0; first && i < ZTRACE__MIN(count, MAX_DEBUG_ENTRIES); i++) {
        uint64_t entry = first + i * DEBUG_ENTRY_SIZE, record = read_field(file, entry + 24, 4);
        if (read_field(file, entry + 12, 4) == CODE_VIEW &&
            read_field(file, record, 4) == ztrace__load_short((const uint8_t *)"RSDS", 4))
            return read_part(file, record, ZTRACE__MIN(read_field(file, entry + 16, 4), 8192));
    }
    return read_part(file, 0, 0);
}

/* Where a stream begins, or 0. A PDB is made of blocks. Its directory has the number of streams,
 * their sizes, then each one's blocks. */
static uint64_t pdb_stream_at(struct opened pdb, unsigned stream) {
    uint64_t block = read_field(pdb, 32, 4), map = read_field(pdb, 52, 4) * block;
    if (!block)
        return 0;
    uint64_t directory = read_field(pdb, map, 4) * block;
    uint64_t at = 4 * (1 + read_field(pdb, directory, 4));
    for (uint64_t i = 0; i < stream; i++) {
        uint64_t size = read_field(pdb, directory + 4 * (1 + i), 4);
        at += size == UINT32_MAX ? 0 : 4 * ((size + block - 1) / block);
    }
    uint64_t entry = read_field(pdb, map + at / block * 4, 4) * block + at % block;
    return read_field(pdb, entry, 4) * block;
}

/* An incremental link keeps the GUID and raises the age. The age beside the GUID counts every write
 * to the PDB, so it is the DBI stream's that is compared. */
static bool pdb_matches(struct opened pdb, struct bytes record) {
    struct bytes guid = read_part(pdb, pdb_stream_at(pdb, INFO_STREAM) + 12, GUID_SIZE);
    bool matches =
        guid.size && memcmp(guid.data, record.data + GUID_AT, GUID_SIZE) == 0 &&
        read_field(pdb, pdb_stream_at(pdb, DBI_STREAM) + 8, 4) == field(record, AGE_AT, 4);
    free(guid.data);
    return matches;
}

/* llvm-symbolizer takes the PDB beside the binary, else the one that was linked, and would use that
 * of another build without a word. Then the binary is of no use. */
static void consider_pdb(const char *path, struct bytes record, struct object_file *object) {
    const char *linked = (const char *)record.data + PDB_PATH_AT;
    char *beside =
        format_text("%.*s%s", (int)(path_base_name(path) - path), path, path_base_name(linked));
    struct file_stamp stamp;
    struct opened pdb;
    if (open_binary(beside, &pdb, &stamp) || open_binary(linked, &pdb, &stamp)) {
        object->detail = pdb_matches(pdb, record) ? DETAIL_LINES : DETAIL_NO_FILE;
        fclose(pdb.stream);
    }
    free(beside);
}

static void identify_by_stamp(struct opened file, uint64_t header, struct object_file *object) {
    uint8_t stamp[16];
    ztrace__store64(stamp, read_field(file, header + LINK_TIME_AT, 4) |
                               read_field(file, header + IMAGE_SIZE_AT, 4) << 32);
    ztrace__store64(stamp + 8, read_field(file, header + CHECKSUM_AT, 4));
    set_build_id(object, (struct bytes){stamp, sizeof stamp, false}, 0, 12);
}

void inspect_pe(struct opened file, const char *path, struct object_file *object) {
    uint64_t header = read_field(file, 60, 4);
    if (read_field(file, 0, 2) != ('M' | 'Z' << 8) ||
        read_field(file, header, 4) != ('P' | 'E' << 8) ||
        read_field(file, header + OPTIONAL_AT, 2) != MAGIC_64_BITS)
        return;
    struct bytes sections =
        read_part(file, header + OPTIONAL_AT + read_field(file, header + OPTIONAL_SIZE_AT, 2),
                  read_field(file, header + SECTION_COUNT_AT, 2) * SECTION_SIZE);
    struct bytes record = code_view_record(file, header, sections);
    object->base = read_field(file, header + BASE_AT, 8);
    if (read_field(file, header + SYMBOL_COUNT_AT, 4))
        object->detail = DETAIL_FUNCTIONS;
    if (has_dwarf_lines(file, header, sections))
        object->detail = DETAIL_LINES;
    if (record.size >= PDB_PATH_AT)
        set_build_id(object, record, GUID_AT, PDB_PATH_AT - GUID_AT);
    else
        identify_by_stamp(file, header, object);
    if (record.size > PDB_PATH_AT && record.data[PDB_PATH_AT])
        consider_pdb(path, record, object);
    free(record.data);
    free(sections.data);
}
