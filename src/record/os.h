/* Picks the system's layer. Each gives the ztrace__os_* functions, which are all safe in a signal
 * handler but for those that start and join threads. An int result below 0 is -errno. */
#ifndef ZTRACE__OS_H
#define ZTRACE__OS_H

#include "format/quantity.h"
#include "record/arch_cpu.h"
#include "record/atomic.h"

#include <errno.h>
#include <stdlib.h>

enum {
    ZTRACE__PATH_SIZE = 4096
};

typedef struct ztrace__file_status {
    uint64_t device, inode, size, modified_ns;
    int is_regular, is_directory, is_stream; /* a stream is a pipe or a device */
} ztrace__file_status;

enum {
    ZTRACE__OPEN_READ,
    ZTRACE__OPEN_EXISTING, /* to read and append */
    ZTRACE__OPEN_STREAM,
    ZTRACE__CREATE,        /* fails with EEXIST rather than replace */
    ZTRACE__CREATE_PRIVATE /* the same, for the owner alone */
};

/* Called on the crashing thread, with the system's record of its registers or NULL. */
ZTRACE__FN void ztrace__record_crash(int signal, int code, uintptr_t address, const void *context);

#if defined(__linux__)
#include "record/os_linux.h"
#include "record/os_linux_file.h"
#include "record/os_linux_signal.h"
#include "record/os_linux_thread.h"
#else
#error "ztrace does not support this system; define ZTRACE_DISABLE"
#endif

#endif
