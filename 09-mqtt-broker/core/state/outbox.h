/* The sender's side of QoS 1 and 2 (MQTT 5.0, sections 4.3, 4.4 and 4.9), as one FIFO and a cursor:
 *
 *     first                   next                        end
 *       | written on this       | to be resent, then never  |
 *       | connection, not acked | yet sent                  |
 *
 * A new connection moves the cursor back to the front, so resent, queued and live messages cannot
 * interleave. A packet id is the delivery's number, wrapped: nothing allocates ids or searches for
 * them. Starts from zeroed memory; belongs to one loop; no system calls. */
#ifndef CORE_STATE_OUTBOX_H
#define CORE_STATE_OUTBOX_H

#include "core/state/queue.h"

enum {
    PACKET_ID_COUNT = 65535,
};

struct outbox {
    struct queue queue;
    uint64_t next;
    uint32_t in_flight; /* deliveries before `next` */
};

static inline uint16_t outbox_packet_id(uint64_t number)
{
    return (uint16_t)(number % PACKET_ID_COUNT + 1);
}

/* The lowest number from `first` on that has this packet id. */
static inline uint64_t outbox_number_of(uint64_t first, uint16_t id)
{
    return first + (uint32_t)(id + PACKET_ID_COUNT - outbox_packet_id(first)) % PACKET_ID_COUNT;
}

static inline bool outbox_is_all_written(const struct outbox *outbox)
{
    return outbox->next == outbox->queue.end;
}

/* The delivery at the cursor, or NULL if there is none or it must wait for an acknowledgement. */
struct delivery *outbox_peek(struct outbox *outbox, uint32_t window);

/* The peeked delivery was written, and awaits its acknowledgement. */
void outbox_advance(struct outbox *outbox);

/* Finds the delivery that this PUBACK, PUBREC or PUBCOMP is a proper answer to. */
bool outbox_find(const struct outbox *outbox, enum packet_type answer, uint16_t id,
                 uint64_t *number);

void outbox_remove(struct outbox *outbox, uint64_t number);

/* For a new connection. */
void outbox_rewind(struct outbox *outbox);

#endif
