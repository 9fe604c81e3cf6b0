/* A worker is one loop's share of the broker.
 *
 * Every session and shared group has an owner loop, which the hash of its name picks, and it never
 * moves. A connection moves to its session's owner loop when its CONNECT arrives. Only the owner
 * touches any of them, so nothing here needs a lock. Loops work together by posting tasks.
 *
 * Functions are for the worker's own loop unless their comments say otherwise. */
#ifndef CORE_SHARD_WORKER_H
#define CORE_SHARD_WORKER_H

#include "core/state/counters.h"
#include "core/state/drop_history.h"
#include "core/state/message.h"
#include "core/state/subscriptions.h"
#include "core/state/tombstones.h"
#include "include/broker.h"
#include "include/settings.h"

#include <assert.h>
#include <stdalign.h>

enum {
    CACHE_LINE_SIZE = 64,
};

/* Something that cannot go on until the disk or another loop has made progress. */
struct waiter {
    struct list link;
    void (*resume)(struct waiter *waiter); /* looks whether it can go on, and may wait again */
};

/* Deliveries that have left one stored queue in this turn, and whose record is still to be written.
 * A client mostly acknowledges several in a row, and those then share a record. */
struct removal_run {
    uint64_t key;
    uint64_t first;
    uint32_t count;
    bool write_posted;
    struct task write_task;
};

/* CPUs share memory in cache lines, and a write by one takes the line away from all the others. So
 * the fields that other threads use are kept on different lines from those of the owner alone. */
struct worker {
    /* ---- Any thread may read these, and they do not change. Written by worker.c. */
    alignas(CACHE_LINE_SIZE) struct broker *broker;
    const struct limits *limits;
    struct event_loop *loop;
    size_t index;
    const struct filter_summary *filter_summary;

    /* ---- Any thread may post this task, with worker_wake. Written by worker.c. */
    alignas(CACHE_LINE_SIZE) struct task wake_task;
    atomic_bool wake_posted;

    /* ---- The owner writes these, and other threads read them now and then. */
    alignas(CACHE_LINE_SIZE) struct counters counters;

    /* ---- The rest is for the owner alone. Written by worker.c. */
    alignas(CACHE_LINE_SIZE) struct list waiters;
    struct task resume_task;
    bool resume_posted;
    bool stopping;

    /* Written by match.c. */
    bool is_routing;
    uint64_t routing_work; /* so far; see match.h */

    /* Written by route.c. */
    uint64_t last_serial; /* of the messages that started on this loop */

    /* Written by mailbox.c. */
    struct mailboxes *mailboxes;
    uint64_t *last_arrived; /* for each loop, the serial of the latest message from there */

    /* Written by delayed.c. */
    struct delayed *delayed;

    /* Written by retained_expiry.c. */
    struct retained_expiry *retained_expiry;

    /* Written by shedding.c. */
    struct shedding *shedding;

    /* Written by sweep.c. */
    struct list sweeps; /* those in the middle of a pass */
    struct waiter sweeper;

    /* Written by authorize.c. */
    bool checks_topics;        /* there is an authorize hook */
    struct access_rules rules; /* their context is borrowed from the broker */

    /* Written by hooks.c. */
    bool has_message_hook;
    uint8_t *hook_strings;

    /* Written by questions.c. */
    struct table questions;
    size_t questions_delaying_shutdown;
    uint64_t last_ticket;

    /* Written by hook_jobs.c. */
    struct table hook_jobs;

    /* Written by persist.c. */
    struct store *store; /* NULL without --data-dir, and in the last step of a shutdown */
    struct tombstones tombstones;
    struct removal_run removals;

    /* Written by call_throttle.c. */
    uint32_t call_throttles;
    struct list throttled_calls;

    /* Written by commit.c. */
    struct list commits;

    /* Written by session.c. */
    struct table sessions;

    /* Written by shared_group.c. */
    struct table groups;

    /* Written by subscriptions.c. */
    struct subscriptions subscriptions;

    /* Written by drop_history.c. */
    struct drop_history drop_history;
};

/* Main thread. The second comes after the loop has ended. */
void worker_init(struct worker *worker, struct broker *broker, const struct settings *settings,
                 struct event_loop *loop, size_t worker_count);
void worker_free(struct worker *worker);

/* Gives the loop's unsent output and its spare buffers their shares of --max-memory. */
void worker_limit_buffers(struct worker *worker, size_t worker_count);

static inline void worker_assert_owner(const struct worker *worker)
{
    assert(event_loop_is_current(worker->loop) && "only the owner loop may touch a worker's state");
    (void)worker;
}

/* Routing walks lists of subscriptions. Anything that publishes, closes a connection or changes a
 * subscription could change those lists under its feet, so each of those asserts this first. */
static inline void worker_assert_not_routing(const struct worker *worker)
{
    worker_assert_owner(worker);
    assert(!worker->is_routing && "routing must not be re-entered: post a task instead");
}

static inline void worker_count(struct worker *worker, enum counter counter, int64_t amount)
{
    worker_assert_owner(worker);
    counters_add(&worker->counters, counter, amount);
}

/* Counts dropped messages, and remembers whose they were. */
void worker_count_drop(struct worker *worker, struct drop drop);

/* Adds the waiter to those that the next progress resumes. It may be among them already. */
void worker_wait(struct worker *worker, struct waiter *waiter);

/* Resumes all waiters at the end of this turn. */
void worker_resume_waiters(struct worker *worker);

/* Any thread. Resumes all waiters in the loop's next turn. */
void worker_wake(struct worker *worker);

/* The first step of a shutdown. From now on the loop admits no client, and its timers
 * do nothing. */
void worker_stop(struct worker *worker);

/* Whether a message that another loop has sent to every loop is still on its way to this one. */
bool worker_awaits_message(const struct worker *worker, const struct message *message);

/* Any thread. How many more bytes the broker as a whole may take before it reaches --max-memory.
 * Unacknowledged input is left out, because that is given up first (protocol/shedding.h). */
int64_t worker_free_memory(const struct worker *worker);

static inline bool worker_is_out_of_memory(const struct worker *worker)
{
    return worker_free_memory(worker) <= 0;
}

/* Wills, events and delayed messages have no publisher that could be refused and try again. They
 * may use a reserve of an eighth beyond the limit. This is what is left, with that reserve. */
static inline int64_t worker_reserve_memory(const struct worker *worker)
{
    return worker_free_memory(worker) + (int64_t)(worker->limits->memory_bytes / 8);
}

#endif
