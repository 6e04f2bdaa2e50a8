/* Duktape with every function traced, beside hooks that only read the clock and beside uftrace.
 * usage, in the folder of the duktape programs: duktape ZTRACE SCRIPT */
#include "bench.h"

int main(int argc, char **argv) {
    if (argc != 3)
        return 2;
    struct measured limit = measure(3, "exec ./duktape-clock '%s'", argv[2]);
    struct measured traced = measure(3, "ZTRACE_FILE=d.ztrace exec ./duktape-traced '%s'", argv[2]);
    double zones = info_number(argv[1], "d.ztrace", "zones");
    struct measured stats = measure(5, "exec '%s' stats d.ztrace 2>/dev/null", argv[1]);
    print_figure("Duktape, zones", zones / 1e6, "million");
    print_figure("  run time with hooks that only read the clock", limit.wall, "s");
    print_at_most("  run time, traced", traced.wall / limit.wall, "x", 1.3);
    print_figure("  all CPU", traced.cpu / limit.cpu, "x");
    print_figure("  peak memory, extra", traced.memory - limit.memory, "MB");
    print_at_most("  bytes a zone", file_bytes("d.ztrace") / zones, "", 0.35);
    print_at_most("  ztrace stats", stats.wall, "s", 0.5);
    print_at_most("  ztrace stats, memory", stats.memory, "MB", 64);

    struct measured peer = measure(
        1, "exec uftrace record --no-libcall -d uftrace.data ./duktape-uftrace '%s'", argv[2]);
    print_figure("uftrace, run time", peer.wall / limit.wall, "x");
    print_figure("  all CPU", peer.cpu / limit.cpu, "x");
    print_figure("  bytes a zone", measure(1, "du -sb uftrace.data").numbers[0] / zones, "");
    print_figure("  uftrace report", measure(1, "exec uftrace report -d uftrace.data").wall, "s");
    measure(1, "rm -r d.ztrace uftrace.data");
    return 0;
}
