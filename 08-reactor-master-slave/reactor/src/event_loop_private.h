/* The inside of a loop, for the library's own files. */
#ifndef REACTOR_EVENT_LOOP_PRIVATE_H
#define REACTOR_EVENT_LOOP_PRIVATE_H

#include "../event_loop_group.h"
#include "../list.h"
#include "channel_slots.h"
#include "task_queue.h"
#include "timer_heap.h"

#include <pthread.h>

enum {
    EVENT_LOOP_READ_BUFFER_SIZE = 256 << 10, /* and so one channel's read budget for a turn */
    EVENT_LOOP_NAME_SIZE = 16,
    CACHE_LINE_SIZE = 64,
};

/* A descriptor and what to call when epoll reports it. `ready` may free its own watcher but no
 * other, since that one's event may be next in the batch. */
struct watcher {
    void (*ready)(struct watcher *watcher, uint32_t events);
    int fd;
    uint32_t interest; /* as epoll knows it; 0 while not registered */
};

/* A listener, or a connect in progress: not a channel, but shutting down must end it. */
struct loop_service {
    struct list link;
    void (*stop)(struct loop_service *service); /* takes it off the list */
};

/* The loop writes these, and any thread reads them. */
struct loop_counters {
    _Atomic uint64_t turns;
    _Atomic uint64_t io_ns;
    _Atomic uint64_t task_ns;
    _Atomic uint64_t longest_turn_ns;
    _Atomic uint64_t peak_turn_ns; /* whoever takes it clears it */
    _Atomic uint64_t channels;
    _Atomic uint64_t bytes_read;
    _Atomic uint64_t bytes_written;
    _Atomic int64_t waiting_ns; /* less the wait's start while in one, which makes it negative */
};

enum loop_phase {
    LOOP_RUNNING,
    LOOP_CLOSING,  /* shutting down: channels may still flush */
    LOOP_ABORTING, /* the deadline has passed */
    LOOP_STOPPED,
};

struct event_loop {
    /* Other threads write these three, so they keep off the cache lines that the loop works in. */
    struct task_inbox inbox;
    _Atomic bool sleeping;
    _Atomic size_t jobs_away; /* those that a business pool has yet to post back to this loop */
    char padding[CACHE_LINE_SIZE];

    /* Fixed before the thread starts. */
    char name[EVENT_LOOP_NAME_SIZE];
    size_t index;
    enum event_loop_trigger trigger;
    bool unpooled;
    int epoll_fd;
    struct watcher wakeup; /* an eventfd */
    pthread_t thread;

    /* The loop's own. */
    enum loop_phase phase;
    uint64_t now_ns;
    uint64_t last_read_ns;   /* by the coarse clock; in a long turn it is later than now_ns */
    uint64_t quiet_until_ns; /* no warning about a hog before this */
    uint64_t tasks_run;
    struct task_list tasks;
    struct task_list tail_tasks;
    struct timer_heap timers;
    struct timer deadline;
    struct list services;
    struct channel_slots channels;
    struct list readable; /* channels with input to deliver */
    struct list to_flush; /* channels with something to do at the end of the turn */
    size_t output_limit;  /* see event_loop_limit_output */
    uint8_t *read_buffer;
    struct loop_counters counters;
};

/* Opens the loop's descriptors and starts its thread. Returns 0 or a negative errno. */
int event_loop_start(struct event_loop *loop);

/* Not from a loop. Ends the thread, and releases what event_loop_start took. */
void event_loop_stop(struct event_loop *loop);

/* Makes epoll's interest in the descriptor `interest`, with no system call if it is that already.
 * 0 deregisters. Returns 0 or a negative errno. */
int event_loop_watch(struct event_loop *loop, struct watcher *watcher, uint32_t interest);

/* Deregisters and closes. close() alone would not deregister while a forked child has a copy. */
void event_loop_close_watcher(struct event_loop *loop, struct watcher *watcher);

/* Whether the next turn has something to do even if no event arrives. */
bool event_loop_has_work(const struct event_loop *loop);

/* There is one writer, so this needs no locked instruction. */
static inline void event_loop_count(_Atomic uint64_t *counter, uint64_t amount)
{
    uint64_t total = atomic_load_explicit(counter, memory_order_relaxed) + amount;
    atomic_store_explicit(counter, total, memory_order_relaxed);
}

/* One turn: wait, I/O, tasks, timers, tail tasks, flush. */
void event_loop_turn(struct event_loop *loop);

#endif
