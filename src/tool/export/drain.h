/* Writes full buffers to a file on a thread of its own: the system takes about as long to store a
 * timeline as the export takes to make it. */
#ifndef TOOL_EXPORT_DRAIN_H
#define TOOL_EXPORT_DRAIN_H

#include "tool/base/buffer.h"

#include <stdbool.h>

struct drain;

struct drain *drain_start(FILE *file);

/* Takes the buffer's bytes and leaves it empty. Returns false once a write has failed. */
bool drain_take(struct drain *drain, struct buffer *buffer);

/* Waits for the last write and frees the drain. After a failure, errno says why. */
void drain_finish(struct drain *drain);

#endif
