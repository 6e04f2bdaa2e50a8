/* Which object holds an address, and whether it is still loaded, without the loader's lock:
 * dl_iterate_phdr takes it, so a signal handler could deadlock. glibc since 2.35 answers through
 * _dl_find_object; elsewhere the list that the loader keeps for debuggers is read with care. */
#ifndef ZTRACE__OS_LINUX_LOADER_H
#define ZTRACE__OS_LINUX_LOADER_H

#include "record/os_linux_elf.h"

enum {
    ZTRACE__DYNAMIC_DEBUG = 21,
    ZTRACE__LINK_LIMIT = 1 << 16, /* ends the walk of a list that changed under us */
    ZTRACE__MARK_BYTES = 256
};

typedef struct ztrace__link {
    uintptr_t bias, name, dynamic, next; /* the start of struct link_map */
} ztrace__link;

typedef struct ztrace__found_object {
    unsigned long long flags; /* struct dl_find_object */
    uintptr_t start, end, link, rest[18];
} ztrace__found_object;

ZTRACE__LIBC int ztrace__libc_find_object(void *, ztrace__found_object *) __asm__("_dl_find_object")
    __attribute__((weak, visibility("default")));

ZTRACE__INLINE int ztrace__loader_can_find(void) {
#ifdef ZTRACE__TEST_OLD_LOADER
    return 0;
#else
    return ztrace__libc_find_object != NULL;
#endif
}

ZTRACE__FN uintptr_t ztrace__first_link(const ztrace__image *program) {
    const uintptr_t *tag = (const uintptr_t *)program->dynamic;
    for (; tag && tag[0]; tag += 2)
        if (tag[0] == ZTRACE__DYNAMIC_DEBUG && tag[1])
            return ((const uintptr_t *)tag[1])[1];
    return 0;
}

/* The loader lists objects as they are loaded, so those before its own came with the program. */
ZTRACE__FN int ztrace__stays_loaded(const ztrace__image *program, const ztrace__image *image) {
#ifdef __GLIBC__
    ztrace__link link = {0, 0, 0, ztrace__first_link(program)};
    uintptr_t loader = ztrace__os_auxiliary(ZTRACE__AUX_LOADER);
    int seen = 0;
    if (ztrace__range_has(image->range, (uintptr_t)ztrace__stays_loaded))
        return 1;
    for (unsigned i = 0; loader && link.next && i < ZTRACE__LINK_LIMIT; i++) {
        if (!ztrace__os_peek(&link, link.next, sizeof link))
            break;
        seen |= link.dynamic == image->dynamic;
        if (link.bias == loader)
            return seen;
    }
    return 0;
#elif defined(__BIONIC__)
    (void)program;
    return ztrace__range_has(image->range, (uintptr_t)ztrace__stays_loaded);
#else
    (void)program, (void)image;
    return 1; /* musl's dlclose does nothing */
#endif
}

/* Libraries are linked at 0, so the one that holds an address has the nearest bias below it. */
ZTRACE__FN ztrace__link ztrace__nearest_link(const ztrace__image *program, uintptr_t address) {
    ztrace__link link = {0, 0, 0, ztrace__first_link(program)}, best = {0, 0, 0, 0};
    for (unsigned i = 0; link.next && i < ZTRACE__LINK_LIMIT; i++) {
        if (!ztrace__os_peek(&link, link.next, sizeof link))
            break;
        if (link.bias <= address && link.bias > best.bias)
            best = link;
    }
    return best;
}

ZTRACE__FN int ztrace__find_library(const ztrace__image *program, uintptr_t address,
                                    ztrace__image *image) {
    ztrace__found_object found;
    ztrace__link link = {0, 0, 0, 0};
    if (!ztrace__loader_can_find()) {
        link = ztrace__nearest_link(program, address);
        found.start = link.bias;
    } else if (ztrace__libc_find_object((void *)address, &found) != 0 ||
               !ztrace__os_peek(&link, found.link, sizeof link)) {
        return 0;
    }
    if (!found.start || !ztrace__image_at(image, found.start, link.bias))
        return 0;
    image->name = link.name;
    return ztrace__range_has(image->range, address);
}

ZTRACE__FN int ztrace__find_vdso(uintptr_t address, ztrace__image *image) {
    uintptr_t header = ztrace__os_auxiliary(ZTRACE__AUX_VDSO);
    return header && address - header < 16 * ZTRACE__SMALL_PAGE &&
           ztrace__image_at(image, header, header) && ztrace__range_has(image->range, address);
}

ZTRACE__FN ZTRACE__UNCHECKED uint64_t ztrace__fingerprint(const ztrace__image *image, int careful) {
    uint32_t copy[ZTRACE__MARK_BYTES / 4];
    uint64_t hash = 0;
    for (size_t mark = 0; mark < ZTRACE__COUNT(image->marks); mark++) {
        uintptr_t start = image->marks[mark].start, size = image->marks[mark].end - start;
        const uint32_t *words = careful ? copy : (const uint32_t *)start;
        if (careful && size && !ztrace__os_peek(copy, start, size))
            return 0;
        for (size_t i = 0; i < size / 4; i++)
            hash = (hash + words[i]) * 0x9e3779b97f4a7c15ULL + 1;
    }
    return hash;
}

ZTRACE__FN ZTRACE__UNCHECKED uint64_t ztrace__hash_name(uintptr_t name, int careful) {
    uint64_t hash = 0;
    for (uint8_t byte = 1; name && byte; name++) {
        if (!careful)
            byte = *(const uint8_t *)name;
        else if (!ztrace__os_peek(&byte, name, 1))
            break;
        hash = hash * 131 + byte;
    }
    return hash;
}

ZTRACE__FN ztrace__range ztrace__mark_at(const ztrace__image *image, uintptr_t address) {
    ztrace__range mark = ztrace__readable_from(image, address);
    mark.end = ZTRACE__MIN(mark.end, mark.start + ZTRACE__MARK_BYTES);
    return mark;
}

/* With no build id, the layout, the functions' addresses and the name have to do. */
ZTRACE__FN void ztrace__mark_image(ztrace__image *image) {
    ztrace__read_image_notes(image);
    image->marks[0] = image->build_id;
    if (!image->build_id.start && !image->permanent) {
        image->marks[0] = ztrace__mark_at(image, image->range.start);
        image->marks[1] = ztrace__mark_at(image, image->unwind_index.start);
        image->name_hash = ztrace__hash_name(image->name, 1);
    }
    image->fingerprint = ztrace__fingerprint(image, 1);
}

ZTRACE__FN int ztrace__os_find_image(uintptr_t address, ztrace__image *image) {
    ztrace__image program;
    ztrace__program_image(&program);
    if (ztrace__range_has(program.range, address))
        *image = program;
    else if (ztrace__find_vdso(address, image))
        image->permanent = 1;
    else if (ztrace__find_library(&program, address, image))
        image->permanent = ztrace__stays_loaded(&program, image);
    else
        return 0;
    ztrace__mark_image(image);
    return 1;
}

/* Unless `careful`, code at the address is running, so whatever holds it stays loaded meanwhile. */
ZTRACE__FN ZTRACE__UNCHECKED int ztrace__os_image_is_at(const ztrace__image *image,
                                                        uintptr_t address, int careful) {
    ztrace__found_object found;
    if (careful || !ztrace__loader_can_find())
        return ztrace__fingerprint(image, 1) == image->fingerprint;
    if (ztrace__libc_find_object((void *)address, &found) != 0)
        return 0;
    const ztrace__link *link = (const ztrace__link *)found.link;
    return link->bias == image->bias && link->dynamic == image->dynamic &&
           ztrace__fingerprint(image, 0) == image->fingerprint &&
           (!image->name_hash || ztrace__hash_name(link->name, 0) == image->name_hash);
}

#endif
