/* A macOS binary, or the file in its .dSYM bundle, which has the same UUID. A universal file
 * begins with a big-endian list of slices, each a whole binary for one CPU. */
#include "tool/symbols/object_formats.h"

#include <string.h>

#define MAGIC 0xfeedfacfU
#define UNIVERSAL_MAGIC 0xcafebabeU /* one more if its offsets have 64 bits */

enum {
    HEADER_SIZE = 32,
    MAX_SLICES = 16,
    ARM64 = 0x100000c,
    ARM64E = 2, /* kinds of CPU, in a subtype's low bytes */
    X86_64H = 8,
    SYMBOL_TABLE = 2,
    SEGMENT = 0x19,
    UUID = 0x1b
};

static bool is_segment(struct bytes commands, uint64_t at, const char *name) {
    return field(commands, at, 4) == SEGMENT && at + 24 <= commands.size &&
           strncmp((const char *)commands.data + at + 8, name, 16) == 0;
}

static const char *architecture_of(uint64_t cpu, uint64_t kind) {
    if (cpu == ARM64)
        return kind == ARM64E ? "arm64e" : "arm64";
    return kind == X86_64H ? "x86_64h" : "x86_64";
}

static void inspect_slice(struct opened file, uint64_t start, struct object_file *object) {
    if (read_field(file, start, 4) != MAGIC)
        return;
    object->architecture =
        architecture_of(read_field(file, start + 4, 4), read_field(file, start + 8, 3));
    struct bytes commands = read_part(file, start + HEADER_SIZE, read_field(file, start + 20, 4));
    for (uint64_t at = 0, size; (size = field(commands, at + 4, 4)) != 0; at += size) {
        if (field(commands, at, 4) == UUID)
            set_build_id(object, commands, at + 8, 16);
        if (is_segment(commands, at, "__TEXT"))
            object->base = field(commands, at + 24, 8);
        if (is_segment(commands, at, "__DWARF"))
            object->detail = DETAIL_LINES;
        if (field(commands, at, 4) == SYMBOL_TABLE && object->detail < DETAIL_FUNCTIONS)
            object->detail = DETAIL_FUNCTIONS;
    }
    free(commands.data);
}

void inspect_mach_o(struct opened file, const char *wanted_id, struct object_file *object) {
    struct opened list = {file.stream, file.size, true};
    const struct object_file blank = *object;
    uint64_t magic = read_field(list, 0, 4), count = read_field(list, 4, 4);
    bool is_wide = magic == UNIVERSAL_MAGIC + 1;
    inspect_slice(file, 0, object);
    if ((magic != UNIVERSAL_MAGIC && !is_wide) || count > MAX_SLICES)
        return;
    for (uint64_t i = 0; i < count && strcmp(object->build_id, wanted_id) != 0; i++) {
        *object = blank;
        inspect_slice(file,
                      is_wide ? read_field(list, 16 + 32 * i, 8) : read_field(list, 16 + 20 * i, 4),
                      object);
    }
}
