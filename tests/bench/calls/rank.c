/* Every call's cost from each language, beside its clock reads and Tracy, the furthest from its
 * clock reads first. usage, in the folder of the lists' programs: rank [WORD]
 * WORD picks calls by label; SCALE=10 in the environment makes the runs ten times as long. */
#include "../bench.h"

#include <string.h>

#define TOOL "../ztrace"
#define TRACED "rm -rf out; mkdir out; 2>out/said ZTRACE_FILE=out/t.ztrace exec $RECORD "

struct row {
    char label[64];
    int reads;
    long rounds;
    double target, distance;
    double c, cpp, shared, zig, first, off, cpu, bytes, tracy, relinked;
};

/* The quicker of two runs. */
static struct measured run(const char *program, const struct row *row, long rounds) {
    struct measured first = measure(1, "%s \"%s\" %ld", program, row->label, rounds),
                    second = measure(1, "%s \"%s\" %ld", program, row->label, rounds);
    return first.numbers[0] < second.numbers[0] ? first : second;
}

/* Targets are for a steady state, so those runs are longer: the pool has to grow first. */
static void time_row(struct row *row) {
    setenv("RECORD", strstr(row->label, "hooked") ? TOOL " record --hz 0 --malloc --locks" : "", 1);
    double idle = run(TRACED "./c", row, 0).cpu;
    long rounds = row->rounds * (row->target ? 10 : 1), few = row->rounds / 4000 + 10;
    struct measured c = run(TRACED "./c", row, rounds);
    row->cpp = run(TRACED "./cpp", row, rounds).numbers[0];
    row->c = c.numbers[0];
    row->cpu = row->c ? (c.cpu - idle) * 1e9 / (double)rounds : 0;
    row->bytes = measure(1, "cat out/*.ztrace | wc -c").numbers[0] / (double)rounds;
    if (info_number(TOOL, "out/t.ztrace", "dropped") != 0)
        printf("  %s: events were DROPPED\n", row->label);
    row->shared = run(TRACED "./shared", row, rounds).numbers[0];
    row->zig = run(TRACED "./zig", row, rounds).numbers[0];
    row->relinked = run(TRACED "./relinked", row, rounds).numbers[0];
    row->first = run(TRACED "./c", row, few).numbers[0];
    row->off = run("ZTRACE_MODE=off exec ./c", row, rounds).numbers[0];
    /* Tracy listens and broadcasts, so it gets an empty network. Nothing takes its events. */
    if (row->relinked)
        row->tracy = run("exec unshare -rn ./tracy", row, few * 200).numbers[0];
}

static int by_distance(const void *a, const void *b) {
    double difference = ((const struct row *)b)->distance - ((const struct row *)a)->distance;
    return (difference > 0) - (difference < 0);
}

static void print_row(const struct row *row, double read) {
    const double cells[] = {row->reads * read, row->c,     row->cpp,  row->shared,
                            row->zig,          row->first, row->cpu,  row->off,
                            row->relinked,     row->tracy, row->bytes};
    printf("  %-37s", row->label);
    for (size_t i = 0; i < sizeof cells / sizeof *cells; i++)
        if (cells[i] > 0)
            printf(" %8.*f", cells[i] < 100, cells[i]);
        else
            printf(" %8s", "");
    if (row->target)
        printf("  %.2f reads, at most %g: %s", row->c / read, row->target,
               row->c / read <= row->target ? "met" : "MISSED");
    printf("\n");
}

int main(int argc, char **argv) {
    static struct row rows[256];
    struct row *end = rows;
    const char *scale = getenv("SCALE");
    FILE *list = popen("ZTRACE_MODE=off ./cpp", "r");
    char line[128];
    double read = measure(5, TRACED "./c clock 20000000").numbers[0];
    while (list && fgets(line, sizeof line, list)) {
        char *at = line;
        end->reads = (int)strtol(at, &at, 10);
        end->rounds = strtol(at, &at, 10) * (scale ? strtol(scale, NULL, 10) : 1);
        end->target = strtod(at, &at);
        snprintf(end->label, sizeof end->label, "%.*s", (int)strlen(at) - 2, at + 1);
        if (strcmp(end->label, "clock") == 0 || (argc > 1 && !strstr(end->label, argv[1])))
            continue;
        time_row(end);
        end->distance = end->reads ? end->cpp / (end->reads * read) : -1 / end->cpp;
        end++;
    }
    qsort(rows, (size_t)(end - rows), sizeof *rows, by_distance);
    printf("  %-37s %8s %8s %8s %8s %8s %8s %8s %8s %8s %8s %8s\n", "ns a round", "clock", "C",
           "C++", "shared", "Zig", "first", "all CPU", "off", "relinked", "Tracy", "bytes");
    for (const struct row *row = rows; row < end; row++)
        print_row(row, read);
    measure(1, "rm -rf out");
    return !list || pclose(list) != 0;
}
