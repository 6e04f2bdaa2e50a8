/* The speed and memory of the Perfetto export, against its target.
 * usage, in the folder of duktape.ztrace and random-sites: exports ZTRACE */
#include "bench.h"

static const char *tool;

static double millions_of_zones(const char *input) {
    return measure(1,
                   "'%s' export %s --format folded -o /dev/null --json | "
                   "grep -o '\"zones\":[0-9]*' | tr -dc 0-9",
                   tool, input)
               .numbers[0] /
           1e6;
}

/* The median of three. Each makes a new file: ext4 waits for the disk before it replaces one. */
static struct measured measure_into_file(const char *input) {
    struct measured runs[3];
    for (size_t i = 0; i < 3; i++) {
        remove("out.pftrace");
        runs[i] = measure(1, "exec '%s' export %s -o out.pftrace 2>/dev/null", tool, input);
    }
    qsort(runs, 3, sizeof *runs, by_wall);
    return runs[1];
}

static void check_perfetto(const char *what, const char *input) {
    double millions = millions_of_zones(input);
    struct measured run = measure_into_file(input);
    print_figure(what, millions, "million zones");
    print_at_least("  perfetto, into a new file", millions / run.wall, "M/s", 10);
    print_figure("    CPU for a zone", run.cpu * 1e3 / millions, "ns");
    print_figure("    size of a zone", file_bytes("out.pftrace") / 1e6 / millions, "bytes");
    print_figure("    memory", run.memory, "MB");
    remove("out.pftrace");
    run = measure(1, "exec '%s' export %s --format perfetto >/dev/null 2>&1", tool, input);
    print_figure("  perfetto", millions / run.wall, "M/s, not stored");
}

int main(int argc, char **argv) {
    if (argc < 2)
        return 2;
    tool = argv[1];
    check_perfetto("Duktape", "duktape.ztrace");
    measure(1, "ZTRACE_FILE=export.ztrace exec ./random-sites 10 5000 2");
    check_perfetto("5,000 sites in random order", "export.ztrace");
    remove("export.ztrace");
    return 0;
}
