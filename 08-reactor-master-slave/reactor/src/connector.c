/* Channels that no listener accepted: outbound connections and adopted sockets. A connector lives
 * on its loop from the start of a connect until its one result, and then frees itself. */
#include "../bootstrap.h"

#include "../log.h"
#include "../memory.h"
#include "../thread.h"
#include "channel_private.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>

struct connector {
    struct task start;
    struct watcher watcher;
    struct loop_service service;
    struct timer timeout;
    struct client_bootstrap bootstrap; /* but for its address, which may be gone */
    union endpoint_address address;
    int address_error;
    struct future *future;
};

int channel_options_apply(const struct channel_options *options, int fd)
{
    int on = 1;
    if (options->keep_alive && setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on) < 0)
        return -errno;
    if (!options->nagle && setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0)
        return -errno;
    return 0;
}

static void finish(struct connector *connector, int result)
{
    struct event_loop *loop = connector->bootstrap.loop;
    int fd = connector->watcher.fd;
    list_remove(&connector->service.link);
    event_loop_cancel(loop, &connector->timeout);
    if (result == 0) {
        reactor_require(-event_loop_watch(loop, &connector->watcher, 0), "epoll_ctl");
        channel_activate(channel_new(fd, &connector->address, connector->bootstrap.options), loop);
    } else if (fd >= 0) {
        event_loop_close_watcher(loop, &connector->watcher);
    }
    if (connector->future != NULL)
        connector->future->done(connector->future, result);
    free(connector);
}

/* Writable means that the attempt is over, and SO_ERROR says how it went. */
static void connector_ready(struct watcher *watcher, uint32_t events)
{
    (void)events;
    int error;
    socklen_t size = sizeof error;
    if (getsockopt(watcher->fd, SOL_SOCKET, SO_ERROR, &error, &size) < 0)
        error = errno;
    REACTOR_TRACE("event", "fd %d: connect: %s", watcher->fd, strerror(error));
    finish(CONTAINER_OF(watcher, struct connector, watcher), -error);
}

/* The connection may have been made while this loop was held up. Only then is there a peer. */
static void connector_timed_out(struct timer *timer)
{
    struct connector *connector = CONTAINER_OF(timer, struct connector, timeout);
    union endpoint_address peer;
    socklen_t size = sizeof peer;
    finish(connector, getpeername(connector->watcher.fd, &peer.any, &size) == 0 ? 0 : -ETIMEDOUT);
}

static void connector_stop(struct loop_service *service)
{
    finish(CONTAINER_OF(service, struct connector, service), -ESHUTDOWN);
}

static int begin_connecting(struct connector *connector)
{
    const struct sockaddr *address = &connector->address.any;
    if (connector->address_error < 0)
        return connector->address_error;
    if (connector->bootstrap.loop->phase != LOOP_RUNNING)
        return -ESHUTDOWN;

    int fd = socket(address->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    connector->watcher.fd = fd;
    int result = channel_options_apply(connector->bootstrap.options, fd);
    if (result < 0)
        return result;
    if (connect(fd, address, sizeof connector->address) < 0 && errno != EINPROGRESS)
        return -errno;
    return event_loop_watch(connector->bootstrap.loop, &connector->watcher, EPOLLOUT);
}

static void connector_start(struct task *task)
{
    struct connector *connector = CONTAINER_OF(task, struct connector, start);
    struct event_loop *loop = connector->bootstrap.loop;
    list_append(&loop->services, &connector->service.link);
    int result = begin_connecting(connector);
    if (result < 0)
        finish(connector, result);
    else if (connector->bootstrap.timeout_ms != 0)
        event_loop_schedule(loop, &connector->timeout, connector->bootstrap.timeout_ms);
}

void bootstrap_connect(const struct client_bootstrap *bootstrap, struct future *future)
{
    struct connector *connector = reactor_alloc(sizeof *connector);
    *connector = (struct connector){
        .start.run = connector_start,
        .watcher = {.ready = connector_ready, .fd = -1},
        .service.stop = connector_stop,
        .timeout.run = connector_timed_out,
        .bootstrap = *bootstrap,
        .future = future,
    };
    connector->address_error =
        endpoint_parse(&connector->address, bootstrap->address, bootstrap->port);
    event_loop_post(bootstrap->loop, &connector->start);
}

void bootstrap_adopt(struct event_loop *loop, int fd, const struct channel_options *options)
{
    union endpoint_address peer = {0};
    socklen_t size = sizeof peer;
    /* Both fail for a connection that is already reset, which its first read will report. The
     * options also fail for a socket that is not TCP, where they mean nothing. */
    if (getpeername(fd, &peer.any, &size) == 0)
        (void)channel_options_apply(options, fd);
    channel_hand_over(channel_new(fd, &peer, options), loop);
}
