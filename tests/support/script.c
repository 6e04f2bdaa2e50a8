#include "support/script.h"

#include "format/encode.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/base/map.h"

enum {
    MOST_THREADS = 8,
    CHUNK_WORDS = 200 /* small, so that zones cross chunks */
};

static struct writer {
    FILE *file;
    uint32_t run;
    uint64_t last_time;
    struct interner sites, thread_names;
    struct thread {
        ztrace__progress progress;
        uint64_t words[ZTRACE__BLOCK_WORDS];
        size_t count;
    } threads[MOST_THREADS];
} writer;

static ztrace__encoder encoder;

static ztrace__text text_of(const char *text) {
    return ztrace__text_of(text, strlen(text));
}

static void put_entry(const ztrace__entry *entry) {
    uint8_t chunk[1024], *head = chunk + ZTRACE__CHUNK_FRAME_SIZE;
    ztrace__out out = ztrace__out_to(head, sizeof chunk - ZTRACE__CHUNK_FRAME_SIZE);
    ztrace__put_entry(&out, entry);
    CHECK(!out.failed);
    fwrite(chunk, 1, ztrace__seal_chunk(chunk, writer.run, (size_t)(out.at - head), 0),
           writer.file);
}

static void put_start(const char *path) {
    uint8_t header[ZTRACE__FILE_HEADER_SIZE];
    ztrace__out out = ztrace__out_to(header, sizeof header);
    ztrace__put_file_header(&out);
    fwrite(header, 1, sizeof header, writer.file);
    ztrace__entry entry = {.tag = ZTRACE__PROCESS_ENTRY};
    entry.numbers[ZTRACE__PROCESS_PID] = writer.run % 30000 + 1;
    entry.numbers[ZTRACE__PROCESS_TICKS] = entry.numbers[ZTRACE__PROCESS_NS] = SCRIPT_START;
    entry.numbers[ZTRACE__PROCESS_WALL_NS] = SCRIPT_START;
    entry.numbers[ZTRACE__PROCESS_FLAGS] = ZTRACE__OS_CLOCK;
    entry.numbers[ZTRACE__PROCESS_READ_TICKS] = 16 * SCRIPT_ZONE_COST / 2;
    entry.texts[0] = ztrace__text_of(path, strcspn(path, "."));
    entry.texts[1] = text_of("host");
    entry.texts[2] = text_of("boot");
    put_entry(&entry);
}

static uint32_t site_of(const char *word) {
    size_t known = writer.sites.strings.count;
    uint32_t id = intern_text(&writer.sites, word) + 1;
    if (id > known) {
        const char *line = strchr(word, '@'), *category = strchr(word, '#');
        ztrace__entry entry = {ZTRACE__SITE_ENTRY,
                               {id, line ? strtoull(line + 1, NULL, 10) : 1},
                               {ztrace__text_of(word, *word == '-' ? 0 : strcspn(word, "@#")),
                                text_of("work"), text_of("app.c"),
                                text_of(category ? category + 1 : "")}};
        put_entry(&entry);
    }
    return id;
}

static void flush_thread(uint32_t index) {
    struct thread *thread = &writer.threads[index];
    ztrace__block_header stream = {.stream = index + 1, .tid = 101 + index};
    snprintf((char *)stream.name, sizeof stream.name, "%s",
             interned_text(&writer.thread_names, index));
    ztrace__begin_chunk(&encoder, &thread->progress);
    ztrace__add_block(&encoder, thread->words, thread->count, thread->progress.position);
    fwrite(encoder.chunk, 1, ztrace__end_chunk(&encoder, writer.run, &stream), writer.file);
    thread->count = 0;
}

static uint64_t kind_named(const char *word) {
#define KIND_NAME(number, constant, name, traits) [number] = (name),
    static const char *const names[ZTRACE__KIND_LIMIT] = {ZTRACE__KINDS(KIND_NAME)};
    uint64_t kind = 0;
    while (!names[kind] || strcmp(names[kind], word) != 0)
        CHECK(++kind < ZTRACE__KIND_LIMIT);
    return kind == ZTRACE__END ? ZTRACE__ZONE : kind; /* a plain end is a zone with no site */
}

static char *next_word(char **rest) {
    return strtok_r(NULL, " ", rest);
}

/* Returns the end of the words. */
static uint64_t *put_event(uint64_t *at, char *rest, const char *text) {
    uint64_t *code = at++, kind = kind_named(next_word(&rest));
    const char *word = next_word(&rest);
    uint32_t site = word ? site_of(word) : 0;
    while (site && (word = next_word(&rest)))
        *at++ = strtoull(word, NULL, 0);
    *code = ZTRACE__CODE(kind, site, at - code - 1) | (text ? ZTRACE__WITH_TEXT : 0);
    if (!text)
        return at;
    size_t size = strlen(text);
    *at++ = size;
    memcpy(at, text, size + 1);
    return at + ZTRACE__TEXT_WORDS(size);
}

static void add_line(char *line) {
    char *text = strchr(line, '='), *rest;
    if (text)
        *text++ = '\0';
    const char *name = strtok_r(line, " ", &rest);
    if (!name)
        return;
    uint32_t index = intern_text(&writer.thread_names, name);
    CHECK(index < MOST_THREADS);
    struct thread *thread = &writer.threads[index];
    if (thread->count > CHUNK_WORDS)
        flush_thread(index);
    uint64_t *at = thread->words + thread->count,
             time = SCRIPT_START + strtoull(next_word(&rest), NULL, 10);
    writer.last_time = ZTRACE__MAX(writer.last_time, time);
    at[0] = ZTRACE__CODE(ZTRACE__TIME, 0, 2);
    at[1] = at[2] = time;
    thread->count = (size_t)(put_event(at + 3, rest, text) - thread->words);
}

void write_script(const char *path, const char *script) {
    char *copy = copy_text(script), *rest;
    memset(&writer, 0, sizeof writer);
    writer.file = fopen(path, "wb");
    writer.run = (uint32_t)hash_bytes(path, strlen(path));
    writer.last_time = SCRIPT_START;
    CHECK(writer.file);
    put_start(path);
    for (char *line = strtok_r(copy, ";", &rest); line; line = strtok_r(NULL, ";", &rest))
        add_line(line);
    for (uint32_t index = 0; index < writer.thread_names.strings.count; index++)
        flush_thread(index);
    put_entry(&(ztrace__entry){.tag = ZTRACE__END_ENTRY,
                               .numbers = {writer.last_time, writer.last_time}});
    CHECK(fclose(writer.file) == 0);
    interner_free(&writer.sites);
    interner_free(&writer.thread_names);
    free(copy);
}
