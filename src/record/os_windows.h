/* Windows: memory, clocks and facts about the process. It links with kernel32 alone.
 *
 * Text is UTF-8, and paths that come from the system get forward slashes. A guard keeps the
 * thread's last error; so does each function here that is called outside one. */
#ifndef ZTRACE__OS_WINDOWS_H
#define ZTRACE__OS_WINDOWS_H

#include "format/os_windows.h"

#include <intrin.h>

#define ZTRACE__UNTOUCHED_IS_FREE 0

/* Of ntdll, which no compiler links by default. Windows 8 and later have them all. */
static struct {
    LONG(WINAPI *wait)(const void *, const void *, SIZE_T, const LARGE_INTEGER *);
    void(WINAPI *wake)(const void *);
    LONG(WINAPI *query_thread)(HANDLE, int, void *, ULONG, ULONG *);
    LONG(WINAPI *query_process)(HANDLE, int, void *, ULONG, ULONG *);
    LONG(WINAPI *query_volume)(HANDLE, void *, void *, ULONG, int);
    BOOLEAN(WINAPI *is_shutting_down)(void);
    void(WINAPI *wall_time)(FILETIME *); /* of kernel32, but hidden from older targets */
    char program_path[ZTRACE__PATH_SIZE];
    int is_ready;
} ztrace__windows;

/* `count` may be -1 for a string. Leaves it empty if it does not fit. */
ZTRACE__FN ZTRACE__NOINLINE size_t ztrace__narrow(char *to, size_t size, const WCHAR *from,
                                                  int count) {
    int written = WideCharToMultiByte(CP_UTF8, 0, from, count, to, (int)size - 1, NULL, NULL);
    to[written] = 0;
    return strlen(to);
}

ZTRACE__FN void ztrace__narrow_path(char path[ZTRACE__PATH_SIZE], const WCHAR *from, DWORD count) {
    DWORD prefix = count > 6 && from[2] == '?' && from[5] == ':' ? 4 : 0; /* of a long path */
    ztrace__narrow(path, ZTRACE__PATH_SIZE, from + prefix,
                   count < ZTRACE__PATH_SIZE ? (int)(count - prefix) : 0);
    while ((path = strchr(path, '\\')) != NULL)
        *path = '/';
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__module_path(HMODULE module, char path[ZTRACE__PATH_SIZE]) {
    WCHAR wide[ZTRACE__PATH_SIZE];
    ztrace__narrow_path(path, wide, GetModuleFileNameW(module, wide, ZTRACE__PATH_SIZE));
}

ZTRACE__FN void ztrace__find_function(void *pointer, const WCHAR *library, const char *name) {
    FARPROC function = GetProcAddress(GetModuleHandleW(library), name);
    memcpy(pointer, &function, sizeof function);
}

/* At the first guard, which is at load time or earlier. */
ZTRACE__COLD void ztrace__meet_windows(void) {
    ztrace__find_function(&ztrace__windows.wait, L"ntdll", "RtlWaitOnAddress");
    ztrace__find_function(&ztrace__windows.wake, L"ntdll", "RtlWakeAddressSingle");
    ztrace__find_function(&ztrace__windows.query_thread, L"ntdll", "NtQueryInformationThread");
    ztrace__find_function(&ztrace__windows.query_process, L"ntdll", "NtQueryInformationProcess");
    ztrace__find_function(&ztrace__windows.query_volume, L"ntdll", "NtQueryVolumeInformationFile");
    ztrace__find_function(&ztrace__windows.is_shutting_down, L"ntdll", "RtlDllShutdownInProgress");
    ztrace__find_function(&ztrace__windows.wall_time, L"kernel32",
                          "GetSystemTimePreciseAsFileTime");
    ztrace__module_path(NULL, ztrace__windows.program_path);
    ZTRACE__RELEASE(&ztrace__windows.is_ready, 1);
}

/* There are no signals to block, and a guard keeps the last error in their place. */
typedef DWORD ztrace__signal_mask;

ZTRACE__FN void ztrace__os_block_signals(ztrace__signal_mask *before) {
    *before = GetLastError();
    if (!ZTRACE__ACQUIRE(&ztrace__windows.is_ready))
        ztrace__meet_windows();
}

ZTRACE__FN void ztrace__os_restore_signals(const ztrace__signal_mask *before) {
    SetLastError(*before);
}

/* Zeroed memory, or NULL. It counts against the commit limit at once, and takes pages when used. */
ZTRACE__FN ZTRACE__NOINLINE void *ztrace__os_reserve(size_t size) {
    DWORD saved = GetLastError();
    void *memory = VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
    SetLastError(saved);
    return memory;
}

ZTRACE__FN void *ztrace__os_reserve_unforked(size_t size) {
    return ztrace__os_reserve(size);
}

/* Reserved memory, or a view of a file. */
ZTRACE__FN void ztrace__os_release(void *memory, size_t size) {
    MEMORY_BASIC_INFORMATION region;
    (void)size;
    if (VirtualQuery(memory, &region, sizeof region) && region.Type == MEM_MAPPED)
        UnmapViewOfFile(memory);
    else
        VirtualFree(memory, 0, MEM_RELEASE);
}

ZTRACE__FN uint64_t ztrace__os_wall(void) {
    FILETIME now;
    ztrace__windows.wall_time(&now);
    return ztrace__unix_ns(now);
}

/* It says that it runs at one rate in every power state. */
ZTRACE__FN int ztrace__os_trusts_counter(void) {
    int registers[4];
    __cpuid(registers, (int)0x80000007U);
    return registers[3] >> 8 & 1;
}

ZTRACE__FN uint32_t ztrace__os_pid(void) {
    return GetCurrentProcessId();
}

ZTRACE__FN uint32_t ztrace__os_parent_pid(void) {
    uintptr_t basics[6] = {0}; /* PROCESS_BASIC_INFORMATION */
    ztrace__windows.query_process(GetCurrentProcess(), 0, basics, sizeof basics, NULL);
    return (uint32_t)basics[5];
}

ZTRACE__FN uint64_t ztrace__os_process_age(void) {
    FILETIME began, unused;
    if (!GetProcessTimes(GetCurrentProcess(), &began, &unused, &unused, &unused))
        return 0;
    uint64_t now = ztrace__os_wall();
    return now - ZTRACE__MIN(ztrace__unix_ns(began), now);
}

ZTRACE__FN int ztrace__os_is_privileged(void) {
    return 0;
}

/* Without its folder and ".exe". */
ZTRACE__FN ztrace__text ztrace__os_program_name(void) {
    const char *slash = strrchr(ztrace__windows.program_path, '/');
    ztrace__text name = ztrace__string(slash ? slash + 1 : "");
    if (name.size > 4 && ztrace__find_word(ztrace__after(name, name.size - 4), ".exe") == 0)
        name.size -= 4;
    return name;
}

ZTRACE__FN void ztrace__os_put_host(ztrace__out *out) {
    WCHAR wide[64];
    char name[3 * ZTRACE__COUNT(wide)];
    DWORD count = ZTRACE__COUNT(wide);
    if (GetComputerNameExW(ComputerNameDnsHostname, wide, &count))
        ztrace__put_bytes(out, name, ztrace__narrow(name, sizeof name, wide, (int)count));
}

/* The host and the minute in which it started. Runs that disagree on that are lined up by the wall
 * clock, as those of two machines are. */
ZTRACE__FN ztrace__text ztrace__os_boot_id(char buffer[64]) {
    ztrace__out out = ztrace__out_to(buffer, 64);
    ztrace__put_decimal(&out, (ztrace__os_wall() - ztrace__os_monotonic()) / ZTRACE__SECOND / 60,
                        1);
    ztrace__put_string(&out, "@");
    ztrace__os_put_host(&out);
    return ztrace__written(&out, buffer);
}

/* Leaves it empty if it is not known. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__os_directory(char path[ZTRACE__PATH_SIZE]) {
    WCHAR wide[ZTRACE__PATH_SIZE];
    ztrace__narrow_path(path, wide, GetCurrentDirectoryW(ZTRACE__PATH_SIZE, wide));
}

ZTRACE__FN int ztrace__os_is_absolute(const char *path) {
    return path[0] == '/' || path[0] == '\\' || (path[0] && path[1] == ':');
}

/* Good until the next call. One that is too long for any setting reads as a row of dots. */
ZTRACE__FN const char *ztrace__os_variable(const char *name) {
    static WCHAR wide[ZTRACE__PATH_SIZE + 2];
    static char value[3 * ZTRACE__COUNT(wide)];
    WCHAR wide_name[64];
    DWORD saved = GetLastError();
    MultiByteToWideChar(CP_UTF8, 0, name, -1, wide_name, ZTRACE__COUNT(wide_name));
    DWORD count = GetEnvironmentVariableW(wide_name, wide, ZTRACE__COUNT(wide));
    if (count < ZTRACE__COUNT(wide))
        ztrace__narrow(value, sizeof value, wide, (int)count);
    else
        memset(value, '.', sizeof value - 1);
    SetLastError(saved);
    return value;
}

#endif
