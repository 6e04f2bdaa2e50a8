#include "tool/read/notes.h"

#include "tool/base/units.h"

enum {
    NOTE_LIMIT = 1000,
    FAULTS_NAMED = 20 /* by one scan */
};

/* A note's key is the address of its interned text, or, for a fault, one of these. */
#define FAULT_KEY (1ULL << 63)
#define PASSING_KEY (1ULL << 62)

static const char *keep_formatted(struct trace *trace, const char *format, va_list arguments)
    ZTRACE__PRINTF(2, 0);

static const char *keep_formatted(struct trace *trace, const char *format, va_list arguments) {
    struct buffer text = {0};
    buffer_vprintf(&text, format, arguments);
    const char *kept = keep_text(trace, ztrace__string(buffer_string(&text)));
    buffer_free(&text);
    return kept;
}

static void set_note(struct trace *trace, uint64_t key, const char *text) {
    pthread_mutex_lock(&trace->lock);
    uint64_t index = map_get(&trace->note_indexes, key);
    if (index) {
        trace->notes.items[index - 1].text = text;
    } else if (trace->notes.count <= NOTE_LIMIT) {
        text = trace->notes.count < NOTE_LIMIT ? text : "further notes are left out";
        array_push(&trace->notes, (struct trace_note){key, text});
        *map_at(&trace->note_indexes, key) = trace->notes.count;
    }
    pthread_mutex_unlock(&trace->lock);
}

void add_note(struct trace *trace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = keep_formatted(trace, format, arguments);
    va_end(arguments);
    set_note(trace, (uintptr_t)text & ~(FAULT_KEY | PASSING_KEY), text);
}

void add_passing_note(struct trace *trace, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *text = keep_formatted(trace, format, arguments);
    va_end(arguments);
    set_note(trace, (uintptr_t)text | PASSING_KEY, text);
}

void forget_passing_notes(struct trace *trace) {
    size_t kept = 0;
    pthread_mutex_lock(&trace->lock);
    map_free(&trace->note_indexes);
    for (size_t i = 0; i < trace->notes.count; i++) {
        if (trace->notes.items[i].key & PASSING_KEY)
            continue;
        trace->notes.items[kept++] = trace->notes.items[i];
        *map_at(&trace->note_indexes, trace->notes.items[i].key) = kept;
    }
    trace->notes.count = kept;
    pthread_mutex_unlock(&trace->lock);
}

static void describe_fault(struct buffer *text, enum fault fault, const struct site *site,
                           uint64_t count) {
    struct shown times = show_count(count);
    const char *plural = count == 1 ? "" : "s";
    if (*site->file)
        buffer_printf(text, "%s:%u: ", site->file, site->line);
    if (fault == FAULT_STRAY)
        buffer_printf(text, "ZONE_END%s%s had no zone to close", *site->function ? " in " : "",
                      site->function);
    else if (fault == FAULT_SKIPPED)
        buffer_printf(text, "zone \"%s\" was left without its ZONE_END %s time%s", site->name,
                      times.text, plural);
    else if (count == 1)
        buffer_printf(text, "zone \"%s\" was still open at the end", site->name);
    else
        buffer_printf(text, "zone \"%s\" was still open %s times at the end (a missing ZONE_END?)",
                      site->name, times.text);
    if (fault == FAULT_SKIPPED)
        buffer_text(text, " (an early return or a longjmp?)");
}

static void note_fault(struct trace *trace, struct map_entry fault) {
    struct buffer text = {0};
    pthread_mutex_lock(&trace->lock);
    uint64_t *most = map_at(&trace->faults, fault.key);
    uint64_t count = *most = ZTRACE__MAX(*most, fault.value);
    pthread_mutex_unlock(&trace->lock);
    describe_fault(&text, (enum fault)(fault.key >> 32), trace_site(trace, (uint32_t)fault.key),
                   count);
    set_note(trace, FAULT_KEY | fault.key, keep_text(trace, ztrace__string(buffer_string(&text))));
    buffer_free(&text);
}

static int compare_faults(const void *left, const void *right) {
    const struct map_entry *a = left, *b = right;
    return a->value != b->value ? COMPARE(b->value, a->value) : COMPARE(a->key, b->key);
}

void note_faults(struct trace *trace, const struct map *faults) {
    ARRAY(struct map_entry) sorted = {0};
    size_t position = 0;
    for (const struct map_entry *fault; (fault = map_next(faults, &position));)
        array_push(&sorted, *fault);
    array_sort(&sorted, compare_faults);
    for (size_t i = 0; i < sorted.count && i < FAULTS_NAMED; i++)
        note_fault(trace, sorted.items[i]);
    if (sorted.count > FAULTS_NAMED)
        set_note(trace, FAULT_KEY, "more zones are unbalanced; the commonest are named above");
    array_free(&sorted);
}

uint32_t trace_note_count(const struct trace *trace) {
    pthread_mutex_t *lock = &((struct trace *)trace)->lock;
    pthread_mutex_lock(lock);
    uint32_t count = (uint32_t)trace->notes.count;
    pthread_mutex_unlock(lock);
    return count;
}

const char *trace_note(const struct trace *trace, uint32_t index) {
    pthread_mutex_t *lock = &((struct trace *)trace)->lock;
    pthread_mutex_lock(lock);
    const char *text = index < trace->notes.count ? trace->notes.items[index].text : "";
    pthread_mutex_unlock(lock);
    return text;
}
