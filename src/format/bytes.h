/* Bounds-checked writing and reading of bytes. Running out sets `failed` and does no harm, so a
 * caller checks once, at the end. */
#ifndef ZTRACE__BYTES_H
#define ZTRACE__BYTES_H

#include "format/compiler.h"

#include <string.h>

typedef struct ztrace__text {
    const char *data;
    size_t size;
} ztrace__text;

typedef struct ztrace__out {
    uint8_t *at, *end;
    int failed;
} ztrace__out;

typedef struct ztrace__in {
    const uint8_t *at, *end;
    int failed;
} ztrace__in;

ZTRACE__INLINE ztrace__text ztrace__text_of(const void *data, size_t size) {
    ztrace__text text;
    text.data = (const char *)data;
    text.size = size;
    return text;
}

ZTRACE__FN ztrace__text ztrace__string(const char *string) {
    return ztrace__text_of(string ? string : "", string ? strlen(string) : 0);
}

ZTRACE__INLINE ztrace__out ztrace__out_to(void *bytes, size_t size) {
    ztrace__out out;
    out.at = (uint8_t *)bytes;
    out.end = out.at + size;
    out.failed = 0;
    return out;
}

ZTRACE__INLINE ztrace__in ztrace__in_from(const void *bytes, size_t size) {
    ztrace__in in;
    in.at = (const uint8_t *)bytes;
    in.end = in.at + size;
    in.failed = 0;
    return in;
}

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define ZTRACE__LITTLE64(value) __builtin_bswap64(value)
#else
#define ZTRACE__LITTLE64(value) (value)
#endif

ZTRACE__INLINE uint64_t ztrace__load64(const void *bytes) {
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return ZTRACE__LITTLE64(value);
}

ZTRACE__INLINE void ztrace__store64(void *bytes, uint64_t value) {
    value = ZTRACE__LITTLE64(value);
    memcpy(bytes, &value, sizeof value);
}

/* Up to 8 bytes, as if zeros followed. */
ZTRACE__INLINE uint64_t ztrace__load_short(const uint8_t *bytes, size_t size) {
    uint64_t value = 0;
    while (size--)
        value = value << 8 | bytes[size];
    return value;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_bytes(ztrace__out *out, const void *bytes,
                                                   size_t size) {
    if (size > (size_t)(out->end - out->at)) {
        out->failed = 1;
    } else if (size) {
        memmove(out->at, bytes, size);
        out->at += size;
    }
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_string(ztrace__out *out, const char *string) {
    ztrace__put_bytes(out, string, strlen(string));
}

/* With zeros in front, up to `digits`. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_decimal(ztrace__out *out, uint64_t value,
                                                     size_t digits) {
    char text[20];
    size_t size = 0;
    for (; value || size < digits; value /= 10)
        text[sizeof text - ++size] = (char)('0' + value % 10);
    ztrace__put_bytes(out, text + sizeof text - size, size);
}

/* What has been written since `start`. */
ZTRACE__INLINE ztrace__text ztrace__written(const ztrace__out *out, const void *start) {
    return ztrace__text_of(start, (size_t)(out->at - (const uint8_t *)start));
}

/* LEB128. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_number(ztrace__out *out, uint64_t value) {
    do {
        if (out->at == out->end) {
            out->failed = 1;
            return;
        }
        *out->at++ = (uint8_t)(value > 127 ? value | 128 : value);
        value >>= 7;
    } while (value);
}

ZTRACE__FN void ztrace__put_text(ztrace__out *out, ztrace__text text) {
    ztrace__put_number(out, text.size);
    ztrace__put_bytes(out, text.data, text.size);
}

ZTRACE__FN uint64_t ztrace__get_number(ztrace__in *in) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 127) << shift;
        if (byte < 128)
            return value;
    }
    in->failed = 1;
    return 0;
}

/* A number that may not exceed `limit`. */
ZTRACE__FN size_t ztrace__get_count(ztrace__in *in, size_t limit) {
    uint64_t value = ztrace__get_number(in);
    in->failed |= value > limit;
    return value > limit ? 0 : (size_t)value;
}

ZTRACE__FN ztrace__text ztrace__get_text(ztrace__in *in) {
    uint64_t size = ztrace__get_number(in);
    if (size > (uint64_t)(in->end - in->at)) {
        in->failed = 1;
        size = 0;
    }
    in->at += size;
    return ztrace__text_of(in->at - size, (size_t)size);
}

ZTRACE__INLINE uint64_t ztrace__zigzag(uint64_t value) {
    return value << 1 ^ (0 - (value >> 63));
}

ZTRACE__INLINE uint64_t ztrace__unzigzag(uint64_t value) {
    return value >> 1 ^ (0 - (value & 1));
}

#define ZTRACE__GOLDEN 0x9e3779b97f4a7c15ULL

ZTRACE__INLINE uint64_t ztrace__mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * ZTRACE__GOLDEN;
    return hash ^ hash >> 32;
}

/* Part of the format: chunks' checksums are made of it. */
ZTRACE__HOT uint64_t ztrace__hash(uint64_t seed, const void *data, size_t size) {
    const uint8_t *bytes = (const uint8_t *)data;
    uint64_t hash = ztrace__mix(seed, size);
    if (size < 8)
        return ztrace__mix(hash, ztrace__load_short(bytes, size));
    for (; size >= 8; size -= 8, bytes += 8)
        hash = ztrace__mix(hash, ztrace__load64(bytes));
    return ztrace__mix(hash, ztrace__load64(bytes + size - 8) >> 8 >> (56 - 8 * size));
}

#endif
