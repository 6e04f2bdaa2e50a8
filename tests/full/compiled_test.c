/* What cannot run here: macOS, Android's C library, and C++ on Windows. */
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/base/os.h"
#include "tool/symbols/object_file.h"
#include "tool/symbols/symbols.h"

#include <stdlib.h>

#define STRICT_FLAGS                                                              \
    "-Wall -Wextra -Wshadow -Wconversion -pedantic -Werror -I\"$BUILD/include\" " \
    "-DZTRACE__SHOW_WARNINGS "
#define ZIG_CC "ZIG_GLOBAL_CACHE_DIR=\"$BUILD/zig-cache\" \"$ZIG\" cc -fno-sanitize=undefined "
#define PORTED "\"$ROOT\"/tests/full/ported/"
#define WHOLE_LIBRARY                                 \
    "echo '#include \"ztrace.h\"' | %s " STRICT_FLAGS \
    "-DZTRACE_IMPLEMENTATION -DZTRACE_AUTO %s -c - -o library.o"

static const char *const cpus[] = {"aarch64", "x86_64"};

TEST(macos_library_compiles_whatever_the_feature_macros) {
    static const char *const ways[] = {"-x c -std=c99", "-x c -std=c11 -D_POSIX_C_SOURCE=200809L",
                                       "-x c -D_XOPEN_SOURCE=700", "-x c++ -std=c++11"};
    for (size_t cpu = 0; cpu < 2; cpu++)
        for (size_t i = 0; i < ZTRACE__COUNT(ways); i++)
            run_ok(WHOLE_LIBRARY, format_text(ZIG_CC "-O0 -target %s-macos.11.0", cpus[cpu]),
                   ways[i]);
}

static uint64_t offset_of_main(const char *program) {
    char *listed =
        run_ok("llvm-nm %s | grep -e ' _main$' -e ' __mh_execute_header$' | sort", program).out;
    return strtoull(strchr(listed, '\n'), NULL, 16) - strtoull(listed, NULL, 16);
}

/* The module as the library would describe it, had the `thin` program run from `path`. */
static void check_names(const char *thin, const char *path) {
    char *uuid =
        run_ok("llvm-dwarfdump --uuid %s | cut -d' ' -f2 | tr -d '\\n-' | tr A-F a-f", thin).out;
    struct module module = {.path = os_real_path(path), .build_id = uuid};
    CHECK_EQ(strlen(uuid), 32);
    run_ok("rm -rf .cache");
    const struct location *found = symbols_function(&module, offset_of_main(thin));
    CHECK_TEXT(found->label, "main");
    CHECK_HAS(found->file, "ported/macos.c");
}

/* Linking proves that the system has every function that is declared under a private name. */
TEST(macos_programs_link_and_their_symbols_are_read) {
    for (size_t i = 0; i < 2; i++) {
        run_ok("cpu=%s; " ZIG_CC "-target $cpu-macos.11.0 -O0 -g " STRICT_FLAGS "-c " PORTED
               "macos.c -o $cpu.o && " ZIG_CC
               "-target $cpu-macos.11.0 -g $cpu.o -o $cpu && dsymutil $cpu",
               cpus[i]);
        check_names(cpus[i], cpus[i]);
    }
    run_ok("lipo=$(dirname \"$(realpath \"$(command -v llvm-nm)\")\")/llvm-lipo;"
           "$lipo -create aarch64 x86_64 -output both && mkdir -p "
           "both.dSYM/Contents/Resources/DWARF &&"
           "$lipo -create *64.dSYM/Contents/Resources/DWARF/* -output "
           "both.dSYM/Contents/Resources/DWARF/both");
    for (size_t i = 0; i < 2; i++)
        check_names(cpus[i], "both");
}

TEST(windows_library_compiles_with_each_option) {
    static const char *const options[] = {"-DZTRACE_STATIC", "-DZTRACE_DISABLE",
                                          "-DZTRACE_TRACY_ABI", "-include windows.h -DUNICODE"};
    for (size_t i = 0; i < ZTRACE__COUNT(options); i++)
        run_ok(WHOLE_LIBRARY, format_text("x86_64-w64-mingw32-gcc -fsyntax-only %s", options[i]),
               "-x c -std=c99");
}

TEST(windows_library_compiles_as_cplusplus) {
    run_ok(WHOLE_LIBRARY, "clang --target=x86_64-w64-mingw32", "-x c++ -std=c++11");
    run_ok(WHOLE_LIBRARY,
           "clang --target=x86_64-w64-mingw32 -fms-extensions -UZTRACE_AUTO -include " PORTED
           "as_msvc.h",
           "-x c++ -std=c++14 -UZTRACE_AUTO");
}

/* With glibc's headers, as Android's are not to be had from a package. bionic.txt lists names that
 * Android 11 has, and two that those headers and gcc bring. */
TEST(android_build_calls_only_what_bionic_has) {
    run_ok("printf '#include <%%s.h>\\n' errno fcntl limits pthread signal stdio stdlib string "
           "sys/mman sys/vfs > b.h;"
           "printf '#undef __GLIBC__\\n#define __BIONIC__ 1\\n' >> b.h");
    run_ok(WHOLE_LIBRARY, "gcc -include b.h", "-x c");
    CHECK_TEXT(
        run("nm -u library.o | awk '$1 == \"U\" { print $2 }' | grep -vxFf " PORTED "bionic.txt")
            .out,
        "");
}

TEST(damaged_pe_and_mach_o_files_are_harmless) {
    static const char *const files[] = {"windows/clang.exe", "windows/gcc.exe",
                                        "macos/aarch64/ztrace", "windows/clang.pdb"};
    uint64_t seed = 1;
    for (size_t i = 0; i < ZTRACE__COUNT(files); i++) {
        size_t size, identified = 0;
        bool is_pdb = strstr(files[i], ".pdb") != NULL;
        char *bytes = read_whole_file(format_text("%s/%s", getenv("BUILD"), files[i]), &size);
        run_ok("cp \"$BUILD/windows/clang.exe\" binary");
        for (int round = 0; round < 200; round++) {
            struct object_file object;
            char *place = bytes + next_random(&seed) % (is_pdb ? 56 : 1024), before = *place;
            *place = (char)next_random(&seed);
            write_whole_file(is_pdb ? "clang.pdb" : "binary", bytes,
                             round % 4 ? size : next_random(&seed) % 2048);
            *place = before;
            object_file_inspect("binary", "none", &object);
            identified += *object.build_id != 0;
        }
        CHECK_BETWEEN(identified, 100, 200);
    }
}
