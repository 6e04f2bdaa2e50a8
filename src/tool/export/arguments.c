#include "tool/analyse/instances.h"
#include "tool/export/timeline.h"
#include "tool/symbols/stacks.h"

#include <inttypes.h>

void add_number(argument_list *list, const char *key, enum argument_type type, uint64_t bits) {
    array_push(list, (struct argument){key, type, bits, NULL});
}

void add_text(argument_list *list, const char *key, const char *text, size_t size) {
    array_push(list, (struct argument){key, ARGUMENT_TEXT, size, copy_bytes(text, size)});
}

void add_string(argument_list *list, const char *key, const char *text) {
    add_text(list, key, text, strlen(text));
}

void add_address(argument_list *list, const char *key, uint64_t address) {
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    add_string(list, key, text);
}

void add_color(argument_list *list, uint64_t rgb) {
    char text[8];
    snprintf(text, sizeof text, "#%06x", (unsigned)(rgb & 0xffffff));
    add_string(list, "color", text);
}

void add_stack(argument_list *list, const char *key, uint32_t stack) {
    if (stack)
        add_number(list, key, ARGUMENT_STACK, stack);
}

void add_annotation(struct timeline *timeline, argument_list *list, const struct event *event) {
    uint64_t first = event_value(event, 0), type = event_value(event, 1);
    if (event->kind == ZTRACE__ZONE_COLOR) {
        add_color(list, first);
    } else if (event->kind == ZTRACE__ZONE_VALUE) {
        const char *key = trace_site(timeline->trace, event->site)->name;
        add_number(list, *key ? key : "value", number_type(type), first);
    } else {
        timeline->text.size = 0;
        const char *key = annotation_describe(timeline->trace, event, &timeline->text);
        if (key)
            add_text(list, key, buffer_string(&timeline->text), timeline->text.size);
    }
}

/* Readers keep only the last value of a key, so the repeats become "key#2", "key#3"... */
void number_repeated_keys(struct timeline *timeline, argument_list *list) {
    struct map uses = {0};
    for (size_t i = 0; list->count > 1 && i < list->count; i++) {
        const char **key = &list->items[i].key;
        for (uint64_t count; (count = ++*map_at(&uses, hash_bytes(*key, strlen(*key)))) > 1;) {
            char *numbered = format_text("%s#%" PRIu64, *key, count);
            uint32_t id = intern_text(&timeline->names, numbered);
            *key = interned_text(&timeline->names, id);
            free(numbered);
        }
    }
    map_free(&uses);
}

void clear_arguments(argument_list *list) {
    while (list->count)
        free((char *)list->items[--list->count].text);
}

void stack_describe(const struct trace *trace, uint32_t stack, struct buffer *text) {
    struct named_stack named = {0};
    stack_expand(trace, stack, &named);
    for (size_t i = 0; i < named.count; i++) {
        const struct location *location = named.locations[i];
        buffer_printf(text, "%s%s", i ? "\n" : "", location->label);
        if (location->file)
            buffer_printf(text, " (%s:%u)", location->file, location->line);
    }
    free((void *)named.locations);
}
