/* Tells memory that can never change. Where the system's layer cannot tell, none is such. */
#ifndef ZTRACE__OS_CONSTANT_H
#define ZTRACE__OS_CONSTANT_H

#include "record/modules.h"

ZTRACE__FN int ztrace__os_is_constant(uintptr_t address) {
#ifdef __linux__
    const uint32_t writable = 2;
    const ztrace__module *module = ztrace__module_at(address, 1);
    ztrace__elf_segment segment;
    ztrace__range range;
    for (uintptr_t i = 0; module && ztrace__image_segment(&module->image, i, &segment, &range); i++)
        if (segment.type == ZTRACE__SEGMENT_LOAD && ztrace__range_has(range, address))
            return module->image.permanent && !(segment.flags & writable);
#endif
    (void)address;
    return 0;
}

#endif
