/* Encodes a stream's blocks, writes the chunk, and only then frees them. Any thread may do that for
 * any stream, inside a guard. tests/full/ring.pml is a model of this hand-over. */
#ifndef ZTRACE__DRAIN_H
#define ZTRACE__DRAIN_H

#include "record/rotate.h"

enum {
    ZTRACE__DRAIN_WHOLE_CHUNKS,
    ZTRACE__DRAIN_FULL_BLOCKS,
    ZTRACE__DRAIN_ALL,
    ZTRACE__DRAIN_AND_CLOSE, /* what cannot be written stays in the live file */
    ZTRACE__DRAIN_OPEN_ZONES /* writes a chunk even if it has no events */
};

ZTRACE__SMALL unsigned ztrace__encoder_count(void) {
    unsigned cpus = ztrace__os_cpu_count();
    return cpus < ZTRACE__MAX_ENCODERS ? cpus + 1 : (unsigned)ZTRACE__MAX_ENCODERS;
}

/* Prefers the first, so that few are ever touched, and settles for it if there is no memory for
 * another. `turn` spreads those who must wait. Returns its index, or an error. */
ZTRACE__COLD int ztrace__take_encoder(ztrace__session *session, uint32_t turn) {
    for (unsigned count = ztrace__encoder_count(), index = 0;; count = 1, index = 0) {
        turn = count > 1 ? turn % count : 0;
        while (index < count && !ztrace__try_lock(&ztrace__process->encoders[index].lock))
            index++;
        if (index == count &&
            !ztrace__lock_unless_stuck(&ztrace__process->encoders[index = turn].lock, session))
            return -ETIMEDOUT;
        ztrace__encoder **encoder = &ztrace__process->encoders[index].encoder;
        if (*encoder ||
            (*encoder = (ztrace__encoder *)ztrace__os_reserve_unforked(sizeof **encoder)) != NULL)
            return (int)index;
        ztrace__unlock(&ztrace__process->encoders[index].lock);
        if (count == 1)
            return -ENOMEM;
    }
}

/* In flight mode any earlier chunk may be gone, so each defines its own stacks. */
ZTRACE__SMALL ztrace__encoder *ztrace__ready_encoder(ztrace__session *session, int index) {
    ztrace__encoder *encoder = ztrace__process->encoders[index].encoder;
    uint32_t generation = ZTRACE__LOAD(&session->generation),
             *known = &ztrace__process->encoders[index].generation;
    if (*known != generation ||
        encoder->dictionary.count >= (session->is_flight ? 1U : (uint32_t)ZTRACE__DICTIONARY_FULL))
        ztrace__reset_dictionary(&encoder->dictionary,
                                 ZTRACE__ADD(&session->last_dictionary, 1U) + 1);
    *known = generation;
    return encoder;
}

/* Returns how many full blocks went in. A block is full once it has a successor. */
ZTRACE__SMALL uint32_t ztrace__add_blocks(ztrace__session *session, ztrace__stream *stream,
                                          ztrace__encoder *encoder, int how) {
    uint32_t index = ZTRACE__ACQUIRE(&stream->oldest), full = 0;
    while (index && full < ZTRACE__CHUNK_BLOCKS) {
        const ztrace__block *block = session->slots[index].block;
        index = ZTRACE__ACQUIRE(&session->slots[index].next);
        if (index || how >= ZTRACE__DRAIN_ALL)
            ztrace__add_block(encoder, block->words, ZTRACE__ACQUIRE(&block->header.published) / 8,
                              block->header.position);
        full += index != 0;
    }
    return full;
}

ZTRACE__SMALL void ztrace__free_oldest(ztrace__session *session, ztrace__stream *stream,
                                       uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        uint32_t index = ZTRACE__LOAD(&stream->oldest);
        ZTRACE__STORE(&stream->oldest, ZTRACE__LOAD(&session->slots[index].next));
        ztrace__free_block(session, index);
    }
    ZTRACE__SUBTRACT(&stream->backlog, count);
    ZTRACE__SUBTRACT(&session->backlog, count);
}

ZTRACE__SMALL size_t ztrace__marks_in(const ztrace__payload *payload, unsigned kind) {
    uint32_t group = payload->group_of_kind[kind];
    return group ? payload->groups[group - 1].rows : 0;
}

/* A zone whose begin is lost counts as dropped, unless a later chunk carries it after all. Those
 * from depth `written_depth` on are such zones. The tracer's own marks do not count. */
ZTRACE__SMALL void ztrace__account(ztrace__session *session, ztrace__stream *stream,
                                   const ztrace__encoder *encoder, size_t carried, int error) {
    if (error) {
        ztrace__count_dropped(session, encoder->count - encoder->closes -
                                           ztrace__marks_in(&encoder->payload, ZTRACE__STALL) -
                                           ztrace__marks_in(&encoder->payload, ZTRACE__DROPPED));
        stream->written_depth = ZTRACE__MIN(stream->written_depth, (uint64_t)encoder->min_depth);
        return;
    }
    if (carried > stream->written_depth)
        ztrace__count_dropped(session, stream->written_depth - carried);
    stream->written_depth = stream->progress.depth;
}

ZTRACE__SMALL int ztrace__can_keep_live(const ztrace__session *session) {
    return session->trace.status.is_regular && !session->is_unmapped &&
           !ZTRACE__LOAD(&session->has_private_blocks);
}

ZTRACE__SMALL int ztrace__write_stream_chunk(ztrace__session *session, ztrace__stream *stream,
                                             ztrace__encoder *encoder, int how) {
    ztrace__block_header identity;
    size_t carried = stream->progress.known;
    memcpy(&identity, &stream->identity, offsetof(ztrace__block_header, name));
    for (size_t i = 0; i < ZTRACE__NAME_WORDS; i++)
        identity.name[i] = ZTRACE__LOAD(&stream->identity.name[i]);
    size_t size = ztrace__end_chunk(encoder, session->run, &identity);
    int error = ztrace__write_chunk(session, encoder->chunk, size, &stream->last_chunk_at);
    if (error)
        ztrace__reset_dictionary(&encoder->dictionary,
                                 ZTRACE__ADD(&session->last_dictionary, 1U) + 1);
    if (error && how == ZTRACE__DRAIN_AND_CLOSE && ztrace__can_keep_live(session))
        return error;
    ztrace__account(session, stream, encoder, carried, error);
    return 0;
}

/* One chunk, with the stream's lock. An error means that its blocks are still there. */
ZTRACE__SMALL int ztrace__drain_chunk(ztrace__session *session, ztrace__stream *stream, int how) {
    int index = ztrace__take_encoder(session, stream->identity.stream), error = 0;
    if (index < 0) {
        ztrace__report_failure(session, index);
        return index;
    }
    ztrace__encoder *encoder = ztrace__ready_encoder(session, index);
    ztrace__begin_chunk(encoder, &stream->progress);
    encoder->sieve.least = ztrace__ns_to_ticks(session, session->settings.min_duration);
    uint32_t full = ztrace__add_blocks(session, stream, encoder, how);
    if (encoder->position != stream->progress.position ||
        (how == ZTRACE__DRAIN_OPEN_ZONES && stream->progress.depth) ||
        (ZTRACE__SWAP(&stream->is_renamed, 0) && stream->progress.position))
        error = ztrace__write_stream_chunk(session, stream, encoder, how);
    ztrace__unlock(&ztrace__process->encoders[index].lock);
    if (!error)
        ztrace__free_oldest(session, stream, full);
    return error;
}

ZTRACE__SMALL int ztrace__belongs_to(const ztrace__stream *stream, const ztrace__session *session) {
    return ZTRACE__ACQUIRE(&stream->session) == session;
}

/* With the stream's lock. */
ZTRACE__SMALL int ztrace__has_work(const ztrace__session *session, const ztrace__stream *stream,
                                   int how) {
    uint32_t needed = how == ZTRACE__DRAIN_WHOLE_CHUNKS ? (uint32_t)ZTRACE__CHUNK_BLOCKS
                                                        : how == ZTRACE__DRAIN_FULL_BLOCKS;
    return ztrace__belongs_to(stream, session) && !stream->is_closed &&
           ZTRACE__LOAD(&stream->backlog) >= needed;
}

/* Before the history loses its oldest chunks, idle streams say again which zones they have open. */
ZTRACE__COLD void ztrace__trim_history(ztrace__session *session, uint64_t start) {
    ZTRACE__EACH_STREAM(stream) {
        if (!ztrace__belongs_to(stream, session) || !ztrace__try_lock(&stream->lock))
            continue;
        if (ztrace__has_work(session, stream, ZTRACE__DRAIN_OPEN_ZONES) && stream->progress.depth &&
            stream->last_chunk_at < start + ZTRACE__SPOOL_BYTES)
            ztrace__drain_chunk(session, stream, ZTRACE__DRAIN_OPEN_ZONES);
        ztrace__unlock(&stream->lock);
    }
    ztrace__take_lock(&session->output);
    if (!session->snapshots && session->is_flight)
        ztrace__trim_spool(session, &session->history, start);
    ztrace__unlock(&session->output);
}

/* Runs `work` with no chunk on its way. */
ZTRACE__COLD int ztrace__with_all_encoders(ztrace__session *session,
                                           int (*work)(ztrace__session *)) {
    unsigned count = ztrace__encoder_count(), held = 0;
    int error = -ETIMEDOUT;
    while (held < count &&
           ztrace__lock_unless_stuck(&ztrace__process->encoders[held].lock, session))
        held++;
    if (held == count && ztrace__lock_unless_stuck(&session->output, session)) {
        error = work(session);
        ztrace__unlock(&session->output);
    }
    while (held--)
        ztrace__unlock(&ztrace__process->encoders[held].lock);
    return error;
}

ZTRACE__SMALL int ztrace__rotate_if_due(ztrace__session *session) {
    return ztrace__is_time_to_rotate(session) && !ZTRACE__LOAD(&session->is_stopped)
               ? ztrace__rotate(session)
               : 0;
}

/* Keeps the history and the disk within their budgets. */
ZTRACE__COLD void ztrace__keep_in_bounds(ztrace__session *session) {
    if (!ztrace__lock_unless_stuck(&session->output, session))
        return;
    if (session->part)
        ztrace__remove_old_parts(session);
    int rotates = ztrace__is_time_to_rotate(session), error;
    uint64_t start = session->is_flight && !session->snapshots ? ztrace__history_start(session) : 0;
    int trims = start > session->history.start;
    ztrace__unlock(&session->output);
    if (trims)
        ztrace__trim_history(session, start);
    if (rotates && (error = ztrace__with_all_encoders(session, ztrace__rotate_if_due)) != 0)
        ztrace__report_failure(session, error);
}

/* Drains what the stream holds now, however fast more comes. Returns 0, or an error if some of that
 * is still there. */
ZTRACE__COLD int ztrace__drain(ztrace__session *session, ztrace__stream *stream, int how) {
    uint32_t backlog = ZTRACE__LOAD(&stream->backlog), chunks = backlog / ZTRACE__CHUNK_BLOCKS;
    int error = 0;
    chunks += how >= ZTRACE__DRAIN_ALL ||
              (how == ZTRACE__DRAIN_FULL_BLOCKS && backlog % ZTRACE__CHUNK_BLOCKS);
    for (; chunks && !error && ztrace__belongs_to(stream, session); chunks--) {
        if (!ztrace__lock_unless_stuck(&stream->lock, session))
            return -ETIMEDOUT;
        if (ztrace__has_work(session, stream, how)) {
            error = ztrace__drain_chunk(session, stream, how);
            stream->is_closed = how == ZTRACE__DRAIN_AND_CLOSE && (error || chunks == 1);
        }
        ztrace__unlock(&stream->lock);
        ztrace__keep_in_bounds(session);
    }
    return error;
}

/* One chunk, unless another thread is at it. Returns whether it made progress. */
ZTRACE__SMALL int ztrace__help_drain(ztrace__session *session, ztrace__stream *stream, int how) {
    if (!ztrace__belongs_to(stream, session) || !ztrace__try_lock(&stream->lock))
        return 0;
    int helped =
        ztrace__has_work(session, stream, how) && ztrace__drain_chunk(session, stream, how) == 0;
    ztrace__unlock(&stream->lock);
    ztrace__keep_in_bounds(session);
    return helped;
}

ZTRACE__SMALL int ztrace__drain_streams(ztrace__session *session, int how) {
    int error = 0;
    ZTRACE__EACH_STREAM(stream) {
        int result = ztrace__drain(session, stream, how);
        error = error ? error : result;
    }
    return error;
}

/* Past half the cap, blocks that idle threads hold are worth small chunks. */
ZTRACE__SMALL int ztrace__is_crowded(ztrace__session *session) {
    return ZTRACE__LOAD(&session->backlog) * 2 >= ZTRACE__LOAD(&session->backlog_cap);
}

#endif
