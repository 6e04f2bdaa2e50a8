/* The limit for tracing every function: hooks that only read the clock. */
#include "ztrace.h"

void __cyg_profile_func_enter(void *function, void *caller) {
    (void)function, (void)caller;
    __asm__ volatile("" : : "r"(ztrace__counter()));
}

void __cyg_profile_func_exit(void *function, void *caller) {
    (void)function, (void)caller;
    __asm__ volatile("" : : "r"(ztrace__counter()));
}
