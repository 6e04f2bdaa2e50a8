/* Spends its time in known ways. With ZTRACE_DISABLE it is the program that was never instrumented.
 */
#include "ztrace.h"

#include <dirent.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum {
    NOBODY = 65534
};

static _Atomic int sink;

static long cpu_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* However long a virtual machine is held up, that earns one sample, and so it counts for no more.
 */
static long microseconds_since(long *then) {
    long now = cpu_microseconds(), passed = now - *then;
    *then = now;
    return passed < 1000 ? passed : 1000;
}

/* Each has its own loop, which no compiler may share with another. It is long beside a clock read,
 * where a crowded machine switches threads and where some libcs give a sample no caller. */
#define BURNER(name, step)                                               \
    static NOINLINE void name(long ms) {                                 \
        for (long left = ms * 1000, then = cpu_microseconds(); left > 0; \
             left -= microseconds_since(&then))                          \
            for (volatile int i = 0; i < 100000 * (step); i += (step)) { \
            }                                                            \
    }
BURNER(heavy, 1)
BURNER(light, 2)
BURNER(unzoned, 3)
BURNER(hidden, 4)

static NOINLINE void nap(int ms) {
    if (poll(NULL, 0, ms) != 0)
        exit(10); /* it was interrupted */
    sink++;
}

static void *work_unzoned(void *ms) {
    prctl(PR_SET_NAME, "worker");
    unzoned((long)ms);
    return NULL;
}

static pthread_t spawn(void *(*body)(void *), long argument) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, body, (void *)argument) != 0)
        exit(11);
    return thread;
}

static void shares(void) {
    light(10); /* before the first zone */
    pthread_t worker = spawn(work_unzoned, 30);
    ZONE("first");
    heavy(60);
    ZONE_END();
    ZONE("second");
    light(20);
    ZONE("asleep");
    nap(50);
    ZONE_END();
    ZONE_END();
    pthread_join(worker, NULL);
}

static void *work_when_told(void *pipe_end) {
    char byte;
    if (read((int)(long)pipe_end, &byte, 1) == 1)
        work_unzoned((void *)20);
    return NULL;
}

/* The thread is there before sampling is, and the program closes what it did not open. */
static void steer(void) {
    int ends[2];
    if (pipe(ends) != 0)
        exit(12);
    pthread_t early = spawn(work_when_told, ends[0]);
    hidden(5);
    ztrace_start(&(ztrace_config){.sample_hz = "2kHz"});
    for (int descriptor = ends[1] + 1; descriptor < 100; descriptor++)
        close(descriptor);
    if (write(ends[1], "", 1) != 1)
        exit(13);
    pthread_join(early, NULL);
    for (int i = 0; i < 2; i++) {
        ztrace_pause();
        hidden(i ? 40 : 3); /* the first is over before the flush thread looks */
        ztrace_resume();
        heavy(10);
    }
    ztrace_stop();
    hidden(5);
    ztrace_start(&(ztrace_config){.file = "again.ztrace", .sample_hz = "1000"});
    light(20);
}

static void forks(void) {
    pid_t child = fork();
    if (child == 0) {
        ZONE("child");
        light(20);
        ZONE_END();
        exit(0);
    }
    heavy(20);
    waitpid(child, NULL, 0);
}

static void execs(void) {
    char *const environment[] = {"WORD=three", NULL};
    for (int way = 0; way < 3; way++) {
        if (fork() == 0) {
            light(10);
            if (way == 0)
                execl("/bin/sh", "sh", "-c", "echo one", (char *)NULL);
            if (way == 1)
                execlp("echo", "echo", "two", (char *)NULL);
            execle("/bin/sh", "sh", "-c", "echo $WORD", (char *)NULL, environment);
        }
        wait(NULL);
    }
}

static void *outlive_main(void *main_thread) {
    pthread_join(*(pthread_t *)main_thread, NULL);
    unzoned(20);
    return NULL;
}

static void main_exits(void) {
    static pthread_t self;
    self = pthread_self();
    spawn(outlive_main, (long)&self);
    heavy(20);
    pthread_exit(NULL);
}

static void await_kill(void) {
    heavy(20);
    FILE *file = fopen("pid", "w");
    if (!file || fprintf(file, "%d", (int)getpid()) < 0 || fclose(file) != 0)
        exit(18);
    pause();
}

static void crash(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    nap(200); /* by now the flush thread comes as seldom as it ever does */
    heavy(20);
    pthread_join(spawn(work_unzoned, 0), NULL);
    abort();
}

static void *return_at_once(void *unused) {
    return unused;
}

static void churn(void) {
    for (int i = 0; i < 500; i++) {
        pthread_join(spawn(return_at_once, 0), NULL);
        nap(i % 10 == 0);
    }
    FILE *sizes = fopen("/proc/self/statm", "r");
    char size[32] = "";
    if (!sizes || !fgets(size, sizeof size, sizes))
        exit(14);
    printf("%s", size);
}

static cpu_set_t this_cpu(void) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    return one;
}

static void set_policy(pthread_t thread, int policy) {
    pthread_setschedparam(thread, policy,
                          &(struct sched_param){.sched_priority = policy == SCHED_FIFO});
}

static _Atomic int rival_turns;

static void *rival_until_told(void *unused) {
    for (; !sink; rival_turns++) {
        work_unzoned((void *)1);
        set_policy(pthread_self(), SCHED_OTHER);
    }
    unzoned(30);
    return unused;
}

/* On a crowded machine the first nap may find the buffer for stacks full. */
static void contend(void) {
    cpu_set_t one = this_cpu();
    sched_setaffinity(0, sizeof one, &one);
    pthread_t rival = spawn(rival_until_told, 0);
    ZONE("crowded");
    heavy(30);
    while (rival_turns < 15)
        heavy(1);
    set_policy(rival, SCHED_FIFO); /* for root: it comes next, whatever else is waiting */
    ZONE_END();
    ZONE("join");
    sink = 1;
    pthread_join(rival, NULL);
    ZONE_END();
    nap(50);
    nap(20);
}

static NOINLINE void touch_pages(void) {
    size_t size = 32 << 20;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        exit(15);
    madvise(pages, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += 4096)
        ((volatile char *)pages)[at] = 1;
    munmap(pages, size);
}

/* For long enough that the kernel settles on how many faults make a sample. */
static void fault_often(void) {
    for (int i = 0; i < 8; i++)
        touch_pages();
}

static void told(void) {
    ztrace_start(&(ztrace_config){.mode = "flight"});
    while (access("end", F_OK) != 0) {
        heavy(1);
        nap(2);
    }
}

static void snapshot(void) {
    heavy(20);
    ztrace_snapshot("snapshot.ztrace");
    hidden(10);
}

/* The flush thread, the only other one, gets the CPU only when this one sleeps. */
static void starve(void) {
    DIR *threads = opendir("/proc/self/task");
    cpu_set_t one = this_cpu();
    for (struct dirent *entry; threads && (entry = readdir(threads));) {
        long tid = strtol(entry->d_name, NULL, 10);
        sched_setaffinity((pid_t)tid, sizeof one, &one);
        if (tid && tid != getpid())
            syscall(SYS_sched_setscheduler, tid, SCHED_IDLE, &(int){0});
    }
    set_policy(pthread_self(), SCHED_FIFO); /* for root: not even on a crowded machine */
    heavy(150);
    nap(100);
    heavy(5);
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static void *volatile kept[4];

static NOINLINE void *hold_mutex(void *unused) {
    pthread_mutex_lock(&mutex);
    kept[0] = &mutex;
    pthread_cond_signal(&changed);
    nap(20);
    pthread_mutex_unlock(&mutex);
    return unused;
}

static NOINLINE void leak(void) {
    void *aligned = NULL;
    kept[1] = realloc(malloc(10), 12345);
    kept[2] = calloc(100, 7);
    kept[3] = posix_memalign(&aligned, 64, 4321) == 0 ? aligned : NULL;
}

static void resources(void) {
    ZONE("resources");
    leak();
    free(kept[2]);
    pthread_mutex_lock(&mutex);
    pthread_t holder = spawn(hold_mutex, 0);
    while (!kept[0])
        pthread_cond_wait(&changed, &mutex);
    pthread_mutex_unlock(&mutex);
    pthread_join(holder, NULL);
    ZONE_END();
}

/* As a daemon does. The files are written out only once the program's exit handlers have run. */
static void reopen(void) {
    for (int descriptor = 3; descriptor < 100; descriptor++)
        close(descriptor);
    for (int i = 0; i < 4; i++)
        fputs("x", fopen("written", "a"));
    heavy(20);
}

/* To this process and what it runs. The numbers are those of
 * linux/filter.h and linux/seccomp.h, which not every toolchain has. */
static void refuse(uint32_t call, uint32_t error) {
    enum {
        LOAD_WORD = 0x20,
        JUMP_IF_EQUAL = 0x15,
        RETURN = 6,
        FAIL_WITH = 0x50000,
        ALLOW = 0x7fff0000,
        FILTER_MODE = 2
    };
    struct step {
        uint16_t code;
        uint8_t if_true, if_false;
        uint32_t operand;
    } steps[] = {{LOAD_WORD, 0, 0, 0},
                 {JUMP_IF_EQUAL, 0, 1, call},
                 {RETURN, 0, 0, FAIL_WITH | error},
                 {RETURN, 0, 0, ALLOW}};
    struct {
        unsigned short count;
        struct step *steps;
    } filter = {sizeof steps / sizeof *steps, steps};
    /* An emulator has no filters, and no perf_event_open either. */
    if ((prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, FILTER_MODE, &filter)) &&
        (syscall(SYS_perf_event_open, NULL, 0, 0, -1, 0) >= 0 || errno != ENOSYS))
        exit(16);
}

/* As Docker's default profile does. */
static void refuse_perf(void) {
    refuse(SYS_perf_event_open, EPERM);
}

static void lack_close_range(void) {
    refuse(436, ENOSYS);
}

/* Exits with 0 if the kernel lets a process sample itself. */
static void probe(void) {
    enum {
        SOFTWARE = 1,
        USER_ONLY = 0x60
    };
    struct {
        uint32_t type, size;
        uint64_t unused[4], flags, rest[2];
    } request = {SOFTWARE, sizeof request, {0}, USER_ONLY, {0}};
    exit(syscall(SYS_perf_event_open, &request, 0, -1, -1, 0) < 0);
}

static void give_up_root(void) {
    if (getuid() == 0 && (setgid(NOBODY) != 0 || setuid(NOBODY) != 0))
        exit(17);
}

int main(int count, char **words) {
    static const struct {
        const char *name;
        void (*run)(void);
    } modes[] = {{"shares", shares},
                 {"steer", steer},
                 {"fork", forks},
                 {"main-exits", main_exits},
                 {"await-kill", await_kill},
                 {"crash", crash},
                 {"churn", churn},
                 {"contend", contend},
                 {"pages", touch_pages},
                 {"faults", fault_often},
                 {"told", told},
                 {"execs", execs},
                 {"starve", starve},
                 {"snapshot", snapshot},
                 {"resources", resources},
                 {"refused", refuse_perf},
                 {"nobody", give_up_root},
                 {"probe", probe},
                 {"reopen", reopen},
                 {"old-kernel", lack_close_range}};
    for (size_t i = 0; count > 1 && i < sizeof modes / sizeof *modes; i++) {
        if (strcmp(words[1], modes[i].name) != 0)
            continue;
        /* A thread that others interrupt all the time is charged for switches that no sample sees.
         */
        if (modes[i].run != churn)
            setpriority(PRIO_PROCESS, 0, -15);
        modes[i].run();
        return count > 2 ? execvp(words[2], words + 2) : 0;
    }
    return 2;
}
