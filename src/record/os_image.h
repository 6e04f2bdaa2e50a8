/* Picks the system's view of loaded programs and libraries. Each has a ztrace__image with `range`,
 * `bias`, `permanent` and `build_id`, and these:
 *
 *   ztrace__os_find_image(address, image)              whether one holds the address
 *   ztrace__os_image_is_at(image, address, careful)    whether that one still does
 *   ztrace__os_image_file(image, file)
 *   ztrace__os_peek(to, from, size)                    reads memory that may not be there */
#ifndef ZTRACE__OS_IMAGE_H
#define ZTRACE__OS_IMAGE_H

#include "record/image.h"

#if defined(__linux__)
#define ZTRACE__READS_UNWIND_TABLES 1
#include "record/os_linux_image_file.h"
#include "record/os_linux_loader.h"
#include "record/unwind_tables.h"
#elif defined(__APPLE__)
#include "record/os_macos_image.h"
#else
#include "record/os_windows_image.h"
#endif

#endif
