#include "tool/serve/os_net.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#ifndef __linux__
extern char **environ;
#endif

enum {
    SEND_TIMEOUT_S = 10
};

net_socket net_listen(uint16_t *port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int on = 1, listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0)
        return NET_NONE;
    signal(SIGPIPE, SIG_IGN);
    fcntl(listener, F_SETFD, FD_CLOEXEC);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size)) {
        int cause = errno;
        close(listener);
        errno = cause;
        return NET_NONE;
    }
    *port = ntohs(address.sin_port);
    return listener;
}

net_socket net_accept(net_socket listener) {
    struct timeval patience = {.tv_sec = SEND_TIMEOUT_S};
    int on = 1, peer = accept((int)listener, NULL, NULL);
    if (peer < 0)
        return NET_NONE;
    fcntl(peer, F_SETFD, FD_CLOEXEC);
    setsockopt(peer, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    return peer;
}

static bool readable(net_socket peer, int timeout_ms) {
    struct pollfd wanted = {.fd = (int)peer, .events = POLLIN};
    return poll(&wanted, 1, timeout_ms) > 0;
}

size_t net_receive(net_socket peer, char *bytes, size_t size, int timeout_ms) {
    ssize_t received = readable(peer, timeout_ms) ? recv((int)peer, bytes, size, 0) : 0;
    return received > 0 ? (size_t)received : 0;
}

bool net_send(net_socket peer, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send((int)peer, (const char *)bytes + done, size - done, 0);
        if (sent < 0 && errno != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

bool net_abandoned(net_socket peer) {
    char byte;
    return readable(peer, 0) && recv((int)peer, &byte, 1, MSG_PEEK) <= 0;
}

void net_interrupt(net_socket peer) {
    shutdown((int)peer, SHUT_RD);
}

void net_close(net_socket peer) {
    /* Closing with unread input resets the connection, and the refusal would be lost. */
    char unread[4096];
    shutdown((int)peer, SHUT_WR);
    for (int i = 0; i < 64 && net_receive(peer, unread, sizeof unread, 0); i++)
        continue;
    close((int)peer);
}

bool os_random(void *bytes, size_t size) {
    FILE *source = fopen("/dev/urandom", "rb");
    if (!source)
        return false;
    bool filled = fread(bytes, 1, size, source) == size;
    fclose(source);
    return filled;
}

void os_sleep_ms(int milliseconds) {
    struct timespec pause = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    nanosleep(&pause, NULL);
}

void os_lower_thread_priority(void) {
#ifdef __linux__
    /* Linux keeps a nice value for each thread, and 0 means the caller. */
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 10);
#endif
}

static bool is_set(const char *variable) {
    const char *value = getenv(variable);
    return value && *value;
}

static const char *browser_program(void) {
    if (is_set("BROWSER"))
        return getenv("BROWSER");
#ifdef __APPLE__
    return is_set("SSH_CONNECTION") ? NULL : "open";
#else
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") ? "xdg-open" : NULL;
#endif
}

bool os_open_browser(const char *address) {
    char *arguments[] = {(char *)browser_program(), (char *)address, NULL};
    if (!arguments[0])
        return false;
    posix_spawn_file_actions_t quiet;
    posix_spawn_file_actions_init(&quiet);
    for (int stream = 0; stream < 3; stream++)
        posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_RDWR, 0);
    /* A group of its own, so that the Ctrl-C that ends us spares a browser that we started. */
    posix_spawnattr_t apart;
    posix_spawnattr_init(&apart);
    posix_spawnattr_setflags(&apart, POSIX_SPAWN_SETPGROUP);
    pid_t child;
    bool started = posix_spawnp(&child, arguments[0], &quiet, &apart, arguments, environ) == 0;
    posix_spawnattr_destroy(&apart);
    posix_spawn_file_actions_destroy(&quiet);
    return started;
}

void os_host_name(char *name, size_t size) {
    if (gethostname(name, size))
        snprintf(name, size, "HOST");
    name[size - 1] = 0;
}
