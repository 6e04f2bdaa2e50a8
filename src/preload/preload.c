/* Chooses the tracer, this copy or the program's own, and follows the process through fork, exec
 * and _exit. record/os_linux_preloaded.h is the other side. */
#define ZTRACE_IMPLEMENTATION
#define ZTRACE_STATIC
#define ZTRACE__PRELOADED
#include "ztrace.h"

#include "preload/preload.h"

#include <dlfcn.h>
#include <link.h>
#include <stdarg.h>
#include <unistd.h>

bool records_memory, records_locks;

static const ztrace__tracer *tracer;
static bool is_settled;
static uint32_t sites[HOOK_SITES];

/* The pool has a name of its own, so as not to mix with what the program records itself. */
void record(enum hook_site site, unsigned kind, const void *object, uint64_t value) {
    static const ztrace__source sources[HOOK_SITES] = {{"malloc", "", "", NULL, 0, ZTRACE_STACK},
                                                       {"malloc", "", "", NULL, 0, 0},
                                                       {"", "", "", NULL, 0, ZTRACE_STACK},
                                                       {"", "", "", NULL, 0, 0}};
    uint64_t values[] = {(uintptr_t)object, value};
    uint32_t id = ZTRACE__ACQUIRE(&sites[site]);
    id = id ? id : tracer->define(&sites[site], &sources[site]);
    tracer->emit(ZTRACE__CODE(kind, id, site == FREE_SITE ? 1 : 2), values, NULL, 0);
}

void *find_next(const char *name) {
    int saved = errno;
    void *function = NULL;
#if defined(__GLIBC__) && (defined(__x86_64__) || defined(__i386__))
    /* Before glibc 2.36, dlsym gives the oldest version, whose conditions have another layout. */
    if (strcmp(name, "pthread_cond_wait") == 0 || strcmp(name, "pthread_cond_timedwait") == 0)
        function = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
#endif
    if (!function && !(function = dlsym(RTLD_NEXT, name)))
        abort();
    errno = saved;
    return function;
}

static bool is_asked_for(const char *hook) {
    const char *hooks = getenv("ZTRACE_HOOKS");
    return hooks && strstr(hooks, hook);
}

static void use_tracer(const ztrace__tracer *chosen) {
    tracer = chosen;
    memset(sites, 0, sizeof sites);
    records_memory = is_asked_for("malloc");
    records_locks = is_asked_for("locks");
}

#ifndef __GLIBC__
/* musl allocates here, and the program's tracer calls it before its offer: recording that would
 * start a second trace. */
HOOK int pthread_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void)) {
    bool is_muted = !is_settled && records_memory;
    if (is_muted)
        records_memory = false;
    int error = NEXT(pthread_atfork)(prepare, parent, child);
    if (is_muted)
        records_memory = true;
    return error;
}
#endif

/* The tracer's own fork hook is there by now, and so runs first. */
static void settle_on(const ztrace__tracer *chosen) {
    pthread_atfork(NULL, NULL, chosen->sample_from_here);
    is_settled = true;
    use_tracer(chosen);
}

/* A library that is loaded later, and could be unloaded, finds the choice made. */
HOOK void ztrace__offer_1(const ztrace__tracer *offered) {
    Dl_info library, program;
    bool is_program = dladdr(offered, &library) &&
                      dladdr((void *)ztrace__os_auxiliary(AT_PHDR), &program) &&
                      library.dli_fbase == program.dli_fbase;
    if (!is_settled && (is_program || !tracer))
        settle_on(offered);
}

/* The first object is the program. */
static int find_note(struct dl_phdr_info *object, size_t size, void *found) {
    static const struct {
        ElfW(Nhdr) header;
        char name[8];
    } note = {{sizeof "ztrace", 0, 0}, "ztrace"};
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum;
         part++)
        if (part->p_type == PT_NOTE &&
            memmem((void *)(object->dlpi_addr + part->p_vaddr), part->p_memsz, &note, sizeof note))
            *(bool *)found = true;
    return 1;
}

/* A program that is not position-independent makes no offer: its hooks get a trace of their own. */
static void stand_back(void) {
    ztrace__guard guard;
    if ((is_asked_for("malloc") || is_asked_for("locks")) && ztrace__enter_life(&guard, 1)) {
        ztrace__lasting.settings.sample_hz = 0;
        ztrace__leave_life(&guard);
    }
    use_tracer(&ztrace__this_tracer);
}

__attribute__((constructor)) static void start(void) {
    bool program_has_ztrace = false;
    int saved = errno;
    ztrace__sampling.keeps_off_stderr = 1;
    dl_iterate_phdr(find_note, &program_has_ztrace);
    if (!is_settled && program_has_ztrace) {
        stand_back();
    } else if (!is_settled) {
        ztrace__sample_from_here();
        settle_on(&ztrace__this_tracer);
    }
    errno = saved;
}

/* Takes in the last samples, which the kernel is about to throw away. Not in a child of vfork, and
 * not in a signal handler. */
static bool finish_early(void) {
    bool is_due = ztrace__is_set_up() && ztrace__process->pid == ztrace__os_pid() &&
                  ztrace__process->session && ztrace__may_start_thread();
    if (is_due)
        ztrace_stop();
    return is_due;
}

static bool before_exec(const char *path) {
    int saved = errno;
    bool may_work = !strchr(path, '/') || access(path, X_OK) == 0;
    errno = saved;
    return may_work && finish_early();
}

static int after_failed_exec(bool has_finished) {
    if (has_finished)
        ztrace_start(&(ztrace_config){.sample_hz = is_settled ? NULL : "0"});
    return -1;
}

HOOK int execve(const char *path, char *const arguments[], char *const environment[]) {
    bool has_finished = before_exec(path);
    NEXT(execve)(path, arguments, environment);
    return after_failed_exec(has_finished);
}

HOOK int execv(const char *path, char *const arguments[]) {
    return execve(path, arguments, environ);
}

HOOK int execvp(const char *file, char *const arguments[]) {
    bool has_finished = before_exec(file);
    NEXT(execvp)(file, arguments);
    return after_failed_exec(has_finished);
}

/* The arguments of execl and its kin, as an array on the caller's stack. Leaves `rest` after them.
 */
#define COLLECT(arguments, first, rest) \
    size_t count = 1;                   \
    va_start(rest, first);              \
    while (va_arg(rest, char *))        \
        count++;                        \
    va_end(rest);                       \
    char *(arguments)[count + 1];       \
    va_start(rest, first);              \
    for (size_t i = 0; i <= count; i++) \
    (arguments)[i] = i ? va_arg(rest, char *) : (char *)(first)

HOOK int execl(const char *path, const char *first, ...) {
    va_list rest;
    COLLECT(arguments, first, rest);
    va_end(rest);
    return execv(path, arguments);
}

HOOK int execlp(const char *file, const char *first, ...) {
    va_list rest;
    COLLECT(arguments, first, rest);
    va_end(rest);
    return execvp(file, arguments);
}

HOOK int execle(const char *path, const char *first, ...) {
    va_list rest;
    COLLECT(arguments, first, rest);
    char *const *environment = va_arg(rest, char *const *);
    va_end(rest);
    return execve(path, arguments, environment);
}

HOOK void _exit(int status) {
    finish_early();
    for (;;)
        syscall(SYS_exit_group, status);
}

HOOK void _Exit(int status) {
    _exit(status);
}
