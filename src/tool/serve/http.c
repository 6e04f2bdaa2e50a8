#include "tool/serve/http.h"

#include "tool/base/alloc.h"
#include "tool/base/os.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

enum {
    MAX_CONNECTIONS = 128,
    HEAD_TIMEOUT_MS = 300000, /* long, since one that dawdles gives way when its place is needed */
    STACK_SIZE = 8 << 20      /* musl's and macOS's default is too small for the analyses */
};

enum connection_state {
    UNUSED,
    READING,
    ANSWERING
};

struct connection {
    struct http_server *server;
    net_socket peer;
    enum connection_state state;
    int64_t since;
};

static struct connection connections[MAX_CONNECTIONS];
static pthread_mutex_t connections_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t connection_changed = PTHREAD_COND_INITIALIZER;
static atomic_bool ticket_used;

static const char common_headers[] =
    "Cache-Control: no-store\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Content-Security-Policy: default-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n";

static bool make_secret(char secret[HTTP_SECRET_SIZE]) {
    unsigned char bytes[HTTP_SECRET_SIZE / 2];
    if (!os_random(bytes, sizeof bytes))
        return false;
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(secret + 2 * i, 3, "%02x", bytes[i]);
    return true;
}

bool http_listen(struct http_server *server) {
    if (!make_secret(server->secret) || !make_secret(server->ticket))
        return false;
    server->listener = net_listen(&server->port);
    return server->listener != NET_NONE;
}

/* Takes as long however much of it is right. */
static bool begins_with_secret(const char *path, const char *secret) {
    if (strlen(path) < HTTP_SECRET_SIZE)
        return false;
    int difference = 0;
    for (size_t i = 0; i < HTTP_SECRET_SIZE - 1; i++)
        difference |= path[1 + i] ^ secret[i];
    return !difference;
}

static void route(struct http_server *server, struct http_request *request) {
    bool known = begins_with_secret(request->path, server->secret);
    if (known && request->path[HTTP_SECRET_SIZE] == '/') {
        request->path += HTTP_SECRET_SIZE + 1;
        server->handle(server->context, request);
    } else if (known || (begins_with_secret(request->path, server->ticket) &&
                         !atomic_exchange(&ticket_used, true))) {
        request_refuse(request, HTTP_SEE_OTHER, "see the viewer");
        buffer_printf(&request->headers, "Location: /%s/\r\n", server->secret);
    } else {
        request_refuse(request, HTTP_FORBIDDEN, "open the whole address that ztrace view printed");
    }
}

static bool is_whole(const char *head) {
    head += strspn(head, "\r\n");
    return strstr(head, "\n\r\n") || strstr(head, "\n\n");
}

static void read_head(const struct connection *connection, struct http_request *request,
                      char *head) {
    size_t size = 0;
    while (!is_whole(head) && !request_refused(request)) {
        int64_t left = HEAD_TIMEOUT_MS - (os_now() - connection->since) / 1000000;
        size_t received =
            net_receive(request->peer, head + size, HTTP_MAX_HEAD - size, left > 0 ? (int)left : 0);
        if (!received)
            request_refuse(request, HTTP_TIMEOUT, "the request was not finished");
        else if (memchr(head + size, 0, received))
            request_refuse(request, HTTP_BAD_REQUEST, "malformed request");
        else if ((size += received) == HTTP_MAX_HEAD)
            request_refuse(request, strchr(head, '\n') ? HTTP_HEAD_TOO_LARGE : HTTP_TARGET_TOO_LONG,
                           "the request is too large");
    }
}

static bool send_file(net_socket peer, FILE *file) {
    char block[65536];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        if (!net_send(peer, block, size))
            return false;
    return !ferror(file);
}

static void write_date(struct buffer *out) {
    static pthread_mutex_t gmtime_lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&gmtime_lock);
    out->size += strftime(buffer_reserve(out, 64), 64, "Date: %a, %d %b %Y %H:%M:%S GMT\r\n",
                          gmtime(&(time_t){time(NULL)}));
    pthread_mutex_unlock(&gmtime_lock);
}

static void write_head(struct buffer *out, struct http_request *request, uint64_t length) {
    bool refused = request_refused(request);
    buffer_printf(out, "HTTP/1.1 %d %s\r\nContent-Type: %s\r\nConnection: %s\r\n",
                  (int)request->status, refused ? "" : "OK",
                  refused ? "text/plain; charset=utf-8" : request->type,
                  request->keep_alive ? "keep-alive" : "close");
    write_date(out);
    if (request->status == HTTP_BAD_METHOD)
        buffer_text(out, "Allow: GET, HEAD\r\n");
    buffer_printf(out, "Content-Length: %llu\r\n%s%s\r\n", (unsigned long long)length,
                  buffer_string(&request->headers), common_headers);
}

static void respond(struct http_request *request) {
    bool refused = request_refused(request), has_file = request->file && !refused;
    const struct buffer *text = refused ? &request->refusal : &request->body;
    size_t bytes = refused ? 0 : request->bytes.size;
    struct buffer out = {0};
    request->keep_alive &= !refused;
    write_head(&out, request, text->size + bytes + (has_file ? request->file_size : 0));
    if (!request->head_only) {
        buffer_add(&out, text->data, text->size);
        buffer_add(&out, request->bytes.data, bytes);
    }
    if (!net_send(request->peer, out.data, out.size) ||
        (has_file && !request->head_only && !send_file(request->peer, request->file)))
        request->keep_alive = false;
    buffer_free(&out);
}

static void set_state(struct connection *connection, enum connection_state state) {
    pthread_mutex_lock(&connections_lock);
    connection->state = state;
    connection->since = os_now();
    pthread_cond_signal(&connection_changed);
    pthread_mutex_unlock(&connections_lock);
}

/* Returns whether another may follow. */
static bool serve_one(struct connection *connection) {
    struct http_request request = {
        .peer = connection->peer, .status = HTTP_OK, .json.out = &request.body};
    char *head = allocate(HTTP_MAX_HEAD + 1, 1);
    read_head(connection, &request, head);
    set_state(connection, ANSWERING);
    bool idle = !*head && request.status == HTTP_TIMEOUT;
    request_parse(&request, head);
    if (!request_refused(&request))
        route(connection->server, &request);
    if (!idle)
        respond(&request);
    if (request.file)
        fclose(request.file);
    buffer_free(&request.headers);
    buffer_free(&request.body);
    buffer_free(&request.bytes);
    buffer_free(&request.refusal);
    free(head);
    return request.keep_alive;
}

static void *serve_connection(void *argument) {
    struct connection *connection = argument;
    while (serve_one(connection))
        set_state(connection, READING);
    net_close(connection->peer);
    set_state(connection, UNUSED);
    return NULL;
}

/* When all are taken, the one that has dawdled longest over its request gives way. */
static struct connection *free_connection(void) {
    for (;; pthread_cond_wait(&connection_changed, &connections_lock)) {
        struct connection *oldest = NULL;
        for (struct connection *each = connections; each < connections + MAX_CONNECTIONS; each++) {
            if (each->state == UNUSED)
                return each;
            if (each->state == READING && (!oldest || each->since < oldest->since))
                oldest = each;
        }
        if (oldest)
            net_interrupt(oldest->peer);
    }
}

static bool start_connection(struct http_server *server, net_socket peer) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_mutex_lock(&connections_lock);
    struct connection *connection = free_connection();
    *connection = (struct connection){server, peer, READING, os_now()};
    pthread_t thread;
    bool started = pthread_create(&thread, &attributes, serve_connection, connection) == 0;
    connection->state = started ? READING : UNUSED;
    pthread_mutex_unlock(&connections_lock);
    pthread_attr_destroy(&attributes);
    return started;
}

_Noreturn void http_serve(struct http_server *server) {
    for (;;) {
        net_socket peer = net_accept(server->listener);
        if (peer == NET_NONE)
            os_sleep(10 * MILLISECOND); /* out of descriptors, for now */
        else if (!start_connection(server, peer))
            net_close(peer);
    }
}
