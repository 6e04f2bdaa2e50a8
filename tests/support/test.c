#include "support/test.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

void test_fail(const char *file, int line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s:%d: ", file, line);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    _Exit(1);
}

void test_skip(const char *reason) {
    fprintf(stderr, "%s\n", reason);
    _Exit(TEST_SKIPPED);
}

void test_between(const char *file, int line, const char *what, int64_t actual, int64_t low,
                  int64_t high) {
    if (actual < low || actual > high)
        test_fail(file, line, "%s is %lld, not %lld to %lld", what, (long long)actual,
                  (long long)low, (long long)high);
}

void test_text(const char *file, int line, const char *actual, const char *expected, int whole) {
    if (whole ? strcmp(actual, expected) != 0 : !strstr(actual, expected))
        test_fail(file, line, "expected \"%s\" %s \"%.4000s\"", expected, whole ? "but got" : "in",
                  actual);
}

/* Memory that stays reachable, so that tests need not free it to satisfy a leak checker. */
static void *keep(size_t size) {
    static void **kept;
    void **block = calloc(1, 2 * sizeof *block + size);
    CHECK(block);
    *block = kept;
    kept = block;
    return block + 2;
}

char *read_whole_file(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    if (!file)
        test_fail(__FILE__, __LINE__, "cannot open %s", path);
    fseek(file, 0, SEEK_END);
    size_t length = (size_t)ftell(file);
    rewind(file);
    char *bytes = keep(length + 1);
    CHECK(fread(bytes, 1, length, file) == length);
    fclose(file);
    if (size)
        *size = length;
    return bytes;
}

void write_whole_file(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static struct result run_command(const char *format, va_list arguments, int must_succeed) {
    char command[8192], script[9216];
    CHECK(vsnprintf(command, sizeof command, format, arguments) < (int)sizeof command);
    snprintf(script, sizeof script,
             "ztrace() { $RUN \"$BUILD/ztrace\" \"$@\"; }\n"
             "program() { p=$1; shift; $RUN \"$BUILD/tests/programs/$p\" \"$@\"; }\n"
             "example() { p=$1; shift; $RUN \"$BUILD/examples/$p\" \"$@\"; }\n"
             "exec >.out 2>.err </dev/null\n%s",
             command);
    int status = system(script);
    struct result result = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                            read_whole_file(".out", NULL), read_whole_file(".err", NULL)};
    if (must_succeed && result.status != 0)
        test_fail(__FILE__, __LINE__, "`%s` exited with %d\n%.4000s", command, result.status,
                  result.err);
    return result;
}

struct result run(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct result result = run_command(format, arguments, 0);
    va_end(arguments);
    return result;
}

struct result run_ok(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    struct result result = run_command(format, arguments, 1);
    va_end(arguments);
    return result;
}

double json_number_at(const char *json, const char *key) {
    char quoted[256];
    snprintf(quoted, sizeof quoted, "\"%s\":", key);
    CHECK_HAS(json, quoted);
    return strtod(strstr(json, quoted) + strlen(quoted), NULL);
}

size_t count_of(const char *text, const char *part) {
    size_t count = 0;
    for (const char *at = text; (at = strstr(at, part)); at += strlen(part))
        count++;
    return count;
}

uint64_t next_random(uint64_t *seed) {
    uint64_t value = *seed += 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}
