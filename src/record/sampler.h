/* Samples every thread's stack, and records what the scheduler did to it.
 *
 * The flush thread opens the kernel's events, in its own table of descriptors, and so they last as
 * long as it does. It was there before them, so it alone is not sampled. Any thread with the life
 * lock may collect the records; the flush thread never waits for that lock, whose holder may be
 * waiting for it to end. */
#ifndef ZTRACE__SAMPLER_H
#define ZTRACE__SAMPLER_H

#include "record/steer.h"

#define ZTRACE__LONGEST_NAP (25 * ZTRACE__MILLISECOND)

static struct {
    uint32_t said;        /* a bit for each source that was refused, and for the machine's facts */
    int keeps_off_stderr; /* `ztrace record` passes the notes on, once for all processes */
} ztrace__sampling;

ZTRACE__COLD int ztrace__is_first_time(unsigned bit) {
    int is_first = !(ztrace__sampling.said >> bit & 1);
    ztrace__sampling.said |= 1U << bit;
    return is_first;
}

#ifdef __linux__
#include "record/sampler_collect.h"

enum {
    ZTRACE__LEAST_RING = 64 << 10,
    ZTRACE__FREE_RING = 512 << 10,   /* what any user may lock for each CPU, */
    ZTRACE__LOCKED_MEMORY = 8 << 20, /* and most may on top of that */
    ZTRACE__LEAST_COPY = 8 << 10,
    ZTRACE__MOST_COPY = 32 << 10,
    ZTRACE__RINGS_A_SECOND = 40,
    ZTRACE__OPENING_ATTEMPTS = 8
};

ZTRACE__SMALL ztrace__text ztrace__counter_name(unsigned source) {
    ztrace__text names = ztrace__string(ZTRACE__COUNTER_NAMES), name = names;
    for (unsigned i = ZTRACE__FIRST_COUNTER; i <= source; i++)
        name = ztrace__take_item(&names, ',');
    return name;
}

ZTRACE__SMALL void ztrace__report_refusal(unsigned source, int error) {
    char text[256];
    ztrace__out out = ztrace__out_to(text, sizeof text - 1);
    ztrace__text name = ztrace__counter_name(source);
    ztrace__put_string(&out, source ? "cannot count " : "cannot sample");
    ztrace__put_bytes(&out, name.data, source ? name.size : 0);
    ztrace__put_string(&out, ": ");
    ztrace__put_string(&out, strerror(-error));
    ztrace__put_string(&out, source ? "; " : "; recording each thread's CPU time instead; ");
    ztrace__put_string(&out, ztrace__os_refusal(source, error));
    *out.at = 0;
    ztrace__note(text);
    if (ztrace__is_first_time(source) && !ztrace__sampling.keeps_off_stderr)
        ztrace__report("%s", text, 0);
}

ZTRACE__COLD void ztrace__close_sources(ztrace__sampler *sampler, uint32_t descriptors,
                                        uint32_t feeds) {
    ztrace__os_close_sources(sampler, descriptors);
    ztrace__os_release_feeds(sampler, feeds);
}

/* Returns 0 if smaller buffers are worth a try. Waits' details come only where they are allowed. */
ZTRACE__SMALL int ztrace__open_sources(ztrace__sampler *sampler, uint32_t wanted, uint32_t hz,
                                       uint32_t cpus) {
    for (unsigned source = 0; source < ZTRACE__SOURCES; source++) {
        uint32_t descriptors = sampler->descriptor_count, feeds = sampler->feed_count;
        int error = wanted >> source & 1 ? ztrace__os_open_source(sampler, source, hz, cpus) : 0;
        if (!error)
            continue;
        if (error == -ENOMEM && sampler->ring_size > ZTRACE__LEAST_RING)
            return 0;
        ztrace__close_sources(sampler, descriptors, feeds);
        if (source != ZTRACE__SWITCH_SOURCE && source != ZTRACE__WAKE_SOURCE)
            ztrace__report_refusal(source, error);
        if ((sampler->is_refused = !source) != 0)
            break;
    }
    return 1;
}

/* A copy of the stack is as large as lets a buffer last for a fortieth of a second. */
ZTRACE__SMALL void ztrace__size_copies(ztrace__sampler *sampler, uint32_t hz) {
    uint32_t size = sampler->ring_size * ZTRACE__RINGS_A_SECOND / hz & ~7U;
    size = ZTRACE__MIN(size, (uint32_t)ZTRACE__MOST_COPY);
    sampler->copy_size = ZTRACE__MAX(size, (uint32_t)ZTRACE__LEAST_COPY);
    uint64_t lasts = (uint64_t)(sampler->ring_size / sampler->copy_size) * (ZTRACE__SECOND / hz);
    sampler->longest_nap = (uint32_t)ZTRACE__MIN(lasts / 4, ZTRACE__LONGEST_NAP);
}

/* Another copy of the library may have got there first. */
ZTRACE__SMALL int ztrace__has_rival(const ztrace__sampler *sampler) {
    char buffer[ZTRACE__SYSTEM_NAME_SIZE];
    for (uint32_t i = 0; i < sampler->thread_count; i++)
        if (!ztrace__find_word(ztrace__os_thread_name(sampler->tids[i], buffer),
                               ZTRACE__SAMPLER_NAME))
            return 1;
    return 0;
}

/* A thread that is made meanwhile may inherit all of the events, some or none, so that starts over.
 */
ZTRACE__SMALL void ztrace__open_all(ztrace__sampler *sampler, uint32_t wanted, uint32_t hz,
                                    uint32_t cpus) {
    uint64_t threads = ztrace__os_list_threads(sampler);
    if (ztrace__has_rival(sampler)) {
        ztrace__note("another copy of ztrace in this process has the samples");
        return;
    }
    ztrace__os_settle_thread(ZTRACE__SAMPLER_NAME);
    ztrace__os_ask_for_prompt_turns();
    for (unsigned attempt = 1;; ztrace__close_sources(sampler, 0, 0)) {
        uint64_t before = threads;
        ztrace__size_copies(sampler, hz);
        if (!ztrace__open_sources(sampler, wanted, hz, cpus))
            sampler->ring_size /= 2;
        else if ((threads = ztrace__os_list_threads(sampler)) == before || sampler->is_refused ||
                 attempt++ == ZTRACE__OPENING_ATTEMPTS)
            return;
    }
}

ZTRACE__SMALL void ztrace__describe_machine(const ztrace__sampler *sampler, uint32_t cpus) {
    char text[128];
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__INFO_ENTRY);
    entry.texts[0] = ztrace__string("sampled");
    entry.texts[1] = ztrace__string(sampler->is_user_only ? "user time" : "user and kernel time");
    if (sampler->feed_count)
        ztrace__define(&entry);
    for (uint32_t cpu = 0; cpu < cpus; cpu++) {
        ztrace__out out = ztrace__out_to(text, sizeof text);
        ztrace__put_signed(&out, "cpu ", (int32_t)cpu);
        entry.texts[0] = ztrace__written(&out, text);
        ztrace__os_put_topology(&out, cpu);
        entry.texts[1] = ztrace__after(ztrace__written(&out, text), entry.texts[0].size);
        if (entry.texts[1].size)
            ztrace__define(&entry);
    }
}

ZTRACE__COLD void ztrace__start_sampler(ztrace__session *session, uint32_t hz) {
    ztrace__sampler *sampler = &session->sampler;
    uint32_t cpus = ztrace__os_cpu_limit();
    uint32_t wanted = (session->settings.counters + 1) * (1U << ZTRACE__FIRST_COUNTER) - 1;
    ztrace__entry site;
    for (unsigned source = ZTRACE__FIRST_COUNTER; wanted >> source; source++) {
        ztrace__new_entry(&site, ZTRACE__SITE_ENTRY);
        site.texts[0] = ztrace__counter_name(source);
        sampler->counter_sites[source] = wanted >> source & 1 ? ztrace__define_site(&site) : 0;
    }
    sampler->nap = (uint32_t)ZTRACE__MILLISECOND; /* it grows as far as the buffers allow */
    sampler->longest_nap = (uint32_t)ZTRACE__LONGEST_NAP;
    sampler->own_tid = ztrace__os_tid();
    sampler->is_refused = sampler->is_user_only = 0;
    sampler->collected_ns = sampler->load.ns = 0;
    for (sampler->ring_size = ZTRACE__FREE_RING;
         sampler->ring_size / ZTRACE__MOST_COPY * ZTRACE__RINGS_A_SECOND / 2 < hz &&
         sampler->ring_size * ZTRACE__MAX(cpus, 2U) < ZTRACE__LOCKED_MEMORY;)
        sampler->ring_size *= 2;
    ztrace__open_all(sampler, wanted, hz, cpus);
    if (ztrace__is_first_time(ZTRACE__SOURCES))
        ztrace__describe_machine(sampler, cpus);
    ZTRACE__RELEASE(&sampler->hz, hz);
}

ZTRACE__COLD void ztrace__halt_sampler(ztrace__session *session) {
    ztrace__sampler *sampler = &session->sampler;
    ztrace__os_close_sources(sampler, 0);
    ZTRACE__STORE(&sampler->hz_in_effect, 0U);
}

ZTRACE__COLD void ztrace__end_sampler(ztrace__session *session) {
    if (!ZTRACE__ACQUIRE(&session->sampler.hz))
        return;
    ztrace__collect(session, 1);
    ztrace__os_release_feeds(&session->sampler, 0);
    ZTRACE__RELEASE(&session->sampler.hz, 0U);
}

/* Collects, and follows a pause or a change of rate. Returns 0 if the life lock was not free. */
ZTRACE__SMALL int ztrace__update_sampler(ztrace__session *session, uint32_t hz, uint32_t wanted) {
    ztrace__sampler *sampler = &session->sampler;
    if (!ztrace__try_lock(&ztrace__process->life))
        return 0;
    if (hz != sampler->hz) {
        ztrace__halt_sampler(session);
        ztrace__end_sampler(session);
        ztrace__os_settle_thread("ztrace");
    } else if (wanted != sampler->hz_in_effect) {
        ztrace__os_enable_sources(wanted != 0);
    }
    ztrace__collect(session, 0);
    ztrace__unlock(&ztrace__process->life);
    return 1;
}

ZTRACE__COLD uint64_t ztrace__tend_sampler(ztrace__session *session) {
    ztrace__sampler *sampler = &session->sampler;
    uint32_t hz = (uint32_t)session->settings.sample_hz,
             wanted = ZTRACE__ORDERED_LOAD(&session->is_paused) ? 0 : hz;
    uint64_t idle = ztrace__os_monotonic() - ZTRACE__LOAD(&sampler->collected_ns);
    int is_due = hz != sampler->hz || wanted != sampler->hz_in_effect ||
                 (wanted && idle > ZTRACE__LOAD(&sampler->nap) / 2);
    if (sampler->hz && is_due && !ztrace__update_sampler(session, hz, wanted))
        return ZTRACE__MILLISECOND / 2;
    if (wanted && !sampler->hz)
        ztrace__start_sampler(session, hz);
    if (ZTRACE__SWAP(&sampler->hz_in_effect, wanted) != wanted)
        ztrace__os_wake(&sampler->hz_in_effect);
    if (wanted)
        return ZTRACE__LOAD(&sampler->nap);
    /* A resume that came while we were switching off found sampling on, and did not wake us. */
    return hz && !ZTRACE__ORDERED_LOAD(&session->is_paused) ? 0 : ZTRACE__LONGEST_NAP;
}

#else

ZTRACE__COLD uint64_t ztrace__tend_sampler(ztrace__session *session) {
    if (session->settings.sample_hz && ztrace__is_first_time(ZTRACE__CLOCK_SOURCE))
        ztrace__report("cannot sample on this system", NULL, 0);
    session->settings.sample_hz = 0;
    return ZTRACE__LONGEST_NAP;
}

ZTRACE__COLD void ztrace__collect(ztrace__session *session, int is_last) {
    (void)session, (void)is_last;
}

ZTRACE__COLD void ztrace__halt_sampler(ztrace__session *session) {
    (void)session;
}

ZTRACE__COLD void ztrace__end_sampler(ztrace__session *session) {
    (void)session;
}

#endif

ZTRACE__COLD void ztrace__await_sampler(ztrace__session *session) {
    uint32_t *word = &session->sampler.hz_in_effect;
    for (int turn = 0;
         turn < 100 && ZTRACE__LOAD(&session->settings.sample_hz) && !ZTRACE__ACQUIRE(word) &&
         !ZTRACE__LOAD(&session->is_paused) && ztrace__flusher_is_running();
         turn++) {
        ztrace__wake_flusher();
        ztrace__os_wait(word, 0, 10 * ZTRACE__MILLISECOND);
    }
    if (ZTRACE__LOAD(&session->settings.sample_hz) &&
        ZTRACE__LOAD(&session->settings.inline_flush) && ztrace__is_first_time(ZTRACE__SOURCES + 1))
        ztrace__report("cannot sample with ZTRACE_FLUSH=inline", NULL, 0);
    ztrace__print_reports();
}

/* The kernel's buffers go with the process. The caller has crashed, perhaps with the life lock or
 * on a small stack, so the flush thread does the work, and is given a second for it. */
ZTRACE__COLD void ztrace__await_last_samples(ztrace__session *session) {
    ztrace__sampler *sampler = &session->sampler;
    uint64_t began = ztrace__os_monotonic();
    while (ZTRACE__ACQUIRE(&sampler->hz_in_effect) &&
           ZTRACE__ACQUIRE(&sampler->collected_ns) < began &&
           ztrace__os_monotonic() - began < ZTRACE__SECOND) {
        ZTRACE__STORE(&sampler->nap, (uint32_t)ZTRACE__MILLISECOND / 10);
        ztrace__wake_flusher();
        ztrace__os_wait(&sampler->hz, ZTRACE__LOAD(&sampler->hz), ZTRACE__MILLISECOND / 4);
    }
}

/* A program that is to be sampled does not wait for its first event. */
ZTRACE__COLD void ztrace__sample_from_here(void) {
    ztrace__guard guard;
    if (!ztrace__enter_life(&guard, 1))
        return;
    if (ztrace__lasting.settings.sample_hz)
        ztrace__running_session();
    ztrace__leave_and_watch(&guard);
}

#include "record/os_linux_preloaded.h"

ZTRACE__SMALL void ztrace__sample_on_load(void) {

    ztrace__text rate = ztrace__trim(ztrace__string(ztrace__variable("ZTRACE_SAMPLE_HZ")));
    if (ztrace__meet_preloaded() && rate.size)
        ztrace__sample_from_here();
}

#endif
