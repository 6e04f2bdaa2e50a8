/* What every system's view of a loaded program or library is made of. */
#ifndef ZTRACE__IMAGE_H
#define ZTRACE__IMAGE_H

#include "record/os.h"

enum {
    ZTRACE__SMALL_PAGE = 4096 /* every page size is a multiple of it */
};

typedef struct ztrace__range {
    uintptr_t start, end;
} ztrace__range;

ZTRACE__INLINE int ztrace__range_has(ztrace__range range, uintptr_t address) {
    return address - range.start < range.end - range.start;
}

ZTRACE__INLINE uintptr_t ztrace__page_of(uintptr_t address) {
    return address & ~(uintptr_t)(ZTRACE__SMALL_PAGE - 1);
}

/* Too large for a signal stack. */
typedef struct ztrace__image_file {
    uint64_t size, time; /* modified, in nanoseconds; both 0 if it has been replaced */
    char path[ZTRACE__PATH_SIZE];
    char buffer[4096];
} ztrace__image_file;

ZTRACE__FN void ztrace__stamp_file(ztrace__image_file *file) {
    ztrace__file_status status;
    if (ztrace__os_status(-1, file->path, &status) != 0)
        return;
    file->size = status.size;
    file->time = status.modified_ns;
}

#endif
