/* Starts and stops a session. Inside a guard, with the life lock. */
#ifndef ZTRACE__SESSION_H
#define ZTRACE__SESSION_H

#include "record/flusher.h"

/* A first ztrace_start does this while other threads record. */
ZTRACE__SMALL void ztrace__apply_settings(ztrace__session *session) {
    const ztrace__settings *settings = &ztrace__lasting.settings;
    for (size_t i = 0; i < offsetof(ztrace__settings, file); i++)
        ZTRACE__STORE((uint8_t *)&session->settings + i, ((const uint8_t *)settings)[i]);
    memcpy(session->settings.file, settings->file, strlen(settings->file) + 1);
    memcpy(session->settings.live_dir, settings->live_dir, strlen(settings->live_dir) + 1);
    ZTRACE__STORE(&session->backlog_cap,
                  (uint32_t)ZTRACE__MIN(settings->buffer / ZTRACE__BLOCK_SIZE,
                                        (uint64_t)ZTRACE__MAX_BLOCKS / 2));
    ZTRACE__STORE(&session->is_flight,
                  settings->mode == ZTRACE__FLIGHT_MODE ||
                      (settings->mode == ZTRACE__IDLE_MODE && settings->keeps));
    if (settings->max_size)
        session->settings.keep_bytes = ZTRACE__MIN(settings->keep_bytes, settings->max_size);
}

ZTRACE__SMALL int ztrace__open_session(ztrace__session *session) {
    ztrace__start_clock(session);
    session->run = (uint32_t)ztrace__mix(ztrace__mix(session->start_wall, ztrace__process->pid),
                                         session->start_ticks ^ (uintptr_t)session);
    session->trace.descriptors = ztrace__lasting.trace_descriptors;
    session->live.descriptors = ztrace__lasting.live_descriptors;
    session->last_part.descriptors = session->part_descriptors;
    int error =
        ztrace__create_trace(&session->trace, session->settings.file, (char *)session->scratch);
    if (error < 0)
        return error;
    if (!(error = ztrace__open_pool(session))) {
        ztrace__anchor_clock(session);
        error = ztrace__begin_trace(session);
    }
    if (error) {
        ztrace__close_pool(session, 0);
        ztrace__remove_file(&session->trace);
    }
    return error;
}

ZTRACE__SMALL void ztrace__give_voice(ztrace__session *session) {
    ztrace__process_state *process = ztrace__process;
    ztrace__stream *voice =
        process->voice ? process->voice : ztrace__new_stream(ZTRACE__THREAD_STREAM, 0);
    if (!voice)
        return;
    ztrace__take_lock(&process->voice_lock);
    process->voice = voice;
    ztrace__set_name(voice, ztrace__string("ztrace"));
    ztrace__attach(voice, session);
    ztrace__unlock(&process->voice_lock);
}

/* Returns 0, or an error that it has reported. */
ZTRACE__COLD int ztrace__start_session(int saw_the_start) {
    ztrace__session *session = (ztrace__session *)ztrace__os_reserve_unforked(sizeof *session);
    /* Without an encoder, not even the count of what is dropped could be kept. */
    int error = session ? ztrace__take_encoder(NULL, 0) : -ENOMEM;
    if (session)
        session->users = 1;
    if (error >= 0) {
        ztrace__unlock(&ztrace__process->encoders[error].lock);
        session->reserve = ztrace__process->reserve;
        ztrace__apply_settings(session);
        error = ztrace__open_session(session);
    }
    if (error) {
        ztrace__report(error == -ENXIO ? "nobody reads the pipe %s; not tracing"
                                       : "cannot create %s: %e; not tracing",
                       session && session->trace.path[0] ? session->trace.path : "a trace", error);
        ztrace__release_session(session);
        return error;
    }
    session->is_paused = ztrace__lasting.is_paused;
    session->was_ever_on = !session->is_paused;
    session->saw_the_start = saw_the_start && !session->is_paused;
    ztrace__new_epoch(session);
    ztrace__give_voice(session);
    if (!session->is_paused)
        ztrace__restate(session);
    ztrace__os_watch_crashes(1);
    ZTRACE__RELEASE(&ztrace__process->session, session);
    ZTRACE__STORE(&ztrace__lasting.is_stopped, 0);
    ZTRACE__SWAP(&ztrace__off, 0);
    return 0;
}

/* Moves the flight recorder's history into the trace, where later chunks then go too. */
ZTRACE__SMALL int ztrace__land_flight(ztrace__session *session) {
    if (!session->is_flight)
        return 0;
    int error = ztrace__write_definitions(session);
    error = error ? error : ztrace__append_spool(&session->trace, session, &session->definitions);
    error = error ? error : ztrace__append_spool(&session->trace, session, &session->history);
    if (error)
        return error;
    ztrace__trim_spool(session, &session->definitions, session->definitions.end);
    ztrace__trim_spool(session, &session->history, session->history.end);
    memset(&session->definitions, 0, sizeof session->definitions);
    memset(&session->history, 0, sizeof session->history);
    ZTRACE__STORE(&session->is_flight, 0);
    return 0;
}

/* With the output lock. */
ZTRACE__SMALL int ztrace__end_trace(ztrace__session *session) {
    int error = ztrace__land_flight(session);
    error = error ? error : ztrace__write_definitions(session);
    if (error && ztrace__can_keep_live(session))
        return error;
    error = ztrace__write_end(session, &session->trace, ZTRACE__ENDED_CLEANLY, session->scratch);
    /* The live file then stays for its count alone: its events are written, or counted as dropped.
     */
    if (error) {
        ztrace__take_lock(&session->growth);
        for (uint32_t i = 1; i < session->block_count; i++)
            ZTRACE__STORE(&session->slots[i].block->header.stream, 0U);
        ztrace__unlock(&session->growth);
    }
    return error;
}

/* Threads that are still there may have been renamed since they last looked. */
ZTRACE__SMALL void ztrace__read_system_names(ztrace__session *session) {
    ZTRACE__EACH_STREAM(stream) {
        char buffer[ZTRACE__SYSTEM_NAME_SIZE];
        if (!ztrace__belongs_to(stream, session) || !ztrace__follows_system_name(stream))
            continue;
        ztrace__text name = ztrace__os_thread_name(stream->identity.tid, buffer);
        if (name.size)
            ztrace__set_name(stream, name);
    }
}

/* If the trace cannot be finished, the live file stays: it has the rest. */
ZTRACE__COLD int ztrace__finish_session(ztrace__session *session) {
    ZTRACE__SWAP(&session->is_stopped, 1);
    ztrace__new_epoch(session);
    ztrace__end_flusher(session);
    ztrace__read_system_names(session);
    if (ztrace__lock_unless_stuck(&session->tending, session)) {
        ztrace__save_triggered(session, UINT64_MAX);
        ztrace__unlock(&session->tending);
    }
    int error = ztrace__drain_streams(session, ZTRACE__DRAIN_AND_CLOSE);
    error = error ? error : ztrace__with_all_encoders(session, ztrace__end_trace);
    if (error)
        ztrace__report_failure(session, error);
    ztrace__close_pool(session, error && session->trace.status.is_regular);
    if (!ztrace__output_is_stuck(session)) {
        if (!session->was_ever_on)
            ztrace__remove_file(&session->trace);
        ztrace__close_file(&session->trace);
    }
    ztrace__os_watch_crashes(0);
    ztrace__print_reports();
    return error;
}

ZTRACE__SMALL void ztrace__switch_off(void) {
    ZTRACE__STORE(&ztrace__lasting.is_stopped, 1);
    ZTRACE__SWAP(&ztrace__off, 1);
}

ZTRACE__COLD void ztrace__stop_session(void) {
    ztrace__session *session = ztrace__process->session;
    ztrace__switch_off();
    if (!session)
        return;
    if (!session->is_stopped)
        ztrace__finish_session(session);
    ztrace__switch_off(); /* the flush thread may have switched it on again as it went */
    ZTRACE__RELEASE(&ztrace__process->session, (ztrace__session *)NULL);
    ZTRACE__STORE(&ztrace__process->survivor, (ztrace__stream *)NULL);
    ztrace__release_session(session);
}

#endif
