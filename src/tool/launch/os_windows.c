#include "tool/launch/os.h"

#ifdef _WIN32

#include "tool/base/buffer.h"
#include "tool/base/os.h"
#include "tool/base/os_windows.h"

#include <stdlib.h>

void os_set_variable(const char *name, const char *value) {
    SetEnvironmentVariableA(name, value);
}

char *os_arrange_preload(bool with_hooks) {
    (void)with_hooks;
    return format_text("this system cannot sample");
}

char *os_make_unique_folder(const char *prefix) {
    for (DWORD number = GetCurrentProcessId();; number++) {
        char *name = format_text("%s%lu", prefix, number);
        if (windows_check(CreateDirectoryA(name, NULL)))
            return name;
        free(name);
        if (errno != EEXIST)
            return NULL;
    }
}

bool os_make_folder(const char *path) {
    return windows_check(CreateDirectoryA(path, NULL)) || os_file_type(path) == FILE_FOLDER;
}

bool os_remove_folder(const char *path) {
    return windows_check(RemoveDirectoryA(path));
}

/* The console sends its Ctrl-C to the program too, whose end we wait for. */
static BOOL WINAPI outlast(DWORD event) {
    return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

int os_run_program(const char *const *arguments, uint32_t *pid) {
    HANDLE process = windows_start(NULL, arguments, NULL);
    *pid = process ? GetProcessId(process) : 0;
    if (!process)
        return errno == ENOENT ? 127 : 126;
    SetConsoleCtrlHandler(outlast, TRUE);
    DWORD status = windows_wait(process);
    SetConsoleCtrlHandler(outlast, FALSE);
    return (int)status;
}

#endif
