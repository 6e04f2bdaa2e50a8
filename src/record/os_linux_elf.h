/* A loaded ELF object, as its program headers describe it. The types are private copies, so that
 * <elf.h>'s thousands of macros stay out of the user's file. */
#ifndef ZTRACE__OS_LINUX_ELF_H
#define ZTRACE__OS_LINUX_ELF_H

#include "record/os_linux_peek.h"

enum {
    ZTRACE__SEGMENT_LOAD = 1,
    ZTRACE__SEGMENT_DYNAMIC = 2,
    ZTRACE__SEGMENT_NOTE = 4,
    ZTRACE__SEGMENT_HEADERS = 6,
    ZTRACE__SEGMENT_UNWIND_INDEX = 0x6474e550,
    ZTRACE__SEGMENT_EXECUTABLE = 1,
    ZTRACE__SEGMENT_READABLE = 4,
    ZTRACE__NOTE_BUILD_ID = 3,
    ZTRACE__BUILD_ID_LIMIT = 64
};

typedef struct ztrace__elf_header {
    uint8_t identity[16];
    uint16_t type, machine;
    uint32_t version;
    uintptr_t entry, segments, sections;
    uint32_t flags;
    uint16_t size, segment_size, segment_count, section_size, section_count, section_names;
} ztrace__elf_header;

typedef struct ztrace__elf_segment {
#if UINTPTR_MAX > UINT32_MAX
    uint32_t type, flags;
    uintptr_t offset, address, physical_address, file_size, size, alignment;
#else
    uint32_t type, offset, address, physical_address, file_size, size, flags, alignment;
#endif
} ztrace__elf_segment;

typedef struct ztrace__elf_section {
    uint32_t name, type;
    uintptr_t flags, address, offset, size;
    uint32_t link, info;
    uintptr_t alignment, entry_size;
} ztrace__elf_section;

typedef struct ztrace__image {
    ztrace__range range, code;
    uintptr_t bias; /* from link-time addresses to where they are */
    int permanent;  /* it cannot be unloaded while the tracer is there */
    uintptr_t segments, segment_count, dynamic;
    uintptr_t name; /* the loader's, or 0 */
    ztrace__range unwind_index, build_id;

    /* Bytes that tell it from another object loaded in its place, and their hash. */
    ztrace__range marks[2];
    uint64_t fingerprint, name_hash;
} ztrace__image;

ZTRACE__SMALL int ztrace__image_segment(const ztrace__image *image, uintptr_t index,
                                        ztrace__elf_segment *segment, ztrace__range *range) {
    memset(segment, 0, sizeof *segment);
    if (index >= image->segment_count ||
        !ztrace__read_memory(segment, image->segments + index * sizeof *segment, sizeof *segment,
                             !image->permanent))
        return 0;
    range->start = image->bias + segment->address;
    range->end = range->start + segment->size;
    return 1;
}

/* From the address to the end of its segment; empty unless that may be read. */
ZTRACE__SMALL ztrace__range ztrace__readable_from(const ztrace__image *image, uintptr_t address) {
    ztrace__elf_segment segment;
    ztrace__range range, found = {address, address};
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++)
        if (segment.type == ZTRACE__SEGMENT_LOAD && (segment.flags & ZTRACE__SEGMENT_READABLE) &&
            ztrace__range_has(range, address))
            found.end = range.end;
    return found;
}

ZTRACE__SMALL void ztrace__find_build_id(ztrace__image *image, ztrace__range notes,
                                         uintptr_t alignment) {
    uint32_t head[4] = {0}; /* the sizes of the name and the content, the type, the name */
    uintptr_t mask = alignment == 8 ? 7 : 3, at = notes.start;
    while (ztrace__range_has(notes, at) && ztrace__os_peek(head, at, sizeof head)) {
        uintptr_t content = (at + 12 + head[0] + mask) & ~mask;
        if (head[2] == ZTRACE__NOTE_BUILD_ID && head[0] == 4 && memcmp(head + 3, "GNU", 4) == 0) {
            image->build_id.start = content;
            image->build_id.end = content + ZTRACE__MIN(head[1], (uint32_t)ZTRACE__BUILD_ID_LIMIT);
        }
        at = (content + head[1] + mask) & ~mask;
    }
}

/* Segments are listed in the order of their addresses. */
ZTRACE__SMALL void ztrace__extend_range(ztrace__range *range, ztrace__range next) {
    range->start = range->end ? range->start : next.start;
    range->end = next.end;
}

/* Fills in what follows from `segments` and `bias`, but for the build id. */
ZTRACE__SMALL void ztrace__measure_image(ztrace__image *image) {
    ztrace__elf_segment segment;
    ztrace__range range;
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++) {
        if (segment.type == ZTRACE__SEGMENT_LOAD) {
            ztrace__extend_range(&image->range, range);
            if (segment.flags & ZTRACE__SEGMENT_EXECUTABLE)
                ztrace__extend_range(&image->code, range);
        } else if (segment.type == ZTRACE__SEGMENT_UNWIND_INDEX) {
            image->unwind_index = range;
        } else if (segment.type == ZTRACE__SEGMENT_DYNAMIC) {
            image->dynamic = range.start;
        }
    }
}

ZTRACE__SMALL void ztrace__read_image_notes(ztrace__image *image) {
    ztrace__elf_segment segment;
    ztrace__range range;
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++)
        if (segment.type == ZTRACE__SEGMENT_NOTE)
            ztrace__find_build_id(image, range, segment.alignment);
}

/* `header` is where the object's first byte should be. */
ZTRACE__SMALL int ztrace__image_at(ztrace__image *image, uintptr_t header, uintptr_t bias) {
    ztrace__elf_header elf;
    memset(image, 0, sizeof *image);
    memset(&elf, 0, sizeof elf);
    if (!ztrace__os_peek(&elf, header, sizeof elf) || memcmp(elf.identity, "\177ELF", 4) != 0)
        return 0;
    image->bias = bias;
    image->segments = header + elf.segments;
    image->segment_count = elf.segment_count;
    ztrace__measure_image(image);
    return 1;
}

/* A static program has no segment that says where its headers are: they follow the file's own. */
ZTRACE__SMALL void ztrace__program_image(ztrace__image *image) {
    ztrace__elf_segment segment;
    ztrace__range range;
    memset(image, 0, sizeof *image);
    image->permanent = 1;
    image->segments = ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_HEADERS);
    image->segment_count = ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_HEADER_COUNT);
    image->name = ztrace__os_auxiliary(ZTRACE__AUX_PROGRAM_PATH);
    for (uintptr_t i = 0; ztrace__image_segment(image, i, &segment, &range); i++) {
        int first_bytes = segment.type == ZTRACE__SEGMENT_LOAD && segment.offset == 0;
        if (segment.type == ZTRACE__SEGMENT_HEADERS || first_bytes) {
            image->bias = (first_bytes ? ztrace__page_of(image->segments) : image->segments) -
                          segment.address;
            break;
        }
    }
    ztrace__measure_image(image);
}

#endif
