/* Runs the registered tests, as many at once as there are cores. Arguments pick the tests whose
 * names contain one of them. $SKIP lists tests to leave out, which are printed and counted.
 * A test that fails keeps its folder. */
#include "support/test.h"

#include <ftw.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_TESTS = 2048,
    TIME_LIMIT_SECONDS = 180
};

static struct test {
    const char *name;
    void (*body)(void);
    pid_t pid;
    double started;
    char folder[32];
} tests[MAX_TESTS];
static int test_count, passed, failed, skipped, running;

/* Tests keep what they load until they end. The programs that they run are still checked. */
int __lsan_is_turned_off(void) {
    return 1;
}

void test_register(const char *name, void (*body)(void)) {
    CHECK(test_count < MAX_TESTS);
    tests[test_count++] = (struct test){.name = name, .body = body};
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void start(struct test *test) {
    snprintf(test->folder, sizeof test->folder, "/tmp/ztrace-test-XXXXXX");
    CHECK(mkdtemp(test->folder));
    test->started = seconds();
    fflush(stdout);
    test->pid = fork();
    CHECK(test->pid >= 0);
    running++;
    if (test->pid > 0)
        return;
    char cache[64];
    snprintf(cache, sizeof cache, "%s/.cache", test->folder);
    setenv("XDG_CACHE_HOME", cache, 1);
    /* A shell that runs us in the background leaves these ignored. */
    signal(SIGINT, SIG_DFL);
    signal(SIGQUIT, SIG_DFL);
    setpgid(0, 0);
    CHECK(chdir(test->folder) == 0);
    alarm(TIME_LIMIT_SECONDS);
    test->body();
    exit(0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk) {
    (void)status, (void)type, (void)walk;
    return remove(path);
}

static void finish_one(void) {
    int status;
    pid_t pid = wait(&status);
    struct test *test = tests;
    while (test->pid != pid)
        test++;
    test->pid = 0;
    kill(-pid, SIGKILL);
    running--;
    if (status == 0 || (WIFEXITED(status) && WEXITSTATUS(status) == TEST_SKIPPED)) {
        ++*(status ? &skipped : &passed);
        printf("%s  %s (%.1f s)\n", status ? "skip" : "ok  ", test->name,
               seconds() - test->started);
        nftw(test->folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    } else {
        failed++;
        printf("FAIL  %s (wait status %d, files in %s)\n", test->name, status, test->folder);
    }
}

static bool is_picked(const char *name, char **words) {
    for (char **word = words; *word; word++)
        if (strstr(name, *word))
            return true;
    return !*words;
}

static bool is_skipped(const char *name) {
    const char *list = getenv("SKIP");
    size_t length = strlen(name);
    for (const char *at = list; at && (at = strstr(at, name)); at += length)
        if ((at == list || at[-1] <= ' ') && at[length] <= ' ')
            return true;
    return false;
}

int main(int argc, char **argv) {
    (void)argc;
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    for (struct test *test = tests; test < tests + test_count; test++) {
        if (!is_picked(test->name, argv + 1))
            continue;
        if (is_skipped(test->name)) {
            skipped++;
            printf("skip  %s\n", test->name);
            continue;
        }
        if (running >= cores)
            finish_one();
        start(test);
    }
    while (running)
        finish_one();
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skipped);
    return failed || !passed;
}
