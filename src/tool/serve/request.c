/* Reads a request's head and its parameters. */
#include "tool/base/text.h"
#include "tool/serve/http.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

/* Far beyond any real time or count, and safe to add to one. */
#define MAX_NUMBER 2e18

void request_refuse(struct http_request *request, enum http_status status, const char *format,
                    ...) {
    if (request_refused(request))
        return;
    request->status = status;
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&request->refusal, format, arguments);
    va_end(arguments);
}

/* Ends the text at the first `separator`, and returns what followed it, or NULL. */
static char *split(char *text, char separator) {
    char *found = strchr(text, separator);
    if (found)
        *found++ = 0;
    return found;
}

static bool decode_in_place(char *text) {
    char *out = text;
    for (; *text; text++) {
        if (*text != '%') {
            *out++ = (char)(*text == '+' ? ' ' : *text);
            continue;
        }
        if (!isxdigit((unsigned char)text[1]) || !isxdigit((unsigned char)text[2]))
            return false;
        char digits[] = {text[1], text[2], 0};
        *out = (char)strtol(digits, NULL, 16);
        if (!*out++)
            return false;
        text += 2;
    }
    *out = 0;
    return true;
}

static void parse_query(struct http_request *request, char *query) {
    for (char *next; query && *query; query = next) {
        next = split(query, '&');
        char *value = split(query, '=');
        if (!value || !decode_in_place(value) || request->parameter_count == HTTP_MAX_PARAMETERS) {
            request_refuse(request, HTTP_BAD_REQUEST, "malformed query");
            return;
        }
        request->parameters[request->parameter_count++] = (struct parameter){query, value};
    }
}

/* Any port will do: an ssh tunnel may have another. */
static bool is_loopback(char *host) {
    char *port = strrchr(host, ':');
    if (port && !port[1 + strspn(port + 1, "0123456789")])
        *port = 0;
    return !strcmp(host, "127.0.0.1") || !strcmp(host, "[::1]") ||
           text_equal_ignoring_case(host, "localhost");
}

/* Returns whether they name one host, and that a loopback one. */
static bool parse_headers(struct http_request *request, char *headers) {
    unsigned hosts = 0, loopbacks = 0;
    for (char *next; headers; headers = next) {
        next = split(headers, '\n');
        char *rest = split(headers, ':'), *value = rest ? text_trimmed(rest, strlen(rest)) : NULL;
        if (value && text_equal_ignoring_case(headers, "host")) {
            hosts++;
            loopbacks += is_loopback(value);
        } else if (value && text_equal_ignoring_case(headers, "connection")) {
            request->keep_alive = text_equal_ignoring_case(value, "keep-alive");
        }
        free(value);
    }
    return hosts == 1 && loopbacks == 1;
}

void request_parse(struct http_request *request, char *head) {
    char *headers = split(head, '\n');
    char *target = split(head, ' ');
    char *version = target ? split(target, ' ') : NULL;
    if (!version || *target != '/' || !text_starts_with(version, "HTTP/1."))
        request_refuse(request, HTTP_BAD_REQUEST, "malformed request");
    else if (strcmp(head, "GET") != 0)
        request_refuse(request, HTTP_BAD_METHOD, "only GET is served");
    else if (!parse_headers(request, headers))
        request_refuse(request, HTTP_FORBIDDEN, "the host must be localhost or 127.0.0.1");
    else
        parse_query(request, split(target, '?'));
    request->path = target ? target : "";
}

const char *request_text(const struct http_request *request, const char *key) {
    for (size_t i = 0; i < request->parameter_count; i++)
        if (!strcmp(request->parameters[i].key, key))
            return request->parameters[i].value;
    return "";
}

double request_number(struct http_request *request, const char *key, double otherwise) {
    const char *text = request_text(request, key);
    char *end;
    double number = strtod(text, &end);
    if (!*text)
        return otherwise;
    if (!*end && fabs(number) <= MAX_NUMBER)
        return number;
    request_refuse(request, HTTP_BAD_REQUEST, "%s is not a number in range", key);
    return otherwise;
}

int64_t request_integer(struct http_request *request, const char *key, int64_t otherwise) {
    double number = request_number(request, key, NAN);
    return isnan(number) ? otherwise : (int64_t)floor(number);
}

uint32_t request_id(struct http_request *request, const char *key, uint64_t limit) {
    int64_t id = request_integer(request, key, -1);
    if (id >= 0 && (uint64_t)id < limit)
        return (uint32_t)id;
    request_refuse(request, HTTP_NOT_FOUND, "this trace has no such %s", key);
    return 0;
}

size_t request_list(struct http_request *request, const char *key, uint64_t *numbers,
                    size_t capacity) {
    size_t count = 0;
    for (const char *text = request_text(request, key); *text;) {
        if (count == capacity || !isdigit((unsigned char)*text)) {
            request_refuse(request, HTTP_BAD_REQUEST, "%s is not a list of at most %zu numbers",
                           key, capacity);
            return 0;
        }
        char *end;
        numbers[count++] = strtoull(text, &end, 10);
        text = end + (*end == '_');
    }
    return count;
}
