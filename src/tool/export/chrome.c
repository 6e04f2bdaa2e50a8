/* Chrome's trace event format: JSON, one event a line. It knows only threads, so every row of
 * slices is one. Times are microseconds from the trace's start: readers parse them as doubles. */
#include "tool/base/json.h"
#include "tool/base/map.h"
#include "tool/export/writer.h"

#include <math.h>

enum {
    MOST_TIES = 499 /* so that a time still rounds to its nanosecond */
};

struct chrome {
    struct writer writer;
    const struct trace *trace;
    struct json json;
    struct interner stack_texts;
    struct map stacks; /* 1 + the text's id */
    ARRAY(struct latest {
        int64_t time;
        unsigned ties;
    })
    latest; /* by row */
};

static struct json *start_event(struct chrome *chrome, char phase, const struct row *row) {
    struct json *json = &chrome->json;
    buffer_char(json_raw(json, NULL), '\n');
    json->needs_comma = false;
    json_object(json, NULL);
    json_bytes(json, "ph", &phase, 1);
    json_uint(json, "pid", row->pid);
    if (row->kind == ROW_THREAD || row->kind == ROW_SLICES)
        json_uint(json, "tid", row->tid);
    return json;
}

static void add_row(struct writer *writer, const struct row *row) {
    struct chrome *chrome = (struct chrome *)writer;
    array_extend(&chrome->latest, (size_t)row->id + 1);
    chrome->latest.items[row->id].time = -1;
    if (row->kind == ROW_COUNTER)
        return;
    struct json *json = start_event(chrome, 'M', row);
    json_string(json, "name", row->kind == ROW_PROCESS ? "process_name" : "thread_name");
    json_object(json, "args");
    json_string(json, "name", row->name);
    json_end_object(json);
    json_end_object(json);
}

static const char *stack_text(struct chrome *chrome, uint32_t stack) {
    uint64_t *number = map_at(&chrome->stacks, stack);
    if (!*number) {
        struct buffer text = {0};
        stack_describe(chrome->trace, stack, &text);
        *number = 1 + (uint64_t)intern_text(&chrome->stack_texts, buffer_string(&text));
        buffer_free(&text);
    }
    return interned_text(&chrome->stack_texts, (uint32_t)*number - 1);
}

static void add_argument(struct chrome *chrome, const struct argument *argument) {
    struct json *json = &chrome->json;
    double real = double_of(argument->bits);
    json_key(json, argument->key);
    if (argument->type == ARGUMENT_TEXT)
        json_bytes(json, NULL, argument->text, (size_t)argument->bits);
    else if (argument->type == ARGUMENT_STACK)
        json_string(json, NULL, stack_text(chrome, (uint32_t)argument->bits));
    else if (argument->type == ARGUMENT_FLAG)
        json_bool(json, NULL, argument->bits);
    else if (argument->type == ARGUMENT_SIGNED)
        json_int(json, NULL, (int64_t)argument->bits);
    else if (argument->type == ARGUMENT_UNSIGNED)
        json_uint(json, NULL, argument->bits);
    else if (isfinite(real))
        json_double(json, NULL, real);
    else
        json_string(json, NULL, odd_number(real));
}

static void add_three_digits(struct buffer *out, uint64_t number) {
    const char digits[] = {(char)('0' + number / 100 % 10), (char)('0' + number / 10 % 10),
                           (char)('0' + number % 10)};
    buffer_add(out, digits, sizeof digits);
}

/* speedscope guesses the order of marks with one time, so each is a picosecond after the last. */
static void add_time(struct chrome *chrome, const struct row *row, int64_t ns) {
    struct latest *latest = &chrome->latest.items[row->id];
    struct buffer *out = json_raw(&chrome->json, "ts");
    latest->ties = ns == latest->time ? ZTRACE__MIN(latest->ties + 1, MOST_TIES) : 0;
    latest->time = ns;
    buffer_unsigned(out, (uint64_t)ns / 1000);
    buffer_char(out, '.');
    add_three_digits(out, (uint64_t)ns);
    if (latest->ties)
        add_three_digits(out, latest->ties);
}

/* An end has its name too: speedscope matches by it. */
static void add_identity(struct chrome *chrome, const struct row *row, const struct mark *mark) {
    const struct site *site = trace_site(chrome->trace, mark->site);
    const char *category = mark->category ? mark->category : site->category;
    if (mark->name)
        json_bytes(&chrome->json, "name", mark->name, mark->name_size);
    else
        json_string(&chrome->json, "name", mark->type == MARK_COUNTER ? row->name : site->name);
    if (*category)
        json_string(&chrome->json, "cat", category);
}

static void add_mark(struct writer *writer, const struct row *row, const struct mark *mark) {
    struct chrome *chrome = (struct chrome *)writer;
    struct json *json = start_event(chrome, mark_phase(mark), row);
    add_time(chrome, row, mark->time);
    add_identity(chrome, row, mark);
    if (mark->type >= MARK_FLOW_START) {
        json_uint(json, "id", mark->flow);
        json_string(json, "bp", "e");
    }
    if (mark->argument_count) {
        json_object(json, "args");
        for (size_t i = 0; i < mark->argument_count; i++)
            add_argument(chrome, &mark->arguments[i]);
        json_end_object(json);
    }
    json_end_object(json);
}

void export_chrome(struct export *export) {
    struct chrome chrome = {.writer = {.add_row = add_row, .add_mark = add_mark},
                            .trace = export->trace,
                            .json.out = &export->out};
    struct json *json = &chrome.json;
    export->shift = -timeline_origin(export->trace);
    json_object(json, NULL);
    json_array(json, "traceEvents");
    timeline_write(export, &chrome.writer);
    buffer_char(json->out, '\n');
    json_end_array(json);
    json_string(json, "displayTimeUnit", "ns");
    json_object(json, "otherData");
    json_int(json, "origin_ns", -export->shift);
    json_end_object(json);
    json_end_object(json);
    json_end_line(json);
    interner_free(&chrome.stack_texts);
    map_free(&chrome.stacks);
    array_free(&chrome.latest);
}
