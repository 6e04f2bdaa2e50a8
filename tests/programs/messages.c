/* Records messages, and prints what snprintf makes of each, a line at a time.
 * usage: messages [long] */
#include "ztrace.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <wchar.h>

/* Some of these formats are extensions, or are wrong on purpose. */
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wformat-zero-length"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wformat-truncation"
#endif

#define SAY(...)                                  \
    do {                                          \
        ZTRACE_MESSAGE(__VA_ARGS__);              \
        snprintf(line, sizeof line, __VA_ARGS__); \
        puts(line);                               \
    } while (0)

#define EIGHT(x) x, (x) + 1, (x) + 2, (x) + 3, (x) + 4, (x) + 5, (x) + 6, (x) + 7
#define D8 "%d %d %d %d %d %d %d %d "

static char line[8192];

static void integers(uint64_t bits, int width, int precision) {
    int number = (int)bits;
    SAY("%d|%5i|%-5d|%+05d|% d|%.3d|%.0d|%.d", number, number, number, number, number, number, 0,
        0);
    SAY("%u|%#o|%#x|%#010X|%hhd|%hhu|%hd|%hx", number, number, number, number, number, number,
        number, number);
    SAY("%ld|%lu|%lld|%llx|%jd|%zu|%zd|%td", (long)bits, (unsigned long)bits, (long long)bits,
        (unsigned long long)bits, (intmax_t)bits, (size_t)bits, (ssize_t)bits, (ptrdiff_t)bits);
    SAY("%*d|%-*u|%.*x|%0*.*d|%%|%*c", width, number, width, number, precision, number, width,
        precision, number, width, 'a' + (int)(bits % 26));
}

static void reals(double real, int width, int precision) {
    SAY("%f|%.0f|%#.0f|%+12.3e|%E|%g|%#G|%a|%lf", real, real, real, real, real, real, real, real,
        real);
    SAY("%*.*f|%-*.*g|%0*F", width, precision, real, width, precision, real, width, real);
}

/* Three letters with no NUL, and then a page that cannot be read. */
static const char *at_the_brink(void) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    return memset(pages + page - 3, 'z', 3);
}

static void strings(void) {
    const char *brink = at_the_brink(), *volatile null = NULL;
    char changing[] = "before";
    SAY("%s|%10s|%-10s|%.2s|%s|%*s|%.*s", changing, "right", "left", "cut", "", -4, "a", -1, "all");
    changing[0] = 'X';
    SAY("%.3s|%.*s|%*.*s|%.0s", brink, 3, brink, 6, 2, brink, brink + 3);
    SAY("%s|%s", null, "%d\xff");
    SAY("%p|%20p|%-20p|", (void *)line, (void *)line, (void *)line);
#ifdef __GLIBC__
    SAY("%p|%10p|%.3s", (void *)NULL, (void *)NULL, null);
#endif
    SAY("");
    SAY("100%%");
}

static void formatted_at_once(void) {
    errno = ENOENT;
    SAY("%m");
    SAY("%ls|%lc|%d", L"wide", (wint_t)'w', errno);
    SAY("%ls", L"");
    SAY("%Lf|%d", 1.5L, 2);
    SAY("%2$s %1$d", 1, "second");
    SAY("%'d", 1234567);
    SAY(D8 D8 D8 D8 D8 D8 D8 D8, EIGHT(0), EIGHT(8), EIGHT(16), EIGHT(24), EIGHT(32), EIGHT(40),
        EIGHT(48), EIGHT(56));
}

static void too_long(void) {
    for (size_t i = 0; i + 2 < sizeof line; i += 2)
        memcpy(line + i, "\xc3\xa9", 3);
    ZTRACE_MESSAGE("%s|%s|%d", line, line, 7);
    ZTRACE_MESSAGE("%2$s%1$d", 7, line);
    ztrace_message(0, line);
}

int main(int argc, char **argv) {
    static const double edges[] = {0, -0.0, 0.5, -2.5, 1e-310, DBL_MAX, INFINITY, NAN};
    uint64_t bits = 1;
    (void)argv;
    if (argc > 1) {
        too_long();
        return 0;
    }
    for (int round = 0; round < 200; round++) {
        bits = bits * 6364136223846793005U + 1442695040888963407U;
        int width = (int)(bits >> 58) - 32, precision = (int)(bits >> 40 & 31) - 4;
        integers(round < 3 ? (uint64_t)round - 1 : bits >> round % 64, width, precision);
        reals(round < 8 ? edges[round] : (double)(int64_t)bits / pow(7, round % 40), width,
              precision);
    }
    strings();
    formatted_at_once();
    return 0;
}
