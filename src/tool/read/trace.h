/* One or more trace files, opened as one timeline.
 *
 * Opening reads only the chunks' heads and the live file; scan.h reads the events. Times are
 * nanoseconds on the first host's CLOCK_MONOTONIC. Ids are small, dense and shared by all the
 * processes; 0 means none for sites, stacks and paths. What the accessors return stays valid until
 * trace_close, and they may be called from any thread, also during a scan, which adds sites (for
 * run-time names) and paths. Strings end with a NUL, are never NULL, and may hold any other byte.
 */
#ifndef TOOL_READ_TRACE_H
#define TOOL_READ_TRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TRACE_NONE UINT32_MAX

struct trace;

struct process {
    uint32_t pid;
    const char *name, *host, *path; /* the program, where it ran, and the file read */
    const char *live_path;          /* NULL unless its live file was read */
    int64_t start, end;
    int64_t wall_offset;             /* add to a time to get nanoseconds since 1970 */
    int64_t min_duration;            /* shorter zones were left out */
    double zone_cost;                /* what recording a zone took, in nanoseconds; 0 if unknown */
    uint64_t zones, events, dropped; /* events: everything recorded; a zone is two */
    bool clean_exit, running;
};

enum track_kind {
    TRACK_THREAD,
    TRACK_HANDLER, /* events that interrupted the tracer on the parent thread */
    TRACK_FIBER,
    TRACK_CUSTOM, /* a group, if it has children */
    TRACK_GPU,
    TRACK_SPANS /* a process's async spans: they overlap, and depth is the first free lane */
};

struct track {
    enum track_kind kind;
    const char *name;
    uint32_t process, parent; /* parent: a track, or TRACK_NONE */
    uint32_t tid;
    int64_t start, end;
    bool history_cut; /* the flight recorder or a rotation let go of what came before start */
    bool overlapping; /* its zones do not nest: depth is the first free lane. Spans, and any custom
                         or GPU track that was given such times */
};

/* Equal sites of different processes are one site. Each run-time name is a site of its own. */
struct site {
    const char *name, *function, *file, *category;
    uint32_t line;
    uint32_t base;    /* the site that a run-time name was given to; else 0 */
    uint64_t options; /* format/options.h */
};

struct module {
    const char *path, *build_id; /* the id in hex, or empty */
    uint64_t file_size, file_time;
};

struct frame {
    uint32_t module;  /* TRACE_NONE for a script's frame, generated code and the cut mark */
    uint32_t site;    /* names a script's frame or generated code, else 0 */
    uint64_t address; /* link-time address in the module, else absolute; all 0: the cut mark */
};

struct stack {
    const struct frame *frames; /* innermost first; symbols/symbols.h names them */
    uint32_t count;
};

/* A chain of nested zones. */
struct path {
    uint32_t parent, site; /* parent: a path with a smaller id */
};

/* Returns NULL and a message that names the file and the cause. Folders give the traces in them. */
struct trace *trace_open(const char *const *paths, size_t count, char *error, size_t error_size);
void trace_close(struct trace *trace);

/* Takes in what running programs have added, keeping all ids and times. Not during a scan. Returns
 * whether there was anything. */
bool trace_refresh(struct trace *trace);

int64_t trace_start(const struct trace *trace);
int64_t trace_end(const struct trace *trace);

/* Each count is one more than the largest id. */
uint32_t trace_process_count(const struct trace *trace);
uint32_t trace_track_count(const struct trace *trace);
uint32_t trace_site_count(const struct trace *trace);
uint32_t trace_module_count(const struct trace *trace);
uint32_t trace_stack_count(const struct trace *trace);
uint32_t trace_path_count(const struct trace *trace);
const struct process *trace_process(const struct trace *trace, uint32_t id);
bool trace_is_running(const struct trace *trace); /* any of its processes */
const struct track *trace_track(const struct trace *trace, uint32_t id);
const struct site *trace_site(const struct trace *trace, uint32_t id);
const struct module *trace_module(const struct trace *trace, uint32_t id);
const struct stack *trace_stack(const struct trace *trace, uint32_t id);
const struct path *trace_path(const struct trace *trace, uint32_t id);

/* The site that has all but the name in common with this one, and that a program has few of. */
static inline uint32_t source_site(const struct trace *trace, uint32_t id) {
    uint32_t base = trace_site(trace, id)->base;
    return base ? base : id;
}

/* One bit for each kind of event (format/kinds.h) that occurs. */
uint64_t trace_kinds(const struct trace *trace);

/* What every command tells the user: dropped events, damage, unbalanced zones with their file and
 * line, limits that were passed. Scans add to them. */
uint32_t trace_note_count(const struct trace *trace);
const char *trace_note(const struct trace *trace, uint32_t index);

/* Completes the notes without a whole scan: verifies every checksum and finds the unbalanced
 * zones. Not during a scan. */
void trace_check(struct trace *trace);

/* Source text that the program recorded itself, such as a script's; else NULL. */
const char *trace_recorded_source(const struct trace *trace, const char *file, size_t *size);

/* The files that were read, live files included. */
uint32_t trace_file_count(const struct trace *trace);
const char *trace_file(const struct trace *trace, uint32_t index);

#endif
