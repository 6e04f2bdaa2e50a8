/* The cases of tests/programs/stacks.c in other builds: compilers, linkers, C libraries, CPUs,
 * sanitizers and unwinders. */
#include "support/stack_cases.h"
#include "support/test.h"
#include "tool/symbols/stacks.h"

#define X86_64 WITH_X86_64_CASES
#define QEMU "qemu-aarch64 -L /usr/aarch64-linux-gnu "

/* Brings its own copy of the library, built the same way. */
static void build(const char *compiler, const char *libraries) {
    run_ok("%s -g -D_GNU_SOURCE -DZTRACE_IMPLEMENTATION -I$BUILD/include "
           "$ROOT/tests/programs/stacks.c -pthread %s -o stacks",
           compiler, libraries);
}

static void build_on_shared_copy(const char *compiler) {
    run_ok("%s -g -D_GNU_SOURCE -I$BUILD/include $ROOT/tests/programs/stacks.c "
           "$BUILD/libztrace.a -pthread -o stacks",
           compiler);
}

TEST(stacks_with_other_options) {
    static const char *const compilers[] = {"gcc -O0",
                                            "gcc -O3 -fno-pie -no-pie -fstack-clash-protection",
                                            "gcc -O2 -fno-omit-frame-pointer",
                                            "gcc -O2 -static -DSTATIC_PROGRAM",
                                            "gcc -O2 -static-pie -DSTATIC_PROGRAM",
                                            "clang -O2 -fuse-ld=lld",
                                            "clang -O0"};
    for (size_t i = 0; i < sizeof compilers / sizeof *compilers; i++) {
        build_on_shared_copy(compilers[i]);
        check_stack_cases("./stacks", X86_64);
    }
}

TEST(stacks_from_libraries_without_an_index_or_readable_code) {
    build_on_shared_copy("gcc -O2");
    check_library_cases("./stacks", "clang -fuse-ld=lld -Wl,--no-eh-frame-hdr", true);
    run_ok("echo 'PHDRS { head PT_LOAD FILEHDR PHDRS; code PT_LOAD FLAGS(1); data PT_LOAD;"
           " dynamic PT_DYNAMIC; index PT_GNU_EH_FRAME; } SECTIONS { . = SIZEOF_HEADERS;"
           " .dynsym : {} :head .eh_frame_hdr : {} :head :index .eh_frame : {} :head"
           " . = ALIGN(4096); .text : { *(.text*) } :code . = ALIGN(4096);"
           " .dynamic : {} :data :dynamic }' > only.ld");
    check_library_cases("./stacks", "clang -fuse-ld=lld -nostdlib -Wl,-T,only.ld", true);
}

TEST(stacks_with_a_loader_older_than_dl_find_object) {
    build("gcc -O1 -DZTRACE__TEST_OLD_LOADER", "");
    check_stack_cases("./stacks", X86_64);
    check_library_cases("./stacks", "gcc", true);
    check_racing_libraries("./stacks");
}

TEST(stacks_while_libraries_come_and_go_in_threads_and_signals_arrive) {
    build_on_shared_copy("gcc -O2");
    check_library_cases("./stacks", "gcc", true);
    check_racing_libraries("./stacks");
    check_library_cases("./stacks", "gcc -Wl,--build-id=none", true);
    check_racing_libraries("./stacks");
}

TEST(stacks_and_traced_functions_are_named_in_libraries_that_were_unloaded) {
    build("gcc -O1 -DZTRACE_AUTO -rdynamic", "");
    check_library_cases("./stacks", "gcc -finstrument-functions", true);
    const char *dump = run_ok("ztrace dump loads.ztrace").out;
    CHECK_EQ(count_of(dump, "\"name\":\"one\""), 2);
    CHECK_EQ(count_of(dump, "\"name\":\"two\""), 1);
    CHECK_EQ(json_number_at(strstr(dump, "\"name\":\"two\""), "line"), 1);
}

TEST(stacks_on_musl) {
    build("musl-gcc -O1", "");
    check_stack_cases("./stacks", X86_64 | LIBC_HAS_NO_TABLES);
    check_library_cases("./stacks", "musl-gcc", false);
    build("musl-gcc -O1 -static -DSTATIC_PROGRAM", "");
    check_stack_cases("./stacks", X86_64 | LIBC_HAS_NO_TABLES);
}

TEST(stacks_on_aarch64_with_signed_return_addresses) {
    build("aarch64-linux-gnu-gcc -O2 -mbranch-protection=standard", "");
    check_stack_cases(QEMU "./stacks", 0);
    check_library_cases(QEMU "./stacks", "aarch64-linux-gnu-gcc", false);
}

TEST(stacks_on_another_cpu) {
    build("i686-linux-gnu-gcc -O1 -static -DSTATIC_PROGRAM", "");
    check_stack_cases("./stacks", OTHER_UNWINDER);
}

TEST(stacks_from_libunwind) {
    build("gcc -O1 -DZTRACE_USE_LIBUNWIND", "-lunwind");
    CHECK_HAS(run_ok("nm -u stacks").out, "unw_backtrace");
    check_stack_cases("./stacks", OTHER_UNWINDER);
}

TEST(stacks_under_address_sanitizer) {
    build("clang -O1 -fsanitize=address,undefined -fno-sanitize-recover=all", "");
    check_stack_cases("./stacks", X86_64);
}

TEST(stacks_under_thread_sanitizer) {
    build("gcc -O1 -fsanitize=thread", "");
    check_stack_cases("setarch -R ./stacks", X86_64);
}

TEST(stacks_under_valgrind) {
    build_on_shared_copy("gcc -O2");
    check_stack_cases("valgrind -q --error-exitcode=9 ./stacks", X86_64);
}

static void check_vector_is_charged_to(const char *compiler, uint32_t line) {
    static const char source[] =
        "#include \"ztrace.h\"\n#include <cstdlib>\n#include <vector>\n"
        "void *operator new(size_t n) { ZONE(\"new\", ZTRACE_STACK); ZONE_END(); return malloc(n); "
        "}\n"
        "namespace app { template <class T> __attribute__((noinline)) T fill(std::vector<T> &all) "
        "{\n"
        "    all.push_back(1);\n"
        "    return all[0]; } }\n"
        "int main() { std::vector<int> all; return app::fill(all) - 1; }\n";
    static struct trace *trace;
    const char *path = "vector.ztrace";
    char error[256];
    write_whole_file("vector.cc", source, sizeof source - 1);
    run_ok("%s -I$BUILD/include vector.cc $BUILD/libztrace.a -o vector && ZTRACE_FILE=%s ./vector",
           compiler, path);
    trace = trace_open(&path, 1, error, sizeof error);
    CHECK(trace && trace_stack_count(trace) == 2);
    CHECK_HAS(stack_own_location(trace, 1)->label, "int app::fill<int>(std::vector<int");
    CHECK_EQ(stack_own_location(trace, 1)->line, line);
    trace_close(trace);
}

TEST(stacks_charge_a_vectors_allocation_to_the_users_line) {
    check_vector_is_charged_to("g++ -O2 -g", 6);
    check_vector_is_charged_to("g++ -O0 -g", 6);
    check_vector_is_charged_to("clang++ -O2 -g", 6);
    check_vector_is_charged_to("g++ -O2 -g -gsplit-dwarf", 6);
    check_vector_is_charged_to("g++ -O2", 0);
}
