/* Makes clang stand in for MSVC: after the system's headers it denies being gcc or clang, and
 * refuses their extensions. */
#include <errno.h>
#include <intrin.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <windows.h>

#pragma clang diagnostic ignored "-Wlanguage-extension-token"
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
#pragma clang diagnostic ignored "-Wunused-function"

/* One of MSVC's intrinsics that MinGW lacks. */
static inline __attribute__((always_inline)) void __nop(void) {
    __asm__ __volatile__("nop");
}

#undef __forceinline
#undef __declspec
#undef __GNUC__
#undef __clang__
#undef __MINGW32__
#undef __x86_64__
#undef __BYTE_ORDER__

#pragma GCC poison __attribute__ __asm__ __extension__ __thread __int128 __PRETTY_FUNCTION__
#pragma GCC poison __builtin_expect __builtin_memcpy __builtin_clzll __builtin_ctzll \
    __builtin_alloca
#pragma GCC poison __builtin_return_address __builtin_frame_address __builtin_prefetch
#pragma GCC poison __builtin_popcountll __builtin_constant_p __builtin_unreachable
#pragma GCC poison __atomic_load_n __atomic_store_n __atomic_fetch_add __atomic_fetch_sub
#pragma GCC poison __atomic_exchange_n __atomic_compare_exchange_n __atomic_thread_fence
