#include "support/script.h"

#include "format/kinds.h"
#include "support/test.h"
#include "tool/base/buffer.h"
#include "tool/base/map.h"
#include "tool/read/scan.h"
#include "tool/write/writer.h"

#include <unistd.h>

enum {
    CHUNK_EVENTS = 50 /* few, so that zones cross chunks */
};

struct line {
    enum {
        LINE_EVENT,
        LINE_CHUNK,
        LINE_LOSE
    } type;
    struct raw_event event;
    uint64_t values[16], frames[16];
};

struct script {
    FILE *file;
    struct writer *writer;
    uint64_t last_time;
    struct interner sites, thread_names;
    ztrace__entry process, end;
    ARRAY(ztrace__entry) entries;
    ARRAY(struct thread {
        ztrace__block_header stream;
        bool whole;
        ARRAY(struct line) lines;
    })
    threads;
};

static char *next_word(char **rest) {
    return strtok_r(NULL, " \n", rest);
}

static uint64_t number_of(const char *word) {
    return word ? strtoull(word, NULL, 0) + (*word == '+' ? SCRIPT_START : 0) : 0;
}

static uint32_t site_of(struct script *script, const char *word) {
    size_t known = script->sites.strings.count;
    uint32_t id = intern_text(&script->sites, word) + 1;
    const char *line = strchr(word, '@'), *category = strchr(word, '#');
    if (id > known)
        array_push(&script->entries,
                   (ztrace__entry){ZTRACE__SITE_ENTRY,
                                   {id, line ? strtoull(line + 1, NULL, 10) : 1},
                                   {ztrace__text_of(word, *word == '-' ? 0 : strcspn(word, "@#")),
                                    ztrace__string("work"), ztrace__string("app.c"),
                                    ztrace__string(category ? category + 1 : "")}});
    return id;
}

static unsigned kind_named(const char *word) {
    unsigned kind = 0;
    while (!event_kind_name(kind) || strcmp(event_kind_name(kind), word) != 0)
        CHECK(++kind < ZTRACE__KIND_LIMIT);
    return kind == ZTRACE__END ? ZTRACE__ZONE : kind; /* a plain end is a zone with no site */
}

static struct line parse_event(struct script *script, const char *time, char *rest, char *text) {
    struct line line = {.event.ticks = SCRIPT_START + strtoull(time, NULL, 10)};
    struct raw_event *event = &line.event;
    event->kind = kind_named(next_word(&rest));
    const char *word = next_word(&rest);
    event->site = word ? site_of(script, word) : 0;
    while (word && (word = next_word(&rest))) {
        CHECK(event->count + event->frame_count < ZTRACE__COUNT(line.values));
        if (*word == '^')
            line.frames[event->frame_count++] = number_of(word + 1);
        else
            line.values[event->count++] = number_of(word);
    }
    event->text = ztrace__text_of(text, text ? strlen(text) : 0);
    for (size_t i = 0; i < event->text.size; i++)
        text[i] = (char)(text[i] == '|' ? 0 : text[i]);
    script->last_time = ZTRACE__MAX(script->last_time, event->ticks);
    return line;
}

static void parse_entry(struct script *script, char *rest, const char *text) {
    ztrace__entry entry = {.tag = number_of(next_word(&rest))};
    for (size_t i = 0; i < ZTRACE__ENTRY_NUMBERS; i++)
        entry.numbers[i] = number_of(next_word(&rest));
    for (size_t i = 0; text && *text && i < ZTRACE__ENTRY_TEXTS; i++, text += *text == '|') {
        entry.texts[i] = ztrace__text_of(text, strcspn(text, "|"));
        text += entry.texts[i].size;
    }
    if (entry.tag == ZTRACE__PROCESS_ENTRY)
        script->process = entry;
    else if (entry.tag == ZTRACE__END_ENTRY)
        script->end = entry;
    else
        array_push(&script->entries, entry);
}

static struct thread *thread_named(struct script *script, const char *name) {
    uint32_t index = intern_text(&script->thread_names, name);
    if (index == script->threads.count) {
        struct thread thread = {.stream = {.stream = index + 1, .tid = 101 + index}};
        snprintf((char *)thread.stream.name, sizeof thread.stream.name, "%.*s",
                 (int)strcspn(name, "~"), name);
        array_push(&script->threads, thread);
    }
    return &script->threads.items[index];
}

static void parse_line(struct script *script, char *line) {
    char *text = strchr(line, '='), *rest;
    if (text)
        *text++ = '\0';
    const char *name = strtok_r(line, " \n", &rest);
    if (name && strcmp(name, "entry") == 0)
        parse_entry(script, rest, text);
    if (!name || strcmp(name, "entry") == 0)
        return;
    struct thread *thread = thread_named(script, name);
    const char *word = next_word(&rest);
    if (strcmp(word, "is") == 0) {
        thread->stream.kind = (uint32_t)number_of(next_word(&rest));
        thread->stream.tid = (uint32_t)number_of(next_word(&rest));
        thread->stream.parent = (uint32_t)number_of(next_word(&rest));
        thread->stream.position = number_of(next_word(&rest));
    } else if (strcmp(word, "whole") == 0) {
        thread->whole = true;
    } else if (strcmp(word, "chunk") == 0 || strcmp(word, "lose") == 0) {
        array_push(&thread->lines, (struct line){.type = *word == 'c' ? LINE_CHUNK : LINE_LOSE});
    } else {
        array_push(&thread->lines, parse_event(script, word, rest, text));
    }
}

static void write_thread(struct script *script, struct thread *thread) {
    size_t events = 0;
    writer_begin_stream(script->writer, &thread->stream);
    for (size_t i = 0; i < thread->lines.count; i++) {
        struct line *line = &thread->lines.items[i];
        if (line->type != LINE_EVENT || (events == CHUNK_EVENTS && !thread->whole)) {
            long before = line->type == LINE_LOSE ? ftell(script->file) : -1;
            writer_flush(script->writer);
            CHECK(before < 0 || fseek(script->file, before, SEEK_SET) == 0);
            events = 0;
        }
        if (line->type != LINE_EVENT)
            continue;
        line->event.values = line->values;
        line->event.frames = line->event.frame_count ? line->frames : NULL;
        writer_event(script->writer, &line->event);
        events++;
    }
    writer_flush(script->writer);
    array_free(&thread->lines);
}

static ztrace__entry usual_process(ztrace__text name, uint32_t run) {
    ztrace__entry entry = {.tag = ZTRACE__PROCESS_ENTRY,
                           .texts = {name, ztrace__string("host"), ztrace__string("boot")}};
    entry.numbers[ZTRACE__PROCESS_PID] = run % 30000 + 1;
    entry.numbers[ZTRACE__PROCESS_TICKS] = entry.numbers[ZTRACE__PROCESS_NS] = SCRIPT_START;
    entry.numbers[ZTRACE__PROCESS_WALL_NS] = SCRIPT_START;
    entry.numbers[ZTRACE__PROCESS_FLAGS] = ZTRACE__OS_CLOCK;
    entry.numbers[ZTRACE__PROCESS_READ_TICKS] = 16 * SCRIPT_ZONE_COST / 2;
    return entry;
}

static void write_parts(struct script *script, uint32_t run) {
    struct writer *writer = script->writer = writer_open(script->file);
    writer_select_run(writer, run);
    writer_entry(writer, &script->process);
    for (size_t i = 0; i < script->entries.count; i++)
        writer_entry(writer, &script->entries.items[i]);
    for (size_t i = 0; i < script->threads.count; i++)
        write_thread(script, &script->threads.items[i]);
    if (!script->end.tag)
        script->end = (ztrace__entry){.tag = ZTRACE__END_ENTRY,
                                      .numbers = {script->last_time, script->last_time}};
    writer_entry(writer, &script->end);
    writer_close(writer);
}

void write_script(const char *path, const char *text) {
    ztrace__text name = ztrace__text_of(path, strcspn(path, "."));
    uint32_t run = (uint32_t)ztrace__hash(0, name.data, name.size);
    struct script script = {fopen(path, "wb"), .last_time = SCRIPT_START,
                            .process = usual_process(name, run)};
    char *copy = copy_text(text), *rest;
    CHECK(script.file);
    for (char *line = strtok_r(copy, ";", &rest); line; line = strtok_r(NULL, ";", &rest))
        parse_line(&script, line);
    write_parts(&script, run);
    CHECK(fflush(script.file) == 0 && ftruncate(fileno(script.file), ftell(script.file)) == 0);
    CHECK(fclose(script.file) == 0);
    interner_free(&script.sites);
    interner_free(&script.thread_names);
    array_free(&script.entries);
    array_free(&script.threads);
    free(copy);
}
