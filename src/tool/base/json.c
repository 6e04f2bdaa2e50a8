#include "tool/base/json.h"

#include "tool/base/text.h"

#include <math.h>

static bool is_plain(char byte) {
    return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\' && byte != '/';
}

/* Returns the bytes taken. */
static size_t add_special(struct buffer *out, const char *text, size_t at, size_t size) {
    uint32_t code;
    size_t length = utf8_decode(text + at, size - at, &code);
    if (!length)
        buffer_text(out, UTF8_REPLACEMENT);
    else if (code == '"' || code == '\\' || (code == '/' && at && text[at - 1] == '<'))
        buffer_add(out, (char[]){'\\', (char)code}, 2);
    else if (code == '\n' || code == '\t')
        buffer_text(out, code == '\n' ? "\\n" : "\\t");
    else if (is_control_code(code))
        buffer_printf(out, "\\u%04x", (unsigned)code);
    else
        buffer_add(out, text + at, length);
    return length ? length : 1;
}

void json_quote(struct buffer *out, const char *text, size_t size) {
    buffer_char(out, '"');
    for (size_t at = 0; at < size;) {
        size_t end = at;
        while (end < size && is_plain(text[end]))
            end++;
        buffer_add(out, text + at, end - at);
        at = end < size ? end + add_special(out, text, end, size) : end;
    }
    buffer_char(out, '"');
}

void json_string(struct json *json, const char *key, const char *text) {
    if (text)
        json_bytes(json, key, text, strlen(text));
    else
        json_null(json, key);
}

void json_double(struct json *json, const char *key, double value) {
    if (isfinite(value))
        buffer_double(json_raw(json, key), value);
    else
        json_null(json, key);
}

void json_bool(struct json *json, const char *key, bool value) {
    buffer_text(json_raw(json, key), value ? "true" : "false");
}

void json_null(struct json *json, const char *key) {
    buffer_text(json_raw(json, key), "null");
}

static void punctuate(struct json *json, char mark, bool needs_comma) {
    buffer_char(json->out, mark);
    json->needs_comma = needs_comma;
}

void json_object(struct json *json, const char *key) {
    json_raw(json, key);
    punctuate(json, '{', false);
}

void json_end_object(struct json *json) {
    punctuate(json, '}', true);
}

void json_array(struct json *json, const char *key) {
    json_raw(json, key);
    punctuate(json, '[', false);
}

void json_end_array(struct json *json) {
    punctuate(json, ']', true);
}

void json_key(struct json *json, const char *key) {
    json_string(json, NULL, key);
    punctuate(json, ':', false);
}

void json_end_line(struct json *json) {
    punctuate(json, '\n', false);
}
