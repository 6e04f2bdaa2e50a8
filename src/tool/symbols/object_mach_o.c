/* A macOS binary, or the file in its .dSYM bundle, which has the same UUID. */
#include "tool/symbols/object_formats.h"

#include <string.h>

#define MAGIC 0xfeedfacfU

enum {
    HEADER_SIZE = 32,
    SYMBOL_TABLE = 2,
    SEGMENT = 0x19,
    UUID = 0x1b
};

static bool is_segment(struct bytes commands, uint64_t at, const char *name) {
    return field(commands, at, 4) == SEGMENT && at + 24 <= commands.size &&
           strncmp((const char *)commands.data + at + 8, name, 16) == 0;
}

void inspect_mach_o(struct opened file, struct object_file *object) {
    if (read_field(file, 0, 4) != MAGIC)
        return;
    struct bytes commands = read_part(file, HEADER_SIZE, read_field(file, 20, 4));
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
