/* What an open trace holds; for the reader's own files and for tool/write.
 *
 *   input    a file, or chunks in memory that were made from a live file
 *   run      one recording by one process; its chunks may lie in several inputs
 *   stream   what one thread or fiber of a run recorded: a chain of chunks
 *   track    a stream with its kernel streams, or zones that the program placed in time itself
 *
 * Opening takes in the entries of every chunk's head (entries.c), in any order, and then settles
 * each run (settle.c). After that only sites, paths, strings and notes change, under `lock`. */
#ifndef TOOL_READ_MODEL_H
#define TOOL_READ_MODEL_H

#include "format/file.h"
#include "tool/base/buffer.h"
#include "tool/base/map.h"
#include "tool/read/clock.h"
#include "tool/read/os.h"
#include "tool/read/placed_blocks.h"
#include "tool/read/scan.h"
#include "tool/read/store.h"

#include <pthread.h>

#define HANDLER_SUFFIX " (signal handler)"

struct trace_input {
    const char *path;
    intptr_t file; /* OS_NO_FILE for one in memory */
    struct buffer memory;
    uint64_t taken;           /* where the last intact chunk ends */
    struct map runs;          /* by the number in a chunk's frame */
    struct run *first_run;    /* the one whose live file may lie beside it */
    bool closed;              /* its writer has gone on without it */
    bool rotated, follow;     /* its path names the next part; and that is still to be opened */
    struct trace_input *tail; /* from the live file */
    struct buffer symbols;    /* the embedded block, so far */
};

struct chunk {
    const struct trace_input *input;
    uint64_t body_at;
    uint64_t from, to;   /* words of the stream */
    uint64_t start, end; /* ticks */
    uint64_t kinds;
    uint64_t depth, end_depth, min_depth, annotated;
    uint64_t kept; /* how many of the zones open after the chunk before it are still open */
    uint32_t stream, dictionary;
    uint32_t body_size, body_sum;
    uint32_t carried_back, carried_size; /* the open zones lie so far before the body */
    uint32_t count, zones;
    uint32_t skip;  /* events that the chunk before it has too */
    uint8_t joined; /* carried zones that the chunks before it do not have */
    bool after_gap;
};

typedef ARRAY(struct chunk) chunk_list;

struct stream {
    uint32_t id, kind, tid, parent;
    uint32_t track;
    uint32_t next_kernel; /* the next kernel stream of its track: an index + 1 */
    const char *name;
    uint64_t named_at;
    const struct chunk *chunks;
    size_t chunk_count;
};

struct custom_track {
    uint32_t id, parent, track;
    bool gpu;
    const char *name;
};

struct generated_code {
    uint64_t address, end, ticks;
    uint64_t reach; /* the largest end so far, in order of address */
    uint32_t site;
};

/* Definitions that wait until those that they refer to have been read. */
struct pending_site {
    uint64_t frame, options;
    uint32_t id;
};

struct pending_stacks {
    uint64_t dictionary, first, count, ticks;
    char *bytes;
    size_t size;
};

struct run {
    struct process process;
    uint32_t index, number;
    uint64_t numbers[ZTRACE__PROCESS_NUMBERS];
    const char *boot, *live_path;
    struct clock clock;
    int64_t record_start, record_end; /* the process's, but for zones placed outside them */
    int64_t seen_alive;               /* when it was last seen running, on its monotonic clock */
    bool ended, goes_on_after_end, has_live_file, live_tried, seen_running;
    bool is_incomplete; /* a stream has a gap */
    uint64_t end_ticks, ended_how, dropped, last_ticks;
    chunk_list chunks, spare_chunks; /* the streams' chains, and repeats of parts of them */
    ARRAY(struct stream) streams;
    ARRAY(struct custom_track) custom_tracks;
    struct map stream_indexes, custom_indexes; /* an index + 1, by id */
    uint32_t first_track, span_track;
    ARRAY(uint32_t) sites; /* the trace's id + 1, by the run's; one test then serves ends too */
    struct map sparse_sites, modules, frames;
    size_t sites_defined;
    struct map stacks; /* by dictionary and index */
    ARRAY(struct generated_code) code;
    ARRAY(struct pending_site) pending_sites;
    ARRAY(struct pending_stacks) pending_stacks;
    ARRAY(struct app_info {
        uint32_t key; /* a site */
        const char *value;
    })
    infos;
    struct map infos_seen;
    ARRAY(const char *) own_notes;
};

struct track_record {
    struct track track;
    uint32_t stream;          /* an index + 1 in its run; 0 if the zones are placed */
    placed_block_list placed; /* in the trace's spill */
    uint64_t placed_count;
};

struct stack_record {
    struct stack stack;
    uint32_t node;
    _Atomic bool expanded;
};

struct trace {
    pthread_mutex_t lock, naming_lock;
    ARRAY(struct trace_input *) inputs;
    ARRAY(const char *) files;
    ARRAY(struct run *) runs;
    struct map runs_by_identity, runs_by_number, first_run_of_boot;
    struct store tracks, sites, modules, stacks, paths;
    struct interner strings, module_keys;
    struct site_slot {
        uint32_t hash, id;
    } * site_slots; /* a hash table */
    size_t site_capacity;
    struct map sites_by_frame;
    ARRAY(uint32_t) first_paths;    /* by site */
    ARRAY(uint32_t) first_children; /* by path */
    struct map paths_by_step;       /* the others */
    ARRAY(char *) name_blocks;
    size_t name_room;
    ARRAY(struct unnamed_site { uint32_t site, frame; }) unnamed;
    _Atomic bool has_unnamed;
    ARRAY(struct frame) frames;
    struct interner frame_keys;
    ARRAY(struct stack_node { uint32_t frame, outer, depth, stack; }) stack_nodes;
    struct map nodes_by_step;
    ARRAY(struct trace_note {
        uint64_t key;
        const char *text;
    })
    notes;
    struct map note_indexes, faults;
    struct interner source_names;
    ARRAY(struct buffer) sources; /* by source_names */
    int64_t start, end;
    uint64_t kinds;
    struct spill placed;
    uint64_t placed_room; /* how many more placed zones may be kept */
};

static inline struct track_record *track_record(const struct trace *trace, uint32_t id) {
    return STORE_AT(&trace->tracks, struct track_record, id);
}

static inline struct run *run_of_track(const struct trace *trace, uint32_t id) {
    return trace->runs.items[track_record(trace, id)->track.process];
}

/* Whether a stream that begins in its middle is as it should be. */
static inline bool run_may_lose_history(const struct run *run) {
    return run->numbers[ZTRACE__PROCESS_PART] ||
           (run->numbers[ZTRACE__PROCESS_FLAGS] & ZTRACE__FLIGHT);
}

/* A program that hangs records nothing, but what it has open goes on until then. */
static inline int64_t last_seen(const struct run *run) {
    return run->seen_alive ? ZTRACE__MAX(run->record_end, run->seen_alive + run->clock.shift)
                           : run->record_end;
}

/* trace.c. The copy lasts until the trace is closed; equal texts give one pointer. */
const char *keep_text(struct trace *trace, ztrace__text text);
uint32_t keep_text_id(struct trace *trace, ztrace__text text);

/* entries.c */
void take_new_chunks(struct trace *trace, struct trace_input *input);
struct stream *stream_by_id(struct run *run, uint32_t id);

/* live.c: reads the live file, if there is one, and then the rest of the trace. */
void take_live_tail(struct trace *trace, struct trace_input *input);

/* chains.c. Chains are taken apart before more chunks are added. */
void chain_streams(struct trace *trace, struct run *run);
void unchain_streams(struct run *run);

/* tracks.c. The last two return TRACE_NONE for an id that the run does not define. */
void settle_tracks(struct trace *trace, struct run *run);
uint32_t add_track(struct trace *trace, struct run *run, enum track_kind kind, const char *name);
uint32_t track_of_stream(const struct run *run, uint64_t id);
uint32_t track_of_custom(const struct run *run, uint64_t id);

/* placed.c */
void place_zones(struct trace *trace, struct run *run);

/* settle.c */
void settle_trace(struct trace *trace);

#endif
