#include "tool/read/os.h"

#ifdef _WIN32

#include "tool/base/os_windows.h"

#include <io.h>

intptr_t os_open_to_read(const char *path) {
    return (intptr_t)windows_open(path, GENERIC_READ, OPEN_EXISTING, 0);
}

void os_close_file(intptr_t file) {
    CloseHandle((HANDLE)file);
}

intptr_t os_file_of(FILE *stream) {
    return _get_osfhandle(_fileno(stream));
}

uint64_t os_size_of_file(intptr_t file) {
    LARGE_INTEGER size;
    return GetFileSizeEx((HANDLE)file, &size) ? (uint64_t)size.QuadPart : 0;
}

bool os_read_at(intptr_t file, uint64_t offset, void *bytes, size_t size) {
    DWORD got;
    for (size_t done = 0; done < size; done += got) {
        OVERLAPPED place = ztrace__at_offset(offset + done);
        DWORD wanted = (DWORD)ZTRACE__MIN(size - done, 1U << 30);
        if (!windows_check(ReadFile((HANDLE)file, (char *)bytes + done, wanted, &got, &place)) ||
            !got)
            return false;
    }
    return true;
}

static bool lock(intptr_t file, DWORD how) {
    OVERLAPPED place = ztrace__at_offset(ZTRACE__LOCKED_BYTE);
    return LockFileEx((HANDLE)file, how, 0, 1, 0, &place);
}

intptr_t os_take_turn(const char *path) {
    intptr_t file = os_open_to_read(path);
    lock(file, LOCKFILE_EXCLUSIVE_LOCK);
    return file;
}

bool os_writer_is_alive(intptr_t file) {
    OVERLAPPED place = ztrace__at_offset(ZTRACE__LOCKED_BYTE);
    if (!lock(file, LOCKFILE_FAIL_IMMEDIATELY))
        return GetLastError() == ERROR_LOCK_VIOLATION;
    UnlockFileEx((HANDLE)file, 0, 1, 0, &place);
    return false;
}

#endif
