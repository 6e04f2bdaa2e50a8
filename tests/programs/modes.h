/* The frame of a traced program that runs one of its MODEs: PROGRAM MODE [ARGUMENT...] */
#ifndef TESTS_PROGRAMS_MODES_H
#define TESTS_PROGRAMS_MODES_H

#include "ztrace.h"

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    BACKLOG = 100000 /* zones: enough for the flush thread to start */
};

static struct mode {
    const char *name;
    void (*body)(void);
} modes[64];
static size_t mode_count;
static char **arguments;

#define MODE(name)                                                   \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        modes[mode_count++] = (struct mode){#name, name};            \
    }                                                                \
    static void name(void)

#define EXPECT(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), _exit(99)))

#define EMPTY_ZONE(...)    \
    do {                   \
        ZONE(__VA_ARGS__); \
        ZONE_END();        \
    } while (0)

static inline long number_argument(int index) {
    return strtol(arguments[index], NULL, 10);
}

static inline void work(long zones) {
    for (long i = 0; i < zones; i++)
        EMPTY_ZONE("work");
}

static inline void sleep_ms(long ms) {
    struct timespec left = {ms / 1000, ms % 1000 * 1000000};
    while (nanosleep(&left, &left) != 0)
        continue;
}

static inline pthread_t start_thread(void *(*body)(void *), void *argument) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, body, argument) == 0);
    return thread;
}

static inline void expect_success(pid_t child) {
    int status;
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static inline int entries_in(const char *folder) {
    DIR *listing = opendir(folder);
    int count = -2;
    EXPECT(listing);
    while (readdir(listing))
        count++;
    closedir(listing);
    return count;
}

/* A field of /proc/self/status or the like, such as "VmHWM:". */
static inline unsigned long long status_field(const char *path, const char *field, int base) {
    char text[4096] = "";
    FILE *file = fopen(path, "r");
    EXPECT(file && fread(text, 1, sizeof text - 1, file) && strstr(text, field));
    fclose(file);
    return strtoull(strstr(text, field) + strlen(field), NULL, base);
}

int main(int argc, char **argv) {
    struct mode *mode = modes;
    while (argc > 1 && mode->name && strcmp(mode->name, argv[1]) != 0)
        mode++;
    EXPECT(argc > 1 && mode->name);
    arguments = argv + 2;
    mode->body();
    return 0;
}

#endif
