/* What the library and the tool do alike on Windows. */
#ifndef ZTRACE__FORMAT_OS_WINDOWS_H
#define ZTRACE__FORMAT_OS_WINDOWS_H

#include "format/quantity.h"

#include <errno.h>

#pragma push_macro("WIN32_LEAN_AND_MEAN")
#pragma push_macro("NOMINMAX")
#undef WIN32_LEAN_AND_MEAN
#undef NOMINMAX
#define WIN32_LEAN_AND_MEAN
#define NOMINMAX
#include <windows.h>
#pragma pop_macro("NOMINMAX")
#pragma pop_macro("WIN32_LEAN_AND_MEAN")

/* Locking it stands for flock. It is past the end, as a lock keeps readers out. */
#define ZTRACE__LOCKED_BYTE (1ULL << 62)
#define ZTRACE__SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define ZTRACE__UNIX_EPOCH 116444736000000000ULL /* in tenths of a microsecond since 1601 */

ZTRACE__FN uint64_t ztrace__os_monotonic(void) {
    LARGE_INTEGER counter, frequency;
    QueryPerformanceCounter(&counter);
    QueryPerformanceFrequency(&frequency);
    uint64_t ticks = (uint64_t)counter.QuadPart, rate = (uint64_t)frequency.QuadPart;
    return ticks / rate * ZTRACE__SECOND + ticks % rate * ZTRACE__SECOND / rate;
}

ZTRACE__FN uint64_t ztrace__unix_ns(FILETIME time) {
    return (((uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime) - ZTRACE__UNIX_EPOCH) * 100;
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__last_errno(void) {
    switch (GetLastError()) {
    case ERROR_FILE_NOT_FOUND:
    case ERROR_PATH_NOT_FOUND:
        return -ENOENT;
    case ERROR_FILE_EXISTS:
    case ERROR_ALREADY_EXISTS:
        return -EEXIST;
    case ERROR_ACCESS_DENIED:
    case ERROR_SHARING_VIOLATION:
    case ERROR_LOCK_VIOLATION:
    case ERROR_WRITE_PROTECT:
        return -EACCES;
    case ERROR_DISK_FULL:
    case ERROR_HANDLE_DISK_FULL:
        return -ENOSPC;
    case ERROR_NOT_ENOUGH_MEMORY:
    case ERROR_COMMITMENT_LIMIT:
        return -ENOMEM;
    case ERROR_BROKEN_PIPE:
    case ERROR_NO_DATA:
    case ERROR_PIPE_NOT_CONNECTED:
        return -EPIPE;
    case ERROR_PIPE_BUSY:
        return -EBUSY;
    case ERROR_FILENAME_EXCED_RANGE:
        return -ENAMETOOLONG;
    case ERROR_INVALID_NAME:
        return -EINVAL;
    default:
        return -EIO;
    }
}

/* A pipe is known by its name, as opening it for a look would use up its reader. */
ZTRACE__FN int ztrace__names_pipe(const char *path) {
    for (const char *wanted = "//./pipe/"; *wanted; wanted++, path++)
        if (*path != *wanted && *path != (*wanted == '/' ? '\\' : *wanted - 'a' + 'A'))
            return 0;
    return 1;
}

ZTRACE__FN OVERLAPPED ztrace__at_offset(uint64_t offset) {
    OVERLAPPED place;
    memset(&place, 0, sizeof place);
    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    return place;
}

#endif
