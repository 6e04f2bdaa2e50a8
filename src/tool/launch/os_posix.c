#include "tool/launch/os.h"

#ifndef _WIN32

#include "tool/base/buffer.h"
#include "tool/base/os.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define PRELOAD_NAME "libztrace-preload.so"

#ifdef __APPLE__
extern char **environ;
#endif

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
static volatile pid_t child;

void os_set_variable(const char *name, const char *value) {
    setenv(name, value, 1);
}

#ifdef __linux__
static void extend_variable(const char *name, const char *value, bool goes_first) {
    const char *old = getenv(name);
    char *joined = !old || !*old ? format_text("%s", value)
                   : goes_first  ? format_text("%s:%s", value, old)
                                 : format_text("%s:%s", old, value);
    os_set_variable(name, joined);
    free(joined);
}

/* The loader splits LD_PRELOAD at spaces too, but not LD_LIBRARY_PATH. */
static char *preload(char *library) {
    bool has_space = strchr(library, ' ') != NULL;
    if (strpbrk(library, ":;"))
        return format_text("the loader cannot take a path with : or ; in it, as %s", library);
    extend_variable("LD_PRELOAD", has_space ? PRELOAD_NAME : library, true);
    *strrchr(library, '/') = '\0';
    if (has_space)
        extend_variable("LD_LIBRARY_PATH", library, false);
    /* AddressSanitizer otherwise refuses to run behind a preloaded library. */
    extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    return NULL;
}

char *os_arrange_preload(void) {
    char *folder = os_real_path("/proc/self/exe");
    *strrchr(folder, '/') = '\0';
    char *beside = format_text("%s/" PRELOAD_NAME, folder),
         *installed = format_text("%s/../lib/" PRELOAD_NAME, folder);
    char *library = os_real_path(os_file_type(beside) == FILE_REGULAR ? beside : installed);
    char *problem = os_file_type(library) == FILE_REGULAR
                        ? preload(library)
                        : format_text(PRELOAD_NAME " is neither in %s nor in ../lib", folder);
    free(folder);
    free(beside);
    free(installed);
    free(library);
    return problem;
}
#else
char *os_arrange_preload(void) {
    return format_text("this system cannot sample");
}
#endif

char *os_make_unique_folder(const char *prefix) {
    char *name = format_text("%sXXXXXX", prefix);
    if (mkdtemp(name))
        return name;
    free(name);
    return NULL;
}

bool os_make_folder(const char *path) {
    return mkdir(path, 0777) == 0 || os_file_type(path) == FILE_FOLDER;
}

bool os_remove_folder(const char *path) {
    return rmdir(path) == 0;
}

/* What the terminal sends, or the program sends to its group, has reached the program already. */
static void relay(int signal, siginfo_t *details, void *context) {
    int saved = errno;
    (void)context;
    if (child && details->si_pid && details->si_pid != child)
        kill(child, signal);
    errno = saved;
}

/* The program starts with our mask, and ignores what we were told to. */
static int start(const char *const *arguments, struct sigaction *before) {
    struct sigaction relaying = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    posix_spawnattr_t attributes;
    sigset_t all, mask;
    pid_t started = 0;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &mask);
    for (size_t i = 0; i < ZTRACE__COUNT(relayed); i++)
        if (sigaction(relayed[i], NULL, &before[i]) == 0 && before[i].sa_handler != SIG_IGN)
            sigaction(relayed[i], &relaying, NULL);
    signal(SIGCHLD, SIG_DFL);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &mask);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int error =
        posix_spawnp(&started, arguments[0], NULL, &attributes, (char *const *)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    child = error ? 0 : started;
    sigprocmask(SIG_SETMASK, &mask, NULL);
    return error;
}

int os_run_program(const char *const *arguments, uint32_t *pid) {
    struct sigaction before[ZTRACE__COUNT(relayed)];
    int status = 0, error = start(arguments, before);
    *pid = (uint32_t)child;
    while (!error && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    child = 0;
    for (size_t i = 0; i < ZTRACE__COUNT(relayed); i++)
        sigaction(relayed[i], &before[i], NULL);
    /* The symbolizer, which we may run next, is not to be recorded. */
    unsetenv("LD_PRELOAD");
    errno = error;
    if (error)
        return error == ENOENT ? 127 : 126;
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

#endif
