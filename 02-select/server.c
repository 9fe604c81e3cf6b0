/* Stage 02: one thread serves every client, and select() tells it which sockets are ready.
 *
 * No socket blocks, so the thread sleeps in one place only: wait_for_events. */
#include "clients.h"
#include "support/clock.h"
#include "support/listener.h"
#include "support/log.h"
#include "support/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#ifndef __GLIBC__ /* musl's own FD_SET() draws this warning */
#pragma GCC diagnostic ignored "-Wsign-conversion"
#endif

enum {
    READ_SIZE = 16 * 1024,
    ACCEPT_BATCH = 64
};

struct server {
    int listener;
    int64_t accept_again_at; /* NEVER, unless descriptors have run out */
    struct clients clients;
    fd_set readers; /* a bit for each descriptor that we want to read */
    fd_set writers;
};

/* Says what the next waits should report about a descriptor. */
static void watch(struct server *server, int fd, bool reading, bool writing)
{
    FD_CLR(fd, &server->readers);
    FD_CLR(fd, &server->writers);
    if (reading)
        FD_SET(fd, &server->readers);
    if (writing)
        FD_SET(fd, &server->writers);
}

/* A socket is nearly always writable, so we ask about that only while output waits. */
static void watch_client(struct server *server, struct client *client)
{
    watch(server, client->fd, client_wants_input(client), client->output.length > 0);
}

static void add_client(struct server *server, int fd)
{
    /* An fd_set has FD_SETSIZE bits. FD_SET on a higher descriptor would write past its end. */
    if (fd >= FD_SETSIZE) {
        log_line("fd %d: closing: select stops at FD_SETSIZE (%d); run stage 03", fd, FD_SETSIZE);
        close(fd);
        return;
    }
    watch_client(server, clients_add(&server->clients, fd));
}

static void close_client(struct server *server, struct client *client)
{
    watch(server, client->fd, false, false);
    clients_close(&server->clients, client);
}

/* Takes a few of the waiting connections. The next wait reports any others. */
static void accept_clients(struct server *server)
{
    for (int i = 0; i < ACCEPT_BATCH; i++) {
        int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK);
        if (fd >= 0) {
            TRACE("accept", "fd %d", fd);
            add_client(server, fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (listener_is_starved(errno)) {
            /* The connection still waits, so a watched listener would end every wait at once. */
            watch(server, server->listener, false, false);
            server->accept_again_at = clock_now() + LISTENER_PAUSE_MS;
            return;
        }
    }
}

/* One read for each event. If that leaves bytes behind, the next wait reports the socket again. */
static void read_client(struct client *client)
{
    uint8_t input[READ_SIZE];
    ssize_t count = recv(client->fd, input, sizeof input, 0);
    if (count > 0) {
        TRACE("read", "fd %d: %zd bytes", client->fd, count);
        client_receive(client, (struct bytes){input, (size_t)count});
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
        TRACE("read", "fd %d: EAGAIN", client->fd);
    } else {
        TRACE("read", "fd %d: %s", client->fd, count == 0 ? "end of input" : strerror(errno));
        client_receive(client, (struct bytes){input, 0});
    }
}

/* The socket takes what it has room for, and the rest stays in `output`. After an error we go on
 * reading: what the client sent before it left is still there. */
static void write_client(struct client *client)
{
    struct buffer *output = &client->output;
    if (output->length == 0)
        return;
    ssize_t count = send(client->fd, output->data, output->length, 0);
    if (count >= 0) {
        TRACE("write", "fd %d: %zd of %zu bytes", client->fd, count, output->length);
        buffer_consume(output, (size_t)count);
    } else if (errno == EAGAIN || errno == EINTR) {
        TRACE("write", "fd %d: EAGAIN", client->fd);
    } else {
        TRACE("write", "fd %d: %s", client->fd, strerror(errno));
        buffer_clear(output);
    }
}

/* Writes at once, without asking first: there is usually room, and that saves a wait. */
static void flush_pending(struct server *server)
{
    struct client *client;
    while ((client = clients_take_pending(&server->clients)) != NULL) {
        write_client(client);
        if (client_is_finished(client))
            close_client(server, client);
        else
            watch_client(server, client);
    }
}

/* An event is only a hint. Were its client closed since the wait, and the descriptor reused, we
 * would find nobody, or a newcomer whose read says EAGAIN. The stop signal's event finds nobody. */
static void serve_client(struct server *server, int fd, bool readable)
{
    struct client *client = clients_find(&server->clients, fd);
    if (client == NULL)
        return;
    if (readable && client_wants_input(client))
        read_client(client);
    client_mark_pending(client);
    flush_pending(server);
}

static void handle_event(struct server *server, int fd, bool readable, bool writable)
{
    TRACE("event", "fd %d:%s%s", fd, readable ? " readable" : "", writable ? " writable" : "");
    if (fd == server->listener)
        accept_clients(server);
    else
        serve_client(server, fd, readable);
}

static void handle_deadlines(struct server *server, int64_t now)
{
    if (now >= server->accept_again_at) {
        TRACE("timer", "accept again");
        server->accept_again_at = NEVER;
        watch(server, server->listener, true, false);
    }
    clients_expire(&server->clients, now);
    flush_pending(server);
}

static int milliseconds_to_wait(const struct server *server)
{
    int64_t deadline = server->clients.next_deadline;
    return clock_until(deadline < server->accept_again_at ? deadline : server->accept_again_at);
}

/* One turn of the loop: sleep, then act on what is ready. Returns the time at which it woke. */
static int64_t wait_for_events(struct server *server)
{
    int timeout = milliseconds_to_wait(server);
    int highest = server->clients.highest_fd;
    int count = 1 + (highest > server->listener ? highest : server->listener);
    /* select() writes its answer over the question, so it gets copies. */
    fd_set readable = server->readers;
    fd_set writable = server->writers;
    struct timeval limit = {timeout / 1000, timeout % 1000 * 1000L};
    TRACE("wait", "select on %d descriptors, timeout %d ms", count, timeout);
    int ready = select(count, &readable, &writable, NULL, timeout < 0 ? NULL : &limit);
    if (ready < 0 && errno != EINTR)
        must(ready, "select");
    int64_t now = clock_now();

    /* We are told how many are ready, and must search for which. */
    for (int fd = 0; fd < count && ready > 0; fd++)
        if (FD_ISSET(fd, &readable) || FD_ISSET(fd, &writable))
            handle_event(server, fd, FD_ISSET(fd, &readable), FD_ISSET(fd, &writable));
    return now;
}

int main(int argc, char **argv)
{
    struct options options = options_parse(&(struct stage){.name = "02-select"}, argc, argv);
    int stop_fd = process_prepare();
    struct server server = {.accept_again_at = NEVER};
    server.listener = listener_open(&options, SOCK_NONBLOCK);
    clients_init(&server.clients, options.mqtt);
    watch(&server, stop_fd, true, false);
    watch(&server, server.listener, true, false);

    while (!process_is_stopping()) {
        /* Deadlines are judged by the time of waking, so a long turn counts against nobody. */
        int64_t now = wait_for_events(&server);
        handle_deadlines(&server, now);
    }

    clients_close_all(&server.clients);
    close(server.listener);
    return EXIT_SUCCESS;
}
