/* One connection, as a state machine that the reactor's thread advances.
 *
 *     QUEUED <-> READING -> PROCESSING -> SENDING -> CLOSING
 *                   ^------------------------'
 *
 * During PROCESSING a worker owns the conversation, and the handler neither reads nor closes. So a
 * connection has one job at a time, and its replies keep their order. */
#include "handler.h"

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
    FLUSH_SIZE = 64 * 1024 /* output that does not wait for the handler's turn */
};

enum handler_state {
    READING,
    QUEUED,     /* the pool is full; the input waits in the socket */
    PROCESSING, /* stays here until the job comes back */
    SENDING,    /* stays here while echo's backlog is full */
    CLOSING     /* the input has ended; stays here until the output has left */
};

static const char *const state_names[] = {"READING", "QUEUED", "PROCESSING", "SENDING", "CLOSING"};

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
    struct outbox outbox;
    struct handler *next_queued;
};

/* One read's worth of input, on its way through the pool. */
struct request {
    struct job job;
    struct handler *handler;
    size_t length;
    uint8_t input[];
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
static void hang_up(struct handler *handler, const char *reason)
{
    if (handler->hung_up)
        return;
    log_line("fd %d: closing: %s", handler->source.fd, reason);
    handler->hung_up = true;
    buffer_clear(&handler->output);
    (void)shutdown(handler->source.fd, SHUT_RDWR);
    reactor_schedule(handler->service->reactor, &handler->source);
}

static void queue_output(struct handler *handler, struct bytes bytes)
{
    if (handler->output.length + bytes.length > SESSION_MAX_BACKLOG)
        hang_up(handler, "it reads too slowly: its backlog passed 8 MiB");
    if (handler->hung_up)
        return;
    buffer_append(&handler->output, bytes.data, bytes.length);
    if (handler->output.length >= FLUSH_SIZE)
        write_client(handler);
    reactor_schedule(handler->service->reactor, &handler->source);
}

/* The reactor's thread must never sleep on a full pool. The handler stands in line instead. */
static void join_line(struct handler *handler)
{
    struct service *service = handler->service;
    handler->state = QUEUED;
    handler->next_queued = NULL;
    if (service->first_queued == NULL)
        service->first_queued = handler;
    else
        service->last_queued->next_queued = handler;
    service->last_queued = handler;
}

static void call_next_in_line(struct service *service)
{
    struct handler *handler = service->first_queued;
    if (handler == NULL || !pool_has_room(service->pool))
        return;
    service->first_queued = handler->next_queued;
    handler->state = READING;
    reactor_schedule(service->reactor, &handler->source);
}

/* The only function in this file that runs on a worker. */
static void process(struct job *job)
{
    const struct request *request = (struct request *)job;
    struct handler *handler = request->handler;
    TRACE("handoff", "fd %d: job taken", handler->outbox.fd);
    work_process(&handler->outbox, &handler->conversation,
                 (struct bytes){request->input, request->length});
}

/* A job may have produced output for any connection, not only for its own. */
static void deliver_mail(struct service *service)
{
    struct handler *handler;
    struct mail mail;
    while ((handler = work_take_mail(&service->work, &mail)) != NULL) {
        queue_output(handler, (struct bytes){mail.output.data, mail.output.length});
        buffer_clear(&mail.output);
        if (mail.hang_up_reason != NULL)
            hang_up(handler, mail.hang_up_reason);
    }
}

static void on_processed(struct job *job)
{
    struct handler *handler = ((struct request *)job)->handler;
    TRACE("handoff", "fd %d: job back from the pool", handler->source.fd);
    call_next_in_line(handler->service); /* ahead of this handler, which has had its turn */
    deliver_mail(handler->service);
    handler->state = SENDING;
    reactor_schedule(handler->service->reactor, &handler->source);
}

/* The end of the input is a job too, so this thread never waits for the table's lock. */
static void submit_input(struct handler *handler)
{
    uint8_t input[READ_SIZE];
    ssize_t count = read_client(handler, input);
    if (count < 0)
        return;
    struct request *request = memory_resize(NULL, sizeof *request + (size_t)count);
    *request = (struct request){
        .job = {.run = process, .done = on_processed}, .handler = handler, .length = (size_t)count};
    memcpy(request->input, input, request->length);
    TRACE("handoff", "fd %d: %zd bytes to the pool", handler->source.fd, count);
    handler->state = PROCESSING;
    pool_submit(handler->service->pool, &request->job);
}

/* Goes from state to state until it must wait. One job at a time is budget enough. */
static enum verdict advance(struct handler *handler)
{
    for (;;) {
        TRACE("state", "fd %d: %s", handler->source.fd, state_names[handler->state]);
        switch (handler->state) {
        case READING:
            if (!handler->readable)
                return VERDICT_WAIT;
            if (pool_has_room(handler->service->pool))
                submit_input(handler);
            else
                join_line(handler);
            break;
        case QUEUED:
        case PROCESSING:
            return VERDICT_WAIT;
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

/* The clock stops while the client is waiting for us. */
static void set_timer(struct handler *handler)
{
    bool stopped = handler->hung_up || handler->state == QUEUED || handler->state == PROCESSING;
    timers_set(&handler->service->reactor->timers, &handler->timer,
               stopped ? NEVER : conversation_deadline(&handler->conversation));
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
    if (handler->state != QUEUED) /* it may have been called, and left its room unused */
        call_next_in_line(handler->service);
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
    buffer_clear(&handler->outbox.mail.output);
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
    handler->outbox = (struct outbox){.work = &service->work, .handler = handler, .fd = fd};
    conversation_start(&handler->conversation, &service->work.protocol, &handler->outbox,
                       clock_now());

    /* A new socket is writable, so on_ready runs next turn and sets the timer. */
    int result = reactor_register(service->reactor, &handler->source, EPOLLIN | EPOLLOUT);
    if (result < 0) {
        log_line("fd %d: closing: epoll_ctl: %s", fd, strerror(-result));
        close(fd);
        free(handler);
    }
}

void service_init(struct service *service, struct reactor *reactor, struct pool *pool,
                  const struct options *options)
{
    *service = (struct service){.reactor = reactor, .pool = pool};
    work_init(&service->work, options);
}
