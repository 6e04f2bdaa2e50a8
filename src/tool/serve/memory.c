/* Memory, from the analysis that the command prints. */
#include "tool/analyse/memory.h"
#include "tool/serve/answers.h"
#include "tool/serve/event_lanes.h"

enum {
    MAX_ROWS = 2000
};

static void write_figures(struct json *json, const struct memory_figures *figures) {
    json_uint(json, "count", figures->allocated.count);
    json_uint(json, "allocated", figures->allocated.bytes);
    json_uint(json, "at_peak", figures->at_peak.bytes);
    json_uint(json, "leaked", figures->leaked.bytes);
}

static int by_allocated(const void *first, const void *second) {
    const struct memory_line *a = first, *b = second;
    return COMPARE(b->figures.allocated.bytes, a->figures.allocated.bytes);
}

static void write_lines(const struct query *query, const struct memory *memory) {
    struct json *json = query->json;
    memory_line_list lines = memory_by_line(query->trace, memory);
    array_sort(&lines, by_allocated);
    json_array(json, "lines");
    for (const struct memory_line *line = lines.items;
         line < lines.items + ZTRACE__MIN(lines.count, MAX_ROWS); line++) {
        if (!line->figures.allocated.count && !line->figures.at_peak.count)
            continue;
        json_object(json, NULL);
        write_name(json, "pool", memory->pools.items[line->pool].name);
        write_name(json, "function", line->function);
        json_string(json, "file", line->file);
        json_uint(json, "line", line->line);
        json_uint(json, "stack", line->stack);
        write_figures(json, &line->figures);
        json_end_object(json);
    }
    json_end_array(json);
    array_free(&lines);
}

void answer_memory(struct query *query) {
    struct scan scan = query_event_scan(query);
    struct memory memory = memory_collect(query->trace, &scan, NULL);
    json_array(query->json, "pools");
    for (size_t i = 0; i < memory.pools.count && i < MAX_ROWS; i++) {
        json_object(query->json, NULL);
        write_name(query->json, "name", memory.pools.items[i].name);
        write_time(query, "peak_time", memory.pools.items[i].peak_time);
        write_figures(query->json, &memory.pools.items[i].figures);
        json_end_object(query->json);
    }
    json_end_array(query->json);
    write_lines(query, &memory);
    memory_free(&memory);
}

static void add_level(void *layer, const struct memory *memory, uint32_t pool, int64_t time,
                      uint64_t bytes) {
    (void)memory;
    struct curve which = {.site = pool, .memory = true, .options = ZTRACE_BYTES | ZTRACE_STEP};
    layer_add_point(layer, &which, time, (double)bytes);
}

struct layer *memory_index(struct session *session) {
    if (!(trace_kinds(session->trace) & KIND_BIT(ZTRACE__ALLOC)))
        return NULL;
    struct scan scan = {.context = event_layer_new(session)};
    struct layer *layer = scan.context;
    struct memory memory = memory_collect(session->trace, &scan, add_level);
    for (struct curve *curve = layer->curves.items;
         curve < layer->curves.items + layer->curves.count; curve++) {
        const struct memory_pool *pool = &memory.pools.items[curve->site];
        char *name = format_text("Memory: %s", pool->name);
        curve->name =
            label_at(&session->labels, label_number(&session->labels, (struct label){.name = name}))
                .name;
        curve->process = pool->process;
        free(name);
    }
    memory_free(&memory);
    return layer;
}
