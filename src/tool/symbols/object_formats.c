#include "tool/symbols/object_formats.h"

#include "tool/base/os.h"

bool open_binary(const char *path, struct opened *file, struct file_stamp *stamp) {
    if (!os_file_stamp(path, stamp))
        return false;
    *file = (struct opened){fopen(path, "rb"), stamp->size, false};
    return file->stream != NULL;
}

struct bytes read_part(struct opened file, uint64_t offset, uint64_t size) {
    bool inside = offset <= file.size && size <= file.size - offset && size < SIZE_MAX;
    struct bytes bytes = {allocate(inside ? (size_t)size + 1 : 1, 1), 0, file.big_endian};
    if (inside && fseeko(file.stream, (off_t)offset, SEEK_SET) == 0)
        bytes.size = fread(bytes.data, 1, (size_t)size, file.stream);
    return bytes;
}

uint64_t read_field(struct opened file, uint64_t offset, size_t size) {
    struct bytes bytes = read_part(file, offset, size);
    uint64_t value = field(bytes, 0, size);
    free(bytes.data);
    return value;
}

void set_build_id(struct object_file *object, struct bytes bytes, uint64_t offset, uint64_t size) {
    for (size_t i = 0; i < size && 2 * i + 2 < sizeof object->build_id; i++)
        snprintf(object->build_id + 2 * i, 3, "%02x", (unsigned)field(bytes, offset + i, 1));
}
