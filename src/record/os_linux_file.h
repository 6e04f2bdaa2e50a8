/* Linux: files, and what is read from /proc and /sys. Callers have signals blocked. */
#ifndef ZTRACE__OS_LINUX_FILE_H
#define ZTRACE__OS_LINUX_FILE_H

#include "record/os_linux_signal.h"

#include <fcntl.h>
#include <sys/vfs.h>

/* How 64-bit offsets are passed depends on the CPU, so these go through libc. */
#if defined(__GLIBC__) || defined(__BIONIC__)
#define ZTRACE__LARGE(name) name "64"
#else
#define ZTRACE__LARGE(name) name
#endif
ZTRACE__LIBC int ztrace__libc_ftruncate(int, int64_t) __asm__(ZTRACE__LARGE("ftruncate"));
ZTRACE__LIBC int ztrace__libc_fallocate(int, int, int64_t,
                                        int64_t) __asm__(ZTRACE__LARGE("fallocate"));
ZTRACE__LIBC void *ztrace__libc_mmap(void *, size_t, int, int, int,
                                     int64_t) __asm__(ZTRACE__LARGE("mmap"));
ZTRACE__LIBC long ztrace__libc_pread(int, void *, size_t, int64_t) __asm__(ZTRACE__LARGE("pread"));

#ifdef __O_LARGEFILE
#define ZTRACE__O_LARGEFILE __O_LARGEFILE
#else
#define ZTRACE__O_LARGEFILE O_LARGEFILE
#endif
#ifdef SYS_mmap2
#define ZTRACE__SYS_MMAP SYS_mmap2
#else
#define ZTRACE__SYS_MMAP SYS_mmap
#endif

enum {
    ZTRACE__AT_FDCWD = -100,
    ZTRACE__AT_EMPTY_PATH = 0x1000,
    ZTRACE__O_CLOEXEC = 02000000,
    ZTRACE__F_DUPFD_CLOEXEC = 1030,
    ZTRACE__STATX_BASIC_STATS = 0x7ff,
    ZTRACE__LOCK_EXCLUSIVE_NOW = 2 | 4,
    ZTRACE__LOCK_UN = 8,
    ZTRACE__POLLOUT = 4,
    ZTRACE__RLIMIT_FSIZE = 1,
    /* Out of the way of the lowest free numbers, which programs count on, and under 64, past which
     * a threaded process stalls for milliseconds while its table grows. */
    ZTRACE__FIRST_DESCRIPTOR = 56
};

#define ZTRACE__SHARED_MEMORY_DIRECTORY "/dev/shm"
#define ZTRACE__MAPPING_HOLDS_LOCK 1

typedef struct ztrace__statx {
    uint32_t before_mode[7];
    uint16_t mode, spare;
    uint64_t inode, size, before_modified[8];
    int64_t modified_seconds;
    uint32_t modified_ns, before_device[3], device_major, device_minor;
    uint64_t rest[14];
} ztrace__statx;

ZTRACE__SMALL void ztrace__os_close(int descriptor) {
    ZTRACE__SYSCALL(SYS_close, descriptor);
}

ZTRACE__COLD int ztrace__os_open(const char *path, int how) {
    int flags = how == ZTRACE__OPEN_READ     ? O_RDONLY
                : how == ZTRACE__OPEN_STREAM ? O_WRONLY
                                             : O_RDWR | O_APPEND;
    flags |= ZTRACE__O_CLOEXEC | ZTRACE__O_LARGEFILE | O_NONBLOCK | O_NOCTTY |
             (how >= ZTRACE__CREATE ? O_CREAT | O_EXCL : 0);
    int low = (int)ZTRACE__SYSCALL(SYS_openat, ZTRACE__AT_FDCWD, path, flags,
                                   how == ZTRACE__CREATE ? 0666 : 0600);
    if (low < 0 || low >= ZTRACE__FIRST_DESCRIPTOR || how == ZTRACE__OPEN_READ)
        return low;
    int high =
        (int)ZTRACE__SYSCALL(SYS_fcntl, low, ZTRACE__F_DUPFD_CLOEXEC, ZTRACE__FIRST_DESCRIPTOR);
    if (high < 0)
        return low;
    ztrace__os_close(low);
    return high;
}

/* Of the path, or if that is NULL of the descriptor. */
ZTRACE__COLD int ztrace__os_status(int descriptor, const char *path, ztrace__file_status *status) {
    ztrace__statx found;
    memset(&found, 0, sizeof found);
    long result =
        ZTRACE__SYSCALL(SYS_statx, path ? ZTRACE__AT_FDCWD : descriptor, path ? path : "",
                        path ? 0 : ZTRACE__AT_EMPTY_PATH, ZTRACE__STATX_BASIC_STATS, &found);
    status->device = (uint64_t)found.device_major << 32 | found.device_minor;
    status->inode = found.inode;
    status->size = found.size;
    status->modified_ns = (uint64_t)found.modified_seconds * ZTRACE__SECOND + found.modified_ns;
    status->is_regular = found.mode >> 12 == 8;
    status->is_directory = found.mode >> 12 == 4;
    status->is_stream = found.mode >> 12 == 1 || found.mode >> 12 == 2;
    return (int)result;
}

/* Returns how many bytes went, which may be fewer, or -EAGAIN for a full pipe. */
ZTRACE__SMALL int ztrace__os_write(int descriptor, const void *bytes, size_t size) {
    return ztrace__os_without_signal(ZTRACE__SYSCALL(SYS_write, descriptor, bytes, size));
}

ZTRACE__SMALL void ztrace__os_await_room(int descriptor) {
    struct {
        int descriptor;
        short events, found;
    } wanted = {descriptor, ZTRACE__POLLOUT, 0};
    ztrace__timespec a_while = {0, 100000000};
    ZTRACE__SYSCALL(SYS_ppoll, &wanted, 1, &a_while, NULL, 8);
}

ZTRACE__SMALL void ztrace__os_print(const void *bytes, size_t size) {
    ztrace__os_write(2, bytes, size);
}

ZTRACE__SMALL int ztrace__os_read(int descriptor, void *bytes, size_t size, uint64_t offset) {
    long result = ztrace__libc_pread(descriptor, bytes, size, (int64_t)offset);
    return result < 0 ? -errno : (int)result;
}

ZTRACE__SMALL int ztrace__os_truncate(int descriptor, uint64_t size) {
    return ztrace__libc_ftruncate(descriptor, (int64_t)size) ? -errno : 0;
}

ZTRACE__SMALL void ztrace__os_remove(const char *path) {
    ZTRACE__SYSCALL(SYS_unlinkat, ZTRACE__AT_FDCWD, path, 0);
}

ZTRACE__SMALL int ztrace__os_rename(const char *from, const char *to) {
    return (int)ZTRACE__SYSCALL(SYS_renameat2, ZTRACE__AT_FDCWD, from, ZTRACE__AT_FDCWD, to, 0);
}

/* The lock lasts while the descriptor, or a mapping made through it, does. */
ZTRACE__SMALL int ztrace__os_lock_file(int descriptor) {
    return (int)ZTRACE__SYSCALL(SYS_flock, descriptor, ZTRACE__LOCK_EXCLUSIVE_NOW);
}

ZTRACE__SMALL void ztrace__os_unlock_file(int descriptor) {
    ZTRACE__SYSCALL(SYS_flock, descriptor, ZTRACE__LOCK_UN);
}

/* Both stay as they are if the file system does not say. */
ZTRACE__SMALL void ztrace__os_disk_space(int descriptor, uint64_t *available, uint64_t *total) {
    struct statfs disk;
    if (fstatfs(descriptor, &disk) == 0 && disk.f_blocks) {
        *available = (uint64_t)disk.f_bavail * (uint64_t)disk.f_frsize;
        *total = (uint64_t)disk.f_blocks * (uint64_t)disk.f_frsize;
    }
}

/* Past this size a write fails, whatever room the disk has. */
ZTRACE__SMALL uint64_t ztrace__os_size_limit(void) {
    uint64_t limits[2] = {UINT64_MAX, UINT64_MAX};
    ZTRACE__SYSCALL(SYS_prlimit64, 0, ZTRACE__RLIMIT_FSIZE, NULL, limits);
    return limits[0];
}

/* Whether a store to a reserved, mapped page of this file system can neither fail nor wait for a
 * network: ext4, xfs, tmpfs and overlayfs. */
ZTRACE__SMALL int ztrace__os_maps_safely(int descriptor) {
    struct statfs disk;
    uint32_t type = fstatfs(descriptor, &disk) == 0 ? (uint32_t)disk.f_type : 0;
    return type == 0xef53 || type == 0x58465342 || type == 0x1021994 || type == 0x794c7630;
}

/* Reserves the disk space first, so that a full disk is an error now and not SIGBUS later.
 * A forked child does not get the mapping, which would keep the file's lock held. */
ZTRACE__SMALL int ztrace__os_map_file(int descriptor, uint64_t offset, size_t size, void **memory) {
    if (ztrace__libc_fallocate(descriptor, 0, (int64_t)offset, (int64_t)size))
        return ztrace__os_without_signal(-errno);
    *memory = ztrace__libc_mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                                (int64_t)offset);
    if (*memory == MAP_FAILED)
        return -errno;
    ZTRACE__SYSCALL(SYS_madvise, *memory, size, ZTRACE__MADV_DONTFORK);
    return 0;
}

/* Lets go of the file but leaves memory there, for a thread that is still in mid-event. */
ZTRACE__SMALL void ztrace__os_detach_file(void *memory, size_t size) {
    ZTRACE__SYSCALL(ZTRACE__SYS_MMAP, memory, size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_FIXED | ZTRACE__MAP_ANONYMOUS | ZTRACE__MAP_NORESERVE, -1, 0);
}

ZTRACE__COLD ztrace__text ztrace__os_read_small(const char *path, char *buffer, size_t size) {
    int descriptor = ztrace__os_open(path, ZTRACE__OPEN_READ);
    long got = descriptor < 0 ? 0 : ZTRACE__SYSCALL(SYS_read, descriptor, buffer, size);
    if (descriptor >= 0)
        ztrace__os_close(descriptor);
    return ztrace__trim(ztrace__text_of(buffer, got < 0 ? 0 : (size_t)got));
}

ZTRACE__SMALL ztrace__text ztrace__os_boot_id(char buffer[64]) {
    return ztrace__os_read_small("/proc/sys/kernel/random/boot_id", buffer, 64);
}

/* The kernel takes the TSC off this list when it finds it unsteady, or unequal between cores. */
ZTRACE__SMALL int ztrace__os_trusts_counter(void) {
#if defined(__x86_64__)
    char buffer[256];
    ztrace__text sources =
        ztrace__os_read_small("/sys/devices/system/clocksource/clocksource0/available_clocksource",
                              buffer, sizeof buffer);
    while (sources.size)
        if (ztrace__find_word(ztrace__take_item(&sources, ' '), "tsc") == 0)
            return 1;
    return 0;
#else
    return ZTRACE__HAS_COUNTER;
#endif
}

ZTRACE__SMALL uint64_t ztrace__os_field(ztrace__text fields, unsigned index) {
    uint64_t value;
    while (index--)
        ztrace__take_item(&fields, ' ');
    return ztrace__parse_count(ztrace__take_item(&fields, ' '), &value) ? value : 0;
}

/* The fields of /proc/self/stat from the third on; the second, the name, may hold anything. */
ZTRACE__SMALL ztrace__text ztrace__os_process_fields(char buffer[1024]) {
    ztrace__text fields = ztrace__os_read_small("/proc/self/stat", buffer, 1024);
    while (memchr(fields.data, ')', fields.size))
        ztrace__take_item(&fields, ')');
    return fields;
}

/* For how long this process has existed, at the least. Its start time is in hundredths of a second;
 * the time that it has run or waited to run is exact, but leaves out sleep. */
ZTRACE__SMALL uint64_t ztrace__os_process_age(void) {
    char buffer[1024];
    ztrace__text times = ztrace__os_read_small("/proc/self/schedstat", buffer, sizeof buffer);
    uint64_t awake = ztrace__os_field(times, 0) + ztrace__os_field(times, 1);
    uint64_t started = ztrace__os_field(ztrace__os_process_fields(buffer), 22 - 3);
    uint64_t hertz = ztrace__os_auxiliary(ZTRACE__AT_CLKTCK),
             now = ztrace__os_clock(ZTRACE__CLOCK_BOOTTIME);
    uint64_t by = started && hertz ? (started + 1) * (ZTRACE__SECOND / hertz) : now;
    return ZTRACE__MAX(awake, by < now ? now - by : 0);
}

#endif
