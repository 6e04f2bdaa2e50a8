/* Remembers how things with an id were written, since copying is far quicker than escaping and
 * formatting. It forgets as it needs to, so its memory is bounded. */
#ifndef TOOL_EXPORT_SPELLINGS_H
#define TOOL_EXPORT_SPELLINGS_H

#include "tool/base/buffer.h"

enum {
    SPELLING_SLOTS = 1 << 16
};

/* All zero is empty. */
struct spellings {
    struct spelling {
        uint32_t id, at, size; /* the size is 0 in an unused slot */
    } * slots;
    struct buffer bytes;
};

typedef void spell_fn(void *context, uint32_t id, struct buffer *out);

const struct spelling *spell_anew(struct spellings *spellings, uint32_t id, spell_fn *spell,
                                  void *context);

/* Appends what `spell` would, which must be the same each time. */
static inline void add_spelling(struct buffer *out, struct spellings *spellings, uint32_t id,
                                spell_fn *spell, void *context) {
    const struct spelling *known = spellings->slots ? &spellings->slots[id % SPELLING_SLOTS] : NULL;
    if (!known || known->id != id || !known->size)
        known = spell_anew(spellings, id, spell, context);
    buffer_add(out, spellings->bytes.data + known->at, known->size);
}

void spellings_free(struct spellings *spellings);

#endif
