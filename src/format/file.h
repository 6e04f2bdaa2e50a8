/* The trace file: a header, then chunks. A chunk has a frame, a head of entries that a reader takes
 * in when it opens the file, and a body that it decodes when it needs to. docs/format.md is the
 * specification. */
#ifndef ZTRACE__FILE_H
#define ZTRACE__FILE_H

#include "format/bytes.h"

#define ZTRACE__FILE_MAGIC "\x89ZTRACE\n"
#define ZTRACE__SYNC 0xc37a54f5U

enum {
    ZTRACE__MAJOR_VERSION = 1,
    ZTRACE__MINOR_VERSION = 0,
    ZTRACE__FILE_HEADER_SIZE = 16,
    ZTRACE__CHUNK_FRAME_SIZE = 24,
    ZTRACE__MAX_CHUNK_PART = 16 << 20 /* bytes in a head, and in a body */
};

/* An entry is a tag, some numbers and some texts. Those left out read as 0 or empty, and a reader
 * passes over tags, numbers and texts that it does not know. Texts follow the semicolon. */
enum {
    ZTRACE__PROCESS_ENTRY =
        1,                   /* ZTRACE__PROCESS_*; program, host, boot id, live file if elsewhere */
    ZTRACE__CLOCK_ENTRY = 2, /* ticks, monotonic ns */
    ZTRACE__SITE_ENTRY =
        3, /* id, line, options, frame to name it by; name, function, file, category */
    ZTRACE__MODULE_ENTRY = 4, /* id, start, size, file size, its time in ns; path, build id */
    ZTRACE__TRACK_ENTRY = 5,  /* id, 1 for a GPU, parent id; name */
    ZTRACE__STREAM_ENTRY = 6, /* id, ZTRACE__*_STREAM, thread id, parent stream; name */
    ZTRACE__EVENTS_ENTRY = 7, /* ZTRACE__EVENTS_*; the zones open before the first event */
    ZTRACE__STACKS_ENTRY = 8, /* dictionary, first index, count; the stacks */
    ZTRACE__END_ENTRY =
        9, /* ticks, monotonic ns, events dropped, ZTRACE__ENDED_*, wall ns, when seen running */
    ZTRACE__NOTE_ENTRY = 10,   /* ; something that the user should know */
    ZTRACE__INFO_ENTRY = 11,   /* ; key, value */
    ZTRACE__CODE_ENTRY = 12,   /* address, size, site, ticks: generated code */
    ZTRACE__SOURCE_ENTRY = 13, /* offset; file, part of its text: source that is only in memory */
    ZTRACE__SYMBOLS_ENTRY = 14 /* offset: the body is that part of the embedded symbols */
};

enum {
    ZTRACE__PROCESS_PID,
    ZTRACE__PROCESS_PARENT_PID,
    ZTRACE__PROCESS_TICKS, /* the start, on three clocks */
    ZTRACE__PROCESS_NS,
    ZTRACE__PROCESS_WALL_NS,
    ZTRACE__PROCESS_FLAGS,
    ZTRACE__PROCESS_MIN_DURATION,
    ZTRACE__PROCESS_READ_TICKS, /* what 16 readings of the clock take */
    ZTRACE__PROCESS_PART,       /* how many files the run filled before this one */
    ZTRACE__PROCESS_NUMBERS
};

enum {
    ZTRACE__OS_CLOCK = 1,     /* ticks are monotonic nanoseconds */
    ZTRACE__NO_LIVE_FILE = 2, /* the rings were in private memory */
    ZTRACE__FLIGHT = 4
};

enum {
    ZTRACE__ENDED_CLEANLY,
    ZTRACE__ENDED_IN_SNAPSHOT, /* the program went on */
    ZTRACE__ENDED_IN_ROTATION, /* the next file goes on */
    ZTRACE__ENDED_ABRUPTLY     /* written by `ztrace pack`, which took in the live file */
};

enum {
    ZTRACE__THREAD_STREAM,
    ZTRACE__HANDLER_STREAM, /* what interrupted the tracer on the parent stream */
    ZTRACE__FIBER_STREAM,
    ZTRACE__KERNEL_STREAM, /* samples and switches of the thread with this id, recorded for it */
    ZTRACE__SPOOL_STREAM,  /* in the live file only: bytes of chunks that are not in the trace */
    ZTRACE__PLACED_ZONES_STREAM /* written by `ztrace pack`; not a track itself */
};

enum {
    ZTRACE__EVENTS_STREAM,
    ZTRACE__EVENTS_FROM, /* the stream's words that went into it, to find gaps and repeats */
    ZTRACE__EVENTS_WORDS,
    ZTRACE__EVENTS_START, /* ticks of the first event */
    ZTRACE__EVENTS_SPAN,  /* from there to the last */
    ZTRACE__EVENTS_COUNT,
    ZTRACE__EVENTS_ZONES,     /* begun here */
    ZTRACE__EVENTS_KINDS,     /* a bit each; plain zones and ends set none */
    ZTRACE__EVENTS_DEPTH,     /* open zones before the first event, */
    ZTRACE__EVENTS_END_DEPTH, /* after the last, */
    ZTRACE__EVENTS_MIN_DEPTH, /* and at the least */
    ZTRACE__EVENTS_ANNOTATED, /* the fewest open at an annotation inside a zone; 0 if there is none
                               */
    ZTRACE__EVENTS_DICTIONARY,
    ZTRACE__EVENTS_NUMBERS
};

enum {
    ZTRACE__ENTRY_NUMBERS = 16,
    ZTRACE__ENTRY_TEXTS = 4
};

typedef struct ztrace__entry {
    uint64_t tag;
    uint64_t numbers[ZTRACE__ENTRY_NUMBERS];
    ztrace__text texts[ZTRACE__ENTRY_TEXTS];
} ztrace__entry;

ZTRACE__HOT void ztrace__new_entry(ztrace__entry *entry, uint64_t tag) {
    memset(entry, 0, sizeof *entry);
    entry->tag = tag;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        entry->texts[i].data = "";
}

ZTRACE__FN void ztrace__put_entry(ztrace__out *out, const ztrace__entry *entry) {
    size_t numbers = ZTRACE__ENTRY_NUMBERS, texts = ZTRACE__ENTRY_TEXTS;
    while (numbers && !entry->numbers[numbers - 1])
        numbers--;
    while (texts && !entry->texts[texts - 1].size)
        texts--;
    ztrace__put_number(out, entry->tag);
    ztrace__put_number(out, numbers);
    for (size_t i = 0; i < numbers; i++)
        ztrace__put_number(out, entry->numbers[i]);
    ztrace__put_number(out, texts);
    for (size_t i = 0; i < texts; i++)
        ztrace__put_text(out, entry->texts[i]);
}

/* Returns 0 at the end of the head, and with `failed` set if the entry is malformed. */
ZTRACE__FN int ztrace__get_entry(ztrace__in *in, ztrace__entry *entry) {
    if (in->at == in->end)
        return 0;
    ztrace__new_entry(entry, ztrace__get_number(in));
    for (uint64_t i = 0, count = ztrace__get_number(in); i < count && !in->failed; i++) {
        uint64_t number = ztrace__get_number(in);
        if (i < ZTRACE__ENTRY_NUMBERS)
            entry->numbers[i] = number;
    }
    for (uint64_t i = 0, count = ztrace__get_number(in); i < count && !in->failed; i++) {
        ztrace__text text = ztrace__get_text(in);
        if (i < ZTRACE__ENTRY_TEXTS)
            entry->texts[i] = text;
    }
    return !in->failed;
}

ZTRACE__FN void ztrace__put_file_header(ztrace__out *out) {
    uint8_t version[8];
    ztrace__store64(version, ZTRACE__MAJOR_VERSION | (uint64_t)ZTRACE__MINOR_VERSION << 32);
    ztrace__put_bytes(out, ZTRACE__FILE_MAGIC, 8);
    ztrace__put_bytes(out, version, sizeof version);
}

/* Returns the major version, or 0 if these bytes do not begin a trace. */
ZTRACE__FN uint32_t ztrace__file_version(const uint8_t header[ZTRACE__FILE_HEADER_SIZE]) {
    return memcmp(header, ZTRACE__FILE_MAGIC, 8) == 0 ? (uint32_t)ztrace__load64(header + 8) : 0;
}

typedef struct ztrace__chunk_frame {
    uint32_t run, head_size, body_size, head_sum, body_sum;
} ztrace__chunk_frame;

ZTRACE__FN uint32_t ztrace__body_sum(const uint8_t *body, size_t size) {
    return (uint32_t)ztrace__hash(0, body, size);
}

/* Covers the frame's other fields too. */
ZTRACE__FN uint32_t ztrace__head_sum(const ztrace__chunk_frame *frame, const uint8_t *head) {
    uint64_t seed = ztrace__mix(frame->run, (uint64_t)frame->body_size << 32 | frame->body_sum);
    return (uint32_t)ztrace__hash(seed, head, frame->head_size);
}

/* Fills in the frame of a chunk whose head and body follow it. Returns the chunk's size. */
ZTRACE__FN size_t ztrace__seal_chunk(uint8_t *chunk, uint32_t run, size_t head_size,
                                     size_t body_size) {
    const uint8_t *head = chunk + ZTRACE__CHUNK_FRAME_SIZE;
    ztrace__chunk_frame frame = {run, (uint32_t)head_size, (uint32_t)body_size, 0, 0};
    frame.body_sum = ztrace__body_sum(head + head_size, body_size);
    frame.head_sum = ztrace__head_sum(&frame, head);
    ztrace__store64(chunk, ZTRACE__SYNC | (uint64_t)run << 32);
    ztrace__store64(chunk + 8, frame.head_size | (uint64_t)frame.body_size << 32);
    ztrace__store64(chunk + 16, frame.head_sum | (uint64_t)frame.body_sum << 32);
    return ZTRACE__CHUNK_FRAME_SIZE + head_size + body_size;
}

/* Returns whether a chunk may begin with these bytes; its checksums decide. */
ZTRACE__FN int ztrace__get_chunk_frame(const uint8_t bytes[ZTRACE__CHUNK_FRAME_SIZE],
                                       ztrace__chunk_frame *frame) {
    uint64_t first = ztrace__load64(bytes), sizes = ztrace__load64(bytes + 8),
             sums = ztrace__load64(bytes + 16);
    frame->run = (uint32_t)(first >> 32);
    frame->head_size = (uint32_t)sizes;
    frame->body_size = (uint32_t)(sizes >> 32);
    frame->head_sum = (uint32_t)sums;
    frame->body_sum = (uint32_t)(sums >> 32);
    return (uint32_t)first == ZTRACE__SYNC && frame->head_size <= ZTRACE__MAX_CHUNK_PART &&
           frame->body_size <= ZTRACE__MAX_CHUNK_PART;
}

#endif
