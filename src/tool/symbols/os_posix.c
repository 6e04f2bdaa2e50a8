#include "tool/symbols/os.h"

#ifndef _WIN32

#include "tool/base/alloc.h"
#include "tool/base/buffer.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
extern char **environ;
#endif

void os_touch(const char *path) {
    utimensat(AT_FDCWD, path, NULL, 0);
}

char *os_cache_home(void) {
    const char *chosen = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (chosen && chosen[0] == '/')
        return copy_text(chosen);
    return home && home[0] == '/' ? format_text("%s/.cache", home) : NULL;
}

void os_make_private_folders(const char *path) {
    char *copy = format_text("%s/", path);
    for (char *slash = strchr(copy + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(copy, 0700);
        *slash = '/';
    }
    free(copy);
}

intptr_t os_start_filter(const char *const *arguments, FILE *input, FILE *output) {
    posix_spawn_file_actions_t actions;
    pid_t child;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return -1;
    bool failed =
        posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO) ||
        posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0) ||
        posix_spawnp(&child, arguments[0], &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failed ? -1 : child;
}

bool os_filter_succeeded(intptr_t filter) {
    int status = 0;
    while (waitpid((pid_t)filter, &status, 0) < 0)
        if (errno != EINTR)
            return errno == ECHILD; /* SIGCHLD is ignored: it has ended, and its output tells how */
    return status == 0;
}

bool os_has_program(const char *name) {
    const char *folders = getenv("PATH");
    bool found = false;
    for (const char *at = folders ? folders : "/usr/bin:/bin"; *at && !found; at += *at == ':') {
        size_t length = strcspn(at, ":");
        char *path = format_text("%.*s/%s", (int)length, at, name);
        found = access(path, X_OK) == 0;
        free(path);
        at += length;
    }
    return found;
}

#endif
