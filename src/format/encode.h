/* Turns a stream's blocks into a chunk. It calls nothing and trusts nothing, so the library runs it
 * on its rings, and the tool on a dead program's live file and to write cuts.
 *
 *   ztrace__begin_chunk, ztrace__add_block up to ZTRACE__CHUNK_BLOCKS times, ztrace__end_chunk */
#ifndef ZTRACE__ENCODE_H
#define ZTRACE__ENCODE_H

#include "format/encode_payload.h"
#include "format/encode_sieve.h"
#include "format/file.h"
#include "format/progress.h"

enum {
    ZTRACE__CLOCK_SPACING_NS = 100 * 1000 * 1000,
    ZTRACE__HEAD_ROOM = 2 << 20,
    ZTRACE__BODY_ROOM = 3 << 20
};

/* Must start as zeros. Large, but a page is touched only when it is needed. */
typedef struct ztrace__encoder {
    ztrace__progress *progress;
    ztrace__out head;
    uint64_t position, ticks, start;
    uint64_t pair[2], pair_written_ns; /* the latest reading of both clocks */
    int64_t depth, min_depth, annotated;
    size_t count, closes;
    int malformed; /* a block held something that is no record; the rest of it was left out */
    ztrace__text names[ZTRACE__CARRIED_ZONES]; /* of the last begin with a shape at each depth */
    uint64_t codes[ZTRACE__COLUMN_LIMIT], steps[ZTRACE__COLUMN_LIMIT];
    ztrace__column_scratch scratch;
    ztrace__payload payload;
    ztrace__sieve sieve; /* the caller may set `least` after ztrace__begin_chunk */
    ztrace__dictionary dictionary;
    uint8_t carried[ZTRACE__CARRIED_ZONES * 20 + ZTRACE__CARRIED_NAME_BYTES];
    uint8_t chunk[(size_t)ZTRACE__CHUNK_FRAME_SIZE + ZTRACE__HEAD_ROOM + ZTRACE__BODY_ROOM];
} ztrace__encoder;

/* The caller resets `dictionary` first if it has ZTRACE__DICTIONARY_FULL stacks or more, or if the
 * chunks that defined them may not be read with this one. */
ZTRACE__FN void ztrace__begin_chunk(ztrace__encoder *encoder, ztrace__progress *progress) {
    memset(encoder, 0, offsetof(ztrace__encoder, names));
    encoder->progress = progress;
    encoder->head = ztrace__out_to(encoder->chunk + ZTRACE__CHUNK_FRAME_SIZE, ZTRACE__HEAD_ROOM);
    encoder->position = progress->position;
    encoder->ticks = encoder->start = progress->ticks;
    encoder->depth = encoder->min_depth = (int64_t)progress->depth;
    memset(&encoder->sieve, 0, offsetof(ztrace__sieve, pending));
    ztrace__clear_payload(&encoder->payload);
    ztrace__begin_stacks(&encoder->dictionary);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_clock(ztrace__out *head, uint64_t ticks, uint64_t ns) {
    ztrace__entry entry;
    ztrace__new_entry(&entry, ZTRACE__CLOCK_ENTRY);
    entry.numbers[0] = ticks;
    entry.numbers[1] = ns;
    ztrace__put_entry(head, &entry);
}

ZTRACE__FN void ztrace__put_pair(ztrace__encoder *encoder) {
    if (encoder->pair[1] != encoder->pair_written_ns)
        ztrace__put_clock(&encoder->head, encoder->pair[0], encoder->pair[1]);
    encoder->pair_written_ns = encoder->pair[1];
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__add_pair(ztrace__encoder *encoder,
                                                  const uint64_t pair[2]) {
    if (!pair[1])
        return;
    if (pair[1] - encoder->pair_written_ns > ZTRACE__CLOCK_SPACING_NS)
        ztrace__put_pair(encoder);
    memcpy(encoder->pair, pair, sizeof encoder->pair);
}

/* The loop that nearly every event goes through: no branch and no address depends on the data. A
 * time before the last one (another core's counter lagged) becomes the last one. */
ZTRACE__INLINE const uint64_t *ztrace__add_plain_events(ztrace__encoder *encoder,
                                                        const uint64_t *at, const uint64_t *end,
                                                        uint64_t base) {
    size_t count = encoder->count;
    uint64_t last = encoder->ticks;
    int64_t depth = encoder->depth, min_depth = encoder->min_depth;
    for (; at < end && (*at & ZTRACE__CODE_MASK) < ZTRACE__SITE_LIMIT; at++, count++) {
        uint64_t site = ZTRACE__CODE_SITE(*at), ticks = base + (*at >> ZTRACE__TIME_SHIFT);

        ticks = ZTRACE__MAX(ticks, last);
        encoder->codes[count] = site;
        encoder->steps[count] = ticks - last;
        last = ticks;
        depth += 2 * (int64_t)(site != 0) - 1;
        min_depth = ZTRACE__MIN(min_depth, depth);
    }
    encoder->closes += (size_t)((int64_t)(count - encoder->count) - (depth - encoder->depth)) / 2;
    encoder->count = count;
    encoder->ticks = last;
    encoder->depth = depth;
    encoder->min_depth = min_depth;
    return at;
}

/* Returns its traits. */
ZTRACE__INLINE uint32_t ztrace__add_event(ztrace__encoder *encoder, const ztrace__record *record,
                                          uint64_t ticks) {
    uint32_t shape = ztrace__add_payload(&encoder->payload, &encoder->dictionary, record);
    uint32_t traits = encoder->payload.shapes[shape].traits;
    ticks = ZTRACE__MAX(ticks, encoder->ticks);
    encoder->codes[encoder->count] = ZTRACE__SITE_LIMIT + shape;
    encoder->steps[encoder->count++] = ticks - encoder->ticks;
    encoder->ticks = ticks;
    if (traits & ZTRACE__OPENS) {
        if ((uint64_t)encoder->depth < ZTRACE__CARRIED_ZONES)
            encoder->names[encoder->depth] = record->text;
        encoder->depth++;
    } else if (traits & ZTRACE__CLOSES) {
        encoder->depth--;
        encoder->closes++;
        encoder->min_depth = ZTRACE__MIN(encoder->min_depth, encoder->depth);
    } else if ((traits & ZTRACE__ANNOTATES) && encoder->depth > 0 &&
               (!encoder->annotated || encoder->depth < encoder->annotated)) {
        encoder->annotated = encoder->depth;
    }
    return traits;
}

/* The same for events of a known shape that carry only values and nest nothing. It follows
 * ztrace__add_event, which has noted the depth if `traits`, those of its event, let annotations in.
 */
ZTRACE__INLINE const uint64_t *ztrace__add_simple_events(ztrace__encoder *encoder,
                                                         const uint64_t *at, const uint64_t *end,
                                                         uint64_t base, uint32_t traits) {
    ztrace__payload *payload = &encoder->payload;
    size_t count = encoder->count, rows = payload->row_count, width = 0, group = 0;
    uint64_t last = encoder->ticks, code = UINT64_MAX, shape = 0;
    for (; at < end; at += 1 + width, count++) {
        if ((*at & ZTRACE__CODE_MASK) != code) {
            code = *at & ZTRACE__CODE_MASK;
            shape = payload->shape_slots[ztrace__shape_slot(code)];
            if (!shape-- || payload->shapes[shape].shape.code != code ||
                (code & (ZTRACE__WITH_TEXT | ZTRACE__WITH_STACK)) ||
                (payload->shapes[shape].traits &
                 (ZTRACE__OPENS | ZTRACE__CLOSES | (~traits & ZTRACE__ANNOTATES))))
                break;
            width = ZTRACE__CODE_VALUES(code);
            group = payload->shapes[shape].shape.group;
        }
        if (width >= (size_t)(end - at))
            break;
        uint64_t ticks = ZTRACE__MAX(base + (*at >> ZTRACE__TIME_SHIFT), last);
        encoder->codes[count] = ZTRACE__SITE_LIMIT + shape;
        encoder->steps[count] = ticks - last;
        last = ticks;
        if (width) {
            payload->rows[rows].values = at + 1;
            payload->rows[rows++].group = group;
            payload->groups[group].rows++;
        }
    }
    encoder->count = count;
    encoder->ticks = last;
    payload->row_count = (uint32_t)rows;
    return at;
}

/* Of the records before `fresh`, only the times count. */
ZTRACE__HOT void ztrace__add_words(ztrace__encoder *encoder, const uint64_t *at,
                                   const uint64_t *fresh, const uint64_t *end, int sifts) {
    uint64_t base = 0;
    while ((at = at < fresh || sifts ? at : ztrace__add_plain_events(encoder, at, end, base)) <
           end) {
        ztrace__record record;
        const uint64_t *next = ztrace__get_record(at, end, &record);
        uint64_t ticks = base + (*at >> ZTRACE__TIME_SHIFT);
        if (!next) {
            encoder->malformed = 1;
            return;
        }
        int is_time = record.code == ZTRACE__CODE(ZTRACE__TIME, 0, 2);
        base = is_time ? record.values[0] : base;
        if (ZTRACE__UNLIKELY(sifts) && (is_time || at >= fresh))
            ztrace__sift(&encoder->sieve, at, (size_t)(next - at), ticks);
        else if (is_time)
            ztrace__add_pair(encoder, record.values);
        else if (at >= fresh && ZTRACE__CODE_KIND(record.code) != ZTRACE__ENTRY)
            next = ztrace__add_simple_events(encoder, next, end, base,
                                             ztrace__add_event(encoder, &record, ticks));
        at = next;
    }
}

/* Adds the first `count` words of a block that begins at `position` in its stream, less those that
 * are encoded already. The block must not begin later than where the stream's progress stands, and
 * must stay as it is until the chunk is ended. */
ZTRACE__FN void ztrace__add_block(ztrace__encoder *encoder, const uint64_t *words, size_t count,
                                  uint64_t position) {
    if (encoder->position - position >= count)
        return;
    ztrace__add_words(encoder, words, words + (encoder->position - position), words + count,
                      encoder->sieve.least != 0);
    encoder->position = position + count;
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_stream(ztrace__out *head,
                                                    const ztrace__block_header *stream) {
    ztrace__entry entry;
    const char *name = (const char *)stream->name;
    const char *end = (const char *)memchr(name, 0, sizeof stream->name);
    ztrace__new_entry(&entry, ZTRACE__STREAM_ENTRY);
    entry.numbers[0] = stream->stream;
    entry.numbers[1] = stream->kind;
    entry.numbers[2] = stream->tid;
    entry.numbers[3] = stream->parent;
    entry.texts[0] = ztrace__text_of(name, end ? (size_t)(end - name) : sizeof stream->name);
    ztrace__put_entry(head, &entry);
}

ZTRACE__FN ZTRACE__NOINLINE void ztrace__put_summary(ztrace__encoder *encoder, uint32_t stream) {
    const ztrace__progress *progress = encoder->progress;
    ztrace__out carried = ztrace__out_to(encoder->carried, sizeof encoder->carried);
    ztrace__entry entry;
    uint64_t *numbers = entry.numbers;
    ztrace__new_entry(&entry, ZTRACE__EVENTS_ENTRY);
    numbers[ZTRACE__EVENTS_STREAM] = stream;
    numbers[ZTRACE__EVENTS_FROM] = progress->position;
    numbers[ZTRACE__EVENTS_WORDS] = encoder->position - progress->position;
    numbers[ZTRACE__EVENTS_START] = encoder->start;
    numbers[ZTRACE__EVENTS_SPAN] = encoder->ticks - encoder->start;
    numbers[ZTRACE__EVENTS_COUNT] = encoder->count;
    numbers[ZTRACE__EVENTS_ZONES] = (uint64_t)encoder->depth - progress->depth + encoder->closes;
    for (size_t i = 0; i < encoder->payload.shape_count; i++)
        numbers[ZTRACE__EVENTS_KINDS] |=
            1ULL << ZTRACE__CODE_KIND(encoder->payload.shapes[i].shape.code);
    numbers[ZTRACE__EVENTS_DEPTH] = progress->depth;
    numbers[ZTRACE__EVENTS_END_DEPTH] = (uint64_t)encoder->depth;
    numbers[ZTRACE__EVENTS_MIN_DEPTH] = (uint64_t)encoder->min_depth;
    numbers[ZTRACE__EVENTS_ANNOTATED] = (uint64_t)encoder->annotated;
    numbers[ZTRACE__EVENTS_DICTIONARY] = encoder->payload.stack_count ? encoder->dictionary.id : 0;
    ztrace__put_open_zones(&carried, progress);
    entry.texts[0] = ztrace__text_of(encoder->carried, (size_t)(carried.at - encoder->carried));
    ztrace__put_entry(&encoder->head, &entry);
}

/* More ends than begins: the stream was taken up in its middle, deeper than was thought. */
ZTRACE__FN ZTRACE__NOINLINE void ztrace__assume_outer_zones(ztrace__encoder *encoder) {
    encoder->progress->depth -= (uint64_t)encoder->min_depth;
    encoder->progress->known = 0;
    encoder->depth -= encoder->min_depth;
    encoder->min_depth = 0;
    encoder->annotated = 1;
}

/* Looks back from the end for the begins that are still open. Leaves their codes and starts. */
ZTRACE__FN void ztrace__find_open_begins(const ztrace__encoder *encoder, uint64_t *codes,
                                         uint64_t *starts) {
    int64_t depth = encoder->depth, wanted = depth - 1;
    uint64_t ticks = encoder->ticks;
    for (size_t i = encoder->count; wanted >= encoder->min_depth && i--;
         ticks -= encoder->steps[i]) {
        uint64_t code = encoder->codes[i];
        if (code < ZTRACE__SITE_LIMIT) {
            depth -= 2 * (int64_t)(code != 0) - 1;
        } else {
            uint32_t traits = encoder->payload.shapes[code - ZTRACE__SITE_LIMIT].traits;
            depth += (traits & ZTRACE__CLOSES ? 1 : 0) - (traits & ZTRACE__OPENS ? 1 : 0);
        }
        if (depth == wanted && wanted-- < ZTRACE__CARRIED_ZONES) {
            codes[depth] = code;
            starts[depth] = ticks;
        }
    }
}

ZTRACE__FN void ztrace__advance(ztrace__encoder *encoder, int depths_known) {
    ztrace__progress *progress = encoder->progress;
    uint64_t *codes = encoder->scratch.gaps, *starts = encoder->scratch.lengths;
    size_t depth = (size_t)ZTRACE__MIN(encoder->min_depth, (int64_t)ZTRACE__CARRIED_ZONES);
    progress->position = encoder->position;
    progress->ticks = encoder->ticks;
    progress->depth = (uint64_t)encoder->depth;
    progress->known = ZTRACE__MIN(progress->known, depth);
    ztrace__find_open_begins(encoder, codes, starts);
    for (; depths_known && progress->known == depth &&
           depth < ZTRACE__MIN(progress->depth, (uint64_t)ZTRACE__CARRIED_ZONES);
         depth++) {
        int is_plain = codes[depth] < ZTRACE__SITE_LIMIT;
        uint64_t code = is_plain
                            ? codes[depth]
                            : encoder->payload.shapes[codes[depth] - ZTRACE__SITE_LIMIT].shape.code;
        ztrace__carry_zone(progress, ZTRACE__CODE_SITE(code), starts[depth],
                           is_plain ? ztrace__text_of("", 0) : encoder->names[depth]);
    }
}

/* Leaves the chunk in `chunk`, moves the stream's progress past it, and returns its size.
 * `stream` gives the stream's id, kind and name. */
ZTRACE__HOT size_t ztrace__end_chunk(ztrace__encoder *encoder, uint32_t run,
                                     const ztrace__block_header *stream) {
    const uint64_t *sifted = encoder->sieve.words;
    ztrace__add_words(encoder, sifted, sifted, sifted + encoder->sieve.size, 0);
    int depths_known = encoder->min_depth >= 0;
    if (!depths_known)
        ztrace__assume_outer_zones(encoder);
    if (encoder->count) {
        encoder->start += encoder->steps[0];
        encoder->steps[0] = 0;
    }
    ztrace__put_pair(encoder);
    ztrace__put_stream(&encoder->head, stream);
    ztrace__put_new_stacks(&encoder->head, &encoder->dictionary);
    ztrace__put_summary(encoder, stream->stream);
    ztrace__advance(encoder, depths_known);

    uint8_t *head = encoder->chunk + ZTRACE__CHUNK_FRAME_SIZE, *body = encoder->head.at;
    ztrace__out out = ztrace__out_to(body, ZTRACE__BODY_ROOM);
    ztrace__put_shapes(&out, &encoder->payload);
    ztrace__put_column(&out, &encoder->scratch, encoder->codes, encoder->count, ZTRACE__MATCHES, 8);
    ztrace__put_time_column(&out, &encoder->scratch, encoder->steps, encoder->count);
    ztrace__put_payload(&out, &encoder->scratch, &encoder->payload);
    return ztrace__seal_chunk(encoder->chunk, run, (size_t)(body - head), (size_t)(out.at - body));
}

#endif
