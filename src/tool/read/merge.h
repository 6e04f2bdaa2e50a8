/* The events of many streams in order of time. A stream takes memory only while the merge is within
 * its span, and the more streams there are at once, the less each may read ahead. */
#ifndef TOOL_READ_MERGE_H
#define TOOL_READ_MERGE_H

#include "tool/read/workspace.h"

struct merger *merger_new(struct workspace *work);
void merger_add(struct merger *merger, const struct run *run, const struct stream *stream);

/* Valid until the next call; NULL after the last. */
const struct event *merger_next(struct merger *merger);
void merger_free(struct merger *merger);

/* All of a run's events of these kinds, whether or not their stream is a track. */
void merge_run(struct trace *trace, const struct run *run, uint64_t kinds, scan_events_fn *visit,
               void *context);

#endif
