/* What the server needs from the system: loopback sockets, a secret, and the user's browser. */
#ifndef TOOL_SERVE_OS_NET_H
#define TOOL_SERVE_OS_NET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef intptr_t net_socket;
#define NET_NONE ((net_socket)-1)

/* Listens on 127.0.0.1. A port of 0 becomes a free one. */
net_socket net_listen(uint16_t *port);
net_socket net_accept(net_socket listener);

/* Returns 0 if the peer has closed or sent nothing in time. */
size_t net_receive(net_socket peer, char *bytes, size_t size, int timeout_ms);

/* Gives up on a peer that stops reading. */
bool net_send(net_socket peer, const void *bytes, size_t size);

/* Whether the peer has hung up, so that nobody waits for the answer. */
bool net_abandoned(net_socket peer);

/* Ends a net_receive that another thread is in. */
void net_interrupt(net_socket peer);
void net_close(net_socket peer);

bool os_random(void *bytes, size_t size);

/* For the calling thread and those that it starts, where the system can tell threads apart. */
void os_lower_thread_priority(void);

/* Asks $BROWSER, or else the desktop, to show the address. False if there is no display. */
bool os_open_browser(const char *address);

/* This machine as ssh would name it. */
void os_host_name(char *name, size_t size);

#endif
