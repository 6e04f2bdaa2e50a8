/* The speed and memory of stats, tree and diff.
 * usage, in the folder of duktape.ztrace and random-sites: commands ZTRACE [scale] */
#include "bench.h"

static const char *tool;

static void check_commands(const char *what, const char *trace, double target) {
    static const char *const commands[] = {"stats", "tree", "diff"};
    double zones = info_number(tool, trace, "zones");
    print_figure(what, zones / 1e6, "million zones");
    for (int i = 0; i < 3; i++) {
        int is_diff = i == 2;
        struct measured run = measure(3, "exec '%s' %s %s %s 2>/dev/null", tool, commands[i], trace,
                                      is_diff ? trace : "");
        char label[32];
        snprintf(label, sizeof label, "  %s", commands[i]);
        print_at_least(label, (1 + is_diff) * zones / 1e6 / run.wall, "M/s", target);
        print_figure("    CPU for a zone", run.cpu * 1e9 / zones / (1 + is_diff), "ns");
        print_at_most("    memory", run.memory, "MB", 64);
    }
}

static void check_growth(const char *command) {
    struct measured small = measure(3, "exec '%s' %s small.ztrace", tool, command);
    struct measured large = measure(1, "exec '%s' %s large.ztrace", tool, command);
    printf("%s, from 100 to 1,000 million zones\n", command);
    print_at_most("  time for a zone", large.wall / small.wall / 10, "x", 1.15);
    print_figure("  CPU for a zone", large.cpu / small.cpu / 10, "x");
    print_figure("  memory at 100 million", small.memory, "MB");
    print_at_most("  memory at 1,000 million", large.memory, "MB", 64);
}

static void check_scale(void) {
    measure(1, "ZTRACE_FILE=small.ztrace exec ./random-sites 100 4 2");
    measure(1, "ZTRACE_FILE=large.ztrace exec ./random-sites 1000 4 2");
    check_growth("stats");
    check_growth("tree");
    print_at_most("stats of 1 ms in 1,000 million zones",
                  measure(3, "exec '%s' stats large.ztrace --from 5s --to 5.001s", tool).wall, "s",
                  1);
    print_at_most(
        "pack of that 1 ms",
        measure(3, "exec '%s' pack large.ztrace --from 5s --to 5.001s -o cut.ztrace", tool).wall,
        "s", 1);
    measure(1, "rm small.ztrace large.ztrace cut.ztrace");
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    tool = argv[1];
    if (argc > 2) {
        check_scale();
        return 0;
    }
    check_commands("Duktape", "duktape.ztrace", 90);
    measure(1, "ZTRACE_FILE=random.ztrace exec ./random-sites 100 5000 1");
    check_commands("5,000 sites in random order", "random.ztrace", 60);
    measure(1, "rm random.ztrace");
    return 0;
}
