/* One thread, one epoll instance, and the work between its waits: Netty's EventLoop.
 *
 * A turn is: wait, I/O events, posted tasks, due timers, tail tasks, then one flush of each channel
 * that was written to. Each step has a budget, and a loop with work left over does not sleep.
 * Functions are for the loop's own thread unless they say otherwise. */
#ifndef REACTOR_EVENT_LOOP_H
#define REACTOR_EVENT_LOOP_H

#include "atomic.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct event_loop;

/* Tasks and timers live inside the caller's own struct, which the callback finds with CONTAINER_OF.
 * So queueing allocates nothing and is never refused; whoever makes tasks bounds their number.
 * Start from zeroed memory. The callback may free its task or timer, or queue it again. */
struct task {
    void (*run)(struct task *task);
    REACTOR_ATOMIC(struct task *) next;
};

struct timer {
    void (*run)(struct timer *timer);
    size_t slot; /* the loop's; 0 while not scheduled */
};

struct event_loop_stats {
    uint64_t turns;
    uint64_t waiting_ns; /* includes a wait that is still going on */
    uint64_t io_ns;
    uint64_t task_ns;
    uint64_t longest_turn_ns;
    uint64_t channels;
    uint64_t bytes_read;
    uint64_t bytes_written;
};

/* Any thread. Tasks run in the order of posting. A task is in one queue at a time. */
void event_loop_post(struct event_loop *loop, struct task *task);

/* Any thread that is not a loop. Runs `function` on the loop and waits until it has returned. */
void event_loop_call(struct event_loop *loop, void (*function)(void *context), void *context);

/* Runs the task late in this turn, before the flush. Queued during the flush, it gets a new turn
 * with no sleep between. */
void event_loop_post_tail(struct event_loop *loop, struct task *task);

/* Runs the timer once, no sooner than `delay_ms` from now. A scheduled timer is moved. */
void event_loop_schedule(struct event_loop *loop, struct timer *timer, uint64_t delay_ms);

/* Harmless for a timer that is not scheduled. */
void event_loop_cancel(struct event_loop *loop, struct timer *timer);

static inline bool timer_is_scheduled(const struct timer *timer)
{
    return timer->slot != 0;
}

/* Water marks bound each channel's output, but not the sum over thousands of them. While the
 * buffers of all this loop's unsent output take more than `bytes`, every water mark counts as zero:
 * a write goes to the socket at once, and a channel with anything left over is not writable. */
void event_loop_limit_output(struct event_loop *loop, size_t bytes);

/* The monotonic clock as read when this turn's wait ended. */
uint64_t event_loop_now_ms(const struct event_loop *loop);

/* Any thread. */
bool event_loop_is_current(const struct event_loop *loop);
size_t event_loop_index(const struct event_loop *loop); /* within its group */
struct event_loop_stats event_loop_stats(const struct event_loop *loop);

/* Any thread, for one observer. The longest turn that has ended since the previous call. */
uint64_t event_loop_take_peak_turn_ns(struct event_loop *loop);

#ifdef __cplusplus
}
#endif

#endif
