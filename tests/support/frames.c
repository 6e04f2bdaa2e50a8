#include "support/frames.h"

#include "tool/base/buffer.h"
#include "tool/base/text.h"
#include "tool/symbols/stacks.h"

#include <stdlib.h>

char *frames_of(const struct recording *got, uint32_t stack, size_t most) {
    struct named_stack named = {0};
    struct buffer text = {0};
    stack_expand(got->trace, stack, &named);
    for (size_t i = 0; i < named.count && i < most; i++) {
        const struct location *at = named.locations[i];
        buffer_printf(&text, "%s%s", i ? "; " : "", at->label);
        if (at->file && *at->file)
            buffer_printf(&text, " %s:%u", path_base_name(at->file), at->line);
    }
    free(named.locations);
    return buffer_string(&text);
}
