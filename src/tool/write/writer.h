/* Writes a trace file with the library's encoder: entries, and the events of one stream at a time.
 * Failures show in ferror. */
#ifndef TOOL_WRITE_WRITER_H
#define TOOL_WRITE_WRITER_H

#include "format/file.h"
#include "format/live.h"

#include <stdio.h>

/* In the run's own terms. `text.data` and `frames` are NULL if it has none. */
struct raw_event {
    uint64_t ticks;
    unsigned kind;
    uint32_t site;
    const uint64_t *values;
    size_t count;
    ztrace__text text;
    const uint64_t *frames;
    size_t frame_count;
};

/* Writes the file's header. */
struct writer *writer_open(FILE *file);

/* Writes what is pending, and leaves the file open. */
void writer_close(struct writer *writer);

/* Whose entries and events follow. Ends the stream, if it is another run. */
void writer_select_run(struct writer *writer, uint32_t run);
void writer_entry(struct writer *writer, const ztrace__entry *entry);

/* A chunk of its own for the entry, which may be one that has a body. */
void writer_entry_with_body(struct writer *writer, const ztrace__entry *entry, const void *body,
                            size_t size);

/* Ends the stream before. `stream` gives its id, kind, names and first position. */
void writer_begin_stream(struct writer *writer, const ztrace__block_header *stream);

/* A time before the last one becomes the last one. */
void writer_event(struct writer *writer, const struct raw_event *event);

/* Writes the pending entries and events now, and so ends a chunk. */
void writer_flush(struct writer *writer);

#endif
