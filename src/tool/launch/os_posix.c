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
#define HOOKS_NAME "libztrace-hooks.so"

#ifdef __APPLE__
extern char **environ;
#endif

static const int relayed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
static volatile pid_t child;
static volatile bool leads_session;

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
    extend_variable("LD_PRELOAD", has_space ? strrchr(library, '/') + 1 : library, true);
    *strrchr(library, '/') = '\0';
    if (has_space)
        extend_variable("LD_LIBRARY_PATH", library, false);
    return NULL;
}

static char *find_and_preload(const char *name) {
    char *folder = os_real_path("/proc/self/exe");
    *strrchr(folder, '/') = '\0';
    char *beside = format_text("%s/%s", folder, name),
         *installed = format_text("%s/../lib/%s", folder, name);
    char *library = os_real_path(os_file_type(beside) == FILE_REGULAR ? beside : installed);
    char *problem = os_file_type(library) == FILE_REGULAR
                        ? preload(library)
                        : format_text("%s is neither in %s nor in ../lib", name, folder);
    free(folder);
    free(beside);
    free(installed);
    free(library);
    return problem;
}

/* The hooks come first, as they look for libc's functions behind the other library. */
char *os_arrange_preload(bool with_hooks) {
    char *problem = find_and_preload(PRELOAD_NAME);
    /* AddressSanitizer otherwise refuses to run behind a preloaded library. */
    extend_variable("ASAN_OPTIONS", "verify_asan_link_order=0", true);
    return problem || !with_hooks ? problem : find_and_preload(HOOKS_NAME);
}
#else
char *os_arrange_preload(bool with_hooks) {
    (void)with_hooks;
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

/* What the terminal sends, or the program sends to its group, has reached the program already; but
 * a hang-up goes to the session's leader alone. A sender outside our container has no pid. */
static void relay(int signal, siginfo_t *details, void *context) {
    int saved = errno;
    bool is_ours_alone = details->si_pid || details->si_code == SI_USER
                             ? details->si_pid != child
                             : signal == SIGHUP && leads_session;
    (void)context;
    if (child && is_ours_alone)
        kill(child, signal);
    errno = saved;
}

/* The program starts with our mask, and ignores what we were told to. */
static int start(const char *const *arguments, struct sigaction *before) {
    struct sigaction relaying = {.sa_sigaction = relay, .sa_flags = SA_SIGINFO | SA_RESTART};
    posix_spawnattr_t attributes;
    sigset_t all, mask;
    pid_t started = 0;
    leads_session = getsid(0) == getpid();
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
