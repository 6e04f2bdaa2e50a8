/* In bad surroundings the program finishes, one line says why, and kept + dropped = recorded. */
#include "support/traced.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Returns how many were dropped. */
static uint64_t check_sum(const char *path, size_t recorded) {
    struct recording got = load(path);
    uint64_t dropped = got.process->dropped;
    CHECK_EQ(got.zone_count + dropped, recorded);
    if (dropped)
        CHECK_HAS(got.notes, "dropped");
    unload(&got);
    return dropped;
}

static const char *errors_of(struct result result) {
    CHECK_EQ(result.status, 0);
    return result.err;
}

TEST(surroundings_with_an_unwritable_path) {
    CHECK_ONE_LINE(run_ok("ZTRACE_FILE=missing/t.ztrace program life zones 9").err,
                   "missing/t.ztrace: No such file or directory");
    CHECK_ONE_LINE(run_ok("touch file; ZTRACE_FILE=file/t program life zones 9").err,
                   "Not a directory");
    CHECK_ONE_LINE(run_ok("ZTRACE_FILE=/dev/full program life zones 9").err, "No space left");
    CHECK_ONE_LINE(run_ok("ZTRACE_FILE=\"$(printf 'a\\033[2J/\\nb')\" program life zones 9").err,
                   "a?[2J/?b");
    CHECK_FILES("file ");
}

/* In blocks of 512 bytes: too few for a live file, and enough for one that cannot grow. */
TEST(surroundings_with_a_limit_on_file_size) {
    const char *commands[] = {"ulimit -f 1", "ulimit -f 20",
                              "ulimit -f 20; export ZTRACE_FLUSH=inline", "ulimit -f 128"};
    for (size_t i = 0; i < 4; i++) {
        struct result result =
            run_traced("%s; ZTRACE_CLOCK=os program signals stays_quiet 1000000", commands[i]);
        CHECK_ONE_LINE(errors_of(result), "File too large");
        CHECK(check_sum("t.ztrace", 1000000) > 0);
    }
}

TEST(surroundings_with_small_chunks_up_to_the_limit) {
    for (int blocks = 2; blocks < 8; blocks++) {
        struct result result = run_traced("ulimit -f %d; program life threads_in_turn", blocks);
        CHECK_ONE_LINE(errors_of(result), "File too large");
        CHECK(check_sum("t.ztrace", 200) > 0);
    }
}

TEST(surroundings_with_a_pipe_that_is_read) {
    CHECK_TEXT(run_ok("ZTRACE_FILE=/dev/stdout program life zones 300000 | cat >t.ztrace").err, "");
    CHECK_EQ(check_sum("t.ztrace", 300000), 0);
    CHECK_FILES("t.ztrace ");
}

TEST(surroundings_with_a_pipe_that_nobody_opens) {
    CHECK_ONE_LINE(run_ok("mkfifo pipe; ZTRACE_FILE=pipe program life zones 9").err,
                   "nobody reads the pipe");
}

TEST(surroundings_with_a_pipe_whose_reader_leaves) {
    const char *flushes[] = {"thread", "inline"};
    for (size_t i = 0; i < 2; i++) {
        struct result result =
            run_ok("export ZTRACE_FILE=/dev/stdout ZTRACE_CLOCK=os ZTRACE_FLUSH=%s;"
                   "(program signals stays_quiet 1000000; echo $? >status) | head -c 100",
                   flushes[i]);
        CHECK_ONE_LINE(result.err, "Broken pipe");
        CHECK_TEXT(read_whole_file("status", NULL), "0\n");
    }
}

TEST(surroundings_without_a_flush_thread_lose_nothing) {
    CHECK_ONE_LINE(errors_of(run_traced("program failing without_threads")),
                   "cannot start the flush thread");
    CHECK_EQ(check_sum("t.ztrace", 3L * BACKLOG), 0);
}

/* Returns how many calls the program made. */
static long check_failing(long first, long last, int error) {
    struct result result =
        run_traced("ZTRACE_LIVE_DIR=. program failing calls %ld %ld %d", first, last, error);
    const char *lines = errors_of(result);
    if (access("t.ztrace", F_OK) != 0)
        CHECK_ONE_LINE(lines, "not tracing");
    else if (check_sum("t.ztrace", 41000))
        CHECK_ONE_LINE(lines, "");
    else if (*lines)
        CHECK_ONE_LINE(lines, "");
    return strtol(result.out, NULL, 10);
}

TEST(surroundings_fail_each_system_call_in_turn) {
    long call = 1;
    while (check_failing(call, call, call % 2 ? ENOMEM : EIO) >= call)
        call++;
    CHECK(call > 50);
}

/* As when another program fills the disk. With nowhere to write, nothing can be removed either. */
/* The first few calls are for memory. */
TEST(surroundings_fail_every_system_call_as_a_closed_folder_does) {
    const char *lines = "";
    for (int call = 1; call < 100 && !strstr(lines, "t.ztrace"); call++)
        lines = errors_of(run_traced("program failing calls %d %d %d", call, INT_MAX, EACCES));
    CHECK_ONE_LINE(lines, "t.ztrace: Permission denied; not tracing");
}

TEST(surroundings_fail_every_system_call_from_some_point_on) {
    for (long call = 1, made = 1; made >= call - 5; call += 5) {
        struct result result =
            run_traced("rm -f *.live; ZTRACE_LIVE_DIR=. program failing calls %ld %d %d", call,
                       INT_MAX, ENOSPC);
        made = strtol(result.out, NULL, 10);
        if (!strstr(errors_of(result), "not tracing") && check_sum("t.ztrace", 41000))
            CHECK_HAS(result.err, "events are dropped");
    }
}
