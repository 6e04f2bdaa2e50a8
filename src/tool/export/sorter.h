/* Sorts any number of records in a few megabytes of memory, with the rest in a spill. */
#ifndef TOOL_EXPORT_SORTER_H
#define TOOL_EXPORT_SORTER_H

#include "tool/base/alloc.h"
#include "tool/read/spill.h"

/* In order of key, and then of each further field. */
struct sorted {
    uint64_t key;
    int64_t time;
    uint64_t value;
};

typedef ARRAY(struct sorted) sorted_list;

/* All zero is empty. */
struct sorter {
    sorted_list loose, spare;
    struct spill spill;
    ARRAY(struct sorted_run {
        uint64_t at, end; /* what is still to be read of it */
        struct buffer block;
        const struct sorted *next;
    })
    runs; /* a heap, once it is being read */
    bool is_read;
};

/* Not after the first sorter_next. */
void sorter_add(struct sorter *sorter, struct sorted record);

/* False after the last. */
bool sorter_next(struct sorter *sorter, struct sorted *record);
void sorter_free(struct sorter *sorter);

#endif
