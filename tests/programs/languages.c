/* What bindings, interpreters and JITs call. */
#include "programs/modes.h"

#include <signal.h>
#include <sys/mman.h>

#define SIZED(literal) literal "!", sizeof(literal) - 1

MODE(sized_strings) {
    ztrace_site_id site =
        ztrace_site_n(SIZED("zone"), SIZED("function"), SIZED("file"), 7, SIZED("kind"), 0);
    EXPECT(site == ztrace_site_with("zone", "function", "file", 7, "kind", 0));
    ztrace_thread_name_n(SIZED("thread"));
    ztrace_app_info_n(SIZED("key"), SIZED("fact"));
    ztrace_begin(site);
    ztrace_zone_text_n(SIZED("text"));
    ztrace_zone_name_n(SIZED("renamed"));
    ztrace_zone_name_n(NULL, 3);
    ztrace_end();
    ztrace_message_n(0, SIZED("100%s"));
    ztrace_message_n(0, "with its NUL", sizeof "with its NUL");
    ztrace_message_n(0, NULL, 5);
    ztrace_lock_name_n(1, SIZED("lock"));
    ztrace_track_id track = ztrace_track_in_n(0, SIZED("track")), gpu = ztrace_gpu_n(SIZED("gpu"));
    ztrace_track_begin_n(track, SIZED("placed"), ztrace_now());
    ztrace_track_end(track, ztrace_now());
    ztrace_gpu_calibrate(gpu, 0, ztrace_now());
    ztrace_gpu_begin(gpu, site, 1);
    ztrace_gpu_end(gpu, 2);
    ztrace_gpu_time(gpu, 1, 10);
    ztrace_gpu_time(gpu, 2, 20);
    ztrace_fiber_enter(ztrace_fiber_n(SIZED("fiber")));
    EMPTY_ZONE("in the fiber");
    ztrace_fiber_leave();
}

/* It ends where memory does. */
MODE(long_name) {
    size_t size = (size_t)sysconf(_SC_PAGESIZE);
    char *name = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(name != MAP_FAILED && mprotect(name + size, size, PROT_NONE) == 0);
    memset(name, 'n', size);
    ztrace_track_in_n(0, name, size);
    ztrace_thread_name_n(name + size - 3, 3);
    ztrace_message_n(0, name + size - 3, 3);
}

MODE(script_stacks) {
    ztrace_site_id stack[200] = {ztrace_site(NULL, "inner", "a.js", 3),
                                 ztrace_site(NULL, "outer", "b.js", 9)};
    ztrace_site_id with_stack = ztrace_site_with("native", NULL, NULL, 0, NULL, ZTRACE_STACK);
    ztrace_script_begin(stack[0], stack, 2);
    ztrace_script_message(with_stack, SIZED("hello"), stack + 1, 1);
    ztrace_script_alloc(0, 4096, 100, stack, 2);
    ztrace_script_sample(5000000, stack, 2);
    ztrace_end();
    ztrace_script_begin(with_stack, NULL, 0);
    ztrace_end();
    stack[2] = UINT32_MAX;
    ztrace_script_sample(1, stack, 3);
    for (size_t i = 0; i < 200; i++)
        stack[i] = stack[0];
    ztrace_script_sample(1, stack, 128);
    ztrace_script_sample(1, stack, 200);
}

MODE(sample_of_nothing) {
    EMPTY_ZONE("first");
    ztrace_script_sample(7, NULL, 0);
}

static void begin(const char *name) {
    ztrace_begin(ztrace_site(name, NULL, NULL, 0));
}

MODE(unwinding) {
    EXPECT(ztrace_depth() == 0);
    begin("try");
    uint32_t depth = ztrace_depth();
    begin("call");
    ZONE_IF(0, "unrecorded");
    ZONE("throw");
    EXPECT(depth == 1 && ztrace_depth() == 4);
    ztrace_unwind_to(9);
    ztrace_unwind_to(depth);
    EMPTY_ZONE("catch");
    ztrace_end();
    begin("cut off");
    ztrace_pause();
    ztrace_resume();
    EXPECT(ztrace_depth() == 0);
    ztrace_unwind_to(0);
}

static ztrace_site_id marked;

static void mark(void) {
    ztrace_begin(marked);
    ztrace_end();
}

/* A function that calls its argument. */
static const uint32_t machine_code[] = {
#if defined(__aarch64__)
    0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0
#elif defined(__x86_64__)
    0xe5894855, 0xc35dd7ff
#else
    0
#endif
};

MODE(generated_code) {
    void (*generated)(void (*)(void));
    char *code =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    EXPECT(code != MAP_FAILED);
    memcpy(code, machine_code, sizeof machine_code);
    __builtin___clear_cache(code, code + sizeof machine_code);
    memcpy(&generated, &code, sizeof generated);
    marked = ztrace_site_with("marked", NULL, NULL, 0, NULL, ZTRACE_STACK);
    for (uint32_t round = 0; round < 2; round++) {
        ztrace_code(ztrace_site(NULL, round ? "second" : "first", "jit.js", 5 + round),
                    (uintptr_t)code, sizeof machine_code);
        generated(mark);
        ztrace_flush();
    }
}

/* Its parts are all alike. It is given many times, and the program dies with it in the live file.
 */
MODE(source_in_memory) {
    static char text[10000];
    memset(text, '\n', sizeof text);
    ztrace_source(SIZED("other"), SIZED("x = 1"));
    for (int i = 0; i < 1000; i++)
        ztrace_source(SIZED("eval"), text, sizeof text);
    if (number_argument(0))
        raise(SIGKILL);
}
