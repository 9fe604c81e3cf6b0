/* Subscribers acknowledge in order, so the search in queue_remove usually ends at once. */
#include "queue.h"

#include <stdlib.h>
#include <string.h>

enum {
    MOST_OVERHEAD_BYTES = 9 /* the fixed header, the topic's length and the packet id */
};

static size_t packet_size(const struct message *message)
{
    return MOST_OVERHEAD_BYTES + strlen(message->topic) + message->length;
}

uint16_t queue_next_id(const struct queue *queue)
{
    return (uint16_t)(queue->last_id % UINT16_MAX + 1);
}

struct message *queue_push(struct queue *queue, const struct message *message)
{
    struct message *copy = message_copy(message);
    copy->id = queue->last_id = queue_next_id(queue);
    if (queue->first == NULL)
        queue->first = copy;
    else
        queue->last->next = copy;
    queue->last = copy;
    queue->bytes += packet_size(copy);
    return copy;
}

void queue_remove(struct queue *queue, uint16_t id)
{
    struct message *before = NULL;
    struct message *message = queue->first;
    for (; message != NULL && message->id != id; message = message->next)
        before = message;
    if (message == NULL)
        return;
    if (before == NULL)
        queue->first = message->next;
    else
        before->next = message->next;
    if (queue->last == message)
        queue->last = before;
    queue->bytes -= packet_size(message);
    free(message);
}

void queue_clear(struct queue *queue)
{
    while (queue->first != NULL)
        queue_remove(queue, queue->first->id);
}
