/* What a zone costs through Tracy's entry points and from Zig, beside Tracy's own client.
 * Run in the folder of its zone-loop programs. */
#include "bench.h"

#define ZONES 10000000
#define TRACED "rm -f t.ztrace; ZTRACE_FILE=t.ztrace "

static double zone_ns(const char *command) {
    return measure(5, "%s %d", command, ZONES).numbers[0];
}

/* Tracy listens and broadcasts, so it gets an empty network. Nothing takes its events. */
int main(void) {
    double tracy = zone_ns("unshare -rn ../bench/zone-loop-tracy");
    print_figure("two clock reads", zone_ns("../bench/zone-loop-clock"), "ns");
    print_figure("a zone with Tracy's client", tracy, "ns");
    print_at_most("the same program relinked, against that",
                  zone_ns(TRACED "./zone-loop-relinked") / tracy, "x", 1);
    print_at_most("  with a shared library, as Tracy's is",
                  zone_ns(TRACED "./zone-loop-shared") / tracy, "x", 1);
    print_at_most("a zone from Zig, against Tracy's from C",
                  zone_ns(TRACED "./zone-loop-zig") / tracy, "x", 1);
    return remove("t.ztrace") != 0;
}
