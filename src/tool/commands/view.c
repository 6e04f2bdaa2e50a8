/* ztrace view: serves the viewer for the traces, and opens it in the browser. */
#include "tool/commands/command.h"
#include "tool/serve/answers.h"

#include <errno.h>

static uint64_t port, index_size = DEFAULT_RUNS * sizeof(struct bar);
static bool no_browser;
static text_list baselines;

static const struct command_option options[] = {
    {"--compare", OPTION_LIST, &baselines, "TRACE", "an earlier run, for the Compare panel"},
    {"--port", OPTION_COUNT, &port, "N", "listen on this port, not on any free one"},
    {"--no-browser", OPTION_FLAG, &no_browser, NULL, "only print the address"},
    {"--index-size", OPTION_SIZE, &index_size, "SIZE",
     "memory for the timeline; more makes huge traces quicker"},
    {0}};

static void open_baselines(struct session *session) {
    for (size_t i = 0; i < baselines.count; i++) {
        struct input input;
        input_open(&input, &baselines.items[i], 1);
        input_print_notes(&input);
        array_push(&session->baselines, (struct baseline){input.trace, input.scan.filter});
    }
}

static void announce(const struct http_server *server, struct json *json) {
    char *address = format_text("http://127.0.0.1:%u/%s/", server->port, server->secret);
    char *ticket = format_text("http://127.0.0.1:%u/%s", server->port, server->ticket);
    char host[256];
    os_host_name(host, sizeof host);
    if (json) {
        json_object(json, NULL);
        json_string(json, "address", address);
        json_end_object(json);
        json_end_line(json);
        buffer_flush(json->out);
    } else {
        puts(address);
    }
    fflush(stdout);
    if (no_browser || !os_open_browser(ticket))
        note("open that in a browser; from another machine, first run: ssh -L %u:127.0.0.1:%u %s",
             server->port, server->port, host);
    note("serving until Ctrl-C");
    free(ticket);
    free(address);
}

static int run(struct invocation *call) {
    static struct session session;
    static struct http_server server = {.handle = serve_request, .context = &session};
    if (port > UINT16_MAX)
        fatal("--port is at most %u", UINT16_MAX);
    input_print_notes(&call->input);
    open_baselines(&session);
    session.trace = call->input.trace;
    session.filter = call->input.scan.filter;
    session.series = input_series();
    session.runs = (size_t)(index_size / sizeof(struct bar));
    server.port = (uint16_t)port;
    if (!http_listen(&server))
        fatal("cannot listen on 127.0.0.1:%u: %s", server.port, strerror(errno));
    session_start(&session);
    announce(&server, call->json);
    http_serve(&server);
}

const struct command view_command = {
    .name = "view",
    .summary = "Look at traces in the browser",
    .details = "It listens on this machine only, and follows a program that is still running.\n"
               "$BROWSER chooses the browser. Press ? in the page for its keys.\n",
    .example = "  ztrace view app-*.ztrace\n"
               "  ztrace view after.ztrace --compare before.ztrace\n",
    .options = options,
    .run = run,
};
