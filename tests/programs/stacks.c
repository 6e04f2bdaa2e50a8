/* Takes stacks through every kind of frame. Each zone is named for its case, and the comments in
 * brackets mark the lines that the tests expect.
 *
 * usage: stacks                  the cases
 *        stacks --overflow       overflows its stack
 *        stacks LIBRARY...       loads each in turn, has it call back, and unloads it
 *        stacks --race ONE TWO   does so in two threads at once, while signals take stacks
 *        stacks --late LIBRARY   does so once the main thread has ended */
#include "ztrace.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#ifdef __GLIBC__
#include <ucontext.h>
#endif

#ifdef __clang__
#define FRAME __attribute__((noinline, not_tail_called))
#else
#define FRAME __attribute__((noipa))
#endif
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")
#define USE(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

/* Often enough that cached rules and remembered frames are used as well. */
#define TAKE(name)                                  \
    for (volatile int time = 0; time < 3; time++) { \
        errno = EDOM;                               \
        ZONE(name, ZTRACE_STACK);                   \
        ZONE_END();                                 \
        if (errno != EDOM)                          \
            abort();                                \
    }

static volatile size_t forty = 40;

static inline __attribute__((always_inline)) void inlined(void) {
    TAKE("inlined"); /* [in inlined] */
}

FRAME static void ends_with_a_zone(void) {
    ZONE("last", ZTRACE_STACK); /* [last] */
}

FRAME static void plain(void) {
    static char shown_as_allocated;
    TAKE("plain"); /* [plain] */
    inlined();     /* [call inlined] */
    ends_with_a_zone();
    ZONE_END();
    ZTRACE_LOG(ZTRACE_STACK, "%s", "text");             /* [message] */
    ZTRACE_ALLOC(&shown_as_allocated, 1, ZTRACE_STACK); /* [alloc] */
    ZONE("by name");
    ZONE_END();
}

FRAME static void shared_callee(void) {
    ZONE("alternating", ZTRACE_STACK);
    ZONE_END();
}

FRAME static void left(void) {
    shared_callee(); /* [left] */
    NO_TAIL_CALL();
}

FRAME static void right(void) {
    shared_callee(); /* [right] */
    NO_TAIL_CALL();
}

static int compare(const void *a, const void *b) {
    TAKE("libc");
    return *(const char *)a - *(const char *)b;
}

FRAME static void through_libc(void) {
    char letters[] = "ba";
    qsort(letters, 2, 1, compare);
    USE(letters);
}

FRAME static void large(void) {
    char bytes[5000];
    USE(bytes);
    TAKE("odd frames");
}

FRAME static void huge(void) {
    char bytes[100000];
    USE(bytes);
    large();
    USE(bytes);
}

FRAME static void realigned(size_t size) {
    _Alignas(128) char aligned[128];
    char varying[size];
    USE(aligned);
    USE(varying);
    huge();
    USE(aligned);
}

FRAME static void with_alloca(size_t size) {
    void *memory = __builtin_alloca(size);
    USE(memory);
    realigned(size);
    USE(memory);
}

FRAME static void recurse(int depth) {
    if (depth) {
        recurse(depth - 1);
        NO_TAIL_CALL();
        return;
    }
    TAKE("deep");
    ZONE("five", ZTRACE_STACK_DEPTH(5));
    ZONE("thousand", ZTRACE_STACK_DEPTH(1000));
    ZONE_END();
    ZONE_END();
}

static sigjmp_buf after_trap;

static void on_trap(int number) {
    TAKE("signal");
    siglongjmp(after_trap, number);
}

FRAME static void trap(void) {
    if (forty)
        __builtin_trap(); /* [trap] */
}

FRAME static void take_signal(int flags) {
    static char other_stack[1 << 16];
    struct sigaction action = {.sa_handler = on_trap, .sa_flags = flags};
    sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof other_stack}, NULL);
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGTRAP, &action, NULL);
    if (!sigsetjmp(after_trap, 1))
        trap();
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void *thread_main(void *unused) {
    TAKE("thread");
    return unused;
}

#ifdef __GLIBC__
FRAME static void in_fiber(void) {
    char pages[10000];
    USE(pages);
    TAKE("fiber");
}

static void fiber_main(void) {
    in_fiber();
    NO_TAIL_CALL();
}

static void run_fiber(void) {
    static char stack[1 << 18];
    static ucontext_t fiber, back;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &back;
    makecontext(&fiber, fiber_main, 0);
    swapcontext(&back, &fiber);
}
#endif

#ifdef __x86_64__
void by_rbx(void (*callee)(void));
void without_tables(void (*callee)(void));
void with_wrong_tables(void (*callee)(void), const void *frame);

#define ASSEMBLY(name, body) \
    __asm__(".text\n.type " #name ", @function\n" #name ":\n" body "\n.size " #name ", .-" #name)
ASSEMBLY(by_rbx, ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -16;"
                 "mov %rsp, %rbx; .cfi_def_cfa_register rbx; and $-64, %rsp; call saves_rbx;"
                 "mov %rbx, %rsp; pop %rbx; ret; .cfi_endproc");
/* As in glibc's libmvec, an expression drops the CFA and says that rbx is at rsp + 0. */
ASSEMBLY(saves_rbx, ".cfi_startproc; push %rbx; .cfi_def_cfa_offset 16;"
                    ".cfi_escape 0x10, 3, 3, 0x13, 0x77, 0; xor %ebx, %ebx; call *%rdi;"
                    "pop %rbx; ret; .cfi_endproc");
ASSEMBLY(without_tables, "push %rax; call *%rdi; pop %rax; ret");
ASSEMBLY(with_wrong_tables, ".cfi_startproc; push %rbp; mov %rsi, %rbp; .cfi_def_cfa rbp, 16;"
                            ".cfi_offset rbp, -16; call *%rdi; pop %rbp; ret; .cfi_endproc");

#define CALLEE(name)                \
    static void take_##name(void) { \
        TAKE(#name);                \
    }
CALLEE(rbx)
CALLEE(no_tables)
CALLEE(wrong_tables)
CALLEE(generated)

FRAME static void through_assembly(void) {
    static const unsigned char code[] = {0x50, 0xff, 0xd7, 0x58, 0xc3}; /* as without_tables */
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const void *wrong[] = {NULL, page, page + 1, (void *)(~0ULL - 7), (void *)0x7ffffffff000};
    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_EXEC);
    void (*generated)(void (*)(void));
    memcpy(&generated, &page, sizeof generated);
    generated(take_generated);
    by_rbx(take_rbx);
    without_tables(take_no_tables);
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        with_wrong_tables(take_wrong_tables, wrong[i]);
    NO_TAIL_CALL();
}
#endif

#ifndef STATIC_PROGRAM
static void called_back(void) {
    TAKE("library");
}

FRAME static void *use_library(const char *path, void (*callback)(void)) {
    void (*entry)(void (*)(void));
    void *library = dlopen(path, RTLD_NOW), *symbol = library ? dlsym(library, "entry") : NULL;
    if (!symbol)
        abort();
    memcpy(&entry, &symbol, sizeof entry);
    entry(callback);
    dlclose(library);
    return symbol;
}

static void from_one(void) {
    TAKE("from one");
}

static void from_two(void) {
    TAKE("from two");
}

static void on_timer(int number) {
    ZONE("interrupting", ZTRACE_STACK);
    ZONE_END();
    (void)number;
}

static void *reload(void *path) {
    for (int i = 0; i < 500; i++)
        use_library(path, strstr(path, "one") ? from_one : from_two);
    return NULL;
}

static pthread_t main_thread;

static void *use_after_main(void *path) {
    if (pthread_join(main_thread, NULL) == 0)
        use_library(path, called_back);
    exit(0);
}

static int race(char **paths) {
    pthread_t other;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_timer, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
    int failed = pthread_create(&other, NULL, reload, paths[0]) || reload(paths[1]) ||
                 pthread_join(other, NULL);
    signal(SIGALRM, SIG_IGN);
    return failed;
}
#endif

int main(int argc, char **argv) {
    pthread_t thread;
    plain(); /* [call plain] */
    if (argc == 2 && strcmp(argv[1], "--overflow") == 0)
        recurse(-1);
#ifndef STATIC_PROGRAM
    if (argc == 4 && strcmp(argv[1], "--race") == 0)
        return race(argv + 2);
    main_thread = pthread_self();
    if (argc == 3 && strcmp(argv[1], "--late") == 0 &&
        pthread_create(&thread, NULL, use_after_main, argv[2]) == 0)
        pthread_exit(NULL);
    for (int i = 1; i < argc; i++)
        printf("%p\n", use_library(argv[i], called_back));
#endif
    if (argc > 1 || !argv)
        return 0;
    for (int i = 0; i < 2100; i++)
        (i % 700 < 699 ? left : right)();
    through_libc();
    with_alloca(forty);
    recurse(300);
    take_signal(0);
    take_signal(SA_ONSTACK);
#ifdef __GLIBC__
    run_fiber();
#endif
#ifdef __x86_64__
    through_assembly();
#endif
    return pthread_create(&thread, NULL, thread_main, NULL) || pthread_join(thread, NULL);
}
