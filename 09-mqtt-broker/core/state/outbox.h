/* The sender's side of QoS 1 and 2 (MQTT 5.0, sections 4.3, 4.4 and 4.9). It is one queue, and a
 * cursor that divides it:
 *
 *     first                     next                              end
 *       | in flight: written on   | still to be written: first what |
 *       | this connection, and    | an earlier connection left      |
 *       | not yet acknowledged    | unacknowledged, then the rest   |
 *
 * A new connection moves the cursor back to the front. So resent, queued and live messages always
 * go out in their order. A delivery's packet id follows from its number (codec/packet_id.h).
 *
 * It starts from zeroed memory, and belongs to one loop. */
#ifndef CORE_STATE_OUTBOX_H
#define CORE_STATE_OUTBOX_H

#include "codec/packet_id.h"
#include "core/state/queue.h"

struct outbox {
    struct queue queue;
    uint64_t next;
    uint32_t in_flight; /* how many deliveries are before `next` */
};

static inline bool outbox_is_all_written(const struct outbox *outbox)
{
    return outbox->next == outbox->queue.end;
}

/* The delivery at the cursor. It is NULL if there is none, or if it must wait for an
 * acknowledgement because `window` deliveries are in flight already. */
struct delivery *outbox_peek(struct outbox *outbox, uint32_t window);

/* Says that the delivery at the cursor was written, and now awaits its acknowledgement. */
void outbox_advance(struct outbox *outbox);

/* Whether the delivery with this number, which is at least `first`, is sent and not yet done. */
static inline bool outbox_has_sent(const struct outbox *outbox, uint64_t number)
{
    return number < outbox->queue.end && queue_at(&outbox->queue, number)->sent;
}

/* Finds the delivery that this PUBACK, PUBREC or PUBCOMP answers. Returns false if there is none,
 * or if it is waiting for another kind of answer. It sets *number either way. */
bool outbox_find(const struct outbox *outbox, enum packet_type answer, uint16_t id,
                 uint64_t *number);

/* Says that the client's PUBREC for this QoS 2 delivery has come. */
void outbox_mark_received(struct outbox *outbox, uint64_t number);

void outbox_remove(struct outbox *outbox, uint64_t number);

/* Moves the cursor back to the front, for a new connection. */
void outbox_rewind(struct outbox *outbox);

#endif
