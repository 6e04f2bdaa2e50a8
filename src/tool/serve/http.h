/* A small HTTP/1.1 server for one user on this machine.
 *
 * It listens on loopback, and answers only requests that name a loopback host (against DNS
 * rebinding) and whose path begins with its secret. Each connection has a thread, so one that
 * stalls holds up no other. */
#ifndef TOOL_SERVE_HTTP_H
#define TOOL_SERVE_HTTP_H

#include "tool/base/json.h"
#include "tool/serve/os_net.h"

enum http_status {
    HTTP_OK = 200,
    HTTP_SEE_OTHER = 303,
    HTTP_BAD_REQUEST = 400,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_BAD_METHOD = 405,
    HTTP_TIMEOUT = 408,
    HTTP_TARGET_TOO_LONG = 414,
    HTTP_HEAD_TOO_LARGE = 431,
    HTTP_FAILED = 500
};

enum {
    HTTP_MAX_HEAD = 32768,
    HTTP_MAX_PARAMETERS = 24,
    HTTP_SECRET_SIZE = 33
};

struct http_request {
    const char *path; /* after the secret and its slash */
    struct parameter {
        const char *key, *value;
    } parameters[HTTP_MAX_PARAMETERS];
    size_t parameter_count;
    net_socket peer;
    bool keep_alive; /* the browser asked for it; a handler may clear it */
    bool head_only;

    /* The answer is `body`, into which `json` writes, then `bytes`, then `file`. */
    enum http_status status;
    const char *type;
    struct buffer headers, body, bytes, refusal;
    struct json json;
    FILE *file;
    uint64_t file_size;
};

typedef void http_handler(void *context, struct http_request *request);

struct http_server {
    uint16_t port; /* 0 for any free one */
    http_handler *handle;
    void *context;

    char secret[HTTP_SECRET_SIZE];
    /* Leads to the secret once. It is for a browser's command line, which other users can read. */
    char ticket[HTTP_SECRET_SIZE];
    net_socket listener;
};

/* Returns false, with errno set, if it cannot listen. */
bool http_listen(struct http_server *server);
_Noreturn void http_serve(struct http_server *server);

/* Answers with a line of text instead, whatever else is written. The first refusal stands. */
void request_refuse(struct http_request *request, enum http_status status, const char *format, ...)
    ZTRACE__PRINTF(3, 4);

static inline bool request_refused(const struct http_request *request) {
    return request->status != HTTP_OK;
}

/* Empty if it is missing. */
const char *request_text(const struct http_request *request, const char *key);

/* A missing number is `otherwise`. A bad one is too, and refuses the request. */
double request_number(struct http_request *request, const char *key, double otherwise);
int64_t request_integer(struct http_request *request, const char *key, int64_t otherwise);

/* A number below `limit`. Anything else refuses the request and gives 0. */
uint32_t request_id(struct http_request *request, const char *key, uint64_t limit);

/* Reads whole numbers joined by '_', and returns how many. */
size_t request_list(struct http_request *request, const char *key, uint64_t *numbers,
                    size_t capacity);

/* Parses what has been received, in place. The path keeps its first slash and the secret. */
void request_parse(struct http_request *request, char *received);

#endif
