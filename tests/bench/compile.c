/* What the header costs a build. Runs in a folder beside include/. */
#include "bench.h"

#define IMPLEMENTATION "-O2 -DZTRACE_IMPLEMENTATION -c ../include/ztrace.h -o implementation.o"

static void bench_declarations(const char *compiler) {
    char what[64];
    const char *command = "-O2 -I../include -c /dev/null -o declarations.o";
    double with = measure(21, "%s -include ztrace.h %s", compiler, command).cpu;
    double without = measure(21, "%s %s", compiler, command).cpu;
    snprintf(what, sizeof what, "the declarations, %s", compiler);
    print_at_most(what, (with - without) * 1e3, "ms", 15);
}

static void bench_implementation(const char *compiler) {
    char what[64];
    snprintf(what, sizeof what, "the implementation at -O2, %s", compiler);
    print_at_most(what, measure(3, "%s " IMPLEMENTATION, compiler).cpu, "s", 3);
    struct measured sizes = measure(1, "size -A implementation.o | awk '/^.text/ { code += $2 } "
                                       "/^.(text|eh_frame|rodata|data)/ { all += $2 } "
                                       "END { print code, all }'");
    print_at_most("  its code", sizes.numbers[0] / 1e3, "KB", 100);
    print_figure("  with unwind tables and constants", sizes.numbers[1] / 1e3, "KB");
}

int main(void) {
    const char *compilers[] = {"gcc -x c", "clang -x c", "g++ -x c++", "clang++ -x c++"};
    for (int i = 0; i < 4; i++)
        bench_declarations(compilers[i]);
    for (int i = 0; i < 2; i++)
        bench_implementation(compilers[i]);
    return 0;
}
