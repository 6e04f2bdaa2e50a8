/* Names, source locations and stacks, which a sequence of Perfetto's packets defines once and then
 * refers to by id. */
#ifndef TOOL_EXPORT_PERFETTO_INTERN_H
#define TOOL_EXPORT_PERFETTO_INTERN_H

#include "tool/base/buffer.h"
#include "tool/base/map.h"
#include "tool/symbols/stacks.h"

/* The site's own id stands for its name. */
struct interned_site {
    uint32_t sequence;         /* the last one that defined it */
    uint32_t category, source; /* ids, or 0 */
};

struct dictionary {
    const struct trace *trace;
    uint32_t sequence;
    struct buffer fresh; /* definitions for the next packet to carry */
    ARRAY(struct interned_site) sites;
    struct interner texts;
    struct recent_text {
        const char *text;
        uint32_t kind, sequence, id;
    } recent[64];        /* by address, which spares hashing the same few keys and categories */
    struct map defined;  /* by kind of entry and id */
    struct map pointers; /* ids of locations */
    struct named_stack named;
};

/* Starts the next sequence, in which nothing is defined. */
void dictionary_restart(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

/* Each defines what it is given unless the sequence has it, and returns its id. Texts must last
 * as long as the dictionary. */
const struct interned_site *dictionary_site(struct dictionary *dictionary, uint32_t site);
uint32_t dictionary_text(struct dictionary *dictionary, unsigned kind, const char *text);
uint32_t dictionary_stack_text(struct dictionary *dictionary, uint32_t stack);
uint32_t dictionary_stack(struct dictionary *dictionary, uint32_t stack);

#endif
