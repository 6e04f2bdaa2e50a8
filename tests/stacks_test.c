/* Stacks from real programs, through the recorder and the tool. */
#include "support/stack_cases.h"
#include "support/test.h"

#include <signal.h>
#include <stdlib.h>

#if defined(__x86_64__)
#define TRAITS (LIBC_TRAITS | WITH_X86_64_CASES)
#elif defined(__aarch64__)
#define TRAITS LIBC_TRAITS
#else
#define TRAITS (LIBC_TRAITS | OTHER_UNWINDER)
#endif

#ifdef __GLIBC__
#define LIBC_TRAITS 0
#else
#define LIBC_TRAITS LIBC_HAS_NO_TABLES
#endif

TEST(stacks_are_followed_through_every_kind_of_frame) {
    check_stack_cases("program stacks", TRAITS);
}

/* musl never unloads, and an emulator places libraries as it likes. */
static bool addresses_are_reused(void) {
    const char *emulator = getenv("RUN");
    return !LIBC_TRAITS && !(emulator && *emulator);
}

TEST(stacks_name_libraries_that_were_unloaded) {
    check_library_cases("program stacks", "$CC -Wl,--build-id", addresses_are_reused());
    const char *dump =
        run_ok("ZTRACE_FILE=late.ztrace program stacks --late ./one.so && rm -r .cache && "
               "cd / && ztrace dump \"$OLDPWD/late.ztrace\"")
            .out;
    CHECK_STACKS(dump, "library", "called_back:* one:2 entry:4 *");
}

TEST(stacks_tell_apart_libraries_without_build_ids) {
    check_library_cases("program stacks", "$CC -Wl,--build-id=none", addresses_are_reused());
}

TEST(stacks_are_added_to_zones_by_name) {
    run_ok("ZTRACE_FILE=without.ztrace program stacks");
    CHECK_TEXT(stacks_named(run_ok("ztrace dump --name 'by name' without.ztrace").out, "by name"),
               "\n");
    run_ok("export ZTRACE_FILE=with.ztrace ZTRACE_STACKS='other, by name'; program stacks");
    CHECK_STACKS(run_ok("ztrace dump --name 'by name' with.ztrace").out, "by name",
                 "plain:* main:*");
}

TEST(stacks_show_where_a_stack_overflowed) {
    CHECK(run("ulimit -c 0; export ZTRACE_FILE=a.ztrace ASAN_OPTIONS=handle_segv=0 "
              "TSAN_OPTIONS=handle_segv=0; program stacks --overflow")
              .status != 0);
    const char *crash = run_ok("ztrace dump a.ztrace | grep '\"type\":\"crash\"'").out;
    CHECK_EQ(json_number_at(crash, "signal"), SIGSEGV);
    CHECK_EQ(count_of(crash, "\"function\":\"recurse\""), 128);
}
