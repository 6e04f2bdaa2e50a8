/* ztrace view as a server: whom it answers, what it refuses, and how it opens the browser. */
#include "support/script.h"
#include "support/test.h"
#include "support/view_client.h"
#include "tool/base/buffer.h"
#include "tool/serve/os_net.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

TEST(view_prints_its_address_and_how_to_tunnel_to_it) {
    struct viewer viewer = view_calls("");
    CHECK_HAS(read_whole_file("notes", NULL),
              format_text("ssh -L %u:127.0.0.1:%u ", viewer.port, viewer.port));
    CHECK_HAS(get(viewer, ""), "<title>ztrace</title>");
    CHECK_HAS(get(viewer, "timeline/draw.js"), "Content-Type: text/javascript");
    CHECK(strcmp(view_calls("").secret, viewer.secret) != 0);
    struct result taken = run("ztrace view t.ztrace --port %u", viewer.port);
    CHECK_EQ(taken.status, 2);
    CHECK_HAS(taken.err, "cannot listen on 127.0.0.1:");
}

TEST(view_gives_the_browser_a_ticket_that_works_once) {
    run_ok(
        "printf '#!/bin/sh\\necho \"$1\" > part && mv part opened\\n' > browser; chmod +x browser");
    write_calls(10);
    struct viewer viewer = start_viewer("BROWSER=./browser", "t.ztrace");
    char *opened = run_ok("until [ -e opened ]; do sleep 0.01; done; tr -d '\\n' < opened").out;
    CHECK(!strstr(opened, viewer.secret));
    CHECK_HAS(get_from(viewer, "127.0.0.1", strrchr(opened, '/')),
              format_text("Location: /%s/\r\n", viewer.secret));
    CHECK_HAS(get_from(viewer, "127.0.0.1", strrchr(opened, '/')), "HTTP/1.1 403");
}

TEST(view_needs_its_secret_and_a_loopback_host) {
    struct viewer viewer = view_calls("");
    char *path = format_text("/%s/api/info", viewer.secret);
    CHECK_HAS(get_from(viewer, "LocalHost:9", path), "HTTP/1.1 200");
    CHECK_HAS(get_from(viewer, "example.test", path), "HTTP/1.1 403");
    CHECK_HAS(get_from(viewer, "localhost.example.test:80", path), "HTTP/1.1 403");
    CHECK_HAS(get_from(viewer, "localhost\r\nHost: example.test", path), "HTTP/1.1 400");
    CHECK_HAS(exchange(viewer, format_text("GET %s HTTP/1.0\r\n\r\n", path)), "HTTP/1.1 400");
    CHECK_HAS(get_from(viewer, "localhost", format_text("http://example.test%s", path)),
              "HTTP/1.1 403");
    CHECK_HAS(get_from(viewer, "example.test", format_text("HTTP://localhost:9%s", path)),
              "HTTP/1.1 200");
    CHECK_HAS(get_from(viewer, "localhost", "/"), "HTTP/1.1 403");
    path[32] ^= 1;
    CHECK_HAS(get_from(viewer, "localhost", path), "HTTP/1.1 403");
}

TEST(view_serves_no_file_that_the_trace_does_not_name) {
    run_ok("ZTRACE_FILE=t.ztrace program scene calls 10 1");
    struct viewer viewer = view_calls("--source-map tests=\"$ROOT/tests\"");
    write_whole_file("private.c", "private", 7);
    CHECK_HAS(get(viewer, "api/source?file=tests%2Fprograms%2Fscene.c"), "make_calls");
    CHECK_HAS(get(viewer, "api/source?file=private.c"), "{\"text\":null}");
    CHECK_HAS(get(viewer, "api/source?file=tests/programs/../view_test.c"), "{\"text\":null}");
    CHECK_HAS(get(viewer, "private.c"), "HTTP/1.1 404");
    CHECK_HAS(get(viewer, "../private.c"), "HTTP/1.1 404");
}

TEST(view_refuses_malformed_and_oversized_requests) {
    struct viewer viewer = view_calls("");
    struct buffer huge = {0};
    buffer_repeat(&huge, "x", 40000);
    CHECK_HAS(get(viewer, buffer_string(&huge)), "HTTP/1.1 414");
    CHECK_HAS(get_from(viewer, buffer_string(&huge), "/"), "HTTP/1.1 431");
    static const char *const bad_fields[] = {
        "Accept : a", " folded",           "Accept",
        ": a",        "Content-Length: 1", "Transfer-Encoding: chunked"};
    for (size_t i = 0; i < sizeof bad_fields / sizeof *bad_fields; i++)
        CHECK_HAS(get_from(viewer, format_text("localhost\r\n%s", bad_fields[i]), "/"),
                  "HTTP/1.1 400");
    CHECK_HAS(get_from(viewer, "localhost", "ftp://localhost/"), "HTTP/1.1 400");
    CHECK_HAS(exchange(viewer, "nonsense\r\n\r\n"), "HTTP/1.1 400");
    CHECK_HAS(exchange(viewer, "POST / HTTP/1.1\r\nHost: localhost\r\n\r\n"), "HTTP/1.1 405");
    CHECK_HAS(exchange(viewer, "PUT / HTTP/1.1\r\nHost: localhost\r\n\r\n"),
              "\r\nAllow: GET, HEAD\r\n");
    CHECK_HAS(get(viewer, "api/find?query=%zz"), "HTTP/1.1 400");
    CHECK_HAS(get(viewer, "api/find?query=%00"), "HTTP/1.1 400");
    CHECK_HAS(get(viewer, "api/statistics?from=nan&to=1e99"), "not a number in range");
    CHECK_HAS(get(viewer, "api/timeline?step=1&columns=99999"), "out of range");
    CHECK_HAS(get(viewer, "api/timeline?step=1&columns=9&lanes=0_0_99999"), "too many levels");
    CHECK_HAS(get(viewer, "api/zone?track=99&depth=0&start=0"), "no such track");
}

TEST(view_answers_head_without_content_and_closes_on_a_pipeline) {
    struct viewer viewer = view_calls("");
    char *rest = format_text(" /%s/api/save HTTP/1.1\r\nHost: localhost\r\n", viewer.secret);
    char *head = exchange(viewer, format_text("\r\nHEAD%s\r\n", rest));
    CHECK_HAS(head, "HTTP/1.1 200");
    CHECK_HAS(head, " GMT\r\n");
    CHECK_TEXT(strstr(head, "\r\n\r\n"), "\r\n\r\n");
    size_t size;
    run_ok("ztrace pack t.ztrace -o packed.ztrace");
    read_whole_file("packed.ztrace", &size);
    CHECK_HAS(head, format_text("Content-Length: %zu\r\n", size));
    CHECK_TEXT(strstr(exchange(viewer, "HEAD / HTTP/1.1\r\n\r\n"), "\r\n\r\n"), "\r\n\r\n");
    CHECK_HAS(
        exchange(viewer, format_text("HEAD%sConnection: keep-alive\r\n\r\nHEAD%s\r\n", rest, rest)),
        "Connection: close");
}

TEST(view_answers_whatever_the_parameters) {
    static const char *const questions[] = {
        "overview",     "timeline",   "zone",      "children", "flows",       "find",
        "slowest",      "statistics", "histogram", "flame",    "compare",     "frame-bars",
        "frame-shares", "find-frame", "frames",    "frame",    "image",       "events",
        "messages",     "find-event", "stack",     "source",   "disassembly", "locks",
        "memory",       "samples",    "save"};
    static const char *const keys[] = {"from",  "to",    "step",  "columns", "track", "on",
                                       "depth", "start", "site",  "series",  "index", "slow",
                                       "stack", "at",    "limit", "skip",    "which", "plots"};
    static const char *const values[] = {"0",   "0",          "1",    "1",     "2", "-1",
                                         "700", "4294967295", "2e18", "-2e18", "",  "next"};
    write_script(
        "t.ztrace",
        "m 0 zone a ^1; m 1 frame; m 2 flow - 7; m 3 frame_image - 2 9 8 0 =0123456789abcdef;"
        "m 4 frame_image - 0 4000000000 1 0 =x; m 5 lock_wait - 1; m 6 alloc - 8 "
        "18446744073709551615 ^1;"
        "m 7 plot p 9223372036854775807; m 8 sample - 18446744073709551615 ^1; m 9 switch_in - "
        "4000000000;"
        "m 10 switch_out; m 11 fiber_enter - 99; m 12 trigger - 99 18446744073709551615 1; m 13 "
        "message %s%d;"
        "m 700 frame; m 701 frame; t 0 zone b; t 1 flow_end - 7; t 2 end; t 3 lock_obtain - 1; t "
        "900 crash");
    struct viewer viewer = start_viewer("", "t.ztrace --compare t.ztrace");
    uint64_t seed = 1;
    settled_info(viewer);
    for (size_t i = 0; i < 20 * sizeof questions / sizeof *questions; i++) {
        struct buffer path = {0};
        buffer_printf(&path, "api/%s?lanes=%d_0_3", questions[i / 20],
                      (int)(next_random(&seed) % 16));
        for (size_t key = 0; key < sizeof keys / sizeof *keys; key++)
            buffer_printf(&path, "&%s=%s", keys[key],
                          values[next_random(&seed) % (i % 2 ? 12 : 10)]);
        CHECK_HAS(get(viewer, buffer_string(&path)), "HTTP/1.1 ");
    }
    CHECK_HAS(get(viewer, "api/info"), "HTTP/1.1 200");
}

TEST(view_refuses_rather_than_cut_an_answer_short) {
    struct viewer viewer = view_calls("");
    char *request =
        format_text("GET /%s/api/statistics?after=%.0f HTTP/1.1\r\nHost: localhost\r\n\r\n",
                    viewer.secret, json_number_at(settled_info(viewer), "version"));
    char status[13] = "";
    int peer = connect_to(viewer);
    CHECK(write(peer, request, strlen(request)) > 0 && shutdown(peer, SHUT_WR) == 0);
    CHECK_EQ(recv(peer, status, 12, MSG_WAITALL), 12);
    CHECK_TEXT(status, "HTTP/1.1 400");
}

TEST(view_is_not_held_up_by_stalled_connections) {
    struct viewer viewer = view_calls("");
    for (int i = 0; i < 150; i++)
        CHECK_EQ(write(connect_to(viewer), "GET /", 5), 5);
    /* They would time out only after this test had. */
    CHECK_HAS(get(viewer, "api/info"), "HTTP/1.1 200");
}

TEST(view_tries_each_command_in_the_browser_variable) {
    run_ok("printf '#!/bin/sh\\necho \"$*\" >> opened\\n' > browser && chmod +x browser && cp "
           "browser 'my browser'");
    static const char *const forms[] = {"./missing --new:./browser --new", "./browser '%s' --last",
                                        "./my browser"};
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        setenv("BROWSER", forms[i], 1);
        CHECK(os_open_browser("there") && wait(NULL) > 0);
    }
    CHECK_TEXT(read_whole_file("opened", NULL), "--new there\nthere --last\nthere\n");
}

TEST(view_starts_the_browser_with_sigpipe_as_usual) {
    int status = 0;
    run_ok("printf '#!/bin/sh\\nkill -PIPE $$\\n' > browser && chmod +x browser");
    setenv("BROWSER", "./browser", 1);
    signal(SIGPIPE, SIG_IGN);
    CHECK(os_open_browser("nowhere") && wait(&status) > 0);
    CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE);
}
