/* Delayed messages in the order in which they fall due. It is a binary heap: an array in which no
 * item is earlier than its parent, so the earliest of all is at index 0.
 *
 * It starts from zeroed memory, and belongs to one loop. */
#ifndef CORE_STATE_DELAY_HEAP_H
#define CORE_STATE_DELAY_HEAP_H

#include "core/state/message.h"

struct delayed_message {
    uint64_t due_at; /* on the broker's clock */
    uint64_t id;     /* ids rise, so messages that are due at the same time keep their order */
    struct message *message;
};

struct delay_heap {
    struct delayed_message *items;
    size_t count;
    size_t capacity;
};

/* Takes a reference to the message. */
void delay_heap_push(struct delay_heap *heap, struct delayed_message delayed);

/* Removes the earliest from a heap that is not empty. The caller releases its message. */
struct delayed_message delay_heap_pop(struct delay_heap *heap);

void delay_heap_clear(struct delay_heap *heap);

#endif
