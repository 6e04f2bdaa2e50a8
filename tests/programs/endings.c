/* Ends in every way but by returning. */
#include "programs/modes.h"
#include "programs/sequence.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static int *volatile nowhere = (int *)24;
static volatile int never;

static void begin(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    ztrace_thread_name("first");
    ZONE("open");
    work(number_argument(0));
}

MODE(by_exit) {
    begin();
    _exit(7);
}

MODE(by_exec) {
    begin();
    execl("/bin/sh", "sh", "-c", "ls -l /proc/$$/fd; exit 7", (char *)NULL);
}

MODE(by_signal) {
    begin();
    kill(getpid(), (int)number_argument(1));
    sleep_ms(10000);
}

MODE(by_abort) {
    begin();
    abort();
}

__attribute__((noinline)) static int recurse(volatile char *above) {
    volatile char frame[256] = {*above};
    return never ? 0 : recurse(frame) + frame[1];
}

MODE(by_overflow) {
    setrlimit(RLIMIT_STACK, &(struct rlimit){1 << 20, 1 << 20});
    begin();
    recurse(&(char){0});
}

__attribute__((noinline)) static void recurse_in_zones(long *depth) {
    ZONE("level");
    ++*depth;
    if (!never)
        recurse_in_zones(depth);
    ZONE_END();
}

static void *shared_counts(void) {
    int file = open("counts", O_RDWR | O_CREAT, 0600);
    EXPECT(ftruncate(file, 4096) == 0);
    return mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

static void *overflow_in_zones(void *depth) {
    recurse_in_zones(depth);
    return NULL;
}

MODE(by_overflow_in_zones) {
    pthread_attr_t small;
    pthread_t thread;
    begin();
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    pthread_create(&thread, &small, overflow_in_zones, shared_counts());
    pthread_join(thread, NULL);
}

__attribute__((noinline, no_sanitize("undefined"))) static void *faulty(void *unused) {
    *nowhere = 1;
    return unused;
}

static void *second_thread(void *unused) {
    ztrace_thread_name("second");
    return faulty(unused);
}

MODE(by_fault) {
    begin();
    pthread_join(start_thread(second_thread, NULL), NULL);
}

static void exit_with_42(int signal) {
    (void)signal;
    _exit(42);
}

/* Leaves room on its stack for a system call, but not for a signal's frame. */
__attribute__((noinline, no_sanitize_address)) static void signal_on_full_stack(long pid) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE), here = (uintptr_t)&page;
    const uintptr_t end = (here - 4 * page) / page * page;
    long result = syscall(SYS_mprotect, end - page, page, PROT_NONE);
    volatile char filler[here - end - 400];
    filler[0] = (char)result;
    if (!filler[0])
        syscall(SYS_tgkill, pid, pid, SIGUSR1);
    syscall(SYS_exit_group, 0);
}

MODE(by_no_room_for_a_signal) {
    signal(SIGUSR1, exit_with_42);
    begin();
    signal_on_full_stack(getpid());
}

MODE(with_earlier_handler) {
    signal(SIGSEGV, exit_with_42);
    begin();
    faulty(NULL);
}

MODE(with_later_handler) {
    begin();
    signal(SIGSEGV, exit_with_42);
    ztrace_stop();
    faulty(NULL);
}

static void (*previous)(int);

/* Leaves rubbish where a handler with SA_SIGINFO has its other arguments. */
static void pass_on(int signal) {
    ((void (*)(int, long, long))(void (*)(void))previous)(signal, 8, 8);
}

MODE(with_chaining_handler) {
    begin();
    previous = signal(SIGABRT, pass_on);
    EXPECT(previous != SIG_DFL);
    abort();
}

static uint64_t *counts;

static void *record_sequence(void *argument) {
    size_t number = (size_t)argument;
    ztrace_site_id sites[SEQUENCE_NAMES];
    ztrace_thread_name((char[]){(char)('0' + number), 0});
    for (unsigned i = 0; i < SEQUENCE_NAMES; i++)
        sites[i] = ztrace_site((char[]){(char)('a' + i), 0}, NULL, NULL, 0);
    for (uint64_t done = 0; done < 300000;) {
        ztrace_begin(sites[sequence_at(done)]);
        ztrace_end();
        __atomic_store_n(&counts[number * SEQUENCE_STRIDE], ++done, __ATOMIC_RELEASE);
    }
    return NULL;
}

/* Is killed this many microseconds in. The file "counts" has how far each thread got. */
MODE(by_kill) {
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    timer_t timer;
    counts = shared_counts();
    EMPTY_ZONE("begun");
    EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1 + number_argument(0) * 1000}},
                  NULL);
    for (size_t i = 0; i < SEQUENCE_THREADS; i++)
        start_thread(record_sequence, (void *)i);
    sleep_ms(10000);
}
