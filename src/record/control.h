/* Answers `ztrace control`, whose commands come through the live file's mailbox (format/live.h).
 * Nothing there is trusted: the text is copied, and then parsed like a setting. */
#ifndef ZTRACE__CONTROL_H
#define ZTRACE__CONTROL_H

#include "record/trigger.h"

enum {
    ZTRACE__FLUSHER_ABSENT,
    ZTRACE__FLUSHER_RUNNING
};

/* A paused program can skip all its checks only while the flush thread listens for the resume. */
ZTRACE__SMALL void ztrace__update_switch(ztrace__session *session) {
    int is_off;
    do {
        is_off = ZTRACE__ORDERED_LOAD(&session->is_paused) &&
                 ZTRACE__ORDERED_LOAD(&ztrace__process->flusher.state) == ZTRACE__FLUSHER_RUNNING;
        if (ZTRACE__ORDERED_LOAD(&session->is_stopped))
            return;
        ZTRACE__SWAP(&ztrace__off, is_off);
    } while (is_off && !ZTRACE__ORDERED_LOAD(&session->is_paused));
}

/* With the tending lock. */
ZTRACE__COLD void ztrace__set_paused(ztrace__session *session, int is_paused) {
    if (ZTRACE__LOAD(&session->is_paused) == is_paused)
        return;
    if (is_paused)
        ZTRACE__STORE(&session->paused_at, ztrace__read_clock(session).ticks);
    else
        ztrace__forget_watched(session);
    if (!is_paused && session->was_ever_on)
        ztrace__announce(session, ZTRACE__CODE(ZTRACE__RESUMED, 0, 0), NULL);
    ZTRACE__STORE(&session->saw_the_start, 0);
    session->was_ever_on = 1;
    ZTRACE__SWAP(&session->is_paused, is_paused);
    ztrace__lasting.is_paused = is_paused;
    if (is_paused)
        ztrace__new_epoch(session);
    ztrace__update_switch(session);
    if (!is_paused) {
        ztrace__restate(session);
        ztrace__save_definitions(session);
    }
}

ZTRACE__SMALL void ztrace__put_signed(ztrace__out *out, const char *before, int32_t value) {
    ztrace__put_string(out, before);
    ztrace__put_string(out, value < 0 ? "-" : "");
    ztrace__put_decimal(out, (uint64_t)(value < 0 ? -(int64_t)value : value), 1);
}

/* A line for each thing, with tabs between its fields. */
ZTRACE__SMALL void ztrace__put_status(ztrace__session *session, ztrace__out *reply) {
    ztrace__put_string(reply, ZTRACE__LOAD(&session->is_paused) ? "recording\tno\nmode\t"
                                                                : "recording\tyes\nmode\t");
    ztrace__put_string(reply, session->is_flight ? "flight\ncategories\t" : "stream\ncategories\t");
    ztrace__put_printable(reply, ztrace__cut(ztrace__list(ZTRACE__CATEGORIES_LIST), 1024));
    ztrace__put_signed(reply, "\nsample-hz\t", (int32_t)session->settings.sample_hz);
    for (uint32_t i = 0; i < ZTRACE__ACQUIRE(&ztrace__lasting.parameter_count); i++) {
        ztrace__put_string(reply, "\nparameter\t");
        ztrace__put_printable(reply, ztrace__string(ztrace__lasting.parameters[i].name));
        ztrace__put_signed(reply, "\t", ZTRACE__LOAD(&ztrace__lasting.parameters[i].value));
        ztrace__put_signed(reply, "\t", ztrace__lasting.parameters[i].least);
        ztrace__put_signed(reply, "\t", ztrace__lasting.parameters[i].most);
    }
}

/* These return why they refuse, or NULL. */
ZTRACE__SMALL const char *ztrace__obey_set(ztrace__session *session, ztrace__text argument) {
    uint32_t id = ztrace__find_parameter(ztrace__take_item(&argument, '='));
    size_t is_negative = argument.size && argument.data[0] == '-';
    uint64_t size;
    if (!id)
        return "the program has declared no such parameter";
    if (!ztrace__parse_count(ztrace__after(argument, is_negative), &size))
        return "the value is not a whole number";
    if (size > UINT32_MAX ||
        !ztrace__set_parameter(session, id, is_negative ? -(int64_t)size : (int64_t)size))
        return "the value is outside the parameter's bounds";
    return NULL;
}

ZTRACE__SMALL const char *ztrace__obey(ztrace__session *session, ztrace__text argument,
                                       ztrace__out *reply) {
    enum {
        ZTRACE__START,
        ZTRACE__STOP,
        ZTRACE__SNAPSHOT,
        ZTRACE__CATEGORIES,
        ZTRACE__RATE,
        ZTRACE__SET,
        ZTRACE__STATUS
    };
    int error, command = ztrace__find_word(ztrace__take_item(&argument, ' '),
                                           "start,stop,snapshot,categories,sample-hz,set,status");
    switch (command) {
    case ZTRACE__START:
    case ZTRACE__STOP:
        ztrace__set_paused(session, command == ZTRACE__STOP);
        return NULL;
    case ZTRACE__SNAPSHOT:
        if (memchr(argument.data, 0, argument.size) ||
            (argument.size && ztrace__os_is_privileged()))
            return "the program may not write to that path";
        error = ztrace__save_snapshot(session, argument, "snapshot", reply);
        return error ? strerror(-error) : NULL;
    case ZTRACE__CATEGORIES:
        return ztrace__parse_list(ZTRACE__CATEGORIES_LIST, argument) ? NULL
                                                                     : "the list is too long";
    case ZTRACE__RATE:
        return ztrace__parse_sample_rate(argument, &session->settings.sample_hz)
                   ? NULL
                   : "not a rate such as 1000, up to 100kHz";
    case ZTRACE__SET:
        return ztrace__obey_set(session, argument);
    case ZTRACE__STATUS:
        return NULL;
    default:
        return "the program does not know that command";
    }
}

ZTRACE__SMALL int ztrace__has_mail(ztrace__session *session) {
    return ZTRACE__ACQUIRE(&session->header->mailbox.asked) != ZTRACE__LOAD(&session->answered);
}

ZTRACE__COLD void ztrace__answer_mail(ztrace__session *session) {
    ztrace__mailbox *mailbox = &session->header->mailbox;
    uint32_t asked = ZTRACE__ACQUIRE(&mailbox->asked), size = ZTRACE__LOAD(&mailbox->size);
    const char *refusal = "the command is too long";
    ZTRACE__STORE(&mailbox->taken, asked);
    ztrace__out reply = ztrace__out_to(mailbox->text, sizeof mailbox->text);
    if (size <= sizeof session->command) {
        memcpy(session->command, mailbox->text, size);
        refusal =
            ztrace__obey(session, ztrace__trim(ztrace__text_of(session->command, size)), &reply);
    }
    if (refusal)
        ztrace__put_string(&reply, refusal);
    else if (!ztrace__written(&reply, mailbox->text).size)
        ztrace__put_status(session, &reply);
    mailbox->refused = refusal != NULL;
    mailbox->size = (uint32_t)ztrace__written(&reply, mailbox->text).size;
    ZTRACE__STORE(&session->answered, asked);
    ZTRACE__RELEASE(&mailbox->answered, asked);
}

/* What is done now and then, by the flush thread or failing that by a recording one. */
ZTRACE__COLD void ztrace__tend(ztrace__session *session) {
    if (!ztrace__try_lock(&session->tending))
        return;
    if (!ZTRACE__LOAD(&session->is_stopped)) {
        uint64_t now = ztrace__os_monotonic();
        if (ztrace__has_mail(session))
            ztrace__answer_mail(session);
        if (session->settings.trigger_count && !ZTRACE__LOAD(&session->is_paused) &&
            now - session->checked_ns > 15 * ZTRACE__MILLISECOND) {
            session->checked_ns = now;
            ztrace__check_hangs(session);
        }
        ztrace__save_triggered(session, now);
        ztrace__restate_if_due(session);
        if (session->is_unmapped && !session->is_flight &&
            now - session->flushed_ns > ZTRACE__SECOND) {
            session->flushed_ns = now;
            ztrace__drain_streams(session, ZTRACE__DRAIN_ALL);
        }
    }
    ztrace__unlock(&session->tending);
}

#endif
