/* The FIFO of a session or a shared group: a ring of references to messages.
 *
 * Each delivery gets the next number and keeps it. One that is removed from the middle leaves a
 * hole until all before it have gone, so a number always leads straight to its slot. An empty queue
 * holds no memory. Starts from zeroed memory; belongs to one loop; no system calls. */
#ifndef CORE_STATE_QUEUE_H
#define CORE_STATE_QUEUE_H

#include "codec/packet.h"
#include "core/state/message.h"

struct lease;

/* How one subscriber is to get a message. */
struct terms {
    const struct identifiers *identifiers; /* may be NULL */
    uint8_t qos;
    bool retain;
};

struct delivery {
    struct message *message;         /* NULL: a hole */
    struct identifiers *identifiers; /* its own copy */
    struct lease *lease;             /* when it is on loan from a shared group */
    uint8_t qos;
    bool retain;
    bool sent;          /* at some time, on some connection; in a group: leased to a member */
    bool received;      /* the PUBREC has come */
    bool logged;        /* the store knows it, or will */
    bool awaits_commit; /* it will once message->committed is set */
};

/* Until then nothing more about the delivery may be logged: its own record is not there yet. */
static inline bool delivery_is_committed(const struct delivery *delivery)
{
    return !delivery->awaits_commit || delivery->message->committed;
}

struct queue {
    struct delivery *slots;
    uint64_t first; /* the number of the front slot, which is never a hole */
    uint64_t end;   /* the number that the next delivery gets */
    uint64_t message_bytes;
    uint32_t capacity; /* 0 or a power of two */
    uint32_t qos_0_bytes;
};

/* For first <= number < end. The pointer lasts until the queue next changes. */
static inline struct delivery *queue_at(const struct queue *queue, uint64_t number)
{
    return &queue->slots[number & (queue->capacity - 1)];
}

static inline uint64_t queue_bytes(const struct queue *queue)
{
    return queue->message_bytes + (queue->end - queue->first) * sizeof(struct delivery);
}

/* Keeps the message. The new delivery's number is end - 1. */
struct delivery *queue_push(struct queue *queue, struct message *message, struct terms terms);

/* Makes `number`, which is at least `end`, the next one to be given out. */
void queue_skip_to(struct queue *queue, uint64_t number);

void queue_remove(struct queue *queue, uint64_t number);
size_t queue_clear(struct queue *queue); /* returns how many there were */

/* Whether the front delivery has expired without ever being sent. */
bool queue_front_has_expired(const struct queue *queue);

/* A copy for account_free, or NULL if `count` is 0. */
struct identifiers *identifiers_new(const uint32_t *values, uint32_t count);

#endif
