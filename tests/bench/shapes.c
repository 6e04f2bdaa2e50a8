/* Recording, and each command, on shapes of trace that nothing was tuned to.
 * usage, in an empty folder: shapes ZTRACE RECORD_SHAPE SCALE [SHAPE...]
 *
 * The limit is the bare reader, which this program becomes as `shapes zones|events TRACE`. */
#include "bench.h"

#include "tool/read/scan.h"

enum {
    SMALL = 1000 /* zones: the time is all fixed cost */
};

/* The limit is a scan of zones, of events or of both. diff reads its trace twice. */
struct use {
    const char *command;
    bool zones, events;
};

static const struct use every_shape[] = {{"stats", true, false},
                                         {"tree", true, false},
                                         {"diff", true, false},
                                         {"export -o out.pftrace", true, true},
                                         {"pack --name '*' -o out.ztrace", true, true},
                                         {"dump", true, true},
                                         {0}};

static const struct use many_rows[] = {{"stats --json", true, false},
                                       {"stats --sort p99", true, false},
                                       {"stats --group-by parent", true, false},
                                       {"tree --bottom-up", true, false},
                                       {"tree --name '*77'", true, false},
                                       {0}};

static const struct use for_threads[] = {{"stats --group-by thread", true, false}, {0}};
static const struct use for_depth[] = {
    {"tree --fold-recursion", true, false}, {"tree --bottom-up", true, false}, {0}};

static const struct use for_game[] = {{"info", false, false},
                                      {"stats --name entity", true, false},
                                      {"stats --where id=7", true, false},
                                      {"stats --during render", true, false},
                                      {"stats --frame 5", true, false},
                                      {"stats --longer-than 1us", true, false},
                                      {"stats --group-by id", true, false},
                                      {"stats --group-by text", true, false},
                                      {"stats --group-by category", true, false},
                                      {"tree --root update", true, false},
                                      {"report frames", true, true},
                                      {0}};

static const struct use for_server[] = {{"info", false, false},
                                        {"stats --track worker", true, false},
                                        {"stats --group-by stack", true, false},
                                        {"stats --slowest 10", true, false},
                                        {"report span", true, true},
                                        {"report locks", false, true},
                                        {"report memory", false, true},
                                        {"report memory --where user=7", true, true},
                                        {0}};

static const struct use for_locks[] = {{"report locks", false, true}, {0}};
static const struct use for_samples[] = {
    {"report samples", true, true}, {"report waits", true, true}, {0}};

static const struct shape {
    const char *name;
    long zones;
    const struct use *uses;
} shapes[] = {{"irregular", 500000, NULL},          {"random-sites", 2000000, many_rows},
              {"64-threads", 2000000, for_threads}, {"10000-deep", 2000000, for_depth},
              {"new-names", 1000000, many_rows},    {"game", 2000000, for_game},
              {"server", 1000000, for_server},      {"fibers", 2000000, for_threads},
              {"convoy", 500000, for_locks},        {"brief-locks", 300000, for_locks},
              {"sampled", 100000, for_samples},     {0}};

static const char *self, *tool, *recorder;

static bool ignore_zones(void *context, unsigned worker, uint32_t track, const struct zone *zones,
                         size_t count) {
    (void)context, (void)worker, (void)track, (void)zones, (void)count;
    return true;
}

static bool ignore_event(void *context, const struct event *event) {
    (void)context, (void)event;
    return true;
}

static int read_only(const char *what, const char *path) {
    char error[256];
    struct trace *trace = trace_open(&path, 1, error, sizeof error);
    if (!trace)
        return 1;
    if (strcmp(what, "zones") == 0)
        scan_zones(trace, &(struct scan){.without_annotations = true}, ignore_zones);
    else if (strcmp(what, "events") == 0)
        scan_events(trace, &(struct scan){.kinds = ALL_KINDS}, ignore_event);
    return 0;
}

/* Seconds of CPU. The two scans leave out the opening. */
struct limits {
    double zones, open, scan_zones, scan_events;
};

static struct measured run_reader(const char *what) {
    return measure(3, "exec '%s' %s large.ztrace", self, what);
}

static struct limits print_limits(double zones) {
    double open = run_reader("open").cpu, scale = 1e9 / zones;
    struct measured all = run_reader("zones");
    double events = run_reader("events").cpu;
    printf("  %-32s %7s %7.0f %7s %7.0f  (opening %.0f, events %.0f)\n", "the reader alone", "",
           all.cpu * scale, "", all.memory, open * scale,
           events > open ? (events - open) * scale : 0);
    return (struct limits){zones, open, all.cpu - open, events > open ? events - open : 0};
}

static bool is_diff(const char *command) {
    return strcmp(command, "diff") == 0;
}

static struct measured run_command(size_t runs, const char *command, const char *trace) {
    return measure(runs, "exec '%s' %s %s %s >/dev/null 2>&1", tool, command, trace,
                   is_diff(command) ? trace : "");
}

static void print_uses(const struct use *uses, const struct limits *limits) {
    for (const struct use *use = uses; use && use->command; use++) {
        double small = run_command(3, use->command, "small.ztrace").wall;
        struct measured large = run_command(1, use->command, "large.ztrace");
        double limit =
            limits->open + use->zones * limits->scan_zones + use->events * limits->scan_events;
        double cpu = large.cpu / (is_diff(use->command) ? 2 : 1);
        printf("  %-32s %7.1f %7.0f %7.1f %7.0f\n", use->command, small * 1e3,
               cpu * 1e9 / limits->zones, cpu / limit, large.memory);
    }
}

static void record(const char *name, long zones) {
    const char *const format = "%s exec '%s' %s %ld";
    double scale = 1e9 / (double)zones;
    measure(1, format, "ZTRACE_FILE=small.ztrace", recorder, name, (long)SMALL);
    struct measured off = measure(1, format, "ZTRACE_MODE=off", recorder, name, zones);
    struct measured on = measure(1, format, "ZTRACE_FILE=large.ztrace", recorder, name, zones);
    printf("%s, %g million zones: the caller %.0f ns, all CPU %.0f ns, %.2f bytes\n", name,
           (double)zones / 1e6, (on.wall - off.wall) * scale, (on.cpu - off.cpu) * scale,
           file_bytes("large.ztrace") / (double)zones);
}

static void bench_shape(const struct shape *shape, double scale) {
    long zones = (long)((double)shape->zones * scale);
    record(shape->name, zones);
    struct limits limits = print_limits((double)zones);
    print_uses(every_shape, &limits);
    print_uses(shape->uses, &limits);
    measure(1, "rm small.ztrace large.ztrace out.*");
}

static bool is_chosen(const char *name, char **names) {
    for (char **at = names; *at; at++)
        if (strcmp(*at, name) == 0)
            return true;
    return !*names;
}

int main(int argc, char **argv) {
    if (argc < 4)
        return argc == 3 ? read_only(argv[1], argv[2]) : 2;
    self = argv[0], tool = argv[1], recorder = argv[2];
    printf("Wall ms for %d zones; ns of CPU for a zone; that against the reader alone; peak MB.\n"
           "  %-32s %7s %7s %7s %7s\n",
           SMALL, "", "ms", "ns", "times", "MB");
    for (const struct shape *shape = shapes; shape->name; shape++)
        if (is_chosen(shape->name, argv + 4))
            bench_shape(shape, strtod(argv[3], NULL));
    return 0;
}
