/* Chrome's trace event format: JSON, one event a line. It knows only threads, so every row of
 * slices is one. Times are microseconds from the trace's start: readers parse them as doubles. */
#include "tool/export/spellings.h"
#include "tool/export/writer.h"

enum {
    MOST_TIES = 499 /* so that a time still rounds to its nanosecond */
};

struct chrome {
    struct writer writer;
    const struct trace *trace;
    struct json json;
    ARRAY(struct chrome_row {
        const struct row *row;
        int64_t latest;
        unsigned ties;
    })
    rows;
    struct spellings row_ids, sites, stacks;
};

static void spell_row(void *context, uint32_t id, struct buffer *out) {
    const struct row *row = ((struct chrome *)context)->rows.items[id].row;
    struct json json = {out, true};
    json_uint(&json, "pid", row->pid);
    if (row->kind == ROW_THREAD || row->kind == ROW_SLICES)
        json_uint(&json, "tid", row->tid);
}

static struct json *start_event(struct chrome *chrome, char phase, const struct row *row) {
    struct buffer *out = json_raw(&chrome->json, NULL);
    buffer_text(out, "\n{\"ph\":\"?\"");
    out->data[out->size - 2] = phase;
    add_spelling(out, &chrome->row_ids, row->id, spell_row, chrome);
    return &chrome->json;
}

static void add_row(struct writer *writer, const struct row *row) {
    struct chrome *chrome = (struct chrome *)writer;
    array_extend(&chrome->rows, (size_t)row->id + 1);
    chrome->rows.items[row->id] = (struct chrome_row){row, -1, 0};
    if (row->kind == ROW_COUNTER)
        return;
    struct json *json = start_event(chrome, 'M', row);
    json_string(json, "name", row->kind == ROW_PROCESS ? "process_name" : "thread_name");
    json_object(json, "args");
    json_string(json, "name", row->name);
    json_end_object(json);
    json_end_object(json);
}

static void spell_stack(void *context, uint32_t stack, struct buffer *out) {
    struct buffer text = {0};
    stack_describe(((struct chrome *)context)->trace, stack, &text);
    json_quote(out, buffer_string(&text), text.size);
    buffer_free(&text);
}

static void add_arguments(struct chrome *chrome, const struct mark *mark) {
    struct json *json = &chrome->json;
    json_object(json, "args");
    for (size_t i = 0; i < mark->argument_count; i++) {
        const struct argument *argument = &mark->arguments[i];
        json_key(json, argument->key);
        if (argument->type == ARGUMENT_STACK)
            add_spelling(json_raw(json, NULL), &chrome->stacks, (uint32_t)argument->bits,
                         spell_stack, chrome);
        else
            json_argument(json, argument);
    }
    json_end_object(json);
}

static void add_three_digits(struct buffer *out, unsigned number) {
    char *at = buffer_reserve(out, 3);
    at[0] = (char)('0' + number / 100);
    at[1] = (char)('0' + number / 10 % 10);
    at[2] = (char)('0' + number % 10);
    out->size += 3;
}

/* Perfetto multiplies the microseconds by 1000 and drops the fraction. */
static bool reads_as_less(int64_t ns) {
    volatile double microseconds = (double)ns / 1000, again = microseconds * 1000;
    return again < (double)ns;
}

/* speedscope guesses the order of marks with one time, so each is a picosecond after the last. */
static void add_time(struct chrome *chrome, const struct row *row, int64_t ns) {
    struct chrome_row *state = &chrome->rows.items[row->id];
    struct buffer *out = json_raw(&chrome->json, "ts");
    state->ties = ns == state->latest ? ZTRACE__MIN(state->ties + 1, MOST_TIES) : reads_as_less(ns);
    state->latest = ns;
    buffer_unsigned(out, (uint64_t)ns / 1000);
    buffer_char(out, '.');
    add_three_digits(out, (unsigned)((uint64_t)ns % 1000));
    if (state->ties)
        add_three_digits(out, state->ties);
}

static void spell_site(void *context, uint32_t id, struct buffer *out) {
    const struct site *site = trace_site(((struct chrome *)context)->trace, id);
    struct json json = {out, true};
    json_string(&json, "name", site->name);
    if (*site->category)
        json_string(&json, "cat", site->category);
}

/* An end has its name too: speedscope matches by it. */
static void add_identity(struct chrome *chrome, const struct row *row, const struct mark *mark) {
    if (mark->type == MARK_COUNTER) {
        json_string(&chrome->json, "name", row->name);
    } else if (mark->name) {
        json_bytes(&chrome->json, "name", mark->name, mark->name_size);
        json_string(&chrome->json, "cat", mark->category);
    } else {
        add_spelling(chrome->json.out, &chrome->sites, mark->site, spell_site, chrome);
    }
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
    if (mark->argument_count)
        add_arguments(chrome, mark);
    buffer_char(json->out, '}');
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
    spellings_free(&chrome.row_ids);
    spellings_free(&chrome.sites);
    spellings_free(&chrome.stacks);
    array_free(&chrome.rows);
}
