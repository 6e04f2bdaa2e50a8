/* Writes a trace in the formats of other tools. Each export applies the scan's filter, gives the
 * same bytes for the same input, and leaves the check for write errors to the file's owner. */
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
    struct buffer out; /* with its file set; the caller frees it */
    enum profile_kind profile;
    uint32_t max_depth; /* of a profile's stacks */

    /* Results. */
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

void export_perfetto(struct export *export);
void export_chrome(struct export *export);
void export_folded(struct export *export);
void export_pprof(struct export *export);
void export_csv(struct export *export);

#endif
