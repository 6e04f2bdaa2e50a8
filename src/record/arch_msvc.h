/* arch_cpu.h for MSVC on x64, which has no inline assembly. */
#ifndef ZTRACE__ARCH_MSVC_H
#define ZTRACE__ARCH_MSVC_H

#define ZTRACE__THREAD_LOCAL __declspec(thread)
#define ZTRACE__HAS_COUNTER 1
#define ZTRACE__KEEP_FRAME() __nop()

ZTRACE__INLINE uint64_t ztrace__counter(void) {
    return __rdtsc();
}

/* Near enough: it is compared only with those of other frames. */
ZTRACE__INLINE uintptr_t ztrace__stack_pointer(void) {
    return (uintptr_t)_AddressOfReturnAddress();
}

ZTRACE__INLINE void ztrace__await_loads(void) {
    _mm_lfence();
}

ZTRACE__INLINE void ztrace__prefetch_to_write(const void *memory) {
    _m_prefetchw((void *)memory);
}

#endif
