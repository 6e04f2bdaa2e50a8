/* Removes an unfinished output however the tool ends. */
#include "format/compiler.h"
#include "tool/base/os.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static const char *_Atomic doomed_path;

static void remove_doomed(void) {
    const char *path = doomed_path;
    if (path)
        unlink(path);
}

#ifdef _WIN32
#include "tool/base/os_windows.h"

static BOOL WINAPI remove_and_pass_on(DWORD event) {
    (void)event;
    remove_doomed();
    return FALSE;
}

static void watch_signals(void) {
    SetConsoleCtrlHandler(remove_and_pass_on, TRUE);
}
#else
static void remove_and_die(int number) {
    remove_doomed();
    raise(number);
}

static void watch_signals(void) {
    static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    struct sigaction action = {.sa_handler = remove_and_die, .sa_flags = (int)SA_RESETHAND}, old;
    for (size_t i = 0; i < ZTRACE__COUNT(fatal_signals); i++)
        if (sigaction(fatal_signals[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &action, NULL);
}
#endif

void os_remove_at_exit(const char *path) {
    static bool watching;
    doomed_path = path;
    if (path && !watching) {
        watching = true;
        atexit(remove_doomed);
        watch_signals();
    }
}
