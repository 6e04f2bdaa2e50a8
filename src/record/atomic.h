/* Atomic operations on plain integers and pointers, as C99 and C++ have no common ones. */
#ifndef ZTRACE__ATOMIC_H
#define ZTRACE__ATOMIC_H

#include "format/compiler.h"

#ifdef ZTRACE__GNU

#define ZTRACE__LOAD(place) __atomic_load_n(place, __ATOMIC_RELAXED)
#define ZTRACE__ACQUIRE(place) __atomic_load_n(place, __ATOMIC_ACQUIRE)
#define ZTRACE__STORE(place, value) __atomic_store_n(place, value, __ATOMIC_RELAXED)
#define ZTRACE__RELEASE(place, value) __atomic_store_n(place, value, __ATOMIC_RELEASE)

/* These are sequentially consistent. The first three give the old value. */
#define ZTRACE__ADD(place, value) __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST)
#define ZTRACE__SUBTRACT(place, value) __atomic_fetch_sub(place, value, __ATOMIC_SEQ_CST)
#define ZTRACE__SWAP(place, value) __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST)
#define ZTRACE__REPLACE(place, expected, value) \
    __atomic_compare_exchange_n(place, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define ZTRACE__ORDERED_LOAD(place) __atomic_load_n(place, __ATOMIC_SEQ_CST)

/* Orders this thread's accesses as its own signal handlers see them. Emits no instruction. */
#define ZTRACE__BARRIER() __atomic_signal_fence(__ATOMIC_SEQ_CST)

#define ZTRACE__ALIGNED64 __attribute__((aligned(8)))

#else
#include "record/atomic_msvc.h"
#endif

#endif
