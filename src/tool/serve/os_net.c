#include "tool/serve/os_net.h"

#include <errno.h>
#include <stdio.h>

enum {
    SEND_TIMEOUT_S = 10,
    MOST_AT_ONCE = 1 << 30
};

/* Winsock is BSD sockets but for these. */
#ifdef _WIN32
#include <winsock2.h>
#include <ws2tcpip.h>

#define poll WSAPoll
#define close closesocket
#define SHUT_WR SD_SEND
#define TO_INTERRUPT SD_BOTH /* no poll notices the other kind; this makes the peer hang up */
#define KEEP_ADDRESS SO_EXCLUSIVEADDRUSE
typedef SOCKET handle;
typedef int length;
static const DWORD patience = SEND_TIMEOUT_S * 1000;

static void start_sockets(void) {
    WSAStartup(MAKEWORD(2, 2), &(WSADATA){0});
}

static void keep_from_children(handle socket) {
    SetHandleInformation((HANDLE)socket, HANDLE_FLAG_INHERIT, 0);
}

static int last_error(void) {
    int error = WSAGetLastError();
    /* msvcrt has no words for EADDRINUSE. */
    return error == WSAEADDRINUSE ? EBUSY : error == WSAEACCES ? EACCES : EIO;
}
#else
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#define TO_INTERRUPT SHUT_RD
#define KEEP_ADDRESS SO_REUSEADDR
typedef int handle;
typedef size_t length;
static const struct timeval patience = {.tv_sec = SEND_TIMEOUT_S};

static void start_sockets(void) {
    signal(SIGPIPE, SIG_IGN);
}

static void keep_from_children(handle socket) {
    fcntl(socket, F_SETFD, FD_CLOEXEC);
}

static int last_error(void) {
    return errno;
}
#endif

static void switch_on(handle socket, int level, int option) {
    const int on = 1;
    setsockopt(socket, level, option, (const char *)&on, sizeof on);
}

static length at_once(size_t size) {
    return (length)(size < MOST_AT_ONCE ? size : MOST_AT_ONCE);
}

net_socket net_listen(uint16_t *port) {
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(*port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    start_sockets();
    handle listener = socket(AF_INET, SOCK_STREAM, 0);
    if ((net_socket)listener == NET_NONE) {
        errno = last_error();
        return NET_NONE;
    }
    keep_from_children(listener);
    switch_on(listener, SOL_SOCKET, KEEP_ADDRESS);
    if (bind(listener, (struct sockaddr *)&address, size) || listen(listener, SOMAXCONN) ||
        getsockname(listener, (struct sockaddr *)&address, &size)) {
        int cause = last_error();
        close(listener);
        errno = cause;
        return NET_NONE;
    }
    *port = ntohs(address.sin_port);
    return (net_socket)listener;
}

net_socket net_accept(net_socket listener) {
    handle peer = accept((handle)listener, NULL, NULL);
    if ((net_socket)peer == NET_NONE)
        return NET_NONE;
    keep_from_children(peer);
    switch_on(peer, IPPROTO_TCP, TCP_NODELAY);
    setsockopt(peer, SOL_SOCKET, SO_SNDTIMEO, (const char *)&patience, sizeof patience);
    return (net_socket)peer;
}

static bool readable(net_socket peer, int timeout_ms) {
    struct pollfd wanted = {.fd = (handle)peer, .events = POLLIN};
    return poll(&wanted, 1, timeout_ms) > 0;
}

size_t net_receive(net_socket peer, char *bytes, size_t size, int timeout_ms) {
    ssize_t received = readable(peer, timeout_ms) ? recv((handle)peer, bytes, at_once(size), 0) : 0;
    return received > 0 ? (size_t)received : 0;
}

bool net_send(net_socket peer, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t sent = send((handle)peer, (const char *)bytes + done, at_once(size - done), 0);
        if (sent < 0 && last_error() != EINTR)
            return false;
        done += sent > 0 ? (size_t)sent : 0;
    }
    return true;
}

bool net_abandoned(net_socket peer) {
    char byte;
    return readable(peer, 0) && recv((handle)peer, &byte, 1, MSG_PEEK) <= 0;
}

void net_interrupt(net_socket peer) {
    shutdown((handle)peer, TO_INTERRUPT);
}

void net_close(net_socket peer) {
    /* Closing with unread input resets the connection, and the refusal would be lost. */
    char unread[4096];
    shutdown((handle)peer, SHUT_WR);
    for (int i = 0; i < 64 && net_receive(peer, unread, sizeof unread, 0); i++)
        continue;
    close((handle)peer);
}

void os_host_name(char *name, size_t size) {
    if (gethostname(name, at_once(size)))
        snprintf(name, size, "HOST");
    name[size - 1] = 0;
}
