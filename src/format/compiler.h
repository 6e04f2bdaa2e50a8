/* What differs between compilers. Every function of the library carries one of these marks, which
 * keep it out of -finstrument-functions. */
#ifndef ZTRACE__COMPILER_H
#define ZTRACE__COMPILER_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) || defined(__clang__)
#define ZTRACE__GNU 1
#define ZTRACE__UNTRACED __attribute__((no_instrument_function))
#define ZTRACE__STATIC_FN static __attribute__((unused)) ZTRACE__UNTRACED
/* clang unrolls and inlines far more than gcc, which in the library pays only where it is hot. */
#if defined(__clang__) && defined(ZTRACE_IMPLEMENTATION)
#define ZTRACE__FN ZTRACE__STATIC_FN __attribute__((minsize))
#else
#define ZTRACE__FN ZTRACE__STATIC_FN
#endif
#define ZTRACE__HOT ZTRACE__STATIC_FN __attribute__((hot, noinline))
#define ZTRACE__INLINE static inline __attribute__((always_inline, unused)) ZTRACE__UNTRACED
#ifdef __clang__
#define ZTRACE__RARELY_RUN __attribute__((cold, minsize))
#else
#define ZTRACE__RARELY_RUN __attribute__((cold))
#endif
#define ZTRACE__COLD ZTRACE__FN ZTRACE__RARELY_RUN __attribute__((noinline))
#define ZTRACE__SMALL ZTRACE__FN ZTRACE__RARELY_RUN /* as that, but it may be inlined */
#define ZTRACE__NOINLINE __attribute__((noinline))
#define ZTRACE__LIKELY(condition) __builtin_expect(!!(condition), 1)
#define ZTRACE__UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ZTRACE__MAY_ALIAS __attribute__((may_alias))
#define ZTRACE__SIGNATURE __PRETTY_FUNCTION__
#define ZTRACE__RETURN_ADDRESS() __builtin_return_address(0)
#define ZTRACE__COPY __builtin_memcpy
#if defined(__MINGW32__) && !defined(__clang__) /* where plain printf is Microsoft's of 1998 */
#define ZTRACE__PRINTF(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define ZTRACE__PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif
#else
#include <intrin.h>
#include <string.h>
#define ZTRACE__UNTRACED
#define ZTRACE__STATIC_FN static
#define ZTRACE__FN static
#define ZTRACE__INLINE static __forceinline
#define ZTRACE__COLD static __declspec(noinline)
#define ZTRACE__SMALL static
#define ZTRACE__RARELY_RUN
#define ZTRACE__HOT static __declspec(noinline)
#define ZTRACE__NOINLINE __declspec(noinline)
#define ZTRACE__LIKELY(condition) (condition)
#define ZTRACE__UNLIKELY(condition) (condition)
#define ZTRACE__MAY_ALIAS
#define ZTRACE__SIGNATURE __FUNCSIG__
#define ZTRACE__RETURN_ADDRESS() _ReturnAddress()
#define ZTRACE__COPY memcpy
#define ZTRACE__PRINTF(string, first)
#endif

/* The position of the highest and of the lowest set bit; the value must not be 0. */
#ifdef ZTRACE__GNU
#define ZTRACE__HIGH_BIT(value) (63U - (unsigned)__builtin_clzll(value))
#define ZTRACE__LOW_BIT(value) ((unsigned)__builtin_ctzll(value))
#else
ZTRACE__INLINE unsigned ztrace__end_bit(uint64_t value, int is_highest) {
    unsigned long position = 0;
    (void)(is_highest ? _BitScanReverse64(&position, value) : _BitScanForward64(&position, value));
    return position;
}
#define ZTRACE__HIGH_BIT(value) ztrace__end_bit(value, 1)
#define ZTRACE__LOW_BIT(value) ztrace__end_bit(value, 0)
#endif

#define ZTRACE__COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define ZTRACE__MIN(a, b) ((a) < (b) ? (a) : (b))
#define ZTRACE__MAX(a, b) ((a) > (b) ? (a) : (b))
#define ZTRACE__STATIC_ASSERT(name, condition) \
    typedef char ztrace__assert_##name[(condition) ? 1 : -1]

#endif
