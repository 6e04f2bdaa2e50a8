/* Saves what a session holds as a trace of its own, while recording goes on. Inside a guard. */
#ifndef ZTRACE__SNAPSHOT_H
#define ZTRACE__SNAPSHOT_H

#include "record/restate.h"
#include "record/settings.h"

/* Too large for a stack. */
typedef struct ztrace__snapshot {
    ztrace__file file, source;
    ztrace__descriptor descriptors[4];
    ztrace__spool definitions, history;
    uint64_t start;
    char pattern[ZTRACE__PATH_SIZE];
    uint8_t buffer[ZTRACE__SCRATCH_SIZE];
} ztrace__snapshot;

/* Notes what there is to copy, and keeps it from being trimmed or rotated away. */
ZTRACE__SMALL int ztrace__pin(ztrace__session *session, ztrace__snapshot *snapshot) {
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return -ETIMEDOUT;
    int error = ztrace__write_definitions(session);
    if (!error)
        error = ztrace__write_preamble(session, &snapshot->file, snapshot->buffer);
    snapshot->definitions = session->definitions;
    snapshot->history = session->history;
    snapshot->start = session->preamble_size;
    snapshot->source.status = session->trace.status;
    memcpy(snapshot->source.path, session->trace.path, ZTRACE__PATH_SIZE);
    session->snapshots += !error;
    ztrace__unlock(&session->output);
    return error;
}

ZTRACE__SMALL int ztrace__fill_snapshot(ztrace__session *session, ztrace__snapshot *snapshot) {
    ztrace__file *file = &snapshot->file, *source = &snapshot->source;
    ztrace__restate(session);
    ztrace__drain_streams(session, ZTRACE__DRAIN_ALL);
    int error = ztrace__pin(session, snapshot);
    if (error)
        return error;
    error =
        ztrace__append_file(file, source, snapshot->start, source->status.size, snapshot->buffer);
    error = error ? error : ztrace__append_spool(file, session, &snapshot->definitions);
    error = error ? error : ztrace__append_spool(file, session, &snapshot->history);
    ztrace__take_lock(&session->output);
    session->snapshots--;
    ztrace__unlock(&session->output);
    ztrace__close_file(source);
    return error ? error
                 : ztrace__write_end(session, file, ZTRACE__ENDED_IN_SNAPSHOT, snapshot->buffer);
}

ZTRACE__SMALL int ztrace__create_snapshot(ztrace__session *session, ztrace__snapshot *snapshot,
                                          ztrace__text path, const char *word) {
    char *scratch = (char *)snapshot->buffer;
    if (path.size) {
        ztrace__os_directory(scratch);
        return ztrace__parse_path(path, scratch, 1, snapshot->pattern)
                   ? ztrace__create_trace(&snapshot->file, snapshot->pattern, scratch)
                   : -ENAMETOOLONG;
    }
    snapshot->file.suffix = ZTRACE__ADD(&session->snapshot_count, 1U);
    return ztrace__create_numbered(&snapshot->file, session->trace.path, word, scratch);
}

/* With no path it is named after the trace, with `word` and a number. The name goes to `name` if
 * that is not NULL. Returns 0 or an error, which it has reported. With the tending lock. */
ZTRACE__COLD int ztrace__save_snapshot(ztrace__session *session, ztrace__text path,
                                       const char *word, ztrace__out *name) {
    ztrace__snapshot *snapshot = (ztrace__snapshot *)ztrace__os_reserve(sizeof *snapshot);
    if (!snapshot) {
        ztrace__report("cannot save a snapshot: %e", NULL, -ENOMEM);
        return -ENOMEM;
    }
    snapshot->file.descriptors = snapshot->descriptors;
    snapshot->source.descriptors = snapshot->descriptors + 2;
    int error = ztrace__create_snapshot(session, snapshot, path, word);
    if (error >= 0 && (error = ztrace__fill_snapshot(session, snapshot)) != 0)
        ztrace__remove_file(&snapshot->file);
    ztrace__close_file(&snapshot->file);
    if (error)
        ztrace__report("cannot save %s: %e", snapshot->file.path,
                       error == -EDQUOT ? -ENOSPC : error);
    else if (name)
        ztrace__put_string(name, snapshot->file.path);
    ztrace__os_release(snapshot, sizeof *snapshot);
    return error;
}

#endif
