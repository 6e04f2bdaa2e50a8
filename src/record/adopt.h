/* A first ztrace_start takes over the session that earlier events began: it moves the trace to its
 * new name and changes the settings, and open zones stay open. With the life lock. */
#ifndef ZTRACE__ADOPT_H
#define ZTRACE__ADOPT_H

#include "record/session.h"

/* If it cannot move, the new preamble says where it is. */
ZTRACE__SMALL void ztrace__move_live(ztrace__session *session, const char *old_trace) {
    char *path = (char *)session->scratch;
    ztrace__take_lock(&session->growth);
    ztrace__live_name(path, old_trace);
    if (strcmp(path, session->live.path) == 0 && session->trace.status.is_regular) {
        ztrace__live_name(path, session->trace.path);
        if (ztrace__os_rename(session->live.path, path) == 0)
            memcpy(session->live.path, path, strlen(path) + 1);
    }
    ztrace__unlock(&session->growth);
}

/* Under an unchanged name the old file gives way, and is read through its descriptor. */
ZTRACE__SMALL int ztrace__create_successor(ztrace__session *session, ztrace__file *old) {
    if (strcmp(session->settings.file, ztrace__lasting.settings.file) != 0)
        return ztrace__create_trace(&session->trace, ztrace__lasting.settings.file,
                                    (char *)session->scratch);
    if (!old->status.is_regular)
        return ztrace__descriptor_of(&session->trace);
    int descriptor = ztrace__descriptor_of(old);
    if (descriptor < 0)
        return descriptor;
    ztrace__os_remove(old->path);
    return ztrace__open_file(&session->trace, ZTRACE__CREATE);
}

/* The new file gets a preamble of its own, and then the old one's chunks. */
ZTRACE__SMALL int ztrace__fill_successor(ztrace__session *session, ztrace__file *old) {
    uint64_t old_preamble = session->preamble_size;
    ztrace__apply_settings(session);
    ztrace__move_live(session, old->path);
    int error = ztrace__write_preamble(session, &session->trace, session->scratch);
    session->preamble_size = session->trace.status.size;
    if (!error && old->status.is_regular)
        error = ztrace__append_file(&session->trace, old, old_preamble, old->status.size,
                                    session->scratch);
    return error;
}

/* With every encoder. On failure the old trace is still the session's. */
ZTRACE__SMALL int ztrace__move_trace(ztrace__session *session) {
    ztrace__file *old = &session->last_part, *trace = &session->trace;
    int error = ztrace__land_flight(session);
    *old = *trace;
    old->descriptors = session->part_descriptors;
    if (!error && (error = ztrace__create_successor(session, old)) >= 0) {
        error = ztrace__fill_successor(session, old);
        ztrace__remove_file(error ? trace : old);
    }
    ztrace__close_file(old);
    if (error) {
        ztrace__report("cannot create %s: %e; not tracing", trace->path, error);
        old->descriptors = trace->descriptors;
        *trace = *old;
    }
    old->suffix = 0;
    old->descriptors = session->part_descriptors;
    return error;
}

ZTRACE__COLD int ztrace__adopt_session(ztrace__session *session) {
    int is_paused = ztrace__lasting.is_paused;
    ztrace__end_flusher(session);
    ztrace__take_lock(&session->tending);
    int error = ztrace__with_all_encoders(session, ztrace__move_trace);
    if (!error)
        ztrace__set_paused(session, is_paused);
    ztrace__unlock(&session->tending);
    return error;
}

#endif
