#include "tool/base/os.h"

#ifdef _WIN32

#include "tool/base/alloc.h"
#include "tool/base/buffer.h"
#include "tool/base/os_windows.h"
#include "tool/base/text.h"

#include <ctype.h>
#include <direct.h>
#include <fcntl.h>
#include <io.h>

enum {
    LONGEST_PATH = 3 * 32768
};

int _dowildcard = -1; /* has the C runtime expand app-*.ztrace, which Windows's shells do not */

static UINT earlier_code_page;

static void restore_console(void) {
    fflush(stdout);
    SetConsoleOutputCP(earlier_code_page);
}

__attribute__((constructor)) static void prepare_console(void) {
    earlier_code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8))
        atexit(restore_console);
    os_set_binary(stdout);
    os_set_binary(stderr);
}

bool windows_check(BOOL succeeded) {
    if (!succeeded)
        errno = -ztrace__last_errno();
    return succeeded;
}

static char *in_plain_form(char *path) {
    for (char *at = path; *at; at++)
        *at = *at == '\\' ? '/' : (char)tolower((unsigned char)*at);
    return path;
}

/* Windows signs in to any server that a path names, and a trace may name any. A path that begins
 * //?/, //./ or /?? can lead anywhere, so the user must have typed all of it. */
static bool is_on_unnamed_server(const char *path) {
    char *start = in_plain_form(copy_text(path));
    bool is_unnamed = text_starts_with(start, "//") || text_starts_with(start, "/??");
    if (is_unnamed) {
        char *folder = _getcwd(NULL, 0), *slash = strchr(start + 2, '/');
        char *named = in_plain_form(format_text("%s %s", GetCommandLineA(), folder ? folder : ""));
        if (slash && !strchr("?./", start[2]))
            slash[1] = '\0';
        is_unnamed = !strstr(named, start);
        free(named);
        free(folder);
    }
    free(start);
    return is_unnamed;
}

HANDLE windows_open(const char *path, DWORD access, DWORD creation, DWORD flags) {
    if (is_on_unnamed_server(path)) {
        errno = EACCES;
        return INVALID_HANDLE_VALUE;
    }
    HANDLE file = CreateFileA(path, access, ZTRACE__SHARE_ALL, NULL, creation, flags, NULL);
    windows_check(file != INVALID_HANDLE_VALUE);
    return file;
}

static HANDLE open_to_inspect(const char *path) {
    if (ztrace__names_pipe(path)) {
        errno = ENODEV;
        return INVALID_HANDLE_VALUE;
    }
    return windows_open(path, 0, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

bool windows_inspect(const char *path, BY_HANDLE_FILE_INFORMATION *details) {
    HANDLE file = open_to_inspect(path);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    bool known = GetFileType(file) == FILE_TYPE_DISK && GetFileInformationByHandle(file, details);
    CloseHandle(file);
    errno = known ? errno : ENODEV;
    return known;
}

/* Backslashes count double only before a quote. */
static void add_argument(struct buffer *line, const char *argument) {
    buffer_char(line, '"');
    for (const char *at = argument; *at; at++) {
        char after = at[strspn(at, "\\")];
        if (after == '"' || !after)
            buffer_char(line, '\\');
        buffer_char(line, *at);
    }
    buffer_add(line, "\" ", 2);
}

HANDLE windows_start(const char *path, const char *const *arguments, const HANDLE *streams) {
    STARTUPINFOA start = {.cb = sizeof start, .dwFlags = streams ? STARTF_USESTDHANDLES : 0};
    HANDLE *places[] = {&start.hStdInput, &start.hStdOutput, &start.hStdError};
    PROCESS_INFORMATION started = {0};
    struct buffer line = {0};
    for (; *arguments; arguments++)
        add_argument(&line, *arguments);
    for (size_t i = 0; streams && i < ZTRACE__COUNT(places); i++)
        SetHandleInformation(*places[i] = streams[i], HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    if (windows_check(CreateProcessA(path, buffer_string(&line), NULL, NULL, TRUE, 0, NULL, NULL,
                                     &start, &started)))
        CloseHandle(started.hThread);
    buffer_free(&line);
    return started.hProcess;
}

DWORD windows_wait(HANDLE process) {
    DWORD status = 1;
    WaitForSingleObject(process, INFINITE);
    GetExitCodeProcess(process, &status);
    CloseHandle(process);
    return status;
}

int64_t os_now(void) {
    return (int64_t)ztrace__os_monotonic();
}

void os_sleep(int64_t ns) {
    Sleep((DWORD)((ns + 999999) / 1000000));
}

unsigned os_core_count(void) {
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    return allowed ? (unsigned)__builtin_popcountll(allowed)
                   : GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

size_t os_terminal_width(FILE *stream) {
    HANDLE console = (HANDLE)_get_osfhandle(_fileno(stream));
    CONSOLE_SCREEN_BUFFER_INFO screen;
    DWORD mode;
    if (!GetConsoleMode(console, &mode) || !GetConsoleScreenBufferInfo(console, &screen) ||
        !SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING))
        return 0;
    return (size_t)(screen.srWindow.Right - screen.srWindow.Left + 1);
}

void os_set_binary(FILE *stream) {
    _setmode(_fileno(stream), _O_BINARY);
}

enum file_type os_file_type(const char *path) {
    BY_HANDLE_FILE_INFORMATION details;
    if (!windows_inspect(path, &details))
        return errno == ENODEV ? FILE_SPECIAL : FILE_MISSING;
    return details.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? FILE_FOLDER : FILE_REGULAR;
}

bool os_file_stamp(const char *path, struct file_stamp *stamp) {
    BY_HANDLE_FILE_INFORMATION details;
    if (!windows_inspect(path, &details) || (details.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY))
        return false;
    stamp->size = (uint64_t)details.nFileSizeHigh << 32 | details.nFileSizeLow;
    stamp->time = ztrace__unix_ns(details.ftLastWriteTime);
    return true;
}

bool os_same_file(const char *a, const char *b) {
    BY_HANDLE_FILE_INFORMATION first, second;
    return windows_inspect(a, &first) && windows_inspect(b, &second) &&
           first.dwVolumeSerialNumber == second.dwVolumeSerialNumber &&
           first.nFileIndexHigh == second.nFileIndexHigh &&
           first.nFileIndexLow == second.nFileIndexLow;
}

/* The system's answer begins with a mark. A network drive keeps its letter. */
char *os_real_path(const char *path) {
    char *found = allocate(LONGEST_PATH, 1);
    HANDLE file = open_to_inspect(path);
    if (file != INVALID_HANDLE_VALUE) {
        GetFinalPathNameByHandleA(file, found, LONGEST_PATH - 1, 0);
        CloseHandle(file);
    }
    bool is_remote = text_starts_with(found, "\\\\?\\UNC\\");
    if (is_remote)
        GetFullPathNameA(path, LONGEST_PATH, found, NULL);
    for (char *at = found; (at = strchr(at, '\\'));)
        *at = '/';
    char *real = copy_text(is_remote ? found : *found ? found + strlen("//?/") : path);
    free(found);
    return real;
}

/* The "A" functions have no room for a long name in UTF-8. */
void os_each_file_in(const char *folder, void (*visit)(void *context, const char *path),
                     void *context) {
    WIN32_FIND_DATAW entry;
    char name[3 * MAX_PATH], *pattern = format_text("%s/*", folder);
    int size = (int)strlen(pattern) + 1;
    WCHAR *wide = allocate((size_t)size, sizeof *wide);
    MultiByteToWideChar(CP_UTF8, 0, pattern, size, wide, size);
    HANDLE listing = FindFirstFileW(wide, &entry);
    free(wide);
    free(pattern);
    if (listing == INVALID_HANDLE_VALUE)
        return;
    do {
        WideCharToMultiByte(CP_UTF8, 0, entry.cFileName, -1, name, sizeof name, NULL, NULL);
        char *path = format_text("%s/%s", folder, name);
        visit(context, path);
        free(path);
    } while (FindNextFileW(listing, &entry));
    FindClose(listing);
}

static FILE *open_stream(const char *path, DWORD creation, DWORD flags) {
    HANDLE file = windows_open(path, GENERIC_READ | GENERIC_WRITE, creation, flags);
    return file == INVALID_HANDLE_VALUE
               ? NULL
               : _fdopen(_open_osfhandle((intptr_t)file, _O_BINARY), "w+b");
}

static FILE *create_beside(const char *path, char **name, DWORD flags) {
    static _Atomic unsigned attempt;
    for (;; free(*name)) {
        *name = format_text("%.*s.ztrace-%lu-%u.part", (int)(path_base_name(path) - path), path,
                            GetCurrentProcessId(), attempt++);
        FILE *file = open_stream(*name, CREATE_NEW, flags);
        if (file || errno != EEXIST)
            return file;
    }
}

FILE *os_create_beside(const char *path, char **name) {
    return create_beside(path, name, 0);
}

static bool move(const char *from, const char *to) {
    return windows_check(MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING));
}

/* A file that someone has open, such as the viewer, cannot be replaced, but can make way. */
bool os_replace(const char *from, const char *to) {
    if (move(from, to))
        return true;
    if (errno != EACCES ||
        (GetFileAttributesA(to) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_READONLY)))
        return false;
    char *aside = format_text("%s.gone-%lu", to, GetCurrentProcessId());
    bool made_way = move(to, aside), is_done = made_way && move(from, to);
    if (is_done)
        DeleteFileA(aside);
    else if (made_way)
        MoveFileExA(aside, to, 0);
    free(aside);
    return is_done;
}

FILE *os_open_to_update(const char *path) {
    return open_stream(path, OPEN_EXISTING, 0);
}

/* tmpfile would try the root of the drive. */
FILE *os_temporary_file(void) {
    char folder[3 * (MAX_PATH + 1)] = "", *name;
    GetTempPathA(sizeof folder, folder);
    FILE *file = create_beside(folder, &name, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE);
    free(name);
    return file;
}

#endif
