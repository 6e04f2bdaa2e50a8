/* Writes JSON into a buffer, placing the commas. Any bytes give valid UTF-8 that is harmless in a
 * terminal and inside a <script>. `key` is the member's name, a literal that needs no escaping,
 * or NULL in an array, at the top, and after json_key.
 *
 *     struct buffer out = {.file = stdout};
 *     struct json json = {.out = &out};
 *     json_object(&json, NULL); json_int(&json, "count", 3); json_end_object(&json);
 *     json_end_line(&json);
 *     buffer_free(&out); */
#ifndef TOOL_BASE_JSON_H
#define TOOL_BASE_JSON_H

#include "tool/base/buffer.h"

#include <stdbool.h>

struct json {
    struct buffer *out;
    bool needs_comma;
};

/* A string in quotes, for writers that place their own punctuation. */
void json_quote(struct buffer *out, const char *text, size_t size);

/* Starts a value, which the caller then appends to the buffer that this returns. */
static inline struct buffer *json_raw(struct json *json, const char *key) {
    if (json->needs_comma)
        buffer_char(json->out, ',');
    json->needs_comma = true;
    if (key) {
        buffer_char(json->out, '"');
        buffer_text(json->out, key);
        buffer_add(json->out, "\":", 2);
    }
    return json->out;
}

static inline void json_int(struct json *json, const char *key, int64_t value) {
    buffer_signed(json_raw(json, key), value);
}

static inline void json_uint(struct json *json, const char *key, uint64_t value) {
    buffer_unsigned(json_raw(json, key), value);
}

static inline void json_bytes(struct json *json, const char *key, const char *text, size_t size) {
    json_quote(json_raw(json, key), text, size);
}

void json_string(struct json *json, const char *key, const char *text); /* NULL gives null */
void json_double(struct json *json, const char *key, double value);     /* null unless finite */
void json_bool(struct json *json, const char *key, bool value);
void json_null(struct json *json, const char *key);
void json_object(struct json *json, const char *key);
void json_end_object(struct json *json);
void json_array(struct json *json, const char *key);
void json_end_array(struct json *json);

/* A member's name that comes from a trace; its value follows with a NULL key. */
void json_key(struct json *json, const char *key);

/* Ends a document; another may follow. */
void json_end_line(struct json *json);

#endif
