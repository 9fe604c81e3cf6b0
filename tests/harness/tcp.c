/* Each call tries the socket first and waits in poll only when it must. */
#include "harness/tcp.h"

#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/observer.h"
#include "harness/scratch.h"
#include "harness/wire.h"

#include <arpa/inet.h>
#include <errno.h>
#include <linux/sockios.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    NARROW_BUFFER_BYTES = 64 * 1024,
    CHUNK_BYTES = 64 * 1024,
    SPARE_DESCRIPTORS = 100,
    WAIT_SLICE_MS = 50
};

static void set_option(int fd, int level, int name, int value)
{
    harness_must(setsockopt(fd, level, name, &value, sizeof value), "setsockopt");
}

static int poll_one(int fd, int events, int milliseconds)
{
    struct pollfd watch = {.fd = fd, .events = (short)events};
    while (poll(&watch, 1, milliseconds) < 0) {
        if (errno != EINTR)
            harness_must(-1, "poll");
    }
    return watch.revents;
}

static void report(int fd, enum client_act act, const void *bytes, size_t length)
{
    if (harness_observer.client_acted)
        harness_observer.client_acted(fd, act, bytes, length);
}

/* Returns 0 if it gives up. */
static int try_await(int fd, int events)
{
    for (struct deadline deadline = deadline_start();;) {
        int ready = poll_one(fd, events, WAIT_SLICE_MS);
        if (ready)
            return ready;
        if (deadline_has_passed(deadline)) {
            report(fd, CLIENT_GAVE_UP, NULL, 0);
            return 0;
        }
    }
}

int tcp_await(int fd, int events, const char *waiting_for)
{
    int ready = try_await(fd, events);
    if (!ready)
        harness_fail("gave up waiting for %s", waiting_for);
    return ready;
}

bool tcp_readable_within(int fd, int milliseconds)
{
    return poll_one(fd, POLLIN, milliseconds) != 0;
}

static int connect_socket(int fd, const struct addrinfo *peer)
{
    if (connect(fd, peer->ai_addr, peer->ai_addrlen) < 0 && errno != EINPROGRESS)
        return -errno;
    tcp_await(fd, POLLOUT, "the connection to be made");
    int error;
    socklen_t size = sizeof error;
    harness_must(getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size), "getsockopt");
    return -error;
}

static int open_connection(const char *address, uint16_t port, int receive_buffer)
{
    struct addrinfo hints = {.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    struct addrinfo *peer;
    if (getaddrinfo(address, scratch_printf("%u", port), &hints, &peer) != 0)
        harness_fail("%s is not an address", address);
    int fd = (int)harness_must(
        socket(peer->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0), "socket");
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    if (receive_buffer)
        set_option(fd, SOL_SOCKET, SO_RCVBUF, receive_buffer);
    int result = connect_socket(fd, peer);
    freeaddrinfo(peer);
    if (result == 0) {
        report(fd, CLIENT_CONNECTED, NULL, 0);
        return fd;
    }
    close(fd);
    return result;
}

static int connected(int result)
{
    if (result < 0)
        harness_fail("connect: %s", strerror(-result));
    return result;
}

int tcp_connect(uint16_t port)
{
    return connected(open_connection("127.0.0.1", port, 0));
}

int tcp_connect_narrow(uint16_t port)
{
    return connected(open_connection("127.0.0.1", port, NARROW_BUFFER_BYTES));
}

int tcp_try_connect(const char *address, uint16_t port)
{
    return open_connection(address, port, 0);
}

int tcp_listen(uint16_t *port)
{
    int fd = (int)harness_must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    harness_must(bind(fd, (struct sockaddr *)&address, size), "bind");
    harness_must(listen(fd, SOMAXCONN), "listen");
    harness_must(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    *port = ntohs(address.sin_port);
    return fd;
}

int tcp_accept(int listener)
{
    tcp_await(listener, POLLIN, "a connection to accept");
    int fd =
        (int)harness_must(accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC), "accept");
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    return fd;
}

bool tcp_make_room(size_t count)
{
    struct rlimit limit;
    harness_must(getrlimit(RLIMIT_NOFILE, &limit), "getrlimit");
    limit.rlim_cur = limit.rlim_max;
    harness_must(setrlimit(RLIMIT_NOFILE, &limit), "setrlimit");
    return limit.rlim_max >= count + SPARE_DESCRIPTORS;
}

bool tcp_try_send(int fd, const void *bytes, size_t length)
{
    for (size_t sent = 0; sent < length;) {
        ssize_t count = send(fd, (const char *)bytes + sent, length - sent, MSG_NOSIGNAL);
        if (count > 0)
            report(fd, CLIENT_SENT, (const char *)bytes + sent, (size_t)count);
        if (count >= 0)
            sent += (size_t)count;
        else if (errno == EAGAIN)
            tcp_await(fd, POLLOUT, "the peer to read what is sent to it");
        else if (errno == EPIPE || errno == ECONNRESET)
            return false;
        else
            harness_must(count, "send");
    }
    return true;
}

void tcp_send(int fd, const void *bytes, size_t length)
{
    if (!tcp_try_send(fd, bytes, length))
        harness_fail("the peer closed the connection while the test was sending");
}

void tcp_send_text(int fd, const char *text)
{
    tcp_send(fd, text, strlen(text));
}

size_t tcp_send_some(int fd, const void *bytes, size_t length)
{
    ssize_t count = send(fd, bytes, length, MSG_NOSIGNAL);
    if (count < 0 && (errno == EPIPE || errno == ECONNRESET))
        harness_fail("the peer closed the connection while the test was sending");
    if (count > 0)
        report(fd, CLIENT_SENT, bytes, (size_t)count);
    return count < 0 && errno == EAGAIN ? 0 : (size_t)harness_must(count, "send");
}

void tcp_await_sent(int fd)
{
    for (struct deadline deadline = deadline_start();;) {
        int unacknowledged;
        harness_must(ioctl(fd, SIOCOUTQ, &unacknowledged), "SIOCOUTQ");
        if (unacknowledged == 0)
            return;
        deadline_pause(deadline, "the peer to acknowledge what was sent");
    }
}

size_t tcp_receive_some(int fd, void *bytes, size_t capacity)
{
    ssize_t count;
    while ((count = recv(fd, bytes, capacity, 0)) < 0 && errno == EAGAIN)
        tcp_await(fd, POLLIN, "the peer to send or close");
    size_t length = count < 0 && errno == ECONNRESET ? 0 : (size_t)harness_must(count, "recv");
    report(fd, CLIENT_RECEIVED, bytes, length);
    return length;
}

void tcp_receive(int fd, void *bytes, size_t length)
{
    for (size_t received = 0; received < length;) {
        size_t count = tcp_receive_some(fd, (char *)bytes + received, length - received);
        if (count == 0)
            harness_fail("the peer closed the connection after %zu of the next %zu bytes", received,
                         length);
        received += count;
    }
}

char *tcp_receive_all(int fd, size_t *length)
{
    struct wire all = {0};
    uint8_t chunk[CHUNK_BYTES];
    for (size_t count; (count = tcp_receive_some(fd, chunk, sizeof chunk)) > 0;)
        wire_put_bytes(&all, chunk, count);
    if (length)
        *length = all.length;
    wire_put_byte(&all, 0);
    return (char *)all.bytes;
}

void tcp_expect(int fd, const void *bytes, size_t length)
{
    uint8_t chunk[CHUNK_BYTES];
    for (size_t done = 0; done < length;) {
        const uint8_t *expected = (const uint8_t *)bytes + done;
        size_t wanted = length - done < sizeof chunk ? length - done : sizeof chunk;
        if (!try_await(fd, POLLIN))
            harness_fail("expected %s, but nothing came%s", wire_show(expected, wanted),
                         done ? scratch_printf(" after the first %zu of %zu bytes", done, length)
                              : "");
        size_t count = tcp_receive_some(fd, chunk, wanted);
        if (count == 0)
            harness_fail("the peer closed the connection after %zu of %zu bytes; expected %s", done,
                         length, wire_show(expected, wanted));
        if (memcmp(chunk, expected, count) != 0)
            harness_fail("from byte %zu, expected %s but received %s", done,
                         wire_show(expected, wanted), wire_show(chunk, count));
        done += count;
    }
}

void tcp_expect_text(int fd, const char *text)
{
    tcp_expect(fd, text, strlen(text));
}

void tcp_expect_closed(int fd)
{
    uint8_t extra[64];
    if (!try_await(fd, POLLIN))
        harness_fail("expected the peer to close the connection, but it stayed open");
    size_t count = tcp_receive_some(fd, extra, sizeof extra);
    if (count > 0)
        harness_fail("expected the peer to close, but received %s", wire_show(extra, count));
    close(fd);
}

void tcp_half_close(int fd)
{
    harness_must(shutdown(fd, SHUT_WR), "shutdown");
    report(fd, CLIENT_HALF_CLOSED, NULL, 0);
}

void tcp_reset(int fd)
{
    struct linger at_once = {.l_onoff = 1, .l_linger = 0};
    harness_must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once), "SO_LINGER");
    report(fd, CLIENT_RESET, NULL, 0);
    close(fd);
}
