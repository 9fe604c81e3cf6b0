/* Stage 05: one thread serves every client, and edge-triggered epoll lists the sockets with news.
 *
 * No socket blocks, so the thread sleeps in one place only: wait_for_events. An event is not
 * repeated, so whatever it announces is done until the kernel says EAGAIN. */
#include "clients.h"
#include "support/clock.h"
#include "support/listener.h"
#include "support/log.h"
#include "support/process.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 * 1024,
    MAX_EVENTS = 256
};

struct server {
    int listener;
    int64_t accept_again_at; /* NEVER, unless descriptors have run out */
    struct clients clients;
    int epoll; /* the kernel keeps the list of what we watch */
};

/* Says what the next waits should report about a descriptor. Returns 0 or a negative errno. */
static int watch(struct server *server, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events | EPOLLET, .data.fd = fd};
    return epoll_ctl(server->epoll, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

/* A socket that merely stays writable raises no event, so we ask for both once and for all. */
static void add_client(struct server *server, int fd)
{
    int result = watch(server, fd, EPOLLIN | EPOLLOUT);
    if (result < 0) {
        log_line("fd %d: closing: epoll_ctl: %s", fd, strerror(-result));
        close(fd);
        return;
    }
    clients_add(&server->clients, fd);
}

/* Closing takes the socket off epoll's list, since we never duplicate a descriptor. */
static void close_client(struct server *server, struct client *client)
{
    clients_close(&server->clients, client);
}

/* Takes all of the waiting connections. No wait would report any that we left. */
static void accept_clients(struct server *server)
{
    while (!process_is_stopping()) {
        int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK);
        if (fd >= 0) {
            TRACE("accept", "fd %d", fd);
            add_client(server, fd);
        } else if (errno == EAGAIN) {
            return;
        } else if (listener_is_starved(errno)) {
            /* The connection still waits, and no event will remind us of it. */
            server->accept_again_at = clock_now() + LISTENER_PAUSE_MS;
            return;
        }
    }
}

/* Returns false when the socket is drained. */
static bool read_client(struct client *client)
{
    uint8_t input[READ_SIZE];
    ssize_t count = recv(client->fd, input, sizeof input, 0);
    if (count > 0) {
        TRACE("read", "fd %d: %zd bytes", client->fd, count);
        client_receive(client, (struct bytes){input, (size_t)count});
    } else if (count < 0 && errno == EAGAIN) {
        TRACE("read", "fd %d: EAGAIN", client->fd);
        return false;
    } else if (count == 0 || errno != EINTR) {
        TRACE("read", "fd %d: %s", client->fd, count == 0 ? "end of input" : strerror(errno));
        client_receive(client, (struct bytes){input, 0});
    }
    return true;
}

/* The socket takes what it has room for, and the rest stays in `output`. After an error we go on
 * reading: what the client sent before it left is still there. */
static void write_client(struct client *client)
{
    struct buffer *output = &client->output;
    while (output->length > 0) {
        ssize_t count = send(client->fd, output->data, output->length, 0);
        if (count >= 0) {
            TRACE("write", "fd %d: %zd of %zu bytes", client->fd, count, output->length);
            buffer_consume(output, (size_t)count);
        } else if (errno == EAGAIN) {
            TRACE("write", "fd %d: EAGAIN", client->fd);
            return;
        } else if (errno != EINTR) {
            TRACE("write", "fd %d: %s", client->fd, strerror(errno));
            buffer_clear(output);
        }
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
    }
}

/* Flushes after every read, which keeps memory bounded. Nothing bounds the time: while this client
 * sends as fast as we read, nobody else is served. Stage 06 adds a budget. */
static void drain_client(struct server *server, int fd)
{
    while (!process_is_stopping()) {
        struct client *client = clients_find(&server->clients, fd);
        if (client == NULL || !client_wants_input(client) || !read_client(client))
            return;
        flush_pending(server);
    }
}

/* An event is only a hint. Were its client closed since the wait, and the descriptor reused, we
 * would find nobody, or a newcomer whose read says EAGAIN. The stop signal's event finds nobody. */
static void serve_client(struct server *server, int fd)
{
    struct client *client = clients_find(&server->clients, fd);
    if (client == NULL)
        return;
    client_mark_pending(client);
    flush_pending(server);
    /* Whatever the event: if a backlog made us stop reading, that input is not announced again. */
    drain_client(server, fd);
}

static void handle_event(struct server *server, int fd, bool readable, bool writable)
{
    TRACE("event", "fd %d:%s%s", fd, readable ? " readable" : "", writable ? " writable" : "");
    if (fd == server->listener)
        accept_clients(server);
    else
        serve_client(server, fd);
}

static void handle_deadlines(struct server *server, int64_t now)
{
    if (now >= server->accept_again_at) {
        TRACE("timer", "accept again");
        server->accept_again_at = NEVER;
        accept_clients(server);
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
    struct epoll_event list[MAX_EVENTS];
    TRACE("wait", "epoll_wait, timeout %d ms", timeout);
    int ready = epoll_wait(server->epoll, list, MAX_EVENTS, timeout);
    if (ready < 0 && errno != EINTR)
        must(ready, "epoll_wait");
    int64_t now = clock_now();

    /* We are given the ready ones and no others, so there is nothing to search. */
    for (int i = 0; i < ready; i++) {
        /* An error or a hang-up is reported unasked. The next read or write says what it was. */
        uint32_t events = list[i].events;
        handle_event(server, list[i].data.fd, events & (EPOLLIN | EPOLLERR | EPOLLHUP),
                     events & EPOLLOUT);
    }
    return now;
}

int main(int argc, char **argv)
{
    struct options options = options_parse(&(struct stage){.name = "05-epoll-et"}, argc, argv);
    int stop_fd = process_prepare();
    struct server server = {.accept_again_at = NEVER};
    server.epoll = must(epoll_create1(0), "epoll_create1");
    server.listener = listener_open(&options, SOCK_NONBLOCK);
    clients_init(&server.clients, options.mqtt);
    must(watch(&server, stop_fd, EPOLLIN), "epoll_ctl");
    must(watch(&server, server.listener, EPOLLIN), "epoll_ctl");

    while (!process_is_stopping()) {
        /* Deadlines are judged by the time of waking, so a long turn counts against nobody. */
        int64_t now = wait_for_events(&server);
        handle_deadlines(&server, now);
    }

    clients_close_all(&server.clients);
    close(server.epoll);
    close(server.listener);
    return EXIT_SUCCESS;
}
