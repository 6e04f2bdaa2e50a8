/* The little that is read from a binary itself: its identity and its functions' extents. DWARF is
 * left to the symbolizer. ELF is understood, and for the identity 64-bit PE and
 * Mach-O; the file may be damaged in any way. */
#ifndef TOOL_SYMBOLS_OBJECT_FILE_H
#define TOOL_SYMBOLS_OBJECT_FILE_H

#include "tool/base/alloc.h"
#include "tool/base/os.h"

enum object_detail {
    DETAIL_NO_FILE,
    DETAIL_EXPORTS,
    DETAIL_FUNCTIONS,
    DETAIL_LINES
};

struct object_file {
    struct file_stamp stamp;
    enum object_detail detail;
    uint64_t base;            /* what the symbolizer needs added to a frame's offset */
    const char *architecture; /* Mach-O only: what the symbolizer calls the slice */
    char build_id[129];       /* in hex, or empty */
    char debug_link[256];     /* the name of its separate debug file, or empty */
};

/* Of a universal Mach-O file it describes the slice with this build id, if there is one. */
void object_file_inspect(const char *path, const char *wanted_id, struct object_file *object);

struct extent {
    uint64_t start, size;
};

struct extents {
    ARRAY(struct extent) sorted;
    bool known; /* the file's format is understood, so an address outside them has no symbol */
};

void object_file_extents(const char *path, struct extents *extents);

/* All zero if no function holds the address. */
struct extent extent_at(const struct extents *extents, uint64_t address);

#endif
