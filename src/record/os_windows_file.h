/* Windows: files. A descriptor is a handle, which always fits in an int. Others may read, write,
 * rename and remove whatever is open here. Inside a guard. */
#ifndef ZTRACE__OS_WINDOWS_FILE_H
#define ZTRACE__OS_WINDOWS_FILE_H

#include "record/os_windows.h"

#ifndef EDQUOT
#define EDQUOT 10069 /* Winsock's numbers */
#endif
#ifndef ESTALE
#define ESTALE 10070
#endif

#define ZTRACE__SHARED_MEMORY_DIRECTORY ztrace__temporary_directory()
#define ZTRACE__MAPPING_HOLDS_LOCK 0

typedef WCHAR ztrace__wide_path[ZTRACE__PATH_SIZE + 32];

ZTRACE__INLINE HANDLE ztrace__handle(int descriptor) {
    return (HANDLE)(intptr_t)descriptor;
}

/* A long path takes a prefix, after which it must be in its plainest form: no "..", no "/". A
 * server's prefix takes the place of its first backslash. */
ZTRACE__FN ZTRACE__NOINLINE WCHAR *ztrace__widen(ztrace__wide_path wide, const char *path) {
    WCHAR given[ZTRACE__PATH_SIZE], *full = wide + 8;
    given[0] = 0;
    MultiByteToWideChar(CP_UTF8, 0, path, -1, given, ZTRACE__PATH_SIZE);
    DWORD count = GetFullPathNameW(given, ZTRACE__PATH_SIZE, full, NULL);
    if (!count || count >= ZTRACE__PATH_SIZE)
        full[0] = 0;
    else if (count >= MAX_PATH && full[1] == ':')
        return (WCHAR *)memcpy(full - 4, L"\\\\?\\", 4 * sizeof *full);
    else if (count >= MAX_PATH && full[2] != '?' && full[2] != '.')
        return (WCHAR *)memcpy(full - 6, L"\\\\?\\UNC", 7 * sizeof *full);
    return full;
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__create_file(const char *path, DWORD access, DWORD creation,
                                                    DWORD flags) {
    ztrace__wide_path wide;
    HANDLE file = CreateFileW(ztrace__widen(wide, path), access, ZTRACE__SHARE_ALL, NULL, creation,
                              flags, NULL);
    return file == INVALID_HANDLE_VALUE ? ztrace__last_errno() : (int)(intptr_t)file;
}

ZTRACE__FN void ztrace__os_close(int descriptor) {
    CloseHandle(ztrace__handle(descriptor));
}

/* Who may open a new file is its folder's affair. */
ZTRACE__FN int ztrace__os_open(const char *path, int how) {
    if (how >= ZTRACE__CREATE && ztrace__names_pipe(path))
        return -EEXIST;
    return ztrace__create_file(path,
                               how == ZTRACE__OPEN_READ     ? GENERIC_READ
                               : how == ZTRACE__OPEN_STREAM ? GENERIC_WRITE
                                                            : GENERIC_READ | GENERIC_WRITE,
                               how >= ZTRACE__CREATE ? CREATE_NEW : OPEN_EXISTING, 0);
}

ZTRACE__FN int ztrace__handle_status(HANDLE file, ztrace__file_status *status) {
    BY_HANDLE_FILE_INFORMATION found;
    DWORD type = GetFileType(file);
    status->is_stream = type == FILE_TYPE_PIPE || type == FILE_TYPE_CHAR;
    if (status->is_stream)
        return 0;
    if (!GetFileInformationByHandle(file, &found))
        return ztrace__last_errno();
    status->device = found.dwVolumeSerialNumber;
    status->inode = (uint64_t)found.nFileIndexHigh << 32 | found.nFileIndexLow;
    status->size = (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow;
    status->modified_ns = ztrace__unix_ns(found.ftLastWriteTime);
    status->is_directory = (found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
    status->is_regular = !status->is_directory;
    return 0;
}

/* Of the path, or if that is NULL of the descriptor. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_status(int descriptor, const char *path,
                                                  ztrace__file_status *status) {
    memset(status, 0, sizeof *status);
    if (path && (status->is_stream = ztrace__names_pipe(path)) != 0)
        return 0;
    if (path &&
        (descriptor = ztrace__create_file(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS)) < 0)
        return descriptor;
    int result = ztrace__handle_status(ztrace__handle(descriptor), status);
    if (path)
        ztrace__os_close(descriptor);
    return result;
}

/* Appends: the last offset stands for the end. */
ZTRACE__FN int ztrace__os_write(int descriptor, const void *bytes, size_t size) {
    OVERLAPPED end = ztrace__at_offset(UINT64_MAX);
    DWORD written = 0;
    return WriteFile(ztrace__handle(descriptor), bytes, (DWORD)size, &written, &end)
               ? (int)written
               : ztrace__last_errno();
}

/* No write here gives -EAGAIN. */
ZTRACE__FN void ztrace__os_await_room(int descriptor) {
    (void)descriptor;
}

ZTRACE__FN void ztrace__os_print(const void *bytes, size_t size) {
    DWORD written;
    WriteFile(GetStdHandle(STD_ERROR_HANDLE), bytes, (DWORD)size, &written, NULL);
}

ZTRACE__FN int ztrace__os_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    OVERLAPPED place = ztrace__at_offset(offset);
    DWORD got = 0;
    return ReadFile(ztrace__handle(descriptor), bytes, (DWORD)size, &got, &place) ||
                   GetLastError() == ERROR_HANDLE_EOF
               ? (int)got
               : ztrace__last_errno();
}

ZTRACE__FN int ztrace__os_truncate(int descriptor, uint64_t size) {
    LARGE_INTEGER end;
    end.QuadPart = (LONGLONG)size;
    return SetFilePointerEx(ztrace__handle(descriptor), end, NULL, FILE_BEGIN) &&
                   SetEndOfFile(ztrace__handle(descriptor))
               ? 0
               : ztrace__last_errno();
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_rename(const char *from, const char *to) {
    ztrace__wide_path old_name, new_name;
    return MoveFileExW(ztrace__widen(old_name, from), ztrace__widen(new_name, to),
                       MOVEFILE_REPLACE_EXISTING)
               ? 0
               : ztrace__last_errno();
}

/* DeleteFile refuses a mapped file, and a file that is open or mapped may keep its name until it no
 * longer is. So it moves out of the way first, and then goes with its last use. Of a link,
 * only the link goes. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__os_remove(const char *path) {
    char aside[ZTRACE__PATH_SIZE];
    ztrace__out out = ztrace__out_to(aside, sizeof aside);
    ztrace__put_string(&out, path);
    ztrace__put_string(&out, ".gone-");
    ztrace__put_decimal(&out, ztrace__os_monotonic() / 100, 1);
    ztrace__put_bytes(&out, "", 1);
    int file = ztrace__create_file(
        !out.failed && ztrace__os_rename(path, aside) == 0 ? aside : path, DELETE, OPEN_EXISTING,
        FILE_FLAG_DELETE_ON_CLOSE | FILE_FLAG_OPEN_REPARSE_POINT);
    if (file >= 0)
        ztrace__os_close(file);
}

/* The lock lasts while the descriptor does. */
ZTRACE__FN int ztrace__os_lock_file(int descriptor) {
    OVERLAPPED place = ztrace__at_offset(ZTRACE__LOCKED_BYTE);
    return LockFileEx(ztrace__handle(descriptor),
                      LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &place)
               ? 0
               : ztrace__last_errno();
}

ZTRACE__FN void ztrace__os_unlock_file(int descriptor) {
    OVERLAPPED place = ztrace__at_offset(ZTRACE__LOCKED_BYTE);
    UnlockFileEx(ztrace__handle(descriptor), 0, 1, 0, &place);
}

/* Both stay as they are if the file system does not say. */
ZTRACE__FN void ztrace__os_disk_space(int descriptor, uint64_t *available, uint64_t *total) {
    uintptr_t outcome[2];
    struct {
        uint64_t total, available;
        uint32_t sectors, sector_size;
    } units; /* FILE_FS_SIZE_INFORMATION, class 3 */
    if (ztrace__windows.query_volume(ztrace__handle(descriptor), outcome, &units, sizeof units,
                                     3) == 0 &&
        units.total) {
        *available = units.available * units.sectors * units.sector_size;
        *total = units.total * units.sectors * units.sector_size;
    }
}

ZTRACE__FN uint64_t ztrace__os_size_limit(void) {
    return UINT64_MAX;
}

/* A view of a remote file faults when the network does, and readers do not see its stores. */
ZTRACE__FN int ztrace__os_maps_safely(int descriptor) {
    const uint32_t remote = 0x10;
    uintptr_t outcome[2];
    uint32_t device[2] = {0, remote}; /* FILE_FS_DEVICE_INFORMATION, class 4 */
    ztrace__windows.query_volume(ztrace__handle(descriptor), outcome, device, sizeof device, 4);
    return !(device[1] & remote);
}

/* Extends the file, which takes the disk space. The offset is a multiple of 64 KB. */
ZTRACE__FN int ztrace__os_map_file(int descriptor, uint64_t offset, size_t size, void **memory) {
    uint64_t end = offset + size;
    HANDLE section = CreateFileMappingW(ztrace__handle(descriptor), NULL, PAGE_READWRITE,
                                        (DWORD)(end >> 32), (DWORD)end, NULL);
    if (!section)
        return ztrace__last_errno();
    *memory = MapViewOfFile(section, FILE_MAP_WRITE, (DWORD)(offset >> 32), (DWORD)offset, size);
    int result = *memory ? 0 : ztrace__last_errno();
    CloseHandle(section);
    if (*memory)
        memset(*memory, 0, size); /* what a new part holds is up to the file system */
    return result;
}

/* A view cannot be replaced under a thread that is in mid-event, so it stays until released. */
ZTRACE__FN void ztrace__os_detach_file(void *memory, size_t size) {
    (void)memory, (void)size;
}

ZTRACE__FN const char *ztrace__temporary_directory(void) {
    static char path[ZTRACE__PATH_SIZE];
    WCHAR wide[MAX_PATH + 2];
    DWORD count = GetTempPathW(ZTRACE__COUNT(wide), wide);
    ztrace__narrow_path(path, wide, count && count < ZTRACE__COUNT(wide) ? count - 1 : 0);
    return path;
}

#endif
