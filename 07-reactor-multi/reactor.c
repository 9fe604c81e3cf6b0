/* The loop: wait, dispatch, run timers.
 *
 * All of a wait's events are noted in their sources before any callback runs, and a source closes
 * only by its own verdict. So no event can outlive its source, or reach a reused descriptor. */
#include "reactor.h"

#include "support/clock.h"
#include "support/log.h"
#include "support/process.h"

#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

enum {
    MAX_EVENTS = 256
};

static void enqueue(struct source_queue *queue, struct source *source)
{
    source->next_scheduled = NULL;
    if (queue->first == NULL)
        queue->first = source;
    else
        queue->last->next_scheduled = source;
    queue->last = source;
}

static struct source *dequeue(struct source_queue *queue)
{
    struct source *source = queue->first;
    if (source != NULL)
        queue->first = source->next_scheduled;
    return source;
}

void reactor_init(struct reactor *reactor)
{
    *reactor = (struct reactor){.epoll = must(epoll_create1(0), "epoll_create1")};
}

int reactor_register(struct reactor *reactor, struct source *source, uint32_t events)
{
    struct epoll_event event = {.events = events | EPOLLET, .data.ptr = source};
    if (epoll_ctl(reactor->epoll, EPOLL_CTL_ADD, source->fd, &event) < 0)
        return -errno;
    source->next = reactor->sources;
    if (source->next != NULL)
        source->next->previous = source;
    reactor->sources = source;
    return 0;
}

static void close_source(struct reactor *reactor, struct source *source)
{
    if (source == reactor->sources)
        reactor->sources = source->next;
    else
        source->previous->next = source->next;
    if (source->next != NULL)
        source->next->previous = source->previous;
    TRACE("close", "fd %d", source->fd);
    close(source->fd);
    if (source->on_closed != NULL)
        source->on_closed(source->context);
}

void reactor_schedule(struct reactor *reactor, struct source *source)
{
    if (!source->scheduled)
        enqueue(&reactor->this_turn, source);
    source->scheduled = true;
}

/* Returns the time at which it woke. While a source has work left, it looks but does not sleep. */
static int64_t wait_for_events(struct reactor *reactor)
{
    bool busy = reactor->this_turn.first != NULL || reactor->next_turn.first != NULL;
    int timeout = busy ? 0 : clock_until(timers_next(&reactor->timers));
    struct epoll_event list[MAX_EVENTS];
    TRACE("wait", "epoll_wait, timeout %d ms", timeout);
    int ready = epoll_wait(reactor->epoll, list, MAX_EVENTS, timeout);
    if (ready < 0 && errno != EINTR)
        must(ready, "epoll_wait");

    for (int i = 0; i < ready; i++) {
        struct source *source = list[i].data.ptr;
        TRACE("event", "fd %d:%s%s", source->fd,
              list[i].events & (EPOLLIN | EPOLLERR | EPOLLHUP) ? " readable" : "",
              list[i].events & EPOLLOUT ? " writable" : "");
        source->events |= list[i].events;
        reactor_schedule(reactor, source);
    }
    return clock_now();
}

static void dispatch(struct reactor *reactor)
{
    struct source *source;
    /* Those that used up their last turn go behind the newcomers. */
    while ((source = dequeue(&reactor->next_turn)) != NULL)
        enqueue(&reactor->this_turn, source);

    while ((source = dequeue(&reactor->this_turn)) != NULL) {
        uint32_t events = source->events;
        source->events = 0;
        enum verdict verdict = source->on_ready(source->context, events);
        if (verdict == VERDICT_WAIT)
            source->scheduled = false;
        else if (verdict == VERDICT_AGAIN)
            enqueue(&reactor->next_turn, source);
        else
            close_source(reactor, source);
    }
}

static enum verdict on_stop_signal(void *context, uint32_t events)
{
    (void)context;
    (void)events;
    return VERDICT_WAIT; /* it only had to end the wait */
}

void reactor_run(struct reactor *reactor, int stop_fd)
{
    struct source stop = {.fd = stop_fd, .on_ready = on_stop_signal};
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = &stop};
    must(epoll_ctl(reactor->epoll, EPOLL_CTL_ADD, stop_fd, &event), "epoll_ctl");

    while (!process_is_stopping()) {
        /* Deadlines are judged by the time of waking, so a long turn counts against nobody. */
        int64_t now = wait_for_events(reactor);
        dispatch(reactor);
        timers_run(&reactor->timers, now);
    }
}

void reactor_destroy(struct reactor *reactor)
{
    while (reactor->sources != NULL)
        close_source(reactor, reactor->sources);
    timers_free(&reactor->timers);
    close(reactor->epoll);
}
