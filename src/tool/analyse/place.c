#include "tool/analyse/place.h"

#include "tool/base/buffer.h"
#include "tool/symbols/stacks.h"

struct place place_of(const struct trace *trace, uint32_t site, uint32_t stack) {
    const struct location *own = stack ? stack_own_location(trace, stack) : NULL;
    const struct site *written = trace_site(trace, site);
    if (own && (own->function || !*written->file))
        return (struct place){own->label, own->file ? own->file : "", own->line};
    return (struct place){written->function, written->file, written->line};
}

uint32_t place_intern(struct interner *keys, uint32_t owner, const struct place *place) {
    struct buffer key = {0};
    buffer_printf(&key, "%u %u %s%c%s", owner, place->line, place->function, 0, place->file);
    uint32_t number = intern(keys, key.data, key.size);
    buffer_free(&key);
    return number;
}
