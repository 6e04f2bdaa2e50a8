#include "tool/symbols/os.h"

#ifdef _WIN32

#include "tool/base/alloc.h"
#include "tool/base/buffer.h"
#include "tool/base/os.h"
#include "tool/base/os_windows.h"
#include "tool/base/text.h"

#include <io.h>

void os_touch(const char *path) {
    HANDLE file = windows_open(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, 0);
    FILETIME now;
    if (file == INVALID_HANDLE_VALUE)
        return;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, &now, &now);
    CloseHandle(file);
}

char *os_cache_home(void) {
    const char *folder = getenv("LOCALAPPDATA");
    return folder && path_is_absolute(folder) ? copy_text(folder) : NULL;
}

/* They inherit the rights of the user's own folder. */
void os_make_private_folders(const char *path) {
    for (size_t length = 1; length <= strlen(path); length++) {
        char *folder = strchr("/\\", path[length]) ? copy_bytes(path, length) : NULL;
        if (folder)
            CreateDirectoryA(folder, NULL);
        free(folder);
    }
}

/* Only PATH counts: the system would also look in the working folder, which may be a stranger's. */
static bool find_program(const char *name, char path[3 * MAX_PATH]) {
    const char *folders = getenv("PATH");
    DWORD size = folders ? SearchPathA(folders, name, ".exe", 3 * MAX_PATH, path, NULL) : 0;
    return size && size < 3 * MAX_PATH;
}

intptr_t os_start_filter(const char *const *arguments, FILE *input, FILE *output) {
    char path[3 * MAX_PATH];
    if (!find_program(arguments[0], path))
        return -1;
    HANDLE streams[] = {(HANDLE)_get_osfhandle(_fileno(input)),
                        (HANDLE)_get_osfhandle(_fileno(output)),
                        windows_open("NUL", GENERIC_WRITE, OPEN_EXISTING, 0)};
    HANDLE process = windows_start(path, arguments, streams);
    CloseHandle(streams[2]);
    return process ? (intptr_t)process : -1;
}

bool os_filter_succeeded(intptr_t filter) {
    return windows_wait((HANDLE)filter) == 0;
}

bool os_has_program(const char *name) {
    char path[3 * MAX_PATH];
    return find_program(name, path);
}

#endif
