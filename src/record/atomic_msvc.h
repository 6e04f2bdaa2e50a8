/* atomic.h for MSVC on x64, where an aligned access is atomic, a load acquires and a store
 * releases: only the compiler has to be held back. */
#ifndef ZTRACE__ATOMIC_MSVC_H
#define ZTRACE__ATOMIC_MSVC_H

#ifdef __cplusplus
template <class Type> Type ztrace__value_at(const volatile Type *);
#define ZTRACE__TYPE_AT(place) decltype(ztrace__value_at(place))
#else
#define ZTRACE__TYPE_AT(place) __typeof__(*(place))
#endif

#define ZTRACE__BARRIER() _ReadWriteBarrier()
#define ZTRACE__ALIGNED64

ZTRACE__INLINE uint64_t ztrace__atomic_load(const volatile void *place, size_t size) {
    uint64_t value = size == 8   ? *(const volatile uint64_t *)place
                     : size == 4 ? *(const volatile uint32_t *)place
                     : size == 2 ? *(const volatile uint16_t *)place
                                 : *(const volatile uint8_t *)place;
    ZTRACE__BARRIER();
    return value;
}

ZTRACE__INLINE void ztrace__atomic_store(volatile void *place, size_t size, uint64_t value) {
    ZTRACE__BARRIER();
    if (size == 8)
        *(volatile uint64_t *)place = value;
    else if (size == 4)
        *(volatile uint32_t *)place = (uint32_t)value;
    else if (size == 2)
        *(volatile uint16_t *)place = (uint16_t)value;
    else
        *(volatile uint8_t *)place = (uint8_t)value;
}

ZTRACE__INLINE int ztrace__atomic_replace(volatile void *place, size_t size, void *expected,
                                          uint64_t value) {
    uint64_t wanted = 0, found;
    memcpy(&wanted, expected, size);
    if (size == 8)
        found = (uint64_t)_InterlockedCompareExchange64((volatile long long *)place,
                                                        (long long)value, (long long)wanted);
    else if (size == 4)
        found = (uint32_t)_InterlockedCompareExchange((volatile long *)place, (long)value,
                                                      (long)wanted);
    else if (size == 2)
        found = (uint16_t)_InterlockedCompareExchange16((volatile short *)place, (short)value,
                                                        (short)wanted);
    else
        found = (uint8_t)_InterlockedCompareExchange8((volatile char *)place, (char)value,
                                                      (char)wanted);
    if (found != wanted)
        memcpy(expected, &found, size);
    return found == wanted;
}

/* Stores `value` plus the old value's bits in `kept`, and returns the old value. */
ZTRACE__INLINE uint64_t ztrace__atomic_change(volatile void *place, size_t size, uint64_t kept,
                                              uint64_t value) {
    uint64_t old = ztrace__atomic_load(place, size);
    while (!ztrace__atomic_replace(place, size, &old, (old & kept) + value))
        continue;
    return old;
}

#define ZTRACE__LOAD(place) ((ZTRACE__TYPE_AT(place))ztrace__atomic_load(place, sizeof *(place)))
#define ZTRACE__STORE(place, value) ztrace__atomic_store(place, sizeof *(place), (uint64_t)(value))
#define ZTRACE__ACQUIRE ZTRACE__LOAD
#define ZTRACE__ORDERED_LOAD ZTRACE__LOAD
#define ZTRACE__RELEASE ZTRACE__STORE

#define ZTRACE__CHANGE(place, kept, value) \
    ((ZTRACE__TYPE_AT(place))ztrace__atomic_change(place, sizeof *(place), kept, value))
#define ZTRACE__ADD(place, value) ZTRACE__CHANGE(place, UINT64_MAX, (uint64_t)(value))
#define ZTRACE__SUBTRACT(place, value) ZTRACE__CHANGE(place, UINT64_MAX, 0 - (uint64_t)(value))
#define ZTRACE__SWAP(place, value) ZTRACE__CHANGE(place, 0, (uint64_t)(value))
#define ZTRACE__REPLACE(place, expected, value)                                           \
    ztrace__atomic_replace((volatile void *)(place), sizeof *(place), (void *)(expected), \
                           (uint64_t)(value))

#endif
