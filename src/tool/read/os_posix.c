#include "tool/read/os.h"

#ifndef _WIN32

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A folder of traces can hold more files than the usual soft limit allows. */
static bool allow_more_files(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max / 2 > limit.rlim_cur ? limit.rlim_cur * 2 : limit.rlim_max;
    return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

intptr_t os_open_to_read(const char *path) {
    int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, file = open(path, flags);
    if (file < 0 && errno == EMFILE && allow_more_files())
        file = open(path, flags);
    return file;
}

void os_close_file(intptr_t file) {
    close((int)file);
}

intptr_t os_file_of(FILE *stream) {
    return fileno(stream);
}

uint64_t os_size_of_file(intptr_t file) {
    struct stat status;
    return fstat((int)file, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool os_read_at(intptr_t file, uint64_t offset, void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t got = pread((int)file, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return false;
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

intptr_t os_take_turn(const char *path) {
    intptr_t file = os_open_to_read(path);
    flock((int)file, LOCK_EX);
    return file;
}

bool os_writer_is_alive(intptr_t file) {
    if (flock((int)file, LOCK_SH | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    flock((int)file, LOCK_UN);
    return false;
}

#endif
