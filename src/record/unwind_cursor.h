/* The bounds-checked reader under every parser of unwind tables. Reading past the end gives zeros
 * and sets `failed`, so callers check once, when they have finished. */
#ifndef ZTRACE__UNWIND_CURSOR_H
#define ZTRACE__UNWIND_CURSOR_H

#include "record/os_linux_peek.h"

typedef struct ztrace__table_cursor {
    uintptr_t at, end;
    int failed;
    int careful; /* the library may be unloaded meanwhile: read copies that the kernel makes */
    uintptr_t copied;
    uint8_t copy[64];
} ztrace__table_cursor;

ZTRACE__FN void ztrace__table_open(ztrace__table_cursor *cursor, ztrace__range range, uintptr_t at,
                                   int careful) {
    cursor->at = at;
    cursor->end = range.end;
    cursor->failed = at < range.start;
    cursor->careful = careful;
    cursor->copied = 0;
}

/* Copies are aligned, so none crosses a page. */
ZTRACE__COLD uint8_t ztrace__table_copied_byte(ztrace__table_cursor *cursor) {
    uintptr_t offset = cursor->at % sizeof cursor->copy, first = cursor->at++ - offset;
    if (first != cursor->copied && !ztrace__os_peek(cursor->copy, first, sizeof cursor->copy)) {
        cursor->failed = 1;
        return 0;
    }
    cursor->copied = first;
    return cursor->copy[offset];
}

ZTRACE__FN uint8_t ztrace__table_byte(ztrace__table_cursor *cursor) {
    cursor->failed |= cursor->at >= cursor->end;
    if (cursor->failed)
        return 0;
    return cursor->careful ? ztrace__table_copied_byte(cursor) : *(const uint8_t *)cursor->at++;
}

ZTRACE__FN uint64_t ztrace__table_unsigned(ztrace__table_cursor *cursor, unsigned size) {
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)ztrace__table_byte(cursor) << (8 * i);
    return value;
}

ZTRACE__FN uint64_t ztrace__sign_extend(uint64_t value, unsigned bits) {
    uint64_t sign = 1ULL << (bits - 1) % 64;
    return (value ^ sign) - sign;
}

/* Signed values come in two's complement: addresses are added with wrapping. */
ZTRACE__FN uint64_t ztrace__table_signed(ztrace__table_cursor *cursor, unsigned size) {
    return ztrace__sign_extend(ztrace__table_unsigned(cursor, size), 8 * size);
}

ZTRACE__FN uint64_t ztrace__table_leb(ztrace__table_cursor *cursor, int is_signed) {
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = ztrace__table_byte(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && shift < 57 ? ztrace__sign_extend(value, shift + 7) : value;
    }
    cursor->failed = 1;
    return 0;
}

ZTRACE__FN uint64_t ztrace__table_uleb(ztrace__table_cursor *cursor) {
    return ztrace__table_leb(cursor, 0);
}

ZTRACE__FN uint64_t ztrace__table_sleb(ztrace__table_cursor *cursor) {
    return ztrace__table_leb(cursor, 1);
}

/* The address `size` bytes on, which must be within bounds. */
ZTRACE__FN uintptr_t ztrace__table_ahead(ztrace__table_cursor *cursor, uint64_t size) {
    cursor->failed |= cursor->at > cursor->end || size > cursor->end - cursor->at;
    return cursor->failed ? cursor->at : cursor->at + (uintptr_t)size;
}

/* DW_EH_PE_*: how a pointer is stored, and what it is relative to. */
enum {
    ZTRACE__POINTER_FORM = 0x0f,
    ZTRACE__POINTER_LEB = 0x01,
    ZTRACE__POINTER_SIGNED = 0x08,
    ZTRACE__POINTER_FROM_HERE = 0x10,
    ZTRACE__POINTER_INDEX_ENTRY = 0x3b /* 4 bytes, signed, from the start of .eh_frame_hdr */
};

ZTRACE__FN uintptr_t ztrace__table_pointer(ztrace__table_cursor *cursor, unsigned encoding) {
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8, 0, 0, 0};
    unsigned size = sizes[encoding & 7], base = encoding & ~(unsigned)ZTRACE__POINTER_FORM;
    int is_signed = (encoding & ZTRACE__POINTER_SIGNED) != 0;
    uintptr_t origin = base ? cursor->at : 0;
    cursor->failed |= base != 0 && base != ZTRACE__POINTER_FROM_HERE;
    if (size)
        return origin + (uintptr_t)(is_signed ? ztrace__table_signed(cursor, size)
                                              : ztrace__table_unsigned(cursor, size));
    cursor->failed |= (encoding & 7) != ZTRACE__POINTER_LEB;
    return origin + (uintptr_t)ztrace__table_leb(cursor, is_signed);
}

#endif
