/* Writes chunks to the trace, or in flight mode to the spools. The definitions that a chunk may
 * need always go before it. Under the output lock. */
#ifndef ZTRACE__OUTPUT_H
#define ZTRACE__OUTPUT_H

#include "record/clock.h"
#include "record/spool.h"

/* A chunk that has only a head is built in a buffer of ZTRACE__SCRATCH_SIZE. */
ZTRACE__SMALL ztrace__out ztrace__begin_head(uint8_t *buffer) {
    return ztrace__out_to(buffer + ZTRACE__CHUNK_FRAME_SIZE, ZTRACE__SCRATCH_SIZE / 2);
}

ZTRACE__SMALL size_t ztrace__seal_head(const ztrace__session *session, uint8_t *buffer,
                                       const ztrace__out *head) {
    return ztrace__seal_chunk(buffer, session->run,
                              ztrace__written(head, buffer + ZTRACE__CHUNK_FRAME_SIZE).size, 0);
}

/* Names the live file only if a reader would not find it beside the trace. */
ZTRACE__SMALL void ztrace__put_process(ztrace__out *head, ztrace__session *session,
                                       const ztrace__file *file, char *scratch) {
    char boot[64], host[128];
    ztrace__out host_out = ztrace__out_to(host, sizeof host);
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__PROCESS_ENTRY);
    entry.numbers[ZTRACE__PROCESS_PID] = ztrace__process->pid;
    entry.numbers[ZTRACE__PROCESS_PARENT_PID] = ztrace__os_parent_pid();
    entry.numbers[ZTRACE__PROCESS_TICKS] = session->start_ticks;
    entry.numbers[ZTRACE__PROCESS_NS] = session->start_ns;
    entry.numbers[ZTRACE__PROCESS_WALL_NS] = session->start_wall;
    entry.numbers[ZTRACE__PROCESS_FLAGS] =
        (session->os_clock ? (unsigned)ZTRACE__OS_CLOCK : 0) |
        (session->is_unmapped ? (unsigned)ZTRACE__NO_LIVE_FILE : 0) |
        (session->is_flight ? (unsigned)ZTRACE__FLIGHT : 0);
    entry.numbers[ZTRACE__PROCESS_MIN_DURATION] = session->settings.min_duration;
    entry.numbers[ZTRACE__PROCESS_READ_TICKS] = session->read_ticks;
    entry.numbers[ZTRACE__PROCESS_PART] = session->part;
    ztrace__os_put_host(&host_out);
    ztrace__live_name(scratch, file->path);
    entry.texts[0] = ztrace__cut(ztrace__os_program_name(), ZTRACE__MAX_ENTRY_TEXT);
    entry.texts[1] = ztrace__written(&host_out, host);
    entry.texts[2] = ztrace__os_boot_id(boot);
    if (file == &session->trace && strcmp(scratch, session->live.path) != 0)
        entry.texts[3] = ztrace__string(session->live.path);
    ztrace__put_entry(head, &entry);
}

/* The file's header and first chunk. */
ZTRACE__COLD int ztrace__write_preamble(ztrace__session *session, ztrace__file *file,
                                        uint8_t *buffer) {
    ztrace__out header = ztrace__out_to(buffer, ZTRACE__FILE_HEADER_SIZE),
                head = ztrace__begin_head(header.end);
    ztrace__put_file_header(&header);
    ztrace__put_process(&head, session, file, (char *)head.end);
    ztrace__reading now = ztrace__read_clock(session);
    ztrace__put_clock(&head, now.ticks, now.ns);
    return ztrace__append(file, buffer,
                          ZTRACE__FILE_HEADER_SIZE + ztrace__seal_head(session, header.end, &head),
                          ZTRACE__PAST_FLOOR);
}

ZTRACE__COLD int ztrace__write_end(ztrace__session *session, ztrace__file *file, unsigned how,
                                   uint8_t *buffer) {
    ztrace__out head = ztrace__begin_head(buffer);
    ztrace__reading now = ztrace__read_clock(session);
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__END_ENTRY);
    entry.numbers[0] = now.ticks;
    entry.numbers[1] = now.ns;
    entry.numbers[2] = ZTRACE__LOAD(&session->dropped);
    entry.numbers[3] = how;
    entry.numbers[4] = ztrace__os_wall();
    ztrace__put_entry(&head, &entry);
    return ztrace__append(file, buffer, ztrace__seal_head(session, buffer, &head),
                          ZTRACE__PAST_FLOOR);
}

ZTRACE__SMALL int ztrace__send(ztrace__session *session, ztrace__spool *spool, const uint8_t *chunk,
                               size_t size) {
    return session->is_flight ? ztrace__spool_chunk(session, spool, chunk, size)
                              : ztrace__append(&session->trace, chunk, size, ZTRACE__ABOVE_FLOOR);
}

/* Those past a hole are written now, and again with the hole once it is filled. Holes from before
 * the session never will be: their writers did not come through a fork. */
ZTRACE__COLD int ztrace__write_definitions(ztrace__session *session) {
    uint32_t end = ZTRACE__ACQUIRE(&ztrace__lasting.registry_end),
             at = session->definitions_written;
    int is_whole = 1, error = 0;
    while (at < end && !error) {
        ztrace__out head = ztrace__begin_head(session->scratch);
        uint32_t whole_to = session->definitions_written;
        while (at < end && head.end - head.at > ZTRACE__BLOCK_SIZE) {
            ztrace__text bytes = ztrace__next_definition(&at);
            if (bytes.size && bytes.data[0] != ZTRACE__PRIVATE_ENTRY)
                ztrace__put_bytes(&head, bytes.data, bytes.size);
            is_whole &= bytes.size || at <= ztrace__process->inherited_registry_end;
            whole_to = is_whole ? at : whole_to;
        }
        size_t size = ztrace__seal_head(session, session->scratch, &head);
        error = size > ZTRACE__CHUNK_FRAME_SIZE
                    ? ztrace__send(session, &session->definitions, session->scratch, size)
                    : 0;
        if (!error)
            session->definitions_written = whole_to;
    }
    return error;
}

/* For what was defined where it could not reach a ring: in a pause, or inside a guard. Takes the
 * lock itself. If this fails, the next chunk tries again. */
ZTRACE__COLD void ztrace__save_definitions(ztrace__session *session) {
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return;
    if (!ZTRACE__LOAD(&session->is_stopped))
        ztrace__write_definitions(session);
    ztrace__unlock(&session->output);
}

ZTRACE__COLD void ztrace__report_failure(ztrace__session *session, int error) {
    if (ZTRACE__SWAP(&session->has_failed, 1))
        return;
    if (error == -EDQUOT)
        ztrace__report(
            "the disk is nearly full, or over quota; events for %s are dropped until there is room",
            session->trace.path, 0);
    else if (error == -ETIMEDOUT)
        ztrace__report("%s has taken nothing for 5 s; events are dropped until it does",
                       session->trace.path, 0);
    else
        ztrace__report("cannot write %s: %e; events are dropped", session->trace.path, error);
}

/* Takes the lock itself. Leaves where the chunk is in the history. */
ZTRACE__SMALL int ztrace__write_chunk(ztrace__session *session, const uint8_t *chunk, size_t size,
                                      uint64_t *position) {
    int error = -ETIMEDOUT;
    if (ztrace__lock_unless_stuck(&session->output, session)) {
        *position = session->history.end;
        if (!(error = ztrace__write_definitions(session)))
            error = ztrace__send(session, &session->history, chunk, size);
        ztrace__unlock(&session->output);
    }
    if (error)
        ztrace__report_failure(session, error);
    return error;
}

ZTRACE__COLD void ztrace__count_dropped(ztrace__session *session, uint64_t count) {
    ZTRACE__ADD(&session->dropped, count);
    ZTRACE__ADD((ztrace__shared64 *)&session->header->dropped, count);
}

/* Begins the trace file, which is open and empty. */
ZTRACE__SMALL int ztrace__begin_trace(ztrace__session *session) {
    int error = ztrace__write_preamble(session, &session->trace, session->scratch);
    session->preamble_size = session->trace.status.size;
    session->definitions_written = ZTRACE__REGISTRY_START;
    ZTRACE__STORE(&session->generation, ZTRACE__ADD(&ztrace__process->last_epoch, 1U) + 1);
    if (!error)
        ztrace__write_definitions(session); /* if this fails, the first chunk tries again */
    return error;
}

#endif
