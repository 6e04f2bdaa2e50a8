/* Does what each character of its argument says, so that a test can read it at known moments.
 *
 *   z  a zone, with a stack    (  )  open and close one    m  many, on two threads
 *   f  ztrace_flush            s  a snapshot               k  kill -9
 *   r  many, until t.ztrace has rotated once
 *   w  make the file "waiting", and wait until it is removed */
#include "ztrace.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void *record_many(void *count) {
    for (long i = 0; i < (long)count; i++) {
        ZONE("many");
        ZONE_END();
    }
    return NULL;
}

static void record_on_two_threads(void) {
    pthread_t other;
    if (pthread_create(&other, NULL, record_many, (void *)30000) != 0)
        _exit(1);
    record_many((void *)170000);
    pthread_join(other, NULL);
}

static void record_until_rotation(void) {
    while (access("t-part1.ztrace", F_OK) != 0) {
        record_many((void *)5000);
        ztrace_flush();
    }
}

static __attribute__((noinline)) void record_with_stack(void) {
    ZONE("z", ZTRACE_STACK);
    ZONE_END();
}

static void wait_for_test(void) {
    FILE *file = fopen("waiting", "w");
    if (!file || fclose(file) != 0)
        _exit(1);
    while (access("waiting", F_OK) == 0)
        usleep(1000);
}

int main(int argc, char **argv) {
    ztrace_site_id outer = ztrace_site("outer", "main", __FILE__, __LINE__);
    for (const char *step = argc > 1 ? argv[1] : ""; *step; step++) {
        if (*step == 'z')
            record_with_stack();
        else if (*step == '(')
            ztrace_begin(outer);
        else if (*step == ')')
            ztrace_end();
        else if (*step == 'm')
            record_on_two_threads();
        else if (*step == 'r')
            record_until_rotation();
        else if (*step == 'f')
            ztrace_flush();
        else if (*step == 's')
            ztrace_snapshot(NULL);
        else if (*step == 'k')
            raise(SIGKILL);
        else
            wait_for_test();
    }
    return 0;
}
