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

/* Ends the line, and returns the next, or NULL. A CR that ends no line counts as a space. */
static char *split_line(char *line) {
    char *next = split(line, '\n');
    for (char *at = line; (at = strchr(at, '\r'));)
        *at = at[1] ? ' ' : 0;
    return next;
}

static char *trim_in_place(char *text) {
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = 0;
    return text;
}

static void parse_field(struct http_request *request, char *name, char **host) {
    char *value = split(name, ':');
    if (!value || !*name || strpbrk(name, " \t")) {
        request_refuse(request, HTTP_BAD_REQUEST, "malformed header field");
        return;
    }
    value = trim_in_place(value);
    if (text_equal_ignoring_case(name, "host") && *host)
        request_refuse(request, HTTP_BAD_REQUEST, "more than one host is named");
    else if (text_equal_ignoring_case(name, "host"))
        *host = value;
    else if (text_equal_ignoring_case(name, "connection"))
        request->keep_alive = text_equal_ignoring_case(value, "keep-alive");
    else if (text_equal_ignoring_case(name, "transfer-encoding") ||
             (text_equal_ignoring_case(name, "content-length") && strcmp(value, "0") != 0))
        request_refuse(request, HTTP_BAD_REQUEST, "a request may have no content");
}

/* Returns the host, or NULL. */
static char *parse_fields(struct http_request *request, char *line) {
    char *host = NULL, *next;
    for (; line && (next = split_line(line), *line); line = next)
        parse_field(request, line, &host);
    /* A pipelined request is not kept, and closing tells the client to send it again. */
    request->keep_alive &= line && !(next && *next);
    return host;
}

/* A target that is a whole address names the host itself. Returns its path. */
static char *take_host(char *target, char **host) {
    char *slash = strchr(target, '/');
    if (!slash || slash == target)
        return target;
    *slash = 0;
    if (!text_equal_ignoring_case(target, "http:") || slash[1] != '/')
        return slash;
    size_t size = strcspn(slash + 2, "/");
    *host = memmove(target, slash + 2, size);
    target[size] = 0;
    return slash + 2 + size;
}

void request_parse(struct http_request *request, char *received) {
    char *method = received + strspn(received, "\r\n"), *fields = split_line(method);
    char *target = split(method, ' '), *version = target ? split(target, ' ') : NULL;
    request->head_only = !strcmp(method, "HEAD");
    if (!version || strlen(version) != 8 || !text_starts_with(version, "HTTP/1.")) {
        request_refuse(request, HTTP_BAD_REQUEST, "malformed request");
        return;
    }
    if (!request->head_only && strcmp(method, "GET") != 0)
        request_refuse(request, HTTP_BAD_METHOD, "only GET and HEAD are served");
    char *host = parse_fields(request, fields);
    if (!host) {
        request_refuse(request, HTTP_BAD_REQUEST, "no host is named");
        return;
    }
    request->path = target = take_host(target, &host);
    if (*target != '/')
        request_refuse(request, HTTP_BAD_REQUEST, "malformed target");
    if (!is_loopback(host))
        request_refuse(request, HTTP_FORBIDDEN, "the host must be localhost or 127.0.0.1");
    parse_query(request, split(target, '?'));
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
