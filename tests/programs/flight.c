/* Programs that are left on: the flight recorder, triggers, control, rotation, never waiting. */
#include "ztrace.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void ticks(long count) {
    for (long i = 0; i < count; i++) {
        ZONE("tick");
        ZONE_END();
    }
}

/* Each has a new name, and a stack. */
static void items(long from, long to) {
    for (long i = from; i < to; i++) {
        char name[32];
        snprintf(name, sizeof name, "item %ld", i);
        ZONE_DYNAMIC(name, ZTRACE_STACK);
        ticks(3);
        ZONE_END();
    }
}

static void touch(const char *path) {
    fclose(fopen(path, "w"));
}

static void await_file(const char *path) {
    for (int round = 0; access(path, F_OK) != 0; round++) {
        if (round == 10000)
            exit(1);
        usleep(2000);
    }
}

static void *sleep_in_zone(void *unused) {
    ztrace_thread_name("sleeper");
    ZONE_DYNAMIC("the long wait");
    ticks(70000);
    touch("asleep");
    pause();
    return unused;
}

static void wrap(const char *ending) {
    pthread_t sleeper;
    ZONE("whole run");
    ztrace_parameter("early", 4, 0, 9);
    ztrace_lock_name(1, "kept");
    ztrace_lock_name(2, "destroyed");
    ztrace_lock_destroy(2);
    pthread_create(&sleeper, NULL, sleep_in_zone, NULL);
    await_file("asleep");
    ztrace_flush();
    items(0, 200000);
    if (strcmp(ending, "snapshot") == 0 && ztrace_snapshot("s.ztrace") != 0)
        exit(1);
    items(200000, 200100);
    if (strcmp(ending, "kill") == 0)
        raise(SIGKILL);
    ZONE_END();
}

static void keep_time(void) {
    for (int round = 0; round < 12; round++) {
        items(round * 3000L, round * 3000L + 3000);
        ztrace_flush();
        usleep(50000);
    }
}

/* Records until the file "quit" appears. */
static void serve(useconds_t rest) {
    ztrace_parameter_id quality = ztrace_parameter("Quality", 3, -5, 10);
    for (long round = 0; access("quit", F_OK) != 0; round++) {
        items(round * 100, round * 100 + 100);
        ZONE_IN("detail", "fine");
        ZONE_END();
        if (round == 20)
            touch("ready");
        usleep(rest);
    }
    printf("%d\n", ztrace_parameter_value(quality));
}

static void request(useconds_t duration) {
    ZONE("request");
    usleep(duration);
    ZONE_END();
}

static void slow_requests(int count) {
    for (int i = 0; i < count; i++) {
        ticks(1000);
        request(0);
        request(150000);
        ZONE("after");
        ZONE_END();
        usleep(100000);
    }
}

static void hang(const char *what) {
    ticks(10);
    if (strcmp(what, "zone") == 0)
        ZONE_DYNAMIC("request");
    else if (strcmp(what, "frame") == 0)
        ZTRACE_FRAME();
    else
        ZTRACE_SPAN_BEGIN("request", 7);
    await_file("t-trigger1.ztrace");
}

static void spans_and_frames(void) {
    for (uint64_t id = 0; id < 100000; id++) {
        ZTRACE_SPAN_BEGIN("request", id);
        ZTRACE_SPAN_END("request", id);
        ZTRACE_FRAME_BEGIN("video");
        ZTRACE_FRAME_END("video");
    }
    usleep(400000);
}

static void pauses(void) {
    ZONE("across");
    ticks(1);
    ztrace_pause();
    ticks(10);
    ZONE("unseen");
    ztrace_resume();
    ticks(1);
    ZONE_END();
    ZONE_END();
    ticks(1);
}

/* The two calls of access mark the stretch in which it must make no other. */
static void never_wait(long count) {
    if (ztrace_thread_never_wait() != 0)
        exit(1);
    (void)access("from here", F_OK);
    ticks(count);
    ZONE_DYNAMIC("named", ZTRACE_STACK);
    ZTRACE_MESSAGE("%d of %s", 1, "many");
    ZONE_END();
    (void)access("to here", F_OK);
}

int main(int argc, char **argv) {
    const char *mode = argv[1], *argument = argc > 2 ? argv[2] : "0";
    long number = strtol(argument, NULL, 10);
    if (strcmp(mode, "wrap") == 0)
        wrap(argument);
    else if (strcmp(mode, "keep-time") == 0)
        keep_time();
    else if (strcmp(mode, "serve") == 0)
        serve((useconds_t)number);
    else if (strcmp(mode, "slow") == 0)
        slow_requests((int)number);
    else if (strcmp(mode, "hang") == 0)
        hang(argument);
    else if (strcmp(mode, "quick") == 0)
        spans_and_frames();
    else if (strcmp(mode, "pauses") == 0)
        pauses();
    else if (strcmp(mode, "never-wait") == 0)
        never_wait(number);
    else
        items(0, number);
    return 0;
}
