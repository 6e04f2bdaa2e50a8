/* Files that the tracer keeps open. The program may close any descriptor and reuse its number, so
 * each is checked before use and opened again by its absolute path if need be. Only inside a guard,
 * and one thread at a time for each file. */
#ifndef ZTRACE__RECORD_FILE_H
#define ZTRACE__RECORD_FILE_H

#include "record/report.h"

#define ZTRACE__END_ROOM 128 /* for the last chunk, which has the count of what was dropped */

/* A small disk keeps a twentieth, but never less than several blocks: a write takes whole ones. */
#define ZTRACE__DISK_FLOOR (256ULL << 20)
#define ZTRACE__LEAST_FLOOR (64ULL << 10)

ZTRACE__SMALL int ztrace__is_same_file(const ztrace__descriptor *descriptor,
                                       const ztrace__file_status *status) {
    return descriptor->device == status->device && descriptor->inode == status->inode;
}

ZTRACE__COLD int ztrace__is_still_ours(const ztrace__descriptor *descriptor) {
    ztrace__file_status status;
    return descriptor->is_open && ztrace__os_status(descriptor->number, NULL, &status) == 0 &&
           ztrace__is_same_file(descriptor, &status);
}

ZTRACE__COLD void ztrace__close_descriptor(ztrace__descriptor *descriptor) {
    if (ztrace__is_still_ours(descriptor))
        ztrace__os_close(descriptor->number);
    descriptor->is_open = 0;
}

ZTRACE__SMALL void ztrace__close_file(ztrace__file *file) {
    ztrace__close_descriptor(&file->descriptors[ztrace__is_isolated()]);
}

/* Opens the file's path for this thread. Returns the descriptor or an error. */
ZTRACE__COLD int ztrace__open_path(ztrace__file *file, int how, ztrace__file_status *status) {
    ztrace__descriptor *descriptor = &file->descriptors[ztrace__is_isolated()];
    ztrace__close_file(file);
    int number = ztrace__os_open(file->path, how),
        error = number < 0 ? number : ztrace__os_status(number, NULL, status);
    if (error && number >= 0) {
        ztrace__os_close(number);
        if (how >= ZTRACE__CREATE)
            ztrace__os_remove(file->path);
    }
    if (error)
        return error;
    descriptor->number = number;
    descriptor->device = status->device;
    descriptor->inode = status->inode;
    descriptor->is_open = 1;
    return number;
}

ZTRACE__SMALL int ztrace__open_file(ztrace__file *file, int how) {
    return ztrace__open_path(file, how, &file->status);
}

/* Returns this thread's descriptor for the file, or an error. */
ZTRACE__COLD int ztrace__descriptor_of(ztrace__file *file) {
    ztrace__descriptor *descriptor = &file->descriptors[ztrace__is_isolated()];
    ztrace__file_status status;
    if (ztrace__is_same_file(descriptor, &file->status) && ztrace__is_still_ours(descriptor))
        return descriptor->number;
    int number = ztrace__open_path(
        file, file->status.is_stream ? ZTRACE__OPEN_STREAM : ZTRACE__OPEN_EXISTING, &status);
    if (number < 0 || ztrace__is_same_file(descriptor, &file->status))
        return number;
    ztrace__close_file(file);
    return -ESTALE;
}

/* Removes it unless something else has taken its name. */
ZTRACE__SMALL void ztrace__remove_file(ztrace__file *file) {
    ztrace__file_status status;
    ztrace__close_file(file);
    if (file->status.is_regular && ztrace__os_status(-1, file->path, &status) == 0 &&
        status.inode == file->status.inode)
        ztrace__os_remove(file->path);
}

/* Whether this many more bytes would take the last of the disk. */
ZTRACE__COLD int ztrace__is_below_floor(int descriptor, size_t size) {
    uint64_t available = UINT64_MAX, total = 0;
    ztrace__os_disk_space(descriptor, &available, &total);
    return available <
           size + ZTRACE__MAX(ZTRACE__MIN(total / 20, ZTRACE__DISK_FLOOR), ZTRACE__LEAST_FLOOR);
}

/* A pipe that has once run out our patience gets no more of it until it takes something. */
ZTRACE__SMALL int ztrace__write_all(ztrace__file *file, int descriptor, const uint8_t *bytes,
                                    size_t size) {
    int result = 0;
    while (size && (result >= 0 || result == -EINTR || result == -EAGAIN)) {
        if (result == -EAGAIN) {
            if (file->is_stalled ||
                ztrace__os_monotonic() - file->waiting_since > ZTRACE__PATIENCE) {
                file->is_stalled = 1;
                return -ETIMEDOUT;
            }
            ztrace__os_await_room(descriptor);
        } else {
            ZTRACE__STORE(&file->waiting_since, ztrace__os_monotonic());
        }
        result = ztrace__os_write(descriptor, bytes, size);
        if (result > 0) {
            bytes += result;
            size -= (size_t)result;
            file->is_stalled = 0;
        }
    }
    return size ? result : 0;
}

enum {
    ZTRACE__ABOVE_FLOOR,
    ZTRACE__PAST_FLOOR /* the few bytes that make a trace whole */
};

/* Appends all of the bytes, or to a regular file none. Returns 0 or an error; -EDQUOT is the floor.
 */
ZTRACE__COLD int ztrace__append(ztrace__file *file, const void *bytes, size_t size, int floor) {
    int descriptor = ztrace__descriptor_of(file);
    if (descriptor < 0)
        return descriptor;
    if (floor == ZTRACE__ABOVE_FLOOR && file->status.is_regular) {
        if (file->status.size + size + ZTRACE__END_ROOM > ztrace__os_size_limit())
            return -EFBIG;
        if (ztrace__is_below_floor(descriptor, size))
            return -EDQUOT;
    }
    int error = ztrace__write_all(file, descriptor, (const uint8_t *)bytes, size);
    ZTRACE__STORE(&file->waiting_since, 0U);
    if (!error)
        file->status.size += size;
    else if (file->status.is_regular && ztrace__descriptor_of(file) == descriptor)
        ztrace__os_truncate(descriptor, file->status.size);
    return error;
}

/* Appends the bytes of `from` between two offsets. */
ZTRACE__SMALL int ztrace__append_file(ztrace__file *to, ztrace__file *from, uint64_t start,
                                      uint64_t end, uint8_t buffer[ZTRACE__SCRATCH_SIZE]) {
    int result = 0;
    while (start < end && result == 0) {
        int got = ztrace__descriptor_of(from);
        if (got >= 0)
            got = ztrace__os_read(got, buffer,
                                  (size_t)ZTRACE__MIN(end - start, (uint64_t)ZTRACE__SCRATCH_SIZE),
                                  start);
        if (got <= 0)
            return got ? got : -EIO;
        result = ztrace__append(to, buffer, (size_t)got, ZTRACE__ABOVE_FLOOR);
        start += (uint64_t)got;
    }
    return result;
}

#endif
