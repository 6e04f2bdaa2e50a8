/* The traced program of tests/full/windows_test.c: PROGRAM MODE [ARGUMENT] */
#include "ztrace.h"

#if defined(_WINDOWS_) && !defined(ZTRACE_IMPLEMENTATION)
#error "the declarations have brought in <windows.h>"
#endif

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(99)))
#define APART __declspec(noinline) static

enum {
    BACKLOG = 100000,
    THREADS = 40
};

static const char *argument;
static volatile int calls;

static void work(long zones) {
    while (zones--) {
        ZONE("work");
        ZONE_END();
    }
}

static void find(void *pointer, HMODULE library, const char *name) {
    FARPROC function = GetProcAddress(library, name);
    EXPECT(function);
    memcpy(pointer, &function, sizeof function);
}

static HANDLE start_thread(LPTHREAD_START_ROUTINE body) {
    HANDLE thread = CreateThread(NULL, 0, body, NULL, 0, NULL);
    EXPECT(thread);
    return thread;
}

static DWORD WINAPI named_worker(void *unused) {
    HRESULT(WINAPI * describe)(HANDLE, const WCHAR *);
    find(&describe, GetModuleHandleA("kernelbase"), "SetThreadDescription");
    work(BACKLOG / 10);
    describe(GetCurrentThread(), L"w\u00f6rker");
    return unused != NULL;
}

static void ordinary(void) {
    SetLastError(1234);
    errno = EDOM;
    ZONE("outer", ZTRACE_STACK);
    work(3 * BACKLOG);
    ZTRACE_MESSAGE("%ld %lu %s", -5L, 4000000000UL, "text");
    ZTRACE_PLOT("level", 2.5);
    EXPECT(GetLastError() == 1234 && errno == EDOM);
    for (int i = 0; i < THREADS; i += 2) {
        HANDLE pair[] = {start_thread(named_worker), start_thread(named_worker)};
        WaitForMultipleObjects(2, pair, TRUE, INFINITE);
    }
    ZONE_END();
}

static void timed(void) {
    LARGE_INTEGER before, after, rate;
    work(1);
    QueryPerformanceCounter(&before);
    ZONE("sleep");
    Sleep(100);
    ZONE_END();
    QueryPerformanceCounter(&after);
    QueryPerformanceFrequency(&rate);
    printf("%.0f", (double)(after.QuadPart - before.QuadPart) * 1e9 / (double)rate.QuadPart);
}

APART void inner(void) {
    ZONE("deep", ZTRACE_STACK);
    printf("%d", __LINE__ - 1);
    ZONE_END();
}

APART void middle(void) {
    inner();
    calls++;
}

static void stacks(void) {
    middle();
    calls++;
}

APART void fault(volatile int *place) {
    *place = 1;
}

APART int recurse(volatile char *outer) {
    volatile char room[512];
    room[0] = outer ? outer[0] : 0;
    return calls < 0 ? 0 : recurse(room) + room[1];
}

static void ending(void) {
    static volatile int *volatile nowhere = (volatile int *)16;
    SetErrorMode(SEM_NOGPFAULTERRORBOX);
    ZONE("open");
    work(3 * BACKLOG + 7);
    if (strcmp(argument, "kill") == 0)
        TerminateProcess(GetCurrentProcess(), 9);
    if (strcmp(argument, "fault") == 0)
        fault(nowhere);
    if (strcmp(argument, "overflow") == 0)
        calls = recurse(NULL);
    if (strcmp(argument, "abort") == 0)
        abort();
    ExitProcess(4);
}

static void restart(void) {
    ztrace_config config = {0};
    config.file = "t.ztrace";
    work(1);
    EXPECT(ztrace_start(&config) == 0);
    work(BACKLOG);
    EXPECT(ztrace_snapshot("snapshot.ztrace") == 0);
    ztrace_stop();
    EXPECT(GetFileAttributesA("t.ztrace.live") == INVALID_FILE_ATTRIBUTES);
    config.file = "t-again.ztrace";
    EXPECT(ztrace_start(&config) == 0);
    work(5);
}

static void plugin(void) {
    void (*in_plugin)(long);
    ZONE("host");
    for (int i = 0; i < 2; i++) {
        HMODULE library = LoadLibraryA(argument);
        find(&in_plugin, library, "in_plugin");
        in_plugin(BACKLOG);
        EXPECT(FreeLibrary(library));
    }
    ZONE_END();
    printf("%s", GetModuleHandleA(argument) ? "loaded" : "unloaded");
}

static DWORD WINAPI flush_for_ever(void *unused) {
    for (; calls >= 0; calls++) {
        work(1000);
        ztrace_flush();
    }
    return unused != NULL;
}

static void exit_while_busy(void) {
    start_thread(flush_for_ever);
    while (calls < 20)
        Sleep(1);
    ZONE("last");
    ZONE_END();
}

static void main_leaves(void) {
    work(BACKLOG);
    ExitThread(0);
}

static void WINAPI outlive_first_fiber(void *first) {
    ztrace_fiber_enter(ztrace_fiber("job"));
    DeleteFiber(first);
    work(1);
    exit(0);
}

static void fibers(void) {
    ZONE("before");
    ZONE_END();
    SwitchToFiber(CreateFiber(0, outlive_first_fiber, ConvertThreadToFiber(NULL)));
}

/* As a DllMain does that waits for one of the tracer's locks. */
static DWORD WINAPI hold_loader_lock(void *unused) {
    LONG(WINAPI * lock)(ULONG, ULONG *, ULONG_PTR *);
    LONG(WINAPI * unlock)(ULONG, ULONG_PTR);
    ULONG_PTR cookie;
    find(&lock, GetModuleHandleA("ntdll"), "LdrLockLoaderLock");
    find(&unlock, GetModuleHandleA("ntdll"), "LdrUnlockLoaderLock");
    EXPECT(lock(0, NULL, &cookie) == 0);
    for (calls = 1; calls == 1;)
        Sleep(1);
    unlock(0, cookie);
    return unused != NULL;
}

static void while_loading(void) {
    start_thread(hold_loader_lock);
    while (!calls)
        Sleep(1);
    work(1);
    calls = 2;
}

static HANDLE start_program(const char *line) {
    STARTUPINFOA start = {.cb = sizeof start};
    PROCESS_INFORMATION started;
    EXPECT(CreateProcessA(NULL, (char *)line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &started));
    return started.hProcess;
}

/* Runs a command, and copies to "piped" what the pipe's first client writes. */
static void reading_pipe(void) {
    HANDLE pipe = CreateNamedPipeA("\\\\.\\pipe\\t", PIPE_ACCESS_INBOUND, 0, 1, 0, 0, 0, NULL);
    FILE *copy = fopen("piped", "wb");
    char bytes[4096];
    HANDLE writer = start_program(argument);
    ConnectNamedPipe(pipe, NULL);
    for (DWORD got; ReadFile(pipe, bytes, sizeof bytes, &got, NULL);)
        fwrite(bytes, 1, got, copy);
    WaitForSingleObject(writer, INFINITE);
}

/* Runs a command while t.ztrace is open, as it is in the viewer. */
static void reading_trace(void) {
    DWORD sharing = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    HANDLE trace = CreateFileA("t.ztrace", GENERIC_READ, sharing, NULL, OPEN_EXISTING, 0, NULL);
    EXPECT(trace != INVALID_HANDLE_VALUE);
    WaitForSingleObject(start_program(argument), INFINITE);
    CloseHandle(trace);
}

static void steered(void) {
    ztrace_parameter_id level = ztrace_parameter("level", 1, 0, 9);
    work(10);
    fclose(fopen("ready", "w"));
    for (; GetFileAttributesA("ready") != INVALID_FILE_ATTRIBUTES; Sleep(2))
        work(1);
    printf("level %d", ztrace_parameter_value(level));
}

static size_t committed(void) {
    MEMORY_BASIC_INFORMATION region;
    size_t total = 0;
    for (char *at = NULL; VirtualQuery(at, &region, sizeof region); at += region.RegionSize)
        total += region.State == MEM_COMMIT && region.Type == MEM_PRIVATE ? region.RegionSize : 0;
    return total;
}

static void commit(void) {
    size_t before = committed();
    work(3 * BACKLOG);
    ztrace_flush();
    ztrace_fiber("first");
    size_t running = committed();
    for (int i = 0; i < 100; i++)
        ztrace_fiber("more");
    printf("%lu %lu", (unsigned long)((running - before) >> 20),
           (unsigned long)((committed() - running) / 100 >> 10));
}

static void echo(void) {
    work(1);
    printf("[%s]", argument);
}

int main(int count, char **arguments) {
#define MODE(name) \
    { #name, name }
    static const struct {
        const char *name;
        void (*body)(void);
    } modes[] = {MODE(ordinary),        MODE(timed),        MODE(stacks),
                 MODE(ending),          MODE(restart),      MODE(plugin),
                 MODE(exit_while_busy), MODE(main_leaves),  MODE(steered),
                 MODE(commit),          MODE(echo),         MODE(fibers),
                 MODE(while_loading),   MODE(reading_pipe), MODE(reading_trace)};
    argument = arguments[count - 1];
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++)
        if (strcmp(modes[i].name, arguments[1]) == 0) {
            modes[i].body();
            return 0;
        }
    return 2;
}
