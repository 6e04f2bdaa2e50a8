/* Leads each request to one of the page's files or to an answer. */
#include "tool/base/os.h"
#include "tool/base/text.h"
#include "tool/serve/answers.h"
#include "tool/serve/assets.h"

enum effort {
    QUICK,      /* the page is waiting to draw it */
    BACKGROUND, /* may read the whole trace, so it gives way to the quick ones */
    ANALYSIS    /* and may need much memory, so it waits for its turn */
};

static const struct route {
    const char *name;
    answer_fn *answer;
    enum effort effort;
} routes[] = {
    {"info", answer_info, QUICK},
    {"overview", answer_overview, QUICK},
    {"timeline", answer_timeline, QUICK},
    {"zone", answer_zone, QUICK},
    {"children", answer_children, BACKGROUND},
    {"flows", answer_flows, BACKGROUND},
    {"find", answer_find, BACKGROUND},
    {"slowest", answer_slowest, BACKGROUND},
    {"statistics", answer_statistics, ANALYSIS},
    {"histogram", answer_histogram, ANALYSIS},
    {"flame", answer_flame, ANALYSIS},
    {"compare", answer_compare, ANALYSIS},
    {"frame-bars", answer_frame_bars, QUICK},
    {"frame-shares", answer_frame_shares, BACKGROUND},
    {"find-frame", answer_find_frame, QUICK},
    {"frames", answer_frames, ANALYSIS},
    {"frame", answer_frame, BACKGROUND},
    {"image", answer_image, BACKGROUND},
    {"events", answer_events, QUICK},
    {"messages", answer_messages, BACKGROUND},
    {"find-event", answer_find_event, BACKGROUND},
    {"stack", answer_stack, QUICK},
    {"source", answer_source, BACKGROUND},
    {"disassembly", answer_disassembly, BACKGROUND},
    {"locks", answer_locks, ANALYSIS},
    {"memory", answer_memory, ANALYSIS},
    {"samples", answer_samples, ANALYSIS},
    {"save", answer_save, ANALYSIS},
};

enum {
    NEWS_POLL_MS = 10,
    INDEXING_POLLS = 15,
    IDLE_POLLS = 1000
};

static const char *media_type(const char *name) {
    if (text_ends_with(name, ".js"))
        return "text/javascript; charset=utf-8";
    if (text_ends_with(name, ".css"))
        return "text/css; charset=utf-8";
    return text_ends_with(name, ".svg") ? "image/svg+xml" : "text/html; charset=utf-8";
}

static void serve_asset(struct http_request *request, const char *name) {
    const struct asset *asset = assets;
    while (asset->name && strcmp(asset->name, name) != 0)
        asset++;
    if (!asset->name)
        request_refuse(request, HTTP_NOT_FOUND, "no such page");
    request->type = media_type(name);
    buffer_add(&request->body, asset->bytes, asset->size);
}

/* With "after", a question waits until the session has moved on from that version. */
static void wait_for_news(const struct session *session, struct http_request *request) {
    int64_t seen = request_integer(request, "after", -1);
    for (int polls = 0; session->version == seen && !net_abandoned(request->peer); polls++) {
        if (polls >= (session->indexed ? IDLE_POLLS : INDEXING_POLLS))
            return;
        os_sleep(NEWS_POLL_MS * MILLISECOND);
    }
}

static void answer(struct session *session, struct http_request *request, answer_fn *write) {
    pthread_rwlock_rdlock(&session->lock);
    struct query query = query_start(session, request);
    request->type = "application/octet-stream";
    json_object(query.json, NULL);
    if (!query_abandoned(&query))
        write(&query);
    json_end_object(query.json);
    if (query_abandoned(&query))
        request_refuse(request, HTTP_BAD_REQUEST, "the connection was closed before the answer");
    buffer_printf(&request->headers, "Json-Length: %zu\r\n", request->body.size);
    if (request->file)
        request->body.size = 0;
    query_end(&query);
    pthread_rwlock_unlock(&session->lock);
}

static void follow_route(struct session *session, struct http_request *request,
                         const struct route *route) {
    wait_for_news(session, request);
    if (route->effort != QUICK) {
        os_lower_thread_priority();
        request->keep_alive = false; /* a thread cannot raise it again */
    }
    if (route->effort == ANALYSIS)
        pthread_mutex_lock(&session->analysis_lock);
    answer(session, request, route->answer);
    if (route->effort == ANALYSIS)
        pthread_mutex_unlock(&session->analysis_lock);
}

void serve_request(void *session, struct http_request *request) {
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++) {
        if (text_starts_with(request->path, "api/") && !strcmp(request->path + 4, routes[i].name)) {
            follow_route(session, request, &routes[i]);
            return;
        }
    }
    serve_asset(request, *request->path ? request->path : "index.html");
}
