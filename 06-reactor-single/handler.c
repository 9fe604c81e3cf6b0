/* One connection, as a state machine that the reactor's thread advances.
 *
 *     READING -> PROCESSING -> SENDING -> CLOSING
 *        ^------------------------'
 *
 * Where a thread of stage 01 would sleep, a handler returns, and its state says where to go on. */
#include "handler.h"

#include "slow.h"
#include "support/clock.h"
#include "support/log.h"
#include "support/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    READ_SIZE = 16 * 1024,
    READ_BUDGET = 4,       /* reads in one turn */
    FLUSH_SIZE = 64 * 1024 /* output that does not wait for the handler's turn */
};

enum handler_state {
    READING,
    PROCESSING,
    SENDING, /* stays here while echo's backlog is full */
    CLOSING  /* the input has ended; stays here until the output has left */
};

static const char *const state_names[] = {"READING", "PROCESSING", "SENDING", "CLOSING"};

struct handler {
    struct source source;
    struct service *service;
    enum handler_state state;
    bool readable; /* an edge is reported once, so we remember it until EAGAIN */
    bool writable;
    bool hung_up;
    struct timer timer;
    struct buffer output;
    struct conversation conversation;
};

/* Returns a count, 0 at the end of the input, or -EAGAIN. */
static ssize_t read_client(struct handler *handler, uint8_t *input)
{
    int fd = handler->source.fd;
    ssize_t count;
    do
        count = recv(fd, input, READ_SIZE, 0);
    while (count < 0 && errno == EINTR);

    if (count > 0) {
        TRACE("read", "fd %d: %zd bytes", fd, count);
        return count;
    }
    if (count < 0 && errno == EAGAIN) {
        TRACE("read", "fd %d: EAGAIN", fd);
        handler->readable = false;
        return -EAGAIN;
    }
    TRACE("read", "fd %d: %s", fd, count == 0 ? "end of input" : strerror(errno));
    return 0;
}

/* After an error we go on reading: what the client sent before it left is still there. */
static void write_client(struct handler *handler)
{
    int fd = handler->source.fd;
    struct buffer *output = &handler->output;
    while (output->length > 0 && handler->writable) {
        ssize_t count = send(fd, output->data, output->length, 0);
        if (count >= 0) {
            TRACE("write", "fd %d: %zd of %zu bytes", fd, count, output->length);
            buffer_consume(output, (size_t)count);
        } else if (errno == EAGAIN) {
            TRACE("write", "fd %d: EAGAIN", fd);
            handler->writable = false;
        } else if (errno != EINTR) {
            TRACE("write", "fd %d: %s", fd, strerror(errno));
            buffer_clear(output);
        }
    }
}

/* After shutdown() the socket reports the end of its input, and the handler closes in the usual
 * way. It fails only on a dead connection. */
static void hang_up(void *owner, const char *reason)
{
    struct handler *handler = owner;
    if (handler->hung_up)
        return;
    log_line("fd %d: closing: %s", handler->source.fd, reason);
    handler->hung_up = true;
    buffer_clear(&handler->output);
    (void)shutdown(handler->source.fd, SHUT_RDWR);
    reactor_schedule(handler->service->reactor, &handler->source);
}

static void queue_output(void *owner, struct bytes bytes)
{
    struct handler *handler = owner;
    if (handler->output.length + bytes.length > SESSION_MAX_BACKLOG)
        hang_up(handler, "it reads too slowly: its backlog passed 8 MiB");
    if (handler->hung_up)
        return;
    buffer_append(&handler->output, bytes.data, bytes.length);
    if (handler->output.length >= FLUSH_SIZE)
        write_client(handler);
    reactor_schedule(handler->service->reactor, &handler->source);
}

static void trace_packet(void *owner, const char *packet)
{
    const struct handler *handler = owner;
    TRACE("packet", "fd %d: %s", handler->source.fd, packet);
}

/* The work itself. While it runs, the only thread serves nobody else. */
static void process(struct handler *handler, struct bytes input)
{
    slow_work(input, handler->service->slow_ms);
    const char *problem = NULL;
    if (input.length > 0)
        problem = conversation_receive(&handler->conversation, input, clock_now());
    else
        conversation_end(&handler->conversation, clock_now());
    if (problem != NULL)
        log_line("fd %d: closing: %s", handler->source.fd, problem);
}

/* Goes from state to state until it must wait, or its budget is spent. */
static enum verdict advance(struct handler *handler)
{
    uint8_t input[READ_SIZE];
    ssize_t count = 0;
    int budget = READ_BUDGET;
    for (;;) {
        TRACE("state", "fd %d: %s", handler->source.fd, state_names[handler->state]);
        switch (handler->state) {
        case READING:
            if (!handler->readable)
                return VERDICT_WAIT;
            if (budget-- == 0)
                return VERDICT_AGAIN;
            count = read_client(handler, input);
            if (count >= 0)
                handler->state = PROCESSING;
            break;
        case PROCESSING:
            process(handler, (struct bytes){input, (size_t)count});
            handler->state = SENDING;
            break;
        case SENDING:
            write_client(handler);
            if (conversation_has_ended(&handler->conversation))
                handler->state = CLOSING;
            else if (conversation_wants_input(&handler->conversation, handler->output.length))
                handler->state = READING;
            else
                return VERDICT_WAIT;
            break;
        case CLOSING:
            return handler->output.length == 0 ? VERDICT_CLOSE : VERDICT_WAIT;
        }
    }
}

static void set_timer(struct handler *handler)
{
    timers_set(&handler->service->reactor->timers, &handler->timer,
               handler->hung_up ? NEVER : conversation_deadline(&handler->conversation));
}

static enum verdict on_ready(void *context, uint32_t events)
{
    struct handler *handler = context;
    /* After an error or a hang-up, the next read or write says what it was. */
    if (events & (EPOLLIN | EPOLLERR | EPOLLHUP))
        handler->readable = true;
    if (events & (EPOLLOUT | EPOLLERR | EPOLLHUP))
        handler->writable = true;
    write_client(handler); /* in any state: other clients' messages come at any time */
    enum verdict verdict = advance(handler);
    set_timer(handler);
    return verdict;
}

/* The silence may be our own. If this process was stopped, or too busy to read, the client's packet
 * is waiting in the socket. on_ready will read it, and set the timer again. */
static bool has_unread_input(const struct handler *handler)
{
    int unread;
    return handler->state == READING && ioctl(handler->source.fd, FIONREAD, &unread) == 0 &&
           unread > 0;
}

static void on_deadline(void *context)
{
    struct handler *handler = context;
    TRACE("timer", "fd %d: deadline passed", handler->source.fd);
    if (!has_unread_input(handler))
        hang_up(handler, conversation_timeout_reason(&handler->conversation));
}

static void on_closed(void *context)
{
    struct handler *handler = context;
    timers_set(&handler->service->reactor->timers, &handler->timer, NEVER);
    conversation_end(&handler->conversation, clock_now());
    buffer_clear(&handler->output);
    free(handler);
}

void handler_open(void *context, int fd)
{
    struct service *service = context;
    struct handler *handler = memory_zeroed(sizeof *handler);
    handler->source =
        (struct source){.fd = fd, .on_ready = on_ready, .on_closed = on_closed, .context = handler};
    handler->service = service;
    handler->timer = (struct timer){.on_time = on_deadline, .context = handler};
    conversation_start(&handler->conversation, &service->protocol, handler, clock_now());

    /* A new socket is writable, so on_ready runs next turn and sets the timer. */
    int result = reactor_register(service->reactor, &handler->source, EPOLLIN | EPOLLOUT);
    if (result < 0) {
        log_line("fd %d: closing: epoll_ctl: %s", fd, strerror(-result));
        close(fd);
        free(handler);
    }
}

void service_init(struct service *service, struct reactor *reactor, const struct options *options)
{
    *service = (struct service){.reactor = reactor,
                                .protocol = {.mqtt = options->mqtt,
                                             .send = queue_output,
                                             .hang_up = hang_up,
                                             .trace = log_tracing ? trace_packet : NULL},
                                .slow_ms = options->slow_ms};
}
