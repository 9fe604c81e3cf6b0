/* One turn of a loop, on the loop's thread. Read event_loop_turn, at the bottom, first.
 *
 * Every step takes only the work that was there when it began, or a fixed amount of it, so that
 * neither I/O nor tasks can starve the other. */
#include "event_loop_private.h"

#include "../clock.h"
#include "../log.h"
#include "../memory.h"
#include "../thread.h"
#include "channel_private.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/epoll.h>

enum {
    MAX_EVENTS = 512,
    MAX_TASKS = 1024,
    MAX_TIMERS = 1024,
    MAX_TASK_NS = 10 * REACTOR_NS_PER_MS,
    MAX_TAIL_ROUNDS = 4, /* a tail task may queue another */
    HOG_NS = 100 * REACTOR_NS_PER_MS,
};

bool event_loop_has_work(const struct event_loop *loop)
{
    return !task_inbox_is_empty(&loop->inbox) || loop->tasks.first != NULL ||
           loop->tail_tasks.first != NULL || !list_is_empty(&loop->readable) ||
           !list_is_empty(&loop->to_flush);
}

/* Whether one piece of work that took so long deserves a warning. At most one a second does. */
static bool was_hogged(struct event_loop *loop, uint64_t elapsed_ns)
{
    if (elapsed_ns < HOG_NS || loop->now_ns < loop->quiet_until_ns)
        return false;
    loop->quiet_until_ns = loop->now_ns + REACTOR_NS_PER_SECOND;
    return true;
}

/* Once shutting down has closed the last channel, no timer may make new work. */
static const struct timer_entry *next_timer(const struct event_loop *loop)
{
    if (loop->phase != LOOP_RUNNING && loop->channels.taken == 0)
        return NULL;
    return timer_heap_earliest(&loop->timers);
}

static int ms_until_next_timer(const struct event_loop *loop, uint64_t now_ns)
{
    const struct timer_entry *next = next_timer(loop);
    if (next == NULL)
        return -1;
    if (next->deadline_ns <= now_ns)
        return 0;
    /* Rounded up, or the loop would spin through the last millisecond. */
    uint64_t ms = (next->deadline_ns - now_ns - 1) / REACTOR_NS_PER_MS + 1;
    return ms > INT_MAX ? INT_MAX : (int)ms;
}

/* Unless the answer is 0, whoever posts a task from now on wakes the loop: see event_loop_post. */
static int prepare_to_sleep(struct event_loop *loop, uint64_t now_ns)
{
    if (event_loop_has_work(loop))
        return 0;
    atomic_store(&loop->sleeping, true);
    return task_inbox_is_empty(&loop->inbox) ? ms_until_next_timer(loop, now_ns) : 0;
}

static int wait_for_events(struct event_loop *loop, struct epoll_event events[MAX_EVENTS])
{
    uint64_t start_ns = reactor_now_ns();
    int timeout_ms = prepare_to_sleep(loop, start_ns);
    REACTOR_TRACE("wait", "epoll_wait, %" PRIu32 " channels, timeout %d ms", loop->channels.taken,
                  timeout_ms);

    _Atomic int64_t *waiting_ns = &loop->counters.waiting_ns;
    int64_t open_ended = atomic_load_explicit(waiting_ns, memory_order_relaxed) - (int64_t)start_ns;
    atomic_store_explicit(waiting_ns, open_ended, memory_order_relaxed);

    int count = epoll_wait(loop->epoll_fd, events, MAX_EVENTS, timeout_ms);
    if (count < 0 && errno != EINTR)
        reactor_require(errno, "epoll_wait");

    atomic_store_explicit(&loop->sleeping, false, memory_order_relaxed);
    loop->now_ns = reactor_now_ns();
    atomic_store_explicit(waiting_ns, open_ended + (int64_t)loop->now_ns, memory_order_relaxed);
    return count;
}

static void dispatch_events(const struct epoll_event *events, int count)
{
    for (int i = 0; i < count; i++) {
        struct watcher *watcher = events[i].data.ptr;
        watcher->ready(watcher, events[i].events);
    }
}

static void read_channels(struct event_loop *loop)
{
    struct list batch;
    list_move(&loop->readable, &batch);
    uint64_t before_ns = reactor_coarse_ns();
    while (!list_is_empty(&batch)) {
        struct channel *channel = CONTAINER_OF(list_pop(&batch), struct channel, readable_link);
        channel_read(channel);

        uint64_t after_ns = reactor_coarse_ns();
        if (was_hogged(loop, after_ns - before_ns)) {
            char peer[CHANNEL_ADDRESS_SIZE];
            channel_peer(channel, peer);
            reactor_log_at(REACTOR_LOG_WARNING,
                           "fd %d (%s) held %s for %" PRIu64 " ms, and its other channels waited",
                           channel_fd(channel), peer, loop->name,
                           (after_ns - before_ns) / REACTOR_NS_PER_MS);
        }
        before_ns = after_ns;
    }
}

static void run_task(struct event_loop *loop, struct task *task, const char *kind)
{
    REACTOR_TRACE("task", "running a %s task", kind);
    loop->tasks_run++;
    task->run(task);
}

static void run_tasks(struct event_loop *loop)
{
    task_inbox_collect(&loop->inbox, &loop->tasks);
    uint64_t end_ns = reactor_coarse_ns() + MAX_TASK_NS;
    for (int i = 0; i < MAX_TASKS && loop->tasks.first != NULL; i++) {
        run_task(loop, task_list_pop(&loop->tasks), "posted");
        if (reactor_coarse_ns() > end_ns)
            return;
    }
}

static void run_timers(struct event_loop *loop)
{
    for (int i = 0; i < MAX_TIMERS; i++) {
        const struct timer_entry *next = next_timer(loop);
        if (next == NULL || next->deadline_ns > loop->now_ns)
            return;
        REACTOR_TRACE("timer", "due, %.3f ms late",
                      (double)(loop->now_ns - next->deadline_ns) / REACTOR_NS_PER_MS);
        struct timer *timer = next->timer;
        timer_heap_remove(&loop->timers, timer);
        timer->run(timer);
    }
}

static void run_tail_tasks(struct event_loop *loop)
{
    for (int round = 0; round < MAX_TAIL_ROUNDS && loop->tail_tasks.first != NULL; round++) {
        struct task_list batch = loop->tail_tasks;
        loop->tail_tasks = (struct task_list){0};
        while (batch.first != NULL)
            run_task(loop, task_list_pop(&batch), "tail");
    }
}

/* Only this step frees channels. So no event of this turn can point to a freed one, or be taken
 * for that of a new connection with the same descriptor. */
static void flush_channels(struct event_loop *loop)
{
    struct list batch;
    list_move(&loop->to_flush, &batch);
    while (!list_is_empty(&batch))
        channel_flush(CONTAINER_OF(list_pop(&batch), struct channel, flush_link));
}

static void count_turn(struct event_loop *loop, uint64_t task_ns)
{
    struct loop_counters *counters = &loop->counters;
    uint64_t turn_ns = reactor_now_ns() - loop->now_ns;
    event_loop_count(&counters->turns, 1);
    event_loop_count(&counters->task_ns, task_ns);
    event_loop_count(&counters->io_ns, turn_ns - task_ns);
    if (turn_ns > counters->longest_turn_ns)
        counters->longest_turn_ns = turn_ns;
    if (turn_ns > counters->peak_turn_ns)
        counters->peak_turn_ns = turn_ns;
    if (was_hogged(loop, task_ns))
        reactor_log_at(REACTOR_LOG_WARNING,
                       "tasks and timers held %s for %" PRIu64 " ms, and its channels waited",
                       loop->name, task_ns / REACTOR_NS_PER_MS);
}

void event_loop_turn(struct event_loop *loop)
{
    struct epoll_event events[MAX_EVENTS];
    int count = wait_for_events(loop, events);
    dispatch_events(events, count);
    read_channels(loop);

    uint64_t tasks_start_ns = reactor_now_ns();
    run_tasks(loop);
    run_timers(loop);
    run_tail_tasks(loop);
    uint64_t task_ns = reactor_now_ns() - tasks_start_ns;

    flush_channels(loop);
    count_turn(loop, task_ns);
}
