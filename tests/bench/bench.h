/* What the benchmarks share: clocks, running a program under measurement, and printing a figure
 * beside its target. */
#ifndef TESTS_BENCH_BENCH_H
#define TESTS_BENCH_BENCH_H

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline double wall_seconds(void) {
    return seconds_on(CLOCK_MONOTONIC);
}

static inline double file_bytes(const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) {
        perror(path);
        exit(1);
    }
    return (double)status.st_size;
}

struct measured {
    double wall, cpu;  /* seconds; the CPU of all its threads and children */
    double memory;     /* peak, in MB */
    double numbers[4]; /* those that its output begins with */
};

static inline void read_numbers(int descriptor, double *numbers, size_t count) {
    char text[4096] = "", rest[4096], *at = text;
    FILE *output = fdopen(descriptor, "r");
    if (fread(text, 1, sizeof text - 1, output))
        for (size_t i = 0; i < count; i++)
            numbers[i] = strtod(at, &at);
    while (fread(rest, 1, sizeof rest, output))
        continue;
    fclose(output);
}

/* Runs a shell command, which must succeed. */
static inline struct measured measure_once(const char *command) {
    struct measured result = {0};
    struct rusage usage;
    int ends[2], status = 1;
    fflush(stdout);
    double began = wall_seconds();
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child == 0) {
        dup2(ends[1], STDOUT_FILENO);
        execl("/bin/sh", "sh", "-c", command, (char *)NULL);
        _exit(127);
    }
    if (child > 0) {
        close(ends[1]);
        read_numbers(ends[0], result.numbers, sizeof result.numbers / sizeof *result.numbers);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) != child || status != 0) {
        fprintf(stderr, "failed: %s\n", command);
        exit(1);
    }
    result.wall = wall_seconds() - began;
    result.cpu = (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                 (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
    result.memory = (double)usage.ru_maxrss / 1024;
    return result;
}

static inline int by_wall(const void *a, const void *b) {
    double difference = ((const struct measured *)a)->wall - ((const struct measured *)b)->wall;
    return (difference > 0) - (difference < 0);
}

/* The run with the median wall time, of up to 255. */
__attribute__((format(printf, 2, 3))) static inline struct measured
measure(size_t runs, const char *format, ...) {
    struct measured results[255];
    char command[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    for (size_t run = 0; run < runs; run++)
        results[run] = measure_once(command);
    qsort(results, runs, sizeof *results, by_wall);
    return results[runs / 2];
}

/* The first number of this name in the trace's summary, which must have one. */
static inline double info_number(const char *tool, const char *trace, const char *key) {
    return measure(1,
                   "'%s' info --json %s 2>/dev/null | grep -o '\"%s\": *[0-9]*' | head -n 1 | tr "
                   "-dc 0-9 | grep .",
                   tool, trace, key)
        .numbers[0];
}

static inline void print_figure(const char *what, double figure, const char *unit) {
    printf("  %-58s %10.3f %s\n", what, figure, unit);
}

static inline void print_at_most(const char *what, double figure, const char *unit, double target) {
    printf("  %-58s %10.3f %-6s at most %g: %s\n", what, figure, unit, target,
           figure <= target ? "met" : "MISSED");
}

static inline void print_at_least(const char *what, double figure, const char *unit,
                                  double target) {
    printf("  %-58s %10.3f %-6s at least %g: %s\n", what, figure, unit, target,
           figure >= target ? "met" : "MISSED");
}

#endif
