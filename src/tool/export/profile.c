#include "tool/export/profile.h"

#include "tool/analyse/memory.h"
#include "tool/analyse/tree.h"
#include "tool/base/text.h"
#include "tool/base/units.h"

struct builder {
    struct export *export;
    bool by_line;
    struct profile profile;
    ARRAY(uint32_t) first_frames; /* by name: 1 + the first frame that has it */
    struct interner frame_keys;   /* the other frames */
    ARRAY(uint32_t) keyed_frames;
    ARRAY(uint32_t) site_frames;   /* 1 + the frame */
    struct map frames_by_location; /* the same */
    struct map children, nodes_by_stack;
    const char *last_file;
    uint32_t last_file_text;
    struct buffer text;
    struct named_stack named;
};

static uint32_t safe_text(struct builder *builder, const char *text) {
    builder->text.size = 0;
    text_add_safe(&builder->text, text, strlen(text));
    return intern(&builder->profile.texts, builder->text.data, builder->text.size);
}

static uint32_t file_text(struct builder *builder, const char *file) {
    if (file != builder->last_file)
        builder->last_file_text = file && *file ? safe_text(builder, file) : 0;
    builder->last_file = file;
    return builder->last_file_text;
}

static uint32_t new_frame(struct builder *builder, struct profile_frame frame) {
    array_push(&builder->profile.frames, frame);
    return (uint32_t)builder->profile.frames.count - 1;
}

static uint32_t frame_of(struct builder *builder, const char *name, const char *file,
                         uint32_t line) {
    struct profile_frame frame = {.name = safe_text(builder, *name ? name : "[unnamed]")};
    if (builder->by_line) {
        frame.file = file_text(builder, file);
        frame.line = line;
    }
    array_extend(&builder->first_frames, (size_t)frame.name + 1);
    uint32_t *first = &builder->first_frames.items[frame.name];
    *first = *first ? *first : 1 + new_frame(builder, frame);
    if (memcmp(&builder->profile.frames.items[*first - 1], &frame, sizeof frame) == 0)
        return *first - 1;
    uint32_t key = intern(&builder->frame_keys, &frame, sizeof frame);
    if (key == builder->keyed_frames.count)
        array_push(&builder->keyed_frames, new_frame(builder, frame));
    return builder->keyed_frames.items[key];
}

static uint32_t frame_of_site(struct builder *builder, uint32_t id) {
    array_extend(&builder->site_frames, (size_t)id + 1);
    uint32_t *number = &builder->site_frames.items[id];
    if (!*number) {
        const struct site *site = trace_site(builder->export->trace, id);
        *number = 1 + frame_of(builder, site->name, site->file, site->line);
    }
    return *number - 1;
}

static uint32_t frame_of_location(struct builder *builder, const struct location *location) {
    uint64_t *number = map_at(&builder->frames_by_location, (uintptr_t)location);
    if (!*number)
        *number = 1 + (uint64_t)frame_of(builder, location->label, location->file, location->line);
    return (uint32_t)*number - 1;
}

/* Each stack is written out in full, so without a limit a recursion's size would be quadratic. */
static uint32_t new_child(struct builder *builder, uint32_t parent, uint32_t frame) {
    uint32_t depth = builder->profile.nodes.items[parent].depth;
    if (depth >= builder->export->max_depth) {
        builder->export->too_deep++;
        return parent;
    }
    array_push(&builder->profile.nodes,
               (struct profile_node){.parent = parent, .frame = frame, .depth = depth + 1});
    return (uint32_t)builder->profile.nodes.count - 1;
}

static uint32_t child_of(struct builder *builder, uint32_t parent, uint32_t frame) {
    uint64_t *node = map_at(&builder->children, pair_key(parent, frame));
    return (uint32_t)(*node = *node ? *node : new_child(builder, parent, frame));
}

static void add_weight(struct builder *builder, uint32_t id, uint64_t count, uint64_t weight) {
    if (!id)
        id = child_of(builder, 0, frame_of(builder, "[no stack]", NULL, 0));
    struct profile_node *node = &builder->profile.nodes.items[id];
    node->count += count;
    node->weight = add_clamped(node->weight, (int64_t)ZTRACE__MIN(weight, INT64_MAX));
}

static uint32_t add_frames(struct builder *builder, uint32_t node, uint32_t stack) {
    stack_expand(builder->export->trace, stack, &builder->named);
    for (size_t i = builder->named.count; i-- > 0;)
        node = child_of(builder, node, frame_of_location(builder, builder->named.locations[i]));
    return node;
}

/* For each frame, whether it stands for several of the tree's sites. */
static bool *find_shared_frames(struct builder *builder, const struct tree *tree) {
    uint32_t *owners = allocate(tree->nodes.count, sizeof *owners);
    bool *shared = allocate(tree->nodes.count, sizeof *shared);
    for (size_t id = 1; id < tree->nodes.count; id++) {
        uint32_t site = tree->nodes.items[id].site, frame = frame_of_site(builder, site);
        shared[frame] |= owners[frame] && owners[frame] != site;
        owners[frame] = site;
    }
    free(owners);
    return shared;
}

/* The tree's nodes are distinct already, but for those at or under a shared frame. */
static void add_zones(struct builder *builder) {
    struct tree tree = tree_of_zones(builder->export->trace, builder->export->scan);
    uint32_t *node_of = allocate(tree.nodes.count, sizeof *node_of);
    bool *shared = find_shared_frames(builder, &tree);
    bool *may_merge = allocate(tree.nodes.count, sizeof *may_merge);
    for (size_t id = 1; id < tree.nodes.count; id++) {
        const struct tree_node *node = &tree.nodes.items[id];
        uint32_t frame = frame_of_site(builder, node->site);
        may_merge[id] = shared[frame] || may_merge[node->parent];
        node_of[id] = (may_merge[id] ? child_of : new_child)(builder, node_of[node->parent], frame);
        add_weight(builder, node_of[id], node->count, (uint64_t)ZTRACE__MAX(node->self, 0));
        builder->export->zones += node->count;
    }
    free(node_of);
    free(shared);
    free(may_merge);
    tree_free(&tree);
}

static bool add_sample(void *context, const struct event *event) {
    struct builder *builder = context;
    uint64_t *node = map_at(&builder->nodes_by_stack, event->stack);
    if (!*node)
        *node = add_frames(builder, 0, event->stack);
    add_weight(builder, (uint32_t)*node, 1, event_value(event, 0));
    return true;
}

static void add_samples(struct builder *builder) {
    struct scan scan = scan_for(builder->export->scan, builder);
    scan.kinds = KIND_BIT(ZTRACE__SAMPLE);
    scan_events(builder->export->trace, &scan, add_sample);
}

/* Without a stack, what is known: the zone around the allocation and the function that made it. */
static uint32_t add_origin(struct builder *builder, uint32_t node,
                           const struct memory_origin *origin) {
    const struct site *site = trace_site(builder->export->trace, origin->site);
    if (origin->stack)
        return add_frames(builder, node, origin->stack);
    if (origin->zone_site)
        node = child_of(builder, node, frame_of_site(builder, origin->zone_site));
    if (*site->function)
        node = child_of(builder, node, frame_of(builder, site->function, site->file, site->line));
    return node;
}

/* Several pools each get a root, since one is often carved out of another. */
static void add_memory(struct builder *builder) {
    struct memory memory = memory_collect(builder->export->trace, builder->export->scan, NULL);
    enum profile_kind kind = builder->export->profile;
    for (size_t i = 0; i < memory.origins.count; i++) {
        const struct memory_origin *origin = &memory.origins.items[i];
        struct amount amount = kind == PROFILE_PEAK     ? origin->figures.at_peak
                               : kind == PROFILE_LEAKED ? origin->figures.leaked
                                                        : origin->figures.allocated;
        const char *pool = memory.pools.items[origin->pool].name;
        uint32_t root =
            memory.pools.count > 1 ? child_of(builder, 0, frame_of(builder, pool, NULL, 0)) : 0;
        if (amount.count)
            add_weight(builder, add_origin(builder, root, origin), amount.count, amount.bytes);
    }
    memory_free(&memory);
}

struct profile profile_collect(struct export *export, bool by_line) {
    struct builder builder = {.export = export, .by_line = by_line};
    intern_text(&builder.profile.texts, "");
    array_extend(&builder.profile.nodes, 1);
    if (export->profile == PROFILE_ZONES) {
        add_zones(&builder);
    } else {
        stacks_resolve(export->trace);
        (export->profile == PROFILE_SAMPLES ? add_samples : add_memory)(&builder);
    }
    interner_free(&builder.frame_keys);
    map_free(&builder.children);
    map_free(&builder.frames_by_location);
    array_free(&builder.first_frames);
    array_free(&builder.keyed_frames);
    array_free(&builder.site_frames);
    map_free(&builder.nodes_by_stack);
    buffer_free(&builder.text);
    free((void *)builder.named.locations);
    return builder.profile;
}

void profile_free(struct profile *profile) {
    interner_free(&profile->texts);
    array_free(&profile->frames);
    array_free(&profile->nodes);
}
