#include "tool/write/writer.h"

#include "format/encode.h"
#include "tool/base/alloc.h"
#include "tool/base/buffer.h"

enum {
    CHUNK_WORDS = ZTRACE__CHUNK_BLOCKS * ZTRACE__BLOCK_WORDS,
    TIME_WORDS = 3,
    HEAD_TARGET = 256 << 10,
    ENTRY_OVERHEAD = 10 * (3 + ZTRACE__ENTRY_NUMBERS + ZTRACE__ENTRY_TEXTS)
};

struct writer {
    FILE *file;
    uint32_t run, dictionaries;
    struct buffer entries; /* after room for a frame, unless there are none */
    ztrace__block_header stream;
    uint64_t base, latest; /* ticks of the last time record, and of the last event */
    size_t used;
    uint64_t words[CHUNK_WORDS];
    ztrace__progress progress;
    ztrace__encoder encoder;
};

struct writer *writer_open(FILE *file) {
    struct writer *writer = allocate(1, sizeof *writer);
    uint8_t header[ZTRACE__FILE_HEADER_SIZE];
    ztrace__out out = ztrace__out_to(header, sizeof header);
    ztrace__put_file_header(&out);
    fwrite(header, 1, sizeof header, file);
    writer->file = file;
    ztrace__reset_dictionary(&writer->encoder.dictionary, ++writer->dictionaries);
    return writer;
}

static void write_entries(struct writer *writer, const void *body, size_t size) {
    struct buffer *chunk = &writer->entries;
    if (!chunk->size)
        return;
    size_t head_size = chunk->size - ZTRACE__CHUNK_FRAME_SIZE;
    buffer_add(chunk, body, size);
    ztrace__seal_chunk((uint8_t *)chunk->data, writer->run, head_size, size);
    fwrite(chunk->data, 1, chunk->size, writer->file);
    chunk->size = 0;
}

void writer_flush(struct writer *writer) {
    ztrace__encoder *encoder = &writer->encoder;
    write_entries(writer, NULL, 0);
    if (!writer->used)
        return;
    if (encoder->dictionary.count >= ZTRACE__DICTIONARY_FULL)
        ztrace__reset_dictionary(&encoder->dictionary, ++writer->dictionaries);
    ztrace__begin_chunk(encoder, &writer->progress);
    ztrace__add_block(encoder, writer->words, writer->used, writer->progress.position);
    fwrite(encoder->chunk, 1, ztrace__end_chunk(encoder, writer->run, &writer->stream),
           writer->file);
    writer->used = 0;
}

void writer_close(struct writer *writer) {
    writer_flush(writer);
    buffer_free(&writer->entries);
    free(writer);
}

void writer_select_run(struct writer *writer, uint32_t run) {
    if (run == writer->run)
        return;
    writer_flush(writer);
    writer->run = run;
    ztrace__reset_dictionary(&writer->encoder.dictionary, ++writer->dictionaries);
}

void writer_entry(struct writer *writer, const ztrace__entry *entry) {
    struct buffer *chunk = &writer->entries;
    size_t room = ENTRY_OVERHEAD;
    for (size_t i = 0; i < ZTRACE__ENTRY_TEXTS; i++)
        room += entry->texts[i].size;
    if (chunk->size + room > HEAD_TARGET)
        write_entries(writer, NULL, 0);
    if (!chunk->size)
        buffer_add(chunk, (uint8_t[ZTRACE__CHUNK_FRAME_SIZE]){0}, ZTRACE__CHUNK_FRAME_SIZE);
    ztrace__out out = ztrace__out_to(buffer_reserve(chunk, room), room);
    ztrace__put_entry(&out, entry);
    chunk->size = (size_t)((char *)out.at - chunk->data);
}

void writer_entry_with_body(struct writer *writer, const ztrace__entry *entry, const void *body,
                            size_t size) {
    write_entries(writer, NULL, 0);
    writer_entry(writer, entry);
    write_entries(writer, body, size);
}

void writer_begin_stream(struct writer *writer, const ztrace__block_header *stream) {
    writer_flush(writer);
    writer->stream = *stream;
    writer->latest = 0;
    memset(&writer->progress, 0, offsetof(ztrace__progress, open));
    writer->progress.position = stream->position;
}

static void put_words(struct writer *writer, uint64_t count, const void *bytes, size_t size) {
    uint64_t *at = writer->words + writer->used;
    writer->used += 1 + ZTRACE__TEXT_WORDS(size);
    *at = count;
    memcpy(at + 1, bytes, size);
}

void writer_event(struct writer *writer, const struct raw_event *event) {
    size_t most =
        TIME_WORDS + 3 + event->count + ZTRACE__TEXT_WORDS(event->text.size) + event->frame_count;
    uint64_t code = ZTRACE__CODE(event->kind, event->site, event->count) |
                    (event->text.data ? ZTRACE__WITH_TEXT : 0U) |
                    (event->frames ? ZTRACE__WITH_STACK : 0U);
    if (writer->used + most > CHUNK_WORDS)
        writer_flush(writer);
    writer->latest = ZTRACE__MAX(event->ticks, writer->latest);
    if (!writer->used || writer->latest - writer->base >= ZTRACE__TIME_WINDOW) {
        uint64_t pair[] = {writer->base = writer->latest, 0};
        put_words(writer, ZTRACE__CODE(ZTRACE__TIME, 0, 2), pair, sizeof pair);
    }
    writer->words[writer->used++] = (writer->latest - writer->base) << ZTRACE__TIME_SHIFT | code;
    for (size_t i = 0; i < event->count; i++)
        writer->words[writer->used++] = event->values[i];
    if (event->text.data)
        put_words(writer, event->text.size, event->text.data, event->text.size);
    if (event->frames)
        put_words(writer, event->frame_count, event->frames,
                  event->frame_count * sizeof *event->frames);
}
