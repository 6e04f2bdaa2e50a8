/* Names for stacks: debug formats, rebuilds, the cache, packs, and whose code is whose. */
#include "format/compiler.h"
#include "support/stack_cases.h"
#include "support/test.h"
#include "tool/base/os.h"
#include "tool/symbols/object_file.h"
#include "tool/symbols/paths.h"
#include "tool/symbols/stacks.h"

#define NO_CACHE "rm -rf .cache; "
#define WITH_PATH(path) \
    "set -- ${RUN:-env}; run=$(command -v $1); shift; PATH=" path " $run \"$@\" $BUILD/ztrace "

/* The library has the names; the program that loads it is built already. */
static void build_library(const char *function, const char *options) {
    run_ok(
        "mkdir -p 'my src/vendor' && cd 'my src' &&"
        "echo 'static inline int helper(void (*back)(void)) { back(); return 1; }' > vendor/h.h &&"
        "printf '#include \"vendor/h.h\"\\n"
        "static __attribute__((noinline)) int %s(void (*back)(void)) {\\n"
        "    volatile int x = 0; return helper(back) + x;\\n}\\n"
        "int entry(void (*back)(void)) { return %s(back) + (back != 0); }\\n' > lib.c &&"
        "$CC -O2 -fPIC -shared -Wl,--build-id=sha1 %s lib.c -o '../my lib.so'",
        function, function, options);
}

static void record(const char *trace) {
    run_ok("ZTRACE_FILE=%s program stacks './my lib.so'", trace);
}

static void check_named(const char *command, const char *function) {
    struct result result = run_ok("%s", command);
    CHECK_STACKS(result.out, "library", "called_back:* helper:1 %s:3 entry:5 use_library:*",
                 function);
    CHECK_HAS(result.out, "/my src/lib.c\"");
    CHECK(!strstr(result.err, "offsets") && !strstr(result.out, "@GLIBC"));
}

static void check_nameless(const char *command, const char *reason) {
    struct result result = run_ok("%s", command);
    CHECK_STACKS(result.out, "library", "* \\? \\? *");
    CHECK(!strstr(result.out, "entry"));
    CHECK_EQ(count_of(result.err, reason), 1);
}

TEST(symbols_come_from_dwarf_4_and_compressed_dwarf_5) {
    build_library("four", "-gdwarf-4");
    record("4.ztrace");
    check_named("ztrace dump 4.ztrace", "four");
    build_library("five", "-gdwarf-5 -Wl,--compress-debug-sections=zlib");
    record("5.ztrace");
    check_named("ztrace dump 5.ztrace", "five");
}

TEST(symbols_come_from_addr2line_or_else_say_what_to_install) {
    build_library("first", "-gdwarf-4");
    record("a.ztrace");
    run_ok("mkdir some none && ln -s $(command -v addr2line) some/");
    check_named(WITH_PATH("$PWD/some") "dump a.ztrace", "first");
    check_nameless(WITH_PATH("$PWD/none") "dump a.ztrace", "install llvm-symbolizer");
}

TEST(symbols_lose_the_optimizers_suffixes_and_no_more) {
    static const char *const names[][2] = {{"draw.part.0.cold", "draw"},
                                           {"load.cold.llvm.12", "load"},
                                           {"cache.coldStart", "cache.coldStart"},
                                           {"mesh.part.draw", "mesh.part.draw"}};
    for (size_t i = 0; i < ZTRACE__COUNT(names); i++) {
        build_library("first", "");
        run_ok(NO_CACHE
               "$($CC -print-prog-name=objcopy) --strip-debug --redefine-sym first=%s 'my lib.so'",
               names[i][0]);
        run_ok("rm -f a.ztrace");
        record("a.ztrace");
        CHECK_STACKS(run_ok("ztrace dump a.ztrace").out, "library", "* %s entry use_library:*",
                     names[i][1]);
    }
}

TEST(symbols_come_from_separate_debug_files) {
    build_library("first", "-g");
    run_ok("objcopy=$($CC -print-prog-name=objcopy) && $objcopy --only-keep-debug 'my lib.so' "
           "names && "
           "$objcopy --strip-all --add-gnu-debuglink=names 'my lib.so'");
    record("a.ztrace");
    check_named("ztrace dump a.ztrace", "first");
    run_ok("mkdir 'kept here' && mv names 'kept here/any name'");
    CHECK_STACKS(run_ok(NO_CACHE "ztrace dump a.ztrace").out, "library",
                 "* \\? entry use_library:*");
    check_named("ztrace dump --symbols 'kept here' a.ztrace", "first");
    CHECK_HAS(run("ztrace dump --symbols nowhere a.ztrace").err, "expected a folder");
}

static void check_daily_loop(const char *options) {
    build_library("first", options);
    record("1.ztrace");
    run_ok("ztrace info 1.ztrace");
    build_library("other", options);
    record("2.ztrace");
    check_named("ztrace dump 1.ztrace", "first");
    check_named("ztrace dump 2.ztrace", "other");
    check_nameless(NO_CACHE "ztrace dump 1.ztrace", "my lib.so has been rebuilt");
}

TEST(symbols_outlive_a_rebuild_and_are_never_the_new_builds) {
    check_daily_loop("-g");
}

TEST(symbols_tell_builds_apart_without_a_build_id) {
    check_daily_loop("-g -Wl,--build-id=none");
}

static struct trace *open_trace(const char *path) {
    static struct trace *trace;
    char error[256];
    trace = trace_open(&path, 1, error, sizeof error);
    CHECK(trace);
    return trace;
}

static const char *library_source(void) {
    static char *path;
    free(path);
    return path = os_real_path("my src/lib.c");
}

TEST(symbols_and_sources_travel_in_a_pack) {
    struct source source;
    build_library("first", "-g");
    record("a.ztrace");
    const char *file = library_source();
    run_ok("ztrace pack --sources a.ztrace -o packed.ztrace && rm -r 'my src' 'my lib.so'");
    check_named(NO_CACHE "ztrace dump packed.ztrace", "first");
    check_nameless("ztrace dump a.ztrace", "my lib.so is not on this machine");
    CHECK(trace_read_source(open_trace("packed.ztrace"), file, &source));
    CHECK(source.embedded && !source.changed);
    CHECK_HAS(source.text, "int first(");
    free(source.text);
}

TEST(symbols_flag_an_edited_source_and_read_no_other_file) {
    struct source source;
    build_library("first", "-g");
    record("a.ztrace");
    struct trace *trace = open_trace("a.ztrace");
    CHECK(trace_read_source(trace, library_source(), &source) && !source.changed);
    free(source.text);
    run_ok("echo >> 'my src/lib.c' && echo secret > other.c");
    CHECK(trace_read_source(trace, library_source(), &source) && source.changed);
    free(source.text);
    CHECK(!trace_read_source(trace, "other.c", &source));
}

TEST(symbols_follow_sources_that_moved) {
    struct source source;
    build_library("first", "-g \"-fdebug-prefix-map=$PWD=/build/farm\"");
    record("a.ztrace");
    CHECK(symbols_add_source_map("no equals sign"));
    CHECK(!symbols_add_source_map("/build/far=/wrong"));
    CHECK(!symbols_add_source_map("/build/farm/ = my src"));
    CHECK(trace_read_source(open_trace("a.ztrace"), "my src/lib.c", &source));
    CHECK_HAS(source.text, "int first(");
    free(source.text);
}

/* The frame of the library's function that called back. */
static const struct frame *library_frame(const struct trace *trace, uint32_t *stack) {
    for (*stack = 1; *stack < trace_stack_count(trace); ++*stack) {
        const struct frame *frame = &trace_stack(trace, *stack)->frames[1];
        if (strstr(trace_module(trace, frame->module)->path, "my lib.so"))
            return frame;
    }
    test_fail(__FILE__, __LINE__, "no stack goes through the library");
}

TEST(symbols_charge_a_system_header_to_the_users_line) {
    uint32_t stack;
    build_library(
        "first",
        "-g -fdebug-prefix-map=vendor=/usr/include -fdebug-prefix-map=./vendor=/usr/include");
    record("a.ztrace");
    struct trace *trace = open_trace("a.ztrace");
    const struct frame *frame = library_frame(trace, &stack);
    const struct symbol *symbol = frame_symbol(trace, frame);
    CHECK_TEXT(symbol->locations[0].file, "/usr/include/h.h");
    CHECK(symbol->count == 2 && symbol->locations[0].inlined && !symbol->locations[1].inlined);
    CHECK_TEXT(frame_own_location(trace, frame)->function, "first");
    CHECK_EQ(frame_own_location(trace, frame)->line, 3);
    CHECK_TEXT(stack_own_location(trace, stack)->function, "called_back");

    char *fields = run_ok("nm -S 'my lib.so' | grep ' first'").out;
    uint64_t start = strtoull(fields, &fields, 16), size = strtoull(fields, NULL, 16);
    CHECK(symbol->start == start && symbol->size == size && size);
    CHECK_TEXT(symbols_function(trace_module(trace, frame->module), symbol->start)->label, "first");
}

TEST(symbols_take_the_users_word_on_what_is_theirs) {
    uint32_t stack;
    build_library("first", "-g");
    record("a.ztrace");
    CHECK(!symbols_add_own("my src/") && !symbols_add_own("-vendor"));
    struct trace *trace = open_trace("a.ztrace");
    library_frame(trace, &stack);
    CHECK_TEXT(stack_own_location(trace, stack)->function, "first");
    CHECK(!source_is_own("/usr/include/mine/a.h", "/home/app"));
    CHECK(!symbols_add_own("/usr/include/mine"));
    CHECK(source_is_own("/usr/include/mine/a.h", "/home/app"));
}

TEST(symbols_know_toolchain_files_and_functions) {
    CHECK(source_is_own("/usr/src/app/main.c", "/usr/src/app/app"));
    CHECK(source_is_own("/library/main.c", "/library/app"));
    CHECK(!source_is_own("/opt/gcc-14/include/c++/14/vector", "/home/app"));
    CHECK(!source_is_own("malloc/malloc.c", "/usr/lib/libc.so.6"));
    CHECK(!source_is_own("/home/ztrace.h", "/home/app"));
    struct location location = {.module = "/home/app", .function = "int app::f<std::string>(int)"};
    CHECK(function_is_own(&location));
    location.function = "void std::vector<int, std::allocator<int> >::grow<int>(int)";
    CHECK(!function_is_own(&location));
    char *tidy = path_tidied("/no/bin/../lib/./gcc//12/../../../include/a.h");
    CHECK_TEXT(tidy, "/no/include/a.h");
    free(tidy);
}

static void damage(uint8_t *bytes, size_t size, uint64_t *seed) {
    for (int i = 0; i < 4 && size; i++)
        bytes[next_random(seed) % size] = (uint8_t)(next_random(seed) >> (i % 2 * 60));
}

TEST(symbols_survive_damaged_packs_and_binaries) {
    size_t size, file_size, refused = 0, identified = 0;
    uint64_t seed = 1;
    build_library("first", "-g");
    record("a.ztrace");
    uint8_t *blob = trace_save_symbols(open_trace("a.ztrace"), false, &size);
    const char *file = read_whole_file("my lib.so", &file_size);
    for (size_t cut = 0; cut < size; cut++)
        CHECK(!symbols_load(blob, cut));
    CHECK(symbols_load(blob, size));
    for (int round = 0; round < 300; round++) {
        struct object_file object;
        struct extents extents;
        uint8_t *copy = (uint8_t *)copy_bytes(blob, size);
        damage(copy, size, &seed);
        refused += !symbols_load(copy, size);
        free(copy);
        copy = (uint8_t *)copy_bytes(file, file_size);
        damage(round % 4 ? copy + file_size - 2048 : copy, round % 4 ? 2048 : 64, &seed);
        write_whole_file("damaged.so", copy, file_size);
        free(copy);
        object_file_inspect("damaged.so", "", &object);
        object_file_extents("damaged.so", &extents);
        array_free(&extents.sorted);
        identified += strlen(object.build_id) == 40;
    }
    CHECK_BETWEEN(refused, 1, 299);
    CHECK_BETWEEN(identified, 1, 299);
    free(blob);
}
