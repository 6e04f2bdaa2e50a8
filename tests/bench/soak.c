/* The flight recorder for a long time, with thread churn, unique names and snapshots. Memory and
 * disk must end where they were after the first sixth of it, and every snapshot must read clean.
 * usage, in an empty folder: soak ZTRACE ZONES */
#include "bench.h"

#include "ztrace.h"

#include <pthread.h>
#include <string.h>

enum {
    WORKERS = 2,
    ITEMS = 2000,
    TICKS = 499,
    ROUND_ZONES = WORKERS * ITEMS * (TICKS + 1),
    CHECKS = 60
};

static void *work(void *serial) {
    char name[48];
    snprintf(name, sizeof name, "worker %zu", (size_t)serial);
    ztrace_thread_name(name);
    for (int item = 0; item < ITEMS; item++) {
        snprintf(name, sizeof name, "item %d of %zu", item, (size_t)serial);
        ZONE_DYNAMIC(name, ZTRACE_STACK);
        for (int tick = 0; tick < TICKS; tick++) {
            ZONE("tick");
            ZONE_END();
        }
        ZONE_END();
    }
    return NULL;
}

static double resident_megabytes(void) {
    return measure(1, "cat /proc/%d/statm", getpid()).numbers[1] * (double)sysconf(_SC_PAGESIZE) /
           (1 << 20);
}

/* Returns how many lines speak of something amiss. The zone open from the start must be there. */
static double check_snapshot(const char *tool) {
    if (ztrace_snapshot("s.ztrace") != 0)
        exit(1);
    return measure(1,
                   "'%s' dump --name soak s.ztrace 2>notes | grep -q '\"soak\"' && '%s' stats "
                   "s.ztrace 2>>notes >/dev/null && rm s.ztrace && "
                   "grep -Ei 'damage|missing|dropped|unknown' notes | tee /dev/stderr | wc -l",
                   tool, tool)
        .numbers[0];
}

int main(int argc, char **argv) {
    if (argc != 3 || ztrace_start(&(ztrace_config){.file = "soak.ztrace", .mode = "flight"}) != 0)
        return 2;
    size_t rounds = (size_t)(strtod(argv[2], NULL) / ROUND_ZONES / CHECKS) + 1, serial = 0;
    double memory = 0, disk = 0, complaints = 0, began = wall_seconds();
    ZONE("soak");
    for (int check = 1; check <= CHECKS; check++) {
        for (size_t round = 0; round < rounds; round++) {
            pthread_t threads[WORKERS];
            for (int i = 0; i < WORKERS; i++)
                pthread_create(&threads[i], NULL, work, (void *)serial++);
            for (int i = 0; i < WORKERS; i++)
                pthread_join(threads[i], NULL);
        }
        complaints += check_snapshot(argv[1]);
        if (check == CHECKS / 6) {
            memory = resident_megabytes();
            disk = file_bytes("soak.ztrace.live") / (1 << 20);
            print_figure("first measured after", wall_seconds() - began, "s");
        }
    }
    ZONE_END();
    print_figure("zones", (double)(rounds * CHECKS) * ROUND_ZONES / 1e6, "million");
    print_figure("threads", (double)serial, "");
    print_figure("memory at first", memory, "MB");
    print_at_most("  at the end, against that", resident_megabytes() / memory, "x", 1.1);
    print_figure("live file at first", disk, "MB");
    print_at_most("  at the end, against that", file_bytes("soak.ztrace.live") / (1 << 20) / disk,
                  "x", 1.1);
    print_at_most("bytes written to the trace", file_bytes("soak.ztrace"), "", 300);
    print_at_most("complaints about 60 snapshots", complaints, "", 0);
    return complaints > 0;
}
