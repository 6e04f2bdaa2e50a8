/* What the lists of calls share: a way to add one, and inputs that do not repeat in step. */
#ifndef TESTS_BENCH_CALLS_LOOP_H
#define TESTS_BENCH_CALLS_LOOP_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* How many times a call is made in a long run. */
enum {
    OFTEN = 2000000,
    SOMETIMES = 100000,
    SELDOM = 500
};

struct call {
    const char *label; /* the same in each list that has this call */
    int reads;         /* of the clock, that one round cannot do without */
    int rounds;
    double target; /* in clock reads a round, or 0 */
    void (*loop)(long from, long to);
};

void add_call(const struct call *call);

/* Runs it in a new thread, and waits for that. */
void run_thread(void *(*body)(void *));

/* Texts of 12 to 44 bytes. */
extern char texts[4096][48];
extern size_t text_sizes[4096];

/* A text that has not been given before, of FRESH_SIZE bytes. */
const char *fresh_text(void);
enum {
    FRESH_SIZE = 25
};

/* 640 by 360 pixels. */
extern uint32_t pixels[640 * 360];

#ifdef __cplusplus
}
#endif

/* 16 bits that do not repeat, for next to nothing. */
static inline uint32_t noise(long i) {
    uint64_t mixed = (uint64_t)i * 0x9e3779b97f4a7c15U;
    return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 48);
}

/* For the statements of a round, which is number `i`. */
#define TEXT texts[noise(i) % 4096]
#define SIZED_TEXT TEXT, text_sizes[noise(i) % 4096]
#define ROUTE texts[noise(i) % 64]
#define SIZED_ROUTE ROUTE, text_sizes[noise(i) % 64]
#define REAL (noise(i) * 0.37)
#define ADDRESS (0x10000000 + 16 * (uintptr_t)noise(i))
#define SIZE (16 + noise(i) % 15 * 16)
#define LOCK (0x20000000 + 64 * (uintptr_t)(noise(i) % 32))
#define KEEP(value) __asm__ volatile("" : : "r"(value))

#define NAMED_BY(word, line) word##line
#define NAMED(word, line) NAMED_BY(word, line)

/* Each list defines AROUND(loop), which runs the loop inside a zone. */
#define CALL(label, reads, rounds, target, ...)                                                 \
    static void NAMED(loop_, __LINE__)(long from, long to) {                                    \
        AROUND(for (long i = from; i < to; i++) { __VA_ARGS__; });                              \
    }                                                                                           \
    __attribute__((constructor)) static void NAMED(add_, __LINE__)(void) {                      \
        static const struct call call = {label, reads, rounds, target, NAMED(loop_, __LINE__)}; \
        add_call(&call);                                                                        \
    }

#endif
