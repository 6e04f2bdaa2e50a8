/* One kind of event in a loop, with ztrace or Tracy. Prints, in ns for each, the caller's wall
 * time, its CPU time, and that of all threads.
 *
 * usage: event-loop KIND COUNT */
#include "bench.h"

#include <string.h>

#include "ztrace.h"

#ifdef WITH_TRACY
#include <tracy/TracyC.h>
#define PLOT(value) TracyCPlot("plot", value)
#define FRAME() TracyCFrameMark
#define BEGIN() TracyCZoneN(zone, "zone", 1)
#define VALUE(value) TracyCZoneValue(zone, (uint64_t)(value))
#define END() TracyCZoneEnd(zone)
#define ALLOC(address, size) TracyCAlloc((void *)(address), size)
#define FREE(address) TracyCFree((void *)(address))
#define MESSAGE(...) \
    char text[64];   \
    TracyCMessage(text, (size_t)snprintf(text, sizeof text, __VA_ARGS__))
#define BEGIN_SITE(site) BEGIN()
#define END_SITE() END()
#define BEGIN_NAMED(name) \
    BEGIN();              \
    TracyCZoneName(zone, name, strlen(name))
#else
#define PLOT(value) ZTRACE_PLOT("plot", value)
#define FRAME() ZTRACE_FRAME()
#define BEGIN() ZONE("zone")
#define VALUE(value) ZONE_VALUE("value", value)
#define END() ZONE_END()
#define ALLOC ZTRACE_ALLOC
#define FREE ZTRACE_FREE
#define MESSAGE ZTRACE_MESSAGE
#define BEGIN_SITE ztrace_begin
#define END_SITE ztrace_end
#define BEGIN_NAMED ZONE_DYNAMIC
#endif

/* Values that do not repeat, for next to nothing. */
static inline uint32_t noise(long i) {
    uint64_t mixed = (uint64_t)i * 0x9e3779b97f4a7c15U;
    return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 48);
}

static void clock_read(long count) {
    for (long i = 0; i < count; i++)
        __asm__ volatile("" : : "r"(ztrace__counter()));
}

static void plot(long count) {
    for (long i = 0; i < count; i++)
        PLOT(noise(i) * 0.37);
}

static void frame(long count) {
    for (long i = 0; i < count; i++)
        FRAME();
}

static void value(long count) {
    BEGIN();
    for (long i = 0; i < count; i++)
        VALUE(noise(i));
    END();
}

static void memory(long count) {
    for (long i = 0; i < count; i += 2) {
        uintptr_t address = 0x10000000 + 16 * (uintptr_t)noise(i);
        ALLOC(address, 16 + address % 240);
        FREE(address);
    }
}

static void message(long count) {
    for (long i = 0; i < count; i++) {
        MESSAGE("request %d took %f ms", (int)i, noise(i) * 0.37);
    }
}

static void called(long count) {
#ifndef WITH_TRACY
    ztrace_site_id site = ztrace_site("zone", NULL, NULL, 0);
#endif
    for (long i = 0; i < count; i++) {
        BEGIN_SITE(site);
        END_SITE();
    }
}

static void dynamic(long count) {
    static char names[64][21];
    for (int i = 0; i < 64; i++)
        snprintf(names[i], sizeof names[i], "handler/of/route/%03d", i);
    for (long i = 0; i < count; i++) {
        BEGIN_NAMED(names[noise(i) % 64]);
        END();
    }
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*loop)(long);
    } kinds[] = {{"clock", clock_read}, {"plot", plot},      {"frame", frame},
                 {"value", value},      {"memory", memory},  {"message", message},
                 {"called", called},    {"dynamic", dynamic}};
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) != 0)
            continue;
        long count = strtol(argv[2], NULL, 10);
        kinds[i].loop(2);
        double began = wall_seconds(), cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID),
               all = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
        kinds[i].loop(count);
        double each = 1e9 / (double)count;
        printf("%f %f %f\n", (wall_seconds() - began) * each,
               (seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu) * each,
               (seconds_on(CLOCK_PROCESS_CPUTIME_ID) - all) * each);
        return 0;
    }
    return 2;
}
