/* The public functions that start, stop and steer recording. */
#ifndef ZTRACE__STEER_H
#define ZTRACE__STEER_H

#include "record/adopt.h"
#include "record/zone.h"

ZTRACE__SMALL void ztrace__leave_and_watch(const ztrace__guard *guard) {
    ztrace__session *session = ztrace__process->session;
    if (session && ztrace__needs_watching(session))
        ztrace__start_flusher(session);
    ztrace__leave_life(guard);
}

ZTRACE__SMALL int ztrace__start_as_told(const ztrace_config *config) {
    char directory[ZTRACE__PATH_SIZE];
    ztrace__session *session = ztrace__process->session;
    if (session && session->is_explicit && !session->is_stopped) {
        ztrace__report("ztrace_start: already recording to %s", session->trace.path, 0);
        return -EALREADY;
    }
    int is_first = !ztrace__lasting.is_stopped && !ztrace__process->is_forked;
    ztrace__os_directory(directory);
    ztrace__configure(config, directory);
    if (ztrace__lasting.settings.mode == ZTRACE__OFF_MODE || (session && session->is_stopped))
        ztrace__stop_session();
    if (ztrace__lasting.settings.mode == ZTRACE__OFF_MODE)
        return 0;
    int error = ztrace__process->session ? ztrace__adopt_session(ztrace__process->session)
                                         : ztrace__start_session(is_first);
    if (error)
        ztrace__stop_session();
    else
        ztrace__process->session->is_explicit = 1;
    return error;
}

ZTRACE__SMALL_API int ztrace_start(const ztrace_config *config) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 0))
        return -1;
    int error = ztrace__start_as_told(config);
    ztrace__leave_and_watch(&guard);
    return error ? -1 : 0;
}

ZTRACE__SMALL_API void ztrace_stop(void) {
    ztrace__guard guard;
    if (ztrace__enter_life(&guard, 0)) {
        ztrace__stop_session();
        ztrace__leave_life(&guard);
    }
}

/* Enters a guard and takes the tending lock of the running session, which a stop waits for. Other
 * threads can still begin to record. Returns NULL, outside any guard, if there is none. */
ZTRACE__COLD ztrace__session *ztrace__enter_session(ztrace__guard *guard, int may_start) {
    if (!ztrace__enter_life(guard, may_start))
        return NULL;
    ztrace__session *session =
        may_start || ztrace__process->session ? ztrace__running_session() : NULL;
    if (session) {
        ZTRACE__ADD(&session->users, 1U);
        ztrace__collect(session, 0);
    }
    ztrace__unlock(&ztrace__process->life);
    if (session && ztrace__lock_unless_stuck(&session->tending, session)) {
        if (!ZTRACE__LOAD(&session->is_stopped))
            return session;
        ztrace__unlock(&session->tending);
    }
    ztrace__release_session(session);
    ztrace__leave(guard);
    return NULL;
}

ZTRACE__COLD void ztrace__leave_session(const ztrace__guard *guard, ztrace__session *session) {
    ztrace__unlock(&session->tending);
    ztrace__print_reports();
    ztrace__release_session(session);
    ztrace__leave(guard);
}

ZTRACE__SMALL_API void ztrace_flush(void) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, 0);
    if (session) {
        ztrace__drain_streams(session, ZTRACE__DRAIN_ALL);
        ztrace__leave_session(&guard, session);
    }
}

ZTRACE__SMALL_API int ztrace_snapshot(const char *path) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, 1);
    if (!session)
        return -1;
    int error = ztrace__save_snapshot(session, ztrace__string(path), "snapshot", NULL);
    ztrace__leave_session(&guard, session);
    return error ? -1 : 0;
}

ZTRACE__SMALL void ztrace__pause_or_resume(int is_paused) {
    ztrace__guard guard;
    ztrace__session *session = ztrace__enter_session(&guard, 1);
    if (session) {
        ztrace__set_paused(session, is_paused);
        ztrace__await_sampler(session);
        ztrace__leave_session(&guard, session);
    }
}

ZTRACE__SMALL_API void ztrace_pause(void) {
    ztrace__pause_or_resume(1);
}

ZTRACE__SMALL_API void ztrace_resume(void) {
    ztrace__pause_or_resume(0);
}

ZTRACE__SMALL_API void ztrace_set_categories(const char *list) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return;
    if (!ztrace__parse_list(ZTRACE__CATEGORIES_LIST, ztrace__string(list)))
        ztrace__report("ztrace_set_categories: the list is too long", NULL, 0);
    ztrace__leave_life(&guard);
}

ZTRACE_API int ztrace_is_on(const char *category) {
    ztrace__stream *stream = ztrace__claim(ZTRACE__TO_RECORD);
    if (!stream)
        return 0;
    ztrace__unclaim(stream, 1);
    return !category || !*category || ztrace__category_is_on(ztrace__string(category));
}

/* With the life lock. */
ZTRACE__SMALL uint32_t ztrace__add_parameter(const char *name, uint32_t site, int32_t value,
                                             int32_t least, int32_t most) {
    uint32_t index = ztrace__lasting.parameter_count;
    ztrace__text kept =
        ztrace__cut(ztrace__string(name), sizeof ztrace__lasting.parameters[0].name - 1);
    if (index == ZTRACE__MAX_PARAMETERS) {
        ztrace__report("more than 256 parameters: '%s' will read as 0", name, 0);
        return 0;
    }
    memcpy(ztrace__lasting.parameters[index].name, kept.data, kept.size);
    ztrace__lasting.parameters[index].site = site;
    ztrace__lasting.parameters[index].value = value;
    ztrace__lasting.parameters[index].least = least;
    ztrace__lasting.parameters[index].most = most;
    ZTRACE__RELEASE(&ztrace__lasting.parameter_count, index + 1);
    if (ztrace__process->session && !ztrace__process->session->is_stopped)
        ztrace__announce_parameter(ztrace__process->session, index + 1);
    return index + 1;
}

ZTRACE__SMALL_API ztrace_parameter_id ztrace_parameter(const char *name, int32_t value,
                                                       int32_t least, int32_t most) {
    ztrace__guard guard;
    uint32_t site = ztrace_site(name, NULL, NULL, 0);
    if (!ztrace__enter_life(&guard, 0))
        return 0;
    uint32_t id = ztrace__find_parameter(ztrace__string(name));
    id = id ? id : ztrace__add_parameter(name, site, value, least, most);
    ztrace__leave_life(&guard);
    return id;
}

ZTRACE_API int32_t ztrace_parameter_value(ztrace_parameter_id parameter) {
    return parameter - 1 < ZTRACE__MAX_PARAMETERS
               ? ZTRACE__LOAD(&ztrace__lasting.parameters[parameter - 1].value)
               : 0;
}

#endif
