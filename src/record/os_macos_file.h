/* macOS: files. Inside a guard. */
#ifndef ZTRACE__OS_MACOS_FILE_H
#define ZTRACE__OS_MACOS_FILE_H

#include "record/os_macos.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define ZTRACE__SHARED_MEMORY_DIRECTORY "/private/tmp"
#define ZTRACE__MAPPING_HOLDS_LOCK 0

enum {
    ZTRACE__O_CLOEXEC = 0x1000000,
    ZTRACE__F_DUPFD_CLOEXEC = 67,
    ZTRACE__F_SETNOSIGPIPE = 73,
    ZTRACE__F_GETNOSIGPIPE = 74,
    ZTRACE__LOCK_EXCLUSIVE_NOW = 2 | 4,
    ZTRACE__LOCK_UN = 8,
    ZTRACE__MNT_LOCAL = 0x1000,
    ZTRACE__VM_INHERIT_NONE = 2,
    ZTRACE__FIRST_DESCRIPTOR = 56 /* out of the way of the lowest free numbers */
};

typedef struct ztrace__disk {
    uint32_t block_size, transfer_size;
    uint64_t blocks, free_blocks, available_blocks, before_flags[4];
    uint32_t flags, rest[525];
} ztrace__disk;

#ifdef __x86_64__
ZTRACE__LIBC int ztrace__libc_fstatfs(int, ztrace__disk *) __asm__("_fstatfs$INODE64");
#else
ZTRACE__LIBC int ztrace__libc_fstatfs(int, ztrace__disk *) __asm__("_fstatfs");
#endif
ZTRACE__LIBC int ztrace__libc_flock(int, int) __asm__("_flock");
ZTRACE__LIBC int ztrace__libc_minherit(void *, size_t, int) __asm__("_minherit");

ZTRACE__FN int ztrace__or_errno(long result) {
    return result < 0 ? -errno : (int)result;
}

ZTRACE__FN void ztrace__os_close(int descriptor) {
    close(descriptor);
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_open(const char *path, int how) {
    int flags = how == ZTRACE__OPEN_READ     ? O_RDONLY
                : how == ZTRACE__OPEN_STREAM ? O_WRONLY
                                             : O_RDWR | O_APPEND;
    flags |=
        ZTRACE__O_CLOEXEC | O_NONBLOCK | O_NOCTTY | (how >= ZTRACE__CREATE ? O_CREAT | O_EXCL : 0);
    int low = ztrace__or_errno(open(path, flags, how == ZTRACE__CREATE ? 0666 : 0600));
    if (low < 0 || how == ZTRACE__OPEN_READ)
        return low;
    fcntl(low, ZTRACE__F_SETNOSIGPIPE, 1);
    int high = fcntl(low, ZTRACE__F_DUPFD_CLOEXEC, ZTRACE__FIRST_DESCRIPTOR);
    if (high < 0)
        return low;
    close(low);
    return high;
}

/* Of the path, or if that is NULL of the descriptor. Keeps errno. */
ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_status(int descriptor, const char *path,
                                                  ztrace__file_status *status) {
    struct stat found;
    uint64_t modified[2]; /* the name of the nanoseconds depends on the feature-test macros */
    memset(&found, 0, sizeof found);
    int saved = errno,
        result = ztrace__or_errno(path ? stat(path, &found) : fstat(descriptor, &found));
    memcpy(modified, (const char *)&found + offsetof(struct stat, st_mtime), sizeof modified);
    status->device = (uint32_t)found.st_dev;
    status->inode = found.st_ino;
    status->size = (uint64_t)found.st_size;
    status->modified_ns = modified[0] * ZTRACE__SECOND + modified[1];
    status->is_regular = S_ISREG(found.st_mode);
    status->is_directory = S_ISDIR(found.st_mode);
    status->is_stream = S_ISFIFO(found.st_mode) || S_ISCHR(found.st_mode);
    errno = saved;
    return result;
}

/* Past this size a write fails, whatever room the disk has. */
ZTRACE__FN uint64_t ztrace__os_size_limit(void) {
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : UINT64_MAX;
}

/* Returns how many bytes went, which may be fewer, or -EAGAIN for a full pipe. */
ZTRACE__FN int ztrace__os_write(int descriptor, const void *bytes, size_t size) {
    return ztrace__or_errno(write(descriptor, bytes, size));
}

ZTRACE__FN void ztrace__os_await_room(int descriptor) {
    struct pollfd wanted = {descriptor, POLLOUT, 0};
    poll(&wanted, 1, 100);
}

ZTRACE__FN void ztrace__os_print(const void *bytes, size_t size) {
    int before = fcntl(2, ZTRACE__F_GETNOSIGPIPE);
    fcntl(2, ZTRACE__F_SETNOSIGPIPE, 1);
    ztrace__os_write(2, bytes, size);
    fcntl(2, ZTRACE__F_SETNOSIGPIPE, before > 0);
}

ZTRACE__FN int ztrace__os_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    return ztrace__or_errno(pread(descriptor, bytes, size, (off_t)offset));
}

ZTRACE__FN int ztrace__os_truncate(int descriptor, uint64_t size) {
    return ztrace__or_errno(ftruncate(descriptor, (off_t)size));
}

ZTRACE__FN void ztrace__os_remove(const char *path) {
    unlink(path);
}

ZTRACE__FN int ztrace__os_rename(const char *from, const char *to) {
    return ztrace__or_errno(rename(from, to));
}

/* The lock lasts while the descriptor does. */
ZTRACE__FN int ztrace__os_lock_file(int descriptor) {
    return ztrace__or_errno(ztrace__libc_flock(descriptor, ZTRACE__LOCK_EXCLUSIVE_NOW));
}

ZTRACE__FN void ztrace__os_unlock_file(int descriptor) {
    ztrace__libc_flock(descriptor, ZTRACE__LOCK_UN);
}

/* Both stay as they are if the file system does not say. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__os_disk_space(int descriptor, uint64_t *available,
                                                       uint64_t *total) {
    ztrace__disk disk;
    if (ztrace__libc_fstatfs(descriptor, &disk) == 0 && disk.blocks) {
        *available = disk.available_blocks * disk.block_size;
        *total = disk.blocks * disk.block_size;
    }
}

ZTRACE__FN ZTRACE__NOINLINE int ztrace__os_maps_safely(int descriptor) {
    ztrace__disk disk;
    return ztrace__libc_fstatfs(descriptor, &disk) == 0 && (disk.flags & ZTRACE__MNT_LOCAL);
}

/* APFS copies on write, so no call would reserve the disk space. A forked child does not get the
 * mapping. */
ZTRACE__FN int ztrace__os_map_file(int descriptor, uint64_t offset, size_t size, void **memory) {
    int error = offset + size > ztrace__os_size_limit()
                    ? -EFBIG
                    : ztrace__os_truncate(descriptor, offset + size);
    if (error)
        return error;
    *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, (off_t)offset);
    if (*memory == MAP_FAILED)
        return -errno;
    ztrace__libc_minherit(*memory, size, ZTRACE__VM_INHERIT_NONE);
    return 0;
}

/* Lets go of the file but leaves memory there, for a thread that is still in mid-event. */
ZTRACE__FN void ztrace__os_detach_file(void *memory, size_t size) {
    mmap(memory, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_FIXED | ZTRACE__MAP_ANONYMOUS, -1,
         0);
}

#endif
