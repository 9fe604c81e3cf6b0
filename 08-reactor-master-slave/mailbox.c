/* Batches between loops. A mailbox belongs to its loop, except for its `inbox` and `unread_bytes`.
 *
 * A batch is written by one loop, and read-only from when it is sent. The other loops share it, and
 * the last to finish frees it. A turn's messages cost one lock and one wake-up per loop. */
#include "mailbox.h"

#include "reactor/log.h"
#include "reactor/memory.h"
#include "support/buffer.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    FULL_BATCH_BYTES = 256 << 10,
    MAX_UNREAD_BYTES = 4 << 20, /* of one loop's batches, before its senders are paused */
};

/* A batch is a row of these, each followed by its name and its payload. */
struct record {
    uint64_t claim;       /* 0 for a message */
    uint32_t name_length; /* the topic, or the client id */
    uint32_t payload_length;
};

/* A batch can be on only one list at a time, so each receiver gets an envelope that points
 * to it. */
struct envelope {
    struct list link; /* in one inbox */
    struct batch *batch;
};

struct batch {
    struct byte_buf shared; /* wraps `records`, to count the loops that still need them */
    struct buffer records;
    struct mailbox *sender;
    struct task caught_up;
    struct envelope envelopes[]; /* one for each mailbox */
};

/* The part of a mailbox that other loops write to. */
struct inbox {
    pthread_mutex_t lock;
    struct list envelopes;
    atomic_bool has_envelopes; /* spares the owner the lock when there are none */
    atomic_bool task_is_posted;
    struct task task;
};

struct mailbox {
    struct mailboxes *all;
    struct event_loop *loop;
    struct router router;
    struct buffer outgoing;
    struct task end_of_turn;
    bool end_of_turn_is_posted;
    struct list paused_senders;
    atomic_size_t unread_bytes;
    struct inbox inbox;
};

struct mailboxes {
    const struct mailbox_hooks *hooks;
    _Atomic uint64_t claims;
    size_t size;
    struct mailbox by_loop[];
};

static void route_record(struct mailbox *mailbox, struct record record, const uint8_t *text)
{
    const struct mailbox_hooks *hooks = mailbox->all->hooks;
    struct bytes name = {text, record.name_length};
    if (record.claim != 0) {
        const struct router_member *holder = router_find(&mailbox->router, name);
        if (holder != NULL)
            hooks->claimed(holder->owner, record.claim);
        return;
    }
    struct mqtt_packet message = {.type = MQTT_PUBLISH,
                                  .topic = name,
                                  .payload = {text + name.length, record.payload_length}};
    router_route(&mailbox->router, &message, hooks->deliver);
}

static void route_batch(struct mailbox *mailbox, const struct batch *batch)
{
    REACTOR_TRACE("handoff", "a batch of %zu bytes, from worker-%zu", batch->records.length,
                  event_loop_index(batch->sender->loop) + 1);
    for (size_t at = 0; at < batch->records.length;) {
        struct record record;
        memcpy(&record, batch->records.data + at, sizeof record);
        route_record(mailbox, record, batch->records.data + at + sizeof record);
        at += sizeof record + record.name_length + record.payload_length;
    }
}

void mailbox_collect(struct mailbox *mailbox)
{
    struct inbox *inbox = &mailbox->inbox;
    if (!inbox->has_envelopes)
        return;
    struct list envelopes;
    pthread_mutex_lock(&inbox->lock);
    list_move(&inbox->envelopes, &envelopes);
    inbox->has_envelopes = false;
    pthread_mutex_unlock(&inbox->lock);

    while (!list_is_empty(&envelopes)) {
        struct batch *batch = CONTAINER_OF(list_pop(&envelopes), struct envelope, link)->batch;
        route_batch(mailbox, batch);
        byte_buf_release(&batch->shared);
    }
}

static void collect_as_task(struct task *task)
{
    struct mailbox *mailbox = CONTAINER_OF(task, struct mailbox, inbox.task);
    mailbox->inbox.task_is_posted = false;
    mailbox_collect(mailbox);
}

/* Any loop. */
static void post_envelope(struct mailbox *receiver, struct envelope *envelope)
{
    struct inbox *inbox = &receiver->inbox;
    pthread_mutex_lock(&inbox->lock);
    list_append(&inbox->envelopes, &envelope->link);
    inbox->has_envelopes = true;
    pthread_mutex_unlock(&inbox->lock);
    if (!atomic_exchange(&inbox->task_is_posted, true))
        event_loop_post(receiver->loop, &inbox->task);
}

static void resume_senders(struct task *task)
{
    struct batch *batch = CONTAINER_OF(task, struct batch, caught_up);
    struct list *paused = &batch->sender->paused_senders;
    while (!list_is_empty(paused))
        channel_resume_reading(
            CONTAINER_OF(list_pop(paused), struct mailbox_sender, link)->channel);
    free(batch);
}

/* On whichever loop finishes with the batch last. */
static void batch_was_read(struct byte_buf *shared)
{
    struct batch *batch = CONTAINER_OF(shared, struct batch, shared);
    size_t length = batch->records.length;
    buffer_clear(&batch->records);
    size_t before = atomic_fetch_sub(&batch->sender->unread_bytes, length);
    if (before >= MAX_UNREAD_BYTES && before - length < MAX_UNREAD_BYTES)
        event_loop_post(batch->sender->loop, &batch->caught_up);
    else
        free(batch);
}

static void send_batch(struct mailbox *mailbox)
{
    struct mailboxes *all = mailbox->all;
    struct batch *batch = reactor_alloc(sizeof *batch + all->size * sizeof *batch->envelopes);
    *batch = (struct batch){
        .records = mailbox->outgoing, .sender = mailbox, .caught_up.run = resume_senders};
    mailbox->outgoing = (struct buffer){0};
    byte_buf_wrap(&batch->shared, batch->records.data, batch->records.length, batch_was_read);
    mailbox->unread_bytes += batch->records.length;
    REACTOR_TRACE("handoff", "a batch of %zu bytes, to the other loops", batch->records.length);

    for (size_t i = 0; i < all->size; i++) {
        if (&all->by_loop[i] == mailbox)
            continue;
        byte_buf_retain(&batch->shared);
        batch->envelopes[i].batch = batch;
        post_envelope(&all->by_loop[i], &batch->envelopes[i]);
    }
    byte_buf_release(&batch->shared);
}

/* Tail tasks run before the flush, so a message is in every mailbox before its PUBACK leaves. */
static void send_at_end_of_turn(struct task *task)
{
    struct mailbox *mailbox = CONTAINER_OF(task, struct mailbox, end_of_turn);
    mailbox->end_of_turn_is_posted = false;
    if (mailbox->outgoing.length > 0)
        send_batch(mailbox);
}

static void add_record(struct mailbox *mailbox, uint64_t claim, struct bytes name,
                       struct bytes payload)
{
    if (mailbox->all->size == 1)
        return;
    struct record record = {claim, (uint32_t)name.length, (uint32_t)payload.length};
    buffer_append(&mailbox->outgoing, &record, sizeof record);
    buffer_append(&mailbox->outgoing, name.data, name.length);
    buffer_append(&mailbox->outgoing, payload.data, payload.length);

    if (mailbox->outgoing.length >= FULL_BATCH_BYTES) {
        send_batch(mailbox);
    } else if (!mailbox->end_of_turn_is_posted) {
        mailbox->end_of_turn_is_posted = true;
        event_loop_post_tail(mailbox->loop, &mailbox->end_of_turn);
    }
}

void mailbox_publish(struct mailbox *mailbox, const struct mqtt_packet *message)
{
    router_route(&mailbox->router, message, mailbox->all->hooks->deliver);
    add_record(mailbox, 0, message->topic, message->payload);
}

uint64_t mailbox_claim(struct mailbox *mailbox, struct bytes client_id)
{
    uint64_t claim = ++mailbox->all->claims;
    REACTOR_TRACE("state", "claim %" PRIu64 " on a client id", claim);
    add_record(mailbox, claim, client_id, (struct bytes){0});
    return claim;
}

void mailbox_throttle(struct mailbox *mailbox, struct mailbox_sender *sender)
{
    if (mailbox->unread_bytes < MAX_UNREAD_BYTES)
        return;
    REACTOR_TRACE("wait", "fd %d: paused until the other loops catch up",
                  channel_fd(sender->channel));
    channel_pause_reading(sender->channel);
    if (list_is_empty(&sender->link))
        list_append(&mailbox->paused_senders, &sender->link);
}

struct mailboxes *mailboxes_new(struct event_loop_group *loops, const struct mailbox_hooks *hooks)
{
    size_t size = event_loop_group_size(loops);
    struct mailboxes *all = reactor_alloc_zeroed(sizeof *all + size * sizeof *all->by_loop);
    all->hooks = hooks;
    all->size = size;
    for (size_t i = 0; i < size; i++) {
        struct mailbox *mailbox = &all->by_loop[i];
        *mailbox = (struct mailbox){
            .all = all,
            .loop = event_loop_group_at(loops, i),
            .end_of_turn.run = send_at_end_of_turn,
            .inbox = {.lock = PTHREAD_MUTEX_INITIALIZER, .task.run = collect_as_task},
        };
        list_init(&mailbox->paused_senders);
        list_init(&mailbox->inbox.envelopes);
    }
    return all;
}

void mailboxes_free(struct mailboxes *all)
{
    free(all);
}

struct mailbox *mailboxes_find(struct mailboxes *all, const struct event_loop *loop)
{
    return &all->by_loop[event_loop_index(loop)];
}

struct router *mailbox_router(struct mailbox *mailbox)
{
    return &mailbox->router;
}
