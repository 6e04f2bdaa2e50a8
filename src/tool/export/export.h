/* Writes a trace in the formats of other tools. Each export applies the scan's filter, and
 * streams: memory grows with names, stacks, frames and flows, but not with zones. */
#ifndef TOOL_EXPORT_EXPORT_H
#define TOOL_EXPORT_EXPORT_H

#include "tool/base/buffer.h"
#include "tool/read/scan.h"

/* What the stacks of a folded or pprof export are, and what weighs them. */
enum profile_kind {
    PROFILE_ZONES,
    PROFILE_SAMPLES,
    PROFILE_ALLOCATED,
    PROFILE_PEAK,
    PROFILE_LEAKED
};

struct export {
    struct trace *trace;
    const struct scan *scan;
    enum profile_kind profile;
    uint32_t max_depth; /* of a profile's stacks */

    struct buffer out;
    struct drain *drain;
    struct gzip *gzip; /* optional: wraps what is flushed */
    bool failed;       /* to write: there is no use in going on */

    /* Results. */
    uint64_t bytes;
    uint64_t zones;
    uint64_t items;    /* slices, instants, counter values and samples; or rows; or stacks */
    uint64_t too_deep; /* zones moved to another track; or stacks cut at max_depth */
    uint64_t left_out; /* annotations past a zone's TIMELINE_MAX_ARGUMENTS */
    int64_t shift;     /* what was added to each time */
};

enum {
    /* Older versions of Perfetto get durations wrong from 255 levels on, without a word. */
    TIMELINE_MAX_DEPTH = 250,
    /* They wait in memory for the zone's end, and go into one packet. */
    TIMELINE_MAX_ARGUMENTS = 1000
};

/* Writes one of the formats below. After a failure, ferror and errno tell of it. */
void export_run(struct export *export, void (*format)(struct export *export), FILE *file);

/* The formats append to export->out, and call this between records. */
void export_flush(struct export *export);
static inline void export_flush_if_full(struct export *export) {
    if (export->out.size >= 1 << 20)
        export_flush(export);
}

void export_perfetto(struct export *export);
void export_chrome(struct export *export);
void export_folded(struct export *export);
void export_pprof(struct export *export);
void export_csv(struct export *export);

#endif
