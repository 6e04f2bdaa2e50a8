/* Zones of every form, balanced and not, up to the limits and past them. */
#include "programs/modes.h"

#include <setjmp.h>

static volatile int yes = 1;

static void unnamed(void) {
    ZONE();
    ZONE("");
    ZONE_END();
    ZONE_END();
}

static void scoped(void) {
    ZONE_SCOPED();
    ZONE_SCOPED("second", ZTRACE_COLOR(0x123456));
    if (yes)
        return;
    work(1);
}

MODE(forms) {
    char name[] = "made";
    ZONE("outer", ZTRACE_COLOR(0xff8000)); /* the outer zone */
    unnamed();
    scoped();
    ZONE_DYNAMIC(name);
    name[0] = 'f';
    ZONE_END();
    ZONE_DYNAMIC((const char *)NULL);
    ZONE_END();
    ztrace_begin(ztrace_site(name, "function", "script.lua", 12));
    ztrace_end();
    ztrace_begin(123456789);
    ztrace_end();
    ZONE_END();
}

static void *name_thread(void *name) {
    pthread_setname_np(pthread_self(), "by system");
    work(1);
    ztrace_thread_name(name);
    return NULL;
}

MODE(thread_names) {
    pthread_join(start_thread(name_thread, "by call, and longer than the system allows"), NULL);
    pthread_join(start_thread(name_thread, NULL), NULL);
    work(1);
    pthread_setname_np(pthread_self(), "renamed late");
}

static void returns_early(void) {
    ZONE("left"); /* the early return */
    if (yes)
        return;
    ZONE_END();
}

MODE(early_return) {
    ZONE("outer");
    returns_early();
    ZONE_END();
    work(1);
}

MODE(early_returns_unenclosed) {
    for (long i = number_argument(0); i > 0; i--)
        returns_early();
}

static jmp_buf back;

static void jumps(void) {
    ZONE("jumped"); /* the longjmp */
    ZONE_SCOPED("scoped");
    longjmp(back, 1);
}

MODE(long_jump) {
    ZONE("outer");
    if (!setjmp(back))
        jumps();
    ZONE_END();
    work(1);
}

static void ends_only(void) {
    ZONE_END(); /* the stray */
}

MODE(stray) {
    work(1);
    ends_only();
    ZONE("outer");
    work(1);
    ZONE_END();
}

static void has_stray(void) {
    ZONE("middle");
    ends_only();
    ZONE_END();
}

MODE(enclosed_stray) {
    ZONE("outer");
    has_stray();
    work(1);
    ZONE_END();
}

static void begins_only(void) {
    ZONE("handed");
}

MODE(split) {
    for (int i = 0; i < 2; i++) {
        begins_only();
        work(1);
        ends_only();
    }
}

static void pauses_inside(void) {
    ZONE("paused in");
    ztrace_pause();
    work(1);
    ZONE_END();
    ZONE("resumed in");
    ztrace_resume();
    work(1);
    ZONE_END();
}

MODE(paused) {
    ZONE("outer");
    pauses_inside();
    ZONE_END();
    ZONE("after");
    work(1);
    ZONE_END();
}

MODE(restarted) {
    ZONE("old");
    ztrace_stop();
    ZONE("unseen");
    ztrace_start(&(ztrace_config){.file = "second.ztrace"});
    work(1);
    ZONE_END();
    ZONE_END();
    work(1);
}

MODE(defined_in_a_pause) {
    ztrace_pause();
    ztrace_site_id site = ztrace_site("defined", NULL, NULL, 0);
    ztrace_resume();
    ztrace_begin(site);
    ztrace_end();
    _exit(0);
}

MODE(deep) {
    long depth = number_argument(0);
    for (long i = 0; i < depth; i++)
        ZONE("level");
    for (long i = 0; i < depth; i++)
        ZONE_END();
    work(1);
}

/* Each zone is named by its number: at a site of its own, or with a second argument at run time. */
MODE(many_names) {
    char name[24];
    for (long i = 0, count = number_argument(0); i < count; i++) {
        snprintf(name, sizeof name, "%ld", i);
        if (arguments[1])
            ZONE_DYNAMIC(name);
        else
            ztrace_begin(ztrace_site(name, NULL, NULL, 0));
        ztrace_end();
    }
}

MODE(long_names) {
    static char name[9001];
    for (size_t i = 0; i + 3 < sizeof name; i += 3)
        memcpy(name + i, "€", sizeof "€");
    ZONE_DYNAMIC(name);
    ZONE_END();
    ztrace_begin(ztrace_site(name, NULL, NULL, 0));
    ztrace_end();
    name[2] = 'x';
    ztrace_thread_name(name + 2);
}
