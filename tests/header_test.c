/* The header as users compile it. tests/full/header-matrix has the other compilers and dialects. */
#include "support/traced.h"

#define COMPILE "$CC -I$BUILD/include -DORDER=2 "
#define STRICT "-std=c99 -Wall -Wextra -Wshadow -Wconversion -pedantic -Werror "
#define EVERY_FORM " $ROOT/tests/programs/parts/every_form.c "
#define FORMS "outer(inlined(inner) dynamic in(if) called scoped(again))"

TEST(header_needs_no_flags) {
    struct recording got = traced(COMPILE "-DZTRACE_IMPLEMENTATION" EVERY_FORM "&& $RUN ./a.out");
    CHECK_TEXT(outline(&got), FORMS);
}

TEST(header_disabled_leaves_no_symbols) {
    run_ok(COMPILE STRICT "-DZTRACE_DISABLE -DZTRACE_IMPLEMENTATION -DZTRACE_AUTO" EVERY_FORM
                          "&& $RUN ./a.out");
    const char *symbols = run_ok("nm a.out").out;
    CHECK_HAS(symbols, "scoped");
    CHECK(!strstr(symbols, "ztrace") && !strstr(symbols, "cyg_profile"));
    CHECK_FILES("a.out ");
}

/* The tracer is instrumented too, if it can be; it must not be. */
TEST(header_static_exports_nothing_and_is_not_instrumented) {
    struct recording got =
        traced(COMPILE STRICT "-DZTRACE_STATIC -DZTRACE_IMPLEMENTATION -DZTRACE_AUTO "
                              "-DZTRACE__SHOW_WARNINGS -finstrument-functions" EVERY_FORM
                              "&& $RUN ./a.out");
    CHECK(!strstr(run_ok("nm -g --defined-only a.out").out, "ztrace"));
    CHECK_TEXT(outline(&got),
               "main?(outer(inlined(inlined(inner)) dynamic in(if) called scoped(scoped(again))))");
}

TEST(header_traces_instrumented_functions) {
    struct recording got =
        traced("$CC -g -finstrument-functions $ROOT/tests/programs/parts/instrumented.c "
               "$BUILD/tests/recorder/private.o -pthread && $RUN ./a.out");
    CHECK_TEXT(outline(&got), "main(branch(leaf leaf) catcher(jumper!) leaf)");
}

TEST(header_exports_only_its_own_names) {
    CHECK_TEXT(run("nm -g --defined-only $BUILD/ztrace.o | grep -v ' ztrace_\\| __'").out, "");
    CHECK_HAS(run_ok("nm -g --defined-only $BUILD/ztrace.o").out, " ztrace_start");
}

TEST(header_has_the_version_of_the_tool) {
    run_ok("echo 'int main(void) { puts(\"ztrace \" ZTRACE_VERSION); }' > version.c");
    run_ok(COMPILE "-DZTRACE_DISABLE -include stdio.h -include ztrace.h version.c");
    CHECK_TEXT(run_ok("$RUN ./a.out").out, run_ok("ztrace --version").out);
}
