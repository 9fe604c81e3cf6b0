/* A TCP client for loopback whose every wait has a deadline. Sockets are plain descriptors,
 * non-blocking and with TCP_NODELAY; close one with close(). */
#ifndef HARNESS_TCP_H
#define HARNESS_TCP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Connects to 127.0.0.1. */
int tcp_connect(uint16_t port);

/* The same with a small receive buffer, so that the server soon feels a peer that does not read. */
int tcp_connect_narrow(uint16_t port);

/* Returns a socket or a negative errno. `address` is a loopback address, IPv4 or IPv6. */
int tcp_try_connect(const char *address, uint16_t port);

/* Listens on a free port of 127.0.0.1, for a test that plays a remote server. */
int tcp_listen(uint16_t *port);
int tcp_accept(int listener);

/* Raises this process's descriptor limit, and says whether `count` sockets now fit under it. */
bool tcp_make_room(size_t count);

/* Waits until one of these poll events is ready, and returns those that are. */
int tcp_await(int fd, int events, const char *waiting_for);

/* Whether input, or the end of it, arrives within this time. To show that something never comes,
 * prefer a round trip that would have had to follow it. */
bool tcp_readable_within(int fd, int milliseconds);

void tcp_send(int fd, const void *bytes, size_t length);
void tcp_send_text(int fd, const char *text);

/* Like tcp_send, but returns false if the peer closes first. */
bool tcp_try_send(int fd, const void *bytes, size_t length);

/* Sends what fits without waiting, and returns how much that was. */
size_t tcp_send_some(int fd, const void *bytes, size_t length);

/* Waits until the peer's kernel has acknowledged all that was sent. */
void tcp_await_sent(int fd);

/* Waits for some input and returns its length, or 0 once the peer has closed or reset. */
size_t tcp_receive_some(int fd, void *bytes, size_t capacity);

/* Receives exactly this many bytes. */
void tcp_receive(int fd, void *bytes, size_t length);

/* Receives until the peer closes, and returns it all with a NUL after it. `length` may be NULL. */
char *tcp_receive_all(int fd, size_t *length);

/* Fails unless exactly these bytes come next. */
void tcp_expect(int fd, const void *bytes, size_t length);
void tcp_expect_text(int fd, const char *text);

/* Fails unless the peer closes or resets with no more input. Then closes the socket. */
void tcp_expect_closed(int fd);

/* Shuts down the sending side only. */
void tcp_half_close(int fd);

/* Closes with a reset. */
void tcp_reset(int fd);

#endif
