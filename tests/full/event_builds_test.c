/* Events in other languages, compilers, CPUs and ways of linking, and on a real GPU driver. */
#include "support/event_checks.h"
#include "support/test.h"

#include <stdlib.h>

#define STRICT                                                                                     \
    " -I$BUILD/include -D_GNU_SOURCE -DZTRACE__SHOW_WARNINGS -Wall -Wextra -Wshadow -Wconversion " \
    "-pedantic -Werror -pthread "
#define EVENTS " $ROOT/tests/programs/events.c "
#define LOCKABLES " $ROOT/tests/full/lockables.cpp "
#define IMPLEMENTATION " -DZTRACE_IMPLEMENTATION -x c $BUILD/include/ztrace.h "

TEST(macros_compile_strictly) {
    for (const char *const *cc = (const char *[]){"gcc", "clang", NULL}; *cc; cc++) {
        run_ok("%s -std=c99" STRICT
               "-fsyntax-only $ROOT/examples/annotations.c $ROOT/examples/locks.c "
               "$ROOT/examples/messages.c $ROOT/examples/frames.c $ROOT/examples/memory.c",
               *cc);
        run_ok("%s -std=c++11 -x c++" STRICT "-fsyntax-only $ROOT/examples/annotations.c "
               "$ROOT/examples/locks.c $ROOT/examples/memory.c $ROOT/examples/spans.c",
               *cc);
        run_ok("%s -std=c11" STRICT "-fsyntax-only" EVENTS, *cc);
    }
}

static struct result compile(const char *flags, const char *statements) {
    return run("printf '#include \"ztrace.h\"\\nvoid f(const char *s) { %%s }' '%s' | gcc %s "
               "-I$BUILD/include -Wall -Werror -fsyntax-only -x c -",
               statements, flags);
}

TEST(the_compiler_checks_formats_and_names) {
    CHECK_EQ(compile("", "ZTRACE_MESSAGE(\"%s\", s);").status, 0);
    CHECK_HAS(compile("", "ZTRACE_MESSAGE(\"%d\", s);").err, "-Werror=format");
    CHECK_HAS(compile("-DZTRACE_DISABLE", "ZONE_TEXTF(\"%d\", s);").err, "-Werror=format");
    CHECK(compile("", "ZTRACE_MESSAGE(s);").status && compile("", "ZTRACE_PLOT(s, 1);").status);
}

TEST(short_names_can_be_left_out) {
    CHECK_EQ(compile("-DZTRACE_NO_SHORT_NAMES", "ZTRACE_ZONE_TEXT(s); ZTRACE_ZONE_NAME(s);").status,
             0);
    run_ok("gcc -DZTRACE_NO_SHORT_NAMES -E -dM $BUILD/include/ztrace.h > macros && ! grep 'define "
           "ZONE' macros");
}

TEST(disabled_events_leave_nothing_but_the_calls_they_wrap) {
    run_ok("gcc -DZTRACE_DISABLE" STRICT EVENTS
           "-o c && clang++ -std=c++11 -O1 -DZTRACE_DISABLE" STRICT LOCKABLES "-o cpp");
    CHECK_TEXT(run_ok("./c locks && ./c memory && ./cpp").out, "1111111");
    CHECK_TEXT(run("nm c | grep ztrace; nm -u cpp | grep ztrace; ls | grep ztrace").out, "");
}

TEST(lockables_work_under_the_standard_guards) {
    for (const char *const *cxx = (const char *[]){"g++", "clang++", NULL}; *cxx; cxx++) {
        run_ok("%s -std=c++11" STRICT LOCKABLES
               "$BUILD/libztrace.a && ZTRACE_FILE=t.ztrace ./a.out",
               *cxx);
        struct recording got = load("t.ztrace");
        CHECK_TEXT(lock_steps(&got), "nworworWOwfRord");
        CHECK_HAS(find_event(&got, ZTRACE__LOCK_WAIT, NULL, 0)->site->file, "lockables.cpp");
        CHECK_HAS(find_event(&got, ZTRACE__LOCK_WAIT, NULL, 2)->site->function, "hold(");
        CHECK_EQ(find_event(&got, ZTRACE__PLOT, NULL, 1)->values[1], ZTRACE__NUMBER_DOUBLE);
        CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 1)->text, "8 bytes");
    }
}

TEST(events_come_from_shared_libraries) {
    run_ok("gcc -fPIC -shared" IMPLEMENTATION
           "-o libtracer.so && gcc -O2 -fPIC -shared" STRICT EVENTS
           "-o libevents.so && gcc -Wl,--no-as-needed ./libevents.so ./libtracer.so && "
           "EARLY=1 ZTRACE_FILE=t.ztrace ./a.out early");
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_events(&got, ZTRACE__PLOT, NULL), 4);
    CHECK_TEXT(find_event(&got, ZTRACE__MESSAGE, NULL, 1)->text, "low: 5%");
}

TEST(allocations_are_recorded_inside_malloc) {
    run_ok("gcc -O2 -fno-builtin" STRICT
           "$ROOT/tests/full/traced_malloc.c $BUILD/libztrace.a && ZTRACE_FILE=t.ztrace ./a.out");
    const char *report = run_ok("ztrace report memory --json t.ztrace").out;
    CHECK_BETWEEN(json_number_at(report, "allocated_count"), 600000, 600020);
    CHECK_BETWEEN(json_number_at(report, "leaked_count"), 0, 10);
    CHECK_EQ(json_number_at(report, "unmatched_free_count"), 0);
    CHECK_EQ(json_number_at(report, "missing_free_count"), 0);
}

TEST(allocations_alone_start_the_flush_thread) {
    run_ok("gcc -O2" STRICT "$ROOT/tests/full/only_allocations.c $BUILD/libztrace.a");
    CHECK_TEXT(run_ok("./a.out").out, "2\n");
}

/* There clang keeps the thread pointer in a register across the switch. */
TEST(fibers_move_between_threads_on_arm) {
    run_ok("clang --target=aarch64-linux-gnu -O2 -c" STRICT "$ROOT/tests/programs/fibers.c && "
           "aarch64-linux-gnu-gcc -static fibers.o" IMPLEMENTATION
           "&& ZTRACE_FILE=t.ztrace qemu-aarch64 ./a.out many");
    struct recording got = load("t.ztrace");
    CHECK_EQ(count_of(outline(&got), "job(step step step)"), 1000);
}

TEST(messages_of_a_32_bit_program_read_as_it_would_print_them) {
    char *lines =
        run_ok("i686-linux-gnu-gcc -static -D_GNU_SOURCE -DZTRACE_IMPLEMENTATION -I$BUILD/include "
               "$ROOT/tests/programs/messages.c -lm && ZTRACE_FILE=t.ztrace qemu-i386 ./a.out")
            .out;
    struct recording got = load("t.ztrace");
    check_messages(&got, lines);
}

TEST(gpu_zones_come_from_real_timer_queries) {
    run_ok("gcc" STRICT "$ROOT/examples/gpu/opengl.c -lEGL -lGLESv2 && LIBGL_ALWAYS_SOFTWARE=1 "
           "MESA_SHADER_CACHE_DISABLE=true ZTRACE_FILE=t.ztrace ./a.out");
    struct recording got = load("t.ztrace");
    CHECK_TEXT(got.notes, "");
    CHECK_EQ(count_of(outline(&got), "scene(clear)"), 20);
    int64_t finished = find_event(&got, ZTRACE__GPU_CALIBRATE, NULL, 2)->time;
    for (size_t frame = 0; frame < 20; frame++) {
        const struct seen_zone *clear = find_zone(&got, "clear", frame);
        CHECK_TEXT(clear->annotations->zone_name, "render");
        CHECK_BETWEEN(clear->start, find_zone(&got, "render", frame)->start - 1000000,
                      clear->end - 1);
        CHECK_BETWEEN(clear->end, clear->start, finished + 1000000);
    }
}
