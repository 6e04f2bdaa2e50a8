/* A coroutine whose zone stays open while its thread does other things.
 *
 *   ztrace view fibers-*.ztrace */
#include "ztrace.h"

#include <ucontext.h>
#include <unistd.h>

static ucontext_t scheduler, coroutine;

static void download(void) {
    ZONE();
    for (int part = 0; part < 3; part++) {
        usleep(1000);
        swapcontext(&coroutine, &scheduler);
    }
    ZONE_END();
}

int main(void) {
    static char stack[256 << 10];
    ztrace_fiber_id fiber = ztrace_fiber("downloader");
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    coroutine.uc_link = &scheduler;
    makecontext(&coroutine, download, 0);

    for (volatile int turn = 0; turn < 4; turn++) {
        ZTRACE_FIBER_ENTER(fiber);
        swapcontext(&scheduler, &coroutine);
        ZTRACE_FIBER_LEAVE();
        ZONE("other work");
        usleep(500);
        ZONE_END();
    }
    ztrace_fiber_destroy(fiber);
    return 0;
}
