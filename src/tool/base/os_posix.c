#include "tool/base/os.h"

#ifndef _WIN32

#include "tool/base/alloc.h"
#include "tool/base/buffer.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

int64_t os_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

void os_sleep(int64_t ns) {
    nanosleep(&(struct timespec){(time_t)(ns / 1000000000), (long)(ns % 1000000000)}, NULL);
}

unsigned os_core_count(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (unsigned)CPU_COUNT(&allowed);
#endif
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (unsigned)count : 1;
}

size_t os_terminal_width(FILE *stream) {
    const char *kind = getenv("TERM");
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) != 0 || (kind && strcmp(kind, "dumb") == 0))
        return 0;
    return size.ws_col ? size.ws_col : 80;
}

void os_set_binary(FILE *stream) {
    (void)stream;
}

enum file_type os_file_type(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FILE_MISSING;
    if (S_ISREG(status.st_mode))
        return FILE_REGULAR;
    return S_ISDIR(status.st_mode) ? FILE_FOLDER : FILE_SPECIAL;
}

bool os_file_stamp(const char *path, struct file_stamp *stamp) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    stamp->size = (uint64_t)status.st_size;
    stamp->time = (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec;
    return true;
}

bool os_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

char *os_real_path(const char *path) {
    char *real = realpath(path, NULL);
    return real ? real : copy_text(path);
}

void os_each_file_in(const char *folder, void (*visit)(void *context, const char *path),
                     void *context) {
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        char *path = format_text("%s/%s", folder, entry->d_name);
        visit(context, path);
        free(path);
    }
    closedir(listing);
}

FILE *os_create_beside(const char *path, char **name) {
    const char *slash = strrchr(path, '/');
    struct stat old;
    bool replaces = stat(path, &old) == 0;
    mode_t mode = replaces ? old.st_mode & 0777 : 0666;
    for (unsigned attempt = 0;; attempt++) {
        *name = format_text("%.*s.ztrace-%ld-%u.part", slash ? (int)(slash + 1 - path) : 0, path,
                            (long)getpid(), attempt);
        int descriptor = open(*name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (descriptor >= 0 && replaces)
            fchmod(descriptor, mode); /* open takes the umask off */
        if (descriptor >= 0)
            return fdopen(descriptor, "w+b");
        if (errno != EEXIST)
            return NULL;
        free(*name);
    }
}

bool os_replace(const char *from, const char *to) {
    return rename(from, to) == 0;
}

FILE *os_open_to_update(const char *path) {
    return fopen(path, "r+b");
}

FILE *os_temporary_file(void) {
    return tmpfile();
}

#endif
