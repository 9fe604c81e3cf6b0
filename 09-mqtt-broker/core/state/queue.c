#include "core/state/queue.h"

#include "base/account.h"

enum {
    USUAL_CAPACITY = 16,
    AMPLE_CAPACITY = 1024, /* up to here, a ring shrinks only when memory is tight */
};

struct identifiers *identifiers_new(const uint32_t *values, uint32_t count)
{
    if (count == 0)
        return NULL;
    struct identifiers *copy = account_alloc(sizeof *copy + count * sizeof *values);
    copy->count = count;
    memcpy(copy->values, values, count * sizeof *values);
    return copy;
}

static void resize(struct queue *queue, uint32_t capacity)
{
    const struct queue old = *queue;
    queue->slots = account_alloc(capacity * sizeof(struct delivery));
    queue->capacity = capacity;
    queue->front = 0;
    for (uint64_t number = old.first; number < old.end; number++)
        *queue_at(queue, number) = *queue_at(&old, number);
    account_free(old.slots);
}

/* Doubling copies the least. But one message can fill ten thousand rings at once, and doubling them
 * all could double the broker's memory. So when memory is tight, a ring grows by an eighth. */
static uint32_t larger_capacity(uint32_t capacity)
{
    if (account_is_tight())
        return capacity + capacity / 8 + 2;
    return capacity < USUAL_CAPACITY / 2 ? USUAL_CAPACITY : 2 * capacity;
}

static bool should_shrink(const struct queue *queue)
{
    return queue->capacity > USUAL_CAPACITY && queue->end - queue->first < queue->capacity / 4 &&
           (queue->capacity > AMPLE_CAPACITY || account_is_tight());
}

static struct delivery *add_slot(struct queue *queue)
{
    if (queue->end - queue->first == queue->capacity)
        resize(queue, larger_capacity(queue->capacity));
    return queue_at(queue, queue->end++);
}

struct delivery *queue_push(struct queue *queue, struct message *message,
                            struct delivery_options options)
{
    struct message *kept = message_keep(message);
    struct delivery *delivery = add_slot(queue);
    *delivery = (struct delivery){.message = kept, .qos = options.qos, .retain = options.retain};
    /* A fan-out visits thousands of queues for each message. Asking for the next slots now has them
     * in the CPU's cache when the next message comes. */
    __builtin_prefetch(queue_at(queue, queue->end + 1), 1);
    if (options.identifiers != NULL)
        delivery->identifiers =
            identifiers_new(options.identifiers->values, options.identifiers->count);
    queue->message_bytes += message_size(message);
    if (options.qos == 0)
        queue->qos_0_bytes += (uint32_t)message_size(message);
    return delivery;
}

void queue_restore(struct queue *queue, struct delivery saved)
{
    *queue_push(queue, saved.message, (struct delivery_options){.qos = saved.qos}) = saved;
}

void queue_skip_to(struct queue *queue, uint64_t number)
{
    if (queue->first == queue->end)
        queue->first = queue->end = number;
    while (queue->end < number)
        *add_slot(queue) = (struct delivery){0};
}

static void drop_leading_holes(struct queue *queue)
{
    while (queue->first < queue->end && queue_at(queue, queue->first)->message == NULL) {
        queue->first++;
        queue->front = queue->front + 1 < queue->capacity ? queue->front + 1 : 0;
    }
    if (queue->first == queue->end) {
        account_free(queue->slots);
        queue->slots = NULL;
        queue->capacity = 0;
    } else if (should_shrink(queue)) {
        resize(queue, queue->capacity / 2);
    }
}

void queue_remove(struct queue *queue, uint64_t number)
{
    struct delivery *delivery = queue_at(queue, number);
    queue->message_bytes -= message_size(delivery->message);
    if (delivery->qos == 0)
        queue->qos_0_bytes -= (uint32_t)message_size(delivery->message);
    message_release(delivery->message);
    if (delivery->identifiers != NULL)
        account_free(delivery->identifiers);
    *delivery = (struct delivery){0};
    drop_leading_holes(queue);
}

size_t queue_clear(struct queue *queue)
{
    size_t count = 0;
    for (; queue->first < queue->end; count++)
        queue_remove(queue, queue->first);
    return count;
}

uint64_t queue_front_expires_at(const struct queue *queue)
{
    if (queue->first == queue->end)
        return 0;
    const struct delivery *front = queue_at(queue, queue->first);
    if (front->sent || front->is_leased || !delivery_is_committed(front))
        return 0;
    return front->message->expires_at;
}
