#include "tool/export/arguments.h"

#include "tool/analyse/instances.h"
#include "tool/symbols/stacks.h"

#include <inttypes.h>
#include <math.h>

enum {
    FEW_ARGUMENTS = 8 /* are quicker compared than hashed */
};

void add_number(struct arguments *arguments, const char *key, enum argument_type type,
                uint64_t bits) {
    array_push(&arguments->list, (struct argument){key, type, bits, NULL});
}

void add_text(struct arguments *arguments, const char *key, const char *text, size_t size) {
    buffer_add(&arguments->texts, text, size);
    add_number(arguments, key, ARGUMENT_TEXT, size);
}

void add_string(struct arguments *arguments, const char *key, const char *text) {
    add_text(arguments, key, text, strlen(text));
}

void add_address(struct arguments *arguments, const char *key, uint64_t address) {
    char text[24];
    snprintf(text, sizeof text, "0x%" PRIx64, address);
    add_string(arguments, key, text);
}

void add_color(struct arguments *arguments, uint64_t rgb) {
    char text[8];
    snprintf(text, sizeof text, "#%06x", (unsigned)(rgb & 0xffffff));
    add_string(arguments, "color", text);
}

void add_stack(struct arguments *arguments, const char *key, uint32_t stack) {
    if (stack)
        add_number(arguments, key, ARGUMENT_STACK, stack);
}

void add_annotation(struct arguments *arguments, const struct trace *trace,
                    const struct event *event) {
    uint64_t first = event_value(event, 0), type = event_value(event, 1);
    if (event->kind == ZTRACE__ZONE_COLOR) {
        add_color(arguments, first);
    } else if (event->kind == ZTRACE__ZONE_VALUE) {
        const char *key = trace_site(trace, event->site)->name;
        add_number(arguments, *key ? key : "value", number_type(type), first);
    } else {
        size_t before = arguments->texts.size;
        const char *key = annotation_describe(trace, event, &arguments->texts);
        if (key)
            add_number(arguments, key, ARGUMENT_TEXT, arguments->texts.size - before);
    }
}

static bool may_repeat_a_key(const struct argument *list, size_t count) {
    for (size_t i = 1; i < count; i++)
        for (size_t k = 0; k < i; k++)
            if (count > FEW_ARGUMENTS ||
                (*list[i].key == *list[k].key && strcmp(list[i].key, list[k].key) == 0))
                return true;
    return false;
}

static void number_repeated_keys(struct argument *list, size_t count, struct interner *keys) {
    struct map uses = {0};
    for (size_t i = 0; i < count; i++) {
        const char **key = &list[i].key;
        for (uint64_t use; (use = ++*map_at(&uses, hash_bytes(*key, strlen(*key)))) > 1;) {
            char *numbered = format_text("%s#%" PRIu64, *key, use);
            *key = interned_text(keys, intern_text(keys, numbered));
            free(numbered);
        }
    }
    map_free(&uses);
}

void finish_arguments(struct arguments *arguments, struct interner *keys) {
    struct argument *list = arguments->list.items;
    const char *text = arguments->texts.data ? arguments->texts.data : "";
    for (size_t i = 0; i < arguments->list.count; i++) {
        list[i].text = text;
        text += list[i].type == ARGUMENT_TEXT ? list[i].bits : 0;
    }
    if (may_repeat_a_key(list, arguments->list.count))
        number_repeated_keys(list, arguments->list.count, keys);
}

void clear_arguments(struct arguments *arguments) {
    arguments->list.count = arguments->texts.size = 0;
}

void free_arguments(struct arguments *arguments) {
    array_free(&arguments->list);
    buffer_free(&arguments->texts);
}

void json_argument(struct json *json, const struct argument *argument) {
    double real = double_of(argument->bits);
    if (argument->type == ARGUMENT_TEXT)
        json_bytes(json, NULL, argument->text, (size_t)argument->bits);
    else if (argument->type == ARGUMENT_FLAG)
        json_bool(json, NULL, argument->bits);
    else if (argument->type == ARGUMENT_SIGNED)
        json_int(json, NULL, (int64_t)argument->bits);
    else if (argument->type == ARGUMENT_UNSIGNED)
        json_uint(json, NULL, argument->bits);
    else if (isfinite(real))
        json_double(json, NULL, real);
    else
        json_string(json, NULL, odd_number(real));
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
