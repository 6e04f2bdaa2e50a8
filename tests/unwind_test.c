/* The unwinder's parts that no trace shows: what is readable, copied stacks, and damage. */
#include "record/unwind.h"
#include "support/test.h"

#include <setjmp.h>
#include <stdio.h>

static unsigned modules_defined;

static void ztrace__define_module(uint32_t id, const char *path, const void *build_id,
                                  size_t build_id_size, uint64_t start, uint64_t size,
                                  uint64_t file_size, uint64_t file_time) {
    (void)build_id, (void)build_id_size, (void)start, (void)size, (void)file_size, (void)file_time;
    CHECK(id == ++modules_defined && (path[0] == '/' || path[0] == '['));
}

static void ztrace__record_crash(int signal, int code, uintptr_t address, const void *context) {
    (void)signal, (void)code, (void)address, (void)context;
}

/* `size` bytes that end where an unreadable page begins. */
static void *before_a_guard(size_t size) {
    size_t room = 1 << 20;
    char *memory = mmap(NULL, 2 * room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(size <= room && mprotect(memory, room, PROT_READ | PROT_WRITE) == 0);
    return memory + room - size;
}

TEST(unwind_finds_what_is_readable_without_touching_it) {
    uintptr_t last = (uintptr_t)before_a_guard(8);
    char copy[16];
    errno = EDOM;
    CHECK(ztrace__os_peek(copy, last, 8) && !ztrace__os_peek(copy, last, 9));
    CHECK(!ztrace__os_readable(0) && !ztrace__os_readable(last + 8));
    CHECK_EQ(errno, EDOM);
}

TEST(unwind_defines_each_module_once) {
    int permanent = 0;
    uint64_t own = ztrace__frame_of((uintptr_t)before_a_guard, &permanent);
    CHECK(permanent && own >> ZTRACE__FRAME_MODULE_SHIFT == 1);
    CHECK_EQ(ztrace__frame_of((uintptr_t)before_a_guard + 1, &permanent), own + 1);
    uintptr_t generated = (uintptr_t)before_a_guard(8);
    CHECK(ztrace__frame_of(generated, &permanent) == (generated | ZTRACE__FRAME_ABSOLUTE));
    CHECK(!permanent && modules_defined == 1);
}

static sigjmp_buf after_signal;
static uint64_t frames[ZTRACE__DEFAULT_FRAMES + 1];
static volatile uint32_t frame_count;
static volatile int may_start;

static void on_fault(int number, siginfo_t *info, void *context) {
    (void)info;
    may_start = ztrace__may_start_thread();
    frame_count = ztrace__unwind_signal(frames, ZTRACE__DEFAULT_FRAMES, context);
    siglongjmp(after_signal, number);
}

static void fault_in(void (*volatile function)(void)) {
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    CHECK(!sigaction(SIGSEGV, &action, NULL) && !sigaction(SIGUSR1, &action, NULL));
    if (!sigsetjmp(after_signal, 1))
        function(); /* NOLINT(clang-analyzer-core.CallAndMessage): one test wants it null */
}

static void raise_signal(void) {
    raise(SIGUSR1);
}

TEST(unwind_sees_that_a_handler_may_not_start_a_thread) {
    may_start = 1;
    fault_in(raise_signal);
    CHECK(!may_start && ztrace__may_start_thread());
}

TEST(unwind_sees_that_an_allocator_may_not_start_a_thread) {
    static const char source[] =
        "#include \"record/unwind.h\"\n"
        "static void ztrace__define_module(uint32_t a, const char *b, const void *c, size_t d,\n"
        "    uint64_t e, uint64_t f, uint64_t g, uint64_t h) {}\n"
        "static volatile int asking, answer = 2;\n"
        "__attribute__((noinline)) void free(void *memory) {\n"
        "    if (asking) answer = ztrace__may_start_thread(); }\n"
        "int main(void) { void (*volatile call)(void *) = free;\n"
        "    asking = 1; call(0); asking = 0; return answer * 10 + ztrace__may_start_thread(); }\n";
    write_whole_file("own.c", source, sizeof source - 1);
    run_ok("$CC -w -Og -I$ROOT/src own.c -o own");
    CHECK_EQ(run("$RUN ./own").status, 1);
}

#ifdef ZTRACE__OWN_UNWINDER

TEST(unwind_finds_who_called_a_null_pointer) {
    int permanent;
    fault_in(NULL);
    uint64_t caller = ztrace__frame_of((uintptr_t)fault_in, &permanent);
    CHECK(frame_count > 3 && frames[0] == ZTRACE__FRAME_ABSOLUTE);
    CHECK_BETWEEN(frames[1], caller, caller + 1000);
}

struct sample {
    ztrace__registers registers;
    size_t size;
    uintptr_t words[1 << 15];
};

static struct sample sample;

__attribute__((noinline)) ZTRACE__UNCHECKED static void take_sample(void) {
    ztrace__stack_memo memo = {0};
    ztrace__stack_view view;
    ztrace__caller caller = ZTRACE__CALLER();
    frame_count = ztrace__unwind(frames, ZTRACE__DEFAULT_FRAMES, &caller, &memo);
    ztrace__registers_here(&sample.registers);
    const uintptr_t *sp = (const uintptr_t *)sample.registers.value[ZTRACE__SP];
    ztrace__view_live_stack(&view, (uintptr_t)sp);
    sample.size = ZTRACE__MIN(view.window.end - (uintptr_t)sp, sizeof sample.words);
    for (size_t i = 0; i < sample.size / sizeof *sp; i++)
        sample.words[i] = sp[i];
}

static int sample_from_depth(int depth) {
    if (!depth)
        take_sample();
    return depth ? sample_from_depth(depth - 1) + 1 : 0;
}

TEST(unwind_of_a_copy_is_the_live_stack_or_a_marked_part_of_it) {
    uint64_t found[ZTRACE__DEFAULT_FRAMES + 1];
    uint32_t count = 0, parts = 0;
    sample_from_depth(5);
    char *end = before_a_guard(0);
    for (size_t size = 0; size <= sample.size; size += size < 4096 ? 8 : 4096) {
        uint32_t before = count;
        memcpy(end - size, sample.words, size);
        count = ztrace__unwind_copy(found, 128, &sample.registers, end - size, size);
        CHECK(count >= 2);
        uint32_t whole = count - 1 - (found[count - 1] == ZTRACE__FRAME_CUT);
        CHECK(whole <= frame_count && memcmp(found + 1, frames, whole * sizeof *found) == 0);
        CHECK(found[count - 1] == ZTRACE__FRAME_CUT || whole == frame_count);
        parts += count > before;
    }
    CHECK(parts > 6);
    CHECK_EQ(count, frame_count + 1);
}

TEST(unwind_of_an_overwritten_stack_stays_in_bounds) {
    uint64_t seed = 1, *found = before_a_guard(17 * sizeof *found), total = 0;
    sample_from_depth(5);
    size_t words = ZTRACE__MIN(sample.size / 8, 256);
    uintptr_t *copy = before_a_guard(words * 8);
    for (int round = 0; round < 3000; round++) {
        memcpy(copy, sample.words, words * 8);
        for (int i = 0; i < 12; i++) {
            uintptr_t other = sample.words[next_random(&seed) % words];
            copy[next_random(&seed) % words] = other + (next_random(&seed) % 4 ? 0 : seed % 4096);
        }
        total += ztrace__unwind_copy(found, 16, &sample.registers, copy, words * 8);
    }
    CHECK_BETWEEN(total, 3000 * 3, 3000 * 17);
}

TEST(unwind_is_not_misled_later_by_an_address_next_to_a_true_one) {
    uint64_t before[ZTRACE__DEFAULT_FRAMES + 1], after[ZTRACE__DEFAULT_FRAMES + 1];
    sample_from_depth(3);
    uint32_t count = ztrace__unwind_copy(before, 128, &sample.registers, sample.words, sample.size);
    for (int step = -1; step <= 1; step += 2) {
        ztrace__registers wrong = sample.registers;
        wrong.pc += (uintptr_t)step;
        ztrace__unwind_copy(after, 128, &wrong, sample.words, sample.size);
    }
    CHECK_EQ(ztrace__unwind_copy(after, 128, &sample.registers, sample.words, sample.size), count);
    CHECK(count > 6 && memcmp(before, after, count * sizeof *after) == 0);
}

TEST(unwind_of_damaged_tables_stays_in_bounds) {
    uint64_t seed = 1, stepped = 0;
    sample_from_depth(0);
    ztrace__range real = ztrace__module_at(sample.registers.pc, 0)->tables.frames;
    uint8_t *bytes = before_a_guard(600);
    ztrace__frame_plan plan = {.tables = {(uintptr_t)bytes, (uintptr_t)bytes + 600}};
    for (int round = 0; round < 3000; round++) {
        ztrace__index_entry list[32];
        CHECK(ztrace__os_peek(bytes, real.start, 600));
        for (int i = 0; i < 20; i++)
            bytes[next_random(&seed) % 600] = (uint8_t)(next_random(&seed) % (i % 2 ? 24 : 256));
        size_t count = ztrace__list_entries(plan.tables, 0, list, ZTRACE__COUNT(list));
        for (size_t i = 0; i < count && i < ZTRACE__COUNT(list); i++) {
            ztrace__registers registers = sample.registers;
            ztrace__stack_view stack = {{0, 0}, 0, 0};
            stepped +=
                ztrace__read_entry(plan.tables, plan.tables.start + (size_t)list[i].entry, 0,
                                   &plan.entry) &&
                ztrace__find_row(&plan.entry, plan.entry.code.start + seed % 64, 0, &plan.row) &&
                ztrace__step_by_row(&plan, &registers, &stack);
        }
    }
    CHECK(stepped > 500);
}

#endif
