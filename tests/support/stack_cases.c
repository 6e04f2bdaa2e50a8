#include "support/stack_cases.h"

#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/base/map.h"
#include "tool/base/text.h"

/* Results are kept until the test ends. */
static struct interner kept;

static char *keep(struct buffer *text) {
    uint32_t index = intern_text(&kept, buffer_string(text));
    buffer_free(text);
    return kept.strings.items[index].bytes;
}

static const char *value_of(const char *object, const char *key) {
    const char *found = strstr(object, key);
    CHECK(found);
    return found + strlen(key);
}

static void add_frame(struct buffer *out, const char *frame) {
    const char *function = value_of(frame, "\"function\":"), *line = value_of(frame, "\"line\":");
    const char *address = strstr(frame, "\"address\":");
    bool has_address = address && !text_starts_with(address, "\"address\":null");
    if (*function == '"')
        buffer_add(out, function + 1, strcspn(function + 1, "\""));
    else
        buffer_text(out, *value_of(frame, "\"module\":") == '"' || has_address ? "?" : "cut");
    if (*line != 'n')
        buffer_printf(out, ":%ld", strtol(line, NULL, 10));
    buffer_char(out, ' ');
}

static const char *stack_in(const char *line) {
    struct buffer out = {0};
    const char *stack = strstr(line, "\"stack\":[");
    for (const char *at = stack; at && (at = strstr(at, "{\"")); at++) {
        char *frame = copy_bytes(at, strcspn(at, "}"));
        add_frame(&out, frame);
        free(frame);
    }
    buffer_char(&out, '\n');
    return keep(&out);
}

char *stacks_named(const char *dump, const char *zone) {
    struct buffer out = {0};
    char *key = format_text("\"name\":\"%s\"", zone);
    const char *last = NULL;
    for (const char *at = dump; (at = strstr(at, key)); at++) {
        char *line = copy_bytes(at, strcspn(at, "\n"));
        const char *stack = stack_in(line);
        if (stack != last)
            buffer_text(&out, stack);
        last = stack;
        free(line);
    }
    free(key);
    return keep(&out);
}

void check_stacks(const char *file, int line, const char *dump, const char *zone,
                  const char *pattern, ...) {
    struct buffer glob = {0};
    va_list arguments;
    va_start(arguments, pattern);
    buffer_vprintf(&glob, pattern, arguments);
    va_end(arguments);
    const char *at = stacks_named(dump, zone);
    do {
        char *stack = copy_bytes(at, strcspn(at, "\n"));
        if (!*at || !glob_match(buffer_string(&glob), stack))
            test_fail(file, line, "%s: expected\n%s\nbut the stack is\n%s", zone, glob.data, stack);
        at += strlen(stack) + 1;
        free(stack);
    } while (*at);
    buffer_free(&glob);
}

static int line_of(const char *mark) {
    char *path = format_text("%s/tests/programs/stacks.c", getenv("ROOT"));
    char *comment = format_text("/* [%s] */", mark), *source = read_whole_file(path, NULL);
    char *found = strstr(source, comment);
    free(comment);
    free(path);
    CHECK(found);
    *found = '\0';
    return (int)count_of(source, "\n") + 1;
}

static void check_ordinary_frames(const char *dump, const char *ending) {
    int call = line_of("call plain");
    CHECK_STACKS(dump, "plain", "plain:%d main:%d %s", line_of("plain"), call, ending);
    CHECK_STACKS(dump, "inlined", "inlined:%d plain:%d main:%d %s", line_of("in inlined"),
                 line_of("call inlined"), call, ending);
    CHECK_STACKS(dump, "last", "ends_with_a_zone:%d plain:* main:%d %s", line_of("last"), call,
                 ending);
    CHECK_STACKS(dump, "odd frames", "large:* huge:* realigned:* with_alloca:* main:%s", ending);
    CHECK_EQ(count_of(stacks_named(dump, "odd frames"), "\n"), 1);
    const char *alternating = stacks_named(dump, "alternating");
    CHECK_EQ(count_of(alternating, " left:"), 3);
    CHECK_EQ(count_of(alternating, " right:"), 3);
    CHECK_EQ(count_of(alternating, " main:"), 6);
}

static void check_event(const char *dump, const char *type) {
    char *key = format_text("\"type\":\"%s\"", type);
    char *expected = format_text("plain:%d main:", line_of(type));
    const char *at = value_of(dump, key);
    char *line = copy_bytes(at, strcspn(at, "\n"));
    CHECK(text_starts_with(stack_in(line), expected));
    free(line);
    free(expected);
    free(key);
}

static void check_depths(const char *dump, const char *ending) {
    CHECK_EQ(count_of(stacks_named(dump, "deep"), "recurse:"), 128);
    CHECK_STACKS(dump, "deep", "recurse:* cut ");
    CHECK_EQ(count_of(stacks_named(dump, "five"), "recurse:"), 5);
    CHECK_STACKS(dump, "five", "recurse:* cut ");
    CHECK_EQ(count_of(stacks_named(dump, "thousand"), "recurse:"), 301);
    CHECK_STACKS(dump, "thousand", "recurse:* main:%s", ending);
}

static void check_assembly(const char *dump, const char *ending) {
    CHECK_STACKS(dump, "rbx", "take_rbx:* saves_rbx* by_rbx* through_assembly:* main:%s", ending);
    CHECK_STACKS(dump, "no_tables", "take_no_tables:* without_tables* cut ");
    CHECK_EQ(count_of(stacks_named(dump, "no_tables"), " "), 3);
    CHECK_STACKS(dump, "wrong_tables", "take_wrong_tables:* with_wrong_tables* cut ");
    CHECK_EQ(count_of(stacks_named(dump, "wrong_tables"), " "), 3);
    CHECK_STACKS(dump, "generated", "take_generated:* cut ");
    CHECK_EQ(count_of(stacks_named(dump, "generated"), " "), 3);
}

void check_stack_cases(const char *command, unsigned traits) {
    bool musl = traits & LIBC_HAS_NO_TABLES, other = traits & OTHER_UNWINDER;
    const char *ending = musl ? "* cut " : other ? "*" : "* _start ";
    CHECK_TEXT(run_ok("export ZTRACE_FILE=cases.ztrace; %s", command).out, "");
    const char *dump = run_ok("ztrace dump cases.ztrace").out;
    check_ordinary_frames(dump, ending);
    check_event(dump, "message");
    check_event(dump, "alloc");
    check_depths(dump, ending);
    CHECK_STACKS(dump, "libc", musl ? "compare:* cut " : "compare:* through_libc:* main:*");
    CHECK_STACKS(dump, "thread", musl ? "thread_main:* cut " : "thread_main:*");
    CHECK(musl || other || !strstr(stacks_named(dump, "thread"), "cut"));
    if (!musl)
        CHECK_STACKS(dump, "fiber", "in_fiber:* fiber_main:*");
    CHECK_STACKS(dump, "signal", "on_trap:* take_signal:* main:%s", ending);
    if (!other)
        CHECK_STACKS(dump, "signal", "on_trap:* trap:%d take_signal:*", line_of("trap"));
    if (traits & WITH_X86_64_CASES)
        check_assembly(dump, ending);
}

void check_library_cases(const char *command, const char *compile, bool unloads) {
    static const char source[] = "static __attribute__((noinline)) int NAME(void (*back)(void)) {\n"
                                 "    volatile char bytes[SIZE]; bytes[0] = 0; back();\n"
                                 "    return bytes[0]; }\n"
                                 "int entry(void (*back)(void)) { return NAME(back) + 1; }\n";
    write_whole_file("library.c", source, sizeof source - 1);
    run_ok("%s -O2 -g -fPIC -shared -DNAME=one -DSIZE=200 library.c -o one.so &&"
           "%s -O2 -g -fPIC -shared -DNAME=two -DSIZE=400 library.c -o two.so",
           compile, compile);
    const char *out =
        run_ok("export ZTRACE_FILE=loads.ztrace; %s ./one.so ./two.so ./one.so", command).out;
    size_t line = strcspn(out, "\n") + 1;
    /* The point is that different code comes at the same address. */
    CHECK(!unloads || memcmp(out + line, out + 2 * line, line) == 0);
    const char *dump = run_ok("cd / && ztrace dump \"$OLDPWD/loads.ztrace\"").out;
    CHECK_STACKS(dump, "library", "called_back:* ???:2 entry:4 use_library:* main:*");
    const char *stacks = stacks_named(dump, "library");
    CHECK_EQ(count_of(stacks, " one:"), 2);
    CHECK_EQ(count_of(stacks, " two:"), 1);
}

void check_racing_libraries(const char *command) {
    run_ok("export ZTRACE_FILE=race.ztrace; %s --race ./one.so ./two.so", command);
    const char *dump = run_ok("ztrace dump race.ztrace").out;
    CHECK_STACKS(dump, "from one", "from_one:* one:2 entry:4 use_library:* reload:*");
    CHECK_STACKS(dump, "from two", "from_two:* two:2 entry:4 use_library:* reload:*");
    CHECK_STACKS(dump, "interrupting", "on_timer:*");
}
