/* Records at the edges of a program's and its threads' lives. */
#include "programs/modes.h"

#include <fcntl.h>
#include <limits.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/stat.h>

static sem_t ready;

static void early(const char *name) {
    if (getenv("EARLY")) {
        ZONE_DYNAMIC(name);
        ZONE_END();
    }
}

/* The lowest priorities are reserved, but can be had through the section's name. */
static void earliest(void) {
    early("earliest");
}

static void latest(void) {
    early("latest");
    if (getenv("LATE"))
        EMPTY_ZONE("only");
}

__attribute__((used, section(".init_array.00001"))) static void (*first_hook)(void) = earliest;
__attribute__((used, section(".fini_array.00001"))) static void (*last_hook)(void) = latest;

__attribute__((constructor(101))) static void constructor(void) {
    early("constructor");
}

__attribute__((destructor(101))) static void destructor(void) {
    early("destructor");
}

static void at_exit(void) {
    EMPTY_ZONE("atexit");
}

static pthread_key_t key;

/* Asks for every round that libc gives. */
static void key_destructor(void *round) {
    EMPTY_ZONE("key");
    pthread_setspecific(key, (void *)((uintptr_t)round - 1));
}

static void *set_key(void *unused) {
    pthread_setspecific(key, (void *)3);
    return unused;
}

MODE(edges) {
    atexit(at_exit);
    EMPTY_ZONE("main");
    pthread_key_create(&key, key_destructor);
    pthread_join(start_thread(set_key, NULL), NULL);
}

MODE(nothing) {}

MODE(zones) {
    work(number_argument(0));
}

static void *record_forever(void *unused) {
    work(BACKLOG);
    sem_post(&ready);
    for (;;)
        work(1);
    return unused;
}

static void start_and_await(void *(*body)(void *), int count) {
    sem_init(&ready, 0, 0);
    for (int i = 0; i < count; i++)
        pthread_detach(start_thread(body, NULL));
    for (int i = 0; i < count; i++)
        sem_wait(&ready);
}

MODE(return_early) {
    start_and_await(record_forever, 2);
}

static void *outlive_main(void *unused) {
    sleep_ms(20);
    work(BACKLOG);
    printf("buffered until exit");
    return unused;
}

static void work_at_exit(void) {
    at_exit();
    work(BACKLOG);
}

MODE(main_exits) {
    atexit(work_at_exit);
    work(BACKLOG);
    pthread_detach(start_thread(outlive_main, NULL));
    pthread_exit(NULL);
}

static void *record_and_block(void *unused) {
    EMPTY_ZONE("once");
    ZONE("blocked");
    sem_post(&ready);
    sleep_ms(100000);
    return unused;
}

MODE(blocked) {
    start_and_await(record_and_block, 1);
}

static pthread_barrier_t barrier;

static void *work_each_round(void *unused) {
    for (int round = 1; round <= 3; round++) {
        pthread_barrier_wait(&barrier);
        work(round * BACKLOG / 4);
        pthread_barrier_wait(&barrier);
    }
    return unused;
}

MODE(restarts) {
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_t worker = start_thread(work_each_round, NULL);
    ztrace_site_id site = ztrace_site("round", NULL, NULL, 0);
    for (int round = 0; round < 3; round++) {
        EXPECT(ztrace_start(NULL) == 0);
        ztrace_begin(site);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        ztrace_end();
        ztrace_stop();
        EMPTY_ZONE("between");
    }
    pthread_join(worker, NULL);
}

static void *record_slowly(void *unused) {
    sem_post(&ready);
    for (;; sched_yield()) {
        ZONE("outer");
        work(20);
        ZONE_END();
    }
    return unused;
}

MODE(restarts_under_load) {
    start_and_await(record_slowly, 2);
    for (int round = 0; round < 20; round++) {
        EXPECT(ztrace_start(NULL) == 0);
        work(100);
        ztrace_flush();
        ztrace_stop();
    }
}

/* Every other child records, after closing a zone that its parent opened. */
static void fork_children(pid_t (*make)(void)) {
    start_and_await(record_slowly, 2);
    for (int i = 0; i < 10; i++) {
        ZONE("fork");
        pid_t child = make();
        ZONE_END();
        if (child == 0) {
            for (int zone = 0; i % 2 && zone < 3000; zone++)
                EMPTY_ZONE("child");
            exit(0);
        }
        expect_success(child);
    }
}

MODE(forks) {
    fork_children(fork);
}

/* Runs no atfork handler. */
MODE(bare_forks) {
    EMPTY_ZONE("parent");
    pid_t child = _Fork();
    if (child == 0) {
        EMPTY_ZONE("child");
        exit(0);
    }
    expect_success(child);
    EMPTY_ZONE("parent");
}

static void fork_in_handler(int signal) {
    volatile int kept = signal;
    pid_t child = fork();
    if (child == 0)
        _exit(kept != SIGUSR1);
    expect_success(child);
}

MODE(forks_on_signal_stack) {
    work(1);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = fork_in_handler, .sa_flags = SA_ONSTACK},
              NULL);
    raise(SIGUSR1);
}

/* The child records only once its parent's trace is finished. */
MODE(child_outlives) {
    int ends[2];
    EMPTY_ZONE("parent");
    EXPECT(pipe(ends) == 0);
    if (fork() != 0)
        return;
    close(ends[1]);
    EXPECT(read(ends[0], &(char){0}, 1) == 0);
    sleep_ms(1);
    EMPTY_ZONE("child");
}

MODE(daemonises) {
    enum {
        FILES = 100
    };
    struct stat status;
    work(BACKLOG);
    mkdir("elsewhere", 0700);
    EXPECT(chdir("elsewhere") == 0);
    for (int round = 0; round < 10; round++) {
        for (int i = 3; i < FILES; i++)
            close(i);
        for (int i = 3; i < FILES; i++)
            EXPECT(open("own", O_RDWR | O_CREAT, 0600) >= 0);
        work(BACKLOG / 2);
    }
    ztrace_stop();
    for (int i = 3; i < FILES; i++)
        EXPECT(fcntl(i, F_GETFD) == 0);
    EXPECT(stat("own", &status) == 0 && status.st_size == 0 && entries_in(".") == 1);
}

/* The tracer's descriptors must not keep a pipe open, nor take the numbers that come next. */
MODE(descriptors) {
    int ends[2];
    EXPECT(pipe(ends) == 0);
    int next = dup(0);
    close(next);
    work(BACKLOG);
    EXPECT(dup(0) == next);
    close(ends[1]);
    EXPECT(read(ends[0], &(char){0}, 1) == 0);
}

MODE(thread_comes_and_goes) {
    int before = entries_in("/proc/self/task");
    work(1000);
    EXPECT(entries_in("/proc/self/task") == before);
    work(BACKLOG);
    printf("%d", entries_in("/proc/self/task") - before);
    while (entries_in("/proc/self/task") > before)
        sleep_ms(20);
    work(BACKLOG);
}

static void *named_by_number(void *number) {
    char name[16];
    snprintf(name, sizeof name, "thread %ld", (long)number);
    ZONE_DYNAMIC(name);
    pthread_setname_np(pthread_self(), name);
    ZONE_END();
    return NULL;
}

/* Prints the memory and the live file's size, after a tenth of the threads and after all. */
MODE(short_threads) {
    long count = number_argument(0);
    struct stat live;
    for (long i = 1; i <= count; i++) {
        pthread_join(start_thread(named_by_number, (void *)i), NULL);
        if (i == count / 10 || i == count) {
            EXPECT(stat("t.ztrace.live", &live) == 0);
            printf("%llu %lld ", status_field("/proc/self/status", "VmRSS:", 10) << 10,
                   (long long)live.st_size);
        }
    }
}

static void *wait_in_zone(void *unused) {
    ZONE("waiting");
    pthread_barrier_wait(&barrier);
    ZONE_END();
    return unused;
}

static void run_on_small_stacks(void *(*body)(void *), size_t count, size_t stack_size) {
    static pthread_t threads[2000];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, stack_size);
    for (size_t i = 0; i < count; i++)
        EXPECT(pthread_create(&threads[i], &small, body, NULL) == 0);
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

MODE(threads_at_once) {
    pthread_barrier_init(&barrier, NULL, 2000);
    run_on_small_stacks(wait_in_zone, 2000, 256 << 10);
}

static void *work_a_while(void *unused) {
    work(3L * BACKLOG);
    return unused;
}

MODE(least_stack) {
    long least = PTHREAD_STACK_MIN; /* on musl 2 KB, which is below the tracer's limit */
    run_on_small_stacks(work_a_while, 1, least < 16384 ? 16384 : (size_t)least);
}

MODE(busy_threads) {
    run_on_small_stacks(work_a_while, (size_t)number_argument(0), 256 << 10);
}

MODE(cancelled) {
    sem_init(&ready, 0, 0);
    pthread_t thread = start_thread(record_forever, NULL);
    pthread_cancel(thread);
    sem_wait(&ready);
}

static void *note_id(void *id) {
    pthread_setname_np(pthread_self(), *(pid_t *)id ? "second" : "first");
    work(1);
    *(pid_t *)id = gettid();
    return NULL;
}

static void *note_id_and_stay(void *id) {
    note_id(id);
    return record_and_block(NULL);
}

/* In a pid namespace of its own, where the next id can be chosen. */
MODE(reused_id) {
    static pid_t first, second = 1;
    pthread_join(start_thread(note_id, &first), NULL);
    sleep_ms(50);
    FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "w");
    EXPECT(last && fprintf(last, "%d", first - 1) > 0 && fclose(last) == 0);
    sem_init(&ready, 0, 0);
    start_thread(note_id_and_stay, &second);
    sem_wait(&ready);
    EXPECT(second == first);
}

MODE(stops_then_execs) {
    EMPTY_ZONE("before");
    ztrace_stop();
    sleep_ms(4);
    execvp(arguments[0], arguments);
}

MODE(runs_child) {
    EMPTY_ZONE("parent");
    pid_t child = fork();
    if (child == 0)
        execvp(arguments[0], arguments);
    expect_success(child);
}

MODE(threads_in_turn) {
    for (long i = 0; i < 200; i++)
        pthread_join(start_thread(named_by_number, (void *)i), NULL);
}

MODE(after_input) {
    EXPECT(write(STDOUT_FILENO, "", 1) == 1 && read(STDIN_FILENO, &(char){0}, 1) == 0);
    work(10);
}

/* Runs a command many times, and ends their input when each has written a byte. */
MODE(at_once) {
    int input[2], output[2];
    pid_t children[64];
    long count = number_argument(0);
    EXPECT(count <= 64 && pipe2(input, O_CLOEXEC) == 0 && pipe2(output, O_CLOEXEC) == 0);
    for (long i = 0; i < count; i++) {
        if ((children[i] = fork()) == 0) {
            dup2(input[0], STDIN_FILENO);
            dup2(output[1], STDOUT_FILENO);
            execvp(arguments[1], arguments + 1);
        }
        EXPECT(children[i] > 0 && read(output[0], &(char){0}, 1) == 1);
    }
    close(input[1]);
    for (long i = 0; i < count; i++)
        expect_success(children[i]);
}

MODE(two_bursts) {
    ZONE("outer");
    work(10L * BACKLOG);
    ztrace_flush();
    sleep_ms(number_argument(0));
    work(BACKLOG);
    ZONE_END();
}
