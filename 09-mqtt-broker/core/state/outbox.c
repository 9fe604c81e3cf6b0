#include "core/state/outbox.h"

struct delivery *outbox_peek(struct outbox *outbox, uint32_t window)
{
    const struct queue *queue = &outbox->queue;
    while (outbox->next < queue->end && queue_at(queue, outbox->next)->message == NULL)
        outbox->next++;
    if (outbox->next == queue->end)
        return NULL;
    struct delivery *delivery = queue_at(queue, outbox->next);
    /* Ids wrap round, so this one may still belong to a delivery near the front. */
    const bool id_may_be_in_use = outbox->next - queue->first >= PACKET_ID_COUNT;
    if (id_may_be_in_use || (delivery->qos > 0 && outbox->in_flight >= window))
        return NULL;
    return delivery;
}

void outbox_advance(struct outbox *outbox)
{
    queue_at(&outbox->queue, outbox->next++)->sent = true;
    outbox->in_flight++;
}

bool outbox_find(const struct outbox *outbox, enum packet_type answer, uint16_t id,
                 uint64_t *number)
{
    const struct queue *queue = &outbox->queue;
    *number = packet_id_to_number(queue->first, id);
    if (!outbox_has_sent(outbox, *number))
        return false;
    const struct delivery *delivery = queue_at(queue, *number);
    if (answer == PACKET_PUBCOMP)
        return delivery->received;
    return delivery->qos == (answer == PACKET_PUBACK ? 1 : 2);
}

void outbox_mark_received(struct outbox *outbox, uint64_t number)
{
    queue_at(&outbox->queue, number)->received = true;
}

void outbox_remove(struct outbox *outbox, uint64_t number)
{
    if (number < outbox->next)
        outbox->in_flight--;
    queue_remove(&outbox->queue, number);
    if (outbox->next < outbox->queue.first)
        outbox->next = outbox->queue.first;
}

void outbox_rewind(struct outbox *outbox)
{
    outbox->next = outbox->queue.first;
    outbox->in_flight = 0;
}
