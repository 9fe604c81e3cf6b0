/* The QoS 1 messages that one subscriber has not acknowledged, oldest first. */
#ifndef QUEUE_H
#define QUEUE_H

#include "message.h"

/* All zeroes is an empty queue. */
struct queue {
    struct message *first, *last; /* follow `next` from `first` to visit them all */
    size_t bytes;                 /* what they would take up as packets, or a little more */
    uint16_t last_id;
};

/* Ids count from 1 to 65,535, and then start again. */
uint16_t queue_next_id(const struct queue *queue);

/* Adds a copy of the message, gives that copy the next packet id, and returns it. */
struct message *queue_push(struct queue *queue, const struct message *message);

/* Frees the message that has this id, if there is one. */
void queue_remove(struct queue *queue, uint16_t id);

void queue_clear(struct queue *queue);

#endif
