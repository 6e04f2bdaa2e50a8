/* A timeline as Perfetto and Chrome's format both see it: rows, and marks on them. timeline.h
 * decides what each kind of event becomes; a writer only spells it. */
#ifndef TOOL_EXPORT_WRITER_H
#define TOOL_EXPORT_WRITER_H

#include "tool/export/arguments.h"
#include "tool/export/export.h"

enum row_kind {
    ROW_PROCESS,
    ROW_THREAD,
    ROW_SLICES,
    ROW_COUNTER
};

struct row {
    enum row_kind kind;
    uint32_t id, parent; /* from 1; a process has no parent */
    uint32_t pid, tid;   /* no two processes, threads or rows of slices share one */
    uint64_t unit;       /* of a counter, as in a site's options */
    const char *name;    /* lasts as long as the export */
};

enum mark_type {
    MARK_BEGIN,
    MARK_END, /* of the row's innermost slice, with the same name and category */
    MARK_INSTANT,
    MARK_COUNTER, /* its one argument is the value */
    /* An arrow's points, on the row's innermost slice. */
    MARK_FLOW_START,
    MARK_FLOW_STEP,
    MARK_FLOW_FINISH
};

struct mark {
    enum mark_type type;
    int64_t time;         /* never negative, and not before the writer's origin */
    uint32_t site;        /* the source location; also the name and category, without these: */
    const char *category; /* NULL for a zone; lasts as long as the export */
    const char *name;
    size_t name_size;
    uint64_t flow;
    const struct argument *arguments; /* no two with one key */
    size_t argument_count;
};

/* Its letter in Chrome's format. */
static inline char mark_phase(const struct mark *mark) {
    return "BEiCstf"[mark->type];
}

/* Marks of one row and one time take effect in the order written. */
struct writer {
    void (*add_row)(struct writer *writer, const struct row *row);
    void (*add_mark)(struct writer *writer, const struct row *row, const struct mark *mark);

    /* Optional: what follows goes forward in time, mostly on this row, which may be NULL. */
    void (*start_pass)(struct writer *writer, const struct row *row);

    /* Optional: without it a sample is an instant. */
    void (*add_sample)(struct writer *writer, const struct row *thread, const struct event *sample);
};

/* The earliest time that an export of the trace can hold; it can be negated. */
int64_t timeline_origin(const struct trace *trace);

/* Adds export->shift to every time; it must bring the origin to 0 or later. */
void timeline_write(struct export *export, struct writer *writer);

#endif
