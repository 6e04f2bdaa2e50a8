/* The file behind a loaded object. The kernel's name for it is right however it was opened and
 * wherever the program has moved since; the loader's name serves where there is no /proc. */
#ifndef ZTRACE__OS_LINUX_IMAGE_FILE_H
#define ZTRACE__OS_LINUX_IMAGE_FILE_H

#include "record/os_linux_elf.h"

/* A line of /proc/self/maps starts "start-end ", and its first slash begins the path. */
typedef struct ztrace__maps_line {
    uintptr_t bounds[2];
    size_t field, length;
} ztrace__maps_line;

/* Returns whether the byte ends the line that has the address. */
ZTRACE__SMALL int ztrace__maps_byte(ztrace__maps_line *line, char byte, uintptr_t address,
                                    ztrace__image_file *file) {
    if (byte == '\n') {
        int found = address >= line->bounds[0] && address < line->bounds[1];
        file->path[found ? line->length : 0] = '\0';
        memset(line, 0, sizeof *line);
        return found;
    }
    if (line->field < 2 && (byte == '-' || byte == ' '))
        line->field++;
    else if (line->field < 2)
        line->bounds[line->field] = line->bounds[line->field] * 16 +
                                    (uintptr_t)(byte <= '9' ? byte - '0' : byte - 'a' + 10);
    else if ((line->length || byte == '/') && line->length + 1 < sizeof file->path)
        file->path[line->length++] = byte;
    return 0;
}

ZTRACE__SMALL int ztrace__mapped_path(const char *list, uintptr_t address,
                                      ztrace__image_file *file) {
    ztrace__maps_line line = {{0, 0}, 0, 0};
    int maps = ztrace__os_open(list, ZTRACE__OPEN_READ), found = 0;
    long size = 1;
    if (maps < 0)
        return 0;
    while (!found && size > 0) {
        size = ZTRACE__SYSCALL(SYS_read, maps, file->buffer, sizeof file->buffer);
        for (long i = 0; i < size && !found; i++)
            found = ztrace__maps_byte(&line, file->buffer[i], address, file);
    }
    ztrace__os_close(maps);
    return found && file->path[0];
}

ZTRACE__SMALL void ztrace__loader_path(uintptr_t name, ztrace__image_file *file) {
    size_t length = 0;
    while (name && length + 1 < sizeof file->path &&
           ztrace__os_peek(file->path + length, name + length, 1) && file->path[length])
        length++;
    file->path[length] = '\0';
}

ZTRACE__SMALL void ztrace__os_image_file(const ztrace__image *image, ztrace__image_file *file) {
    static const char deleted[] = " (deleted)", vdso[] = "[vdso]";
    if (image->range.start == ztrace__os_auxiliary(ZTRACE__AUX_VDSO)) {
        memcpy(file->path, vdso, sizeof vdso);
        return;
    }
    /* The first is empty once the main thread has ended; qemu translates only that one. */
    if (!ztrace__mapped_path("/proc/self/maps", image->range.start, file) &&
        !ztrace__mapped_path("/proc/thread-self/maps", image->range.start, file))
        ztrace__loader_path(image->name, file);
    size_t end = strlen(file->path) + 1;
    if (end > sizeof deleted && strcmp(file->path + end - sizeof deleted, deleted) == 0)
        file->path[end - sizeof deleted] = '\0';
    else
        ztrace__stamp_file(file);
}

ZTRACE__SMALL int ztrace__read_file_at(int file, uintptr_t offset, void *to, size_t size) {
    memset(to, 0, size);
    return ZTRACE__SYSCALL(SYS_lseek, file, offset, 0) >= 0 &&
           ZTRACE__SYSCALL(SYS_read, file, to, size) == (long)size;
}

ZTRACE__SMALL ztrace__elf_section ztrace__frames_section(int file) {
    ztrace__elf_header elf;
    ztrace__elf_section names, section;
    char name[sizeof ".eh_frame"];
    ztrace__read_file_at(file, 0, &elf, sizeof elf);
    ztrace__read_file_at(file, elf.sections + elf.section_names * sizeof names, &names,
                         sizeof names);
    for (size_t i = 0; i < elf.section_count; i++)
        if (ztrace__read_file_at(file, elf.sections + i * sizeof section, &section,
                                 sizeof section) &&
            ztrace__read_file_at(file, names.offset + section.name, name, sizeof name) &&
            memcmp(name, ".eh_frame", sizeof name) == 0)
            return section;
    memset(&section, 0, sizeof section);
    return section;
}

/* Where .eh_frame is, for an object whose segments do not say: only the section headers do. */
ZTRACE__SMALL ztrace__range ztrace__os_frames_in_file(const ztrace__image *image,
                                                      const ztrace__image_file *file) {
    int is_program = image->segments == ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_HEADERS);
    int opened = ztrace__os_open(is_program && !file->size ? "/proc/self/exe" : file->path,
                                 ZTRACE__OPEN_READ);
    ztrace__range frames = {0, 0};
    if (opened < 0)
        return frames;
    ztrace__elf_section section = ztrace__frames_section(opened);
    ztrace__os_close(opened);
    if (is_program || file->size)
        frames = ztrace__readable_from(image, image->bias + section.address);
    frames.end = ZTRACE__MIN(frames.end, frames.start + section.size);
    return frames;
}

#endif
