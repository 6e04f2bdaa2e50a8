/* musl declares makecontext and its kin but has none. This is as much of them as the tests use: a
 * signal handler borrows the new stack, and marks a place there to jump back to. */
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <ucontext.h>

#if defined(__linux__) && !defined(__GLIBC__)

#define PLACE(context) ((void *)&(context)->uc_mcontext)
_Static_assert(sizeof(jmp_buf) <= sizeof(mcontext_t), "a place fits");

static struct start {
    ucontext_t *context;
    void (*body)(int);
    int argument;
} next;

static void mark_place(int signal) {
    volatile struct start start = next;
    (void)signal;
    if (!setjmp(PLACE(start.context)))
        return;
    start.body(start.argument);
    longjmp(PLACE(start.context->uc_link), 1);
}

int getcontext(ucontext_t *context) {
    return !context;
}

void makecontext(ucontext_t *context, void (*body)(void), int count, ...) {
    va_list arguments;
    va_start(arguments, count);
    next = (struct start){context, (void (*)(int))body, count ? va_arg(arguments, int) : 0};
    va_end(arguments);
    stack_t before;
    struct sigaction action = {.sa_handler = mark_place, .sa_flags = SA_ONSTACK};
    if (sigaltstack(&context->uc_stack, &before) || sigaction(SIGUSR1, &action, NULL) ||
        raise(SIGUSR1) || sigaltstack(&before, NULL))
        abort();
}

int swapcontext(ucontext_t *from, const ucontext_t *to) {
    if (!setjmp(PLACE(from)))
        longjmp(PLACE(to), 1);
    return 0;
}

#endif
