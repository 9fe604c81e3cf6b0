/* A listening socket on a boss loop. It accepts, and hands each connection to the next worker loop
 * without reading a byte of it. The boss loop owns the acceptor. */
#include "../bootstrap.h"

#include "../log.h"
#include "../memory.h"
#include "channel_private.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    ACCEPT_BUDGET = 64,
    RETRY_MS = 50,
    SAME_SHORTAGE_MS = 10000, /* failures closer together than this share one log line */
};

struct acceptor {
    struct watcher watcher;
    struct loop_service service;
    struct timer retry;
    struct event_loop *loop;
    struct event_loop_group *workers;
    const struct channel_options *child;
    uint64_t quiet_until_ms;
};

/* The connection stays in the backlog and the listener stays readable, so carrying on would spin.
 * Stop watching for a while instead: the clients wait, and none is lost. */
static void back_off(struct acceptor *acceptor, int error)
{
    uint64_t now_ms = event_loop_now_ms(acceptor->loop);
    if (now_ms >= acceptor->quiet_until_ms)
        reactor_log_at(REACTOR_LOG_WARNING, "accept: %s: new connections wait until others close%s",
                       strerror(error),
                       error == EMFILE ? "; raise the descriptor limit with ulimit -n" : "");
    acceptor->quiet_until_ms = now_ms + SAME_SHORTAGE_MS;
    (void)event_loop_watch(acceptor->loop, &acceptor->watcher, 0); /* removing cannot fail */
    event_loop_schedule(acceptor->loop, &acceptor->retry, RETRY_MS);
}

static void acceptor_ready(struct watcher *watcher, uint32_t events)
{
    struct acceptor *acceptor = CONTAINER_OF(watcher, struct acceptor, watcher);
    (void)events;
    REACTOR_TRACE("event", "fd %d: readable", watcher->fd);
    for (int i = 0; i < ACCEPT_BUDGET; i++) {
        union endpoint_address peer = {0};
        socklen_t size = sizeof peer;
        int fd = accept4(watcher->fd, &peer.any, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd < 0) {
            if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
                back_off(acceptor, errno);
            return; /* EAGAIN, or one connection's own failure: the level brings us back for more */
        }
        struct channel *channel = channel_new(fd, &peer, acceptor->child);
        if (reactor_tracing) {
            char address[CHANNEL_ADDRESS_SIZE];
            channel_peer(channel, address);
            reactor_trace("accept", "fd %d: from %s", fd, address);
        }
        channel_hand_over(channel, event_loop_group_next(acceptor->workers));
    }
}

/* Level-triggered whatever the group's channels are, so what the budget leaves comes up again. */
static void watch_listener(struct timer *retry)
{
    struct acceptor *acceptor = CONTAINER_OF(retry, struct acceptor, retry);
    int result = event_loop_watch(acceptor->loop, &acceptor->watcher, EPOLLIN);
    if (result < 0)
        back_off(acceptor, -result);
}

static void acceptor_stop(struct loop_service *service)
{
    struct acceptor *acceptor = CONTAINER_OF(service, struct acceptor, service);
    list_remove(&service->link);
    event_loop_cancel(acceptor->loop, &acceptor->retry);
    event_loop_close_watcher(acceptor->loop, &acceptor->watcher);
    free(acceptor);
}

static void acceptor_start(void *context)
{
    struct acceptor *acceptor = context;
    list_append(&acceptor->loop->services, &acceptor->service.link);
    watch_listener(&acceptor->retry);
}

/* Updates `address` with the port that the kernel chose. */
static int listen_on(int fd, union endpoint_address *address,
                     const struct server_bootstrap *bootstrap)
{
    int on = 1;
    socklen_t size = sizeof *address;
    /* Accepted sockets inherit the listener's options, which saves system calls on each. */
    int result = channel_options_apply(bootstrap->child, fd);
    if (result < 0)
        return result;
    if (bootstrap->ipv6_only && setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &on, sizeof on) < 0)
        return -errno;
    if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) < 0 ||
        bind(fd, &address->any, size) < 0 ||
        listen(fd, bootstrap->backlog != 0 ? bootstrap->backlog : SOMAXCONN) < 0 ||
        getsockname(fd, &address->any, &size) < 0)
        return -errno;
    return 0;
}

int bootstrap_listen(const struct server_bootstrap *bootstrap, char bound[CHANNEL_ADDRESS_SIZE])
{
    union endpoint_address address;
    int result = endpoint_parse(&address, bootstrap->address, bootstrap->port);
    if (result < 0)
        return result;
    int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    result = listen_on(fd, &address, bootstrap);
    if (result < 0) {
        close(fd);
        return result;
    }
    struct endpoint local = endpoint_from(&address);
    endpoint_format(&local, bound);

    struct acceptor *acceptor = reactor_alloc(sizeof *acceptor);
    *acceptor = (struct acceptor){
        .watcher = {.ready = acceptor_ready, .fd = fd},
        .service.stop = acceptor_stop,
        .retry.run = watch_listener,
        .loop = event_loop_group_next(bootstrap->boss),
        .workers = bootstrap->workers,
        .child = bootstrap->child,
    };
    event_loop_call(acceptor->loop, acceptor_start, acceptor);
    return 0;
}
