/* Uses all of the zone macros, in C and in C++. ORDER says where the header is included. */
#if ORDER != 1
#include "ztrace.h"
#endif

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#if ORDER != 0
#include "ztrace.h"
#endif

#if defined(ZTRACE_STATIC) || defined(ZTRACE__SHOW_WARNINGS)
#define INLINE static inline
#else
#define INLINE inline
#endif

INLINE void inlined(void) {
    ZONE_SCOPED();
    ZONE("inner");
    ZONE_END();
}

#ifndef __cplusplus
extern void inlined(void);
#endif

static int scoped(int value) {
    ZONE_SCOPED();
    ZONE_SCOPED("again", ZTRACE_COLOR(0x00ff00) | ZTRACE_STACK);
    return value - 1;
}

int main(int argc, char **argv) {
    const char *name = argv[0] ? "dynamic" : "";
    int is_wanted = argc > 0;
    ztrace_config config;
    memset(&config, 0, sizeof config);
    ztrace_start(&config);
    ztrace_thread_name("main");
    ZONE("outer", ZTRACE_COLOR(0xff0000));
    inlined();
    ZONE_DYNAMIC(name);
    ZONE_END();
    ZONE_IN("category", "in");
    ZONE_IF(is_wanted, "if");
    ZONE_END();
    ZONE_END();
    ztrace_begin(ztrace_site("called", NULL, NULL, 0));
    ztrace_end();
    int status = scoped(argc);
    ZONE_END();
    ztrace_flush();
    ztrace_stop();
    return status;
}
