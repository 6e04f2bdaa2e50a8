/* Windows: threads, waiting, and hooks on the life of the process.
 *
 * A DLL hears of the process's exit only after the other threads have been killed, and of its own
 * unloading under the loader's lock, which a thread needs in order to start or end. */
#ifndef ZTRACE__OS_WINDOWS_THREAD_H
#define ZTRACE__OS_WINDOWS_THREAD_H

#include "record/hot.h"
#include "record/os_windows_crash.h"

enum {
    ZTRACE__SYSTEM_NAME_SIZE = 96,
    ZTRACE__THREAD_IS_LAST = 12, /* classes of NtQueryInformationThread */
    ZTRACE__THREAD_DESCRIPTION = 38
};

/* gcc's own thread-locals go through a library that calls malloc, and frees them while the thread
 * still runs. This is what the other compilers do. */
#if defined(__GNUC__) && !defined(__clang__)
__attribute__((section(".tls$"))) static ztrace__ring *ztrace__first_ring;
extern char ztrace__tls_start __asm__("_tls_start");
extern ULONG ztrace__tls_index __asm__("_tls_index");

ZTRACE__INLINE ztrace__ring **ztrace__ring_place(void) {
    const uintptr_t *blocks; /* the thread's, one for each module */
    __asm__ __volatile__("{movq %%gs:0x58, %0|mov %0, gs:0x58}" : "=r"(blocks));
    return (ztrace__ring **)(blocks[ztrace__tls_index] +
                             ((uintptr_t)&ztrace__first_ring - (uintptr_t)&ztrace__tls_start));
}
#define ztrace__this_ring (*ztrace__ring_place())
#else
static ZTRACE__THREAD_LOCAL ztrace__ring *ztrace__this_ring;
#endif

ZTRACE_API ZTRACE__NOINLINE ztrace__ring *ztrace__current_ring(void) {
    ZTRACE__BARRIER();
    return ztrace__this_ring;
}

#if defined(__MINGW32__) && defined(ZTRACE__GNU)
#define ZTRACE__CONSTRUCTOR __attribute__((constructor(101)))
#define ZTRACE__DESTRUCTOR __attribute__((destructor(101)))
#define ztrace__keep_initialiser() ((void)0)
#else
#define ZTRACE__CONSTRUCTOR
#define ZTRACE__DESTRUCTOR
ZTRACE__FN void ztrace__on_load(void);
ZTRACE__FN void ztrace__on_unload(void);

ZTRACE__FN void ztrace__initialise(void) {
    ztrace__on_load();
    atexit(ztrace__on_unload);
}

/* Among the libraries' initialisers, before the program's. */
#pragma section(".CRT$XCL", read)
__declspec(allocate(".CRT$XCL")) static void (*const ztrace__initialiser)(void) =
    ztrace__initialise;

/* Being read keeps an optimizing linker from dropping it. */
ZTRACE__FN void ztrace__keep_initialiser(void) {
    (void)*(void (*const volatile *)(void)) & ztrace__initialiser;
}
#endif

/* The tracer has one thread at a time. */
typedef int ztrace__thread;

static struct {
    void *(*body)(void *);
    void (*at_exit)(void *);
    uint32_t is_running, main_tid, cpu_count;
    DWORD exit_key;
    int has_key, is_library;
} ztrace__os_threads;

ZTRACE__FN uint32_t ztrace__os_tid(void) {
    return GetCurrentThreadId();
}

ZTRACE__FN int ztrace__os_is_main_thread(void) {
    return ztrace__os_tid() == ztrace__os_threads.main_tid;
}

ZTRACE__FN int ztrace__os_thread_is_gone(uint32_t pid, uint32_t tid) {
    HANDLE thread = OpenThread(SYNCHRONIZE | THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid);
    if (!thread)
        return GetLastError() == ERROR_INVALID_PARAMETER;
    int is_gone =
        GetProcessIdOfThread(thread) != pid || WaitForSingleObject(thread, 0) == WAIT_OBJECT_0;
    CloseHandle(thread);
    return is_gone;
}

ZTRACE__FN int ztrace__os_main_may_be_gone(void) {
    return 1;
}

ZTRACE__FN int ztrace__os_is_last_thread(void) {
    ULONG is_last = 0;
    ztrace__windows.query_thread(GetCurrentThread(), ZTRACE__THREAD_IS_LAST, &is_last,
                                 sizeof is_last, NULL);
    return is_last != 0;
}

ZTRACE__FN int ztrace__os_has_had_threads(void) {
    return 1;
}

ZTRACE__FN int ztrace__os_may_kill_threads(void) {
    return ztrace__os_threads.is_library;
}

ZTRACE__FN int ztrace__os_has_killed_threads(void) {
    return ztrace__windows.is_shutting_down();
}

/* What SetThreadDescription gave this thread, or that of `tid` if it is not 0. May be empty. */
ZTRACE__FN ztrace__text ztrace__os_thread_name(uint32_t tid,
                                               char buffer[ZTRACE__SYSTEM_NAME_SIZE]) {
    struct {
        USHORT size, capacity;
        const WCHAR *start;
        WCHAR text[256];
    } name = {0, 0, NULL, {0}};
    DWORD saved = GetLastError();
    HANDLE thread =
        tid ? OpenThread(THREAD_QUERY_LIMITED_INFORMATION, FALSE, tid) : GetCurrentThread();
    size_t size = 0;
    if (thread) {
        ztrace__windows.query_thread(thread, ZTRACE__THREAD_DESCRIPTION, &name, sizeof name, NULL);
        CloseHandle(thread);
    }
    for (int count = name.start ? ZTRACE__MIN(name.size / 2, ZTRACE__SYSTEM_NAME_SIZE) : 0;
         count && !size; count--)
        size = ztrace__narrow(buffer, ZTRACE__SYSTEM_NAME_SIZE, name.start, count);
    SetLastError(saved);
    return size || (tid ? tid : ztrace__os_tid()) != ztrace__os_threads.main_tid
               ? ztrace__text_of(buffer, size)
               : ztrace__os_program_name();
}

/* Sleeps while the word has this value, for `ns` at most. May return early. If those who could
 * change the word are dead it becomes 0, which frees a lock, so that the process can end. */
ZTRACE__FN void ztrace__os_wait(uint32_t *word, uint32_t value, uint64_t ns) {
    LARGE_INTEGER limit;
    limit.QuadPart = -(LONGLONG)(ns / 100);
    if (ztrace__os_has_killed_threads())
        ZTRACE__STORE(word, 0U);
    else
        ztrace__windows.wait(word, &value, sizeof value, &limit);
}

ZTRACE__FN void ztrace__os_wake(uint32_t *word) {
    if (!ztrace__os_has_killed_threads())
        ztrace__windows.wake(word);
}

ZTRACE__FN HMODULE ztrace__own_module(DWORD flags) {
    HMODULE module = NULL;
    GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                       (const WCHAR *)(void *)&ztrace__os_threads, &module);
    return module;
}

/* Before anything is recorded, on the thread that loads us. A library cannot tell which is main. */
ZTRACE__FN void ztrace__os_note_cpus(void) {
    SYSTEM_INFO system;
    ztrace__keep_initialiser();
    GetSystemInfo(&system);
    ztrace__os_threads.cpu_count = system.dwNumberOfProcessors;
    ztrace__os_threads.is_library =
        ztrace__own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT) != GetModuleHandleW(NULL);
    ztrace__os_threads.main_tid = ztrace__os_threads.is_library ? 0 : ztrace__os_tid();
}

ZTRACE__FN unsigned ztrace__os_cpu_count(void) {
    return ztrace__os_threads.cpu_count;
}

ZTRACE__FN int ztrace__os_forbid_cancel(void) {
    return 0;
}

ZTRACE__FN void ztrace__os_restore_cancel(int before) {
    (void)before;
}

/* It keeps its DLL loaded, so that the DLL never has to wait for it while being unloaded. */
ZTRACE__FN DWORD WINAPI ztrace__thread_start(void *argument) {
    ztrace__os_threads.body(argument);
    ZTRACE__RELEASE(&ztrace__os_threads.is_running, 0U);
    ztrace__os_wake(&ztrace__os_threads.is_running);
    if (ztrace__os_threads.is_library)
        FreeLibraryAndExitThread(ztrace__own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT),
                                 0);
    return 0;
}

/* Only a DLL asks the loader, whose lock may be with a thread that waits for one of ours. */
ZTRACE__FN int ztrace__os_start_thread(ztrace__thread *thread, void *(*body)(void *),
                                       void *argument) {
    HMODULE module = ztrace__os_threads.is_library ? ztrace__own_module(0) : NULL;
    *thread = 0;
    ztrace__os_threads.body = body;
    ZTRACE__RELEASE(&ztrace__os_threads.is_running, 1U);
    HANDLE handle = CreateThread(NULL, 512 << 10, ztrace__thread_start, argument,
                                 STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
    if (handle)
        CloseHandle(handle);
    else if (module)
        FreeLibrary(module);
    return handle ? 0 : -EAGAIN;
}

/* Waits for its work to end, and not for the thread, which needs the loader's lock for that. */
ZTRACE__FN void ztrace__os_join_thread(ztrace__thread thread) {
    (void)thread;
    while (ZTRACE__ACQUIRE(&ztrace__os_threads.is_running))
        ztrace__os_wait(&ztrace__os_threads.is_running, 1, ZTRACE__SECOND);
}

/* A new thread takes its priority and its cores from the process. */
ZTRACE__FN void ztrace__os_settle_thread(const char *name) {
    (void)name;
}

ZTRACE__FN int ztrace__os_isolate_descriptors(int first, int second) {
    (void)first, (void)second;
    return 0;
}

/* Also called when the key is freed, at the end of the process, and when another fiber is deleted:
 * the value belongs to a fiber, and so is its stack. */
ZTRACE__FN void WINAPI ztrace__on_thread_exit(void *stack) {
    if (stack == ztrace__thread_block()->StackBase &&
        ZTRACE__ACQUIRE(&ztrace__os_threads.has_key) && !ztrace__os_has_killed_threads())
        ztrace__os_threads.at_exit(NULL);
}

ZTRACE__FN void ztrace__os_add_hooks(void (*in_forked_child)(void),
                                     void (*at_thread_exit)(void *)) {
    (void)in_forked_child;
    ztrace__os_threads.at_exit = at_thread_exit;
    ztrace__os_threads.exit_key = FlsAlloc(ztrace__on_thread_exit);
    ZTRACE__RELEASE(&ztrace__os_threads.has_key, ztrace__os_threads.exit_key != FLS_OUT_OF_INDEXES);
}

ZTRACE__FN void ztrace__os_hook_this_thread(void) {
    if (ZTRACE__ACQUIRE(&ztrace__os_threads.has_key))
        FlsSetValue(ztrace__os_threads.exit_key, ztrace__thread_block()->StackBase);
}

/* The code may be about to be unloaded. */
ZTRACE__FN void ztrace__os_remove_hooks(void) {
    if (ZTRACE__SWAP(&ztrace__os_threads.has_key, 0) && !ztrace__os_has_killed_threads())
        FlsFree(ztrace__os_threads.exit_key);
}

ZTRACE__FN void ztrace__os_run_last(void (*finish)(void *)) {
    finish(NULL);
}

#endif
