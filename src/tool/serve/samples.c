/* The functions that samples fell in. */
#include "tool/analyse/samples.h"
#include "tool/serve/answers.h"

enum {
    MAX_ROWS = 2000
};

/* Where a function's code is opened: in the commonest stack that it is on. */
struct example {
    const struct location *location;
    uint64_t count;
    uint32_t stack, at;
};

struct examples {
    struct interner functions;
    ARRAY(struct example) by_function;
};

static void find_examples(const struct trace *trace, const struct samples *samples,
                          struct examples *examples) {
    struct named_stack named = {0};
    for (size_t i = 0; i < samples->groups.count; i++) {
        const struct sample_group *group = &samples->groups.items[i];
        stack_expand(trace, group->stack, &named);
        for (uint32_t at = 0; at < named.count; at++) {
            size_t id = intern_text(&examples->functions, named.locations[at]->label);
            array_extend(&examples->by_function, id + 1);
            if (group->share.count > examples->by_function.items[id].count)
                examples->by_function.items[id] =
                    (struct example){named.locations[at], group->share.count, group->stack, at};
        }
    }
    free(named.locations);
}

static void write_function(struct json *json, const struct sample_row *row,
                           const struct examples *examples) {
    const char *name = row->place.function;
    uint32_t id = interner_find(&examples->functions, name, strlen(name));
    const struct example *example = id == NOT_INTERNED ? NULL : &examples->by_function.items[id];
    json_object(json, NULL);
    write_name(json, "name", name);
    json_string(json, "file", example ? example->location->file : row->place.file);
    json_uint(json, "line", example ? example->location->line : row->place.line);
    json_bool(json, "library", !example || !example->location->own);
    json_uint(json, "stack", example ? example->stack : 0);
    json_uint(json, "at", example ? example->at : 0);
    json_int(json, "self", row->self.weight);
    json_int(json, "total", row->total.weight);
    json_end_object(json);
}

void answer_samples(struct query *query) {
    struct samples samples = samples_collect(query->trace, &query->scan, NULL);
    sample_row_list rows = samples_rows(query->trace, &samples, SAMPLES_BY_FUNCTION);
    struct examples examples = {0};
    find_examples(query->trace, &samples, &examples);
    json_uint(query->json, "count", samples.total.count);
    json_int(query->json, "weight", samples.total.weight);
    json_array(query->json, "functions");
    for (size_t i = 0; i < rows.count && i < MAX_ROWS; i++)
        write_function(query->json, &rows.items[i], &examples);
    json_end_array(query->json);
    interner_free(&examples.functions);
    array_free(&examples.by_function);
    array_free(&rows);
    samples_free(&samples);
}
