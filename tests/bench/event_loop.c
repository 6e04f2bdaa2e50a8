/* One kind of event in a loop, with ztrace or Tracy. usage: event-loop KIND COUNT
 * Prints, in ns for each event: the caller's wall time, the same in the median stretch of the run,
 * and the CPU time of all threads. */
#include "bench.h"

#include <pthread.h>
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

enum {
    STRETCHES = 2000
};

/* Values that do not repeat, for next to nothing. */
static inline uint32_t noise(long i) {
    uint64_t mixed = (uint64_t)i * 0x9e3779b97f4a7c15U;
    return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9U >> 48);
}

static void clock_read(long from, long to) {
    for (long i = from; i < to; i++)
        __asm__ volatile("" : : "r"(ztrace__counter()));
}

static void plot(long from, long to) {
    for (long i = from; i < to; i++)
        PLOT(noise(i) * 0.37);
}

static void frame(long from, long to) {
    for (long i = from; i < to; i++)
        FRAME();
}

static void value(long from, long to) {
    BEGIN();
    for (long i = from; i < to; i++)
        VALUE(noise(i));
    END();
}

static void memory(long from, long to) {
    for (long i = from; i < to; i += 2) {
        uintptr_t address = 0x10000000 + 16 * (uintptr_t)noise(i);
        ALLOC(address, 16 + address % 240);
        FREE(address);
    }
}

static void *record_once(void *unused) {
    FRAME();
    return unused;
}

/* Once a second thread has recorded, these events wait for earlier loads. */
static void shared_memory(long from, long to) {
    pthread_t other;
    if (to == 2 && pthread_create(&other, NULL, record_once, NULL) == 0)
        pthread_join(other, NULL);
    memory(from, to);
}

static void message(long from, long to) {
    for (long i = from; i < to; i++) {
        MESSAGE("request %d took %f ms", (int)i, noise(i) * 0.37);
    }
}

static void called(long from, long to) {
#ifndef WITH_TRACY
    ztrace_site_id site = ztrace_site("zone", NULL, NULL, 0);
#endif
    for (long i = from; i < to; i++) {
        BEGIN_SITE(site);
        END_SITE();
    }
}

static void dynamic(long from, long to) {
    static char names[64][21];
    for (int i = 0; i < 64; i++)
        snprintf(names[i], sizeof names[i], "handler/of/route/%03d", i);
    for (long i = from; i < to; i++) {
        BEGIN_NAMED(names[noise(i) % 64]);
        END();
    }
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void time_loop(void (*loop)(long, long), long count) {
    static double stretches[STRETCHES];
    long length = count / STRETCHES;
    double each = 1e9 / (double)(length * STRETCHES);
    loop(0, 2);
    double began = wall_seconds(), last = began, cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID);
    for (long i = 0; i < STRETCHES; i++) {
        loop(i * length, (i + 1) * length);
        double now = wall_seconds();
        stretches[i] = now - last;
        last = now;
    }
    cpu = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - cpu;
    qsort(stretches, STRETCHES, sizeof *stretches, by_size);
    printf("%f %f %f\n", (last - began) * each, stretches[STRETCHES / 2] * STRETCHES * each,
           cpu * each);
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*loop)(long, long);
    } kinds[] = {{"clock", clock_read},     {"plot", plot},     {"frame", frame},
                 {"value", value},          {"memory", memory}, {"message", message},
                 {"shared", shared_memory}, {"called", called}, {"dynamic", dynamic}};
    for (size_t i = 0; argc == 3 && i < sizeof kinds / sizeof *kinds; i++) {
        if (strcmp(argv[1], kinds[i].name) != 0)
            continue;
        time_loop(kinds[i].loop, strtol(argv[2], NULL, 10));
        return 0;
    }
    return 2;
}
