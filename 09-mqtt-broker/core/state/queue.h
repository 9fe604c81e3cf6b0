/* The first-in, first-out queue of a session or a shared group. Its items are deliveries: each is a
 * reference to a message, and what is particular to this one subscriber.
 *
 * The queue is a ring of slots. Each delivery gets the next number, and keeps it. A delivery that
 * is removed from the middle leaves a hole until all before it have gone, so a number always leads
 * straight to its slot. An empty queue holds no memory.
 *
 * It starts from zeroed memory, and belongs to one loop. */
#ifndef CORE_STATE_QUEUE_H
#define CORE_STATE_QUEUE_H

#include "codec/packet.h"
#include "core/state/message.h"

struct lease;

/* How one subscriber is to get a message. */
struct delivery_options {
    const struct identifiers *identifiers; /* may be NULL */
    uint8_t qos;
    bool retain;
};

struct delivery {
    /* Written by member.c. */
    struct lease *lease; /* in a session: set while the message is on loan from a shared group */

    /* Written by queue.c. */
    struct message *message;         /* NULL in a hole */
    struct identifiers *identifiers; /* the delivery's own copy */
    uint8_t qos;
    bool retain;

    /* Written by outbox.c. */
    bool sent;     /* on this connection, or on an earlier one */
    bool received; /* the client's PUBREC has come */

    /* Written by shared_group.c. */
    bool is_leased; /* in a shared group: set while a member has it on loan */

    /* Written by persist.c. */
    bool logged;        /* it has a record in the store, or is about to get one */
    bool awaits_commit; /* that record is written when `message->committed_at` is set */
    bool marks_sent;    /* that record also says that it may have been sent */
};

/* While this is false, the delivery's own record is not in the log yet. It must not be sent or
 * removed until then. */
static inline bool delivery_is_committed(const struct delivery *delivery)
{
    return !delivery->awaits_commit || delivery->message->committed_at != 0;
}

struct queue {
    struct delivery *slots;
    uint64_t first; /* the number of the front slot, which is never a hole */
    uint64_t end;   /* the number that the next delivery gets */
    uint64_t message_bytes;
    uint32_t capacity;
    uint32_t front; /* the index of the front slot */
    uint32_t qos_0_bytes;
};

/* For first <= number < end. The pointer is good until the queue next changes. */
static inline struct delivery *queue_at(const struct queue *queue, uint64_t number)
{
    const size_t index = queue->front + (size_t)(number - queue->first);
    return &queue->slots[index < queue->capacity ? index : index - queue->capacity];
}

/* What the queue counts for against --max-queue-bytes. */
static inline uint64_t queue_bytes(const struct queue *queue)
{
    return queue->message_bytes + (queue->end - queue->first) * sizeof(struct delivery);
}

/* Takes a reference to the message. The new delivery's number is end - 1. */
struct delivery *queue_push(struct queue *queue, struct message *message,
                            struct delivery_options options);

/* Adds a delivery from the data folder just as it is, flags and all. It takes a reference to the
 * message, and takes over the identifiers. */
void queue_restore(struct queue *queue, struct delivery saved);

/* Makes `number`, which must be at least `end`, the next one to be given out. */
void queue_skip_to(struct queue *queue, uint64_t number);

void queue_remove(struct queue *queue, uint64_t number);
size_t queue_clear(struct queue *queue); /* returns how many deliveries there were */

/* The time after which the front delivery may be thrown away. It is 0 if there is no such time: the
 * queue is empty, the message never expires, it has been handed out, or it awaits its commit. */
uint64_t queue_front_expires_at(const struct queue *queue);

/* Returns a copy, which account_free frees; or NULL if `count` is 0. */
struct identifiers *identifiers_new(const uint32_t *values, uint32_t count);

#endif
