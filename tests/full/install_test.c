/* ztrace from outside the checkout. $INSTALLED is a prefix, with a quote and a space in its name,
 * that `make install` filled from $TARBALL; the sources that it came from are gone. */
#include "format/version.h"
#include "support/test.h"

#define TOOL "\"$INSTALLED/bin/ztrace\""
#define UNPACK "tar -xf \"$TARBALL\" && mv ztrace-" ZTRACE_VERSION " source"
#define LIST "find . -type f | LC_ALL=C sort"

static void write_text(const char *path, const char *text) {
    write_whole_file(path, text, strlen(text));
}

static void write_app(void) {
    write_text("app.c", "#include <ztrace.h>\n"
                        "int main(void) { ZONE(\"from outside\"); ZONE_END(); return 0; }\n");
}

static void check_records(const char *command) {
    run_ok("rm -f t.ztrace && ZTRACE_FILE=t.ztrace %s", command);
    CHECK_HAS(run_ok(TOOL " stats t.ztrace").out, "from outside");
}

/* A C++ project with a program for each of the libraries. */
static void check_cmake_project(const char *finding, const char *options) {
    write_app();
    write_text("uses.cmake",
               "foreach(kind ztrace shared header)\n"
               "  add_executable(with-${kind} app.cpp)\n"
               "  target_link_libraries(with-${kind} PRIVATE ztrace::${kind})\n"
               "endforeach()\n"
               "target_compile_definitions(with-header PRIVATE ZTRACE_IMPLEMENTATION)\n"
               "add_library(plugin MODULE app.cpp)\n"
               "target_link_libraries(plugin PRIVATE ztrace::ztrace)\n"
               "add_custom_target(ask COMMAND ztrace::tool --version)\n");
    run_ok("mv app.c app.cpp && printf '%%s\\n' 'cmake_minimum_required(VERSION 3.14)' "
           "'project(app CXX)' '%s' 'include(uses.cmake)' > CMakeLists.txt && "
           "cmake -Werror=dev -B out %s && cmake --build out",
           finding, options);
    check_records("out/with-ztrace");
    check_records("out/with-shared");
    check_records("out/with-header");
    CHECK_HAS(run_ok("readelf -d out/with-shared").out, "[libztrace.so]");
}

TEST(install_by_cmake_gives_the_same_files) {
    run_ok(UNPACK " && cmake -Werror=dev -S source -B out -DCMAKE_BUILD_TYPE=None && "
                  "cmake --build out -j 2 && cmake --install out --prefix 'my prefix' && "
                  "rm -r source out");
    CHECK_TEXT(run_ok("cd 'my prefix' && " LIST).out, run_ok("cd \"$INSTALLED\" && " LIST).out);
    run_ok("diff -r 'my prefix/share' \"$INSTALLED/share\" && "
           "diff -r 'my prefix/lib/cmake' \"$INSTALLED/lib/cmake\"");
    CHECK_HAS(run_ok("cat 'my prefix/lib/pkgconfig/ztrace.pc'").out, "/my\\ prefix\n");
    run_ok("'my prefix/bin/ztrace' record --hz 0 --malloc -o t.ztrace ls");
    CHECK_HAS(run_ok(TOOL " dump t.ztrace").out, "\"alloc\"");
}

TEST(install_is_found_by_cmake_after_a_move) {
    run_ok("cp -r \"$INSTALLED\" 'moved here'");
    check_cmake_project("find_package(ztrace " ZTRACE_VERSION " REQUIRED)",
                        "-DCMAKE_PREFIX_PATH=\"$PWD/moved here\"");
    CHECK_HAS(run_ok("cmake --build out --target ask").out, "ztrace " ZTRACE_VERSION);
    struct result newer = run("sed -i 's/" ZTRACE_VERSION "/99/' CMakeLists.txt && cmake out");
    CHECK(newer.status != 0);
    CHECK_HAS(newer.err, "version: " ZTRACE_VERSION);
}

TEST(install_by_fetch_content_builds_only_what_is_used) {
    run_ok(UNPACK " && cd source && git init -q -b main && git add -f . && "
                  "git -c user.name=test -c user.email=test@localhost commit -q -m Import");
    check_cmake_project(
        "include(FetchContent)\n"
        "FetchContent_Declare(ztrace GIT_REPOSITORY file://${CMAKE_SOURCE_DIR}/source"
        " GIT_TAG main)\n"
        "FetchContent_MakeAvailable(ztrace)",
        "");
    CHECK_TEXT(run_ok("find out -name main.c.o -o -name '*preload.so'").out, "");
}

TEST(install_from_a_clone_is_staged_and_removed) {
    const char *where = "CFLAGS=-O0 BUILD=build PREFIX='~/.local' DESTDIR='../the stage' HOME=/me";
    run_ok("git clone -q --depth 1 \"file://$ROOT\" clone && umask 077 && make -C clone install %s",
           where);
    CHECK_TEXT(run_ok("git -C clone status --porcelain").out, "");
    CHECK_TEXT(run_ok("find 'the stage' ! -perm -444").out, "");
    CHECK_HAS(run_ok("cat 'the stage/me/.local/lib/pkgconfig/ztrace.pc'").out, "=/me/.local\n");
    CHECK_HAS(run_ok("'the stage/me/.local/bin/ztrace' --version").out, "ztrace ");
    run_ok("touch 'the stage/me/.local/bin/other' && make -C clone uninstall %s", where);
    CHECK_TEXT(run_ok("find 'the stage' -type f -o -name ztrace").out,
               "the stage/me/.local/bin/other\n");
}

TEST(install_is_found_by_pkg_config) {
    const char *path = "export PKG_CONFIG_PATH=\"$INSTALLED/lib/pkgconfig\"";
    write_app();
    CHECK_TEXT(run_ok("%s; pkg-config --modversion ztrace", path).out, ZTRACE_VERSION "\n");
    run_ok("%s; eval \"cc app.c $(pkg-config --cflags --libs ztrace) -o dynamic\" && "
           "eval \"cc -static app.c $(pkg-config --static --cflags --libs ztrace) -o static\"",
           path);
    check_records("LD_LIBRARY_PATH=\"$INSTALLED/lib\" ./dynamic");
    check_records("./static");
}

TEST(install_of_the_header_alone) {
    write_app();
    run_ok("cp \"$ROOT/ztrace.h\" . && cc -I. -DZTRACE_IMPLEMENTATION app.c");
    check_records("./a.out");
}

TEST(installed_tool_records_and_serves_its_page) {
    run_ok("ln -s " TOOL " link && ./link record --hz 0 --malloc -o t.ztrace ls");
    CHECK_HAS(run_ok(TOOL " dump t.ztrace").out, "\"alloc\"");
    run_ok(TOOL " view --no-browser t.ztrace > address & "
                "until [ -s address ]; do kill -0 $! || exit 1; sleep 0.01; done");
    run_ok(
        "curl -fsS --noproxy '*' \"$(cat address)\" | cmp - \"$ROOT/src/viewer/index.html\" && "
        "curl -fsS --noproxy '*' \"$(cat address)main.js\" | cmp - \"$ROOT/src/viewer/main.js\"");
}

TEST(installed_libraries_export_only_their_own_names_and_hooks) {
    const char *names = "cd \"$INSTALLED/lib\" && nm --defined-only --format=just-symbols";
    CHECK_HAS(run_ok("%s -D libztrace.so", names).out, "ztrace_start\n");
    CHECK_TEXT(run("%s -D libztrace.so | grep -v ^ztrace_", names).out, "");
    CHECK_TEXT(run("%s -g libztrace.a | grep -v ^ztrace_", names).out, "");
    run_ok("nm -D --format=just-symbols $(cc -print-file-name=libc.so.6) | sed 's/@.*//' > hooks");
    CHECK_HAS(run_ok("(%s -D libztrace-*.so) | tee preload", names).out, "malloc\n");
    CHECK_TEXT(run("grep -v -e ^ztrace_ -e '^$' -e :$ preload | grep -vxFf hooks").out, "");
}

TEST(installed_declarations_include_only_small_headers) {
    const char *command = "-I\"$INSTALLED/include\" -fsyntax-only -H app.c 2>&1 | "
                          "sed -n 's|^\\.\\. .*/||p' | sort -u | tr '\\n' ' '";
    write_app();
    CHECK_TEXT(run_ok("cc %s", command).out, "errno.h stddef.h stdint.h ");
    CHECK_TEXT(run_ok("c++ -x c++ %s", command).out, "errno.h stddef.h stdint.h ");
}

TEST(installed_manual_has_every_command_and_option) {
    struct result page = run_ok("MANWIDTH=400 man --warnings -M \"$INSTALLED/share/man\" ztrace");
    CHECK_TEXT(page.err, "");
    char *wanted = run_ok(TOOL " --help | sed -n '/^Commands/,/^$/s/^  \\(.\\{15\\}\\).*/\\1/p' | "
                               "while read -r name; do " TOOL " $name --help; done | "
                               "grep -o -e '--[a-z-]* [A-Za-z|]*' -e '^  ztrace .*' | sed 's/ $//'")
                       .out;
    CHECK(count_of(wanted, "\n") > 100);
    for (char *rest, *line = strtok_r(wanted, "\n", &rest); line; line = strtok_r(0, "\n", &rest))
        CHECK_HAS(page.out, line);
}

static void check_completion(const char *shell) {
    run_ok("mkdir folder && touch 'my run.ztrace' folder/inner.ztrace");
    CHECK_TEXT(run_ok("\"$ROOT/tests/full/complete-in\" %s \"$INSTALLED\" 'ztrace sta' "
                      "'ztrace report fr' 'ztrace report locks --dur' 'ztrace export --format pp' "
                      "'ztrace export --format=pp' 'ztrace stats my' 'ztrace stats --limit my' "
                      "'ztrace pack --output=folder/in' 'ztrace record --hz 9 whoam' "
                      "'ztrace record cat --ma' 'ztrace help tr'",
                      shell)
                   .out,
               "ztrace stats\nztrace report frames\nztrace report locks --during\n"
               "ztrace export --format pprof\nztrace export --format=pprof\n"
               "ztrace stats my run.ztrace\nztrace stats --limit my\n"
               "ztrace pack --output=folder/inner.ztrace\nztrace record --hz 9 whoami\n"
               "ztrace record cat --ma\nztrace help tree\n");
}

TEST(installed_completion_works_in_bash) {
    check_completion("bash");
}

TEST(installed_completion_works_in_zsh) {
    check_completion("zsh");
}

TEST(installed_completion_works_in_fish) {
    check_completion("fish");
}
