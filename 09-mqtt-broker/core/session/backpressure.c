#include "core/session/backpressure.h"

#include "base/account.h"
#include "core/client/connection_log.h"
#include "core/client/waiting.h"
#include "core/session/drops.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "core/shard/call_throttle.h"
#include "core/shard/clock.h"
#include "core/shard/upcalls.h"
#include "reactor/log.h"
#include "reactor/memory.h"

enum {
    /* QoS 0 is for readings that soon go stale, so a queue keeps less of it than its full limit. */
    MAX_QOS_0_BYTES = 8 * 1024 * 1024,
    LONGEST_STEP = 64 * 1024,
    STEPS_IN_A_SMALL_QUEUE = 8,
    CHECKS_PER_PERIOD = 4, /* a period is --stall-seconds */
};

/* One full queue's throttle on one publisher. The subscriber's loop makes it. Its two tasks run on
 * the publisher's loop, and the second one frees it. */
struct throttle {
    struct list link;
    struct broker *broker;
    struct channel_handle publisher;
    struct task begin;
    struct task end;
};

/* It exists from when the queue fills until the queue has room again. */
struct backpressure {
    struct session *session;
    struct list throttles;
    struct timer timer;    /* runs check_progress */
    uint64_t acknowledged; /* bytes that the client has acknowledged in this period */
    uint64_t read;         /* bytes that it has taken from its socket in this period */
    uint64_t written_mark; /* the channel's two counts, as they were at the last check */
    uint64_t delivered_mark;
    uint32_t idle_checks; /* checks in a row that found no progress */
    bool is_stalled;
    bool reading_was_paused;    /* we stopped reading from it, and so missed its acknowledgements */
    bool has_waited_for_others; /* see break_cycle */
};

uint64_t backpressure_step(const struct limits *limits)
{
    const uint64_t step = limits->queue_bytes / STEPS_IN_A_SMALL_QUEUE;
    return step < LONGEST_STEP ? step : LONGEST_STEP;
}

static void throttle_begins(struct task *task)
{
    const struct throttle *throttle = CONTAINER_OF(task, struct throttle, begin);
    if (call_throttle_is_source(throttle->publisher)) {
        call_throttle_add(broker_worker_on(throttle->broker, throttle->publisher.loop));
        return;
    }
    struct connection *publisher = connection_of(channel_from_handle(throttle->publisher));
    if (publisher != NULL)
        reply_add_throttle(publisher);
}

static void throttle_ends(struct task *task)
{
    struct throttle *throttle = CONTAINER_OF(task, struct throttle, end);
    if (call_throttle_is_source(throttle->publisher)) {
        call_throttle_remove(broker_worker_on(throttle->broker, throttle->publisher.loop));
    } else {
        struct connection *publisher = connection_of(channel_from_handle(throttle->publisher));
        if (publisher != NULL && reply_remove_throttle(publisher))
            connection_resume(publisher);
    }
    account_free(throttle);
}

/* Tasks arrive in the order in which they were posted. So the publisher's loop gets this throttle
 * before it gets our answer to the message, and the PUBACK cannot slip out first. */
static void throttle_publisher(struct backpressure *backpressure, struct channel_handle publisher)
{
    struct throttle *throttle = account_alloc(sizeof *throttle);
    *throttle = (struct throttle){.broker = backpressure->session->worker->broker,
                                  .publisher = publisher,
                                  .begin.run = throttle_begins,
                                  .end.run = throttle_ends};
    list_append(&backpressure->throttles, &throttle->link);
    REACTOR_TRACE("slow", "client \"%s\": is full, and throttles a publisher",
                  backpressure->session->client_id);
    if (event_loop_is_current(publisher.loop))
        throttle_begins(&throttle->begin);
    else
        event_loop_post(publisher.loop, &throttle->begin);
}

static void end_throttles(struct backpressure *backpressure)
{
    while (!list_is_empty(&backpressure->throttles)) {
        struct throttle *throttle =
            CONTAINER_OF(list_pop(&backpressure->throttles), struct throttle, link);
        REACTOR_TRACE("slow", "client \"%s\": ends a throttle", backpressure->session->client_id);
        event_loop_post(throttle->publisher.loop, &throttle->end);
    }
}

void backpressure_end(struct session *session)
{
    if (session->parts->backpressure == NULL)
        return;
    end_throttles(session->parts->backpressure);
    event_loop_cancel(session->worker->loop, &session->parts->backpressure->timer);
    account_free(session->parts->backpressure);
    session->parts->backpressure = NULL;
}

static uint64_t check_interval_ms(const struct worker *worker)
{
    return worker->limits->stall_seconds * MS_PER_SECOND / CHECKS_PER_PERIOD;
}

/* Counts what the client has taken from its socket, but only of the bytes that were already waiting
 * there at the last check. Otherwise a client could seem to make progress just by sending pings and
 * reading our replies, while it acknowledges nothing. */
static void count_reading(struct backpressure *backpressure)
{
    const struct channel *channel = connection_channel(backpressure->session->connection);
    const uint64_t delivered = channel_delivered_bytes(channel);
    const uint64_t reached =
        delivered < backpressure->written_mark ? delivered : backpressure->written_mark;
    if (reached > backpressure->delivered_mark)
        backpressure->read += reached - backpressure->delivered_mark;
    backpressure->written_mark = channel_written_bytes(channel);
    backpressure->delivered_mark = delivered;
}

static void start_period(struct backpressure *backpressure)
{
    backpressure->acknowledged = 0;
    backpressure->read = 0;
    backpressure->idle_checks = 0;
    backpressure->reading_was_paused = false;
    backpressure->has_waited_for_others = false;
}

static bool has_progressed(const struct backpressure *backpressure)
{
    const uint64_t step = backpressure_step(backpressure->session->worker->limits);
    return backpressure->acknowledged >= step || backpressure->read >= step;
}

static bool is_first_to_break_cycle(struct worker *worker)
{
    const uint64_t now = clock_monotonic_ms();
    uint64_t last = worker->broker->cycle_broken_at;
    return now > last + worker->limits->stall_seconds * MS_PER_SECOND &&
           atomic_compare_exchange_strong(&worker->broker->cycle_broken_at, &last, now);
}

/* Clients can throttle each other in a cycle: A's queue is full of B's messages, and B's is full of
 * A's. Both go on publishing until we stop reading from them, and then we no longer see their
 * acknowledgements either. Neither is at fault, so neither may lose messages as a stalled client
 * does. Instead we close one. That loses nothing, since its deferred packets were never
 * acknowledged, and it will send them again.
 *
 * All members of a cycle get here at about the same time, and closing one frees them all. So the
 * others wait for one more period. A client that is still stuck then is in another cycle. */
static void break_cycle(struct backpressure *backpressure)
{
    if (!backpressure->has_waited_for_others &&
        !is_first_to_break_cycle(backpressure->session->worker)) {
        backpressure->has_waited_for_others = true;
        backpressure->idle_checks -= CHECKS_PER_PERIOD;
        return;
    }
    connection_close(backpressure->session->connection,
                     (struct fault){REASON_QUOTA_EXCEEDED,
                                    "it publishes into a cycle of full queues that stays stuck"});
}

static void check_progress(struct timer *timer)
{
    struct backpressure *backpressure = CONTAINER_OF(timer, struct backpressure, timer);
    const struct session *session = backpressure->session;
    event_loop_schedule(session->worker->loop, timer, check_interval_ms(session->worker));
    count_reading(backpressure);
    if (has_progressed(backpressure)) {
        backpressure->is_stalled = false;
        start_period(backpressure);
        return;
    }
    backpressure->reading_was_paused |=
        waiting_is_full(session->connection) && !backpressure->is_stalled;
    if (++backpressure->idle_checks <
        CHECKS_PER_PERIOD * (backpressure->reading_was_paused ? 2U : 1U))
        return;
    if (backpressure->reading_was_paused) {
        break_cycle(backpressure);
        return;
    }
    if (!backpressure->is_stalled)
        connection_log(session->connection, "stalled with a full queue: it holds nobody up now");
    backpressure->is_stalled = true;
    end_throttles(backpressure);
    start_period(backpressure);
}

static struct backpressure *backpressure_of(struct session *session)
{
    if (session->parts->backpressure == NULL) {
        struct backpressure *backpressure = account_alloc(sizeof *backpressure);
        *backpressure = (struct backpressure){.session = session, .timer.run = check_progress};
        list_init(&backpressure->throttles);
        count_reading(backpressure);
        event_loop_schedule(session->worker->loop, &backpressure->timer,
                            check_interval_ms(session->worker));
        session_add_parts(session);
        session->parts->backpressure = backpressure;
    }
    return session->parts->backpressure;
}

bool backpressure_is_full(const struct session *session)
{
    return queue_bytes(&session->outbox.queue) >= session->worker->limits->queue_bytes;
}

bool backpressure_is_stalled(const struct session *session)
{
    return session->parts->backpressure != NULL && session->parts->backpressure->is_stalled;
}

bool backpressure_has_room(const struct session *session, uint8_t qos)
{
    return !backpressure_is_full(session) &&
           (qos > 0 || session->outbox.queue.qos_0_bytes < MAX_QOS_0_BYTES);
}

bool backpressure_is_high(const struct session *session)
{
    return queue_bytes(&session->outbox.queue) > session->worker->limits->queue_bytes / 2;
}

void backpressure_relieve(struct session *session, size_t size)
{
    const struct limits *limits = session->worker->limits;
    session->parts->backpressure->acknowledged += size;
    const bool has_room =
        queue_bytes(&session->outbox.queue) + backpressure_step(limits) <= limits->queue_bytes;
    /* A stalled client that reads a trickle makes a little room in the end. If that were enough, it
     * would soon be holding its publishers up again. So it must empty half of its queue. */
    if (session->parts->backpressure->is_stalled ? !backpressure_is_high(session) : has_room)
        backpressure_end(session);
}

static void remove_expired(struct session *session)
{
    const struct queue *queue = &session->outbox.queue;
    while (clock_has_passed(queue_front_expires_at(queue))) {
        worker_count(session->worker, COUNT_MESSAGES_EXPIRED, 1);
        sender_remove_expired(session, queue->first);
    }
}

static bool admits_qos_0(struct session *session)
{
    if (session->connection == NULL) /* QoS 0 is not kept for a client that is away */
        return false;
    if (!backpressure_has_room(session, 0))
        drops_note(session, "its queue is full");
    else if (worker_is_out_of_memory(session->worker))
        drops_note(session, "--max-memory is reached");
    else
        return true;
    return false;
}

bool backpressure_admits(struct session *session, struct channel_handle publisher, uint8_t qos)
{
    if (qos == 0)
        return admits_qos_0(session);
    if (backpressure_is_full(session))
        remove_expired(session);
    if (!backpressure_is_full(session))
        return true;
    if (session->connection == NULL || backpressure_of(session)->is_stalled) {
        drops_note(session, "its queue is full");
        return false;
    }
    if (publisher.loop != NULL)
        throttle_publisher(session->parts->backpressure, publisher);
    return true;
}
