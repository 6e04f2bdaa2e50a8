/* Makes the library's system calls fail. Linked with --wrap for each way that it has to make one.
 * usage: failing calls FIRST LAST ERRNO, counting from 1; prints how many there were. */
#include "programs/modes.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

static long calls_made, first, last, error_number, stalled_write, has_no_threads;

static int fails(void) {
    long number = __atomic_add_fetch(&calls_made, 1, __ATOMIC_RELAXED);
    if (number < first || number > last)
        return 0;
    errno = (int)error_number;
    return 1;
}

static int can_fail(long call, long argument) {
    return call != SYS_getpid && call != SYS_gettid && call != SYS_getppid && call != SYS_futex &&
           call != SYS_rt_sigprocmask && call != SYS_close && call != SYS_unlinkat &&
           !(call == SYS_write && argument == STDERR_FILENO);
}

#define WRAP(type, name, failure, parameters, ...)             \
    type __real_##name parameters;                             \
    type __wrap_##name parameters {                            \
        return fails() ? failure : __real_##name(__VA_ARGS__); \
    }
#define WRAP_MAP(name, offset_type)                                                               \
    WRAP(void *, name, MAP_FAILED, (void *a, size_t b, int c, int d, int e, offset_type f), a, b, \
         c, d, e, f)

WRAP_MAP(mmap, long)
#ifdef __GLIBC__
WRAP_MAP(mmap64, int64_t)
WRAP(int, fallocate64, -1, (int a, int b, int64_t c, int64_t d), a, b, c, d)
WRAP(int, ftruncate64, -1, (int a, int64_t b), a, b)
WRAP(long, pread64, -1, (int a, void *b, size_t c, int64_t d), a, b, c, d)
#else
WRAP(int, fallocate, -1, (int a, int b, int64_t c, int64_t d), a, b, c, d)
WRAP(int, ftruncate, -1, (int a, int64_t b), a, b)
WRAP(long, pread, -1, (int a, void *b, size_t c, int64_t d), a, b, c, d)
#endif
WRAP(int, fstatfs, -1, (int a, void *b), a, b)

int __real_pthread_create(pthread_t *, void *, void *(*)(void *), void *);
int __wrap_pthread_create(pthread_t *thread, void *attributes, void *(*body)(void *),
                          void *argument) {
    return has_no_threads || fails() ? EAGAIN
                                     : __real_pthread_create(thread, attributes, body, argument);
}

long __real_syscall(long, ...);
static int is_flush_thread(void) {
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    return strcmp(name, "ztrace") == 0;
}

long __wrap_syscall(long call, ...) {
    long a[6];
    va_list rest;
    va_start(rest, call);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(rest, long);
    va_end(rest);
    if (call == SYS_write && a[0] != STDERR_FILENO &&
        __atomic_load_n(&stalled_write, __ATOMIC_RELAXED) && is_flush_thread()) {
        long ms = __atomic_exchange_n(&stalled_write, 0, __ATOMIC_RELAXED);
        if (ms < 0)
            kill(getpid(), SIGSTOP);
        sleep_ms(labs(ms));
    }
    if (can_fail(call, a[0]) && fails())
        return -1;
    return __real_syscall(call, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static void *work_in_zone(void *zones) {
    ZONE("outer");
    work((long)zones - 1);
    ZONE_END();
    return NULL;
}

static void work_in_two_threads(long here, long there) {
    pthread_t thread;
    EXPECT(__real_pthread_create(&thread, NULL, work_in_zone, (void *)there) == 0);
    work_in_zone((void *)here);
    pthread_join(thread, NULL);
}

/* 41,000 zones. */
MODE(calls) {
    first = number_argument(0);
    last = number_argument(1);
    error_number = number_argument(2);
    errno = EDOM;
    work(1);
    EXPECT(errno == EDOM);
    work_in_two_threads(39999, 1000);
    ztrace_stop();
    printf("%ld", __atomic_load_n(&calls_made, __ATOMIC_RELAXED));
}

MODE(without_threads) {
    has_no_threads = 1;
    work(3L * BACKLOG);
}

/* 600,001 zones. One write of the flush thread takes this many milliseconds; if negative, after the
 * process has stopped itself. */
MODE(slow_write) {
    work(1);
    stalled_write = number_argument(0);
    work_in_two_threads(3L * BACKLOG, 3L * BACKLOG);
}

/* 100,001 zones and 200,000 values. Now and then room comes back inside a zone. */
MODE(annotated) {
    ZONE("outer");
    stalled_write = 50;
    for (long i = 1; i <= BACKLOG; i++) {
        ZONE("inner");
        ZONE_VALUE("first", i);
        if (i % 20000 == 0)
            ztrace_flush();
        ZONE_VALUE("second", i);
        ZONE_END();
    }
    ZONE_END();
}
