/* Linked into a program, prints how long it ran as it ends: without a profiler's start and finish.
 */
#include "bench.h"

static double began;

__attribute__((constructor)) static void begin(void) {
    began = wall_seconds();
}

__attribute__((destructor)) static void end(void) {
    printf("%f\n", wall_seconds() - began);
}
