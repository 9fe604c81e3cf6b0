#include "core/session/backpressure.h"

#include "base/account.h"
#include "base/wall_clock.h"
#include "core/client/reply_queue.h"
#include "core/session/drops.h"
#include "core/session/sender.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

enum {
    /* QoS 0 is for news, and this much of it waiting is no longer news. */
    MAX_QOS_0_BYTES = 8 * 1024 * 1024,
    LONGEST_STEP = 64 * 1024,
    STEPS_IN_A_SMALL_QUEUE = 8,
    CHECKS_PER_PERIOD = 4,
};

/* Made on the subscriber's loop. Its two tasks run on the publisher's, and the second frees it. */
struct hold {
    struct list link;
    struct channel_handle publisher;
    struct task begin;
    struct task end;
};

/* Exists from when the queue fills until it has room again. */
struct pressure {
    struct session *session;
    struct list holds;
    struct timer timer;
    uint64_t acknowledged; /* bytes, in this period */
    uint64_t read;         /* likewise: see count_reading */
    uint64_t written_mark; /* the channel's two counts at the last check */
    uint64_t delivered_mark;
    uint32_t idle_checks;
    bool is_stalled;
    bool has_given_way; /* see break_cycle */
    bool was_unheard;   /* we had stopped reading it, and with that its acknowledgements */
};

uint64_t pressure_step(const struct limits *limits)
{
    const uint64_t step = limits->queue_bytes / STEPS_IN_A_SMALL_QUEUE;
    return step < LONGEST_STEP ? step : LONGEST_STEP;
}

static void hold_begins(struct task *task)
{
    const struct hold *hold = CONTAINER_OF(task, struct hold, begin);
    struct connection *publisher = connection_of(channel_from_handle(hold->publisher));
    if (publisher != NULL)
        backlog_of(publisher)->holds++;
}

static void hold_ends(struct task *task)
{
    struct hold *hold = CONTAINER_OF(task, struct hold, end);
    struct connection *publisher = connection_of(channel_from_handle(hold->publisher));
    account_free(hold);
    if (publisher != NULL && --publisher->backlog->holds == 0)
        connection_resume(publisher);
}

/* The hold gets to the publisher's loop ahead of our answer to the batch, so before the PUBACK. */
static void take_hold(struct pressure *pressure, struct channel_handle publisher)
{
    struct hold *hold = account_alloc(sizeof *hold);
    *hold = (struct hold){.publisher = publisher, .begin.run = hold_begins, .end.run = hold_ends};
    list_append(&pressure->holds, &hold->link);
    if (event_loop_is_current(publisher.loop))
        hold_begins(&hold->begin);
    else
        event_loop_post(publisher.loop, &hold->begin);
}

static void release_holds(struct pressure *pressure)
{
    while (!list_is_empty(&pressure->holds)) {
        struct hold *hold = CONTAINER_OF(list_pop(&pressure->holds), struct hold, link);
        event_loop_post(hold->publisher.loop, &hold->end);
    }
}

void pressure_end(struct session *session)
{
    if (session->pressure == NULL)
        return;
    release_holds(session->pressure);
    event_loop_cancel(session->worker->loop, &session->pressure->timer);
    account_free(session->pressure);
    session->pressure = NULL;
}

static uint64_t check_interval_ms(const struct worker *worker)
{
    return worker->limits->stall_seconds * MS_PER_SECOND / CHECKS_PER_PERIOD;
}

/* Only what was waiting for the client at the last check counts. One that takes our answers to its
 * own packets as they come, and acknowledges nothing, gets no nearer to the end of its queue. */
static void count_reading(struct pressure *pressure)
{
    const struct channel *channel = connection_channel(pressure->session->connection);
    const uint64_t delivered = channel_delivered_bytes(channel);
    const uint64_t reached =
        delivered < pressure->written_mark ? delivered : pressure->written_mark;
    if (reached > pressure->delivered_mark)
        pressure->read += reached - pressure->delivered_mark;
    pressure->written_mark = channel_written_bytes(channel);
    pressure->delivered_mark = delivered;
}

static void start_period(struct pressure *pressure)
{
    pressure->acknowledged = 0;
    pressure->read = 0;
    pressure->idle_checks = 0;
    pressure->was_unheard = false;
    pressure->has_given_way = false;
}

static bool has_progressed(const struct pressure *pressure)
{
    const uint64_t step = pressure_step(pressure->session->worker->limits);
    return pressure->acknowledged >= step || pressure->read >= step;
}

static bool is_first_to_break_cycle(struct worker *worker)
{
    const uint64_t now = event_loop_now_ms(worker->loop);
    uint64_t last = worker->broker->cycle_broken_at;
    return now > last + worker->limits->stall_seconds * MS_PER_SECOND &&
           atomic_compare_exchange_strong(&worker->broker->cycle_broken_at, &last, now);
}

/* It is slowed as a publisher, perhaps by its own queue, so the silence is not its fault and it
 * must not lose messages for it. Closing loses nothing: what it had parked was never acknowledged.
 *
 * Every member of a cycle gets here at about the same time, and closing one frees them all. So the
 * others wait one more period; whoever is still stuck then is in a cycle of its own. */
static void break_cycle(struct pressure *pressure)
{
    if (!pressure->has_given_way && !is_first_to_break_cycle(pressure->session->worker)) {
        pressure->has_given_way = true;
        pressure->idle_checks -= CHECKS_PER_PERIOD;
        return;
    }
    connection_close(pressure->session->connection,
                     (struct fault){REASON_QUOTA_EXCEEDED,
                                    "it publishes into a cycle of full queues that stays stuck"});
}

static void check_progress(struct timer *timer)
{
    struct pressure *pressure = CONTAINER_OF(timer, struct pressure, timer);
    const struct session *session = pressure->session;
    event_loop_schedule(session->worker->loop, timer, check_interval_ms(session->worker));
    count_reading(pressure);
    if (has_progressed(pressure)) {
        pressure->is_stalled = false;
        start_period(pressure);
        return;
    }
    pressure->was_unheard |= backlog_is_full(session->connection) && !pressure->is_stalled;
    if (++pressure->idle_checks < CHECKS_PER_PERIOD * (pressure->was_unheard ? 2U : 1U))
        return;
    if (pressure->was_unheard) {
        break_cycle(pressure);
        return;
    }
    if (!pressure->is_stalled)
        connection_log(session->connection, "stalled with a full queue: it holds nobody up now");
    pressure->is_stalled = true;
    release_holds(pressure);
    start_period(pressure);
}

static struct pressure *pressure_of(struct session *session)
{
    if (session->pressure == NULL) {
        struct pressure *pressure = account_alloc(sizeof *pressure);
        *pressure = (struct pressure){.session = session, .timer.run = check_progress};
        list_init(&pressure->holds);
        count_reading(pressure);
        event_loop_schedule(session->worker->loop, &pressure->timer,
                            check_interval_ms(session->worker));
        session->pressure = pressure;
    }
    return session->pressure;
}

static bool is_full(const struct session *session)
{
    return queue_bytes(&session->outbox.queue) >= session->worker->limits->queue_bytes;
}

bool pressure_is_high(const struct session *session)
{
    return queue_bytes(&session->outbox.queue) > session->worker->limits->queue_bytes / 2;
}

void pressure_relieve(struct session *session, size_t size)
{
    const struct limits *limits = session->worker->limits;
    session->pressure->acknowledged += size;
    const bool has_room =
        queue_bytes(&session->outbox.queue) + pressure_step(limits) <= limits->queue_bytes;
    /* A trickle makes room in the end too; that alone does not earn the right to hold again. */
    if (session->pressure->is_stalled ? !pressure_is_high(session) : has_room)
        pressure_end(session);
}

static void remove_expired(struct session *session)
{
    const struct queue *queue = &session->outbox.queue;
    while (queue_front_has_expired(queue) && delivery_is_committed(queue_at(queue, queue->first))) {
        worker_count(session->worker, COUNT_MESSAGES_EXPIRED, 1);
        sender_remove(session, queue->first);
    }
}

static bool admits_qos_0(struct session *session)
{
    if (session->connection == NULL) /* QoS 0 is not kept for a client that is away */
        return false;
    if (is_full(session) || session->outbox.queue.qos_0_bytes >= MAX_QOS_0_BYTES)
        drops_note(session, "its queue is full");
    else if (worker_is_out_of_memory(session->worker))
        drops_note(session, "--max-memory is reached");
    else
        return true;
    return false;
}

bool pressure_admits(struct session *session, struct channel_handle publisher, uint8_t qos)
{
    if (qos == 0)
        return admits_qos_0(session);
    if (is_full(session))
        remove_expired(session);
    if (!is_full(session))
        return true;
    if (session->connection == NULL || pressure_of(session)->is_stalled) {
        drops_note(session, "its queue is full");
        return false;
    }
    if (publisher.loop != NULL)
        take_hold(session->pressure, publisher);
    return true;
}
