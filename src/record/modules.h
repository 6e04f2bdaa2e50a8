/* The program and libraries that frames have been seen in. Each gets an id, and a definition in the
 * trace, at first sight. Entries are never changed or removed: a library that was unloaded is just
 * no longer found at its address, and is again if it comes back there. Nothing here takes a lock;
 * two threads that meet a module at once give it two ids, which does no harm. */
#ifndef ZTRACE__MODULES_H
#define ZTRACE__MODULES_H

#include "format/frame.h"
#include "record/os_image.h"

enum {
    ZTRACE__MODULE_HINTS = 4096,
    ZTRACE__MODULE_LIMIT = 1 << 16
};

typedef struct ztrace__module {
    uint64_t to_frame; /* add to an address */
    struct {
        uintptr_t forms, sizes; /* add a return address to get its place: see unwind_cache.h */
        uintptr_t first_pc, count;
    } rules;
    ztrace__image image;
#ifdef ZTRACE__READS_UNWIND_TABLES
    ztrace__unwind_tables tables;
#endif
    const struct ztrace__module *older;
} ztrace__module;

static struct {
    const ztrace__module *newest;
    const ztrace__module *hints[ZTRACE__MODULE_HINTS]; /* the last found, by page */
    uint32_t last_id;
} ztrace__modules;

/* In define.h, which is built on the recorder's core, and that needs the unwinder. */
ZTRACE__FN void ztrace__define_module(uint32_t id, const char *path, const void *build_id,
                                      size_t build_id_size, uint64_t start, uint64_t size,
                                      uint64_t file_size, uint64_t file_time);

#ifdef ZTRACE__READS_UNWIND_TABLES
ZTRACE__FN void ztrace__find_tables(ztrace__module *module, const ztrace__image_file *file) {
    const ztrace__image *image = &module->image;
    ztrace__unwind_tables *tables = &module->tables;
    ztrace__range index = ztrace__readable_from(image, image->unwind_index.start);
    uintptr_t frames = ztrace__read_index(tables, index, !image->permanent);
    tables->frames = ztrace__readable_from(image, frames);
    /* Zig's own linker leaves Zig's code, which comes first, out of the index and of `frames`. */
    if (!tables->index.start ||
        ztrace__index_field(tables, 0, 1) - image->code.start > ZTRACE__SMALL_PAGE) {
        ztrace__range whole = ztrace__os_frames_in_file(image, file);
        if (!frames || (whole.start < frames && frames < whole.end)) {
            tables->frames = whole;
            tables->index.start = tables->index.end = 0;
        }
    }
    if (!tables->index.start)
        ztrace__build_index(tables, !image->permanent);
}

/* A return address follows its call, so the last may lie just past the code. */
ZTRACE__FN void ztrace__reserve_rules(ztrace__module *module) {
    uintptr_t size = module->image.code.end - module->image.code.start, table = (size + 15) / 8 * 8;
    uintptr_t memory = (uintptr_t)ztrace__os_reserve(2 * table);
    module->rules.first_pc = module->image.code.start + 1;
    module->rules.forms = memory - module->image.code.start;
    module->rules.sizes = module->rules.forms + table;
    module->rules.count = memory ? size : 0;
}
#endif

ZTRACE__FN void ztrace__describe_module(ztrace__module *module, uint32_t id,
                                        ztrace__image_file *file) {
    ztrace__image *image = &module->image;
    module->to_frame = ((uint64_t)id << ZTRACE__FRAME_MODULE_SHIFT) - image->bias;
    ztrace__os_image_file(image, file);
#ifdef ZTRACE__READS_UNWIND_TABLES
    ztrace__find_tables(module, file);
    ztrace__reserve_rules(module);
#endif
    size_t id_size = image->build_id.end - image->build_id.start;
    if (!ztrace__os_peek(file->buffer, image->build_id.start, id_size))
        id_size = 0;
    ztrace__define_module(id, file->path, file->buffer, id_size, image->range.start,
                          image->range.end - image->range.start, file->size, file->time);
}

ZTRACE__COLD const ztrace__module *ztrace__add_module(uintptr_t address) {
    ztrace__image image;
    if (ZTRACE__LOAD(&ztrace__modules.last_id) >= ZTRACE__MODULE_LIMIT ||
        !ztrace__os_find_image(address, &image) ||
        (uint64_t)(image.range.end - image.bias) >> ZTRACE__FRAME_MODULE_SHIFT)
        return NULL;
    ztrace__image_file *file = (ztrace__image_file *)ztrace__os_reserve(sizeof *file);
    if (!file)
        return NULL;
    ztrace__module *module = (ztrace__module *)ztrace__os_reserve(sizeof *module);
    if (module) {
        module->image = image;
        ztrace__describe_module(module, ZTRACE__ADD(&ztrace__modules.last_id, 1U) + 1, file);
        module->older = ZTRACE__LOAD(&ztrace__modules.newest);
        while (!ZTRACE__REPLACE(&ztrace__modules.newest, &module->older, module)) {
        }
    }
    ztrace__os_release(file, sizeof *file);
    return module;
}

ZTRACE__INLINE int ztrace__module_has(const ztrace__module *module, uintptr_t address,
                                      int careful) {
    return ztrace__range_has(module->image.range, address) &&
           (ZTRACE__LIKELY(module->image.permanent) ||
            ztrace__os_image_is_at(&module->image, address, careful));
}

ZTRACE__COLD const ztrace__module *ztrace__search_modules(uintptr_t address, int careful) {
    const ztrace__module *module = ZTRACE__ACQUIRE(&ztrace__modules.newest);
    while (module && !ztrace__module_has(module, address, careful))
        module = module->older;
    return module ? module : ztrace__add_module(address);
}

ZTRACE__INLINE const ztrace__module **ztrace__module_hint(uintptr_t address) {
    return &ztrace__modules.hints[address / ZTRACE__SMALL_PAGE % ZTRACE__MODULE_HINTS];
}

/* NULL for generated code. `careful` says that the code may not be running, and so may go away. */
ZTRACE__INLINE const ztrace__module *ztrace__module_at(uintptr_t address, int careful) {
    const ztrace__module **hint = ztrace__module_hint(address);
    const ztrace__module *module = ZTRACE__ACQUIRE(hint);
    if (ZTRACE__LIKELY(module && ztrace__module_has(module, address, careful)))
        return module;
    module = ztrace__search_modules(address, careful);
    if (module)
        ZTRACE__RELEASE(hint, module);
    return module;
}

ZTRACE__INLINE uint64_t ztrace__frame_in(const ztrace__module *module, uintptr_t address) {
    return module ? address + module->to_frame : address | ZTRACE__FRAME_ABSOLUTE;
}

/* The frame for an address in running code. `permanent` says that it will always be the same. */
ZTRACE__FN uint64_t ztrace__frame_of(uintptr_t address, int *permanent) {
    const ztrace__module *module = ztrace__module_at(address, 0);
    *permanent = module && module->image.permanent;
    return ztrace__frame_in(module, address);
}

#endif
