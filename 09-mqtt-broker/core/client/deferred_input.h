/* Packets that were read from a client but not yet acted on, because the client is being slowed
 * down. They are kept as their bytes, in order. protocol/defer.c decides which packets come here.
 * The flag --max-parked-bytes limits them. Owner loop only. */
#ifndef CORE_CLIENT_DEFERRED_INPUT_H
#define CORE_CLIENT_DEFERRED_INPUT_H

#include "base/span.h"
#include "reactor/list.h"

struct deferred_packet {
    struct list link;
    size_t length;
    uint8_t bytes[];
};

struct deferred_input {
    struct list packets;
    uint64_t bytes;
};

void deferred_input_init(struct deferred_input *input);

static inline bool deferred_input_is_empty(const struct deferred_input *input)
{
    return list_is_empty(&input->packets);
}

/* Adds a copy of the packet. */
void deferred_input_push(struct deferred_input *input, struct span packet);

/* Removes the oldest from a list that is not empty. The caller frees it with account_free. */
struct deferred_packet *deferred_input_pop(struct deferred_input *input);

void deferred_input_clear(struct deferred_input *input);

#endif
