/* Compares the built-in unwinder with libgcc's, frame for frame, while Duktape runs.
 *
 * A timer stops the interpreter at arbitrary instructions: in prologues, epilogues, PLT stubs, libc
 * and longjmp. Each stop is unwound three ways: from the handler through the signal frame, from the
 * signal's context, and from a copy of the stack. Its allocations are points too.
 *
 * usage: unwind_duktape POINTS */
#define ZTRACE_IMPLEMENTATION
#include "ztrace.h"

#include <duktape.h>
#include <signal.h>
#include <stdio.h>
#include <time.h>
#include <unwind.h>

enum {
    LIMIT = 1000
};

struct frames {
    uint64_t words[LIMIT + 1];
    uint32_t count;
    uint32_t interrupted; /* the index of the frame that the signal stopped */
};

static const char script[] =
    "function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }"
    "var list = []; for (var i = 0; i < 200; i++) list.push({key: 'k' + (i * 7919) % 211, at: i});"
    "list.sort(function (a, b) { return a.key < b.key ? -1 : 1; });"
    "var text = JSON.stringify(list, function (key, value) { return value; }, 1);"
    "JSON.parse(text).forEach(function (item) {"
    "  try { item.key.replace(/k(\\d+)/, function (all, n) { if (n % 3) throw Error(n); }); }"
    "  catch (error) { eval('(' + Math.sin(item.at) + ' + fib(5))'); }"
    "});"
    "new Date().toISOString() + encodeURIComponent(text).toUpperCase().split('%').length";

static struct frames expected, actual;
static uint64_t stack_copy[1 << 15];
static volatile sig_atomic_t comparing;
static volatile long points, frames_compared, delay = 10000;
static timer_t timer;

static _Unwind_Reason_Code add_expected(struct _Unwind_Context *context, void *caller) {
    int exact, permanent;
    uintptr_t pc = _Unwind_GetIPInfo(context, &exact);
    if (exact) {
        expected.interrupted = expected.count;
        expected.words[expected.count - 1]++; /* the trampoline, which is kept exactly */
    }
    if (pc && (expected.count || pc == (uintptr_t)caller))
        expected.words[expected.count++] = ztrace__frame_of(pc - !exact, &permanent);
    return expected.count < LIMIT ? _URC_NO_REASON : _URC_END_OF_STACK;
}

static void compare(const char *how, uint32_t first) {
    uint32_t count = expected.count - first;
    frames_compared += count;
    /* libgcc stops without a word at code that has no tables, such as the C runtime's _init. */
    if (count == 1 && actual.count == 2 && actual.words[1] == ZTRACE__FRAME_CUT)
        actual.count = 1;
    if (actual.count == count && !memcmp(actual.words, expected.words + first, count * 8))
        return;
    printf("point %ld, %s: the stacks differ\n", points, how);
    for (uint32_t i = 0; i < count || i < actual.count; i++)
        printf("%18llx %18llx\n", i < count ? (unsigned long long)expected.words[first + i] : 0,
               i < actual.count ? (unsigned long long)actual.words[i] : 0);
    exit(1);
}

__attribute__((noinline)) static void compare_here(void) {
    static ztrace__stack_memo memo;
    ztrace__caller caller = ZTRACE__CALLER();
    expected.count = 0;
    _Unwind_Backtrace(add_expected, __builtin_return_address(0));
    actual.count = ztrace__unwind(actual.words, LIMIT, &caller, &memo);
    compare("from the call", 0);
    points++;
}

static void compare_copy(const void *context) {
    ztrace__registers registers;
    ztrace__stack_view view;
    ztrace__view_live_stack(&view, (uintptr_t)context);
    ztrace__load_context(&registers, &view, (uintptr_t)context);
    uintptr_t sp = registers.value[ZTRACE__SP];
    size_t size = ZTRACE__MIN(view.window.end - sp, sizeof stack_copy);
    memcpy(stack_copy, (const void *)sp, size);
    actual.count = ztrace__unwind_copy(actual.words, LIMIT, &registers, stack_copy, size);
    compare("from a copy", expected.interrupted);
}

static void set_timer(void) {
    struct itimerspec soon = {.it_value.tv_nsec = delay + points * 7919 % 2000};
    timer_settime(timer, 0, &soon, NULL);
}

/* The delay settles just above what it takes to get back to the program. A stop at the same
 * instruction as the last shows that it did not, and does not count. */
static void on_timer(int number, siginfo_t *info, void *context) {
    static uintptr_t last_pc;
    uintptr_t pc = *(const uintptr_t *)((const char *)context + ZTRACE__CONTEXT_PC);
    (void)number, (void)info;
    if (comparing)
        return;
    delay += pc == last_pc ? 2000 : -(delay / 256);
    if (pc != last_pc) {
        compare_here();
        actual.count = ztrace__unwind_signal(actual.words, LIMIT, context);
        compare("from the context", expected.interrupted);
        compare_copy(context);
    }
    last_pc = pc;
    set_timer();
}

static void *allocate(void *unused, duk_size_t size) {
    static unsigned calls;
    (void)unused;
    if (++calls % 16 == 0) {
        comparing = 1;
        compare_here();
        comparing = 0;
        set_timer();
    }
    return malloc(size);
}

static void *reallocate(void *unused, void *memory, duk_size_t size) {
    (void)unused;
    return realloc(memory, size);
}

static void release(void *unused, void *memory) {
    (void)unused;
    free(memory);
}

int main(int argc, char **argv) {
    long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 1000;
    struct sigaction action = {.sa_sigaction = on_timer, .sa_flags = SA_SIGINFO | SA_RESTART};
    compare_here();
    if (sigaction(SIGALRM, &action, NULL) != 0 || timer_create(CLOCK_MONOTONIC, NULL, &timer) != 0)
        return 2;
    set_timer();
    while (points < wanted) {
        duk_context *heap = duk_create_heap(allocate, reallocate, release, NULL, NULL);
        if (duk_peval_string(heap, script) != 0)
            return printf("%s\n", duk_safe_to_string(heap, -1)), 2;
        duk_destroy_heap(heap);
    }
    comparing = 1;
    printf("%s: %ld points, %ld frames, all as libgcc has them\n", argv[0], points,
           frames_compared);
    return 0;
}
