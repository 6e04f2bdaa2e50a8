/* Stacks share their outer frames in a tree, and become arrays only when they are asked for. */
#include "tool/read/frames.h"

#include "format/decode.h"
#include "tool/read/sites.h"
#include "tool/symbols/symbols.h"

enum {
    CODE_CANDIDATES = 256 /* pieces of generated code tried for an address, nearest first */
};

void frames_start(struct trace *trace) {
    struct stack_record empty = {.expanded = true};
    store_append(&trace->stacks, &empty, sizeof empty);
    array_push(&trace->stack_nodes, (struct stack_node){0});
}

static const char *keep_as_hex(struct trace *trace, ztrace__text bytes) {
    struct buffer hex = {0};
    for (size_t i = 0; i < bytes.size; i++)
        buffer_printf(&hex, "%02x", (uint8_t)bytes.data[i]);
    const char *kept = keep_text(trace, ztrace__string(buffer_string(&hex)));
    buffer_free(&hex);
    return kept;
}

void define_module(struct trace *trace, struct run *run, const ztrace__entry *entry) {
    struct module module = {keep_text(trace, entry->texts[0]), keep_as_hex(trace, entry->texts[1]),
                            entry->numbers[3], entry->numbers[4]};
    uint64_t key[] = {(uintptr_t)module.path, (uintptr_t)module.build_id, module.file_size,
                      module.file_time};
    uint32_t id = intern(&trace->module_keys, key, sizeof key);
    if (id == trace->modules.count)
        symbols_remember(
            trace_module(trace, store_append(&trace->modules, &module, sizeof module)));
    *map_at(&run->modules, entry->numbers[0]) = id;
}

void define_code(struct run *run, const ztrace__entry *entry) {
    const uint64_t *numbers = entry->numbers;
    array_push(&run->code, (struct generated_code){.address = numbers[0],
                                                   .end = numbers[0] + numbers[1],
                                                   .site = (uint32_t)numbers[2],
                                                   .ticks = numbers[3]});
}

static int compare_code(const void *left, const void *right) {
    const struct generated_code *a = left, *b = right;
    return a->address != b->address ? COMPARE(a->address, b->address) : COMPARE(a->ticks, b->ticks);
}

void settle_code(struct run *run) {
    size_t kept = 0;
    uint64_t reach = 0;
    array_sort(&run->code, compare_code);
    for (size_t i = 0; i < run->code.count; i++) {
        kept -= kept && compare_code(&run->code.items[kept - 1], &run->code.items[i]) == 0;
        run->code.items[i].reach = reach = ZTRACE__MAX(reach, run->code.items[i].end);
        run->code.items[kept++] = run->code.items[i];
    }
    run->code.count = kept;
}

/* The latest code that was at the address by then, else the first to be there later. */
static const struct generated_code *code_at(const struct run *run, uint64_t address,
                                            uint64_t ticks) {
    const struct generated_code *code = run->code.items, *best = NULL;
    size_t low = 0;
    for (size_t high = run->code.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (code[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i-- && low - i <= CODE_CANDIDATES && code[i].reach > address;)
        if (address < code[i].end && (!best || ticks - code[i].ticks < ticks - best->ticks))
            best = &code[i];
    return best;
}

static struct frame describe_frame(struct trace *trace, const struct run *run, uint64_t frame,
                                   uint64_t ticks) {
    if (frame & ZTRACE__FRAME_ABSOLUTE) {
        const struct generated_code *code = code_at(run, frame - ZTRACE__FRAME_ABSOLUTE, ticks);
        return (struct frame){TRACE_NONE, code ? site_of(trace, run, code->site) : 0,
                              frame - ZTRACE__FRAME_ABSOLUTE};
    }
    if (frame <= ZTRACE__FRAME_OFFSET_MASK)
        return (struct frame){TRACE_NONE, site_of(trace, run, frame), 0};
    const uint64_t *module = map_find(&run->modules, frame >> ZTRACE__FRAME_MODULE_SHIFT);
    return (struct frame){module ? (uint32_t)*module : TRACE_NONE, 0,
                          frame & ZTRACE__FRAME_OFFSET_MASK};
}

uint32_t frame_of(struct trace *trace, struct run *run, uint64_t frame, uint64_t ticks) {
    const uint64_t *known = map_find(&run->frames, frame);
    if (known)
        return (uint32_t)*known;
    struct frame described = describe_frame(trace, run, frame, ticks);
    uint32_t id = intern(&trace->frame_keys, &described, sizeof described);
    if (id == trace->frames.count)
        array_push(&trace->frames, described);
    if (described.module != TRACE_NONE)
        *map_at(&run->frames, frame) = id;
    return id;
}

static uint32_t node_within(struct trace *trace, uint32_t outer, uint32_t frame) {
    uint64_t *node = map_at(&trace->nodes_by_step, pair_key(outer, frame));
    if (!*node) {
        uint32_t depth = trace->stack_nodes.items[outer].depth + 1;
        *node = trace->stack_nodes.count;
        array_push(&trace->stack_nodes, (struct stack_node){frame, outer, depth, 0});
    }
    return (uint32_t)*node;
}

static uint32_t stack_at_node(struct trace *trace, uint32_t id) {
    struct stack_node *node = &trace->stack_nodes.items[id];
    if (id && !node->stack) {
        struct stack_record record = {.stack.count = node->depth, .node = id};
        node->stack = store_append(&trace->stacks, &record, sizeof record);
    }
    return node->stack;
}

static void define_stacks(struct trace *trace, struct run *run,
                          const struct pending_stacks *pending) {
    uint64_t frames[ZTRACE__MAX_FRAMES];
    uint32_t nodes[ZTRACE__MAX_FRAMES + 1] = {0}; /* by depth */
    ztrace__in in = ztrace__in_from(pending->bytes, pending->size);
    size_t count = 0;
    for (uint64_t i = 0; i < pending->count; i++) {
        ztrace__in peek = in;
        size_t fresh = ztrace__get_count(&peek, ZTRACE__MAX_FRAMES);
        count = ztrace__get_stack(&in, frames, count);
        if (in.failed)
            return;
        for (size_t depth = count - fresh; depth < count; depth++)
            nodes[depth + 1] =
                node_within(trace, nodes[depth],
                            frame_of(trace, run, frames[count - 1 - depth], pending->ticks));
        uint64_t key = pair_key((uint32_t)pending->dictionary, (uint32_t)(pending->first + i));
        *map_at(&run->stacks, key) = stack_at_node(trace, nodes[count]);
    }
}

void settle_stacks(struct trace *trace, struct run *run) {
    for (size_t i = 0; i < run->pending_stacks.count; i++) {
        define_stacks(trace, run, &run->pending_stacks.items[i]);
        free(run->pending_stacks.items[i].bytes);
    }
    array_free(&run->pending_stacks);
}

static void expand_stack(struct trace *trace, struct stack_record *record) {
    pthread_mutex_lock(&trace->lock);
    if (!record->expanded) {
        struct frame *frames = allocate(record->stack.count, sizeof *frames), *next = frames;
        for (uint32_t id = record->node; id; id = trace->stack_nodes.items[id].outer)
            *next++ = trace->frames.items[trace->stack_nodes.items[id].frame];
        record->stack.frames = frames;
        record->expanded = true;
    }
    pthread_mutex_unlock(&trace->lock);
}

const struct stack *trace_stack(const struct trace *trace, uint32_t id) {
    struct stack_record *record = STORE_AT(&trace->stacks, struct stack_record, id);
    if (!atomic_load_explicit(&record->expanded, memory_order_acquire))
        expand_stack((struct trace *)trace, record);
    return &record->stack;
}
