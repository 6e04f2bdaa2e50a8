/* Records in and around signal handlers. */
#include "programs/modes.h"

#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>

static volatile sig_atomic_t handled;

static void start_timer(void (*handler)(int), int flags) {
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
}

static void stop_timer(void) {
    signal(SIGALRM, SIG_IGN);
}

static void record_in_handler(int signal) {
    ZONE("handler");
    ZONE_DYNAMIC(signal == SIGALRM ? "inner" : "other");
    ZONE_END();
    ZONE_END();
    if (++handled == 300)
        stop_timer();
}

/* The argument says whether the handler runs on the signal stack. */
MODE(interrupted) {
    long zones = 0;
    start_timer(record_in_handler, number_argument(0) ? SA_ONSTACK : 0);
    for (; handled < 300; zones++)
        work(1);
    printf("%ld", zones);
}

static sigjmp_buf back;

static void jump_back(int signal) {
    if (++handled == 100)
        stop_timer();
    siglongjmp(back, signal);
}

MODE(jumps_out) {
    ZONE("outer");
    if (!sigsetjmp(back, 1))
        start_timer(jump_back, 0);
    while (handled < 100)
        work(1);
    ZONE_END();
    EMPTY_ZONE("after");
}

static volatile int traces_memcpy, copies;

void *__real_memcpy(void *, const void *, size_t);
void *__wrap_memcpy(void *to, const void *from, size_t size) {
    if (traces_memcpy) {
        traces_memcpy = 0;
        copies++;
        EMPTY_ZONE("copy");
    }
    return __real_memcpy(to, from, size);
}

MODE(traced_memcpy) {
    work(1);
    for (int i = 0; i < 100; i++) {
        traces_memcpy = 1;
        ztrace_message(0, "a text that is copied");
    }
    traces_memcpy = 0;
    printf("%d", copies);
}

MODE(keeps_errno) {
    errno = EDOM;
    for (int i = 0; i < BACKLOG; i++) {
        ZONE_DYNAMIC("dynamic");
        EMPTY_ZONE("stack", ZTRACE_STACK);
        ZONE_END();
        EXPECT(errno == EDOM);
    }
    ztrace_thread_name("named");
    ztrace_flush();
    ztrace_stop();
    ztrace_start(NULL);
    ztrace_site("site", NULL, NULL, 0);
    EXPECT(errno == EDOM);
}

static void count_signal(int signal) {
    handled = signal;
}

/* A signal that this thread blocks stays pending unless the flush thread takes it. */
MODE(keeps_signals) {
    sigset_t all, pending;
    sigfillset(&all);
    work(BACKLOG);
    ztrace_flush();
    sleep_ms(30);
    work(BACKLOG);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (int number = 1; number <= SIGRTMAX; number++) {
        if (number == SIGSYS || signal(number, count_signal) == SIG_ERR)
            continue;
        kill(getpid(), number);
        work(2000);
        sigpending(&pending);
        EXPECT(sigismember(&pending, number));
    }
    sleep_ms(20);
    EXPECT(!handled);
}

/* The program's mask is as it was, and nothing is left pending. */
MODE(stays_quiet) {
    sigset_t set;
    work(number_argument(0));
    ztrace_stop();
    pthread_sigmask(SIG_BLOCK, NULL, &set);
    EXPECT(sigisemptyset(&set));
    sigpending(&set);
    EXPECT(sigisemptyset(&set));
}
