/* ZTRACE_MAX_SIZE: the trace is set aside as NAME-partN.ztrace when it has an eighth of the budget,
 * a new one takes its name, and the oldest parts go. Each part has all the definitions it needs. */
#ifndef ZTRACE__ROTATE_H
#define ZTRACE__ROTATE_H

#include "record/output.h"

ZTRACE__SMALL uint64_t ztrace__part_size(const ztrace__session *session) {
    return session->settings.max_size / 8;
}

ZTRACE__SMALL int ztrace__is_time_to_rotate(const ztrace__session *session) {
    return session->settings.max_size && !session->is_flight && !session->snapshots &&
           session->trace.status.is_regular &&
           session->trace.status.size >= ztrace__part_size(session);
}

/* Leaves room for the trace to grow by a part, and to be as large as the last. A file that is no
 * longer ours stays. With the output lock. */
ZTRACE__SMALL void ztrace__remove_old_parts(ztrace__session *session) {
    ztrace__file *part = &session->last_part;
    uint64_t total = ZTRACE__MAX(session->parts[(session->part - 1) % ZTRACE__MAX_PARTS].size,
                                 session->trace.status.size + ztrace__part_size(session));
    for (uint32_t i = session->oldest_part; i < session->part; i++)
        total += session->parts[i % ZTRACE__MAX_PARTS].size;
    for (; session->oldest_part + 1 < session->part && total > session->settings.max_size;
         session->oldest_part++) {
        uint32_t oldest = session->oldest_part % ZTRACE__MAX_PARTS;
        ztrace__add_suffix(part->path, session->trace.path, "part", session->parts[oldest].suffix);
        part->status.inode = session->parts[oldest].inode;
        ztrace__remove_file(part);
        total -= session->parts[oldest].size;
    }
}

/* With the output lock and every encoder's, so that no chunk is on its way with the old stacks. */
ZTRACE__COLD int ztrace__rotate(ztrace__session *session) {
    ztrace__file *trace = &session->trace, *part = &session->last_part;
    int error = ztrace__create_numbered(part, trace->path, "part", (char *)session->scratch);
    ztrace__close_file(part);
    if (error >= 0) {
        ztrace__write_end(session, trace, ZTRACE__ENDED_IN_ROTATION, session->scratch);
        if ((error = ztrace__os_rename(trace->path, part->path)) != 0)
            ztrace__remove_file(part);
    }
    if (!error) {
        uint32_t newest = session->part++ % ZTRACE__MAX_PARTS;
        session->parts[newest].size = trace->status.size;
        session->parts[newest].inode = trace->status.inode;
        session->parts[newest].suffix = part->suffix;
        error = ztrace__open_file(trace, ZTRACE__CREATE);
        error = error < 0 ? error : ztrace__begin_trace(session);
        ztrace__remove_old_parts(session);
    }
    return error;
}

#endif
