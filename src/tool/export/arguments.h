/* What is said about a zone, slice or instant: values under keys. */
#ifndef TOOL_EXPORT_ARGUMENTS_H
#define TOOL_EXPORT_ARGUMENTS_H

#include "tool/base/json.h"
#include "tool/base/map.h"
#include "tool/read/scan.h"

enum argument_type {
    ARGUMENT_SIGNED = ZTRACE__NUMBER_SIGNED,
    ARGUMENT_DOUBLE = ZTRACE__NUMBER_DOUBLE,
    ARGUMENT_UNSIGNED = ZTRACE__NUMBER_UNSIGNED,
    ARGUMENT_FLAG,
    ARGUMENT_TEXT,
    ARGUMENT_STACK
};

struct argument {
    const char *key; /* lasts as long as the export */
    enum argument_type type;
    uint64_t bits;    /* a number, a stack's id, or a text's size */
    const char *text; /* set by finish_arguments */
};

/* All zero is empty. */
struct arguments {
    ARRAY(struct argument) list;
    struct buffer texts;
};

static inline enum argument_type number_type(uint64_t type) {
    return type <= ARGUMENT_UNSIGNED ? (enum argument_type)type : ARGUMENT_SIGNED;
}

void add_number(struct arguments *arguments, const char *key, enum argument_type type,
                uint64_t bits);
void add_text(struct arguments *arguments, const char *key, const char *text, size_t size);
void add_string(struct arguments *arguments, const char *key, const char *text);
void add_address(struct arguments *arguments, const char *key, uint64_t address);
void add_color(struct arguments *arguments, uint64_t rgb);
void add_stack(struct arguments *arguments, const char *key, uint32_t stack);
void add_annotation(struct arguments *arguments, const struct trace *trace,
                    const struct event *event);

/* After the last is added. Readers keep only one value of a key, so repeats become "key#2",
 * "key#3"... which are kept in `keys`. */
void finish_arguments(struct arguments *arguments, struct interner *keys);
void clear_arguments(struct arguments *arguments);
void free_arguments(struct arguments *arguments);

/* The value of any but a stack. NaN and infinity are strings. */
void json_argument(struct json *json, const struct argument *argument);

/* One call a line, innermost first. */
void stack_describe(const struct trace *trace, uint32_t stack, struct buffer *text);

#endif
