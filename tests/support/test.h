/* The test harness. Each test runs in a process and an empty folder of its own.
 *
 * Commands go through the shell, where $ROOT is the checkout, $BUILD the build folder and $CC the
 * compiler. `ztrace ...` runs the tool, `program NAME ...` one of tests/programs, and
 * `example NAME ...` one of examples/, each under the emulator $RUN if there is one. */
#ifndef TESTS_SUPPORT_TEST_H
#define TESTS_SUPPORT_TEST_H

#include <stdint.h>
#include <string.h>

void test_register(const char *name, void (*body)(void));
_Noreturn void test_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* For what this machine forbids. The runner prints the test's name and counts it. */
_Noreturn void test_skip(const char *reason);
#define TEST_SKIPPED 77

#define TEST(name)                                                   \
    static void name(void);                                          \
    __attribute__((constructor)) static void register_##name(void) { \
        test_register(#name, name);                                  \
    }                                                                \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQ(actual, expected)                                                    \
    test_between(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(expected), \
                 (int64_t)(expected))
#define CHECK_BETWEEN(actual, low, high) \
    test_between(__FILE__, __LINE__, #actual, (int64_t)(actual), (int64_t)(low), (int64_t)(high))
#define CHECK_TEXT(actual, expected) test_text(__FILE__, __LINE__, actual, expected, 1)
#define CHECK_HAS(actual, part) test_text(__FILE__, __LINE__, actual, part, 0)

void test_between(const char *file, int line, const char *what, int64_t actual, int64_t low,
                  int64_t high);
void test_text(const char *file, int line, const char *actual, const char *expected, int whole);

struct result {
    int status; /* 128 + the signal, if one ended it */
    char *out, *err;
};

struct result run(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Fails the test unless the command exits with 0. */
struct result run_ok(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The file's bytes with a NUL after them, kept until the test ends. `size` may be NULL. */
char *read_whole_file(const char *path, size_t *size);
void write_whole_file(const char *path, const void *bytes, size_t size);

/* The number after the first `"key":` in the text. */
double json_number_at(const char *json, const char *key);
size_t count_of(const char *text, const char *part);

/* Repeatable: the same seed gives the same numbers. */
uint64_t next_random(uint64_t *seed);

#endif
