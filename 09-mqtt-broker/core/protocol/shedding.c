#include "core/protocol/shedding.h"

#include "base/account.h"
#include "core/client/waiting.h"
#include "core/protocol/login.h"
#include "core/protocol/publish.h"
#include "core/protocol/subscribe.h"
#include "core/shard/broker.h"
#include "core/shard/upcalls.h"
#include "core/state/aliases.h"
#include "reactor/decoder.h"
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
    uint64_t bytes;
};

/* List number n has the holders of 2^n bytes and more, up to twice that. So the largest are found
 * without sorting, to within a factor of two. */
struct shedding {
    struct worker *worker;
    struct list by_size[SIZE_CLASSES];
    struct list closed; /* holders that have closed, but whose channels are not yet freed */
    uint64_t bytes;
    uint64_t share;
    struct timer timer;
};

/* The handlers that keep input are the MQTT decoder and any transport in front of it. The state of
 * each starts with a struct decoder. This gives the one before `context`, or NULL at the front,
 * where there is either nothing or the input meter, which has no state. */
static struct handler_context *previous_decoder(const struct handler_context *context)
{
    struct handler_context *previous = context->previous;
    return previous != NULL && previous->handler->state_size > 0 ? previous : NULL;
}

static uint64_t held_by_decoders(const struct connection *connection)
{
    uint64_t bytes = 0;
    struct handler_context *context = connection_idle_handler(connection);
    while ((context = previous_decoder(context)) != NULL) {
        const struct decoder *decoder = handler_state(context);
        if (decoder->held != NULL)
            bytes += decoder->held->capacity;
    }
    return bytes;
}

static void release_decoders(const struct connection *connection)
{
    struct handler_context *context = connection_idle_handler(connection);
    while ((context = previous_decoder(context)) != NULL)
        decoder_release(handler_state(context));
}

static uint64_t held_by(const struct connection *connection)
{
    uint64_t bytes = connection->unread_replies + held_by_decoders(connection);
    if (connection->state == CONNECTION_AWAITING_CONNECT)
        bytes += STRANGER_BYTES;
    if (connection->state == CONNECTION_LOGGING_IN)
        bytes += STRANGER_BYTES + login_size(connection->login);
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

static void record(struct connection *connection, uint64_t bytes)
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
    list_remove(&holder->link);
    if (bytes == 0) {
        account_free(holder);
        connection->holder = NULL;
    } else if (connection->state == CONNECTION_CLOSED) {
        list_append(&shedding->closed, &holder->link);
    } else {
        list_append(&shedding->by_size[size_class_of(bytes)], &holder->link);
    }
}

void shedding_measure(struct connection *connection)
{
    if (connection->holder != NULL)
        record(connection, held_by(connection));
}

void shedding_forget(struct connection *connection)
{
    record(connection, 0);
}

/* A loop that holds less than the average leaves the job to those that hold more. */
static bool must_shed(const struct shedding *shedding)
{
    const struct worker *worker = shedding->worker;
    return shedding->bytes > shedding->share && account_used() >= worker->limits->memory_bytes &&
           (shedding->bytes + SMALLEST_SHARE / 4) * worker->broker->worker_count >= account_input();
}

/* A close cannot free these buffers, because it may come in the middle of a packet that is in them.
 * We must not wait for the channel to be freed either, since many more reads may come first. */
static void release_closed(struct shedding *shedding)
{
    while (!list_is_empty(&shedding->closed)) {
        struct connection *connection =
            CONTAINER_OF(shedding->closed.next, struct holder, link)->connection;
        release_decoders(connection);
        publish_forget_aliases(connection);
        shedding_forget(connection);
    }
}

static void close_largest(struct shedding *shedding)
{
    struct list *largest = &shedding->by_size[SIZE_CLASSES - 1];
    while (list_is_empty(largest))
        largest--;
    struct connection *victim = CONTAINER_OF(largest->next, struct holder, link)->connection;
    connection_close(victim,
                     (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached, and it holds "
                                                           "the most unacknowledged input"});
    channel_abort(connection_channel(victim));
    release_closed(shedding);
}

/* The memory may also fill up while the holders sit still, so a loop that is over its share keeps
 * looking. Unread replies are freed only at the end of the turn; `to_free` allows for that. */
static void shed(struct shedding *shedding)
{
    struct worker *worker = shedding->worker;
    release_closed(shedding);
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
void shedding_after_read(struct connection *connection)
{
    if (connection->policy->is_internal)
        return;
    struct shedding *shedding = connection->worker->shedding;
    record(connection, held_by(connection));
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
    list_init(&shedding->closed);
}

void shedding_free(struct worker *worker)
{
    free(worker->shedding);
}
