#include "core/protocol/shedding.h"

#include "base/account.h"
#include "core/client/waiting.h"
#include "core/protocol/login.h"
#include "core/protocol/subscribe.h"
#include "core/shard/broker.h"
#include "core/shard/upcalls.h"
#include "core/state/aliases.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    SIZE_CLASSES = 64,
    SMALLEST_SHARE = 256 * 1024, /* one read */
    ORDINARY_ALIAS_BYTES = 4096, /* these do not count, or every client with an alias would */
    STRANGER_BYTES = 512,        /* a connection that is not let in yet is itself unacknowledged */
    RECHECK_MS = 10,
};

/* A connection that holds something. Most hold nothing, and have none of these. */
struct holder {
    struct list link;
    struct connection *connection;
    struct decoder *frames; /* its decoder's; NULL before the first read */
    uint64_t bytes;
};

/* List number n has the holders of 2^n bytes and more, up to twice that. So the largest are found
 * without sorting, to within a factor of two. */
struct shedding {
    struct worker *worker;
    struct list by_size[SIZE_CLASSES];
    uint64_t bytes;
    uint64_t share;
    struct timer timer;
};

static uint64_t held_by(const struct connection *connection, const struct decoder *frames)
{
    uint64_t bytes = connection->unread_replies;
    if (connection->state == CONNECTION_AWAITING_CONNECT)
        bytes += STRANGER_BYTES;
    if (connection->state == CONNECTION_LOGGING_IN)
        bytes += STRANGER_BYTES + login_size(connection->login);
    if (frames != NULL && frames->held != NULL)
        bytes += frames->held->capacity;
    if (connection->waiting != NULL)
        bytes += connection->waiting->input.bytes + connection->waiting->replies.bytes +
                 subscribe_job_size(connection);
    if (waiting_has_question(connection))
        bytes += connection->waiting->question->bytes;
    if (connection->aliases != NULL && connection->aliases->bytes > ORDINARY_ALIAS_BYTES)
        bytes += connection->aliases->bytes;
    return bytes;
}

static size_t size_class_of(uint64_t bytes)
{
    return (size_t)(SIZE_CLASSES - 1 - __builtin_clzll(bytes));
}

static void record(struct connection *connection, struct decoder *frames, uint64_t bytes)
{
    struct shedding *shedding = connection->worker->shedding;
    struct holder *holder = connection->holder;
    if (holder == NULL && bytes == 0)
        return;
    if (holder == NULL) {
        holder = connection->holder = account_alloc(sizeof *holder);
        *holder = (struct holder){.connection = connection};
        list_init(&holder->link);
    }
    account_adjust_input((int64_t)bytes - (int64_t)holder->bytes);
    shedding->bytes += bytes - holder->bytes;
    holder->bytes = bytes;
    holder->frames = frames;
    list_remove(&holder->link);
    if (bytes > 0) {
        list_append(&shedding->by_size[size_class_of(bytes)], &holder->link);
    } else {
        account_free(holder);
        connection->holder = NULL;
    }
}

void shedding_measure(struct connection *connection)
{
    if (connection->holder != NULL)
        record(connection, connection->holder->frames,
               held_by(connection, connection->holder->frames));
}

void shedding_forget(struct connection *connection)
{
    record(connection, NULL, 0);
}

/* A loop that holds less than the average leaves the job to those that hold more. */
static bool must_shed(const struct shedding *shedding)
{
    const struct worker *worker = shedding->worker;
    return shedding->bytes > shedding->share && account_used() >= worker->limits->memory_bytes &&
           (shedding->bytes + SMALLEST_SHARE / 4) * worker->broker->worker_count >= account_input();
}

/* The buffers are given up now, since many more reads may come before the end of the turn. */
static void close_largest(struct shedding *shedding)
{
    struct list *largest = &shedding->by_size[SIZE_CLASSES - 1];
    while (list_is_empty(largest))
        largest--;
    const struct holder victim = *CONTAINER_OF(largest->next, struct holder, link);
    connection_close(victim.connection,
                     (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached, and it holds "
                                                           "the most unacknowledged input"});
    channel_abort(connection_channel(victim.connection));
    if (victim.frames != NULL)
        decoder_release(victim.frames);
}

/* The memory may also fill up while the holders sit still, so a loop that is over its share keeps
 * looking. Aliases and replies are freed only at the end of the turn; `to_free` allows for that. */
static void shed(struct shedding *shedding)
{
    struct worker *worker = shedding->worker;
    const uint64_t bytes_before = shedding->bytes;
    const int64_t to_free = (int64_t)account_used() - (int64_t)worker->limits->memory_bytes;
    while (must_shed(shedding) && (int64_t)(bytes_before - shedding->bytes) <= to_free)
        close_largest(shedding);
    if (shedding->bytes > shedding->share && !timer_is_scheduled(&shedding->timer) &&
        !worker->stopping)
        event_loop_schedule(worker->loop, &shedding->timer, RECHECK_MS);
}

static void recheck(struct timer *timer)
{
    shed(CONTAINER_OF(timer, struct shedding, timer));
}

/* The broker's own clients are never closed for this. And a take-over reads the old connection from
 * inside the new one's login, which must not be closed under its feet. */
void shedding_after_read(struct connection *connection, struct decoder *frames)
{
    if (connection->policy->is_internal)
        return;
    struct shedding *shedding = connection->worker->shedding;
    record(connection, frames, held_by(connection, frames));
    if (shedding->bytes > shedding->share && !connection->draining_for_takeover)
        shed(shedding);
}

void shedding_init(struct worker *worker)
{
    const uint64_t share = worker->limits->memory_bytes / 8 / worker->broker->worker_count;
    struct shedding *shedding = worker->shedding = reactor_alloc(sizeof *shedding);
    *shedding = (struct shedding){
        .worker = worker,
        .share = share > SMALLEST_SHARE ? share : SMALLEST_SHARE,
        .timer.run = recheck,
    };
    for (size_t i = 0; i < SIZE_CLASSES; i++)
        list_init(&shedding->by_size[i]);
}

void shedding_free(struct worker *worker)
{
    free(worker->shedding);
}
