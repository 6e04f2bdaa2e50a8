#include "tool/export/spellings.h"

#include "tool/base/alloc.h"

enum {
    SPELLING_BYTES = 8 << 20
};

const struct spelling *spell_anew(struct spellings *spellings, uint32_t id, spell_fn *spell,
                                  void *context) {
    if (!spellings->slots || spellings->bytes.size > SPELLING_BYTES) {
        free(spellings->slots);
        spellings->slots = allocate(SPELLING_SLOTS, sizeof *spellings->slots);
        spellings->bytes.size = 0;
    }
    struct spelling *slot = &spellings->slots[id % SPELLING_SLOTS];
    size_t at = spellings->bytes.size;
    spell(context, id, &spellings->bytes);
    *slot = (struct spelling){id, (uint32_t)at, (uint32_t)(spellings->bytes.size - at)};
    return slot;
}

void spellings_free(struct spellings *spellings) {
    free(spellings->slots);
    buffer_free(&spellings->bytes);
}
