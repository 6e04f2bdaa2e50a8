/* Picks the system's layer. Each gives the ztrace__os_* functions, which are all safe in a signal
 * handler but for those that start and join threads. An int result below 0 is -errno.
 *
 * Where systems differ in kind, the layer says so:
 *
 *   ZTRACE__UNTOUCHED_IS_FREE         reserved memory counts against nothing until it is used
 *   ZTRACE__MAPPING_HOLDS_LOCK        a file's lock outlasts its descriptor while it is mapped
 *   ztrace__os_may_kill_threads()     at exit, before this copy of the tracer is told
 *   ztrace__os_has_killed_threads()   that has happened: only the caller is left */
#ifndef ZTRACE__OS_H
#define ZTRACE__OS_H

#include "format/quantity.h"
#include "record/arch_cpu.h"
#include "record/atomic.h"

#include <errno.h>
#include <stdlib.h>

#define ZTRACE__FLUSHER_NAME "ztrace"
#define ZTRACE__SAMPLER_NAME "ztrace sampler"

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

#if defined(__linux__) || (defined(__APPLE__) && defined(__LP64__))
#include "record/os_posix.h"
#ifdef __linux__
#include "record/os_linux.h"
#include "record/os_linux_file.h"
#include "record/os_linux_signal.h"
#include "record/os_linux_thread.h"
#else
#include "record/os_macos.h"
#include "record/os_macos_file.h"
#include "record/os_macos_thread.h"
#endif
#include "record/os_posix_crash.h"
#elif defined(_WIN64) && (defined(_M_X64) || defined(__x86_64__))
#include "record/os_windows.h"
#include "record/os_windows_crash.h"
#include "record/os_windows_file.h"
#include "record/os_windows_thread.h"
#else
#error "ztrace does not support this system; define ZTRACE_DISABLE"
#endif

#endif
