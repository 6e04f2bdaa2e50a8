#include "support/view_client.h"

#include "support/script.h"
#include "support/test.h"
#include "tool/base/buffer.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

struct viewer start_viewer(const char *environment, const char *arguments) {
    struct viewer viewer;
    struct result started = run_ok(
        "rm -f address notes; DISPLAY= WAYLAND_DISPLAY= BROWSER= %s $RUN \"$BUILD/ztrace\" view %s "
        "> "
        "address 2> notes &\n"
        "until grep -q Ctrl-C notes 2> /dev/null || ! kill -0 $!; do sleep 0.01; done; cat address",
        environment, arguments);
    const char *port = strstr(started.out, "http://127.0.0.1:");
    CHECK(port);
    char *path;
    viewer.port = (unsigned)strtoul(port + strlen("http://127.0.0.1:"), &path, 10);
    CHECK_EQ(strspn(path + 1, "0123456789abcdef"), 32);
    snprintf(viewer.secret, sizeof viewer.secret, "%s", path + 1);
    return viewer;
}

void write_calls(int count) {
    struct buffer script = {0};
    uint64_t seed = 1, time = 0, pace = 10;
    buffer_text(&script, "m whole;");
    for (int depth = 0, events = 1; count || depth; events++) {
        bool begins = count && (depth < 2 || (depth < 40 && next_random(&seed) % 2));
        time += 1 + next_random(&seed) % pace;
        buffer_printf(&script, begins ? "m %d zone f%d;" : "m %d end;", (int)time, depth % 7);
        depth += begins ? 1 : -1;
        count -= begins;
        if (events % 1000 == 0) {
            buffer_text(&script, "m chunk;");
            pace = 10ULL << next_random(&seed) % 8;
        }
    }
    write_script("t.ztrace", buffer_string(&script));
}

struct viewer view_calls(const char *options) {
    if (access("t.ztrace", F_OK) != 0)
        write_calls(10);
    return start_viewer("", format_text("t.ztrace %s", options));
}

int connect_to(struct viewer viewer) {
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)viewer.port),
                                  .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int peer = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(peer >= 0 && connect(peer, (struct sockaddr *)&address, sizeof address) == 0);
    return peer;
}

char *exchange(struct viewer viewer, const char *request) {
    int peer = connect_to(viewer);
    struct buffer response = {0};
    CHECK(send(peer, request, strlen(request), MSG_NOSIGNAL) > 0);
    for (ssize_t size; (size = read(peer, buffer_reserve(&response, 65536), 65536)) > 0;)
        response.size += (size_t)size;
    close(peer);
    return buffer_string(&response);
}

char *get_from(struct viewer viewer, const char *host, const char *path) {
    return exchange(viewer, format_text("GET %s HTTP/1.1\r\nHost: %s\r\n\r\n", path, host));
}

char *get(struct viewer viewer, const char *name) {
    return get_from(viewer, "127.0.0.1", format_text("/%s/%s", viewer.secret, name));
}

char *settled_info(struct viewer viewer) {
    char *info = get(viewer, "api/info");
    while (!strstr(info, "\"settled\":true"))
        info = get(viewer, format_text("api/info?after=%.0f", json_number_at(info, "version")));
    return info;
}
