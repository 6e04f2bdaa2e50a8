/* Is steered by the environment, a config and the calls that start, flush and stop. */
#include "programs/timed.h"

#include <sys/auxv.h>

/* Linked with --wrap, as a test cannot count on the right to make a set-uid program. */
unsigned long __real_getauxval(unsigned long type);
unsigned long __wrap_getauxval(unsigned long type) {
    return type == AT_SECURE && getenv("PRIVILEGED") ? 1 : __real_getauxval(type);
}

MODE(timed) {
    timed_zone(100, 0);
    if (arguments[0])
        _exit(0);
}

/* Prints how many threads and files the tracer has. */
MODE(observed) {
    int threads = entries_in("/proc/self/task"), files = entries_in(".");
    ZONE_IN("net", "receive");
    ZONE_END();
    work(BACKLOG);
    printf("threads %d, files %d", entries_in("/proc/self/task") - threads,
           entries_in(".") - files);
}

MODE(configured) {
    char file[] = "given.ztrace";
    ZONE("before");
    work(number_argument(0));
    EXPECT(ztrace_start(&(ztrace_config){.file = file, .categories = "-net"}) == 0);
    memset(file, 'x', sizeof file - 1);
    ZONE_IN("net", "receive");
    ZONE_END();
    EMPTY_ZONE("after");
    ZONE_END();
    if (arguments[1])
        _exit(0);
}

MODE(started_twice) {
    EXPECT(ztrace_start(&(ztrace_config){0}) == 0);
    EXPECT(ztrace_start(NULL) == -1);
    work(1);
    ztrace_stop();
    ztrace_stop();
    ztrace_flush();
}

MODE(started_badly) {
    EXPECT(ztrace_start(&(ztrace_config){.file = "missing/t.ztrace"}) == -1);
    work(1);
    EXPECT(ztrace_start(&(ztrace_config){.file = "good.ztrace"}) == 0);
    work(2);
}

MODE(flushed) {
    work(10);
    ztrace_flush();
    work(5);
    _exit(0);
}

MODE(resumed) {
    EMPTY_ZONE("idle");
    ztrace_resume();
    work(1);
}
