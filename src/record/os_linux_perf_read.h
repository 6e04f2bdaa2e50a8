/* Linux: takes records from perf's buffers. A copy of a stack is unwound where it lies, and goes no
 * further. */
#ifndef ZTRACE__OS_LINUX_PERF_READ_H
#define ZTRACE__OS_LINUX_PERF_READ_H

#include "format/kinds.h"
#include "record/os_linux_perf.h"

enum {
    ZTRACE__PERF_LOST = 2,
    ZTRACE__PERF_COMM = 3,
    ZTRACE__PERF_EXIT = 4,
    ZTRACE__PERF_THROTTLE = 5,
    ZTRACE__PERF_SAMPLE = 9,
    ZTRACE__PERF_SWITCH = 14,
    ZTRACE__PERF_SWITCH_OUT = 1 << 13,
    ZTRACE__PERF_PREEMPTED = 1 << 14,
    ZTRACE__PERF_ABI_64 = 2,
    ZTRACE__IN_INTERRUPT = 0x18 /* among a tracepoint's common flags */
};

#define ZTRACE__PERF_TYPE(header) ((uint32_t)(header))
#define ZTRACE__PERF_SIZE(header) ((uint32_t)((header) >> 48))

ZTRACE__INLINE uint64_t *ztrace__feed_word(const ztrace__feed *feed, uint32_t offset) {
    return &feed->words[(((uint32_t)feed->tail + offset) & (feed->size - 1)) / 8];
}

/* Sets next_ns: a sample has its time near its start, any other record at its end. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__peek_feed(ztrace__feed *feed) {
    feed->next_ns = UINT64_MAX;
    if (feed->tail == feed->head)
        return;
    uint64_t header = *ztrace__feed_word(feed, 0);
    feed->next_ns = *ztrace__feed_word(feed, ZTRACE__PERF_TYPE(header) == ZTRACE__PERF_SAMPLE
                                                 ? 24
                                                 : ZTRACE__PERF_SIZE(header) - 8);
}

ZTRACE__FN void ztrace__os_refresh_feed(ztrace__feed *feed) {
    feed->head = ZTRACE__ACQUIRE((ztrace__shared64 *)&feed->control[ZTRACE__PERF_HEAD]);
    ztrace__peek_feed(feed);
}

/* `user` is the registers' ABI, the registers, the copy's size, the copy, and how much is real. */
ZTRACE__FN uint32_t ztrace__unwind_sample(uint64_t *frames, uint64_t ip, const uint64_t *user) {
#if ZTRACE__PERF_REGISTER_MASK
    ztrace__registers start;
    (void)ip;
    if (*user++ != ZTRACE__PERF_ABI_64)
        return 0;
    for (unsigned i = 0; i < ZTRACE__REGISTERS; i++)
        start.value[(unsigned)ZTRACE__PERF_REGISTER(i)] = user[i];
    start.pc = user[ZTRACE__PERF_PC];
    start.known = ZTRACE__ALL_REGISTERS;
    start.exact = 1;
    user += ZTRACE__PERF_REGISTERS;
    return ztrace__unwind_copy(frames, ZTRACE__DEFAULT_FRAMES, &start, user + 1,
                               *user ? user[1 + *user / 8] : 0);
#else
    (void)user;
    frames[0] = ztrace__frame_in(ztrace__module_at((uintptr_t)ip, 1), (uintptr_t)ip);
    frames[1] = ZTRACE__FRAME_CUT;
    return 2;
#endif
}

ZTRACE__FN void ztrace__read_sample(ztrace__sampler *sampler, unsigned source,
                                    const uint64_t *words) {
    ztrace__kernel_record *record = &sampler->record;
    const uint64_t *rest = words + 5;
    const uint8_t *raw = (const uint8_t *)rest + 4;
    uint32_t other;
    record->kind = source ? ZTRACE__COUNTED : ZTRACE__SAMPLE;
    record->values[0] = words[4];
    if (source == ZTRACE__WAKE_SOURCE) {
        record->kind = ZTRACE__WAKE;
        record->values[0] = raw[2] & ZTRACE__IN_INTERRUPT ? 0 : record->tid;
        memcpy(&record->tid, raw + sampler->offsets[1], sizeof record->tid);
        return;
    }
    if (source == ZTRACE__SWITCH_SOURCE)
        record->kind = ZTRACE__RECORD_LEAVING;
    if (source == ZTRACE__SWITCH_SOURCE && sampler->offsets[0]) {
        memcpy(&other, raw + sampler->offsets[0], sizeof other);
        record->values[2] = other;
        if (sampler->offsets[2])
            memcpy(record->name, raw + sampler->offsets[2], sizeof record->name);
        rest += ((uint32_t)*rest + 4) / 8;
    }
    record->frame_count = ztrace__unwind_sample(record->frames, words[1], rest);
}

ZTRACE__FN void ztrace__read_record(ztrace__sampler *sampler, const ztrace__feed *feed,
                                    const uint64_t *words, uint32_t pid) {
    ztrace__kernel_record *record = &sampler->record;
    uint32_t type = ZTRACE__PERF_TYPE(*words), count = ZTRACE__PERF_SIZE(*words) / 8;
    uint64_t who = words[type == ZTRACE__PERF_SAMPLE ? 2
                         : type == ZTRACE__PERF_COMM ? 1
                                                     : count - 2];
    memset(record, 0, offsetof(ztrace__kernel_record, frames));
    record->kind = ZTRACE__RECORD_IGNORED;
    record->tid = (uint32_t)(who >> 32);
    record->values[1] = feed->cpu;
    if (type == ZTRACE__PERF_LOST) {
        record->kind = ZTRACE__DROPPED;
        record->values[0] = words[2];
    } else if (type == ZTRACE__PERF_THROTTLE) {
        record->kind = ZTRACE__RECORD_THROTTLED;
    } else if ((uint32_t)who != pid && feed->source != ZTRACE__WAKE_SOURCE) {
        return;
    } else if (type == ZTRACE__PERF_SAMPLE) {
        ztrace__read_sample(sampler, feed->source, words);
    } else if (type == ZTRACE__PERF_SWITCH) {
        record->kind =
            *words >> 32 & ZTRACE__PERF_SWITCH_OUT ? ZTRACE__SWITCH_OUT : ZTRACE__SWITCH_IN;
        record->values[0] = feed->cpu;
        record->values[1] = (*words >> 32 & ZTRACE__PERF_PREEMPTED) != 0;
    } else if (type == ZTRACE__PERF_COMM) {
        record->kind = ZTRACE__RECORD_RENAMED;
        memcpy(record->name, words + 2, count > 5 ? 16 : 8);
    } else if (type == ZTRACE__PERF_EXIT) {
        record->kind = ZTRACE__RECORD_EXITED;
    }
}

/* Moves the feed's next record to sampler->record. */
ZTRACE__FN void ztrace__os_take_record(ztrace__sampler *sampler, ztrace__feed *feed, uint32_t pid) {
    const uint64_t *words = ztrace__feed_word(feed, 0);
    uint32_t size = ZTRACE__PERF_SIZE(*words);
    size_t before_end = feed->size - (size_t)(words - feed->words) * 8;
    if (size > before_end) {
        memcpy(sampler->scratch, words, before_end);
        memcpy(sampler->scratch + before_end / 8, feed->words, size - before_end);
        words = sampler->scratch;
    }
    ztrace__read_record(sampler, feed, words, pid);
    feed->tail += size;
    ZTRACE__RELEASE((ztrace__shared64 *)&feed->control[ZTRACE__PERF_TAIL], feed->tail);
    ztrace__peek_feed(feed);
}

#endif
