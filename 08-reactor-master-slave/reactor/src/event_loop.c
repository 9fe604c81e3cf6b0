/* A loop's thread from start to stop, and the ways to give it work. event_loop_turn.c has what it
 * does with that work. */
#include "event_loop_private.h"

#include "../clock.h"
#include "../log.h"
#include "../memory.h"
#include "../thread.h"
#include "byte_pool.h"

#include <assert.h>
#include <errno.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

static _Thread_local const struct event_loop *current_loop;

static void *event_loop_run(void *context)
{
    struct event_loop *loop = context;
    current_loop = loop;
    reactor_name_thread(loop->name);
    if (!loop->unpooled)
        byte_pool_open();
    loop->read_buffer = reactor_alloc(EVENT_LOOP_READ_BUFFER_SIZE);
    loop->now_ns = reactor_now_ns();

    while (loop->phase != LOOP_STOPPED)
        event_loop_turn(loop);

    free(loop->read_buffer);
    byte_pool_close();
    return NULL;
}

/* The eventfd is edge-triggered, so every write wakes the loop and its counter need not be read. */
static void woken(struct watcher *wakeup, uint32_t events)
{
    (void)events;
    REACTOR_TRACE("event", "fd %d: woken for a task", wakeup->fd);
}

static int start_with_epoll(struct event_loop *loop)
{
    int fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (fd < 0)
        return -errno;
    loop->wakeup = (struct watcher){.ready = woken, .fd = fd};

    int result = event_loop_watch(loop, &loop->wakeup, EPOLLIN | EPOLLET);
    if (result == 0)
        result = reactor_thread_start(&loop->thread, event_loop_run, loop);
    if (result < 0)
        close(fd);
    return result;
}

int event_loop_start(struct event_loop *loop)
{
    list_init(&loop->services);
    list_init(&loop->readable);
    list_init(&loop->to_flush);
    loop->output_limit = SIZE_MAX;
    loop->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (loop->epoll_fd < 0)
        return -errno;

    int result = start_with_epoll(loop);
    if (result < 0)
        close(loop->epoll_fd);
    return result;
}

static void mark_stopped(void *context)
{
    struct event_loop *loop = context;
    loop->phase = LOOP_STOPPED;
}

void event_loop_stop(struct event_loop *loop)
{
    event_loop_call(loop, mark_stopped, loop);
    reactor_thread_join(loop->thread);
    close(loop->wakeup.fd);
    close(loop->epoll_fd);
    timer_heap_free(&loop->timers);
    channel_slots_free(&loop->channels);
}

int event_loop_watch(struct event_loop *loop, struct watcher *watcher, uint32_t interest)
{
    if (interest == watcher->interest)
        return 0;
    int operation = EPOLL_CTL_MOD;
    if (watcher->interest == 0)
        operation = EPOLL_CTL_ADD;
    else if (interest == 0)
        operation = EPOLL_CTL_DEL;

    struct epoll_event event = {.events = interest, .data.ptr = watcher};
    if (epoll_ctl(loop->epoll_fd, operation, watcher->fd, &event) < 0)
        return -errno;
    watcher->interest = interest;
    return 0;
}

void event_loop_close_watcher(struct event_loop *loop, struct watcher *watcher)
{
    reactor_require(-event_loop_watch(loop, watcher, 0), "epoll_ctl");
    close(watcher->fd); /* Linux frees the descriptor whatever close() returns */
}

void event_loop_post(struct event_loop *loop, struct task *task)
{
    /* We push and then look at `sleeping`; the loop sets `sleeping` and then looks at the inbox.
     * So one of us sees the other. Of many posters, only the one that clears the flag writes. */
    task_inbox_push(&loop->inbox, task);
    if (atomic_load(&loop->sleeping) && atomic_exchange(&loop->sleeping, false))
        reactor_require(eventfd_write(loop->wakeup.fd, 1) < 0 ? errno : 0, "eventfd_write");
}

struct call {
    struct task task;
    void (*function)(void *context);
    void *context;
    sem_t returned;
};

static void run_call(struct task *task)
{
    struct call *call = CONTAINER_OF(task, struct call, task);
    call->function(call->context);
    reactor_require(sem_post(&call->returned) < 0 ? errno : 0, "sem_post");
}

void event_loop_call(struct event_loop *loop, void (*function)(void *context), void *context)
{
    assert(current_loop == NULL);
    struct call call = {.task.run = run_call, .function = function, .context = context};
    reactor_require(sem_init(&call.returned, 0, 0) < 0 ? errno : 0, "sem_init");
    event_loop_post(loop, &call.task);
    while (sem_wait(&call.returned) < 0)
        reactor_require(errno == EINTR ? 0 : errno, "sem_wait");
    sem_destroy(&call.returned);
}

void event_loop_post_tail(struct event_loop *loop, struct task *task)
{
    assert(event_loop_is_current(loop));
    task_list_append(&loop->tail_tasks, task);
}

void event_loop_schedule(struct event_loop *loop, struct timer *timer, uint64_t delay_ms)
{
    assert(event_loop_is_current(loop));
    /* Not loop->now_ns: after a long turn that would make the timer early. */
    uint64_t now_ns = reactor_now_ns();
    bool overflows = delay_ms > (UINT64_MAX - now_ns) / REACTOR_NS_PER_MS;
    timer_heap_set(&loop->timers, timer,
                   overflows ? UINT64_MAX : now_ns + delay_ms * REACTOR_NS_PER_MS);
}

void event_loop_cancel(struct event_loop *loop, struct timer *timer)
{
    assert(!timer_is_scheduled(timer) || event_loop_is_current(loop));
    timer_heap_remove(&loop->timers, timer);
}

void event_loop_limit_output(struct event_loop *loop, size_t bytes)
{
    assert(event_loop_is_current(loop));
    loop->output_limit = bytes;
}

uint64_t event_loop_now_ms(const struct event_loop *loop)
{
    return loop->now_ns / REACTOR_NS_PER_MS;
}

bool event_loop_is_current(const struct event_loop *loop)
{
    return loop == current_loop;
}

size_t event_loop_index(const struct event_loop *loop)
{
    return loop->index;
}

struct event_loop_stats event_loop_stats(const struct event_loop *loop)
{
    const struct loop_counters *counters = &loop->counters;
    int64_t waiting_ns = counters->waiting_ns;
    if (waiting_ns < 0)
        waiting_ns += (int64_t)reactor_now_ns();
    return (struct event_loop_stats){
        .turns = counters->turns,
        .waiting_ns = (uint64_t)waiting_ns,
        .io_ns = counters->io_ns,
        .task_ns = counters->task_ns,
        .longest_turn_ns = counters->longest_turn_ns,
        .channels = counters->channels,
        .bytes_read = counters->bytes_read,
        .bytes_written = counters->bytes_written,
    };
}

uint64_t event_loop_take_peak_turn_ns(struct event_loop *loop)
{
    return atomic_exchange(&loop->counters.peak_turn_ns, 0);
}
