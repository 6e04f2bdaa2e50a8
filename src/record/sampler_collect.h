/* Turns the kernel's records into events, on a stream for each thread. With the life lock. */
#ifndef ZTRACE__SAMPLER_COLLECT_H
#define ZTRACE__SAMPLER_COLLECT_H

#include "record/define.h"
#include "record/os_linux_perf_read.h"

#define ZTRACE__LOAD_INTERVAL (100 * ZTRACE__MILLISECOND)

/* A kernel stream unwinds nothing itself, so this lives in its room for frames. */
typedef struct ztrace__sampled_thread {
    uint64_t cpu_time, is_blocked, is_leaving;
    ztrace__kernel_record leaving;
} ztrace__sampled_thread;

ZTRACE__INLINE ztrace__sampled_thread *ztrace__sampled(ztrace__stream *stream) {
    return (ztrace__sampled_thread *)(void *)stream->frames;
}

/* Where the thread's stream is linked, or would be. */
ZTRACE__COLD ztrace__stream **ztrace__thread_link(ztrace__sampler *sampler, uint32_t tid) {
    ztrace__stream **link = &sampler->threads[tid % ZTRACE__THREAD_BUCKETS];
    while (*link && (*link)->identity.tid != tid)
        link = &(*link)->next_free;
    return link;
}

ZTRACE__COLD ztrace__stream *ztrace__kernel_stream(ztrace__session *session, uint32_t tid) {
    char buffer[ZTRACE__SYSTEM_NAME_SIZE];
    ztrace__stream **link = ztrace__thread_link(&session->sampler, tid);
    if (*link || !(*link = ztrace__new_stream(ZTRACE__KERNEL_STREAM, tid)))
        return *link;
    ztrace__text name = ztrace__os_thread_name(tid, buffer);
    (*link)->next_free = NULL;
    memset((*link)->frames, 0, offsetof(ztrace__sampled_thread, leaving));
    ztrace__set_name(*link, name.size ? name : ztrace__os_program_name());
    ztrace__attach(*link, session);
    return *link;
}

/* `details` gives the values, and the stack and name if the code has them. */
ZTRACE__COLD void ztrace__put_for(ztrace__stream *stream, uint64_t code,
                                  const ztrace__kernel_record *details, uint64_t ticks) {
    ztrace__full_event event = ztrace__event_of(code, details->values);
    event.ticks = ticks;
    event.record.frames = details->frames;
    event.record.frame_count = details->frame_count;
    if (code & ZTRACE__WITH_TEXT)
        event.record.text = ztrace__string((const char *)details->name);
    stream->epoch = ZTRACE__ORDERED_LOAD(&stream->session->epoch);
    ztrace__put_event(stream, &event, 0);
}

ZTRACE__COLD void ztrace__let_go(ztrace__stream **link) {
    ztrace__stream *stream = *link;
    *link = stream->next_free;
    ztrace__retire(stream);
}

/* Of a blocked thread it is the stack that matters; of a preempted one, who came next. */
ZTRACE__FN void ztrace__put_switch_out(ztrace__stream *stream, ztrace__kernel_record *record,
                                       uint64_t ticks) {
    ztrace__sampled_thread *thread = ztrace__sampled(stream);
    uint64_t code = ZTRACE__CODE(ZTRACE__SWITCH_OUT, 0, 2);
    thread->is_blocked = !record->values[1];
    if (thread->is_leaving) {
        memcpy(thread->leaving.values, record->values, 2 * sizeof(uint64_t));
        record = &thread->leaving;
        code = thread->is_blocked ? code | ZTRACE__WITH_STACK
                                  : ZTRACE__CODE(ZTRACE__SWITCH_OUT, 0, 3) | ZTRACE__WITH_TEXT;
    }
    thread->is_leaving = 0;
    ztrace__put_for(stream, code, record, ticks);
}

ZTRACE__FN void ztrace__put_thread_record(ztrace__stream *stream, ztrace__kernel_record *record,
                                          uint32_t site, uint64_t ticks) {
    ztrace__sampled_thread *thread = ztrace__sampled(stream);
    uint64_t code = ZTRACE__CODE(record->kind, site, 1);
    if (record->kind == ZTRACE__RECORD_RENAMED) {
        ztrace__rename(stream, ztrace__string((const char *)record->name));
    } else if (record->kind == ZTRACE__RECORD_LEAVING) {
        thread->is_leaving = 1;
        memcpy(&thread->leaving, record,
               offsetof(ztrace__kernel_record, frames) + record->frame_count * sizeof(uint64_t));
    } else if (record->kind == ZTRACE__SWITCH_OUT) {
        ztrace__put_switch_out(stream, record, ticks);
    } else if (record->kind != ZTRACE__WAKE || thread->is_blocked) { /* a wake can come twice */
        thread->is_blocked = thread->is_leaving = 0;
        if (record->kind == ZTRACE__SAMPLE || record->kind == ZTRACE__COUNTED)
            code = ZTRACE__CODE(record->kind, site, 2) | ZTRACE__WITH_STACK;
        ztrace__put_for(stream, code, record, ticks);
    }
}

ZTRACE__FN void ztrace__put_loss(ztrace__session *session, unsigned source) {
    if (source == ZTRACE__SWITCH_SOURCE || source == ZTRACE__WAKE_SOURCE) {
        ztrace__note("threads switched so often that some waits lack a stack or a waker");
        return;
    }
    ztrace__note("the kernel's buffer overflowed: lower ZTRACE_SAMPLE_HZ");
    ztrace__count_dropped(session, session->sampler.record.values[0]);
    ztrace__announce(session, ZTRACE__CODE(ZTRACE__DROPPED, 0, 1), session->sampler.record.values);
}

ZTRACE__FN void ztrace__put_record(ztrace__session *session, unsigned source, uint64_t ticks) {
    ztrace__sampler *sampler = &session->sampler;
    ztrace__kernel_record *record = &sampler->record;
    ztrace__stream **link = ztrace__thread_link(sampler, record->tid), *stream = *link;
    if (record->kind == ZTRACE__DROPPED) {
        ztrace__put_loss(session, source);
    } else if (record->kind == ZTRACE__RECORD_THROTTLED) {
        ztrace__note("the kernel took fewer samples: see kernel.perf_event_max_sample_rate");
    } else if (record->kind == ZTRACE__RECORD_EXITED) {
        if (stream)
            ztrace__let_go(link);
    } else if (record->kind != ZTRACE__RECORD_IGNORED &&
               (stream || (record->kind != ZTRACE__WAKE &&
                           (stream = ztrace__kernel_stream(session, record->tid)) != NULL))) {
        ztrace__put_thread_record(stream, record, sampler->counter_sites[source], ticks);
    }
}

/* Merges the feeds by time. A thread's record on one CPU is in its buffer before the thread runs on
 * the next, so all up to a time that was read before the buffers' heads come in order. */
ZTRACE__FN void ztrace__collect_records(ztrace__session *session, uint64_t until_ns,
                                        uint64_t until_ticks) {
    ztrace__sampler *sampler = &session->sampler;
    ztrace__feed *end = sampler->feeds + sampler->feed_count;
    uint32_t nap = ZTRACE__MIN(sampler->nap + sampler->nap / 2, sampler->longest_nap);
    for (ztrace__feed *feed = sampler->feeds; feed < end; feed++) {
        ztrace__os_refresh_feed(feed);
        /* A full buffer stops the copying of stacks, which would cost more than a switch does. */
        uint32_t least = (feed->source == ZTRACE__SWITCH_SOURCE ? 10U : 1U) * 500000;
        if (feed->head - feed->tail > feed->size / 3)
            nap = ZTRACE__MIN(nap, ZTRACE__MAX(sampler->nap / 2, least));
    }
    ZTRACE__STORE(&sampler->nap, nap);
    for (;;) {
        ztrace__feed *first = sampler->feeds;
        for (ztrace__feed *feed = first + 1; feed < end; feed++)
            first = feed->next_ns < first->next_ns ? feed : first;
        if (first == end || first->next_ns > until_ns)
            return;
        uint64_t ticks = ztrace__ticks_at(session, first->next_ns);
        ztrace__os_take_record(sampler, first, ztrace__process->pid);
        if (ticks <= until_ticks)
            ztrace__put_record(session, first->source, ticks);
    }
}

/* Returns whether the thread is still watched. */
ZTRACE__COLD int ztrace__visit_thread(ztrace__sampler *sampler, ztrace__stream *stream,
                                      uint64_t ticks, int is_over) {
    uint64_t last = ztrace__sampled(stream)->cpu_time;
    uint64_t time = is_over ? 0 : ztrace__os_cpu_time(stream->identity.tid);
    sampler->record.values[0] = time - last;
    if (!sampler->is_refused || (time > last && sampler->collected_ns))
        ztrace__put_for(stream,
                        sampler->is_refused ? ZTRACE__CODE(ZTRACE__CPU_TIME, 0, 1)
                                            : ZTRACE__CODE(ZTRACE__UNWATCHED, 0, 0),
                        &sampler->record, ticks);
    ztrace__sampled(stream)->cpu_time = time;
    return time != 0;
}

/* With `is_over` each thread's record ends. Otherwise it is in place of samples and switches. */
ZTRACE__COLD void ztrace__visit_threads(ztrace__sampler *sampler, uint64_t ticks, int is_over) {
    for (size_t bucket = 0; bucket < ZTRACE__THREAD_BUCKETS; bucket++) {
        for (ztrace__stream **link = &sampler->threads[bucket]; *link;) {
            if (ztrace__visit_thread(sampler, *link, ticks, is_over))
                link = &(*link)->next_free;
            else
                ztrace__let_go(link);
        }
    }
}

ZTRACE__COLD void ztrace__plot(ztrace__session *session, const char *name, uint64_t unit,
                               uint64_t value) {
    ztrace__source source = {name, NULL, NULL, NULL, 0, unit};
    ztrace__announce(session, ZTRACE__CODE(ZTRACE__PLOT, ztrace__define_source(&source), 1),
                     &value);
}

ZTRACE__COLD void ztrace__plot_load(ztrace__session *session) {
    ztrace__machine_load before = session->sampler.load, *now = &session->sampler.load;
    ztrace__os_read_load(now);
    ztrace__plot(session, "resident memory", ZTRACE_BYTES, now->resident);
    if (before.ns && now->ns > before.ns + ZTRACE__MILLISECOND)
        ztrace__plot(session, "process CPU", ZTRACE_PERCENT,
                     (now->process_ns - before.process_ns) * 100 / (now->ns - before.ns));
    if (before.ns && now->all > before.all)
        ztrace__plot(session, "system CPU", ZTRACE_PERCENT,
                     (now->busy - before.busy) * 100 / (now->all - before.all));
}

ZTRACE__COLD void ztrace__collect(ztrace__session *session, int is_last) {
    ztrace__sampler *sampler = &session->sampler;
    if (!ZTRACE__ACQUIRE(&sampler->hz))
        return;
    ztrace__reading now = ztrace__read_clock(session);
    int is_paused = ZTRACE__ORDERED_LOAD(&session->is_paused);
    uint64_t until = is_paused ? ZTRACE__LOAD(&session->paused_at) : UINT64_MAX;
    ztrace__collect_records(session, now.ns, until);
    if (sampler->is_refused && !is_paused) {
        ztrace__os_list_threads(sampler);
        for (uint32_t i = 0; i < sampler->thread_count; i++)
            ztrace__kernel_stream(session, sampler->tids[i]);
        ztrace__visit_threads(sampler, now.ticks, 0);
    }
    if (is_paused || is_last)
        ztrace__visit_threads(sampler, ZTRACE__MIN(until, now.ticks), 1);
    if (is_paused)
        sampler->load.ns = 0;
    else if (is_last || now.ns - sampler->load.ns >= ZTRACE__LOAD_INTERVAL)
        ztrace__plot_load(session);
    ztrace__save_definitions(session);
    ZTRACE__RELEASE(&sampler->collected_ns, is_paused ? 0 : now.ns);
}

#endif
