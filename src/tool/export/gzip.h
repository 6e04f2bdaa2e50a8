/* A gzip file (RFC 1952) of stored blocks (RFC 1951): every reader takes it, but it is no smaller.
 */
#ifndef TOOL_EXPORT_GZIP_H
#define TOOL_EXPORT_GZIP_H

#include "tool/base/buffer.h"

#include <stdbool.h>

/* All zero at first. */
struct gzip {
    bool has_begun, is_last; /* the caller sets the second for the last part */
    uint32_t crc, size;
    uint32_t tables[4][256];
};

/* Replaces the next part of the contents by that part of the file. */
void gzip_wrap(struct gzip *gzip, struct buffer *part);

#endif
