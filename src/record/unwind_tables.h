/* Finds the entry of .eh_frame that covers an address (Linux Standard Base, "Exception Frames").
 * The linker's sorted index is used where there is one; static programs have none, so the same
 * index is built for them. */
#ifndef ZTRACE__UNWIND_TABLES_H
#define ZTRACE__UNWIND_TABLES_H

#include "record/unwind_cursor.h"

typedef struct ztrace__index_entry {
    int32_t function, entry; /* from the index's base */
} ztrace__index_entry;

typedef struct ztrace__unwind_tables {
    ztrace__range frames; /* readable, and holds .eh_frame */
    ztrace__range index;
    uintptr_t base;
} ztrace__unwind_tables;

/* A function's entry (FDE), with what it shares with others (CIE). */
typedef struct ztrace__unwind_entry {
    ztrace__range code, common_program, program;
    uint64_t code_factor, data_factor, return_column;
    unsigned encoding;
    int has_extras, is_signal;
} ztrace__unwind_entry;

/* Narrows the cursor to one record and returns the address of its CIE, or 0 if it is one. */
ZTRACE__SMALL uintptr_t ztrace__enter_record(ztrace__table_cursor *cursor) {
    uint64_t size = ztrace__table_unsigned(cursor, 4);
    if (size == UINT32_MAX)
        size = ztrace__table_unsigned(cursor, 8);
    cursor->end = ztrace__table_ahead(cursor, size);
    uintptr_t here = cursor->at, back = (uintptr_t)ztrace__table_unsigned(cursor, 4);
    return back ? here - back : 0;
}

ZTRACE__SMALL void ztrace__read_extras(ztrace__table_cursor *cursor, uint64_t letters,
                                       ztrace__unwind_entry *entry) {
    uintptr_t end = ztrace__table_ahead(cursor, ztrace__table_uleb(cursor));
    for (; letters; letters >>= 8) {
        char letter = (char)letters;
        if (letter == 'R')
            entry->encoding = ztrace__table_byte(cursor);
        else if (letter == 'P')
            ztrace__table_pointer(cursor, ztrace__table_byte(cursor) & ZTRACE__POINTER_FORM);
        else if (letter == 'L')
            ztrace__table_byte(cursor);
        else if (letter == 'S')
            entry->is_signal = 1;
    }
    cursor->at = end;
}

ZTRACE__SMALL int ztrace__read_common(ztrace__table_cursor *cursor, ztrace__unwind_entry *entry) {
    uint64_t letters = 0, letter;
    if (ztrace__enter_record(cursor))
        return 0;
    uint8_t version = ztrace__table_byte(cursor);
    for (unsigned shift = 0; (letter = ztrace__table_byte(cursor)) != 0; shift += 8) {
        if (shift == 64)
            return 0;
        letters |= letter << shift;
    }
    entry->code_factor = ztrace__table_uleb(cursor);
    entry->data_factor = ztrace__table_sleb(cursor);
    entry->return_column = version == 1 ? ztrace__table_byte(cursor) : ztrace__table_uleb(cursor);
    entry->has_extras = (char)letters == 'z';
    entry->encoding = 0;
    entry->is_signal = 0;
    if (entry->has_extras)
        ztrace__read_extras(cursor, letters >> 8, entry);
    entry->common_program.start = cursor->at;
    entry->common_program.end = cursor->end;
    return !cursor->failed && (version == 1 || version == 3) && (entry->has_extras || !letters);
}

ZTRACE__SMALL int ztrace__read_entry(ztrace__range frames, uintptr_t at, int careful,
                                     ztrace__unwind_entry *entry) {
    ztrace__table_cursor cursor, common;
    ztrace__table_open(&cursor, frames, at, careful);
    ztrace__table_open(&common, frames, ztrace__enter_record(&cursor), careful);
    if (!ztrace__read_common(&common, entry))
        return 0;
    entry->code.start = ztrace__table_pointer(&cursor, entry->encoding);
    entry->code.end =
        entry->code.start + ztrace__table_pointer(&cursor, entry->encoding & ZTRACE__POINTER_FORM);
    entry->program.start =
        ztrace__table_ahead(&cursor, entry->has_extras ? ztrace__table_uleb(&cursor) : 0);
    entry->program.end = cursor.end;
    return !cursor.failed;
}

ZTRACE__SMALL uintptr_t ztrace__index_field(const ztrace__unwind_tables *tables, uintptr_t field,
                                            int careful) {
    int32_t offset = 0;
    uintptr_t at = tables->index.start + field * sizeof offset;
    ztrace__read_memory(&offset, at, sizeof offset, careful);
    return tables->base + (uintptr_t)(intptr_t)offset;
}

ZTRACE__SMALL int ztrace__find_entry(const ztrace__unwind_tables *tables, uintptr_t address,
                                     int careful, ztrace__unwind_entry *entry) {
    uintptr_t first = 0;
    uintptr_t count = (tables->index.end - tables->index.start) / sizeof(ztrace__index_entry);
    if (!count)
        return 0;
    for (; count > 1; count -= count / 2)
        if (ztrace__index_field(tables, 2 * (first + count / 2), careful) <= address)
            first += count / 2;
    uintptr_t at = ztrace__index_field(tables, 2 * first + 1, careful);
    return ztrace__read_entry(tables->frames, at, careful, entry) &&
           ztrace__range_has(entry->code, address);
}

/* Takes the index from .eh_frame_hdr if it has one, and returns where .eh_frame starts, or 0. */
ZTRACE__SMALL uintptr_t ztrace__read_index(ztrace__unwind_tables *tables, ztrace__range header,
                                           int careful) {
    ztrace__table_cursor cursor;
    ztrace__table_open(&cursor, header, header.start, careful);
    uint8_t version = ztrace__table_byte(&cursor), frames_form = ztrace__table_byte(&cursor);
    uint8_t count_form = ztrace__table_byte(&cursor), entry_form = ztrace__table_byte(&cursor);
    uintptr_t frames = ztrace__table_pointer(&cursor, frames_form);
    if (cursor.failed || version != 1)
        return 0;
    uint64_t count = (uint32_t)ztrace__table_pointer(&cursor, count_form);
    uintptr_t end = ztrace__table_ahead(&cursor, count * sizeof(ztrace__index_entry));
    if (!cursor.failed && entry_form == ZTRACE__POINTER_INDEX_ENTRY) {
        tables->base = header.start;
        tables->index.start = cursor.at;
        tables->index.end = end;
    }
    return frames;
}

/* Returns how many functions .eh_frame describes, and lists the first `room` of them. */
ZTRACE__COLD size_t ztrace__list_entries(ztrace__range frames, int careful,
                                         ztrace__index_entry *list, size_t room) {
    ztrace__table_cursor cursor;
    ztrace__unwind_entry entry;
    size_t count = 0;
    for (uintptr_t at = frames.start;; at = cursor.end) {
        ztrace__table_open(&cursor, frames, at, careful);
        uintptr_t common = ztrace__enter_record(&cursor);
        if (cursor.failed)
            return count;
        if (!common || !ztrace__read_entry(frames, at, careful, &entry) ||
            entry.code.start == entry.code.end)
            continue;
        if (count < room) {
            list[count].function = (int32_t)(entry.code.start - frames.start);
            list[count].entry = (int32_t)(at - frames.start);
        }
        count++;
    }
}

/* A shell sort, since qsort may allocate. */
ZTRACE__COLD void ztrace__sort_index(ztrace__index_entry *list, size_t count) {
    for (size_t gap = count; gap > 1;) {
        gap = gap < 5 ? 1 : (gap * 5 - 1) / 11;
        for (size_t i = gap; i < count; i++) {
            ztrace__index_entry moved = list[i];
            size_t to = i;
            for (; to >= gap && list[to - gap].function > moved.function; to -= gap)
                list[to] = list[to - gap];
            list[to] = moved;
        }
    }
}

ZTRACE__COLD void ztrace__build_index(ztrace__unwind_tables *tables, int careful) {
    size_t count = ztrace__list_entries(tables->frames, careful, NULL, 0);
    ztrace__index_entry *list =
        count ? (ztrace__index_entry *)ztrace__os_reserve(count * sizeof *list) : NULL;
    if (!list)
        return;
    ztrace__list_entries(tables->frames, careful, list, count);
    ztrace__sort_index(list, count);
    tables->base = tables->frames.start;
    tables->index.start = (uintptr_t)list;
    tables->index.end = (uintptr_t)(list + count);
}

#endif
