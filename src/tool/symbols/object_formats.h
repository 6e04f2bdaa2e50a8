/* What the readers of ELF, PE and Mach-O files share. */
#ifndef TOOL_SYMBOLS_OBJECT_FORMATS_H
#define TOOL_SYMBOLS_OBJECT_FORMATS_H

#include "tool/symbols/object_file.h"

struct opened {
    FILE *stream;
    uint64_t size;
    bool big_endian;
};

struct bytes {
    uint8_t *data; /* with a NUL after them */
    size_t size;
    bool big_endian;
};

/* 0 beyond the end. */
static inline uint64_t field(struct bytes bytes, uint64_t offset, size_t size) {
    uint64_t value = 0;
    if (offset <= bytes.size && size <= bytes.size - offset)
        for (size_t i = 0; i < size; i++)
            value |= (uint64_t)bytes.data[offset + i]
                     << (8 * (bytes.big_endian ? size - 1 - i : i));
    return value;
}

bool open_binary(const char *path, struct opened *file, struct file_stamp *stamp);

/* Empty unless it is all inside the file. The caller frees `data`. */
struct bytes read_part(struct opened file, uint64_t offset, uint64_t size);
uint64_t read_field(struct opened file, uint64_t offset, size_t size);

void set_build_id(struct object_file *object, struct bytes bytes, uint64_t offset, uint64_t size);

/* These leave `object` alone if the file is of another format. */
void inspect_pe(struct opened file, const char *path, struct object_file *object);
void inspect_mach_o(struct opened file, const char *wanted_id, struct object_file *object);

#endif
