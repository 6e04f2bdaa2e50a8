/* Bytes that are written and then read back. All but the latest few megabytes go to a temporary
 * file; where none can be written, they stay in memory. */
#ifndef TOOL_READ_SPILL_H
#define TOOL_READ_SPILL_H

#include "tool/base/buffer.h"

#include <stdbool.h>

/* All zero is empty. */
struct spill {
    FILE *file;
    uint64_t in_file;
    bool file_failed;
    struct buffer latest;
};

/* Returns where they begin. Not after the first read. */
uint64_t spill_add(struct spill *spill, const void *bytes, size_t size);

/* Replaces the buffer's contents with any stretch of them. Any thread may call it. */
void spill_read(const struct spill *spill, uint64_t at, size_t size, struct buffer *bytes);

static inline uint64_t spill_size(const struct spill *spill) {
    return spill->in_file + spill->latest.size;
}

/* Leaves it empty. */
void spill_free(struct spill *spill);

#endif
