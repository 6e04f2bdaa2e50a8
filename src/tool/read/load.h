/* Reads and decodes a chunk, and puts its times, sites and stacks in the trace's terms. Any thread
 * may load any chunk; this is the half of a scan that runs ahead on idle cores. */
#ifndef TOOL_READ_LOAD_H
#define TOOL_READ_LOAD_H

#include "format/decode.h"
#include "format/live.h"
#include "format/progress.h"
#include "tool/read/model.h"

/* A loaded code is 0 for an end, the trace's site for a plain zone, else this + a shape's index. */
#define SHAPED (1ULL << 32)

struct loader {
    ztrace__decoder decoder;
    struct buffer body;
};

/* How far a chunk's columns have been read. */
struct event_cursor {
    size_t index, value, text, stack;
};

/* What becomes of a zone, for those who must know when it begins (fates.h). */
struct fate {
    int64_t end;
    const char *name;    /* NULL unless it is renamed */
    uint32_t conditions; /* a bit for each of the filter's that it meets */
    uint16_t flags;
};

/* Large, but a page is touched only when it is needed. Loading turns `steps` into times, a shape's
 * `group` into its site, and the high half of a zone's `texts` into the site of its name. */
struct loaded {
    const struct chunk *chunk;
    bool intact, has_fates;
    struct event_cursor first;
    ztrace__decoded events;
    struct fate fates[ZTRACE__COLUMN_LIMIT]; /* by the index of the begin */
    uint32_t left_open[ZTRACE__COLUMN_LIMIT];
};

struct loader *loader_new(void);
void loader_free(struct loader *loader);
struct loaded *loaded_new(void);
void loaded_free(struct loaded *loaded);

/* Leaves the events in the file's terms. Those of `unread_kinds` may lack all but time and site. */
bool decode_chunk(struct loader *loader, const struct chunk *chunk, uint64_t unread_kinds,
                  struct loaded *loaded);

/* A chunk that turns out to be damaged gets a note, and is not `intact`. */
void load_chunk(struct trace *trace, const struct run *run, struct loader *loader,
                const struct chunk *chunk, uint64_t unread_kinds, struct loaded *loaded);
void note_damaged_chunk(struct trace *trace, const struct chunk *chunk);

/* Sets `known`, `open` and `names`. */
void load_carried_zones(const struct chunk *chunk, ztrace__progress *carried);

static inline int64_t loaded_time(const struct loaded *loaded, size_t index) {
    return (int64_t)loaded->events.steps[index];
}

/* Moves past the event at the cursor, which has a shape, if it is of one of these kinds. */
static inline bool pass_event(const struct loaded *loaded, struct event_cursor *cursor,
                              uint64_t kinds) {
    uint64_t code = loaded->events.shapes[loaded->events.codes[cursor->index] - SHAPED].code;
    if (!(kinds & KIND_BIT(ZTRACE__CODE_KIND(code))))
        return false;
    cursor->index++;
    cursor->value += ZTRACE__CODE_VALUES(code);
    cursor->text += (code & ZTRACE__WITH_TEXT) != 0;
    cursor->stack += (code & ZTRACE__WITH_STACK) != 0;
    return true;
}

/* Reads the event at the cursor and moves past it. It leaves `track` and `zone_site` alone. */
static inline void next_event(const struct loaded *loaded, struct event_cursor *cursor,
                              struct event *event) {
    const ztrace__decoded *events = &loaded->events;
    uint64_t code = events->codes[cursor->index];
    event->time = loaded_time(loaded, cursor->index++);
    event->stack = event->text_size = event->count = 0;
    event->values = events->values + cursor->value;
    event->text = "";
    if (code < SHAPED) {
        event->kind = code ? ZTRACE__ZONE : ZTRACE__END;
        event->site = (uint32_t)code;
        return;
    }
    const ztrace__shape *shape = &events->shapes[code - SHAPED];
    event->kind = (uint8_t)ZTRACE__CODE_KIND(shape->code);
    event->site = shape->group;
    event->count = (uint8_t)ZTRACE__CODE_VALUES(shape->code);
    cursor->value += event->count;
    if (shape->code & ZTRACE__WITH_TEXT) {
        uint64_t reference = events->texts[cursor->text++];
        ztrace__text text = events->distinct[(uint32_t)reference];
        event->text = text.data;
        event->text_size = (uint32_t)ZTRACE__MIN(text.size, (size_t)ZTRACE__BLOCK_SIZE);
        event->site = reference >> 32 ? (uint32_t)(reference >> 32) : event->site;
    }
    if (shape->code & ZTRACE__WITH_STACK)
        event->stack = (uint32_t)events->stacks[cursor->stack++];
}

#endif
