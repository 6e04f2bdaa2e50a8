/* Folded stacks: "outer;inner WEIGHT", one stack a line. The format has no escapes. */
#include "tool/export/profile.h"

/* A name such as "level 2" would be read as a stack with two weights, which flamegraph.pl takes
 * for a comparison. */
static void make_harmless(char *name) {
    for (char *mark = name; (mark = strchr(mark, ';'));)
        *mark = ':';
    char *space = strrchr(name, ' ');
    if (space && space[1 + strspn(space + 1, "0123456789.")] == '\0')
        *space = '_';
}

void export_folded(struct export *export) {
    struct profile profile = profile_collect(export, false);
    const struct profile_node *nodes = profile.nodes.items;
    ARRAY(uint32_t) names = {0};
    for (size_t i = 0; i < profile.texts.strings.count; i++)
        make_harmless(profile.texts.strings.items[i].bytes);
    for (uint32_t id = 1; id < profile.nodes.count; id++) {
        if (!nodes[id].weight)
            continue;
        for (uint32_t at = id; at; at = nodes[at].parent)
            array_push(&names, profile.frames.items[nodes[at].frame].name);
        while (names.count) {
            buffer_text(&export->out, interned_text(&profile.texts, names.items[--names.count]));
            buffer_char(&export->out, names.count ? ';' : ' ');
        }
        buffer_signed(&export->out, nodes[id].weight);
        buffer_char(&export->out, '\n');
        export->items++;
        export_flush_if_full(export);
    }
    array_free(&names);
    profile_free(&profile);
}
